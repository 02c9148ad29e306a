//! Shrinking tasks: places a provisional finding with the bug that it belongs to, or makes the
//! finding's input small.

use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::{Input, Shrink, Shrunk, TaskResult, Trial};
use spvtrip_shrink::{Budget, trigger, trigger_of_wrong_result, without};

use super::TaskContext;
use super::replay::trial;
use crate::child::Child;
use crate::reduction::{Failure, reduce};
use crate::subjects::Tested;

/// How often a result is run, to say "k of n runs" of a flaky bug.
const FLAKY_RUNS: u32 = 10;

pub(super) fn shrink(
    task: &Shrink,
    tested: &Tested,
    time: Duration,
    context: &mut TaskContext<'_>,
) -> Result<TaskResult> {
    let TaskContext {
        stop, ended, best, ..
    } = *context;
    let judge = |child: &mut Child, input: &Input, timeout| {
        let verdict = tested.run(child, input, timeout, stop)?;
        Ok(verdict.fitted_to(&task.signature))
    };
    let mut run = |input: &Input, timeout| judge(context.child, input, timeout);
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

    if let Some(case) = task.input.case() {
        for suspect in &task.suspects {
            if let Some(words) = without(&case.words, &suspect.trigger)
                && failure.is_gone_from(&Input::Module(case.with_words(words)), &mut run)?
            {
                return Ok(TaskResult::Placed(suspect.id));
            }
        }
    }

    let reduce_with = |child: &mut Child| {
        reduce(
            &task.input,
            &failure,
            Budget::default().time(time),
            &mut |input, timeout| judge(child, input, timeout),
            &|| ended.is_raised(),
            &mut |input, _| *best.lock().unwrap() = Some(input.clone()),
        )
    };
    // A process for each candidate would take most of the time, and the validators seldom disagree.
    let mut reduced = context.child.screening(reduce_with)?;
    if context.child.has_two_validators() && !stop.is_raised() {
        let last = judge(
            context.child,
            &reduced.input,
            tested.timeout(&reduced.input),
        )?;
        let only_the_newer_sees_it = reduced.tests == 0;
        if only_the_newer_sees_it
            || last.kind != VerdictKind::Pass && last.signature != task.signature
        {
            reduced = reduce_with(context.child)?;
        }
    }
    let trigger = match (reduced.input.case(), &reduced.verdict.output) {
        (Some(case), Some(output)) if reduced.verdict.kind == VerdictKind::WrongResult => {
            trigger_of_wrong_result(&case.words, output)
        }
        (Some(case), _) => trigger(&case.words),
        (None, _) => Vec::new(),
    };
    // The run that made this the best input counts too.
    let (mut runs, mut failures) = (1, 1);
    let released = stop.is_raised();
    if !released && reduced.flaky && reduced.verdict.kind != VerdictKind::Hang {
        let more = trial(
            tested,
            &reduced.input,
            &task.signature,
            FLAKY_RUNS - 1,
            context,
        )?;
        (runs, failures) = (runs + more.runs, failures + more.failures);
    }
    let shrunk = Shrunk {
        input: reduced.input,
        trial: Trial {
            runs,
            failures,
            outcome: reduced.verdict.into(),
        },
        trigger,
    };
    Ok(match released {
        true => TaskResult::Released(Some(shrunk)),
        false => TaskResult::Shrunk(shrunk),
    })
}
