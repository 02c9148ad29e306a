//! `spvtrip triage`: the dashboard's actions on bugs, from a shell.

use std::io::{self, Write};

use anyhow::{Context, ensure};
use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::{ActionId, BugId, State};
use spvtrip_store::{
    self as store, Access, BugQuery, Selection, StateChange, StateFilter, Store, Triage,
};
use spvtrip_web::Database;

use super::bugs;
use crate::{Answer, Global, terminal};

/// Mark, annotate or merge bugs, undo that, or recompute signatures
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
    /// Set the state of bugs
    #[command(
        after_help = "Examples:\n  spvtrip triage mark 7 ignored --note 'we never emit this'\n  \
        spvtrip triage mark matching ignored --subject naga --verdict rejects-valid"
    )]
    Mark {
        #[command(flatten)]
        bugs: Bugs,
        /// open, reported, ignored or fixed
        #[arg(value_parser = state)]
        state: State,
        /// The upstream report
        #[arg(long, value_name = "URL")]
        link: Option<String>,
        /// Take the link away
        #[arg(long, conflicts_with = "link")]
        no_link: bool,
        /// Words for the history
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Add a note to the history of bugs, and leave their state
    #[command(after_help = "Example:\n  spvtrip triage note 7,9 'the same in 2026.4'")]
    Note {
        #[command(flatten)]
        bugs: Bugs,
        /// Words for the history
        text: String,
    },
    /// Make bugs part of another
    #[command(after_help = "Example:\n  spvtrip triage merge 9,12 7")]
    Merge {
        #[command(flatten)]
        bugs: Bugs,
        /// The bug that stays
        into: BugId,
        /// Words for its history
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Take back what one command, or one click, did
    #[command(after_help = "Example:\n  spvtrip triage undo 12")]
    Undo {
        /// The action's number, which the command printed
        action: ActionId,
    },
    /// Derive signatures from the stored logs again, after an upgrade that changes them
    #[command(after_help = "Example:\n  spvtrip triage recompute")]
    Recompute,
}

#[derive(clap::Args)]
struct Bugs {
    /// Numbers with commas between them, or `matching` for the active bugs that the filters leave
    #[arg(value_name = "BUGS")]
    which: String,
    /// Only those with all these words, as in the dashboard's search
    #[arg(long, value_name = "WORDS", help_heading = "Filters")]
    search: Option<String>,
    /// Only those of this subject
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    subject: Option<String>,
    /// Only those with this verdict
    #[arg(long, value_name = "KIND", help_heading = "Filters")]
    verdict: Option<VerdictKind>,
    /// Only those with this guilty pass or step
    #[arg(
        long,
        value_name = "NAME",
        allow_hyphen_values = true,
        help_heading = "Filters"
    )]
    culprit: Option<String>,
    /// Those in this state, or `all`, in place of the active ones
    #[arg(long = "in-state", value_name = "STATE", value_parser = |it: &str| StateFilter::try_from(it.to_owned()), help_heading = "Filters")]
    in_state: Option<StateFilter>,
}

impl Bugs {
    fn selection(self) -> anyhow::Result<Selection> {
        let Self {
            which,
            search: q,
            subject,
            verdict,
            culprit,
            in_state: state,
        } = self;
        let mut query = BugQuery {
            q,
            subject,
            verdict,
            culprit,
            state,
            ..BugQuery::default()
        };
        if which == "matching" {
            query.gap = query.state.is_none().then_some(false);
            query.state.get_or_insert(StateFilter::Active);
            return Ok(Selection::Matching(query));
        }
        ensure!(
            query.encode().is_empty(),
            "filters go with `matching`, not with numbers"
        );
        let number = |text: &str| {
            let id = text.trim().trim_start_matches('#').parse();
            id.with_context(|| {
                format!("{text:?} is not a bug's number; give numbers such as 3,7,9, or `matching`")
            })
        };
        Ok(Selection::Bugs(
            which.split(',').map(number).collect::<Result<_, _>>()?,
        ))
    }
}

fn state(name: &str) -> Result<State, &'static str> {
    name.parse()
        .map_err(|_| "choose open, reported, ignored or fixed")
}

pub(crate) fn main(args: Args, _: &Global) -> anyhow::Result<Answer> {
    let (db, by) = (args.database.db, args.by);
    let triage = match args.action {
        Action::Mark {
            bugs,
            state,
            link,
            no_link,
            note,
        } => Triage::Mark {
            select: bugs.selection()?,
            change: StateChange {
                state: Some(state),
                link,
                remove_link: no_link,
                note,
                seen_link: None,
            },
        },
        Action::Note { bugs, text } => Triage::Mark {
            select: bugs.selection()?,
            change: StateChange {
                note: Some(text),
                ..StateChange::default()
            },
        },
        Action::Merge { bugs, into, note } => Triage::Merge {
            select: bugs.selection()?,
            into: Some(into),
            note,
        },
        Action::Undo { action } => Triage::UndoAction(action),
        Action::Recompute => {
            let changed = store::block_on(&db, Access::Edit, Store::recompute)?;
            writeln!(io::stdout(), "signatures changed: {changed}")?;
            return Ok(Answer::Yes);
        }
    };
    let act = async |store: &Store| {
        Ok((
            store.triage(&triage, &by, None).await?,
            store.all_bugs().await?,
        ))
    };
    let (done, mut left) = store::block_on(&db, Access::Edit, act)?;
    left.retain(|bug| done.bugs.contains(&bug.id));
    bugs::table(&mut io::stdout().lock(), &left)?;
    let undo = done
        .undoable
        .then(|| format!(" `spvtrip triage undo {}` takes that back.", done.id));
    eprintln!(
        "{}.{}",
        terminal::printable(&done.text),
        undo.unwrap_or_default()
    );
    Ok(Answer::Yes)
}
