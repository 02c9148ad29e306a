//! Integer and boolean instructions. They compute in 128 bits, and the result is cut to its width.

use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Id, InstructionRef};

use super::{Lane, bits, ids, worst};
use crate::Stop;
use crate::machine::Machine;
use crate::value::{Cell, Cells, Trust};

/// Computes one component, or gives `None` where the result is undefined.
pub(super) type Rule = fn(&Lane) -> Option<i128>;

pub(super) fn rule(op: Op) -> Option<Rule> {
    Some(match op {
        Op::IAdd => |x| Some(x.u(0) + x.u(1)),
        Op::ISub => |x| Some(x.u(0) - x.u(1)),
        Op::IMul => |x| Some(x.s(0) * x.s(1)),
        Op::SNegate => |x| Some(-x.s(0)),
        Op::UDiv => |x| x.u(0).checked_div(x.u(1)),
        Op::UMod => |x| x.u(0).checked_rem(x.u(1)),
        Op::SDiv => quotient,
        Op::SRem => |x| quotient(x).map(|_| x.s(0) % x.s(1)),
        Op::SMod => |x| quotient(x).map(|_| (x.s(0) % x.s(1) + x.s(1)) % x.s(1)),

        Op::Not => |x| Some(!x.u(0)),
        Op::BitwiseAnd | Op::LogicalAnd => |x| Some(x.u(0) & x.u(1)),
        Op::BitwiseOr | Op::LogicalOr => |x| Some(x.u(0) | x.u(1)),
        Op::BitwiseXor => |x| Some(x.u(0) ^ x.u(1)),
        Op::ShiftLeftLogical => |x| Some(x.u(0) << shift(x)?),
        Op::ShiftRightLogical => |x| Some(x.u(0) >> shift(x)?),
        Op::ShiftRightArithmetic => |x| Some(x.s(0) >> shift(x)?),
        Op::BitCount => |x| Some(x.u(0).count_ones().into()),
        Op::BitReverse => |x| Some((x.operands[0].bits.reverse_bits() >> (64 - x.width())).into()),
        Op::BitFieldInsert => |x| field(x, 2).map(|mask| x.u(0) & !mask | x.u(1) << x.u(2) & mask),
        Op::BitFieldUExtract => |x| field(x, 1).map(|mask| (x.u(0) & mask) >> x.u(1)),
        Op::BitFieldSExtract => |x| {
            let bits = (x.u(0) & field(x, 1)?) >> x.u(1);
            let sign = 1 << x.u(2) >> 1;
            Some((bits ^ sign) - sign)
        },

        Op::LogicalNot => |x| Some((x.u(0) == 0).into()),
        Op::IEqual | Op::LogicalEqual => |x| Some((x.u(0) == x.u(1)).into()),
        Op::INotEqual | Op::LogicalNotEqual => |x| Some((x.u(0) != x.u(1)).into()),
        Op::ULessThan => |x| Some((x.u(0) < x.u(1)).into()),
        Op::SLessThan => |x| Some((x.s(0) < x.s(1)).into()),
        Op::ULessThanEqual => |x| Some((x.u(0) <= x.u(1)).into()),
        Op::SLessThanEqual => |x| Some((x.s(0) <= x.s(1)).into()),
        Op::UGreaterThan => |x| Some((x.u(0) > x.u(1)).into()),
        Op::SGreaterThan => |x| Some((x.s(0) > x.s(1)).into()),
        Op::UGreaterThanEqual => |x| Some((x.u(0) >= x.u(1)).into()),
        Op::SGreaterThanEqual => |x| Some((x.s(0) >= x.s(1)).into()),

        Op::UConvert => |x| Some(x.u(0)),
        Op::SConvert => |x| Some(x.s(0)),
        Op::SatConvertSToU => |x| Some(saturate(x.s(0), x.result.width, false)),
        Op::SatConvertUToS => |x| Some(saturate(x.u(0), x.result.width, true)),
        _ => return None,
    })
}

/// The number nearest to `number` that an integer type has.
pub(super) fn saturate(number: i128, width: u32, signed: bool) -> i128 {
    let lowest = if signed { -1 << (width - 1) } else { 0 };
    number.clamp(lowest, lowest + (1 << width) - 1)
}

/// The upper half of a product.
pub(super) fn high(a: i128, b: i128, width: u32) -> i128 {
    a.wrapping_mul(b) >> width
}

fn quotient(x: &Lane) -> Option<i128> {
    x.s(0)
        .checked_div(x.s(1))
        .filter(|&quotient| quotient == saturate(quotient, x.width(), true))
}

fn shift(x: &Lane) -> Option<i128> {
    Some(x.u(1)).filter(|&amount| amount < x.width().into())
}

fn is_oversized_shift(op: Op, x: &Lane) -> bool {
    matches!(
        op,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic
    ) && x.operands[1].trust == Trust::Known
        && shift(x).is_none()
}

/// The mask of the field whose offset and count start at the operand `first`.
fn field(x: &Lane, first: usize) -> Option<i128> {
    let (offset, count) = (x.u(first), x.u(first + 1));
    (offset + count <= x.width().into()).then(|| ((1 << count) - 1) << offset)
}

pub(super) fn apply(rule: Rule, lane: &Lane) -> Cell {
    match worst(&lane.operands) {
        Trust::Known => rule(lane).map_or(lane.result.blank(Trust::Undefined), |number| {
            lane.result.known(number)
        }),
        trust => lane.result.blank(trust),
    }
}

/// The boolean that decides the result alone.
fn absorbing(op: Op, lane: &Lane) -> Option<Cell> {
    let decisive = lane.result.known(match op {
        Op::LogicalAnd => 0,
        Op::LogicalOr => 1,
        _ => return None,
    });
    lane.operands[..2].contains(&decisive).then_some(decisive)
}

/// Whether the exact result does not fit, for the opcodes that can promise not to wrap.
fn wraps(op: Op, lane: &Lane, signed: bool) -> bool {
    let [a, b] = [0, 1].map(|index| if signed { lane.s(index) } else { lane.u(index) });
    let exact = match op {
        Op::IAdd => a + b,
        Op::ISub => a - b,
        Op::IMul => a.saturating_mul(b),
        Op::SNegate => -a,
        Op::ShiftLeftLogical => a << shift(lane).unwrap_or(0),
        _ => return false,
    };
    exact != saturate(exact, lane.result.width, signed)
}

impl Machine<'_> {
    pub(super) fn integer_instruction(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
        rule: Rule,
    ) -> Result<Cells, Stop> {
        let (op, decorations) = (instruction.op, &self.module.decorations);
        let own = instruction.id.map_or(&[][..], |id| decorations.within(id));
        let has = |decoration| own.iter().any(|(_, it)| it.decoration == decoration);
        let is_saturated = has(Decoration::SaturatedConversion);
        let rule: Rule = match op {
            Op::UConvert if is_saturated => |x| Some(saturate(x.u(0), x.result.width, false)),
            Op::SConvert if is_saturated => |x| Some(saturate(x.s(0), x.result.width, true)),
            _ => rule,
        };
        let promises = [
            (has(Decoration::NoSignedWrap), true),
            (has(Decoration::NoUnsignedWrap), false),
        ];
        let divides = matches!(op, Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod);
        // Nothing absorbs poison, and an inexact operand may be poison.
        let keeps_bits = !self.inputs.poison && !is_saturated && promises.iter().all(|it| !it.0);

        let mut cells = Cells::new();
        for lane in &self.lanes(ty, ids(instruction))? {
            let mut cell = apply(rule, lane);
            if cell.trust != Trust::Known && keeps_bits {
                cell =
                    (absorbing(op, lane).or_else(|| bits::partial(op, rule, lane))).unwrap_or(cell);
            }
            let is_known = cell.trust == Trust::Known;
            // Poison may stand for the lowest number, which overflows when it is divided by -1.
            let may_overflow = self.inputs.poison
                && matches!(op, Op::SDiv | Op::SRem | Op::SMod)
                && !is_known
                && lane.s(1) == -1;
            if may_overflow
                || divides && (lane.operands[1].trust != Trust::Known || rule(lane).is_none())
            {
                self.lapse(format_args!(
                    "`{instruction}` may divide by zero or overflow"
                ));
            } else if is_known
                && promises
                    .iter()
                    .any(|&(promised, signed)| promised && wraps(op, lane, signed))
            {
                self.lapse(format_args!(
                    "`{instruction}` wraps, and is decorated not to"
                ));
                cell = cell.scalar.blank(Trust::Undefined);
            } else if is_known
                && !self.is_kernel
                && !self.inputs.no_client_api
                && matches!(op, Op::SRem | Op::SMod)
                && lane.s(0).min(lane.s(1)) < 0
            {
                // SPIR-V defines this, and Vulkan without maintenance8 does not.
                cell = cell.scalar.blank(Trust::Inexact);
            } else if self.is_kernel && is_oversized_shift(op, lane) {
                // Compilers of kernels make poison of it, which not even a factor of 0 stops.
                self.lapse(format_args!("`{instruction}` shifts by its width or more"));
            }
            cells.push(cell);
        }
        Ok(cells)
    }

    /// The instructions that give a struct of a low and a high part.
    pub(super) fn wide_instruction(
        &self,
        instruction: InstructionRef<'_>,
        ty: Id,
    ) -> Result<Cells, Stop> {
        let rules: [Rule; 2] = match instruction.op {
            Op::IAddCarry => [
                |x| Some(x.u(0) + x.u(1)),
                |x| Some((x.u(0) + x.u(1)) >> x.width()),
            ],
            Op::ISubBorrow => [
                |x| Some(x.u(0) - x.u(1)),
                |x| Some((x.u(0) < x.u(1)).into()),
            ],
            Op::UMulExtended => [
                |x| Some(x.s(0) * x.s(1)),
                |x| Some(high(x.u(0), x.u(1), x.width())),
            ],
            _ => [
                |x| Some(x.s(0) * x.s(1)),
                |x| Some(high(x.s(0), x.s(1), x.width())),
            ],
        };
        let lanes = self.lanes(self.types.part(ty, 0)?.0, ids(instruction))?;
        Ok(rules
            .into_iter()
            .flat_map(|rule| lanes.iter().map(move |lane| apply(rule, lane)))
            .collect())
    }
}
