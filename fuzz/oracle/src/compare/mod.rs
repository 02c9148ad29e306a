//! Says what an output lost or altered of its input, at each level of [`Keeps`].
//!
//! The comparison undoes the harmless rewrites below, and then reports every difference that is
//! left. `docs/reference/comparison.md` has the summary for users.
//!
//! # Structure
//!
//! Within one function, the walk ends at the first place where the code has another shape. Only
//! these are tolerated:
//!
//! - other ids, decoration groups, and another order of declarations, blocks, phis, phi operands and
//!   switch cases
//! - other names, line markers, sources, non-semantic and debug instructions, and `OpNop`
//! - another version, and other capabilities and extensions, which the validator checks
//! - unused declarations, also an input that an entry point lists and never reads
//! - equal types, constants or `OpUndef`s with equal decorations that are merged, but never variables
//!   or functions
//! - `OpConstantNull` for explicit zeros, and the signedness of an integer constant's type
//! - `None` for an absent mask, and one mask of a memory copy for two equal ones
//! - dead blocks, and the phi inputs that come from them
//! - phis with one input, also when the other inputs are the phi itself
//! - blocks that only branch, a block that is split in two, and a moved continue target
//! - the workgroup size as `LocalSize`, `LocalSizeId` or the `WorkgroupSize` built-in
//! - any value for a size or a mode that `OpSpecConstantOp` computes from constants without a `SpecId`
//! - an added `ContractionOff`, since it only takes a freedom from the compiler
//!
//! The loss of a hint is minor. Hints are selection, loop and function control, branch weights,
//! `Aligned`, `Nontemporal`, the execution modes that hint at sizes or promise a depth, and the
//! decorations that only allow, promise or inform.
//!
//! # Behaviour
//!
//! | compared | by | tolerated |
//! | --- | --- | --- |
//! | entry points, exports | model and name | wrapper functions, new exports |
//! | execution modes | their parameters; the effective workgroup size, unless it is empty | `DepthReplacing` without a write to `FragDepth` |
//! | kernel parameters | width, and storage class of pointers; the addressing model | pointee types, signedness |
//! | buffers, push constants, typed or untyped | set and binding, descriptor type and count, the offset, type and strides of each scalar | wrapping structs, a typed variable for an untyped one, `BufferBlock` for `StorageBuffer`, a row-major matrix as the column-major transpose, removed members |
//! | images | dimension, format, sampled type, `Arrayed`, `MS`, `Sampled` | the depth operand, the format of an image that is only sampled |
//! | inputs, outputs | location, component, index or built-in; type; `Patch`, `Invariant`, `PerPrimitiveEXT`, `PerVertexKHR` | blocks split into variables, added built-ins |
//! | a task's payload | its scalars and vectors in order, and the lengths of its arrays | wrapping structs |
//! | colour attachments in tile memory | location | |
//! | interpolation | `Flat`, `NoPerspective`, `Centroid`, `Sample` on fragment inputs | the same where they have no effect |
//! | `Coherent`, `Volatile` | each scalar of a buffer, and each image | a move between a variable and its members |
//! | `NonUniform` | the accesses to each array of descriptors | a decoration that is added |
//! | `NoContraction`, volatile accesses | their number, for each opcode | any change where the output has less arithmetic, or fewer accesses, calls or loops |
//! | specialization constants | `SpecId` and default | removal of unused ones |
//!
//! A resource or an output that is merely gone counts only if the entry function writes a defined
//! value to it before its first choice or call, and that value does not come from the resource
//! itself. Execution covers the other losses, and the layout of a buffer whose type flattens to more
//! than 65,536 parts.

mod describe;
mod entry_points;
mod index;
mod interface;
mod report;
mod structure;
mod words;
mod written;

pub use report::Difference;
use spvtrip_codec::{Error, Module, deserialize};
pub use written::compare_written;
pub(crate) use written::misplaced_annotations;

use self::index::Index;
use self::report::Report;
use crate::Keeps;

/// The differences between two valid modules, the minor ones last. For [`Keeps::Behaviour`] these
/// are the differences in the interface.
///
/// It fails if `keeps` needs the IR of a module that has none.
pub fn compare(input: &[u32], output: &[u32], keeps: Keeps) -> Result<Vec<Difference>, Error> {
    Ok(match keeps {
        Keeps::Values | Keeps::Nothing => Vec::new(),
        Keeps::Words => words::compare(input, output).into_iter().collect(),
        Keeps::Structure => compare_structure(&deserialize(input)?, &deserialize(output)?),
        Keeps::Behaviour => compare_interface(&deserialize(input)?, &deserialize(output)?),
    })
}

/// The differences in everything that entry points and exports reach.
pub fn compare_structure(input: &Module, output: &Module) -> Vec<Difference> {
    compare_by(structure::compare, input, output)
}

/// The differences in what a client API sees.
pub fn compare_interface(input: &Module, output: &Module) -> Vec<Difference> {
    compare_by(interface::compare, input, output)
}

fn compare_by(
    level: fn(&Index<'_>, &Index<'_>, &mut Report),
    input: &Module,
    output: &Module,
) -> Vec<Difference> {
    let mut report = Report::default();
    level(&Index::new(input), &Index::new(output), &mut report);
    report.finish()
}
