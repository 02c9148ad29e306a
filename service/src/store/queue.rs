//! The queue of tasks, as people see it.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::tasks::TaskKind;
use super::{Db, Error, Paging, Result, Store, Time};
use crate::protocol::Progress;

/// A task that is not done yet.
#[derive(Serialize, ToSchema, FromRow)]
pub(crate) struct TaskRow {
    pub id: i64,
    pub kind: TaskKind,
    pub progress: Progress,
    /// The subject or fuzz target that a worker needs for it.
    pub needs: Option<String>,
    /// The version of the build that a worker needs, if only one will do.
    pub version: Option<String>,
    pub bug: Option<i64>,
    pub artifact: Option<i64>,
    /// The worker that has it, or had it last.
    pub worker: Option<String>,
    pub created: Time,
    /// Why the latest attempt failed.
    pub error: Option<String>,
}

/// A page of each of the two lists of tasks.
#[derive(Serialize, ToSchema)]
pub(crate) struct Queue {
    /// Tasks that failed too often.
    pub parked: Vec<TaskRow>,
    /// The others, the most urgent first.
    pub queued: Vec<TaskRow>,
}

macro_rules! tasks_where {
    ($rest:literal) => {
        concat!(
            "SELECT t.id, kind, coalesce(t.subject, target) AS needs, version, bug, artifact,
                 holder AS worker, created, error,
                 CASE WHEN parked THEN 'parked' WHEN lease IS NOT NULL AND busy_until > ? THEN 'running'
                     ELSE 'waiting' END AS progress
             FROM tasks t LEFT JOIN signatures s ON s.id = signature LEFT JOIN builds b ON b.id = build WHERE ",
            $rest
        )
    };
}

pub(super) async fn of_bug(db: &mut Db, bug: i64) -> Result<Vec<TaskRow>> {
    Ok(all!(
        db,
        tasks_where!("bug = ? ORDER BY t.id"),
        Time::now(),
        bug
    )?)
}

impl Store {
    pub(crate) async fn queue(&self, paging: Paging) -> Result<Queue> {
        let mut db = self.read().await?;
        let sql = tasks_where!("parked = ? ORDER BY urgency, t.id LIMIT ? OFFSET ?");
        Ok(Queue {
            parked: all!(db, sql, Time::now(), true, Paging::SIZE, paging.offset())?,
            queued: all!(db, sql, Time::now(), false, Paging::SIZE, paging.offset())?,
        })
    }

    /// Puts a parked task back in the queue.
    pub(crate) async fn retry(&self, task: i64) -> Result<()> {
        let mut db = self.write().await?;
        let woken = execute!(
            db,
            "UPDATE tasks SET parked = FALSE, failures = 0, losses = 0, busy_until = 0 WHERE id = ? AND parked",
            task
        )?;
        if woken == 0 {
            return Err(Error::NotFound(format!("parked task {task}")));
        }
        Ok(db.commit().await?)
    }
}
