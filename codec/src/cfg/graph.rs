//! The control-flow graph, with and without the edges that merge declarations add.

use std::mem;

use rustc_hash::FxHashMap;

use crate::{Block, Function, Id};

/// A list of numbers for each node, in one allocation.
#[derive(Clone, Debug)]
pub(super) struct Lists {
    nodes: usize,
    /// Where each list starts and where the last one ends, one spare number, and then the lists.
    numbers: Vec<usize>,
}

impl Lists {
    /// Gathers `(node, item)` pairs, keeping their order within each node.
    pub(super) fn new(
        nodes: usize,
        pairs: impl ExactSizeIterator<Item = (usize, usize)> + Clone,
    ) -> Self {
        let mut numbers = vec![0; nodes + 2 + pairs.len()];
        let (starts, items) = numbers.split_at_mut(nodes + 2);
        pairs.clone().for_each(|(node, _)| starts[node + 2] += 1);
        (2..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        for (node, item) in pairs {
            items[starts[node + 1]] = item;
            starts[node + 1] += 1;
        }
        Self { nodes, numbers }
    }

    #[inline]
    pub(super) fn of(&self, node: usize) -> &[usize] {
        let (starts, items) = self.numbers.split_at(self.nodes + 2);
        &items[starts[node]..starts[node + 1]]
    }
}

/// A directed graph in which no edge is listed twice.
#[derive(Clone, Debug)]
pub struct Graph {
    successors: Lists,
    predecessors: Lists,
}

impl Graph {
    /// A graph of `nodes` nodes with these distinct `(from, to)` edges.
    pub fn new(nodes: usize, edges: &[(usize, usize)]) -> Self {
        Self {
            successors: Lists::new(nodes, edges.iter().copied()),
            predecessors: Lists::new(nodes, edges.iter().map(|&(from, to)| (to, from))),
        }
    }

    /// How many nodes it has.
    pub fn nodes(&self) -> usize {
        self.successors.nodes
    }

    /// Where the edges from `node` go, in the order in which they were given.
    #[inline]
    pub fn successors(&self, node: usize) -> &[usize] {
        self.successors.of(node)
    }

    /// Where the edges to `node` come from.
    #[inline]
    pub fn predecessors(&self, node: usize) -> &[usize] {
        self.predecessors.of(node)
    }
}

/// The graphs of one function. A label that names none of its blocks gives no edge.
#[derive(Clone, Debug)]
pub struct Cfg {
    index: FxHashMap<Id, usize>,
    branches: Graph,
    /// `None` if the function declares no merge.
    structural: Option<Graph>,
}

impl Cfg {
    /// Finds the edges of `function`.
    pub fn new(function: &Function) -> Self {
        let blocks = &function.blocks;
        let index: FxHashMap<Id, usize> = blocks.iter().map(|block| block.label).zip(0..).collect();
        let mut branches = Vec::with_capacity(2 * blocks.len());
        let mut structural = Vec::with_capacity(3 * blocks.len());
        let mut last_source = vec![usize::MAX; blocks.len()];
        let mut is_structured = false;
        for (from, Block { terminator, .. }) in blocks.iter().enumerate() {
            let mut new_edge = |label| {
                let to = *index.get(&label)?;
                (mem::replace(&mut last_source[to], from) != from).then_some((from, to))
            };
            terminator.flow.targets().for_each(|label| {
                if let Some(edge) = new_edge(label) {
                    branches.push(edge);
                    structural.push(edge);
                }
            });
            if let Some(merge) = &terminator.merge {
                structural.extend(merge.continue_target().and_then(&mut new_edge));
                structural.extend(new_edge(merge.block()));
                is_structured = true;
            }
        }
        Self {
            branches: Graph::new(blocks.len(), &branches),
            structural: is_structured.then(|| Graph::new(blocks.len(), &structural)),
            index,
        }
    }

    /// The index of the block with this label.
    #[inline]
    pub fn block(&self, label: Id) -> Option<usize> {
        self.index.get(&label).copied()
    }

    /// The edges along which control can go.
    pub fn branches(&self) -> &Graph {
        &self.branches
    }

    /// Those, and then from each header an edge to its continue target and its merge block
    /// (specification 2.2.5).
    pub fn structural(&self) -> &Graph {
        self.structural.as_ref().unwrap_or(&self.branches)
    }
}
