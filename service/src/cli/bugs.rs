//! `spvtrip bugs`: lists a database's bugs.

use std::io::{self, Write};

use super::{Answer, Global};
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
    let width = bugs
        .iter()
        .map(|bug| bug.subject.chars().count())
        .fold("SUBJECT".len(), usize::max);
    let mut row = |[id, subject, verdict, state, count, size, title]: [&str; 7]| {
        writeln!(
            out,
            "{id:>5}  {subject:width$}  {verdict:15}  {state:9}  {count:>8}  {size:>4}  {title}"
        )
    };
    row([
        "BUG", "SUBJECT", "VERDICT", "STATE", "FINDINGS", "SIZE", "CAUSE",
    ])?;
    for bug in bugs {
        let size = bug.instructions.map_or("-".into(), |size| size.to_string());
        // A title quotes a subject, whose escape sequences must not reach the terminal.
        let title = bug.title.replace(char::is_control, " ");
        row([
            &bug.id.to_string(),
            &bug.subject,
            bug.verdict.into(),
            bug.state.into(),
            &bug.count.to_string(),
            &size,
            &title,
        ])?;
    }
    Ok(())
}
