//! Retention, backups, and the totals that monitoring asks for.

use std::path::Path;

use serde::Deserialize;
use spvtrip_protocol::{FindingId, SignatureId, State, Time};

use crate::grouping::runs::SILENCE;
use crate::queries::{farm, overview};
use crate::tables::tasks::{self, IN_USE};
use crate::tables::{activity, findings, signatures};
use crate::{Error, Result, Store, corpus};

/// The state of the whole service, in numbers.
#[derive(Deserialize)]
pub struct Totals {
    pub database_bytes: i64,
    pub working: i64,
    pub tasks: i64,
    pub parked: i64,
    /// When a worker last executed anything.
    pub last_work: Option<Time>,
    /// Workers that did not end well, as on the overview.
    #[serde(skip)]
    pub troubled: usize,
    /// Subject, state and count.
    #[serde(skip)]
    pub bugs: Vec<(String, State, i64)>,
}

impl Store {
    /// Deletes what has grown old. SQLite uses the freed pages again, so the file stops growing.
    /// Also queues the diagnoses that older releases left out.
    pub async fn prune(&self) -> Result<()> {
        let now = Time::now();
        let oldest = now - self.policy.keep;
        let mut db = self.write().await?;
        execute!(db, "DELETE FROM workers WHERE last_seen < ?", oldest)?;
        execute!(db, "DELETE FROM runs WHERE last_seen < ?", oldest)?;
        execute!(db, "DELETE FROM artifacts WHERE at < ?", oldest)?;
        execute!(db, "DELETE FROM unconfirmed WHERE at < ?", oldest)?;
        execute!(db, "DELETE FROM sessions WHERE expires < ?", now)?;

        // Nobody is left to do the tasks of a build that has been replaced.
        let sql = "DELETE FROM tasks WHERE build IN (
             SELECT id FROM builds old WHERE last_seen < ?
                 AND EXISTS (SELECT 1 FROM builds WHERE subject = old.subject AND last_seen > old.last_seen))
         RETURNING signature, iif(kind = 'replay', NULL, finding)";
        let orphans: Vec<(SignatureId, Option<FindingId>)> =
            all!(db, sql, (now - IN_USE).max(oldest))?;
        for (signature, finding) in orphans {
            if let Some(finding) = finding {
                signatures::set_outdated(&mut db, signature, true).await?;
                findings::drop_unplaced(&mut db, signature, finding).await?;
            }
        }
        // Of the builds that are long gone, the matrix keeps those at which a result changed.
        let sql = "DELETE FROM results WHERE (signature, build) IN (
             SELECT signature, build FROM (
                 SELECT signature, build, last_seen, result,
                     lag(result) OVER in_order AS before, lead(result) OVER in_order AS after
                 FROM results JOIN builds ON id = build WINDOW in_order AS (PARTITION BY signature ORDER BY  coalesce(version_order ->> '$.reverts', 0),
                    version_order ->> '$.number[0]', version_order ->> '$.number[1]', version_order ->> '$.number[2]',
                    version_order ->> '$.number[3]', version_order ->> '$.microsecond'))
             WHERE last_seen < ? AND result = before AND result = after)";
        execute!(db, sql, oldest)?;
        let sql = "UPDATE builds SET steering = NULL WHERE last_seen < ? AND steering IS NOT NULL";
        execute!(db, sql, oldest)?;
        tasks::diagnose_the_rest(&mut db).await?;
        activity::prune(&mut db, oldest).await?;
        corpus::trim(&mut db).await?;
        Ok(db.commit().await?)
    }

    /// Writes a consistent copy to a file that is empty or does not exist, while writes go on.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        let name = to
            .to_str()
            .ok_or_else(|| Error::Invalid(format!("{} is not UTF-8", to.display())))?;
        execute!(self.readers.acquire().await?, "VACUUM INTO ?", name)?;
        Ok(())
    }

    /// Fails unless the database answers.
    pub async fn ping(&self) -> Result<()> {
        execute!(self.readers.acquire().await?, "SELECT max(id) FROM bugs")?;
        Ok(())
    }

    pub async fn totals(&self) -> Result<Totals> {
        let mut db = self.read().await?;
        let sql = "SELECT page_count * page_size AS database_bytes,
             (SELECT count(*) FROM workers WHERE NOT ended AND last_seen > ?) AS working,
             (SELECT count(*) FROM tasks WHERE parked = FALSE AND kind != 'diagnose') AS tasks,
             (SELECT count(*) FROM tasks WHERE parked = TRUE) AS parked
         FROM pragma_page_count, pragma_page_size";
        let mut totals: Totals = one!(db, sql, Time::now() - SILENCE)?;
        let sql = "SELECT subject, state, sum(bugs) FROM bug_counts WHERE NOT gap GROUP BY 1, 2";
        totals.bugs = all!(db, sql)?;
        totals.last_work = farm::last_work(&mut db).await?;
        totals.troubled = farm::troubled(&mut db, Time::now() - overview::DAY)
            .await?
            .len();
        Ok(totals)
    }
}
