//! Arithmetic, bit, logical and conversion instructions.

use spvtrip_codec::spec::{Capability, Decoration, Op, PackedVectorFormat, Scope};
use spvtrip_codec::{Constant, Version};

use super::signature::Slot::{
    Any, AnySign, Component, Count, Divisor, Fixed, Natural, Of, Offset, OtherWidth, Pair, Shift, T,
};
use super::signature::{
    ANY, BOOL, BOOLS, Domain, FLOAT, FLOAT32, INT, INT32, ONE_BOOL, UINT, WORD, exactly,
};
use super::{Family, Group, action, custom, row};
use crate::generator::Generator;
use crate::generator::stage::Stages;
use crate::generator::types::{F32, Scalar, U32};
use crate::{Feature as F, Term};

const SHADERS: Stages = Stages::SHADERS;
const KERNEL: Stages = Stages::KERNEL;

/// Conversions to and from a width other than 32.
const fn resize(ops: &'static [Op], domain: Domain) -> [Family; 2] {
    [
        row(ops, domain, T, &[OtherWidth]),
        row(ops, domain, OtherWidth, &[T]),
    ]
}

const RESIZE_INT: &[Op] = &[Op::UConvert, Op::SConvert];

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(None, &[
        row(&[Op::IAdd, Op::ISub, Op::IMul], INT, T, &[AnySign, AnySign]),
        row(&[Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor], INT, T, &[AnySign, AnySign]),
        row(&[Op::IEqual, Op::INotEqual], INT, BOOLS, &[T, AnySign]),
        row(&[Op::ULessThan, Op::ULessThanEqual, Op::UGreaterThan, Op::UGreaterThanEqual], UINT, BOOLS, &[T, AnySign]),
        action(super::memory::local),
        action(super::memory::load),
        action(super::memory::store),
    ]),
    Group(Some(F::Division), &[
        row(&[Op::UDiv, Op::UMod], UINT, T, &[T, Divisor]),
        row(&[Op::SDiv], INT, T, &[AnySign, Divisor]),
        // Vulkan leaves the remainder of a negative number undefined.
        row(&[Op::SRem, Op::SMod], INT, T, &[Natural, Divisor]).only(SHADERS),
        row(&[Op::SRem, Op::SMod], INT, T, &[T, Divisor]).only(KERNEL),
        row(&[Op::SRem, Op::SMod], INT, T, &[T, Divisor]).only(SHADERS).loose(),
    ]),
    Group(Some(F::NegativeRemainders), &[action(negative_remainder)]),
    Group(Some(F::Shifts), &[
        row(&[Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic], INT, T, &[AnySign, Shift]),
        row(&[Op::ShiftLeftLogical, Op::ShiftRightLogical], INT.scalar(), T, &[T, Count(0, 7)]),
    ]),
    Group(Some(F::SignedOps), &[
        row(&[Op::SNegate], INT, T, &[AnySign]),
        row(&[Op::SLessThan, Op::SLessThanEqual, Op::SGreaterThan, Op::SGreaterThanEqual], INT, BOOLS, &[T, AnySign]),
    ]),
    Group(Some(F::BitFields), &[
        row(&[Op::Not], INT, T, &[AnySign]),
        row(&[Op::BitCount], INT32, T, &[AnySign]),
        row(&[Op::BitReverse], INT32, T, &[T]).only(SHADERS),
        row(&[Op::BitFieldInsert], INT32, T, &[T, T, Offset, Offset]).only(SHADERS),
        row(&[Op::BitFieldUExtract, Op::BitFieldSExtract], INT32, T, &[T, Offset, Offset]).only(SHADERS),
        row(&[Op::BitReverse], INT, T, &[T]).with(&[F::KernelExtensions]),
        row(&[Op::BitFieldInsert], INT, T, &[T, T, Offset, Offset]).with(&[F::KernelExtensions]),
        row(&[Op::BitFieldSExtract, Op::BitFieldUExtract], INT, T, &[T, Offset, Offset]).with(&[F::KernelExtensions]),
    ]),
    Group(Some(F::WideArithmetic), &[
        row(&[Op::IAddCarry, Op::ISubBorrow, Op::UMulExtended], UINT, Pair(&T), &[T, T]),
        row(&[Op::SMulExtended], INT, Pair(&T), &[T, T]),
    ]),
    Group(Some(F::DotProducts), &[
        custom(&[Op::SDot, Op::UDot, Op::SUDot, Op::SDotAccSat, Op::UDotAccSat, Op::SUDotAccSat], dot_product),
    ]),
    Group(Some(F::Logic), &[
        row(&[Op::LogicalAnd, Op::LogicalOr, Op::LogicalEqual, Op::LogicalNotEqual], BOOL, T, &[T, T]),
        row(&[Op::LogicalNot], BOOL, T, &[T]),
        row(&[Op::Any, Op::All], BOOL.vector(), ONE_BOOL, &[T]).with(&[F::Vectors]),
    ]),
    Group(Some(F::Select), &[
        row(&[Op::Select], ANY, T, &[BOOLS, T, T]),
        action(select_whole),
    ]),
    Group(Some(F::Floats), &[
        row(&[Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::FRem, Op::FMod], FLOAT, T, &[T, T]).loose(),
        row(&[Op::FNegate], FLOAT, T, &[T]).loose(),
        row(&[Op::FOrdEqual, Op::FOrdNotEqual, Op::FOrdLessThan, Op::FOrdLessThanEqual, Op::FOrdGreaterThan,
              Op::FOrdGreaterThanEqual], FLOAT, BOOLS, &[T, T]).loose(),
        row(&[Op::ConvertUToF], FLOAT, T, &[Of(U32)]).loose(),
    ]),
    Group(Some(F::VectorProducts), &[
        row(&[Op::VectorTimesScalar], FLOAT.vector(), T, &[T, Component]),
        row(&[Op::Dot], FLOAT.vector(), Component, &[T, T]),
    ]),
    Group(Some(F::FloatTests), &[
        row(&[Op::FUnordEqual, Op::FUnordNotEqual, Op::FUnordLessThan, Op::FUnordLessThanEqual, Op::FUnordGreaterThan,
              Op::FUnordGreaterThanEqual], FLOAT, BOOLS, &[T, T]),
        row(&[Op::IsNan, Op::IsInf], FLOAT, BOOLS, &[T]),
        row(&[Op::IsFinite, Op::IsNormal, Op::SignBitSet], FLOAT, BOOLS, &[T]).only(KERNEL),
        row(&[Op::Ordered, Op::Unordered, Op::LessOrGreater], FLOAT, BOOLS, &[T, T]).only(KERNEL),
    ]),
    Group(Some(F::Conversions), &[
        row(&[Op::ConvertFToU], UINT, T, &[Any(Scalar::is_float)]).loose(),
        row(&[Op::ConvertFToS], INT, T, &[Any(Scalar::is_float)]).loose(),
        row(&[Op::ConvertSToF], FLOAT, T, &[Any(Scalar::is_int)]).loose(),
        row(&[Op::QuantizeToF16], FLOAT32, T, &[T]).only(SHADERS).loose(),
        row(&[Op::SatConvertSToU, Op::SatConvertUToS], INT, T, &[Any(Scalar::is_int)]).only(KERNEL).loose(),
        action(exact_float_arithmetic),
    ]),
    Group(Some(F::Int8), &resize(RESIZE_INT, exactly(Scalar::Uint(8)))),
    Group(Some(F::Int16), &resize(RESIZE_INT, exactly(Scalar::Uint(16)))),
    Group(Some(F::Int64), &resize(RESIZE_INT, exactly(Scalar::Uint(64)))),
    Group(Some(F::Float16), &resize(&[Op::FConvert], exactly(Scalar::Float(16)))),
    Group(Some(F::Float64), &resize(&[Op::FConvert], exactly(Scalar::Float(64)))),
    Group(Some(F::BFloat16), &[action(bfloat16)]),
    Group(Some(F::Bitcasts), &[
        action(bitcast),
        row(&[Op::Bitcast], WORD, Fixed(F32, 1), &[T]).with(&[F::Floats]).loose(),
    ]),
    Group(Some(F::ValueDecorations), &[
        row(&[Op::IAdd, Op::ISub, Op::IMul], INT, T, &[T, T]),
        action(small_arithmetic),
        action(uniform_value).only(SHADERS),
    ]),
    Group(Some(F::RelaxedPrecision), &[action(crate::generator::idioms::relaxable)]),
];

fn dot_product(g: &mut Generator<'_>, op: Op) {
    let (scalar, lanes, capability) = match g.choices.below(3) {
        0 => (U32, 1, Capability::DotProductInput4x8BitPacked),
        1 if g.has(F::Int8) => (Scalar::Uint(8), 4, Capability::DotProductInput4x8Bit),
        _ => (U32, 3, Capability::DotProductInputAll),
    };
    g.need(capability);
    let mut operands = operands![g.number_value(scalar, lanes), g.number_value(scalar, lanes)];
    if matches!(op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat) {
        operands.push(g.number_value(U32, 1).into());
    }
    if lanes == 1 {
        operands.push(PackedVectorFormat::PackedVectorFormat4x8Bit.into());
    }
    let uint = g.uint();
    g.result(op, uint, operands);
}

/// From 1.4 on, one condition can choose between whole vectors and aggregates.
fn select_whole(g: &mut Generator<'_>) {
    let first = if g.since(Version::V1_4) {
        g.any_carried(g.body.scope)
    } else {
        g.number_value(U32, 1)
    };
    let (condition, second) = (g.number_value(Scalar::Bool, 1), g.value(first.ty));
    g.result(Op::Select, first.ty, operands![condition, first, second]);
}

/// Float arithmetic on whole numbers so small that no implementation rounds.
fn exact_float_arithmetic(g: &mut Generator<'_>) {
    let (uint, float) = (g.uint(), g.number(F32, 1));
    let [a, b] = [Op::ConvertUToF, Op::ConvertSToF].map(|op| {
        let value = g.computed(uint);
        let small = g.masked(value, 0xFF);
        g.op(op, float, operands![small])
    });
    let op = g.choices.pick(&[Op::FAdd, Op::FSub, Op::FMul]);
    let exact = g.op(op, float, operands![a, b]);
    g.result(Op::ConvertFToS, uint, operands![exact]);
}

/// No arithmetic takes a bfloat16, so it is converted at once.
fn bfloat16(g: &mut Generator<'_>) {
    let (float, brain) = (g.number(F32, 1), g.number(Scalar::BFloat, 1));
    let narrow = if g.choices.one_in(2) {
        let value = g.value(float);
        g.op(Op::FConvert, brain, operands![value])
    } else {
        let bits = g.literal(Scalar::BFloat);
        g.declare_constant(brain, Constant::Number(bits))
    };
    g.result(Op::FConvert, float, operands![narrow]);
}

/// A cast to any other number with as many bits.
fn bitcast(g: &mut Generator<'_>) {
    let source = g.any_stored_number();
    let Some((from, lanes)) = g.types.number(source) else {
        return;
    };
    let (bits, has_vectors, is_runnable) = (
        u32::from(from.width()) * u32::from(lanes),
        g.has(F::Vectors),
        g.plan.runnable,
    );
    let fits = |to: Scalar| {
        let (count, width) = (bits / u32::from(to.width()), u32::from(to.width()));
        let divides = bits % width == 0 && (count == 1 || has_vectors && count <= 4);
        // The longer of the two vectors must be a whole multiple of the shorter.
        let nests = divides && count.max(lanes.into()) % count.min(lanes.into()) == 0;
        nests && to != from && (to.is_int() || to.is_float() && !is_runnable)
    };
    if let Some(to) = g.try_scalar(fits) {
        let (ty, value) = (
            g.number(to, (bits / u32::from(to.width())) as u8),
            g.computed(source),
        );
        g.result(Op::Bitcast, ty, operands![value]);
    }
}

/// A sum of constants, which is as uniform as it says.
fn uniform_value(g: &mut Generator<'_>) {
    let uint = g.uint();
    let (a, b) = (g.defined_constant(uint), g.defined_constant(uint));
    let sum = g.result(Op::IAdd, uint, operands![a, b]);
    if g.since(Version::V1_4) && g.wants(F::IdAnnotations, 2) {
        let scope = g.uint_constant(Scope::Subgroup.0);
        g.decorate(sum, Decoration::UniformId, operands![scope]);
    } else {
        g.mark(sum, Decoration::Uniform);
    }
}

/// Arithmetic on numbers so small that it may promise not to wrap.
fn small_arithmetic(g: &mut Generator<'_>) {
    let (scalar, lanes) = (g.any_scalar(Scalar::is_int), g.any_lanes());
    let ty = g.number(scalar, lanes);
    let [a, b] = [15, 7].map(|mask| {
        let value = g.computed(ty);
        g.masked(value, mask)
    });
    let (op, promise) = g.choices.pick(&[
        (Op::IAdd, Decoration::NoSignedWrap),
        (Op::IAdd, Decoration::NoUnsignedWrap),
        (Op::ISub, Decoration::NoSignedWrap),
        (Op::IMul, Decoration::NoSignedWrap),
        (Op::IMul, Decoration::NoUnsignedWrap),
    ]);
    let value = g.result(op, ty, operands![a, b]);
    g.maybe_promise(value, promise);
}

/// The two remainders differ from each other, and from the unsigned one, only below zero.
fn negative_remainder(g: &mut Generator<'_>) {
    g.policies |= F::NegativeRemainders;
    let (scalar, lanes) = (g.any_scalar(Scalar::is_int), g.any_lanes());
    let (ty, op) = (
        g.number(scalar, lanes),
        g.choices.term(&[Op::SRem, Op::SMod], Term::from),
    );
    let (start, value, sign) = (
        g.body.scope,
        g.computed(ty),
        g.splat(ty, 1 << (scalar.width() - 1)),
    );
    let operands = operands![
        g.op(Op::BitwiseOr, ty, operands![value, sign]),
        g.constant_divisor(ty, op)
    ];
    g.result(op, ty, operands);
    g.record(start);
}
