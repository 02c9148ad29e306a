//! `spvtrip token`: makes, lists and revokes the tokens of a service.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use jiff::Timestamp;

use super::{Answer, Global};
use crate::server::Database;
use crate::store::{self, Access, Role, Time};

/// Make, list and revoke tokens. A running service sees a change at once
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip token create nightly --role worker")]
pub(super) struct Args {
    #[command(flatten)]
    database: Database,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it. Only its digest is stored
    #[command(after_help = "Example:\n  spvtrip token create ada --role person")]
    Create {
        /// Whose it is. A person's name goes into the history of the bugs that they triage
        name: String,
        #[arg(long)]
        role: Role,
        /// Take the token from this file, and print nothing. Doing so again changes nothing
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
    /// List the tokens' names
    #[command(after_help = "Example:\n  spvtrip token list")]
    List,
    /// Revoke a token, and end its sessions
    #[command(after_help = "Example:\n  spvtrip token revoke ada")]
    Revoke {
        /// The token's name
        name: String,
    },
}

pub(super) fn main(
    Args {
        database: Database { db },
        action,
    }: Args,
    _: &Global,
) -> anyhow::Result<Answer> {
    let mut out = io::stdout().lock();
    match action {
        Action::Create { name, role, from } => {
            let read = |file: &PathBuf| {
                fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
            };
            let given = from.as_ref().map(read).transpose()?;
            let given = given.map(|text| text.trim_start_matches('\u{feff}').trim().to_owned());
            let secret = store::block_on(&db, Access::Create, async |store| {
                store.add_token(&name, role, given).await
            })?;
            if from.is_none() {
                writeln!(out, "{secret}")?;
            }
        }
        Action::List => {
            let day = |time: Time| Timestamp::from(time).strftime("%Y-%m-%d").to_string();
            for token in store::block_on(&db, Access::Read, async |store| store.tokens().await)? {
                let revoked = token
                    .revoked
                    .map(|time| format!(", revoked {}", day(time)))
                    .unwrap_or_default();
                writeln!(
                    out,
                    "{:20}  {:6}  created {}{revoked}",
                    token.name,
                    token.role,
                    day(token.created)
                )?;
            }
        }
        Action::Revoke { name } => store::block_on(&db, Access::Edit, async |store| {
            store.revoke_token(&name).await
        })?,
    }
    Ok(Answer::Yes)
}
