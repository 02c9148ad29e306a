//! Constants of any type, with a liking for the literals that tools get wrong.

use spvtrip_codec::spec::Op;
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

    /// A scalar or vector whose components `lane` makes from their type: all alike, or each its own.
    pub(super) fn constant_of_lanes(
        &mut self,
        ty: Ty,
        lane: impl Fn(&mut Self, Ty) -> Value,
    ) -> Value {
        let count = self.types.part_count(ty) as usize;
        if count == 0 {
            return lane(self, ty);
        }
        let component = self.types.part(ty, 0);
        let mut parts = vec![lane(self, component).id; count];
        if self.choices.one_in(3) {
            parts[1..]
                .iter_mut()
                .take(3)
                .for_each(|part| *part = lane(self, component).id);
        }
        self.declare_constant(ty, Constant::Composite(parts))
    }

    /// A scalar float, which must be zero or a normal number in every width.
    pub(super) fn float_constant(&mut self, ty: Ty, number: f32) -> Value {
        let single = u64::from(number.to_bits());
        let bits = match self.types.number(ty) {
            Some((Scalar::Float(64), _)) => f64::from(number).to_bits(),
            // The sign, and the other bits with the exponent's bias of 127 made 15.
            Some((Scalar::Float(16), _)) => {
                single >> 31 << 15 | (single >> 13 & 0x3_FFFF).saturating_sub(112 << 10)
            }
            _ => single,
        };
        self.splat(ty, bits)
    }

    /// A scalar or vector of the numbers that identities hold for: 0, 1, -1, powers of two, limits.
    pub(super) fn special_constant(&mut self, ty: Ty) -> Value {
        let (scalar, lanes) = self.types.number(ty).expect("it is a number");
        let nulls = if lanes == 1 {
            Feature::NullScalars
        } else {
            Feature::NullComposites
        };
        if self.wants(nulls, 12) {
            return self.declare_constant(ty, Constant::Null);
        }
        let width = u32::from(scalar.width());
        self.constant_of_lanes(ty, |g, ty| match scalar {
            Scalar::Float(_) if g.plan.runnable || !g.choices.one_in(6) => {
                let number = g
                    .choices
                    .pick(&[0.0, 1.0, 0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -2.0, 4.0]);
                g.float_constant(ty, number)
            }
            Scalar::Uint(_) | Scalar::Sint(_) if !g.choices.one_in(6) => {
                let (power, sign) = (1 << g.choices.below(width), 1 << (width - 1));
                let bits = g.choices.pick(&[
                    0,
                    1,
                    0,
                    1,
                    u64::MAX,
                    u64::MAX,
                    2,
                    3,
                    power,
                    power - 1,
                    !(power - 1),
                    sign,
                    sign - 1,
                ]);
                g.splat(ty, bits)
            }
            _ => g.fixed_constant(ty),
        })
    }

    /// Integers below their width.
    pub(super) fn constant_shift(&mut self, ty: Ty) -> Value {
        let width = self
            .types
            .number(ty)
            .map_or(8, |(scalar, _)| scalar.width().into());
        self.constant_of_lanes(ty, |g, ty| {
            let any = g.choices.below(width);
            let amount = g.choices.pick(&[0, 1, width - 1, any, any]);
            g.splat(ty, amount.into())
        })
    }

    /// Integers by which `op` can divide anything.
    pub(super) fn constant_divisor(&mut self, ty: Ty, op: Op) -> Value {
        let width = self
            .types
            .number(ty)
            .map_or(8, |(scalar, _)| scalar.width().into());
        // Vulkan leaves the remainder by a negative number undefined, and -1 can overflow.
        let is_natural =
            matches!(op, Op::SRem | Op::SMod) && self.plan.runnable && !self.is_kernel();
        self.constant_of_lanes(ty, |g, ty| {
            let (power, sign): (u64, u64) = (1 << g.choices.below(width - 1), 1 << (width - 1));
            let all = [
                1,
                1,
                2,
                3,
                7,
                power,
                sign - 1,
                sign,
                u64::MAX - 1,
                u64::MAX - 6,
            ];
            let bits = g.choices.pick(&all[..if is_natural { 7 } else { 10 }]);
            g.splat(ty, bits)
        })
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
                    u64::MAX - 6,
                    sign + 1,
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
