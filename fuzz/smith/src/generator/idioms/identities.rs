//! What an algebraic simplifier looks for: neutral and absorbing constants, operands that are the
//! same value, and operations in a row that can be merged.

use spvtrip_codec::Constant;
use spvtrip_codec::spec::{ExtSet, GlslOp, Op};

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::control::Relation;
use crate::generator::scope::Value;
use crate::generator::types::{F32, Scalar, Ty};

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(|g| expression(g, &ARITHMETIC)).times(2),
    idiom(|g| expression(g, &BITS)),
    idiom(|g| expression(g, &MIXED)),
    idiom(|g| expression(g, &LOGIC)).with(&[F::Logic]),
    idiom(|g| expression(g, &FLOATS))
        .with(&[F::Floats])
        .times(2),
    idiom(|g| expression(g, &QUOTIENTS))
        .with(&[F::Floats])
        .times(2),
    idiom(selection).with(&[F::Select]),
    idiom(integer_bounds).with(&[F::IntegerLibrary]),
    idiom(float_bounds).with(&[F::MathLibrary]),
    idiom(mix).with(&[F::MathLibrary]),
    idiom(dot_with_an_axis).with(&[F::VectorProducts]),
    idiom(there_and_back),
];

/// Operations that a simplifier merges with each other.
struct Algebra {
    scalars: fn(Scalar) -> bool,
    binary: &'static [Op],
    unary: &'static [Op],
}

#[rustfmt::skip]
const ARITHMETIC: Algebra = Algebra {
    scalars: Scalar::is_int,
    binary: &[Op::IAdd, Op::ISub, Op::IMul, Op::IAdd, Op::ISub, Op::IMul, Op::SDiv, Op::UDiv, Op::UMod, Op::SMod, Op::SRem, Op::SRem],
    unary: &[Op::SNegate],
};
#[rustfmt::skip]
const BITS: Algebra = Algebra {
    scalars: Scalar::is_int,
    binary: &[Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor, Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic],
    unary: &[Op::Not],
};
#[rustfmt::skip]
const MIXED: Algebra = Algebra {
    scalars: Scalar::is_int,
    binary: &[Op::BitwiseAnd, Op::IAdd, Op::ISub, Op::IMul, Op::BitwiseOr, Op::ShiftLeftLogical, Op::UDiv],
    unary: &[Op::Not, Op::SNegate],
};
const LOGIC: Algebra = Algebra {
    scalars: |scalar| scalar == Scalar::Bool,
    binary: &[
        Op::LogicalAnd,
        Op::LogicalOr,
        Op::LogicalEqual,
        Op::LogicalNotEqual,
    ],
    unary: &[Op::LogicalNot],
};
const FLOATS: Algebra = Algebra {
    scalars: Scalar::is_float,
    binary: &[Op::FAdd, Op::FSub, Op::FMul],
    unary: &[Op::FNegate],
};
const QUOTIENTS: Algebra = Algebra {
    scalars: Scalar::is_float,
    binary: &[Op::FMul, Op::FDiv, Op::FMul, Op::FDiv, Op::FDiv, Op::FMod],
    unary: &[Op::FNegate],
};

/// The shape of an expression. The operands of each operation come in either order.
enum Tree {
    /// One of three values that a compiler does not know.
    Unknown(usize),
    Constant,
    Unary(&'static Tree),
    /// One of two opcodes that are drawn for the whole expression.
    Binary(usize, &'static Tree, &'static Tree),
}

use Tree::{Binary, Constant as K, Unary};
const X: Tree = Tree::Unknown(0);
const Y: Tree = Tree::Unknown(1);
const Z: Tree = Tree::Unknown(2);

const TREES: &[Tree] = &[
    Binary(0, &X, &K),
    Binary(0, &X, &K),
    Binary(0, &X, &X),
    Binary(0, &Binary(1, &X, &K), &K),
    Binary(0, &Binary(1, &X, &K), &K),
    Binary(0, &Binary(1, &X, &K), &K),
    Binary(0, &Binary(0, &X, &K), &K),
    Binary(0, &Binary(1, &X, &Y), &Y),
    Binary(0, &Binary(1, &X, &Y), &Binary(1, &X, &Z)),
    Binary(0, &Binary(1, &X, &K), &Binary(1, &X, &K)),
    Binary(0, &Binary(0, &X, &K), &Binary(0, &Y, &K)),
    Binary(0, &Unary(&X), &K),
    Binary(0, &Unary(&X), &X),
    Binary(0, &Unary(&X), &Unary(&Y)),
    Unary(&Binary(0, &X, &K)),
    Unary(&Unary(&X)),
    Binary(0, &Binary(1, &K, &K), &K),
];

struct Expression {
    ty: Ty,
    scalar: Scalar,
    binary: [Op; 2],
    unary: Option<Op>,
    unknowns: [Option<Value>; 3],
}

fn expression(g: &mut Generator<'_>, mut algebra: &Algebra) {
    let (scalar, lanes) = (g.any_scalar(algebra.scalars), g.any_lanes());
    let is_exact = scalar.is_float() && g.plan.runnable;
    if is_exact {
        algebra = &FLOATS;
    }
    let is_unsigned_only = |op: &Op| matches!(*op, Op::UDiv | Op::UMod);
    let ops = algebra.binary.iter().copied();
    let ops: smallvec::SmallVec<[Op; 16]> = ops
        .filter(|op| !scalar.is_signed() || !is_unsigned_only(op))
        .collect();
    let (Some(outer), Some(inner)) = (g.any_allowed(&ops), g.any_allowed(&ops)) else {
        return;
    };
    let mut expression = Expression {
        ty: g.number(scalar, lanes),
        scalar,
        binary: [outer, inner],
        unary: g.any_allowed(algebra.unary),
        unknowns: [None; 3],
    };
    let tree = &TREES[g.choices.below(TREES.len() as u32) as usize];
    let before = g.emitted;
    let mut value = expression.emit(g, tree);
    if is_exact || scalar != Scalar::Bool && g.choices.one_in(5) {
        value = compare_or_convert(g, value, is_exact);
    }
    if g.emitted > before && g.is_latest(value) {
        g.conclude(value);
    }
}

impl Expression {
    fn emit(&mut self, g: &mut Generator<'_>, tree: &Tree) -> Value {
        let (op, operands) = match *tree {
            Tree::Unknown(index) => {
                let (ty, scalar) = (self.ty, self.scalar);
                return *self.unknowns[index].get_or_insert_with(|| unknown(g, ty, scalar));
            }
            Tree::Constant => return g.special_constant(self.ty),
            Unary(operand) => {
                let operand = self.emit(g, operand);
                let Some(op) = self.unary else { return operand };
                (op, operands![operand])
            }
            Binary(which, first, second) => {
                let (op, is_swapped) = (self.binary[which], g.choices.one_in(3));
                let (first, second) = if is_swapped {
                    (second, first)
                } else {
                    (first, second)
                };
                let first = self.emit(g, first);
                let first = defined_dividend(g, op, first);
                (op, operands![first, self.second_operand(g, op, second)])
            }
        };
        let value = g.op(op, self.ty, operands);
        g.annotate_result(op, value);
        value
    }

    /// For a division or a shift, one for which the result is nearly always defined.
    fn second_operand(&mut self, g: &mut Generator<'_>, op: Op, tree: &Tree) -> Value {
        let is_shift = (Op::ShiftRightLogical..=Op::ShiftLeftLogical).contains(&op);
        let divides = matches!(op, Op::SDiv | Op::UDiv | Op::UMod | Op::SMod | Op::SRem);
        if !is_shift && !divides || !g.plan.runnable && g.choices.one_in(8) {
            return self.emit(g, tree);
        }
        match (tree, is_shift) {
            (Tree::Constant, true) => g.constant_shift(self.ty),
            (Tree::Constant, false) => g.constant_divisor(self.ty, op),
            _ => {
                let value = self.emit(g, tree);
                let low = g.masked(value, u64::from(self.scalar.width()) - 1);
                if is_shift { low } else { g.made_odd(low) }
            }
        }
    }
}

/// Vulkan leaves the remainder of a negative number undefined.
fn defined_dividend(g: &mut Generator<'_>, op: Op, value: Value) -> Value {
    match matches!(op, Op::SMod | Op::SRem) && g.plan.runnable && !g.is_kernel() {
        true => g.masked(value, 0x7F),
        false => value,
    }
}

/// In a runnable program a float is a whole number so small that no implementation rounds.
fn unknown(g: &mut Generator<'_>, ty: Ty, scalar: Scalar) -> Value {
    if !scalar.is_float() || !g.plan.runnable {
        return g.computed(ty);
    }
    let words = g.number(Scalar::Uint(32), g.types.part_count(ty).max(1) as u8);
    let value = g.computed(words);
    let small = g.masked(value, 15);
    g.op(Op::ConvertUToF, ty, operands![small])
}

/// Compares with a constant. An exact float may be converted instead, which loses the sign of a zero too.
fn compare_or_convert(g: &mut Generator<'_>, value: Value, is_exact: bool) -> Value {
    let (scalar, lanes) = g.types.number(value.ty).expect("it is a number");
    if is_exact && g.allows(Op::ConvertFToS) && !g.choices.one_in(3) {
        let ty = g.number(Scalar::Uint(32), lanes);
        return g.op(Op::ConvertFToS, ty, operands![value]);
    }
    let op = if scalar.is_float() {
        let all: [Op; 12] = std::array::from_fn(|index| Op(Op::FOrdEqual.0 + index as u16));
        g.any_allowed(&all).unwrap_or(Op::FOrdLessThan)
    } else {
        let is_signed = scalar.is_signed() || g.choices.one_in(4);
        let op = g.choices.pick(&Relation::ALL).op(is_signed);
        g.any_allowed(&[op]).unwrap_or(Op::IEqual)
    };
    let mut operands = operands![value, g.special_constant(value.ty)];
    if g.choices.one_in(2) {
        operands.reverse();
    }
    let bools = g.number(Scalar::Bool, lanes);
    let truth = g.op(op, bools, operands);
    match g.allows(Op::LogicalNot) && g.choices.one_in(4) {
        true => g.op(Op::LogicalNot, bools, operands![truth]),
        false => truth,
    }
}

/// `OpSelect` with a known condition, with equal values, or with constants that a user can merge with.
fn selection(g: &mut Generator<'_>) {
    let (scalar, lanes) = (g.any_scalar(|scalar| !scalar.is_float()), g.any_lanes());
    let (ty, bools) = (g.number(scalar, lanes), g.number(Scalar::Bool, lanes));
    let mut condition = if g.choices.one_in(2) {
        g.fixed_constant(bools)
    } else {
        g.computed(bools)
    };
    if g.allows(Op::LogicalNot) && g.choices.one_in(4) {
        condition = g.op(Op::LogicalNot, bools, operands![condition]);
    }
    let [a, b] = match g.choices.below(4) {
        0 => [g.computed(ty); 2],
        1 => [g.computed(ty), g.value(ty)],
        _ => [g.special_constant(ty), g.special_constant(ty)],
    };
    let mut value = g.op(Op::Select, ty, operands![condition, a, b]);
    if scalar.is_int() && g.choices.one_in(2) {
        let constant = g.special_constant(ty);
        value = match g.choices.one_in(2) {
            true => g.combine(value, constant),
            false => compare_or_convert(g, value, false),
        };
    }
    g.conclude(value);
}

/// Minima, maxima and clamps of one another. Kernels have these in rows of the table.
fn integer_bounds(g: &mut Generator<'_>) {
    use GlslOp as G;
    let (scalar, lanes) = (g.any_scalar(Scalar::is_int), g.any_lanes());
    let ty = g.number(scalar, lanes);
    let mut value = g.value(ty);
    for _ in 0..if g.is_kernel() {
        0
    } else {
        g.choices.between(1, 2)
    } {
        let all = [G::SMin, G::SMax, G::SClamp, G::UMin, G::UMax, G::UClamp];
        let Some(op) = g.any_allowed(&all[..if scalar.is_signed() { 3 } else { 6 }]) else {
            return;
        };
        let operands = match op {
            G::SClamp | G::UClamp => {
                let low = i64::from(g.choices.below(8)) - if op == G::SClamp { 4 } else { 0 };
                let high = low + i64::from(g.choices.below(8));
                // An upper bound that is unknown, and known to be above the lower one.
                let high = if g.choices.one_in(4) {
                    let (unknown, eight) = (g.computed(ty), g.splat(ty, 8));
                    let small = g.masked(unknown, 7);
                    g.op(Op::BitwiseOr, ty, operands![small, eight])
                } else {
                    g.splat(ty, high as u64)
                };
                operands![value, g.splat(ty, low as u64), high]
            }
            _ => operands![value, g.special_constant(ty)],
        };
        value = g.library_call(ExtSet::Glsl, op.0, ty, operands);
    }
    let value = compare_or_convert(g, value, false);
    g.conclude(value);
}

/// A comparison that the bounds of a clamp may decide.
fn float_bounds(g: &mut Generator<'_>) {
    if g.is_kernel() || !g.choices.takes(GlslOp::FClamp) {
        return;
    }
    let scalar = g.any_scalar(Scalar::is_float);
    let ty = g.number(scalar, 1);
    let (low, high) =
        g.choices
            .pick(&[(0.0, 1.0), (-1.0, 1.0), (1.0, 2.0), (-2.0, 0.0), (0.5, 0.5)]);
    let [low, high] = [low, high].map(|bound| match g.choices.one_in(6) {
        true => g.computed(ty),
        false => g.float_constant(ty, bound),
    });
    let value = g.value(ty);
    let clamped = g.library_call(
        ExtSet::Glsl,
        GlslOp::FClamp.0,
        ty,
        operands![value, low, high],
    );
    for _ in 0..3 {
        let truth = compare_or_convert(g, clamped, false);
        g.keep(truth);
    }
}

/// `FMix` with weights of 0 and 1, of which one component may be all that is used.
fn mix(g: &mut Generator<'_>) {
    if g.is_kernel() || !g.choices.takes(GlslOp::FMix) {
        return;
    }
    let (scalar, lanes) = (g.any_scalar(Scalar::is_float), g.any_lanes());
    let ty = g.number(scalar, lanes);
    let weights = g.constant_of_lanes(ty, |g, ty| {
        let weight = g.choices.pick(&[0.0, 1.0, 0.0, 1.0, 0.5]);
        g.float_constant(ty, weight)
    });
    let operands = operands![g.value(ty), g.value(ty), weights];
    let mut value = g.library_call(ExtSet::Glsl, GlslOp::FMix.0, ty, operands);
    if lanes > 1 && g.choices.one_in(2) {
        let lane = g.choices.below(lanes.into());
        value = g.op(
            Op::CompositeExtract,
            g.types.part(ty, 0),
            operands![value, lane],
        );
    }
    g.keep(value);
}

fn dot_with_an_axis(g: &mut Generator<'_>) {
    let (scalar, lanes) = (g.any_scalar(Scalar::is_float), g.any_vector_lanes());
    let (ty, component) = (g.number(scalar, lanes), g.number(scalar, 1));
    // One past the last lane gives the zero vector.
    let axis = g.choices.below(u32::from(lanes) + 1);
    let parts =
        (0..lanes.into()).map(|lane| g.float_constant(component, f32::from(lane == axis)).id);
    let parts = Constant::Composite(parts.collect());
    let mut operands = operands![g.computed(ty), g.declare_constant(ty, parts)];
    if g.choices.one_in(2) {
        operands.reverse();
    }
    if g.choices.takes(Op::Dot) {
        g.result(Op::Dot, component, operands);
    }
}

/// A conversion, and the one that undoes it as far as that can be done.
fn there_and_back(g: &mut Generator<'_>) {
    let from = g.any_scalar(Scalar::is_int);
    let Some(to) =
        g.try_scalar(|to| to != from && (to.is_int() || to == F32 && from.width() == 32))
    else {
        return;
    };
    let is_cast = to.width() == from.width();
    if is_cast && (to == F32 && g.plan.runnable || from.width() != 32 && !g.has(F::Bitcasts)) {
        return;
    }
    let lanes = if is_cast && !g.has(F::Bitcasts) {
        1
    } else {
        g.any_lanes()
    };
    let ty = g.number(from, lanes);
    let mut value = g.value(ty);
    for scalar in [to, from] {
        let op = match is_cast {
            true => Op::Bitcast,
            false if scalar.is_signed() || g.choices.one_in(2) => Op::SConvert,
            false => Op::UConvert,
        };
        let ty = g.number(scalar, lanes);
        value = g.op(op, ty, operands![value]);
    }
    g.conclude(value);
}
