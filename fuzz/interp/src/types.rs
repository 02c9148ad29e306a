//! What each type is made of, and where its parts lie in memory.
//!
//! Buffers follow their `Offset`, `ArrayStride`, `MatrixStride` and `RowMajor` decorations. All other
//! memory follows OpenCL C, whatever the decorations say: a kernel can see that layout, and a
//! shader cannot see any.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spvtrip_codec::spec::{Decoration, StorageClass};
use spvtrip_codec::{Annotation, ByTarget, Id, Image, Target, Type};

use crate::device::Origin;
use crate::value::{Cells, Class, Scalar, Trust};
use crate::{Number, NumberKind, Stop};

/// The most parts, at all levels, that a type may have.
const MAX_PARTS: u64 = 1 << 17;

pub(crate) struct Shape {
    pub(crate) kind: Kind,
    /// How many scalars a value has.
    pub(crate) cells: usize,
    /// The type of the first of them.
    pub(crate) leaf: Option<Scalar>,
    parts: u64,
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    /// At any depth.
    pub(crate) has_relaxed_member: bool,
    is_signed: bool,
}

pub(crate) enum Kind {
    Scalar,
    Pointer {
        storage: StorageClass,
        pointee: Option<Id>,
        stride: Option<u32>,
    },
    Vector {
        part: Id,
        count: u64,
    },
    Matrix {
        part: Id,
        count: u64,
    },
    /// A runtime array has no count.
    Array {
        part: Id,
        count: Option<u64>,
        stride: Option<u32>,
    },
    Struct(Vec<Member>),
}

pub(crate) struct Member {
    pub(crate) ty: Id,
    first_cell: usize,
    natural_offset: u64,
    offset: Option<u32>,
    matrix: Option<MatrixLayout>,
    is_writable: bool,
    is_relaxed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MatrixLayout {
    stride: u32,
    is_row_major: bool,
}

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointee {
    pub(crate) object: usize,
    /// In bytes. It wraps, and is checked when the place is accessed.
    pub(crate) offset: u64,
    pub(crate) is_explicit: bool,
    pub(crate) is_writable: bool,
    /// Whether it lies in a variable or a member that has `RelaxedPrecision`.
    pub(crate) is_relaxed: bool,
    /// False once a logical pointer was given an index out of range.
    pub(crate) is_in_bounds: bool,
    /// How many buffers it points to if they are an array, and else 0.
    pub(crate) descriptors: u8,
    /// From the enclosing member, for the matrices in it and for their columns.
    pub(crate) matrix: Option<MatrixLayout>,
    /// Of a buffer address, or else of the buffer addresses that are held here.
    pub(crate) origin: Origin,
}

impl Pointee {
    pub(crate) fn start_of(object: usize, is_explicit: bool) -> Self {
        Self {
            object,
            offset: 0,
            is_explicit,
            is_writable: true,
            is_relaxed: false,
            is_in_bounds: true,
            descriptors: 0,
            matrix: None,
            origin: Origin::SHARED,
        }
    }

    pub(crate) fn advanced(self, count: u64, stride: u64) -> Self {
        Self {
            offset: self.offset.wrapping_add(count.wrapping_mul(stride)),
            ..self
        }
    }
}

pub(crate) struct Types {
    shapes: FxHashMap<Id, Shape>,
    /// Images and sampled images, and samplers with `None`.
    handles: FxHashMap<Id, Option<Image>>,
    pointer: Scalar,
    bool_size: u64,
    /// The size of the narrowest number, up to 4 bytes.
    pub(crate) narrowest: u64,
}

impl Types {
    pub(crate) fn new(pointer_width: u32, is_kernel: bool) -> Self {
        Self {
            bool_size: if is_kernel { 1 } else { 4 },
            shapes: FxHashMap::default(),
            handles: FxHashMap::default(),
            narrowest: 4,
            pointer: Scalar {
                class: Class::Pointer,
                width: pointer_width,
            },
        }
    }

    pub(crate) fn get(&self, ty: Id) -> Result<&Shape, Stop> {
        self.shapes
            .get(&ty)
            .ok_or_else(|| Stop::unsupported("an opaque or very large type"))
    }

    pub(crate) fn is_handle(&self, ty: Id) -> bool {
        self.handles.contains_key(&ty)
    }

    /// The image of an image type or of a sampled one.
    pub(crate) fn image(&self, ty: Id) -> Option<Image> {
        *self.handles.get(&ty)?
    }

    /// A scalar type, as the machine and as the host see it.
    pub(crate) fn number(&self, ty: Id) -> Result<(Scalar, Number), Stop> {
        let shape = self.get(ty)?;
        let scalar = shape.leaf.ok_or_else(Stop::malformed)?;
        let mut number = Number::from(scalar);
        if shape.is_signed {
            number.kind = NumberKind::Signed;
        }
        Ok((scalar, number))
    }

    /// Lets a struct hold a pointer whose type is only announced.
    pub(crate) fn announce(&mut self, id: Id, storage: StorageClass) {
        let kind = Kind::Pointer {
            storage,
            pointee: None,
            stride: None,
        };
        self.shapes
            .insert(id, Shape::scalar(kind, self.pointer(storage)));
    }

    fn pointer(&self, storage: StorageClass) -> Scalar {
        match storage {
            StorageClass::PhysicalStorageBuffer => Scalar::DEVICE_POINTER,
            _ => self.pointer,
        }
    }

    /// Learns a type, unless it is beyond this interpreter. `length` is that of an array.
    pub(crate) fn declare(
        &mut self,
        id: Id,
        ty: &Type,
        length: Option<u64>,
        decorations: &ByTarget<Annotation>,
    ) -> Option<()> {
        let stride = decorations.word(id, Decoration::ArrayStride);
        let number = |class, width| Shape::scalar(Kind::Scalar, Scalar { class, width });
        let shape = match *ty {
            Type::Void => self.record(id, &[], decorations)?,
            Type::Bool => Shape {
                size: self.bool_size,
                alignment: self.bool_size,
                ..Shape::scalar(Kind::Scalar, Scalar::BOOL)
            },
            Type::Int {
                width: width @ (8 | 16 | 32 | 64),
                signed,
            } => Shape {
                is_signed: signed,
                ..number(Class::Int, width)
            },
            Type::Image(_) | Type::SampledImage { .. } | Type::Sampler => {
                let image = match *ty {
                    Type::Image(image) => Some(image),
                    Type::SampledImage { image } => Some(self.image(image)?),
                    _ => None,
                };
                self.handles.insert(id, image);
                Shape::scalar(Kind::Scalar, Scalar::HANDLE)
            }
            Type::Float {
                width: width @ (16 | 32 | 64),
                encoding: None,
            } => number(Class::Float, width),
            Type::Pointer { storage, pointee } => Shape::scalar(
                Kind::Pointer {
                    storage,
                    pointee: Some(pointee),
                    stride,
                },
                self.pointer(storage),
            ),
            Type::Vector {
                component: part,
                count,
            } => {
                let shape = self.repeat(
                    Kind::Vector {
                        part,
                        count: count.into(),
                    },
                    part,
                    count.into(),
                )?;
                let size = shape.size.checked_next_power_of_two()?;
                Shape {
                    size,
                    alignment: size,
                    ..shape
                }
            }
            Type::Matrix {
                column: part,
                count,
            } => self.repeat(
                Kind::Matrix {
                    part,
                    count: count.into(),
                },
                part,
                count.into(),
            )?,
            Type::Array { element: part, .. } => self.repeat(
                Kind::Array {
                    part,
                    count: length,
                    stride,
                },
                part,
                length?,
            )?,
            Type::RuntimeArray { element: part } => self.repeat(
                Kind::Array {
                    part,
                    count: None,
                    stride,
                },
                part,
                0,
            )?,
            Type::Struct { ref members } => self.record(id, members, decorations)?,
            _ => return None,
        };
        if matches!(shape.kind, Kind::Scalar) {
            self.narrowest = self.narrowest.min(shape.size);
        }
        // A second definition could make a type contain itself.
        let is_new = self
            .shapes
            .get(&id)
            .is_none_or(|old| old.leaf == shape.leaf && shape.parts == 1);
        (is_new && shape.parts <= MAX_PARTS).then(|| _ = self.shapes.insert(id, shape))
    }

    fn repeat(&self, kind: Kind, part: Id, count: u64) -> Option<Shape> {
        let part = self.shapes.get(&part).filter(|_| count <= MAX_PARTS)?;
        let (cells, parts) = (part.cells * count as usize, 1 + part.parts * count);
        Some(Shape {
            kind,
            cells,
            parts,
            size: part.size.checked_mul(count)?,
            ..*part
        })
    }

    /// spirv-val lets a matrix's layout decorate any other member too, where it means nothing.
    fn holds_matrices(&self, mut ty: Id) -> bool {
        loop {
            match self.shapes.get(&ty).map(|shape| &shape.kind) {
                Some(&Kind::Array { part, .. }) => ty = part,
                kind => return matches!(kind, Some(Kind::Matrix { .. })),
            }
        }
    }

    fn record(&self, id: Id, types: &[Id], decorations: &ByTarget<Annotation>) -> Option<Shape> {
        let is_packed = decorations.has(id, Decoration::CPacked);
        let mut whole = Shape {
            kind: Kind::Scalar,
            cells: 0,
            leaf: None,
            parts: 1,
            size: 0,
            alignment: 1,
            has_relaxed_member: false,
            is_signed: false,
        };
        let mut members = Vec::with_capacity(types.len());
        for (index, &ty) in (0..).zip(types) {
            let (part, target) = (self.shapes.get(&ty)?, Target::member(id, index));
            let alignment = if is_packed { 1 } else { part.alignment };
            let natural_offset = whole.size.checked_next_multiple_of(alignment)?;
            let is_row_major = decorations.has(target, Decoration::RowMajor);
            let is_relaxed = decorations.has(target, Decoration::RelaxedPrecision);
            whole.has_relaxed_member |= is_relaxed || part.has_relaxed_member;
            members.push(Member {
                is_relaxed,
                ty,
                first_cell: whole.cells,
                natural_offset,
                offset: decorations.word(target, Decoration::Offset),
                matrix: decorations
                    .word(target, Decoration::MatrixStride)
                    .filter(|_| self.holds_matrices(ty))
                    .map(|stride| MatrixLayout {
                        stride,
                        is_row_major,
                    }),
                is_writable: !decorations.has(target, Decoration::NonWritable),
            });
            whole.cells += part.cells;
            whole.leaf = whole.leaf.or(part.leaf);
            whole.parts += part.parts;
            whole.size = natural_offset.checked_add(part.size)?;
            whole.alignment = whole.alignment.max(alignment);
        }
        Some(Shape {
            kind: Kind::Struct(members),
            size: whole.size.checked_next_multiple_of(whole.alignment)?,
            ..whole
        })
    }

    pub(crate) fn pointee(&self, pointer: Id) -> Result<Id, Stop> {
        match self.get(pointer)?.kind {
            Kind::Pointer {
                pointee: Some(pointee),
                ..
            } => Ok(pointee),
            _ => Err(Stop::malformed()),
        }
    }

    /// The type of a value's part, and the position of its first scalar.
    pub(crate) fn part(&self, ty: Id, index: u32) -> Result<(Id, usize), Stop> {
        match self.get(ty)?.kind {
            Kind::Vector { part, .. } | Kind::Matrix { part, .. } | Kind::Array { part, .. } => {
                Ok((part, index as usize * self.get(part)?.cells))
            }
            Kind::Struct(ref members) if let Some(member) = members.get(index as usize) => {
                Ok((member.ty, member.first_cell))
            }
            _ => Err(Stop::malformed()),
        }
    }

    /// The type and the place of a part of the `ty` at `place`. The index may be out of range.
    pub(crate) fn step(&self, ty: Id, place: Pointee, index: u64) -> Result<(Id, Pointee), Stop> {
        let lacks = |decoration| Stop::Unsupported(format!("a buffer without {decoration}"));
        let (part, stride) = match (&self.get(ty)?.kind, place.matrix) {
            (Kind::Struct(members), _) => {
                let member = members.get(index as usize).ok_or_else(Stop::malformed)?;
                let (offset, matrix) = match place.is_explicit {
                    true => (
                        member
                            .offset
                            .ok_or_else(|| lacks(Decoration::Offset))?
                            .into(),
                        member.matrix,
                    ),
                    false => (member.natural_offset, None),
                };
                let is_writable = place.is_writable && member.is_writable;
                return Ok((
                    member.ty,
                    Pointee {
                        matrix,
                        is_writable,
                        is_relaxed: place.is_relaxed || member.is_relaxed,
                        ..place.advanced(1, offset)
                    },
                ));
            }
            (&Kind::Array { part, stride, .. }, _) if place.is_explicit => (
                part,
                stride.ok_or_else(|| lacks(Decoration::ArrayStride))?.into(),
            ),
            (Kind::Matrix { .. }, None) if place.is_explicit => {
                return Err(lacks(Decoration::MatrixStride));
            }
            (
                &Kind::Matrix { part, .. },
                Some(MatrixLayout {
                    is_row_major: true, ..
                }),
            ) => (part, self.get(part)?.leaf.map_or(0, Scalar::bytes)),
            (&Kind::Matrix { part, .. }, Some(MatrixLayout { stride, .. }))
            | (
                &Kind::Vector { part, .. },
                Some(MatrixLayout {
                    stride,
                    is_row_major: true,
                }),
            ) => (part, stride.into()),
            (
                &(Kind::Vector { part, .. } | Kind::Matrix { part, .. } | Kind::Array { part, .. }),
                _,
            ) => (part, self.get(part)?.size),
            _ => return Err(Stop::malformed()),
        };
        Ok((part, place.advanced(index, stride)))
    }

    /// Every scalar of the `ty` at `place`, in the order of a value's cells.
    pub(crate) fn leaves(
        &self,
        ty: Id,
        place: Pointee,
    ) -> Result<SmallVec<[(Scalar, Pointee); 4]>, Stop> {
        let mut leaves = SmallVec::with_capacity(self.get(ty)?.cells);
        let mut pending = SmallVec::<[_; 4]>::from_slice(&[(ty, place)]);
        while let Some((ty, place)) = pending.pop() {
            let shape = self.get(ty)?;
            match shape.kind {
                Kind::Scalar | Kind::Pointer { .. } => {
                    leaves.extend(shape.leaf.map(|leaf| (leaf, place)))
                }
                _ => {
                    for index in (0..shape.count().unwrap_or(0)).rev() {
                        pending.push(self.step(ty, place, index)?);
                    }
                }
            }
        }
        Ok(leaves)
    }

    /// The value of `ty` whose bits are all 0, for what they are worth.
    pub(crate) fn blank(&self, ty: Id, trust: Trust) -> Result<Cells, Stop> {
        let leaves = self.leaves(ty, Pointee::start_of(0, false))?;
        Ok(leaves
            .into_iter()
            .map(|(scalar, _)| scalar.blank(trust))
            .collect())
    }
}

impl Shape {
    fn scalar(kind: Kind, leaf: Scalar) -> Self {
        Self {
            kind,
            cells: 1,
            leaf: Some(leaf),
            parts: 1,
            size: leaf.bytes(),
            alignment: leaf.bytes(),
            has_relaxed_member: false,
            is_signed: false,
        }
    }

    /// How many parts it has at the first level, if that is fixed.
    pub(crate) fn count(&self) -> Option<u64> {
        match self.kind {
            Kind::Vector { count, .. } | Kind::Matrix { count, .. } => Some(count),
            Kind::Array { count, .. } => count,
            Kind::Struct(ref members) => Some(members.len() as u64),
            Kind::Scalar | Kind::Pointer { .. } => None,
        }
    }

    /// Its type, if it is a single scalar or a pointer.
    pub(crate) fn only_scalar(&self) -> Option<Scalar> {
        self.leaf
            .filter(|_| matches!(self.kind, Kind::Scalar | Kind::Pointer { .. }))
    }

    /// The fuel for visiting all of it.
    pub(crate) fn effort(&self) -> u64 {
        self.parts
    }
}
