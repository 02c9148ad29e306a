//! A bug's row, which sums up its signatures.

use spvtrip_oracle::VerdictKind;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row};
use strum::VariantArray;

use super::sql::VerdictColumn;
use super::{Db, Error, Result, Time};
use crate::protocol::{Bug, Flaky};

impl FromRow<'_, SqliteRow> for Bug {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        let failures: Option<u32> = row.try_get("failures")?;
        Ok(Self {
            id: row.try_get("id")?,
            subject: row.try_get("subject")?,
            verdict: row.try_get::<VerdictColumn, _>("verdict")?.0,
            title: row.try_get("title")?,
            state: row.try_get("state")?,
            count: row.try_get("count")?,
            instructions: row.try_get("instructions")?,
            minor: row.try_get("minor")?,
            link: row.try_get("link")?,
            flaky: failures
                .zip(row.try_get("runs")?)
                .map(|(failures, runs)| Flaky { failures, runs }),
            first_seen: row.try_get::<Time, _>("first_seen")?.into(),
            last_seen: row.try_get::<Time, _>("last_seen")?.into(),
        })
    }
}

/// The bug with this number, or the one that it was merged into.
pub(super) async fn get(db: &mut Db, id: i64) -> Result<Bug> {
    let bug = first!(
        db,
        "WITH RECURSIVE chain (id) AS (SELECT ? UNION SELECT merged_into FROM bugs JOIN chain USING (id))
         SELECT bugs.* FROM chain JOIN bugs USING (id) WHERE merged_into IS NULL",
        id
    )?;
    bug.ok_or_else(|| Error::NotFound(format!("bug {id}")))
}

/// The signature that stands for a bug: the one with the smallest reduced input, else the first.
pub(super) async fn lead(db: &mut Db, bug: i64) -> Result<i64> {
    let (id,) = one!(
        db,
        "SELECT s.id FROM signatures s LEFT JOIN findings f ON f.id = s.reduced
         WHERE bug = ? AND original IS NOT NULL ORDER BY f.size NULLS LAST, s.id LIMIT 1",
        bug
    )?;
    Ok(id)
}

/// Derives a bug's columns from its signatures again.
pub(super) async fn refresh(db: &mut Db, bug: i64) -> Result<()> {
    let lead = lead(db, bug).await?;
    type Lead = (VerdictColumn, bool, String, Json<Vec<String>>, Option<i64>);
    let (VerdictColumn(verdict), minor, summary, Json(trigger), instructions): Lead = one!(
        db,
        "SELECT verdict, minor, iif(summary = '', text, summary),
             coalesce(iif(provisional, features, NULL), '[]'), iif(f.reduced, instructions, NULL)
         FROM signatures s JOIN findings f ON f.id = coalesce(s.reduced, s.original) WHERE s.id = ?",
        lead
    )?;
    // The bugs behind a provisional signature have much the same summary, and differ in this.
    let title = match &*trigger {
        [] => summary,
        [one, two, three, _, ..] => format!("with {one}, {two}, {three} and more: {summary}"),
        features => format!("with {}: {summary}", features.join(", ")),
    };
    execute!(
        db,
        "UPDATE bugs SET verdict = ?1, minor = ?2, gravity = ?3, title = ?4, instructions = ?5,
             (failures, runs) = (SELECT failures, runs FROM signatures WHERE id = ?6),
             (count, first_seen, last_seen, words) = (
                 SELECT sum(count), min(first_seen), max(last_seen),
                     concat_ws(' ', bugs.subject, ?1, ?4, group_concat(concat_ws(' ', text, features), ' '))
                 FROM signatures WHERE bug = ?7)
         WHERE id = ?7",
        verdict.to_string(),
        minor,
        gravity(verdict, minor),
        title,
        instructions,
        lead,
        bug
    )?;
    Ok(())
}

/// Lower is graver. A lost hint comes after everything but a refusal.
fn gravity(verdict: VerdictKind, minor: bool) -> i64 {
    let rank = |kind| {
        2 * VerdictKind::VARIANTS
            .iter()
            .take_while(|&&other| other != kind)
            .count() as i64
    };
    if minor {
        rank(VerdictKind::RejectsValid) - 1
    } else {
        rank(verdict)
    }
}
