//! The control-flow graph, with and without the edges that merge declarations add.

use rustc_hash::FxHashMap;

use crate::{Block, Function, Id};

/// A list of numbers for each node, in one allocation.
#[derive(Clone, Debug)]
pub(super) struct Lists {
    /// Where each list starts, and where the last one ends.
    starts: Vec<usize>,
    items: Vec<usize>,
}

impl Lists {
    /// Gathers `(node, item)` pairs, keeping their order within each node.
    pub(super) fn new(nodes: usize, pairs: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 2];
        pairs.clone().for_each(|(node, _)| starts[node + 2] += 1);
        (2..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut items = vec![0; starts.pop().unwrap_or(0)];
        for (node, item) in pairs {
            items[starts[node + 1]] = item;
            starts[node + 1] += 1;
        }
        Self { starts, items }
    }

    #[inline]
    pub(super) fn of(&self, node: usize) -> &[usize] {
        &self.items[self.starts[node]..self.starts[node + 1]]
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
        self.successors.starts.len() - 1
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
        let index = blocks.iter().map(|block| block.label).zip(0..).collect();
        let is_structured = blocks.iter().any(|block| block.terminator.merge.is_some());
        Self {
            branches: graph(blocks, &index, false),
            structural: is_structured.then(|| graph(blocks, &index, true)),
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

fn graph(blocks: &[Block], index: &FxHashMap<Id, usize>, structural: bool) -> Graph {
    let mut edges = Vec::with_capacity(2 * blocks.len());
    let mut last_source = vec![usize::MAX; blocks.len()];
    for (from, Block { terminator, .. }) in blocks.iter().enumerate() {
        let merge = terminator.merge.iter().filter(|_| structural);
        let declared =
            merge.flat_map(|merge| merge.continue_target().into_iter().chain([merge.block()]));
        for label in terminator.flow.targets().chain(declared) {
            if let Some(&to) = index.get(&label)
                && last_source[to] != from
            {
                last_source[to] = from;
                edges.push((from, to));
            }
        }
    }
    Graph::new(blocks.len(), &edges)
}
