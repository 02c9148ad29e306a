//! What a subject did with a case.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::signature::{self, varying};
use crate::{Executed, Log, Notes};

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
    /// No check failed.
    Pass,
    /// The subject declined.
    Unsupported,
    /// The input is invalid or newer than the validator, or it did not reach the subject.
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
    /// What happened, in one sentence. For a pass, what was compared and what was not.
    pub summary: String,
    /// The step in which it happened: one of the subject's, or `output` for a check of what it wrote.
    pub step: String,
    /// What the subject, the validator or the comparison said, unedited, and then the notes in words.
    pub log: String,
    /// What spvtrip knows that the log did not say.
    pub notes: Notes,
    /// The module that the subject wrote. Only findings carry it.
    pub output: Option<Vec<u32>>,
    /// The signature says too little to tell this bug from another: it [is vague](Self::is_vague), or
    /// several passes could give it.
    pub provisional: bool,
    /// Only a hint was lost, such as `Unroll`.
    pub minor: bool,
    /// How far values were compared; `None` where the subject is not held to that.
    pub executed: Option<Executed>,
    /// The finding that does not count, since the subject's base does no better. The verdict is then
    /// `unjudged`.
    pub excused: Option<Box<Excused>>,
}

/// A finding that is no regression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excused {
    /// What the base did.
    pub excuse: Excuse,
    /// What the subject did.
    pub finding: Verdict,
}

/// Why a finding is no regression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Excuse {
    /// The base fails too.
    Shared,
    /// The base does not take the module.
    NewGround,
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
            provisional: cause.provisional || log.notes.passes.is_some(),
            log: log.text,
            notes: *log.notes,
            ..Self::pass("")
        }
    }

    /// No check failed. `summary` says which there were.
    pub fn pass(summary: impl Into<String>) -> Self {
        Self {
            kind: VerdictKind::Pass,
            signature: String::new(),
            summary: summary.into(),
            step: String::new(),
            log: String::new(),
            notes: Notes::default(),
            output: None,
            provisional: false,
            minor: false,
            executed: None,
            excused: None,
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

    /// Whether the subject failed, even if its base does no better.
    pub fn is_finding_or_excused(&self) -> bool {
        self.is_finding() || self.excused.is_some()
    }

    /// What the subject did, whatever its base does.
    pub fn without_base(&self) -> &Self {
        self.excused.as_ref().map_or(self, |it| &it.finding)
    }

    /// Whether the signature names no cause, as for a bare signal, a hang or a wrong result.
    pub fn is_vague(&self) -> bool {
        let log = Log::stored(self.log.clone(), Some(self.notes.clone()));
        signature::cause(self.kind, &log).provisional
    }

    /// This verdict with more notes, and the same signature.
    pub fn noting(self, add: impl FnOnce(&mut Notes)) -> Self {
        let log = Log::stored(self.log, Some(self.notes)).noting(add);
        Self {
            provisional: signature::cause(self.kind, &log).provisional
                || log.notes.passes.is_some(),
            log: log.text,
            notes: *log.notes,
            ..self
        }
    }

    /// This verdict with `signature`, if that is its own with the words masked that vary, or
    /// without the stack that spvtrip added.
    pub fn fitted_to(self, signature: &str) -> Self {
        let (place, cause) = self.split_signature();
        match signature.strip_prefix(place) {
            Some(masked) if varying::fits(masked, cause) => self.masked(masked),
            Some(bare)
                if self.notes.added_stack
                    && self.notes.ending.is_some_and(|it| it.to_string() == bare) =>
            {
                Self {
                    signature: signature.to_owned(),
                    provisional: true,
                    ..self
                }
            }
            _ => self,
        }
    }

    /// This verdict with the words masked in which another run of its input differed. `None` if that
    /// run gave another kind of verdict, or in another step.
    pub fn masked_against(&self, again: &Self) -> Option<Self> {
        let [(place, cause), (other_place, other)] = [self, again].map(Self::split_signature);
        (place == other_place).then(|| self.clone().masked(&varying::common(cause, other)))
    }

    /// This verdict with a cause in which some words are masked.
    pub fn masked(self, cause: &str) -> Self {
        Self {
            signature: format!("{}{cause}", self.split_signature().0),
            ..self.noting(|notes| notes.masked = Some(cause.to_owned()))
        }
    }

    /// The signature up to its cause, and the cause.
    fn split_signature(&self) -> (&str, &str) {
        let mark = format!(": {}: {}: ", self.step, self.kind);
        let start = self.signature.find(&mark).map_or(0, |at| at + mark.len());
        self.signature.split_at(start)
    }
}
