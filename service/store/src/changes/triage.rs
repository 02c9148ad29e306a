//! What people do to bugs: set their state, merge them, split them, and undo any of that.

use serde::Deserialize;
use spvtrip_protocol::{Bug, BugId, EventId, FindingId, MAX_LINE_BYTES, SignatureId, State};
use utoipa::ToSchema;

use super::merging::{merge, split_finding, split_signature};
use crate::grouping::life::Standing;
use crate::grouping::regrouping::can_give_back;
use crate::limits::require;
use crate::tables::events::{self, EventKind};
use crate::tables::{bugs, news};
use crate::{Db, Error, Result, Store};

/// A person's decision about a bug.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StateChange {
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
pub struct Merge {
    /// The bug that stays.
    pub into: BugId,
}

/// What to make a bug of its own.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    /// One of the bug's signatures, with all its findings.
    Signature(SignatureId),
    /// One kept finding.
    Finding(FindingId),
}

impl Store {
    pub async fn set_state(&self, bug: BugId, change: &StateChange, person: &str) -> Result<Bug> {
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
        let facts = bugs::facts(&mut db, bug).await?;
        let (before, mut after) = (&facts.standing, facts.marked(state));
        after.link = link.map(str::to_owned).or(after.link);
        require(state != State::Reported || after.link.is_some(), || {
            "a reported bug needs the link to its report".into()
        })?;

        if after != *before || note.is_some() {
            bugs::set_standing(&mut db, bug, &after).await?;
            let mut text = format!("Marked as {state}");
            if after.link != before.link {
                text = format!("{text} at {}", link.unwrap_or_default());
            }
            if let Some(note) = note {
                text = format!("{text}: {note}");
            }
            let event =
                events::record(&mut db, bug, Some(person), EventKind::Triaged, &text).await?;
            events::set_undo(&mut db, event, Some(before)).await?;
        }
        commit(db, bug).await
    }

    /// Gives the bug that stays.
    pub async fn merge(&self, bug: BugId, Merge { into }: Merge, person: &str) -> Result<Bug> {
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
    pub async fn split(&self, bug: BugId, split: Split, person: &str) -> Result<Bug> {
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
        news::pass_on(&mut db, bug, new).await?;
        let text = format!("Split {what} off as #{new}");
        let event = events::record(&mut db, bug, Some(person), EventKind::Split, &text).await?;
        events::record_move(&mut db, event, new, [bug, new]).await?;
        let text = format!("Split off from #{bug}");
        events::record(&mut db, new, Some(person), EventKind::Split, &text).await?;
        commit(db, new).await
    }

    /// Gives the bug whose history has the event.
    pub async fn undo(&self, event: EventId, person: &str) -> Result<Bug> {
        let mut db = self.write().await?;
        let sql = "SELECT bug, text, standing_before FROM events WHERE id = ?";
        let row: Option<(BugId, String, Option<Standing>)> = first!(db, sql, event)?;
        let (owner, text, before) = row.ok_or_else(|| Error::NotFound(format!("event {event}")))?;
        let bug = bugs::get(&mut db, owner).await?.id;
        match before {
            Some(before) => {
                bugs::set_standing(&mut db, owner, &before).await?;
                events::set_undo(&mut db, event, None).await?;
            }
            None => move_back(&mut db, event, bug, person).await?,
        }
        let text = format!("Undid “{text}”");
        events::record(&mut db, owner, Some(person), EventKind::Undone, &text).await?;
        commit(db, bug).await
    }
}

/// Undoes a merge or a split in the history of `bug`.
async fn move_back(db: &mut Db, event: EventId, bug: BugId, person: &str) -> Result<()> {
    let sql = "SELECT kind, from_bug, to_bug, json_group_array(signature) FROM moves
        WHERE event = ? AND undone_by IS NULL GROUP BY event";
    let row: Option<(EventKind, BugId, BugId, Vec<SignatureId>)> = first!(db, sql, event)?;
    let gone = || Error::Invalid(format!("event {event} cannot be undone, or has been"));
    let (kind, from, to, moved) = row.ok_or_else(gone)?;
    let (other, text) = if kind == EventKind::Split {
        let apart = bugs::get(db, to).await?.id == to && to != bug;
        require(apart, || {
            format!("#{to} has been merged since; undo that first")
        })?;
        let held = bugs::facts(db, to).await?.signatures;
        bugs::take(db, bug, &held).await?;
        bugs::set_merged_into(db, to, Some(bug)).await?;
        (to, format!("Went back into #{bug}"))
    } else {
        let mut held = bugs::facts(db, bug).await?.signatures;
        require(can_give_back(&moved, &held), || {
            format!("#{bug} has been split since; undo that first")
        })?;
        held.retain(|signature| moved.contains(signature));
        bugs::set_merged_into(db, from, None).await?;
        bugs::take(db, from, &held).await?;
        bugs::refresh(db, bug).await?;
        (from, format!("Came out of #{bug} again"))
    };
    let sql = "UPDATE moves SET undone_by = ? WHERE event = ?";
    execute!(db, sql, person, event)?;
    events::record(db, other, Some(person), EventKind::Undone, &text).await?;
    Ok(())
}

async fn commit(mut db: sqlx::Transaction<'_, sqlx::Sqlite>, bug: BugId) -> Result<Bug> {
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
