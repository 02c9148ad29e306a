//! What a subject did with a case.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::{Log, Notes, signature};

/// The kinds of verdict. The findings come first, the gravest at the top.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum VerdictKind {
    /// Input and output compute different values.
    WrongResult,
    /// A signal, a panic, a failed assertion or a sanitizer's report.
    Crash,
    /// The validator rejects the output.
    InvalidOutput,
    /// The output is valid, but lost or altered something that the subject should keep.
    Changed,
    /// The subject ran past its time limit.
    Hang,
    /// The subject ran past its limit on memory or output.
    OutOfMemory,
    /// A validator let through a module with one rule broken on purpose.
    AcceptsInvalid,
    /// A refusal of a valid module that does not say "I don't support this", or any refusal of the
    /// subject's own output.
    RejectsValid,
    /// All checks hold.
    Pass,
    /// The subject declined.
    Unsupported,
    /// The input is invalid, or newer than the validator.
    Unjudged,
}

impl VerdictKind {
    /// Whether this kind of verdict shows a bug in the subject.
    pub fn is_finding(self) -> bool {
        !matches!(self, Self::Pass | Self::Unsupported | Self::Unjudged)
    }
}

/// What a subject did with a case, and which bug that is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// What kind of thing happened.
    pub kind: VerdictKind,
    /// Says which bug a finding is, or which refusal: `subject: step: kind: cause`, on one line,
    /// free of ids, numbers and paths. Empty for a pass.
    pub signature: String,
    /// What happened, in one sentence.
    pub summary: String,
    /// The step in which it happened: one of the subject's, or `output` for a check of what it wrote.
    pub step: String,
    /// What the subject, the validator or the comparison said, unedited, and then the notes in words.
    pub log: String,
    /// What spvtrip knows that the log did not say.
    pub notes: Notes,
    /// The module that the subject wrote. Only findings carry it.
    pub output: Option<Vec<u32>>,
    /// The signature says too little to tell this bug from another, as for a bare signal or a hang.
    pub provisional: bool,
    /// Only a hint was lost, such as `Unroll`.
    pub minor: bool,
    /// Whether input and output were run and compared; `None` where the subject is not held to that.
    pub executed: Option<Executed>,
}

/// What came of running input and output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Executed {
    /// Their results were compared.
    Compared,
    /// The input's results prove nothing, for this reason in one word, such as `undefined`.
    Skipped(String),
}

impl Verdict {
    /// The verdict for a raw log. Signature, summary and `provisional` follow from the arguments
    /// alone, so this also recomputes them for a stored finding.
    pub fn from_log(subject: &str, kind: VerdictKind, step: &str, log: impl Into<Log>) -> Self {
        let log = log.into();
        let cause = signature::cause(kind, &log);
        Self {
            kind,
            signature: format!("{subject}: {step}: {kind}: {}", cause.key),
            summary: cause.summary,
            step: step.to_owned(),
            provisional: cause.provisional,
            log: log.text,
            notes: log.notes,
            ..Self::pass()
        }
    }

    /// All checks hold.
    pub fn pass() -> Self {
        Self {
            kind: VerdictKind::Pass,
            signature: String::new(),
            summary: "all checks hold".to_owned(),
            step: String::new(),
            log: String::new(),
            notes: Notes::default(),
            output: None,
            provisional: false,
            minor: false,
            executed: None,
        }
    }

    /// The verdict in the output of a libFuzzer binary, or `None` if it shows no failure.
    pub fn from_fuzzer_log(target: &str, log: &str) -> Option<Self> {
        let (kind, report) = signature::fuzzer_failure(log)?;
        Some(Self::from_log(target, kind, "run", report.to_owned()))
    }

    /// Whether this verdict shows a bug in the subject.
    pub fn is_finding(&self) -> bool {
        self.kind.is_finding()
    }
}
