//! The optional operands of image instructions.

use spvtrip_codec::spec::{Dim, ImageOperands};
use spvtrip_codec::{Constant, Operands, Version};

use super::coordinate_scalar;
use super::form::Form;
use crate::generator::Generator;
use crate::{Feature as F, Term};

/// Image operands, which must be added in the order of their bits.
pub(super) struct Extras(ImageOperands, Operands);

impl Extras {
    pub(super) fn new() -> Self {
        Self(ImageOperands::None, Operands::new())
    }

    /// Whether to add an optional `bit` here.
    pub(super) fn wants(g: &mut Generator<'_>, bit: ImageOperands, odds: u32) -> bool {
        g.wants(F::ImageOperands, odds) && g.choices.takes(Term::of(bit))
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
        let bits = [
            ImageOperands::ConstOffset,
            ImageOperands::Offset,
            ImageOperands::ConstOffsets,
        ];
        let count = 1 + usize::from(is_gather) * (1 + usize::from(g.has(F::AggregateConstants)));
        let Some(bit) = g.choices.term_among(bits.into_iter().take(count), Term::of) else {
            return;
        };
        let parameter = match bit {
            ImageOperands::Offset => g.value(ty),
            ImageOperands::ConstOffsets => {
                let four = g.array(ty, 4);
                g.declare_constant(four, Constant::Composite(vec![offset.id; 4]))
            }
            _ => offset,
        };
        self.add(bit, operands![parameter]);
    }

    pub(super) fn maybe_sample(&mut self, g: &mut Generator<'_>, form: Form) {
        if form.is_multisampled {
            self.add(ImageOperands::Sample, operands![g.uint_constant(0)]);
        }
    }

    /// Adds the bits without parameters that any access may have, and appends it all to `operands`.
    pub(super) fn finish(mut self, g: &mut Generator<'_>, form: Form, operands: &mut Operands) {
        let extension = match form.scalar.is_signed() {
            true => ImageOperands::SignExtend,
            false => ImageOperands::ZeroExtend,
        };
        if form.scalar.is_int() && g.since(Version::V1_4) && Self::wants(g, extension, 2) {
            self.add(extension, Operands::new());
        }
        if g.since(Version::V1_6) && Self::wants(g, ImageOperands::Nontemporal, 4) {
            self.add(ImageOperands::Nontemporal, Operands::new());
        }
        if self.0 != ImageOperands::None {
            operands.push(self.0.into());
            operands.extend(self.1);
        }
    }
}
