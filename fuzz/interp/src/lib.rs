//! Runs a workgroup of a compute shader or a kernel, or one vertex or fragment, and knows what every
//! conforming implementation must give: bits, or the bounds of a float.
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

mod bind;
mod built_ins;
mod convergence;
mod declare;
mod device;
mod inputs;
mod interface;
mod llvm;
mod machine;
mod memory;
mod ops;
mod outcome;
mod precision;
mod races;
mod real;
mod types;
mod value;
mod varyings;
mod workgroup;

use spvtrip_codec::{EntryPoint, Module};

pub use bind::OPEN_DESCRIPTORS;
pub use built_ins::has_subgroups;
pub use inputs::{Inputs, Slot};
pub use interface::{Interface, Layout, Number, NumberKind, Varying, used_ids};
pub use ops::image::{Channel, TexelFormat};
pub use outcome::{Bounds, Byte, Outcome, Stop};

use machine::Machine;
use races::Contended;

/// What the host must give to `entry`, which is an entry point of `module`, and what it gets back.
pub fn interface(module: &Module, entry: &EntryPoint) -> Result<Interface, Stop> {
    Machine::describe(module, entry, &Inputs::default())
}

/// Runs `entry`, which is an entry point of `module`: every invocation of one workgroup, or else one
/// vertex or fragment.
pub fn run(module: &Module, entry: &EntryPoint, inputs: &Inputs) -> Result<Outcome, Stop> {
    // The first invocation cannot know that a later one will compete with its atomics.
    let mut machine = Machine::new(module, entry, inputs, Contended::default())?;
    let outcome = machine.run();
    match machine.races.contended() {
        contended if contended.is_empty() => outcome,
        contended => Machine::new(module, entry, inputs, contended)?.run(),
    }
}
