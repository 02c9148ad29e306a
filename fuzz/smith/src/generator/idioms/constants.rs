//! Work for a constant folder: instructions, branches and phis all of whose operands are known.

use spvtrip_codec::Constant;
use spvtrip_codec::spec::Op;

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(instructions).times(4),
    idiom(one_feature).times(3),
    idiom(known_selection).levels(1),
    idiom(known_switch).levels(1).with(&[F::Switches]),
    idiom(through_variable),
];

/// Lets `emit` have only operands that are known.
pub(super) fn folding<T>(g: &mut Generator<'_>, emit: impl FnOnce(&mut Generator<'_>) -> T) -> T {
    g.body.known_since = Some(g.body.scope);
    let result = emit(g);
    g.body.known_since = None;
    result
}

/// A few instructions, of which the later ones may use the earlier ones' results.
fn instructions(g: &mut Generator<'_>) {
    let start = g.body.scope;
    folding(g, |g| {
        (0..g.choices.between(1, 4)).for_each(|_| g.pure_instruction())
    });
    g.record(start);
}

/// Those features have the most instructions, each of which has a folding rule of its own.
fn one_feature(g: &mut Generator<'_>) {
    let all = [
        F::Floats,
        F::MathLibrary,
        F::IntegerLibrary,
        F::Matrices,
        F::Division,
        F::FloatTests,
        F::VectorLibrary,
    ];
    let features = g.plan.features;
    let Some(feature) = g
        .choices
        .among(all.into_iter().filter(|&it| features.contains(it)))
    else {
        return instructions(g);
    };
    let start = g.body.scope;
    folding(g, |g| (0..3).for_each(|_| g.instruction_of(feature)));
    g.record(start);
}

fn known_selection(g: &mut Generator<'_>) {
    let condition = if g.choices.one_in(2) {
        folding(g, |g| g.comparison())
    } else {
        let (bool, truth) = (g.bool(), g.choices.one_in(2));
        g.declare_constant(bool, Constant::Bool(truth))
    };
    g.selection_on(condition);
}

fn known_switch(g: &mut Generator<'_>) {
    let number = g.choices.below(8);
    let selector = g.uint_constant(number);
    g.switch_on(selector, true);
}

/// The operand becomes a constant only once its variable is gone.
fn through_variable(g: &mut Generator<'_>) {
    let ty = g.any_stored_number();
    let constant = g.constant(ty);
    let variable = g.private_local(constant);
    folding(g, |g| {
        g.result(Op::Load, ty, operands![variable]);
        g.pure_instruction();
    });
}
