//! Cures for shapes of control flow.

use rustc_hash::FxHashSet;
use spvtrip_codec::cfg::{Cfg, RegionKind, Regions};
use spvtrip_codec::spec::{FunctionControl, Kind, Op, SelectionControl};
use spvtrip_codec::{
    Block, Case, Constant, Flow, Id, Instruction, Merge, Number, Terminator, Type,
};

use super::Sites;
use crate::draft::Draft;
use crate::graph::{branches, misplaced, sort_blocks};
use crate::passes::regions::clear_loop_bit;
use crate::survey::{BlockAt, Survey};

pub(super) fn dead_blocks<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (_, block) in survey
        .blocks()
        .filter(|(_, it)| survey.orphans.contains(&it.label))
    {
        sites.add("", move |draft| draft.remove(block.label));
    }
}

pub(super) fn block_order<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, _) in survey
        .module
        .functions
        .iter()
        .enumerate()
        .filter(|(_, it)| misplaced(it) > 0)
    {
        sites.add("", move |draft| {
            sort_blocks(&mut draft.module.functions[at])
        });
    }
}

#[derive(Clone, Copy)]
struct Switch<'a> {
    at: BlockAt,
    selector: Id,
    default: Id,
    cases: &'a [Case],
    merge: Option<Id>,
}

fn switches<'a>(survey: &'a Survey<'a>) -> impl Iterator<Item = Switch<'a>> {
    survey
        .blocks()
        .filter_map(|(at, block)| match block.terminator.flow {
            Flow::Switch {
                selector,
                default,
                ref cases,
            } => Some(Switch {
                at,
                selector,
                default,
                cases,
                merge: block.terminator.merge.as_ref().map(Merge::block),
            }),
            _ => None,
        })
}

impl Switch<'_> {
    fn width(self, survey: &Survey<'_>) -> (u32, bool) {
        match survey.type_of(self.selector) {
            Some(&Type::Int { width, signed }) => (width, signed),
            _ => (32, false),
        }
    }

    /// The selector's value, if it is a constant.
    fn known(self, survey: &Survey<'_>) -> Option<Number> {
        let (width, signed) = self.width(survey);
        Some(Number::new(
            survey.number(self.selector)?.into(),
            width,
            signed,
        ))
    }

    fn rewrite(self, draft: &mut Draft<'_>, selector: Id, default: Id, cases: Vec<Case>) {
        draft.block(self.at).terminator.flow = Flow::Switch {
            selector,
            default,
            cases,
        };
    }

    /// The blocks of each case but the merge block's, by the case's first block.
    fn arms(self, survey: &Survey<'_>) -> Vec<(Id, Vec<usize>)> {
        let function = &survey.module.functions[self.at.function];
        let regions = Regions::new(function, &Cfg::new(function));
        let is_own = |parent: usize| {
            regions.all()[parent].entry == self.at.block
                && regions.all()[parent].kind == RegionKind::Switch
        };
        let arms = regions.all().iter().enumerate();
        arms.filter(|(_, it)| it.kind == RegionKind::Arm && it.parent.is_some_and(is_own))
            .map(|(index, it)| {
                (
                    function.blocks[it.entry].label,
                    regions.blocks(index).collect(),
                )
            })
            .collect()
    }

    /// Each edge from one case into another: that first case, the block that it leaves, and its target.
    fn falls(self, survey: &Survey<'_>) -> Vec<(Id, BlockAt, Id)> {
        let (arms, mut found) = (self.arms(survey), Vec::new());
        for (entry, blocks) in &arms {
            for &block in blocks {
                let targets = branches(&survey.module.functions[self.at.function].blocks[block]);
                let others =
                    targets.filter(|to| to != entry && arms.iter().any(|arm| arm.0 == *to));
                found.extend(others.map(|to| (*entry, BlockAt { block, ..self.at }, to)));
            }
        }
        found
    }
}

pub(super) fn wide_selectors<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    selectors(survey, sites, |width| width > 32);
}

pub(super) fn narrow_selectors<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    selectors(survey, sites, |width| width < 32);
}

fn selectors<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>, fits: fn(u32) -> bool) {
    for switch in switches(survey).filter(|it| fits(it.width(survey).0)) {
        let (width, signed) = switch.width(survey);
        sites.add(width, move |draft| {
            let ty = draft.ty(Type::Int { width: 32, signed });
            let word = |number: &Number| Number::from(number.words()[0]);
            let selector = match switch.known(survey) {
                Some(value) => draft.constant(ty, Constant::Number(word(&value))),
                None => {
                    let (id, op) = (
                        draft.ids.next(),
                        if signed { Op::SConvert } else { Op::UConvert },
                    );
                    draft.block(switch.at).body.push(Instruction::value(
                        op,
                        ty,
                        id,
                        [switch.selector],
                    ));
                    id
                }
            };
            let mut seen = FxHashSet::default();
            let cases = switch.cases.iter().map(|it| Case {
                value: word(&it.value),
                target: it.target,
            });
            let cases = cases.filter(|it| seen.insert(it.value.clone())).collect();
            switch.rewrite(draft, selector, switch.default, cases);
        });
    }
}

pub(super) fn cases_with_default<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for switch in switches(survey).filter(|it| Some(it.default) != it.merge) {
        let others = Vec::from_iter(
            switch
                .cases
                .iter()
                .filter(|it| it.target != switch.default)
                .cloned(),
        );
        if others.len() < switch.cases.len() {
            sites.add("", move |draft| {
                switch.rewrite(draft, switch.selector, switch.default, others.clone())
            });
        }
    }
}

/// The default's block becomes a case, which a constant selector still takes.
pub(super) fn falling_defaults<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for switch in switches(survey) {
        let falls = switch.falls(survey).into_iter();
        let Some((next, merge)) = falls
            .filter(|it| it.0 == switch.default)
            .map(|it| it.2)
            .next()
            .zip(switch.merge)
        else {
            continue;
        };
        sites.add("", move |draft| {
            let ((width, signed), mut cases) = (switch.width(survey), switch.cases.to_vec());
            let small = (0..=cases.len() as u64).map(|bits| Number::new(bits, width, signed));
            let mut values = switch.known(survey).into_iter().chain(small);
            let free = values.find(|value| cases.iter().all(|case| case.value != *value));
            if let Some((value, at)) = free.zip(cases.iter().position(|it| it.target == next)) {
                cases.insert(
                    at,
                    Case {
                        value,
                        target: switch.default,
                    },
                );
                switch.rewrite(draft, switch.selector, merge, cases);
            }
        });
    }
}

pub(super) fn shared_cases<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for switch in switches(survey) {
        let taken = switch
            .cases
            .iter()
            .find(|it| Some(&it.value) == switch.known(survey).as_ref());
        let mut targets = FxHashSet::from_iter([switch.default]);
        let mut cases = switch.cases.to_vec();
        cases.retain(|case| {
            taken.is_none_or(|it| it == case || it.target != case.target)
                && targets.insert(case.target)
        });
        if cases.len() < switch.cases.len() {
            sites.add("", move |draft| {
                switch.rewrite(draft, switch.selector, switch.default, cases.clone())
            });
        }
    }
}

fn redirect(draft: &mut Draft<'_>, at: BlockAt, from: Id, to: Id) {
    let targets = draft.block(at).terminator.flow.targets_mut();
    targets.filter(|it| **it == from).for_each(|it| *it = to);
}

pub(super) fn falling_cases<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for switch in switches(survey) {
        for ((_, at, next), merge) in switch
            .falls(survey)
            .into_iter()
            .zip(switch.merge.into_iter().cycle())
        {
            sites.add("", move |draft| redirect(draft, at, next, merge));
        }
    }
}

pub(super) fn exits_from_switches<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (switch, merge) in switches(survey).filter_map(|it| Some((it, it.merge?))) {
        let (arms, blocks) = (
            switch.arms(survey),
            &survey.module.functions[switch.at.function].blocks,
        );
        let inside = || arms.iter().flat_map(|(_, blocks)| blocks).copied();
        let labels: FxHashSet<Id> = inside().map(|at| blocks[at].label).chain([merge]).collect();
        let leaves = |at: usize| branches(&blocks[at]).any(|to| !labels.contains(&to));
        if let [case] = switch.cases
            && inside().any(leaves)
        {
            // The exit stays, since the loop may have no other.
            sites.add("", move |draft| {
                let value = draft.constant(
                    survey.values[&switch.selector],
                    Constant::Number(case.value.clone()),
                );
                let (condition, ty) = (draft.ids.next(), draft.ty(Type::Bool));
                let block = draft.block(switch.at);
                block.body.push(Instruction::value(
                    Op::IEqual,
                    ty,
                    condition,
                    [switch.selector, value],
                ));
                block.terminator.flow = Flow::Conditional {
                    condition,
                    then: case.target,
                    otherwise: switch.default,
                    weights: None,
                };
            });
            continue;
        }
        for block in inside() {
            for exit in branches(&blocks[block]).filter(|to| !labels.contains(to)) {
                sites.add("", move |draft| {
                    redirect(draft, BlockAt { block, ..switch.at }, exit, merge)
                });
            }
        }
    }
}

/// Adds a block after the one at `at` that only goes on to `target`, with the same arguments.
fn forward(draft: &mut Draft<'_>, at: BlockAt, target: Id) -> Id {
    let (label, args) = (
        draft.ids.next(),
        draft.block(at).terminator.args_for(target).to_vec(),
    );
    let block = Block::new(
        label,
        Terminator::from(Flow::Branch(target)).with_args(target, args),
    );
    draft.module.functions[at.function]
        .blocks
        .insert(at.block + 1, block);
    label
}

pub(super) fn equal_targets<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, block) in survey.blocks() {
        if let Flow::Conditional {
            condition,
            then,
            otherwise,
            weights,
        } = block.terminator.flow
            && then == otherwise
        {
            sites.add("", move |draft| {
                let then = forward(draft, at, otherwise);
                draft.block(at).terminator.flow = Flow::Conditional {
                    condition,
                    then,
                    otherwise,
                    weights,
                };
            });
        }
    }
}

pub(super) fn meeting_arms<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (header, block) in survey.blocks() {
        let (
            Some(Merge::Selection { block: merge, .. }),
            Flow::Conditional {
                then, otherwise, ..
            },
        ) = (&block.terminator.merge, &block.terminator.flow)
        else {
            continue;
        };
        let blocks = &survey.module.functions[header.function].blocks;
        for (index, inner) in blocks
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != header.block)
        {
            for (own, other) in [(then, otherwise), (otherwise, then)] {
                if inner.label == *own
                    && own != other
                    && own != merge
                    && other != merge
                    && branches(inner).any(|to| to == *other)
                {
                    let at = BlockAt {
                        block: index,
                        ..header
                    };
                    sites.add("", move |draft| redirect(draft, at, *other, *merge));
                }
            }
        }
    }
}

/// A phi that takes only itself and one other value is that value.
pub(super) fn self_phis<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, block) in survey.blocks() {
        for (index, phi) in block.params.iter().enumerate() {
            let sources = survey.module.functions[at.function].blocks.iter();
            let args =
                sources.filter_map(|it| it.terminator.args_for(block.label).get(index).copied());
            let mut args: FxHashSet<Id> = args.collect();
            if args.remove(&phi.id)
                && let &[other] = &Vec::from_iter(args)[..]
            {
                sites.add("", move |draft| draft.replace(phi.id, other));
            }
        }
    }
}

pub(super) fn single_block_loops<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, block) in survey.blocks() {
        if block
            .terminator
            .merge
            .as_ref()
            .and_then(Merge::continue_target)
            == Some(block.label)
            && branches(block).any(|to| to == block.label)
        {
            sites.add("", move |draft| {
                let latch = forward(draft, at, block.label);
                redirect(draft, at, block.label, latch);
                if let Some(Merge::Loop {
                    continue_target, ..
                }) = &mut draft.block(at).terminator.merge
                {
                    *continue_target = latch;
                }
            });
        }
    }
}

/// The header gets an edge to the continue target, which is never taken.
pub(super) fn loops_without_repeat<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, block) in survey.blocks() {
        let function = &survey.module.functions[at.function];
        let Some(latch) = block
            .terminator
            .merge
            .as_ref()
            .and_then(Merge::continue_target)
        else {
            continue;
        };
        if function
            .blocks
            .iter()
            .flat_map(branches)
            .any(|to| to == latch)
        {
            continue;
        }
        sites.add("", move |draft| {
            let (then, ty) = (draft.ids.next(), draft.ty(Type::Bool));
            let condition = draft.constant(ty, Constant::Bool(true));
            let header = &mut draft.block(at).terminator;
            let choice = Flow::Conditional {
                condition,
                then,
                otherwise: latch,
                weights: None,
            };
            let mut rest = std::mem::replace(header, choice.into());
            header.merge = rest.merge.take();
            draft.module.functions[at.function]
                .blocks
                .insert(at.block + 1, Block::new(then, rest));
        });
    }
}

fn loop_controls<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>, with_parameters: bool) {
    for (at, block) in survey.blocks() {
        if let Some(Merge::Loop { control, .. }) = block.terminator.merge {
            let bits = Kind::LoopControl.enumerants_in(control.0).flatten();
            for bit in bits.filter(|it| it.parameters.is_empty() != with_parameters) {
                let carrier = if with_parameters {
                    ""
                } else {
                    "a loop with the hint "
                };
                sites.add(format_args!("{carrier}{}", bit.name), move |draft| {
                    clear_loop_bit(draft, at, bit.value)
                });
            }
        }
    }
}

pub(super) fn loop_parameters<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    loop_controls(survey, sites, true);
}

pub(super) fn hints<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    loop_controls(survey, sites, false);
    for (at, block) in survey.blocks() {
        if let Some(Merge::Selection { block, control }) = block.terminator.merge
            && control != SelectionControl::None
        {
            sites.add(
                format_args!("a selection with the hint {control}"),
                move |draft| draft.block(at).terminator.merge = Some(Merge::selection(block)),
            );
        }
    }
    for (at, function) in survey.module.functions.iter().enumerate() {
        if function.control != FunctionControl::None {
            sites.add(
                format_args!("a function with the hint {}", function.control),
                move |draft| draft.module.functions[at].control = FunctionControl::None,
            );
        }
    }
}

pub(super) fn escaping_values<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for edit in crate::trigger::escaping_values(survey) {
        sites.add("", edit);
    }
}
