//! Atomic instructions. Where invocations compete, each result is inexact, and so is the value that
//! they leave unless their operations commute.

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::Op;

use super::transfer::through_nothing;
use super::{Lane, integer, worst};
use crate::Stop;
use crate::machine::Machine;
use crate::races::Access;
use crate::real::Real;
use crate::value::{Cells, Trust};

/// What an atomic instruction stores.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    Nothing,
    Operand,
    OperandIfEqual,
    /// A function of the old value and the operand.
    Computed(integer::Rule),
    Float(fn(Real, Real) -> Real),
}

pub(super) fn rule(op: Op) -> Option<Rule> {
    Some(Rule::Computed(match op {
        Op::AtomicLoad => return Some(Rule::Nothing),
        Op::AtomicStore | Op::AtomicExchange => return Some(Rule::Operand),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            return Some(Rule::OperandIfEqual);
        }
        Op::AtomicFAddEXT => return Some(Rule::Float(|a, b| a + b)),
        Op::AtomicFMinEXT => return Some(Rule::Float(Real::min)),
        Op::AtomicFMaxEXT => return Some(Rule::Float(Real::max)),
        Op::AtomicIIncrement => |x| Some(x.u(0) + 1),
        Op::AtomicIDecrement => |x| Some(x.u(0) - 1),
        Op::AtomicIAdd => integer::rule(Op::IAdd)?,
        Op::AtomicISub => integer::rule(Op::ISub)?,
        Op::AtomicAnd => integer::rule(Op::BitwiseAnd)?,
        Op::AtomicOr => integer::rule(Op::BitwiseOr)?,
        Op::AtomicXor => integer::rule(Op::BitwiseXor)?,
        Op::AtomicUMin => |x| Some(x.u(0).min(x.u(1))),
        Op::AtomicSMin => |x| Some(x.s(0).min(x.s(1))),
        Op::AtomicUMax => |x| Some(x.u(0).max(x.u(1))),
        Op::AtomicSMax => |x| Some(x.s(0).max(x.s(1))),
        _ => return None,
    }))
}

/// One opcode for all that commute with `op` and with each other.
fn family(op: Op, rule: Rule) -> Option<Op> {
    match (op, rule) {
        (Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicISub, _) => Some(Op::AtomicIAdd),
        (_, Rule::Computed(_) | Rule::Float(_)) => Some(op),
        _ => None,
    }
}

impl Machine<'_> {
    pub(super) fn atomic(
        &mut self,
        instruction: InstructionRef<'_>,
        rule: Rule,
    ) -> Result<Option<Cells>, Stop> {
        let (ty, place) = self.access(instruction, 0)?;
        let scalar = self
            .types
            .get(ty)?
            .only_scalar()
            .ok_or_else(Stop::malformed)?;
        let (place, writes) = (
            place.ok_or_else(through_nothing)?,
            !matches!(rule, Rule::Nothing),
        );
        self.promise_access(place, writes);
        let old = self.load_scalar(Access::AtomicRead, scalar, place)?;
        let old = old.ok_or_else(|| Stop::Undefined("an atomic is out of bounds".into()))?;
        let space = self
            .memory
            .space(place.object)
            .filter(|_| self.races.are_possible());
        let write = writes.then(|| family(instruction.op, rule));
        let leaves_one_value =
            space.and_then(|it| self.races.atomic(self.own.index, it, place, write));
        let operand = |index| self.operand(instruction, index)?.scalar();
        let new = match rule {
            Rule::Nothing => None,
            _ if leaves_one_value == Some(false) => Some(scalar.blank(Trust::Inexact)),
            Rule::Operand => Some(operand(3)?),
            Rule::OperandIfEqual => Some(match worst(&[old, operand(5)?]) {
                Trust::Known if old.bits == operand(5)?.bits => operand(4)?,
                Trust::Known => old,
                trust => scalar.blank(trust),
            }),
            Rule::Computed(rule) => {
                let value = if instruction.operands.len() > 3 {
                    operand(3)?
                } else {
                    old
                };
                Some(integer::apply(rule, &Lane::pair(old, value)))
            }
            Rule::Float(rule) => Some(match worst(&[old, operand(3)?]) {
                Trust::Undefined => scalar.blank(Trust::Undefined),
                _ => rule(Real::of(old), Real::of(operand(3)?)).cell(scalar),
            }),
        };
        if let Some(new) = new {
            self.store_scalar(Access::AtomicWrite, scalar, place, new)?;
        }
        let is_open = leaves_one_value.is_some() || self.is_discarded;
        Ok(Some(Cells::from_slice(&[if is_open {
            scalar.blank(Trust::Inexact)
        } else {
            old
        }])))
    }
}
