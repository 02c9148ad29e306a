//! Mends functions whose branches were edited.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::{Block, Flow, Function, Id};

use crate::draft::Draft;
use crate::graph::{branches, mentions, misplaced, positions, reach, sort_blocks};
use crate::survey::Survey;

impl Draft<'_> {
    pub(super) fn mend_flow(&mut self) {
        let originals = self.survey.module.functions.iter();
        let originals: FxHashMap<_, _> =
            originals.map(|function| (function.id, function)).collect();
        let mut functions = std::mem::take(&mut self.module.functions);
        for function in &mut functions {
            let Some(original) = originals.get(&function.id) else {
                continue;
            };
            if terminators(function).ne(terminators(original)) {
                drop_cut_off_blocks(function, self.survey);
                self.complete_arguments(function);
                // With fewer edges a block has more dominators, and must be listed after them.
                if misplaced(function) > misplaced(original) {
                    sort_blocks(function);
                }
            }
        }
        self.module.functions = functions;
    }

    /// Makes each block pass arguments to exactly those of its successors that take some.
    fn complete_arguments(&mut self, function: &mut Function) {
        let types = |block: &Block| (block.label, block.params.iter().map(|p| p.ty).collect());
        let wanted: FxHashMap<Id, Vec<Id>> = function.blocks.iter().map(types).collect();
        for block in &mut function.blocks {
            let mut given = std::mem::take(&mut block.terminator.args);
            for target in block.terminator.flow.targets() {
                let types = &wanted[&target];
                if !types.is_empty() {
                    block.terminator.args.entry(target).or_insert_with(|| {
                        let given = given
                            .remove(&target)
                            .filter(|args| args.len() == types.len());
                        given.unwrap_or_else(|| types.iter().map(|&ty| self.hole(ty)).collect())
                    });
                }
            }
        }
    }
}

fn terminators(function: &Function) -> impl Iterator<Item = impl PartialEq> {
    function
        .blocks
        .iter()
        .map(|block| (block.label, &block.terminator))
}

/// Removes the blocks that the edits made dead. Those that were dead before stay: the bug may need
/// them.
fn drop_cut_off_blocks(function: &mut Function, survey: &Survey<'_>) {
    let present = positions(function);
    for block in &mut function.blocks {
        if mentions(block).any(|label| !present.contains_key(&label)) {
            block.terminator = Flow::Unreachable.into();
        }
    }
    let orphans = function
        .blocks
        .iter()
        .filter(|block| survey.orphans.contains(&block.label));
    let roots: Vec<_> = orphans
        .map(|block| present[&block.label])
        .chain([0])
        .collect();

    // A merge declaration still needs its blocks, as the stubs of specification 2.11.1.
    let live = reach(function, roots.iter().copied(), branches);
    let mut stubs = FxHashMap::default();
    for (header, _) in function.blocks.iter().zip(&live).filter(|(_, live)| **live) {
        if let Some(merge) = &header.terminator.merge {
            stubs.insert(merge.block(), Flow::Unreachable);
            stubs.extend(
                merge
                    .continue_target()
                    .map(|target| (target, Flow::Branch(header.label))),
            );
        }
    }
    for (block, live) in function.blocks.iter_mut().zip(live) {
        if !live
            && !survey.dead.contains(&block.label)
            && let Some(flow) = stubs.remove(&block.label)
        {
            *block = Block::new(block.label, flow);
        }
    }

    let needed = function.blocks.iter().zip(reach(function, roots, mentions));
    let needed: FxHashSet<_> = needed
        .filter_map(|(block, is)| is.then_some(block.label))
        .collect();
    function
        .blocks
        .retain(|block| needed.contains(&block.label));
}
