//! Faults of control flow, made in a detour within the module's own code.

use spvtrip_codec::spec::{LoopControl, Op};
use spvtrip_codec::{Block, Flow, Instruction, Merge, Param, Rule, Version};

use crate::mutate::detour::Header::{Loop, Plain, Selection};
use crate::mutate::detour::Jump::{Either, Nowhere, Switch, To};
use crate::mutate::detour::Step;
use crate::mutate::editor::{Edit, Editor};

const IF_THEN: &[Step] = &[Step(Selection(2), Either(1, 2)), Step(Plain, To(2))];

#[rustfmt::skip]
pub(super) const WAYS: &[(Rule, Edit)] = &[
    (Rule::BlockOrder, |e| any(e, &[Step(Plain, To(2)), Step(Plain, To(3)), Step(Plain, To(1))])),
    (Rule::MergePlacement, |e| any(e, &[Step(Selection(1), To(1))])),
    (Rule::MergeBlock, |e| any(e, &[
        Step(Selection(3), Either(1, 3)), Step(Selection(3), Either(2, 3)), Step(Plain, To(3)),
    ])),
    (Rule::MergeBlock, |e| any(e, &[Step(Plain, To(1)), Step(Loop(2, 2), Either(1, 2))])),
    // To a selection's header, none, and two.
    (Rule::BackEdge, |e| structured(e, &[
        Step(Plain, To(1)), Step(Selection(3), Either(2, 3)), Step(Plain, To(1)),
    ])),
    (Rule::BackEdge, |e| structured(e, &[
        Step(Plain, To(1)), Step(Loop(3, 2), To(3)), Step(Plain, Nowhere),
    ])),
    (Rule::BackEdge, |e| structured(e, &[
        Step(Plain, To(1)), Step(Loop(4, 3), Either(2, 3)), Step(Plain, To(1)),
        Step(Plain, Either(1, 4)),
    ])),
    (Rule::UnstructuredSelection, |e| structured(e, &[
        Step(Plain, Either(1, 2)), Step(Plain, To(3)), Step(Plain, To(3)),
    ])),
    (Rule::UnstructuredSelection, |e| structured(e, &[Step(Plain, Switch(1, &[]))])),
    // Out of two selections at once, into one at its merge block, and out of two switches.
    (Rule::ConstructBoundary, |e| structured(e, &[
        Step(Selection(4), Either(1, 4)), Step(Selection(3), Either(2, 3)), Step(Plain, To(4)),
        Step(Plain, To(4)),
    ])),
    (Rule::ConstructBoundary, |e| structured(e, &[
        Step(Selection(4), Either(1, 3)), Step(Selection(3), Either(2, 3)), Step(Plain, To(3)),
        Step(Plain, To(4)),
    ])),
    (Rule::ConstructBoundary, |e| structured(e, &[
        Step(Selection(4), Switch(4, &[1])), Step(Selection(3), Switch(3, &[2])),
        Step(Plain, To(4)), Step(Plain, To(4)),
    ])),
    // A break before the back-edge block, and an arm that ends nowhere.
    (Rule::ContinueConstruct, |e| structured(e, &[
        Step(Plain, To(1)), Step(Loop(4, 2), To(2)), Step(Plain, Either(3, 4)), Step(Plain, To(1)),
    ])),
    (Rule::ContinueConstruct, |e| structured(e, &[
        Step(Plain, To(1)), Step(Loop(5, 2), Either(2, 5)), Step(Selection(4), Either(3, 4)),
        Step(Plain, Nowhere), Step(Plain, To(1)),
    ])),
    // Past the next case, and from two cases into the default.
    (Rule::Fallthrough, |e| structured(e, &[
        Step(Selection(4), Switch(4, &[1, 2, 3])), Step(Plain, To(3)), Step(Plain, To(4)),
        Step(Plain, To(4)),
    ])),
    (Rule::Fallthrough, |e| structured(e, &[
        Step(Selection(4), Switch(3, &[1, 2])), Step(Plain, To(3)), Step(Plain, To(3)),
        Step(Plain, To(4)),
    ])),
    (Rule::LoopControl, contradicting_hints),
    (Rule::BranchTarget, branch_to_first_block),
    (Rule::BranchTarget, one_target_twice),
    (Rule::BranchCondition, condition_of_another_type),
    (Rule::Return, return_without_value),
    (Rule::Return, return_value_from_void),
    (Rule::Dominance, value_of_an_arm_after_the_merge),
    (Rule::Dominance, value_of_another_function),
    (Rule::PhiPlacement, phi_after_an_instruction),
    (Rule::PhiPredecessors, phi_without_an_entry),
    (Rule::PhiType, phi_input_of_another_type),
];

fn any(editor: &mut Editor<'_, '_>, steps: &[Step]) -> Option<()> {
    editor.detour(steps);
    Some(())
}

/// A detour that only a shader may not take.
fn structured(editor: &mut Editor<'_, '_>, steps: &[Step]) -> Option<()> {
    any(editor, steps).filter(|()| editor.is_shader())
}

fn contradicting_hints(editor: &mut Editor<'_, '_>) -> Option<()> {
    let blocks = editor.detour(&[Step(Plain, To(1)), Step(Loop(2, 1), Either(1, 2))]);
    let Some(Merge::Loop { control, .. }) = &mut blocks[1].terminator.merge else {
        return None;
    };
    *control = LoopControl::Unroll | LoopControl::DontUnroll;
    Some(())
}

fn branch_to_first_block(editor: &mut Editor<'_, '_>) -> Option<()> {
    let first = editor.function().blocks[0].label;
    editor.detour(IF_THEN)[1].terminator.flow = Flow::Branch(first);
    Some(())
}

fn one_target_twice(editor: &mut Editor<'_, '_>) -> Option<()> {
    any(editor, &[Step(Selection(1), Either(1, 1))])
        .filter(|()| editor.module.version >= Version::V1_6)
}

fn condition_of_another_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    let number = editor.uint(1);
    let Flow::Conditional { condition, .. } = &mut editor.detour(IF_THEN)[0].terminator.flow else {
        return None;
    };
    *condition = number;
    Some(())
}

fn return_without_value(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor
        .seek_block(|block| matches!(block.terminator.flow, Flow::ReturnValue(_)))?
        .terminator
        .flow = Flow::Return;
    Some(())
}

fn return_value_from_void(editor: &mut Editor<'_, '_>) -> Option<()> {
    let value = editor.uint(1);
    editor.add_function(Flow::ReturnValue(value));
    Some(())
}

fn value_of_an_arm_after_the_merge(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, one, inner, outer) = (editor.uint_type(), editor.uint(1), editor.id(), editor.id());
    let blocks = editor.detour(IF_THEN);
    blocks[1]
        .body
        .push(Instruction::value(Op::IAdd, ty, inner, [one, one]));
    blocks[2]
        .body
        .push(Instruction::value(Op::IAdd, ty, outer, [inner, one]));
    Some(())
}

fn value_of_another_function(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, one) = (editor.uint_type(), editor.uint(1));
    let value = editor.value(Op::IAdd, ty, [one, one]);
    editor.add_function(Flow::Return);
    editor.value(Op::IAdd, ty, [value, one]);
    Some(())
}

fn phi_after_an_instruction(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, one, id) = (editor.uint_type(), editor.uint(1), editor.id());
    let [before, block] = editor.detour(&[Step(Plain, To(1))]) else {
        return None;
    };
    block.body.push(Instruction::statement(Op::Nop, [0; 0]));
    block
        .body
        .push(Instruction::value(Op::Phi, ty, id, [one, before.label]));
    Some(())
}

/// A selection whose merge block takes an integer, which so far only the header passes.
fn half_a_phi<'e>(editor: &'e mut Editor<'_, '_>) -> &'e mut [Block] {
    let (ty, one, id) = (editor.uint_type(), editor.uint(1), editor.id());
    let blocks = editor.detour(IF_THEN);
    blocks[2].params.push(Param::new(id, ty));
    let merge = blocks[2].label;
    blocks[0].terminator.args.insert(merge, vec![one]);
    blocks
}

fn phi_without_an_entry(editor: &mut Editor<'_, '_>) -> Option<()> {
    half_a_phi(editor);
    Some(())
}

fn phi_input_of_another_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    let truth = editor.boolean(true);
    let [_, arm, merge] = half_a_phi(editor) else {
        return None;
    };
    arm.terminator.args.insert(merge.label, vec![truth]);
    Some(())
}
