//! The one error of reading: a broken rule at a word offset.

use crate::Rule;

/// Why some bytes or words are not a module that the IR can hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("word {offset}: {message} [{rule}]")]
#[non_exhaustive]
pub struct Error {
    /// The rule that is broken.
    pub rule: Rule,
    /// Where the instruction at fault starts, in words from the start of the module.
    pub offset: usize,
    /// The cause, in words.
    pub message: String,
}

impl Error {
    #[cold]
    pub(crate) fn new(rule: Rule, offset: usize, message: impl Into<String>) -> Self {
        Self {
            rule,
            offset,
            message: message.into(),
        }
    }
}
