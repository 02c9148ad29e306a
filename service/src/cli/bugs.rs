//! `spvtrip bugs`: lists a database's bugs.

use std::io::{self, Write};

use super::{Answer, Global, terminal};
use crate::protocol::Bug;
use crate::server::Database;
use crate::store::{self, Access};

/// List the bugs in a database, also while a service has it open
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip bugs --json")]
pub(super) struct Args {
    #[command(flatten)]
    database: Database,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

pub(super) fn main(args: Args, _: &Global) -> anyhow::Result<Answer> {
    let bugs = store::block_on(&args.database.db, Access::Read, async |store| {
        store.all_bugs().await
    })?;
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&bugs)?)?;
    } else if bugs.is_empty() {
        eprintln!("no bugs yet");
    } else {
        table(&mut out, &bugs)?;
    }
    Ok(Answer::Yes)
}

pub(super) fn table(out: &mut impl Write, bugs: &[Bug]) -> io::Result<()> {
    let row = |bug: &Bug| {
        vec![
            bug.id.to_string(),
            terminal::printable(&bug.subject),
            terminal::verdict(bug.verdict),
            bug.state.to_string(),
            terminal::count(bug.count.unsigned_abs()),
            bug.instructions.map_or("-".into(), |size| size.to_string()),
            terminal::printable(&bug.title),
        ]
    };
    let heading = [
        "bug",
        "subject",
        "verdict",
        "state",
        "findings",
        "instructions",
        "cause",
    ];
    terminal::table(out, &heading, &bugs.iter().map(row).collect::<Vec<_>>())
}
