//! The features that show in a function's signature and in the shape of its blocks.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::cfg::{Cfg, Dominators, RegionKind, Regions};
use spvtrip_codec::spec::{FunctionControl, LoopControl, Op, SelectionControl, StorageClass};
use spvtrip_codec::{Block, Flow, Function, Merge, Type};

use super::Survey;
use crate::Feature as F;

impl Survey<'_> {
    pub(super) fn function(&mut self, function: &Function) {
        self.note(F::Hints, function.control != FunctionControl::None);
        let mut arguments = 0;
        for param in &function.params {
            match self.ty(param.ty) {
                Some(Type::Pointer {
                    storage: StorageClass::Function,
                    ..
                }) => self.found |= F::PointerParameters,
                Some(Type::Pointer { .. }) => arguments += 1,
                _ => {}
            }
        }
        self.note(F::Buffers, self.is_kernel && arguments > 1);
        if function.blocks.is_empty() {
            return;
        }
        let merges = function
            .blocks
            .iter()
            .filter_map(|block| block.terminator.merge.as_ref());
        let loop_exits: FxHashSet<_> = merges
            .filter(|merge| merge.continue_target().is_some())
            .map(Merge::block)
            .collect();
        for block in &function.blocks {
            self.block(block);
            self.note(
                F::LoopExitPhis,
                !block.params.is_empty() && loop_exits.contains(&block.label),
            );
        }

        let cfg = Cfg::new(function);
        let (regions, live) = (
            Regions::new(function, &cfg),
            Dominators::new(cfg.branches()),
        );
        let has_merges = function
            .blocks
            .iter()
            .any(|block| block.terminator.merge.is_some());
        for (index, block) in function.blocks.iter().enumerate() {
            let successors = cfg.branches().successors(index);
            self.note(F::DeadBlocks, !live.is_reachable(index));
            self.note(F::Unstructured, !has_merges && successors.len() > 1);
            // In the plain order, only a back edge goes to an earlier block.
            let goes_up = |&next: &usize| {
                next <= index && live.is_reachable(index) && !live.dominates(next, index)
            };
            self.note(F::BlockOrder, has_merges && successors.iter().any(goes_up));
            let Some(region) = regions
                .innermost(index)
                .map(|region| &regions.all()[region])
            else {
                continue;
            };
            self.note(
                F::EarlyReturns,
                matches!(block.terminator.flow, Flow::Return | Flow::ReturnValue(_)),
            );
            // A branch with no merge declaration leaves a construct, unless it is the test of a loop.
            let is_test = cfg.branches().successors(region.entry) == [index];
            let is_bare = block.terminator.merge.is_none() && successors.len() > 1;
            self.note(
                F::Breaks,
                is_bare && region.kind != RegionKind::Continue && !is_test,
            );
            if region.kind == RegionKind::Arm {
                let inner = regions.innermost(index).unwrap_or_default();
                for &next in successors
                    .iter()
                    .filter(|&&next| !regions.contains(inner, next) && Some(next) != region.merge)
                {
                    let is_sibling = region
                        .parent
                        .is_some_and(|parent| regions.contains(parent, next));
                    self.found |= if is_sibling {
                        F::Fallthrough
                    } else {
                        F::Breaks
                    };
                }
            }
        }
        let mut depths: Vec<u32> = Vec::with_capacity(regions.all().len());
        for region in regions.all() {
            let is_construct = !matches!(region.kind, RegionKind::Arm | RegionKind::Continue);
            depths.push(region.parent.map_or(0, |parent| depths[parent]) + u32::from(is_construct));
        }
        self.note(F::DeepNesting, depths.iter().any(|&depth| depth > 2));
        self.note(F::EscapingValues, has_escaping_values(function, &regions));
    }

    fn block(&mut self, block: &Block) {
        let terminator = &block.terminator;
        let is_loop = matches!(terminator.merge, Some(Merge::Loop { .. }));
        self.note(
            if is_loop { F::LoopPhis } else { F::Phis },
            !block.params.is_empty(),
        );
        match &terminator.merge {
            Some(Merge::Selection { control, .. }) => {
                self.note(F::Hints, *control != SelectionControl::None);
                self.note(
                    F::HeaderValues,
                    !block.body.is_empty() || !block.params.is_empty(),
                );
            }
            Some(Merge::Loop {
                control,
                parameters,
                continue_target,
                ..
            }) => {
                let plain =
                    LoopControl::Unroll | LoopControl::DontUnroll | LoopControl::DependencyInfinite;
                self.note(F::Hints, control.0 & plain.0 != 0);
                self.note(F::LoopParameters, !parameters.is_empty());
                self.note(
                    F::LoopShapes,
                    *continue_target == block.label || matches!(terminator.flow, Flow::Branch(_)),
                );
            }
            None => {}
        }
        match &terminator.flow {
            Flow::Conditional {
                then,
                otherwise,
                weights,
                ..
            } => {
                self.note(F::EqualTargets, then == otherwise);
                self.note(F::BranchWeights, weights.is_some());
            }
            Flow::Switch { cases, .. } => {
                self.found |= F::Switches;
                self.note(
                    F::Fallthrough,
                    terminator.flow.targets().collect::<FxHashSet<_>>().len() <= cases.len(),
                );
            }
            Flow::Abort {
                op: Op::Kill | Op::TerminateInvocation,
                ..
            } => self.found |= F::Kills,
            _ => {}
        }
    }
}

/// Whether a value is used outside the construct that defines it. What a selection's header defines
/// comes before the construct.
fn has_escaping_values(function: &Function, regions: &Regions) -> bool {
    let mut homes = FxHashMap::default();
    for (index, block) in function.blocks.iter().enumerate() {
        let mut around = std::iter::successors(regions.innermost(index), |&region| {
            regions.all()[region].parent
        });
        let home = around.find(|&region| match regions.all()[region].kind {
            RegionKind::Loop => true,
            RegionKind::Selection | RegionKind::Switch => regions.all()[region].entry != index,
            _ => false,
        });
        let defined = block
            .params
            .iter()
            .map(|param| param.id)
            .chain(block.body.iter().filter_map(|instruction| instruction.id));
        homes.extend(defined.filter_map(|id| Some((id, home?))));
    }
    function.blocks.iter().enumerate().any(|(index, block)| {
        let mut used: Vec<_> = block
            .body
            .iter()
            .flat_map(|instruction| instruction.view().uses())
            .collect();
        block.terminator.clone().visit_values(|id| used.push(*id));
        regions.dominators().is_reachable(index)
            && used.iter().any(|id| {
                homes
                    .get(id)
                    .is_some_and(|&home| !regions.contains(home, index))
            })
    })
}
