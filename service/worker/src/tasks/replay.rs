//! Replays: how often an input gives a signature on a build.

use anyhow::Result;
use spvtrip_oracle::Verdict;
use spvtrip_protocol::{Input, Replay, TaskResult, Trial};

use super::TaskContext;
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
    let runs = runs.max(1);
    let mut failures = 0;
    let mut shown = Verdict::pass();
    for _ in 0..runs {
        let verdict = tested.run(context.child, input, tested.timeout(input), context.stop)?;
        let failed = verdict.signature == signature;
        if failed || failures == 0 {
            shown = verdict;
        }
        failures += u32::from(failed);
    }
    Ok(Trial {
        runs,
        failures,
        outcome: shown.into(),
    })
}
