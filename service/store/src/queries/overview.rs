//! The overview: what is new, and the plots of work over time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{Bug, BugId, State, Time};
use spvtrip_verdict::VerdictKind;
use utoipa::{IntoParams, ToSchema};

use super::farm::{self, RunRow, WorkerRow};
use super::list::{self, BugCount};
use crate::sql::Json;
use crate::tables::activity::{BUCKETS, Range, plotted};
use crate::tables::unconfirmed::{self, Unconfirmed};
use crate::{Db, Result, Store};

pub(crate) const DAY: Duration = Duration::from_hours(24);
/// Counts that could take long stop here.
const COUNTED: i64 = 500;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OverviewQuery {
    /// By default the shortest that shows all the work so far, and `24h` at most.
    #[param(inline)]
    pub range: Option<Range>,
}

/// What is new, and how the work has gone.
#[derive(Serialize, ToSchema)]
pub struct Overview {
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
    /// The workers that did not end well in the runs of the last 24 hours: the latest five. A later
    /// run of the same name takes an earlier one's place.
    pub troubled: Vec<WorkerRow>,
    /// How many there are.
    pub troubled_count: usize,
    /// The failures of the last 24 hours that never happened again, the latest first.
    pub unconfirmed: Vec<Unconfirmed>,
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
pub struct SubjectSummary {
    pub subject: String,
    /// Its active bugs, from any time.
    pub active: i64,
    #[schema(value_type = BTreeMap<String, i64>)]
    pub verdicts: BTreeMap<VerdictKind, i64>,
    pub series: Series,
}

/// One number for each step.
#[derive(Default, Serialize, ToSchema)]
pub struct Series {
    pub executions: Vec<i64>,
    /// The highest that a worker reported, or 0.
    pub coverage: Vec<i64>,
    /// Bugs that were opened, less those that have been merged into others.
    pub bugs: Vec<i64>,
}

async fn fitting_range(db: &mut Db) -> Result<Range> {
    for range in [Range::Minutes, Range::Hours] {
        if plotted(db, range)
            .await?
            .is_none_or(|(first, last)| last - first < BUCKETS)
        {
            return Ok(range);
        }
    }
    Ok(Range::Day)
}

impl Store {
    pub async fn overview(&self, query: &OverviewQuery) -> Result<Overview> {
        let mut db = self.read().await?;
        let yesterday = Time::now() - DAY;
        let range = match query.range {
            Some(range) => range,
            None => fitting_range(&mut db).await?,
        };
        let width = range.width();
        let now = Time::now().0 / width;
        let (first, last) = plotted(&mut db, range).await?.unwrap_or((now, now));
        // The bucket before the first work is the plots' zero.
        let first = (first - 1).max(last + 1 - BUCKETS);
        let counts = list::counts(&mut db).await?;
        let mut subjects = series(&mut db, &counts, width, first, last).await?;
        let count = |which: &dyn Fn(&BugCount) -> bool| {
            let active = counts.iter().filter(|it| it.state.is_active() && which(it));
            active.map(|it| it.bugs).sum()
        };
        for summary in &mut subjects {
            summary.active = count(&|it| it.subject == summary.subject);
        }
        let sql = "SELECT id FROM bugs WHERE news_at > ? AND merged_into IS NULL AND NOT gap AND state IN ('open', 'reported', 'regressed')
            ORDER BY news_at DESC LIMIT ?";
        let news: Vec<BugId> = all!(db, sql, yesterday, COUNTED)?;
        let sql = "SELECT count(*) FROM (SELECT 1 FROM tasks WHERE parked = TRUE LIMIT ?)";
        let parked = one!(db, sql, COUNTED)?;
        let latest_run = farm::latest_run(&mut db).await?;
        let last_work = farm::last_work(&mut db).await?;
        let mut troubled = farm::troubled(&mut db, yesterday).await?;
        let troubled_count = troubled.len();
        troubled.truncate(5);
        let sql = "SELECT * FROM bugs WHERE id IN (SELECT value FROM json_each(?))
            ORDER BY state != 'regressed', gravity, id DESC LIMIT 8";
        Ok(Overview {
            news: all!(db, sql, Json(&news))?,
            news_count: news.len() as i64,
            active: count(&|_| true),
            regressed: count(&|it| it.state == State::Regressed),
            parked,
            idle: latest_run
                .as_ref()
                .is_some_and(|run| run.health != farm::Health::Working)
                && last_work.is_none_or(|time| time < yesterday),
            latest_run,
            troubled,
            troubled_count,
            unconfirmed: unconfirmed::since(&mut db, yesterday).await?,
            range,
            start: Time(first * width),
            step: width / 1000,
            subjects,
        })
    }
}

/// A subject is listed for its work or its bugs, since uploads bring bugs without work.
async fn series(
    db: &mut Db,
    counts: &[BugCount],
    width: i64,
    first: i64,
    last: i64,
) -> Result<Vec<SubjectSummary>> {
    let sql = "SELECT subject, bucket - ?2, sum(count) FROM executions WHERE width = ?1 AND bucket >= ?2 GROUP BY bucket, subject";
    let executions: Vec<(String, usize, i64)> = all!(db, sql, width, first)?;
    let sql = "SELECT subject, verdict, sum(count) FROM executions WHERE width = ? AND bucket >= ? GROUP BY 1, 2";
    let verdicts: Vec<(String, VerdictKind, i64)> = all!(db, sql, width, first)?;
    // An upload can open a bug after the last execution.
    let sql = "SELECT subject, min(bucket, ?3) - ?2, coverage, bugs FROM progress WHERE width = ?1 AND bucket >= ?2";
    let progress: Vec<(String, usize, i64, i64)> = all!(db, sql, width, first, last)?;

    let worked = verdicts.iter().map(|row| &row.0);
    let found = progress.iter().filter(|row| row.3 > 0).map(|row| &row.0);
    let active = counts
        .iter()
        .filter(|it| it.state.is_active())
        .map(|it| &it.subject);
    let mut subjects = BTreeMap::<String, SubjectSummary>::new();
    for subject in worked.chain(found).chain(active).collect::<BTreeSet<_>>() {
        let zeros = || vec![0; (last + 1 - first) as usize];
        let series = Series {
            executions: zeros(),
            coverage: zeros(),
            bugs: zeros(),
        };
        let summary = SubjectSummary {
            subject: subject.clone(),
            series,
            ..Default::default()
        };
        subjects.insert(subject.clone(), summary);
    }
    for (subject, verdict, count) in verdicts {
        if let Some(summary) = subjects.get_mut(&subject) {
            summary.verdicts.insert(verdict, count);
        }
    }
    for (subject, index, count) in executions {
        if let Some(summary) = subjects.get_mut(&subject) {
            summary.series.executions[index] = count;
        }
    }
    for (subject, index, coverage, bugs) in progress {
        if let Some(SubjectSummary { series, .. }) = subjects.get_mut(&subject) {
            series.coverage[index] = coverage.max(series.coverage[index]);
            series.bugs[index] += bugs;
        }
    }
    Ok(subjects.into_values().collect())
}
