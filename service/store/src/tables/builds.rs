//! The builds of subjects.

use jiff::Timestamp;
use spvtrip_protocol::{Build, BuildId, Time};

use super::tasks;
use crate::grouping::order::{StoredBuild, VersionOrder};
use crate::sql::Json;
use crate::{Db, Result, Store, limits};

pub(crate) async fn get(db: &mut Db, id: BuildId) -> Result<StoredBuild> {
    let sql = "SELECT id, subject, version, fingerprint, built, version_order, last_seen FROM builds WHERE id = ?";
    Ok(one!(db, sql, id)?)
}

pub(crate) async fn find(db: &mut Db, build: &Build) -> Result<Option<StoredBuild>> {
    let sql =
        "SELECT id, subject, version, fingerprint, built, version_order, last_seen FROM builds
     WHERE subject = ? AND fingerprint = ?";
    Ok(first!(db, sql, &build.subject, &build.fingerprint)?)
}

/// Notes that a build is in use, and has a new one replay its subject's bugs.
///
/// A build keeps the order that it first came with. Copying an old program to another machine gives
/// it a new modification time, and must not let it reopen bugs.
pub(crate) async fn register(db: &mut Db, build: &Build) -> Result<StoredBuild> {
    limits::name("a subject's name", &build.subject)?;
    limits::name("a build's fingerprint", &build.fingerprint)?;
    if let Some(known) = find(db, build).await? {
        let sql = "UPDATE builds SET last_seen = ? WHERE id = ?";
        execute!(db, sql, Time::now(), known.id)?;
        return Ok(known);
    }
    let version = limits::line(&build.version);
    let new: StoredBuild = one!(
        db,
        "INSERT INTO builds (subject, fingerprint, version, built, version_order, last_seen)
         VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
        &build.subject,
        &build.fingerprint,
        version,
        Time::from(build.built),
        Json(VersionOrder::new(version, build.built, Timestamp::now())),
        Time::now()
    )?;
    tasks::replay_subject(db, &new).await?;
    Ok(new)
}

impl Store {
    /// What workers have learned about steering a build.
    pub async fn steering(
        &self,
        subject: &str,
        fingerprint: &str,
    ) -> Result<Option<serde_json::Value>> {
        let sql = "SELECT steering FROM builds WHERE subject = ? AND fingerprint = ?";
        let json: Option<Option<String>> = first!(self.read().await?, sql, subject, fingerprint)?;
        let steering = json.flatten().map(|json| serde_json::from_str(&json));
        Ok(steering.transpose().map_err(sqlx::Error::decode)?)
    }
}
