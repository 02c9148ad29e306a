//! Leasing tasks to workers, and taking their results.

mod choice;
mod describe;

use spvtrip_protocol::{Lease, LeaseId, Offer, Renewal, TaskId, TaskKind, TaskResult, Time};

use self::choice::next;
use self::describe::describe;
use crate::changes::{causes, offers, replays, shrinks, uploads};
use crate::grouping::order::StoredBuild;
use crate::tables::tasks::{self, StoredTask, hand_back};
use crate::tables::{findings, signatures};
use crate::{Db, Error, Result, Store, limits};

/// A task is parked when it has failed this often.
const MAX_FAILURES: i64 = 3;
/// Or when this many leases in a row were lost without progress. Schedulers kill workers for
/// reasons of their own, so a lost lease says less about the task than a failure does.
const MAX_LOSSES: i64 = 10;

async fn leased(db: &mut Db, lease: LeaseId) -> Result<StoredTask> {
    first!(db, "SELECT * FROM tasks WHERE lease = ?", lease)?.ok_or(Error::Stale)
}

impl Store {
    pub async fn lease(&self, offer: &Offer) -> Result<Option<Lease>> {
        offers::check(offer)?;
        if self.has_nothing_for(offer).await? {
            return Ok(None);
        }

        let mut db = self.write().await?;
        let builds = offers::note(&mut db, offer).await?;
        let mut lease = None;
        while lease.is_none()
            && let Some(task) = next(&mut db, offer, &builds).await?
        {
            lease = self.grant(&mut db, task, offer, &builds).await?;
        }
        db.commit().await?;
        Ok(lease)
    }

    /// Idle workers ask all the time, and should not queue for the writer to hear "no".
    async fn has_nothing_for(&self, offer: &Offer) -> Result<bool> {
        let mut db = self.read().await?;
        Ok(match offers::if_noted(&mut db, offer).await? {
            Some(builds) => next(&mut db, offer, &builds).await?.is_none(),
            None => false,
        })
    }

    /// Leases a task, or parks it if too many workers have vanished with it.
    async fn grant(
        &self,
        db: &mut Db,
        task: StoredTask,
        offer: &Offer,
        builds: &[StoredBuild],
    ) -> Result<Option<Lease>> {
        let losses = task.losses + i64::from(task.lease.is_some());
        if losses >= MAX_LOSSES {
            let error = format!("{losses} workers in a row stopped answering while they had it");
            tracing::warn!(task = task.id.0, error, "parked a task");
            let sql = "UPDATE tasks SET parked = TRUE, lease = NULL, error = ? WHERE id = ?";
            execute!(db, sql, error, task.id)?;
            return Ok(None);
        }
        let of_subject = builds
            .iter()
            .find(|it| task.subject.as_ref() == Some(&it.subject));
        let build = task.build.or(of_subject.map(|it| it.id));
        // Below 2^53, so that every JSON reader keeps it exact.
        let id = LeaseId(fastrand::i64(1..1 << 53));
        let sql = "UPDATE tasks SET lease = ?, holder = ?, leased_build = ?, busy_until = ?, losses = ? WHERE id = ?";
        let until = Time::now() + self.policy.lease;
        execute!(db, sql, id, offer.worker, build, until, losses, task.id)?;
        // The worker gets its own description of the build back, which may differ in its time.
        let offered = builds
            .iter()
            .zip(&offer.builds)
            .find(|(it, _)| Some(it.id) == build);
        let task = describe(db, task, offered.map(|(_, own)| own.clone())).await?;
        let seconds = self.policy.lease.as_secs().try_into().unwrap_or(u32::MAX);
        Ok(Some(Lease { id, seconds, task }))
    }

    pub async fn renew(&self, lease: LeaseId, renewal: &Renewal) -> Result<()> {
        let mut db = self.write().await?;
        let task = leased(&mut db, lease).await?;
        let sql = "UPDATE tasks SET busy_until = ? WHERE id = ?";
        execute!(db, sql, Time::now() + self.policy.lease, task.id)?;
        if let Some(best) = &renewal.best {
            shrinks::save_progress(&mut db, &task, best).await?;
        }
        Ok(db.commit().await?)
    }

    /// A lease that has run out is still good until another worker takes the task over.
    pub async fn finish(&self, lease: LeaseId, result: &TaskResult) -> Result<()> {
        use TaskKind::{Artifact, Diagnose, Place, Replay, Shrink};
        use TaskResult::*;
        let mut transaction = self.write().await?;
        let db = &mut *transaction;
        let task = &leased(db, lease).await?;
        match (task.kind, result) {
            (Shrink | Place, Shrunk(shrunk)) => shrinks::finish(db, task, shrunk).await?,
            (Place, Placed(suspect)) => shrinks::place(db, task, *suspect).await?,
            (Shrink | Place, NotReproduced(trial)) => shrinks::give_up(db, task, trial).await?,
            (Shrink | Place, Released(Some(shrunk))) => shrinks::pause(db, task, shrunk).await?,
            (Replay, Replayed { original, reduced }) => {
                replays::finish(db, task, original, reduced.as_ref()).await?
            }
            (Diagnose, Diagnosed { diagnosis, culprit }) => {
                causes::finish(db, task, diagnosis, culprit.as_deref()).await?
            }
            (Diagnose, NotReproduced(_)) => causes::give_up(db, task).await?,
            (Artifact, Judged(judged)) => uploads::finish(db, task, judged).await?,
            (_, Released(None)) => hand_back(db, task).await?,
            (_, Failed(error)) => {
                tracing::warn!(task = task.id.0, error, "a task failed");
                let sql = "UPDATE tasks SET lease = NULL, failures = failures + 1, parked = failures + 1 >= ?, busy_until = ?,
                    error = ? WHERE id = ?";
                let again = Time::now() + self.policy.lease / 10;
                execute!(db, sql, MAX_FAILURES, again, limits::line(error), task.id)?;
            }
            (kind, _) => {
                return Err(Error::Invalid(format!(
                    "that result does not answer a task of the kind {kind}"
                )));
            }
        }
        Ok(transaction.commit().await?)
    }

    /// Takes a task out of the queue. A worker that is at it loses its lease.
    pub async fn cancel(&self, id: TaskId) -> Result<()> {
        let mut db = self.write().await?;
        let task: Option<StoredTask> = first!(db, "SELECT * FROM tasks WHERE id = ?", id)?;
        let task = task.ok_or_else(|| Error::NotFound(format!("unfinished task {id}")))?;
        tasks::done(&mut db, &task).await?;
        let sql = "UPDATE artifacts SET cancelled = TRUE, for_all = FALSE WHERE id = ?";
        execute!(db, sql, task.artifact)?;
        if let Some((signature, finding)) = task.signature.zip(task.finding) {
            // A bug that was not shrunk gets another chance with its next finding.
            signatures::set_outdated(&mut db, signature, true).await?;
            findings::drop_unplaced(&mut db, signature, finding).await?;
        }
        Ok(db.commit().await?)
    }

    /// Puts a parked task back in the queue.
    pub async fn retry(&self, task: TaskId) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE tasks SET parked = FALSE, failures = 0, losses = 0, busy_until = 0 WHERE id = ? AND parked";
        let woken = execute!(db, sql, task)?;
        if woken == 0 {
            return Err(Error::NotFound(format!("parked task {task}")));
        }
        Ok(db.commit().await?)
    }
}
