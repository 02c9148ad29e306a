//! The history of bugs, and the merges and splits that it tells of.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{BugId, EventId, SignatureId, Time};
use utoipa::ToSchema;

use crate::grouping::causes::Membership;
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
    Noted,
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

/// Stores the fact that a merge or a split takes these signatures from one bug to another.
pub(crate) async fn record_move(
    db: &mut Db,
    event: EventId,
    moved: &[SignatureId],
    [from, to]: [BugId; 2],
) -> Result<()> {
    let sql = "INSERT INTO moves (event, signature, kind, from_bug, to_bug, person)
         SELECT e.id, value, kind, ?, ?, person FROM events e, json_each(?) WHERE e.id = ?";
    execute!(db, sql, from, to, Json(moved), event)?;
    Ok(())
}

/// The bug that a signature was first in of those that have been merged into `bug`, if any.
pub(crate) async fn former_home(
    db: &mut Db,
    signature: SignatureId,
    bug: BugId,
) -> Result<Option<BugId>> {
    let sql = with_family!(
        "SELECT from_bug FROM moves WHERE signature = ?2 AND kind = 'merged' AND undone_by IS NULL
         AND from_bug IN family AND from_bug != ?1 ORDER BY event LIMIT 1"
    );
    Ok(first!(db, sql, bug, signature)?)
}

pub(crate) async fn memberships(db: &mut Db, bug: BugId) -> Result<Vec<Membership>> {
    let sql = with_family!(
        "SELECT id AS signature, flaky IS NOT NULL AS flaky,
         EXISTS (SELECT 1 FROM moves WHERE signature = id AND kind = 'merged' AND undone_by IS NULL AND to_bug IN family) AS merged,
         EXISTS (SELECT 1 FROM moves WHERE signature = id AND iif(kind = 'merged',
             person IS NOT NULL AND undone_by IS NULL AND to_bug IN family,
             undone_by IS NOT NULL AND from_bug IN family)) AS pinned
         FROM signatures WHERE bug = ?1"
    );
    Ok(all!(db, sql, bug)?)
}
