//! Failures that never happened again. They are only shown.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{Finding, Time};
use spvtrip_verdict::VerdictKind;
use utoipa::ToSchema;

use crate::grouping::filing::Source;
use crate::sql::Json;
use crate::{Db, Error, Result, Store, limits};

/// How many of the latest are kept.
const KEPT: i64 = 100;

/// A failure that did not happen again when its input was run again.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Unconfirmed {
    pub id: i64,
    pub subject: String,
    /// The version of the build that ran.
    pub version: String,
    #[schema(value_type = String)]
    pub verdict: VerdictKind,
    pub summary: String,
    /// Where the input came from.
    pub origin: String,
    pub at: Time,
}

pub(crate) async fn add(db: &mut Db, source: &Source, finding: &Finding) -> Result<()> {
    let sql = "INSERT INTO unconfirmed (build, at, verdict, summary, origin, finding) VALUES (?1, ?2, ?3, ?4, ?5, ?6);
        DELETE FROM unconfirmed WHERE id <= last_insert_rowid() - ?7";
    let [summary, origin] = [&finding.outcome.summary, &finding.origin].map(|it| limits::line(it));
    let (build, kind) = (source.build.id, finding.outcome.verdict);
    execute!(
        db,
        sql,
        build,
        source.at,
        kind,
        summary,
        origin,
        Json(finding),
        KEPT
    )?;
    Ok(())
}

/// The latest first.
pub(crate) async fn since(db: &mut Db, time: Time) -> Result<Vec<Unconfirmed>> {
    let sql = "SELECT u.id, subject, version, verdict, summary, origin, at
        FROM unconfirmed u JOIN builds b ON b.id = build WHERE at > ? ORDER BY u.id DESC";
    Ok(all!(db, sql, time)?)
}

impl Store {
    pub async fn unconfirmed(&self) -> Result<Vec<Unconfirmed>> {
        since(&mut *self.read().await?, Time(0)).await
    }

    pub async fn unconfirmed_finding(&self, id: i64) -> Result<Finding> {
        let found: Option<(Finding,)> = first!(
            self.read().await?,
            "SELECT finding FROM unconfirmed WHERE id = ?",
            id
        )?;
        Ok(found
            .ok_or_else(|| Error::NotFound(format!("unconfirmed finding {id}")))?
            .0)
    }
}
