//! What the summary of a run says about each subject.

use std::collections::BTreeMap;

use spvtrip_oracle::{Verdict, VerdictKind};
use spvtrip_protocol::Input;

/// One input on which a subject failed.
#[derive(Clone)]
pub struct Hit {
    pub subject: String,
    /// A file's name, or a seed.
    pub origin: String,
    pub input: Input,
    pub verdict: Verdict,
}

/// The findings that the summary names, and of which the service cannot tell.
#[derive(Default)]
pub struct Hits {
    /// Those on the user's own files.
    pub corpus: Vec<Hit>,
    /// How many of each signature the base has too.
    pub shared: BTreeMap<String, u64>,
    /// Of each signature, the smallest that the base does not take.
    pub new_ground: BTreeMap<String, Hit>,
}

/// All that this worker has done with a subject.
#[derive(Clone, Default)]
pub struct Totals {
    pub verdicts: BTreeMap<VerdictKind, u64>,
    /// Modules whose input and output were run, and had values compared.
    pub executed: u64,
    /// Those among them of which some values or entry points were not.
    pub partly_executed: u64,
    /// Modules of which no value was compared, by the reason.
    pub not_executed: BTreeMap<String, u64>,
    /// Why the first unjudged module is that.
    pub first_unjudged: Option<String>,
    /// Modules on which a scaffold step failed or declined.
    pub unreached: u64,
    /// Kernels that could not be written as LLVM IR, by the reason.
    pub unspelled: BTreeMap<String, u64>,
    /// How many findings never happened again, by their verdict and summary.
    pub unconfirmed: BTreeMap<String, u64>,
    /// How many of the user's own modules it was given.
    pub corpus: usize,
}

impl Totals {
    pub(crate) fn note(&mut self, verdict: &Verdict) {
        match verdict
            .executed
            .as_ref()
            .map(|it| (it.total_skip(), it.is_complete()))
        {
            Some((Some(skip), _)) => {
                *self.not_executed.entry(skip.reason.clone()).or_default() += 1
            }
            Some((None, is_complete)) => {
                self.executed += 1;
                self.partly_executed += u64::from(!is_complete);
            }
            None => {}
        }
        match verdict.notes.unspelled {
            true => *self.unspelled.entry(verdict.summary.clone()).or_default() += 1,
            false => self.unreached += u64::from(verdict.notes.unreached),
        }
        if verdict.kind == VerdictKind::Unjudged {
            self.first_unjudged
                .get_or_insert_with(|| verdict.summary.clone());
        }
    }

    pub fn count(&self, which: impl Fn(VerdictKind) -> bool) -> u64 {
        self.verdicts
            .iter()
            .filter(|(kind, _)| which(**kind))
            .map(|(_, count)| count)
            .sum()
    }
}
