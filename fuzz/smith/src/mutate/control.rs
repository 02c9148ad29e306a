//! Edits of control flow.

use std::mem;

use spvtrip_codec::spec::{LoopControl, SelectionControl};
use spvtrip_codec::{Block, Flow, Merge, Param, Type};

use super::detour::Header::{Loop, Plain, Selection};
use super::detour::Jump::{Either, Nowhere, Switch, To};
use super::detour::Step;
use super::editor::{Edit, Editor};

pub(super) const EDITS: &[Edit] = &[
    detour,
    swap_arms,
    through_phi,
    hint,
    dead_predecessor,
    weights,
    reorder,
];

#[rustfmt::skip]
const DETOURS: &[&[Step]] = &[
    // A cut, and selections with one arm, with two, and with an arm that ends nowhere.
    &[Step(Plain, To(1))],
    &[Step(Selection(2), Either(1, 2)), Step(Plain, To(2))],
    &[Step(Selection(3), Either(1, 2)), Step(Plain, To(3)), Step(Plain, To(3))],
    &[Step(Selection(2), Either(1, 2)), Step(Plain, Nowhere)],
    // Switches with no case, and with a fallthrough.
    &[Step(Selection(1), Switch(1, &[]))],
    &[Step(Selection(3), Switch(3, &[1, 2, 2])), Step(Plain, To(2)), Step(Plain, To(3))],
    // Loops of one block, with a dead continue target, and with a break from a selection.
    &[Step(Plain, To(1)), Step(Loop(2, 1), Either(1, 2))],
    &[Step(Plain, To(1)), Step(Loop(3, 2), To(3)), Step(Plain, To(1))],
    &[
        Step(Plain, To(1)), Step(Loop(6, 5), To(2)), Step(Selection(4), Either(4, 3)),
        Step(Plain, To(6)), Step(Plain, To(5)), Step(Plain, To(1)),
    ],
];

fn detour(editor: &mut Editor<'_, '_>) -> Option<()> {
    let steps = editor.one_of(DETOURS)?;
    editor.detour(steps);
    Some(())
}

fn is_selection(block: &Block) -> bool {
    matches!(block.terminator.merge, Some(Merge::Selection { .. }))
}

/// Sends a branch's condition through a selection and a phi.
fn through_phi(editor: &mut Editor<'_, '_>) -> Option<()> {
    let is_wanted = |block: &Block| {
        is_selection(block) && matches!(block.terminator.flow, Flow::Conditional { .. })
    };
    editor.seek_block(is_wanted)?;
    let (id, ty) = (editor.id(), editor.ty(Type::Bool));
    let [header, arm, merge] = editor.detour(DETOURS[1]) else {
        return None;
    };
    let Flow::Conditional { condition, .. } = &mut merge.terminator.flow else {
        return None;
    };
    let old = mem::replace(condition, id);
    merge.params.push(Param::new(id, ty));
    for predecessor in [header, arm] {
        predecessor.terminator.args.insert(merge.label, vec![old]);
    }
    Some(())
}

fn swap_arms(editor: &mut Editor<'_, '_>) -> Option<()> {
    let header = editor.seek_block(is_selection)?;
    match &mut header.terminator.flow {
        Flow::Conditional {
            then, otherwise, ..
        } => mem::swap(then, otherwise),
        Flow::Switch { cases, .. } => cases.reverse(),
        _ => return None,
    }
    Some(())
}

fn hint(editor: &mut Editor<'_, '_>) -> Option<()> {
    let is_eager = editor.one_of(&[true, false])?;
    match editor
        .seek_block(|block| block.terminator.merge.is_some())?
        .terminator
        .merge
        .as_mut()?
    {
        Merge::Selection { control, .. } if is_eager => *control = SelectionControl::Flatten,
        Merge::Selection { control, .. } => *control = SelectionControl::DontFlatten,
        Merge::Loop {
            control,
            parameters,
            ..
        } => {
            *control = if is_eager {
                LoopControl::Unroll
            } else {
                LoopControl::DontUnroll
            };
            parameters.clear();
        }
    }
    Some(())
}

fn weights(editor: &mut Editor<'_, '_>) -> Option<()> {
    let new = editor.one_of(&[[1, 0], [1, 1], [0, u32::MAX]])?;
    let block =
        editor.seek_block(|block| matches!(block.terminator.flow, Flow::Conditional { .. }))?;
    let Flow::Conditional { weights, .. } = &mut block.terminator.flow else {
        return None;
    };
    *weights = Some(new);
    Some(())
}

/// Adds a block that nothing reaches, and that branches where another does.
fn dead_predecessor(editor: &mut Editor<'_, '_>) -> Option<()> {
    let label = editor.id();
    let is_plain = |block: &Block| {
        block.terminator.merge.is_none() && matches!(block.terminator.flow, Flow::Branch(_))
    };
    let terminator = editor.seek_block(is_plain)?.terminator.clone();
    editor.function().blocks.push(Block::new(label, terminator));
    Some(())
}

fn reorder(editor: &mut Editor<'_, '_>) -> Option<()> {
    let seed = editor.below(256)?;
    editor.seek_block(|block| block.terminator.merge.is_some())?;
    editor.function().reorder_blocks(seed as u64);
    Some(())
}
