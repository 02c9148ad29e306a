//! Passes over single blocks and their parameters.

use spvtrip_codec::{Flow, Id};

use crate::draft::{Draft, Edits};
use crate::graph::{branches, misplaced, predecessors, sort_blocks};
use crate::survey::Survey;

/// Removes a block that nothing calls for.
pub(super) fn orphans<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (_, block) in survey
        .blocks()
        .filter(|(_, block)| survey.orphans.contains(&block.label))
    {
        edits.offer(block.label, move |draft| draft.remove(block.label));
    }
}

pub(super) fn parameters<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for param in survey.blocks().flat_map(|(_, block)| &block.params) {
        edits.offer(param.id, move |draft| draft.remove(param.id));
    }
}

/// Appends a block to its only predecessor.
pub(super) fn join<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (function, definition) in survey.module.functions.iter().enumerate() {
        for (second, sources) in predecessors(definition).into_iter().enumerate() {
            if let [first] = sources[..]
                && first != second
                && let Flow::Branch(label) = definition.blocks[first].terminator.flow
            {
                let first = definition.blocks[first].label;
                edits.offer(label, move |draft| append(draft, function, first, second));
            }
        }
    }
}

fn append(draft: &mut Draft<'_>, function: usize, first: Id, second: usize) {
    // An earlier edit of the chunk may have appended `first` to yet another block.
    let first = draft.resolve(first);
    let blocks = &mut draft.module.functions[function].blocks;
    let Some(position) = blocks.iter().position(|block| block.label == first) else {
        return;
    };
    let Ok([head, tail]) = blocks.get_disjoint_mut([position, second]) else {
        return;
    };
    let can_head_a_loop = matches!(
        tail.terminator.flow,
        Flow::Branch(_) | Flow::Conditional { .. }
    );
    if head.terminator.merge.is_some() && (tail.terminator.merge.is_some() || !can_head_a_loop) {
        return;
    }
    head.body.append(&mut tail.body);
    let old = std::mem::replace(&mut head.terminator, tail.terminator.clone());
    head.terminator.merge = head.terminator.merge.take().or(old.merge.clone());
    let (label, params) = (tail.label, tail.params.clone());
    for (param, &argument) in params.iter().zip(old.args_for(label)) {
        draft.replace(param.id, argument);
    }
    draft.replace(label, first);
}

/// Removes a block that only branches on.
pub(super) fn forward<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, block) in survey
        .blocks()
        .filter(|(at, block)| at.block > 0 && block.body.is_empty())
    {
        let Flow::Branch(next) = block.terminator.flow else {
            continue;
        };
        if block.terminator.merge.is_some() || next == block.label {
            continue;
        }
        edits.offer(block.label, move |draft| {
            let blocks = draft.module.functions[at.function].blocks.iter_mut();
            for source in
                blocks.filter(|source| branches(source).any(|target| target == block.label))
            {
                let given = source
                    .terminator
                    .args
                    .remove(&block.label)
                    .unwrap_or_default();
                let through = |&value: &Id| {
                    let position = block.params.iter().position(|param| param.id == value);
                    position
                        .and_then(|at| given.get(at).copied())
                        .unwrap_or(value)
                };
                if let Some(args) = block.terminator.args.get(&next) {
                    source
                        .terminator
                        .args
                        .insert(next, args.iter().map(through).collect());
                }
            }
            draft.replace(block.label, next);
        });
    }
}

/// Lists a function's blocks in their natural order.
pub(super) fn order<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, function) in survey.module.functions.iter().enumerate() {
        if misplaced(function) > 0 {
            edits.offer(function.id, move |draft| {
                sort_blocks(&mut draft.module.functions[at])
            });
        }
    }
}
