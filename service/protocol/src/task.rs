//! Tasks that the service leases to workers. A worker runs subjects and says what happened; the
//! service decides what that means for a bug.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Artifact, BugId, Build, Diagnosis, Finding, Input, LeaseId, Outcome, SignatureId};

/// The right to do a task, for a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Lease {
    /// Names the lease in later calls.
    pub id: LeaseId,
    /// Another worker may take over this many seconds after the last renewal.
    pub seconds: u32,
    /// The work.
    pub task: Task,
}

/// Work for a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Answered by [`TaskResult::Shrunk`], [`TaskResult::Placed`] or [`TaskResult::NotReproduced`].
    Shrink(Shrink),
    /// Answered by [`TaskResult::Replayed`].
    Replay(Box<Replay>),
    /// Answered by [`TaskResult::Judged`].
    Artifact(Artifact),
    /// Answered by [`TaskResult::Diagnosed`] or [`TaskResult::NotReproduced`].
    Diagnose(Diagnose),
}

/// Find out what a reduced module's fault is about, and leave the module as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnose {
    /// The offered build to use.
    pub build: Build,
    /// The signature to look for.
    pub signature: String,
    /// The reduced input.
    pub input: Input,
}

/// Make a finding's input small, unless it turns out to be one of `suspects`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shrink {
    /// The offered build to use.
    pub build: Build,
    /// The bug. A provisional finding that is still to be placed has none.
    pub bug: Option<BugId>,
    /// The signature to keep.
    pub signature: String,
    /// The finding's input, or the smallest that an earlier lease reached.
    pub input: Input,
    /// The bugs that share the signature. The finding is the first of them whose cure, or else whose
    /// trigger taken out of the input, stops the failure.
    pub suspects: Vec<Suspect>,
}

/// A bug that a provisional finding may belong to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suspect {
    /// Names the suspect in [`TaskResult::Placed`].
    pub id: SignatureId,
    /// As in [`Shrunk::trigger`].
    pub trigger: Vec<String>,
}

/// Run a bug's inputs on a build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    /// The offered build to use.
    pub build: Build,
    /// The bug.
    pub bug: BugId,
    /// The signature to look for.
    pub signature: String,
    /// The input as it was found.
    pub original: Input,
    /// The reduced input, if there is one.
    pub reduced: Option<Input>,
    /// How often to run each. It is higher for a flaky bug.
    pub runs: u32,
}

/// Several runs of one input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    /// How often the input was run.
    pub runs: u32,
    /// How many runs gave the task's signature.
    pub failures: u32,
    /// One of those runs, or the last run if there was none.
    pub outcome: Outcome,
}

/// The end of shrinking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shrunk {
    /// The smallest input that still fails.
    pub input: Input,
    /// That input, judged afresh. If its signature differs from the task's, the bug has both.
    pub trial: Trial,
    /// The features left in it, by name, its guilty pass as `pass NAME`, and if the signature names a
    /// cause its main cure as `cure NAME`. With a provisional signature, equal triggers mean one bug.
    pub trigger: Vec<String>,
    /// The guilty pass or step.
    #[serde(default)]
    pub culprit: Option<String>,
    /// What its fault is about. Only a module has one, once shrinking has ended.
    #[serde(default)]
    pub diagnosis: Option<Diagnosis>,
}

/// Keeps a lease.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Renewal {
    /// The smallest input so far, from which the next lease would start.
    #[serde(default)]
    pub best: Option<Input>,
}

/// The findings of one subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Judged {
    /// The subject and its build.
    pub build: Build,
    /// What it did. An outcome that is no finding is only shown.
    pub finding: Finding,
}

/// How a lease ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TaskResult {
    /// Shrinking came to its end, or to the end of its budget.
    Shrunk(Shrunk),
    /// The finding is the [`Suspect`] with this id.
    Placed(SignatureId),
    /// The input to shrink never gave the signature.
    NotReproduced(Trial),
    /// A replay is done.
    Replayed {
        /// The runs of the original input.
        original: Trial,
        /// The runs of the reduced input.
        reduced: Option<Trial>,
    },
    /// A diagnosis is done.
    Diagnosed {
        /// What the fault is about.
        diagnosis: Diagnosis,
        /// The guilty pass or step.
        culprit: Option<String>,
    },
    /// An artifact was given to these subjects.
    Judged(Vec<Judged>),
    /// The worker is stopping, and hands the task back. That does not count against the task. If
    /// shrinking was under way, the bug shows what it reached until another lease does better.
    Released(Option<Shrunk>),
    /// The task could not be done, as when the subject does not start. No bug changes. A task that
    /// keeps failing is parked.
    Failed(String),
}
