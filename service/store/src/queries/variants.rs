//! Each way in which a bug shows, with all that tells it from other bugs.

use spvtrip_protocol::{BugId, Diagnosis, Finding, FindingId, SignatureId};

use crate::tables::{bugs, diagnoses, findings};
use crate::{Result, Store};

/// One signature of a bug.
pub struct VariantDetail {
    /// Its reduced input, or the original until there is one.
    pub finding: Finding,
    /// As in [`spvtrip_protocol::Shrunk`]. There is none until shrinking has ended.
    pub trigger: Option<Vec<String>>,
    pub culprit: Option<String>,
    pub diagnosis: Option<Diagnosis>,
}

impl Store {
    /// The variants of a bug, or of the one that it was merged into. The one that the bug shows is first.
    pub async fn variants(&self, id: BugId) -> Result<Vec<VariantDetail>> {
        type Row = (SignatureId, FindingId, Option<Vec<String>>, Option<String>);
        let mut db = self.read().await?;
        let bug = bugs::get(&mut db, id).await?.id;
        let lead = bugs::lead(&mut db, bug).await?;
        let sql = "SELECT id, coalesce(reduced, original), features, culprit FROM signatures
            WHERE bug = ? AND original IS NOT NULL ORDER BY id = ? DESC, text, features";
        let (rows, mut variants): (Vec<Row>, _) = (all!(db, sql, bug, lead)?, Vec::new());
        for (signature, finding, trigger, culprit) in rows {
            variants.push(VariantDetail {
                finding: findings::get(&mut db, finding).await?.finding,
                diagnosis: diagnoses::get(&mut db, signature).await?,
                trigger,
                culprit,
            });
        }
        Ok(variants)
    }
}
