//! The core instructions on floats, with the precision that Vulkan requires. Kernels are held to no
//! more than that.

use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Id, InstructionRef};

use super::integer::saturate;
use super::{Lane, ids, worst};
use crate::Stop;
use crate::machine::Machine;
use crate::real::{Format, Real};
use crate::value::{Cell, Cells, Scalar, Trust};

/// Computes one component from up to three.
pub(super) type Formula = fn([Real; 3]) -> Real;

#[derive(Clone, Copy)]
pub(super) enum Rule {
    Number(Formula),
    Convert,
    /// It may only compare its operands. A missing one is 0.
    Test(fn(f64, f64) -> bool),
    ToInteger {
        signed: bool,
    },
    FromInteger {
        signed: bool,
    },
}

pub(super) fn rule(op: Op) -> Option<Rule> {
    use Rule::{Number, Test};
    Some(match op {
        Op::FAdd => Number(|[a, b, _]| a + b),
        Op::FSub => Number(|[a, b, _]| a - b),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Number(|[a, b, _]| a * b),
        Op::FNegate => Number(|[a, ..]| -a),
        Op::FDiv => Number(|[a, b, _]| a / b),
        Op::FRem => Number(|[a, b, _]| a - b * (a / b).monotone(f64::trunc)),
        Op::FMod => Number(|[a, b, _]| a - b * (a / b).monotone(f64::floor)),
        Op::FConvert => Rule::Convert,
        Op::QuantizeToF16 => Number(|[a, ..]| a.converted(Format::of(16)).converted(a.format)),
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

/// The cell of `number`, which is computed from `operands`.
pub(super) fn computed(scalar: Scalar, operands: &[Cell], number: Real) -> Cell {
    match worst(operands) {
        Trust::Undefined => scalar.blank(Trust::Undefined),
        _ => number.cell(scalar),
    }
}

pub(super) fn apply(formula: Formula, lane: &Lane) -> Cell {
    let number = formula([0, 1, 2].map(|index| Real::of(lane.operands[index])));
    computed(lane.result, &lane.operands, number)
}

/// The sum of the products of two lists of floats.
pub(super) fn dot(pairs: impl Iterator<Item = (Real, Real)>) -> Option<Real> {
    pairs.map(|(a, b)| a * b).reduce(|sum, term| sum + term)
}

impl Machine<'_> {
    pub(super) fn float_instruction(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
        rule: Rule,
    ) -> Result<Cells, Stop> {
        let mut cells = Cells::new();
        for lane in &self.lanes(ty, ids(instruction))? {
            let ([a, b, ..], result) = (lane.operands, lane.result);
            let format = Format::of(result.width);
            cells.push(match rule {
                _ if worst(&lane.operands) == Trust::Undefined => result.blank(Trust::Undefined),
                Rule::Number(formula) => apply(formula, lane),
                Rule::Convert => Real::of(a).converted(format).cell(result),
                Rule::Test(test) => (Real::of(a).compare(Real::of(b), test))
                    .map_or(result.blank(Trust::Inexact), |it| result.known(it.into())),
                Rule::ToInteger { signed } => self.float_to_integer(instruction, lane, signed),
                Rule::FromInteger { signed } => match if signed { lane.s(0) } else { lane.u(0) } {
                    _ if a.trust != Trust::Known => result.blank(Trust::Inexact),
                    0 => result.known(0),
                    whole if whole as f64 as i128 == whole => {
                        Real::new(format, whole as f64).cell(result)
                    }
                    whole => Real::new(format, whole as f64)
                        .within(1.0, 0.0)
                        .cell(result),
                },
            });
        }
        Ok(cells)
    }

    fn float_to_integer(
        &mut self,
        instruction: InstructionRef<'_>,
        lane: &Lane,
        signed: bool,
    ) -> Cell {
        let has = |decoration| {
            instruction
                .id
                .is_some_and(|id| self.module.decorations.has(id, decoration))
        };
        let (operand, result) = (lane.operands[0], lane.result);
        let (number, fits) = (Real::of(operand), |it| {
            saturate(it, result.width, signed) == it
        });
        // These decorations change only what does not convert exactly.
        if has(Decoration::FPRoundingMode) || has(Decoration::SaturatedConversion) {
            let whole = number
                .exact()
                .filter(|&it| it.fract() == 0.0 && fits(it as i128));
            return whole.map_or(result.blank(Trust::Inexact), |it| result.known(it as i128));
        }
        let is_finite = operand.trust != Trust::Known
            || Format::of(operand.scalar.width).is_finite(operand.bits);
        match number
            .bounds()
            .map(|(low, high)| (low as i128, high as i128))
        {
            Some((low, high)) if low == high && fits(low) => result.known(low),
            Some((low, high)) if fits(low) && fits(high) => result.blank(Trust::Inexact),
            None if is_finite => result.blank(Trust::Inexact),
            // The behaviour is undefined, and not only the result (specification 3.3.11).
            _ => {
                self.lapse(format_args!("`{instruction}` may be out of range"));
                result.blank(Trust::Undefined)
            }
        }
    }
}
