//! Holds a generated finding against the bugs that are known behind its signature.
//!
//! Most findings are a known bug again, which one more execution shows. Only the others need a task,
//! so a common bug does not crowd out a rare one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::{Case, PassList, Verdict, VerdictKind};
use spvtrip_protocol::{Input, Resemblance};

use crate::child::Child;
use crate::culprit::{self, Culprit};
use crate::forms::{trigger, without};
use crate::kinship::{Cured, Kinship, by_cure, kinship};
use crate::pending::PendingResults;
use crate::reduction::short_timeout_for_hangs;
use crate::stop::Stop;
use crate::subjects::Tested;

/// What is known of a finding's place among the bugs of its signature.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Likeness {
    /// Its signature tells its bug, or it is the user's own input, which always gets a task.
    NotNeeded,
    /// Taking this trigger out stops the failure, or its cure does.
    Cured(Vec<String>),
    Like(Resemblance),
}

/// Ends a finding's pipeline with the pass that turns a sound module into a finding. That may be another
/// finding than the whole pipeline gave, which was then only its consequence.
pub(crate) fn narrow(
    tested: &Tested,
    passes: &PassList,
    (case, verdict): &(Case, Verdict),
    child: &mut Child,
    stop: &Stop,
) -> Option<(Case, Verdict)> {
    verdict.notes.passes.as_ref()?;
    let timeout = timeout_for_variants(tested, &Input::Module(case.clone()), verdict);
    let fails = |it: &Verdict| it.notes.passes.is_some() && (!it.minor || verdict.minor);
    let cut = child.screening(|child| {
        let run = &mut |case: &Case| tested.run(child, &Input::Module(case.clone()), timeout, stop);
        culprit::cut(passes, case, verdict, &fails, run)
    });
    // Whatever goes wrong here, the finding is still good, and a task can do this.
    cut.ok().flatten()
}

fn timeout_for_variants(tested: &Tested, input: &Input, verdict: &Verdict) -> Duration {
    match verdict.kind {
        VerdictKind::Hang => short_timeout_for_hangs(tested.timeout(input)),
        _ => tested.timeout(input),
    }
}

/// A finding that has a pipeline of its own must have been [narrowed](narrow).
pub(crate) fn likeness(
    tested: &Tested,
    input: &Input,
    verdict: &Verdict,
    pending: &PendingResults,
    child: &mut Child,
    stop: &Stop,
) -> Likeness {
    let subject = tested.program.name();
    let suspects = pending.suspects(&subject, &verdict.signature);
    if !verdict.provisional
        && (suspects.is_empty() || pending.is_spared_its_test(&subject, &verdict.signature))
    {
        return Likeness::NotNeeded;
    }
    let (timeout, has_one_bug) = (
        timeout_for_variants(tested, input, verdict),
        suspects.len() == 1,
    );
    let mut run = |input: &Input| {
        let again = child.forking(|child| tested.run(child, input, timeout, stop))?;
        Ok(again.fitted_to(&verdict.signature))
    };
    // Whatever goes wrong here, the finding is still good, and a task can place it.
    let compared = catch_unwind(AssertUnwindSafe(|| {
        compare(input, verdict, suspects, &mut run)
    }));
    match compared.ok().and_then(Result::ok) {
        // With one bug, it is a finding like any other, which may be worth keeping for its size.
        Some(Likeness::Cured(_)) if !verdict.provisional && has_one_bug => Likeness::NotNeeded,
        likeness => likeness.unwrap_or(Likeness::Like(Resemblance::default())),
    }
}

fn compare(
    input: &Input,
    verdict: &Verdict,
    suspects: Vec<Vec<String>>,
    run: &mut dyn FnMut(&Input) -> Result<Verdict>,
) -> Result<Likeness> {
    let features = input
        .case()
        .filter(|_| verdict.is_vague())
        .map(trigger)
        .unwrap_or_default();
    let passes = input.rules().and_then(|rules| rules.passes.as_deref());
    let own = passes.map(Culprit::last_of);
    let (mut likest, mut namesakes) = (Resemblance::default(), Vec::new());
    for trigger in suspects {
        let needed = match kinship(own.as_ref(), verdict, &trigger) {
            Kinship::OtherBug => continue,
            Kinship::SameCause => {
                namesakes.push(trigger);
                continue;
            }
            Kinship::DependsOn(features) => features,
        };
        let shared = needed
            .iter()
            .filter(|feature| features.contains(feature))
            .count();
        let percent = match needed.len() {
            0 if features.is_empty() => 100,
            all => (100 * shared / all.max(1)) as u8,
        };
        if let Some(case) = input.case().filter(|_| percent == 100)
            && let Some(rest) = without(case, &needed)
        {
            match run(&Input::Module(rest))? {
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
    if let Some(case) = input.case() {
        let is_gone = &mut |case: &Case| {
            let again = run(&Input::Module(case.clone()))?;
            Ok((again.kind != VerdictKind::Unjudged)
                .then_some(again.signature != verdict.signature))
        };
        if let Cured::By(index) = by_cure(
            case,
            &Vec::from_iter(namesakes.iter().map(Vec::as_slice)),
            is_gone,
        )? {
            return Ok(Likeness::Cured(namesakes.swap_remove(index)));
        }
    }
    Ok(Likeness::Like(likest))
}
