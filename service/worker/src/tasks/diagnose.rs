//! Tasks that diagnose a module which was shrunk without that.

use anyhow::{Context, Result};
use spvtrip_protocol::{Diagnose, Input, TaskResult, Trial};

use super::TaskContext;
use crate::culprit::{self, Culprit};
use crate::diagnosis::diagnose;
use crate::patience::BRIEF;
use crate::reduction::Failure;
use crate::subjects::Tested;

pub(super) fn run(
    task: &Diagnose,
    tested: &Tested,
    context: &mut TaskContext<'_>,
) -> Result<TaskResult> {
    let (case, stop) = (
        task.input
            .case()
            .context("only a module can be diagnosed")?,
        context.stop,
    );
    let passes = tested.passes(BRIEF, context.child, stop)?;
    let mut run = |input: &Input, timeout| {
        Ok(tested
            .run(context.child, input, timeout, stop)?
            .fitted_to(&task.signature))
    };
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
    let run = &mut failure.patiently(&mut run);
    let pass = culprit::find(&passes, case, &failure.verdict, run)?;
    Ok(TaskResult::Diagnosed {
        diagnosis: diagnose(case, &failure.verdict, pass.as_ref(), run)?,
        culprit: tested
            .subject()
            .and_then(|it| Culprit::name(pass.as_ref(), it, &failure.verdict)),
    })
}
