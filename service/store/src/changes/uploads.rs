//! Uploaded files, and what replaying them showed.

use spvtrip_codec::words_from_bytes;
use spvtrip_protocol::{Artifact, ArtifactId, ArtifactStatus, Blob, Judged, Time};

use super::filing;
use crate::error::present;
use crate::grouping::filing::Source;
use crate::queries::uploads::status;
use crate::sql::Json;
use crate::tables::builds;
use crate::tables::tasks::{self, StoredTask};
use crate::{Db, Error, Result, Store, limits};

fn check(artifact: &Artifact) -> Result<()> {
    let Artifact { name, bytes, .. } = artifact;
    limits::name("a file's name", name)?;
    if let Some(target) = &artifact.target {
        limits::name("a fuzz target's name", target)?;
    }
    if let Some(subject) = &artifact.subject {
        limits::name("a subject's name", subject)?;
    }
    if artifact.target.is_none() && artifact.module.is_none() && !name.ends_with(".spvasm") {
        words_from_bytes(&bytes.0).map_err(|error| {
            Error::Invalid(format!("{name} is not a module ({error}); for an artifact of libFuzzer, name its fuzz target"))
        })?;
    }
    Ok(())
}

impl Store {
    /// Queues all of the files, or none.
    pub async fn submit(&self, artifacts: &[Artifact]) -> Result<Vec<ArtifactStatus>> {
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
}

async fn add(db: &mut Db, artifact: &Artifact) -> Result<ArtifactId> {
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
    if let Some(id) = first!(db, "SELECT id FROM artifacts WHERE digest = ?", &digest)? {
        // Handing a file in again is a way to say "try once more".
        let sql = "UPDATE tasks SET parked = FALSE, failures = 0, losses = 0 WHERE artifact = ? AND parked";
        execute!(db, sql, id)?;
        return Ok(id);
    }
    let id = one!(
        db,
        "INSERT INTO artifacts (digest, at, name, target, subject, rules, bytes, module)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        digest,
        Time::now(),
        name,
        target,
        subject,
        Json(rules),
        bytes,
        module
    )?;
    let sql = "INSERT INTO tasks (kind, created, subject, target, artifact) VALUES ('artifact', ?, ?, ?, ?)";
    execute!(db, sql, Time::now(), subject, target, id)?;
    Ok(id)
}

pub(crate) async fn finish(db: &mut Db, task: &StoredTask, judged: &[Judged]) -> Result<()> {
    limits::entries("results", judged.len())?;
    tasks::done(db, task).await?;
    for Judged { build, finding } in judged {
        let source = Source {
            by_hand: true,
            ..Source::task(builds::register(db, build).await?)
        };
        let outcome = &finding.outcome;
        let mut filed = None;
        if outcome.verdict.is_finding() {
            limits::finding(finding)?;
            filed = Some(filing::file_one(db, &source, finding).await?);
        }
        execute!(
            db,
            "INSERT INTO artifact_results VALUES (?, ?, ?, ?, ?, ?)",
            present(task.artifact)?,
            &build.subject,
            outcome.verdict,
            limits::line(&outcome.summary),
            filed.as_ref().and_then(|filed| filed.finding),
            filed.as_ref().map(|filed| filed.signature)
        )?;
    }
    Ok(())
}
