//! Booleans as C has them: combined with `&` and `|`, and converted to numbers and back.

use spvtrip_codec::spec::Op;

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::types::{F32, Scalar, U32};

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(to_integer).times(3),
    idiom(to_float).with(&[F::Floats]).times(3),
    idiom(across_lanes).with(&[F::Vectors]),
    idiom(extreme),
];

const ORDERS: &[Op] = &[
    Op::ULessThan,
    Op::UGreaterThan,
    Op::ULessThanEqual,
    Op::SLessThan,
    Op::SGreaterThan,
];

/// A comparison, or a test of the lowest bit.
fn test(g: &mut Generator<'_>, lanes: u8) -> Value {
    let (bool, words) = (g.number(Scalar::Bool, lanes), g.number(U32, lanes));
    let a = g.computed(words);
    let (op, a, b) = match g.any_allowed(ORDERS).filter(|_| !g.choices.one_in(3)) {
        Some(op) => (op, a, g.value(words)),
        None => (Op::INotEqual, g.masked(a, 1), g.splat(words, 0)),
    };
    g.op(op, bool, operands![a, b])
}

fn flag(g: &mut Generator<'_>, lanes: u8) -> Value {
    let ops = [
        Op::LogicalAnd,
        Op::LogicalOr,
        Op::LogicalNot,
        Op::LogicalNotEqual,
        Op::LogicalEqual,
    ];
    let first = test(g, lanes);
    match g.any_allowed(&ops).filter(|_| !g.choices.one_in(4)) {
        None => first,
        Some(Op::LogicalNot) => g.op(Op::LogicalNot, first.ty, operands![first]),
        Some(op) => {
            let second = test(g, lanes);
            g.op(op, first.ty, operands![first, second])
        }
    }
}

/// 1 or 0, or a mask of all bits or none.
fn conclude_as_integer(g: &mut Generator<'_>, flag: Value, lanes: u8) {
    let (scalar, bits) = (g.any_scalar(Scalar::is_int), g.choices.pick(&[1, u64::MAX]));
    let ty = g.number(scalar, lanes);
    let (yes, no) = (g.splat(ty, bits), g.splat(ty, 0));
    let number = g.op(Op::Select, ty, operands![flag, yes, no]);
    g.conclude(number);
}

fn to_integer(g: &mut Generator<'_>) {
    let lanes = g.any_lanes();
    let flag = flag(g, lanes);
    conclude_as_integer(g, flag, lanes);
}

fn to_float(g: &mut Generator<'_>) {
    // Without `SignedZeroInfNanPreserve`, Vulkan lets `OpSelect` give a zero of either sign.
    if g.plan.runnable && !g.is_kernel() {
        return to_integer(g);
    }
    let (lanes, number) = (g.any_lanes(), g.choices.pick(&[-1.0, 1.0]));
    let (flag, ty) = (flag(g, lanes), g.number(F32, lanes));
    let (yes, no) = (g.float_constant(ty, number), g.float_constant(ty, 0.0));
    let number = g.op(Op::Select, ty, operands![flag, yes, no]);
    g.conclude(number);
}

fn across_lanes(g: &mut Generator<'_>) {
    let Some(op) = g.any_allowed(&[Op::Any, Op::All]) else {
        return to_integer(g);
    };
    let lanes = g.any_vector_lanes();
    let (flags, bool) = (flag(g, lanes), g.number(Scalar::Bool, 1));
    let flag = g.op(op, bool, operands![flags]);
    conclude_as_integer(g, flag, 1);
}

/// `a < b ? a : b`, and the like.
fn extreme(g: &mut Generator<'_>) {
    let (lanes, op) = (
        g.any_lanes(),
        g.any_allowed(ORDERS).unwrap_or(Op::ULessThan),
    );
    let (bool, words) = (g.number(Scalar::Bool, lanes), g.number(U32, lanes));
    let (a, b) = (g.computed(words), g.value(words));
    let is_first = g.op(op, bool, operands![a, b]);
    let chosen = g.op(Op::Select, words, operands![is_first, a, b]);
    g.conclude(chosen);
}
