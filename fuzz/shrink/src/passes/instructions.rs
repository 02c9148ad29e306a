//! Passes over the instructions in blocks, and over their operands.

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{Op, Quantity, StorageClass};
use spvtrip_codec::{
    Constant, Declaration, Id, Instruction, Number, Operand, Operands, Type, Version,
};

use crate::draft::{Draft, Edits};
use crate::survey::Survey;

/// How many other values are tried in the place of each.
const ALTERNATIVES: usize = 4;

/// Deletes an instruction. Users come first, so that few of them need a constant in its place.
pub(super) fn delete<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, instruction) in survey.instructions().rev() {
        match instruction.id {
            Some(id) => edits.offer(id, move |draft| draft.remove(id)),
            None => edits.offer(instruction, move |draft| draft.delete(at)),
        }
    }
}

/// Replaces a value by one that it is computed from, by an earlier one, or by a constant.
pub(super) fn substitute<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let mut globals: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
    for declaration in survey
        .module
        .globals
        .iter()
        .map(|global| &global.declaration)
    {
        if let Some((id, ty)) = declaration.id().zip(declaration.result_type()) {
            globals.entry(ty).or_default().push(id);
        }
    }
    for function in &survey.module.functions {
        let mut earlier = globals.clone();
        function
            .params
            .iter()
            .for_each(|param| earlier.entry(param.ty).or_default().push(param.id));
        for block in &function.blocks {
            let params = block.params.iter().enumerate().map(|(at, param)| {
                let incoming = function
                    .blocks
                    .iter()
                    .map(|from| from.terminator.args_for(block.label));
                (
                    param.id,
                    param.ty,
                    incoming.filter_map(|args| args.get(at).copied()).collect(),
                )
            });
            let results = block
                .body
                .iter()
                .filter_map(|i| Some((i.id?, i.ty?, i.view().uses().collect())));
            for (id, ty, sources) in params.chain(results) {
                let earlier = earlier.entry(ty).or_default();
                if survey.is_used(id) {
                    replacements(survey, edits, id, sources, earlier);
                }
                earlier.push(id);
            }
        }
    }
}

fn replacements<'a>(
    survey: &'a Survey<'a>,
    edits: &mut Edits<'a>,
    id: Id,
    mut sources: Vec<Id>,
    earlier: &[Id],
) {
    let ty = survey.values[&id];
    sources.retain(|source| *source != id && survey.values.get(source) == Some(&ty));
    for other in sources
        .into_iter()
        .chain(earlier.iter().rev().take(ALTERNATIVES).copied())
    {
        edits.offer((id, other), move |draft| draft.replace(id, other));
    }
    edits.offer(id, move |draft| draft.remove(id));
    let other = match survey.types.get(&ty) {
        Some(Type::Bool) => vec![Constant::Bool(true), Constant::Bool(false)],
        Some(&&Type::Int { width, signed }) => {
            vec![Constant::Number(Number::new(1, width, signed))]
        }
        Some(
            Type::Vector { .. } | Type::Matrix { .. } | Type::Array { .. } | Type::Struct { .. },
        ) => {
            vec![Constant::Null]
        }
        _ => Vec::new(),
    };
    for value in other {
        edits.offer((id, value.clone()), move |draft| {
            let constant = draft.constant(ty, value.clone());
            draft.replace(id, constant);
        });
    }
}

/// Replaces a computed pointer by a variable of its own.
pub(super) fn variables<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, instruction) in survey.instructions().filter(|(_, i)| i.op != Op::Variable) {
        let Some((id, ty)) = instruction.id.zip(instruction.ty) else {
            continue;
        };
        if survey.is_used(id) && matches!(survey.type_of(id), Some(Type::Pointer { .. })) {
            edits.offer(id, move |draft| {
                let Some(variable) = variable_like(draft, at.block.function, ty) else {
                    return;
                };
                let base = instruction.id_at(0).into_iter();
                for annotation in base.flat_map(|base| survey.module.decorations.of(base)) {
                    draft.module.decorations.add(variable, annotation.clone());
                }
                draft.replace(id, variable);
            });
        }
    }
}

/// Declares a variable for use in `function`, if `ty` is a pointer type.
pub(super) fn variable_like(draft: &mut Draft<'_>, function: usize, ty: Id) -> Option<Id> {
    let &&Type::Pointer { storage, .. } = draft.survey.types.get(&ty)? else {
        return None;
    };
    if storage == StorageClass::Function {
        let id = draft.ids.next();
        let variable = Instruction::value(Op::Variable, ty, id, [storage]);
        draft.module.functions[function].blocks[0]
            .body
            .insert(0, variable);
        return Some(id);
    }
    let id = draft.declare(|id| Declaration::Variable {
        id,
        ty,
        storage,
        initializer: None,
    });
    if draft.module.version >= Version::V1_4
        || matches!(storage, StorageClass::Input | StorageClass::Output)
    {
        draft
            .module
            .entry_points
            .iter_mut()
            .for_each(|entry| entry.interface.push(id));
    }
    Some(id)
}

/// Removes optional operands and the bits of masks.
pub(super) fn operands<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, instruction) in survey.instructions() {
        let grammar = instruction.op.info().map_or(&[][..], |info| info.operands);
        let optional = grammar
            .iter()
            .position(|operand| operand.quantity == Quantity::Optional);
        if let Some(required) = optional.filter(|&required| required < instruction.operands.len()) {
            edits.offer(instruction, move |draft| {
                draft.instruction(at).operands.truncate(required)
            });
        }
        for (position, operand) in instruction.operands.iter().enumerate() {
            if let Operand::Enum(kind, bits) = *operand
                && kind.is_mask()
            {
                for bit in kind.enumerants_in(bits).flatten() {
                    edits.offer((instruction, position, bit.value), move |draft| {
                        without_bit(&mut draft.instruction(at).operands, position, bit.value);
                    });
                }
            }
        }
    }
}

/// Clears `bit` in the mask at `position`, and removes its parameters.
pub(crate) fn without_bit(operands: &mut Operands, position: usize, bit: u32) {
    let Some(&Operand::Enum(kind, bits)) = operands.get(position) else {
        return;
    };
    let parameters = |bits| {
        kind.enumerants_in(bits)
            .flatten()
            .map(|bit| bit.parameters.len())
            .sum::<usize>()
    };
    let start = position + 1 + parameters(bits & (bit - 1));
    let end = start + parameters(bits & bit);
    if end <= operands.len() {
        operands.drain(start..end);
        operands[position] = Operand::Enum(kind, bits & !bit);
    }
}

/// Replaces an opcode by the first of its family, so that only those that matter stand out.
pub(super) fn opcodes<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, instruction) in survey.instructions() {
        if let Some(sibling) = sibling(instruction.op).filter(|&sibling| sibling < instruction.op) {
            edits.offer(instruction.id, move |draft| {
                draft.instruction(at).op = sibling
            });
        }
    }
}

/// Another opcode that takes the same operands: the first of its family, or else the second.
pub(crate) fn sibling(op: Op) -> Option<Op> {
    const FAMILIES: &[&[Op]] = &[
        &[
            Op::IAdd,
            Op::ISub,
            Op::IMul,
            Op::UDiv,
            Op::SDiv,
            Op::UMod,
            Op::SRem,
            Op::SMod,
            Op::BitwiseOr,
            Op::BitwiseXor,
            Op::BitwiseAnd,
            Op::ShiftLeftLogical,
            Op::ShiftRightLogical,
            Op::ShiftRightArithmetic,
        ],
        &[Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::FRem, Op::FMod],
        &[
            Op::IEqual,
            Op::INotEqual,
            Op::UGreaterThan,
            Op::SGreaterThan,
            Op::UGreaterThanEqual,
            Op::SGreaterThanEqual,
            Op::ULessThan,
            Op::SLessThan,
            Op::ULessThanEqual,
            Op::SLessThanEqual,
        ],
        &[Op::UConvert, Op::SConvert],
        &[Op::AccessChain, Op::InBoundsAccessChain],
        &[Op::PtrAccessChain, Op::InBoundsPtrAccessChain],
    ];
    let family = FAMILIES.iter().find(|family| family.contains(&op))?;
    family.iter().copied().find(|&other| other != op)
}
