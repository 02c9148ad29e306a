//! Walks over a function's blocks by position. Unlike the codec's graph, these accept a function
//! in the middle of an edit, whose branches may name blocks that are gone.

use rustc_hash::FxHashMap;
use spvtrip_codec::{Block, Function, Id};

pub(crate) fn positions(function: &Function) -> FxHashMap<Id, usize> {
    function
        .blocks
        .iter()
        .enumerate()
        .map(|(at, block)| (block.label, at))
        .collect()
}

/// The blocks that control can go to next.
pub(crate) fn branches(block: &Block) -> impl Iterator<Item = Id> + use<'_> {
    block.terminator.flow.targets()
}

/// The merge block and the continue target that `block` declares, then its [`branches`].
pub(crate) fn mentions(block: &Block) -> impl Iterator<Item = Id> + use<'_> {
    let merge = block.terminator.merge.iter();
    let declared = merge.flat_map(|merge| [Some(merge.block()), merge.continue_target()]);
    declared.flatten().chain(branches(block))
}

/// For each block, whether `edges` lead to it from one of `roots`.
pub(crate) fn reach<'a, I: Iterator<Item = Id>>(
    function: &'a Function,
    roots: impl IntoIterator<Item = usize>,
    edges: impl Fn(&'a Block) -> I,
) -> Vec<bool> {
    let positions = positions(function);
    let mut reached = vec![false; function.blocks.len()];
    let mut pending: Vec<_> = roots.into_iter().filter(|&at| at < reached.len()).collect();
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut reached[at], true) {
            pending.extend(edges(&function.blocks[at]).filter_map(|label| positions.get(&label)));
        }
    }
    reached
}

/// For each block, the distinct blocks that branch to it.
pub(crate) fn predecessors(function: &Function) -> Vec<Vec<usize>> {
    let positions = positions(function);
    let mut predecessors = vec![Vec::new(); function.blocks.len()];
    for (from, block) in function.blocks.iter().enumerate() {
        for &to in branches(block).filter_map(|label| positions.get(&label)) {
            if predecessors[to].last() != Some(&from) {
                predecessors[to].push(from);
            }
        }
    }
    predecessors
}

/// How many live blocks are listed before every block that branches to them.
pub(crate) fn misplaced(function: &Function) -> usize {
    let live = reach(function, [0], branches);
    let predecessors = predecessors(function);
    let is_early = |&at: &usize| live[at] && !predecessors[at].iter().any(|&p| p < at && live[p]);
    (1..live.len()).filter(is_early).count()
}

/// Lists the blocks as a compiler would: each construct before its merge block, dead blocks last.
pub(crate) fn sort_blocks(function: &mut Function) {
    let positions = positions(function);
    let mut finished = FxHashMap::default();
    let mut seen = vec![false; function.blocks.len()];
    let mut pending = vec![(0, false)];
    while let Some((at, is_done)) = pending.pop() {
        let block = &function.blocks[at];
        if is_done {
            finished.insert(block.label, finished.len());
        } else if !std::mem::replace(&mut seen[at], true) {
            pending.push((at, true));
            let first = pending.len();
            let next = mentions(block).filter_map(|label| positions.get(&label));
            pending.extend(next.map(|&at| (at, false)));
            pending[first..].reverse();
        }
    }
    function
        .blocks
        .sort_by_key(|block| std::cmp::Reverse(finished.get(&block.label).copied()));
}
