//! The dominator tree, by the algorithm of Lengauer and Tarjan with path compression.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Graph;
use super::graph::Lists;

const NONE: usize = usize::MAX;

/// Most graphs are so small that an allocation would cost more than the walk.
type Stack<T> = SmallVec<[T; 16]>;

/// Which nodes of a graph dominate which, seen from node 0.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    /// These two are listed when they are first asked for, which the verifier never does.
    children: OnceLock<Lists>,
    /// The reachable nodes, each before all that it dominates and with those next to it.
    preorder: OnceLock<Vec<usize>>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: usize,
    /// The part of the preorder that it dominates, which is empty if it is unreachable.
    start: usize,
    size: usize,
}

impl Dominators {
    /// Computes the tree of `graph`.
    pub fn new(graph: &Graph) -> Self {
        let mut search = Search::new(graph);
        search.find_dominators(graph);
        let Search { visits, numbers } = search;
        let unreachable = Node {
            parent: NONE,
            start: 0,
            size: 0,
        };
        let mut nodes = vec![unreachable; graph.nodes()];
        // The search meets a node's dominator before the node.
        for (number, visit) in visits.iter().enumerate().rev() {
            nodes[visit.node].size += 1;
            if number > 0 {
                let parent = visits[visit.dominator].node;
                nodes[visit.node].parent = parent;
                nodes[parent].size += nodes[visit.node].size;
            }
        }
        // Each node starts after its parent and after all that its earlier siblings dominate.
        let mut taken = numbers;
        taken.fill(1);
        for node in nodes.iter_mut().filter(|node| node.parent != NONE) {
            node.start = taken[node.parent];
            taken[node.parent] += node.size;
        }
        for visit in visits.iter().skip(1) {
            nodes[visit.node].start += nodes[nodes[visit.node].parent].start;
        }
        Self {
            nodes,
            children: OnceLock::new(),
            preorder: OnceLock::new(),
        }
    }

    /// Whether a path leads from node 0 to `node`.
    #[inline]
    pub fn is_reachable(&self, node: usize) -> bool {
        self.nodes[node].size != 0
    }

    /// Whether both are reachable and every path to `b` goes through `a`. A node dominates itself.
    #[inline]
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        let Node { start, size, .. } = self.nodes[a];
        self.is_reachable(b) && (start..start + size).contains(&self.nodes[b].start)
    }

    /// The immediate dominator, which node 0 and unreachable nodes do not have.
    #[inline]
    pub fn parent(&self, node: usize) -> Option<usize> {
        Some(self.nodes[node].parent).filter(|&parent| parent != NONE)
    }

    /// The nodes that `node` immediately dominates, in ascending order.
    pub fn children(&self, node: usize) -> &[usize] {
        let list = || {
            let nodes = 0..self.nodes.len();
            let edges = Vec::from_iter(nodes.filter_map(|node| Some((self.parent(node)?, node))));
            Lists::new(self.nodes.len(), edges.iter().copied())
        };
        self.children.get_or_init(list).of(node)
    }

    /// The reachable nodes, each before all that it dominates.
    pub fn preorder(&self) -> &[usize] {
        self.preorder.get_or_init(|| {
            let mut preorder = vec![0; self.nodes.first().map_or(0, |root| root.size)];
            for node in (0..self.nodes.len()).filter(|&node| self.is_reachable(node)) {
                preorder[self.nodes[node].start] = node;
            }
            preorder
        })
    }

    /// The nodes that `node` dominates, itself first.
    pub fn dominated_by(&self, node: usize) -> &[usize] {
        let Node { start, size, .. } = self.nodes[node];
        &self.preorder()[start..start + size]
    }
}

/// A depth-first search, which numbers the reachable nodes as it meets them.
struct Search {
    /// By number.
    visits: Vec<Visit>,
    /// By node.
    numbers: Vec<usize>,
}

/// A reachable node. All its fields but the first hold numbers.
struct Visit {
    node: usize,
    /// Its parent in the search.
    parent: usize,
    semi: usize,
    dominator: usize,
    /// Its ancestor in the forest of processed nodes, and the best that lies on the way there.
    ancestor: usize,
    best: usize,
    /// Linked lists of the nodes that have each semidominator.
    first: usize,
    next: usize,
}

impl Search {
    fn new(graph: &Graph) -> Self {
        let count = graph.nodes();
        let (mut visits, mut numbers) = (Vec::with_capacity(count), vec![NONE; count]);
        let mut stack = Stack::from_iter((count > 0).then_some((0, 0)));
        while let Some((node, parent)) = stack.pop() {
            if numbers[node] == NONE {
                let number = visits.len();
                numbers[node] = number;
                for &next in graph.successors(node) {
                    stack.push((next, number));
                }
                visits.push(Visit {
                    node,
                    parent,
                    semi: number,
                    dominator: 0,
                    ancestor: NONE,
                    best: number,
                    first: NONE,
                    next: NONE,
                });
            }
        }
        Self { visits, numbers }
    }

    /// Gives each visit its immediate dominator.
    fn find_dominators(&mut self, graph: &Graph) {
        let (visits, mut path) = (&mut self.visits[..], Stack::new());
        for number in (1..visits.len()).rev() {
            for &predecessor in graph.predecessors(visits[number].node) {
                if self.numbers[predecessor] != NONE {
                    let lowest = lowest(visits, self.numbers[predecessor], &mut path);
                    visits[number].semi = visits[number].semi.min(visits[lowest].semi);
                }
            }
            let Visit { semi, parent, .. } = visits[number];
            visits[number].next = std::mem::replace(&mut visits[semi].first, number);
            visits[number].ancestor = parent;
            let mut waiting = std::mem::replace(&mut visits[parent].first, NONE);
            while waiting != NONE {
                let lowest = lowest(visits, waiting, &mut path);
                visits[waiting].dominator = if visits[lowest].semi < visits[waiting].semi {
                    lowest
                } else {
                    parent
                };
                waiting = visits[waiting].next;
            }
        }
        for number in 1..visits.len() {
            if visits[number].dominator != visits[number].semi {
                visits[number].dominator = visits[visits[number].dominator].dominator;
            }
        }
    }
}

/// The number with the lowest semidominator on the way up the forest from `number`, the root left
/// out. `path` is empty scratch space.
#[inline]
fn lowest(visits: &mut [Visit], number: usize, path: &mut Stack<usize>) -> usize {
    let mut top = number;
    while visits[top].ancestor != NONE && visits[visits[top].ancestor].ancestor != NONE {
        path.push(top);
        top = visits[top].ancestor;
    }
    while let Some(below) = path.pop() {
        let above = visits[below].ancestor;
        if visits[visits[above].best].semi < visits[visits[below].best].semi {
            visits[below].best = visits[above].best;
        }
        visits[below].ancestor = visits[above].ancestor;
    }
    visits[number].best
}
