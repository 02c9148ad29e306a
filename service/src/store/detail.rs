//! Everything about one bug, for its page and for `export`.

use std::path::Path;

use serde::Serialize;
use similar::TextDiff;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::open::block_on;
use super::queue::{self, TaskRow};
use super::tasks::part;
use super::{
    Access, Db, EventKind, ReplayResult, Result, Store, StoredFinding, Time, bugs, builds,
    findings, signatures,
};
use crate::protocol::{Bug, Build, Finding, Flaky};

/// A bug with all that is known about it.
#[derive(Serialize, ToSchema)]
pub(crate) struct BugDetail {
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

/// One of a bug's signatures.
#[derive(Serialize, ToSchema, FromRow)]
pub(crate) struct SignatureRow {
    pub id: i64,
    pub text: String,
    /// Tells apart the bugs that share the text.
    pub variant: String,
    pub provisional: bool,
    /// The features left in its reduced module.
    #[sqlx(json)]
    pub trigger: Vec<String>,
    /// Its findings.
    pub count: i64,
    /// Findings with this provisional text that were counted, but not placed in any bug.
    pub unplaced: i64,
}

/// A finding that is kept, in short.
#[derive(Serialize, ToSchema, FromRow)]
pub(crate) struct SampleRow {
    pub id: i64,
    pub signature: i64,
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
pub(crate) struct BuildResult {
    pub build: Build,
    /// The worst among the bug's signatures.
    pub result: ReplayResult,
    /// How often fuzzing hit the bug on this build.
    pub findings: i64,
    /// Set if a replay failed in some runs only.
    pub flaky: Option<Flaky>,
}

/// An entry in a bug's history.
#[derive(Serialize, ToSchema, FromRow)]
pub(crate) struct EventRow {
    pub id: i64,
    pub at: Time,
    /// Who did it, unless the service did.
    pub person: Option<String>,
    pub kind: EventKind,
    pub text: String,
    pub undoable: bool,
}

impl Store {
    /// The bug with this number, or the one that it was merged into.
    pub(crate) async fn bug(&self, id: i64) -> Result<BugDetail> {
        let mut db = self.read().await?;
        let bug = bugs::get(&mut db, id).await?;
        let lead = bugs::lead(&mut db, bug.id).await?;
        let lead = signatures::get(&mut db, lead).await?;
        let reduced = match lead.reduced {
            Some(id) => Some(findings::get(&mut db, id).await?),
            None => None,
        };
        Ok(BugDetail {
            original: findings::get(&mut db, part(lead.original)?).await?,
            reduced,
            signatures: all!(
                db,
                r#"SELECT id, text, variant, provisional, coalesce(features, '[]') AS "trigger", count,
                       coalesce((SELECT count FROM signatures
                           WHERE (subject, text, variant) = (s.subject, s.text, '') AND bug IS NULL), 0) AS unplaced
                   FROM signatures s WHERE bug = ? ORDER BY id = ? DESC, id"#,
                bug.id,
                lead.id
            )?,
            samples: all!(
                db,
                "SELECT f.id, signature, f.id = original AS original, at, size AS bytes, instructions, summary, origin
                 FROM signatures s JOIN findings f ON signature = s.id
                 WHERE bug = ? AND NOT f.reduced ORDER BY size, f.id LIMIT 100",
                bug.id
            )?,
            builds: matrix(&mut db, bug.id).await?,
            similar: similar(&mut db, &bug, &lead.text).await?,
            history: all!(
                db,
                "SELECT id, at, person, kind, text, undo IS NOT NULL AS undoable FROM events WHERE bug = ? ORDER BY id DESC",
                bug.id
            )?,
            tasks: queue::of_bug(&mut db, bug.id).await?,
            bug,
        })
    }
}

async fn matrix(db: &mut Db, bug: i64) -> Result<Vec<BuildResult>> {
    type Row = (i64, ReplayResult, i64, Option<u32>, Option<u32>);
    let rows: Vec<Row> = all!(
        db,
        "SELECT build, result, findings, failures, runs FROM (
             SELECT build, result, findings, r.failures, r.runs
             FROM signatures s JOIN results r ON signature = s.id WHERE bug = ?1
             UNION ALL
             SELECT build, 'waiting', 0, NULL, NULL
             FROM signatures s JOIN tasks ON signature = s.id WHERE bug = ?1 AND kind = 'replay'
         ) JOIN builds ON id = build ORDER BY age DESC, build",
        bug
    )?;
    let mut matrix = Vec::new();
    for rows in rows.chunk_by(|one, other| one.0 == other.0) {
        let Some(&(build, result, _, failures, runs)) = rows.iter().min_by_key(|row| row.1) else {
            continue;
        };
        let flaky = failures
            .zip(runs)
            .map(|(failures, runs)| Flaky { failures, runs });
        matrix.push(BuildResult {
            build: builds::get(db, build).await?.into(),
            result,
            findings: rows.iter().map(|row| row.2).sum(),
            flaky: flaky.filter(|flaky| (1..flaky.runs).contains(&flaky.failures)),
        });
    }
    Ok(matrix)
}

/// Candidates are the neighbours in two indexes, so their number does not grow with the database:
/// the subject's signatures, and the titles of all subjects.
async fn similar(db: &mut Db, bug: &Bug, signature: &str) -> Result<Vec<Bug>> {
    let candidates: Vec<Bug> = all!(
        db,
        "SELECT * FROM bugs WHERE merged_into IS NULL AND id != ?1 AND id IN (
             SELECT * FROM (SELECT bug FROM signatures WHERE subject = ?2 AND text >= ?3 ORDER BY text LIMIT 10)
             UNION SELECT * FROM (SELECT bug FROM signatures WHERE subject = ?2 AND text < ?3 ORDER BY text DESC LIMIT 10)
             UNION SELECT * FROM (SELECT id FROM bugs WHERE title >= ?4 ORDER BY title LIMIT 10)
             UNION SELECT * FROM (SELECT id FROM bugs WHERE title < ?4 ORDER BY title DESC LIMIT 10))",
        bug.id,
        &bug.subject,
        signature,
        &bug.title
    )?;
    fn words(title: &str) -> Vec<&str> {
        let words = title.split(|c: char| !c.is_alphanumeric());
        words
            .filter(|word| word.contains(char::is_alphabetic))
            .take(60)
            .collect()
    }
    let own = words(&bug.title);
    let mut scored: Vec<(f32, Bug)> = candidates
        .into_iter()
        .map(|other| {
            (
                TextDiff::from_slices(&own, &words(&other.title)).ratio(),
                other,
            )
        })
        .filter(|(likeness, _)| *likeness >= 0.6)
        .collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    Ok(scored.into_iter().take(5).map(|(_, bug)| bug).collect())
}

/// What a report about a bug is made from.
pub(crate) struct Dossier {
    pub bug: Bug,
    pub signature: String,
    /// The build that gave `original`.
    pub build: Build,
    pub original: Finding,
    pub reduced: Option<Finding>,
    pub trigger: Vec<String>,
    pub builds: Vec<BuildResult>,
}

impl From<BugDetail> for Dossier {
    fn from(detail: BugDetail) -> Self {
        let BugDetail {
            bug,
            original,
            reduced,
            signatures,
            builds,
            ..
        } = detail;
        Self {
            bug,
            signature: original.finding.outcome.signature.clone(),
            build: original.build,
            original: original.finding,
            reduced: reduced.map(|reduced| reduced.finding),
            trigger: signatures
                .into_iter()
                .next()
                .map(|lead| lead.trigger)
                .unwrap_or_default(),
            builds,
        }
    }
}

/// Reads one bug from a database, which a service may have open.
pub(crate) fn dossier(database: &Path, bug: i64) -> anyhow::Result<Dossier> {
    block_on(database, Access::Read, async |store| store.bug(bug).await).map(Dossier::from)
}
