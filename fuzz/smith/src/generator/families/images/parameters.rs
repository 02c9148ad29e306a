//! Functions that take images and samplers: by pointer as GLSL passes them, or by value.

use spvtrip_codec::Type;
use spvtrip_codec::spec::{Dim, ImageOperands, Op};

use super::form::Form;
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::types::{F32, Shape, Ty};

/// What a parameter holds, or what it points to.
fn resource(g: &mut Generator<'_>, parameter: Value) -> Value {
    match g.types.shape(parameter.ty) {
        Shape::Pointer(_, ty) => g.op(Op::Load, ty, operands![parameter]),
        _ => parameter,
    }
}

/// Calls a new function that samples with `resources`, or that hands them on `depth` more times.
fn call_sampling(
    g: &mut Generator<'_>,
    resources: &[Value],
    form: Form,
    combined: Ty,
    depth: u32,
) -> Value {
    let (texel, coordinate) = (
        g.number(form.scalar, if form.depth == 1 { 1 } else { 4 }),
        g.number_value(F32, form.axes()),
    );
    let outer = g.begin_function(Some(texel));
    let received: Vec<_> = resources
        .iter()
        .map(|it| g.add_parameter(it.ty, Access::None))
        .collect();
    let position = g.add_parameter(coordinate.ty, Access::None);
    g.keep(position);
    g.body.base = g.body.scope;
    if depth > 0 {
        call_sampling(g, &received, form, combined, depth - 1);
    } else {
        let (float, mut both) = (g.number(F32, 1), resource(g, received[0]));
        if let Some(&sampler) = received.get(1) {
            let sampler = resource(g, sampler);
            both = g.op(Op::SampledImage, combined, operands![both, sampler]);
        }
        let (mut operands, level) = (operands![both, position], g.splat(float, 0));
        let op = match form.depth {
            1 => Op::ImageSampleDrefExplicitLod,
            _ => Op::ImageSampleExplicitLod,
        };
        operands.extend((form.depth == 1).then_some(level.into()));
        operands.extend(operands![ImageOperands::Lod, level]);
        g.result(op, texel, operands);
    }
    g.return_now();
    let mut operands = operands![g.end_function(outer).id()];
    operands.extend(resources.iter().chain([&coordinate]).map(|&it| it.into()));
    g.result(Op::FunctionCall, texel, operands)
}

pub(super) fn sample_in_callee(g: &mut Generator<'_>) {
    if !g.choices.takes(Op::ImageSampleExplicitLod) {
        return;
    }
    let form = Form {
        scalar: F32,
        ..Form::any(g, &[Dim::Dim2D, Dim::Dim3D, Dim::Cube], false)
    };
    let compares = form.dim != Dim::Dim3D
        && g.wants(F::DepthAndGather, 3)
        && g.choices.takes(Op::ImageSampleDrefExplicitLod);
    let form = Form {
        depth: if compares { 1 } else { form.depth },
        ..form
    };
    let image = form.declare(g);
    let combined = g.opaque(Type::SampledImage { image: image.0 });
    let mut resources = match g.has(F::ImageShapes) && g.choices.one_in(2) {
        true => vec![g.descriptor_pointer(combined, form.indexing())],
        false => vec![
            g.descriptor_pointer(image, form.indexing()),
            g.sampler_pointer(),
        ],
    };
    if g.choices.one_in(2) {
        resources.iter_mut().for_each(|it| *it = resource(g, *it));
    }
    let depth = u32::from(g.choices.one_in(4));
    call_sampling(g, &resources, form, combined, depth);
}
