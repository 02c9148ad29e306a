//! The linked validator, in the environment that a module claims.

use spirv_tools::TargetEnv as E;
use spirv_tools::val::{self, Validator};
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

#[track_caller]
pub(crate) fn assert_valid(generated: &Generated, origin: std::fmt::Arguments<'_>) {
    let environment = environment(generated);
    if let Err(error) = val::create(Some(environment)).validate(generated.words(), None) {
        panic!("{origin} is invalid for {environment}: {error}\n{generated:?}");
    }
}
