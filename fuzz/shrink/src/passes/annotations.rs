//! Passes over decorations, names and debug information.

use std::collections::BTreeSet;

use spvtrip_codec::{DebugInfo, Module, Text};

use crate::draft::Edits;
use crate::survey::Survey;

pub(super) fn decorations<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for entry in survey.module.decorations.entries() {
        edits.offer(entry, move |draft| {
            draft
                .module
                .decorations
                .retain(|target, other| (target, other) != (entry.0, &entry.1));
        });
    }
}

pub(super) fn names<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for entry in survey.module.names.entries() {
        edits.offer(entry, move |draft| {
            draft
                .module
                .names
                .retain(|target, other| (target, other) != (entry.0, &entry.1));
        });
    }
}

/// Removes sources, source positions, and the instructions outside blocks.
pub(super) fn debug<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    edits.offer("sources", |draft| {
        draft
            .module
            .debug
            .retain(|debug| matches!(debug, DebugInfo::String { .. }));
    });
    edits.offer("processes", |draft| draft.module.processes.clear());
    edits.offer("lines", |draft| clear_lines(&mut draft.module));
    for (at, function) in survey.module.functions.iter().enumerate() {
        if !function.interleaved.is_empty() || !function.trailing.is_empty() {
            edits.offer(function.id, move |draft| {
                draft.module.functions[at].interleaved.clear();
                draft.module.functions[at].trailing.clear();
            });
        }
    }
}

pub(crate) fn clear_lines(module: &mut Module) {
    module
        .globals
        .iter_mut()
        .for_each(|global| global.line = None);
    for function in &mut module.functions {
        function.line = None;
        function
            .params
            .iter_mut()
            .for_each(|param| param.line = None);
        let outside = function
            .interleaved
            .values_mut()
            .flatten()
            .chain(&mut function.trailing);
        outside.for_each(|instruction| instruction.line = None);
        for block in &mut function.blocks {
            (block.line, block.terminator.line) = (None, None);
            block.params.iter_mut().for_each(|param| param.line = None);
            block
                .body
                .iter_mut()
                .for_each(|instruction| instruction.line = None);
        }
    }
}

/// Replaces a name by a letter, or an entry point's by `main`. Equal names stay equal.
pub(super) fn shorten<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let entries: BTreeSet<_> = survey
        .module
        .entry_points
        .iter()
        .map(|entry| &entry.name)
        .collect();
    let names = survey.module.names.entries().iter().map(|(_, name)| name);
    let all: BTreeSet<_> = names.chain(entries.iter().copied()).collect();
    let letter = (b'a'..=b'z')
        .map(|letter| Text::new([letter]))
        .find(|name| !all.contains(name));
    for &old in all.iter().filter(|name| ***name != *"main") {
        let main =
            Some(Text::from("main")).filter(|main| entries.contains(old) && !all.contains(main));
        let Some(new) = main.or(letter.clone()) else {
            continue;
        };
        edits.offer(old, move |draft| {
            let rename = |name: &mut Text| {
                if name == old {
                    name.clone_from(&new);
                }
            };
            draft
                .module
                .entry_points
                .iter_mut()
                .for_each(|entry| rename(&mut entry.name));
            draft
                .module
                .names
                .edit(|names| names.iter_mut().for_each(|(_, name)| rename(name)));
        });
    }
}
