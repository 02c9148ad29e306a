//! The disassembler and the assembler of SPIRV-Tools, which together must change no word.

use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone, Step};
use crate::{Case, Keeps, TargetEnv, spirv_tools};

pub(super) const SPIRV_ASM: Library = Library {
    name: "spirv-asm",
    version: spirv_tools::version,
    keeps: Keeps::Words,
    profile: Profile::Any,
    tracker: Some("https://github.com/KhronosGroup/SPIRV-Tools/issues"),
    steps: &["disassemble", "assemble"],
    trip,
    // Only an installed validator lets through what is newer than the linked SPIRV-Tools.
    unsupported: &[&[spirv_tools::UNKNOWN_TO_IT]],
    input: Input::Valid,
    compares_itself: false,
    standalone: Standalone::Commands(&[
        &["spirv-dis", "--raw-id", "{in}", "-o", "{tmp}/module.spvasm"],
        &[
            "spirv-as",
            "--preserve-numeric-ids",
            "--target-env",
            "{env}",
            "{tmp}/module.spvasm",
            "-o",
            "{out}",
        ],
    ]),
};

fn trip(case: &Case, step: Step) -> Result<Answer, NoAnswer> {
    // The assembler writes its environment's version, whatever the text's comment says.
    let env = TargetEnv::of(&case.words);
    step("disassemble");
    let text = spirv_tools::disassemble(&case.words, env)
        .map_err(|found| NoAnswer::Error(found.message.into()))?;
    step("assemble");
    spirv_tools::assemble(&text, env)
        .map(Answer::Module)
        .map_err(|found| NoAnswer::Error(found.message.into()))
}
