//! The queue of tasks, as people see it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use spvtrip_protocol::{ArtifactId, BugId, Progress, TaskId, TaskKind, Time};
use sqlx::sqlite::SqliteRow;
use utoipa::ToSchema;

use super::Paging;
use crate::grouping::runs::SILENCE;
use crate::sql::decode;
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
    /// What it waits for, in words that follow "it waits for".
    pub waits_for: Option<String>,
    /// Its subject has stopped working wherever it was offered.
    pub broken: bool,
}

/// What offers have said of the subject or fuzz target that a task needs.
#[derive(Deserialize)]
struct Supply {
    offered: Option<Time>,
    problem: Option<String>,
    problem_of: Option<String>,
}

fn waits_for(task: &TaskRow, supply: Supply) -> String {
    let Some(needs) = &task.needs else {
        return "a worker that has any subject".into();
    };
    let mut words = format!("a worker that has {needs}");
    if let Some(version) = &task.version {
        words += &format!(" ({version})");
    }
    match (supply.problem.zip(supply.problem_of), supply.offered) {
        (Some((problem, place)), _) if task.broken => format!("{words}. On {place}, {problem}"),
        (_, None) => format!("{words}. None has offered it yet"),
        (_, Some(time)) if time < Time::now() - SILENCE => {
            let time = Timestamp::from(time).strftime("%Y-%m-%d %H:%M UTC");
            format!("{words}. None has offered it since {time}")
        }
        _ if task.version.is_some() => words,
        _ => format!("its turn with {words}"),
    }
}

fn described(rows: Vec<SqliteRow>) -> Result<Vec<TaskRow>> {
    let describe = |row| {
        let (mut task, supply): (TaskRow, _) = (decode(row)?, decode(row)?);
        task.waits_for = (task.progress == Progress::Waiting).then(|| waits_for(&task, supply));
        Ok(task)
    };
    rows.iter().map(describe).collect()
}

/// A page of each of the two lists of tasks.
#[derive(Serialize, ToSchema)]
pub struct Queue {
    /// Tasks that failed too often.
    pub parked: Vec<TaskRow>,
    /// The others, the most urgent first.
    pub queued: Vec<TaskRow>,
}

/// Nothing waits for a diagnosis that was left out, so that is listed only once a worker has had it.
macro_rules! tasks_where {
    ($rest:literal) => {
        concat!(
            "SELECT t.id, kind, coalesce(t.subject, target) AS needs, version, bug, artifact,
                 holder AS worker, created, error,
                offers.last_seen AS offered, problem, problem_of,
                coalesce(problem_at >= coalesce(offers.last_seen, 0), FALSE) AS broken,
                 CASE WHEN parked THEN 'parked' WHEN lease IS NOT NULL AND busy_until > ? THEN 'running'
                     ELSE 'waiting' END AS progress
             FROM tasks t LEFT JOIN signatures s ON s.id = signature LEFT JOIN builds b ON b.id = build
            LEFT JOIN subjects offers ON name = coalesce(t.subject, target)
            WHERE (kind != 'diagnose' OR parked OR lease IS NOT NULL) AND ",
            $rest
        )
    };
}

pub(crate) async fn of_bug(db: &mut Db, bug: BugId) -> Result<Vec<TaskRow>> {
    let sql = tasks_where!("bug = ? ORDER BY t.id");
    described(run!(fetch_all, db, sql, Time::now(), bug)?)
}

pub(crate) async fn of_artifact(db: &mut Db, artifact: ArtifactId) -> Result<Vec<TaskRow>> {
    let sql = tasks_where!("artifact = ? ORDER BY t.subject");
    described(run!(fetch_all, db, sql, Time::now(), artifact)?)
}

impl Store {
    pub async fn queue(&self, paging: Paging) -> Result<Queue> {
        let mut db = self.read().await?;
        let sql =
            tasks_where!("parked = ? ORDER BY urgency, likeness, gravity, t.id LIMIT ? OFFSET ?");
        Ok(Queue {
            parked: described(run!(
                fetch_all,
                db,
                sql,
                Time::now(),
                true,
                Paging::SIZE,
                paging.offset()
            )?)?,
            queued: described(run!(
                fetch_all,
                db,
                sql,
                Time::now(),
                false,
                Paging::SIZE,
                paging.offset()
            )?)?,
        })
    }
}
