//! The linked validator, in the environment that a module claims.

use spirv_tools::TargetEnv as E;
use spirv_tools::val::{self, Validator, ValidatorOptions};
use spvtrip_smith::{ClientApi, Generated};

/// By minor version.
const UNIVERSAL: [E; 7] = [
    E::Universal_1_0,
    E::Universal_1_1,
    E::Universal_1_2,
    E::Universal_1_3,
    E::Universal_1_4,
    E::Universal_1_5,
    E::Universal_1_6,
];
const VULKAN: [E; 7] = [
    E::Vulkan_1_0,
    E::Vulkan_1_1,
    E::Vulkan_1_1,
    E::Vulkan_1_1,
    E::Vulkan_1_1_Spirv_1_4,
    E::Vulkan_1_2,
    E::Vulkan_1_3,
];

pub(crate) fn environment(generated: &Generated) -> E {
    let all = if generated.api == ClientApi::Vulkan {
        VULKAN
    } else {
        UNIVERSAL
    };
    all[usize::from(generated.module.version.minor)]
}

/// Whether the linked validator accepts the module with no option.
pub(crate) fn is_valid_by_default(generated: &Generated) -> bool {
    let validator = val::create(Some(environment(generated)));
    validator.validate(generated.words(), None).is_ok()
}

#[track_caller]
pub(crate) fn assert_valid(generated: &Generated, origin: std::fmt::Arguments<'_>) {
    let environment = environment(generated);
    let options = ValidatorOptions {
        uniform_buffer_standard_layout: generated.needs_standard_layout(),
        scalar_block_layout: generated.needs_scalar_layout(),
        ..ValidatorOptions::default()
    };
    if let Err(error) = val::create(Some(environment)).validate(generated.words(), Some(options)) {
        panic!("{origin} is invalid for {environment}: {error}\n{generated:?}");
    }
}
