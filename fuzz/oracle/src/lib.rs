//! Judges what a program does with a SPIR-V module.

mod case;
pub mod compare;
mod env;
mod keeps;
mod outline;
mod verdict;

pub use case::{Case, ValidatorOptions};
pub use env::{TargetEnv, UnknownTargetEnv};
pub use keeps::Keeps;
pub use outline::*;
pub use verdict::{Verdict, VerdictKind};
