//! What became of uploaded files.

use spvtrip_protocol::{
    ArtifactId, ArtifactResult, ArtifactStatus, BuildId, PendingResult, Progress,
};

use super::Paging;
use super::tasks::{self, TaskRow};
use crate::sql::decode;
use crate::tables::builds;
use crate::{Db, Error, Result, Store};

impl Store {
    pub async fn artifact(&self, id: ArtifactId) -> Result<ArtifactStatus> {
        status(&mut *self.read().await?, id).await
    }

    /// The latest first.
    pub async fn artifacts(&self, paging: Paging) -> Result<Vec<ArtifactStatus>> {
        let mut db = self.read().await?;
        let sql = "SELECT id FROM artifacts ORDER BY id DESC LIMIT ? OFFSET ?";
        let ids: Vec<ArtifactId> = all!(db, sql, Paging::SIZE, paging.offset())?;
        let mut statuses = Vec::new();
        for id in ids {
            statuses.push(status(&mut db, id).await?);
        }
        Ok(statuses)
    }
}

pub(crate) async fn status(db: &mut Db, id: ArtifactId) -> Result<ArtifactStatus> {
    let row = first!(
        db,
        "SELECT name, target, cancelled FROM artifacts WHERE id = ?",
        id
    )?;
    let (name, target, cancelled) = row.ok_or_else(|| Error::NotFound(format!("artifact {id}")))?;
    let tasks = tasks::of_artifact(db, id).await?;
    let mut unfinished = [Progress::Running, Progress::Waiting, Progress::Parked].into_iter();
    let progress = unfinished.find(|&progress| tasks.iter().any(|task| task.progress == progress));
    let pending = |task: TaskRow| PendingResult {
        task: task.id,
        needs: task.needs,
        progress: task.progress,
        waits_for: task.waits_for,
        broken: task.broken,
        error: task.error,
    };
    Ok(ArtifactStatus {
        id,
        name,
        target,
        progress: progress.unwrap_or(if cancelled {
            Progress::Cancelled
        } else {
            Progress::Done
        }),
        error: tasks.iter().find_map(|task| task.error.clone()),
        results: results(db, id).await?,
        pending: tasks.into_iter().map(pending).collect(),
    })
}

/// A result that is being made again is out of date, and left out.
async fn results(db: &mut Db, id: ArtifactId) -> Result<Vec<ArtifactResult>> {
    let sql = "SELECT build AS build_id, r.subject, verdict, summary, bug, at
        FROM artifact_results r LEFT JOIN signatures s ON s.id = signature
        WHERE artifact = ?1 AND NOT EXISTS (
            SELECT 1 FROM tasks WHERE artifact = ?1 AND (subject = r.subject OR target IS NOT NULL))
        ORDER BY r.subject";
    let mut results = Vec::new();
    for row in run!(fetch_all, db, sql, id)? {
        let mut result: ArtifactResult = decode(&row)?;
        if let Some(build) = decode::<Option<BuildId>>(&row)? {
            result.build = Some(builds::get(db, build).await?.into());
        }
        results.push(result);
    }
    Ok(results)
}
