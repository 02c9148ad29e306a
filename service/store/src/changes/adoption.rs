//! Takes in a bug that was reduced and diagnosed elsewhere, without doing that again.

use spvtrip_protocol::{BugId, Build, Finding, FindingId, Shrunk};

use super::{filing, shrinks};
use crate::grouping::filing::Source;
use crate::sql::Json;
use crate::tables::builds;
use crate::tables::tasks::StoredTask;
use crate::{Db, Result, Store, limits};

impl Store {
    /// Files a finding that belongs to no run. `shrunk` is what shrinking its input is known to give.
    /// Gives its bug, unless it waits to be placed.
    pub async fn adopt(
        &self,
        build: &Build,
        finding: &Finding,
        shrunk: Option<&Shrunk>,
    ) -> Result<Option<BugId>> {
        limits::finding(finding)?;
        let mut transaction = self.write().await?;
        let db = &mut *transaction;
        let source = Source {
            by_hand: true,
            ..Source::task(builds::register(db, build).await?)
        };
        let text = limits::line(&finding.outcome.signature);
        let mut bug = twin(db, &build.subject, text, shrunk).await?;
        if bug.is_none() {
            let filed = filing::file_one(db, &source, finding).await?;
            if let Some((task, shrunk)) = task_of(db, filed.finding).await?.zip(shrunk) {
                let leased_build = Some(source.build.id);
                let task = StoredTask {
                    leased_build,
                    ..task
                };
                shrinks::finish(db, &task, shrunk).await?;
            }
            bug = twin(db, &build.subject, text, shrunk).await?;
            if bug.is_none() {
                // Finishing the task may have moved the finding to another signature.
                let sql = "SELECT bug FROM signatures
                    WHERE id = coalesce((SELECT signature FROM findings WHERE id = ?), ?) AND bug IS NOT NULL";
                bug = first!(db, sql, filed.finding, filed.signature)?;
            }
        }
        transaction.commit().await?;
        Ok(bug)
    }
}

/// The bug that is not closed and has a variant with this text and the same trigger.
async fn twin(
    db: &mut Db,
    subject: &str,
    text: &str,
    shrunk: Option<&Shrunk>,
) -> Result<Option<BugId>> {
    let sql = "SELECT bug FROM signatures s JOIN bugs ON bugs.id = bug
        WHERE s.subject = ? AND text = ? AND features = ? AND reopened_by IS NULL";
    let trigger = shrunk.map(|it| Json(&it.trigger));
    Ok(first!(db, sql, subject, text, trigger)?)
}

async fn task_of(db: &mut Db, finding: Option<FindingId>) -> Result<Option<StoredTask>> {
    let sql = "SELECT * FROM tasks WHERE finding = ? AND kind IN ('shrink', 'place')";
    Ok(first!(db, sql, finding)?)
}
