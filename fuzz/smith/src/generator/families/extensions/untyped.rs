//! Untyped pointers (SPV_KHR_untyped_pointers): each access says what type it takes the memory for.

use spvtrip_codec::spec::{Capability, MemoryAccess, Op, StorageClass};
use spvtrip_codec::{Declaration, Instruction, Operands};

use super::any_of;
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::synchronization::{ATOMICS, atomic_of};
use crate::generator::families::{Group, action};
use crate::generator::observe::WORDS;
use crate::generator::scope::Value;
use crate::generator::stage::{Role, Stages};
use crate::generator::types::{Handling, Shape, Ty, U32};
use crate::generator::variables::Buffer;

const CHAINS: &[Op] = &[Op::UntypedAccessChainKHR, Op::UntypedInBoundsAccessChainKHR];
const STEPS: &[Op] = &[
    Op::UntypedPtrAccessChainKHR,
    Op::UntypedInBoundsPtrAccessChainKHR,
];

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::UntypedPointers), &[
        action(|g| any_of(g, CHAINS, into_buffer)).only(Stages::SHADERS),
        action(|g| any_of(g, &STEPS[..1], step_in_buffer)).only(Stages::SHADERS).with(&[F::PointerSteps]),
        action(|g| any_of(g, CHAINS, into_local)).only(Stages::KERNEL),
        action(|g| any_of(g, STEPS, step_in_argument)).only(Stages::KERNEL),
    ]),
];

/// An untyped buffer. Its value has the type of its block, since its own type does not tell that.
fn buffer(g: &mut Generator<'_>, kind: Buffer) -> Value {
    let (rules, storage) = (kind.rules(), kind.rules().storage);
    g.variable_for(Role::Untyped(storage), |g| {
        let members = match kind == Buffer::Storage && g.wants(F::RuntimeArrays, 2) {
            true => g.any_open_members(rules),
            false => g.any_members(rules, 2),
        };
        let (block, ty, id) = (
            g.block(kind, &members),
            g.untyped_pointer(storage),
            g.builder.id(),
        );
        g.builder.declare(Declaration::Other {
            op: Op::UntypedVariableKHR,
            ty: Some(ty.0),
            id: Some(id),
            operands: operands![storage, block.0],
        });
        g.list_in_interface(id, storage);
        g.bind(Value::new(id, ty));
        Value::new(id, block)
    })
}

/// A pointer to a number in what `base` points to, if that is taken for a `whole`, and the number's type.
fn chain(
    g: &mut Generator<'_>,
    op: Op,
    storage: StorageClass,
    base: Value,
    whole: Ty,
) -> (Value, Ty) {
    let mut operands = operands![whole.0, base];
    let number = g.index_down(whole, &mut operands, |shape| {
        matches!(shape, Shape::Number(..))
    });
    let ty = g.untyped_pointer(storage);
    (g.op(op, ty, operands), number)
}

/// Reads or writes a `ty` through `pointer`, in one of the ways that there are.
fn access(g: &mut Generator<'_>, pointer: Value, ty: Ty, is_shared_and_writable: bool) {
    match g.choices.below(4) {
        1 if is_shared_and_writable => {
            let value = g.value(ty);
            g.effect(Op::Store, operands![pointer, value]);
        }
        2 if is_shared_and_writable
            && g.has(F::Atomics)
            && g.types.number(ty) == Some((U32, 1)) =>
        {
            any_of(g, ATOMICS, |g, op| atomic_of(g, op, pointer, ty));
        }
        3 if g.has(F::MemoryCopies) && g.choices.takes(Op::CopyMemory) => {
            let copy = g.bare_local(ty, None);
            g.effect(Op::CopyMemory, operands![copy, pointer]);
            g.keep(copy);
        }
        _ => {
            let mut operands = operands![pointer];
            if g.wants(F::MemoryOperands, 3) {
                let alignment = u32::from(g.types.info(ty).alignment);
                operands.extend(operands![MemoryAccess::Aligned, alignment]);
            }
            g.result(Op::Load, ty, operands);
        }
    }
}

fn into_buffer(g: &mut Generator<'_>, op: Op) {
    let kind = match g.wants(F::UniformBuffers, 4) {
        true => Buffer::Uniform,
        false => Buffer::Storage,
    };
    let (storage, variable) = (kind.rules().storage, buffer(g, kind));
    let is_open = g.types.info(variable.ty).handling == Handling::Sealed;
    if is_open && g.choices.one_in(3) && g.choices.takes(Op::UntypedArrayLengthKHR) {
        let (uint, last) = (g.uint(), g.types.part_count(variable.ty) - 1);
        g.result(
            Op::UntypedArrayLengthKHR,
            uint,
            operands![variable.ty.0, variable, last],
        );
    }
    let results = g
        .results
        .filter(|it| g.types.target(it.ty).0 == storage && kind == Buffer::Storage);
    // The buffer may be taken for another block, and a typed pointer may be the base.
    let (base, whole) = match (results, g.choices.below(4)) {
        (Some(results), 2) => (variable, g.types.target(results.ty).1),
        (Some(results), 3) => (results, g.types.target(results.ty).1),
        _ => (variable, variable.ty),
    };
    let (pointer, ty) = chain(g, op, storage, base, whole);
    access(g, pointer, ty, kind == Buffer::Storage);
}

/// Takes a buffer for an array of words.
fn step_in_buffer(g: &mut Generator<'_>, op: Op) {
    g.need(Capability::VariablePointersStorageBuffer);
    let storage = StorageClass::StorageBuffer;
    let (variable, uint) = (buffer(g, Buffer::Storage), g.uint());
    let rules = Buffer::Storage.rules();
    let word = g.lay_out_number(rules, U32, 1);
    let words = g.lay_out_array(rules, word, Some(WORDS)).ty;
    let (ty, zero) = (g.strided_pointer(storage, None, 4), g.uint_constant(0));
    let first = g.op(
        Op::UntypedAccessChainKHR,
        ty,
        operands![words.0, variable, zero],
    );
    let index = g.index(1, WORDS);
    let pointer = g.op(op, ty, operands![uint.0, first, index]);
    access(g, pointer, uint, true);
}

fn into_local(g: &mut Generator<'_>, op: Op) {
    let storage = StorageClass::Function;
    let (whole, ty, id) = (g.any_type(), g.untyped_pointer(storage), g.builder.id());
    let operands: Operands = operands![storage, whole.0];
    let variable = Instruction::value(Op::UntypedVariableKHR, ty.0, id, operands);
    g.body.variables.push(variable);
    let (variable, value) = (Value::new(id, ty), g.value(whole));
    g.effect(Op::Store, operands![variable, value]);
    let (pointer, number) = chain(g, op, storage, variable, whole);
    access(g, pointer, number, false);
}

fn step_in_argument(g: &mut Generator<'_>, op: Op) {
    let (base, uint, index) = (g.scratch_word(), g.uint(), g.index(1, WORDS));
    let ty = g.untyped_pointer(StorageClass::CrossWorkgroup);
    let pointer = g.op(op, ty, operands![uint.0, base, index]);
    if g.choices.one_in(4) && g.choices.takes(Op::UntypedPrefetchKHR) {
        let bytes = g.uint_constant(4);
        g.effect(Op::UntypedPrefetchKHR, operands![pointer, bytes]);
    }
    access(g, pointer, uint, true);
}
