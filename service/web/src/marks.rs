//! The instructions at fault: those that the nearest passing module does not have.

use std::collections::HashSet;

use spvtrip_codec::disassemble;
use spvtrip_store::BugDetail;

/// How a reduced module differs from the nearest one that passes. The two have the same ids.
#[derive(Default)]
pub(crate) struct Marks {
    /// The lines of the reduced module that the other lacks.
    pub at_fault: Vec<String>,
    /// The lines that only the other has.
    pub instead: Vec<String>,
}

impl Marks {
    pub(crate) fn of(detail: &BugDetail) -> Self {
        let nearest = detail.diagnosis.as_ref().and_then(|it| it.nearest.as_ref());
        let Some((case, nearest)) = detail.smallest().finding.input.case().zip(nearest) else {
            return Self::default();
        };
        let [failing, passing] = [&case.words, &nearest.module.words()].map(|it| disassemble(it));
        let only_in = |own: &str, other: &str| {
            let other: HashSet<&str> = other.lines().map(str::trim).collect();
            let lines = own
                .lines()
                .map(str::trim)
                .filter(|it| !it.starts_with(';') && !other.contains(it));
            lines.map(str::to_owned).collect()
        };
        Self {
            at_fault: only_in(&failing, &passing),
            instead: only_in(&passing, &failing),
        }
    }

    pub(crate) fn has(&self, line: &str) -> bool {
        self.at_fault.iter().any(|it| it == line.trim())
    }
}
