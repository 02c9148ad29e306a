//! `spvtrip bugs`: lists a database's bugs.

use std::io::{self, Write};

use spvtrip_protocol::Bug;
use spvtrip_store::{self as store, Access, Store};
use spvtrip_web::Database;

use crate::{Answer, Global, terminal};

/// List the bugs in a database, also while a service has it open
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip bugs --json")]
pub(crate) struct Args {
    #[command(flatten)]
    database: Database,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

pub(crate) fn main(args: Args, _: &Global) -> anyhow::Result<Answer> {
    let read = async |store: &Store| Ok((store.all_bugs().await?, store.unconfirmed().await?));
    let (mut bugs, unconfirmed) = store::block_on(&args.database.db, Access::Read, read)?;
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&bugs)?)?;
    } else if bugs.is_empty() {
        eprintln!("no bugs yet");
    } else {
        bugs.sort_by_key(|bug| bug.gap);
        table(&mut out, &bugs)?;
    }
    if let Some(latest) = unconfirmed.first() {
        let latest = format!("{}, {}: {}", latest.subject, latest.verdict, latest.summary);
        let (count, latest) = (unconfirmed.len(), terminal::printable(latest));
        eprintln!(
            "note: unconfirmed failures, which never happened again: {count}. The latest: {latest}"
        );
    }
    Ok(Answer::Yes)
}

pub(crate) fn table(out: &mut impl Write, bugs: &[Bug]) -> io::Result<()> {
    let row = |bug: &Bug| {
        vec![
            bug.id.to_string(),
            terminal::printable(&bug.subject),
            terminal::verdict(bug.verdict),
            if bug.gap {
                "gap".to_owned()
            } else {
                bug.state.to_string()
            },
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
