//! How much of a module a subject promises to keep.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// What a subject's output is compared for.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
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
pub enum Keeps {
    /// Every word after the header.
    Words,
    /// Everything reachable from entry points and exports, up to ids, order and harmless rewrites.
    Structure,
    /// The interface, and executed results.
    #[serde(alias = "behavior")]
    #[strum(to_string = "behaviour", serialize = "behavior")]
    Behaviour,
    /// Executed results alone, for a trip through a language that cannot hold the interface.
    Values,
    /// Nothing: the subject has no output, and only has to end well.
    Nothing,
}

impl Keeps {
    /// Whether input and output are run.
    pub fn has_values(self) -> bool {
        matches!(self, Self::Behaviour | Self::Values)
    }
}
