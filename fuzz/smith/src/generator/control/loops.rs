//! Loops. Each counts its rounds in a variable or a phi that nothing else writes, so each ends.

use smallvec::SmallVec;
use spvtrip_codec::spec::{LoopControl, Op};
use spvtrip_codec::{Flow, Merge, Version};

use super::{Exits, Label, Phis};
use crate::Feature;
use crate::generator::Generator;
use crate::generator::scope::Value;

/// The most rounds of one loop.
pub(super) const ROUNDS: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Form {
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
enum Counter {
    Variable(Value),
    Phi(Value),
}

impl Generator<'_> {
    pub(super) fn can_loop(&self) -> bool {
        self.body.trips <= ROUNDS * ROUNDS
    }

    pub(super) fn counted_loop(&mut self) {
        let form = match self.wants(Feature::LoopShapes, 2) {
            true => self
                .choices
                .pick(&[Form::SingleBlock, Form::SeparateTest, Form::DoWhile]),
            false => Form::While,
        };
        let (uint, zero) = (self.uint(), self.uint_constant(0));
        let limit = if self.choices.one_in(2) {
            let value = self.computed(uint);
            self.masked(value, (ROUNDS - 1).into())
        } else {
            let rounds = self.choices.between(1, ROUNDS);
            self.uint_constant(rounds)
        };
        // Without a merge declaration, a loop's header is a block like any other.
        let may_have_phis =
            self.has(Feature::LoopPhis) && (self.has(Feature::Phis) || !self.body.is_unstructured);
        let has_phis = may_have_phis && !self.choices.one_in(4);
        let variable = (!has_phis).then(|| self.private_local(zero));
        let carried = if has_phis { self.choices.below(3) } else { 0 };
        let initial: SmallVec<[Value; 3]> = has_phis
            .then_some(zero)
            .into_iter()
            .chain((0..carried).map(|_| self.any_carried(self.body.scope)))
            .collect();

        let (header, merge, outside) = (self.label(), self.label(), self.body.scope);
        let latch = if form == Form::SingleBlock {
            header
        } else {
            self.label()
        };
        let before = self.body.blocks.len() - 1;
        self.jump(header);
        self.enter_bare(header);
        let mut phis = SmallVec::<[Value; 3]>::new();
        for &value in &initial {
            self.pass(before, header, value);
            let phi = self.add_block_parameter(value.ty);
            phis.push(self.keep(phi));
        }
        let counter = variable.map_or_else(|| Counter::Phi(phis[0]), Counter::Variable);

        let outer = self.body.exits;
        self.body.trips *= ROUNDS;
        let mut declaration = Some(self.loop_merge(merge, latch));
        if form == Form::SingleBlock {
            let start = self.body.scope;
            (0..self.choices.below(4)).for_each(|_| self.instruction());
            self.record(start);
        } else {
            self.begin_rounds(form, declaration.take(), counter, limit, merge);
            let start = self.body.scope;
            self.body.exits = Exits {
                loop_merge: Some(merge),
                loop_continue: Some(latch),
                switch_merge: None,
                ..outer
            };
            if self.has(Feature::Breaks)
                && self.body.depth + 1 < self.max_depth()
                && self.choices.one_in(2)
            {
                self.body.depth += 1;
                self.selection();
                self.body.depth -= 1;
            }
            if self.body.is_open {
                self.nested();
            }
            self.maybe_leave(latch, false);
            let is_only_continued = !self.body.is_open || self.body.is_dead;
            self.jump(latch);
            self.body.exits = Exits {
                is_confined: true,
                ..Exits::default()
            };
            self.enter_bare(latch);
            if is_only_continued && !self.has(Feature::EscapingValues) {
                self.body.scope = self.values.common(self.body.scope, start);
            }
            self.add_phis(latch, Phis::Usual);
            if self.wants(Feature::LoopShapes, 4) {
                self.nested();
            }
        }

        let next = self.advance(counter);
        if matches!(form, Form::DoWhile | Form::SingleBlock) {
            self.test(next, limit, [header, merge], declaration);
        } else {
            self.jump(header);
        }
        let (back_edge, scope) = (self.body.blocks.len() - 1, self.body.scope);
        for (index, phi) in phis.iter().enumerate() {
            let argument = if index == 0 {
                next
            } else {
                self.value_in(scope, phi.ty)
            };
            self.pass(back_edge, header, argument);
        }
        self.body.trips /= ROUNDS;
        self.body.exits = outer;
        let phis = if self.has(Feature::LoopExitPhis) {
            Phis::Likely
        } else {
            Phis::None
        };
        self.enter_merge(merge, outside, phis);
    }

    /// Ends the header, and opens the first block of the body.
    fn begin_rounds(
        &mut self,
        form: Form,
        mut declaration: Option<Merge>,
        counter: Counter,
        limit: Value,
        merge: Label,
    ) {
        if form != Form::While {
            let next = self.label();
            self.end_block(Flow::Branch(self.id_of(next)), declaration.take(), &[next]);
            self.enter(next);
        }
        if form != Form::DoWhile {
            let (count, body) = (self.count(counter), self.label());
            self.test(count, limit, [body, merge], declaration);
            self.enter(body);
        }
    }

    fn count(&mut self, counter: Counter) -> Value {
        match counter {
            Counter::Phi(phi) => phi,
            Counter::Variable(variable) => {
                let uint = self.uint();
                self.result(Op::Load, uint, operands![variable])
            }
        }
    }

    /// Adds 1 to the counter, and gives the sum.
    fn advance(&mut self, counter: Counter) -> Value {
        let (count, one) = (self.count(counter), self.uint_constant(1));
        let next = self.op(Op::IAdd, count.ty, operands![count, one]);
        if let Counter::Variable(variable) = counter {
            self.effect(Op::Store, operands![variable, next]);
        }
        next
    }

    /// Branches to `stay` while `count` is below `limit`.
    fn test(
        &mut self,
        count: Value,
        limit: Value,
        [stay, leave]: [Label; 2],
        merge: Option<Merge>,
    ) {
        let (op, targets) = match self.wants(Feature::LoopShapes, 4) {
            true => (Op::UGreaterThanEqual, [leave, stay]),
            false => (Op::ULessThan, [stay, leave]),
        };
        let bool = self.bool();
        let condition = self.op(op, bool, operands![count, limit]);
        self.fork(condition, targets, merge);
    }

    fn loop_merge(&mut self, merge: Label, latch: Label) -> Merge {
        use LoopControl as L;
        let mut control = match self.wants(Feature::Hints, 3) {
            true => self.choices.pick(&[L::Unroll, L::DontUnroll]),
            false => L::None,
        };
        let mut parameters = Vec::new();
        if self.wants(Feature::LoopParameters, 2) {
            let (is_new, may_unroll) = (self.since(Version::V1_4), control != L::DontUnroll);
            let bits = [
                (L::DependencyLength, self.choices.between(1, 8), true),
                (L::MinIterations, 0, is_new),
                (
                    L::MaxIterations,
                    ROUNDS + self.choices.between(1, 8),
                    is_new,
                ),
                (L::IterationMultiple, 1, is_new),
                (L::PeelCount, 1, is_new && may_unroll),
                (L::PartialCount, 2, is_new && may_unroll),
            ];
            for (bit, parameter, is_allowed) in bits {
                if is_allowed && (!is_new || self.choices.one_in(3)) {
                    control |= bit;
                    parameters.push(parameter);
                }
            }
        } else if self.since(Version::V1_1) && !self.plan.runnable && self.wants(Feature::Hints, 6)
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
