//! Runs and workers: who worked when, and whether anything came of it.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, Row};
use utoipa::{IntoParams, ToSchema};

use super::activity::{self, Day};
use super::{Db, Error, Result, Store, Time};
use crate::protocol::{Bug, HEARTBEAT, Sighting, Sightings};

/// A worker that has sent nothing for this long is lost.
pub(super) const SILENCE: Duration = HEARTBEAT.saturating_mul(4);

/// Which page of a list.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// From 1. A page that has 50 rows may be followed by another.
    #[param(value_type = Option<u32>)]
    pub page: Option<NonZeroU32>,
}

impl Paging {
    pub(crate) const SIZE: u32 = 50;

    pub(crate) fn number(self) -> u32 {
        self.page.map_or(1, NonZeroU32::get)
    }

    pub(super) fn offset(self) -> i64 {
        i64::from(self.number() - 1) * i64::from(Self::SIZE)
    }
}

/// How a worker or a run is doing.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "kebab-case")]
#[sqlx(rename_all = "kebab-case")]
pub(crate) enum Health {
    Working,
    Finished,
    /// It ended without executing anything.
    NoWork,
    /// It ended with an error.
    Failed,
    /// It stopped reporting without saying that it had ended.
    Lost,
}

impl Health {
    pub(crate) fn is_bad(self) -> bool {
        !matches!(self, Self::Working | Self::Finished)
    }
}

/// One worker process.
#[derive(Serialize, ToSchema, FromRow)]
pub(crate) struct WorkerRow {
    pub id: String,
    pub run: i64,
    pub run_name: String,
    pub host: String,
    pub shard: u32,
    pub jobs: u32,
    /// In decimal, since JSON's numbers do not hold 64 bits.
    pub seed: String,
    pub started: Time,
    pub last_seen: Time,
    pub executions: i64,
    pub findings: i64,
    pub health: Health,
    pub failure: Option<String>,
}

/// The workers that gave one name.
#[derive(Serialize, ToSchema, FromRow)]
pub(crate) struct RunRow {
    pub id: i64,
    pub name: String,
    pub started: Time,
    pub last_seen: Time,
    pub executions: i64,
    pub findings: i64,
    /// The bugs that it opened or reopened.
    pub new_bugs: i64,
    pub workers: i64,
    /// Workers that failed, were lost, or did no work.
    pub troubled: i64,
    pub health: Health,
}

/// A page of runs, the latest first.
#[derive(Serialize, ToSchema)]
pub(crate) struct Runs {
    pub runs: Vec<RunRow>,
    /// The last two weeks, from the first day that had a run.
    pub days: Vec<Day>,
}

/// A run with a page of its workers and a page of its bugs, the new ones first.
#[derive(Serialize, ToSchema)]
pub(crate) struct RunDetail {
    pub run: RunRow,
    pub workers: Vec<WorkerRow>,
    pub bugs: Vec<Sighting>,
    /// Another page follows.
    pub more: bool,
}

/// `?1` is the time before which silence means that a worker is lost.
macro_rules! workers_where {
    ($rest:literal) => {
        concat!(
            "SELECT w.name AS id, run, r.name AS run_name, host, shard, jobs, seed, w.started, w.last_seen,
                 w.executions, w.findings, failure,
                 CASE WHEN failure IS NOT NULL THEN 'failed' WHEN NOT ended THEN iif(w.last_seen > ?1, 'working', 'lost')
                     WHEN w.executions = 0 THEN 'no-work' ELSE 'finished' END AS health
             FROM workers w JOIN runs r ON r.id = run WHERE ",
            $rest
        )
    };
}

/// `?1` is as for `workers_where`.
macro_rules! runs_where {
    ($rest:literal) => {
        concat!(
            "SELECT r.*, count(*) AS workers,
                 sum(failure IS NOT NULL OR iif(ended, w.executions = 0, w.last_seen <= ?1)) AS troubled,
                 CASE WHEN max(NOT ended AND w.last_seen > ?1) THEN 'working' WHEN r.executions = 0 THEN 'no-work'
                     WHEN min(failure IS NOT NULL) THEN 'failed' WHEN NOT max(ended) THEN 'lost'
                     ELSE 'finished' END AS health
             FROM (SELECT * FROM runs WHERE ",
            $rest,
            ") r JOIN workers w ON run = r.id GROUP BY r.id ORDER BY r.id DESC"
        )
    };
}

impl FromRow<'_, SqliteRow> for Sighting {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self {
            bug: Bug::from_row(row)?,
            count: row.try_get("hits")?,
            new: row.try_get("new")?,
        })
    }
}

pub(super) async fn latest_run(db: &mut Db) -> Result<Option<RunRow>> {
    Ok(first!(
        db,
        runs_where!("TRUE ORDER BY last_seen DESC LIMIT 1"),
        Time::now() - SILENCE
    )?)
}

impl Store {
    pub(crate) async fn runs(&self, paging: Paging) -> Result<Runs> {
        let mut db = self.read().await?;
        let sql = runs_where!("TRUE ORDER BY id DESC LIMIT ?2 OFFSET ?3");
        let runs = all!(
            db,
            sql,
            Time::now() - SILENCE,
            Paging::SIZE,
            paging.offset()
        )?;
        Ok(Runs {
            runs,
            days: activity::days(&mut db).await?,
        })
    }

    pub(crate) async fn run(&self, id: i64, paging: Paging) -> Result<RunDetail> {
        let mut db = self.read().await?;
        let silent = Time::now() - SILENCE;
        let run: Option<RunRow> = first!(db, runs_where!("id = ?2"), silent, id)?;
        let run = run.ok_or_else(|| Error::NotFound(format!("run {id}")))?;
        let end = paging.offset() + i64::from(Paging::SIZE);
        let later: Option<(i64,)> = first!(
            db,
            "SELECT signature FROM sightings WHERE run = ? LIMIT 1 OFFSET ?",
            id,
            end
        )?;
        Ok(RunDetail {
            more: later.is_some() || run.workers > end,
            run,
            workers: all!(
                db,
                workers_where!("run = ?2 ORDER BY shard, w.id LIMIT ?3 OFFSET ?4"),
                silent,
                id,
                Paging::SIZE,
                paging.offset()
            )?,
            bugs: all!(
                db,
                "SELECT bugs.*, sum(seen.count) AS hits, max(new) AS new
                 FROM (SELECT * FROM sightings WHERE run = ? ORDER BY new DESC, signature DESC LIMIT ? OFFSET ?) seen
                 JOIN signatures s ON s.id = signature JOIN bugs ON bugs.id = bug
                 GROUP BY bug ORDER BY new DESC, gravity, bug DESC",
                id,
                Paging::SIZE,
                paging.offset()
            )?,
        })
    }

    /// The latest first.
    pub(crate) async fn workers(&self, paging: Paging) -> Result<Vec<WorkerRow>> {
        let sql = workers_where!("TRUE ORDER BY w.id DESC LIMIT ?2 OFFSET ?3");
        Ok(all!(
            self.read().await?,
            sql,
            Time::now() - SILENCE,
            Paging::SIZE,
            paging.offset()
        )?)
    }

    /// A bug is new to a run if the run opened or reopened it. One that shrinking has since merged
    /// into an older bug is not.
    pub(crate) async fn sightings(&self, run: &str) -> Result<Sightings> {
        let mut db = self.read().await?;
        let bugs = all!(
            db,
            "SELECT bugs.*, sum(seen.count) AS hits, max(new) AND news_at >= runs.started AS new
             FROM runs JOIN sightings seen ON run = runs.id
             JOIN signatures s ON s.id = signature JOIN bugs ON bugs.id = bug
             WHERE name = ? GROUP BY bug ORDER BY bug",
            run
        )?;
        let (unfinished_tasks,) = one!(
            db,
            "SELECT count(*) FROM runs JOIN sightings ON run = runs.id JOIN tasks USING (signature)
             WHERE name = ? AND NOT parked AND build IS NULL",
            run
        )?;
        Ok(Sightings {
            bugs,
            unfinished_tasks,
        })
    }
}
