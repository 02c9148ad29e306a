//! The queue of tasks, as people see it.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{ArtifactId, BugId, Progress, TaskId, TaskKind, Time};
use utoipa::ToSchema;

use super::Paging;
use crate::{Db, Result, Store};

/// A task that is not done yet.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct TaskRow {
    pub id: TaskId,
    pub kind: TaskKind,
    pub progress: Progress,
    /// The subject or fuzz target that a worker needs for it.
    pub needs: Option<String>,
    /// The version of the build that a worker needs, if only one will do.
    pub version: Option<String>,
    pub bug: Option<BugId>,
    pub artifact: Option<ArtifactId>,
    /// The worker that has it, or had it last.
    pub worker: Option<String>,
    pub created: Time,
    /// Why the latest attempt failed.
    pub error: Option<String>,
}

/// A page of each of the two lists of tasks.
#[derive(Serialize, ToSchema)]
pub struct Queue {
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

pub(crate) async fn of_bug(db: &mut Db, bug: BugId) -> Result<Vec<TaskRow>> {
    let sql = tasks_where!("bug = ? ORDER BY t.id");
    Ok(all!(db, sql, Time::now(), bug)?)
}

impl Store {
    pub async fn queue(&self, paging: Paging) -> Result<Queue> {
        let mut db = self.read().await?;
        let sql = tasks_where!("parked = ? ORDER BY urgency, t.id LIMIT ? OFFSET ?");
        Ok(Queue {
            parked: all!(db, sql, Time::now(), true, Paging::SIZE, paging.offset())?,
            queued: all!(db, sql, Time::now(), false, Paging::SIZE, paging.offset())?,
        })
    }
}
