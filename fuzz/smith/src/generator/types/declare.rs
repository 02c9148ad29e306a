//! Declares particular types, each once unless it is meant to have a twin.

use spvtrip_codec::spec::{AddressingModel, Capability, Decoration, FPEncoding, Op, StorageClass};
use spvtrip_codec::{Declaration, Id, Operands, Type};

use super::{Handling, Info, Scalar, Shape, Ty, U32};
use crate::Feature;
use crate::generator::Generator;

impl Generator<'_> {
    fn declare_type(&mut self, id: Id, ty: Type, info: Info) -> Ty {
        self.builder.declare(Declaration::Type { id, ty });
        self.types.infos.insert(id, info);
        Ty(id)
    }

    fn shared_type(&mut self, shape: Shape, alignment: u8, ty: Type) -> Ty {
        let id = self.builder.id();
        match shape {
            Shape::Number(scalar, lanes) => {
                self.types.numbers[scalar.row()][usize::from(lanes)] = Some(Ty(id));
            }
            _ => _ = self.types.shared.insert(shape, Ty(id)),
        }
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

    #[inline]
    pub(in crate::generator) fn number(&mut self, scalar: Scalar, lanes: u8) -> Ty {
        self.types.numbers[scalar.row()][usize::from(lanes)]
            .unwrap_or_else(|| self.declare_number(scalar, lanes))
    }

    fn declare_number(&mut self, scalar: Scalar, lanes: u8) -> Ty {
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
        self.allow_arithmetic(scalar);
        self.shared_type(Shape::Number(scalar, lanes), scalar.width() / 8, ty)
    }

    /// Declares the capability to compute with a narrow scalar, unless it is only to be stored.
    fn allow_arithmetic(&mut self, scalar: Scalar) {
        let (feature, capability) = match scalar {
            Scalar::Uint(8) | Scalar::Sint(8) => (Feature::Int8, Capability::Int8),
            Scalar::Uint(16) | Scalar::Sint(16) => (Feature::Int16, Capability::Int16),
            Scalar::Float(16) => (Feature::Float16, Capability::Float16),
            _ => return,
        };
        if self.has(feature) || !self.has(Feature::NarrowStorage) {
            self.need(capability);
        }
    }

    pub(in crate::generator) fn uint(&mut self) -> Ty {
        self.number(U32, 1)
    }

    pub(in crate::generator) fn bool(&mut self) -> Ty {
        self.number(Scalar::Bool, 1)
    }

    /// A kernel's `size_t`.
    pub(in crate::generator) fn size_scalar(&self) -> Scalar {
        if self.plan.addressing == AddressingModel::Physical32 {
            U32
        } else {
            Scalar::Uint(64)
        }
    }

    pub(in crate::generator) fn matrix(&mut self, scalar: Scalar, rows: u8, columns: u8) -> Ty {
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

    pub(in crate::generator) fn pointer(&mut self, storage: StorageClass, pointee: Ty) -> Ty {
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
    pub(in crate::generator) fn pointer_or_twin(
        &mut self,
        storage: StorageClass,
        pointee: Ty,
    ) -> Ty {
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

    /// A pointer type with an `ArrayStride`, which `OpPtrAccessChain` needs to step through a buffer.
    /// It is untyped if it has no `pointee`.
    pub(in crate::generator) fn strided_pointer(
        &mut self,
        storage: StorageClass,
        pointee: Option<Ty>,
        stride: u32,
    ) -> Ty {
        if let Some(&ty) = self.types.strided.get(&(storage, pointee, stride)) {
            return ty;
        }
        let (plain, ty) = match pointee {
            Some(ty @ Ty(pointee)) => (
                self.pointer(storage, ty),
                Type::Pointer { storage, pointee },
            ),
            None => (
                self.untyped_pointer(storage),
                Type::UntypedPointer { storage },
            ),
        };
        let (id, info) = (self.builder.id(), self.types.info(plain));
        self.decorate(id, Decoration::ArrayStride, operands![stride]);
        self.types
            .strided
            .insert((storage, pointee, stride), Ty(id));
        self.declare_type(id, ty, info)
    }

    /// Its shape is opaque, since only the code that makes such a pointer knows what it points to.
    pub(in crate::generator) fn untyped_pointer(&mut self, storage: StorageClass) -> Ty {
        self.opaque(Type::UntypedPointer { storage })
    }

    /// Announces a pointer to a struct that [`Self::close_cycle`] will declare.
    pub(in crate::generator) fn forward_pointer(&mut self, storage: StorageClass) -> Ty {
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
    pub(in crate::generator) fn close_cycle(&mut self, pointer: Ty, members: &[Ty]) -> Ty {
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
    pub(in crate::generator) fn opaque(&mut self, ty: Type) -> Ty {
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
    pub(in crate::generator) fn handle(&mut self, op: Op) -> Ty {
        self.opaque(Type::Other {
            op,
            operands: Operands::new(),
        })
    }

    pub(in crate::generator) fn array(&mut self, element: Ty, length: u32) -> Ty {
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
    pub(in crate::generator) fn distinct_array(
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
    pub(in crate::generator) fn structure(&mut self, members: &[Ty]) -> Ty {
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

    pub(in crate::generator) fn distinct_struct(
        &mut self,
        members: &[Ty],
        handling: Handling,
    ) -> Ty {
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

    /// Lets `scalar` be stored in a buffer of this storage class, which takes a capability if it is narrow.
    pub(in crate::generator) fn allow_in_buffer(&mut self, scalar: Scalar, storage: StorageClass) {
        self.need(match (scalar.width(), storage) {
            (32.., _) => return,
            (8, StorageClass::Uniform) => Capability::UniformAndStorageBuffer8BitAccess,
            (8, StorageClass::PushConstant) => Capability::StoragePushConstant8,
            (8, StorageClass::Workgroup) => Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
            (8, _) => Capability::StorageBuffer8BitAccess,
            (_, StorageClass::Uniform) => Capability::UniformAndStorageBuffer16BitAccess,
            (_, StorageClass::PushConstant) => Capability::StoragePushConstant16,
            (_, StorageClass::Workgroup) => Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
            (_, _) => Capability::StorageBuffer16BitAccess,
        });
    }
}
