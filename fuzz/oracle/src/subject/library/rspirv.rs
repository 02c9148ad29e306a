//! rspirv: load into its data representation, and assemble.

#[path = "trips/rspirv.rs"]
mod standalone;

use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone, chain};
use crate::Keeps;

pub(super) const RSPIRV: Library = Library {
    name: "rspirv",
    version: || "rspirv 0.13".to_owned(),
    keeps: Keeps::Structure,
    profile: Profile::Any,
    tracker: Some("https://github.com/gfx-rs/rspirv/issues"),
    steps: &["load", "assemble"],
    trip: |case, step| {
        standalone::trip(&case.words, step)
            .map(Answer::Module)
            .map_err(|error| NoAnswer::Error(chain(&*error).into()))
    },
    // "unknown" is a number that its grammar lacks.
    unsupported: &[&[
        "unknown (opcode|value)",
        "unsupported",
        "not (yet )?implemented",
    ]],
    input: Input::Valid,
    compares_itself: false,
    standalone: Standalone::Crate {
        dependency: r#"rspirv = "0.13""#,
        source: include_str!("trips/rspirv.rs"),
    },
};
