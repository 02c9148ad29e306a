//! Files that people hand in to be replayed: libFuzzer's artifacts, and modules.

use serde::{Deserialize, Serialize};
use spvtrip_verdict::{StatedRules, VerdictKind};
use utoipa::ToSchema;

use crate::schema::RulesSchema;
use crate::{ArtifactId, Blob, BugId, Build, TaskId, Time};

/// A file to replay. The same file for the same target and subject is one upload. Sending it again
/// has it judged again, and a failure counts once for each build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    /// The file's name, such as `crash-3f78…` or `bug.spvasm`.
    pub name: String,
    /// The file. It may be empty.
    pub bytes: Blob,
    /// The fuzz target that left it. Without one, the file is a module, binary or assembly, or
    /// a source file if its name ends in `.ll`, `.mlir` or `.wgsl`.
    #[serde(default)]
    pub target: Option<String>,
    /// The `.spv` file that the target saved beside it.
    #[serde(default)]
    pub module: Option<Blob>,
    /// The subject to give a module to. Without one, it goes to all that the service and its workers
    /// have. For an artifact, it is the subject of the saved module, and counts only with that.
    #[serde(default)]
    pub subject: Option<String>,
    /// The rules under which a module is valid.
    #[serde(default)]
    #[schema(value_type = RulesSchema)]
    pub rules: StatedRules,
    /// The target is another project's, though one of spvtrip's own has its name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub foreign: bool,
}

impl Artifact {
    /// The subject that a worker must have. A user's own fuzz target is a subject under its name.
    pub fn needed_subject(&self) -> Option<&str> {
        match (&self.target, &self.module) {
            (Some(target), _) if self.foreign => Some(target),
            (Some(_), None) => None,
            _ => self.subject.as_deref(),
        }
    }

    /// Takes in `crash-SHA1.json`, in which spvtrip's own fuzz targets save the subject and the rules
    /// of the module in `crash-SHA1.spv`.
    pub fn read_side_file(&mut self, json: &[u8]) -> serde_json::Result<()> {
        let mut fields: serde_json::Map<_, _> = serde_json::from_slice(json)?;
        let subject: Option<_> = serde_json::from_value(fields.remove("subject").into())?;
        self.subject = subject.or(self.subject.take());
        self.rules = serde_json::from_value(fields.into())?;
        Ok(())
    }
}

/// What became of an [`Artifact`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArtifactStatus {
    /// Its number.
    pub id: ArtifactId,
    /// The file's name.
    pub name: String,
    /// The fuzz target that left it.
    pub target: Option<String>,
    /// How far the replay is.
    pub progress: Progress,
    /// Why the latest attempt failed.
    pub error: Option<String>,
    /// What each subject did.
    pub results: Vec<ArtifactResult>,
    /// The subjects that have yet to judge it.
    pub pending: Vec<PendingResult>,
}

/// A subject's verdict on an artifact that is still to come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PendingResult {
    /// The task that will give it.
    pub task: TaskId,
    /// The subject or fuzz target, once there is one.
    pub needs: Option<String>,
    /// How far the task is.
    pub progress: Progress,
    /// What it waits for, in words that follow "it waits for".
    pub waits_for: Option<String>,
    /// The subject has stopped working wherever it was offered.
    pub broken: bool,
    /// Why the latest attempt failed.
    pub error: Option<String>,
}

/// How far a task is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Progress {
    /// No worker that can do it has asked yet.
    Waiting,
    /// A worker is at it.
    Running,
    /// It failed too often, and waits for a person.
    Parked,
    /// It is done.
    Done,
    /// A person called it off.
    Cancelled,
}

/// What one subject did with an artifact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArtifactResult {
    /// The subject.
    pub subject: String,
    /// The kind of outcome.
    #[schema(value_type = String)]
    pub verdict: VerdictKind,
    /// The outcome, in one sentence.
    pub summary: String,
    /// The bug that it is filed under. A provisional finding has none until it is placed.
    pub bug: Option<BugId>,
    /// The build that did it. Release 0.1.0 kept neither this nor the time.
    pub build: Option<Build>,
    /// When it did.
    pub at: Option<Time>,
}
