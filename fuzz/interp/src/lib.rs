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
//!
//! # What is known
//!
//! Each scalar is known, bounded (a float within an interval), inexact (implementations differ) or
//! undefined.
//!
//! - Undefined values come from `OpUndef`, variables that were never written, and a shader's shifts
//!   and bit fields past the width. They are tracked bit by bit. A float out of an integer's range,
//!   and a kernel's shift past the width, make the whole run undefined.
//! - Two accesses by different invocations race if one writes, one is not atomic, and no barrier lies
//!   between them whose scope holds both and whose semantics name that memory. What commuting atomics
//!   leave in a place is known, even where what they return is not.
//! - A float's bounds allow one unit in the last place for each rounding. A function adds the error
//!   in Vulkan's precision table, or OpenCL's where that is larger. Doubles get the precision of
//!   floats, since Vulkan asks no more. A comparison is known if the bounds lie on one side.
//! - A float is inexact if it may overflow, comes from a denormal, an infinity or a NaN, or leaves
//!   the range for which a precision is stated. So are a struct's padding, the bits of a pointer other
//!   than a buffer address, and the functions of OpenCL.std that are not implemented.
//!
//! # Buffer addresses
//!
//! They point into a memory that is apart from the bound buffers, of which a run may touch 256 KiB.
//! `OpArrayLength` and `OpCopyMemorySized` through them are not supported, nor is the address of a
//! matrix or of its part as a number. A run is undefined if it does any of these:
//!
//! - It accesses memory through a null pointer, or at an address that does not fit `Aligned` or the
//!   scalar's size.
//! - A step of an access chain wraps, goes 2 GiB or more, or has a negative index into an array.
//! - It writes a byte and reaches it through two pointers that a consumer may assume not to alias.
//!   That holds once one of them has passed through a variable or a parameter without
//!   `AliasedPointer` or `Aliased`, or reads a `NonWritable` member. If a member or a result is
//!   decorated `Restrict` or `RestrictPointer`, it holds for any two pointers that were made apart.
//!
//! # LLVM's rules
//!
//! With [`Inputs::poison`], every operation on an undefined value gives one. Only a phi, the arm that
//! `OpSelect` does not choose and the untouched parts of a composite stop it. An `InBounds` chain that
//! leaves its object gives an undefined pointer, and a call with a `ByVal` parameter is not supported.
//! These make the whole run undefined:
//!
//! - a signed division of an undefined value by -1
//! - a copy that overlaps its source, and an access to a variable outside its lifetime
//! - a call that breaks `Pure`, `Const`, or a parameter's `NoWrite`, `NoReadWrite` or `Alignment`
//! - a `NoAlias` or `Restrict` parameter that points into the same object as another parameter, or
//!   into a global variable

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
