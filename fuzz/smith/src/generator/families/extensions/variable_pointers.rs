//! Logical pointers that are chosen, stepped, kept in variables and returned (SPV_KHR_variable_pointers).

use spvtrip_codec::spec::{Capability, Op, StorageClass};
use spvtrip_codec::{Constant, Flow, Version};

use super::any_of;
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::{Group, action};
use crate::generator::observe::WORDS;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Role;
use crate::generator::variables::Buffer;

/// The length of an array that pointers step through.
const LENGTH: u32 = 4;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::VariablePointers), &[
        action(|g| any_of(g, &[Op::Select], choose)),
        action(through_variable),
        action(through_call).with(&[F::Calls, F::PointerParameters]),
    ]),
    Group(Some(F::PointerSteps), &[action(|g| any_of(g, &[Op::PtrAccessChain], step))]),
];

/// Workgroup memory if the stage and the features allow it and the choice says so.
fn any_storage(g: &mut Generator<'_>) -> StorageClass {
    if g.stage.has_workgroups() && g.has(F::Arrays) && g.wants(F::WorkgroupMemory, 2) {
        g.need(Capability::VariablePointers);
        StorageClass::Workgroup
    } else {
        g.need(Capability::VariablePointersStorageBuffer);
        StorageClass::StorageBuffer
    }
}

/// A pointer to a word. All that it gives for one storage class are into one variable.
fn any_word(g: &mut Generator<'_>, storage: StorageClass) -> Value {
    if storage == StorageClass::StorageBuffer {
        let index = g.choices.below(WORDS);
        return g.word(index);
    }
    let uint = g.uint();
    let words = g.array(uint, LENGTH);
    let (variable, _) = g.shared_global(storage, words, Access::ReadWrite);
    g.descend_to_scalar(variable)
}

fn choose(g: &mut Generator<'_>, op: Op) {
    let storage = any_storage(g);
    let (first, condition) = (any_word(g, storage), g.comparison());
    let is_null = g.choices.one_in(4);
    let second = match is_null {
        true => g.declare_constant(first.ty, Constant::Null),
        false => any_word(g, storage),
    };
    let chosen = g.op(op, first.ty, operands![condition, first, second]);
    if is_null && g.since(Version::V1_4) && g.choices.takes(Op::PtrEqual) {
        let bool = g.bool();
        g.result(Op::PtrEqual, bool, operands![chosen, second]);
    } else {
        g.touch(chosen.with(Access::ReadWrite));
    }
}

fn through_variable(g: &mut Generator<'_>) {
    let storage = any_storage(g);
    let pointer = any_word(g, storage);
    let variable = match g.wants(F::GlobalVariables, 3) {
        true => g.variable_for(Role::PointerSlot(pointer.ty), |g| {
            g.bare_global(StorageClass::Private, pointer.ty, None)
        }),
        false => g.bare_local(pointer.ty, None),
    };
    g.effect(Op::Store, operands![variable, pointer]);
    let loaded = g.op(Op::Load, pointer.ty, operands![variable]);
    g.touch(loaded.with(Access::ReadWrite));
}

/// Calls a function that accesses what its argument points to, and gives the pointer back.
fn through_call(g: &mut Generator<'_>) {
    let storage = any_storage(g);
    let argument = any_word(g, storage);
    let outer = g.begin_function(Some(argument.ty));
    let parameter = g.add_parameter(argument.ty, Access::ReadWrite);
    g.write_to(parameter);
    g.end_block(Flow::ReturnValue(parameter.id), None, &[]);
    let function = g.end_function(outer).id();
    let returned = g.op(Op::FunctionCall, argument.ty, operands![function, argument]);
    g.touch(returned.with(Access::ReadWrite));
}

/// Steps from an element of an array to another, once or twice, and perhaps on into that.
fn step(g: &mut Generator<'_>, op: Op) {
    let (storage, zero) = (any_storage(g), g.uint_constant(0));
    let rules = Buffer::Storage.rules();
    // The variable's value has the type of the pointers that step through it.
    let variable = g.variable_for(Role::Stepped(storage), |g| {
        if storage == StorageClass::Workgroup {
            let element = g.any_stored_number();
            let ty = g.array(element, LENGTH);
            let variable = g.global(storage, ty, None, Access::ReadWrite);
            return Value::new(variable.id, g.pointer(storage, element));
        }
        let mut element = g.any_laid_out(rules, 0);
        if g.wants(F::Structs, 3) {
            element = g.lay_out_struct(rules, &[element, element]);
        }
        let array = g.lay_out_array(rules, element, Some(LENGTH));
        let variable = g.writable_buffer(Buffer::Storage, &[array]);
        Value::new(
            variable.id,
            g.strided_pointer(storage, Some(element.ty), array.size / LENGTH),
        )
    });
    let (ty, mut chain) = (variable.ty, operands![variable, zero]);
    chain.extend((storage == StorageClass::StorageBuffer).then_some(zero.into()));
    let first = g.op(Op::AccessChain, ty, chain);
    let mut pointer = first;
    if g.choices.one_in(2) {
        let index = g.index(1, LENGTH / 2);
        pointer = g.op(op, ty, operands![pointer, index]);
        if g.since(Version::V1_4) && g.choices.one_in(2) && g.choices.takes(Op::PtrDiff) {
            let uint = g.uint();
            g.result(Op::PtrDiff, uint, operands![pointer, first]);
        }
    }
    let (mut operands, mut ty) = (operands![pointer, g.index(1, LENGTH / 2)], ty);
    if g.choices.one_in(2) {
        let scalar = g.index_down(g.types.target(ty).1, &mut operands, |_| false);
        if operands.len() > 2 {
            ty = g.pointer(storage, scalar);
        }
    }
    let pointer = g.op(op, ty, operands);
    g.touch(pointer.with(Access::ReadWrite));
}
