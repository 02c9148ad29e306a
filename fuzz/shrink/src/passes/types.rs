//! Passes that make types simpler, and rewrite what builds or indexes their values to match.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{Capability, Decoration, Op, StorageClass};
use spvtrip_codec::{ByTarget, Constant, Declaration, Flow, Id, Number, Operand, Type, Version};

use super::header::exchange;
use crate::draft::{Draft, Edits};
use crate::survey::{Survey, part};

/// Removes members from a struct: halves, then quarters, down to single ones.
pub(super) fn members<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (id, ty) in survey.declared_types() {
        let Type::Struct { members } = ty else {
            continue;
        };
        let count = members.len();
        for width in
            std::iter::successors(Some(count / 2), |&width| Some(width / 2)).take_while(|&w| w > 0)
        {
            for start in (0..count).step_by(width).rev() {
                let range = start..count.min(start + width);
                edits.offer((id, count, range.clone()), move |draft| {
                    remove_members(draft, id, range.clone())
                });
            }
        }
    }
}

fn remove_members(draft: &mut Draft<'_>, ty: Id, gone: Range<usize>) {
    let renumber = |index: u32| match index as usize {
        at if at < gone.start => Some(index),
        at if at < gone.end => None,
        _ => Some(index - gone.len() as u32),
    };
    fn retarget<T: Ord>(attached: &mut ByTarget<T>, ty: Id, renumber: impl Fn(u32) -> Option<u32>) {
        attached.edit(|entries| {
            entries.retain_mut(|(target, _)| match &mut target.member {
                Some(member) if target.id == ty => {
                    renumber(*member).map(|new| *member = new).is_some()
                }
                _ => true,
            });
        });
    }
    retarget(&mut draft.module.names, ty, renumber);
    retarget(&mut draft.module.decorations, ty, renumber);

    for global in &mut draft.module.globals {
        if let Declaration::Type {
            id: of,
            ty: Type::Struct { members: parts },
        }
        | Declaration::Constant {
            ty: of,
            value: Constant::Composite(parts) | Constant::SpecComposite(parts),
            ..
        } = &mut global.declaration
            && *of == ty
            && gone.end <= parts.len()
        {
            parts.drain(gone.clone());
        }
    }
    let survey = draft.survey;
    for (at, instruction) in survey.instructions() {
        if instruction.op == Op::CompositeConstruct
            && instruction.ty == Some(ty)
            && gone.end <= instruction.operands.len()
        {
            draft.instruction(at).operands.drain(gone.clone());
        }
        for step in survey
            .steps(instruction)
            .into_iter()
            .filter(|step| step.composite == ty)
        {
            let Some(new) = step.index.and_then(renumber) else {
                draft.delete(at);
                break;
            };
            draft.instruction(at).operands[step.operand] = match instruction.id_at(step.operand) {
                Some(old) => draft
                    .constant(survey.values[&old], Constant::Number(new.into()))
                    .into(),
                None => Operand::Literal(new),
            };
        }
    }
}

/// Replaces a vector, matrix, array or struct of one member by its part.
pub(super) fn unwrap<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (id, ty) in survey
        .declared_types()
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
    {
        let has_choice = matches!(ty, Type::Struct { members } if members.len() > 1);
        let Some(inner) = part(ty, 0).filter(|_| !has_choice) else {
            continue;
        };
        edits.offer(id, move |draft| unwrap_type(draft, id, inner));
    }
}

pub(crate) fn unwrap_type(draft: &mut Draft<'_>, id: Id, inner: Id) {
    let survey = draft.survey;
    for (constant, _, value) in survey.declared_constants().filter(|&(_, ty, _)| ty == id) {
        match value {
            Constant::Composite(parts) | Constant::SpecComposite(parts) if !parts.is_empty() => {
                draft.replace(constant, parts[0]);
            }
            _ => draft.remove(constant),
        }
    }
    for (at, instruction) in survey.instructions() {
        for step in survey
            .steps(instruction)
            .iter()
            .rev()
            .filter(|step| step.composite == id)
        {
            draft.instruction(at).operands.remove(step.operand);
        }
        let is_a_copy = match (instruction.op, draft.instruction(at).operands.len()) {
            (Op::CompositeConstruct | Op::VectorShuffle, _) => instruction.ty == Some(id),
            (Op::CompositeExtract | Op::AccessChain | Op::InBoundsAccessChain, 1) => true,
            (op, count) => (op, count) == (Op::CompositeInsert, 2),
        };
        if is_a_copy && let Some((result, source)) = instruction.id.zip(instruction.id_at(0)) {
            draft.replace(result, source);
        }
    }
    replace_type(draft, id, inner);
}

/// Merges two equal types, or gives a pointer, an array or a member a scalar in place of its type.
pub(super) fn merge<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let mut first = FxHashMap::default();
    let mut scalar = None;
    for (id, ty) in survey.declared_types() {
        let earlier = *first.entry(ty).or_insert(id);
        if earlier != id {
            edits.offer((id, earlier), move |draft| replace_type(draft, id, earlier));
        }
        match (ty, scalar) {
            (Type::Int { .. } | Type::Float { .. }, None) => scalar = Some(id),
            (
                Type::Struct { .. }
                | Type::Image(_)
                | Type::Sampler
                | Type::SampledImage { .. }
                | Type::Other { .. },
                Some(scalar),
            ) => {
                edits.offer((id, scalar), move |draft| replace_type(draft, id, scalar));
            }
            _ => {}
        }
    }
}

/// Replaces a scalar type by the 32-bit integer or float.
pub(super) fn scalars<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    const UINT: Type = Type::Int {
        width: 32,
        signed: false,
    };
    const INT: Type = Type::Int {
        width: 32,
        signed: true,
    };
    const FLOAT: Type = Type::Float {
        width: 32,
        encoding: None,
    };
    for (id, ty) in survey.declared_types() {
        let capability = match ty {
            Type::Int { width: 8, .. } => Some(Capability::Int8),
            Type::Int { width: 16, .. } => Some(Capability::Int16),
            Type::Int { width: 64, .. } => Some(Capability::Int64),
            Type::Float { width: 16, .. } => Some(Capability::Float16),
            Type::Float { width: 64, .. } => Some(Capability::Float64),
            Type::Int { .. } | Type::Float { .. } | Type::Bool => None,
            _ => continue,
        };
        for new in [UINT, INT, FLOAT].into_iter().filter(|new| new != ty) {
            edits.offer((id, new.clone()), move |draft| {
                let new = draft.ty(new.clone());
                let globals = &mut draft.module.globals;
                globals.sort_by_key(|global| global.declaration.id() != Some(new));
                narrow_literals(draft, id);
                capability
                    .into_iter()
                    .for_each(|capability| exchange(draft, capability, &[]));
                replace_type(draft, id, new);
            });
        }
    }
}

/// Makes every literal of the scalar type `of` one word.
pub(crate) fn narrow_literals(draft: &mut Draft<'_>, of: Id) {
    let narrow = |number: &mut Number| *number = Number::new(number.bits(), 32, false);
    for global in &mut draft.module.globals {
        match &mut global.declaration {
            Declaration::Constant { ty, value, .. } if *ty == of => match value {
                Constant::Number(number) | Constant::SpecNumber(number) => narrow(number),
                Constant::Bool(truth) => *value = Constant::Number(u32::from(*truth).into()),
                Constant::SpecBool(truth) => {
                    *value = Constant::SpecNumber(u32::from(*truth).into())
                }
                _ => {}
            },
            _ => {}
        }
    }
    for block in draft
        .module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks)
    {
        if let Flow::Switch {
            selector, cases, ..
        } = &mut block.terminator.flow
            && draft.survey.values.get(selector) == Some(&of)
        {
            cases.iter_mut().for_each(|case| narrow(&mut case.value));
        }
    }
}

/// Makes all the variables of one storage class private, which need no layout and no binding.
pub(super) fn storage<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    const PLACEMENT: &[Decoration] = &[
        Decoration::Block,
        Decoration::BufferBlock,
        Decoration::Offset,
        Decoration::ArrayStride,
        Decoration::MatrixStride,
        Decoration::RowMajor,
        Decoration::ColMajor,
        Decoration::DescriptorSet,
        Decoration::Binding,
        Decoration::Location,
        Decoration::Component,
        Decoration::BuiltIn,
        Decoration::Flat,
        Decoration::NoPerspective,
        Decoration::Centroid,
        Decoration::Sample,
        Decoration::Patch,
        Decoration::Invariant,
        Decoration::Coherent,
        Decoration::Volatile,
        Decoration::NonReadable,
    ];
    for global in &survey.module.globals {
        let Declaration::Variable { storage: old, .. } = global.declaration else {
            continue;
        };
        edits.offer(old, move |draft| {
            let module = &mut draft.module;
            for global in &mut module.globals {
                if let Declaration::Variable { storage, .. } | Declaration::Type { ty: Type::Pointer { storage, .. }, .. } =
                    &mut global.declaration
                    && *storage == old
                {
                    *storage = StorageClass::Private;
                }
            }
            module.decorations.retain(|_, annotation| !PLACEMENT.contains(&annotation.decoration));
            if module.version < Version::V1_4 {
                let moved = |id: Id| matches!(survey.type_of(id), Some(Type::Pointer { storage, .. }) if *storage == old);
                module.entry_points.iter_mut().for_each(|entry| entry.interface.retain(|&id| !moved(id)));
            }
        });
    }
}

/// Replaces a type, and merges the types that this makes equal. Structs stay apart, as their
/// decorations tell them from each other.
pub(crate) fn replace_type(draft: &mut Draft<'_>, old: Id, new: Id) {
    draft.replace(old, new);
    let mut first: FxHashMap<Type, (Id, bool)> = FxHashMap::default();
    for global in draft.module.globals.clone() {
        let Declaration::Type { id, mut ty } = global.declaration else {
            continue;
        };
        if id == old || matches!(ty, Type::Struct { .. }) {
            continue;
        }
        let before = ty.clone();
        ty.visit_uses(|part| *part = draft.resolve(*part));
        let changed = ty != before;
        let (earlier, earlier_changed) = *first.entry(ty).or_insert((id, changed));
        if earlier != id && (changed || earlier_changed) {
            draft.replace(id, earlier);
        }
    }
}
