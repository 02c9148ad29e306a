//! What people do to bugs: set their state, merge them, split them, and undo any of that.

use serde::Deserialize;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::grouping::{merge, move_signatures, split_finding, split_signature, unmerge};
use super::life::{self, Event, EventKind, Standing, Undo};
use super::limits::require;
use super::{Error, Result, Store, bugs};
use crate::protocol::{Bug, MAX_LINE_BYTES, State};

/// A person's decision about a bug.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateChange {
    /// `open`, `reported`, `ignored` or `fixed`. The others come from replays alone.
    pub state: State,
    /// The upstream report, which `reported` needs. Without one, the bug keeps the link that it has.
    pub link: Option<String>,
    /// Goes into the history.
    pub note: Option<String>,
}

/// Makes a bug part of another.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Merge {
    /// The bug that stays.
    pub into: i64,
}

/// What to make a bug of its own.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Split {
    /// One of the bug's signatures, with all its findings.
    Signature(i64),
    /// One kept finding.
    Finding(i64),
}

impl Store {
    pub(crate) async fn set_state(
        &self,
        bug: i64,
        change: &StateChange,
        person: &str,
    ) -> Result<Bug> {
        fn given(text: &Option<String>) -> Option<&str> {
            text.as_deref()
                .map(str::trim)
                .filter(|text| !text.is_empty())
        }
        let (state, link, note) = (change.state, given(&change.link), given(&change.note));
        require(!matches!(state, State::Declined | State::Regressed), || {
            format!("only a replay makes a bug {state}; choose open, reported, ignored or fixed")
        })?;
        require(link.is_none_or(is_web_address), || {
            "the link must be an http:// or https:// address".into()
        })?;
        require(note.is_none_or(|note| note.len() <= MAX_LINE_BYTES), || {
            format!("a note is at most {MAX_LINE_BYTES} bytes")
        })?;

        let mut db = self.write().await?;
        let bug = bugs::get(&mut db, bug).await?.id;
        let before = Standing::of(&mut db, bug).await?;
        let closed_since = match (state, &before.closed_since) {
            (State::Fixed, Some(age)) => Some(age.clone()),
            // Sorts right after that build, so that only a newer one reopens the bug.
            (State::Fixed, None) => Some(life::newest_failure(&mut db, bug).await? + "+"),
            _ => None,
        };
        let after = Standing {
            state,
            link: link.map(str::to_owned).or(before.link.clone()),
            closed_since,
        };
        require(state != State::Reported || after.link.is_some(), || {
            "a reported bug needs the link to its report".into()
        })?;

        if after != before || note.is_some() {
            after.apply(&mut db, bug).await?;
            let mut text = format!("Marked as {state}");
            if after.link != before.link {
                text = format!("{text} at {}", link.unwrap_or_default());
            }
            if let Some(note) = note {
                text = format!("{text}: {note}");
            }
            let undo = Some(Undo::Triage(before));
            Event {
                kind: EventKind::Triaged,
                text,
                person: Some(person),
                undo,
            }
            .record(&mut db, bug)
            .await?;
        }
        commit(db, bug).await
    }

    /// Gives the bug that stays.
    pub(crate) async fn merge(&self, bug: i64, Merge { into }: Merge, person: &str) -> Result<Bug> {
        let mut db = self.write().await?;
        let (from, to) = (
            bugs::get(&mut db, bug).await?,
            bugs::get(&mut db, into).await?,
        );
        require(from.id != to.id, || {
            format!("#{bug} and #{into} are one bug already")
        })?;
        require(from.subject == to.subject, || {
            format!(
                "#{} is in {} and #{} is in {}; each subject's bugs are fixed on their own",
                from.id, from.subject, to.id, to.subject
            )
        })?;
        merge(&mut db, from.id, to.id, Some(person), "").await?;
        commit(db, to.id).await
    }

    /// Gives the new bug.
    pub(crate) async fn split(&self, bug: i64, split: Split, person: &str) -> Result<Bug> {
        let mut db = self.write().await?;
        let bug = bugs::get(&mut db, bug).await?.id;
        let (new, what) = match split {
            Split::Signature(id) => (
                split_signature(&mut db, bug, id).await?,
                format!("signature {id}"),
            ),
            Split::Finding(id) => (
                split_finding(&mut db, bug, id).await?,
                format!("finding {id}"),
            ),
        };
        bugs::refresh(&mut db, bug).await?;
        let (kind, person, undo) = (EventKind::Split, Some(person), Some(Undo::Split { new }));
        Event {
            kind,
            text: format!("Split {what} off as #{new}"),
            person,
            undo,
        }
        .record(&mut db, bug)
        .await?;
        Event {
            kind,
            text: format!("Split off from #{bug}"),
            person,
            undo: None,
        }
        .record(&mut db, new)
        .await?;
        commit(db, new).await
    }

    /// Gives the bug whose history has the event.
    pub(crate) async fn undo(&self, event: i64, person: &str) -> Result<Bug> {
        let mut db = self.write().await?;
        let row: Option<(i64, String, Option<Json<Undo>>)> =
            first!(db, "SELECT bug, text, undo FROM events WHERE id = ?", event)?;
        let (owner, text, undo) = row.ok_or_else(|| Error::NotFound(format!("event {event}")))?;
        let Json(undo) = undo.ok_or_else(|| {
            Error::Invalid(format!("event {event} cannot be undone, or has been"))
        })?;
        let bug = bugs::get(&mut db, owner).await?.id;
        let undone = |text| Event {
            kind: EventKind::Undone,
            text,
            person: Some(person),
            undo: None,
        };
        match undo {
            Undo::Triage(before) => before.apply(&mut db, owner).await?,
            Undo::Split { new } => {
                let apart = bugs::get(&mut db, new).await?.id == new && new != bug;
                require(apart, || {
                    format!("#{new} has been merged since; undo that first")
                })?;
                move_signatures(&mut db, new, bug).await?;
                undone(format!("Went back into #{bug}"))
                    .record(&mut db, new)
                    .await?;
            }
            Undo::Merge { from, signatures } => {
                unmerge(&mut db, from, bug, &signatures).await?;
                undone(format!("Came out of #{bug} again"))
                    .record(&mut db, from)
                    .await?;
            }
        }
        execute!(db, "UPDATE events SET undo = NULL WHERE id = ?", event)?;
        undone(format!("Undid “{text}”"))
            .record(&mut db, owner)
            .await?;
        commit(db, bug).await
    }
}

async fn commit(mut db: sqlx::Transaction<'_, sqlx::Sqlite>, bug: i64) -> Result<Bug> {
    let bug = bugs::get(&mut db, bug).await?;
    db.commit().await?;
    Ok(bug)
}

fn is_web_address(link: &str) -> bool {
    let rest = link
        .strip_prefix("https://")
        .or_else(|| link.strip_prefix("http://"));
    rest.is_some_and(|rest| !rest.is_empty())
        && link.len() <= MAX_LINE_BYTES
        && !link.contains(|c: char| c.is_whitespace() || c.is_control())
}
