//! What each subject supports, as far as fuzzing has shown it.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{BugId, Support};
use utoipa::ToSchema;

use crate::{Result, Store};

/// The constructs that one subject accepts, and those that it does not.
#[derive(Serialize, ToSchema)]
pub struct SubjectSupport {
    pub subject: String,
    /// Those that it has refused cleanly in a reduced module, and never accepted.
    pub gaps: Vec<Gap>,
    /// The others that were only ever in modules that it refused or declined.
    pub never_accepted: Vec<String>,
    pub accepted: Vec<String>,
}

/// A construct that a subject lacks.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Gap {
    pub construct: String,
    /// The entry that has the reduced module.
    pub bug: BugId,
    /// What the subject says.
    pub message: String,
}

impl Store {
    pub async fn support(&self) -> Result<Vec<SubjectSupport>> {
        let mut db = self.read().await?;
        let sql = "SELECT subject,
                 json_group_array(construct ORDER BY construct) FILTER (WHERE accepted = 0 AND refused >= ?),
                 json_group_array(construct ORDER BY construct) FILTER (WHERE accepted > 0)
             FROM support GROUP BY subject HAVING max(accepted) >= ? ORDER BY subject";
        let rows: Vec<(String, Vec<String>, Vec<String>)> =
            all!(db, sql, Support::REFUSALS, Support::ENOUGH)?;
        let mut all = Vec::new();
        for (subject, mut never_accepted, accepted) in rows {
            let sql = "SELECT value AS construct, bug, summary AS message
                 FROM diagnoses d JOIN signatures s ON s.id = d.signature JOIN bugs ON bugs.id = bug
                 JOIN findings f ON f.id = s.reduced, json_each(lacks)
                 WHERE d.subject = ? AND lacks IS NOT NULL AND gap GROUP BY value, bug ORDER BY value, bug";
            let gaps: Vec<Gap> = all!(db, sql, subject)?;
            never_accepted.retain(|it| gaps.iter().all(|gap| gap.construct != *it));
            all.push(SubjectSupport {
                subject,
                gaps,
                never_accepted,
                accepted,
            });
        }
        Ok(all)
    }
}
