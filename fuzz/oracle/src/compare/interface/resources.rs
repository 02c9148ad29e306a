//! Compares buffers, images and samplers by set and binding, and push constants.

use std::collections::BTreeMap;

use spvtrip_codec::spec::{Decoration, ImageFormat, StorageClass};
use spvtrip_codec::{Image, Type};

use super::Side;
use super::layout::{self, Leaf, QUALIFIERS};
use crate::compare::index::{Index, Variable};
use crate::compare::report::{Report, Topic};

/// A set and a binding, or `None` for the push constants.
type Slot = Option<(u32, u32)>;

/// Several variables may view one resource.
fn by_slot(index: &Index<'_>) -> BTreeMap<Slot, Vec<Variable>> {
    let mut slots = BTreeMap::<_, Vec<_>>::new();
    for &variable in &index.variables {
        let set = index
            .word(variable.id, Decoration::DescriptorSet)
            .unwrap_or(0);
        let slot = index
            .word(variable.id, Decoration::Binding)
            .map(|binding| (set, binding));
        if slot.is_some() || variable.storage == StorageClass::PushConstant {
            slots.entry(slot).or_default().push(variable);
        }
    }
    slots
}

fn place(index: &Index<'_>, variable: Variable) -> Topic {
    Topic::new("resource", index.variable_phrase(variable))
}

pub(super) fn compare(old: &Side<'_, '_>, new: &Side<'_, '_>, report: &mut Report) {
    let (before, after) = (by_slot(old.index), by_slot(new.index));
    let used = |side: &Side<'_, '_>, variables: Option<&Vec<Variable>>| -> Vec<Variable> {
        variables
            .into_iter()
            .flatten()
            .copied()
            .filter(|variable| side.usage.uses(variable.id))
            .collect()
    };
    for (slot, variables) in &before {
        let (originals, kept) = (used(old, Some(variables)), used(new, after.get(slot)));
        if let Some(&needed) = originals
            .iter()
            .find(|variable| old.usage.needs(variable.id))
            && kept.is_empty()
        {
            report.missing(&place(old.index, needed));
        }
        for variable in kept {
            let against =
                |&original: &Variable| differences(old.index, original, new.index, variable);
            report.append(
                originals
                    .iter()
                    .map(against)
                    .min_by_key(Report::len)
                    .unwrap_or_default(),
            );
        }
    }
    for (_, variables) in after.iter().filter(|(slot, _)| !before.contains_key(slot)) {
        used(new, Some(variables))
            .into_iter()
            .for_each(|variable| report.extra(&place(new.index, variable)));
    }
}

/// The type of descriptor that the variable needs.
fn descriptor(index: &Index<'_>, variable: Variable) -> String {
    let (ty, arrays) = index.element(variable.ty);
    let kind = match variable.storage {
        StorageClass::Uniform if index.has(ty, Decoration::BufferBlock) => {
            StorageClass::StorageBuffer.to_string()
        }
        StorageClass::UniformConstant => index.type_phrase(ty),
        storage => storage.to_string(),
    };
    arrays.into_iter().fold(kind, |kind, array| {
        format!("{kind}[{}]", layout::length(index, array))
    })
}

fn image<'m>(index: &Index<'m>, variable: Variable) -> Option<&'m Image> {
    let ty = match index.ty(index.element(variable.ty).0)? {
        Type::SampledImage { image } => index.ty(*image)?,
        ty => ty,
    };
    if let Type::Image(image) = ty {
        Some(image)
    } else {
        None
    }
}

fn differences(a: &Index<'_>, before: Variable, b: &Index<'_>, after: Variable) -> Report {
    let (mut report, place) = (Report::default(), place(a, before));
    report.compare(
        &place,
        "descriptor",
        descriptor(a, before),
        descriptor(b, after),
    );
    if let (Some(old), Some(new)) = (image(a, before), image(b, after)) {
        // Whether it is a depth image is left out: client APIs go by the instruction that samples it.
        report.compare(&place, "dimension", old.dim, new.dim);
        report.compare(&place, "Arrayed operand", old.arrayed, new.arrayed);
        report.compare(&place, "MS operand", old.multisampled, new.multisampled);
        report.compare(
            &place,
            "sampled type",
            a.type_phrase(old.sampled_type),
            b.type_phrase(new.sampled_type),
        );
        // A sampler reads any format, so an image that is only sampled need not state one.
        if old.sampled != 1 || new.format != ImageFormat::Unknown {
            report.compare(&place, "format", old.format, new.format);
        }
        if old.sampled != 0 {
            report.compare(&place, "Sampled operand", old.sampled, new.sampled);
        }
        for qualifier in QUALIFIERS
            .into_iter()
            .filter(|&each| a.has(before.id, each) && !b.has(after.id, each))
        {
            report.lost(&place, qualifier, qualifier);
        }
    } else if let Some(old) = layout::flatten(a, before.id, a.element(before.ty).0)
        && let Some(new) = layout::flatten(b, after.id, b.element(after.ty).0)
    {
        compare_layouts((a, &old), (b, &new), &place, &mut report);
    }
    report
}

fn compare_layouts(
    (a, old): (&Index<'_>, &[Leaf]),
    (b, new): (&Index<'_>, &[Leaf]),
    buffer: &Topic,
    report: &mut Report,
) {
    let member = |leaf: &Leaf| {
        Topic::new(
            "member",
            format!("member {} of {}", leaf.member.unwrap_or(0), buffer.phrase),
        )
    };
    let shape = |index: &Index<'_>, leaf: &Leaf| {
        let arrays = leaf
            .arrays
            .iter()
            .map(|(length, stride)| format!("[{length}, stride {stride}]"));
        index.type_phrase(leaf.ty) + &arrays.collect::<String>()
    };
    let mut by_offset = BTreeMap::<_, Vec<_>>::new();
    old.iter()
        .for_each(|leaf| by_offset.entry(leaf.offset).or_default().push(leaf));
    for (position, leaf) in new.iter().enumerate() {
        let at_offset = by_offset.get(&leaf.offset).map_or(&[][..], Vec::as_slice);
        if let Some(original) = at_offset
            .iter()
            .find(|original| shape(a, original) == shape(b, leaf))
        {
            for (which, qualifier) in QUALIFIERS.into_iter().enumerate() {
                if original.qualifiers[which] && !leaf.qualifiers[which] {
                    report.lost(&member(original), qualifier, qualifier);
                }
            }
            continue;
        }
        // One difference in a layout shifts all that follows it, so the first is enough.
        return match (
            old.get(position)
                .filter(|original| old.len() == new.len() && original.offset != leaf.offset),
            at_offset,
        ) {
            (Some(original), _) => {
                _ = report.add(
                    "member moved",
                    format!(
                        "in {}, what was at byte {} is now at byte {}",
                        member(original).phrase,
                        original.offset,
                        leaf.offset
                    ),
                )
            }
            (None, [original, ..]) => report.compare(
                &member(original),
                "layout",
                shape(a, original),
                shape(b, leaf),
            ),
            (None, []) => report.gained(
                buffer,
                "a member",
                format!("{} at byte {}", shape(b, leaf), leaf.offset),
            ),
        };
    }
}
