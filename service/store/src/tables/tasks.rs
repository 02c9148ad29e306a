//! Adding tasks to the queue, and taking them out.

use std::time::Duration;

use serde::Deserialize;
use spvtrip_protocol::{
    ArtifactId, BuildId, FindingId, Input, LeaseId, Resemblance, SignatureId, TaskId, TaskKind,
    Time, WorkerId,
};

use crate::grouping::order::StoredBuild;
use crate::sql::Json;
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
    add(db, TaskKind::Shrink, signature, None, on)
        .await
        .map(drop)
}

pub(crate) async fn cancel_shrinking(db: &mut Db, signature: SignatureId) -> Result<()> {
    let sql = "DELETE FROM tasks WHERE signature = ? AND kind = 'shrink'";
    execute!(db, sql, signature)?;
    Ok(())
}

pub(crate) async fn place(
    db: &mut Db,
    unplaced: SignatureId,
    finding: FindingId,
    finder: Option<WorkerId>,
    resembles: Option<&Resemblance>,
) -> Result<()> {
    execute!(
        db,
        "UPDATE signatures SET provisional = TRUE WHERE id = ? AND bug IS NULL",
        unplaced
    )?;
    let task = add(db, TaskKind::Place, unplaced, Some(finding), None).await?;
    let sql = "UPDATE tasks SET finder = ?, likeness = ?, resembles = ? WHERE id = ?";
    let (likeness, trigger) = resembles
        .map(|it| (u32::from(it.percent), Json(&it.trigger)))
        .unzip();
    execute!(db, sql, finder, likeness, trigger, task)?;
    Ok(())
}

/// The task is about the signature's original unless it names another finding.
async fn add(
    db: &mut Db,
    kind: TaskKind,
    signature: SignatureId,
    finding: Option<FindingId>,
    build: Option<BuildId>,
) -> Result<TaskId> {
    let sql = "INSERT INTO tasks (kind, created, subject, build, signature, finding, family, verdict)
        SELECT ?1, ?2, subject, ?3, id, coalesce(?4, original), iif(provisional OR ?1 = 'place', subject || char(10) || text, NULL),
            (SELECT iif(minor, 'minor', verdict) FROM findings f WHERE f.id = coalesce(?4, original))
        FROM signatures WHERE id = ?5 RETURNING id";
    Ok(one!(db, sql, kind, Time::now(), build, finding, signature)?)
}

/// Has every bug of a new build's subject replayed on it, and what was parked tried again.
pub(crate) async fn replay_subject(db: &mut Db, build: &StoredBuild) -> Result<()> {
    let sql = "INSERT INTO tasks (kind, created, subject, build, signature)
        SELECT 'replay', ?1, subject, ?2, id FROM signatures WHERE subject = ?3 AND original IS NOT NULL
            AND id NOT IN (SELECT signature FROM tasks WHERE build = ?2 AND kind = 'replay');
        UPDATE tasks SET parked = FALSE, failures = 0, losses = 0 WHERE parked = TRUE AND subject = ?3 AND build IS NULL";
    execute!(db, sql, Time::now(), build.id, build.subject)?;
    Ok(())
}

/// Has the reduced modules diagnosed that were shrunk without that, unless their bugs are closed.
pub(crate) async fn diagnose_the_rest(db: &mut Db) -> Result<()> {
    let sql = "INSERT INTO tasks (kind, created, subject, signature, finding)
         SELECT 'diagnose', ?, s.subject, s.id, s.reduced FROM signatures s JOIN findings f ON f.id = s.reduced JOIN bugs ON bugs.id = bug
         WHERE format = 'module' AND reopened_by IS NULL AND NOT outdated
         AND NOT EXISTS (SELECT 1 FROM diagnoses WHERE signature = s.id)
         AND NOT EXISTS (SELECT 1 FROM tasks WHERE signature = s.id AND kind IN ('shrink', 'diagnose'))";
    execute!(db, sql, Time::now())?;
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

/// Has an upload judged by a subject or a fuzz target, afresh if that is under way.
pub(crate) async fn judge(
    db: &mut Db,
    artifact: ArtifactId,
    subject: Option<&str>,
    target: Option<&str>,
) -> Result<()> {
    let sql = "DELETE FROM tasks WHERE artifact = ?1 AND (subject IS NULL OR subject = ?2 OR target IS NOT NULL);
        INSERT INTO tasks (kind, artifact, subject, target, created) VALUES ('artifact', ?1, ?2, ?3, ?4)";
    execute!(db, sql, artifact, subject, target, Time::now())?;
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
