//! What became of uploaded files.

use spvtrip_protocol::{ArtifactId, ArtifactStatus, Time};

use super::Paging;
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
    let sql = "SELECT a.id, name, a.target, error, '[]' AS results,
            CASE WHEN t.id IS NULL THEN 'done' WHEN parked THEN 'parked'
                WHEN lease IS NOT NULL AND busy_until > ? THEN 'running' ELSE 'waiting' END AS progress
        FROM artifacts a LEFT JOIN tasks t ON artifact = a.id WHERE a.id = ?";
    let status = first!(db, sql, Time::now(), id)?;
    let status = status.ok_or_else(|| Error::NotFound(format!("artifact {id}")))?;
    let sql = "SELECT r.subject, verdict, summary, bug FROM artifact_results r LEFT JOIN signatures s ON s.id = signature
        WHERE artifact = ? ORDER BY r.subject";
    let results = all!(db, sql, id)?;
    Ok(ArtifactStatus { results, ..status })
}
