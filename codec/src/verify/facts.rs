//! What the checks ask of a type, worked out once from the types declared before it.
//!
//! No check walks into a type's members, so deep and widely shared types cost nothing extra.

use std::fmt;

use super::index::Site;
use super::logical::can_vary;
use crate::Target;
use crate::spec::{Capability, Decoration, Op, StorageClass};

/// A set of kinds of scalar.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Scalars(u8);

impl Scalars {
    pub(super) const BOOL: Self = Self(1);
    pub(super) const SIGNED: Self = Self(2);
    pub(super) const UNSIGNED: Self = Self(4);
    pub(super) const FLOAT: Self = Self(8);
    pub(super) const INT: Self = Self(Self::SIGNED.0 | Self::UNSIGNED.0);
    pub(super) const NUMBER: Self = Self(Self::INT.0 | Self::FLOAT.0);
    pub(super) const ANY: Self = Self(Self::NUMBER.0 | Self::BOOL.0);
}

impl fmt::Display for Scalars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::BOOL => "boolean",
            Self::UNSIGNED => "unsigned integer",
            Self::INT => "integer",
            Self::FLOAT => "float",
            Self::NUMBER => "number",
            _ => "scalar",
        })
    }
}

/// Something that a type is or contains.
#[derive(Clone, Copy)]
pub(super) enum Trait {
    RuntimeArray,
    /// A struct with `Block` or `BufferBlock`.
    Block,
    Bool,
    /// A boolean outside any struct of built-ins.
    UserBool,
    /// Something that `OpConstantNull` cannot be.
    NoNull,
    /// A struct member without `Offset`.
    NoOffset,
    /// A struct member that is an array without a stride, or a matrix without a stride or an order.
    NoStride,
    /// A pointer other than to `PhysicalStorageBuffer` storage.
    Pointer,
    /// Such a pointer that the capabilities do not allow as a variable pointer.
    FixedPointer,
    /// A 16-bit number that a shader may store and not compute with, here or behind a pointer.
    StorageOnly16,
    /// The same, of 8 bits.
    StorageOnly8,
    /// A type whose rules the verifier does not know, here or behind a pointer.
    Vendor,
}

const fn bits(traits: &[Trait]) -> u16 {
    match traits {
        [] => 0,
        [first, rest @ ..] => 1 << *first as u16 | bits(rest),
    }
}

const STORAGE_ONLY: u16 = bits(&[Trait::StorageOnly16, Trait::StorageOnly8]);
const THROUGH_POINTERS: u16 = STORAGE_ONLY | bits(&[Trait::Vendor]);

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// What a scalar, vector or matrix is made of.
    scalars: Scalars,
    traits: u16,
    /// Whether it is a struct with a built-in member.
    pub(super) built_in: bool,
    /// Whether it is a matrix, or arrays of one.
    matrices: bool,
    /// The bits of each scalar.
    pub(super) width: u32,
    /// 1 for a scalar, the components of a vector, or the columns of a matrix.
    pub(super) count: u32,
    /// The rows of a matrix.
    pub(super) rows: u32,
    /// How many structs lie directly within each other, down from this one.
    pub(super) depth: u32,
    /// The position of the scalar type.
    component: u32,
}

impl Facts {
    /// The facts of the type `ty`. Those of any type after it are still empty.
    pub(super) fn of(ty: Site<'_>) -> Self {
        let inner = *ty.def(0).facts();
        let with = |traits: u16| Self {
            traits,
            ..Self::default()
        };
        match ty.op {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => Self::scalar(ty),
            Op::TypeVector => Self {
                count: ty.word(1),
                traits: inner.traits
                    | if ty.def(0).is_pointer() {
                        bits(&[Trait::Vendor])
                    } else {
                        0
                    },
                ..inner
            },
            Op::TypeMatrix => Self {
                count: ty.word(1),
                rows: inner.count,
                matrices: true,
                ..inner
            },
            Op::TypeArray | Op::TypeRuntimeArray => {
                let mut array = with(inner.traits & !bits(&[Trait::NoStride]));
                array.matrices = inner.matrices;
                array.mark(Trait::RuntimeArray, ty.op == Op::TypeRuntimeArray);
                array.mark(Trait::NoNull, ty.op == Op::TypeRuntimeArray);
                array
            }
            Op::TypeStruct => Self::structure(ty),
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                let mut pointer = with(ty.pointee().facts().traits & THROUGH_POINTERS);
                let is_physical = ty.storage() == StorageClass::PhysicalStorageBuffer;
                pointer.mark(Trait::Pointer, !is_physical);
                pointer.mark(Trait::FixedPointer, !is_physical && !can_vary(ty));
                pointer.mark(Trait::NoNull, is_physical);
                pointer
            }
            Op::TypeImage | Op::TypeSampledImage => {
                let mut image = with(inner.traits & STORAGE_ONLY | bits(&[Trait::NoNull]));
                image.mark(Trait::Vendor, ty.has(Capability::BindlessTextureNV));
                image
            }
            Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue => with(0),
            Op::TypeVoid
            | Op::TypeSampler
            | Op::TypeFunction
            | Op::TypeOpaque
            | Op::TypePipe
            | Op::TypePipeStorage
            | Op::TypeNamedBarrier
            | Op::TypeAccelerationStructureKHR
            | Op::TypeRayQueryKHR => with(bits(&[Trait::NoNull])),
            _ => with(bits(&[Trait::Vendor])),
        }
    }

    fn scalar(ty: Site<'_>) -> Self {
        let (scalars, width) = match ty.op {
            Op::TypeBool => (Scalars::BOOL, 1),
            Op::TypeInt if ty.word(1) == 0 => (Scalars::UNSIGNED, ty.word(0)),
            Op::TypeInt => (Scalars::SIGNED, ty.word(0)),
            _ => (Scalars::FLOAT, ty.word(0)),
        };
        let mut facts = Self {
            scalars,
            width,
            count: 1,
            component: ty.at,
            ..Self::default()
        };
        facts.mark(Trait::Bool, ty.op == Op::TypeBool);
        facts.mark(Trait::UserBool, ty.op == Op::TypeBool);
        let lacks = |capability| ty.has(Capability::Shader) && !ty.has(capability);
        match (ty.op, width) {
            (Op::TypeInt, 8) => facts.mark(Trait::StorageOnly8, lacks(Capability::Int8)),
            (Op::TypeInt, 16) => facts.mark(Trait::StorageOnly16, lacks(Capability::Int16)),
            (Op::TypeFloat, 16) if ty.len() == 1 => {
                facts.mark(Trait::StorageOnly16, lacks(Capability::Float16));
            }
            _ => {}
        }
        facts
    }

    fn structure(ty: Site<'_>) -> Self {
        let mut facts = Self::default();
        let decorations = ty
            .id
            .map_or(&[][..], |id| ty.module().decorations.within(id));
        // They are sorted by member, with those of the whole struct first.
        let mut rest = decorations;
        let mut take = |member: Option<u32>| {
            let end = rest
                .iter()
                .position(|(Target { member: other, .. }, _)| *other != member);
            let own = rest
                .split_off(..end.unwrap_or(rest.len()))
                .unwrap_or_default();
            // The decorations that matter here all have small values.
            let bit = |decoration: Decoration| 1_u64.checked_shl(decoration.0).unwrap_or(0);
            let present = (own.iter()).fold(0, |bits, (_, it)| bits | bit(it.decoration));
            move |wanted| present & bit(wanted) != 0
        };
        let whole = take(None);
        facts.mark(
            Trait::Block,
            whole(Decoration::Block) || whole(Decoration::BufferBlock),
        );
        for (n, member) in (0..).zip(ty.defs(0)) {
            let (has, inner) = (take(Some(n)), member.facts());
            facts.traits |= inner.traits;
            facts.depth = facts.depth.max(inner.depth);
            facts.built_in |= has(Decoration::BuiltIn);
            facts.mark(Trait::NoOffset, !has(Decoration::Offset));
            let unlaid = match member.op {
                Op::TypeArray if !has(Decoration::ArrayStride) => {
                    !member.is_decorated(Decoration::ArrayStride)
                }
                _ => false,
            };
            let order = || has(Decoration::RowMajor) || has(Decoration::ColMajor);
            let unordered = inner.matrices && !(has(Decoration::MatrixStride) && order());
            facts.mark(Trait::NoStride, unlaid || unordered);
            // A pointer that is only announced so far has no facts yet.
            let physical =
                member.is_pointer() && member.storage() == StorageClass::PhysicalStorageBuffer;
            facts.mark(Trait::NoNull, physical);
        }
        if facts.built_in {
            facts.traits &= !bits(&[Trait::UserBool]);
        }
        facts.depth += 1;
        facts
    }

    fn mark(&mut self, which: Trait, holds: bool) {
        self.traits |= u16::from(holds) << which as u16;
    }
}

/// Questions to a type.
impl Site<'_> {
    #[inline]
    pub(super) fn contains(self, which: Trait) -> bool {
        self.facts().traits >> which as u16 & 1 == 1
    }

    /// Whether it is or contains a number that a shader may only store, and is not a pointer.
    #[inline]
    pub(super) fn is_storage_only(self) -> bool {
        self.facts().traits & STORAGE_ONLY != 0 && !self.is_pointer()
    }

    #[inline]
    pub(super) fn is_made_of(self, scalars: Scalars) -> bool {
        self.facts().scalars.0 & scalars.0 != 0
    }

    #[inline]
    pub(super) fn is_scalar(self, scalars: Scalars) -> bool {
        self.is_made_of(scalars) && !matches!(self.op, Op::TypeVector | Op::TypeMatrix)
    }

    #[inline]
    pub(super) fn is_vector(self, scalars: Scalars) -> bool {
        self.is_made_of(scalars) && self.op == Op::TypeVector
    }

    #[inline]
    pub(super) fn is_scalar_or_vector(self, scalars: Scalars) -> bool {
        self.is_made_of(scalars) && self.op != Op::TypeMatrix
    }

    pub(super) fn is_int32(self) -> bool {
        self.op == Op::TypeInt && self.width() == 32
    }

    pub(super) fn is_array(self) -> bool {
        matches!(self.op, Op::TypeArray | Op::TypeRuntimeArray)
    }

    #[inline]
    pub(super) fn is_pointer(self) -> bool {
        matches!(self.op, Op::TypePointer | Op::TypeUntypedPointerKHR)
    }

    /// What a pointer type points to. An untyped one has no such type.
    #[inline]
    pub(super) fn pointee(self) -> Self {
        self.def(if self.op == Op::TypePointer {
            1
        } else {
            usize::MAX
        })
    }

    /// The element of an array, or any other type itself.
    pub(super) fn without_array(self) -> Self {
        if self.is_array() { self.def(0) } else { self }
    }

    #[inline]
    pub(super) fn width(self) -> u32 {
        self.facts().width
    }

    #[inline]
    pub(super) fn count(self) -> u32 {
        self.facts().count
    }

    /// The scalar type of a scalar, vector or matrix.
    #[inline]
    pub(super) fn component(self) -> Self {
        self.index.site(self.facts().component)
    }
}
