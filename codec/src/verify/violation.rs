//! What the verifier reports, and how its checks say that a rule is broken.

use std::fmt;

use super::Rule;
use super::index::Site;
use crate::{Error, Instruction};

/// A broken rule. `Display` gives one line, without the instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The rule that is broken.
    pub rule: Rule,
    /// The instruction at fault, unless the fault is the header's or the words cannot be decoded.
    pub instruction: Option<Instruction>,
    /// Where that instruction starts, in words from the start of the module. Only
    /// [`verify_words`](crate::verify_words) knows it.
    pub offset: Option<usize>,
    /// The cause, in words.
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(offset) = self.offset {
            write!(f, "word {offset}: ")?;
        }
        write!(f, "{} [{}]", self.message, self.rule)
    }
}

impl std::error::Error for Violation {}

impl From<Error> for Violation {
    fn from(error: Error) -> Self {
        Self {
            rule: error.rule,
            instruction: None,
            offset: Some(error.offset),
            message: error.message,
        }
    }
}

/// A violation that has no place yet. It is boxed, so that a check that holds returns one word.
pub(super) struct Fault(Box<(Rule, String)>);

impl Fault {
    #[cold]
    #[inline(never)]
    pub(super) fn new(rule: Rule, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new((rule, message.to_string())))
    }

    pub(super) fn rule(&self) -> Rule {
        self.0.0
    }

    pub(super) fn place(self, instruction: Option<Instruction>) -> Violation {
        let (rule, message) = *self.0;
        Violation {
            rule,
            instruction,
            offset: None,
            message,
        }
    }
}

/// What a check gives.
pub(super) type Check<T = ()> = Result<T, Fault>;

/// A [`Fault`] of the named rule.
macro_rules! fault {
    ($rule:ident, $($message:tt)+) => {
        $crate::verify::violation::Fault::new($crate::Rule::$rule, format_args!($($message)+))
    };
}

/// Ends the check with a fault of the named rule, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($fault:tt)+) => {
        if !$condition {
            return Err(fault!($($fault)+));
        }
    };
}

/// Writes `a or b or c`.
pub(super) fn alternatives(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    for (n, item) in items.iter().enumerate() {
        write!(f, "{}{item}", if n == 0 { "" } else { " or " })?;
    }
    Ok(())
}

/// The faults found so far, each with the position of its instruction in the index.
#[derive(Default)]
pub(super) struct Report(Vec<(u32, Fault)>);

impl Report {
    #[cold]
    pub(super) fn add(&mut self, site: Site<'_>, fault: Fault) {
        self.0.push((site.at, fault));
    }

    /// Records the fault of `check`, and tells whether the check held.
    #[inline]
    pub(super) fn note(&mut self, site: Site<'_>, check: Check) -> bool {
        check.map_err(|fault| self.add(site, fault)).is_ok()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The faults in the module's order, with one for each rule that an instruction breaks. Each
    /// gets a copy of its instruction, so one for each operand would take quadratic memory.
    pub(super) fn finish(mut self) -> Vec<(u32, Fault)> {
        self.0.sort_by_key(|(at, fault)| (*at, fault.rule()));
        self.0.dedup_by_key(|(at, fault)| (*at, fault.rule()));
        self.0
    }
}
