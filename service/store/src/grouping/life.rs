//! When a bug closes, and when it comes back.

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{BugId, BuildId, SignatureId, State};
use spvtrip_verdict::VerdictKind;
use utoipa::ToSchema;

use super::order::{StoredBuild, VersionOrder};

/// What a build does with a bug, the worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum ReplayResult {
    #[strum(to_string = "fails")]
    Fails,
    /// The reduced input no longer shows the bug, but the original does.
    #[strum(to_string = "only the original fails")]
    OriginalFails,
    /// The reduced input runs into another bug, which may hide this one.
    #[strum(to_string = "fails in another way")]
    FailsOtherwise,
    #[strum(to_string = "not judged")]
    Unjudged,
    #[strum(to_string = "not replayed yet")]
    Waiting,
    #[strum(to_string = "now declined")]
    Declined,
    #[strum(to_string = "passes")]
    Passes,
}

impl ReplayResult {
    pub(crate) fn shows_bug(self) -> bool {
        matches!(self, Self::Fails | Self::OriginalFails)
    }

    fn is_gone(self) -> bool {
        matches!(self, Self::Passes | Self::Declined)
    }
}

/// The builds whose findings reopen a closed bug.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ReopenedBy {
    /// The one on which a replay closed it, and newer ones.
    From(VersionOrder),
    /// Those newer than any on which it had failed when a person closed it.
    After(Option<VersionOrder>),
}

impl ReopenedBy {
    pub(crate) fn include(self, build: VersionOrder) -> bool {
        match self {
            Self::From(first) => build >= first,
            Self::After(last_failure) => Some(build) > last_failure,
        }
    }
}

/// What people and replays decide about a bug.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub state: State,
    pub link: Option<String>,
    pub reopened_by: Option<ReopenedBy>,
}

/// What one build does with one signature.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Tried {
    pub signature: SignatureId,
    pub build: BuildId,
    pub version_order: VersionOrder,
    pub result: ReplayResult,
    /// How often fuzzing hit the signature on the build.
    pub findings: i64,
}

/// The facts on which a bug's state depends.
pub(crate) struct BugFacts {
    pub id: BugId,
    pub verdict: VerdictKind,
    /// A person has done something to it.
    pub is_marked: bool,
    pub standing: Standing,
    pub signatures: Vec<SignatureId>,
    pub results: Vec<Tried>,
}

impl BugFacts {
    pub(crate) fn newest_failure(&self) -> Option<VersionOrder> {
        let failures = self.results.iter().filter(|tried| tried.result.shows_bug());
        failures.map(|tried| tried.version_order).max()
    }

    pub(crate) fn result(&self, signature: SignatureId, build: BuildId) -> Option<&Tried> {
        let mut results = self.results.iter();
        results.find(|tried| (tried.signature, tried.build) == (signature, build))
    }

    /// The standing in another state, with the same link.
    pub(crate) fn with_state(&self, state: State, reopened_by: Option<ReopenedBy>) -> Standing {
        let link = self.standing.link.clone();
        Standing {
            state,
            link,
            reopened_by,
        }
    }

    /// The standing once a person has set this state.
    pub(crate) fn marked(&self, state: State) -> Standing {
        let by_hand = ReopenedBy::After(self.newest_failure());
        let reopened_by = self.standing.reopened_by.unwrap_or(by_hand);
        self.with_state(state, (state == State::Fixed).then_some(reopened_by))
    }

    /// A bug closes once each of its signatures is gone in a build that is newer than any that had it.
    pub(crate) fn closed_by(&self, build: &StoredBuild) -> Option<Standing> {
        let order = build.version_order;
        let mut state = State::Fixed;
        for &signature in &self.signatures {
            match self.result(signature, build.id)?.result {
                ReplayResult::Passes => {}
                ReplayResult::Declined => state = State::Declined,
                _ => return None,
            }
        }
        let closed = self.standing.reopened_by;
        // Between fixed and declined, the newest build decides.
        let is_newer = |tried: &Tried| tried.result.is_gone() && tried.version_order > order;
        let stays = Some(order) <= self.newest_failure()
            || [State::Ignored, state].contains(&self.standing.state)
            || closed.is_some() && self.results.iter().any(is_newer);
        (!stays).then(|| self.with_state(state, closed.or(Some(ReopenedBy::From(order)))))
    }

    /// The standing once `other` has been merged into this bug. A link is never lost, and a bug that
    /// still fails does not vanish into one that is closed. Nor does a person's merge ignore it.
    pub(crate) fn after_merging(&self, other: &Self, is_by_person: bool) -> Standing {
        let (own, theirs) = (&self.standing, other.standing.state);
        let newest = self.newest_failure().max(other.newest_failure());
        let is_back = newest
            .zip(own.reopened_by)
            .is_some_and(|(build, by)| by.include(build));
        let state = match own.state {
            _ if !theirs.is_active() => own.state,
            State::Fixed | State::Declined if is_back => State::Regressed,
            State::Fixed | State::Declined | State::Open => theirs,
            State::Ignored if is_by_person => theirs,
            _ => own.state,
        };
        Standing {
            state,
            link: own.link.clone().or(other.standing.link.clone()),
            reopened_by: own.reopened_by.filter(|_| !state.is_active()),
        }
    }
}
