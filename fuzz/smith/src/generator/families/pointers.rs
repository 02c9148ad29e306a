//! Pointers as values: physical ones in kernels and shaders, and variable pointers.

use spvtrip_codec::spec::{Capability, Decoration, Op, StorageClass};
use spvtrip_codec::{Text, Type};

use super::{Group, action, custom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::layout::{Laid, Rules};
use crate::generator::observe::WORDS;
use crate::generator::scope::{Access, Value};
use crate::generator::types::{Scalar, Ty, U32};

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::BufferAddresses), &[action(buffer_address).loose()]),
    Group(Some(F::VariablePointers), &[custom(&[Op::PtrEqual, Op::PtrNotEqual], compare)]),
    Group(Some(F::PointerCasts), &[
        custom(&[Op::ConvertPtrToU, Op::ConvertUToPtr], through_integer),
        custom(&[Op::PtrEqual, Op::PtrNotEqual, Op::PtrDiff], compare),
        custom(&[Op::PtrAccessChain], step),
        custom(&[Op::SizeOf], size_of),
        custom(&[Op::TypeOpaque], opaque_pointer).with(&[F::Buffers]),
        action(cast_to_first_member),
    ]),
    Group(Some(F::UserSemantics), &[action(annotated_member), action(cast_to_first_member).with(&[F::PointerCasts])]),
    Group(Some(F::PointerCasts), &[action(cast_to_first_member).with(&[F::UserSemantics])]),
    Group(Some(F::GenericPointers), &[
        custom(&[Op::PtrCastToGeneric, Op::GenericCastToPtr, Op::GenericCastToPtrExplicit, Op::GenericPtrMemSemantics], generic),
    ]),
    Group(Some(F::ForwardPointers), &[action(linked_list)]),
    Group(Some(F::KernelAttributes), &[custom(&[Op::LifetimeStart], lifetime)]),
];

/// Accesses a block through an address. The block may point to its like.
fn buffer_address(g: &mut Generator<'_>) {
    let storage = StorageClass::PhysicalStorageBuffer;
    let known = g.recent_type(|types, value| {
        value.access != Access::None && types.target(value.ty).0 == storage
    });
    let ty = known.filter(|_| g.choices.one_in(2)).unwrap_or_else(|| {
        let rules = Rules::of(storage);
        let mut members = g.any_members(rules, 1);
        let (block, pointer) = if g.choices.one_in(2) {
            let pointer = g.forward_pointer(storage);
            members.push(Laid::scalar(pointer, 8));
            let block = g.close_cycle(
                pointer,
                &members.iter().map(|member| member.ty).collect::<Vec<_>>(),
            );
            (g.assign_offsets(rules, block, &members).ty, pointer)
        } else {
            let block = g.lay_out_struct(rules, &members).ty;
            (block, g.pointer(storage, block))
        };
        g.mark(block, Decoration::Block);
        pointer
    });
    let mut pointer = g.value(ty);
    if g.choices.one_in(3) {
        // A variable that holds such a pointer must say whether it is aliased.
        let (variable, aliasing) = (
            g.private_local(pointer),
            g.choices
                .pick(&[Decoration::AliasedPointer, Decoration::RestrictPointer]),
        );
        g.mark(variable, aliasing);
        pointer = g.load(variable);
    }
    g.touch(pointer);
}

fn two_words(g: &mut Generator<'_>) -> [Value; 2] {
    if !g.is_kernel() {
        g.need(Capability::VariablePointersStorageBuffer);
    }
    [(); 2].map(|()| {
        let index = g.choices.below(WORDS);
        g.word(index)
    })
}

fn compare(g: &mut Generator<'_>, op: Op) {
    let [a, b] = two_words(g);
    let ty = if op == Op::PtrDiff {
        g.uint()
    } else {
        g.bool()
    };
    g.result(op, ty, operands![a, b]);
}

fn through_integer(g: &mut Generator<'_>, op: Op) {
    // An address to convert back can only come from a pointer.
    if !g.choices.takes(Op::ConvertPtrToU) {
        return;
    }
    let pointer = g.any_pointer(Access::Read);
    let scalar = if g.has(F::Int64) {
        g.size_scalar()
    } else {
        U32
    };
    let ty = g.number(scalar, 1);
    let address = g.result(Op::ConvertPtrToU, ty, operands![pointer]);
    if op == Op::ConvertUToPtr {
        let again = g
            .op(op, pointer.ty, operands![address])
            .with(pointer.access);
        g.touch(again);
    }
}

fn step(g: &mut Generator<'_>, op: Op) {
    let (base, index) = (g.scratch_word(), g.index(1, WORDS));
    let word = g
        .op(op, base.ty, operands![base, index])
        .with(Access::ReadWrite);
    g.keep(word);
    g.touch(word);
}

fn size_of(g: &mut Generator<'_>, op: Op) {
    let (pointer, uint) = (g.any_pointer(Access::Read), g.uint());
    g.result(op, uint, operands![pointer]);
}

/// All that can be done with a pointer to a struct whose members are unknown is to pass it around.
fn opaque_pointer(g: &mut Generator<'_>, op: Op) {
    if !g.choices.takes(Op::ConvertPtrToU) {
        return;
    }
    let pointee = g.opaque(Type::Other {
        op,
        operands: Text::from("struct.hidden").operands().collect(),
    });
    let (ty, uint) = (g.pointer(StorageClass::CrossWorkgroup, pointee), g.uint());
    let pointer = g.parameter(ty);
    g.result(Op::ConvertPtrToU, uint, operands![pointer]);
}

/// A local struct, or if there can be none a number, and the type of its first member.
fn local_with_member(g: &mut Generator<'_>) -> (Value, Ty) {
    let ty = if g.has(F::Structs) {
        g.any_struct(0)
    } else {
        g.any_stored_number()
    };
    let first = if g.types.part_count(ty) > 0 {
        g.types.part(ty, 0)
    } else {
        ty
    };
    (g.local_variable(ty), first)
}

/// Compilers reach the first member of a struct by a cast, with no access chain.
fn cast_to_first_member(g: &mut Generator<'_>) {
    let (variable, first) = local_with_member(g);
    let ty = g.pointer(StorageClass::Function, first);
    if ty == variable.ty || !g.choices.takes(Op::Bitcast) {
        return g.touch(variable);
    }
    let member = g
        .op(Op::Bitcast, ty, operands![variable])
        .with(Access::ReadWrite);
    if g.has(F::UserSemantics) && !g.choices.one_in(4) {
        g.user_semantic(member);
    }
    g.touch(member);
}

/// A kernel's compiler annotates the pointer to a member, and not the member.
fn annotated_member(g: &mut Generator<'_>) {
    let (variable, _) = local_with_member(g);
    let member = g.descend(variable);
    if g.is_kernel() && member.id != variable.id && g.choices.one_in(3) {
        g.user_semantic(member);
    }
    g.touch(member);
}

fn generic(g: &mut Generator<'_>, op: Op) {
    if !g.choices.takes(Op::PtrCastToGeneric) {
        return;
    }
    let specific = if g.choices.one_in(2) {
        local_with_member(g).0
    } else {
        g.scratch_word()
    };
    let (generic, storage) = (g.cast_to_generic(specific), g.types.target(specific.ty).0);
    let pointer = match op {
        Op::GenericCastToPtr => g.op(op, specific.ty, operands![generic]),
        Op::GenericCastToPtrExplicit => g.op(op, specific.ty, operands![generic, storage]),
        Op::GenericPtrMemSemantics => {
            let uint = g.uint();
            g.result(op, uint, operands![generic]);
            generic
        }
        _ => generic,
    };
    g.touch(pointer.with(Access::ReadWrite));
}

/// A struct that points to its like, directly or through an array, as an argument of the kernel.
fn linked_list(g: &mut Generator<'_>) {
    let ty = g.stage.list.unwrap_or_else(|| {
        let (payload, pointer) = (
            g.any_stored_number(),
            g.forward_pointer(StorageClass::CrossWorkgroup),
        );
        let next = if g.wants(F::Arrays, 3) {
            g.array(pointer, 2)
        } else {
            pointer
        };
        g.close_cycle(pointer, &[payload, next]);
        pointer
    });
    g.stage.list = Some(ty);
    let list = g.parameter(ty);
    g.touch(list.with(Access::ReadWrite));
}

fn lifetime(g: &mut Generator<'_>, op: Op) {
    let scalar = g.any_scalar(|scalar| scalar != Scalar::Bool);
    let value = g.number_value(scalar, 1);
    let variable = g.bare_local(value.ty, None);
    g.effect(op, operands![variable, 0]);
    g.store(variable, value);
    g.read_from(variable);
    if g.choices.takes(Op::LifetimeStop) {
        g.effect(Op::LifetimeStop, operands![variable, 0]);
    }
}
