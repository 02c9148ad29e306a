//! Draws types from those that the features allow.

use smallvec::SmallVec;
use spvtrip_codec::spec::Decoration;

use super::{F32, Scalar, Ty, U32};
use crate::Feature;
use crate::generator::Generator;

impl Generator<'_> {
    /// One of the enabled scalars that `fits`, if there is one.
    pub(in crate::generator) fn try_scalar(
        &mut self,
        fits: impl Fn(Scalar) -> bool,
    ) -> Option<Scalar> {
        self.choices.among(
            self.types
                .scalars
                .iter()
                .copied()
                .filter(|&scalar| fits(scalar)),
        )
    }

    /// One of the enabled scalars that `fits`, which must accept `U32`, `F32` or `Bool`.
    pub(in crate::generator) fn any_scalar(&mut self, fits: impl Fn(Scalar) -> bool) -> Scalar {
        let fallback = || {
            [U32, F32]
                .into_iter()
                .find(|&scalar| fits(scalar))
                .unwrap_or(Scalar::Bool)
        };
        self.try_scalar(&fits).unwrap_or_else(fallback)
    }

    /// The length of a vector.
    pub(in crate::generator) fn any_vector_lanes(&mut self) -> u8 {
        match self.wants(Feature::LongVectors, 4) {
            true => self.choices.pick(&[8, 16]),
            false => self.choices.pick(&[2, 3, 4]),
        }
    }

    pub(in crate::generator) fn any_lanes(&mut self) -> u8 {
        if self.wants(Feature::Vectors, 3) {
            self.any_vector_lanes()
        } else {
            1
        }
    }

    /// A scalar or vector that can lie in memory that the host sees.
    pub(in crate::generator) fn any_stored_number(&mut self) -> Ty {
        let (scalar, lanes) = (
            self.any_scalar(|scalar| scalar != Scalar::Bool),
            self.any_lanes(),
        );
        self.number(scalar, lanes)
    }

    pub(in crate::generator) fn any_matrix(&mut self) -> Ty {
        let scalar = self.any_scalar(Scalar::is_float);
        let (rows, columns) = (self.choices.pick(&[2, 3, 4]), self.choices.pick(&[2, 3, 4]));
        self.matrix(scalar, rows, columns)
    }

    /// A type that any variable can have.
    pub(in crate::generator) fn any_type(&mut self) -> Ty {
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

    pub(in crate::generator) fn any_array(&mut self, depth: u32) -> Ty {
        let (element, length) = (self.nested_type(depth), self.choices.between(1, 4));
        self.array(element, length)
    }

    pub(in crate::generator) fn any_struct(&mut self, depth: u32) -> Ty {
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
