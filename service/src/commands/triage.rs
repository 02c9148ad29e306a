//! `spvtrip triage`: the dashboard's actions on bugs, from a shell.

use std::io::{self, Write};

use spvtrip_protocol::{BugId, State};
use spvtrip_store::{self as store, Access, Merge, StateChange, Store};
use spvtrip_web::Database;

use super::bugs;
use crate::{Answer, Global};

/// Set a bug's state, merge bugs, or recompute signatures
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  spvtrip triage mark 7 reported --link https://example.org/issues/1"
)]
pub(crate) struct Args {
    #[command(flatten)]
    database: Database,
    /// Your name, for the bug's history
    #[arg(
        long,
        value_name = "NAME",
        env = "USER",
        default_value = "local user",
        global = true,
        hide_env_values = true
    )]
    by: String,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set a bug's state
    #[command(after_help = "Example:\n  spvtrip triage mark 7 ignored --note 'we never emit this'")]
    Mark {
        /// The bug's number
        bug: BugId,
        /// open, reported, ignored or fixed
        #[arg(value_parser = state)]
        state: State,
        /// The upstream report
        #[arg(long, value_name = "URL")]
        link: Option<String>,
        /// Words for the bug's history
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Make a bug part of another. The other's page can undo it
    #[command(after_help = "Example:\n  spvtrip triage merge 9 7")]
    Merge {
        /// The bug that goes
        bug: BugId,
        /// The bug that stays
        into: BugId,
    },
    /// Derive signatures from the stored logs again, after an upgrade that changes them
    #[command(after_help = "Example:\n  spvtrip triage recompute")]
    Recompute,
}

fn state(name: &str) -> Result<State, &'static str> {
    name.parse()
        .map_err(|_| "choose open, reported, ignored or fixed")
}

pub(crate) fn main(args: Args, _: &Global) -> anyhow::Result<Answer> {
    let (db, by) = (args.database.db, args.by);
    let bug = match args.action {
        Action::Mark {
            bug,
            state,
            link,
            note,
        } => {
            let change = StateChange { state, link, note };
            store::block_on(&db, Access::Edit, async |store| {
                store.set_state(bug, &change, &by).await
            })?
        }
        Action::Merge { bug, into } => store::block_on(&db, Access::Edit, async |store| {
            store.merge(bug, Merge { into }, &by).await
        })?,
        Action::Recompute => {
            let changed = store::block_on(&db, Access::Edit, Store::recompute)?;
            writeln!(io::stdout(), "signatures changed: {changed}")?;
            return Ok(Answer::Yes);
        }
    };
    bugs::table(&mut io::stdout().lock(), &[bug])?;
    Ok(Answer::Yes)
}
