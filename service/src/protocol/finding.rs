//! A finding and its parts: the build that failed, the input, and what happened.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use spvtrip_oracle::{Case, TargetEnv, ValidatorOptions, Verdict, VerdictKind};
use utoipa::ToSchema;

/// Bytes, which are base64 in JSON.
#[derive(Clone, Default, PartialEq, Eq, Hash, ToSchema)]
#[schema(value_type = String, format = Byte)]
pub(crate) struct Blob(pub Vec<u8>);

impl Blob {
    /// A module's words, little-endian.
    pub(crate) fn from_words(words: &[u32]) -> Self {
        Self(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    /// The reverse of [`Blob::from_words`].
    pub(crate) fn words(&self) -> Vec<u32> {
        self.0
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect()
    }

    /// SHA-256, in lower-case hexadecimal.
    pub(crate) fn digest(&self) -> String {
        Sha256::digest(&self.0)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.0.len())
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD
            .decode(text)
            .map(Blob)
            .map_err(serde::de::Error::custom)
    }
}

/// One build of a subject.
///
/// Of two builds, the newer has the higher number in `version`, such as `22.1.0` or `31`.
/// Where those are equal, it has the later `built`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub(crate) struct Build {
    /// The subject's name. A user's own fuzz target is a subject too.
    pub subject: String,
    /// The version that the subject reports, on one line.
    pub version: String,
    /// Differs when the subject's program does, and is the same on every machine.
    pub fingerprint: String,
    /// When the subject's program was last modified.
    #[schema(value_type = String, format = DateTime)]
    pub built: Timestamp,
}

/// What a subject is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Input {
    /// A module, with the target environment and validator options that judge it.
    #[serde(with = "compact_case")]
    #[schema(value_type = CompactCase)]
    Module(Case),
    /// The raw input of a user's own fuzz target.
    Bytes(Blob),
}

impl Input {
    /// The size in bytes, by which inputs are compared.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Module(case) => case.words.len() * 4,
            Self::Bytes(bytes) => bytes.0.len(),
        }
    }
}

/// A module, with the target environment and validator options that judge it.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Case)]
pub(crate) struct CompactCase {
    /// The module's words, little-endian.
    pub spv: Blob,
    /// Spelled as for `spirv-val --target-env`.
    #[schema(value_type = String)]
    pub env: TargetEnv,
    /// The validator's layout options, such as `{"scalar_block_layout": true}`.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub options: ValidatorOptions,
    /// The verifier's rule that was broken on purpose.
    #[serde(default)]
    pub broken: Option<String>,
}

impl From<&Case> for CompactCase {
    fn from(case: &Case) -> Self {
        Self {
            spv: Blob::from_words(&case.words),
            env: case.env,
            options: case.options,
            broken: case.broken.clone(),
        }
    }
}

impl From<CompactCase> for Case {
    fn from(compact: CompactCase) -> Self {
        let mut case = Self::in_env(compact.spv.words(), compact.env);
        case.options = compact.options;
        case.broken = compact.broken;
        case
    }
}

mod compact_case {
    use serde::de::Error;

    use super::{Case, CompactCase, Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(case: &Case, serializer: S) -> Result<S::Ok, S::Error> {
        CompactCase::from(case).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Case, D::Error> {
        let compact = CompactCase::deserialize(from)?;
        if !compact.spv.0.len().is_multiple_of(4) {
            return Err(D::Error::custom(
                "a module's length must be a multiple of 4 bytes",
            ));
        }
        Ok(compact.into())
    }
}

/// What a subject did with an input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Outcome {
    /// The kind of outcome.
    #[schema(value_type = String)]
    pub verdict: VerdictKind,
    /// Says which bug of the subject this is. Only a finding needs one.
    #[serde(default)]
    pub signature: String,
    /// The signature says too little to tell bugs apart, as for a hang.
    #[serde(default)]
    pub provisional: bool,
    /// Only a hint was lost.
    #[serde(default)]
    pub minor: bool,
    /// The cause, in one sentence.
    pub summary: String,
    /// The step in which it happened.
    #[serde(default)]
    pub step: String,
    /// What the subject or the validator printed.
    #[serde(default)]
    pub log: String,
    /// The module that the subject wrote, little-endian.
    #[serde(default)]
    pub output: Option<Blob>,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict: verdict.kind,
            signature: verdict.signature,
            provisional: verdict.provisional,
            minor: verdict.minor,
            summary: verdict.summary,
            step: verdict.step,
            log: verdict.log,
            output: verdict.output.as_deref().map(Blob::from_words),
        }
    }
}

/// An input on which a subject failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Finding {
    /// The input.
    pub input: Input,
    /// The failure.
    pub outcome: Outcome,
    /// Where the input came from, such as `seed 7, profile any, smith 0.1.0`. It is shown to people
    /// and never used to replay.
    #[serde(default)]
    pub origin: String,
}
