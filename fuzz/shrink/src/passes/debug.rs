//! Passes over the instructions of the debug-info sets: all of them, then each kind, then single
//! ones, and last their operands.
//!
//! What is left stays consistent, also in a version of a set that the validator does not know. A
//! scalar stays the value of a scalar, but its width and signedness may come to differ from those of
//! its debug type.

use std::collections::BTreeMap;

use spvtrip_codec::spec::ShaderDebugInfoOp as D;
use spvtrip_codec::{Constant, DebugInfo, Declaration, Id, Operands, Type};

use crate::debug_info::{Note, PREFIX, Role, operands_mut, sets};
use crate::draft::{Draft, Edits, Sweep};
use crate::survey::Survey;

/// How many other instructions or strings are tried in the place of each.
const ALTERNATIVES: usize = 2;

/// Removes a set, with the strings and constants that only it used. Most bugs need none of it.
pub(super) fn whole_sets<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (import, set) in sets(survey.module) {
        edits.offer(set, move |draft| remove(draft, import));
    }
}

fn remove(draft: &mut Draft<'_>, id: Id) {
    draft.sweep = Sweep::Declarations;
    draft.remove(id);
}

/// Removes all the instructions of one kind that nothing refers to, such as lines or macros.
pub(super) fn kinds<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let mut kinds = BTreeMap::<D, Vec<Id>>::new();
    // Types and scopes go when their last user does, unless they are on a cycle.
    for note in survey
        .notes
        .all
        .iter()
        .filter(|note| !survey.is_used(note.id))
    {
        kinds.entry(note.op).or_default().push(note.id);
    }
    for (op, ids) in kinds {
        edits.offer(op, move |draft| {
            ids.iter().for_each(|&id| remove(draft, id))
        });
    }
}

/// Removes a composite, which its members may keep in use, or an instruction outside any block.
pub(super) fn leftovers<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let composites = survey
        .notes
        .of_kind(D::DebugTypeComposite)
        .map(|note| note.id);
    let functions = survey.module.functions.iter();
    let outside = functions.flat_map(|function| function.interleaved.values().flatten());
    for id in composites.chain(outside.filter_map(|it| it.id)) {
        edits.offer(id, move |draft| remove(draft, id));
    }
}

fn edit(draft: &mut Draft<'_>, note: Note<'_>, change: impl FnOnce(&mut Operands)) {
    draft.sweep = Sweep::Declarations;
    operands_mut(&mut draft.module, note.id).map(change);
}

/// Removes an instruction's optional operands: all of them, or one.
pub(super) fn lists<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for &note in &survey.notes.all {
        let (required, count) = (note.required(), note.operands.len());
        if count > required {
            edits.offer(note.id, move |draft| {
                edit(draft, note, |all| all.truncate(PREFIX + required));
            });
        }
        for at in (required..count).rev().filter(|_| count > required + 1) {
            edits.offer((note.id, at, note.operands[at]), move |draft| {
                edit(draft, note, |all| _ = all.remove(PREFIX + at));
            });
        }
    }
}

/// Replaces a type by one that it is made of, a scope by its parent, and anything by an earlier
/// one of its kind.
pub(super) fn merge<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let notes = &survey.notes;
    for (at, &note) in notes.all.iter().enumerate().rev() {
        if !survey.is_used(note.id) {
            continue;
        }
        let is_alike = |other: &Note<'_>| match note.op {
            D::DebugLexicalBlock => other.is_scope(),
            D::DebugTypeFunction | D::DebugTypeMember | D::DebugTypeInheritance => false,
            _ => note.is_type() && other.is_type() && other.op != D::DebugTypeMember,
        };
        let named = (0..note.operands.len()).filter_map(|at| notes.operand(note, at));
        let earlier = notes.all[..at].iter().filter(|other| other.set == note.set);
        let twins = earlier.clone().filter(|other| other.op == note.op);
        let basic = earlier.filter(|other| other.op == D::DebugTypeBasic && is_alike(other));
        let others = twins.take(ALTERNATIVES).chain(basic.take(1)).copied();
        for other in named.filter(is_alike).chain(others) {
            edits.offer((note.id, other.id), move |draft| {
                draft.sweep = Sweep::Declarations;
                draft.replace(note.id, other.id);
            });
        }
    }
}

/// Gives a `DebugValue` a constant for its value, and one index less, or a scalar for its
/// elements. The variable's type changes with it.
pub(super) fn values<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let notes = &survey.notes;
    for note in notes
        .of_kind(D::DebugValue)
        .chain(notes.of_kind(D::DebugDeclare))
    {
        let Some(variable) = notes.operand(note, 0) else {
            continue;
        };
        let Some(ty) = notes.operand(variable, 1) else {
            continue;
        };
        let is_element = note.operands.len() > 3 && ty.op == D::DebugTypeArray;
        if is_element && let Some(element) = ty.id_at(0) {
            edits.offer(("whole", note.id), move |draft| {
                edit(draft, note, |all| all.truncate(PREFIX + 3));
                edit(draft, variable, |all| all[PREFIX + 1] = element.into());
            });
            if note.operands.len() > 4 && ty.operands.len() > 2 {
                edits.offer(("dimension", note.id), move |draft| {
                    edit(draft, note, |all| _ = all.pop());
                    edit(draft, ty, |all| _ = all.pop());
                });
            }
        }
        let is_word =
            |basic: &Note<'_>| basic.id_at(1).and_then(|id| survey.number(id)) == Some(32);
        let basic = notes.of_kind(D::DebugTypeBasic).find(is_word);
        if let Some(basic) = basic.filter(|_| note.op == D::DebugValue && note.operands.len() > 2) {
            edits.offer(("scalar", note.id), move |draft| {
                let uint = draft.ty(Type::Int {
                    width: 32,
                    signed: false,
                });
                let constant = draft.constant(uint, Constant::Number(32_u32.into()));
                edit(draft, note, |all| all[PREFIX + 1] = constant.into());
                match is_element {
                    true => edit(draft, ty, |all| all[PREFIX] = basic.id.into()),
                    false => {
                        edit(draft, note, |all| all.truncate(PREFIX + 3));
                        edit(draft, variable, |all| all[PREFIX + 1] = basic.id.into());
                    }
                }
            });
        }
    }
}

/// Makes every line, column and flag 1, so that their own constants go.
pub(super) fn numbers<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let is_free = move |note: Note<'_>, role| {
        let is_size = matches!(
            note.op,
            D::DebugTypeVector | D::DebugTypeMatrix | D::DebugOperation
        );
        matches!(role, Role::Number | Role::Line) && !is_size
    };
    let mut places = Vec::new();
    for &note in &survey.notes.all {
        let free = note.roles().filter(|&(_, role)| is_free(note, role));
        places.extend(free.filter_map(|(at, _)| Some((note, at, note.id_at(at)?))));
    }
    edits.offer("literals", move |draft| {
        for &note in &survey.notes.all {
            for (at, role) in note.roles() {
                if is_free(note, role) && note.operands[at].literal().is_some() {
                    edit(draft, note, |all| all[PREFIX + at] = 1.into());
                }
            }
        }
    });
    let Some(&(_, _, first)) = places.first() else {
        return;
    };
    let Some(&uint) = survey.values.get(&first) else {
        return;
    };
    edits.offer("numbers", move |draft| {
        let globals = &mut draft.module.globals;
        let Some(at) = globals
            .iter()
            .position(|it| it.declaration.id() == Some(uint))
        else {
            return;
        };
        let one = draft.declare(|id| Declaration::Constant {
            id,
            ty: uint,
            value: Constant::Number(1_u32.into()),
        });
        draft.module.globals[at + 1..].rotate_right(1);
        for &(note, at, _) in &places {
            edit(draft, note, |all| all[PREFIX + at] = one.into());
        }
    });
}

/// Replaces a string by the shortest, or a long one by a letter.
pub(super) fn strings<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let strings = survey.module.debug.iter().filter_map(|debug| match debug {
        DebugInfo::String { id, text } if !text.as_bytes().is_empty() => {
            Some((text.as_bytes().len(), *id))
        }
        _ => None,
    });
    let mut strings: Vec<_> = strings.collect();
    strings.sort();
    let Some((&(_, shortest), longer)) = strings.split_first() else {
        return;
    };
    for &(_, id) in longer {
        edits.offer((id, shortest), move |draft| draft.replace(id, shortest));
    }
    for (at, debug) in survey.module.debug.iter().enumerate() {
        if let DebugInfo::String { id, text } = debug
            && text.as_bytes().len() > 3
        {
            edits.offer(id, move |draft| {
                draft.module.debug[at] = DebugInfo::String {
                    id: *id,
                    text: "a".into(),
                }
            });
        }
    }
}
