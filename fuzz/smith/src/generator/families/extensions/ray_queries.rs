//! Ray queries (SPV_KHR_ray_query).

use spvtrip_codec::Operand;
use spvtrip_codec::spec::{Capability, Op, StorageClass};

use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::signature::Slot::{Count, Fixed, Made, Void};
use crate::generator::families::signature::{ONE_BOOL, ONE_WORD, Slot, WORD};
use crate::generator::families::stages::{ray_flags, scene};
use crate::generator::families::{Group, custom, row};
use crate::generator::scope::Value;
use crate::generator::stage::Role;
use crate::generator::types::F32;

const QUERY: Slot = Made(query);
/// The candidate intersection, or the committed one.
const WHICH: Slot = Count(0, 1);
const FLOAT: Slot = Fixed(F32, 1);
const POINT: Slot = Fixed(F32, 3);

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::RayQueries), &[
        row(&[Op::RayQueryProceedKHR, Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR], WORD, ONE_BOOL, &[QUERY]),
        row(&[Op::RayQueryConfirmIntersectionKHR, Op::RayQueryTerminateKHR], WORD, Void, &[QUERY]),
        row(&[Op::RayQueryGenerateIntersectionKHR], WORD, Void, &[QUERY, FLOAT]),
        row(&[Op::RayQueryGetRayTMinKHR], WORD, FLOAT, &[QUERY]),
        row(&[Op::RayQueryGetRayFlagsKHR], WORD, ONE_WORD, &[QUERY]),
        row(&[Op::RayQueryGetWorldRayDirectionKHR, Op::RayQueryGetWorldRayOriginKHR], WORD, POINT, &[QUERY]),
        row(&[Op::RayQueryGetIntersectionTypeKHR, Op::RayQueryGetIntersectionInstanceCustomIndexKHR, Op::RayQueryGetIntersectionInstanceIdKHR,
              Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR, Op::RayQueryGetIntersectionGeometryIndexKHR,
              Op::RayQueryGetIntersectionPrimitiveIndexKHR], WORD, ONE_WORD, &[QUERY, WHICH]),
        row(&[Op::RayQueryGetIntersectionTKHR], WORD, FLOAT, &[QUERY, WHICH]),
        row(&[Op::RayQueryGetIntersectionBarycentricsKHR], WORD, Fixed(F32, 2), &[QUERY, WHICH]),
        row(&[Op::RayQueryGetIntersectionFrontFaceKHR], WORD, ONE_BOOL, &[QUERY, WHICH]),
        row(&[Op::RayQueryGetIntersectionObjectRayDirectionKHR, Op::RayQueryGetIntersectionObjectRayOriginKHR], WORD, POINT, &[QUERY, WHICH]),
        custom(&[Op::RayQueryGetIntersectionObjectToWorldKHR, Op::RayQueryGetIntersectionWorldToObjectKHR], aggregate).with(&[F::Matrices]),
        custom(&[Op::RayQueryGetIntersectionTriangleVertexPositionsKHR], aggregate).with(&[F::RayExtensions]),
    ]),
];

/// A query that has been started on every path that leads here.
fn query(g: &mut Generator<'_>) -> Operand {
    g.need(Capability::RayQueryKHR);
    let ty = g.handle(Op::TypeRayQueryKHR);
    let is_private = g.wants(F::GlobalVariables, 3);
    let storage = if is_private {
        StorageClass::Private
    } else {
        StorageClass::Function
    };
    let pointer = g.pointer(storage, ty);
    if let Some(started) = g.find(|_, value| value.ty == pointer) {
        return started.into();
    }
    let variable = match is_private {
        true => g.variable_for(Role::RayQuery, |g| g.bare_global(storage, ty, None)),
        false => g.bare_local(ty, None),
    };
    let mut operands = operands![variable, scene(g), ray_flags(g), g.uint_constant(255)];
    operands.extend([3, 1, 3, 1].map(|lanes| g.number_value(F32, lanes).into()));
    g.effect(Op::RayQueryInitializeKHR, operands);
    let bool = g.bool();
    g.result(Op::RayQueryProceedKHR, bool, operands![variable]);
    // A query is never loaded or stored.
    g.keep(Value::new(variable.id, pointer)).into()
}

/// A transform, or the corners of a triangle.
fn aggregate(g: &mut Generator<'_>, op: Op) {
    let ty = if op == Op::RayQueryGetIntersectionTriangleVertexPositionsKHR {
        let point = g.number(F32, 3);
        g.array(point, 3)
    } else {
        g.matrix(F32, 3, 4)
    };
    let which = g.choices.below(2);
    let operands = operands![query(g), g.uint_constant(which)];
    g.result(op, ty, operands);
}
