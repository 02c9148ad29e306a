//! Float expressions that round. Every value in them is positive and of moderate size, so it is in the
//! domain of the next function. The result goes to a buffer that nothing reads.

use spvtrip_codec::Operands;
use spvtrip_codec::spec::{ExtSet, GlslOp, Op};

use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::stage::Role;
use crate::generator::types::{F32, Ty};
use crate::{Feature as F, Term};

/// How many results the buffer holds.
const RESULTS: u32 = 8;

pub(super) fn expression(g: &mut Generator<'_>) {
    let (float, lanes, depth) = (
        g.number(F32, 1),
        g.choices.pick(&[1, 1, 2, 3, 4]),
        g.choices.between(1, 3),
    );
    let ty = g.number(F32, lanes);
    let mut value = positive(g, ty, depth);
    if lanes > 1 {
        value = scalar_of(g, value, depth - 1);
    }
    if g.choices.one_in(3) {
        let other = positive(g, float, depth - 1);
        value = arithmetic(g, Op::FSub, value, other);
    }
    let buffer = g.variable_for(Role::RoundedFloats, |g| {
        let kind = g.any_storage_buffer();
        let number = g.lay_out_number(kind.rules(), F32, 1);
        let array = g.lay_out_array(kind.rules(), number, Some(RESULTS));
        let block = g.block(kind, &[array]);
        let variable = g.bare_global(kind.rules().storage, block, None);
        g.bind(variable);
        variable
    });
    let (ty, index) = (
        g.pointer(g.types.target(buffer.ty).0, float),
        g.choices.below(RESULTS),
    );
    let operands = operands![buffer, g.uint_constant(0), g.uint_constant(index)];
    let place = g.op(Op::AccessChain, ty, operands);
    g.effect(Op::Store, operands![place, value]);
}

fn arithmetic(g: &mut Generator<'_>, op: Op, a: Value, b: Value) -> Value {
    g.op(op, a.ty, operands![a, b])
}

fn constant(g: &mut Generator<'_>, ty: Ty, number: f32) -> Value {
    g.splat(ty, number.to_bits().into())
}

fn any_constant(g: &mut Generator<'_>, ty: Ty) -> Value {
    g.constant_of_lanes(ty, |g, float| {
        let number = g.choices.pick(&[1.0, 2.0, 0.5, 0.1, 3.0, 0.7, 1.3, 4.0]);
        constant(g, float, number)
    })
}

fn call(g: &mut Generator<'_>, op: GlslOp, ty: Ty, arguments: Operands) -> Value {
    g.library_call(ExtSet::Glsl, op.0, ty, arguments)
}

/// A number from 0.25 to 4 that comes from the program's input.
fn leaf(g: &mut Generator<'_>, ty: Ty) -> Value {
    let (uint, count) = (g.uint(), g.types.part_count(ty));
    if count > 0 {
        let parts = (0..count)
            .map(|_| positive(g, g.types.part(ty, 0), 0).into())
            .collect();
        return g.op(Op::CompositeConstruct, ty, parts);
    }
    let word = g.computed(uint);
    let small = g.masked(word, 0x7F);
    let (whole, step, least) = (
        g.op(Op::ConvertUToF, ty, operands![small]),
        constant(g, ty, 0.029),
        constant(g, ty, 0.25),
    );
    let scaled = arithmetic(g, Op::FMul, whole, step);
    arithmetic(g, Op::FAdd, scaled, least)
}

fn scalar_of(g: &mut Generator<'_>, vector: Value, depth: u32) -> Value {
    let float = g.types.part(vector.ty, 0);
    match g.choices.below(3) {
        0 | 1 if g.plan.apart.contains(F::VectorProducts) && g.choices.takes(Op::Dot) => {
            let other = positive(g, vector.ty, depth);
            g.op(Op::Dot, float, operands![vector, other])
        }
        _ if g.plan.apart.contains(F::VectorLibrary) && g.choices.takes(GlslOp::Length) => {
            call(g, GlslOp::Length, float, operands![vector])
        }
        _ => {
            let lane = g.choices.below(g.types.part_count(vector.ty));
            g.op(Op::CompositeExtract, float, operands![vector, lane])
        }
    }
}

fn positive(g: &mut Generator<'_>, ty: Ty, depth: u32) -> Value {
    let Some(depth) = depth.checked_sub(1) else {
        return if g.choices.one_in(3) {
            any_constant(g, ty)
        } else {
            leaf(g, ty)
        };
    };
    let (a, apart, is_vector) = (
        positive(g, ty, depth),
        g.plan.apart,
        g.types.part_count(ty) > 0,
    );
    match g.choices.below(8) {
        3..=5 if apart.contains(F::MathLibrary) => function(g, a),
        6 if is_vector
            && apart.contains(F::VectorLibrary)
            && g.choices.takes(GlslOp::Normalize) =>
        {
            call(g, GlslOp::Normalize, ty, operands![a])
        }
        7 if is_vector
            && apart.contains(F::VectorProducts)
            && g.choices.takes(Op::VectorTimesScalar) =>
        {
            let factor = positive(g, g.types.part(ty, 0), 0);
            g.op(Op::VectorTimesScalar, ty, operands![a, factor])
        }
        roll => {
            let op = g.choices.term(&[Op::FAdd, Op::FMul, Op::FDiv], Term::from);
            // Chains with constants are what optimizers regroup.
            let b = if roll % 2 == 0 {
                any_constant(g, ty)
            } else {
                positive(g, ty, depth.min(1))
            };
            let [a, b] = g.choices.pick(&[[a, b], [b, a]]);
            arithmetic(g, op, a, b)
        }
    }
}

fn function(g: &mut Generator<'_>, a: Value) -> Value {
    use GlslOp as G;
    #[rustfmt::skip]
    const OPS: &[G] = &[
        G::Sqrt, G::InverseSqrt, G::FAbs, G::Ceil, G::Atan, G::Radians, G::FMin, G::FMax, G::Fma, G::FClamp, G::FMix, G::Pow,
        G::Exp, G::Exp2, G::Sin, G::Cos, G::Tan, G::Asin, G::Acos, G::Sinh, G::Cosh, G::Tanh, G::SmoothStep, G::Log, G::Log2,
    ];
    let (op, ty) = (g.choices.term(OPS, Term::from), a.ty);
    // A number from 0.1 to 0.9.
    let fraction = |g: &mut Generator<'_>| {
        let (one, low, high) = (
            constant(g, ty, 1.0),
            constant(g, ty, 0.1),
            constant(g, ty, 0.9),
        );
        let sum = arithmetic(g, Op::FAdd, a, one);
        let part = arithmetic(g, Op::FDiv, a, sum);
        call(g, G::FClamp, ty, operands![part, low, high])
    };
    let operands = match op {
        G::Sqrt | G::InverseSqrt | G::FAbs | G::Ceil | G::Atan | G::Radians => operands![a],
        G::FMin | G::FMax => operands![a, positive(g, ty, 0)],
        G::Fma => operands![a, positive(g, ty, 0), positive(g, ty, 0)],
        G::FClamp => operands![a, constant(g, ty, 0.75), constant(g, ty, 2.5)],
        G::FMix => operands![positive(g, ty, 0), positive(g, ty, 0), fraction(g)],
        G::Pow => operands![positive(g, ty, 0), fraction(g)],
        G::SmoothStep => operands![constant(g, ty, 0.0), constant(g, ty, 1.25), fraction(g)],
        G::Log | G::Log2 => {
            let two = constant(g, ty, 2.0);
            operands![arithmetic(g, Op::FAdd, a, two)]
        }
        _ => operands![fraction(g)],
    };
    call(g, op, ty, operands)
}
