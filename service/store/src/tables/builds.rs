//! The builds of subjects.

use jiff::Timestamp;
use spvtrip_protocol::{Build, BuildId, Time};

use super::tasks;
use crate::grouping::order::{StoredBuild, VersionOrder};
use crate::sql::Json;
use crate::{Db, Result, Store, limits};

pub(crate) async fn get(db: &mut Db, id: BuildId) -> Result<StoredBuild> {
    let sql = "SELECT id, subject, version, fingerprint, built, version_order, last_seen, turn
        FROM builds WHERE id = ?";
    Ok(one!(db, sql, id)?)
}

pub(crate) async fn find(db: &mut Db, build: &Build) -> Result<Option<StoredBuild>> {
    let sql = "SELECT id, subject, version, fingerprint, built, version_order, last_seen, turn
        FROM builds
     WHERE subject = ? AND fingerprint = ?";
    Ok(first!(db, sql, &build.subject, &build.fingerprint)?)
}

pub(crate) async fn newest(db: &mut Db, subject: &str) -> Result<Option<StoredBuild>> {
    let sql = "SELECT id, subject, version, fingerprint, built, version_order, last_seen, turn
        FROM builds WHERE subject = ? ORDER BY turn DESC LIMIT 1";
    Ok(first!(db, sql, subject)?)
}

pub(crate) async fn make_newest(db: &mut Db, id: BuildId, order: VersionOrder) -> Result<()> {
    let sql = "UPDATE builds SET version_order = ?,
        turn = (SELECT coalesce(max(turn), 0) + 1 FROM builds other WHERE subject = builds.subject) WHERE id = ?";
    execute!(db, sql, Json(order), id)?;
    Ok(())
}

/// Notes that a build is in use, and has a new one replay its subject's bugs.
///
/// A build keeps the order that it first came with, until its subject is reverted to it.
pub(crate) async fn register(db: &mut Db, build: &Build) -> Result<StoredBuild> {
    limits::name("a subject's name", &build.subject)?;
    limits::name("a build's fingerprint", &build.fingerprint)?;
    if let Some(known) = find(db, build).await? {
        let sql = "UPDATE builds SET last_seen = ? WHERE id = ?";
        execute!(db, sql, Time::now(), known.id)?;
        return Ok(known);
    }
    let version = limits::line(&build.version);
    let newest = newest(db, &build.subject).await?.map(|it| it.version_order);
    let order =
        VersionOrder::new(version, build.built, Timestamp::now()).configured(build.configured);
    let order = newest.map_or(order, |newest| order.beside(newest));
    let sql = "INSERT INTO builds (subject, fingerprint, version, built, version_order, last_seen)
        VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
    let (built, now) = (Time::from(build.built), Time::now());
    let id = one!(
        db,
        sql,
        build.subject,
        build.fingerprint,
        version,
        built,
        Json(order),
        now
    )?;
    if Some(order) > newest {
        make_newest(db, id, order).await?;
    }
    let new = get(db, id).await?;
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
