//! Runs and workers: who worked when, and whether anything came of it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{RunId, Sighting, Sightings, Time, WorkerId};
use sqlx::sqlite::SqliteRow;
use utoipa::ToSchema;

use super::Paging;
use crate::grouping::runs::SILENCE;
use crate::sql::decode;
use crate::tables::activity::Range;
use crate::{Db, Error, Result, Store};

/// How a worker is doing. A run that has ended is as well as its worst worker.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Working,
    Finished,
    /// It ended without executing anything.
    NoWork,
    /// It ended with an error.
    Failed,
    /// It stopped reporting without saying that it had ended.
    Lost,
    /// It was stopped well before its time.
    Stopped,
    /// It has ended, and some of its results are still in its spool.
    Incomplete,
}

impl Health {
    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Working | Self::Finished)
    }
}

/// One worker process.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct WorkerRow {
    pub id: String,
    pub run: RunId,
    pub run_name: String,
    pub host: String,
    pub shard: u32,
    pub jobs: u32,
    /// In decimal, since JSON's numbers do not hold 64 bits.
    pub seed: String,
    pub started: Time,
    /// How long it was meant to fuzz.
    pub seconds: Option<u32>,
    pub last_seen: Time,
    pub executions: i64,
    pub findings: i64,
    pub health: Health,
    pub failure: Option<String>,
}

/// The workers that gave one name at about one time.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct RunRow {
    pub id: RunId,
    pub name: String,
    pub started: Time,
    pub last_seen: Time,
    pub executions: i64,
    pub findings: i64,
    /// The bugs that it opened or reopened, less those that have been merged into others.
    pub new_bugs: i64,
    pub workers: i64,
    /// Workers that are neither working nor finished.
    pub troubled: i64,
    pub health: Health,
}

/// A day in UTC.
#[derive(Serialize, ToSchema)]
pub struct Day {
    pub start: Time,
    pub executions: i64,
}

/// A page of runs, the latest first.
#[derive(Serialize, ToSchema)]
pub struct Runs {
    pub runs: Vec<RunRow>,
    /// The last two weeks, from the first day that had a run.
    pub days: Vec<Day>,
}

/// A run with a page of its workers and a page of its bugs, the new ones first.
#[derive(Serialize, ToSchema)]
pub struct RunDetail {
    pub run: RunRow,
    pub workers: Vec<WorkerRow>,
    pub bugs: Vec<Sighting>,
    /// Another page follows.
    pub more: bool,
}

/// Whether a batch or an entry of the worker `w` is known to be missing.
macro_rules! has_gaps {
    () => {
        "(w.id IN (SELECT worker FROM early_batches) OR w.id IN (SELECT worker FROM batch_entries))"
    };
}

/// `?1` is the time before which silence means that a worker is lost.
macro_rules! workers_where {
    ($rest:literal) => {
        concat!(
            "SELECT w.name AS id, run, r.name AS run_name, host, shard, jobs, seed, seconds, w.started, w.last_seen,
                 w.executions, w.findings, failure,
                 CASE WHEN failure IS NOT NULL THEN 'failed' WHEN NOT ended THEN iif(w.last_seen > ?1, 'working', 'lost')
                     WHEN w.executions = 0 THEN 'no-work'
                    WHEN cut_short THEN 'stopped'
                    WHEN ", has_gaps!(), " THEN 'incomplete' ELSE 'finished' END AS health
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
                 sum(failure IS NOT NULL OR cut_short OR iif(ended, w.executions = 0 OR ", has_gaps!(), ", w.last_seen <= ?1)) AS troubled,
                 CASE WHEN max(NOT ended AND w.last_seen > ?1) THEN 'working' WHEN max(failure IS NOT NULL) THEN 'failed'
                    WHEN NOT min(ended) THEN 'lost'
                    WHEN min(w.executions) = 0 THEN 'no-work'
                    WHEN max(cut_short) THEN 'stopped'
                    WHEN max(", has_gaps!(), ") THEN 'incomplete' ELSE 'finished' END AS health
             FROM (SELECT * FROM runs WHERE ",
            $rest,
            ") r JOIN workers w ON run = r.id GROUP BY r.id ORDER BY r.id DESC"
        )
    };
}

/// Each row starts with how often the run hit a bug and whether that was news, and has the bug's columns.
fn sightings(rows: Vec<SqliteRow>) -> Result<Vec<Sighting>> {
    let sighting = |row| {
        let ((count, new), bug) = (decode(row)?, decode(row)?);
        Ok(Sighting { bug, count, new })
    };
    rows.iter().map(sighting).collect()
}

async fn days(db: &mut Db) -> Result<Vec<Day>> {
    let day = Duration::from_hours(24).as_millis() as i64;
    let today = Time::now().0 / day;
    let first_run: Option<i64> = one!(db, "SELECT min(started) FROM runs")?;
    let Some(first_run) = first_run else {
        return Ok(Vec::new());
    };
    let sql = "SELECT bucket * width / ?, sum(count) FROM executions WHERE width = ? GROUP BY 1";
    let sums: Vec<(i64, i64)> = all!(db, sql, day, Range::Month.width())?;
    let sums = BTreeMap::from_iter(sums);
    let days = (first_run / day).max(today - 13)..=today;
    Ok(days
        .map(|number| Day {
            start: Time(number * day),
            executions: sums.get(&number).copied().unwrap_or(0),
        })
        .collect())
}

/// When a run that executed anything was last heard from.
pub(crate) async fn last_work(db: &mut Db) -> Result<Option<Time>> {
    Ok(first!(
        db,
        "SELECT last_seen FROM runs WHERE executions > 0 ORDER BY last_seen DESC LIMIT 1"
    )?)
}

pub(crate) async fn latest_run(db: &mut Db) -> Result<Option<RunRow>> {
    let sql = runs_where!("TRUE ORDER BY last_seen DESC LIMIT 1");
    Ok(first!(db, sql, Time::now() - SILENCE)?)
}

/// The workers that did not end well in runs that were heard from after `since`, the latest first.
/// A later run of the same name takes an earlier one's place.
pub(crate) async fn troubled(db: &mut Db, since: Time) -> Result<Vec<WorkerRow>> {
    let sql = workers_where!(
        "r.id IN (SELECT id FROM runs this WHERE last_seen > ?2
                AND NOT EXISTS (SELECT 1 FROM runs WHERE name = this.name AND started > this.started))
            AND health NOT IN ('working', 'finished')
            ORDER BY w.last_seen DESC"
    );
    Ok(all!(db, sql, Time::now() - SILENCE, since)?)
}

impl Store {
    pub async fn runs(&self, paging: Paging) -> Result<Runs> {
        let mut db = self.read().await?;
        let sql = runs_where!("TRUE ORDER BY id DESC LIMIT ?2 OFFSET ?3");
        let silent = Time::now() - SILENCE;
        let runs = all!(db, sql, silent, Paging::SIZE, paging.offset())?;
        let days = days(&mut db).await?;
        Ok(Runs { runs, days })
    }

    pub async fn run(&self, id: RunId, paging: Paging) -> Result<RunDetail> {
        let mut db = self.read().await?;
        let silent = Time::now() - SILENCE;
        let run: Option<RunRow> = first!(db, runs_where!("id = ?2"), silent, id)?;
        let run = run.ok_or_else(|| Error::NotFound(format!("run {id}")))?;
        let end = paging.offset() + i64::from(Paging::SIZE);
        let sql = "SELECT signature FROM sightings WHERE run = ? LIMIT 1 OFFSET ?";
        let later: Option<i64> = first!(db, sql, id, end)?;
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
            bugs: sightings(run!(fetch_all, db, "SELECT (SELECT sum(hit.count) FROM signatures own CROSS JOIN sightings hit
                        ON (hit.run, hit.signature) = (?1, own.id) WHERE own.bug = bugs.id) AS hits,
                    EXISTS (SELECT 1 FROM news WHERE bug = bugs.id AND run = ?1) AS is_new, bugs.*
                FROM (SELECT * FROM sightings WHERE run = ?1 ORDER BY new DESC, signature DESC LIMIT ?2 OFFSET ?3) seen
                JOIN signatures s ON s.id = signature JOIN bugs ON bugs.id = bug
                GROUP BY bug ORDER BY is_new DESC, gravity, bug DESC", id, Paging::SIZE, paging.offset() )?)?,
        })
    }

    /// The latest first.
    pub async fn workers(&self, paging: Paging) -> Result<Vec<WorkerRow>> {
        let sql = workers_where!("TRUE ORDER BY w.id DESC LIMIT ?2 OFFSET ?3");
        let (mut db, silent) = (self.read().await?, Time::now() - SILENCE);
        Ok(all!(db, sql, silent, Paging::SIZE, paging.offset())?)
    }

    /// What the run of a worker has found, or else the latest run with a name.
    pub async fn sightings(&self, name: &str, worker: Option<&str>) -> Result<Sightings> {
        let mut db = self.read().await?;
        let sql = "SELECT coalesce(run, (SELECT id FROM runs WHERE name = ? ORDER BY started DESC LIMIT 1)), id
            FROM (SELECT 1) LEFT JOIN workers ON name = ?";
        let (run, worker): (Option<RunId>, Option<WorkerId>) = one!(db, sql, name, worker)?;
        let sql = "SELECT sum(seen.count) AS hits,
                EXISTS (SELECT 1 FROM news WHERE bug = bugs.id AND run = ?1) AS is_new, bugs.*
            FROM sightings seen JOIN signatures s ON s.id = signature JOIN bugs ON bugs.id = bug
            WHERE run = ?1 GROUP BY bug ORDER BY bug";
        let bugs = sightings(run!(fetch_all, db, sql, run)?)?;
        let sql = "SELECT count(*) FROM sightings JOIN tasks USING (signature)
            WHERE run = ? AND NOT parked AND build IS NULL AND kind != 'diagnose'";
        let unfinished_tasks = one!(db, sql, run)?;
        let sql = "SELECT count(*) FROM tasks WHERE finder = ?1 AND likeness IS NOT 100
            OR kind = 'replay' AND NOT parked AND build IN (SELECT build FROM holdings WHERE worker = ?1)
             OR kind = 'shrink' AND NOT parked AND build IS NULL AND (SELECT verdict FROM findings WHERE id = finding) = 'rejects-valid'
                 AND signature IN (SELECT signature FROM sightings WHERE run = ?2)";
        let undecided = one!(db, sql, worker, run)?;
        let sql = "SELECT b.* FROM workers w JOIN holdings h ON worker = w.id
            JOIN bugs b ON b.subject = h.subject AND state IN ('fixed', 'declined') AND merged_into IS NULL
            WHERE w.id = ? AND EXISTS (SELECT 1 FROM events WHERE bug = b.id AND kind = state AND at >= started)
            ORDER BY b.id";
        Ok(Sightings {
            closed: all!(db, sql, worker)?,
            bugs,
            unfinished_tasks,
            undecided,
        })
    }
}
