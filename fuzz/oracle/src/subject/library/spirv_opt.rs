//! The optimizer of SPIRV-Tools, with the passes of `spirv-opt -O`.

use ::spirv_tools::opt::{self, Optimizer};
use ::spirv_tools::val::ValidatorOptions;
use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone, Step};
use crate::{Case, Keeps, spirv_tools, stack_dump};

pub(super) const SPIRV_OPT: Library = Library {
    name: "spirv-opt",
    version: spirv_tools::version,
    keeps: Keeps::Behaviour,
    profile: Profile::Any,
    steps: &["optimize"],
    trip,
    unsupported: &[&[
        "(?i)unsupported|unimplemented|unhandled|not (yet )?(implemented|supported|handled)",
        spirv_tools::UNKNOWN_TO_IT,
        // It numbers what it adds from the bound on, and says so when that is at the limit.
        "ID overflow",
    ]],
    input: Input::Valid,
    compares_itself: false,
    standalone: Standalone::Commands(&[&[
        "spirv-opt",
        "-O",
        "--target-env={env}",
        "{options}",
        "{in}",
        "-o",
        "{out}",
    ]]),
};

fn trip(case: &Case, step: Step) -> Result<Answer, NoAnswer> {
    step("optimize");
    let given = case.rules.options;
    let layout = ValidatorOptions {
        relax_struct_store: given.relax_struct_store,
        relax_logical_pointer: given.relax_logical_pointer || given.before_hlsl_legalization,
        before_legalization: given.before_hlsl_legalization,
        relax_block_layout: Some(given.relax_block_layout),
        uniform_buffer_standard_layout: given.uniform_buffer_standard_layout,
        scalar_block_layout: given.scalar_block_layout,
        skip_block_layout: given.skip_block_layout,
        max_limits: spirv_tools::limits(given).collect(),
    };
    let options = opt::Options {
        validator_options: Some(layout),
        ..Default::default()
    };
    let mut log = String::new();
    let mut record =
        |said: ::spirv_tools::error::Message| log += &format!("{}\n{}\n", said.message, said.notes);

    let mut optimizer = opt::create(Some(spirv_tools::target_env(case.rules.env)));
    optimizer.register_performance_passes();
    match stack_dump::on_fault(|| optimizer.optimize(&case.words, &mut record, Some(options))) {
        Ok(binary) => Ok(Answer::Module(binary.as_words().to_vec())),
        Err(_) => Err(NoAnswer::Error(log.into())),
    }
}
