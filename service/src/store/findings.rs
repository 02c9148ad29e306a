//! The findings that are kept: a few for each signature, and always its smallest.

use serde::Serialize;
use spvtrip_codec::stream::instruction_count;
use spvtrip_oracle::{TargetEnv, VerdictKind};
use sqlx::FromRow;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::filing::Source;
use super::sql::VerdictColumn;
use super::{Db, Error, Result, Store, Time, builds, limits};
use crate::protocol::{Blob, Build, CompactCase, Finding, Input, Outcome, Rules};

/// How many findings a signature keeps, besides its reduced input.
pub(super) const SAMPLES: i64 = 5;

/// A finding that is kept.
#[derive(Serialize, ToSchema)]
pub(crate) struct StoredFinding {
    pub id: i64,
    /// A provisional finding has no bug until it is placed.
    pub bug: Option<i64>,
    /// It is the result of shrinking.
    pub reduced: bool,
    /// The build that failed.
    pub build: Build,
    pub at: Time,
    /// The size of the input, if it is a module.
    pub instructions: Option<i64>,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(FromRow)]
struct Row {
    bug: Option<i64>,
    text: String,
    provisional: bool,
    reduced: bool,
    build: i64,
    at: Time,
    instructions: Option<i64>,
    #[sqlx(try_from = "VerdictColumn")]
    verdict: VerdictKind,
    minor: bool,
    step: String,
    summary: String,
    origin: String,
    rules: Option<Json<Rules>>,
    input: Vec<u8>,
    output: Option<Vec<u8>>,
    log: String,
}

pub(super) async fn get(db: &mut Db, id: i64) -> Result<StoredFinding> {
    let row: Option<Row> = first!(
        db,
        "SELECT f.*, bug, text, provisional FROM findings f JOIN signatures s ON s.id = signature WHERE f.id = ?",
        id
    )?;
    let row = row.ok_or_else(|| Error::NotFound(format!("finding {id}")))?;
    let input = match row.rules {
        Some(Json(Rules {
            env,
            options,
            broken,
        })) => {
            let spv = Blob(row.input);
            let env = env.unwrap_or_else(|| TargetEnv::of(&spv.words()));
            Input::Module(
                CompactCase {
                    spv,
                    env,
                    options,
                    broken,
                }
                .into(),
            )
        }
        None => Input::Bytes(Blob(row.input)),
    };
    let outcome = Outcome {
        verdict: row.verdict,
        signature: row.text,
        provisional: row.provisional,
        minor: row.minor,
        summary: row.summary,
        step: row.step,
        log: row.log,
        output: row.output.map(Blob),
    };
    Ok(StoredFinding {
        id,
        bug: row.bug,
        reduced: row.reduced,
        build: builds::get(db, row.build).await?.into(),
        at: row.at,
        instructions: row.instructions,
        finding: Finding {
            input,
            outcome,
            origin: row.origin,
        },
    })
}

/// Where a stored finding came from.
pub(super) async fn source(db: &mut Db, id: i64) -> Result<Source> {
    let (build, run, at) = one!(
        db,
        "SELECT build, (SELECT id FROM runs WHERE id = run), at FROM findings WHERE id = ?",
        id
    )?;
    Ok(Source {
        build: builds::get(db, build).await?,
        run,
        at,
        by_hand: false,
    })
}

pub(super) async fn add(
    db: &mut Db,
    signature: i64,
    source: &Source,
    finding: &Finding,
    reduced: bool,
) -> Result<i64> {
    let (bytes, rules, instructions) = match &finding.input {
        Input::Module(case) => {
            let CompactCase {
                spv,
                env,
                options,
                broken,
            } = case.into();
            let instructions = instruction_count(&case.words) as i64;
            (
                spv.0,
                Some(Json(Rules {
                    env: Some(env),
                    options,
                    broken,
                })),
                Some(instructions),
            )
        }
        Input::Bytes(bytes) => (bytes.0.clone(), None, None),
    };
    let outcome = &finding.outcome;
    let (id,) = one!(
        db,
        "INSERT INTO findings (signature, reduced, build, run, at, size, instructions, verdict, minor,
             step, summary, origin, rules, input, output, log)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        signature,
        reduced,
        source.build.id,
        source.run,
        source.at,
        finding.input.size() as i64,
        instructions,
        outcome.verdict.to_string(),
        outcome.minor,
        limits::line(&outcome.step),
        limits::line(&outcome.summary),
        limits::line(&finding.origin),
        rules,
        bytes,
        outcome.output.as_ref().map(|output| &output.0),
        limits::log(&outcome.log).into_owned()
    )?;
    Ok(id)
}

/// Drops the largest samples beyond the bound, but not the original, the smallest or the newest.
/// Gives how many are left, and the size of the smallest.
pub(super) async fn trim(db: &mut Db, signature: i64) -> Result<(i64, Option<i64>)> {
    execute!(
        db,
        "DELETE FROM findings WHERE id IN (
             SELECT f.id FROM findings f JOIN signatures s ON s.id = f.signature
             WHERE s.id = ?1 AND s.bug IS NOT NULL AND NOT f.reduced
             ORDER BY f.id IS s.original DESC,
                 f.id = (SELECT max(id) FROM findings WHERE signature = ?1 AND NOT reduced) DESC, f.size
             LIMIT -1 OFFSET ?2)",
        signature,
        SAMPLES
    )?;
    Ok(one!(
        db,
        "UPDATE signatures SET (samples, smallest) =
             (SELECT count(*), min(size) FROM findings WHERE signature = ?1 AND NOT reduced)
         WHERE id = ?1 RETURNING samples, smallest",
        signature
    )?)
}

impl Store {
    pub(crate) async fn finding(&self, id: i64) -> Result<StoredFinding> {
        get(&mut *self.read().await?, id).await
    }
}
