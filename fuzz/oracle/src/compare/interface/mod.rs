//! Compares what a client API sees of two modules, whatever became of their code.
//!
//! An optimizer may drop whatever turns out to be unused, so the test runs from the output to the
//! input: all that the output uses must be as the input declared it. A loss counts where the input
//! shows that no optimizer could cause it.

mod layout;
mod non_uniform;
mod passed;
mod resources;
mod stages;
mod usage;

use std::collections::BTreeMap;

use spvtrip_codec::spec::{AddressingModel, BuiltIn, Decoration, ExecutionMode, ExecutionModel};
use spvtrip_codec::{Constant, EntryPoint, Id};

use self::usage::Usage;
use super::entry_points;
use super::index::Index;
use super::report::{Report, Topic};

/// One entry point of one module.
struct Side<'a, 'm> {
    index: &'a Index<'m>,
    entry: &'a EntryPoint,
    usage: Usage,
}

impl<'a, 'm> Side<'a, 'm> {
    fn new(index: &'a Index<'m>, entry: &'a EntryPoint) -> Self {
        Self {
            index,
            entry,
            usage: Usage::new(index, entry.function),
        }
    }

    fn uses_built_in(&self, built_in: BuiltIn) -> bool {
        let mut variables = self.index.variables.iter().map(|variable| variable.id);
        variables.any(|id| {
            self.usage.uses(id) && self.index.word(id, Decoration::BuiltIn) == Some(built_in.0)
        })
    }
}

pub(super) fn compare(a: &Index<'_>, b: &Index<'_>, report: &mut Report) {
    let (addressing, new_addressing) = (a.module.addressing, b.module.addressing);
    if matches!(
        addressing,
        AddressingModel::Physical32 | AddressingModel::Physical64
    ) {
        report.compare(
            &Topic::new("module", "the module"),
            "addressing model",
            addressing,
            new_addressing,
        );
    }
    let entries = entry_points::pair(a, b, report);
    entry_points::pair_exports(a, b, report);
    for (before, after) in entries {
        let (old, new) = (Side::new(a, before), Side::new(b, after));
        // DepthReplacing only announces a write to FragDepth.
        let is_idle = |mode| {
            mode == ExecutionMode::DepthReplacing
                && !(old.uses_built_in(BuiltIn::FragDepth) && new.uses_built_in(BuiltIn::FragDepth))
        };
        // A lost SpecId comes first, since it also changes the sizes that the constant gives.
        spec_ids(&old, &new, report);
        entry_points::compare_modes((a, before), (b, after), is_idle, report);
        if before.model == ExecutionModel::Kernel {
            report.compare(
                &entry_points::place(before),
                "parameters",
                parameters(&old),
                parameters(&new),
            );
        }
        resources::compare(&old, &new, report);
        non_uniform::compare(&old, &new, report);
        stages::compare(&old, &new, report);
        passed::compare(&old, &new, report);
        old.usage
            .compare_marks(&new.usage, &entry_points::place(before), report);
    }
}

fn parameters(side: &Side<'_, '_>) -> String {
    let params = side
        .index
        .function(side.entry.function)
        .into_iter()
        .flat_map(|function| &function.params);
    let types: Vec<_> = params
        .map(|param| side.index.type_phrase(param.ty))
        .collect();
    format!("({})", types.join(", "))
}

/// The constants that can be given a `SpecId`, by the one that they have.
fn specializable(index: &Index<'_>) -> BTreeMap<Option<u32>, Vec<Id>> {
    let mut constants = BTreeMap::<_, Vec<_>>::new();
    for id in index
        .module
        .globals
        .iter()
        .filter_map(|global| global.declaration.id())
    {
        if matches!(
            index.constant(id),
            Some(Constant::SpecBool(_) | Constant::SpecNumber(_))
        ) {
            constants
                .entry(index.word(id, Decoration::SpecId))
                .or_default()
                .push(id);
        }
    }
    constants
}

fn spec_ids(old: &Side<'_, '_>, new: &Side<'_, '_>, report: &mut Report) {
    let (mut before, mut after) = (specializable(old.index), specializable(new.index));
    let count = |constants: Option<Vec<Id>>| constants.map_or(0, |constants| constants.len());
    let were_stripped = count(after.remove(&None)) > count(before.remove(&None));
    let settings = entry_points::constants_of_modes(old.index, old.entry);
    let is_used = |id| old.usage.uses(id) || settings.contains(&id);
    let place = |spec_id: &Option<u32>| {
        Topic::new(
            "specialization constant",
            format!("the constant with SpecId {}", spec_id.unwrap_or(0)),
        )
    };
    for (spec_id, constants) in &after {
        let Some(originals) = before.get(spec_id) else {
            report.extra(&place(spec_id));
            continue;
        };
        let defaults: Vec<_> = originals
            .iter()
            .map(|&id| old.index.value_phrase(id))
            .collect();
        for default in constants
            .iter()
            .map(|&id| new.index.value_phrase(id))
            .filter(|default| !defaults.contains(default))
        {
            report.compare(&place(spec_id), "default", &defaults[0], &default);
        }
    }
    for (spec_id, constants) in before
        .iter()
        .filter(|(spec_id, _)| !after.contains_key(spec_id))
    {
        if constants
            .iter()
            .any(|&id| old.usage.needs(id) || were_stripped && is_used(id))
        {
            report.lost(&place(spec_id), "SpecId", "that SpecId");
        }
    }
}
