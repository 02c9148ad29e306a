//! Retention, backups, and the totals that monitoring asks for.

use std::path::Path;

use sqlx::FromRow;

use super::tasks::IN_USE;
use super::{Error, Result, Store, Time, activity, corpus};
use crate::protocol::State;

/// The state of the whole service, in numbers.
#[derive(FromRow)]
pub(crate) struct Totals {
    pub database_bytes: i64,
    pub working: i64,
    pub tasks: i64,
    pub parked: i64,
    /// When a worker last executed anything.
    pub last_work: Option<Time>,
    /// Subject, state and count.
    #[sqlx(skip)]
    pub bugs: Vec<(String, State, i64)>,
}

impl Store {
    /// Deletes what has grown old. SQLite uses the freed pages again, so the file stops growing.
    pub(crate) async fn prune(&self) -> Result<()> {
        let now = Time::now();
        let oldest = now - self.policy.keep;
        let mut db = self.write().await?;
        execute!(db, "DELETE FROM workers WHERE last_seen < ?", oldest)?;
        execute!(db, "DELETE FROM runs WHERE last_seen < ?", oldest)?;
        execute!(db, "DELETE FROM artifacts WHERE at < ?", oldest)?;
        execute!(db, "DELETE FROM sessions WHERE expires < ?", now)?;

        // Nobody is left to do the tasks of a build that has been replaced.
        let orphans: Vec<(i64, Option<i64>)> = all!(
            db,
            "DELETE FROM tasks WHERE build IN (
                 SELECT id FROM builds old WHERE last_seen < ?
                     AND EXISTS (SELECT 1 FROM builds WHERE subject = old.subject AND last_seen > old.last_seen))
             RETURNING signature, iif(kind = 'replay', NULL, finding)",
            (now - IN_USE).max(oldest)
        )?;
        for (signature, finding) in orphans.into_iter().filter(|(_, finding)| finding.is_some()) {
            execute!(
                db,
                "UPDATE signatures SET outdated = TRUE WHERE id = ? AND bug IS NOT NULL",
                signature
            )?;
            execute!(
                db,
                "DELETE FROM findings WHERE id = ? AND (SELECT bug IS NULL FROM signatures WHERE id = signature)",
                finding
            )?;
            super::findings::trim(&mut db, signature).await?;
        }
        // Of the builds that are long gone, the matrix keeps those at which a result changed.
        execute!(
            db,
            "DELETE FROM results WHERE (signature, build) IN (
                 SELECT signature, build FROM (
                     SELECT signature, build, last_seen, result,
                         lag(result) OVER by_age AS before, lead(result) OVER by_age AS after
                     FROM results JOIN builds ON id = build WINDOW by_age AS (PARTITION BY signature ORDER BY age))
                 WHERE last_seen < ? AND result = before AND result = after)",
            oldest
        )?;
        execute!(
            db,
            "UPDATE builds SET steering = NULL WHERE last_seen < ? AND steering IS NOT NULL",
            oldest
        )?;
        activity::prune(&mut db, oldest).await?;
        corpus::trim(&mut db).await?;
        Ok(db.commit().await?)
    }

    /// Writes a consistent copy to a file that is empty or does not exist, while writes go on.
    pub(crate) async fn back_up(&self, to: &Path) -> Result<()> {
        let name = to
            .to_str()
            .ok_or_else(|| Error::Invalid(format!("{} is not UTF-8", to.display())))?;
        execute!(self.readers.acquire().await?, "VACUUM INTO ?", name)?;
        Ok(())
    }

    /// Fails unless the database answers.
    pub(crate) async fn ping(&self) -> Result<()> {
        execute!(self.readers.acquire().await?, "SELECT max(id) FROM bugs")?;
        Ok(())
    }

    pub(crate) async fn totals(&self) -> Result<Totals> {
        let mut db = self.read().await?;
        let mut totals: Totals = one!(
            db,
            "SELECT page_count * page_size AS database_bytes,
                 (SELECT count(*) FROM workers WHERE NOT ended AND last_seen > ?) AS working,
                 (SELECT count(*) FROM tasks WHERE parked = FALSE) AS tasks,
                 (SELECT count(*) FROM tasks WHERE parked = TRUE) AS parked,
                 (SELECT max(last_seen) FROM runs WHERE executions > 0) AS last_work
             FROM pragma_page_count, pragma_page_size",
            Time::now() - super::farm::SILENCE
        )?;
        totals.bugs = all!(
            db,
            "SELECT subject, state, sum(bugs) FROM bug_counts GROUP BY 1, 2"
        )?;
        Ok(totals)
    }
}
