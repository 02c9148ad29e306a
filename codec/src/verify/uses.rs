//! One quick look at all that an instruction uses, which tells the checks of single operands
//! whether they could find anything.
//!
//! Each definition has a few bits that say what it is to the instruction at hand. The union of those
//! bits over the operands costs one load for each, and answers for almost every instruction.

use std::ops::BitOr;

use super::index::{Index, Site};
use super::plan::Role;
use crate::spec::Op;

/// What is true of a definition, or of at least one of several.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Marks(u16);

impl Marks {
    const NONE: Self = Self(0);
    /// The operand is no id.
    const NO_ID: Self = Self(1);
    /// A value that has no rules of its own for its uses.
    const VALUE: Self = Self(1 << 1);
    const NON_SEMANTIC_VALUE: Self = Self(1 << 2);
    /// A type other than a function type.
    const TYPE: Self = Self(1 << 3);
    /// A label, a string, an imported set, or anything else that has no type and is none.
    const UNTYPED: Self = Self(1 << 4);
    /// Anything else, whose uses need a closer look.
    const SPECIAL: Self = Self(1 << 5);
    /// It does not come before the instruction at hand, and what it is has not been looked at.
    const LATER: Self = Self(1 << 6);
    /// The same, of a function.
    const LATER_FUNCTION: Self = Self(1 << 7);
    /// It is in a function, and need not dominate the instruction at hand.
    const DISTANT: Self = Self(1 << 8);

    fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The uses that [`ids`](super::ids) allows whatever else holds. What is left out is only slower.
#[derive(Clone)]
pub(super) struct OrdinaryUses {
    /// What the opcode defines.
    defines: Marks,
    /// What its operands may name.
    takes: Marks,
}

impl OrdinaryUses {
    pub(super) fn of(op: Op, role: Role) -> Self {
        let defines = match op {
            Op::Function | Op::TypeFunction | Op::SampledImage => Marks::SPECIAL,
            _ if role == Role::Type => Marks::TYPE,
            _ if op.summary().has_type => Marks::VALUE,
            _ => Marks::UNTYPED,
        };
        let takes = match op {
            Op::Source => Marks::NONE,
            _ if op.leading_section().is_some() => Marks::LATER | Marks::LATER_FUNCTION,
            Op::Phi | Op::Branch | Op::SelectionMerge | Op::LoopMerge => {
                Marks::VALUE | Marks::UNTYPED | Marks::LATER
            }
            Op::ExtInst | Op::Line => Marks::VALUE | Marks::UNTYPED,
            _ if role == Role::Type => Marks::VALUE | Marks::TYPE,
            _ => Marks::VALUE,
        };
        Self {
            defines,
            takes: takes | Marks::NO_ID | Marks::DISTANT,
        }
    }
}

/// What is known of an instruction's operands. `false` always means that it is not known.
#[derive(Clone, Copy)]
pub(super) struct Uses {
    pub(super) are_ids: bool,
    /// Each id is defined, comes in time, and is the right kind of thing.
    pub(super) are_ordinary: bool,
    /// Each id is defined outside any function, in the instruction's own block, or no later than the
    /// first block of its function.
    pub(super) are_near: bool,
}

/// The marks of every definition, as they are for the next instruction.
pub(super) struct Definitions {
    /// By position.
    marks: Vec<Marks>,
    /// Where the definitions start that only the open block is sure to be dominated by.
    block_start: usize,
}

impl Definitions {
    pub(super) fn new(index: &Index<'_>) -> Self {
        let mut marks = vec![Marks::LATER | Marks::DISTANT; index.len() as usize];
        marks[0] = Marks::NO_ID;
        for function in &index.functions {
            marks[function.start as usize] = Marks::LATER_FUNCTION;
        }
        Self {
            marks,
            block_start: 0,
        }
    }

    /// Looks at the operands of `site`, and moves past it. It must be given every instruction in order.
    #[inline(always)]
    pub(super) fn visit(&mut self, site: Site<'_>) -> Uses {
        let (index, at) = (site.index, site.at as usize);
        let OrdinaryUses {
            mut defines,
            mut takes,
        } = site.plan.uses;
        let used = site.targets().iter().map(|&def| self.marks[def as usize]);
        let used = used.fold(Marks::NONE, Marks::bitor);
        if site.non_semantic {
            takes = takes | Marks::NON_SEMANTIC_VALUE;
            defines = defines | Marks::NON_SEMANTIC_VALUE;
        }
        if index.has_storage_only_type && site.result().is_storage_only() {
            defines = Marks::SPECIAL;
        }
        self.marks[at] = defines;
        if site.plan.role == Role::Structural && site.function != 0 {
            self.follow_blocks(site);
        }
        Uses {
            are_ids: !used.meets(Marks::NO_ID),
            are_ordinary: used.is_within(takes) & !index.is_irregular,
            are_near: !used.meets(Marks::DISTANT),
        }
    }

    /// Marks what a block or a function defines as distant, once it has ended.
    fn follow_blocks(&mut self, site: Site<'_>) {
        let at = site.at as usize;
        let start = match site.op {
            Op::Label => return self.block_start = at,
            Op::FunctionEnd => site.function as usize + 1,
            _ if site.plan.is_terminator && site.block > 1 => self.block_start,
            _ => return,
        };
        for marks in &mut self.marks[start..at] {
            *marks = *marks | Marks::DISTANT;
        }
    }
}
