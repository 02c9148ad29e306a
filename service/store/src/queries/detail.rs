//! Everything about one bug, for its page and for `export`.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, capture_diff_slices, diff_ratio};
use spvtrip_protocol::{Bug, BugId, Build, BuildId, EventId, FindingId, Flaky, SignatureId, Time};
use utoipa::ToSchema;

use super::tasks::{self, TaskRow};
use crate::error::present;
use crate::grouping::life::ReplayResult;
use crate::grouping::order::VersionOrder;
use crate::grouping::signature::Variant;
use crate::tables::events::EventKind;
use crate::tables::findings::{self, StoredFinding};
use crate::tables::{bugs, builds, signatures};
use crate::{Db, Result, Store};

/// A bug with all that is known about it.
#[derive(Serialize, ToSchema)]
pub struct BugDetail {
    #[serde(flatten)]
    pub bug: Bug,
    /// The finding that the reduced input comes from.
    pub original: StoredFinding,
    pub reduced: Option<StoredFinding>,
    /// The one that `original` has comes first.
    pub signatures: Vec<SignatureRow>,
    /// The findings that are kept.
    pub samples: Vec<SampleRow>,
    /// The newest first.
    pub builds: Vec<BuildResult>,
    /// Bugs that may be the same one, the likeliest first.
    pub similar: Vec<Bug>,
    /// The latest first.
    pub history: Vec<EventRow>,
    /// Work on the bug that is not done yet.
    pub tasks: Vec<TaskRow>,
}

impl BugDetail {
    /// The reduced finding, or the original until there is one.
    pub fn smallest(&self) -> &StoredFinding {
        self.reduced.as_ref().unwrap_or(&self.original)
    }
}

/// One of a bug's signatures.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct SignatureRow {
    pub id: SignatureId,
    pub text: String,
    /// Tells apart the bugs that share the text.
    #[serde(deserialize_with = "in_words")]
    pub variant: String,
    pub provisional: bool,
    /// The features left in its reduced module.
    pub trigger: Vec<String>,
    /// Its findings.
    pub count: i64,
    /// How many of those were counted here because they are most like it, and were not tested.
    pub alike: i64,
    /// Findings with this provisional text that wait to be placed, or did not fail again.
    pub unplaced: i64,
}

fn in_words<'de, D: serde::Deserializer<'de>>(variant: D) -> Result<String, D::Error> {
    Ok(Variant::deserialize(variant)?.to_string())
}

/// A finding that is kept, in short.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct SampleRow {
    pub id: FindingId,
    pub signature: SignatureId,
    /// It is the one that its signature's reduced input comes from.
    pub original: bool,
    pub at: Time,
    pub bytes: i64,
    pub instructions: Option<i64>,
    pub summary: String,
    pub origin: String,
}

/// What one build does with a bug.
#[derive(Serialize, ToSchema)]
pub struct BuildResult {
    pub build: Build,
    /// The worst among the bug's signatures.
    pub result: ReplayResult,
    /// How often fuzzing hit the bug on this build.
    pub findings: i64,
    /// Set if a replay failed in some runs only.
    pub flaky: Option<Flaky>,
}

/// An entry in a bug's history.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct EventRow {
    pub id: EventId,
    pub at: Time,
    /// Who did it, unless the service did.
    pub person: Option<String>,
    pub kind: EventKind,
    pub text: String,
    pub undoable: bool,
}

impl Store {
    pub async fn finding(&self, id: FindingId) -> Result<StoredFinding> {
        findings::get(&mut *self.read().await?, id).await
    }

    /// The bug with this number, or the one that it was merged into.
    pub async fn bug(&self, id: BugId) -> Result<BugDetail> {
        let mut db = self.read().await?;
        let bug = bugs::get(&mut db, id).await?;
        let lead = bugs::lead(&mut db, bug.id).await?;
        let lead = signatures::get(&mut db, lead).await?;
        let reduced = match lead.reduced {
            Some(id) => Some(findings::get(&mut db, id).await?),
            None => None,
        };
        Ok(BugDetail {
            original: findings::get(&mut db, present(lead.original)?).await?,
            reduced,
            signatures: all!(
                db,
                r#"SELECT id, text, variant, provisional, coalesce(features, '[]') AS "trigger", count, alike,
                       coalesce((SELECT count FROM signatures
                           WHERE (subject, text, variant) = (s.subject, s.text, 'plain') AND bug IS NULL), 0) AS unplaced
                   FROM signatures s WHERE bug = ? ORDER BY id = ? DESC, id"#,
                bug.id,
                lead.id
            )?,
            samples: all!(
                db,
                "SELECT f.id, signature, f.id = original AS original, at, length(input) AS bytes, instructions, summary, origin
                 FROM signatures s JOIN findings f ON signature = s.id
                 WHERE bug = ? AND NOT f.reduced ORDER BY size, f.id LIMIT 100",
                bug.id
            )?,
            builds: matrix(&mut db, bug.id).await?,
            similar: similar(&mut db, &bug, &lead.text).await?,
            history: all!(
                db,
                "SELECT id, at, person, kind, text, standing_before IS NOT NULL
                    OR EXISTS (SELECT 1 FROM moves WHERE event = id AND undone_by IS NULL) AS undoable
                FROM events WHERE bug = ? ORDER BY id DESC",
                bug.id
            )?,
            tasks: tasks::of_bug(&mut db, bug.id).await?,
            bug,
        })
    }
}

async fn matrix(db: &mut Db, bug: BugId) -> Result<Vec<BuildResult>> {
    type Row = (
        Reverse<VersionOrder>,
        BuildId,
        ReplayResult,
        i64,
        Option<u32>,
        Option<u32>,
    );
    let sql = "SELECT version_order, build, result, findings, failures, runs FROM (
         SELECT build, result, findings, r.failures, r.runs
         FROM signatures s JOIN results r ON signature = s.id WHERE bug = ?1
         UNION ALL
         SELECT build, 'waiting', 0, NULL, NULL
         FROM signatures s JOIN tasks ON signature = s.id WHERE bug = ?1 AND kind = 'replay'
     ) JOIN builds ON id = build ";
    let mut rows: Vec<Row> = all!(db, sql, bug)?;
    // The newest build first, and the worst result first among each build's rows.
    rows.sort_by_key(|row| (row.0, row.1, row.2));
    let mut matrix = Vec::new();
    for rows in rows.chunk_by(|one, other| one.1 == other.1) {
        let (_, build, result, _, failures, runs) = rows[0];
        let flaky = failures
            .zip(runs)
            .map(|(failures, runs)| Flaky { failures, runs });
        matrix.push(BuildResult {
            build: builds::get(db, build).await?.into(),
            result,
            findings: rows.iter().map(|row| row.3).sum(),
            flaky: flaky.filter(|flaky| (1..flaky.runs).contains(&flaky.failures)),
        });
    }
    Ok(matrix)
}

/// Candidates are the neighbours in two indexes, so their number does not grow with the database:
/// the subject's signatures, and the titles of all subjects.
async fn similar(db: &mut Db, bug: &Bug, signature: &str) -> Result<Vec<Bug>> {
    let sql = "SELECT * FROM bugs WHERE merged_into IS NULL AND id != ?1 AND id IN (
         SELECT * FROM (SELECT bug FROM signatures WHERE subject = ?2 AND text >= ?3 ORDER BY text LIMIT 10)
         UNION SELECT * FROM (SELECT bug FROM signatures WHERE subject = ?2 AND text < ?3 ORDER BY text DESC LIMIT 10)
         UNION SELECT * FROM (SELECT id FROM bugs WHERE title >= ?4 ORDER BY title LIMIT 10)
         UNION SELECT * FROM (SELECT id FROM bugs WHERE title < ?4 ORDER BY title DESC LIMIT 10))";
    let candidates: Vec<Bug> = all!(db, sql, bug.id, &bug.subject, signature, &bug.title)?;
    fn words(title: &str) -> Vec<&str> {
        let words = title.split(|c: char| !c.is_alphanumeric());
        words
            .filter(|word| word.contains(char::is_alphabetic))
            .take(60)
            .collect()
    }
    let own = words(&bug.title);
    let likeness = |other: &Bug| {
        let other = words(&other.title);
        let edits = capture_diff_slices(Algorithm::Myers, &own, &other);
        diff_ratio(&edits, own.len(), other.len())
    };
    let mut scored: Vec<_> = candidates
        .into_iter()
        .map(|it| (likeness(&it), it))
        .collect();
    scored.retain(|(likeness, _)| *likeness >= 0.6);
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    Ok(scored.into_iter().take(5).map(|(_, bug)| bug).collect())
}
