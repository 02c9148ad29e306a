//! The types of the module, and what is known of each.

mod declare;
mod random;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spvtrip_codec::spec::StorageClass;
use spvtrip_codec::{Id, IdMap, Target};

use super::plan::ModulePlan;
use crate::Feature;

/// The id of a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ty(pub(super) Id);

impl From<Ty> for Target {
    fn from(ty: Ty) -> Self {
        ty.0.into()
    }
}

/// A scalar type, with its width in bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Bool,
    Uint(u8),
    Sint(u8),
    Float(u8),
    BFloat,
}

pub(super) const U32: Scalar = Scalar::Uint(32);
pub(super) const F32: Scalar = Scalar::Float(32);

const MAX_LANES: usize = 16;

impl Scalar {
    const ROWS: usize = 14;

    /// A number of its own, below [`Self::ROWS`].
    #[inline]
    fn row(self) -> usize {
        let size = |width: u8| (width / 8).trailing_zeros() as usize;
        match self {
            Self::Uint(width) => size(width),
            Self::Sint(width) => 4 + size(width),
            Self::Float(width) => 8 + size(width),
            Self::Bool => 12,
            Self::BFloat => 13,
        }
    }

    pub(super) fn width(self) -> u8 {
        match self {
            Self::Bool => 8,
            Self::BFloat => 16,
            Self::Uint(width) | Self::Sint(width) | Self::Float(width) => width,
        }
    }

    pub(super) fn is_int(self) -> bool {
        matches!(self, Self::Uint(_) | Self::Sint(_))
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Self::Sint(_))
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// A scalar, or with more than one lane a vector.
    Number(Scalar, u8),
    Matrix {
        column: Ty,
        count: u32,
    },
    /// For an array whose length is not fixed, `length` is how much of it may be accessed.
    Array {
        element: Ty,
        length: u32,
    },
    /// Its members are a range of [`Types::members`].
    Struct {
        start: u32,
        count: u32,
    },
    Pointer(StorageClass, Ty),
    /// Void, an image, an event or the like.
    Opaque,
}

/// What can be done with a type. An aggregate has the greatest of its parts'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Handling {
    /// Anything.
    Plain,
    /// It has an explicit layout, so Vulkan allows no local variable of it.
    LaidOut,
    /// It is never a value as a whole, and is only indexed into.
    Sealed,
}

#[derive(Clone, Copy)]
pub(super) struct Info {
    pub(super) shape: Shape,
    pub(super) handling: Handling,
    /// The size in bytes of its widest scalar.
    pub(super) alignment: u8,
}

pub(super) struct Types {
    infos: IdMap<Info>,
    /// The scalars and vectors, which are asked for all the time, by [`Scalar::row`] and lanes.
    numbers: [[Option<Ty>; MAX_LANES + 1]; Scalar::ROWS],
    /// The other types that are declared once.
    shared: FxHashMap<Shape, Ty>,
    /// The pointer types that have a stride, by their storage class, pointee and stride.
    strided: FxHashMap<(StorageClass, Option<Ty>, u32), Ty>,
    members: Vec<Ty>,
    /// The structs that have no layout, to be used again.
    structs: Vec<Ty>,
    /// The scalars that the features allow, the common ones more than once.
    scalars: SmallVec<[Scalar; 16]>,
}

impl Types {
    pub(super) fn new(plan: &ModulePlan) -> Self {
        let has = |feature| plan.features.contains(feature);
        let mut scalars = SmallVec::from_slice(&[U32, U32, Scalar::Bool]);
        let widths = [
            (true, 32),
            (has(Feature::Int8), 8),
            (has(Feature::Int16), 16),
            (has(Feature::Int64), 64),
        ];
        for (_, width) in widths.into_iter().filter(|&(on, _)| on) {
            scalars.push(Scalar::Uint(width));
            scalars.extend(has(Feature::SignedInts).then_some(Scalar::Sint(width)));
        }
        let floats = [
            (Feature::Floats, 32),
            (Feature::Floats, 32),
            (Feature::Float16, 16),
            (Feature::Float64, 64),
        ];
        scalars.extend(
            floats
                .into_iter()
                .filter(|&(feature, _)| has(feature))
                .map(|(_, width)| Scalar::Float(width)),
        );
        Self {
            infos: IdMap::new(plan.budget as usize),
            numbers: Default::default(),
            shared: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            strided: FxHashMap::default(),
            members: Vec::new(),
            structs: Vec::new(),
            scalars,
        }
    }

    #[inline]
    pub(super) fn info(&self, ty: Ty) -> Info {
        *self
            .infos
            .get(ty.0)
            .expect("every Ty is registered when it is made")
    }

    #[inline]
    pub(super) fn shape(&self, ty: Ty) -> Shape {
        self.info(ty).shape
    }

    /// The scalar and the lanes of a scalar or vector type.
    #[inline]
    pub(super) fn number(&self, ty: Ty) -> Option<(Scalar, u8)> {
        match self.shape(ty) {
            Shape::Number(scalar, lanes) => Some((scalar, lanes)),
            _ => None,
        }
    }

    /// Whether values of it can be made, passed and merged freely.
    pub(super) fn is_data(&self, ty: Ty) -> bool {
        let info = self.info(ty);
        info.handling < Handling::Sealed
            && !matches!(info.shape, Shape::Pointer(..) | Shape::Opaque)
    }

    /// How many parts a composite has, and 0 for any other type.
    pub(super) fn part_count(&self, ty: Ty) -> u32 {
        match self.shape(ty) {
            Shape::Number(_, 1) | Shape::Pointer(..) | Shape::Opaque => 0,
            Shape::Number(_, lanes) => lanes.into(),
            Shape::Matrix { count, .. }
            | Shape::Array { length: count, .. }
            | Shape::Struct { count, .. } => count,
        }
    }

    /// The type of a part of a composite.
    pub(super) fn part(&self, ty: Ty, index: u32) -> Ty {
        match self.shape(ty) {
            Shape::Number(scalar, _) => {
                self.numbers[scalar.row()][1].expect("a scalar is declared before its vectors")
            }
            Shape::Matrix { column: part, .. } | Shape::Array { element: part, .. } => part,
            Shape::Struct { start, .. } => self.members[(start + index) as usize],
            Shape::Pointer(..) | Shape::Opaque => unreachable!("only composites have parts"),
        }
    }

    /// The storage class and the pointee of a pointer type.
    pub(super) fn target(&self, pointer: Ty) -> (StorageClass, Ty) {
        match self.shape(pointer) {
            Shape::Pointer(storage, pointee) => (storage, pointee),
            _ => unreachable!("only pointers have a target"),
        }
    }

    /// How an aggregate that has a part of type `ty` can be handled at best.
    fn handling_within(&self, ty: Ty) -> Handling {
        if self.is_data(ty) {
            self.info(ty).handling
        } else {
            Handling::Sealed
        }
    }
}
