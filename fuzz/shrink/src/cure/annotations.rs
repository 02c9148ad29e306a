//! Cures for decorations, optional operands, names and line markers.

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Annotation, Operand, Target, Text, Type};

use super::Sites;
use crate::draft::Draft;
use crate::passes::annotations::clear_lines;
use crate::passes::instructions::without_bit;
use crate::survey::Survey;
use crate::trigger::PLACEMENT;

fn exchange(draft: &mut Draft<'_>, target: Target, new: Annotation, old: Decoration) {
    draft
        .module
        .decorations
        .retain(|on, it| (on, it.decoration) != (target, old));
    draft.module.decorations.add(target, new);
}

pub(super) fn row_major<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (target, _) in survey
        .module
        .decorations
        .entries()
        .iter()
        .filter(|it| it.1.decoration == Decoration::RowMajor)
    {
        sites.add("", move |draft| {
            exchange(
                draft,
                *target,
                Decoration::ColMajor.into(),
                Decoration::RowMajor,
            )
        });
    }
}

pub(super) fn member_order<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (id, ty) in survey.declared_types() {
        let Type::Struct { members } = ty else {
            continue;
        };
        let targets = move || (0..members.len() as u32).map(move |index| Target::member(id, index));
        let mut offsets = Vec::from_iter(
            targets().filter_map(|it| survey.module.decorations.word(it, Decoration::Offset)),
        );
        if !offsets.is_sorted() {
            offsets.sort_unstable();
            sites.add("", move |draft| {
                for (target, &offset) in targets().zip(&offsets) {
                    exchange(
                        draft,
                        target,
                        Annotation::new(Decoration::Offset, [offset]),
                        Decoration::Offset,
                    );
                }
            });
        }
    }
}

/// Decorations that a tool keeps in one field go by one name.
fn family(decoration: Decoration) -> String {
    use Decoration as D;
    match decoration {
        D::Centroid | D::Sample => "Centroid or Sample".to_owned(),
        D::Coherent | D::Volatile => "Coherent or Volatile".to_owned(),
        D::NoSignedWrap | D::NoUnsignedWrap => "NoSignedWrap or NoUnsignedWrap".to_owned(),
        other => other.to_string(),
    }
}

pub(super) fn decorations<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    use Decoration as D;
    // Without these, a variable or a type is incomplete.
    let is_needed = |it: D| {
        PLACEMENT.contains(&it)
            || matches!(
                it,
                D::BuiltIn
                    | D::MatrixStride
                    | D::RowMajor
                    | D::ColMajor
                    | D::SpecId
                    | D::LinkageAttributes
            )
    };
    for (target, annotation) in survey
        .module
        .decorations
        .entries()
        .iter()
        .filter(|it| !is_needed(it.1.decoration))
    {
        let place = if target.member.is_some() {
            " on a member"
        } else {
            ""
        };
        sites.add(
            format_args!("{}{place}", family(annotation.decoration)),
            move |draft| {
                draft
                    .module
                    .decorations
                    .retain(|on, other| (on, other) != (*target, annotation));
            },
        );
    }
}

pub(super) fn mask_bits<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, instruction) in survey.instructions() {
        for (position, operand) in instruction.operands.iter().enumerate() {
            if let Operand::Enum(kind, bits) = *operand
                && kind.is_mask()
            {
                for bit in kind.enumerants_in(bits).flatten() {
                    sites.add(
                        format_args!("{} of {}", bit.name, instruction.op),
                        move |draft| {
                            without_bit(&mut draft.instruction(at).operands, position, bit.value);
                        },
                    );
                }
            }
        }
    }
}

fn rename(draft: &mut Draft<'_>, target: Target) {
    let name = format!(
        "n{}_{}",
        target.id.get(),
        target.member.map_or(0, |it| it + 1)
    );
    draft.module.names.retain(|on, _| on != target);
    draft.module.names.add(target, Text::new(name));
}

pub(super) fn equal_names<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let kind = |target: Target| match target.member {
        Some(_) => "members",
        None if survey.types.contains_key(&target.id) => "types",
        None if survey.values.contains_key(&target.id) => "values",
        None => "functions",
    };
    let entries = survey
        .module
        .entry_points
        .iter()
        .map(|it| ((&it.name, None), it.function.into()));
    let mut taken: FxHashMap<_, Target> = entries.collect();
    for (target, name) in survey.module.names.entries() {
        let first = *taken
            .entry((name, target.member.map(|_| target.id)))
            .or_insert(*target);
        if first != *target {
            let what = if kind(first) == kind(*target) {
                kind(first)
            } else {
                "things"
            };
            sites.add(what, move |draft| rename(draft, *target));
        }
    }
}

pub(super) fn odd_names<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let is_plain = |name: &Text| {
        let bytes = name.as_bytes();
        bytes.first().is_some_and(|it| !it.is_ascii_digit())
            && bytes
                .iter()
                .all(|&it| it.is_ascii_alphanumeric() || it == b'_')
    };
    for (target, _) in survey
        .module
        .names
        .entries()
        .iter()
        .filter(|it| !is_plain(&it.1))
    {
        sites.add("", move |draft| rename(draft, *target));
    }
    for (at, _) in survey
        .module
        .entry_points
        .iter()
        .enumerate()
        .filter(|it| !is_plain(&it.1.name))
    {
        sites.add("", move |draft| {
            draft.module.entry_points[at].name = Text::new(format!("main{at}"))
        });
    }
}

pub(super) fn names<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    if !survey.module.names.entries().is_empty() {
        sites.add("", |draft| draft.module.names.retain(|_, _| false));
    }
}

pub(super) fn lines<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let mut has_lines = false;
    survey
        .module
        .for_each_instruction(|it| has_lines |= it.op == Op::Line);
    if has_lines {
        sites.add("", |draft| clear_lines(&mut draft.module));
    }
}
