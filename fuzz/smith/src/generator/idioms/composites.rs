//! A composite that is made, goes through a few steps that each keep its type, and is taken apart.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Operands, Version};

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::types::{Handling, Shape, Ty};
use crate::generator::variables::Buffer;

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(|g| history(g, any_vector)).times(2),
    idiom(|g| history(g, |g| made(g, |g| g.any_struct(1)))).with(&[F::Structs]),
    idiom(|g| history(g, |g| made(g, |g| g.any_array(1)))).with(&[F::Arrays]),
    idiom(|g| history(g, |g| made(g, |g| g.any_matrix()))).with(&[F::Matrices]),
    idiom(|g| history(g, loaded)),
    idiom(local_copy).with(&[F::Arrays]),
    idiom(local_copy).with(&[F::Arrays, F::UniformBuffers]),
];

const STEPS: &[fn(&mut Generator<'_>, Value) -> Value] = &[
    insert,
    insert,
    insert_all,
    rebuild,
    through_variable,
    through_variable,
    shuffle,
    lanewise,
    copy,
    either,
];

fn any_vector(g: &mut Generator<'_>) -> Value {
    made(g, |g| {
        let (scalar, lanes) = (
            g.any_scalar(|scalar| scalar.is_int() || scalar.is_float()),
            g.any_vector_lanes(),
        );
        g.number(scalar, lanes)
    })
}

fn made(g: &mut Generator<'_>, any_type: fn(&mut Generator<'_>) -> Ty) -> Value {
    let ty = any_type(g);
    if g.allows(Op::CompositeConstruct) && g.choices.one_in(2) {
        g.construct(ty)
    } else {
        g.value(ty)
    }
}

/// A whole composite from a variable, without the layout that it may have had there.
fn loaded(g: &mut Generator<'_>) -> Value {
    let base = g.any_pointer(Access::Read);
    let place = g.descend(base);
    let ty = g.types.target(place.ty).1;
    if g.types.part_count(ty) == 0 || !g.types.is_data(ty) {
        return any_vector(g);
    }
    let value = g.load(place);
    plain(g, value).unwrap_or_else(|| any_vector(g))
}

fn plain(g: &mut Generator<'_>, value: Value) -> Option<Value> {
    if g.types.info(value.ty).handling == Handling::Plain {
        return Some(value);
    }
    if g.since(Version::V1_4) && g.allows(Op::CopyLogical) && g.choices.one_in(2) {
        let ty = g.without_layout(value.ty);
        return Some(g.op(Op::CopyLogical, ty, operands![value]));
    }
    g.allows(Op::CompositeConstruct).then(|| rebuilt(g, value))
}

fn history(g: &mut Generator<'_>, source: fn(&mut Generator<'_>) -> Value) {
    let mut value = source(g);
    for _ in 0..g.choices.below(5) {
        value = g.choices.pick(STEPS)(g, value);
    }
    // What is not extracted is dead.
    for _ in 0..g.choices.between(1, 2) {
        let (mut operands, depth) = (operands![value], g.choices.between(1, 3));
        let part = g.walk(value.ty, depth, &mut operands);
        let part = g.op(Op::CompositeExtract, part, operands);
        g.conclude(part);
    }
    if g.choices.one_in(4) {
        g.keep(value);
    }
}

fn extract(g: &mut Generator<'_>, value: Value, index: u32) -> Value {
    g.op(
        Op::CompositeExtract,
        g.types.part(value.ty, index),
        operands![value, index],
    )
}

fn insert(g: &mut Generator<'_>, value: Value) -> Value {
    let (mut operands, depth) = (operands![value], g.choices.between(1, 3));
    let part = g.walk(value.ty, depth, &mut operands);
    operands.insert(0, g.value(part).into());
    g.op(Op::CompositeInsert, value.ty, operands)
}

/// Moves each part into another composite, or replaces each.
fn insert_all(g: &mut Generator<'_>, value: Value) -> Value {
    let (count, moves) = (g.types.part_count(value.ty).min(4), g.choices.one_in(2));
    let mut whole = if moves { g.value(value.ty) } else { value };
    let first = if g.choices.one_in(3) {
        g.choices.below(count)
    } else {
        0
    };
    for index in (first..count).chain(0..first) {
        let part = if moves {
            extract(g, value, index)
        } else {
            g.value(g.types.part(value.ty, index))
        };
        whole = g.op(Op::CompositeInsert, value.ty, operands![part, whole, index]);
    }
    whole
}

/// The same value in a type without layout, put together from its parts.
fn rebuilt(g: &mut Generator<'_>, value: Value) -> Value {
    let parts = (0..g.types.part_count(value.ty)).map(|index| {
        let part = extract(g, value, index);
        if g.types.info(part.ty).handling == Handling::Plain {
            part
        } else {
            rebuilt(g, part)
        }
    });
    let parts: smallvec::SmallVec<[Value; 4]> = parts.collect();
    let ty = match g.types.shape(value.ty) {
        _ if g.types.info(value.ty).handling == Handling::Plain => value.ty,
        Shape::Array { length, .. } if parts.iter().all(|part| part.ty == parts[0].ty) => {
            g.array(parts[0].ty, length)
        }
        _ => g.structure(&Vec::from_iter(parts.iter().map(|part| part.ty))),
    };
    g.op(
        Op::CompositeConstruct,
        ty,
        parts.iter().map(|&part| part.into()).collect(),
    )
}

fn rebuild(g: &mut Generator<'_>, value: Value) -> Value {
    if !g.allows(Op::CompositeConstruct) {
        return insert_all(g, value);
    }
    let Some((scalar, lanes @ 3..=4)) = g.types.number(value.ty).filter(|_| g.choices.one_in(2))
    else {
        return rebuilt(g, value);
    };
    // A shorter vector, with a component before or after it.
    let (mut parts, lane) = (
        operands![g.number_value(scalar, lanes - 1)],
        g.choices.below(lanes.into()),
    );
    parts.insert(g.choices.below(2) as usize, extract(g, value, lane).into());
    g.op(Op::CompositeConstruct, value.ty, parts)
}

/// Stores it whole, changes and reads parts, and loads it whole.
fn through_variable(g: &mut Generator<'_>, value: Value) -> Value {
    if !g.fits_a_variable(value.ty) {
        return value;
    }
    let variable = g.private_local(value);
    g.annotate_variable(variable);
    (0..g.choices.below(3)).for_each(|_| g.touch(variable));
    g.load(variable)
}

fn shuffle(g: &mut Generator<'_>, value: Value) -> Value {
    let Some((scalar, lanes)) = g
        .types
        .number(value.ty)
        .filter(|_| g.allows(Op::VectorShuffle))
    else {
        return insert(g, value);
    };
    // Through a vector of any length, and back.
    [g.any_vector_lanes(), lanes]
        .into_iter()
        .fold(value, |value, length| {
            let other = match g.choices.below(3) {
                0 => value,
                1 => g.value(value.ty),
                _ => g.number_value(scalar, lanes),
            };
            let count = g.types.part_count(value.ty) + g.types.part_count(other.ty);
            let mut operands: Operands = operands![value, other];
            if g.choices.one_in(2) {
                operands.reverse();
            }
            operands.extend((0..length).map(|_| g.shuffle_component(count).into()));
            let ty = g.number(scalar, length);
            g.op(Op::VectorShuffle, ty, operands)
        })
}

fn lanewise(g: &mut Generator<'_>, value: Value) -> Value {
    match g.types.number(value.ty) {
        Some((scalar, _)) if scalar.is_int() => {
            let other = g.value(value.ty);
            g.combine(value, other)
        }
        _ => through_variable(g, value),
    }
}

fn copy(g: &mut Generator<'_>, value: Value) -> Value {
    match g.allows(Op::CopyObject) {
        true => g.op(Op::CopyObject, value.ty, operands![value]),
        false => insert(g, value),
    }
}

/// The value, or on some inputs the value with one part replaced.
fn either(g: &mut Generator<'_>, value: Value) -> Value {
    if !g.has_room(1) || !g.fits_a_variable(value.ty) {
        return insert(g, value);
    }
    let condition = g.comparison();
    g.choose(condition, value.ty, |g, arm| {
        if arm { insert(g, value) } else { value }
    })
}

/// An array is copied to a local variable that is then only read, as HLSL's compilers do with
/// every array that is passed or indexed.
fn local_copy(g: &mut Generator<'_>) {
    let source =
        if g.wants(F::UniformBuffers, 1) && g.stage.variables.len() <= g.stage.variable_limit {
            let rules = Buffer::Uniform.rules();
            let (element, length) = (g.any_laid_out(rules, 1), g.choices.between(1, 3));
            let array = g.lay_out_array(rules, element, Some(length));
            let (buffer, first) = (
                g.buffer(Buffer::Uniform, &[array], false),
                g.uint_constant(0),
            );
            let ty = g.pointer(rules.storage, array.ty);
            g.op(Op::AccessChain, ty, operands![buffer, first])
        } else {
            let ty = g.any_array(1);
            g.local_variable(ty)
        };
    let value = g.load(source);
    let Some(mut value) = plain(g, value) else {
        return;
    };
    if g.choices.one_in(4) {
        value = g.choices.pick(&[insert_all, copy, rebuild])(g, value);
    }
    let variable = g.private_local(value);
    g.annotate_variable(variable);
    // Then the source cannot stand in for the copy.
    if source.access == Access::ReadWrite && g.choices.one_in(3) {
        g.write_to(source);
    }
    (0..g.choices.between(1, 2)).for_each(|_| g.read_from(variable));
    if g.choices.one_in(3) {
        let again = g.load(variable);
        let second = g.private_local(again);
        g.touch(second);
        g.read_from(second);
    }
}
