//! The optimizer of SPIRV-Tools.

use std::sync::LazyLock;

use regex::RegexSet;
use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone, Step};
use crate::subject::{Passes, presets};
use crate::{Case, Keeps, spirv_tools, stack};

pub(super) const SPIRV_OPT: Library = Library {
    name: "spirv-opt",
    version: spirv_tools::version,
    keeps: Keeps::Behaviour,
    profile: Profile::Any,
    tracker: Some("https://github.com/KhronosGroup/SPIRV-Tools/issues"),
    steps: &["optimize"],
    trip,
    unsupported: &[],
    input: Input::Valid,
    compares_itself: false,
    standalone: Standalone::Commands(&[&[
        "spirv-opt",
        "{passes}",
        "--target-env={env}",
        "{options}",
        "{in}",
        "-o",
        "{out}",
    ]]),
};

/// They are those of the installed program.
pub(super) fn passes_and_wordings() -> (Passes, Vec<RegexSet>) {
    static SHARED: LazyLock<(Passes, Vec<RegexSet>)> = LazyLock::new(|| {
        let preset = presets::described("installed-spirv-opt").expect("there is this preset");
        let wordings = preset.wordings().expect("the wordings were checked");
        (
            Passes {
                not_passes: None,
                ..preset.passes
            },
            wordings,
        )
    });
    SHARED.clone()
}

fn trip(case: &Case, step: Step) -> Result<Answer, NoAnswer> {
    step("optimize");
    let passes = case.rules.passes.as_deref().unwrap_or_default();
    let optimized = stack::linked::on_fault(|| spirv_tools::optimize(case, passes));
    optimized
        .map(Answer::Module)
        .map_err(|log| NoAnswer::Error(log.into()))
}
