//! Constants of any type, with a liking for the literals that tools get wrong.

use spvtrip_codec::{Constant, Number};

use super::Generator;
use super::scope::Value;
use super::types::{Scalar, Ty};
use crate::Feature;

impl Generator<'_> {
    pub(super) fn declare_constant(&mut self, ty: Ty, constant: Constant) -> Value {
        Value::new(self.builder.constant(ty.0, constant), ty)
    }

    pub(super) fn uint_constant(&mut self, number: u32) -> Value {
        let ty = self.uint();
        self.declare_constant(ty, Constant::Number(number.into()))
    }

    /// The scalar or vector whose components all have these bits.
    pub(super) fn splat(&mut self, ty: Ty, bits: u64) -> Value {
        let constant = match self.types.number(ty).expect("only numbers are splatted") {
            (scalar, 1) => {
                Constant::Number(Number::new(bits, scalar.width().into(), scalar.is_signed()))
            }
            (_, lanes) => Constant::Composite(vec![
                self.splat(self.types.part(ty, 0), bits).id;
                lanes.into()
            ]),
        };
        self.declare_constant(ty, constant)
    }

    /// Whether the features allow constants of this type.
    pub(super) fn has_constants(&self, ty: Ty) -> bool {
        self.types.number(ty).is_some()
            || self.has(Feature::AggregateConstants) && self.types.is_data(ty)
    }

    /// Any constant of a type that has them: ordinary, specializable or undefined.
    pub(super) fn constant(&mut self, ty: Ty) -> Value {
        match self.wants(Feature::Undef, 12) {
            true => self.declare_constant(ty, Constant::Undef),
            false => self.defined_constant(ty),
        }
    }

    /// An ordinary or specializable constant, such as an initializer must be.
    pub(super) fn defined_constant(&mut self, ty: Ty) -> Value {
        let is_scalar = self.types.part_count(ty) == 0;
        match self.wants(
            if is_scalar {
                Feature::SpecConstants
            } else {
                Feature::SpecComposites
            },
            5,
        ) {
            true => self.spec_constant(ty),
            false => self.fixed_constant(ty),
        }
    }

    /// A constant that cannot be specialized.
    pub(super) fn fixed_constant(&mut self, ty: Ty) -> Value {
        let count = self.types.part_count(ty);
        let constant = match self.types.number(ty) {
            _ if self.wants(
                if count == 0 {
                    Feature::NullScalars
                } else {
                    Feature::NullComposites
                },
                8,
            ) =>
            {
                Constant::Null
            }
            Some((Scalar::Bool, 1)) => Constant::Bool(self.choices.one_in(2)),
            Some((scalar, 1)) => Constant::Number(self.literal(scalar)),
            _ => {
                // Repeating a part keeps a large composite from taking the whole budget.
                let mut last: Option<Value> = None;
                let parts = (0..count).map(|index| {
                    let part = self.types.part(ty, index);
                    let again = last
                        .filter(|last| last.ty == part && (index >= 4 || !self.choices.one_in(2)));
                    last.insert(again.unwrap_or_else(|| self.fixed_constant(part)))
                        .id
                });
                Constant::Composite(parts.collect())
            }
        };
        self.declare_constant(ty, constant)
    }

    /// The bits of a number of type `scalar`.
    pub(super) fn literal(&mut self, scalar: Scalar) -> Number {
        let width = u32::from(scalar.width());
        let sign = 1 << (width - 1);
        let bits = match scalar {
            Scalar::BFloat => self.float_bits(width, 7),
            Scalar::Float(16) => self.float_bits(width, 10),
            Scalar::Float(32) => self.float_bits(width, 23),
            Scalar::Float(_) => self.float_bits(width, 52),
            _ => match self.choices.below(8) {
                ..=4 => self.choices.below(9).into(),
                5 | 6 => self.choices.pick(&[
                    u64::MAX,
                    sign,
                    sign - 1,
                    u64::MAX - 1,
                    0xFF,
                    0x100,
                    0x1_0000,
                    1 << 32 | 1,
                ]),
                _ => self.long(),
            },
        };
        Number::new(bits, width, scalar.is_signed())
    }

    fn long(&mut self) -> u64 {
        u64::from(self.choices.word()) << 32 | u64::from(self.choices.word())
    }

    /// A float in the IEEE 754 layout with `fraction` bits after the point.
    fn float_bits(&mut self, width: u32, fraction: u32) -> u64 {
        let (sign, unit): (u64, u64) = (1 << (width - 1), 1 << fraction);
        let infinity = sign - unit;
        if self.wants(Feature::EdgeLiterals, 3) {
            let (quiet, largest, random) = (infinity | unit >> 1, infinity - 1, self.long());
            let edges = [
                sign,
                infinity,
                sign | infinity,
                quiet,
                sign | quiet | 5,
                infinity | 1,
                1,
                unit - 1,
                largest,
                random,
            ];
            return self.choices.pick(&edges);
        }
        // Zero, or a number from 1/2 to 7 that has three significant bits.
        let one = (infinity >> 1) & infinity;
        match u64::from(self.choices.below(24)) {
            0 => 0,
            step @ ..=16 => one - unit + (step - 1) * (unit >> 2),
            step => sign | (one + (step - 17) * (unit >> 1)),
        }
    }
}
