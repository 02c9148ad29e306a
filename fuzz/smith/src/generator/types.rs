//! The types of the module, what is known of each, and random ones.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spvtrip_codec::spec::{AddressingModel, Capability, Decoration, FPEncoding, Op, StorageClass};
use spvtrip_codec::{Declaration, Id, IdMap, Operands, Target, Type};

use super::Generator;
use super::plan::Plan;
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

impl Scalar {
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
    shared: FxHashMap<Shape, Ty>,
    members: Vec<Ty>,
    /// The structs that have no layout, to be used again.
    structs: Vec<Ty>,
    /// The scalars that the features allow, the common ones more than once.
    scalars: SmallVec<[Scalar; 16]>,
}

impl Types {
    pub(super) fn new(plan: &Plan) -> Self {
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
            shared: FxHashMap::with_capacity_and_hasher(48, Default::default()),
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
            Shape::Number(scalar, _) => self.shared[&Shape::Number(scalar, 1)],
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

/// Particular types.
impl Generator<'_> {
    fn declare_type(&mut self, id: Id, ty: Type, info: Info) -> Ty {
        self.builder.declare(Declaration::Type { id, ty });
        self.types.infos.insert(id, info);
        Ty(id)
    }

    fn shared_type(&mut self, shape: Shape, alignment: u8, ty: Type) -> Ty {
        let id = self.builder.id();
        self.types.shared.insert(shape, Ty(id));
        self.declare_type(
            id,
            ty,
            Info {
                shape,
                handling: Handling::Plain,
                alignment,
            },
        )
    }

    pub(super) fn number(&mut self, scalar: Scalar, lanes: u8) -> Ty {
        let shape = Shape::Number(scalar, lanes);
        if let Some(&ty) = self.types.shared.get(&shape) {
            return ty;
        }
        let width = scalar.width().into();
        let ty = match scalar {
            _ if lanes > 1 => Type::Vector {
                component: self.number(scalar, 1).0,
                count: lanes.into(),
            },
            Scalar::Bool => Type::Bool,
            Scalar::Uint(_) | Scalar::Sint(_) => Type::Int {
                width,
                signed: scalar.is_signed(),
            },
            Scalar::Float(_) => Type::Float {
                width,
                encoding: None,
            },
            Scalar::BFloat => Type::Float {
                width,
                encoding: Some(FPEncoding::BFloat16KHR),
            },
        };
        self.shared_type(shape, scalar.width() / 8, ty)
    }

    pub(super) fn uint(&mut self) -> Ty {
        self.number(U32, 1)
    }

    pub(super) fn bool(&mut self) -> Ty {
        self.number(Scalar::Bool, 1)
    }

    /// A kernel's `size_t`.
    pub(super) fn size_scalar(&self) -> Scalar {
        if self.plan.addressing == AddressingModel::Physical32 {
            U32
        } else {
            Scalar::Uint(64)
        }
    }

    pub(super) fn matrix(&mut self, scalar: Scalar, rows: u8, columns: u8) -> Ty {
        let (column, count) = (self.number(scalar, rows), columns.into());
        let shape = Shape::Matrix { column, count };
        match self.types.shared.get(&shape) {
            Some(&ty) => ty,
            None => self.shared_type(
                shape,
                scalar.width() / 8,
                Type::Matrix {
                    column: column.0,
                    count,
                },
            ),
        }
    }

    pub(super) fn pointer(&mut self, storage: StorageClass, pointee: Ty) -> Ty {
        let shape = Shape::Pointer(storage, pointee);
        match self.types.shared.get(&shape) {
            Some(&ty) => ty,
            None => self.shared_type(
                shape,
                self.size_scalar().width() / 8,
                Type::Pointer {
                    storage,
                    pointee: pointee.0,
                },
            ),
        }
    }

    /// Like [`Self::pointer`], but perhaps under an id of its own, which only pointers and aggregates may have.
    pub(super) fn pointer_or_twin(&mut self, storage: StorageClass, pointee: Ty) -> Ty {
        let ty = self.pointer(storage, pointee);
        if !self.wants(Feature::TwinTypes, 8) {
            return ty;
        }
        let (id, info) = (self.builder.id(), self.types.info(ty));
        self.declare_type(
            id,
            Type::Pointer {
                storage,
                pointee: pointee.0,
            },
            info,
        )
    }

    /// Announces a pointer to a struct that [`Self::close_cycle`] will declare.
    pub(super) fn forward_pointer(&mut self, storage: StorageClass) -> Ty {
        let (pointer, pointee) = (self.builder.id(), Ty(self.builder.id()));
        self.builder
            .declare(Declaration::ForwardPointer { pointer, storage });
        let (shape, alignment) = (
            Shape::Pointer(storage, pointee),
            self.size_scalar().width() / 8,
        );
        self.types.infos.insert(
            pointer,
            Info {
                shape,
                handling: Handling::Plain,
                alignment,
            },
        );
        self.types.shared.insert(shape, Ty(pointer));
        Ty(pointer)
    }

    /// Declares the struct that `pointer` was announced for, and then the pointer.
    pub(super) fn close_cycle(&mut self, pointer: Ty, members: &[Ty]) -> Ty {
        let (storage, pointee) = self.types.target(pointer);
        self.declare_struct(pointee.0, members, Handling::Sealed);
        self.builder.declare(Declaration::Type {
            id: pointer.0,
            ty: Type::Pointer {
                storage,
                pointee: pointee.0,
            },
        });
        pointee
    }

    /// The one type of this kind that has no parts to speak of.
    pub(super) fn opaque(&mut self, ty: Type) -> Ty {
        let id = self.builder.ty(ty);
        self.types.infos.insert(
            id,
            Info {
                shape: Shape::Opaque,
                handling: Handling::Plain,
                alignment: 1,
            },
        );
        Ty(id)
    }

    /// The opaque type that `op` declares with no operands.
    pub(super) fn handle(&mut self, op: Op) -> Ty {
        self.opaque(Type::Other {
            op,
            operands: Operands::new(),
        })
    }

    pub(super) fn array(&mut self, element: Ty, length: u32) -> Ty {
        let shape = Shape::Array { element, length };
        if let Some(&ty) = self.types.shared.get(&shape) {
            return ty;
        }
        let count = self.uint_constant(length).id;
        // A value of a long array would take too many instructions to make.
        let handling = if length > 4 {
            Handling::Sealed
        } else {
            Handling::Plain
        };
        let ty = self.distinct_array(element, length, Some(count), handling);
        self.types.shared.insert(shape, ty);
        ty
    }

    /// An array type of its own, which is a runtime array if it has no `count`.
    pub(super) fn distinct_array(
        &mut self,
        element: Ty,
        length: u32,
        count: Option<Id>,
        handling: Handling,
    ) -> Ty {
        let ty = match count {
            Some(length) => Type::Array {
                element: element.0,
                length,
            },
            None => Type::RuntimeArray { element: element.0 },
        };
        let handling = handling.max(self.types.handling_within(element));
        let info = Info {
            shape: Shape::Array { element, length },
            handling,
            ..self.types.info(element)
        };
        let id = self.builder.id();
        self.declare_type(id, ty, info)
    }

    /// A struct with no decorations that matter.
    pub(super) fn structure(&mut self, members: &[Ty]) -> Ty {
        let is_equal = |&ty: &Ty| match self.types.shape(ty) {
            Shape::Struct { start, count } => {
                self.types.members[start as usize..][..count as usize] == *members
            }
            _ => false,
        };
        if let Some(ty) = self.types.structs.iter().copied().find(is_equal)
            && !self.wants(Feature::TwinTypes, 3)
        {
            return ty;
        }
        let ty = self.distinct_struct(members, Handling::Plain);
        self.types.structs.push(ty);
        ty
    }

    pub(super) fn distinct_struct(&mut self, members: &[Ty], handling: Handling) -> Ty {
        let id = self.builder.id();
        self.declare_struct(id, members, handling)
    }

    fn declare_struct(&mut self, id: Id, members: &[Ty], handling: Handling) -> Ty {
        let info = Info {
            shape: Shape::Struct {
                start: self.types.members.len() as u32,
                count: members.len() as u32,
            },
            handling: members
                .iter()
                .map(|&ty| self.types.handling_within(ty))
                .fold(handling, Ord::max),
            alignment: members
                .iter()
                .map(|&ty| self.types.info(ty).alignment)
                .fold(1, Ord::max),
        };
        self.types.members.extend_from_slice(members);
        self.declare_type(
            id,
            Type::Struct {
                members: members.iter().map(|ty| ty.0).collect(),
            },
            info,
        )
    }

    /// Lets `ty` be stored in a buffer of this storage class, which takes a capability if it is narrow.
    pub(super) fn allow_in_buffer(&mut self, scalar: Scalar, storage: StorageClass) {
        self.need(match (scalar.width(), storage) {
            (32.., _) => return,
            (8, StorageClass::Uniform) => Capability::UniformAndStorageBuffer8BitAccess,
            (8, StorageClass::PushConstant) => Capability::StoragePushConstant8,
            (8, _) => Capability::StorageBuffer8BitAccess,
            (_, StorageClass::Uniform) => Capability::UniformAndStorageBuffer16BitAccess,
            (_, StorageClass::PushConstant) => Capability::StoragePushConstant16,
            (_, _) => Capability::StorageBuffer16BitAccess,
        });
    }
}

/// Random types.
impl Generator<'_> {
    /// One of the enabled scalars that `fits`, if there is one.
    pub(super) fn try_scalar(&mut self, fits: impl Fn(Scalar) -> bool) -> Option<Scalar> {
        self.choices.among(
            self.types
                .scalars
                .iter()
                .copied()
                .filter(|&scalar| fits(scalar)),
        )
    }

    /// One of the enabled scalars that `fits`, which must accept `U32`, `F32` or `Bool`.
    pub(super) fn any_scalar(&mut self, fits: impl Fn(Scalar) -> bool) -> Scalar {
        let fallback = || {
            [U32, F32]
                .into_iter()
                .find(|&scalar| fits(scalar))
                .unwrap_or(Scalar::Bool)
        };
        self.try_scalar(&fits).unwrap_or_else(fallback)
    }

    /// The length of a vector.
    pub(super) fn any_vector_lanes(&mut self) -> u8 {
        match self.wants(Feature::LongVectors, 4) {
            true => self.choices.pick(&[8, 16]),
            false => self.choices.pick(&[2, 3, 4]),
        }
    }

    pub(super) fn any_lanes(&mut self) -> u8 {
        if self.wants(Feature::Vectors, 3) {
            self.any_vector_lanes()
        } else {
            1
        }
    }

    /// A scalar or vector that can lie in memory that the host sees.
    pub(super) fn any_stored_number(&mut self) -> Ty {
        let (scalar, lanes) = (
            self.any_scalar(|scalar| scalar != Scalar::Bool),
            self.any_lanes(),
        );
        self.number(scalar, lanes)
    }

    pub(super) fn any_matrix(&mut self) -> Ty {
        let scalar = self.any_scalar(Scalar::is_float);
        let (rows, columns) = (self.choices.pick(&[2, 3, 4]), self.choices.pick(&[2, 3, 4]));
        self.matrix(scalar, rows, columns)
    }

    /// A type that any variable can have.
    pub(super) fn any_type(&mut self) -> Ty {
        self.nested_type(2)
    }

    fn nested_type(&mut self, depth: u32) -> Ty {
        if depth > 0 && self.wants(Feature::Structs, 7 - 2 * depth) {
            return self.any_struct(depth - 1);
        } else if depth > 0 && self.wants(Feature::Arrays, 4) {
            return self.any_array(depth - 1);
        } else if self.wants(Feature::Matrices, 8) {
            return self.any_matrix();
        }
        // OpenCL has no booleans in memory.
        let is_kernel = self.is_kernel();
        let (scalar, lanes) = (
            self.any_scalar(|scalar| !is_kernel || scalar != Scalar::Bool),
            self.any_lanes(),
        );
        self.number(scalar, lanes)
    }

    pub(super) fn any_array(&mut self, depth: u32) -> Ty {
        let (element, length) = (self.nested_type(depth), self.choices.between(1, 4));
        self.array(element, length)
    }

    pub(super) fn any_struct(&mut self, depth: u32) -> Ty {
        if !self.types.structs.is_empty() && self.choices.one_in(2) {
            let ty = self.choices.pick(&self.types.structs);
            let members: SmallVec<[Ty; 4]> = (0..self.types.part_count(ty))
                .map(|i| self.types.part(ty, i))
                .collect();
            let is_flat = members
                .iter()
                .all(|&member| self.types.number(member).is_some());
            if is_flat {
                return self.structure(&members);
            }
        }
        let members: SmallVec<[Ty; 4]> = (0..self.choices.between(1, 3))
            .map(|_| self.nested_type(depth))
            .collect();
        let known = self.types.structs.len();
        let ty = self.structure(&members);
        if self.types.structs.len() > known {
            self.annotate_members(ty);
            // The members of a packed struct would not be aligned as memory operands say.
            if !self.has(Feature::MemoryOperands) && self.wants(Feature::KernelAttributes, 3) {
                self.mark(ty, Decoration::CPacked);
            }
        }
        ty
    }
}
