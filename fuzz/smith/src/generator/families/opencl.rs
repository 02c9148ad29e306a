//! The OpenCL.std extended instructions.

use spvtrip_codec::spec::{ExtSet, Op, OpenClOp as C, StorageClass};
use spvtrip_codec::{Constant, Operand};

use super::signature::Slot::{
    Between, Component, LaneCount, Local, Made, Of, SameWidthInts, T, Void,
};
use super::signature::{
    Domain, FLOAT, FLOAT32, INT, INT32, Lanes, NUMBER, Signature, Slot, WORD, exactly,
};
use super::{Family, Group, Recipe, action, family};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::Access;
use crate::generator::stage::Stages;
use crate::generator::types::{Scalar, U32};

const fn row(ops: &'static [C], domain: Domain, result: Slot, operands: &'static [Slot]) -> Family {
    family(Recipe::OpenCl(
        ops,
        Signature {
            domain,
            result,
            operands,
        },
    ))
    .only(Stages::KERNEL)
}

const INTS: Slot = Of(U32);
const SHORTS: Slot = Of(Scalar::Uint(16));
/// No more words than the buffer of results has.
const WORDS: Domain = exactly(U32).lanes(Lanes::Exactly(4));
const BUFFER: Slot = Made(|g| g.scratch_word().into());
const NO_OFFSET: Slot = Made(|g| size(g, 0));
const FLOAT_QUAD: Domain = FLOAT32.lanes(Lanes::Exactly(4));

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::IntegerLibrary), &[
        row(&[C::s_abs, C::u_abs, C::clz, C::ctz, C::popcount], INT, T, &[T]),
        row(&[C::s_max, C::u_max, C::s_min, C::u_min, C::rotate, C::s_mul_hi, C::u_mul_hi], INT, T, &[T, T]),
        row(&[C::s_add_sat, C::u_add_sat, C::s_sub_sat, C::u_sub_sat], INT, T, &[T, T]),
        row(&[C::s_abs_diff, C::u_abs_diff, C::s_hadd, C::u_hadd, C::s_rhadd, C::u_rhadd], INT, T, &[T, T]).loose(),
        row(&[C::s_clamp, C::u_clamp], INT, T, &[T, Between(0, 8), Between(8, 100)]),
        row(&[C::s_mad_hi, C::u_mad_hi, C::s_mad_sat, C::u_mad_sat, C::bitselect, C::select], INT, T, &[T, T, T]).loose(),
        row(&[C::s_mul24, C::u_mul24], INT32, T, &[T, T]).loose(),
        row(&[C::s_mad24, C::u_mad24], INT32, T, &[T, T, T]).loose(),
        row(&[C::s_upsample, C::u_upsample], INT32, T, &[SHORTS, SHORTS]).with(&[F::Int16]).loose(),
    ]),
    Group(Some(F::MathLibrary), &[
        row(&[C::acos, C::acosh, C::acospi, C::asin, C::asinh, C::asinpi, C::atan, C::atanh, C::atanpi, C::cbrt, C::ceil, C::cos,
              C::cosh, C::cospi, C::erfc, C::erf, C::exp, C::exp2, C::exp10, C::expm1, C::fabs, C::floor, C::lgamma, C::log, C::log2,
              C::log10, C::log1p, C::logb, C::rint, C::round, C::rsqrt, C::sin, C::sinh, C::sinpi, C::sqrt, C::tan, C::tanh, C::tanpi,
              C::tgamma, C::trunc, C::degrees, C::radians, C::sign], FLOAT, T, &[T]),
        row(&[C::atan2, C::atan2pi, C::copysign, C::fdim, C::fmax, C::fmin, C::fmod, C::hypot, C::maxmag, C::minmag, C::nextafter,
              C::pow, C::powr, C::remainder, C::fmax_common, C::fmin_common, C::step], FLOAT, T, &[T, T]),
        row(&[C::fma, C::mad, C::fclamp, C::mix, C::smoothstep], FLOAT, T, &[T, T, T]),
        row(&[C::half_cos, C::half_exp, C::half_exp2, C::half_exp10, C::half_log, C::half_log2, C::half_log10, C::half_recip,
              C::half_rsqrt, C::half_sin, C::half_sqrt, C::half_tan, C::native_cos, C::native_exp, C::native_exp2, C::native_exp10,
              C::native_log, C::native_log2, C::native_log10, C::native_recip, C::native_rsqrt, C::native_sin, C::native_sqrt,
              C::native_tan], FLOAT32, T, &[T]),
        row(&[C::half_divide, C::half_powr, C::native_divide, C::native_powr], FLOAT32, T, &[T, T]),
        row(&[C::ldexp, C::pown, C::rootn], FLOAT, T, &[T, INTS]),
        row(&[C::ilogb], FLOAT, INTS, &[T]),
        row(&[C::nan], FLOAT32, T, &[SameWidthInts]),
    ]),
    Group(Some(F::VectorLibrary), &[
        row(&[C::length], FLOAT.lanes(Lanes::Short), Component, &[T]),
        row(&[C::distance], FLOAT.lanes(Lanes::Short), Component, &[T, T]),
        row(&[C::normalize], FLOAT.lanes(Lanes::Short), T, &[T]),
        row(&[C::fast_length], FLOAT32.lanes(Lanes::Short), Component, &[T]),
        row(&[C::fast_distance], FLOAT32.lanes(Lanes::Short), Component, &[T, T]),
        row(&[C::fast_normalize], FLOAT32.lanes(Lanes::Short), T, &[T]),
        row(&[C::cross], FLOAT.lanes(Lanes::Exactly(3)), T, &[T, T]),
        row(&[C::fract, C::modf, C::sincos], FLOAT, T, &[T, Local(&T)]),
        row(&[C::frexp, C::lgamma_r], FLOAT, T, &[T, Local(&INTS)]),
        row(&[C::remquo], FLOAT, T, &[T, T, Local(&INTS)]),
        row(&[C::bitselect], NUMBER, T, &[T, T, T]),
        row(&[C::shuffle], FLOAT_QUAD, T, &[T, SameWidthInts]),
        row(&[C::shuffle2], FLOAT_QUAD, T, &[T, T, SameWidthInts]),
        row(&[C::vloadn], WORDS, T, &[NO_OFFSET, BUFFER, LaneCount]).with(&[F::Int64]),
        row(&[C::vstoren], WORDS, Void, &[T, NO_OFFSET, BUFFER]).with(&[F::Int64]),
        row(&[C::prefetch], WORD, Void, &[BUFFER, Made(|g| size(g, 1))]).with(&[F::Int64]),
        action(printf).only(Stages::KERNEL).with(&[F::Int8, F::AggregateConstants, F::GlobalVariables]),
    ]),
];

/// A constant `size_t`.
fn size(g: &mut Generator<'_>, count: u64) -> Operand {
    let ty = g.number(g.size_scalar(), 1);
    g.splat(ty, count).into()
}

fn printf(g: &mut Generator<'_>) {
    if !g.choices.takes(C::printf) {
        return;
    }
    let (byte, uint, zero) = (g.number(Scalar::Uint(8), 1), g.uint(), g.uint_constant(0));
    let (text, characters) = (
        g.array(byte, 4),
        b"%u\n\0".map(|character| g.splat(byte, character.into()).id),
    );
    let contents = g.declare_constant(text, Constant::Composite(characters.to_vec()));
    let format = g.global(
        StorageClass::UniformConstant,
        text,
        Some(contents.id),
        Access::Read,
    );
    let ty = g.pointer(StorageClass::UniformConstant, byte);
    let operands = operands![
        g.op(Op::InBoundsAccessChain, ty, operands![format, zero]),
        g.value(uint)
    ];
    g.extended(ExtSet::OpenCl, C::printf.0, Some(uint), operands);
}
