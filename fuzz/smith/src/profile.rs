//! The kinds of module, and the features that each can have.
//!
//! Every module but those of `runnable-graphics` reads its input from a buffer of four words and
//! leaves results there. In a shader that is set 0, binding 0, and in a kernel the first argument. A
//! runnable module has one entry point, `main`, and accesses a runtime array or a pointer argument
//! only within its first 256 bytes. Kernels are valid for no client API, since OpenCL's environments
//! end at SPIR-V 1.2.

use std::fmt;
use std::str::FromStr;

use crate::feature::fits;
use crate::{Feature, Features, UnknownName};

/// A kind of module.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
#[non_exhaustive]
pub enum Profile {
    /// Shaders for Vulkan, shaders for no client API, and kernels.
    #[default]
    Any,
    /// Shaders that are valid in the Vulkan environment of their version.
    Vulkan,
    /// OpenCL kernels.
    Kernel,
    /// Vulkan compute shaders of one invocation that end, are fully defined, and write what they
    /// compute and the path that they take into a buffer.
    Runnable,
    /// Kernels that are like [`Self::Runnable`].
    RunnableKernel,
    /// Like [`Self::Runnable`], with several invocations that exchange values across barriers and
    /// through atomics, and have no race.
    RunnableWorkgroup,
    /// The same, with subgroup operations in uniform control flow. They need full subgroups, and give
    /// one result however those are made up.
    RunnableSubgroup,
    /// Vertex and fragment shaders that leave what they compute in their outputs.
    RunnableGraphics,
    /// Like [`Self::Runnable`], with images, arrays of descriptors and buffer addresses.
    RunnableResources,
    /// Like [`Self::Runnable`], with float expressions that round and stay in their functions' domains.
    RunnableFloats,
}

impl Profile {
    /// Every profile.
    pub const ALL: &[Self] = &[
        Self::Any,
        Self::Vulkan,
        Self::Kernel,
        Self::Runnable,
        Self::RunnableKernel,
        Self::RunnableWorkgroup,
        Self::RunnableSubgroup,
        Self::RunnableGraphics,
        Self::RunnableResources,
        Self::RunnableFloats,
    ];

    /// Its name on a command line or in a file.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Vulkan => "vulkan",
            Self::Kernel => "kernel",
            Self::Runnable => "runnable",
            Self::RunnableKernel => "runnable-kernel",
            Self::RunnableWorkgroup => "runnable-workgroup",
            Self::RunnableSubgroup => "runnable-subgroup",
            Self::RunnableGraphics => "runnable-graphics",
            Self::RunnableResources => "runnable-resources",
            Self::RunnableFloats => "runnable-floats",
        }
    }

    /// The features that make a difference to it.
    pub fn features(self) -> Features {
        let fitting = match self {
            Self::Any => return Features::ALL,
            Self::Vulkan => const { Features::fitting(fits::VULKAN) },
            Self::Kernel => const { Features::fitting(fits::KERNEL) },
            Self::RunnableKernel => const { Features::fitting(fits::KERNEL | fits::RUNS) },
            _ => {
                let Variation {
                    base,
                    more,
                    without,
                    ..
                } = self.variation();
                // DXC writes that set for Vulkan, but no driver need take it.
                let plain = (const { Features::fitting(fits::VULKAN | fits::RUNS) })
                    - Feature::OpenClDebugInfo;
                (plain | base | more) - without
            }
        };
        fitting - Feature::Kernels
    }

    /// Those of `allowed` that can be required of it. Without `kernels`, [`Self::Any`] is every kind of
    /// shader, so that excludes whatever only a kernel has.
    pub fn features_among(self, allowed: Features) -> Features {
        match self {
            Self::Any if !allowed.contains(Feature::Kernels) => {
                allowed & (Features::fitting(fits::VULKAN) | Features::fitting(fits::UNIVERSAL))
            }
            _ => allowed & self.features(),
        }
    }

    /// The features that its modules may have whatever is allowed.
    pub fn base(self) -> Features {
        self.variation().base
    }

    /// Whether its modules end and are fully defined.
    pub const fn is_runnable(self) -> bool {
        !matches!(self, Self::Any | Self::Vulkan | Self::Kernel)
    }

    /// The runnable profiles for a tool that takes this one. The first is the plainest.
    pub fn runnable(self) -> impl Iterator<Item = Self> {
        let is_kernel = |it| matches!(it, Self::Kernel | Self::RunnableKernel);
        Self::ALL
            .iter()
            .copied()
            .filter(move |&it| match self.is_runnable() {
                true => it == self,
                false => it.is_runnable() && is_kernel(it) == is_kernel(self),
            })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Profile {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::find("profile", name, Self::ALL, Self::name)
    }
}

/// How a runnable profile differs from [`Profile::Runnable`].
pub(crate) struct Variation {
    /// What all its modules may have.
    pub(crate) base: Features,
    /// The further features that it can have.
    pub(crate) more: Features,
    /// Those of both that only its own families use, since the usual ones would not be defined.
    pub(crate) apart: Features,
    pub(crate) without: Features,
}

impl Profile {
    #[rustfmt::skip]
    pub(crate) fn variation(self) -> Variation {
        use Feature as F;
        // Invocations that return early need not meet the others again.
        const RETURNS: &[F] = &[F::EarlyReturns, F::SmallFunctions];
        let [base, more, apart, without]: [&[F]; 4] = match self {
            Self::RunnableWorkgroup => [
                &[F::Arrays, F::DynamicIndices, F::BuiltIns, F::Barriers, F::WorkgroupMemory], &[], &[F::WorkgroupMemory], RETURNS,
            ],
            Self::RunnableSubgroup => [
                &[F::Arrays, F::DynamicIndices, F::BuiltIns, F::GlobalVariables, F::Select, F::Subgroups], &[], &[F::Subgroups],
                &[F::EarlyReturns, F::SmallFunctions, F::OldVersions],
            ],
            Self::RunnableGraphics => [
                &[F::Fragment, F::GlobalVariables, F::Constructs, F::BuiltIns, F::Buffers], &[F::Vertex, F::Kills, F::Interpolation, F::Images], &[F::Images],
                &[F::Atomics, F::BufferBlocks],
            ],
            Self::RunnableResources => [
                &[F::Constructs, F::Floats], &[F::Images, F::StorageImages, F::DescriptorArrays, F::BufferAddresses, F::PlainAddresses],
                &[F::Images, F::StorageImages], &[],
            ],
            Self::RunnableFloats => [
                &[F::Constructs, F::Floats, F::Arrays, F::Buffers], &[F::MathLibrary, F::VectorLibrary, F::VectorProducts],
                &[F::MathLibrary, F::VectorLibrary, F::VectorProducts], &[],
            ],
            _ => [&[]; 4],
        };
        let [base, more, apart, without] = [base, more, apart, without].map(Features::from_slice);
        Variation { base: base.with_needs(), more, apart, without }
    }
}
