//! Replays: how often an input gives a signature on a build.

use anyhow::Result;
use spvtrip_oracle::{Verdict, VerdictKind};
use spvtrip_protocol::{Input, Replay, TaskResult, Trial};

use super::TaskContext;
use crate::patience::BRIEF;
use crate::subjects::Tested;

pub(super) fn replay(
    task: &Replay,
    tested: &Tested,
    context: &mut TaskContext<'_>,
) -> Result<TaskResult> {
    let mut run = |input| trial(tested, input, &task.signature, task.runs, context);
    Ok(TaskResult::Replayed {
        original: run(&task.original)?,
        reduced: task.reduced.as_ref().map(run).transpose()?,
    })
}

/// Runs an input `runs` times, and at least once.
pub(super) fn trial(
    tested: &Tested,
    input: &Input,
    signature: &str,
    runs: u32,
    context: &mut TaskContext<'_>,
) -> Result<Trial> {
    let (child, stop, runs) = (&mut *context.child, context.stop, runs.max(1));
    let mut verdicts = Vec::new();
    for _ in 0..runs {
        let verdict = tested.run(child, input, tested.timeout(input), stop)?;
        verdicts.push(verdict.fitted_to(signature));
    }
    let is_it = |verdict: &&Verdict| verdict.signature == signature;
    let mut failures = verdicts.iter().filter(is_it).count() as u32;
    let mut shown = verdicts
        .iter()
        .rfind(is_it)
        .or(verdicts.last())
        .expect("there was a run")
        .clone();
    // Another failure becomes a finding, and a single one may reopen a bug.
    if shown.is_finding() && failures < 2.min(runs) {
        shown = tested
            .confirm(shown, input, BRIEF, child, stop)?
            .1
            .verdict
            .fitted_to(signature);
        failures = u32::from(shown.signature == signature);
    }
    // A scaffold that declines the module shows nothing of the subject's bug.
    if shown.notes.unreached {
        shown.kind = VerdictKind::Unjudged;
    }
    // A regression is gone once the base does no better.
    if shown.excused.is_some() {
        shown = Verdict::pass(shown.summary);
    }
    Ok(Trial {
        runs,
        failures,
        outcome: shown.into(),
    })
}
