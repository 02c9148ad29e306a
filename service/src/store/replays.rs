//! What replaying a bug's inputs on a build means for the bug.

use serde::Serialize;
use spvtrip_oracle::VerdictKind;
use utoipa::ToSchema;

use super::filing::{self, Source};
use super::tasks::{self, StoredTask, part};
use super::{Db, Result, Store, Time, bugs, builds, findings, life, limits, shrinks, signatures};
use crate::protocol::{Bug, Build, Finding, Flaky, Replay, Trial};

/// Runs of each input. A bug that fails every other time is closed by chance once in 64 replays,
/// and then regresses; once it is known to be flaky, it gets enough runs to rule that out.
const RUNS: u32 = 3;
const FLAKY_RUNS: u32 = 20;

/// What a build does with a bug, the worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    ToSchema,
    sqlx::Type,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[sqlx(rename_all = "kebab-case")]
pub(crate) enum ReplayResult {
    #[strum(to_string = "fails")]
    Fails,
    /// The reduced input no longer shows the bug, but the original does.
    #[strum(to_string = "only the original fails")]
    OriginalFails,
    /// The reduced input runs into another bug, which may hide this one.
    #[strum(to_string = "fails in another way")]
    FailsOtherwise,
    #[strum(to_string = "not judged")]
    Unjudged,
    #[strum(to_string = "not replayed yet")]
    Waiting,
    #[strum(to_string = "now declined")]
    Declined,
    #[strum(to_string = "passes")]
    Passes,
}

impl ReplayResult {
    fn of(original: &Trial, reduced: Option<&Trial>) -> Self {
        let reduced = reduced.unwrap_or(original);
        match reduced.outcome.verdict {
            _ if reduced.failures > 0 => Self::Fails,
            _ if original.failures > 0 => Self::OriginalFails,
            _ if original.outcome.verdict == VerdictKind::Unjudged => Self::Unjudged,
            VerdictKind::Unjudged => Self::Unjudged,
            VerdictKind::Pass => Self::Passes,
            VerdictKind::Unsupported => Self::Declined,
            _ => Self::FailsOtherwise,
        }
    }
}

pub(super) async fn describe(db: &mut Db, task: &StoredTask, build: Build) -> Result<Replay> {
    let signature = signatures::get(db, part(task.signature)?).await?;
    let original = findings::get(db, part(signature.original)?)
        .await?
        .finding
        .input;
    let reduced = match signature.reduced {
        Some(id) => Some(findings::get(db, id).await?.finding.input),
        None => None,
    };
    // Shrinking may replace the inputs during the lease, and the result must not be taken for theirs.
    execute!(
        db,
        "UPDATE tasks SET inputs = json_array(?, ?) WHERE id = ?",
        signature.original,
        signature.reduced,
        task.id
    )?;
    let runs = if signature.runs.is_some() {
        FLAKY_RUNS
    } else {
        RUNS
    };
    Ok(Replay {
        build,
        bug: part(signature.bug)?,
        signature: signature.text,
        original,
        reduced,
        runs,
    })
}

pub(super) async fn finish(
    db: &mut Db,
    task: &StoredTask,
    original: &Trial,
    reduced: Option<&Trial>,
) -> Result<()> {
    limits::trial(original)?;
    reduced.map(limits::trial).transpose()?;
    let mut signature = signatures::get(db, part(task.signature)?).await?;
    if task.inputs.as_deref() != Some(&[signature.original, signature.reduced]) {
        return tasks::hand_back(db, task).await;
    }
    limits::require(reduced.is_some() == signature.reduced.is_some(), || {
        "a replay needs one trial for each input of its task".into()
    })?;
    tasks::done(db, task).await?;

    let bug = part(signature.bug)?;
    let build = builds::get(db, part(task.leased_build)?).await?;
    let result = ReplayResult::of(original, reduced);
    let shown = reduced.unwrap_or(original);
    // Findings from fuzzing this build outweigh a replay that passes.
    execute!(
        db,
        "INSERT INTO results (signature, build, result, failures, runs) VALUES (?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET result = iif(findings > 0, result, excluded.result),
             failures = excluded.failures, runs = excluded.runs",
        signature.id,
        build.id,
        result,
        shown.failures,
        shown.runs
    )?;

    if matches!(result, ReplayResult::Fails | ReplayResult::OriginalFails) {
        if life::reopen_if_back(db, &mut signature, &build).await? {
            execute!(
                db,
                "UPDATE signatures SET outdated = FALSE WHERE id = ?",
                signature.id
            )?;
        }
        let newest = build.age >= life::newest_failure(db, bug).await?;
        if newest && result == ReplayResult::OriginalFails {
            tasks::shrink(db, &signature, Some(build.id)).await?;
        } else if newest {
            let flaky = shown.failures < shown.runs;
            let (failures, runs) = (flaky.then_some(shown.failures), flaky.then_some(shown.runs));
            execute!(
                db,
                "UPDATE signatures SET failures = ?, runs = ? WHERE id = ?",
                failures,
                runs,
                signature.id
            )?;
            bugs::refresh(db, bug).await?;
            if flaky && signature.runs.is_none() {
                shrinks::note_flaky(
                    db,
                    bug,
                    Flaky {
                        failures: shown.failures,
                        runs: shown.runs,
                    },
                )
                .await?;
            }
        }
    } else {
        life::close_if_gone(db, bug, &build).await?;
    }

    let source = Source {
        build,
        run: None,
        at: Time::now(),
        by_hand: false,
    };
    for (input, trial) in [
        (signature.original, Some(original)),
        (signature.reduced, reduced),
    ] {
        if let (
            Some(input),
            Some(Trial {
                failures: 0,
                outcome,
                ..
            }),
        ) = (input, trial)
            && outcome.verdict.is_finding()
        {
            let input = findings::get(db, input).await?.finding.input;
            let finding = Finding {
                input,
                outcome: outcome.clone(),
                origin: format!("replay of bug {bug}"),
            };
            filing::file(
                db,
                &source,
                limits::line(&outcome.signature),
                &[&finding],
                1,
            )
            .await?;
        }
    }
    Ok(())
}

impl Store {
    /// Has a bug replayed on every build in use.
    pub(crate) async fn replay(&self, bug: i64) -> Result<Bug> {
        let mut db = self.write().await?;
        let bug = bugs::get(&mut db, bug).await?;
        let signatures: Vec<i64> = values!(db, "SELECT id FROM signatures WHERE bug = ?", bug.id)?;
        for signature in signatures {
            tasks::replay_signature(&mut db, signature, true).await?;
        }
        db.commit().await?;
        Ok(bug)
    }
}
