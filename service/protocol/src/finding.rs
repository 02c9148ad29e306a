//! A finding and its parts: the build that failed, the input, and what happened.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use spvtrip_verdict::{Log, Notes, Verdict, VerdictKind};
use utoipa::ToSchema;

use crate::{Blob, Input, MAX_OUTPUT_BYTES, fitting_log};

/// One build of a subject.
///
/// Of two builds, the newer has the higher number in `version`, such as `22.1.0` or `31`.
/// Where those are equal, it has the later `built`, and then the later `configured`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Build {
    /// The subject's name. A user's own fuzz target is a subject too.
    pub subject: String,
    /// The version that the subject reports, on one line.
    pub version: String,
    /// Differs when the subject's programs, their libraries or their environment do, and is the same on every machine.
    pub fingerprint: String,
    /// When the subject's program was last modified.
    #[schema(value_type = String, format = DateTime)]
    pub built: Timestamp,
    /// When the file that defines its commands and their environment was last modified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub configured: Option<Timestamp>,
}

/// What a subject did with an input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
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
    /// What spvtrip added to the end of the log, as data. Workers of release 0.1.0 leave it out.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    pub notes: Option<Notes>,
    /// The module that the subject wrote, little-endian. A worker leaves out one over 256 KiB.
    #[serde(default)]
    pub output: Option<Blob>,
}

impl Outcome {
    /// Cuts the log and drops a large output, which must not keep the input from the service.
    pub(crate) fn fit(&mut self) {
        self.log = fitting_log(&self.log).into_owned();
        self.output.take_if(|it| it.0.len() > MAX_OUTPUT_BYTES);
    }
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        let mut outcome = Self {
            verdict: verdict.kind,
            signature: verdict.signature,
            provisional: verdict.provisional,
            minor: verdict.minor,
            summary: verdict.summary,
            step: verdict.step,
            log: verdict.log,
            notes: Some(verdict.notes),
            output: (verdict.output.filter(|_| verdict.kind.is_finding()))
                .map(|it| Blob::from_words(&it)),
        };
        outcome.fit();
        outcome
    }
}

/// An input on which a subject failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// The input.
    pub input: Input,
    /// The failure.
    pub outcome: Outcome,
    /// Where the input came from, such as `seed 7, profile any, smith 0.1.0`. It is shown to people
    /// and never used to replay.
    #[serde(default)]
    pub origin: String,
    /// Set for a generated input with a provisional signature, or that its bug's cure does not cure.
    /// When too many of those wait to be placed, the ones most like a known bug are only counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resembles: Option<Resemblance>,
    /// The input did not fail when it was run again. It is only shown, and counts toward no bug.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
}

/// The known bug that a provisional finding is most like.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Resemblance {
    /// That bug's trigger. It is empty if the worker knows of no bug that the finding could be.
    pub trigger: Vec<String>,
    /// How much of the trigger the input has, from 0 to 100.
    pub percent: u8,
}

impl Finding {
    /// A finding that is never passed over.
    pub fn new(input: Input, outcome: Outcome, origin: String) -> Self {
        Self {
            input,
            outcome,
            origin,
            resembles: None,
            unconfirmed: false,
        }
    }

    /// A failure that never happened again.
    pub fn unconfirmed(input: Input, outcome: Outcome, origin: String) -> Self {
        Self {
            unconfirmed: true,
            ..Self::new(input, outcome, origin)
        }
    }

    /// The verdict that this version of spvtrip derives from the stored log. A fuzz target's log may
    /// show no failure.
    pub fn derive_verdict(&self, subject: &str) -> Option<Verdict> {
        let outcome = &self.outcome;
        if self.input.rules().is_none() {
            let verdict = Verdict::from_fuzzer_log(subject, &outcome.log)?;
            return Some(
                match outcome.notes.as_ref().and_then(|it| it.masked.as_ref()) {
                    Some(cause) => verdict.masked(cause),
                    None => verdict,
                },
            );
        }
        let log = Log::stored(outcome.log.clone(), outcome.notes.clone());
        let mut verdict = Verdict::from_log(subject, outcome.verdict, &outcome.step, log);
        verdict.output = outcome.output.as_ref().map(Blob::words);
        Some(verdict)
    }
}
