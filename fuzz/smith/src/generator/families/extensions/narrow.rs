//! Numbers that a shader can only store and convert: 8-bit floats, and 8- and 16-bit numbers
//! without the capabilities to compute with them.

use spvtrip_codec::spec::{Capability, Decoration, FPEncoding, Op};
use spvtrip_codec::{Constant, Number, Type};

use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::{Group, action};
use crate::generator::scope::{Access, Value};
use crate::generator::stage::{Role, Stages};
use crate::generator::types::{F32, Scalar, Shape, U32};
use crate::generator::variables::Buffer;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::NarrowStorage), &[action(in_buffer), action(in_interface).only(Stages::VERTEX.or(Stages::FRAGMENT))]),
    Group(Some(F::Float8), &[action(float8)]),
];

fn any_narrow(g: &mut Generator<'_>, width: u8) -> (Scalar, u8) {
    let scalar = match g.choices.below(3) {
        1 if g.has(F::SignedInts) => Scalar::Sint(width),
        2 if width == 16 => Scalar::Float(16),
        _ => Scalar::Uint(width),
    };
    (scalar, g.any_lanes())
}

/// Loads from `place` and widens, or narrows and stores there.
fn convert_through(g: &mut Generator<'_>, place: Value) {
    let narrow = g.types.target(place.ty).1;
    let (op, wide) = match g.types.number(narrow).expect("it points to a number") {
        (Scalar::Uint(_), lanes) => (Op::UConvert, g.number(U32, lanes)),
        (Scalar::Sint(_), lanes) => (Op::SConvert, g.number(Scalar::Sint(32), lanes)),
        (_, lanes) => (Op::FConvert, g.number(F32, lanes)),
    };
    if place.access == Access::Read || place.access == Access::ReadWrite && g.choices.one_in(2) {
        let value = g.op(Op::Load, narrow, operands![place]);
        g.result(op, wide, operands![value]);
    } else {
        let value = g.computed(wide);
        let value = g.op(op, narrow, operands![value]);
        g.effect(Op::Store, operands![place, value]);
    }
}

fn in_buffer(g: &mut Generator<'_>) {
    let (kind, access) = match g.wants(F::UniformBuffers, 3) {
        true => (Buffer::Uniform, Access::Read),
        false => (Buffer::Storage, Access::ReadWrite),
    };
    let rules = kind.rules();
    let buffer = g.variable_for(Role::Narrow(rules.storage), |g| {
        let members = [16, 8].map(|width| {
            let (scalar, lanes) = any_narrow(g, width);
            let number = g.lay_out_number(rules, scalar, lanes);
            match g.wants(F::Arrays, 3) {
                true => g.lay_out_array(rules, number, Some(3)),
                false => number,
            }
        });
        let count = g.choices.between(1, 2) as usize;
        let block = g.block(kind, &members[..count]);
        let variable = g.bare_global(rules.storage, block, None);
        g.bind(variable);
        variable
    });
    let (block, mut chain) = (g.types.target(buffer.ty).1, operands![buffer]);
    let number = g.index_down(block, &mut chain, |shape| {
        matches!(shape, Shape::Number(..))
    });
    let ty = g.pointer(rules.storage, number);
    let place = g.op(Op::AccessChain, ty, chain);
    convert_through(g, place.with(access));
}

fn in_interface(g: &mut Generator<'_>) {
    let direction = g.choices.pick(&[Access::Read, Access::Write]);
    if g.has_free_locations(direction) {
        g.need(Capability::StorageInputOutput16);
        let (scalar, lanes) = any_narrow(g, 16);
        let variable = g.bare_varying(scalar, lanes, direction);
        // A block's first value may get a name, which spirv-val 2025.3 takes for a use of a narrow one.
        let first = g.read_input();
        g.keep(first);
        convert_through(g, variable);
    }
}

fn float8(g: &mut Generator<'_>) {
    let encoding = g
        .choices
        .pick(&[FPEncoding::Float8E4M3EXT, FPEncoding::Float8E5M2EXT]);
    let scalar = g.opaque(Type::Float {
        width: 8,
        encoding: Some(encoding),
    });
    let lanes = g.any_lanes();
    let (wide, ty) = match lanes {
        1 => (g.number(F32, 1), scalar),
        _ => (
            g.number(F32, lanes),
            g.opaque(Type::Vector {
                component: scalar.0,
                count: lanes.into(),
            }),
        ),
    };
    let narrow = if lanes == 1 && g.choices.one_in(2) {
        let bits = Number::new(g.choices.byte().into(), 8, false);
        g.declare_constant(ty, Constant::Number(bits))
    } else {
        let value = g.value(wide);
        let narrow = g.op(Op::FConvert, ty, operands![value]);
        if g.choices.one_in(2) {
            g.mark_one_of(
                narrow,
                &[Decoration::SaturatedToLargestFloat8NormalConversionEXT],
            );
        }
        narrow
    };
    g.result(Op::FConvert, wide, operands![narrow]);
}
