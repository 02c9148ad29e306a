//! Types, constants and global variables.

#![expect(
    missing_docs,
    reason = "the variants and fields are SPIR-V's own instructions and operands"
)]

use super::{Line, Number, Operands};
use crate::Id;
use crate::spec::{AccessQualifier, Dim, FPEncoding, ImageFormat, Op, StorageClass};

/// A declaration at module scope, with its source position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    pub declaration: Declaration,
    pub line: Option<Line>,
}

impl From<Declaration> for Global {
    fn from(declaration: Declaration) -> Self {
        Self {
            declaration,
            line: None,
        }
    }
}

/// What a [`Global`] declares. An opcode that has a variant of its own is never in `Other`, here or
/// in [`Type`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Declaration {
    Type {
        id: Id,
        ty: Type,
    },
    /// `OpTypeForwardPointer`, which announces the pointer type `pointer` and defines nothing.
    ForwardPointer {
        pointer: Id,
        storage: StorageClass,
    },
    Constant {
        id: Id,
        ty: Id,
        value: Constant,
    },
    /// `OpVariable`. `ty` is its pointer type.
    Variable {
        id: Id,
        ty: Id,
        storage: StorageClass,
        initializer: Option<Id>,
    },
    /// Anything else: extended instructions, untyped variables, samplers and vendors' constants.
    Other {
        op: Op,
        ty: Option<Id>,
        id: Option<Id>,
        operands: Operands,
    },
}

impl Declaration {
    /// The id that it defines.
    pub fn id(&self) -> Option<Id> {
        match *self {
            Self::Type { id, .. } | Self::Constant { id, .. } | Self::Variable { id, .. } => {
                Some(id)
            }
            Self::ForwardPointer { .. } => None,
            Self::Other { id, .. } => id,
        }
    }

    /// The type of the value that it defines.
    pub fn result_type(&self) -> Option<Id> {
        match *self {
            Self::Constant { ty, .. } | Self::Variable { ty, .. } => Some(ty),
            Self::Type { .. } | Self::ForwardPointer { .. } => None,
            Self::Other { ty, .. } => ty,
        }
    }
}

/// A type. Two equal values under different ids are two types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Bool,
    Int {
        width: u32,
        signed: bool,
    },
    Float {
        width: u32,
        encoding: Option<FPEncoding>,
    },
    Vector {
        component: Id,
        count: u32,
    },
    Matrix {
        column: Id,
        count: u32,
    },
    Image(Image),
    Sampler,
    SampledImage {
        image: Id,
    },
    /// `length` is the id of a constant.
    Array {
        element: Id,
        length: Id,
    },
    RuntimeArray {
        element: Id,
    },
    Struct {
        members: Vec<Id>,
    },
    Pointer {
        storage: StorageClass,
        pointee: Id,
    },
    UntypedPointer {
        storage: StorageClass,
    },
    Function {
        result: Id,
        params: Vec<Id>,
    },
    /// Any other `OpType...` with a result: opaque types, events, pipes and vendors' types.
    Other {
        op: Op,
        operands: Operands,
    },
}

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub sampled_type: Id,
    pub dim: Dim,
    /// 0 for no, 1 for yes, 2 for unknown.
    pub depth: u32,
    pub arrayed: u32,
    pub multisampled: u32,
    /// 1 for use with a sampler, 2 for use without, 0 for unknown.
    pub sampled: u32,
    pub format: ImageFormat,
    pub access: Option<AccessQualifier>,
}

/// The value of a constant. The `Spec` ones can be specialized.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Bool(bool),
    Number(Number),
    Composite(Vec<Id>),
    Null,
    /// `OpUndef` at module scope.
    Undef,
    SpecBool(bool),
    SpecNumber(Number),
    SpecComposite(Vec<Id>),
    /// `OpSpecConstantOp`, with the operands that `op` takes after its result.
    SpecOp {
        op: Op,
        operands: Operands,
    },
}
