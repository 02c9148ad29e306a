//! Control flow: blocks, the edges between them, and sequences of statements.
//!
//! A block is opened only when all its forward edges are known. That gives its scope, and it is
//! also when it gets its parameters and each predecessor its arguments.

mod counts;
mod cycles;
mod loops;
mod selections;

use smallvec::SmallVec;
use spvtrip_codec::spec::Op;
use spvtrip_codec::{Block, Flow, Id, Merge, Operands, Param, Version};

pub(super) use self::counts::{Count, Relation};
pub(super) use self::loops::{Counter, Form, LoopPlan, Work};
use super::Generator;
use super::scope::{Scope, Value};
use super::stage::Stages;
use super::types::Ty;
use crate::{Feature, Term};

/// A block that can be branched to: an index into the function's joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(usize);

/// The edges that lead to a block.
pub(super) struct Join {
    id: Id,
    edges: SmallVec<[Edge; 2]>,
}

#[derive(Clone, Copy)]
struct Edge {
    /// The index of the block that it leaves.
    from: usize,
    scope: Scope,
    is_dead: bool,
    /// Whether it stands for several targets of one branch.
    is_repeated: bool,
}

/// The structured exits that the open block may take (specification 2.11.3).
#[derive(Clone, Copy, Default)]
pub(super) struct Exits {
    loop_merge: Option<Label>,
    loop_continue: Option<Label>,
    /// Of a switch inside the innermost loop.
    switch_merge: Option<Label>,
    /// In a continue construct, every path must reach the back edge.
    is_confined: bool,
}

impl Exits {
    const CONFINED: Self = Self {
        loop_merge: None,
        loop_continue: None,
        switch_merge: None,
        is_confined: true,
    };
}

/// How likely a block is to get parameters.
#[derive(Clone, Copy, PartialEq)]
enum Phis {
    None,
    /// Likely where edges meet, and otherwise rare.
    Usual,
    /// Likely even after a single edge, as when a compiler closes a loop's values.
    Likely,
}

/// Blocks and edges.
impl Generator<'_> {
    fn label(&mut self) -> Label {
        self.body.joins.push(Join {
            id: self.builder.id(),
            edges: SmallVec::new(),
        });
        Label(self.body.joins.len() - 1)
    }

    fn id_of(&self, label: Label) -> Id {
        self.body.joins[label.0].id
    }

    fn is_reached(&self, label: Label) -> bool {
        self.body.joins[label.0]
            .edges
            .iter()
            .any(|edge| !edge.is_dead)
    }

    pub(super) fn open_block(&mut self, id: Id) {
        debug_assert!(!self.body.is_open);
        self.emitted += 2;
        self.body.is_open = true;
        self.body.blocks.push(Block {
            line: self.builder.line,
            ..Block::new(id, Flow::Unreachable)
        });
    }

    /// Ends the open block. `targets` are those of `flow`, with or without repeats.
    pub(super) fn end_block(&mut self, flow: Flow, merge: Option<Merge>, targets: &[Label]) {
        debug_assert!(self.body.is_open);
        let body = &mut self.body;
        let edge = Edge {
            from: body.blocks.len() - 1,
            scope: body.scope,
            is_dead: body.is_dead,
            is_repeated: false,
        };
        for target in targets {
            let edges = &mut body.joins[target.0].edges;
            match edges.last_mut() {
                Some(last) if last.from == edge.from => last.is_repeated = true,
                _ => edges.push(edge),
            }
        }
        let terminator = &mut body.blocks[edge.from].terminator;
        terminator.flow = flow;
        terminator.merge = merge.filter(|_| !body.is_unstructured);
        terminator.line = self.builder.line;
        self.emitted += u32::from(terminator.merge.is_some());
        body.is_open = false;
    }

    /// Branches to `target`, unless the block has ended already.
    fn jump(&mut self, target: Label) {
        if self.body.is_open {
            self.end_block(Flow::Branch(self.id_of(target)), None, &[target]);
        }
    }

    fn fork(&mut self, condition: Value, targets: [Label; 2], merge: Option<Merge>) {
        let weights = self.wants(Feature::BranchWeights, 3).then(|| {
            // Their sum must be neither 0 nor more than 32 bits hold.
            self.choices
                .pick(&[[1, 1], [3, 5], [0, 1], [2000, 1], [u32::MAX - 1, 1]])
        });
        let [then, otherwise] = targets.map(|label| self.id_of(label));
        self.end_block(
            Flow::Conditional {
                condition: condition.id,
                then,
                otherwise,
                weights,
            },
            merge,
            &targets,
        );
    }

    /// Opens the block, with no parameters.
    fn enter_bare(&mut self, label: Label) {
        let live = self.body.joins[label.0]
            .edges
            .iter()
            .filter(|edge| !edge.is_dead);
        let scope = live
            .map(|edge| edge.scope)
            .reduce(|a, b| self.values.common(a, b));
        self.body.is_dead = scope.is_none();
        self.body.scope = scope.unwrap_or(self.body.base);
        self.open_block(self.id_of(label));
    }

    /// Opens the block, perhaps with parameters.
    fn enter(&mut self, label: Label) {
        self.enter_bare(label);
        self.add_phis(label, Phis::Usual);
    }

    fn add_phis(&mut self, label: Label, phis: Phis) {
        let edges = &self.body.joins[label.0].edges;
        let Some(&first) = edges.first() else { return };
        let count = match edges.len() {
            _ if phis == Phis::None || !self.has(Feature::Phis) => 0,
            1 if phis == Phis::Usual && !first.is_repeated => u32::from(self.choices.one_in(10)),
            _ => self.choices.pick(&[1, 1, 2, 0]),
        };
        for _ in 0..count {
            let ty = self.any_carried(first.scope).ty;
            let phi = self.add_block_parameter(ty);
            self.keep(phi);
            for index in 0..self.body.joins[label.0].edges.len() {
                let edge = self.body.joins[label.0].edges[index];
                let argument = self.value_in(edge.scope, ty);
                self.pass(edge.from, label, argument);
            }
        }
    }

    fn add_block_parameter(&mut self, ty: Ty) -> Value {
        let (id, line) = (self.builder.id(), self.builder.line);
        self.emitted += 1;
        self.decorate_result(Op::Phi, Value::new(id, ty));
        self.body
            .blocks
            .last_mut()
            .expect("a block is open")
            .params
            .push(Param { id, ty: ty.0, line });
        Value::new(id, ty)
    }

    /// Adds an argument to the edge from the block at index `from` to `target`.
    fn pass(&mut self, from: usize, target: Label, argument: Value) {
        let target = self.id_of(target);
        self.body.blocks[from]
            .terminator
            .args
            .entry(target)
            .or_default()
            .push(argument.id);
    }

    /// Opens the merge block of a construct that began with the values of `outside`.
    fn enter_merge(&mut self, merge: Label, outside: Scope, phis: Phis) {
        if self.is_reached(merge) && self.wants(Feature::DeadBlocks, 5) {
            self.dead_predecessor(merge);
        }
        self.enter_bare(merge);
        if !self.has(Feature::EscapingValues) {
            self.body.scope = self.values.common(self.body.scope, outside);
        }
        if self.body.is_dead && !self.body.exits.is_confined && !self.choices.one_in(3) {
            return self.end_block(Flow::Unreachable, None, &[]);
        }
        self.add_phis(merge, phis);
        self.body.merge = (phis != Phis::None).then_some(merge);
    }

    /// The open block, if it is a merge block with nothing in it yet and no dead predecessor.
    fn empty_merge(&self) -> Option<Label> {
        let (merge, block) = (self.body.merge?, self.body.blocks.last()?);
        let edges = &self.body.joins[merge.0].edges;
        let is_live = !edges.is_empty() && edges.iter().all(|edge| !edge.is_dead);
        (is_live
            && block.label == self.id_of(merge)
            && block.body.is_empty()
            && block.params.is_empty())
        .then_some(merge)
    }

    /// Adds a block that nothing branches to, and that branches to `target`.
    fn dead_predecessor(&mut self, target: Label) {
        let dead = self.label();
        self.enter_bare(dead);
        for _ in 0..self.choices.below(3) {
            self.instruction();
        }
        self.jump(target);
    }
}

/// Statements.
impl Generator<'_> {
    /// Adds up to `length` statements, and records what they compute. They leave a block open,
    /// unless no path gets past them.
    pub(super) fn sequence(&mut self, length: u32) {
        let (start, policy) = (self.body.scope, self.any_policy());
        let outer = std::mem::replace(&mut self.body.policy, policy);
        for _ in 0..length {
            if !self.body.is_open || !self.statement() {
                break;
            }
        }
        self.body.policy = outer;
        if self.body.is_open {
            self.record(start);
        }
    }

    /// Adds an instruction or a construct, unless the budget or the input says to stop.
    fn statement(&mut self) -> bool {
        let roll = self.choices.short();
        if roll == 0 || self.size() >= self.stage.budget {
            return false;
        }
        self.move_line();
        if self.pending.contains(Feature::Switches) && self.has_room(1) {
            self.pending = self.pending - Feature::Switches;
            self.switch();
            return true;
        } else if self.maybe_idiom() {
            return true;
        }
        match roll % (32 + 3 * self.body.depth.min(1)) {
            _ if !self.has_room(1) => self.instruction(),
            1..=4 => self.selection(),
            5 | 6 if self.can_loop() => self.counted_loop(),
            7 | 8 if self.has(Feature::Switches) => self.switch(),
            9 if self.body.is_unstructured && self.can_loop() => self.cycle(),
            10 if self.has(Feature::Phis) => self.split(),
            11 | 32..=34 if self.has(Feature::Breaks) => self.conditional_break(),
            12 | 13 if self.has(Feature::Calls) => self.call(),
            14..=22 => {
                self.instruction();
                self.required_instruction();
            }
            _ => self.instruction(),
        }
        true
    }

    /// How many more constructs may be opened within each other.
    pub(super) fn room(&self) -> u32 {
        let most: u32 = if self.has(Feature::DeepNesting) { 4 } else { 2 };
        most.saturating_sub(self.body.depth)
    }

    pub(super) fn has_room(&self, levels: u32) -> bool {
        self.room() >= levels
    }

    /// A sequence inside a construct.
    fn nested(&mut self) {
        self.body.depth += 1;
        // Left to chance, the budget would seldom last to the deepest levels.
        if self.has_room(1) && self.wants(Feature::DeepNesting, 6) {
            self.selection();
        }
        let length = self.choices.pick(&[1, 1, 2, 2, 3, 4, 5, 0]);
        self.sequence(length);
        self.body.depth -= 1;
    }

    pub(super) fn condition(&mut self) -> Value {
        let bool = self.bool();
        if self.choices.one_in(2) {
            self.value(bool)
        } else {
            self.comparison()
        }
    }

    /// Goes on in a new block.
    fn split(&mut self) {
        let next = self.label();
        self.jump(next);
        if !self.body.exits.is_confined && self.wants(Feature::DeadBlocks, 1) {
            self.dead_predecessor(next);
        }
        self.enter(next);
    }

    fn any_break(&mut self) -> Option<Label> {
        let Exits {
            loop_merge,
            loop_continue,
            switch_merge,
            ..
        } = self.body.exits;
        self.choices.among(
            [loop_merge, loop_continue, switch_merge]
                .into_iter()
                .flatten(),
        )
    }

    /// A branch with no merge declaration, one of whose targets is an exit.
    fn conditional_break(&mut self) {
        let Some(exit) = self.any_break() else {
            return self.instruction();
        };
        let (condition, next) = (self.condition(), self.label());
        let targets = self.choices.pick(&[[exit, next], [next, exit]]);
        self.fork(condition, targets, None);
        self.enter(next);
    }

    /// Perhaps ends an arm by some other way than going to `merge`. That leaves the merge block
    /// unreachable unless it is reached already or `others_follow`.
    fn maybe_leave(&mut self, merge: Label, others_follow: bool) {
        let is_safe = others_follow || self.is_reached(merge) || self.has(Feature::DeadBlocks);
        if !self.body.is_open || self.body.exits.is_confined || !is_safe {
            return;
        }
        if let Some(exit) = self.any_break()
            && self.wants(Feature::Breaks, 2)
        {
            self.jump(exit);
        } else if self.wants(Feature::EarlyReturns, 5) {
            self.body.has_diverged = true;
            self.return_now();
        } else if let Some(op) = self.any_abort() {
            self.body.has_diverged = true;
            self.abort(op);
        }
    }

    /// Ends the open block with a return, or now and then with what ends the invocation.
    pub(super) fn leave_function(&mut self) {
        self.body.has_diverged = true;
        match self.any_abort() {
            Some(op) => self.abort(op),
            None => self.return_now(),
        }
    }

    fn abort(&mut self, op: Op) {
        let operands = Operands::new();
        self.end_block(Flow::Abort { op, operands }, None, &[]);
    }

    fn any_abort(&mut self) -> Option<Op> {
        if self.stage.is(Stages::FRAGMENT) && self.wants(Feature::Kills, 2) {
            let kills = [Op::Kill, Op::TerminateInvocation, Op::Kill, Op::Kill];
            let count = if self.since(Version::V1_6) { 2 } else { 4 };
            Some(self.choices.term(&kills[..count], Term::from))
        } else if self.stage.is(Stages::ANY_HIT) && self.choices.one_in(3) {
            Some(
                self.choices
                    .pick(&[Op::IgnoreIntersectionKHR, Op::TerminateRayKHR]),
            )
        } else {
            None
        }
    }
}
