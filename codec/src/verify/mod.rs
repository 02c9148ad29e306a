//! The verifier.

mod rule;

pub use rule::Rule;

use crate::{Error, Module, deserialize};

/// A broken rule.
pub type Violation = Error;

/// Every violation in `module`.
pub fn verify(_module: &Module) -> Vec<Violation> {
    Vec::new()
}

/// Every violation in `words`, or the one that keeps them from having an IR.
pub fn verify_words(words: &[u32]) -> Vec<Violation> {
    deserialize(words).map_or_else(|error| vec![error], |module| verify(&module))
}
