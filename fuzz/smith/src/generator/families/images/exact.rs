//! The accesses to images whose results are the same everywhere: to one texel of the first four rows
//! and columns, and samples at the centre of a texel of an image of that size.

use spvtrip_codec::spec::{Capability, Dim, ImageFormat, ImageOperands, Op, StorageClass};
use spvtrip_codec::{Operands, Type};

use super::form::Form;
use crate::generator::Generator;
use crate::generator::families::synchronization::{ATOMICS, atomic_on};
use crate::generator::scope::Value;
use crate::generator::stage::Stages;
use crate::generator::types::{F32, Scalar, U32};
use crate::{Feature as F, Term};

const SIDE: u8 = 4;

fn form(scalar: Scalar, format: Option<ImageFormat>) -> Form {
    Form {
        scalar,
        dim: Dim::Dim2D,
        is_arrayed: false,
        is_multisampled: false,
        depth: 0,
        format,
    }
}

fn coordinates(g: &mut Generator<'_>) -> Value {
    let pair = g.number_value(U32, 2);
    g.masked(pair, (SIDE - 1).into())
}

pub(in crate::generator::families) fn fetch(g: &mut Generator<'_>) {
    let form = form(g.any_scalar(|it| it.width() == 32), None);
    let (image, texel) = (form.declare(g), g.number(form.scalar, 4));
    let operands = operands![
        g.descriptor(image, form.indexing()),
        coordinates(g),
        ImageOperands::Lod,
        g.uint_constant(0)
    ];
    g.result(Op::ImageFetch, texel, operands);
}

pub(in crate::generator::families) fn sample(g: &mut Generator<'_>) {
    let form = form(g.any_scalar(|it| it.width() == 32), None);
    let (image, texel, float, pair) = (
        form.declare(g),
        g.number(form.scalar, 4),
        g.number(F32, 1),
        g.number(F32, 2),
    );
    let (corner, half, side) = (
        coordinates(g),
        g.splat(pair, 0.5_f32.to_bits().into()),
        g.splat(pair, f32::from(SIDE).recip().to_bits().into()),
    );
    let corner = g.op(Op::ConvertUToF, pair, operands![corner]);
    let centre = g.op(Op::FAdd, pair, operands![corner, half]);
    let centre = g.op(Op::FMul, pair, operands![centre, side]);
    let combined = g.opaque(Type::SampledImage { image: image.0 });
    let sampled = match g.choices.one_in(2) {
        true => g.descriptor(combined, form.indexing()),
        false => {
            let (sampler, indexing) = (
                g.opaque(Type::Sampler),
                Some(Capability::SampledImageArrayDynamicIndexing),
            );
            let operands = operands![
                g.descriptor(image, form.indexing()),
                g.descriptor(sampler, indexing)
            ];
            g.op(Op::SampledImage, combined, operands)
        }
    };
    // Derivatives are defined only where the neighbours of a fragment take the same path.
    let is_uniform = g.body.depth + g.body.call_depth == 0
        && g.body.trips == 1
        && !g.body.has_diverged
        && !g.has(F::Kills);
    match g.stage.is(Stages::FRAGMENT) && is_uniform {
        true => g.result(
            Op::ImageSampleImplicitLod,
            texel,
            operands![sampled, centre],
        ),
        false => {
            let level = g.float_constant(float, 0.0);
            g.result(
                Op::ImageSampleExplicitLod,
                texel,
                operands![sampled, centre, ImageOperands::Lod, level],
            )
        }
    };
}

/// Reads or writes a storage image of integers, which hardware stores as they are.
pub(in crate::generator::families) fn access(g: &mut Generator<'_>) {
    let (scalar, is_single) = (
        g.any_scalar(|it| it.is_int() && it.width() == 32),
        g.choices.one_in(2),
    );
    let formats = [
        [ImageFormat::Rgba32ui, ImageFormat::R32ui],
        [ImageFormat::Rgba32i, ImageFormat::R32i],
    ];
    let form = form(
        scalar,
        Some(formats[usize::from(scalar.is_signed())][usize::from(is_single)]),
    );
    let (image, texel) = (form.declare(g), g.number(scalar, 4));
    if is_single && g.wants(F::Atomics, 3) {
        let (number, op) = (g.number(scalar, 1), g.choices.term(ATOMICS, Term::from));
        let (ty, operands) = (
            g.pointer(StorageClass::Image, number),
            operands![
                g.descriptor_pointer(image, form.indexing()),
                coordinates(g),
                g.uint_constant(0)
            ],
        );
        let pointer = g.op(Op::ImageTexelPointer, ty, operands);
        return atomic_on(g, op, pointer);
    }
    let mut operands: Operands = operands![g.descriptor(image, form.indexing()), coordinates(g)];
    if g.choices.one_in(2) {
        g.result(Op::ImageRead, texel, operands);
    } else {
        operands.push(g.value(texel).into());
        g.effect(Op::ImageWrite, operands);
    }
}
