//! `spvtrip export`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use spvtrip_protocol::BugId;
use spvtrip_store::{self as store, Access, Store};
use spvtrip_web::Database;

use crate::bug_folder::{Collection, StoredBug};
use crate::{Answer, Global, terminal};

const NO_SUBJECT: &str =
    "repro.sh and the regression test need the subject's definition; give its file with --config";

/// Write a bug's modules, report, reproducer and regression test to a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvtrip export 3 -o bug-3 && bug-3/repro.sh
  spvtrip export --all -o known-bugs")]
pub(crate) struct Args {
    /// The bug's number
    #[arg(required_unless_present = "all")]
    id: Option<BugId>,
    /// Write a folder for every bug, to commit and to give to --known
    #[arg(long, conflicts_with = "id")]
    all: bool,
    #[command(flatten)]
    database: Database,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let Some(id) = args.id else {
        return export_all(&args, global);
    };
    let read = async |store: &Store| StoredBug::read(store, id).await;
    let bug = store::block_on(&args.database.db, Access::Read, read)?;
    let written = bug.write(&args.output, |_| true, global)?;
    (written.files.iter()).try_for_each(|it| writeln!(io::stdout(), "{}", it.display()))?;
    if bug.detail.reduced.is_none() {
        let id = bug.detail.bug.id;
        eprintln!("note: bug {id} has not been shrunk yet, so its reduced input is the original");
    }
    (written.problem).map_or(Ok(Answer::Yes), |it| Err(it.context(NO_SUBJECT)))
}

fn export_all(args: &Args, global: &Global) -> Result<Answer> {
    let bugs = store::block_on(&args.database.db, Access::Read, StoredBug::read_all)?;
    let unshrunk = bugs
        .iter()
        .filter(|it| it.known.variants[0].trigger.is_none())
        .count();
    let (mut collection, mut first_problem) = (Collection::open(&args.output, global)?, None);
    for bug in bugs {
        let (folder, problem) = collection.add(bug)?;
        writeln!(io::stdout(), "{}", terminal::printable(folder.display()))?;
        first_problem = first_problem.or(problem);
    }
    if unshrunk > 0 {
        eprintln!(
            "note: {unshrunk} of them have not been shrunk to the end; `spvtrip serve` does that"
        );
    }
    first_problem.map_or(Ok(Answer::Yes), |it| Err(it.context(NO_SUBJECT)))
}
