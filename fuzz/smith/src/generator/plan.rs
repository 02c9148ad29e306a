//! What is decided before the first instruction: the environment, the features and the size.

use std::ops::RangeInclusive;

use spvtrip_codec::Version;
use spvtrip_codec::spec::{AddressingModel, MemoryModel};

use super::choices::Choices;
use super::focus;
use crate::feature::fits;
use crate::{Config, Feature, Features, Profile};

/// Whose rules the module follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavour {
    Vulkan,
    /// A shader for no client API.
    Universal,
    Kernel,
}

pub(super) struct ModulePlan {
    pub(super) flavour: Flavour,
    /// Whether the program must end and be fully defined.
    pub(super) runnable: bool,
    pub(super) profile: Profile,
    pub(super) features: Features,
    /// The features that only the profile's own families use. They are not among `features`.
    pub(super) apart: Features,
    /// Of a runnable compute shader.
    pub(super) workgroup_size: [u32; 3],
    pub(super) required: Features,
    pub(super) version: Version,
    pub(super) addressing: AddressingModel,
    pub(super) memory_model: MemoryModel,
    /// The number of instructions at which to stop adding more.
    pub(super) budget: u32,
}

/// The features that only some versions can have, with the first and the last of those.
const VERSIONS: &[(Feature, Version, Version)] = &[
    (Feature::Version16, Version::V1_6, Version::V1_6),
    (Feature::Version15, Version::V1_5, Version::V1_5),
    (Feature::Version14, Version::V1_4, Version::V1_4),
    (Feature::OldVersions, Version::V1_0, Version::V1_2),
    (Feature::RayTracing, Version::V1_4, Version::V1_6),
    (Feature::UserSemantics, Version::V1_4, Version::V1_6),
    (Feature::BufferAddresses, Version::V1_3, Version::V1_6),
    (Feature::VulkanMemoryModel, Version::V1_3, Version::V1_6),
    (Feature::VariablePointers, Version::V1_3, Version::V1_6),
    (Feature::Subgroups, Version::V1_3, Version::V1_6),
    (Feature::MeshShaders, Version::V1_4, Version::V1_6),
    (Feature::RayQueries, Version::V1_4, Version::V1_6),
    (Feature::WorkgroupLayouts, Version::V1_4, Version::V1_6),
    (Feature::UntypedPointers, Version::V1_3, Version::V1_6),
    (Feature::AmdExtensions, Version::V1_3, Version::V1_6),
    (Feature::Reconvergence, Version::V1_3, Version::V1_6),
    (Feature::FloatControls2, Version::V1_2, Version::V1_6),
    (Feature::IdAnnotations, Version::V1_2, Version::V1_6),
    (Feature::LoopParameters, Version::V1_1, Version::V1_6),
    (Feature::BufferBlocks, Version::V1_0, Version::V1_3),
    (Feature::EqualTargets, Version::V1_0, Version::V1_5),
];

/// The layouts that Vulkan allows only on some devices, and that spirv-val takes only with an option.
const OPTIONAL_LAYOUTS: Features =
    Features::from_slice(&[Feature::StandardLayouts, Feature::ScalarLayouts]);

/// The idioms that need nothing unusual.
const IDIOMS: RangeInclusive<Feature> = Feature::VariableStyle..=Feature::DeadCode;

impl Flavour {
    fn features(self) -> Features {
        match self {
            Self::Vulkan => const { Features::fitting(fits::VULKAN) },
            Self::Universal => const { Features::fitting(fits::UNIVERSAL) },
            Self::Kernel => const { Features::fitting(fits::KERNEL) },
        }
    }

    /// One of those that can have the most required features. A later one needs a reason.
    fn draw(config: &Config, choices: &mut Choices<'_>) -> Self {
        let all = [Self::Vulkan, Self::Universal, Self::Kernel];
        let score = |flavour: Self| (flavour.features() & config.required).len();
        let first = all
            .into_iter()
            .rev()
            .max_by_key(|&flavour| score(flavour))
            .unwrap_or(Self::Vulkan);
        let is_allowed = |flavour: Self| match flavour {
            Self::Vulkan => true,
            Self::Universal => {
                !(config.allowed & (flavour.features() - Self::Vulkan.features())).is_empty()
            }
            Self::Kernel => config.allowed.contains(Feature::Kernels),
        };
        let fit = |&flavour: &Self| {
            flavour == first || score(flavour) == score(first) && is_allowed(flavour)
        };
        choices.among(all.into_iter().filter(fit)).unwrap_or(first)
    }
}

impl ModulePlan {
    pub(super) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    /// Whether a buffer other than that of the results must not be written: invocations would race
    /// for it, and a vertex may be shaded twice.
    pub(super) fn has_read_only_buffers(&self) -> bool {
        self.invocations() > 1 || self.profile == Profile::RunnableGraphics
    }

    pub(super) fn draw(config: &Config, choices: &mut Choices<'_>) -> Self {
        let flavour = match config.profile {
            Profile::Any => Flavour::draw(config, choices),
            Profile::Kernel | Profile::RunnableKernel => Flavour::Kernel,
            _ => Flavour::Vulkan,
        };
        let possible = flavour.features() & config.profile.features();
        let required = (config.required & possible).with_needs();
        let offered = match flavour {
            Flavour::Vulkan => possible - OPTIONAL_LAYOUTS,
            Flavour::Universal | Flavour::Kernel => possible,
        };
        let variation = config.profile.variation();
        let allowed = ((config.allowed & offered) | required | variation.base).supported();

        let required = if required.is_empty() {
            focus::draw(allowed, choices)
        } else {
            required
        };
        // What a profile is for is mostly on.
        let own = variation
            .more
            .iter()
            .filter(|_| !choices.one_in(3))
            .collect::<Features>();
        let drawn = (draw_features(choices) | own | variation.base) & allowed;
        let mut features = drawn.with_needs() | required | (possible & Feature::Kernels.into());

        let version = draw_version(features, required, choices);
        for &(feature, first, last) in VERSIONS {
            if !(first..=last).contains(&version) {
                features = features - feature;
            }
        }
        let mut take = |feature: Feature, odds: u32| {
            let taken =
                features.contains(feature) && (!choices.one_in(odds) || required.contains(feature));
            if !taken {
                features = features - feature;
            }
            taken
        };
        let addressing = match flavour {
            Flavour::Kernel if take(Feature::Physical32, 4) => AddressingModel::Physical32,
            Flavour::Kernel => AddressingModel::Physical64,
            _ if take(Feature::BufferAddresses, 4) => AddressingModel::PhysicalStorageBuffer64,
            _ => AddressingModel::Logical,
        };
        let memory_model = match flavour {
            Flavour::Kernel => MemoryModel::OpenCL,
            _ if take(Feature::VulkanMemoryModel, 4) => MemoryModel::Vulkan,
            _ if take(Feature::SimpleMemoryModel, 2) => MemoryModel::Simple,
            _ => MemoryModel::GLSL450,
        };
        // Either all of a module's workgroup variables are blocks, or none is.
        if required.contains(Feature::WorkgroupLayouts) {
            features = features - Feature::WorkgroupMemory;
        } else if features.contains(Feature::WorkgroupMemory) {
            features = features - Feature::WorkgroupLayouts;
        }
        // What needs SPIR-V 1.4 is content with a later version.
        let features = (features | Feature::Version14).supported() & features;
        // Debug information is added last, and about doubles a module.
        let is_described = features.contains(Feature::ShaderDebugInfo)
            || features.contains(Feature::OpenClDebugInfo);
        let size = config.size.min(Config::MAX_SIZE >> u32::from(is_described));
        Self {
            flavour,
            runnable: config.profile.is_runnable(),
            profile: config.profile,
            features: features - variation.apart,
            apart: features & variation.apart,
            workgroup_size: match config.profile {
                Profile::RunnableWorkgroup => choices.pick(&[
                    [2, 1, 1],
                    [4, 1, 1],
                    [2, 2, 1],
                    [8, 1, 1],
                    [2, 2, 2],
                    [16, 1, 1],
                ]),
                Profile::RunnableSubgroup => {
                    choices.pick(&[[8, 1, 1], [16, 1, 1], [32, 1, 1], [32, 1, 1]])
                }
                _ => [1; 3],
            },
            required: required & features,
            version,
            addressing,
            memory_model,
            // What a profile brings along dilutes the other features, which a tiny module would then lack.
            budget: size
                * (48 + u32::from(choices.byte())).max(if variation.base.is_empty() {
                    0
                } else {
                    150
                })
                / 303,
        }
    }
}

/// Few features find what many would hide, and many find what needs several (swarm testing).
fn draw_features(choices: &mut Choices<'_>) -> Features {
    let density: u8 = choices.pick(&[0, 4, 8, 8, 8, 16, 16, 16, 32, 32, 48, 64, 64, 96, 128, 255]);
    let is_drawn = |&feature: &Feature| {
        // No tool refuses an idiom as such, and optimizers have little to do without them.
        let bonus = if density > 0 && IDIOMS.contains(&feature) {
            52
        } else {
            0
        };
        choices.byte() > 255 - density.saturating_add(bonus)
    };
    Feature::ALL.iter().copied().filter(is_drawn).collect()
}

/// A version that the features allow, and that suits the required ones as far as they agree.
fn draw_version(features: Features, required: Features, choices: &mut Choices<'_>) -> Version {
    let is_on = |version: &Version| match version.minor {
        ..=2 => features.contains(Feature::OldVersions),
        3 => true,
        4 => features.contains(Feature::Version14),
        5 => features.contains(Feature::Version15),
        _ => features.contains(Feature::Version16),
    };
    let mut versions: Vec<_> = [3, 0, 1, 2, 4, 5, 6]
        .map(|minor| Version::new(1, minor))
        .into_iter()
        .filter(is_on)
        .collect();
    for &(feature, first, last) in VERSIONS {
        let suits = |version: &Version| (first..=last).contains(version);
        if required.contains(feature) && versions.iter().any(suits) {
            versions.retain(suits);
        }
    }
    choices.pick(&versions)
}
