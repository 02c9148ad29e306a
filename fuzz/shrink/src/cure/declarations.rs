//! Cures for what a module declares: functions, types, constants and variables.

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Block, Constant, Declaration, Flow, Id, Number, Target, Type};

use super::Sites;
use crate::draft::Draft;
use crate::survey::{Survey, part};

const UINT: Type = Type::Int {
    width: 32,
    signed: false,
};
/// A null array of more elements is not written out.
const MOST_PARTS: u32 = 64;

pub(super) fn bodiless_functions<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, function) in survey
        .module
        .functions
        .iter()
        .enumerate()
        .filter(|(_, it)| it.blocks.is_empty())
    {
        sites.add("", move |draft| {
            let flow = match survey.types.get(&function.result) {
                Some(Type::Void) => Flow::Return,
                _ => Flow::ReturnValue(draft.hole(function.result)),
            };
            draft.module.functions[at]
                .blocks
                .push(Block::new(draft.ids.next(), flow));
            draft.module.decorations.retain(|on, it| {
                (on.id, it.decoration) != (function.id, Decoration::LinkageAttributes)
            });
        });
    }
}

/// Declares a type before all others. It may be made only of types that were declared this way.
fn early_type(draft: &mut Draft<'_>, types: &mut Vec<Id>, ty: Type) -> Id {
    let id = draft.ty(ty);
    types.push(id);
    draft.module.globals.sort_by_key(|it| {
        types
            .iter()
            .position(|&id| Some(id) == it.declaration.id())
            .unwrap_or(usize::MAX)
    });
    id
}

/// The twin that has no layout gets one more member.
pub(super) fn twin_structs<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let mut structs = Vec::from_iter(
        survey
            .declared_types()
            .filter(|it| matches!(it.1, Type::Struct { .. })),
    );
    let has_layout = |id: Id| {
        survey
            .module
            .decorations
            .has(Target::member(id, 0), Decoration::Offset)
    };
    structs.sort_by_key(|it| !has_layout(it.0));
    let mut seen = FxHashSet::default();
    for (id, _) in structs
        .into_iter()
        .filter(|&(id, ty)| !seen.insert(ty) && !has_layout(id))
    {
        sites.add("", move |draft| {
            let extra = early_type(draft, &mut Vec::new(), UINT);
            if let Some(Declaration::Type {
                ty: Type::Struct { members },
                ..
            }) = draft.declaration(id)
            {
                members.push(extra);
            }
        });
    }
}

/// What was announced by `OpTypeForwardPointer` is replaced, where it is kept in memory, by a
/// pointer to an integer.
pub(super) fn recursive_types<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (position, global) in survey.module.globals.iter().enumerate() {
        let Declaration::ForwardPointer { pointer, storage } = global.declaration else {
            continue;
        };
        let (mut inside, mut pending) = (FxHashSet::default(), vec![pointer]);
        while let Some(mut ty) = pending
            .pop()
            .and_then(|id| survey.types.get(&id))
            .map(|&it| it.clone())
        {
            ty.visit_uses(|id| {
                pending.extend((survey.types.contains_key(id) && inside.insert(*id)).then_some(*id))
            });
        }
        if !inside.contains(&pointer) {
            continue;
        }
        sites.add("", move |draft| {
            let announcement = &survey.module.globals[position].declaration;
            draft
                .module
                .globals
                .retain(|it| it.declaration != *announcement);
            let mut early = Vec::new();
            let pointee = early_type(draft, &mut early, UINT);
            let plain = early_type(draft, &mut early, Type::Pointer { storage, pointee });
            for global in &mut draft.module.globals {
                if let Declaration::Type { ty, .. } = &mut global.declaration
                    && !matches!(ty, Type::Pointer { storage: other, .. } if *other != storage)
                    && !matches!(ty, Type::Function { .. })
                {
                    ty.visit_uses(|id| *id = if *id == pointer { plain } else { *id });
                }
            }
        });
    }
}

/// Zero, with no `OpConstantNull` in it.
fn zero(draft: &mut Draft<'_>, ty: Id) -> Option<Constant> {
    let survey = draft.survey;
    let shape = *survey.types.get(&ty)?;
    let count = match *shape {
        Type::Bool => return Some(Constant::Bool(false)),
        Type::Int { width, .. } | Type::Float { width, .. } => {
            return Some(Constant::Number(Number::new(0, width, false)));
        }
        Type::Vector { count, .. } | Type::Matrix { count, .. } => count,
        Type::Array { length, .. } => survey.number(length).filter(|&it| it <= MOST_PARTS)?,
        Type::Struct { ref members } => members.len() as u32,
        _ => return None,
    };
    let (mut parts, mut last) = (Vec::new(), None);
    for index in 0..count {
        let ty = part(shape, index)?;
        if last.is_none_or(|(other, _)| other != ty) {
            let value = zero(draft, ty)?;
            last = Some((ty, draft.constant(ty, value)));
        }
        parts.extend(last.map(|(_, id)| id));
    }
    Some(Constant::Composite(parts))
}

/// Has the functions use a zero that is written out in place of `id`.
fn use_zero(draft: &mut Draft<'_>, id: Id, ty: Id) {
    let Some(value) = zero(draft, ty) else { return };
    let new = draft.constant(ty, value);
    let swap = |it: &mut Id| *it = if *it == id { new } else { *it };
    for block in draft
        .module
        .functions
        .iter_mut()
        .flat_map(|it| &mut it.blocks)
    {
        block.body.iter_mut().for_each(|it| it.visit_uses(swap));
        block.terminator.visit_values(swap);
    }
}

pub(super) fn null_constants<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (_, instruction) in survey.instructions() {
        for id in instruction
            .view()
            .uses()
            .filter(|id| survey.constants.get(id) == Some(&&Constant::Null))
        {
            sites.add(survey.name_of(instruction), move |draft| {
                use_zero(draft, id, survey.values[&id])
            });
        }
    }
}

pub(super) fn local_undefined_values<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let all = survey.instructions().filter(|(_, it)| it.op == Op::Undef);
    for (at, id, ty) in all.filter_map(|(at, it)| Some((at, it.id?, it.ty?))) {
        sites.add("", move |draft| {
            draft.block(at.block).body.remove(at.index);
            draft.module.globals.push(
                Declaration::Constant {
                    id,
                    ty,
                    value: Constant::Undef,
                }
                .into(),
            );
        });
    }
}

pub(super) fn undefined_values<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (id, ..) in survey
        .declared_constants()
        .filter(|it| *it.2 == Constant::Undef)
    {
        sites.add("", move |draft| set_constant(draft, id, Constant::Null));
    }
    for id in survey
        .instructions()
        .filter(|(_, it)| it.op == Op::Undef)
        .filter_map(|(_, it)| it.id)
    {
        sites.add("", move |draft| draft.remove(id));
    }
}

fn set_constant(draft: &mut Draft<'_>, id: Id, new: Constant) {
    if let Some(Declaration::Constant { value, .. }) = draft.declaration(id) {
        *value = new;
    }
    draft
        .module
        .decorations
        .retain(|on, it| (on.id, it.decoration) != (id, Decoration::SpecId));
}

pub(super) fn specializations<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let is_length = |id: Id| {
        survey
            .declared_types()
            .any(|it| matches!(it.1, Type::Array { length, .. } if *length == id))
    };
    for (id, ty, value) in survey.declared_constants() {
        let (what, plain) = match value {
            Constant::SpecBool(truth) => ("OpSpecConstantTrue".to_owned(), Constant::Bool(*truth)),
            Constant::SpecNumber(number) => {
                let what = match survey.types.get(&ty) {
                    _ if is_length(id) => "OpSpecConstant as an array's length".to_owned(),
                    Some(Type::Int { width, .. } | Type::Float { width, .. }) if *width != 32 => {
                        format!("OpSpecConstant of {width} bits")
                    }
                    _ => "OpSpecConstant".to_owned(),
                };
                (what, Constant::Number(number.clone()))
            }
            Constant::SpecComposite(parts) => (
                "OpSpecConstantComposite".to_owned(),
                Constant::Composite(parts.clone()),
            ),
            Constant::SpecOp { op, .. } => {
                let one = match survey.types.get(&ty) {
                    Some(&&Type::Int { width, signed }) => {
                        Constant::Number(Number::new(1, width, signed))
                    }
                    _ => Constant::Null,
                };
                (
                    format!(
                        "OpSpecConstantOp {}",
                        op.to_string().trim_start_matches("Op")
                    ),
                    one,
                )
            }
            _ => continue,
        };
        sites.add(what, move |draft| set_constant(draft, id, plain.clone()));
    }
}

pub(super) fn initializers<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for global in &survey.module.globals {
        if let Declaration::Variable {
            id,
            storage,
            initializer: Some(_),
            ..
        } = global.declaration
        {
            sites.add(storage, move |draft| {
                if let Some(Declaration::Variable { initializer, .. }) = draft.declaration(id) {
                    *initializer = None;
                }
            });
        }
    }
    for (at, _) in survey
        .instructions()
        .filter(|(_, it)| it.op == Op::Variable && it.operands.len() > 1)
    {
        sites.add("Function", move |draft| {
            draft.instruction(at).operands.truncate(1)
        });
    }
}
