//! The history of bugs, and the merges and splits that it tells of.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{BugId, EventId, Time};
use utoipa::ToSchema;

use crate::grouping::life::Standing;
use crate::sql::Json;
use crate::{Db, Result};

/// What happened to a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    Opened,
    Reduced,
    Flaky,
    Fixed,
    Declined,
    Regressed,
    Triaged,
    Merged,
    Split,
    Recomputed,
    Undone,
}

/// Who did something: a person, or with `None` the service.
pub(crate) type Person<'a> = Option<&'a str>;

/// Adds an entry to a bug's history.
pub(crate) async fn record(
    db: &mut Db,
    bug: BugId,
    person: Person<'_>,
    kind: EventKind,
    text: &str,
) -> Result<EventId> {
    use EventKind::{Declined, Fixed, Opened, Regressed, Triaged};
    tracing::info!(bug = bug.0, person, "{text}");
    // Undoing an earlier change of state would silently undo this one too.
    if matches!(kind, Triaged | Fixed | Declined | Regressed) {
        let sql = "UPDATE events SET standing_before = NULL WHERE bug = ? AND standing_before IS NOT NULL";
        execute!(db, sql, bug)?;
    }
    let now = Time::now();
    let announce_at = matches!(kind, Opened | Regressed).then_some(now);
    let sql = "INSERT INTO events (bug, at, person, kind, text, announce_at) VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
    Ok(one!(
        db,
        sql,
        bug,
        now,
        person,
        Json(kind),
        text,
        announce_at
    )?)
}

/// Sets what undoing an event gives back to its bug, or with `None` that there is nothing.
pub(crate) async fn set_undo(db: &mut Db, event: EventId, before: Option<&Standing>) -> Result<()> {
    let sql = "UPDATE events SET standing_before = ? WHERE id = ?";
    execute!(db, sql, before.map(Json), event)?;
    Ok(())
}

/// Stores the fact that a merge or a split takes all signatures that `owner` has now from one bug to
/// another.
pub(crate) async fn record_move(
    db: &mut Db,
    event: EventId,
    owner: BugId,
    [from, to]: [BugId; 2],
) -> Result<()> {
    let sql = "INSERT INTO moves (event, signature, kind, from_bug, to_bug, person)
        SELECT e.id, s.id, kind, ?, ?, person FROM events e, signatures s WHERE e.id = ? AND s.bug = ?";
    execute!(db, sql, from, to, event, owner)?;
    Ok(())
}
