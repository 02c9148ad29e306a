//! What a subject is given, what became of it, and which bug that is. This is plain data with no
//! C++ and no subject, so the store and the dashboard can use it.

mod case;
mod ending;
mod env;
mod executed;
mod log;
mod options;
pub mod signature;
mod source;
mod verdict;

pub use case::{Case, Rules, StatedRules};
pub use ending::Ending;
pub use env::{TargetEnv, UnknownTargetEnv};
pub use executed::{Executed, Skip};
pub use log::{LaunchNote, Log, Notes, without_escapes};
pub use options::{DescriptorLayout, OptionFlag, ValidatorOptions};
pub use source::{Language, Source};
pub use verdict::{Excuse, Excused, Verdict, VerdictKind};
