//! Types with an explicit layout, by the extended, base or scalar alignment of their parts (Vulkan
//! specification, "Offset and Stride Assignment").

use smallvec::SmallVec;
use spvtrip_codec::Target;
use spvtrip_codec::spec::{Decoration, StorageClass};

use super::Generator;
use super::plan::Flavour;
use super::types::{Handling, Scalar, Shape, Ty};
use crate::{Feature, Generated};

/// How much of a buffer that ends with a runtime array is accessed, in bytes.
const ACCESSED: u32 = 256;

/// Where a type will lie.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub(super) storage: StorageClass,
    /// Whether it is a uniform buffer, whose aggregates are aligned to 16 bytes by default.
    pub(super) is_extended: bool,
}

impl Rules {
    /// Those of any storage class but a uniform buffer's.
    pub(super) const fn of(storage: StorageClass) -> Self {
        Self {
            storage,
            is_extended: false,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Laid {
    pub(super) ty: Ty,
    /// In bytes, and 0 if it ends with a runtime array.
    pub(super) size: u32,
    pub(super) alignment: u32,
    /// For a matrix or an array of them, the stride and the majorness that its member must declare.
    matrix: Option<(u32, Decoration)>,
}

pub(super) type Members = SmallVec<[Laid; 4]>;

impl Generated {
    /// Whether a validator needs `--uniform-buffer-standard-layout` to accept it for Vulkan.
    pub fn needs_standard_layout(&self) -> bool {
        self.enabled.contains(Feature::StandardLayouts)
    }

    /// Whether a validator needs `--scalar-block-layout` to accept it for Vulkan.
    pub fn needs_scalar_layout(&self) -> bool {
        self.enabled.contains(Feature::ScalarLayouts)
    }
}

impl Laid {
    /// A type that is aligned to its size.
    pub(super) fn scalar(ty: Ty, size: u32) -> Self {
        Self {
            ty,
            size,
            alignment: size,
            matrix: None,
        }
    }

    /// The distance between neighbours in an array that has no gaps.
    pub(super) fn stride(self) -> u32 {
        self.size.next_multiple_of(self.alignment)
    }
}

impl Generator<'_> {
    fn is_extended(&self, rules: Rules) -> bool {
        rules.is_extended && !self.has(Feature::StandardLayouts)
    }

    fn aggregate_alignment(&self, rules: Rules, alignment: u32) -> u32 {
        if self.is_extended(rules) {
            alignment.max(16)
        } else {
            alignment
        }
    }

    fn vector_alignment(&self, rules: Rules, scalar: Scalar, lanes: u8) -> u32 {
        let is_scalar = self.has(Feature::ScalarLayouts)
            && match rules.storage {
                // These have a device feature of their own for it.
                StorageClass::Workgroup => false,
                // spirv-val checks these even with no client API, where nothing asks for its option.
                StorageClass::PhysicalStorageBuffer => self.plan.flavour == Flavour::Vulkan,
                _ => !self.is_extended(rules),
            };
        let lanes = if is_scalar {
            1
        } else {
            lanes.next_power_of_two()
        };
        u32::from(scalar.width() / 8 * lanes)
    }

    pub(super) fn lay_out_number(&mut self, rules: Rules, scalar: Scalar, lanes: u8) -> Laid {
        self.allow_in_buffer(scalar, rules.storage);
        Laid {
            ty: self.number(scalar, lanes),
            size: u32::from(scalar.width() / 8 * lanes),
            alignment: self.vector_alignment(rules, scalar, lanes),
            matrix: None,
        }
    }

    /// One to three members that are nested at most `depth` deep.
    pub(super) fn any_members(&mut self, rules: Rules, depth: u32) -> Members {
        (0..self.choices.between(1, 3))
            .map(|_| self.any_laid_out(rules, depth))
            .collect()
    }

    pub(super) fn any_laid_out(&mut self, rules: Rules, depth: u32) -> Laid {
        if depth > 0 && self.wants(Feature::Structs, 5) {
            let members = self.any_members(rules, depth - 1);
            self.lay_out_struct(rules, &members)
        } else if depth > 0 && self.wants(Feature::Arrays, 4) {
            let (element, length) = (
                self.any_laid_out(rules, depth - 1),
                self.choices.between(1, 4),
            );
            self.lay_out_array(rules, element, Some(length))
        } else if depth > 0 && self.wants(Feature::Matrices, 3) {
            self.any_laid_out_matrix(rules)
        } else {
            let ty = self.any_stored_number();
            let (scalar, lanes) = self.types.number(ty).expect("it is a number");
            self.lay_out_number(rules, scalar, lanes)
        }
    }

    pub(super) fn any_laid_out_matrix(&mut self, rules: Rules) -> Laid {
        let ty = self.any_matrix();
        self.lay_out_matrix(rules, ty)
    }

    pub(super) fn lay_out_matrix(&mut self, rules: Rules, ty: Ty) -> Laid {
        let (scalar, rows) = self
            .types
            .number(self.types.part(ty, 0))
            .expect("a column is a vector");
        let columns = self.types.part_count(ty) as u8;
        self.allow_in_buffer(scalar, rules.storage);
        let (major, lanes, vectors) = match self.wants(Feature::RowMajor, 2) {
            true => (Decoration::RowMajor, columns, rows),
            false => (Decoration::ColMajor, rows, columns),
        };
        let alignment =
            self.aggregate_alignment(rules, self.vector_alignment(rules, scalar, lanes));
        let size = u32::from(scalar.width() / 8 * lanes);
        let stride = size.next_multiple_of(alignment) + self.gap(alignment);
        Laid {
            ty,
            size: stride * u32::from(vectors),
            alignment,
            matrix: Some((stride, major)),
        }
    }

    fn gap(&mut self, alignment: u32) -> u32 {
        if self.wants(Feature::LooseLayouts, 4) {
            alignment
        } else {
            0
        }
    }

    /// Members that end with a runtime array.
    pub(super) fn any_open_members(&mut self, rules: Rules) -> Members {
        let mut members: Members = (0..self.choices.below(2))
            .map(|_| self.any_laid_out(rules, 0))
            .collect();
        let element = self.any_laid_out(rules, 0);
        members.push(self.lay_out_array(rules, element, None));
        members
    }

    /// A runtime array if it has no `length`.
    pub(super) fn lay_out_array(
        &mut self,
        rules: Rules,
        element: Laid,
        length: Option<u32>,
    ) -> Laid {
        let alignment = self.aggregate_alignment(rules, element.alignment);
        let stride = element.size.next_multiple_of(alignment) + self.gap(alignment);
        let (ty, size) = match length {
            Some(length) => {
                let count = self.uint_constant(length).id;
                (
                    self.distinct_array(element.ty, length, Some(count), Handling::LaidOut),
                    stride * length,
                )
            }
            // What comes before a runtime array takes at most half of what is accessed.
            None => (
                self.distinct_array(element.ty, ACCESSED / 2 / stride, None, Handling::Sealed),
                0,
            ),
        };
        self.decorate(ty, Decoration::ArrayStride, operands![stride]);
        Laid {
            ty,
            size,
            alignment,
            matrix: element.matrix,
        }
    }

    pub(super) fn lay_out_struct(&mut self, rules: Rules, members: &[Laid]) -> Laid {
        let types: SmallVec<[Ty; 4]> = members.iter().map(|member| member.ty).collect();
        let ty = self.distinct_struct(&types, Handling::LaidOut);
        self.assign_offsets(rules, ty, members)
    }

    /// Lays out the struct `ty`, which has these members.
    pub(super) fn assign_offsets(&mut self, rules: Rules, ty: Ty, members: &[Laid]) -> Laid {
        let is_open = members.iter().any(|member| member.size == 0);
        let is_reversed = members.len() > 1 && !is_open && self.wants(Feature::LooseLayouts, 3);
        let (mut end, mut alignment) = (0_u32, self.aggregate_alignment(rules, 1));
        for position in 0..members.len() {
            let index = if is_reversed {
                members.len() - 1 - position
            } else {
                position
            };
            let (member, target) = (members[index], Target::member(ty.0, index as u32));
            let offset = end.next_multiple_of(member.alignment) + self.gap(member.alignment);
            self.decorate(target, Decoration::Offset, operands![offset]);
            if let Some((stride, major)) = member.matrix {
                self.decorate(target, Decoration::MatrixStride, operands![stride]);
                self.mark(target, major);
            }
            (end, alignment) = (offset + member.size, alignment.max(member.alignment));
        }
        Laid {
            ty,
            size: end.next_multiple_of(alignment),
            alignment,
            matrix: None,
        }
    }

    /// The type with the parts of `ty` and no layout, which `OpCopyLogical` converts it to.
    pub(super) fn without_layout(&mut self, ty: Ty) -> Ty {
        match self.types.shape(ty) {
            Shape::Array { element, length } => {
                let element = self.without_layout(element);
                self.array(element, length)
            }
            Shape::Struct { count, .. } => {
                let members: SmallVec<[Ty; 4]> = (0..count)
                    .map(|index| self.without_layout(self.types.part(ty, index)))
                    .collect();
                self.structure(&members)
            }
            _ => ty,
        }
    }
}
