//! Selections that only choose a value, and so can become `OpSelect`.

use spvtrip_codec::spec::Op;

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::types::{Handling, Scalar, Ty};

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(ternary).levels(1).times(2),
    idiom(same_in_both_arms).levels(1),
    idiom(short_circuit).levels(1),
    idiom(ladder).levels(2),
];

fn any_chosen_type(g: &mut Generator<'_>) -> Ty {
    let recent = g.recent_type(|types, value| {
        types.is_data(value.ty) && types.info(value.ty).handling == Handling::Plain
    });
    match recent.filter(|&ty| g.has_constants(ty) && g.fits_a_variable(ty)) {
        Some(ty) if g.choices.one_in(2) => ty,
        _ => g.any_stored_number(),
    }
}

/// One of two values that were both computed before, or of which an arm computes its own.
fn ternary(g: &mut Generator<'_>) {
    let (ty, condition) = (any_chosen_type(g), g.condition());
    let before = [g.value(ty), g.value(ty)];
    let value = g.choose(condition, ty, |g, arm| {
        let value = before[usize::from(arm)];
        match g.types.number(ty) {
            Some((scalar, _)) if scalar.is_int() && g.choices.one_in(3) => {
                let other = g.value(ty);
                g.combine(value, other)
            }
            _ => value,
        }
    });
    g.conclude(value);
}

/// Both arms compute the same, or one does what was done before the selection.
fn same_in_both_arms(g: &mut Generator<'_>) {
    let (condition, a, b, c) = (g.comparison(), g.any_word(), g.any_word(), g.any_word());
    let ops = [(); 2].map(|()| g.choices.pick(&[Op::IAdd, Op::IMul, Op::BitwiseAnd]));
    let compute = |g: &mut Generator<'_>| {
        [(ops[0], b), (ops[1], c)]
            .into_iter()
            .fold(a, |value, (op, other)| {
                let value = g.op(op, a.ty, operands![value, other]);
                g.annotate_result(op, value);
                value
            })
    };
    let early = g.choices.one_in(3).then(|| compute(g));
    let value = g.choose(condition, a.ty, |g, arm| {
        early.filter(|_| arm).unwrap_or_else(|| compute(g))
    });
    g.conclude(value);
}

/// `a && b` or `a || b`, and a selection on it.
fn short_circuit(g: &mut Generator<'_>) {
    // A kernel has no booleans in memory.
    if g.is_kernel() && !g.has(F::Phis) {
        return ternary(g);
    }
    let (bool, first, is_and) = (
        g.number(Scalar::Bool, 1),
        g.comparison(),
        g.choices.one_in(2),
    );
    let both = g.choose(first, bool, |g, arm| {
        if arm == is_and { g.comparison() } else { first }
    });
    let [a, b] = [g.any_word(), g.any_word()];
    let value = g.choose(both, a.ty, |_, arm| if arm { a } else { b });
    g.conclude(value);
}

/// `c ? a : d ? b : e`.
fn ladder(g: &mut Generator<'_>) {
    let (ty, outer, nested_arm) = (any_chosen_type(g), g.comparison(), g.choices.one_in(2));
    let values: [Value; 3] = [(); 3].map(|()| g.value(ty));
    let value = g.choose(outer, ty, |g, arm| {
        if arm != nested_arm {
            return values[2];
        }
        let inner = if g.choices.one_in(4) {
            outer
        } else {
            g.comparison()
        };
        g.choose(inner, ty, |_, arm| values[usize::from(arm)])
    });
    g.conclude(value);
}
