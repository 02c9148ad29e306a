//! Queuing tasks and leasing them to workers.

use std::time::Duration;

use serde::Serialize;
use sqlx::FromRow;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::builds::{self, StoredBuild};
use super::signatures::Signature;
use super::{Db, Error, Result, Store, Time, artifacts, limits, replays, shrinks};
use crate::protocol::{Build, Input, Lease, LeaseId, Offer, Renewal, Task, TaskResult};

/// A task is parked when it has failed this often.
const MAX_FAILURES: i64 = 3;
/// Or when this many leases in a row were lost without progress. Schedulers kill workers for
/// reasons of their own, so a lost lease says less about the task than a failure does.
const MAX_LOSSES: i64 = 10;
/// A build counts as in use for this long after a worker last had it.
pub(super) const IN_USE: Duration = Duration::from_hours(7 * 24);

/// The kinds of task, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, sqlx::Type, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[sqlx(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum TaskKind {
    Artifact,
    Shrink,
    Replay,
    Place,
}

#[derive(FromRow)]
pub(super) struct StoredTask {
    pub id: i64,
    pub kind: TaskKind,
    pub subject: Option<String>,
    pub build: Option<i64>,
    pub signature: Option<i64>,
    pub finding: Option<i64>,
    pub artifact: Option<i64>,
    pub best: Option<Json<Input>>,
    pub inputs: Option<Json<[Option<i64>; 2]>>,
    pub lease: Option<i64>,
    pub leased_build: Option<i64>,
    pub losses: i64,
}

/// A column that the task's kind always sets.
pub(super) fn part<T>(column: Option<T>) -> Result<T> {
    column.ok_or(Error::Database(sqlx::Error::RowNotFound))
}

/// Has a signature's original shrunk, in place of any earlier attempt.
pub(super) async fn shrink(db: &mut Db, signature: &Signature, build: Option<i64>) -> Result<()> {
    execute!(
        db,
        "DELETE FROM tasks WHERE signature = ? AND kind = ?",
        signature.id,
        TaskKind::Shrink
    )?;
    add(db, TaskKind::Shrink, signature, signature.original, build).await
}

pub(super) async fn place(db: &mut Db, unplaced: &Signature, finding: i64) -> Result<()> {
    add(db, TaskKind::Place, unplaced, Some(finding), None).await
}

async fn add(
    db: &mut Db,
    kind: TaskKind,
    signature: &Signature,
    finding: Option<i64>,
    build: Option<i64>,
) -> Result<()> {
    execute!(
        db,
        "INSERT INTO tasks (kind, urgency, created, subject, build, signature, finding, family)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        kind,
        kind as i64,
        Time::now(),
        &signature.subject,
        build,
        signature.id,
        finding,
        signature.family()
    )?;
    Ok(())
}

/// Has every bug of a new build's subject replayed on it.
pub(super) async fn replay_subject(db: &mut Db, build: &StoredBuild) -> Result<()> {
    execute!(
        db,
        "INSERT INTO tasks (kind, urgency, created, subject, build, signature)
         SELECT ?, ?, ?, subject, ?, id FROM signatures WHERE subject = ? AND original IS NOT NULL",
        TaskKind::Replay,
        TaskKind::Replay as i64,
        Time::now(),
        build.id,
        &build.subject
    )?;
    Ok(())
}

/// Has a signature replayed on the builds in use: all of them, or those without a result for it.
pub(super) async fn replay_signature(db: &mut Db, signature: i64, all: bool) -> Result<()> {
    execute!(
        db,
        "INSERT INTO tasks (kind, urgency, created, subject, build, signature)
         SELECT ?, ?, ?, subject, b.id, s.id FROM signatures s JOIN builds b USING (subject)
         WHERE s.id = ? AND b.last_seen > ?
             AND (? OR NOT EXISTS (SELECT 1 FROM results WHERE signature = s.id AND build = b.id))
             AND NOT EXISTS (SELECT 1 FROM tasks WHERE signature = s.id AND build = b.id AND kind = 'replay')",
        TaskKind::Replay,
        TaskKind::Replay as i64,
        Time::now(),
        signature,
        Time::now() - IN_USE,
        all
    )?;
    Ok(())
}

/// The most urgent task that a worker with these builds can start now.
async fn next(db: &mut Db, offer: &Offer, builds: &[StoredBuild]) -> Result<Option<StoredTask>> {
    Ok(first!(
        db,
        "SELECT * FROM tasks t INDEXED BY tasks_in_turn
         WHERE parked = FALSE AND busy_until <= ?
             AND (subject IS NULL OR subject IN (SELECT value FROM json_each(?)))
             AND (build IS NULL OR build IN (SELECT value FROM json_each(?)))
             AND (target IS NULL OR target IN (SELECT value FROM json_each(?)))
             AND (target IS NOT NULL OR ?)
             AND (kind != 'place' OR NOT EXISTS (
                 SELECT 1 FROM tasks earlier INDEXED BY tasks_by_family
                 WHERE family = t.family AND id < t.id AND build IS NULL AND NOT parked))
         ORDER BY urgency, id LIMIT 1",
        Time::now(),
        Json(
            builds
                .iter()
                .map(|build| &build.subject)
                .collect::<Vec<_>>()
        ),
        Json(builds.iter().map(|build| build.id).collect::<Vec<_>>()),
        Json(&offer.targets),
        !builds.is_empty()
    )?)
}

async fn leased(db: &mut Db, lease: LeaseId) -> Result<StoredTask> {
    first!(db, "SELECT * FROM tasks WHERE lease = ?", lease.0)?.ok_or(Error::Stale)
}

pub(super) async fn done(db: &mut Db, task: &StoredTask) -> Result<()> {
    execute!(db, "DELETE FROM tasks WHERE id = ?", task.id)?;
    Ok(())
}

pub(super) async fn hand_back(db: &mut Db, task: &StoredTask) -> Result<()> {
    execute!(
        db,
        "UPDATE tasks SET lease = NULL, holder = NULL, busy_until = 0 WHERE id = ?",
        task.id
    )?;
    Ok(())
}

impl Store {
    pub(crate) async fn lease(&self, offer: &Offer) -> Result<Option<Lease>> {
        limits::name("a worker's name", &offer.worker)?;
        limits::entries(
            "builds and targets",
            offer.builds.len() + offer.targets.len(),
        )?;
        if self.has_nothing_for(offer).await? {
            return Ok(None);
        }

        let mut db = self.write().await?;
        let mut builds = Vec::new();
        for build in &offer.builds {
            builds.push(builds::register(&mut db, build).await?);
        }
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
        let mut builds = Vec::new();
        for build in &offer.builds {
            match builds::find(&mut db, build).await? {
                Some(known) if known.last_seen > Time::now() - Duration::from_hours(1) => {
                    builds.push(known)
                }
                _ => return Ok(false),
            }
        }
        Ok(next(&mut db, offer, &builds).await?.is_none())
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
            tracing::warn!(task = task.id, error, "parked a task");
            execute!(
                db,
                "UPDATE tasks SET parked = TRUE, lease = NULL, error = ? WHERE id = ?",
                error,
                task.id
            )?;
            return Ok(None);
        }
        let build = builds.iter().find(|build| match task.build {
            Some(id) => build.id == id,
            None => task.subject.as_ref() == Some(&build.subject),
        });
        // Below 2^53, so that every JSON reader keeps it exact.
        let id = LeaseId(fastrand::i64(1..1 << 53));
        execute!(
            db,
            "UPDATE tasks SET lease = ?, holder = ?, leased_build = ?, busy_until = ?, losses = ? WHERE id = ?",
            id.0,
            &offer.worker,
            build.map(|build| build.id),
            Time::now() + self.policy.lease,
            losses,
            task.id
        )?;
        // The worker gets its own description of the build back, which may differ in its time.
        let offered = build.and_then(|build| {
            let same = |own: &&Build| {
                (&own.subject, &own.fingerprint) == (&build.subject, &build.fingerprint)
            };
            offer.builds.iter().find(same).cloned()
        });
        let task = match task.kind {
            TaskKind::Artifact => Task::Artifact(artifacts::get(db, part(task.artifact)?).await?),
            TaskKind::Shrink | TaskKind::Place => {
                Task::Shrink(shrinks::describe(db, task, part(offered)?).await?)
            }
            TaskKind::Replay => Task::Replay(replays::describe(db, &task, part(offered)?).await?),
        };
        let seconds = self.policy.lease.as_secs().try_into().unwrap_or(u32::MAX);
        Ok(Some(Lease { id, seconds, task }))
    }

    pub(crate) async fn renew(&self, lease: LeaseId, renewal: &Renewal) -> Result<()> {
        let mut db = self.write().await?;
        let task = leased(&mut db, lease).await?;
        execute!(
            db,
            "UPDATE tasks SET busy_until = ? WHERE id = ?",
            Time::now() + self.policy.lease,
            task.id
        )?;
        if let Some(best) = &renewal.best {
            shrinks::save_progress(&mut db, &task, best).await?;
        }
        Ok(db.commit().await?)
    }

    /// A lease that has run out is still good until another worker takes the task over.
    pub(crate) async fn finish(&self, lease: LeaseId, result: &TaskResult) -> Result<()> {
        use TaskKind::{Artifact, Place, Replay, Shrink};

        let mut db = self.write().await?;
        let task = leased(&mut db, lease).await?;
        match (task.kind, result) {
            (Shrink | Place, TaskResult::Shrunk(shrunk)) => {
                shrinks::finish(&mut db, &task, shrunk).await?
            }
            (Place, TaskResult::Placed(suspect)) => {
                shrinks::place(&mut db, &task, *suspect).await?
            }
            (Shrink | Place, TaskResult::NotReproduced(trial)) => {
                shrinks::give_up(&mut db, &task, trial).await?
            }
            (Shrink | Place, TaskResult::Released(Some(shrunk))) => {
                shrinks::pause(&mut db, &task, shrunk).await?
            }
            (Replay, TaskResult::Replayed { original, reduced }) => {
                replays::finish(&mut db, &task, original, reduced.as_ref()).await?;
            }
            (Artifact, TaskResult::Judged(judged)) => {
                artifacts::finish(&mut db, &task, judged).await?
            }
            (_, TaskResult::Released(None)) => hand_back(&mut db, &task).await?,
            (_, TaskResult::Failed(error)) => {
                tracing::warn!(task = task.id, error, "a task failed");
                execute!(
                    db,
                    "UPDATE tasks SET lease = NULL, failures = failures + 1, parked = failures + 1 >= ?,
                         busy_until = ?, error = ?
                     WHERE id = ?",
                    MAX_FAILURES,
                    Time::now() + self.policy.lease / 10,
                    limits::line(error),
                    task.id
                )?;
            }
            (kind, _) => {
                return Err(Error::Invalid(format!(
                    "that result does not answer a task of the kind {kind}"
                )));
            }
        }
        Ok(db.commit().await?)
    }
}
