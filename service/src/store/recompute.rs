//! Deriving stored signatures again, after an upgrade that changes how they are made.

use spvtrip_oracle::Verdict;

use super::grouping::unite;
use super::life::{Event, EventKind};
use super::signatures::{self, SPLIT_OFF};
use super::{Result, Store, bugs, findings, limits};
use crate::protocol::Input;

impl Store {
    /// Derives each signature from its original's log again, as this version would. Bugs keep their
    /// numbers, and those whose signatures have become equal are merged. Gives how many changed.
    pub(crate) async fn recompute(&self) -> Result<u64> {
        let mut db = self.write().await?;
        let ids: Vec<i64> = values!(
            db,
            "SELECT id FROM signatures WHERE original IS NOT NULL ORDER BY id"
        )?;
        let mut changed = 0;
        for id in ids {
            let signature = signatures::get(&mut db, id).await?;
            let (Some(bug), Some(original)) = (signature.bug, signature.original) else {
                continue;
            };
            let finding = findings::get(&mut db, original).await?.finding;
            let (subject, outcome) = (&signature.subject, finding.outcome);
            let verdict = match finding.input {
                Input::Module(_) => Some(Verdict::from_log(
                    subject,
                    outcome.verdict,
                    &outcome.step,
                    outcome.log,
                )),
                Input::Bytes(_) => Verdict::from_fuzzer_log(subject, &outcome.log),
            };
            let Some(verdict) = verdict else { continue };
            let text = limits::line(&verdict.signature);
            if text == signature.text {
                continue;
            }
            let keeps_variant = verdict.provisional || signature.variant.starts_with(SPLIT_OFF);
            let mut variant = match keeps_variant {
                true if signature.variant.is_empty() => format!("as #{bug}"),
                true => signature.variant.clone(),
                false => String::new(),
            };
            let twin = signatures::find(&mut db, subject, text, &variant).await?;
            if twin.is_some() {
                variant = format!("as #{bug}, signature {id}");
            }
            execute!(
                db,
                "UPDATE signatures SET text = ?, variant = ?, provisional = ? WHERE id = ?",
                text,
                variant,
                verdict.provisional,
                id
            )?;
            bugs::refresh(&mut db, bug).await?;
            let story = format!(
                "Its signature was recomputed, and had been “{}”",
                signature.text
            );
            Event::new(EventKind::Recomputed, story)
                .record(&mut db, bug)
                .await?;
            if let Some(other) = twin.and_then(|twin| twin.bug) {
                unite(
                    &mut db,
                    bug,
                    other,
                    ", since their signatures are now equal",
                )
                .await?;
            }
            changed += 1;
        }
        db.commit().await?;
        Ok(changed)
    }
}
