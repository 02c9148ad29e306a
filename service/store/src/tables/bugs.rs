//! A bug's row, which sums up its signatures.

use spvtrip_protocol::{Bug, BugId, Flaky, SignatureId, State, Time};
use spvtrip_verdict::VerdictKind;

use super::events::{self, EventKind};
use super::{activity, diagnoses, news};
use crate::error::present;
use crate::grouping::life::{BugFacts, Standing};
use crate::grouping::order::StoredBuild;
use crate::grouping::signature::title;
use crate::sql::Json;
use crate::{Db, Error, Result};

/// The bug with this number, or the one that it was merged into.
pub(crate) async fn get(db: &mut Db, id: BugId) -> Result<Bug> {
    let sql = "WITH RECURSIVE chain (id) AS (SELECT ? UNION SELECT merged_into FROM bugs JOIN chain USING (id))
        SELECT bugs.* FROM chain JOIN bugs USING (id) WHERE merged_into IS NULL";
    first!(db, sql, id)?.ok_or_else(|| Error::NotFound(format!("bug {id}")))
}

pub(crate) async fn facts(db: &mut Db, bug: BugId) -> Result<BugFacts> {
    let results = "SELECT signature, build, version_order, result, findings
        FROM signatures s JOIN results ON signature = s.id JOIN builds ON builds.id = build WHERE bug = ?";
    let sql = "SELECT verdict, EXISTS (SELECT 1 FROM events WHERE bug = ?1 AND person IS NOT NULL) FROM bugs WHERE id = ?1";
    let (verdict, is_marked) = one!(db, sql, bug)?;
    Ok(BugFacts {
        id: bug,
        verdict,
        is_marked,
        standing: one!(db, "SELECT * FROM bugs WHERE id = ?", bug)?,
        signatures: all!(db, "SELECT id FROM signatures WHERE bug = ?", bug)?,
        results: all!(db, results, bug)?,
    })
}

/// The signature that stands for a bug: the one with the gravest verdict, and among those one that is
/// reduced, needs no oddity, and is small.
pub(crate) async fn lead(db: &mut Db, bug: BugId) -> Result<SignatureId> {
    let sql = "SELECT minor, verdict, s.reduced IS NULL,
             coalesce((SELECT max(value ->> 'oddity') FROM json_each(diagnosis, '$.cures')), FALSE), iif(s.reduced, size, 0), s.id
         FROM signatures s JOIN findings f ON f.id = coalesce(s.reduced, s.original) LEFT JOIN diagnoses d ON d.signature = s.id
         WHERE bug = ?";
    let rows: Vec<(bool, VerdictKind, bool, bool, usize, SignatureId)> = all!(db, sql, bug)?;
    let rank = |&(minor, verdict, unreduced, odd, size, id): &_| {
        // As in the column `gravity`, a lost hint comes after everything but a refusal.
        (
            verdict == VerdictKind::RejectsValid,
            minor,
            verdict,
            unreduced,
            odd,
            size,
            id,
        )
    };
    present(rows.into_iter().min_by_key(rank).map(|row| row.5))
}

/// Makes a bug of a signature that has an original.
pub(crate) async fn create(db: &mut Db, signature: SignatureId) -> Result<BugId> {
    let sql = "INSERT INTO bugs (subject, verdict, news_at, opened_at, first_seen, last_seen)
        SELECT subject, verdict, ?, at, first_seen, last_seen FROM signatures s JOIN findings f ON f.id = original
        WHERE s.id = ? RETURNING id, subject, opened_at";
    let (bug, subject, at): (_, String, _) = one!(db, sql, Time::now(), signature)?;
    activity::count_bug(db, &subject, at, 1).await?;
    take(db, bug, &[signature]).await?;
    Ok(bug)
}

/// Gives signatures to a bug. The caller refreshes the bug that had them.
pub(crate) async fn take(db: &mut Db, bug: BugId, signatures: &[SignatureId]) -> Result<()> {
    let sql = "UPDATE signatures SET bug = ? WHERE id IN (SELECT value FROM json_each(?))";
    execute!(db, sql, bug, Json(signatures))?;
    refresh(db, bug).await
}

/// Merges a bug away or brings it back, in its runs' counts and in the plot too.
pub(crate) async fn set_merged_into(db: &mut Db, bug: BugId, into: Option<BugId>) -> Result<()> {
    let sql = "SELECT subject, opened_at, merged_into IS NULL FROM bugs WHERE id = ?";
    let (subject, at, counted): (String, _, i64) = one!(db, sql, bug)?;
    execute!(
        db,
        "UPDATE bugs SET merged_into = ? WHERE id = ?",
        into,
        bug
    )?;
    let change = i64::from(into.is_none()) - counted;
    news::recount(db, bug, change).await?;
    activity::count_bug(db, &subject, at, change).await
}

pub(crate) async fn set_standing(db: &mut Db, bug: BugId, to: &Standing) -> Result<()> {
    let sql = "UPDATE bugs SET state = ?, link = ?, reopened_by = ? WHERE id = ?";
    execute!(db, sql, to.state, to.link, to.reopened_by.map(Json), bug)?;
    Ok(())
}

pub(crate) async fn reopen(db: &mut Db, bug: BugId, build: &StoredBuild) -> Result<()> {
    let sql = "UPDATE bugs SET state = ?, reopened_by = NULL, news_at = ? WHERE id = ?";
    execute!(db, sql, State::Regressed, Time::now(), bug)?;
    let text = format!("Regressed in {}", build.label());
    events::record(db, bug, None, EventKind::Regressed, &text).await?;
    Ok(())
}

pub(crate) async fn note_flaky(db: &mut Db, bug: BugId, flaky: Flaky) -> Result<()> {
    let text = format!("Flaky: failed in {} of {} runs", flaky.failures, flaky.runs);
    events::record(db, bug, None, EventKind::Flaky, &text).await?;
    Ok(())
}

/// Derives a bug's columns from its signatures again.
pub(crate) async fn refresh(db: &mut Db, bug: BugId) -> Result<()> {
    let lead = lead(db, bug).await?;
    type Lead = (VerdictKind, bool, String, Vec<String>, Option<String>);
    let sql = "SELECT verdict, minor, iif(summary = '', text, summary), coalesce(iif(provisional, features, NULL), '[]'),
            culprit
        FROM signatures s JOIN findings f ON f.id = coalesce(s.reduced, s.original) WHERE s.id = ?";
    let (verdict, minor, summary, trigger, culprit): Lead = one!(db, sql, lead)?;
    let diagnosis = diagnoses::get(db, lead).await?;
    let oddity = diagnosis.as_ref().and_then(|it| it.oddity());
    let title = match &diagnosis {
        Some(diagnosis) => diagnosis.title.clone(),
        None => title(culprit.as_deref(), summary, &trigger),
    };
    let sql = with_family!(
        "UPDATE bugs SET verdict = ?2, minor = ?3, title = ?4, culprit = ?5, oddity = ?7,
         (flaky, instructions) = (
             SELECT flaky, instructions FROM signatures s LEFT JOIN findings f ON f.id = s.reduced WHERE s.id = ?6),
         (count, first_seen, last_seen, gap, words) = (
             SELECT sum(count), min(first_seen), max(last_seen), min(coalesce(lacks, '[]') != '[]'),
                 concat_ws(' ', bugs.subject, ?2, ?4, ?5,
                     group_concat(concat_ws(' ', text, features, diagnosis ->> 'title'), ' '),
                     (SELECT group_concat(concat_ws(' ', '#' || id, link, ''), '') FROM bugs WHERE id IN family),
                     (SELECT group_concat(text, ' ') FROM events WHERE bug IN family AND kind IN ('triaged', 'noted')))
             FROM signatures LEFT JOIN diagnoses ON signature = id WHERE bug = ?1)
         WHERE id = ?1"
    );
    execute!(db, sql, bug, verdict, minor, title, culprit, lead, oddity)?;
    Ok(())
}
