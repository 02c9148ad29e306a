//! Uploaded files, and what replaying them showed.

use spvtrip_codec::words_from_bytes;
use sqlx::FromRow;
use sqlx::types::Json;

use super::filing::{self, Source};
use super::sql::VerdictColumn;
use super::tasks::{self, StoredTask, TaskKind, part};
use super::{Db, Error, Paging, Result, Store, Time, builds, limits};
use crate::protocol::{Artifact, ArtifactResult, ArtifactStatus, Blob, Judged, Progress};

fn check(artifact: &Artifact) -> Result<()> {
    let Artifact {
        name,
        bytes,
        target,
        module,
        subject,
        ..
    } = artifact;
    limits::name("a file's name", name)?;
    target
        .iter()
        .try_for_each(|target| limits::name("a fuzz target's name", target))?;
    subject
        .iter()
        .try_for_each(|subject| limits::name("a subject's name", subject))?;
    if target.is_none() && module.is_none() && !name.ends_with(".spvasm") {
        words_from_bytes(&bytes.0).map_err(|error| {
            Error::Invalid(format!("{name} is not a module ({error}); for an artifact of libFuzzer, name its fuzz target"))
        })?;
    }
    Ok(())
}

impl Store {
    /// Queues all of the files, or none.
    pub(crate) async fn submit(&self, artifacts: &[Artifact]) -> Result<Vec<ArtifactStatus>> {
        limits::entries("files", artifacts.len())?;
        artifacts.iter().try_for_each(check)?;
        let mut db = self.write().await?;
        let mut statuses = Vec::new();
        for artifact in artifacts {
            let id = add(&mut db, artifact).await?;
            statuses.push(status(&mut db, id).await?);
        }
        db.commit().await?;
        Ok(statuses)
    }

    pub(crate) async fn artifact(&self, id: i64) -> Result<ArtifactStatus> {
        status(&mut *self.read().await?, id).await
    }

    /// The latest first.
    pub(crate) async fn artifacts(&self, paging: Paging) -> Result<Vec<ArtifactStatus>> {
        let mut db = self.read().await?;
        let ids: Vec<i64> = values!(
            db,
            "SELECT id FROM artifacts ORDER BY id DESC LIMIT ? OFFSET ?",
            Paging::SIZE,
            paging.offset()
        )?;
        let mut statuses = Vec::new();
        for id in ids {
            statuses.push(status(&mut db, id).await?);
        }
        Ok(statuses)
    }
}

async fn add(db: &mut Db, artifact: &Artifact) -> Result<i64> {
    let Artifact {
        name,
        bytes,
        target,
        module,
        subject,
        rules,
    } = artifact;
    let identity = serde_json::json!([
        target,
        subject,
        rules,
        bytes.digest(),
        module.as_ref().map(Blob::digest)
    ]);
    let digest = Blob(identity.to_string().into()).digest();
    if let Some((id,)) = first!(db, "SELECT id FROM artifacts WHERE digest = ?", &digest)? {
        // Handing a file in again is a way to say "try once more".
        execute!(
            db,
            "UPDATE tasks SET parked = FALSE, failures = 0, losses = 0 WHERE artifact = ? AND parked",
            id
        )?;
        return Ok(id);
    }
    let (id,) = one!(
        db,
        "INSERT INTO artifacts (digest, at, name, target, subject, rules, bytes, module)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        digest,
        Time::now(),
        name,
        target,
        subject,
        Json(rules),
        &bytes.0,
        module.as_ref().map(|module| &module.0)
    )?;
    execute!(
        db,
        "INSERT INTO tasks (kind, urgency, created, subject, target, artifact) VALUES (?, ?, ?, ?, ?, ?)",
        TaskKind::Artifact,
        TaskKind::Artifact as i64,
        Time::now(),
        subject,
        target,
        id
    )?;
    Ok(id)
}

pub(super) async fn get(db: &mut Db, id: i64) -> Result<Artifact> {
    let (name, target, subject, Json(rules), bytes, module): (_, _, _, _, _, Option<_>) = one!(
        db,
        "SELECT name, target, subject, rules, bytes, module FROM artifacts WHERE id = ?",
        id
    )?;
    Ok(Artifact {
        name,
        bytes: Blob(bytes),
        target,
        module: module.map(Blob),
        subject,
        rules,
    })
}

async fn status(db: &mut Db, id: i64) -> Result<ArtifactStatus> {
    #[derive(FromRow)]
    struct Row {
        name: String,
        target: Option<String>,
        progress: Progress,
        error: Option<String>,
    }
    let row: Option<Row> = first!(
        db,
        "SELECT name, a.target, error,
             CASE WHEN t.id IS NULL THEN 'done' WHEN parked THEN 'parked'
                 WHEN lease IS NOT NULL AND busy_until > ? THEN 'running' ELSE 'waiting' END AS progress
         FROM artifacts a LEFT JOIN tasks t ON artifact = a.id WHERE a.id = ?",
        Time::now(),
        id
    )?;
    let Row {
        name,
        target,
        progress,
        error,
    } = row.ok_or_else(|| Error::NotFound(format!("artifact {id}")))?;
    let results: Vec<(String, VerdictColumn, String, Option<i64>)> = all!(
        db,
        "SELECT r.subject, verdict, summary, bug FROM artifact_results r
         LEFT JOIN signatures s ON s.id = signature WHERE artifact = ? ORDER BY r.subject",
        id
    )?;
    let results = results
        .into_iter()
        .map(|(subject, verdict, summary, bug)| ArtifactResult {
            subject,
            verdict: verdict.0,
            summary,
            bug,
        })
        .collect();
    Ok(ArtifactStatus {
        id,
        name,
        target,
        progress,
        error,
        results,
    })
}

pub(super) async fn finish(db: &mut Db, task: &StoredTask, judged: &[Judged]) -> Result<()> {
    limits::entries("results", judged.len())?;
    tasks::done(db, task).await?;
    for Judged { build, finding } in judged {
        let source = Source {
            build: builds::register(db, build).await?,
            run: None,
            at: Time::now(),
            by_hand: true,
        };
        let outcome = &finding.outcome;
        let mut filed = None;
        if outcome.verdict.is_finding() {
            limits::finding(finding)?;
            filed = Some(
                filing::file(db, &source, limits::line(&outcome.signature), &[finding], 1).await?,
            );
        }
        execute!(
            db,
            "INSERT INTO artifact_results VALUES (?, ?, ?, ?, ?, ?)",
            part(task.artifact)?,
            &build.subject,
            outcome.verdict.to_string(),
            limits::line(&outcome.summary),
            filed.as_ref().and_then(|filed| filed.finding),
            filed.as_ref().map(|filed| filed.signature)
        )?;
    }
    Ok(())
}
