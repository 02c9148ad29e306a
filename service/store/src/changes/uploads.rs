//! Uploaded files, and what replaying them showed.

use spvtrip_protocol::{
    Artifact, ArtifactId, ArtifactStatus, Blob, FindingId, Judged, MAX_INPUT_BYTES, SignatureId,
    Time,
};

use super::filing;
use crate::error::present;
use crate::grouping::filing::Source;
use crate::queries::uploads::status;
use crate::sql::Json;
use crate::tables::tasks::{self, StoredTask};
use crate::tables::{builds, subjects, unconfirmed};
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
    if bytes
        .0
        .len()
        .max(artifact.module.as_ref().map_or(0, |it| it.0.len()))
        > MAX_INPUT_BYTES
    {
        return Err(Error::TooLarge(format!(
            "{name} is larger than the limit of {MAX_INPUT_BYTES} bytes"
        )));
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
        rules,
        ..
    } = artifact;
    let subject = artifact.needed_subject();
    // The digests that release 0.1.0 stored are of its fields and options, so a later one counts only if set.
    let mut set_rules = serde_json::json!(rules);
    if let Some(fields) = set_rules.as_object_mut() {
        fields.retain(|name, value| !["passes", "forms"].contains(&&**name) || !value.is_null());
    }
    if let Some(options) = set_rules["options"].as_object_mut() {
        let first = [
            "relax_block_layout",
            "uniform_buffer_standard_layout",
            "scalar_block_layout",
            "skip_block_layout",
        ];
        options
            .retain(|name, value| first.contains(&&**name) || !value.is_null() && *value != false);
    }
    let identity = serde_json::json!([
        target,
        subject,
        set_rules,
        bytes.digest(),
        module.as_ref().map(Blob::digest)
    ]);
    let digest = Blob(identity.to_string().into()).digest();
    let known = first!(db, "SELECT id FROM artifacts WHERE digest = ?", &digest)?;
    let sql = "INSERT INTO artifacts (digest, at, name, target, subject, rules, bytes, module)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id";
    let id = match known {
        Some(id) => id,
        None => one!(
            db,
            sql,
            digest,
            Time::now(),
            name,
            target,
            subject,
            Json(rules),
            bytes,
            module
        )?,
    };
    let for_all = subject.is_none() && target.is_none();
    let sql = "UPDATE artifacts SET at = ?, for_all = ?, cancelled = FALSE WHERE id = ?";
    execute!(db, sql, Time::now(), for_all, id)?;

    let all = if for_all {
        subjects::taking_modules(db).await?
    } else {
        Vec::new()
    };
    let each = all.iter().map(|name| Some(&**name));
    for subject in each.chain(all.is_empty().then_some(subject)) {
        let judge = subject.filter(|_| target.is_none());
        if !has_current_result(db, id, judge).await? {
            tasks::judge(db, id, subject, target.as_deref()).await?;
        }
    }
    Ok(id)
}

/// Whether judging an upload again could tell nothing new. A program may have been rebuilt a moment
/// ago, so it always could if a worker looks at the program first.
async fn has_current_result(db: &mut Db, id: ArtifactId, subject: Option<&str>) -> Result<bool> {
    let sql = "SELECT EXISTS (
            SELECT 1 FROM artifact_results r LEFT JOIN subjects ON name = subject
            WHERE artifact = ?1 AND subject = coalesce(?2, subject) AND NOT coalesce(rechecked, FALSE)
                AND (build IS NULL OR build = (SELECT id FROM builds WHERE subject = r.subject ORDER BY turn DESC LIMIT 1)))";
    Ok(one!(db, sql, id, subject)?)
}

/// Gives a subject that has come into use the modules that were uploaded for all.
pub(super) async fn extend_to(db: &mut Db, subject: &str) -> Result<()> {
    let sql = "SELECT id FROM artifacts a WHERE for_all
        AND (NOT EXISTS (SELECT 1 FROM artifact_results WHERE artifact = a.id AND subject = ?)
            OR EXISTS (SELECT 1 FROM tasks WHERE artifact = a.id AND subject IS NULL))
        ORDER BY id";
    for id in all!(db, sql, subject)? {
        tasks::judge(db, id, Some(subject), None).await?;
    }
    Ok(())
}

pub(crate) async fn finish(db: &mut Db, task: &StoredTask, judged: &[Judged]) -> Result<()> {
    limits::entries("results", judged.len())?;
    tasks::done(db, task).await?;
    let artifact = present(task.artifact)?;
    for Judged { build, finding } in judged {
        let source = Source {
            by_hand: true,
            ..Source::task(builds::register(db, build).await?)
        };
        if finding.unconfirmed {
            limits::finding(finding)?;
            unconfirmed::add(db, &source, finding).await?;
            continue;
        }
        let outcome = &finding.outcome;
        // The same failure on the same build has been counted.
        let sql = "SELECT finding, signature FROM artifact_results r JOIN signatures s ON s.id = signature
            WHERE artifact = ?1 AND r.subject = ?2 AND coalesce(build, ?3) = ?3 AND (text = ?4 OR summary = ?5)";
        let (signature, summary) = (
            limits::line(&outcome.signature),
            limits::line(&outcome.summary),
        );
        let mut filed: Option<(Option<FindingId>, SignatureId)> = first!(
            db,
            sql,
            artifact,
            build.subject,
            source.build.id,
            signature,
            summary
        )?;
        if !outcome.verdict.is_finding() {
            filed = None;
        } else if filed.is_none() {
            limits::finding(finding)?;
            let new = filing::file_one(db, &source, finding).await?;
            filed = Some((new.finding, new.signature));
        }
        // An artifact's one result may come from its target's binary or from the subject behind that.
        let sql = "DELETE FROM artifact_results WHERE artifact = ?1
                AND (subject = ?2 OR (SELECT target FROM artifacts WHERE id = ?1) IS NOT NULL);
            INSERT INTO artifact_results (artifact, subject, verdict, summary, finding, signature, build, at)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        let (kept, signature) = filed.unzip();
        execute!(
            db,
            sql,
            artifact,
            build.subject,
            outcome.verdict,
            summary,
            kept.flatten(),
            signature,
            source.build.id,
            source.at
        )?;
    }
    Ok(())
}
