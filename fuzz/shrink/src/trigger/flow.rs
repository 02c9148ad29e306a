//! The features of a function's control flow.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::cfg::{Cfg, RegionKind, Regions};
use spvtrip_codec::spec::{Kind, Op};
use spvtrip_codec::{Block, Flow, Function, Id, Merge, Operand};

use super::Features;
use crate::draft::Edit;
use crate::graph::{branches, misplaced, sort_blocks};
use crate::passes::regions::{clear_loop_bit, jump, unloop};
use crate::survey::{BlockAt, Survey};

const ESCAPING: &str = "value used after its construct";

/// An edit for each block that uses a value of a construct that it is not in.
pub(crate) fn escaping_values<'a>(survey: &'a Survey<'a>) -> Vec<Edit<'a>> {
    let mut features = Features(BTreeMap::new());
    features.flow(survey, &FxHashSet::default());
    features.0.remove(ESCAPING).unwrap_or_default()
}

/// The phi, the step and the test of each loop's counter. Any loop that ends needs them, in one of
/// many forms, so they tell no bug from another.
pub(super) fn loop_counters(survey: &Survey<'_>) -> FxHashSet<Id> {
    let mut with_constant = FxHashMap::default();
    for (_, instruction) in survey.instructions() {
        if let (Some(id), &[Operand::Id(left), Operand::Id(right)]) =
            (instruction.id, &instruction.operands[..])
            && survey.constants.contains_key(&right)
        {
            with_constant.insert(id, (instruction.op, left));
        }
    }
    let is_header = |it: &Block| matches!(it.terminator.merge, Some(Merge::Loop { .. }));
    let headers: FxHashMap<_, _> = (survey.blocks().filter(|(_, it)| is_header(it)))
        .map(|(_, it)| (it.label, it))
        .collect();
    let mut found = FxHashSet::default();
    for (_, block) in survey.blocks() {
        for header in branches(block).filter_map(|to| headers.get(&to)) {
            for (phi, step) in header
                .params
                .iter()
                .zip(block.terminator.args_for(header.label))
            {
                if matches!(with_constant.get(step), Some(&(Op::IAdd | Op::ISub, of)) if of == phi.id)
                {
                    found.extend([phi.id, *step]);
                }
            }
        }
    }
    for header in headers.values() {
        if let Flow::Conditional { condition, .. } = header.terminator.flow
            && with_constant
                .get(&condition)
                .is_some_and(|(_, of)| found.contains(of))
        {
            found.insert(condition);
        }
    }
    found
}

impl<'a> Features<'a> {
    pub(super) fn flow(&mut self, survey: &'a Survey<'a>, counters: &FxHashSet<Id>) {
        for (at, block) in survey.blocks() {
            let terminator = &block.terminator;
            block
                .params
                .iter()
                .filter(|param| !counters.contains(&param.id))
                .for_each(|param| self.add(Op::Phi, move |draft| draft.remove(param.id)));
            if survey.dead.contains(&block.label) && !terminator.args.is_empty() {
                self.add("dead predecessor", move |draft| {
                    draft.block(at).terminator = Flow::Unreachable.into()
                });
            } else if survey.orphans.contains(&block.label) {
                self.add("dead block", move |draft| draft.remove(block.label));
            }
            match (&terminator.merge, &terminator.flow) {
                (Some(Merge::Loop { control, .. }), _) => {
                    self.add("loop", move |draft| unloop(draft, at));
                    if branches(block).any(|target| target == block.label) {
                        self.add("single-block loop", move |draft| unloop(draft, at));
                    }
                    for bit in Kind::LoopControl.enumerants_in(control.0).flatten() {
                        self.add(bit.name, move |draft| clear_loop_bit(draft, at, bit.value));
                    }
                }
                (
                    Some(_),
                    &Flow::Conditional {
                        then, otherwise, ..
                    },
                ) => {
                    let name = if then == otherwise {
                        "equal targets"
                    } else {
                        "selection"
                    };
                    self.add(name, move |draft| jump(draft, at, then));
                }
                (Some(merge), Flow::Switch { .. }) => {
                    self.add("switch", move |draft| jump(draft, at, merge.block()))
                }
                (_, Flow::Abort { op, .. }) => self.add(op, move |draft| draft.return_from(at)),
                _ => {}
            }
        }
        for (at, function) in survey.module.functions.iter().enumerate() {
            if misplaced(function) > 0 {
                self.add("block order", move |draft| {
                    sort_blocks(&mut draft.module.functions[at])
                });
            }
            self.escapes(at, function);
        }
    }

    /// Values and branches that leave a construct.
    fn escapes(&mut self, position: usize, function: &'a Function) {
        let cfg = Cfg::new(function);
        let regions = Regions::new(function, &cfg);
        let mut homes = FxHashMap::default();
        for (at, block) in function.blocks.iter().enumerate() {
            let ordinary = block
                .body
                .iter()
                .filter(|instruction| instruction.op != Op::Variable);
            let values = ordinary
                .filter_map(|i| i.id)
                .chain(block.params.iter().map(|param| param.id));
            homes.extend(values.filter_map(|id| Some((id, regions.innermost(at)?))));
        }
        for (index, block) in function.blocks.iter().enumerate() {
            let at = BlockAt {
                function: position,
                block: index,
            };
            let mut used: Vec<_> = block.body.iter().flat_map(|i| i.view().uses()).collect();
            block.terminator.clone().visit_values(|id| used.push(*id));
            used.retain(|id| {
                homes
                    .get(id)
                    .is_some_and(|&home| !regions.contains(home, index))
            });
            if !used.is_empty() {
                self.add(ESCAPING, move |draft| {
                    let holes = used
                        .iter()
                        .map(|id| (*id, draft.hole(draft.survey.values[id])));
                    let holes: FxHashMap<_, _> = holes.collect();
                    let punch = |id: &mut _| *id = holes.get(id).copied().unwrap_or(*id);
                    draft
                        .block(at)
                        .body
                        .iter_mut()
                        .for_each(|instruction| instruction.visit_uses(punch));
                    draft.block(at).terminator.visit_values(punch);
                });
            }

            // An arm can leave its construct, and so can the header, with no arm between.
            let Some(home) = regions.innermost(index) else {
                continue;
            };
            let region = &regions.all()[home];
            let construct = match (region.kind, &block.terminator.merge) {
                (RegionKind::Arm, _) => region.parent.unwrap_or(home),
                (_, Some(Merge::Selection { .. })) => home,
                _ => continue,
            };
            let Some(merge) = region.merge else {
                continue;
            };
            let stays = |to: usize| to == merge || regions.contains(construct, to);
            let name = match block.terminator.flow {
                Flow::Return | Flow::ReturnValue(_) => "early return",
                _ if branches(block)
                    .filter_map(|label| cfg.block(label))
                    .all(stays) =>
                {
                    continue;
                }
                _ => "break or continue",
            };
            self.add(name, move |draft| {
                jump(draft, at, function.blocks[merge].label)
            });
        }
    }
}
