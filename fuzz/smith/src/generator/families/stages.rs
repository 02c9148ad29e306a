//! The instructions and variables that belong to one stage.

use spvtrip_codec::Operands;
use spvtrip_codec::spec::{Capability, Decoration, ExtSet, GlslOp, Op, RayFlags, StorageClass};

use super::signature::Slot::{Count, Fixed, Made, T, Void};
use super::signature::{FLOAT32, ONE_BOOL, Slot, WORD};
use super::{Family, Group, action, custom, row};
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::{F32, U32};
use crate::generator::variables::Buffer;
use crate::{Feature as F, Term};

const FRAGMENT: Stages = Stages::FRAGMENT;
const CALLERS: Stages = Stages::TRACERS.or(Stages::CALLABLE);
const FLOAT: Slot = Fixed(F32, 1);
const POINT: Slot = Fixed(F32, 3);

const fn varyings(stages: Stages) -> Family {
    action(varying).only(stages)
}

#[rustfmt::skip]
const DERIVATIVES: Family = row(
    &[Op::DPdx, Op::DPdy, Op::Fwidth, Op::DPdxFine, Op::DPdyFine, Op::FwidthFine, Op::DPdxCoarse, Op::DPdyCoarse, Op::FwidthCoarse],
    FLOAT32, T, &[T],
);

#[rustfmt::skip]
const TRACE: Family = row(&[Op::TraceRayKHR], WORD, Void, &[
    Made(|g| scene(g).into()), Made(|g| ray_flags(g).into()), Count(255, 255), Count(0, 1), Count(0, 1), Count(0, 1),
    POINT, FLOAT, POINT, FLOAT, Made(|g| ray_variable(g, StorageClass::RayPayloadKHR).into()),
]).only(Stages::TRACERS);

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::BuiltIns), &[action(|g| built_in(g, F::BuiltIns))]),
    Group(Some(F::Subgroups), &[action(|g| built_in(g, F::Subgroups)).only(Stages::SHADERS).with(&[F::BuiltIns])]),
    Group(Some(F::Multiview), &[action(|g| built_in(g, F::Multiview))]),
    Group(Some(F::Barycentrics), &[action(|g| built_in(g, F::Barycentrics)).only(FRAGMENT), action(per_vertex_input).only(FRAGMENT)]),
    Group(Some(F::FragmentExtensions), &[
        action(|g| built_in(g, F::FragmentExtensions)).only(FRAGMENT.or(Stages::VERTEX).or(Stages::GEOMETRY).or(Stages::MESH)),
    ]),
    Group(Some(F::MeshShaders), &[
        action(|g| touch_varying(g, Access::Write)).only(Stages::MESH),
        action(task_payload).only(Stages::MESH.or(Stages::TASK)),
    ]),
    Group(Some(F::Vertex), &[varyings(Stages::VERTEX)]),
    Group(Some(F::Fragment), &[varyings(FRAGMENT)]),
    Group(Some(F::Tessellation), &[varyings(Stages::TESSELLATION)]),
    Group(Some(F::Geometry), &[
        varyings(Stages::GEOMETRY),
        row(&[Op::EmitVertex, Op::EndPrimitive], WORD, Void, &[]).only(Stages::GEOMETRY),
        row(&[Op::EmitStreamVertex, Op::EndStreamPrimitive], WORD, Void, &[Count(0, 0)]).only(Stages::GEOMETRY),
    ]),
    Group(Some(F::InterfaceLayouts), &[varyings(Stages::VERTEX.or(Stages::GEOMETRY))]),
    Group(Some(F::InterfaceBlocks), &[varyings(FRAGMENT), action(vertex_block).only(Stages::TESSELLATION.or(Stages::GEOMETRY))]),
    Group(Some(F::Interpolation), &[varyings(FRAGMENT), action(interpolate).only(FRAGMENT).with(&[F::VectorLibrary])]),
    Group(Some(F::Derivatives), &[DERIVATIVES.only(FRAGMENT)]),
    Group(Some(F::ComputeDerivatives), &[DERIVATIVES.only(Stages::DERIVING)]),
    Group(Some(F::Kills), &[custom(&[Op::DemoteToHelperInvocation], demote).only(FRAGMENT), custom(&[Op::IsHelperInvocationEXT], demote).only(FRAGMENT).loose()]),
    Group(Some(F::RayExtensions), &[action(|g| built_in(g, F::RayExtensions)).only(Stages::HITS.or(Stages::MISS)), TRACE]),
    Group(Some(F::RayTracing), &[
        TRACE,
        row(&[Op::ExecuteCallableKHR], WORD, Void, &[Count(0, 3), Made(|g| ray_variable(g, StorageClass::CallableDataKHR).into())]).only(CALLERS),
        row(&[Op::ReportIntersectionKHR], WORD, ONE_BOOL, &[FLOAT, Count(0, 127)]).only(Stages::INTERSECTION),
        action(|g| ray_data(g, StorageClass::IncomingRayPayloadKHR)).only(Stages::ANY_HIT.or(Stages::CLOSEST_HIT).or(Stages::MISS)),
        action(|g| ray_data(g, StorageClass::HitAttributeKHR)).only(Stages::HITS),
        action(|g| ray_data(g, StorageClass::IncomingCallableDataKHR)).only(Stages::CALLABLE),
        // These change when a ray is traced, so a compiler must treat them as volatile.
        action(|g| built_in(g, F::Subgroups)).only(Stages::RAYS).with(&[F::BuiltIns, F::Subgroups]),
        action(shader_record).only(Stages::RAYS),
    ]),
];

fn built_in(g: &mut Generator<'_>, feature: F) {
    if let Some(variable) = g.any_built_in(feature) {
        g.touch(variable);
    }
}

fn varying(g: &mut Generator<'_>) {
    let direction = g.choices.pick(&[Access::Read, Access::Read, Access::Write]);
    touch_varying(g, direction);
}

fn touch_varying(g: &mut Generator<'_>, direction: Access) {
    if let Some(variable) = g.any_varying(direction) {
        g.touch(variable);
    }
}

fn vertex_block(g: &mut Generator<'_>) {
    let is_output = g.stage.is(Stages::CONTROL) && g.choices.one_in(2);
    let block = g.vertex_block(if is_output {
        Access::Write
    } else {
        Access::Read
    });
    g.touch(block);
}

fn per_vertex_input(g: &mut Generator<'_>) {
    if g.choices.takes(Term::of(Decoration::PerVertexKHR))
        && let Some(input) = g.interpolant(true)
    {
        g.touch(input);
    }
}

fn task_payload(g: &mut Generator<'_>) {
    let payload = g.task_payload();
    g.touch(payload);
}

fn interpolate(g: &mut Generator<'_>) {
    let ops = [
        GlslOp::InterpolateAtCentroid,
        GlslOp::InterpolateAtSample,
        GlslOp::InterpolateAtOffset,
    ];
    let Some(op) = g.choices.term_among(ops.into_iter(), Term::from) else {
        return;
    };
    let Some(input) = g.interpolant(false) else {
        return;
    };
    let input = g.descend(input);
    let mut operands = operands![input];
    match op {
        GlslOp::InterpolateAtSample => operands.push(g.number_value(U32, 1).into()),
        GlslOp::InterpolateAtOffset => operands.push(g.number_value(F32, 2).into()),
        _ => {}
    }
    let ty = g.types.target(input.ty).1;
    g.extended(ExtSet::Glsl, op.0, Some(ty), operands);
}

fn demote(g: &mut Generator<'_>, op: Op) {
    // Seldom, so that the other ways to end a fragment are also tried alone.
    if !g.choices.one_in(6) {
        return;
    }
    if op == Op::IsHelperInvocationEXT {
        let bool = g.bool();
        g.result(op, bool, Operands::new());
    } else {
        g.effect(op, Operands::new());
    }
}

/// An acceleration structure.
pub(super) fn scene(g: &mut Generator<'_>) -> Value {
    let (ty, op) = (
        g.handle(Op::TypeAccelerationStructureKHR),
        Op::ConvertUToAccelerationStructureKHR,
    );
    if g.wants(F::RayExtensions, 3) && g.choices.takes(op) {
        let address = g.number_value(U32, 2);
        return g.op(op, ty, operands![address]);
    }
    g.descriptor(ty, None)
}

pub(super) fn ray_flags(g: &mut Generator<'_>) -> Value {
    let mut flags = g.choices.pick(&[
        RayFlags::NoneKHR,
        RayFlags::OpaqueKHR,
        RayFlags::TerminateOnFirstHitKHR,
    ]);
    if g.wants(F::RayExtensions, 2) {
        g.need(Capability::RayTraversalPrimitiveCullingKHR);
        flags |= g
            .choices
            .pick(&[RayFlags::SkipAABBsKHR, RayFlags::SkipTrianglesKHR]);
    }
    g.uint_constant(flags.0)
}

fn ray_variable(g: &mut Generator<'_>, storage: StorageClass) -> Value {
    let is_fixed = storage == StorageClass::HitAttributeKHR && !g.stage.is(Stages::INTERSECTION);
    g.sole_global(storage, |g| {
        let number = g.number(F32, 2);
        let ty = if g.wants(F::Structs, 2) {
            g.structure(&[number, number])
        } else {
            number
        };
        g.global(
            storage,
            ty,
            None,
            if is_fixed {
                Access::Read
            } else {
                Access::ReadWrite
            },
        )
    })
}

fn ray_data(g: &mut Generator<'_>, storage: StorageClass) {
    let variable = ray_variable(g, storage);
    g.touch(variable);
}

fn shader_record(g: &mut Generator<'_>) {
    let record = g.sole_global(StorageClass::ShaderRecordBufferKHR, |g| {
        g.any_buffer(Buffer::ShaderRecord)
    });
    g.touch(record);
}
