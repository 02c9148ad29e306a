//! Float instructions, as far as every conforming implementation gives the same bits.
//!
//! Vulkan lets an implementation choose its rounding mode, flush denormals, ignore the sign of zero,
//! assume that there is no NaN or infinity, and contract and regroup operations. So a result counts
//! only if it needed no rounding, and if it and its operands are normal numbers or zero.

use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Id, InstructionRef};

use super::integer::saturate;
use super::{Lane, ids};
use crate::Stop;
use crate::machine::Machine;
use crate::value::{Cell, Cells, Class, Scalar, Trust};

/// Computes one component from exact operands, or gives `None` where implementations differ.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    Number(fn([f64; 3], Format) -> Option<f64>),
    Test(fn(f64, f64) -> bool),
    ToInteger { signed: bool },
    FromInteger { signed: bool },
}

pub(super) fn rule(op: Op) -> Option<Rule> {
    use Rule::{Number, Test};
    Some(match op {
        Op::FAdd => Number(|[a, b, _], format| format.sum([a, b])),
        Op::FSub => Number(|[a, b, _], format| format.sum([a, -b])),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => {
            Number(|[a, b, _], format| format.product(a, b))
        }
        Op::FNegate => Number(|[a, ..], _| Some(-a)),
        Op::FConvert => Number(|[a, ..], _| Some(a)),
        Op::QuantizeToF16 => Number(|[a, ..], _| Format::of(16).encode(a).map(|_| a)),
        // Even 4 / 2 may be off by 2.5 units in the last place.
        Op::FDiv | Op::FRem | Op::FMod => Number(|_, _| None),
        Op::FOrdEqual | Op::FUnordEqual => Test(|a, b| a == b),
        Op::FOrdNotEqual | Op::FUnordNotEqual | Op::LessOrGreater => Test(|a, b| a != b),
        Op::FOrdLessThan | Op::FUnordLessThan => Test(|a, b| a < b),
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => Test(|a, b| a <= b),
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => Test(|a, b| a > b),
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => Test(|a, b| a >= b),
        Op::IsNan | Op::IsInf | Op::Unordered => Test(|_, _| false),
        Op::IsFinite | Op::Ordered => Test(|_, _| true),
        Op::IsNormal => Test(|a, _| a != 0.0),
        Op::ConvertFToU => Rule::ToInteger { signed: false },
        Op::ConvertFToS => Rule::ToInteger { signed: true },
        Op::ConvertUToF => Rule::FromInteger { signed: false },
        Op::ConvertSToF => Rule::FromInteger { signed: true },
        _ => return None,
    })
}

/// One of the IEEE 754 binary formats.
#[derive(Clone, Copy)]
pub(super) struct Format {
    width: u32,
    /// How many bits follow the binary point.
    fraction: u32,
}

impl Format {
    fn of(width: u32) -> Self {
        let fraction = match width {
            64 => 52,
            32 => 23,
            16 => 10,
            // No float is this narrow, but an invalid module may treat anything as one.
            _ => 3,
        };
        Self { width, fraction }
    }

    fn bias(self) -> u64 {
        (1 << (self.width - self.fraction - 2)) - 1
    }

    /// The number, if it is normal or zero.
    fn decode(self, bits: u64) -> Option<f64> {
        let (sign, magnitude) = (
            bits >> (self.width - 1),
            bits & ((1 << (self.width - 1)) - 1),
        );
        let (exponent, fraction) = (
            magnitude >> self.fraction,
            magnitude & ((1 << self.fraction) - 1),
        );
        if magnitude == 0 {
            return Some(0.0);
        }
        let wide =
            sign << 63 | (exponent + 1023 - self.bias()) << 52 | fraction << (52 - self.fraction);
        (1..=2 * self.bias())
            .contains(&exponent)
            .then(|| f64::from_bits(wide))
    }

    /// The bits, if the number is exactly a normal one or zero.
    fn encode(self, number: f64) -> Option<u64> {
        if number == 0.0 {
            return Some(0);
        }
        let wide = number.to_bits();
        let exponent = ((wide >> 52 & 0x7FF) + self.bias())
            .checked_sub(1023)
            .filter(|&e| e <= 2 * self.bias())?;
        let fraction = (wide & ((1 << 52) - 1)) >> (52 - self.fraction);
        let bits = wide >> 63 << (self.width - 1) | exponent << self.fraction | fraction;
        (self.decode(bits) == Some(number)).then_some(bits)
    }

    pub(super) fn product(self, a: f64, b: f64) -> Option<f64> {
        let product = a * b;
        let is_exact = a.mul_add(b, -product) == 0.0 && (product != 0.0 || a == 0.0 || b == 0.0);
        self.encode(product).filter(|_| is_exact).map(|_| product)
    }

    /// The sum, if it is exact however it is grouped, even with the sums before and after it. That
    /// holds for multiples of 1/16 whose magnitudes together fit the format's precision.
    pub(super) fn sum(self, terms: impl IntoIterator<Item = f64>) -> Option<f64> {
        let (mut sum, mut magnitude) = (0.0, 0.0);
        for term in terms {
            (sum, magnitude) = (sum + term, magnitude + term.abs());
            if (term * 16.0).fract() != 0.0 || magnitude * 16.0 >= (2u64 << self.fraction) as f64 {
                return None;
            }
        }
        Some(sum)
    }
}

/// The number in a cell, or else the trust of whatever is computed from it.
fn number(cell: Cell) -> Result<f64, Trust> {
    match cell.trust {
        Trust::Known | Trust::EitherZero => Format::of(cell.scalar.width)
            .decode(cell.bits)
            .ok_or(Trust::Inexact),
        trust => Err(trust),
    }
}

pub(super) fn is_finite(cell: Cell) -> bool {
    let format = Format::of(cell.scalar.width);
    !(cell.bits >> format.fraction) & (2 * format.bias() + 1) != 0
}

fn numbers(cells: &[Cell]) -> Result<Vec<f64>, Trust> {
    let trust = cells.iter().filter_map(|&cell| number(cell).err()).max();
    trust.map_or_else(|| cells.iter().map(|&cell| number(cell)).collect(), Err)
}

/// The result of an operation whose exact value is `number`.
fn computed(scalar: Scalar, number: Option<f64>) -> Cell {
    match number.and_then(|number| Format::of(scalar.width).encode(number)) {
        Some(0) => scalar.blank(Trust::EitherZero),
        Some(bits) => scalar.known(bits.into()),
        None => scalar.blank(Trust::Inexact),
    }
}

pub(super) fn apply(rule: Rule, lane: &Lane) -> Cell {
    let result = lane.result;
    if let Rule::FromInteger { signed } = rule {
        let integer = if signed { lane.s(0) } else { lane.u(0) };
        return match lane.operands[0].trust {
            Trust::Known if integer == 0 => result.known(0),
            Trust::Known => computed(
                result,
                Some(integer as f64).filter(|&float| float as i128 == integer),
            ),
            trust => result.blank(trust),
        };
    }
    let x = match numbers(&lane.operands[..3]) {
        Ok(x) => [x[0], x[1], x[2]],
        Err(trust) => return result.blank(trust),
    };
    match rule {
        Rule::Number(compute) => computed(result, compute(x, Format::of(result.width))),
        Rule::Test(test) => result.known(test(x[0], x[1]).into()),
        Rule::ToInteger { signed }
            if saturate(x[0] as i128, result.width, signed) == x[0] as i128 =>
        {
            result.known(x[0] as i128)
        }
        _ => result.blank(Trust::Undefined),
    }
}

/// The sum of the products of two lists of floats.
pub(super) fn dot(scalar: Scalar, pairs: impl Iterator<Item = [Cell; 2]>) -> Cell {
    let format = Format::of(scalar.width);
    match numbers(&Vec::from_iter(pairs.flatten())) {
        Ok(x) => {
            let products: Option<Vec<_>> = x
                .chunks(2)
                .map(|pair| format.product(pair[0], pair[1]))
                .collect();
            computed(scalar, products.and_then(|products| format.sum(products)))
        }
        Err(trust) => scalar.blank(trust),
    }
}

impl Machine<'_> {
    pub(super) fn float_instruction(
        &self,
        instruction: InstructionRef<'_>,
        ty: Id,
        rule: Rule,
    ) -> Result<Cells, Stop> {
        let has = |decoration| {
            instruction
                .id
                .is_some_and(|id| self.module.decorations.has(id, decoration))
        };
        let is_modified = has(Decoration::FPRoundingMode) || has(Decoration::SaturatedConversion);
        let cells = self.lanes(ty, ids(instruction))?.into_iter().map(|lane| {
            let cell = apply(rule, &lane);
            // These decorations change only what does not convert exactly.
            let is_plain = cell.trust == Trust::Known
                && number(lane.operands[0]).is_ok_and(|x| x.fract() == 0.0);
            let is_poison = self.inputs.poison && lane.operands[0].trust == Trust::Undefined;
            match is_modified && lane.result.class == Class::Int && !is_plain && !is_poison {
                true => lane.result.blank(Trust::Inexact),
                false => cell,
            }
        });
        Ok(cells.collect())
    }
}
