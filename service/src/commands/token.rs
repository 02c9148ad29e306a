//! `spvtrip token`: makes, lists and revokes the tokens of a service.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use spvtrip_protocol::Time;
use spvtrip_store::{self as store, Access, Role, Store};
use spvtrip_web::Database;

use crate::{Answer, Global};

/// Make, list and revoke tokens. A running service sees a change at once
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip token create nightly --role worker")]
pub(crate) struct Args {
    #[command(flatten)]
    database: Database,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it. Only its digest is stored
    #[command(after_help = "Example:\n  spvtrip token create triage --role person")]
    Create {
        /// Whose it is. A person's name goes into the history of the bugs that they triage
        name: String,
        #[arg(long, value_parser = roles())]
        role: Role,
        /// Take the token from this file, and print nothing. Doing so again changes nothing, and a new secret replaces the old one
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
    /// List the tokens' names
    #[command(after_help = "Example:\n  spvtrip token list")]
    List,
    /// Revoke a token, and end its sessions
    #[command(after_help = "Example:\n  spvtrip token revoke triage")]
    Revoke {
        /// The token's name
        name: String,
    },
}

fn roles() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new([
        PossibleValue::new("worker")
            .help("Report findings, do tasks, share the corpus and read metrics"),
        PossibleValue::new("person").help("All of that, and read and triage bugs"),
    ])
    .try_map(|name| name.parse())
}

pub(crate) fn main(args: Args, _: &Global) -> anyhow::Result<Answer> {
    let (db, mut out) = (args.database.db, io::stdout().lock());
    match args.action {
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
            for token in store::block_on(&db, Access::Read, Store::tokens)? {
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
