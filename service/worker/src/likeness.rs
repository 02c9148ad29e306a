//! Holds a generated finding with a provisional signature against the bugs that are known behind it.
//!
//! Most findings are a known bug again, which one more execution shows. Only the others need a task,
//! so a common bug does not crowd out a rare one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;
use spvtrip_oracle::{Verdict, VerdictKind};
use spvtrip_protocol::{Input, Resemblance};
use spvtrip_shrink::{trigger, without};

use crate::child::Child;
use crate::pending::PendingResults;
use crate::reduction::short_timeout_for_hangs;
use crate::stop::Stop;
use crate::subjects::Tested;

/// What is known of a finding's place among the bugs of its signature.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Likeness {
    /// Its signature tells its bug, or it is the user's own input, which always gets a task.
    NotNeeded,
    /// Taking this trigger out stops the failure.
    Cured(Vec<String>),
    Like(Resemblance),
}

pub(crate) fn likeness(
    tested: &Tested,
    input: &Input,
    verdict: &Verdict,
    pending: &PendingResults,
    child: &mut Child,
    stop: &Stop,
) -> Likeness {
    if !verdict.provisional {
        return Likeness::NotNeeded;
    }
    let suspects = pending.suspects(&tested.program.name(), &verdict.signature);
    let timeout = match verdict.kind {
        VerdictKind::Hang => short_timeout_for_hangs(tested.timeout(input)),
        _ => tested.timeout(input),
    };
    let mut run = |input: &Input| {
        let again = tested.run(child, input, timeout, stop)?;
        Ok(again.fitted_to(&verdict.signature))
    };
    // Whatever goes wrong here, the finding is still good, and a task can place it.
    let compared = catch_unwind(AssertUnwindSafe(|| {
        compare(input, verdict, suspects, &mut run)
    }));
    compared
        .ok()
        .and_then(Result::ok)
        .unwrap_or(Likeness::Like(Resemblance::default()))
}

fn compare(
    input: &Input,
    verdict: &Verdict,
    suspects: Vec<Vec<String>>,
    run: &mut dyn FnMut(&Input) -> Result<Verdict>,
) -> Result<Likeness> {
    let features = input
        .case()
        .map(|case| trigger(&case.words))
        .unwrap_or_default();
    let mut likest = Resemblance::default();
    for trigger in suspects {
        let shared = trigger
            .iter()
            .filter(|feature| features.contains(feature))
            .count();
        let percent = match trigger.len() {
            0 if features.is_empty() => 100,
            all => (100 * shared / all.max(1)) as u8,
        };
        if let Some(case) = input.case().filter(|_| percent == 100)
            && let Some(words) = without(&case.words, &trigger)
        {
            match run(&Input::Module(case.with_words(words)))? {
                again if again.kind == VerdictKind::Unjudged => {}
                // The failure does not need that bug, however much it looks like it.
                again if again.signature == verdict.signature => continue,
                _ => return Ok(Likeness::Cured(trigger)),
            }
        }
        if percent > likest.percent {
            likest = Resemblance { trigger, percent };
        }
    }
    Ok(Likeness::Like(likest))
}
