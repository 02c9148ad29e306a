//! What offers have said of each subject and fuzz target.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;
use spvtrip_protocol::{Offer, Time};

use super::tasks::IN_USE;
use crate::sql::Json;
use crate::{Db, Result, Store, limits};

/// How exact `last_seen` is. Idle workers ask all the time, and most offers must write nothing.
const PRECISION: Duration = Duration::from_mins(1);

fn working(offer: &Offer) -> Json<BTreeSet<&String>> {
    Json(
        offer
            .builds
            .iter()
            .map(|it| &it.subject)
            .chain(&offer.targets)
            .collect(),
    )
}

/// Whether [`note`] would change nothing that matters.
pub(crate) async fn is_noted(db: &mut Db, offer: &Offer) -> Result<bool> {
    let sql = "SELECT NOT EXISTS (
            SELECT 1 FROM json_each(?1) LEFT JOIN subjects ON name = value
            WHERE coalesce(last_seen, 0) < max(?2, coalesce(problem_at, 0)) OR problem_of IS ?3 OR rechecked < ?4
                OR NOT takes_modules AND value IN (SELECT value FROM json_each(?5)))
        AND NOT EXISTS (SELECT 1 FROM json_each(?6) LEFT JOIN subjects ON name = key WHERE problem IS NULL)";
    let (recently, rechecks) = (Time::now() - PRECISION, offer.subjects.is_some());
    let (modules, broken) = (Json(offer.module_subjects()), Json(&offer.broken));
    Ok(one!(
        db,
        sql,
        working(offer),
        recently,
        offer.worker,
        rechecks,
        modules,
        broken
    )?)
}

/// Gives the offered subjects that take modules, and were not in use until now.
pub(crate) async fn note(db: &mut Db, offer: &Offer) -> Result<Vec<String>> {
    let (modules, now) = (offer.module_subjects(), Time::now());
    let before = taking_modules(db).await?;
    let sql = "INSERT INTO subjects (name, last_seen, takes_modules, rechecked)
        SELECT value, ?2, value IN (SELECT value FROM json_each(?3)), ?4 FROM json_each(?1) WHERE TRUE
        ON CONFLICT DO UPDATE SET last_seen = ?2, takes_modules = takes_modules OR excluded.takes_modules,
            rechecked = rechecked OR ?4;
        UPDATE subjects SET problem = NULL, problem_of = NULL, problem_at = NULL
        WHERE problem_of = ?5 AND name IN (SELECT value FROM json_each(?1))";
    let rechecks = offer.subjects.is_some();
    execute!(
        db,
        sql,
        working(offer),
        now,
        Json(&modules),
        rechecks,
        offer.worker
    )?;
    for (name, problem) in &offer.broken {
        let sql = "INSERT INTO subjects (name, problem, problem_of, problem_at) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET problem = ?2, problem_of = ?3, problem_at = ?4 WHERE problem IS NOT ?2";
        execute!(db, sql, name, limits::line(problem), offer.worker, now)?;
    }
    let mut added = taking_modules(db).await?;
    added.retain(|name| !before.contains(name));
    Ok(added)
}

/// The subjects in use that get a module which is uploaded for all.
pub(crate) async fn taking_modules(db: &mut Db) -> Result<Vec<String>> {
    let sql = "SELECT name FROM subjects WHERE takes_modules AND last_seen > ? ORDER BY name";
    Ok(all!(db, sql, Time::now() - IN_USE)?)
}

/// A subject or fuzz target that has worked for somebody.
#[derive(Deserialize)]
pub struct KnownName {
    pub name: String,
    /// Findings are filed under it. One of spvtrip's own fuzz targets is only a way to a subject.
    pub is_subject: bool,
    pub takes_modules: bool,
}

impl Store {
    pub async fn known_names(&self) -> Result<Vec<KnownName>> {
        let sql = "SELECT name, name IN (SELECT subject FROM builds) AS is_subject,
                coalesce(takes_modules OR last_seen IS NULL, TRUE) AS takes_modules
            FROM (SELECT subject AS name FROM builds UNION SELECT name FROM subjects WHERE last_seen IS NOT NULL)
            LEFT JOIN subjects USING (name)";
        Ok(all!(self.read().await?, sql)?)
    }
}
