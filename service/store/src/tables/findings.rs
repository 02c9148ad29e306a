//! The findings that are kept: a few for each signature, and always its smallest.

use serde::Serialize;
use spvtrip_protocol::{BugId, Build, Finding, FindingId, Input, SignatureId, Time, fitting_log};
use utoipa::ToSchema;

use super::builds;
use crate::error::present;
use crate::grouping::filing::{SAMPLES, Source};
use crate::sql::{Json, decode};
use crate::{Db, Error, Result, limits};

/// A finding that is kept.
#[derive(Serialize, ToSchema)]
pub struct StoredFinding {
    pub id: FindingId,
    /// A provisional finding has no bug until it is placed.
    pub bug: Option<BugId>,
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

pub(crate) async fn get(db: &mut Db, id: FindingId) -> Result<StoredFinding> {
    // From `verdict` on, the columns are an outcome's fields.
    let sql = "SELECT bug, f.reduced, build, at, instructions, origin, format, input, rules,
            verdict, text AS signature, provisional, minor, summary, step, log, notes, output
        FROM findings f JOIN signatures s ON s.id = f.signature WHERE f.id = ?";
    let row = run!(fetch_optional, db, sql, id)?;
    let row = row.ok_or_else(|| Error::NotFound(format!("finding {id}")))?;
    let (bug, reduced, build, at, instructions, origin, format, bytes, rules) = decode(&row)?;
    let input = present(Input::from_parts(format, bytes, rules))?;
    let finding = Finding::new(input, decode(&row)?, origin);
    let build = builds::get(db, build).await?.into();
    Ok(StoredFinding {
        id,
        bug,
        reduced,
        build,
        at,
        instructions,
        finding,
    })
}

pub(crate) async fn input(db: &mut Db, id: FindingId) -> Result<Input> {
    let sql = "SELECT format, input, rules FROM findings WHERE id = ?";
    let (format, bytes, rules) = one!(db, sql, id)?;
    present(Input::from_parts(format, bytes, rules))
}

/// Where a stored finding came from.
pub(crate) async fn source(db: &mut Db, id: FindingId) -> Result<Source> {
    let sql = "SELECT build, (SELECT id FROM runs WHERE id = run), at FROM findings WHERE id = ?";
    let (build, run, at) = one!(db, sql, id)?;
    let task = Source::task(builds::get(db, build).await?);
    Ok(Source { run, at, ..task })
}

pub(crate) async fn add(
    db: &mut Db,
    signature: SignatureId,
    source: &Source,
    finding: &Finding,
    reduced: bool,
) -> Result<FindingId> {
    let Finding {
        input,
        outcome,
        origin,
        ..
    } = finding;
    Ok(one!(
        db,
        "INSERT INTO findings (signature, reduced, build, run, at, size, instructions, format, rules, input,
            verdict, minor, step, summary, origin, output, log, notes)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        signature, reduced, source.build.id, source.run, source.at, input.size(), input.instructions(), input.format(),
        input.rules().map(Json), input.to_blob(), outcome.verdict, outcome.minor, limits::line(&outcome.step),
        limits::line(&outcome.summary), limits::line(origin), outcome.output, &*fitting_log(&outcome.log),
        outcome.notes.clone().map(limits::notes).map(Json)
    )?)
}

/// Drops the largest samples beyond the bound, but not the original, the smallest, the newest, or one
/// that waits to be placed.
pub(crate) async fn trim(db: &mut Db, signature: SignatureId) -> Result<()> {
    let sql = "DELETE FROM findings WHERE id IN (
         SELECT f.id FROM findings f JOIN signatures s ON s.id = f.signature
         WHERE s.id = ?1 AND s.bug IS NOT NULL AND NOT f.reduced
             AND NOT EXISTS (SELECT 1 FROM tasks WHERE finding = f.id AND kind = 'place')
         ORDER BY f.id IS s.original DESC,
             f.id = (SELECT max(id) FROM findings WHERE signature = ?1 AND NOT reduced) DESC, f.size
         LIMIT -1 OFFSET ?2)";
    execute!(db, sql, signature, SAMPLES)?;
    let sql = "UPDATE signatures
        SET (samples, smallest) = (SELECT count(*), min(size) FROM findings WHERE signature = ?1 AND NOT reduced)
        WHERE id = ?1";
    execute!(db, sql, signature)?;
    Ok(())
}

/// Drops the input of a provisional finding that will not be placed. It stays counted.
pub(crate) async fn drop_unplaced(
    db: &mut Db,
    signature: SignatureId,
    id: FindingId,
) -> Result<()> {
    let sql = "DELETE FROM findings WHERE id = ? AND (SELECT bug IS NULL FROM signatures WHERE id = signature)";
    execute!(db, sql, id)?;
    trim(db, signature).await
}
