//! `spvtrip export`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use spvtrip_protocol::BugId;
use spvtrip_store::{self as store, Access};
use spvtrip_web::{Database, Reproducer, export};

use crate::{Answer, Global, reproducer};

/// Write a bug's modules, report, reproducer and regression test to a folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip export 3 -o bug-3 && bug-3/repro.sh")]
pub(crate) struct Args {
    /// The bug's number
    id: BugId,
    #[command(flatten)]
    database: Database,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let read = async |store: &store::Store| store.bug(args.id).await;
    let detail = store::block_on(&args.database.db, Access::Read, read)?;
    let reproducer = reproducer::of_bug(&detail, global);
    fs::create_dir_all(&args.output)
        .with_context(|| format!("cannot make {}", args.output.display()))?;
    let files = export::files(
        &detail,
        reproducer.as_ref().unwrap_or(&Reproducer::default()),
    );
    for file in &files {
        let path = args.output.join(&file.name);
        fs::write(&path, &file.contents)
            .with_context(|| format!("cannot write {}", path.display()))?;
        if file.mode() & 0o100 != 0 {
            fs::set_permissions(&path, Permissions::from_mode(file.mode()))?;
        }
    }
    files
        .iter()
        .try_for_each(|it| writeln!(io::stdout(), "{}", args.output.join(&it.name).display()))?;
    if detail.reduced.is_none() {
        eprintln!(
            "note: bug {} has not been shrunk yet, so its reduced input is the original",
            detail.bug.id
        );
    }
    reproducer.context("repro.sh and the regression test need the subject's definition; give its file with --config")?;
    Ok(Answer::Yes)
}
