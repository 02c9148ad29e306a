//! Work over time, and the overview that shows it.
//!
//! Each figure is added to one bucket of each range's width, so that a plot reads the same number of
//! rows after a minute and after a year.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_oracle::VerdictKind;
use sqlx::types::Json;
use strum::VariantArray;
use utoipa::{IntoParams, ToSchema};

use super::farm::{self, RunRow};
use super::list;
use super::sql::VerdictColumn;
use super::{Db, Result, Store, Time};
use crate::protocol::{Bug, State, Tally};

const BUCKETS: i64 = 120;
const DAY: Duration = Duration::from_hours(24);
/// Counts that could take long stop here.
const COUNTED: i64 = 500;

/// How far back the plots go.
#[derive(
    Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, VariantArray, strum::Display,
)]
pub(crate) enum Range {
    #[serde(rename = "10m")]
    #[strum(to_string = "10m")]
    Minutes,
    #[serde(rename = "2h")]
    #[strum(to_string = "2h")]
    Hours,
    #[serde(rename = "24h")]
    #[strum(to_string = "24h")]
    Day,
    #[serde(rename = "30d")]
    #[strum(to_string = "30d")]
    Month,
}

impl Range {
    /// Of a bucket, in milliseconds.
    fn width(self) -> i64 {
        let seconds = match self {
            Self::Minutes => 10 * 60,
            Self::Hours => 2 * 3600,
            Self::Day => 24 * 3600,
            Self::Month => 30 * 24 * 3600,
        };
        seconds * 1000 / BUCKETS
    }

    fn widths() -> Json<Vec<i64>> {
        Json(Self::VARIANTS.iter().map(|range| range.width()).collect())
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct OverviewQuery {
    /// By default the shortest that shows all the work so far, and `24h` at most.
    #[param(inline)]
    pub range: Option<Range>,
}

/// What is new, and how the work has gone.
#[derive(Serialize, ToSchema)]
pub(crate) struct Overview {
    /// Active bugs that were opened or regressed in the last 24 hours: eight of them, the
    /// regressed and the gravest first.
    pub news: Vec<Bug>,
    /// How many there are, up to 500.
    pub news_count: i64,
    /// Bugs that are open, reported or regressed.
    pub active: i64,
    pub regressed: i64,
    /// Tasks that wait for a person, up to 500.
    pub parked: i64,
    pub latest_run: Option<RunRow>,
    /// There have been runs, but nothing was executed in the last 24 hours.
    pub idle: bool,
    pub range: Range,
    /// The start of the first point of each series. The last one holds the latest work.
    pub start: Time,
    /// The seconds that each point spans.
    pub step: i64,
    pub subjects: Vec<SubjectSummary>,
}

/// One subject's work within the range.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct SubjectSummary {
    pub subject: String,
    /// Its active bugs, from any time.
    pub active: i64,
    #[schema(value_type = BTreeMap<String, i64>)]
    pub verdicts: BTreeMap<VerdictKind, i64>,
    pub series: Series,
}

/// One number for each step.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Series {
    pub executions: Vec<i64>,
    /// The highest that a worker reported, or 0.
    pub coverage: Vec<i64>,
    /// Bugs that were opened.
    pub bugs: Vec<i64>,
}

/// A day in UTC.
#[derive(Serialize, ToSchema)]
pub(crate) struct Day {
    pub start: Time,
    pub executions: i64,
}

pub(super) async fn count_tally(db: &mut Db, tally: &Tally, at: Time) -> Result<()> {
    execute!(
        db,
        "INSERT INTO executions SELECT w.value, ? / w.value, ?, v.key, v.value
         FROM json_each(?) w, json_each(?) v WHERE v.value > 0
         ON CONFLICT DO UPDATE SET count = count + excluded.count",
        at,
        &tally.build.subject,
        Range::widths(),
        Json(&tally.verdicts)
    )?;
    match tally.coverage {
        Some(coverage) => count_progress(db, &tally.build.subject, at, coverage, 0).await,
        None => Ok(()),
    }
}

pub(super) async fn count_bug(db: &mut Db, subject: &str, at: Time) -> Result<()> {
    count_progress(db, subject, at, 0, 1).await
}

async fn count_progress(
    db: &mut Db,
    subject: &str,
    at: Time,
    coverage: u32,
    bugs: u32,
) -> Result<()> {
    execute!(
        db,
        "INSERT INTO progress SELECT value, ? / value, ?, ?, ? FROM json_each(?) WHERE TRUE
         ON CONFLICT DO UPDATE SET coverage = max(coverage, excluded.coverage), bugs = bugs + excluded.bugs",
        at,
        subject,
        coverage,
        bugs,
        Range::widths()
    )?;
    Ok(())
}

/// The first and last bucket that have any work.
async fn extent(db: &mut Db, range: Range) -> Result<Option<(i64, i64)>> {
    let (first, last): (Option<i64>, Option<i64>) = one!(
        db,
        "SELECT (SELECT min(bucket) FROM executions WHERE width = ?1), (SELECT max(bucket) FROM executions WHERE width = ?1)",
        range.width()
    )?;
    Ok(first.zip(last))
}

/// Keeps one bucket more than a plot shows, by which [`fitting_range`] knows that there was more.
pub(super) async fn prune(db: &mut Db, oldest: Time) -> Result<()> {
    for &range in Range::VARIANTS {
        let width = range.width();
        let Some((_, last)) = extent(db, range).await? else {
            continue;
        };
        let (before,): (Option<i64>,) = one!(
            db,
            "SELECT max(bucket) FROM executions WHERE width = ? AND bucket <= ?",
            width,
            last - BUCKETS
        )?;
        let first = before.unwrap_or(last - BUCKETS).max(oldest.0 / width);
        execute!(
            db,
            "DELETE FROM executions WHERE width = ? AND bucket < ?",
            width,
            first
        )?;
        execute!(
            db,
            "DELETE FROM progress WHERE width = ? AND bucket < ?",
            width,
            first
        )?;
    }
    Ok(())
}

async fn fitting_range(db: &mut Db) -> Result<Range> {
    for range in [Range::Minutes, Range::Hours] {
        if extent(db, range)
            .await?
            .is_none_or(|(first, last)| last - first < BUCKETS)
        {
            return Ok(range);
        }
    }
    Ok(Range::Day)
}

pub(super) async fn days(db: &mut Db) -> Result<Vec<Day>> {
    let day = DAY.as_millis() as i64;
    let today = Time::now().0 / day;
    let (first_run,): (Option<i64>,) = one!(db, "SELECT min(started) FROM runs")?;
    let Some(first_run) = first_run else {
        return Ok(Vec::new());
    };
    let sums: Vec<(i64, i64)> = all!(
        db,
        "SELECT bucket * width / ?, sum(count) FROM executions WHERE width = ? GROUP BY 1",
        day,
        Range::Month.width()
    )?;
    let sums = BTreeMap::from_iter(sums);
    let days = (first_run / day).max(today - 13)..=today;
    Ok(days
        .map(|number| Day {
            start: Time(number * day),
            executions: sums.get(&number).copied().unwrap_or(0),
        })
        .collect())
}

/// Wraps the query for the latest bugs that are news. It takes a time and a limit.
macro_rules! news {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            "SELECT id FROM bugs
             WHERE news_at > ? AND merged_into IS NULL AND state IN ('open', 'reported', 'regressed')
             ORDER BY news_at DESC LIMIT ?",
            $after
        )
    };
}

impl Store {
    pub(crate) async fn overview(&self, query: &OverviewQuery) -> Result<Overview> {
        let mut db = self.read().await?;
        let yesterday = Time::now() - DAY;
        let range = match query.range {
            Some(range) => range,
            None => fitting_range(&mut db).await?,
        };
        let width = range.width();
        let now = Time::now().0 / width;
        let (first, last) = extent(&mut db, range).await?.unwrap_or((now, now));
        // The bucket before the first work is the plots' zero.
        let first = (first - 1).max(last + 1 - BUCKETS);
        let mut subjects = series(&mut db, width, first, last).await?;

        let counts = list::counts(&mut db).await?;
        let active = || counts.iter().filter(|count| count.state.is_active());
        for summary in &mut subjects {
            summary.active = active()
                .filter(|count| count.subject == summary.subject)
                .map(|count| count.bugs)
                .sum();
        }
        let (news_count,) = one!(db, news!("SELECT count(*) FROM (", ")"), yesterday, COUNTED)?;
        let (parked,) = one!(
            db,
            "SELECT count(*) FROM (SELECT 1 FROM tasks WHERE parked = TRUE LIMIT ?)",
            COUNTED
        )?;
        let latest_run = farm::latest_run(&mut db).await?;
        let last_work = extent(&mut db, Range::Minutes)
            .await?
            .map(|(_, last)| Time(last * Range::Minutes.width()));
        Ok(Overview {
            news: all!(
                db,
                news!(
                    "SELECT * FROM bugs WHERE id IN (",
                    ") ORDER BY state != 'regressed', gravity, id DESC LIMIT 8"
                ),
                yesterday,
                COUNTED
            )?,
            news_count,
            active: active().map(|count| count.bugs).sum(),
            regressed: active()
                .filter(|count| count.state == State::Regressed)
                .map(|count| count.bugs)
                .sum(),
            parked,
            idle: latest_run
                .as_ref()
                .is_some_and(|run| run.health != farm::Health::Working)
                && last_work.is_none_or(|time| time < yesterday),
            latest_run,
            range,
            start: Time(first * width),
            step: width / 1000,
            subjects,
        })
    }
}

async fn series(db: &mut Db, width: i64, first: i64, last: i64) -> Result<Vec<SubjectSummary>> {
    let executions: Vec<(String, i64, i64)> = all!(
        db,
        "SELECT subject, bucket - ?2, sum(count) FROM executions WHERE width = ?1 AND bucket >= ?2 GROUP BY bucket, subject",
        width,
        first
    )?;
    let verdicts: Vec<(String, VerdictColumn, i64)> = all!(
        db,
        "SELECT subject, verdict, sum(count) FROM executions WHERE width = ? AND bucket >= ? GROUP BY 1, 2",
        width,
        first
    )?;
    // An upload can open a bug after the last execution.
    let progress: Vec<(String, i64, i64, i64)> = all!(
        db,
        "SELECT subject, min(bucket, ?3) - ?2, coverage, bugs FROM progress WHERE width = ?1 AND bucket >= ?2",
        width,
        first,
        last
    )?;

    let mut subjects = BTreeMap::<String, SubjectSummary>::new();
    for (subject, verdict, count) in verdicts {
        let zeros = || vec![0; (last + 1 - first) as usize];
        let series = Series {
            executions: zeros(),
            coverage: zeros(),
            bugs: zeros(),
        };
        let summary = subjects.entry(subject.clone()).or_insert(SubjectSummary {
            subject,
            series,
            ..Default::default()
        });
        summary.verdicts.insert(verdict.0, count);
    }
    for (subject, index, count) in executions {
        subjects
            .entry(subject)
            .and_modify(|summary| summary.series.executions[index as usize] = count);
    }
    for (subject, index, coverage, bugs) in progress {
        subjects
            .entry(subject)
            .and_modify(|SubjectSummary { series, .. }| {
                series.coverage[index as usize] = coverage.max(series.coverage[index as usize]);
                series.bugs[index as usize] += bugs;
            });
    }
    Ok(subjects.into_values().collect())
}
