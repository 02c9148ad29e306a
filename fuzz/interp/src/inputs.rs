//! What a run starts from.

use std::collections::BTreeMap;
use std::fmt;

use spvtrip_codec::spec::BuiltIn;

/// Where the host puts some bytes, or finds them after a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Slot {
    /// A storage or uniform buffer.
    Buffer {
        /// Its descriptor set.
        set: u32,
        /// Its binding.
        binding: u32,
        /// Its index, in an array of buffers.
        element: Option<u32>,
    },
    /// The push constants.
    PushConstants,
    /// A kernel's argument, counted from 0: the buffer that it points to, or else its own bytes.
    Argument(u32),
    /// An image, row by row. Whatever its format, a texel is four components of 32 bits.
    Image {
        /// Its descriptor set.
        set: u32,
        /// Its binding.
        binding: u32,
        /// Its index, in an array of images.
        element: Option<u32>,
    },
    /// The four components of the input at a location. Each takes 4 bytes.
    Input(u32),
    /// The same for an output.
    Output {
        /// Its location.
        location: u32,
        /// 1 for the second source of blending, and else 0.
        index: u32,
    },
    /// An output such as the position.
    BuiltIn(BuiltIn),
    /// The memory behind buffer addresses, in which an offset is an address.
    Addressed,
}

impl Slot {
    /// Whether it is an output of a stage, which has no contents before the run.
    pub fn is_output(self) -> bool {
        matches!(self, Self::Output { .. } | Self::BuiltIn(_))
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bound = |what, set, binding, element| match element {
            Some(index) => write!(f, "{what} {index} at set {set}, binding {binding}"),
            None => write!(f, "the {what} at set {set}, binding {binding}"),
        };
        match *self {
            Self::Buffer {
                set,
                binding,
                element,
            } => bound("buffer", set, binding, element),
            Self::Image {
                set,
                binding,
                element,
            } => bound("image", set, binding, element),
            Self::PushConstants => f.write_str("the push constants"),
            Self::Argument(index) => write!(f, "argument {index}"),
            Self::Input(location) => write!(f, "the input at location {location}"),
            Self::Output { location, index: 0 } => write!(f, "the output at location {location}"),
            Self::Output { location, index } => {
                write!(f, "the output at location {location}, index {index}")
            }
            Self::BuiltIn(built_in) => write!(f, "the output {built_in}"),
            Self::Addressed => f.write_str("the memory behind buffer addresses"),
        }
    }
}

/// What a run starts from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inputs {
    /// The contents of each slot that is no output. Numbers in them are little-endian.
    pub buffers: BTreeMap<Slot, Vec<u8>>,
    /// The width, height and depth of images, as [`Interface`](crate::Interface) gives them. Images
    /// have one level, and every sampler takes the nearest texel and repeats.
    pub image_extent: [u32; 3],
    /// The words that fill the memory behind buffer addresses: see [`Self::device_byte`]. If there
    /// are none, an access through a buffer address is not supported.
    pub device_words: Vec<u32>,
    /// The address from which those words are counted.
    pub device_base: u64,
    /// The bits of specialization constants, by `SpecId`. The others keep their defaults.
    pub specialization: BTreeMap<u32, u64>,
    /// How many workgroups the dispatch has.
    pub workgroups: [u32; 3],
    /// Which of them runs. For a vertex the first two numbers are its index and its instance. For a
    /// fragment they are its pixel, and it faces the front if the third is 0.
    pub workgroup: [u32; 3],
    /// A power of two up to 128. Subgroups are filled in the order of `LocalInvocationIndex`. With
    /// `None`, all that depends on subgroups is inexact.
    pub subgroup_size: Option<u32>,
    /// Whether a real device is to give the same results. What it may choose for itself is then
    /// inexact: the local ids that share a subgroup, and where the helpers of a fragment lie.
    pub on_device: bool,
    /// How many steps an invocation may take: one for each instruction and each scalar that this
    /// moves. A workgroup gets a tenth of that for each further invocation.
    pub fuel: u64,
    /// Whether an index just past a runtime array ends the run with [`Stop::Short`](crate::Stop::Short).
    pub asks_for_room: bool,
    /// Whether undefined values spread as LLVM's poison does, so that not even a factor of 0 stops
    /// them, and the promises that LLVM's optimizer relies on are checked.
    pub poison: bool,
    /// Whether a shader is held to the specification alone. Vulkan leaves a signed remainder with a
    /// negative operand undefined, and the specification does not.
    pub no_client_api: bool,
    /// Whether `RelaxedPrecision` is ignored, as an implementation may.
    pub full_precision: bool,
}

impl Default for Inputs {
    fn default() -> Self {
        Self {
            buffers: BTreeMap::new(),
            image_extent: [4, 4, 2],
            device_words: Vec::new(),
            device_base: 0,
            specialization: BTreeMap::new(),
            workgroups: [1; 3],
            workgroup: [0; 3],
            subgroup_size: Some(32),
            on_device: false,
            fuel: 200_000,
            asks_for_room: false,
            poison: false,
            no_client_api: false,
            full_precision: false,
        }
    }
}

impl Inputs {
    /// The byte at a buffer address before the run. A hash of its address picks each word from
    /// `device_words`, so that no stride meets the same word every time.
    pub fn device_byte(&self, address: u64) -> Option<u8> {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        let product = (address.wrapping_sub(self.device_base) / 4).wrapping_mul(GOLDEN_RATIO);
        let hash = (product ^ product >> 32).wrapping_mul(GOLDEN_RATIO) >> 32;
        let index = (hash as usize).checked_rem(self.device_words.len())?;
        Some(self.device_words[index].to_le_bytes()[(address % 4) as usize])
    }
}
