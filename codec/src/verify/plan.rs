//! What the checks need to know of each opcode, gathered once, so that an instruction costs one
//! look-up and not a `match` in each check.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::dispatch::Checks;
use super::signature::{self, Signature};
use super::uses::OrdinaryUses;
use super::{call_tree, dispatch};
use crate::Version;
use crate::spec::{Op, OpInfo, OperandInfo, Quantity, Shape};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Type,
    Constant,
    /// The IR has a form of its own for it, and so holds it as no generic instruction.
    Structural,
    Other,
}

#[derive(Clone)]
pub(super) struct OpcodeFacts {
    pub(super) info: Option<&'static OpInfo>,
    pub(super) role: Role,
    pub(super) has_type: bool,
    pub(super) is_terminator: bool,
    /// Whether it belongs in a section before the declarations.
    pub(super) is_leading: bool,
    /// Whether every module may use it.
    pub(super) is_universal: bool,
    /// Whether some instruction with this opcode is only for certain stages.
    pub(super) is_staged: bool,
    /// How many operands fit the grammar if they are all ids.
    pub(super) ids: RangeInclusive<usize>,
    pub(super) uses: OrdinaryUses,
    pub(super) checks: Option<Checks>,
    pub(super) signature: Signature,
}

/// By [`Op::row`].
pub(super) struct Plans(Box<[OpcodeFacts; Op::ROWS]>);

pub(super) static PLANS: LazyLock<Plans> = LazyLock::new(|| {
    let mut plans = vec![OpcodeFacts::new(Op(u16::MAX)); Op::ROWS];
    for info in Op::all() {
        plans[info.op.row()] = OpcodeFacts::new(info.op);
    }
    Plans(plans.try_into().ok().expect("it has that many rows"))
});

impl Plans {
    #[inline]
    pub(super) fn of(&self, op: Op) -> &OpcodeFacts {
        &self.0[op.row()]
    }
}

impl OpcodeFacts {
    fn new(op: Op) -> Self {
        let info = op.info();
        let operands = info.map_or(&[][..], |info| info.operands);
        let required = operands
            .iter()
            .filter(|operand| operand.quantity == Quantity::One);
        let ids = operands
            .iter()
            .take_while(|operand| operand.shape == Shape::Id);
        let is_list = |operand: &OperandInfo| operand.quantity == Quantity::Many;
        let role = match op {
            _ if op.is_type() => Role::Type,
            _ if op.is_constant() => Role::Constant,
            _ if op.summary().is_structural => Role::Structural,
            _ => Role::Other,
        };
        Self {
            info,
            role,
            has_type: op.summary().has_type,
            is_terminator: op.is_terminator(),
            is_leading: op.leading_section().is_some(),
            is_universal: info.map(|info| &info.availability).is_some_and(|needs| {
                needs.since == Some(Version::V1_0)
                    && needs.until.is_none()
                    && needs.capabilities.is_empty()
            }),
            is_staged: call_tree::is_staged(op),
            ids: required.count()..=if ids.clone().any(is_list) {
                usize::MAX
            } else {
                ids.count()
            },
            uses: OrdinaryUses::of(op, role),
            checks: dispatch::checks(op),
            signature: signature::of_opcode(op),
        }
    }
}
