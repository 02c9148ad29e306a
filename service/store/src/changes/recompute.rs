//! Deriving stored signatures again, after an upgrade that changes how they are made.

use spvtrip_protocol::SignatureId;

use super::merging::unite;
use crate::error::present;
use crate::grouping::regrouping::recomputed_key;
use crate::grouping::signature::Variant;
use crate::tables::events::{self, EventKind};
use crate::tables::{bugs, findings, signatures};
use crate::{Db, Result, Store, limits};

impl Store {
    /// Derives each signature from its original's log again, as this version would. Bugs keep their
    /// numbers, and those whose signatures have become equal are merged. Gives how many changed.
    pub async fn recompute(&self) -> Result<u64> {
        let mut db = self.write().await?;
        let sql = "SELECT id FROM signatures WHERE original IS NOT NULL ORDER BY id";
        let mut changed = 0;
        for id in all!(db, sql)? {
            changed += u64::from(recompute(&mut db, id).await?);
        }
        db.commit().await?;
        Ok(changed)
    }
}

/// Says whether the signature changed.
async fn recompute(db: &mut Db, id: SignatureId) -> Result<bool> {
    let old = signatures::get(db, id).await?;
    let (bug, original) = (present(old.bug)?, present(old.original)?);
    let finding = findings::get(db, original).await?.finding;
    let verdict = finding.derive_verdict(&old.subject);
    let Some(verdict) = verdict.filter(|new| limits::line(&new.signature) != old.text) else {
        return Ok(false);
    };
    let text = limits::line(&verdict.signature);
    let mut key = recomputed_key(&old, bug, text, verdict.provisional);
    let twin = signatures::find(db, &old.subject, &key).await?;
    if twin.is_some() {
        key.variant = Variant::Recomputed(bug, Some(id));
    }

    signatures::set_key(db, id, &key).await?;
    bugs::refresh(db, bug).await?;
    let text = format!("Its signature was recomputed, and had been “{}”", old.text);
    events::record(db, bug, None, EventKind::Recomputed, &text).await?;
    if let Some(other) = twin.and_then(|twin| twin.bug) {
        unite(db, bug, other, ", since their signatures are now equal").await?;
    }
    Ok(true)
}
