//! Moving signatures between bugs, which is all that merging and splitting are.

use sqlx::types::Json;

use super::life::{self, Event, EventKind, Standing, Undo};
use super::limits::require;
use super::signatures::{self, SPLIT_OFF};
use super::{Db, Error, Result, bugs, filing, findings, tasks};
use crate::protocol::State;

/// Merges two bugs that have turned out to be one. The lower number stays.
pub(super) async fn unite(db: &mut Db, one: i64, other: i64, reason: &str) -> Result<()> {
    if one == other {
        return Ok(());
    }
    merge(db, one.max(other), one.min(other), None, reason).await
}

pub(super) async fn merge(
    db: &mut Db,
    from: i64,
    into: i64,
    person: Option<&str>,
    reason: &str,
) -> Result<()> {
    let from_is_active = Standing::of(db, from).await?.state.is_active();
    let signatures = move_signatures(db, from, into).await?;
    let (kind, undo) = (EventKind::Merged, Some(Undo::Merge { from, signatures }));
    Event {
        kind,
        text: format!("Merged #{from} into this bug{reason}"),
        person,
        undo,
    }
    .record(db, into)
    .await?;
    Event {
        kind,
        text: format!("Merged into #{into}{reason}"),
        person,
        undo: None,
    }
    .record(db, from)
    .await?;

    // A bug that still fails must not vanish into one that is closed.
    let before = Standing::of(db, into).await?;
    if let Some(closed_since) = &before.closed_since
        && from_is_active
        && life::newest_failure(db, into).await? >= *closed_since
    {
        Standing {
            state: State::Regressed,
            link: before.link.clone(),
            closed_since: None,
        }
        .apply(db, into)
        .await?;
        let (text, undo) = (
            format!("Reopened, since #{from} still fails"),
            Some(Undo::Triage(before)),
        );
        Event {
            kind: EventKind::Regressed,
            text,
            person,
            undo,
        }
        .record(db, into)
        .await?;
    }
    Ok(())
}

pub(super) async fn move_signatures(db: &mut Db, from: i64, into: i64) -> Result<Vec<i64>> {
    let moved = values!(
        db,
        "UPDATE signatures SET bug = ? WHERE bug = ? RETURNING id",
        into,
        from
    )?;
    execute!(
        db,
        "UPDATE bugs SET merged_into = ? WHERE id = ?",
        into,
        from
    )?;
    bugs::refresh(db, into).await?;
    Ok(moved)
}

/// Gives `from` back those of its signatures that `holder` still has.
pub(super) async fn unmerge(db: &mut Db, from: i64, holder: i64, signatures: &[i64]) -> Result<()> {
    let moved = execute!(
        db,
        "UPDATE signatures SET bug = ? WHERE bug = ? AND id IN (SELECT value FROM json_each(?))",
        from,
        holder,
        Json(signatures)
    )?;
    require(moved > 0 && has_signatures(db, holder).await?, || {
        format!("#{holder} has been split since; undo that first")
    })?;
    execute!(db, "UPDATE bugs SET merged_into = NULL WHERE id = ?", from)?;
    bugs::refresh(db, from).await?;
    bugs::refresh(db, holder).await
}

async fn has_signatures(db: &mut Db, bug: i64) -> Result<bool> {
    let (has,) = one!(
        db,
        "SELECT EXISTS (SELECT 1 FROM signatures WHERE bug = ?)",
        bug
    )?;
    Ok(has)
}

pub(super) async fn split_signature(db: &mut Db, bug: i64, signature: i64) -> Result<i64> {
    let owned: Option<(i64,)> = first!(
        db,
        "SELECT id FROM signatures WHERE id = ? AND bug = ?",
        signature,
        bug
    )?;
    owned.ok_or_else(|| Error::NotFound(format!("signature {signature} in bug {bug}")))?;
    let new = life::create(db, &[signature]).await?;
    require(has_signatures(db, bug).await?, || {
        format!("signature {signature} is the only one of #{bug}")
    })?;
    Ok(new)
}

pub(super) async fn split_finding(db: &mut Db, bug: i64, finding: i64) -> Result<i64> {
    let owner: Option<(i64,)> = first!(
        db,
        "SELECT signature FROM findings f JOIN signatures s ON s.id = signature
         WHERE f.id = ? AND bug = ? AND NOT f.reduced",
        finding,
        bug
    )?;
    let (owner,) =
        owner.ok_or_else(|| Error::NotFound(format!("finding {finding} in bug {bug}")))?;
    let from = signatures::get(db, owner).await?;
    require(from.original != Some(finding), || {
        format!("finding {finding} is the one that #{bug} is about; split off the others")
    })?;
    let source = findings::source(db, finding).await?;
    let variant = format!("{SPLIT_OFF}{finding}");
    let mut to =
        signatures::find_or_add(db, &source, &from.text, &variant, from.provisional).await?;
    execute!(
        db,
        "UPDATE signatures SET original = ? WHERE id = ?",
        finding,
        to.id
    )?;
    let new = life::create(db, &[to.id]).await?;
    (to.original, to.bug) = (Some(finding), Some(new));
    let to = filing::refile(db, finding, &from, to).await?;
    tasks::shrink(db, &to, None).await?;
    Ok(new)
}
