//! Edits of single instructions.

use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{Class, ExtSet, MemoryAccess, Op, OpInfo};
use spvtrip_codec::{Constant, Id, Instruction, Number, Operand, Type};

use super::editor::{Edit, Editor};

pub(super) const EDITS: &[Edit] = &[
    other_operand,
    other_opcode,
    edge_constant,
    other_extended_instruction,
    swap_operands,
    remove,
    through_memory,
    repeat,
    swap_with_next,
    memory_operand,
    through_composite,
];

/// Whether the verifier knows all that the opcode asks of its operands, so that it can vouch for
/// an edit of them.
fn is_computation(info: &OpInfo) -> bool {
    let is_known = matches!(
        info.class,
        Class::Arithmetic
            | Class::Bit
            | Class::RelationalAndLogical
            | Class::Conversion
            | Class::Composite
            | Class::Derivative
            | Class::Atomic
            | Class::NonUniform
    );
    is_known && info.availability.since.is_some()
}

fn takes_values(instruction: &Instruction) -> bool {
    matches!(
        instruction.op,
        Op::Load | Op::Store | Op::FunctionCall | Op::AccessChain
    ) || instruction.op.info().is_some_and(is_computation)
}

/// The values, with their types, that the instruction after the cursor can use.
fn available(editor: &mut Editor<'_, '_>) -> Vec<(Id, Id)> {
    let place = editor.cursor();
    let declarations = editor
        .module
        .globals
        .iter()
        .map(|global| &global.declaration);
    let mut values: Vec<_> = declarations
        .filter_map(|declaration| declaration.id().zip(declaration.result_type()))
        .collect();
    let function = &editor.module.functions[place.function];
    values.extend(function.params.iter().map(|param| (param.id, param.ty)));
    let dominators = Dominators::new(Cfg::new(function).branches());
    for n in std::iter::successors(Some(place.block), |&block| dominators.parent(block)) {
        let block = &function.blocks[n];
        let end = if n == place.block {
            place.position
        } else {
            block.body.len()
        };
        values.extend(block.params.iter().map(|param| (param.id, param.ty)));
        values.extend(
            block.body[..end]
                .iter()
                .filter_map(|instruction| instruction.id.zip(instruction.ty)),
        );
    }
    values
}

/// Replaces some operand with what `make` gives for it and its type, from before the instruction.
fn replace_operand(
    editor: &mut Editor<'_, '_>,
    make: impl FnOnce(&mut Editor<'_, '_>, Id, Id, &[(Id, Id)]) -> Option<Id>,
) -> Option<()> {
    let operands = editor.seek(takes_values)?.operands.clone();
    let values = available(editor);
    let typed = |(n, operand): (usize, &Operand)| {
        Some((n, *values.iter().find(|(id, _)| Some(*id) == operand.id())?))
    };
    let (n, (old, ty)) = editor.one_of(&Vec::from_iter(
        operands.iter().enumerate().filter_map(typed),
    ))?;
    let new = make(editor, old, ty, &values)?;
    let position = editor.cursor().position;
    editor.block().body[position].operands[n] = new.into();
    Some(())
}

fn other_operand(editor: &mut Editor<'_, '_>) -> Option<()> {
    replace_operand(editor, |editor, old, ty, values| {
        let others = values
            .iter()
            .filter(|&&(id, other)| other == ty && id != old);
        editor.one_of(&Vec::from_iter(others.map(|&(id, _)| id)))
    })
}

fn edge_constant(editor: &mut Editor<'_, '_>) -> Option<()> {
    replace_operand(editor, |editor, _, ty, _| {
        let (width, signed) = match *editor.type_named(ty)? {
            Type::Int {
                width: width @ 1..=64,
                signed,
            } => (width, signed),
            Type::Float {
                width: width @ 1..=64,
                ..
            } => (width, false),
            Type::Pointer { .. } => return None,
            _ => return Some(editor.constant(ty, Constant::Null)),
        };
        // As floats, these are zeros, subnormal numbers and NaNs.
        let top = 1 << (width - 1);
        let bits = editor.one_of(&[u64::MAX, 0, 1, top, top - 1, top + 1])?;
        Some(editor.constant(ty, Constant::Number(Number::new(bits, width, signed))))
    })
}

fn is_numeric(editor: &Editor<'_, '_>, ty: Id) -> Option<()> {
    let ty = editor.type_named(ty)?;
    matches!(
        ty,
        Type::Bool
            | Type::Int { .. }
            | Type::Float { .. }
            | Type::Vector { .. }
            | Type::Matrix { .. }
    )
    .then_some(())
}

fn through_memory(editor: &mut Editor<'_, '_>) -> Option<()> {
    replace_operand(editor, |editor, old, ty, _| {
        is_numeric(editor, ty)?;
        let variable = editor.local(ty);
        editor.statement(Op::Store, [variable, old]);
        Some(editor.value(Op::Load, ty, [variable]))
    })
}

fn through_composite(editor: &mut Editor<'_, '_>) -> Option<()> {
    replace_operand(editor, |editor, old, ty, _| {
        is_numeric(editor, ty)?;
        let pair = editor.new_type(Type::Struct {
            members: vec![ty, ty],
        });
        let both = editor.value(Op::CompositeConstruct, pair, [old, old]);
        let member = editor.one_of(&[0, 1])?;
        Some(editor.value(
            Op::CompositeExtract,
            ty,
            [both.into(), Operand::Literal(member)],
        ))
    })
}

fn other_opcode(editor: &mut Editor<'_, '_>) -> Option<()> {
    let old = editor
        .seek(|instruction| instruction.op.info().is_some_and(is_computation))?
        .op
        .info()?;
    // The specification lists an opcode next to those that take the same types.
    let is_kin = |info: &&OpInfo| {
        info.class == old.class
            && info.operands == old.operands
            && (1..=8).contains(&info.op.0.abs_diff(old.op.0))
    };
    let op = editor.one_of(&Vec::from_iter(
        Op::all().iter().filter(is_kin).map(|info| info.op),
    ))?;
    let position = editor.cursor().position;
    editor.block().body[position].op = op;
    Some(())
}

fn other_extended_instruction(editor: &mut Editor<'_, '_>) -> Option<()> {
    let is_math = |set: &ExtSet| matches!(set, ExtSet::Glsl | ExtSet::OpenCl);
    let (id, set) = editor
        .module
        .imports
        .iter()
        .find_map(|import| Some((import.id, import.set().filter(is_math)?)))?;
    let instruction = editor
        .seek(|instruction| instruction.op == Op::ExtInst && instruction.id_at(0) == Some(id))?;
    let old = set.instruction(instruction.operands.get(1)?.word())?;
    let kin = set
        .instructions()
        .iter()
        .filter(|info| info.operands == old.operands);
    let number = editor.one_of(&Vec::from_iter(kin.map(|info| info.number)))?;
    let position = editor.cursor().position;
    editor.block().body[position].operands[1] = number.into();
    Some(())
}

fn swap_operands(editor: &mut Editor<'_, '_>) -> Option<()> {
    let is_binary = |instruction: &Instruction| {
        takes_values(instruction) && instruction.ty.is_some() && instruction.id_at(1).is_some()
    };
    editor.seek(is_binary)?.operands.swap(0, 1);
    Some(())
}

fn remove(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.seek(|instruction| instruction.id.is_none())?;
    let position = editor.cursor().position;
    editor.block().body.remove(position);
    Some(())
}

fn repeat(editor: &mut Editor<'_, '_>) -> Option<()> {
    let mut copy = editor.seek(takes_values)?.clone();
    copy.id = copy.id.map(|_| editor.id());
    editor.insert(copy);
    Some(())
}

fn swap_with_next(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.seek(takes_values)?;
    let position = editor.cursor().position;
    editor
        .block()
        .body
        .get_mut(position..position + 2)?
        .reverse();
    Some(())
}

fn memory_operand(editor: &mut Editor<'_, '_>) -> Option<()> {
    let mask = editor.one_of(&[
        MemoryAccess::Volatile,
        MemoryAccess::None,
        MemoryAccess::Nontemporal,
        MemoryAccess::Aligned,
        MemoryAccess::Aligned | MemoryAccess::Volatile,
    ])?;
    let access = editor.seek(|instruction| {
        matches!(
            (instruction.op, instruction.operands.len()),
            (Op::Load, 1) | (Op::Store, 2)
        )
    })?;
    access.operands.push(mask.into());
    access.operands.extend(
        mask.contains(MemoryAccess::Aligned)
            .then_some(Operand::Literal(1)),
    );
    Some(())
}
