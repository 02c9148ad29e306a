//! Small functions with several returns, which must be merged before the function can be inlined.

use spvtrip_codec::Type;
use spvtrip_codec::spec::{Capability, Op};

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::Access;

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(calls).times(2),
    idiom(call_in_a_continue_construct).levels(1),
    idiom(member_as_argument),
    idiom(call_with_one_way_on).with(&[F::EscapingValues]),
];

fn small_function(g: &mut Generator<'_>) -> usize {
    g.define_function(|g| {
        g.body.has_diverged = true;
        (0..g.choices.between(1, 3)).for_each(|_| exit(g));
        if g.body.is_open && g.choices.one_in(2) {
            g.sequence(2);
        }
    })
}

/// Writes a function and calls it, perhaps twice.
fn calls(g: &mut Generator<'_>) {
    if !g.can_define_function() {
        return g.call();
    }
    let callee = small_function(g);
    (0..g.choices.between(1, 2)).for_each(|_| g.call_known(callee));
}

/// What returns early or ends the invocation cannot simply be inlined there.
fn call_in_a_continue_construct(g: &mut Generator<'_>) {
    if !g.can_define_function() || !g.can_loop() {
        return g.call();
    }
    let callee = small_function(g);
    g.loop_stepping(|g| {
        let start = g.body.scope;
        g.call_known(callee);
        g.record(start);
    });
}

/// Once the returns are merged, what the only arm that goes on has defined no longer dominates its uses.
fn call_with_one_way_on(g: &mut Generator<'_>) {
    if !g.can_define_function() {
        return g.call();
    }
    let callee = g.define_function(|g| {
        g.body.has_diverged = true;
        let (condition, goes_on, mut defined) = (g.comparison(), g.choices.one_in(2), None);
        g.if_else(condition, true, |g, arm| {
            if arm != goes_on {
                return g.leave_function();
            }
            let base = g.any_pointer(Access::Read);
            let place = g.descend(base);
            defined = Some((place, g.load(place)));
        });
        let (place, value) = defined.expect("one arm goes on");
        let start = g.body.scope;
        g.keep(value);
        if g.choices.one_in(2) {
            g.touch(place);
        }
        g.sequence(2);
        if g.body.is_open {
            g.record(start);
        }
    });
    g.call_known(callee);
}

/// A construct that may return.
fn exit(g: &mut Generator<'_>) {
    if !g.body.is_open {
        return;
    }
    match g.choices.below(6) {
        3 if g.can_loop() && g.has_room(2) => g.loop_around(guard),
        4 if g.has_room(2) => {
            let condition = g.comparison();
            g.if_else(condition, false, |g, _| {
                guard(g);
                g.sequence(1);
            });
        }
        5 if g.has(F::Switches) => g.switch(),
        _ => guard(g),
    }
}

/// `if (condition) return value;`
fn guard(g: &mut Generator<'_>) {
    let (condition, has_else) = (g.comparison(), g.choices.one_in(3));
    g.if_else(condition, has_else, |g, arm| {
        let start = g.body.scope;
        if g.choices.one_in(2) {
            g.instruction();
            g.record(start);
        }
        if arm {
            g.leave_function();
        }
    });
}

/// A pointer into a variable is passed, where the addressing model or a capability allows that.
fn member_as_argument(g: &mut Generator<'_>) {
    let can_pass = g.has(F::VariablePointers) || g.is_kernel() && g.has(F::PointerParameters);
    if !can_pass || !g.can_define_function() {
        return calls(g);
    }
    let argument = if g.is_kernel() {
        let ty = g.any_type();
        let variable = g.local_variable(ty);
        g.descend_to_scalar(variable)
    } else {
        g.need(Capability::VariablePointersStorageBuffer);
        g.scratch_word()
    };
    let outer = g.begin_function(None);
    g.receive_results_buffer();
    let pointer = g.add_parameter(argument.ty, Access::ReadWrite);
    // It reaches memory in no other way, so nothing aliases the parameter.
    let (old, new) = (g.load(pointer), g.constant(g.types.target(pointer.ty).1));
    g.store(pointer, new);
    if g.choices.one_in(2) {
        g.store(pointer, old);
    }
    g.return_now();
    let (function, void) = (g.end_function(outer).id(), g.opaque(Type::Void));
    let mut operands = operands![function];
    operands.extend(g.is_kernel().then(|| g.body.params[0].into()));
    operands.push(argument.into());
    g.op(Op::FunctionCall, void, operands);
    g.read_from(argument);
}
