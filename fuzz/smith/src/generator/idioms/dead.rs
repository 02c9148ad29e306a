//! What an optimizer may remove, next to what it must keep.

use spvtrip_codec::Constant;
use spvtrip_codec::spec::Op;

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::Access;

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(overwritten),
    idiom(never_read),
    idiom(unused_values),
    idiom(unused_chain),
    idiom(idle_selection).levels(1),
    idiom(idle_loop).levels(1),
    idiom(unused_constants),
    idiom(unused_variable).with(&[F::GlobalVariables]),
    idiom(uncalled_function).with(&[F::Calls]),
    idiom(one_member).with(&[F::Structs]),
];

/// Two stores to a place, or to a part and the whole, with or without a load between them.
fn overwritten(g: &mut Generator<'_>) {
    let base = if g.choices.one_in(2) {
        g.any_pointer(Access::Write)
    } else {
        let ty = g.any_type();
        g.local_variable(ty)
    };
    let place = g.descend(base);
    g.write_to(place);
    if base.access == Access::ReadWrite && g.choices.one_in(3) {
        g.read_from(base);
    }
    let again = g.choices.pick(&[place, base]);
    g.write_to(again);
}

fn never_read(g: &mut Generator<'_>) {
    let ty = g.any_type();
    let variable = g.bare_local(ty, None);
    g.annotate_variable(variable);
    (0..g.choices.below(3)).for_each(|_| g.write_to(variable));
}

fn unused_values(g: &mut Generator<'_>) {
    let start = g.body.scope;
    (0..g.choices.between(1, 3)).for_each(|_| g.instruction());
    g.body.scope = start;
}

fn unused_chain(g: &mut Generator<'_>) {
    let base = g.any_pointer(Access::Read);
    let place = g.descend(base);
    if g.choices.one_in(2) {
        g.load(place);
    }
}

fn idle_selection(g: &mut Generator<'_>) {
    let (condition, has_else) = (g.comparison(), g.choices.one_in(2));
    g.if_else(condition, has_else, |g, _| unused_values(g));
}

fn idle_loop(g: &mut Generator<'_>) {
    if g.can_loop() {
        g.loop_around(unused_values);
    }
}

/// Constants that only other constants use, and twins of those that the code has.
fn unused_constants(g: &mut Generator<'_>) {
    let ty = Some(g.any_type()).filter(|&ty| g.has_constants(ty));
    ty.into_iter().for_each(|ty| _ = g.constant(ty));
    let (uint, number) = (g.uint(), g.choices.below(4));
    let (twin, other) = (
        g.distinct_constant(uint, Constant::Number(number.into())),
        g.any_word(),
    );
    let value = g.combine(other, twin);
    g.keep(value);
}

fn unused_variable(g: &mut Generator<'_>) {
    let variable = g.program_variable();
    g.stage.variables.pop();
    if variable.access == Access::ReadWrite && g.choices.one_in(2) {
        g.write_to(variable);
    }
}

fn uncalled_function(g: &mut Generator<'_>) {
    if g.can_define_function() {
        g.define_function(|g| g.sequence(2));
        g.stage.callees.pop();
    }
}

/// A struct of which only one member is ever read.
fn one_member(g: &mut Generator<'_>) {
    let ty = g.any_struct(1);
    let value = g.value(ty);
    let (variable, member) = (
        g.private_local(value),
        g.choices.below(g.types.part_count(ty)),
    );
    let whole = g.load(variable);
    g.result(
        Op::CompositeExtract,
        g.types.part(ty, member),
        operands![whole, member],
    );
}
