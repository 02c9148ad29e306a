//! The signatures of GLSL.std.450 and OpenCL.std.

use super::Demand::{Equal, Ieee, Is, OneOf, Pair, Pointee, Pointer, ResultCount, Size, Vector};
use super::Measure::{Component, Count, HalfWidth, Rows, Type, Width};
use super::*;

const INT_VECTOR: Demand = Vector(Scalars::INT);
const NUMBER_VECTOR: Demand = Vector(Scalars::NUMBER);
const VOID: Demand = Is(Op::TypeVoid);
const TWO: Demand = OneOf(Count, &[2]);
const FOUR: Demand = OneOf(Count, &[4]);
const UP_TO_FOUR: Demand = OneOf(Count, &[1, 2, 3, 4]);
const EVEN: Demand = OneOf(Count, &[2, 4, 8, 16]);
const BITS_64: Demand = OneOf(Width, &[64]);
const NARROW: Demand = OneOf(Width, &[16, 32]);
const WIDE: Demand = OneOf(Width, &[32, 64]);
const INPUT: Demand = Pointer(&[StorageClass::Input]);
const TO_RESULT: Demand = Pointee(&[RESULT]);
const TO_HALF: Demand = Pointee(&[FLOAT, OneOf(Width, &[16])]);
const TO_EXPONENT: Demand = Pointee(&[INTS, BITS_32, SAME_COUNT]);
const WRITABLE: Demand = Pointer(&[
    StorageClass::Generic,
    StorageClass::CrossWorkgroup,
    StorageClass::Workgroup,
    StorageClass::Function,
]);
const READABLE: Demand = Pointer(&[
    StorageClass::Generic,
    StorageClass::CrossWorkgroup,
    StorageClass::Workgroup,
    StorageClass::Function,
    StorageClass::UniformConstant,
]);

#[rustfmt::skip]
pub(super) fn glsl(op: GlslOp) -> Signature {
    use GlslOp as G;
    match op {
        G::Radians | G::Degrees | G::Sin | G::Cos | G::Tan | G::Asin | G::Acos | G::Atan | G::Sinh
        | G::Cosh | G::Tanh | G::Asinh | G::Acosh | G::Atanh | G::Atan2 | G::Pow | G::Exp | G::Log
        | G::Exp2 | G::Log2
            => signature!([FLOATS, Ieee, NARROW] <- [RESULT] [RESULT]),
        G::SAbs | G::SSign | G::UMin | G::SMin | G::UMax | G::SMax | G::UClamp | G::SClamp
        | G::FindILsb => signature!([INTS] <-
            [INTS, SAME_COUNT, SAME_WIDTH]
            [INTS, SAME_COUNT, SAME_WIDTH]
            [INTS, SAME_COUNT, SAME_WIDTH]),
        G::FindUMsb | G::FindSMsb => signature!([INTS, BITS_32] <- [INTS, SAME_COUNT, SAME_WIDTH]),
        G::Determinant => signature!([FLOAT] <- [MATRIX, SAME_COMPONENT, Equal(Rows, A, Count)]),
        G::MatrixInverse => signature!([MATRIX, Equal(Rows, R, Count)] <- [RESULT]),
        G::Modf => signature!([FLOATS] <- [RESULT] [POINTER, TO_RESULT]),
        G::ModfStruct => signature!([Pair(&[FLOATS], &[MEMBER])] <- [MEMBER]),
        G::Frexp => signature!([FLOATS] <- [RESULT] [POINTER, Pointee(&[INTS, NARROW, SAME_COUNT])]),
        G::FrexpStruct => signature!(
            [Pair(&[FLOATS], &[INTS, NARROW, Equal(Count, TypeSource::Member, Count)])] <- [MEMBER]),
        G::Ldexp => signature!([FLOATS] <- [RESULT] [INTS, SAME_COUNT]),
        G::PackSnorm4x8 | G::PackUnorm4x8
            => signature!([INT, BITS_32] <- [FLOAT_VECTOR, FOUR, BITS_32]),
        G::PackSnorm2x16 | G::PackUnorm2x16 | G::PackHalf2x16
            => signature!([INT, BITS_32] <- [FLOAT_VECTOR, TWO, BITS_32]),
        G::PackDouble2x32 => signature!([FLOAT, BITS_64] <- [INT_VECTOR, TWO, BITS_32]),
        G::UnpackSnorm4x8 | G::UnpackUnorm4x8
            => signature!([FLOAT_VECTOR, FOUR, BITS_32] <- [INT, BITS_32]),
        G::UnpackSnorm2x16 | G::UnpackUnorm2x16 | G::UnpackHalf2x16
            => signature!([FLOAT_VECTOR, TWO, BITS_32] <- [INT, BITS_32]),
        G::UnpackDouble2x32 => signature!([INT_VECTOR, TWO, BITS_32] <- [FLOAT, BITS_64]),
        G::Length | G::Distance => signature!([FLOAT] <- [FLOATS, SAME_COMPONENT] [FIRST]),
        G::Cross => signature!([FLOAT_VECTOR, OneOf(Count, &[3])] <- [RESULT] [RESULT]),
        G::Refract => signature!([FLOATS] <- [RESULT] [RESULT] [FLOAT]),
        G::InterpolateAtCentroid | G::InterpolateAtSample
            => signature!([FLOATS, BITS_32] <- [INPUT, TO_RESULT] [INT, BITS_32]),
        G::InterpolateAtOffset
            => signature!([FLOATS, BITS_32] <- [INPUT, TO_RESULT] [FLOAT_VECTOR, TWO, BITS_32]),
        // The rest is arithmetic on floats.
        _ => signature!([FLOATS, Ieee] <- [RESULT] [RESULT] [RESULT]),
    }
}

#[rustfmt::skip]
pub(super) fn opencl(op: OpenClOp) -> Signature {
    use OpenClOp as C;
    match op {
        C::fract | C::modf | C::sincos => signature!([FLOATS] <- [RESULT] [WRITABLE, TO_RESULT]),
        C::frexp | C::lgamma_r => signature!([FLOATS] <- [RESULT] [WRITABLE, TO_EXPONENT]),
        C::remquo => signature!([FLOATS] <- [RESULT] [RESULT] [WRITABLE, TO_EXPONENT]),
        C::ilogb => signature!([INTS, BITS_32] <- [FLOATS, SAME_COUNT]),
        C::ldexp | C::pown | C::rootn => signature!([FLOATS] <- [RESULT] [INTS, BITS_32, SAME_COUNT]),
        C::nan => signature!([FLOATS] <- [INTS, SAME_COUNT, SAME_WIDTH]),
        C::s_abs | C::u_abs | C::s_abs_diff | C::u_abs_diff | C::s_add_sat | C::u_add_sat
        | C::s_hadd | C::u_hadd | C::s_rhadd | C::u_rhadd | C::s_clamp | C::u_clamp | C::clz
        | C::ctz | C::s_mad_hi | C::u_mad_hi | C::s_mad_sat | C::u_mad_sat | C::s_max | C::u_max
        | C::s_min | C::u_min | C::s_mul_hi | C::u_mul_hi | C::rotate | C::s_sub_sat | C::u_sub_sat
        | C::popcount
            => signature!([INTS] <- [RESULT] [RESULT] [RESULT]),
        C::s_upsample | C::u_upsample
            => signature!([INTS] <- [SAME_COUNT, Equal(Width, R, HalfWidth)] [FIRST]),
        C::s_mad24 | C::u_mad24 | C::s_mul24 | C::u_mul24
            => signature!([INTS, BITS_32] <- [RESULT] [RESULT] [RESULT]),
        C::cross => signature!([FLOAT_VECTOR, OneOf(Count, &[3, 4])] <- [RESULT] [RESULT]),
        C::length | C::fast_length | C::distance | C::fast_distance
            => signature!([FLOAT] <- [FLOATS, UP_TO_FOUR, SAME_COMPONENT] [FIRST]),
        C::normalize | C::fast_normalize => signature!([FLOATS, UP_TO_FOUR] <- [RESULT]),
        C::bitselect => signature!([NUMBERS] <- [RESULT] [RESULT] [RESULT]),
        C::select => signature!([NUMBERS] <- [RESULT] [RESULT] [INTS, SAME_COUNT, SAME_WIDTH]),
        C::vloadn => signature!([NUMBER_VECTOR] <-
            [Size] [READABLE, Pointee(&[RESULT_SCALAR])] [ResultCount]),
        C::vstoren => signature!([VOID] <-
            [NUMBER_VECTOR] [Size] [WRITABLE, Pointee(&[Equal(Type, A, Component)])]),
        C::vload_half => signature!([FLOAT] <- [Size] [READABLE, TO_HALF]),
        C::vload_halfn | C::vloada_halfn
            => signature!([FLOAT_VECTOR] <- [Size] [READABLE, TO_HALF] [ResultCount]),
        C::vstore_half | C::vstore_half_r
            => signature!([VOID] <- [FLOAT, WIDE] [Size] [WRITABLE, TO_HALF]),
        C::vstore_halfn | C::vstore_halfn_r | C::vstorea_halfn | C::vstorea_halfn_r
            => signature!([VOID] <- [FLOAT_VECTOR, WIDE] [Size] [WRITABLE, TO_HALF]),
        C::shuffle => signature!([NUMBER_VECTOR, EVEN] <-
            [NUMBER_VECTOR, EVEN, SAME_COMPONENT] [INT_VECTOR, SAME_COUNT, SAME_WIDTH]),
        C::shuffle2 => signature!([NUMBER_VECTOR, EVEN] <-
            [NUMBER_VECTOR, EVEN, SAME_COMPONENT] [FIRST] [INT_VECTOR, SAME_COUNT, SAME_WIDTH]),
        C::printf => signature!([INT, BITS_32] <- [READABLE]),
        C::prefetch => signature!([VOID] <-
            [Pointer(&[StorageClass::CrossWorkgroup]), Pointee(&[NUMBERS])] [Size]),
        // The rest is arithmetic on floats.
        _ => signature!([FLOATS, Ieee] <- [RESULT] [RESULT] [RESULT]),
    }
}
