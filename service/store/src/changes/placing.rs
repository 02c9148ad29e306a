//! The findings of a provisional signature that come after its first: they wait to be placed, or are
//! counted with the bug that they are most like.

use spvtrip_protocol::{FindingId, Resemblance, Time};

use super::filing::Group;
use crate::grouping::filing::{Admission, Source, admit};
use crate::grouping::signature::Signature;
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
