//! Work over time.
//!
//! Each figure is added to one bucket of each range's width, so that a plot reads the same number of
//! rows after a minute and after a year.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{Tally, Time};
use strum::VariantArray;
use utoipa::ToSchema;

use crate::sql::Json;
use crate::{Db, Result};

pub(crate) const BUCKETS: i64 = 120;

/// How far back the plots go.
#[derive(
    Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, VariantArray, strum::Display,
)]
pub enum Range {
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
    pub(crate) fn width(self) -> i64 {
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

pub(crate) async fn count_tally(db: &mut Db, tally: &Tally, at: Time) -> Result<()> {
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

/// Adds a bug to the plot of bugs found or, with -1, takes it out.
pub(crate) async fn count_bug(db: &mut Db, subject: &str, at: Time, change: i64) -> Result<()> {
    count_progress(db, subject, at, 0, change).await
}

async fn count_progress(
    db: &mut Db,
    subject: &str,
    at: Time,
    coverage: u32,
    bugs: i64,
) -> Result<()> {
    let sql = "INSERT INTO progress SELECT value, ?1 / value, ?2, ?3, max(?4, 0) FROM json_each(?5) WHERE TRUE
     ON CONFLICT DO UPDATE SET coverage = max(coverage, excluded.coverage), bugs = max(bugs + ?4, 0)";
    execute!(db, sql, at, subject, coverage, bugs, Range::widths())?;
    Ok(())
}

/// The buckets that the plots span. Uploads open bugs with no work, and one after the last work is
/// shown with that.
pub(crate) async fn plotted(db: &mut Db, range: Range) -> Result<Option<(i64, i64)>> {
    let sql = "SELECT (SELECT min(bucket) FROM progress WHERE width = ?1 AND bugs > 0),
        (SELECT max(bucket) FROM progress WHERE width = ?1)";
    let (first, last): (Option<i64>, Option<i64>) = one!(db, sql, range.width())?;
    Ok(match extent(db, range).await? {
        Some((start, end)) => Some((start.min(first.unwrap_or(start)), end)),
        None => first.zip(last),
    })
}

/// The first and last bucket that have any work.
async fn extent(db: &mut Db, range: Range) -> Result<Option<(i64, i64)>> {
    let sql = "SELECT (SELECT min(bucket) FROM executions WHERE width = ?1), (SELECT max(bucket) FROM executions WHERE width = ?1)";
    let (first, last): (Option<i64>, Option<i64>) = one!(db, sql, range.width())?;
    Ok(first.zip(last))
}

/// Keeps one bucket more than a plot shows, by which the overview knows that there was more.
pub(crate) async fn prune(db: &mut Db, oldest: Time) -> Result<()> {
    for &range in Range::VARIANTS {
        let width = range.width();
        let Some((_, last)) = extent(db, range).await? else {
            continue;
        };
        let sql = "SELECT max(bucket) FROM executions WHERE width = ? AND bucket <= ?";
        let before: Option<i64> = one!(db, sql, width, last - BUCKETS)?;
        let first = before.unwrap_or(last - BUCKETS).max(oldest.0 / width);
        let sql = "DELETE FROM executions WHERE width = ? AND bucket < ?";
        execute!(db, sql, width, first)?;
        let sql = "DELETE FROM progress WHERE width = ?1 AND bucket < max(?3, coalesce(
            (SELECT max(bucket) FROM progress WHERE width = ?1 AND bucket <= ?2 AND bugs > 0), ?2))
            OR width = ?1 AND bucket <= ?2 AND bugs = 0";
        execute!(db, sql, width, last - BUCKETS, oldest.0 / width)?;
    }
    Ok(())
}
