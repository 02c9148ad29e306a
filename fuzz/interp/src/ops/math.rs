//! The float functions of GLSL.std.450 and OpenCL.std, by the table "Precision of GLSL.std.450
//! Instructions" of the Vulkan specification. Where OpenCL allows more, its figure is taken.

use std::f64::consts::PI;

use smallvec::SmallVec;
use spvtrip_codec::spec::{GlslOp, OpenClOp};
use spvtrip_codec::{Id, InstructionRef};

use super::float::{Formula, dot};
use super::{ids, worst};
use crate::Stop;
use crate::machine::Machine;
use crate::real::{Format, Real};
use crate::value::{Cell, Cells, Class, Scalar, Trust};

/// The units in the last place that OpenCL allows any of the functions here.
const OPENCL_UNITS: f64 = 16.0;

pub(super) fn glsl(op: GlslOp) -> Option<Formula> {
    use GlslOp as G;
    Some(match op {
        G::FAbs => |[a, ..]| a.abs(),
        G::FSign => |[a, ..]| a.monotone(|it| if it == 0.0 { it } else { it.signum() }),
        G::Floor => |[a, ..]| a.monotone(f64::floor),
        G::Ceil => |[a, ..]| a.monotone(f64::ceil),
        G::Trunc => |[a, ..]| a.monotone(f64::trunc),
        G::RoundEven => |[a, ..]| a.monotone(f64::round_ties_even),
        G::Round => |[a, ..]| round(a),
        G::Fract => |[a, ..]| a - a.monotone(f64::floor),
        G::FMin | G::NMin => |[a, b, _]| a.min(b),
        G::FMax | G::NMax => |[a, b, _]| a.max(b),
        G::FClamp | G::NClamp => {
            |[a, low, high]| only_if(low.compare(high, |a, b| a <= b), a.max(low).min(high))
        }
        G::Step => |[edge, a, _]| match a.compare(edge, |a, b| a >= b) {
            Some(is_past) => a.constant(is_past.into()),
            None => only_if(
                a.bounds().and(edge.bounds()).map(|_| true),
                a.between(0.0, 1.0),
            ),
        },
        G::SmoothStep => |[low, high, a]| {
            let t = ((a - low) / (high - low))
                .max(a.constant(0.0))
                .min(a.constant(1.0));
            only_if(
                low.compare(high, |a, b| a < b),
                (t * t * (a.constant(3.0) - a.constant(2.0) * t)).within(1.0, 0.0),
            )
        },
        G::FMix => |[a, b, t]| (a * (a.constant(1.0) - t) + b * t).inexact(),
        G::Fma => |[a, b, c]| a * b + c,
        G::Radians => |[a, ..]| a * a.constant(PI / 180.0),
        G::Degrees => |[a, ..]| a * a.constant(180.0 / PI),
        G::Sqrt => |[a, ..]| sqrt(a),
        G::InverseSqrt => |[a, ..]| {
            positive(a)
                .monotone(|it| it.sqrt().recip())
                .within(2.0, 0.0)
        },
        G::Exp => |[a, ..]| exponential(a, f64::exp),
        G::Exp2 => |[a, ..]| exponential(a, f64::exp2),
        G::Log => |[a, ..]| logarithm(a, f64::ln),
        G::Log2 => |[a, ..]| logarithm(a, f64::log2),
        G::Pow => |[a, b, _]| exponential(b * logarithm(a, f64::log2), f64::exp2),
        G::Sin => |[a, ..]| wave(a, f64::sin),
        G::Cos => |[a, ..]| wave(a, f64::cos),
        G::Tan => |[a, ..]| wave(a, f64::sin) / wave(a, f64::cos),
        G::Atan => |[a, ..]| angle(a, a.constant(1.0)),
        G::Atan2 => |[y, x, _]| angle(y, x),
        G::Asin => |[a, ..]| angle(a, sqrt(a.constant(1.0) - a * a)),
        G::Acos => |[a, ..]| angle(sqrt(a.constant(1.0) - a * a), a),
        G::Sinh => |[a, ..]| hyperbolic(a, -1.0),
        G::Cosh => |[a, ..]| hyperbolic(a, 1.0),
        G::Tanh => |[a, ..]| hyperbolic(a, -1.0) / hyperbolic(a, 1.0),
        G::Asinh => |[a, ..]| logarithm(a + sqrt(a * a + a.constant(1.0)), f64::ln),
        G::Acosh => |[a, ..]| logarithm(a + sqrt(a * a - a.constant(1.0)), f64::ln),
        G::Atanh => |[a, ..]| {
            a.constant(0.5) * logarithm((a.constant(1.0) + a) / (a.constant(1.0) - a), f64::ln)
        },
        _ => return None,
    })
}

pub(super) fn opencl(op: OpenClOp) -> Option<Formula> {
    use {GlslOp as G, OpenClOp as C};
    #[rustfmt::skip]
    const TWINS: &[(C, G)] = &[
        (C::fabs, G::FAbs), (C::sign, G::FSign), (C::floor, G::Floor), (C::ceil, G::Ceil), (C::trunc, G::Trunc),
        (C::rint, G::RoundEven), (C::fmin, G::FMin), (C::fmin_common, G::FMin), (C::fmax, G::FMax),
        (C::fmax_common, G::FMax), (C::fclamp, G::FClamp), (C::step, G::Step), (C::fma, G::Fma), (C::sqrt, G::Sqrt),
        (C::rsqrt, G::InverseSqrt), (C::exp, G::Exp), (C::exp2, G::Exp2), (C::log, G::Log), (C::log2, G::Log2),
        (C::pow, G::Pow), (C::powr, G::Pow), (C::sin, G::Sin), (C::cos, G::Cos), (C::tan, G::Tan), (C::asin, G::Asin),
        (C::acos, G::Acos), (C::atan, G::Atan), (C::atan2, G::Atan2), (C::sinh, G::Sinh), (C::cosh, G::Cosh),
        (C::tanh, G::Tanh),
    ];
    match op {
        C::round => Some(|[a, ..]| a.monotone(f64::round)),
        _ => glsl(TWINS.iter().find(|it| it.0 == op)?.1),
    }
}

/// GLSL's function for one of OpenCL's on whole vectors.
pub(super) fn vector_twin(op: OpenClOp) -> Option<GlslOp> {
    match op {
        OpenClOp::length => Some(GlslOp::Length),
        OpenClOp::distance => Some(GlslOp::Distance),
        OpenClOp::normalize => Some(GlslOp::Normalize),
        _ => None,
    }
}

fn only_if(condition: Option<bool>, number: Real) -> Real {
    if condition == Some(true) {
        number
    } else {
        number.unknown()
    }
}

fn positive(a: Real) -> Real {
    only_if(a.bounds().map(|(low, _)| low > 0.0), a)
}

/// A half may go either way.
fn round(a: Real) -> Real {
    (a.bounds()).map_or(a, |(low, high)| {
        a.between(
            (low - 0.5).ceil().min(low.round()),
            (high + 0.5).floor().max(high.round()),
        )
    })
}

fn sqrt(a: Real) -> Real {
    only_if(a.bounds().map(|(low, _)| low >= 0.0), root(a))
}

/// The square root of what cannot be negative. It is inherited from `1 / inversesqrt(a)`.
fn root(a: Real) -> Real {
    a.monotone(|it| it.max(0.0).sqrt()).within(5.0, 0.0)
}

fn exponential(a: Real, function: fn(f64) -> f64) -> Real {
    let most = a.abs().bounds().map_or(0.0, |it| it.1);
    a.monotone(function).within(OPENCL_UNITS + 2.0 * most, 0.0)
}

fn logarithm(a: Real, function: fn(f64) -> f64) -> Real {
    let near_one = 0.5_f64.powi(if a.format.is_half() { 7 } else { 21 });
    positive(a).monotone(function).within(3.0, near_one)
}

/// A sine or a cosine. Vulkan promises nothing beyond half a turn.
fn wave(a: Real, function: fn(f64) -> f64) -> Real {
    let Some((low, high)) = a.bounds().filter(|&(low, high)| -PI <= low && high <= PI) else {
        return a.unknown();
    };
    let error = 0.5_f64.powi(if a.format.is_half() { 7 } else { 11 });
    a.constant(function(low.midpoint(high)))
        .within(0.0, error + (high - low) / 2.0)
}

fn angle(y: Real, x: Real) -> Real {
    let apart = |it: Real| it.compare(it.constant(0.0), |a, b| a != b) == Some(true);
    // The angle jumps at the negative half of the x axis.
    let is_smooth = apart(y) || positive(x).bounds().is_some();
    let Some(((a, b), (c, d))) = y.bounds().zip(x.bounds()).filter(|_| is_smooth) else {
        return y.unknown();
    };
    let corners = [a.atan2(c), a.atan2(d), b.atan2(c), b.atan2(d)];
    let [low, high] = [f64::min, f64::max].map(|pick| corners.into_iter().fold(corners[0], pick));
    y.between(low, high).within(
        if y.format.is_half() {
            OPENCL_UNITS
        } else {
            4096.0
        },
        0.0,
    )
}

fn hyperbolic(a: Real, sign: f64) -> Real {
    (exponential(a, f64::exp) + a.constant(sign) * exponential(-a, f64::exp)) * a.constant(0.5)
}

type Vector = SmallVec<[Real; 4]>;

fn inner(a: &[Real], b: &[Real]) -> Option<Real> {
    dot(a.iter().copied().zip(b.iter().copied()))
}

fn each(a: &[Real], b: &[Real], combine: impl Fn(Real, Real) -> Real) -> Vector {
    a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
}

/// `None` where the result is inexact.
fn geometry(op: GlslOp, [a, b, c]: [&[Real]; 3]) -> Option<Vector> {
    let first = *a.first()?;
    let length = |it: &[Real]| inner(it, it).map(root);
    let is_negative = |it: Real| it.compare(first.constant(0.0), |a, b| a < b);
    Some(match op {
        GlslOp::Length => Vector::from_slice(&[length(a)?]),
        GlslOp::Distance => Vector::from_slice(&[length(&each(a, b, |a, b| a - b))?]),
        GlslOp::Normalize => length(a).map(|length| a.iter().map(|&it| it / length).collect())?,
        GlslOp::Cross if a.len() == 3 && b.len() == 3 => [(1, 2), (2, 0), (0, 1)]
            .into_iter()
            .map(|(i, j)| a[i] * b[j] - a[j] * b[i])
            .collect(),
        GlslOp::Reflect => {
            inner(a, b).map(|dot| each(a, b, |i, n| i - first.constant(2.0) * dot * n))?
        }
        GlslOp::FaceForward => is_negative(inner(b, c)?)
            .map(|keeps| a.iter().map(|&it| if keeps { it } else { -it }).collect())?,
        GlslOp::Refract => {
            let (eta, dot, one) = (*c.first()?, inner(a, b)?, first.constant(1.0));
            let k = one - eta * eta * (one - dot * dot);
            match is_negative(k)? {
                true => a.iter().map(|it| it.constant(0.0)).collect(),
                false => each(a, b, |i, n| eta * i - (eta * dot + root(k)) * n),
            }
        }
        _ => return None,
    })
}

/// How many bits each number has in a word, and whether it has a sign.
fn normalized(op: GlslOp) -> Option<(u32, bool)> {
    use GlslOp as G;
    Some(match op {
        G::PackUnorm4x8 | G::UnpackUnorm4x8 => (8, false),
        G::PackSnorm4x8 | G::UnpackSnorm4x8 => (8, true),
        G::PackUnorm2x16 | G::UnpackUnorm2x16 => (16, false),
        G::PackSnorm2x16 | G::UnpackSnorm2x16 => (16, true),
        _ => return None,
    })
}

/// The fields of a word, each of which is inexact where its rounding is open.
fn pack(parts: &[Real], (width, signed): (u32, bool), result: Scalar) -> Cell {
    let (field, most) = (
        (1_u64 << width) - 1,
        f64::from((1 << (width - u32::from(signed))) - 1),
    );
    let (mut bits, mut known) = (0, 0);
    for (position, &part) in (0..32).step_by(width as usize).zip(parts) {
        let clamped = part
            .max(part.constant(-f64::from(signed)))
            .min(part.constant(1.0));
        if let Some(whole) = round(clamped * part.constant(most)).exact() {
            (bits, known) = (
                bits | (whole as i64 as u64 & field) << position,
                known | field << position,
            );
        }
    }
    result.partly_known(bits, known, Trust::Inexact)
}

fn unpack(word: u64, (width, signed): (u32, bool), format: Format) -> Vector {
    let field = |position: u32| {
        Scalar {
            class: Class::Int,
            width,
        }
        .known((word >> position).into())
    };
    let number = |cell: Cell| {
        Real::new(
            format,
            if signed {
                cell.signed()
            } else {
                cell.unsigned()
            } as f64,
        )
    };
    let most = Real::new(format, f64::from((1 << (width - u32::from(signed))) - 1));
    let parts = (0..32)
        .step_by(width as usize)
        .map(|position: u32| number(field(position)) / most);
    parts.map(|it| it.max(it.constant(-1.0))).collect()
}

impl Machine<'_> {
    /// The result of a function that does not work component by component, if `op` is one.
    pub(super) fn vector_function(
        &mut self,
        instruction: InstructionRef<'_>,
        op: GlslOp,
        ty: Id,
    ) -> Result<Option<Cells>, Stop> {
        use GlslOp as G;
        let is_geometry = [
            G::Length,
            G::Distance,
            G::Normalize,
            G::Cross,
            G::Reflect,
            G::FaceForward,
            G::Refract,
        ]
        .contains(&op);
        if !is_geometry
            && normalized(op).is_none()
            && ![G::UnpackHalf2x16, G::Modf, G::ModfStruct, G::Frexp].contains(&op)
        {
            return Ok(None);
        }
        let (mut operands, mut trust) = (<[Vector; 3]>::default(), Trust::Known);
        for (numbers, id) in operands.iter_mut().zip(ids(instruction).skip(1)) {
            let cells = &self.value(id)?.cells;
            (*numbers, trust) = (
                cells.iter().copied().map(Real::of).collect(),
                trust.max(worst(cells)),
            );
        }
        let shape = self.types.get(ty)?;
        let (count, result) = (shape.cells, shape.leaf.ok_or_else(Stop::malformed)?);
        let (format, first) = (Format::of(result.width), &operands[0]);
        let word = self
            .operand(instruction, 2)?
            .cells
            .first()
            .filter(|it| it.trust == Trust::Known)
            .map(|it| it.bits);
        let wholes = || first.iter().map(|it| it.monotone(f64::trunc));
        let fractions = || each(first, &Vector::from_iter(wholes()), |a, b| a - b);
        let numbers = match (op, normalized(op)) {
            _ if trust == Trust::Undefined => None,
            (_, Some(form)) if result.class == Class::Int => {
                return Ok(Some(Cells::from_slice(&[pack(first, form, result)])));
            }
            (_, Some(form)) => word.map(|word| unpack(word, form, format)),
            (G::UnpackHalf2x16, _) => word.map(|word| {
                let half = |bits: u64| {
                    Scalar {
                        width: 16,
                        ..result
                    }
                    .known(bits.into())
                };
                [word, word >> 16]
                    .into_iter()
                    .map(|it| Real::of(half(it)).converted(format))
                    .collect()
            }),
            (G::Modf, _) => Some(fractions()),
            (G::ModfStruct, _) => Some(fractions().into_iter().chain(wholes()).collect()),
            _ => geometry(op, operands.each_ref().map(|it| &it[..])),
        };
        let trust = trust.max(Trust::Inexact);
        if let G::Modf | G::Frexp = op {
            let (pointee, place) = self.access(instruction, 3)?;
            let cells = match op == G::Modf && numbers.is_some() {
                true => wholes().map(|it| it.cell(result)).collect(),
                false => self.blank(pointee, trust)?,
            };
            self.store(
                pointee,
                place.ok_or_else(super::transfer::through_nothing)?,
                &cells,
            )?;
        }
        Ok(Some(match numbers.filter(|it| it.len() == count) {
            Some(numbers) => numbers.into_iter().map(|it| it.cell(result)).collect(),
            None => self.blank(ty, trust)?,
        }))
    }
}
