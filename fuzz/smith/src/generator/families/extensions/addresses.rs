//! Buffer addresses of scalars, vectors and arrays, as HLSL's and Slang's pointers are compiled.

use spvtrip_codec::spec::{Decoration, Op, StorageClass};

use super::any_of;
use crate::generator::Generator;
use crate::generator::families::{Group, action};
use crate::generator::layout::{Laid, Rules};
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Role;
use crate::generator::types::{Scalar, Ty, U32};
use crate::generator::variables::Buffer;
use crate::{Feature as F, Term};

const FAR: StorageClass = StorageClass::PhysicalStorageBuffer;
const LONG: Scalar = Scalar::Uint(64);

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::PlainAddresses), &[
        action(one_pointer),
        // Twice, since it is what shows a wrong guess about aliasing.
        action(two_pointers),
        action(two_pointers),
        action(|g| any_of(g, &[Op::PtrAccessChain], step)).with(&[F::PointerSteps]),
    ]),
];

/// A scalar, a vector or an array of them.
fn any_pointee(g: &mut Generator<'_>) -> Laid {
    let number = g.any_laid_out(Rules::of(FAR), 0);
    if !g.wants(F::Arrays, 3) {
        return number;
    }
    let length = g.choices.between(1, 4);
    g.lay_out_array(Rules::of(FAR), number, Some(length))
}

/// An address that the host has put in a buffer: a 64-bit integer, or two words.
fn any_address(g: &mut Generator<'_>) -> Value {
    let buffer = g.variable_for(Role::Addresses, |g| {
        let rules = Buffer::Storage.rules();
        let mut members = vec![g.lay_out_number(rules, LONG, 1)];
        // A host that goes by types gives addresses only to 64-bit integers.
        if g.has(F::Vectors) && !g.plan.runnable {
            members.push(g.lay_out_number(rules, U32, 2));
        }
        let block = g.block(Buffer::Storage, &members);
        let variable = g.bare_global(rules.storage, block, None);
        g.bind(variable);
        variable
    });
    let (storage, block) = g.types.target(buffer.ty);
    let member = u32::from(g.choices.one_in(4)) % g.types.part_count(block);
    let (ty, index) = (g.types.part(block, member), g.uint_constant(member));
    let pointer = g.pointer(storage, ty);
    let place = g.op(Op::AccessChain, pointer, operands![buffer, index]);
    let address = g.load(place);
    if member > 0 || !g.choices.one_in(6) {
        return address;
    }
    // No type is aligned to more than this.
    let offset = g.splat(ty, 32);
    g.op(Op::IAdd, ty, operands![address, offset])
}

/// An opcode that makes a pointer of `address`.
fn any_cast(g: &mut Generator<'_>, address: Value) -> Op {
    let is_long = g.types.part_count(address.ty) == 0;
    let ops = [
        Op::Bitcast,
        Op::ConvertUToPtr,
        Op::ConvertUToPtr,
        Op::ConvertUToPtr,
    ];
    g.choices
        .term(if is_long { &ops } else { &ops[..1] }, Term::from)
}

fn pointer_to(g: &mut Generator<'_>, address: Value, ty: Ty) -> Value {
    let op = any_cast(g, address);
    g.op(op, ty, operands![address]).with(Access::ReadWrite)
}

fn one_pointer(g: &mut Generator<'_>) {
    let (pointee, address) = (any_pointee(g).ty, any_address(g));
    let ty = g.pointer(FAR, pointee);
    let mut pointer = pointer_to(g, address, ty);
    match g.choices.below(6) {
        2 => {
            let variable = g.private_local(pointer);
            g.mark(variable, Decoration::AliasedPointer);
            pointer = g.load(variable);
        }
        3 if g.choices.takes(Op::ConvertPtrToU) => {
            let long = g.number(LONG, 1);
            let again = g.op(Op::ConvertPtrToU, long, operands![pointer]);
            pointer = pointer_to(g, again, ty);
        }
        4 => {
            let again = g.op(Op::Bitcast, address.ty, operands![pointer]);
            pointer = pointer_to(g, again, ty);
        }
        5 if pointee != g.uint() && g.types.info(pointee).alignment >= 4 => {
            let uint = g.uint();
            let ty = g.pointer(FAR, uint);
            pointer = g
                .op(Op::Bitcast, ty, operands![pointer])
                .with(Access::ReadWrite);
        }
        _ => {}
    }
    g.touch(pointer);
}

/// Reads through one pointer what is then replaced through another, so the read must not be put off.
fn two_pointers(g: &mut Generator<'_>) {
    let (pointee, address) = (any_pointee(g).ty, any_address(g));
    let ty = g.pointer(FAR, pointee);
    let op = any_cast(g, address);
    let [reader, writer] =
        [(); 2].map(|()| g.op(op, ty, operands![address]).with(Access::ReadWrite));
    let place = g.descend(reader);
    let old = g.load(place);
    g.write_to(writer);
    g.keep(old);
    if g.choices.one_in(3) {
        g.read_from(reader);
    }
}

fn step(g: &mut Generator<'_>, op: Op) {
    let (pointee, address) = (any_pointee(g), any_address(g));
    let ty = g.strided_pointer(FAR, Some(pointee.ty), pointee.stride());
    let (base, index) = (pointer_to(g, address, ty), g.index(1, 4));
    let pointer = g.op(op, ty, operands![base, index]);
    g.touch(pointer.with(Access::ReadWrite));
}
