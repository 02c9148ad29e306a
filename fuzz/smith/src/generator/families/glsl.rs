//! The GLSL.std.450 extended instructions.

use spvtrip_codec::spec::GlslOp as G;

use super::signature::Slot::{Between, Component, Fixed, Local, Of, Pair, T};
use super::signature::{
    Domain, FLOAT, FLOAT32, INT, INT32, Lanes, ONE_WORD, Signature, Slot, UINT, WORD, such,
};
use super::{Family, Group, Recipe, family};
use crate::Feature as F;
use crate::generator::stage::Stages;
use crate::generator::types::{F32, Scalar, U32};

const fn row(ops: &'static [G], domain: Domain, result: Slot, operands: &'static [Slot]) -> Family {
    family(Recipe::Glsl(
        ops,
        Signature {
            domain,
            result,
            operands,
        },
    ))
    .only(Stages::SHADERS)
}

const NOT_DOUBLE: Domain = such(|scalar| matches!(scalar, Scalar::Float(..=32)));
const DOUBLE: Slot = Fixed(Scalar::Float(64), 1);
const EXPONENTS: Slot = Of(Scalar::Sint(32));

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::IntegerLibrary), &[
        row(&[G::SAbs, G::SSign], INT, T, &[T]),
        row(&[G::SMin, G::SMax], INT, T, &[T, T]),
        row(&[G::UMin, G::UMax], UINT, T, &[T, T]),
        // The bounds of a clamp must be in order.
        row(&[G::SClamp], INT, T, &[T, Between(0, 8), Between(8, 100)]),
        row(&[G::UClamp], UINT, T, &[T, Between(0, 8), Between(8, 100)]),
        row(&[G::FindILsb, G::FindSMsb, G::FindUMsb], INT32, T, &[T]),
    ]),
    Group(Some(F::MathLibrary), &[
        row(&[G::Round, G::RoundEven, G::Trunc, G::FAbs, G::FSign, G::Floor, G::Ceil, G::Fract, G::Sqrt, G::InverseSqrt], FLOAT, T, &[T]),
        row(&[G::Radians, G::Degrees, G::Sin, G::Cos, G::Tan, G::Asin, G::Acos, G::Atan, G::Sinh, G::Cosh, G::Tanh, G::Asinh,
              G::Acosh, G::Atanh, G::Exp, G::Log, G::Exp2, G::Log2], NOT_DOUBLE, T, &[T]),
        row(&[G::Atan2, G::Pow], NOT_DOUBLE, T, &[T, T]),
        row(&[G::FMin, G::FMax, G::NMin, G::NMax, G::Step], FLOAT, T, &[T, T]),
        row(&[G::FClamp, G::NClamp, G::FMix, G::SmoothStep, G::Fma], FLOAT, T, &[T, T, T]),
    ]),
    Group(Some(F::VectorLibrary), &[
        row(&[G::Length], FLOAT, Component, &[T]),
        row(&[G::Distance], FLOAT, Component, &[T, T]),
        row(&[G::Normalize], FLOAT, T, &[T]),
        row(&[G::Reflect], FLOAT, T, &[T, T]),
        row(&[G::FaceForward], FLOAT, T, &[T, T, T]),
        row(&[G::Refract], FLOAT, T, &[T, T, Component]),
        row(&[G::Cross], FLOAT.lanes(Lanes::Exactly(3)), T, &[T, T]),
        row(&[G::Modf], FLOAT, T, &[T, Local(&T)]),
        row(&[G::ModfStruct], FLOAT, Pair(&T), &[T]).with(&[F::Structs]),
        row(&[G::Frexp], FLOAT, T, &[T, Local(&EXPONENTS)]).with(&[F::SignedInts]),
        row(&[G::FrexpStruct], FLOAT, Pair(&EXPONENTS), &[T]).with(&[F::Structs, F::SignedInts]),
        row(&[G::Ldexp], FLOAT32, T, &[T, EXPONENTS]).with(&[F::SignedInts]),
        row(&[G::PackSnorm4x8, G::PackUnorm4x8], WORD, T, &[Fixed(F32, 4)]),
        row(&[G::PackSnorm2x16, G::PackUnorm2x16, G::PackHalf2x16], WORD, T, &[Fixed(F32, 2)]),
        row(&[G::UnpackSnorm4x8, G::UnpackUnorm4x8], WORD, Fixed(F32, 4), &[ONE_WORD]),
        row(&[G::UnpackSnorm2x16, G::UnpackUnorm2x16, G::UnpackHalf2x16], WORD, Fixed(F32, 2), &[ONE_WORD]),
        row(&[G::PackDouble2x32], WORD, DOUBLE, &[Fixed(U32, 2)]).with(&[F::Float64]),
        row(&[G::UnpackDouble2x32], WORD, Fixed(U32, 2), &[DOUBLE]).with(&[F::Float64]),
    ]),
];
