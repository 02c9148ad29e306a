//! Atomic instructions, which for one invocation are a load and a store.

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::Op;

use super::transfer::through_nothing;
use super::{Lane, integer, worst};
use crate::Stop;
use crate::machine::Machine;
use crate::value::{Cells, Trust};

/// What an atomic instruction stores.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    Nothing,
    Operand,
    OperandIfEqual,
    /// A function of the old value and the operand.
    Computed(integer::Rule),
}

pub(super) fn rule(op: Op) -> Option<Rule> {
    Some(Rule::Computed(match op {
        Op::AtomicLoad => return Some(Rule::Nothing),
        Op::AtomicStore | Op::AtomicExchange => return Some(Rule::Operand),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            return Some(Rule::OperandIfEqual);
        }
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

impl Machine<'_> {
    pub(super) fn atomic(
        &mut self,
        instruction: InstructionRef<'_>,
        rule: Rule,
    ) -> Result<Option<Cells>, Stop> {
        let (ty, place) = self.access(instruction, 0)?;
        let loaded = self.load(ty, place)?;
        let [old] = loaded[..] else {
            return Err(Stop::malformed());
        };
        let scalar = old.scalar;
        let operand = |index| self.operand(instruction, index)?.scalar();
        let new = match rule {
            Rule::Nothing => return Ok(Some(loaded)),
            Rule::Operand => operand(3)?,
            Rule::OperandIfEqual => match worst(&[old, operand(5)?]) {
                Trust::Known if old.bits == operand(5)?.bits => operand(4)?,
                Trust::Known => old,
                trust => scalar.blank(trust),
            },
            Rule::Computed(rule) => {
                let value = if instruction.operands.len() > 3 {
                    operand(3)?
                } else {
                    old
                };
                integer::apply(
                    rule,
                    &Lane {
                        operands: [old, value, old, old],
                        result: scalar,
                    },
                )
            }
        };
        self.store(ty, place.ok_or_else(through_nothing)?, &[new])?;
        Ok(Some(loaded))
    }
}
