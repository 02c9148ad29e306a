//! Files that people hand in to be replayed: libFuzzer's artifacts, and modules.

use serde::{Deserialize, Serialize};
use spvtrip_oracle::VerdictKind;
use utoipa::ToSchema;

use super::Blob;

/// A file to replay. The same file for the same target and subject is replayed and counted once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Artifact {
    /// The file's name, such as `crash-3f78…` or `bug.spvasm`.
    pub name: String,
    /// The file. It may be empty.
    pub bytes: Blob,
    /// The fuzz target that left it. Without one, the file is a module, binary or assembly.
    #[serde(default)]
    pub target: Option<String>,
    /// The `.spv` file that the target saved beside it.
    #[serde(default)]
    pub module: Option<Blob>,
    /// The subject to give a module to. Without one, it goes to all that the replaying worker has.
    #[serde(default)]
    pub subject: Option<String>,
    /// The rules under which a module is valid.
    #[serde(default)]
    pub rules: Rules,
}

/// What it takes, beside its words, to judge a module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub(crate) struct Rules {
    /// As for `spirv-val --target-env`. Without one, the module's own version with no client API.
    #[schema(value_type = Option<String>)]
    pub env: Option<spvtrip_oracle::TargetEnv>,
    /// The validator's layout options.
    #[schema(value_type = Object)]
    pub options: spvtrip_oracle::ValidatorOptions,
    /// The verifier's rule that was broken on purpose, if any.
    pub broken: Option<String>,
}

/// What became of an [`Artifact`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct ArtifactStatus {
    /// Its number.
    pub id: i64,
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
}

/// How far a task is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, sqlx::Type,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[sqlx(rename_all = "kebab-case")]
pub(crate) enum Progress {
    /// No worker that can do it has asked yet.
    Waiting,
    /// A worker is at it.
    Running,
    /// It failed too often, and waits for a person.
    Parked,
    /// It is done.
    Done,
}

/// What one subject did with an artifact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct ArtifactResult {
    /// The subject.
    pub subject: String,
    /// The kind of outcome.
    #[schema(value_type = String)]
    pub verdict: VerdictKind,
    /// The outcome, in one sentence.
    pub summary: String,
    /// The bug that it is filed under. A provisional finding has none until it is placed.
    pub bug: Option<i64>,
}
