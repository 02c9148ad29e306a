//! What people do to bugs, one or many at once: set their state, link and note, merge and split them.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{
    ActionId, Bug, BugId, EventId, FindingId, MAX_LINE_BYTES, SignatureId, State,
};
use utoipa::ToSchema;

use super::merging::{merge, split_finding, split_signature};
use super::undoing;
use crate::limits::{self, require};
use crate::queries::list::{self, BugQuery};
use crate::sql::Json;
use crate::tables::bugs;
use crate::tables::events::{self, EventKind};
use crate::{Db, Error, Result, Store};

/// The most bugs in one action. All other writes wait for it.
const MAX_BUGS: usize = 5000;

/// A person's decision about a bug. What it leaves out stays as it is.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StateChange {
    /// `open`, `reported`, `ignored` or `fixed`. The others come from replays alone.
    pub state: Option<State>,
    /// The upstream report, which `reported` needs.
    pub link: Option<String>,
    /// Takes the link away. A reported bug is then open again.
    #[serde(default)]
    pub remove_link: bool,
    /// Goes into the history.
    pub note: Option<String>,
    /// The link that the bug had when the person looked, or "" for none. If it has another by now, the
    /// link is not replaced, and the answer is 409.
    pub seen_link: Option<String>,
}

/// Makes a bug part of another.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    /// The bug that stays.
    pub into: BugId,
}

/// What to make a bug of its own.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    /// One of the bug's signatures, with all its findings.
    Signature(SignatureId),
    /// One kept finding.
    Finding(FindingId),
}

/// The bugs that an action is for.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Selection {
    /// Those with these numbers.
    Bugs(Vec<BugId>),
    /// All that `GET /bugs` lists for these parameters, on any page.
    Matching(BugQuery),
}

/// Something that a person does at once, and can undo at once.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Triage {
    /// Makes one change to each bug.
    Mark {
        select: Selection,
        change: StateChange,
    },
    /// Makes the bugs part of `into`, or else of the one with the lowest number.
    Merge {
        select: Selection,
        into: Option<BugId>,
        note: Option<String>,
    },
    /// Makes a bug of part of another.
    Split { bug: BugId, part: Split },
    /// Takes back an earlier action, but for the bugs whose state has changed again since.
    UndoAction(ActionId),
    /// Takes back one entry of a bug's history.
    UndoEvent(EventId),
}

/// What an action did.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Done {
    /// Names the action in `undo-action`.
    pub id: ActionId,
    /// What happened, in a sentence.
    pub text: String,
    /// The bugs that it left: those that were marked, the one that stays, or the one that was split off.
    pub bugs: Vec<BugId>,
    /// It changed something, and has not been undone.
    pub undoable: bool,
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// `#7`, or `3 bugs`.
pub(super) fn in_words(bugs: &[BugId]) -> String {
    match bugs {
        [one] => format!("#{one}"),
        _ => format!("{} bugs", bugs.len()),
    }
}

impl Store {
    /// Does all of it or nothing. With the `key` of an earlier action, it only tells of that one again.
    pub async fn triage(&self, triage: &Triage, person: &str, key: Option<&str>) -> Result<Done> {
        key.map(|it| limits::name("a request's key", it))
            .transpose()?;
        let mut transaction = self.write().await?;
        let db = &mut *transaction;
        if let Some(id) = first!(db, "SELECT id FROM actions WHERE key = ?", key)? {
            return done(db, id).await;
        }
        let last: i64 = one!(db, "SELECT coalesce(max(id), 0) FROM events")?;
        let (text, bugs) = match triage {
            Triage::Mark { select, change } => mark(db, select, change, person).await?,
            Triage::Merge { select, into, note } => {
                merge_all(db, select, *into, given(note), person).await?
            }
            Triage::Split { bug, part } => split(db, *bug, *part, person).await?,
            Triage::UndoAction(action) => undoing::action(db, *action, person).await?,
            Triage::UndoEvent(event) => undoing::event(db, *event, person).await?,
        };
        let sql = "INSERT INTO actions (key, text, bugs) VALUES (?, ?, ?) RETURNING id";
        let id: ActionId = one!(db, sql, key, text, Json(bugs))?;
        execute!(db, "UPDATE events SET action = ? WHERE id > ?", id, last)?;
        let done = done(db, id).await?;
        transaction.commit().await?;
        Ok(done)
    }

    /// As [`Self::triage`], for an action that leaves one bug.
    pub async fn triage_one(
        &self,
        triage: &Triage,
        person: &str,
        key: Option<&str>,
    ) -> Result<Bug> {
        let done = self.triage(triage, person, key).await?;
        bugs::get(
            &mut *self.read().await?,
            crate::error::present(done.bugs.first().copied())?,
        )
        .await
    }

    pub async fn action(&self, id: ActionId) -> Result<Done> {
        done(&mut *self.read().await?, id).await
    }
}

impl Triage {
    pub fn mark(bug: BugId, change: StateChange) -> Self {
        Self::Mark {
            select: Selection::Bugs(vec![bug]),
            change,
        }
    }

    pub fn merge(bug: BugId, into: BugId) -> Self {
        Self::Merge {
            select: Selection::Bugs(vec![bug]),
            into: Some(into),
            note: None,
        }
    }
}

async fn done(db: &mut Db, id: ActionId) -> Result<Done> {
    let sql = "SELECT *, NOT undone AND EXISTS (SELECT 1 FROM events e WHERE action = a.id AND
             (standing_before IS NOT NULL OR EXISTS (SELECT 1 FROM moves WHERE event = e.id AND undone_by IS NULL))) AS undoable
         FROM actions a WHERE id = ?";
    first!(db, sql, id)?.ok_or_else(|| Error::NotFound(format!("action {id}")))
}

/// Each once and in order, by the number of the bug that it is now part of.
async fn selected(db: &mut Db, selection: &Selection) -> Result<Vec<BugId>> {
    let mut ids = match selection {
        Selection::Bugs(ids) => ids.clone(),
        Selection::Matching(query) => list::matching(db, query).await?,
    };
    require(!ids.is_empty(), || "no bug is selected".into())?;
    require(ids.len() <= MAX_BUGS, || {
        format!(
            "{} bugs are more than the limit of {MAX_BUGS} at once",
            ids.len()
        )
    })?;
    for id in &mut ids {
        *id = bugs::get(db, *id).await?.id;
    }
    ids.sort();
    ids.dedup();
    Ok(ids)
}

fn check_note(note: Option<&str>) -> Result<()> {
    require(note.is_none_or(|it| it.len() <= MAX_LINE_BYTES), || {
        format!("a note is at most {MAX_LINE_BYTES} bytes")
    })
}

async fn mark(
    db: &mut Db,
    select: &Selection,
    change: &StateChange,
    person: &str,
) -> Result<(String, Vec<BugId>)> {
    if let Some(state @ (State::Declined | State::Regressed)) = change.state {
        let problem =
            format!("only a replay makes a bug {state}; choose open, reported, ignored or fixed");
        return Err(Error::Invalid(problem));
    }
    let link = given(&change.link);
    require(link.is_none_or(is_web_address), || {
        "the link must be an http:// or https:// address".into()
    })?;
    require(link.is_none() || !change.remove_link, || {
        "give a link or remove it, not both".into()
    })?;
    check_note(given(&change.note))?;
    let (bugs, mut has_changed) = (selected(db, select).await?, false);
    for &bug in &bugs {
        has_changed |= mark_one(db, bug, change, person).await?;
    }
    let all = in_words(&bugs);
    let text = match change.state {
        _ if !has_changed => format!("Left {all} unchanged"),
        Some(state) => format!("Marked {all} as {state}"),
        None => format!("Saved {all}"),
    };
    Ok((text, bugs))
}

/// Says whether anything changed.
async fn mark_one(db: &mut Db, bug: BugId, change: &StateChange, person: &str) -> Result<bool> {
    let (facts, note) = (bugs::facts(db, bug).await?, given(&change.note));
    let before = &facts.standing;
    let link = given(&change.link)
        .map(str::to_owned)
        .or(before.link.clone())
        .filter(|_| !change.remove_link);
    if let Some(newer) = before.link.as_deref().filter(|_| link != before.link)
        && change
            .seen_link
            .as_deref()
            .is_some_and(|seen| seen != newer)
    {
        return Err(Error::Conflict(format!(
            "#{bug} has got the link {newer} since; look at that first"
        )));
    }
    let mut after = match change.state {
        Some(state) => facts.marked(state),
        None if link.is_none() && before.state == State::Reported => facts.marked(State::Open),
        None => before.clone(),
    };
    after.link = link;
    require(
        after.state != State::Reported || after.link.is_some(),
        || "a reported bug needs the link to its report".into(),
    )?;
    if after == *before && note.is_none() {
        return Ok(false);
    }
    let state = after.state;
    let what = match (
        state != before.state,
        after.link != before.link,
        &after.link,
    ) {
        (true, true, Some(link)) => format!("Marked as {state} at {link}"),
        (true, true, None) => format!("Marked as {state}, with no link"),
        (true, false, _) => format!("Marked as {state}"),
        (false, true, Some(link)) => format!("Linked to {link}"),
        (false, true, None) => "Removed the link".to_owned(),
        (false, false, _) => "Note".to_owned(),
    };
    let text = note.map(|note| format!("{what}: {note}")).unwrap_or(what);
    if after == *before {
        events::record(db, bug, Some(person), EventKind::Noted, &text).await?;
    } else {
        bugs::set_standing(db, bug, &after).await?;
        let event = events::record(db, bug, Some(person), EventKind::Triaged, &text).await?;
        events::set_undo(db, event, Some(before)).await?;
    }
    bugs::refresh(db, bug).await?;
    Ok(true)
}

async fn merge_all(
    db: &mut Db,
    select: &Selection,
    into: Option<BugId>,
    note: Option<&str>,
    person: &str,
) -> Result<(String, Vec<BugId>)> {
    check_note(note)?;
    let mut going = selected(db, select).await?;
    let to = bugs::get(db, into.unwrap_or(going[0])).await?;
    going.retain(|&id| id != to.id);
    require(!going.is_empty(), || {
        format!("what is selected and #{} are one bug already", to.id)
    })?;
    let before = bugs::facts(db, to.id).await?.standing;
    for &id in &going {
        let from = bugs::get(db, id).await?;
        require(from.subject == to.subject, || {
            format!(
                "#{} is in {} and #{} is in {}; each subject's bugs are fixed on their own",
                from.id, from.subject, to.id, to.subject
            )
        })?;
        merge(db, id, to.id, Some(person), "").await?;
    }
    let (mut text, after) = (
        format!("Merged {} into #{}", in_words(&going), to.id),
        bugs::facts(db, to.id).await?.standing,
    );
    if after != before {
        // Several of the merges may have changed it, and only the last change can be undone.
        let sql =
            "UPDATE events SET standing_before = ? WHERE bug = ? AND standing_before IS NOT NULL";
        execute!(db, sql, Json(&before), to.id)?;
    }
    if after.state != before.state {
        text += &format!(", which was {} and is now {}", before.state, after.state);
    }
    if let Some(note) = note {
        events::record(
            db,
            to.id,
            Some(person),
            EventKind::Noted,
            &format!("Note: {note}"),
        )
        .await?;
        bugs::refresh(db, to.id).await?;
    }
    Ok((text, vec![to.id]))
}

async fn split(db: &mut Db, bug: BugId, part: Split, person: &str) -> Result<(String, Vec<BugId>)> {
    let bug = bugs::get(db, bug).await?.id;
    let (new, what) = match part {
        Split::Signature(id) => (
            split_signature(db, bug, id).await?,
            format!("signature {id}"),
        ),
        Split::Finding(id) => (split_finding(db, bug, id).await?, format!("finding {id}")),
    };
    let text = format!("Split {what} off as #{new}");
    let event = events::record(db, bug, Some(person), EventKind::Split, &text).await?;
    let moved = bugs::facts(db, new).await?.signatures;
    events::record_move(db, event, &moved, [bug, new]).await?;
    events::record(
        db,
        new,
        Some(person),
        EventKind::Split,
        &format!("Split off from #{bug}"),
    )
    .await?;
    Ok((text, vec![new]))
}

fn is_web_address(link: &str) -> bool {
    let rest = link
        .strip_prefix("https://")
        .or_else(|| link.strip_prefix("http://"));
    rest.is_some_and(|rest| !rest.is_empty())
        && link.len() <= MAX_LINE_BYTES
        && !link.contains(|c: char| c.is_whitespace() || c.is_control())
}
