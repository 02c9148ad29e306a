//! Compares inputs and outputs by location, component and built-in, however they are grouped into
//! variables and blocks.

use std::collections::BTreeMap;

use spvtrip_codec::spec::{BuiltIn, Decoration, ExecutionModel, StorageClass};
use spvtrip_codec::{Id, Target, Type};

use super::Side;
use super::layout::MAX_STEPS;
use crate::compare::index::Variable;
use crate::compare::report::{Report, Topic};

/// These have an effect only on the inputs of a fragment shader.
const INTERPOLATION: [Decoration; 4] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
];

const QUALIFIERS: [Decoration; 4] = [
    Decoration::Patch,
    Decoration::Invariant,
    Decoration::PerPrimitiveEXT,
    Decoration::PerVertexKHR,
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    BuiltIn(BuiltIn),
    Location {
        location: u32,
        component: u32,
        index: u32,
    },
}

/// What a variable puts in one slot.
#[derive(Clone)]
struct Content {
    variable: Id,
    ty: Id,
    qualifiers: Vec<Decoration>,
}

fn place(storage: StorageClass, slot: Slot) -> Topic {
    let noun = if storage == StorageClass::Input {
        "input"
    } else {
        "output"
    };
    Topic::new(
        noun,
        match slot {
            Slot::BuiltIn(built_in) => format!("the built-in {noun} {built_in}"),
            Slot::Location {
                location,
                component: 0,
                index: 0,
            } => format!("the {noun} at location {location}"),
            Slot::Location {
                location,
                component,
                index: 0,
            } => format!("the {noun} at location {location}, component {component}"),
            Slot::Location {
                location, index, ..
            } => format!("the {noun} at location {location}, index {index}"),
        },
    )
}

pub(super) fn compare(old: &Side<'_, '_>, new: &Side<'_, '_>, report: &mut Report) {
    for storage in [StorageClass::Input, StorageClass::Output] {
        let (before, after) = (old.slots(storage), new.slots(storage));
        let is_used = |side: &Side<'_, '_>, content: &Content| side.usage.uses(content.variable);
        let mut lost_built_in = false;
        for (&slot, content) in before.iter().filter(|(_, content)| is_used(old, content)) {
            match after.get(&slot) {
                Some(other) if is_used(new, other) => {
                    compare_contents((old, content), (new, other), storage, slot, report)
                }
                // A store to one member of a block does not make the others needed.
                _ if old.usage.needs(content.variable)
                    && old
                        .index
                        .variable(content.variable)
                        .is_some_and(|v| v.ty == content.ty) =>
                {
                    match newcomer(slot, &before, &after) {
                        Some(to) => report_move(storage, slot, to, report),
                        None => _ = report.missing(&place(storage, slot)),
                    }
                }
                _ => lost_built_in |= matches!(slot, Slot::BuiltIn(_)),
            }
        }
        // Tools add built-ins for purposes of their own, so a new one counts only in place of another.
        for (&slot, _) in after
            .iter()
            .filter(|(slot, content)| !before.contains_key(slot) && is_used(new, content))
        {
            if let Some(from) = newcomer(slot, &after, &before) {
                report_move(storage, from, slot, report);
            } else if lost_built_in || !matches!(slot, Slot::BuiltIn(_)) {
                report.extra(&place(storage, slot));
            }
        }
    }
}

type Slots = BTreeMap<Slot, Content>;

/// Another part of the location that `slot` has in `here`, which is taken only `there`.
fn newcomer(slot: Slot, here: &Slots, there: &Slots) -> Option<Slot> {
    let Slot::Location { location, .. } = slot else {
        return None;
    };
    let [first, last] = [0, u32::MAX].map(|part| Slot::Location {
        location,
        component: part,
        index: part,
    });
    let mut parts = there.range(first..=last).map(|(&part, _)| part);
    parts.find(|part| !here.contains_key(part))
}

fn report_move(storage: StorageClass, from: Slot, to: Slot, report: &mut Report) {
    if let (
        Slot::Location {
            location,
            component,
            index,
        },
        Slot::Location {
            component: new_component,
            index: new_index,
            ..
        },
    ) = (from, to)
    {
        let whole = Slot::Location {
            location,
            component: 0,
            index: 0,
        };
        let place = place(storage, whole);
        report.compare(&place, "component", component, new_component);
        report.compare(&place, "index", index, new_index);
    }
}

fn compare_contents(
    (old, before): (&Side<'_, '_>, &Content),
    (new, after): (&Side<'_, '_>, &Content),
    storage: StorageClass,
    slot: Slot,
    report: &mut Report,
) {
    let place = place(storage, slot);
    let has_location = !matches!(slot, Slot::BuiltIn(_));
    let (ty, new_ty) = (
        old.index.type_phrase(before.ty),
        new.index.type_phrase(after.ty),
    );
    if has_location {
        report.compare(&place, "type", &ty, &new_ty);
    }
    let is_fragment_input =
        storage == StorageClass::Input && old.entry.model == ExecutionModel::Fragment;
    // Integers and doubles cannot be interpolated, and how or where means nothing for what is flat.
    let is_flat = |content: &Content| {
        content.qualifiers.contains(&Decoration::Flat)
            || ty.starts_with("int")
            || ty.starts_with("float64")
    };
    let is_interpolated = is_fragment_input && has_location && !(is_flat(before) && is_flat(after));
    let counts = |&qualifier: &Decoration| match qualifier {
        Decoration::Invariant => storage == StorageClass::Output,
        _ => is_interpolated || !INTERPOLATION.contains(&qualifier),
    };
    for qualifier in INTERPOLATION.into_iter().chain(QUALIFIERS).filter(counts) {
        match (
            before.qualifiers.contains(&qualifier),
            after.qualifiers.contains(&qualifier),
        ) {
            (true, false) => _ = report.lost(&place, qualifier, qualifier),
            (false, true) if qualifier != Decoration::Invariant => {
                report.gained(&place, qualifier, qualifier)
            }
            _ => {}
        }
    }
}

impl Side<'_, '_> {
    fn slots(&self, storage: StorageClass) -> Slots {
        let listed = self
            .entry
            .interface
            .iter()
            .filter_map(|&id| self.index.variable(id));
        let mut variables: Vec<_> = listed
            .filter(|variable| variable.storage == storage)
            .collect();
        // Where two variables claim a slot, the used one comes last and wins.
        variables.sort_by_key(|variable| self.usage.uses(variable.id));
        let mut slots = BTreeMap::new();
        variables
            .into_iter()
            .for_each(|&variable| self.assign(variable, &mut slots));
        slots
    }

    /// Whether the variable is an array with an element for each vertex, which takes no locations.
    fn is_per_vertex(&self, Variable { id, storage, ty }: Variable) -> bool {
        let is_patch = self.index.has(id, Decoration::Patch)
            || self.index.has(
                Target::member(self.index.element(ty).0, 0),
                Decoration::Patch,
            );
        match (self.entry.model, storage) {
            (ExecutionModel::TessellationControl, _)
            | (
                ExecutionModel::TessellationEvaluation | ExecutionModel::Geometry,
                StorageClass::Input,
            ) => !is_patch,
            (ExecutionModel::MeshNV | ExecutionModel::MeshEXT, StorageClass::Output) => true,
            _ => self.index.has(id, Decoration::PerVertexKHR),
        }
    }

    /// Gives out locations as Vulkan's "Location and Component Assignment" does.
    fn assign(&self, variable: Variable, slots: &mut BTreeMap<Slot, Content>) {
        let index = self.index;
        let ty = match index.ty(variable.ty) {
            Some(&(Type::Array { element, .. } | Type::RuntimeArray { element }))
                if self.is_per_vertex(variable) =>
            {
                element
            }
            _ => variable.ty,
        };
        let mut stack = vec![(
            Some(variable.id.into()),
            Content {
                variable: variable.id,
                ty,
                qualifiers: Vec::new(),
            },
        )];
        let (mut next, mut component, mut steps) = (None, 0, 0);
        while let Some((target, mut content)) = stack.pop()
            && steps < MAX_STEPS
        {
            if let Some(target) = target {
                let own = INTERPOLATION
                    .into_iter()
                    .chain(QUALIFIERS)
                    .filter(|&each| index.has(target, each));
                content.qualifiers.extend(own);
                if let Some(built_in) = index.word(target, Decoration::BuiltIn) {
                    slots.insert(Slot::BuiltIn(BuiltIn(built_in)), content);
                    continue;
                }
                next = index.word(target, Decoration::Location).or(next);
                component = index.word(target, Decoration::Component).unwrap_or(0);
            }
            let (waiting, part) = (stack.len(), |ty| Content {
                ty,
                ..content.clone()
            });
            let repeat =
                |ty, count: u64| (0..count.min(MAX_STEPS as u64)).map(move |_| (None, part(ty)));
            match index.ty(content.ty) {
                Some(Type::Struct { members }) => {
                    let members = members.iter().enumerate().rev();
                    stack.extend(members.map(|(number, &ty)| {
                        (
                            Some::<Target>(Target::member(content.ty, number as u32)),
                            part(ty),
                        )
                    }));
                }
                Some(&Type::Array { element, length }) => {
                    stack.extend(repeat(element, index.number(length).unwrap_or(1)))
                }
                Some(&Type::Matrix { column, count }) => stack.extend(repeat(column, count.into())),
                other => {
                    let Some(location) = next else { continue };
                    let is_wide = matches!(other, Some(&Type::Vector { component, count: 3.. }) if matches!(index.ty(component), Some(Type::Int { width: 64, .. } | Type::Float { width: 64, .. })));
                    next = location.checked_add(1 + u32::from(is_wide));
                    let index = index.word(variable.id, Decoration::Index).unwrap_or(0);
                    slots.insert(
                        Slot::Location {
                            location,
                            component,
                            index,
                        },
                        content,
                    );
                }
            }
            steps += stack.len() - waiting;
        }
    }
}
