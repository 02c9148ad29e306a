//! What replaying a signature's inputs on a build means for its bug.

use spvtrip_protocol::{Flaky, SignatureId, Trial};
use spvtrip_verdict::VerdictKind;

use super::life::{BugFacts, ReplayResult, Standing, Tried};
use super::order::StoredBuild;

#[derive(Debug, PartialEq)]
pub(crate) struct Decision {
    /// What the matrix of builds shows.
    pub result: ReplayResult,
    pub reopens: bool,
    pub then: Then,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Then {
    Nothing,
    Close(Standing),
    /// On the newest build only the original fails, so it is shrunk there.
    ShrinkAgain,
    /// The newest build fails in every run, or only in some.
    SetFlaky(Option<Flaky>),
}

pub(crate) fn flakiness(&Trial { failures, runs, .. }: &Trial) -> Option<Flaky> {
    (failures < runs).then_some(Flaky { failures, runs })
}

/// A signature without a reduced input has its original's trial in both places.
pub(crate) fn decide(
    mut bug: BugFacts,
    signature: SignatureId,
    build: &StoredBuild,
    [original, reduced]: [&Trial; 2],
) -> Decision {
    let replayed = match reduced.outcome.verdict {
        _ if reduced.failures > 0 => ReplayResult::Fails,
        _ if original.failures > 0 => ReplayResult::OriginalFails,
        _ if original.outcome.verdict == VerdictKind::Unjudged => ReplayResult::Unjudged,
        VerdictKind::Unjudged => ReplayResult::Unjudged,
        VerdictKind::Pass => ReplayResult::Passes,
        VerdictKind::Unsupported => ReplayResult::Declined,
        _ => ReplayResult::FailsOtherwise,
    };
    // Findings from fuzzing this build outweigh a replay that passes.
    let fuzzed = bug.result(signature, build.id).copied();
    let tried = fuzzed.filter(|tried| tried.findings > 0).unwrap_or(Tried {
        signature,
        build: build.id,
        version_order: build.version_order,
        result: replayed,
        findings: 0,
    });
    bug.results
        .retain(|old| (old.signature, old.build) != (signature, build.id));
    bug.results.push(tried);

    let is_newest = Some(build.version_order) >= bug.newest_failure();
    let then = match replayed {
        ReplayResult::Fails if is_newest => Then::SetFlaky(flakiness(reduced)),
        ReplayResult::OriginalFails if is_newest => Then::ShrinkAgain,
        ReplayResult::Fails | ReplayResult::OriginalFails => Then::Nothing,
        _ => bug.closed_by(build).map_or(Then::Nothing, Then::Close),
    };
    let closed = bug.standing.reopened_by;
    Decision {
        result: tried.result,
        reopens: replayed.shows_bug() && closed.is_some_and(|by| by.include(build.version_order)),
        then,
    }
}
