//! Faults of single instructions: the module's own, or new ones among them.

use spvtrip_codec::spec::{
    AddressingModel, Capability, ImageOperands, MemoryAccess, MemorySemantics, Op, Scope,
    StorageClass,
};
use spvtrip_codec::{Constant, Id, Instruction, Operand, Rule, Type, Version};

use super::declarations::texture;
use crate::mutate::editor::{Edit, Editor};

pub(super) const WAYS: &[(Rule, Edit)] = &[
    (Rule::Layout, type_in_a_function),
    (Rule::UndefinedId, |editor| {
        let nothing = editor.id();
        replace_operand(editor, nothing)
    }),
    (Rule::ForwardReference, value_made_from_itself),
    (Rule::IdKind, |editor| {
        let ty = editor.uint_type();
        replace_operand(editor, ty)
    }),
    (Rule::IdKind, constant_as_a_type),
    (Rule::Version, weak_exchange_after_1_3),
    (Rule::VariablePlacement, late_variable),
    (Rule::MemoryAccess, access_of_another_type),
    (Rule::MemoryOperands, odd_alignment),
    (Rule::AccessChain, chain_that_misses),
    (Rule::LogicalPointer, selected_pointer),
    (Rule::Scope, |editor| {
        barrier(editor, Scope(99), MemorySemantics::Relaxed)
    }),
    (Rule::MemorySemantics, |editor| {
        barrier(
            editor,
            Scope::Workgroup,
            MemorySemantics::Acquire | MemorySemantics::Release,
        )
    }),
    (Rule::OperandType, |editor| {
        let truth = editor.boolean(true);
        replace_operand(editor, truth)
    }),
    (Rule::OperandType, opcode_for_other_numbers),
    (Rule::CompositeIndex, component_past_the_last),
    (Rule::ImageAccess, |editor| fetch(editor, 1, &[])),
    (Rule::ImageOperands, |editor| {
        let sample = editor.uint(0);
        fetch(editor, 2, &[ImageOperands::Sample.into(), sample.into()])
    }),
];

/// Whether it computes a number from numbers. Vendors' types may take the place of those.
fn is_arithmetic(op: Op) -> bool {
    (Op::SNegate..=Op::FMod).contains(&op) || (Op::ShiftRightLogical..=Op::Not).contains(&op)
}

/// Some arithmetic on scalars or vectors, which is added if the module has none.
fn arithmetic<'e>(editor: &'e mut Editor<'_, '_>) -> Option<&'e mut Instruction> {
    let own = editor
        .seek(|instruction| is_arithmetic(instruction.op))
        .and_then(|instruction| instruction.id.zip(instruction.ty));
    let id = match own {
        Some((id, ty)) if !matches!(editor.type_named(ty), Some(Type::Other { .. })) => id,
        _ => {
            let (ty, one) = (editor.uint_type(), editor.uint(1));
            editor.value(Op::IAdd, ty, [one, one])
        }
    };
    editor
        .block()
        .body
        .iter_mut()
        .find(|instruction| instruction.id == Some(id))
}

fn replace_operand(editor: &mut Editor<'_, '_>, new: Id) -> Option<()> {
    *arithmetic(editor)?.operands.last_mut()? = new.into();
    Some(())
}

fn value_made_from_itself(editor: &mut Editor<'_, '_>) -> Option<()> {
    let instruction = arithmetic(editor)?;
    instruction.operands[0] = instruction.id?.into();
    Some(())
}

fn opcode_for_other_numbers(editor: &mut Editor<'_, '_>) -> Option<()> {
    let instruction = arithmetic(editor)?;
    instruction.op = match instruction.op {
        Op::FNegate => Op::SNegate,
        Op::SNegate | Op::Not => Op::FNegate,
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod => Op::IAdd,
        _ => Op::FAdd,
    };
    Some(())
}

fn type_in_a_function(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (member, id) = (editor.uint_type(), Some(editor.id()));
    editor.insert(Instruction {
        id,
        ..Instruction::statement(Op::TypeStruct, [member])
    });
    Some(())
}

fn constant_as_a_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    let one = editor.uint(1);
    editor.value(Op::CopyObject, one, [one]);
    Some(())
}

fn weak_exchange_after_1_3(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, scope, zero) = (
        editor.uint_type(),
        editor.uint(Scope::Workgroup.0),
        editor.uint(0),
    );
    let variable = editor.local(ty);
    editor.value(
        Op::AtomicCompareExchangeWeak,
        ty,
        [variable, scope, zero, zero, zero, zero],
    );
    (editor.module.version > Version::V1_3).then_some(())
}

fn late_variable(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (pointee, storage) = (editor.uint_type(), StorageClass::Function);
    let ty = editor.ty(Type::Pointer { storage, pointee });
    editor.statement(Op::Nop, [0; 0]);
    editor.value(Op::Variable, ty, [storage]);
    Some(())
}

fn access_of_another_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (uint, pair, one) = (editor.uint_type(), editor.vector_type(2), editor.uint(1));
    let variable = editor.local(pair);
    match editor.below(3)? {
        0 => editor.statement(Op::Store, [variable, one]),
        1 => _ = editor.value(Op::Load, uint, [variable]),
        _ => {
            let other = editor.local(uint);
            editor.statement(Op::CopyMemory, [variable, other]);
        }
    }
    Some(())
}

fn odd_alignment(editor: &mut Editor<'_, '_>) -> Option<()> {
    let alignment = editor.one_of(&[12, 0, 3, u32::MAX])?;
    if editor
        .seek(|instruction| instruction.op == Op::Load)
        .is_none()
    {
        let ty = editor.uint_type();
        let variable = editor.local(ty);
        editor.value(Op::Load, ty, [variable]);
    }
    let load = editor.seek(|instruction| instruction.op == Op::Load)?;
    load.operands.truncate(1);
    load.operands
        .extend([MemoryAccess::Aligned.into(), Operand::Literal(alignment)]);
    Some(())
}

fn chain_that_misses(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (pointee, zero, one) = (editor.uint_type(), editor.uint(0), editor.uint(1));
    let ty = editor.ty(Type::Pointer {
        storage: StorageClass::Function,
        pointee,
    });
    let record = editor.new_type(Type::Struct {
        members: vec![pointee],
    });
    let variable = editor.local(record);
    // Past the last member, too few indexes, and too many.
    let indexes = editor.one_of(&[vec![one], vec![], vec![zero, zero]])?;
    editor.value(Op::AccessChain, ty, [variable].into_iter().chain(indexes));
    Some(())
}

fn selected_pointer(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (pointee, condition) = (editor.uint_type(), editor.boolean(true));
    let ty = editor.ty(Type::Pointer {
        storage: StorageClass::Function,
        pointee,
    });
    let variable = editor.local(pointee);
    editor.value(Op::Select, ty, [condition, variable, variable]);
    let is_logical = editor.module.addressing == AddressingModel::Logical;
    (is_logical && !editor.has(Capability::VariablePointersStorageBuffer)).then_some(())
}

fn barrier(editor: &mut Editor<'_, '_>, scope: Scope, order: MemorySemantics) -> Option<()> {
    let operands = [
        editor.uint(scope.0),
        editor.uint((order | MemorySemantics::WorkgroupMemory).0),
    ];
    editor.statement(Op::MemoryBarrier, operands);
    Some(())
}

fn component_past_the_last(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (uint, ty) = (editor.uint_type(), editor.vector_type(2));
    let pair = Operand::Id(editor.constant(ty, Constant::Null));
    match editor.below(2)? {
        0 => editor.value(Op::CompositeExtract, uint, [pair, 2.into()]),
        _ => editor.value(Op::VectorShuffle, ty, [pair, pair, 0.into(), 4.into()]),
    };
    Some(())
}

/// A fetch from a two-dimensional image with one sample, at a coordinate of `count` components.
fn fetch(editor: &mut Editor<'_, '_>, count: u32, extra: &[Operand]) -> Option<()> {
    let image = Type::Image(texture(editor));
    let (image, texel) = (editor.ty(image), editor.vector_type(4));
    let coordinate = if count == 1 {
        editor.uint_type()
    } else {
        editor.vector_type(count)
    };
    let operands = [
        editor.constant(image, Constant::Undef),
        editor.constant(coordinate, Constant::Null),
    ];
    editor.value(
        Op::ImageFetch,
        texel,
        operands.map(Operand::Id).iter().chain(extra).copied(),
    );
    Some(())
}
