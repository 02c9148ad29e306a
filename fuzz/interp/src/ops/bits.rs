//! The bits of a result that are known though some of the operands' are not.

use spvtrip_codec::spec::Op;

use super::integer::Rule;
use super::{Lane, worst};
use crate::value::{Cell, Trust};

/// The result of an integer instruction, one of whose operands is not wholly known.
pub(super) fn partial(op: Op, rule: Rule, lane: &Lane) -> Option<Cell> {
    let [a, b, ..] = lane.operands;
    // How many operands are data. The others say where bits go, and must be known.
    let data = match op {
        Op::IAdd
        | Op::ISub
        | Op::IMul
        | Op::BitwiseAnd
        | Op::BitwiseOr
        | Op::BitwiseXor
        | Op::BitFieldInsert => 2,
        Op::SNegate | Op::Not | Op::BitReverse | Op::UConvert | Op::SConvert => 1,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => 1,
        Op::BitFieldUExtract | Op::BitFieldSExtract => 1,
        _ => return None,
    };
    if worst(&lane.operands[data..]) != Trust::Known {
        return None;
    }
    let filled = |cell: Cell, with: u64| {
        let known = cell.known_bits();
        cell.scalar
            .known((cell.bits & known | with & !known).into())
    };
    let with = |first, second| {
        let mut lane = *lane;
        (lane.operands[0], lane.operands[1]) = (filled(a, first), filled(b, second));
        rule(&lane).map(|it| it as u64)
    };
    let bits = with(0, 0)?;
    let low = |count: u32| u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0);
    let sure = |cell: Cell| cell.known_bits().trailing_ones();
    let zeros = |cell: Cell| (cell.known_bits() & !cell.bits).trailing_ones();
    let mask = match op {
        // A carry goes only upwards.
        Op::IAdd | Op::ISub | Op::SNegate => low(sure(a).min(sure(b))),
        Op::IMul => low((sure(a) + zeros(b)).min(sure(b) + zeros(a))),
        // Each bit of the result depends on at most one bit of each operand.
        _ => !(bits ^ with(!0, 0)? | bits ^ with(0, !0)? | bits ^ with(!0, !0)?),
    };
    Some(lane.result.partly_known(bits, mask, worst(&lane.operands)))
}
