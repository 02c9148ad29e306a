//! Merging and splitting, which only move signatures between bugs.

use spvtrip_protocol::{BugId, FindingId, SignatureId, State, Time};

use super::filing;
use crate::grouping::causes::survivor;
use crate::grouping::signature::{Key, Variant};
use crate::limits::require;
use crate::tables::events::{self, EventKind, Person};
use crate::tables::{bugs, findings, news, signatures, tasks};
use crate::{Db, Error, Result};

/// Merges two bugs that have turned out to have one signature, unless people have dealt with both.
pub(super) async fn unite(db: &mut Db, one: BugId, other: BugId, reason: &str) -> Result<()> {
    let facts = (bugs::facts(db, one).await?, bugs::facts(db, other).await?);
    match survivor(&facts.0, &facts.1).filter(|_| one != other) {
        Some([going, staying]) => merge(db, going.id, staying.id, None, reason).await,
        None => Ok(()),
    }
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
    events::record_move(db, event, &going.signatures, [from, into]).await?;
    let text = format!("Merged into #{into}{reason}");
    events::record(db, from, person, EventKind::Merged, &text).await?;
    bugs::set_merged_into(db, from, Some(into)).await?;
    let (before, after) = (
        &staying.standing,
        staying.after_merging(&going, person.is_some()),
    );
    if after != *before {
        bugs::set_standing(db, into, &after).await?;
        let (kind, text) = match after.state {
            State::Regressed if before.state != after.state => (
                EventKind::Regressed,
                format!("Reopened, since #{from} still fails"),
            ),
            state if state != before.state => {
                (EventKind::Triaged, format!("Now {state}, as #{from} was"))
            }
            _ => (EventKind::Triaged, format!("Took the link of #{from}")),
        };
        let event = events::record(db, into, person, kind, &text).await?;
        events::set_undo(db, event, Some(before)).await?;
    }
    bugs::take(db, into, &going.signatures).await?;
    if after.state.is_active() && !before.state.is_active() {
        execute!(
            db,
            "UPDATE bugs SET news_at = ? WHERE id = ?",
            Time::now(),
            into
        )?;
        news::pass_on(db, from, into).await?;
    }
    Ok(())
}

/// Takes a signature out of `bug`, and gives the bug that it is in then: the one that it was merged
/// from, with that one's number, link and state, or else a new one.
pub(super) async fn move_out(db: &mut Db, bug: BugId, signature: SignatureId) -> Result<BugId> {
    let new = match events::former_home(db, signature, bug).await? {
        Some(home) => {
            // What was merged into that one stays behind, with its signatures.
            execute!(
                db,
                "UPDATE bugs SET merged_into = ? WHERE merged_into = ?",
                bug,
                home
            )?;
            bugs::set_merged_into(db, home, None).await?;
            bugs::take(db, home, &[signature]).await?;
            home
        }
        None => bugs::create(db, signature).await?,
    };
    bugs::refresh(db, bug).await?;
    news::pass_on(db, bug, new).await?;
    Ok(new)
}

/// Gives the bug that the signature is in then.
pub(super) async fn split_signature(db: &mut Db, bug: BugId, id: SignatureId) -> Result<BugId> {
    let held = bugs::facts(db, bug).await?.signatures;
    if !held.contains(&id) {
        return Err(Error::NotFound(format!("signature {id} in bug {bug}")));
    }
    require(held.len() > 1, || {
        format!("signature {id} is the only one of #{bug}")
    })?;
    move_out(db, bug, id).await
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
    bugs::refresh(db, bug).await?;
    news::pass_on(db, bug, new).await?;
    Ok(new)
}
