//! Takes back what a person or the service did to bugs. Notes stay.

use spvtrip_protocol::{ActionId, BugId, EventId, SignatureId};

use crate::grouping::life::Standing;
use crate::grouping::regrouping::can_give_back;
use crate::limits::require;
use crate::tables::bugs;
use crate::tables::events::{self, EventKind};
use crate::{Db, Error, Result};

pub(super) async fn action(
    db: &mut Db,
    id: ActionId,
    person: &str,
) -> Result<(String, Vec<BugId>)> {
    let sql = "UPDATE actions SET undone = TRUE WHERE id = ? AND NOT undone RETURNING text, bugs";
    let row: Option<(String, Vec<BugId>)> = first!(db, sql, id)?;
    let (text, bugs) = row
        .ok_or_else(|| Error::Invalid(format!("there is no action {id}, or it has been undone")))?;
    let sql = "SELECT id, standing_before IS NOT NULL OR EXISTS (SELECT 1 FROM moves WHERE event = id AND undone_by IS NULL), kind
         FROM events WHERE action = ? ORDER BY id DESC";
    let (rows, mut kept): (Vec<(EventId, bool, EventKind)>, _) = (all!(db, sql, id)?, 0);
    for (event, is_undoable, kind) in rows {
        if is_undoable {
            one_event(db, event, person).await?;
        } else if kind == EventKind::Triaged && bugs.len() > 1 {
            kept += 1;
        }
    }
    let rest = match kept {
        0 => String::new(),
        _ => format!(", but for the {kept} that changed again since"),
    };
    Ok((format!("Undid “{text}”{rest}"), bugs))
}

/// A merge goes together with the change of state that it brought.
pub(super) async fn event(db: &mut Db, id: EventId, person: &str) -> Result<(String, Vec<BugId>)> {
    let sql = "SELECT e.id FROM events own JOIN events e ON (e.bug, e.action) = (own.bug, own.action)
         WHERE own.id = ?1 AND own.kind = 'merged' AND e.standing_before IS NOT NULL
         AND (SELECT count(DISTINCT event) FROM moves JOIN events ON id = event WHERE action = own.action) = 1";
    let consequence: Option<EventId> = first!(db, sql, id)?;
    let undone = one_event(db, id, person).await?;
    if let Some(event) = consequence {
        one_event(db, event, person).await?;
    }
    Ok(undone)
}

async fn one_event(db: &mut Db, event: EventId, person: &str) -> Result<(String, Vec<BugId>)> {
    let sql = "SELECT bug, text, standing_before FROM events WHERE id = ?";
    let row: Option<(BugId, String, Option<Standing>)> = first!(db, sql, event)?;
    let (owner, text, before) = row.ok_or_else(|| Error::NotFound(format!("event {event}")))?;
    let bug = bugs::get(db, owner).await?.id;
    match before {
        Some(before) => {
            bugs::set_standing(db, owner, &before).await?;
            events::set_undo(db, event, None).await?;
        }
        None => move_back(db, event, bug, person).await?,
    }
    let text = format!("Undid “{text}”");
    events::record(db, owner, Some(person), EventKind::Undone, &text).await?;
    bugs::refresh(db, bug).await?;
    Ok((text, vec![bug]))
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
        release_merged(db, to, event, person).await?;
        let held = bugs::facts(db, to).await?.signatures;
        bugs::set_merged_into(db, to, Some(bug)).await?;
        bugs::take(db, bug, &held).await?;
        (to, format!("Went back into #{bug}"))
    } else {
        let mut held = bugs::facts(db, bug).await?.signatures;
        require(can_give_back(&moved, &held), || {
            format!("#{bug} has been split since; undo that first")
        })?;
        held.retain(|signature| moved.contains(signature));
        bugs::set_merged_into(db, from, None).await?;
        bugs::take(db, from, &held).await?;
        (from, format!("Came out of #{bug} again"))
    };
    execute!(
        db,
        "UPDATE moves SET undone_by = ? WHERE event = ?",
        person,
        event
    )?;
    events::record(db, other, Some(person), EventKind::Undone, &text).await?;
    Ok(())
}

/// Gives the bugs that were merged into `bug` after `split` their own numbers back.
async fn release_merged(db: &mut Db, bug: BugId, split: EventId, person: &str) -> Result<()> {
    let sql = "SELECT DISTINCT event FROM signatures s JOIN moves ON signature = s.id
         WHERE s.bug = ?1 AND to_bug = ?1 AND kind = 'merged' AND undone_by IS NULL AND event > ?2 ORDER BY event DESC";
    for merge in all!(db, sql, bug, split)? {
        Box::pin(event(db, merge, person)).await?;
    }
    Ok(())
}
