//! Runs one invocation of a `GLCompute` or `Kernel` entry point, and knows which bits of the result
//! every conforming implementation must give.
//!
//! ```
//! use spvtrip_codec::spec::*;
//! use spvtrip_codec::{Builder, Flow, Version};
//! use spvtrip_interp::{Byte, Inputs, Slot, run};
//!
//! let mut b = Builder::new(Version::V1_0, AddressingModel::Physical64, MemoryModel::OpenCL);
//! let (void, uint) = (b.void(), b.int(32, false));
//! let pointer = b.pointer(StorageClass::CrossWorkgroup, uint);
//! let function = b.begin_function(void, &[pointer]);
//! let (main, buffer) = (function.id, function.params[0].id);
//! let x = b.value(Op::Load, uint, [buffer]);
//! let square = b.value(Op::IMul, uint, [x, x]);
//! b.statement(Op::Store, [buffer, square]);
//! b.terminate(Flow::Return);
//! b.end_function();
//! b.entry_point(ExecutionModel::Kernel, main, "square", &[]);
//! let module = b.finish();
//!
//! let mut inputs = Inputs::default();
//! inputs.buffers.insert(Slot::Argument(0), vec![7, 0, 0, 0]);
//! let outcome = run(&module, &module.entry_points[0], &inputs)?;
//! assert_eq!(outcome.buffers[&Slot::Argument(0)], [49, 0, 0, 0].map(Byte::Known));
//! # Ok::<(), spvtrip_interp::Stop>(())
//! ```

#![forbid(unsafe_code)]

mod declare;
mod device;
mod llvm;
mod machine;
mod memory;
mod ops;
mod precision;
mod types;
mod value;

use std::collections::BTreeMap;
use std::fmt;

use spvtrip_codec::{EntryPoint, Module};

use machine::Machine;

/// Where the host puts some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Slot {
    /// A storage or uniform buffer.
    Buffer {
        /// Its descriptor set.
        set: u32,
        /// Its binding.
        binding: u32,
    },
    /// The push constants.
    PushConstants,
    /// A kernel's argument, counted from 0: the buffer that it points to, or else its own bytes.
    Argument(u32),
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer { set, binding } => {
                write!(f, "the buffer at set {set}, binding {binding}")
            }
            Self::PushConstants => f.write_str("the push constants"),
            Self::Argument(index) => write!(f, "argument {index}"),
        }
    }
}

/// What an invocation starts from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inputs {
    /// The contents of each slot. Numbers in them are little-endian.
    pub buffers: BTreeMap<Slot, Vec<u8>>,
    /// The words that fill the memory behind buffer addresses: see [`Self::device_byte`]. If there
    /// are none, an access through a buffer address is not supported.
    pub device_words: Vec<u32>,
    /// The bits of specialization constants, by `SpecId`. The others keep their defaults.
    pub specialization: BTreeMap<u32, u64>,
    /// How many workgroups the dispatch has.
    pub workgroups: [u32; 3],
    /// Which of them the invocation is in.
    pub workgroup: [u32; 3],
    /// Where in its workgroup the invocation is.
    pub local: [u32; 3],
    /// How many steps it may take: one for each instruction and each scalar that this moves.
    pub fuel: u64,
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
            device_words: Vec::new(),
            specialization: BTreeMap::new(),
            workgroups: [1; 3],
            workgroup: [0; 3],
            local: [0; 3],
            fuel: 200_000,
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
        let product = (address / 4).wrapping_mul(GOLDEN_RATIO);
        let hash = (product ^ product >> 32).wrapping_mul(GOLDEN_RATIO) >> 32;
        let index = (hash as usize).checked_rem(self.device_words.len())?;
        Some(self.device_words[index].to_le_bytes()[(address % 4) as usize])
    }
}

/// A byte of a buffer after a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    /// Every conforming implementation gives this.
    Known(u8),
    /// Implementations differ: it is part of a rounded float, an address, or padding.
    Inexact,
    /// It comes from an undefined value.
    Undefined,
}

/// What an invocation left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The contents of each slot of the inputs.
    pub buffers: BTreeMap<Slot, Vec<Byte>>,
    /// The bytes that it wrote through buffer addresses, by address.
    pub device: BTreeMap<u64, Byte>,
    /// The fuel that it took.
    pub steps: u64,
    /// The first undefined behaviour that the run could go on from, with an undefined value: a
    /// division by zero, say. If there is one, the specification promises nothing of `buffers`.
    pub lapse: Option<String>,
}

/// Why an invocation has no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// It did something undefined that has no next step, such as a store out of bounds.
    #[error("undefined behaviour: {0}")]
    Undefined(String),
    /// Its next step depends on a value on which implementations differ.
    #[error("implementations differ: {0}")]
    Inexact(String),
    /// It needs something that this interpreter lacks, or the module is not valid.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// It did not end in time.
    #[error("out of fuel")]
    OutOfFuel,
}

impl Stop {
    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::Unsupported(what.to_string())
    }

    pub(crate) fn malformed() -> Self {
        Self::unsupported("operands of the wrong number or type")
    }
}

/// The slots of `module` and of its entry point, each with a size in bytes that is enough for it
/// and a multiple of 4. Where the module leaves the size open, that is at least a kilobyte.
pub fn slots(module: &Module, entry: &EntryPoint) -> Result<BTreeMap<Slot, usize>, Stop> {
    Ok(Machine::new(module, entry, &Inputs::default())?.sizes)
}

/// Runs one invocation of `entry`, which is an entry point of `module`.
pub fn run(module: &Module, entry: &EntryPoint, inputs: &Inputs) -> Result<Outcome, Stop> {
    Machine::new(module, entry, inputs)?.run(entry.function)
}
