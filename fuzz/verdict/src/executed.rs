//! How far the values that an input and an output compute were compared.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// How far the values that an input and an output compute were compared. `Display` says it in words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executed {
    /// The 32-bit words that the input changed and that were compared, over all runs.
    pub compared: u32,
    /// The words that it wrote, and on which implementations differ.
    pub inexact: u32,
    /// Why nothing was compared, or nothing of one of the entry points.
    pub skip: Option<Skip>,
}

/// Why an entry point's values were not compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    /// The reason in one word, such as `undefined`.
    pub reason: String,
    /// The reason in a sentence.
    pub detail: String,
}

impl Executed {
    /// The reason why an output that is its input was not run.
    pub const UNCHANGED: &str = "unchanged";

    /// The reason where both modules ran to their end and left every buffer as it was.
    pub const NO_RESULT: &str = "no-result";

    /// No values were compared.
    pub fn skipped(reason: &str, detail: impl fmt::Display) -> Self {
        let (reason, detail) = (reason.to_owned(), detail.to_string());
        Self {
            skip: Some(Skip { reason, detail }),
            ..Self::default()
        }
    }

    /// The reason, if no value was compared at all.
    pub fn total_skip(&self) -> Option<&Skip> {
        self.skip.as_ref().filter(|_| self.compared == 0)
    }

    /// Whether every entry point was run, and all that it wrote was compared.
    pub fn is_complete(&self) -> bool {
        self.skip.is_none() && self.inexact == 0
    }
}

/// Adds what was compared of another run or entry point. The first reason for a skip is kept.
impl AddAssign for Executed {
    fn add_assign(&mut self, other: Self) {
        self.compared += other.compared;
        self.inexact += other.inexact;
        self.skip = self.skip.take().or(other.skip);
    }
}

impl fmt::Display for Executed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(skip) = self.total_skip() {
            return write!(f, "no values were compared: {}", skip.detail);
        }
        let words = |count| if count == 1 { "word" } else { "words" };
        let Self { compared, .. } = *self;
        write!(f, "both were run, and compute the same ")?;
        write!(f, "in the {compared} {} compared", words(compared))?;
        if self.inexact > 0 {
            write!(
                f,
                "; not compared: {0} inexact {1}",
                self.inexact,
                words(self.inexact)
            )?;
        }
        let mut skips = self.skip.iter();
        skips.try_for_each(|skip| write!(f, "; not compared for one entry point: {}", skip.detail))
    }
}
