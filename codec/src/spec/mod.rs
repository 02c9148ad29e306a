//! The SPIR-V grammar: opcodes, enums and masks as open integer types, and tables that describe them.
//!
//! The constants carry the specification's names: `Op::IAdd`, `StorageClass::Private`,
//! `MemoryAccess::Volatile | MemoryAccess::Aligned`. A name that starts with a digit gets its
//! type's name in front, as in `Dim::Dim2D`. Strings appear only in `Display` and `FromStr`.

#[macro_use]
mod declare;
mod extended;
mod kind;
mod opcode;
mod pattern;
mod summary;
mod tables;

pub use extended::ExtInstInfo;
pub use kind::{Enumerant, Mask, UnknownName};
pub use opcode::{OpInfo, Section};
pub(crate) use pattern::Pattern;
pub(crate) use summary::Summary;
pub use tables::enums::*;
pub use tables::extended::{ExtSet, GlslOp, OpenClOp, ShaderDebugInfoOp};
pub use tables::opcodes::{Class, Op};

use crate::Version;

/// What a module needs in order to use an opcode or an enumerant.
#[derive(Debug)]
#[non_exhaustive]
pub struct Availability {
    /// The first version that has it in core, or `None` if only an extension or capability does.
    pub since: Option<Version>,
    /// The last version that has it, if it was removed.
    pub until: Option<Version>,
    /// One of these must be declared, if there are any. For a capability: the ones that it implies.
    pub capabilities: &'static [Capability],
    /// Any of these makes it available before `since`.
    pub extensions: &'static [&'static str],
}

/// One operand in the grammar of an instruction, or one parameter of an enumerant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperandInfo {
    /// What its words are.
    pub shape: Shape,
    /// How many times it stands there.
    pub quantity: Quantity,
}

/// What the words of an operand are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// An id.
    Id,
    /// One word.
    Literal,
    /// A string that ends with a NUL.
    Text,
    /// A number as wide as the result type.
    Number,
    /// An enumerant or a mask, then its parameters.
    Enum(Kind),
    /// The number of an extended instruction, then its operands.
    ExtInst,
    /// An opcode, then its operands.
    SpecOp,
    /// A number as wide as the switch's selector, then a label.
    Case,
    /// An id, then one word.
    IdLiteral,
    /// Two ids.
    IdId,
}

/// How many times an operand stands in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// Exactly once.
    One,
    /// Once, unless the instruction ends before it.
    Optional,
    /// Until the instruction ends.
    Many,
}
