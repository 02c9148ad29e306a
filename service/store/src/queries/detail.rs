//! Everything about one bug, for its page and for `export`.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{
    Bug, BugId, Build, BuildId, Diagnosis, EventId, FindingId, Flaky, SignatureId, Time,
    split_trigger,
};
use spvtrip_verdict::VerdictKind;
use utoipa::ToSchema;

use super::similar::similar;
use super::tasks::{self, TaskRow};
use crate::error::present;
use crate::grouping::life::ReplayResult;
use crate::grouping::order::VersionOrder;
use crate::grouping::signature::Variant;
use crate::tables::events::EventKind;
use crate::tables::findings::{self, StoredFinding};
use crate::tables::{bugs, builds, diagnoses, signatures};
use crate::{Db, Result, Store};

/// A bug with all that is known about it.
#[derive(Serialize, ToSchema)]
pub struct BugDetail {
    #[serde(flatten)]
    pub bug: Bug,
    /// The finding that the reduced input comes from.
    pub original: StoredFinding,
    pub reduced: Option<StoredFinding>,
    /// What the reduced module's fault is about.
    pub diagnosis: Option<Diagnosis>,
    /// The bugs that were merged into this one, and have a link.
    pub links: Vec<MergedLink>,
    /// The one that `original` has comes first.
    pub signatures: Vec<SignatureRow>,
    /// The findings that are kept.
    pub samples: Vec<SampleRow>,
    /// The newest first.
    pub builds: Vec<BuildResult>,
    /// Bugs that may be the same one, the likeliest first.
    pub similar: Vec<Bug>,
    /// The latest first, with what people did to the bugs that were merged into this one.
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

/// The upstream report of a bug that was merged away.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct MergedLink {
    pub bug: BugId,
    pub link: String,
}

/// One of a bug's signatures, which is a variant of it.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct SignatureRow {
    pub id: SignatureId,
    pub text: String,
    /// Tells apart the bugs that share the text.
    #[serde(deserialize_with = "in_words")]
    pub variant: String,
    pub provisional: bool,
    /// The features left in its reduced module.
    #[serde(deserialize_with = "without_cure")]
    pub trigger: Vec<String>,
    /// Its own title, once it has been diagnosed.
    pub title: Option<String>,
    #[schema(value_type = Option<String>)]
    pub verdict: Option<VerdictKind>,
    /// Its reduced input.
    pub reduced: Option<FindingId>,
    /// What each build does with it, the newest first.
    #[serde(skip_deserializing)]
    pub builds: Vec<BuildResult>,
    /// For a gap, the constructs that the subject lacks.
    pub lacks: Vec<String>,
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

fn without_cure<'de, D: serde::Deserializer<'de>>(trigger: D) -> Result<Vec<String>, D::Error> {
    let (pass, mut names) = split_trigger(&Vec::deserialize(trigger)?);
    names.extend(pass);
    names.sort();
    Ok(names)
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
    /// The bug that it happened to, which may have been merged into this one.
    pub bug: BugId,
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
        let sql = r#"SELECT id, text, variant, provisional, coalesce(features, '[]') AS "trigger", count, alike, reduced,
                 diagnosis ->> 'title' AS title, coalesce(lacks, '[]') AS lacks,
                 (SELECT verdict FROM findings WHERE id = coalesce(s.reduced, original)) AS verdict,
                 coalesce((SELECT count FROM signatures WHERE (subject, text, variant) = (s.subject, s.text, 'plain') AND bug IS NULL), 0) AS unplaced
             FROM signatures s LEFT JOIN diagnoses ON signature = id WHERE bug = ? ORDER BY id = ? DESC, id"#;
        let mut signatures: Vec<SignatureRow> = all!(db, sql, bug.id, lead.id)?;
        for variant in &mut signatures {
            variant.builds = matrix(&mut db, bug.id, Some(variant.id)).await?;
        }
        let links = with_family!(
            "SELECT id AS bug, link FROM bugs WHERE id IN family AND id != ?1 AND link != coalesce(?2, '') ORDER BY id"
        );
        Ok(BugDetail {
            original: findings::get(&mut db, present(lead.original)?).await?,
            reduced,
            diagnosis: diagnoses::get(&mut db, lead.id).await?,
            links: all!(db, links, bug.id, bug.link)?,
            signatures,
            samples: all!(
                db,
                "SELECT f.id, signature, f.id = original AS original, at, length(input) AS bytes, instructions, summary, origin
                 FROM signatures s JOIN findings f ON signature = s.id
                 WHERE bug = ? AND NOT f.reduced ORDER BY size, f.id LIMIT 100",
                bug.id
            )?,
            builds: matrix(&mut db, bug.id, None).await?,
            similar: similar(&mut db, &bug, &lead.text).await?,
            history: all!(
                db,
                with_family!(
                    "SELECT id, bug, at, person, kind, text,
                     bug = ?1 AND (standing_before IS NOT NULL OR EXISTS (SELECT 1 FROM moves WHERE event = id AND undone_by IS NULL)) AS undoable
                     FROM events WHERE bug IN family AND (bug = ?1 OR kind IN ('triaged', 'noted')) ORDER BY id DESC"
                ),
                bug.id
            )?,
            tasks: tasks::of_bug(&mut db, bug.id).await?,
            bug,
        })
    }
}

/// Of the whole bug, or of `only` one of its signatures.
async fn matrix(db: &mut Db, bug: BugId, only: Option<SignatureId>) -> Result<Vec<BuildResult>> {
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
         FROM signatures s JOIN results r ON signature = s.id WHERE bug = ?1 AND s.id = coalesce(?2, s.id)
         UNION ALL
         SELECT build, 'waiting', 0, NULL, NULL
         FROM signatures s JOIN tasks ON signature = s.id WHERE bug = ?1 AND s.id = coalesce(?2, s.id) AND kind = 'replay'
     ) JOIN builds ON id = build ";
    let mut rows: Vec<Row> = all!(db, sql, bug, only)?;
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
