//! What reading asks of every opcode, as one table. A `match` on the opcode for each question would
//! be as many branches that are hard to predict.

use super::tables::opcodes::OPCODES;
use super::{Op, OpInfo, Pattern, Section};

#[derive(Clone, Copy)]
pub(crate) struct Summary {
    pub(crate) has_type: bool,
    pub(crate) has_result: bool,
    pub(crate) is_type: bool,
    /// See [`Op::leading_section`].
    pub(crate) leading_section: Option<Section>,
    /// Whether the IR has a form of its own for it in a block or refuses it there, and so never
    /// holds it as a generic instruction.
    pub(crate) is_structural: bool,
    /// The operands after the result.
    pub(crate) operands: Pattern,
}

const UNKNOWN: Summary = Summary {
    has_type: false,
    has_result: false,
    is_type: false,
    leading_section: None,
    is_structural: false,
    operands: Pattern::NONE,
};

impl Summary {
    const fn of(info: &OpInfo) -> Self {
        let leading_section = info.op.leading_section();
        Self {
            has_type: info.has_type,
            has_result: info.has_result,
            is_type: info.has_result
                && matches!(info.name.as_bytes().first_chunk(), Some(b"OpType")),
            leading_section,
            is_structural: leading_section.is_some()
                || info.op.shapes_a_function()
                || matches!(info.op, Op::Line | Op::NoLine),
            operands: Pattern::of(info.operands),
        }
    }
}

static SUMMARIES: [Summary; Op::ROWS] = {
    let mut summaries = [UNKNOWN; _];
    let mut rest = OPCODES.as_slice();
    while let [info, others @ ..] = rest {
        summaries[info.op.row()] = Summary::of(info);
        rest = others;
    }
    summaries
};

impl Op {
    #[inline(always)]
    pub(crate) fn summary(self) -> &'static Summary {
        &SUMMARIES[self.row()]
    }
}
