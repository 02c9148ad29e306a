//! Which task a worker gets next.

use spvtrip_protocol::{Offer, TaskKind, Time, abilities};

use crate::grouping::order::StoredBuild;
use crate::limits::require;
use crate::sql::Json;
use crate::tables::tasks::StoredTask;
use crate::{Db, Result};

/// The most urgent task that a worker with these builds can start now and do in full. A worker that
/// is too old for all that waits for it is told so.
pub(super) async fn next(
    db: &mut Db,
    offer: &Offer,
    builds: &[StoredBuild],
) -> Result<Option<StoredTask>> {
    let mut lacking = abilities();
    lacking.retain(|ability| !offer.abilities.contains(ability));
    let task = first_without(db, offer, builds, &lacking).await?;
    if task.is_none() && !lacking.is_empty() {
        let waiting = first_without(db, offer, builds, &[]).await?;
        require(
            waiting.is_none_or(|it| it.kind == TaskKind::Diagnose),
            || {
                format!(
                    "this worker is too old for the tasks that wait, since it does not understand {}; upgrade it to spvtrip {}",
                    lacking.join(", "),
                    env!("CARGO_PKG_VERSION")
                )
            },
        )?;
    }
    Ok(task)
}

/// A task needs its kind, the formats of its inputs, and each field of their rules that is set.
/// Placing waits for the replays that may reopen the finding's bug.
async fn first_without(
    db: &mut Db,
    offer: &Offer,
    builds: &[StoredBuild],
    lacking: &[String],
) -> Result<Option<StoredTask>> {
    let sql = "SELECT * FROM tasks t INDEXED BY tasks_in_turn WHERE parked = FALSE AND busy_until <= ?1
            AND (subject IS NULL OR subject IN (SELECT value FROM json_each(?2)))
            AND (build IS NULL OR build IN (SELECT value FROM json_each(?3)))
            AND (target IS NULL OR target IN (SELECT value FROM json_each(?4)))
            AND coalesce(subject, target) IS NOT NULL
            AND (likeness IS NULL AND kind != 'diagnose' OR subject NOT IN (SELECT value FROM json_each(?6)))
            AND (NOT ?8 OR kind IN ('artifact', 'replay'))
            AND (NOT ?7 OR kind = 'replay' OR family IS NOT NULL
            OR kind = 'shrink' AND t.verdict = 'rejects-valid')
            AND (kind != 'place' OR NOT EXISTS (
                SELECT 1 FROM tasks other INDEXED BY tasks_by_family
                WHERE family = t.family AND build IS NULL AND NOT parked
                    AND (kind = 'shrink' OR lease IS NOT NULL AND busy_until > ?1)))
            AND (kind != 'place' OR NOT EXISTS (
                SELECT 1 FROM signatures own JOIN signatures s ON (s.subject, s.text) = (own.subject, own.text) JOIN bugs ON bugs.id = s.bug
                    JOIN tasks other INDEXED BY tasks_by_signature ON other.signature = s.id
                WHERE own.id = t.signature AND reopened_by IS NOT NULL AND other.kind = 'replay' AND NOT other.parked
                    AND other.build IN (SELECT value FROM json_each(?3))))
            AND (?5 = '[]' OR NOT EXISTS (
                SELECT 1 FROM json_each(?5) lacked, (
                    SELECT format, rules FROM signatures s JOIN findings f
                        ON f.id IN (coalesce(t.finding, s.original), iif(t.finding IS NULL, s.reduced, NULL))
                    WHERE s.id = t.signature
                    UNION ALL SELECT NULL, rules FROM artifacts WHERE id = t.artifact) input
                WHERE lacked.value IN (t.kind, input.format) OR lacked.value IN (
                    SELECT key FROM json_tree(input.rules) WHERE type NOT IN ('null', 'false'))))
        ORDER BY urgency, likeness, gravity, id LIMIT 1";
    let (subjects, ids): (Vec<_>, Vec<_>) = builds.iter().map(|it| (&it.subject, it.id)).unzip();
    let [subjects, targets] = [Json(subjects), Json(offer.targets.iter().collect())];
    Ok(first!(
        db,
        sql,
        Time::now(),
        subjects,
        Json(ids),
        targets,
        Json(lacking),
        Json(&offer.no_placing),
        offer.only_deciding,
        offer.no_shrinking
    )?)
}
