//! Adding tasks to the queue, and taking them out.

use std::time::Duration;

use serde::Deserialize;
use spvtrip_protocol::{
    ArtifactId, BuildId, FindingId, Input, LeaseId, SignatureId, TaskId, TaskKind, Time,
};

use crate::grouping::order::StoredBuild;
use crate::{Db, Result};

/// A build counts as in use for this long after a worker last had it.
pub(crate) const IN_USE: Duration = Duration::from_hours(7 * 24);

#[derive(Deserialize)]
pub(crate) struct StoredTask {
    pub id: TaskId,
    pub kind: TaskKind,
    pub subject: Option<String>,
    pub build: Option<BuildId>,
    pub signature: Option<SignatureId>,
    pub finding: Option<FindingId>,
    pub artifact: Option<ArtifactId>,
    /// The smallest input so far.
    pub best: Option<Input>,
    /// The original and reduced findings that a replay was given.
    pub inputs: Option<[Option<FindingId>; 2]>,
    pub lease: Option<LeaseId>,
    pub leased_build: Option<BuildId>,
    pub losses: i64,
}

/// Has a signature's original shrunk, in place of any earlier attempt.
pub(crate) async fn shrink(db: &mut Db, signature: SignatureId, on: Option<BuildId>) -> Result<()> {
    cancel_shrinking(db, signature).await?;
    add(db, TaskKind::Shrink, signature, None, on).await
}

pub(crate) async fn cancel_shrinking(db: &mut Db, signature: SignatureId) -> Result<()> {
    let sql = "DELETE FROM tasks WHERE signature = ? AND kind = 'shrink'";
    execute!(db, sql, signature)?;
    Ok(())
}

pub(crate) async fn place(db: &mut Db, unplaced: SignatureId, finding: FindingId) -> Result<()> {
    let sql = "UPDATE signatures SET provisional = TRUE, placed_at = ? WHERE id = ?";
    execute!(db, sql, Time::now(), unplaced)?;
    add(db, TaskKind::Place, unplaced, Some(finding), None).await
}

/// The task is about the signature's original unless it names another finding.
async fn add(
    db: &mut Db,
    kind: TaskKind,
    signature: SignatureId,
    finding: Option<FindingId>,
    build: Option<BuildId>,
) -> Result<()> {
    let sql = "INSERT INTO tasks (kind, created, subject, build, signature, finding, family)
        SELECT ?, ?, subject, ?, id, coalesce(?, original), iif(provisional, subject || char(10) || text, NULL)
        FROM signatures WHERE id = ?";
    execute!(db, sql, kind, Time::now(), build, finding, signature)?;
    Ok(())
}

/// Has every bug of a new build's subject replayed on it.
pub(crate) async fn replay_subject(db: &mut Db, build: &StoredBuild) -> Result<()> {
    let sql = "INSERT INTO tasks (kind, created, subject, build, signature)
        SELECT 'replay', ?, subject, ?, id FROM signatures WHERE subject = ? AND original IS NOT NULL";
    execute!(db, sql, Time::now(), build.id, build.subject)?;
    Ok(())
}

/// Has a signature replayed on the builds in use: all of them, or those without a result for it.
pub(crate) async fn replay_signature(db: &mut Db, signature: SignatureId, all: bool) -> Result<()> {
    let sql = "INSERT INTO tasks (kind, created, subject, build, signature)
        SELECT 'replay', ?, subject, b.id, s.id FROM signatures s JOIN builds b USING (subject)
        WHERE s.id = ? AND b.last_seen > ?
            AND (? OR NOT EXISTS (SELECT 1 FROM results WHERE signature = s.id AND build = b.id))
            AND NOT EXISTS (SELECT 1 FROM tasks WHERE signature = s.id AND build = b.id AND kind = 'replay')";
    execute!(db, sql, Time::now(), signature, Time::now() - IN_USE, all)?;
    Ok(())
}

pub(crate) async fn done(db: &mut Db, task: &StoredTask) -> Result<()> {
    execute!(db, "DELETE FROM tasks WHERE id = ?", task.id)?;
    Ok(())
}

pub(crate) async fn hand_back(db: &mut Db, task: &StoredTask) -> Result<()> {
    let sql = "UPDATE tasks SET lease = NULL, holder = NULL, busy_until = 0 WHERE id = ?";
    execute!(db, sql, task.id)?;
    Ok(())
}
