//! Shrinking tasks: places a finding with the bug that it belongs to, or makes its input small and
//! diagnoses that.

use std::time::Instant;

use anyhow::Result;
use spvtrip_oracle::{Case, PassList, Subject, VerdictKind};
use spvtrip_protocol::{
    Diagnosis, Input, Shrink, Shrunk, Suspect, TaskResult, Trial, cure_in_trigger,
};
use spvtrip_shrink::trigger_of_wrong_result;

use super::TaskContext;
use super::budget::Turn;
use super::replay::trial;
use crate::child::Child;
use crate::culprit::{self, Culprit};
use crate::diagnosis::diagnose;
use crate::exchange::exchanged_opcode;
use crate::forms::{self, trigger, without};
use crate::kinship::{Cured, Kinship, by_cure, kinship};
use crate::patience::BRIEF;
use crate::reduction::{Failure, Reduced, Reducer, Run};
use crate::subjects::Tested;

/// How often a result is run, to say "k of n runs" of a flaky bug.
const FLAKY_RUNS: u32 = 10;

pub(super) fn shrink(
    task: &Shrink,
    tested: &Tested,
    turn: Turn,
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

    let place_with = |child: &mut Child, input: &Input| {
        child.forking(|child| {
            let run = &mut |input: &Input, timeout| judge(child, input, timeout);
            place(input, &task.suspects, passes, &failure, run)
        })
    };
    let start = match place_with(context.child, &task.input)? {
        Placement::With(suspect) => return Ok(TaskResult::Placed(suspect.id)),
        Placement::New(input) => *input,
    };
    let reducer = Reducer {
        failure: &failure,
        passes,
        keeps_pipeline: false,
        llvm_reduce: tested.subject().and_then(Subject::llvm_reduce),
        time: Some(turn.time),
        give_up: &|| ended.is_raised(),
    };
    let keep = &mut |input: &Input, _: &str| *best.lock().unwrap() = Some(input.clone());
    let started = Instant::now();
    let reduced = reducer.reduce(&start, tested.subject(), context.child, &judge, keep)?;
    let is_out_of_time = !reduced.finished && started.elapsed() >= turn.time;
    let released = stop.is_raised() || is_out_of_time && !turn.is_last;
    // All wrong results have one signature, so a module with two faults may have shrunk to the known one.
    if !released
        && task.bug.is_none()
        && failure.verdict.kind == VerdictKind::WrongResult
        && let Placement::With(suspect) = place_with(context.child, &reduced.input)?
    {
        return Ok(TaskResult::Placed(suspect.id));
    }
    let failure = match reduced.flaky {
        true => failure.flaky(),
        false => failure,
    };
    let shrinking = started.elapsed();
    let mut diagnosis = match reduced.input.case().filter(|_| !released) {
        Some(case) => Some(context.child.screening(|child| {
            let run = &mut |input: &Input, timeout| judge(child, input, timeout);
            diagnose(
                case,
                &reduced.verdict,
                reduced.culprit.as_ref(),
                &mut failure.patiently(run),
            )
        })?),
        None => None,
    };
    // What the base takes is nothing that the subject may lack.
    if let Some((it, _)) = diagnosis
        .as_mut()
        .zip(tested.subject().and_then(Subject::base))
    {
        (it.refused, it.always_refused) = Default::default();
    }
    tracing::debug!(
        "shrinking took {} ms, and diagnosis {} ms",
        shrinking.as_millis(),
        (started.elapsed() - shrinking).as_millis()
    );
    let trigger = trigger_of(&reduced, diagnosis.as_ref());
    let culprit = (tested.subject())
        .and_then(|it| Culprit::name(reduced.culprit.as_ref(), it, &reduced.verdict));
    // The run that made this the best input counts too.
    let (mut runs, mut failures) = (1, 1);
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
        diagnosis,
    };
    Ok(match released {
        true => TaskResult::Released(Some(shrunk)),
        false => TaskResult::Shrunk(shrunk),
    })
}

pub(super) enum Placement<'a> {
    With(&'a Suspect),
    /// It is none of the suspects, and this is what to shrink.
    New(Box<Input>),
}

/// Looks for a suspect that has the finding's guilty pass, and whose cure cures it or whose features it needs.
pub(super) fn place<'a>(
    input: &Input,
    suspects: &'a [Suspect],
    passes: &PassList,
    failure: &Failure,
    run: &mut Run<'_>,
) -> Result<Placement<'a>> {
    let Some(case) = input.case().filter(|_| !suspects.is_empty()) else {
        return Ok(Placement::New(input.clone().into()));
    };
    let run_case = &mut |case: &Case| run(&Input::Module(case.clone()), failure.hasty);
    let (culprit, mut namesakes) = (
        culprit::find(passes, case, &failure.verdict, run_case)?,
        Vec::new(),
    );
    for suspect in suspects {
        match kinship(culprit.as_ref(), &failure.verdict, &suspect.trigger) {
            Kinship::OtherBug => {}
            Kinship::SameCause => namesakes.push(suspect),
            Kinship::DependsOn(features) => {
                if let Some(rest) = without(case, &features)
                    && failure.is_gone_from(&rest, run)? == Some(true)
                {
                    return Ok(Placement::With(suspect));
                }
            }
        }
    }
    let triggers = Vec::from_iter(namesakes.iter().map(|it| &it.trigger[..]));
    Ok(
        match by_cure(case, &triggers, &mut |case| failure.is_gone_from(case, run))? {
            Cured::By(index) => Placement::With(namesakes[index]),
            Cured::ByNone(case) => Placement::New(Input::Module(*case).into()),
        },
    )
}

/// Where the signature names a cause, the guilty pass and the cure alone tell its bugs apart.
fn trigger_of(reduced: &Reduced, diagnosis: Option<&Diagnosis>) -> Vec<String> {
    let Reduced {
        input,
        verdict,
        culprit,
        ..
    } = reduced;
    let features = match (input.case(), &verdict.output) {
        _ if verdict.provisional && !verdict.is_vague() => Vec::new(),
        (Some(case), Some(output)) if verdict.kind == VerdictKind::WrongResult => {
            let own = match exchanged_opcode(&case.words, verdict) {
                Some((lost, _)) => vec![lost.to_string()],
                None => trigger_of_wrong_result(&case.words, output),
            };
            [forms::names(case), own].concat()
        }
        (Some(case), _) => trigger(case),
        (None, _) => Vec::new(),
    };
    let cure = diagnosis
        .and_then(Diagnosis::main_cure)
        .filter(|_| !verdict.is_vague());
    let known = culprit
        .iter()
        .map(Culprit::in_trigger)
        .chain(cure.map(|it| cure_in_trigger(&it.name)));
    known.chain(features).collect()
}
