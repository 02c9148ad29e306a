//! Passes over selections, loops and switches.

use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{FunctionControl, Kind, LoopControl, SelectionControl};
use spvtrip_codec::{Flow, Id, Merge, Operand, Operands, Type};

use super::instructions::without_bit;
use crate::draft::{Draft, Edits};
use crate::graph::{branches, positions, reach};
use crate::survey::{BlockAt, Survey};

/// Goes from a header straight to its merge block.
pub(super) fn skip<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (function, definition) in survey.module.functions.iter().enumerate() {
        let positions = positions(definition);
        let mut last = None;
        // From the inside out, so that a nest is done with once one of its constructs must stay.
        for (block, header) in definition.blocks.iter().enumerate().rev() {
            let Some(merge) = header.terminator.merge.as_ref().map(Merge::block) else {
                continue;
            };
            let holds_last = last.is_some() && last < positions.get(&merge).copied();
            let offer = if holds_last {
                Edits::offer_more
            } else {
                Edits::offer
            };
            offer(edits, header.label, move |draft: &mut Draft<'_>| {
                jump(draft, BlockAt { function, block }, merge)
            });
            last = Some(block);
        }
    }
}

/// Returns early, and so removes what would have followed.
pub(super) fn truncate<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (function, definition) in survey.module.functions.iter().enumerate() {
        // Only between the outermost constructs: a return inside one cuts off little, and most
        // often leaves its merge block dead.
        let positions = positions(definition);
        let next = |&at: &usize| match &definition.blocks[at].terminator {
            terminator if let Some(merge) = &terminator.merge => {
                positions.get(&merge.block()).copied()
            }
            terminator => positions.get(&terminator.flow.targets().next()?).copied(),
        };
        let spine = std::iter::successors(Some(0), next).take(definition.blocks.len());
        let spine: Vec<_> = spine.filter(|at| next(at).is_some()).collect();
        for (rank, &block) in spine.iter().rev().enumerate() {
            let offer = if rank == 0 {
                Edits::offer
            } else {
                Edits::offer_more
            };
            offer(
                edits,
                definition.blocks[block].label,
                move |draft: &mut Draft<'_>| draft.return_from(BlockAt { function, block }),
            );
        }
    }
}

/// Keeps one block, or the construct that it heads, and a straight way there through its dominators.
/// This undoes a nest of constructs of which none can go alone, because branches leave it.
pub(super) fn isolate<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (function, definition) in survey.module.functions.iter().enumerate() {
        let cfg = Cfg::new(definition);
        let dominators = Dominators::new(cfg.branches());
        for &kept in dominators.preorder().iter().skip(1) {
            let way: Vec<_> =
                std::iter::successors(Some(kept), |&at| dominators.parent(at)).collect();
            let block = &definition.blocks[kept];
            let merge = block
                .terminator
                .merge
                .as_ref()
                .and_then(|merge| cfg.block(merge.block()));
            for last in Some(kept)
                .filter(|_| !block.body.is_empty())
                .into_iter()
                .chain(merge)
            {
                let way = way.clone();
                edits.offer((block.label, last == kept), move |draft| {
                    for (&to, &block) in way.iter().zip(&way[1..]) {
                        jump(
                            draft,
                            BlockAt { function, block },
                            definition.blocks[to].label,
                        );
                    }
                    draft.return_from(BlockAt {
                        function,
                        block: last,
                    });
                });
            }
        }
    }
}

/// Makes a loop run its body once.
pub(super) fn run_once<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, block) in survey.blocks() {
        if let Some(Merge::Loop { .. }) = block.terminator.merge {
            edits.offer(block.label, move |draft| unloop(draft, at));
        }
    }
}

/// Sends the back edge of the loop at `at` to its merge block.
pub(crate) fn unloop(draft: &mut Draft<'_>, at: BlockAt) {
    let function = &mut draft.module.functions[at.function];
    let header = &function.blocks[at.block];
    let Some(Merge::Loop {
        block: merge,
        continue_target,
        ..
    }) = header.terminator.merge
    else {
        return;
    };
    let label = header.label;
    let start = positions(function).get(&continue_target).copied();
    let inside = |block| branches(block).filter(move |&target| target != label && target != merge);
    let continuing = reach(function, start, inside);
    for (block, _) in function
        .blocks
        .iter_mut()
        .zip(continuing)
        .filter(|(_, is)| *is)
    {
        let flow = &mut block.terminator.flow;
        flow.targets_mut()
            .filter(|target| **target == label)
            .for_each(|target| *target = merge);
        if flow.targets().next().is_some() && flow.targets().all(|target| target == merge) {
            *flow = Flow::Branch(merge);
        }
    }
    // A branch out of the loop now needs a selection to leave.
    let blocks = &mut function.blocks;
    blocks[at.block].terminator.merge = None;
    let exit = blocks
        .iter_mut()
        .map(|block| &mut block.terminator)
        .find(|terminator| {
            let is_conditional = matches!(terminator.flow, Flow::Conditional { .. });
            is_conditional
                && terminator.merge.is_none()
                && terminator.flow.targets().any(|t| t == merge)
        });
    if let Some(exit) = exit {
        exit.merge = Some(Merge::selection(merge));
    }
}

/// Always takes one way of a conditional branch or a switch.
pub(super) fn choose_arm<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    // Every block's first way, then every block's second: a chunk then makes one choice for each.
    let mut ways = Vec::new();
    let positions: Vec<_> = survey.module.functions.iter().map(positions).collect();
    for (at, block) in survey
        .blocks()
        .filter(|(_, b)| !matches!(b.terminator.flow, Flow::Branch(_)))
    {
        let mut targets: Vec<_> = branches(block).collect();
        targets.sort_unstable();
        targets.dedup();
        let merge = block.terminator.merge.as_ref().map(Merge::block);
        // The longest arm comes first: in a ladder of else-ifs, that is the way to all the others.
        let start = |label: &Id| {
            positions[at.function]
                .get(label)
                .copied()
                .unwrap_or_default()
        };
        targets.retain(|&target| Some(target) != merge);
        targets.sort_by_key(start);
        let ends = targets.iter().skip(1).chain(&merge).map(start).chain([0]);
        let mut arms: Vec<_> = targets.iter().zip(ends).collect();
        arms.sort_by_key(|&(target, end)| std::cmp::Reverse(end.saturating_sub(start(target))));
        ways.extend(
            arms.into_iter()
                .map(|(&target, _)| target)
                .enumerate()
                .map(|(rank, target)| (rank, at, block, target)),
        );
    }
    ways.sort_by_key(|&(rank, ..)| rank);
    for (_, at, block, target) in ways {
        edits.offer((block.label, target), move |draft| {
            let terminator = &mut draft.block(at).terminator;
            if terminator.flow == block.terminator.flow {
                terminator
                    .merge
                    .take_if(|merge| merge.continue_target().is_none());
                terminator.flow = Flow::Branch(target);
            }
        });
    }
}

/// Removes a case of a switch.
pub(super) fn cases<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, block) in survey.blocks() {
        if let Flow::Switch { cases, .. } = &block.terminator.flow {
            for case in cases {
                edits.offer((block.label, case), move |draft| {
                    if let Flow::Switch { cases, .. } = &mut draft.block(at).terminator.flow {
                        cases.retain(|other| other != case);
                    }
                });
            }
        }
    }
}

/// Sends an arm or the default to the merge block.
pub(super) fn drop_arm<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, block) in survey.blocks() {
        let Some(Merge::Selection { block: merge, .. }) = block.terminator.merge else {
            continue;
        };
        let arms = if let Flow::Switch { .. } = block.terminator.flow {
            1
        } else {
            2
        };
        for (edge, arm) in branches(block)
            .enumerate()
            .take(arms)
            .filter(|&(_, arm)| arm != merge)
        {
            edits.offer((block.label, arm), move |draft| {
                let target = draft.block(at).terminator.flow.targets_mut().nth(edge);
                target.into_iter().for_each(|target| *target = merge);
            });
        }
    }
}

/// Gives a block a plainer end, gives a dead block a way in, or turns a switch into a selection.
pub(super) fn exits<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, block) in survey.blocks() {
        let terminator = &block.terminator;
        if !matches!(terminator.flow, Flow::Return | Flow::ReturnValue(_)) {
            edits.offer(("return", block.label), move |draft| draft.return_from(at));
        }
        if branches(block).next().is_none() {
            let blocks = survey.module.functions[at.function].blocks.iter();
            for dead in blocks.filter(|other| survey.dead.contains(&other.label)) {
                edits.offer((block.label, dead.label), move |draft| {
                    jump(draft, at, dead.label)
                });
            }
        }
        if let Flow::Switch { default, cases, .. } = &terminator.flow
            && let [case] = &cases[..]
        {
            edits.offer(("selection", block.label), move |draft| {
                let bool = draft.ty(Type::Bool);
                draft.block(at).terminator.flow =
                    Flow::conditional(draft.hole(bool), case.target, *default);
            });
        }
    }
}

/// Removes branch weights, and the control bits of selections, loops and functions.
pub(super) fn hints<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, block) in survey.blocks() {
        if let Flow::Conditional {
            condition,
            then,
            otherwise,
            weights: Some(_),
        } = block.terminator.flow
        {
            edits.offer(("weights", block.label), move |draft| {
                draft.block(at).terminator.flow = Flow::conditional(condition, then, otherwise);
            });
        }
        match block.terminator.merge {
            Some(Merge::Selection {
                block: merge,
                control,
            }) if control != SelectionControl::None => {
                edits.offer(block.label, move |draft| {
                    draft.block(at).terminator.merge = Some(Merge::selection(merge));
                });
            }
            Some(Merge::Loop { control, .. }) => {
                for bit in Kind::LoopControl.enumerants_in(control.0).flatten() {
                    edits.offer((block.label, bit.value), move |draft| {
                        clear_loop_bit(draft, at, bit.value)
                    });
                }
            }
            _ => {}
        }
    }
    for (at, function) in survey.module.functions.iter().enumerate() {
        for bit in Kind::FunctionControl
            .enumerants_in(function.control.0)
            .flatten()
        {
            edits.offer((function.id, bit.value), move |draft| {
                draft.module.functions[at].control =
                    FunctionControl(function.control.0 & !bit.value);
            });
        }
    }
}

pub(crate) fn clear_loop_bit(draft: &mut Draft<'_>, at: BlockAt, bit: u32) {
    if let Some(Merge::Loop {
        control,
        parameters,
        ..
    }) = &mut draft.block(at).terminator.merge
    {
        let literals = parameters.iter().map(|&word| Operand::Literal(word));
        let mut operands: Operands = [(*control).into()].into_iter().chain(literals).collect();
        without_bit(&mut operands, 0, bit);
        *control = LoopControl(operands[0].word());
        *parameters = operands[1..].iter().map(|operand| operand.word()).collect();
    }
}

/// Ends a block with a plain branch.
pub(crate) fn jump(draft: &mut Draft<'_>, from: BlockAt, to: Id) {
    let terminator = &mut draft.block(from).terminator;
    (terminator.merge, terminator.flow) = (None, Flow::Branch(to));
}
