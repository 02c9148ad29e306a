//! Loops. Each counts its rounds in a variable or a phi that nothing else writes, so each ends.

use smallvec::SmallVec;
use spvtrip_codec::spec::{LoopControl, Op};
use spvtrip_codec::{Flow, Merge, Version};

use super::counts::{Count, ROUNDS};
use super::{Exits, Label, Phis};
use crate::generator::Generator;
use crate::generator::scope::{Scope, Value};
use crate::{Feature, Term};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::generator) enum Form {
    /// The header tests the counter.
    While,
    /// The block after the header does.
    SeparateTest,
    /// The back-edge block does.
    DoWhile,
    /// The header is also the body and the back-edge block.
    SingleBlock,
}

#[derive(Clone, Copy)]
pub(in crate::generator) enum Counter {
    Variable(Value),
    Phi(Value),
}

/// Where a loop does what it is for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::generator) enum Work {
    /// As in `while (work()) {}`. There is no room for a construct there.
    Header,
    Body,
    /// As in `for (;; work()) {}`.
    Latch,
}

/// What a loop will be like.
#[derive(Clone, Copy)]
pub(in crate::generator) struct LoopPlan {
    pub(in crate::generator) form: Form,
    pub(in crate::generator) count: Count,
    /// Whether the counter is a phi.
    pub(in crate::generator) has_phis: bool,
    /// Whether it is as the loop optimizations expect: with a preheader, no phis but the header's,
    /// and the counter first in a test whose true branch stays.
    pub(in crate::generator) is_canonical: bool,
    pub(in crate::generator) work: Work,
    pub(in crate::generator) hint: LoopControl,
}

/// A loop whose header is written.
struct OpenLoop {
    plan: LoopPlan,
    counter: Counter,
    /// The header's phis other than the counter.
    carried: SmallVec<[Value; 2]>,
    header: Label,
    latch: Label,
    merge: Label,
    /// Unless the header has ended with it.
    declaration: Option<Merge>,
    outside: Scope,
    outer: Exits,
}

impl Generator<'_> {
    pub(in crate::generator) fn can_loop(&self) -> bool {
        self.body.trips <= ROUNDS * ROUNDS
    }

    /// Without a merge declaration, a loop's header is a block like any other.
    pub(in crate::generator) fn may_have_loop_phis(&self) -> bool {
        self.has(Feature::LoopPhis) && (self.has(Feature::Phis) || !self.body.is_unstructured)
    }

    /// A loop of any form, with any statements in it.
    pub(in crate::generator) fn counted_loop(&mut self) {
        let form = match self.wants(Feature::LoopShapes, 2) {
            true => self
                .choices
                .pick(&[Form::SingleBlock, Form::SeparateTest, Form::DoWhile]),
            false => Form::While,
        };
        let count = match self.has(Feature::LoopIdioms) && self.choices.one_in(2) {
            true => self.constant_count(ROUNDS),
            false => self.plain_count(),
        };
        let has_phis = self.may_have_loop_phis() && !self.choices.one_in(4);
        let carried = if has_phis { self.choices.below(3) } else { 0 };
        let initial: SmallVec<[Value; 2]> = (0..carried)
            .map(|_| self.any_carried(self.body.scope))
            .collect();
        let hint = match self.wants(Feature::Hints, 3) {
            true => self
                .choices
                .pick(&[LoopControl::Unroll, LoopControl::DontUnroll]),
            false => LoopControl::None,
        };
        let plan = LoopPlan {
            form,
            count,
            has_phis,
            is_canonical: false,
            work: Work::Body,
            hint,
        };
        let mut open = self.begin_loop(plan, &initial);
        let count = self.read_counter(open.counter);
        self.keep(count);
        open.carried.iter().for_each(|&phi| _ = self.keep(phi));
        if form == Form::SingleBlock {
            let start = self.body.scope;
            (0..self.choices.below(4)).for_each(|_| self.instruction_or_call());
            self.record(start);
        } else {
            if self.wants(Feature::LoopShapes, 4) {
                self.instruction_or_call();
            }
            self.begin_rounds(&mut open);
            self.any_body(&open);
        }
        let next = self.end_rounds(&mut open);
        let scope = self.body.scope;
        let passed = open.carried.iter().map(|phi| self.value_in(scope, phi.ty));
        let passed: SmallVec<[Value; 2]> = passed.collect();
        self.close_loop(&open, next, &passed);
        let phis = if self.has(Feature::LoopExitPhis) {
            Phis::Likely
        } else {
            Phis::None
        };
        self.enter_merge(open.merge, open.outside, phis);
    }

    fn instruction_or_call(&mut self) {
        if self.has(Feature::Calls) && self.choices.one_in(3) {
            self.call();
        } else {
            self.instruction();
        }
    }

    /// Statements that may break, continue and return. They leave the continue construct open.
    fn any_body(&mut self, open: &OpenLoop) {
        let start = self.body.scope;
        self.body.exits = Exits {
            loop_merge: Some(open.merge),
            loop_continue: Some(open.latch),
            switch_merge: None,
            ..open.outer
        };
        if self.has(Feature::Breaks) && self.has_room(2) && self.choices.one_in(2) {
            self.body.depth += 1;
            self.selection();
            self.body.depth -= 1;
        }
        if self.body.is_open {
            self.nested();
        }
        self.maybe_leave(open.latch, false);
        let is_only_continued = !self.body.is_open || self.body.is_dead;
        self.jump(open.latch);
        self.body.exits = Exits::CONFINED;
        self.enter_bare(open.latch);
        if is_only_continued && !self.has(Feature::EscapingValues) {
            self.body.scope = self.values.common(self.body.scope, start);
        }
        self.add_phis(open.latch, Phis::Usual);
        if self.wants(Feature::LoopShapes, 4) {
            self.nested();
        }
    }

    /// A loop that nothing leaves early, and whose body `fill` writes. That gets the counter, and
    /// with `initial` also a value that goes from round to round, whose next value it gives.
    /// The result is the last such value.
    ///
    /// The form must test first, and a carried value needs [`Self::can_carry`].
    pub(in crate::generator) fn simple_loop(
        &mut self,
        plan: LoopPlan,
        initial: Option<Value>,
        fill: impl FnOnce(&mut Self, Counter, Option<Value>) -> Option<Value>,
    ) -> Option<Value> {
        let mut open = self.begin_loop(plan, initial.as_slice());
        let phi = open.carried.first().copied();
        self.body.exits = Exits::CONFINED;
        let (counter, mut fill, mut passed) = (open.counter, Some(fill), None);
        let mut work_if = |g: &mut Self, here: Work| {
            if let Some(fill) = fill.take_if(|_| plan.work == here) {
                g.body.depth += 1;
                passed = fill(g, counter, phi);
                g.body.depth -= 1;
            }
        };
        work_if(self, Work::Header);
        self.begin_rounds(&mut open);
        work_if(self, Work::Body);
        self.jump(open.latch);
        self.enter_bare(open.latch);
        work_if(self, Work::Latch);
        let next = self.end_rounds(&mut open);
        self.close_loop(&open, next, passed.as_slice());
        if self.is_reached(open.merge) && self.wants(Feature::DeadBlocks, 4) {
            self.dead_predecessor(open.merge);
        }
        self.enter_bare(open.merge);
        self.body.scope = open.outside;
        let last = if plan.work == Work::Header {
            passed?
        } else {
            phi?
        };
        if self.has(Feature::EscapingValues) && !self.wants(Feature::LoopExitPhis, 2) {
            return Some(last);
        }
        for index in 0..self.body.joins[open.merge.0].edges.len() {
            let argument = if index == 0 {
                last
            } else {
                self.constant(last.ty)
            };
            self.pass(
                self.body.joins[open.merge.0].edges[index].from,
                open.merge,
                argument,
            );
        }
        Some(self.add_block_parameter(last.ty))
    }

    /// Whether a loop's phi can be used after the loop.
    pub(in crate::generator) fn can_carry(&self, plan: &LoopPlan) -> bool {
        plan.has_phis && (self.has(Feature::EscapingValues) || self.has(Feature::LoopExitPhis))
    }

    /// Opens the header.
    fn begin_loop(&mut self, plan: LoopPlan, initial: &[Value]) -> OpenLoop {
        let ty = self.number(plan.count.scalar, 1);
        let first = self.splat(ty, plan.count.first as u64);
        let variable = (!plan.has_phis).then(|| self.private_local(first));
        let (outside, outer) = (self.body.scope, self.body.exits);
        let header = (self.empty_merge())
            .filter(|_| !plan.is_canonical && self.has(Feature::LoopShapes))
            .unwrap_or_else(|| {
                let header = self.label();
                self.jump(header);
                self.enter_bare(header);
                header
            });
        let mut phi_from = |value: Value| {
            for index in 0..self.body.joins[header.0].edges.len() {
                self.pass(self.body.joins[header.0].edges[index].from, header, value);
            }
            self.add_block_parameter(value.ty)
        };
        let counter = variable.map_or_else(|| Counter::Phi(phi_from(first)), Counter::Variable);
        let carried = initial.iter().map(|&value| phi_from(value)).collect();
        let merge = self.label();
        let latch = if plan.form == Form::SingleBlock {
            header
        } else {
            self.label()
        };
        self.body.trips *= plan.count.rounds;
        let declaration = Some(self.loop_merge(&plan, merge, latch));
        OpenLoop {
            plan,
            counter,
            carried,
            header,
            latch,
            merge,
            declaration,
            outside,
            outer,
        }
    }

    /// Ends the header, and opens the first block of the body.
    fn begin_rounds(&mut self, open: &mut OpenLoop) {
        let phis = if open.plan.is_canonical {
            Phis::None
        } else {
            Phis::Usual
        };
        if open.plan.form != Form::While {
            let next = self.label();
            self.end_block(
                Flow::Branch(self.id_of(next)),
                open.declaration.take(),
                &[next],
            );
            self.enter_bare(next);
            self.add_phis(next, phis);
        }
        if open.plan.form != Form::DoWhile {
            let (count, body) = (self.read_counter(open.counter), self.label());
            self.test(open, count, body);
            self.enter_bare(body);
            self.add_phis(body, phis);
        }
    }

    pub(in crate::generator) fn read_counter(&mut self, counter: Counter) -> Value {
        match counter {
            Counter::Phi(phi) => phi,
            Counter::Variable(variable) => self.op(
                Op::Load,
                self.types.target(variable.ty).1,
                operands![variable],
            ),
        }
    }

    /// Steps the counter and takes the back edge. Gives the counter's next value.
    fn end_rounds(&mut self, open: &mut OpenLoop) -> Value {
        let (count, (op, step, promise)) =
            (self.read_counter(open.counter), open.plan.count.advance());
        let step = self.splat(count.ty, step as u64);
        let next = self.op(op, count.ty, operands![count, step]);
        promise
            .into_iter()
            .for_each(|it| self.maybe_promise(next, it));
        if let Counter::Variable(variable) = open.counter {
            self.effect(Op::Store, operands![variable, next]);
        }
        if matches!(open.plan.form, Form::DoWhile | Form::SingleBlock) {
            self.test(open, next, open.header);
        } else {
            self.jump(open.header);
        }
        next
    }

    /// Gives the back edge its arguments.
    fn close_loop(&mut self, open: &OpenLoop, next: Value, carried: &[Value]) {
        let back_edge = self.body.blocks.len() - 1;
        for &argument in open
            .plan
            .has_phis
            .then_some(&next)
            .into_iter()
            .chain(carried)
        {
            self.pass(back_edge, open.header, argument);
        }
        self.body.trips /= open.plan.count.rounds;
        self.body.exits = open.outer;
    }

    /// Branches to `stay` while `count` has not reached the limit.
    fn test(&mut self, open: &mut OpenLoop, count: Value, stay: Label) {
        let Count {
            limit,
            mut relation,
            is_signed,
            ..
        } = open.plan.count;
        let (mut targets, mut operands) = ([stay, open.merge], operands![count, limit]);
        if !open.plan.is_canonical && self.wants(Feature::LoopShapes, 4) {
            targets.reverse();
            relation = relation.negated();
        }
        if !open.plan.is_canonical && self.wants(Feature::LoopShapes, 6) {
            operands.reverse();
            relation = relation.mirrored();
        }
        let bool = self.bool();
        let condition = self.op(relation.op(is_signed), bool, operands);
        self.fork(condition, targets, open.declaration.take());
    }

    fn loop_merge(&mut self, plan: &LoopPlan, merge: Label, latch: Label) -> Merge {
        use LoopControl as L;
        let (mut control, mut parameters) = (plan.hint, Vec::new());
        if self.wants(Feature::LoopParameters, 2) {
            let (is_new, may_unroll) = (self.since(Version::V1_4), control != L::DontUnroll);
            let bits = [
                (L::DependencyLength, self.choices.between(1, 8), true),
                (L::MinIterations, 0, is_new),
                (
                    L::MaxIterations,
                    plan.count.rounds + self.choices.between(1, 8),
                    is_new,
                ),
                (L::IterationMultiple, 1, is_new),
                (L::PeelCount, 1, is_new && may_unroll),
                (L::PartialCount, 2, is_new && may_unroll),
            ];
            for (bit, parameter, is_allowed) in bits {
                if is_allowed
                    && (!is_new || self.choices.one_in(3))
                    && self.choices.takes(Term::of(bit))
                {
                    control |= bit;
                    parameters.push(parameter);
                }
            }
        } else if self.since(Version::V1_1)
            && !self.plan.runnable
            && !plan.is_canonical
            && self.wants(Feature::Hints, 6)
            && self.choices.takes(Term::of(L::DependencyInfinite))
        {
            control |= L::DependencyInfinite;
        }
        Merge::Loop {
            block: self.id_of(merge),
            continue_target: self.id_of(latch),
            control,
            parameters,
        }
    }
}
