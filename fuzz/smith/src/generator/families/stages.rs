//! The instructions and variables that belong to one stage.

use spvtrip_codec::spec::{Capability, ExtSet, GlslOp, Op, StorageClass};
use spvtrip_codec::{Operand, Operands};

use super::signature::Slot::{Count, Fixed, Made, T, Void};
use super::signature::{FLOAT32, ONE_BOOL, Slot, WORD};
use super::{Family, Group, action, custom, row};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::{F32, U32};
use crate::generator::variables::Buffer;

const FRAGMENT: Stages = Stages::FRAGMENT;
const CALLERS: Stages = Stages::TRACERS.or(Stages::CALLABLE);
const FLOAT: Slot = Fixed(F32, 1);
const POINT: Slot = Fixed(F32, 3);

const fn varyings(stages: Stages) -> Family {
    action(varying).only(stages)
}

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::BuiltIns), &[action(built_in)]),
    Group(Some(F::Vertex), &[varyings(Stages::VERTEX)]),
    Group(Some(F::Fragment), &[varyings(FRAGMENT)]),
    Group(Some(F::Tessellation), &[varyings(Stages::TESSELLATION)]),
    Group(Some(F::Geometry), &[
        varyings(Stages::GEOMETRY),
        row(&[Op::EmitVertex, Op::EndPrimitive], WORD, Void, &[]).only(Stages::GEOMETRY),
        row(&[Op::EmitStreamVertex, Op::EndStreamPrimitive], WORD, Void, &[Count(0, 0)]).only(Stages::GEOMETRY),
    ]),
    Group(Some(F::InterfaceLayouts), &[varyings(Stages::VERTEX.or(Stages::GEOMETRY))]),
    Group(Some(F::InterfaceBlocks), &[varyings(FRAGMENT)]),
    Group(Some(F::Interpolation), &[varyings(FRAGMENT), action(interpolate).only(FRAGMENT).with(&[F::VectorLibrary])]),
    Group(Some(F::Derivatives), &[
        row(&[Op::DPdx, Op::DPdy, Op::Fwidth, Op::DPdxFine, Op::DPdyFine, Op::FwidthFine, Op::DPdxCoarse, Op::DPdyCoarse,
              Op::FwidthCoarse], FLOAT32, T, &[T]).only(FRAGMENT),
    ]),
    Group(Some(F::Kills), &[custom(&[Op::DemoteToHelperInvocation], demote).only(FRAGMENT)]),
    Group(Some(F::RayTracing), &[
        row(&[Op::TraceRayKHR], WORD, Void, &[
            Made(scene), Count(0, 1), Count(255, 255), Count(0, 1), Count(0, 1), Count(0, 1), POINT, FLOAT, POINT, FLOAT,
            Made(|g| ray_variable(g, StorageClass::RayPayloadKHR).into()),
        ]).only(Stages::TRACERS),
        row(&[Op::ExecuteCallableKHR], WORD, Void, &[Count(0, 3), Made(|g| ray_variable(g, StorageClass::CallableDataKHR).into())]).only(CALLERS),
        row(&[Op::ReportIntersectionKHR], WORD, ONE_BOOL, &[FLOAT, Count(0, 127)]).only(Stages::INTERSECTION),
        action(|g| ray_data(g, StorageClass::IncomingRayPayloadKHR)).only(Stages::ANY_HIT.or(Stages::CLOSEST_HIT).or(Stages::MISS)),
        action(|g| ray_data(g, StorageClass::HitAttributeKHR)).only(Stages::HITS),
        action(|g| ray_data(g, StorageClass::IncomingCallableDataKHR)).only(Stages::CALLABLE),
        action(shader_record).only(Stages::RAYS),
    ]),
];

fn built_in(g: &mut Generator<'_>) {
    if let Some(variable) = g.any_built_in() {
        g.touch(variable);
    }
}

fn varying(g: &mut Generator<'_>) {
    let direction = g.choices.pick(&[Access::Read, Access::Read, Access::Write]);
    if let Some(variable) = g.any_varying(direction) {
        g.touch(variable);
    }
}

fn interpolate(g: &mut Generator<'_>) {
    let Some(input) = g.interpolant() else { return };
    let (op, operands) = match g.choices.below(3) {
        0 => (GlslOp::InterpolateAtCentroid, operands![input]),
        1 => (
            GlslOp::InterpolateAtSample,
            operands![input, g.number_value(U32, 1)],
        ),
        _ => (
            GlslOp::InterpolateAtOffset,
            operands![input, g.number_value(F32, 2)],
        ),
    };
    g.extended(
        ExtSet::Glsl,
        op.0,
        Some(g.types.target(input.ty).1),
        operands,
    );
}

fn demote(g: &mut Generator<'_>, op: Op) {
    // Seldom, so that the other ways to end a fragment are also tried alone.
    if g.choices.one_in(8) {
        g.need(Capability::DemoteToHelperInvocation);
        g.effect(op, Operands::new());
    }
}

fn scene(g: &mut Generator<'_>) -> Operand {
    let ty = g.handle(Op::TypeAccelerationStructureKHR);
    g.descriptor(ty, None).into()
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
