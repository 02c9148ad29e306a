//! Shrinking tasks: places a provisional finding with the bug that it belongs to, or makes the
//! finding's input small.

use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::VerdictKind;
use spvtrip_shrink::{Budget, trigger, trigger_of_wrong_result, without};

use super::Tools;
use super::replay::trial;
use crate::protocol::{Input, Shrink, Shrunk, TaskResult, Trial};
use crate::reduction::{Failure, reduce};
use crate::work::bench::Tested;

/// How often a result is run, to say "k of n runs" of a flaky bug.
const FLAKY_RUNS: u32 = 10;

pub(super) fn shrink(
    task: &Shrink,
    tested: &Tested,
    time: Duration,
    tools: &mut Tools<'_>,
) -> Result<TaskResult> {
    let Tools {
        stop, ended, best, ..
    } = *tools;
    let mut run = |input: &Input, timeout| tested.run(tools.child, input, timeout, stop);
    let failure = match Failure::reproduce(
        &task.input,
        Some(&task.signature),
        tested.timeout(&task.input),
        &mut run,
    )? {
        Ok(failure) => failure,
        Err((runs, last)) => {
            return Ok(TaskResult::NotReproduced(Trial {
                runs,
                failures: 0,
                outcome: last.into(),
            }));
        }
    };

    if let Input::Module(case) = &task.input {
        for suspect in &task.suspects {
            if let Some(words) = without(&case.words, &suspect.trigger)
                && failure.is_gone_from(&Input::Module(case.with_words(words)), &mut run)?
            {
                return Ok(TaskResult::Placed(suspect.id));
            }
        }
    }

    let reduced = reduce(
        &task.input,
        &failure,
        Budget::default().time(time),
        &mut run,
        &|| ended.is_raised(),
        &mut |input, _| {
            *best.lock().unwrap() = Some(input.clone());
        },
    )?;
    let trigger = match (&reduced.input, &reduced.verdict.output) {
        (Input::Module(case), Some(output)) if reduced.verdict.kind == VerdictKind::WrongResult => {
            trigger_of_wrong_result(&case.words, output)
        }
        (Input::Module(case), _) => trigger(&case.words),
        (Input::Bytes(_), _) => Vec::new(),
    };
    if stop.is_raised() {
        let trial = Trial {
            runs: 1,
            failures: 1,
            outcome: reduced.verdict.into(),
        };
        return Ok(TaskResult::Released(Some(Shrunk {
            input: reduced.input,
            trial,
            trigger,
        })));
    }
    let trial = if reduced.flaky && reduced.verdict.kind != VerdictKind::Hang {
        let mut trial = trial(
            tested,
            &reduced.input,
            &task.signature,
            FLAKY_RUNS - 1,
            tools,
        )?;
        // The run that made this the best input counts too.
        (trial.runs, trial.failures, trial.outcome) =
            (trial.runs + 1, trial.failures + 1, reduced.verdict.into());
        trial
    } else {
        Trial {
            runs: 1,
            failures: 1,
            outcome: reduced.verdict.into(),
        }
    };
    Ok(TaskResult::Shrunk(Shrunk {
        input: reduced.input,
        trial,
        trigger,
    }))
}
