//! Work that is done twice, or earlier or in more steps than it need be.

use spvtrip_codec::spec::{Class, Op, StorageClass};
use spvtrip_codec::{Instruction, Operand};

use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::types::Shape;

pub(super) const IDIOMS: &[Idiom] = &[
    idiom(again).times(2),
    idiom(again_in_an_arm).levels(1),
    idiom(load_store_load),
    idiom(chain_of_chains),
    idiom(chain_of_steps),
    idiom(needed_in_one_arm).levels(1),
];

const COMMUTATIVE: &[Op] = &[
    Op::IAdd,
    Op::IMul,
    Op::FAdd,
    Op::FMul,
    Op::BitwiseAnd,
    Op::BitwiseOr,
    Op::BitwiseXor,
    Op::IEqual,
    Op::LogicalAnd,
];

fn can_repeat(instruction: &Instruction) -> bool {
    use Class as C;
    let class = instruction.op.info().map(|info| info.class);
    matches!(
        class,
        Some(C::Arithmetic | C::Bit | C::Composite | C::Conversion | C::RelationalAndLogical)
    ) || matches!(instruction.op, Op::Load | Op::ExtInst)
}

/// Repeats the instruction that defines a value in scope, perhaps with other decorations.
fn again(g: &mut Generator<'_>) {
    g.pure_instruction();
    // Another invocation may be writing by now what a load has read.
    let is_alone = g.plan.invocations() == 1;
    let is_safe = |it: &Instruction| can_repeat(it) && (is_alone || it.op != Op::Load);
    let Some((value, instruction)) = g.find_definition().filter(|(_, it)| is_safe(it)) else {
        return;
    };
    let Instruction {
        op, mut operands, ..
    } = instruction;
    if COMMUTATIVE.contains(&op) && g.choices.one_in(3) {
        operands.reverse();
    }
    let twin = g.op(op, value.ty, operands);
    // What saturates or rounds only by a decoration is not the same without it, but is as defined.
    g.annotate_result(op, twin);
    g.conclude(twin);
}

fn again_in_an_arm(g: &mut Generator<'_>) {
    let (condition, a, b) = (g.comparison(), g.any_word(), g.any_word());
    let op = g.choices.pick(&[Op::IAdd, Op::IMul, Op::ISub]);
    let compute = |g: &mut Generator<'_>| {
        let (start, value) = (g.body.scope, g.op(op, a.ty, operands![a, b]));
        g.annotate_result(op, value);
        g.conclude(value);
        g.record(start);
    };
    if g.choices.one_in(2) {
        compute(g);
    }
    let has_else = g.choices.one_in(2);
    g.if_else(condition, has_else, |g, _| compute(g));
    compute(g);
}

/// The second load may not be replaced by the first if what comes between can write there.
fn load_store_load(g: &mut Generator<'_>) {
    let base = g.any_pointer(Access::Read);
    let place = g.descend(base);
    g.read_from(place);
    match g.choices.below(4) {
        0 => {}
        1 if g.has(F::Calls) => g.call(),
        _ if base.access == Access::ReadWrite => g.write_to(base),
        _ => g.instruction(),
    }
    g.read_from(place);
}

/// An access chain for each index.
fn chain_of_chains(g: &mut Generator<'_>) {
    let mut place = if g.choices.one_in(2) {
        g.any_pointer(Access::Read)
    } else {
        let ty = g.any_type();
        g.local_variable(ty)
    };
    loop {
        let (storage, ty) = g.types.target(place.ty);
        let count = g.types.part_count(ty);
        // A chain may also have no index at all.
        if count == 0 && g.choices.one_in(8) {
            place = g
                .op(Op::AccessChain, place.ty, operands![place])
                .with(place.access);
        }
        if count == 0 {
            return g.touch(place);
        }
        let number = g.choices.below(count);
        let index = match g.types.shape(ty) {
            Shape::Struct { .. } => g.uint_constant(number),
            _ => g.index(number, count),
        };
        let op = if g.wants(F::InBounds, 3) {
            Op::InBoundsAccessChain
        } else {
            Op::AccessChain
        };
        let ty = g.pointer(storage, g.types.part(ty, number));
        place = g.op(op, ty, operands![place, index]).with(place.access);
    }
}

/// Pointer arithmetic on the result of pointer arithmetic, which only a kernel has without more ado.
fn chain_of_steps(g: &mut Generator<'_>) {
    if !g.is_kernel() {
        return chain_of_chains(g);
    }
    let (mut place, mut left) = (g.word(0), 3);
    for _ in 0..2 {
        let (number, count) = (g.choices.below(2), 2.min(left));
        let index: Operand = g.index(number, count).into();
        place = g.op(
            Op::InBoundsPtrAccessChain,
            place.ty,
            operands![place, index],
        );
        left -= 1;
    }
    g.read_from(place);
}

/// A load of memory that nothing writes, before a selection of which only one arm uses it.
fn needed_in_one_arm(g: &mut Generator<'_>) {
    let value = match g.has(F::UniformBuffers) {
        true => g.uniform_word(),
        false => {
            let base = g.any_pointer(Access::Read);
            let place = g.descend_to_scalar(base);
            if g.types.target(place.ty).0 == StorageClass::Function {
                g.read_input()
            } else {
                g.load(place)
            }
        }
    };
    if g.choices.one_in(3) {
        g.instruction();
    }
    let (condition, user) = (g.comparison(), g.choices.one_in(2));
    let has_else = !user || g.choices.one_in(2);
    g.if_else(condition, has_else, |g, arm| use_in(g, value, arm == user));
}

fn use_in(g: &mut Generator<'_>, value: Value, is_used: bool) {
    let start = g.body.scope;
    if is_used {
        g.keep(value);
    }
    g.record(start);
}
