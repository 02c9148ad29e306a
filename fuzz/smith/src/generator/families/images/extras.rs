//! The optional operands of image instructions.

use spvtrip_codec::spec::{Dim, ImageOperands};
use spvtrip_codec::{Constant, Operands, Version};

use super::coordinate_scalar;
use super::form::Form;
use crate::Feature as F;
use crate::generator::Generator;

/// Image operands, which must be added in the order of their bits.
pub(super) struct Extras(ImageOperands, Operands);

impl Extras {
    pub(super) fn new() -> Self {
        Self(ImageOperands::None, Operands::new())
    }

    pub(super) fn add(&mut self, bit: ImageOperands, parameters: Operands) {
        debug_assert!(bit > self.0);
        self.0 |= bit;
        self.1.extend(parameters);
    }

    pub(super) fn maybe_offset(&mut self, g: &mut Generator<'_>, form: Form, is_gather: bool) {
        if matches!(form.dim, Dim::Cube | Dim::Buffer)
            || form.is_multisampled
            || !g.wants(F::ImageOperands, 2)
        {
            return;
        }
        let (scalar, distance) = (coordinate_scalar(g), g.choices.below(8));
        let ty = g.number(scalar, form.axes());
        let offset = g.splat(ty, distance.into());
        match g.choices.below(if is_gather { 3 } else { 1 }) {
            1 => self.add(ImageOperands::Offset, operands![g.value(ty)]),
            2 if g.has(F::AggregateConstants) => {
                let four = g.array(ty, 4);
                let offsets = g.declare_constant(four, Constant::Composite(vec![offset.id; 4]));
                self.add(ImageOperands::ConstOffsets, operands![offsets]);
            }
            _ => self.add(ImageOperands::ConstOffset, operands![offset]),
        }
    }

    pub(super) fn maybe_sample(&mut self, g: &mut Generator<'_>, form: Form) {
        if form.is_multisampled {
            self.add(ImageOperands::Sample, operands![g.uint_constant(0)]);
        }
    }

    /// Adds the bits without parameters that any access may have, and appends it all to `operands`.
    pub(super) fn finish(mut self, g: &mut Generator<'_>, form: Form, operands: &mut Operands) {
        if form.scalar.is_int() && g.since(Version::V1_4) && g.wants(F::ImageOperands, 2) {
            self.add(
                if form.scalar.is_signed() {
                    ImageOperands::SignExtend
                } else {
                    ImageOperands::ZeroExtend
                },
                Operands::new(),
            );
        }
        if g.since(Version::V1_6) && g.wants(F::ImageOperands, 4) {
            self.add(ImageOperands::Nontemporal, Operands::new());
        }
        if self.0 != ImageOperands::None {
            operands.push(self.0.into());
            operands.extend(self.1);
        }
    }
}
