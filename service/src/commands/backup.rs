//! `spvtrip backup`: copies a database that may be in use.

use std::path::{self, PathBuf};

use anyhow::{Context, ensure};
use spvtrip_store::{self as store, Access};
use spvtrip_web::Database;
use tempfile::NamedTempFile;

use crate::{Answer, Global};

/// Copy a database, also while a service writes to it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip backup -o spvtrip-monday.db")]
pub(crate) struct Args {
    #[command(flatten)]
    database: Database,
    /// The copy, which must not exist yet
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub(crate) fn main(Args { database, output }: Args, _: &Global) -> anyhow::Result<Answer> {
    let cannot = || format!("cannot write {}", output.display());
    ensure!(
        !output.exists(),
        "{} exists, and a backup replaces nothing",
        output.display()
    );
    // The name appears only once the copy is whole, and on disk, which SQLite does not see to.
    let target = path::absolute(&output)?;
    let copy = NamedTempFile::new_in(target.parent().with_context(cannot)?).with_context(cannot)?;
    store::block_on(&database.db, Access::BackUp, async |store| {
        store.back_up(copy.path()).await
    })?;
    copy.as_file().sync_all().with_context(cannot)?;
    copy.persist_noclobber(&target).with_context(cannot)?;
    Ok(Answer::Yes)
}
