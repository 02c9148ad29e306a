//! Loops with constant trip counts, in the forms that loop optimizations recognize.

mod arrays;
mod subscripts;

use spvtrip_codec::Constant;
use spvtrip_codec::spec::{Decoration, LoopControl, Op, StorageClass};

pub(super) use self::arrays::IDIOMS as ARRAY_IDIOMS;
use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::control::{Count, Counter, Form, LoopPlan, Relation, Work};
use crate::generator::scope::{Access, Value};
use crate::generator::types::U32;
use crate::generator::variables::Buffer;

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(unrollable).levels(1),
    idiom(neighbours).levels(1),
    idiom(peelable).levels(2).times(7),
    idiom(windowed).levels(2),
    idiom(unswitchable).levels(2).times(4),
    idiom(invariants).levels(1),
    idiom(|g| used_afterwards(g, |g| g.instruction())).levels(1),
];

/// Each invocation goes through its share, and then the subgroup puts their results together.
pub(super) const SUBGROUP_IDIOMS: &[Idiom] =
    &[idiom(|g| used_afterwards(g, |g| g.instruction_of(F::Subgroups))).levels(1)];

/// A loop's counter, with the values that it takes.
#[derive(Clone, Copy)]
struct Index {
    counter: Counter,
    count: Count,
}

impl Generator<'_> {
    /// A loop as compilers write it, of at most `most` rounds. Deep in other loops it has few.
    pub(in crate::generator) fn canonical_plan(&mut self, most: u32) -> LoopPlan {
        let count = self.constant_count(if self.can_loop() { most } else { 1 });
        self.canonical_plan_of(count)
    }

    fn canonical_plan_of(&mut self, count: Count) -> LoopPlan {
        let has_own_test = self.has(F::LoopShapes) && !self.choices.one_in(10);
        let is_unrolled = self.has(F::Hints) && self.choices.one_in(3);
        LoopPlan {
            form: if has_own_test {
                Form::SeparateTest
            } else {
                Form::While
            },
            count,
            has_phis: self.may_have_loop_phis() && !self.body.is_variable_style,
            is_canonical: true,
            work: Work::Body,
            hint: if is_unrolled {
                LoopControl::Unroll
            } else {
                LoopControl::None
            },
        }
    }

    fn for_each_round(&mut self, plan: LoopPlan, fill: impl FnOnce(&mut Self, Index)) {
        self.simple_loop(plan, None, |g, counter, _| {
            fill(
                g,
                Index {
                    counter,
                    count: plan.count,
                },
            );
            None
        });
    }

    /// A loop with this body, which may also return.
    pub(super) fn loop_around(&mut self, fill: fn(&mut Generator<'_>)) {
        let plan = self.canonical_plan(4);
        self.for_each_round(plan, |g, index| {
            let count = g.read_counter(index.counter);
            g.keep(count);
            fill(g);
        });
    }

    /// A loop with nothing in its body, whose continue construct `fill` writes.
    pub(super) fn loop_stepping(&mut self, fill: impl FnOnce(&mut Generator<'_>)) {
        let plan = LoopPlan {
            work: Work::Latch,
            ..self.canonical_plan(3)
        };
        self.for_each_round(plan, |g, _| fill(g));
    }

    /// The counter as a 32-bit word.
    fn index_word(&mut self, index: Index) -> Value {
        let count = self.read_counter(index.counter);
        self.digest(count).expect("an integer has a digest")
    }

    /// A word of a uniform buffer.
    pub(super) fn uniform_word(&mut self) -> Value {
        let rules = Buffer::Uniform.rules();
        let word = self.lay_out_number(rules, U32, 1);
        let (buffer, first) = (
            self.buffer(Buffer::Uniform, &[word], false),
            self.uint_constant(0),
        );
        let ty = self.pointer(StorageClass::Uniform, word.ty);
        let place = self.op(Op::AccessChain, ty, operands![buffer, first]);
        self.op(Op::Load, word.ty, operands![place])
    }
}

/// Something for a body to do: it records a number that depends on the counter.
fn work(g: &mut Generator<'_>, index: Index) {
    let (start, count, other) = (g.body.scope, g.index_word(index), g.number_value(U32, 1));
    let value = g.combine(count, other);
    g.keep(value);
    if g.choices.one_in(4) {
        g.sequence(2);
    }
    g.record(start);
}

/// A loop that sums what `term` gives in each round, in a phi or a variable.
fn reduction(
    g: &mut Generator<'_>,
    plan: LoopPlan,
    initial: Value,
    term: impl FnOnce(&mut Generator<'_>, Index) -> Value,
) -> Total {
    let total = (!g.can_carry(&plan)).then(|| g.private_local(initial));
    let carried = total.is_none().then_some(initial);
    let last = g.simple_loop(plan, carried, |g, counter, phi| {
        let term = term(
            g,
            Index {
                counter,
                count: plan.count,
            },
        );
        let sum = phi
            .or(total.map(|total| g.load(total)))
            .expect("it is one or the other");
        let three = g.uint_constant(3);
        let scaled = g.op(Op::IMul, sum.ty, operands![sum, three]);
        let next = g.op(Op::IAdd, sum.ty, operands![scaled, term]);
        total.into_iter().for_each(|total| g.store(total, next));
        phi.map(|_| next)
    });
    Total(last.or(total).expect("it is one or the other"))
}

/// The result of a [`reduction`], or the variable that holds it.
#[derive(Clone, Copy)]
struct Total(Value);

impl Total {
    fn value(self, g: &mut Generator<'_>) -> Value {
        if self.0.access == Access::None {
            self.0
        } else {
            g.load(self.0)
        }
    }

    fn keep(self, g: &mut Generator<'_>) {
        let value = self.value(g);
        g.keep(value);
    }
}

fn unrollable(g: &mut Generator<'_>) {
    let (mut plan, initial) = (g.canonical_plan(6), g.number_value(U32, 1));
    if g.has(F::Hints) {
        plan.hint = LoopControl::Unroll;
    }
    let total = reduction(g, plan, initial, |g, index| {
        match g.choices.below(4) {
            1 => work(g, index),
            2 if g.has_room(1) => unrollable(g),
            _ => {}
        }
        g.index_word(index)
    });
    total.keep(g);
}

/// Loops of one count with nothing between them, each with a result of its own.
fn neighbours(g: &mut Generator<'_>) {
    let plan = g.canonical_plan(5);
    let [a, b] = [g.any_word(), g.number_value(U32, 1)];
    let place = g.private_local(b);
    let (first, shares) = (g.private_local(a), g.choices.one_in(4));
    let update = |g: &mut Generator<'_>, index: Index, target: Value, source: Value| {
        let (count, old) = (g.index_word(index), g.load(source));
        let new = g.combine(old, count);
        g.store(target, new);
    };
    g.for_each_round(plan, |g, index| update(g, index, first, first));
    let total = (g.can_carry(&plan) && g.choices.one_in(2))
        .then(|| reduction(g, plan, a, |g, index| g.index_word(index)));
    g.for_each_round(plan, |g, index| {
        update(g, index, place, if shares { first } else { place })
    });
    [Total(first), Total(place)]
        .into_iter()
        .chain(total)
        .for_each(|total| total.keep(g));
}

/// A test of the counter that comes out the same in all but the first or the last few rounds.
fn edge_test(g: &mut Generator<'_>, index: Index) -> Value {
    let Count {
        rounds, is_signed, ..
    } = index.count;
    let relation = g.choices.pick(&Relation::ALL);
    let round = match relation {
        Relation::Equal | Relation::NotEqual => g.choices.pick(&[0, 0, 0, 0, 1]),
        _ => g.choices.pick(&[1, 1, 1, 2, 0]),
    };
    let round = if g.choices.one_in(2) {
        i64::from(rounds) - 1 - round
    } else {
        round
    };
    let (mut count, mut edge) = (g.read_counter(index.counter), index.count.at(round));
    if g.choices.one_in(4) {
        let (op, by) = (
            g.choices.pick(&[Op::IAdd, Op::IMul]),
            g.choices.pick(&[2, 3, -1]),
        );
        edge = if op == Op::IAdd {
            edge.wrapping_add(by)
        } else {
            edge.wrapping_mul(by)
        };
        let by = g.splat(count.ty, by as u64);
        count = g.op(op, count.ty, operands![count, by]);
    }
    let mut operands = operands![count, g.splat(count.ty, edge as u64)];
    if g.choices.one_in(3) {
        operands.reverse();
    }
    let bool = g.bool();
    g.op(relation.op(is_signed), bool, operands)
}

/// A value that goes from round to round and depends on the counter keeps some optimizers from peeling.
fn peelable(g: &mut Generator<'_>) {
    let (plan, initial) = (g.canonical_plan(8), g.any_word());
    if !g.choices.one_in(3) {
        return g.for_each_round(plan, |g, index| {
            for _ in 0..g.choices.pick(&[1, 1, 2]) {
                let (condition, has_else) = (edge_test(g, index), g.choices.one_in(3));
                g.if_else(condition, has_else, |g, _| work(g, index));
            }
        });
    }
    let total = reduction(g, plan, initial, |g, index| {
        let (condition, count) = (edge_test(g, index), g.index_word(index));
        let other = if g.choices.one_in(3) {
            count
        } else {
            g.uint_constant(5)
        };
        g.choose(condition, count.ty, |g, arm| {
            if arm {
                g.combine(other, initial)
            } else {
                other
            }
        })
    });
    total.keep(g);
}

/// A test of the counter against a bound that is known only at run time, which must not be peeled.
fn windowed(g: &mut Generator<'_>) {
    let plan = g.canonical_plan(8);
    let ty = g.number(plan.count.scalar, 1);
    let unknown = g.computed(ty);
    let margin = g.masked(unknown, 3);
    g.for_each_round(plan, |g, index| {
        let mut sides = [g.read_counter(index.counter), margin];
        if !g.choices.one_in(3) {
            let (op, side) = (
                g.choices.pick(&[Op::IAdd, Op::ISub, Op::IMul]),
                g.choices.below(2),
            );
            let other = if g.choices.one_in(2) {
                margin
            } else {
                g.splat(ty, 2)
            };
            sides[side as usize] = g.op(op, ty, operands![sides[side as usize], other]);
        }
        let (op, bool) = (
            g.choices.pick(&Relation::ALL).op(index.count.is_signed),
            g.bool(),
        );
        let condition = g.op(op, bool, operands![sides[0], sides[1]]);
        g.if_else(condition, false, |g, _| work(g, index));
    });
}

/// Instructions that have little else to take their operands from than a loop's result.
fn used_afterwards(g: &mut Generator<'_>, user: fn(&mut Generator<'_>)) {
    let (mut plan, initial) = (g.canonical_plan(4), g.any_word());
    plan.work = g.choices.pick(&[Work::Header, Work::Body, Work::Header]);
    let total = reduction(g, plan, initial, |g, index| g.index_word(index)).value(g);
    for _ in 0..g.choices.between(1, 3) {
        g.keep(total);
        user(g);
    }
}

/// A word that every invocation has alike, for a reason that a compiler can see.
fn uniform(g: &mut Generator<'_>) -> Value {
    let (uint, number) = (g.uint(), g.choices.below(4));
    if g.wants(F::UniformBuffers, 2) {
        g.uniform_word()
    } else if g.wants(F::SpecConstants, 2) {
        g.spec_constant(uint)
    } else if g.plan.runnable && !g.is_kernel() && g.wants(F::ValueDecorations, 2) {
        // There is only one invocation.
        let value = g.read_input();
        g.mark(value, Decoration::Uniform);
        value
    } else {
        g.declare_constant(uint, Constant::Number(number.into()))
    }
}

/// A branch or a switch in the loop, on something that is computed before it.
fn unswitchable(g: &mut Generator<'_>) {
    let (plan, uniform) = (g.canonical_plan(4), uniform(g));
    let selector = g.masked(uniform, 3);
    let (bool, one) = (g.bool(), g.uint_constant(1));
    let op = g.choices.pick(&Relation::ALL).op(false);
    let condition = g.op(op, bool, operands![selector, one]);
    let initial = g.number_value(U32, 1);
    let total = reduction(g, plan, initial, |g, index| {
        if g.wants(F::Switches, 2) {
            g.switch_on(selector, true);
        } else {
            let has_else = g.choices.one_in(2);
            g.if_else(condition, has_else, |g, _| work(g, index));
        }
        let count = g.index_word(index);
        match g.choices.one_in(3) {
            true => g.choose(
                condition,
                count.ty,
                |_, arm| if arm { count } else { selector },
            ),
            false => count,
        }
    });
    total.keep(g);
}

/// Loads and arithmetic that look the same in every round, beside stores that may change them.
fn invariants(g: &mut Generator<'_>) {
    let (plan, a, b) = (g.canonical_plan(4), g.any_word(), g.number_value(U32, 1));
    let base = match g.choices.below(4) {
        0 => g.any_pointer(Access::Read),
        1 | 2 if g.has(F::Vectors) => {
            let lanes = g.any_vector_lanes();
            let ty = g.number(U32, lanes);
            g.local_variable(ty)
        }
        _ => {
            let ty = g.any_type();
            g.local_variable(ty)
        }
    };
    let early = g.choices.one_in(3).then(|| g.descend(base));
    g.for_each_round(plan, |g, index| {
        let start = g.body.scope;
        let (invariant, is_store_first) = (g.combine(a, b), !g.choices.one_in(3));
        let count = g.index_word(index);
        g.keep(count);
        for is_store in [is_store_first, !is_store_first] {
            match is_store {
                true if base.access != Access::ReadWrite || g.choices.one_in(5) => {}
                true => store_varying(g, base, count),
                false => g.read_from(early.unwrap_or(base)),
            }
        }
        g.keep(invariant);
        g.record(start);
    });
}

/// Stores to all or part of `base`, where it can a value that differs from round to round.
fn store_varying(g: &mut Generator<'_>, base: Value, count: Value) {
    let ty = g.types.target(base.ty).1;
    match g.types.number(ty) {
        Some((U32, lanes @ 2..)) if g.allows(Op::CompositeConstruct) && !g.choices.one_in(3) => {
            let value = g.op(
                Op::CompositeConstruct,
                ty,
                std::iter::repeat_n(count.into(), lanes.into()).collect(),
            );
            g.store(base, value);
        }
        _ => g.write_to(base),
    }
}
