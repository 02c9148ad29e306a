//! SPIR-T: lower, structurize and lift, as its own examples do.

#[path = "trips/spirt.rs"]
mod standalone;

use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone, chain};
use crate::Keeps;

pub(super) const SPIRT: Library = Library {
    name: "spirt",
    version: || "spirt 0.4".to_owned(),
    keeps: Keeps::Behaviour,
    profile: Profile::Any,
    tracker: Some("https://github.com/Rust-GPU/spirt/issues"),
    steps: &["lower", "structurize", "lift"],
    trip: |case, step| {
        standalone::trip(&case.words, step)
            .map(Answer::Module)
            .map_err(|error| NoAnswer::Error(chain(&*error).into()))
    },
    unsupported: &[&["(?i)unsupported|not (yet )?(implemented|supported)"]],
    input: Input::Valid,
    compares_itself: false,
    standalone: Standalone::Crate {
        dependency: r#"spirt = "0.4""#,
        source: include_str!("trips/spirt.rs"),
    },
};
