//! Which build of each subject a worker has.

use serde::Deserialize;
use spvtrip_protocol::{BuildId, RunId, Time, WorkerId};

use crate::grouping::order::StoredBuild;
use crate::grouping::runs::SILENCE;
use crate::{Db, Result};

/// A worker that makes offers, and the builds in its last one.
#[derive(Deserialize)]
pub(crate) struct Offerer {
    pub id: WorkerId,
    pub run: RunId,
    pub builds: Vec<BuildId>,
}

pub(crate) async fn offerer(db: &mut Db, name: Option<&str>) -> Result<Option<Offerer>> {
    let sql =
        "SELECT id, run, (SELECT json_group_array(build) FROM holdings WHERE worker = id) AS builds
        FROM workers WHERE name = ?";
    Ok(first!(db, sql, name)?)
}

pub(crate) async fn set(db: &mut Db, worker: WorkerId, build: &StoredBuild) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO holdings VALUES (?, ?, ?)";
    execute!(db, sql, worker, build.subject, build.id)?;
    Ok(())
}

/// The worker that started last of those that are at work with a build.
pub(crate) async fn latest(db: &mut Db, build: BuildId) -> Result<Option<(WorkerId, RunId)>> {
    let sql = "SELECT id, run FROM holdings JOIN workers ON id = worker
        WHERE build = ? AND NOT ended AND last_seen > ? ORDER BY id DESC LIMIT 1";
    Ok(first!(db, sql, build, Time::now() - SILENCE)?)
}

/// Whether `worker`'s machine had a build before, and whether another worker has it now.
///
/// A worker of the same machine that has been silent since this one started was most likely killed.
/// If `rewritten`, the machine's program has changed since, and it no longer counts as having it.
pub(crate) async fn of_build(
    db: &mut Db,
    build: BuildId,
    worker: Option<WorkerId>,
    rewritten: bool,
) -> Result<(bool, bool)> {
    let sql = "SELECT coalesce(max(earlier), FALSE), coalesce(max(working AND NOT (earlier AND ?4)), FALSE) FROM (
            SELECT coalesce(w.id = me.id OR w.host = me.host AND w.last_seen <= me.started, FALSE) AS earlier,
                w.id IS NOT me.id AND NOT w.ended AND w.last_seen > ?3 AS working
            FROM holdings JOIN workers w ON w.id = worker LEFT JOIN workers me ON me.id = ?2
            WHERE build = ?1)";
    Ok(one!(
        db,
        sql,
        build,
        worker,
        Time::now() - SILENCE,
        rewritten
    )?)
}
