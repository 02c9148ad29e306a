//! The linked validator as a subject, so that a broken rule that it misses is filed against it.

use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone};
use crate::{Keeps, spirv_tools};

pub(super) const SPIRV_VAL: Library = Library {
    name: "linked-spirv-val",
    version: spirv_tools::version,
    keeps: Keeps::Nothing,
    profile: Profile::Any,
    tracker: Some("https://github.com/KhronosGroup/SPIRV-Tools/issues"),
    steps: &["validate"],
    trip: |case, step| {
        step("validate");
        spirv_tools::validate(case)
            .map(|()| Answer::Ended)
            .map_err(|found| NoAnswer::Error(found.message.into()))
    },
    unsupported: &[&[spirv_tools::UNKNOWN_TO_IT]],
    input: Input::ValidOrBroken,
    compares_itself: false,
    standalone: Standalone::Commands(&[&[
        "spirv-val",
        "--target-env",
        "{env}",
        "{options}",
        "{in}",
    ]]),
};
