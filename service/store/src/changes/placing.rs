//! Findings whose signature does not settle their bug, since it is provisional or has several causes.
//! They wait to be placed, or are counted with the bug that they are most like.

use spvtrip_protocol::{Finding, FindingId, Repeat, Resemblance, Time};

use super::filing::Group;
use crate::grouping::filing::{Admission, Source, admit};
use crate::grouping::signature::Signature;
use crate::sql::Json;
use crate::tables::{findings, signatures, tasks};
use crate::{Db, Result};

/// Gives the last finding that waits at `unplaced`, the signature's plain variant.
pub(super) async fn file(
    db: &mut Db,
    source: &Source,
    unplaced: &Signature,
    group: Group<'_>,
) -> Result<Option<FindingId>> {
    let (mut left, mut last) = (group.count, None);
    for repeat in group.likened {
        let (trigger, count) = (
            repeat.trigger.as_deref().unwrap_or_default(),
            repeat.count.into(),
        );
        match signatures::likest(db, unplaced, trigger).await? {
            Some((bug, true)) if repeat.cured => {
                signatures::count(db, source, &[(bug, count)]).await?
            }
            Some((bug, _)) => signatures::count_alike(db, source, bug, count).await?,
            None => continue,
        }
        left -= count;
    }
    if left > 0 {
        signatures::count(db, source, &[(unplaced.id, left)]).await?;
    }
    for sample in group.samples {
        if let Some(resembles) = &sample.resembles
            && !make_room(db, unplaced, resembles).await?
        {
            pass_over(db, source, unplaced, &resembles.trigger).await?;
            continue;
        }
        let id = findings::add(db, unplaced.id, source, sample, false).await?;
        tasks::place(
            db,
            unplaced.id,
            id,
            source.worker,
            sample.resembles.as_ref(),
        )
        .await?;
        last = Some(id);
    }
    Ok(last)
}

/// Says whether a generated finding may wait, perhaps in place of another.
async fn make_room(db: &mut Db, unplaced: &Signature, new: &Resemblance) -> Result<bool> {
    let sql = "SELECT busy_until <= ?, likeness, finding, resembles FROM tasks
        WHERE signature = ? AND likeness IS NOT NULL ORDER BY likeness DESC, id DESC";
    let waiting: Vec<(bool, u8, FindingId, Vec<String>)> = all!(db, sql, Time::now(), unplaced.id)?;
    let likest = waiting.iter().find(|(is_free, ..)| *is_free);
    let admission = admit(new.percent, waiting.len(), likest.map(|task| task.1));
    if let (Admission::Displaces, Some((_, _, finding, trigger))) = (&admission, likest) {
        let source = findings::source(db, *finding).await?;
        pass_over(db, &source, unplaced, trigger).await?;
        findings::drop_unplaced(db, unplaced.id, *finding).await?;
    }
    Ok(admission != Admission::OnlyCounted)
}

/// Moves one finding's count to the bug that it is most like.
async fn pass_over(
    db: &mut Db,
    source: &Source,
    unplaced: &Signature,
    trigger: &[String],
) -> Result<()> {
    if let Some((bug, _)) = signatures::likest(db, unplaced, trigger).await? {
        signatures::uncount(db, unplaced, source).await?;
        signatures::count_alike(db, source, bug, 1).await?;
    }
    Ok(())
}

/// How many generated findings of a signature that names a cause may wait to be placed.
const UNCURED: usize = 4;

pub(super) async fn has_room(db: &mut Db, signature: &Signature) -> Result<bool> {
    let sql = "SELECT count(*) FROM tasks WHERE signature = ? AND kind = 'place'";
    let waiting: usize = one!(db, sql, signature.id)?;
    Ok(signature.cure().is_some() && !signature.provisional && waiting < UNCURED)
}

/// Has a finding placed that is counted with the bug of its signature so far, if that has a cure.
pub(super) async fn queue(
    db: &mut Db,
    source: &Source,
    signature: &Signature,
    id: FindingId,
    finding: &Finding,
) -> Result<()> {
    if signature.cure().is_some() && !signature.provisional {
        tasks::place(
            db,
            signature.id,
            id,
            source.worker,
            finding.resembles.as_ref(),
        )
        .await?;
    }
    Ok(())
}

/// Counts the repeats that the cure of another variant than `plain` has cured, and gives their number.
pub(super) async fn count_other_causes(
    db: &mut Db,
    source: &Source,
    plain: &Signature,
    repeats: &[&Repeat],
) -> Result<i64> {
    let mut counted = 0;
    for repeat in repeats.iter().filter(|it| it.cured) {
        let sql = "SELECT s.*, reopened_by FROM signatures s JOIN bugs ON bugs.id = bug
             WHERE s.subject = ? AND text = ? AND features = ? AND s.id != ?";
        let variant: Option<Signature> = first!(
            db,
            sql,
            plain.subject,
            plain.text,
            Json(&repeat.trigger),
            plain.id
        )?;
        if let Some(variant) = variant {
            signatures::count(db, source, &[(variant.id, repeat.count.into())]).await?;
            counted += i64::from(repeat.count);
        }
    }
    Ok(counted)
}
