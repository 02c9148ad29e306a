//! Functions as lists of blocks, which take parameters in place of `OpPhi`.

use std::collections::BTreeMap;

use super::{Instruction, Line, Number, Operands};
use crate::Id;
use crate::spec::{FunctionControl, LoopControl, Op, SelectionControl};

/// A function's definition or, with no blocks, its declaration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Function {
    /// The id that calls and entry points name.
    pub id: Id,
    /// The type that it returns.
    pub result: Id,
    /// Its function type.
    pub ty: Id,
    /// Hints such as `Inline`.
    pub control: FunctionControl,
    /// Its parameters.
    pub params: Vec<Param>,
    /// Its blocks. The first is the entry, and starts with the function's `OpVariable`s.
    pub blocks: Vec<Block>,
    /// The source position of `OpFunction`.
    pub line: Option<Line>,
    /// Debug-info instructions outside the body of any block, by the id of the parameter, block or
    /// block parameter that they precede; `None` stands for the function's end. No list is empty.
    pub interleaved: BTreeMap<Option<Id>, Vec<Instruction>>,
    /// Non-semantic instructions between this function and the next.
    pub trailing: Vec<Instruction>,
}

impl Function {
    /// A declaration with no parameters yet.
    pub fn new(id: Id, result: Id, ty: Id) -> Self {
        Self {
            id,
            result,
            ty,
            control: FunctionControl::None,
            params: Vec::new(),
            blocks: Vec::new(),
            line: None,
            interleaved: BTreeMap::new(),
            trailing: Vec::new(),
        }
    }
}

/// A parameter of a function (`OpFunctionParameter`) or of a block (`OpPhi`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The value that it defines.
    pub id: Id,
    /// That value's type.
    pub ty: Id,
    /// Its source position.
    pub line: Option<Line>,
}

impl Param {
    /// A parameter with no source position.
    pub fn new(id: Id, ty: Id) -> Self {
        Self { id, ty, line: None }
    }
}

/// A basic block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// The id of its `OpLabel`.
    pub label: Id,
    /// The values that each predecessor passes in [`Terminator::args`].
    pub params: Vec<Param>,
    /// The instructions between the parameters and the terminator.
    pub body: Vec<Instruction>,
    /// How it ends.
    pub terminator: Terminator,
    /// The source position of its `OpLabel`.
    pub line: Option<Line>,
}

impl Block {
    /// A block that holds only its terminator.
    #[inline]
    pub fn new(label: Id, terminator: impl Into<Terminator>) -> Self {
        Self {
            label,
            params: Vec::new(),
            body: Vec::new(),
            terminator: terminator.into(),
            line: None,
        }
    }
}

/// The end of a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Terminator {
    /// The merge declaration that makes the block a header.
    pub merge: Option<Merge>,
    /// Where control goes.
    pub flow: Flow,
    /// The arguments for each distinct successor that has parameters, and for no other block.
    /// Several edges to one successor share them, as they share one entry of an `OpPhi`.
    pub args: BTreeMap<Id, Vec<Id>>,
    /// The source position of the terminator and its merge declaration.
    pub line: Option<Line>,
}

impl Terminator {
    /// The same terminator, as the header of a construct.
    #[must_use]
    pub fn with_merge(mut self, merge: Merge) -> Self {
        self.merge = Some(merge);
        self
    }

    /// The same terminator, passing `args` to `successor`.
    #[must_use]
    pub fn with_args(mut self, successor: Id, args: Vec<Id>) -> Self {
        match args.is_empty() {
            true => self.args.remove(&successor),
            false => self.args.insert(successor, args),
        };
        self
    }

    /// The arguments that it passes to `successor`.
    pub fn args_for(&self, successor: Id) -> &[Id] {
        self.args.get(&successor).map_or(&[], Vec::as_slice)
    }
}

impl From<Flow> for Terminator {
    #[inline]
    fn from(flow: Flow) -> Self {
        Self {
            merge: None,
            flow,
            args: BTreeMap::new(),
            line: None,
        }
    }
}

/// A merge declaration (specification 2.11).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Merge {
    /// `OpSelectionMerge`.
    Selection {
        /// The merge block.
        block: Id,
        /// Hints such as `Flatten`.
        control: SelectionControl,
    },
    /// `OpLoopMerge`.
    Loop {
        /// The merge block.
        block: Id,
        /// Where the continue construct starts.
        continue_target: Id,
        /// Hints such as `Unroll`.
        control: LoopControl,
        /// The parameters of the bits of `control`, in ascending order of those bits.
        parameters: Vec<u32>,
    },
}

impl Merge {
    /// A selection that merges at `block`, with no hints.
    pub fn selection(block: Id) -> Self {
        let control = SelectionControl::None;
        Self::Selection { block, control }
    }

    /// A loop that merges at `block`, with no hints.
    pub fn looping(block: Id, continue_target: Id) -> Self {
        Self::Loop {
            block,
            continue_target,
            control: LoopControl::None,
            parameters: Vec::new(),
        }
    }

    /// The merge block.
    pub fn block(&self) -> Id {
        match *self {
            Self::Selection { block, .. } | Self::Loop { block, .. } => block,
        }
    }

    /// The continue target, if this is a loop.
    pub fn continue_target(&self) -> Option<Id> {
        match *self {
            Self::Selection { .. } => None,
            Self::Loop {
                continue_target, ..
            } => Some(continue_target),
        }
    }
}

/// A termination instruction (specification 2.2.5).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are the instruction's operands")]
pub enum Flow {
    /// `OpBranch`.
    Branch(Id),
    /// `OpBranchConditional`.
    Conditional {
        condition: Id,
        then: Id,
        otherwise: Id,
        weights: Option<[u32; 2]>,
    },
    /// `OpSwitch`. The order of the cases matters where one falls through to another.
    Switch {
        selector: Id,
        default: Id,
        cases: Vec<Case>,
    },
    /// `OpReturn`.
    Return,
    /// `OpReturnValue`.
    ReturnValue(Id),
    /// `OpUnreachable`.
    Unreachable,
    /// `OpKill`, or another instruction that ends the invocation: see [`Op::is_abort`].
    Abort { op: Op, operands: Operands },
}

/// One case of a switch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    /// The literal, as wide as the selector.
    pub value: Number,
    /// The block that it selects.
    pub target: Id,
}

impl Flow {
    /// A conditional branch with no weights.
    pub fn conditional(condition: Id, then: Id, otherwise: Id) -> Self {
        Self::Conditional {
            condition,
            then,
            otherwise,
            weights: None,
        }
    }

    /// The block that each edge goes to, repeats included. A switch's default comes first.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = Id> + Clone {
        let (first, second, cases) = match self {
            Self::Branch(target) => (Some(*target), None, &[][..]),
            Self::Conditional {
                then, otherwise, ..
            } => (Some(*then), Some(*otherwise), &[][..]),
            Self::Switch { default, cases, .. } => (Some(*default), None, &cases[..]),
            _ => (None, None, &[][..]),
        };
        let cases = cases.iter().map(|case| case.target);
        first.into_iter().chain(second).chain(cases)
    }

    /// [`Self::targets`], to change.
    pub fn targets_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        let (first, second, cases) = match self {
            Self::Branch(target) => (Some(target), None, &mut [][..]),
            Self::Conditional {
                then, otherwise, ..
            } => (Some(then), Some(otherwise), &mut [][..]),
            Self::Switch { default, cases, .. } => (Some(default), None, &mut cases[..]),
            _ => (None, None, &mut [][..]),
        };
        let cases = cases.iter_mut().map(|case| &mut case.target);
        first.into_iter().chain(second).chain(cases)
    }
}
