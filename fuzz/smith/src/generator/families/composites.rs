//! Vectors, matrices, arrays and structs as values.

use spvtrip_codec::spec::{ExtSet, GlslOp, Op};
use spvtrip_codec::{Operands, Version};

use super::{Group, action, custom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::stage::Stages;
use crate::generator::types::{Handling, Scalar, Shape, Ty};

const PARTS: &[Op] = &[Op::CompositeExtract, Op::CompositeInsert];

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::Vectors), &[custom(PARTS, |g, op| parts(g, op, any_vector))]),
    Group(Some(F::Constructs), &[custom(&[Op::CompositeConstruct], construct), action(concatenate)]),
    Group(Some(F::Arrays), &[custom(PARTS, |g, op| parts(g, op, |g| g.any_array(1)))]),
    Group(Some(F::Structs), &[custom(PARTS, |g, op| parts(g, op, |g| g.any_struct(1))), action(struct_variable)]),
    Group(Some(F::Shuffles), &[custom(&[Op::VectorShuffle], shuffle)]),
    Group(Some(F::DynamicIndices), &[custom(&[Op::VectorExtractDynamic, Op::VectorInsertDynamic], dynamic_lane)]),
    Group(Some(F::Copies), &[custom(&[Op::CopyObject, Op::CopyLogical], copy)]),
    Group(Some(F::Undef), &[custom(&[Op::Undef], undefined)]),
    Group(Some(F::Matrices), &[
        custom(PARTS, |g, op| parts(g, op, |g| g.any_matrix())),
        custom(&[Op::Transpose], product),
        custom(&[Op::MatrixTimesScalar, Op::MatrixTimesVector, Op::VectorTimesMatrix, Op::MatrixTimesMatrix, Op::OuterProduct], product).loose(),
        action(square_matrix).only(Stages::SHADERS).with(&[F::VectorLibrary]),
    ]),
];

fn any_vector(g: &mut Generator<'_>) -> Ty {
    let (scalar, lanes) = (g.any_scalar(|_| true), g.any_vector_lanes());
    g.number(scalar, lanes)
}

/// Takes a part out of a composite, or puts one in.
fn parts(g: &mut Generator<'_>, op: Op, any_type: fn(&mut Generator<'_>) -> Ty) {
    let recent =
        g.recent_type(|types, value| types.is_data(value.ty) && types.part_count(value.ty) > 0);
    let ty = recent
        .filter(|_| g.choices.one_in(2))
        .unwrap_or_else(|| any_type(g));

    let (mut operands, depth) = (operands![g.computed(ty)], g.choices.between(1, 3));
    let part = g.walk(ty, depth, &mut operands);
    if op == Op::CompositeExtract || g.types.info(part).handling != Handling::Plain {
        let op = Op::CompositeExtract;
        g.result(op, part, operands);
    } else {
        operands.insert(0, g.computed(part).into());
        g.result(op, ty, operands);
    }
}

fn construct(g: &mut Generator<'_>, _: Op) {
    let ty = Some(g.any_type())
        .filter(|&ty| g.types.part_count(ty) > 0)
        .unwrap_or_else(|| any_vector(g));
    let value = g.construct(ty);
    g.keep(value);
}

/// A vector can also be made of shorter vectors.
fn concatenate(g: &mut Generator<'_>) {
    let scalar = g.any_scalar(|_| true);
    let lanes = g.choices.pick(&[[2, 1], [1, 2], [2, 2], [3, 1]]);
    let (ty, [a, b]) = (
        g.number(scalar, lanes[0] + lanes[1]),
        lanes.map(|lanes| g.number_value(scalar, lanes)),
    );
    g.result(Op::CompositeConstruct, ty, operands![a, b]);
}

fn struct_variable(g: &mut Generator<'_>) {
    let ty = g.any_struct(1);
    let variable = g.local_variable(ty);
    g.touch(variable);
}

fn shuffle(g: &mut Generator<'_>, op: Op) {
    let (scalar, lanes) = (g.any_scalar(|_| true), g.any_vector_lanes());
    let other = if g.choices.one_in(3) {
        g.any_vector_lanes()
    } else {
        lanes
    };
    let (first, count) = (g.number(scalar, lanes), g.any_vector_lanes());
    let mut operands = operands![g.computed(first), g.number_value(scalar, other)];
    operands.extend((0..count).map(|_| g.shuffle_component((lanes + other).into()).into()));
    let ty = g.number(scalar, count);
    g.result(op, ty, operands);
}

fn dynamic_lane(g: &mut Generator<'_>, op: Op) {
    let ty = any_vector(g);
    let (vector, component, index) = (
        g.computed(ty),
        g.types.part(ty, 0),
        g.index(1, g.types.part_count(ty)),
    );
    if op == Op::VectorExtractDynamic {
        g.result(op, component, operands![vector, index]);
    } else {
        let value = g.value(component);
        g.result(op, ty, operands![vector, value, index]);
    }
}

fn copy(g: &mut Generator<'_>, op: Op) {
    let logical = (op == Op::CopyLogical && g.has(F::Structs) && g.since(Version::V1_4))
        .then(|| logical_copy(g));
    if logical.flatten().is_none() {
        let value = g.any_value();
        g.result(Op::CopyObject, value.ty, operands![value]);
    }
}

/// A copy of an aggregate to another type with the same parts.
fn logical_copy(g: &mut Generator<'_>) -> Option<Value> {
    let is_aggregate = |shape| matches!(shape, Shape::Struct { .. } | Shape::Array { .. });
    let value =
        g.find(|types, value| types.is_data(value.ty) && is_aggregate(types.shape(value.ty)))?;
    let ty = g.without_layout(value.ty);
    (ty != value.ty).then(|| g.result(Op::CopyLogical, ty, operands![value]))
}

fn undefined(g: &mut Generator<'_>, op: Op) {
    let ty = g.any_type();
    g.result(op, ty, Operands::new());
}

fn product(g: &mut Generator<'_>, op: Op) {
    let scalar = g.any_scalar(Scalar::is_float);
    let [m, n, k] = [(); 3].map(|()| g.choices.pick(&[2, 3, 4]));
    // Each as rows and columns, where a vector has one column.
    let (result, operands): (_, &[(u8, u8)]) = match op {
        Op::Transpose => ((n, m), &[(m, n)]),
        Op::MatrixTimesScalar => ((m, n), &[(m, n), (1, 1)]),
        Op::MatrixTimesVector => ((m, 1), &[(m, n), (n, 1)]),
        Op::VectorTimesMatrix => ((n, 1), &[(m, 1), (m, n)]),
        Op::MatrixTimesMatrix => ((m, k), &[(m, n), (n, k)]),
        _ => ((m, n), &[(m, 1), (n, 1)]),
    };
    let type_of = |g: &mut Generator<'_>, (rows, columns)| {
        if columns == 1 {
            g.number(scalar, rows)
        } else {
            g.matrix(scalar, rows, columns)
        }
    };
    let operands = operands.iter().map(|&size| {
        let ty = type_of(g, size);
        g.value(ty).into()
    });
    let (operands, ty) = (operands.collect(), type_of(g, result));
    g.result(op, ty, operands);
}

fn square_matrix(g: &mut Generator<'_>) {
    let (scalar, size) = (g.any_scalar(Scalar::is_float), g.choices.pick(&[2, 3, 4]));
    let (ty, component) = (g.matrix(scalar, size, size), g.number(scalar, 1));
    let (op, result) = g.choices.pick(&[
        (GlslOp::Determinant, component),
        (GlslOp::MatrixInverse, ty),
    ]);
    let matrix = g.value(ty);
    g.extended(ExtSet::Glsl, op.0, Some(result), operands![matrix]);
}
