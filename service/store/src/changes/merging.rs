//! Merging and splitting, which only move signatures between bugs.

use spvtrip_protocol::{BugId, FindingId, SignatureId, Time};

use super::filing;
use crate::grouping::signature::{Key, Variant};
use crate::limits::require;
use crate::tables::events::{self, EventKind, Person};
use crate::tables::{bugs, findings, news, signatures, tasks};
use crate::{Db, Error, Result};

/// Merges two bugs that have turned out to be one. The lower number stays.
pub(super) async fn unite(db: &mut Db, one: BugId, other: BugId, reason: &str) -> Result<()> {
    if one == other {
        return Ok(());
    }
    merge(db, one.max(other), one.min(other), None, reason).await
}

pub(super) async fn merge(
    db: &mut Db,
    from: BugId,
    into: BugId,
    person: Person<'_>,
    reason: &str,
) -> Result<()> {
    let (going, staying) = (bugs::facts(db, from).await?, bugs::facts(db, into).await?);
    let text = format!("Merged #{from} into this bug{reason}");
    let event = events::record(db, into, person, EventKind::Merged, &text).await?;
    events::record_move(db, event, from, [from, into]).await?;
    let text = format!("Merged into #{into}{reason}");
    events::record(db, from, person, EventKind::Merged, &text).await?;
    bugs::take(db, into, &going.signatures).await?;
    bugs::set_merged_into(db, from, Some(into)).await?;

    if let Some(standing) = staying.reopened_by_merging(&going) {
        bugs::set_standing(db, into, &standing).await?;
        execute!(
            db,
            "UPDATE bugs SET news_at = ? WHERE id = ?",
            Time::now(),
            into
        )?;
        news::pass_on(db, from, into).await?;
        let text = format!("Reopened, since #{from} still fails");
        let event = events::record(db, into, person, EventKind::Regressed, &text).await?;
        events::set_undo(db, event, Some(&staying.standing)).await?;
    }
    Ok(())
}

/// Gives the new bug.
pub(super) async fn split_signature(db: &mut Db, bug: BugId, id: SignatureId) -> Result<BugId> {
    let held = bugs::facts(db, bug).await?.signatures;
    if !held.contains(&id) {
        return Err(Error::NotFound(format!("signature {id} in bug {bug}")));
    }
    require(held.len() > 1, || {
        format!("signature {id} is the only one of #{bug}")
    })?;
    bugs::create(db, id).await
}

/// Gives the new bug.
pub(super) async fn split_finding(db: &mut Db, bug: BugId, id: FindingId) -> Result<BugId> {
    let sql = "SELECT signature FROM findings f JOIN signatures s ON s.id = signature
        WHERE f.id = ? AND bug = ? AND NOT f.reduced";
    let owner = first!(db, sql, id, bug)?;
    let owner = owner.ok_or_else(|| Error::NotFound(format!("finding {id} in bug {bug}")))?;
    let from = signatures::get(db, owner).await?;
    require(from.original != Some(id), || {
        format!("finding {id} is the one that #{bug} is about; split off the others")
    })?;
    let source = findings::source(db, id).await?;
    let key = Key::new(&from.text, Variant::SplitOff(id), from.provisional);
    let to = signatures::find_or_add(db, &source, &key).await?.id;
    signatures::set_original(db, to, id).await?;
    let new = bugs::create(db, to).await?;
    let to = signatures::get(db, to).await?;
    filing::refile(db, id, &from, &to).await?;
    tasks::shrink(db, to.id, None).await?;
    Ok(new)
}
