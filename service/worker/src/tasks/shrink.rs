//! Shrinking tasks: places a provisional finding with the bug that it belongs to, or makes the
//! finding's input small.

use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::{Case, PassList, VerdictKind};
use spvtrip_protocol::{Input, Shrink, Shrunk, Suspect, TaskResult, Trial};
use spvtrip_shrink::{trigger, trigger_of_wrong_result, without};

use super::TaskContext;
use super::replay::trial;
use crate::child::Child;
use crate::culprit::{self, Culprit, Kinship};
use crate::patience::BRIEF;
use crate::reduction::{Failure, Reduced, Reducer, Run};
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
    let passes = &tested.passes(BRIEF, context.child, stop)?;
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

    if let Some(suspect) = guilty_suspect(task, passes, &failure, &mut run)? {
        return Ok(TaskResult::Placed(suspect.id));
    }

    let reducer = Reducer {
        failure: &failure,
        passes,
        keeps_pipeline: false,
        time: Some(time),
        give_up: &|| ended.is_raised(),
    };
    let reduce_with = |child: &mut Child| {
        reducer.reduce(
            &task.input,
            &mut |input, timeout| judge(child, input, timeout),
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
    let trigger = trigger_of(&reduced);
    let culprit = (tested.subject())
        .and_then(|it| Culprit::name(reduced.culprit.as_ref(), it, &reduced.verdict));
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
        culprit,
    };
    Ok(match released {
        true => TaskResult::Released(Some(shrunk)),
        false => TaskResult::Shrunk(shrunk),
    })
}

/// The first suspect that has the finding's guilty pass, and whose features the finding needs.
fn guilty_suspect<'a>(
    task: &'a Shrink,
    passes: &PassList,
    failure: &Failure,
    run: &mut Run<'_>,
) -> Result<Option<&'a Suspect>> {
    let Some(case) = task.input.case().filter(|_| !task.suspects.is_empty()) else {
        return Ok(None);
    };
    let run_case = &mut |case: &Case| run(&Input::Module(case.clone()), failure.hasty);
    let culprit = culprit::find(passes, case, &failure.verdict, run_case)?;
    for suspect in &task.suspects {
        let features = match culprit::kinship(culprit.as_ref(), &failure.verdict, &suspect.trigger)
        {
            Kinship::OtherBug => continue,
            Kinship::SameBug => return Ok(Some(suspect)),
            Kinship::DependsOn(features) => features,
        };
        if let Some(words) = without(&case.words, &features)
            && failure.is_gone_from(&Input::Module(case.with_words(words)), run)?
        {
            return Ok(Some(suspect));
        }
    }
    Ok(None)
}

/// Where the signature names a cause, the guilty pass alone tells its bugs apart.
fn trigger_of(
    Reduced {
        input,
        verdict,
        culprit,
        ..
    }: &Reduced,
) -> Vec<String> {
    let features = match (input.case(), &verdict.output) {
        _ if verdict.provisional && !verdict.is_vague() => Vec::new(),
        (Some(case), Some(output)) if verdict.kind == VerdictKind::WrongResult => {
            trigger_of_wrong_result(&case.words, output)
        }
        (Some(case), _) => trigger(&case.words),
        (None, _) => Vec::new(),
    };
    (culprit.iter().map(Culprit::in_trigger).chain(features)).collect()
}
