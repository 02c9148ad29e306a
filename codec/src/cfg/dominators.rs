//! The dominator tree, by the algorithm of Lengauer and Tarjan with path compression.

use super::Graph;
use super::graph::Lists;

const NONE: usize = usize::MAX;

/// Which nodes of a graph dominate which, seen from node 0.
#[derive(Clone, Debug)]
pub struct Dominators {
    parent: Vec<usize>,
    children: Lists,
    /// The reachable nodes, each before all that it dominates and with those next to it.
    preorder: Vec<usize>,
    /// For each node, the part of `preorder` that it dominates. Empty if it is unreachable.
    spans: Vec<(usize, usize)>,
}

impl Dominators {
    /// Computes the tree of `graph`.
    pub fn new(graph: &Graph) -> Self {
        let nodes = graph.nodes();
        let search = Search::new(graph);
        let mut parent = vec![NONE; nodes];
        for (number, dominator) in search
            .immediate_dominators(graph)
            .into_iter()
            .enumerate()
            .skip(1)
        {
            parent[search.nodes[number]] = search.nodes[dominator];
        }
        let edges = parent
            .iter()
            .copied()
            .zip(0..)
            .filter(|&(parent, _)| parent != NONE);
        let children = Lists::new(nodes, edges);

        let mut preorder = Vec::with_capacity(search.nodes.len());
        let mut spans = vec![(0, 0); nodes];
        let mut stack = Vec::from_iter(search.nodes.first().copied());
        while let Some(node) = stack.pop() {
            spans[node] = (preorder.len(), preorder.len() + 1);
            preorder.push(node);
            stack.extend(children.of(node).iter().rev());
        }
        for &node in preorder.iter().skip(1).rev() {
            spans[parent[node]].1 = spans[parent[node]].1.max(spans[node].1);
        }
        Self {
            parent,
            children,
            preorder,
            spans,
        }
    }

    /// Whether a path leads from node 0 to `node`.
    #[inline]
    pub fn is_reachable(&self, node: usize) -> bool {
        self.spans[node].1 != 0
    }

    /// Whether both are reachable and every path to `b` goes through `a`. A node dominates itself.
    #[inline]
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        let (start, end) = self.spans[a];
        self.is_reachable(b) && (start..end).contains(&self.spans[b].0)
    }

    /// The immediate dominator, which node 0 and unreachable nodes do not have.
    #[inline]
    pub fn parent(&self, node: usize) -> Option<usize> {
        Some(self.parent[node]).filter(|&parent| parent != NONE)
    }

    /// The nodes that `node` immediately dominates, in ascending order.
    pub fn children(&self, node: usize) -> &[usize] {
        self.children.of(node)
    }

    /// The reachable nodes, each before all that it dominates.
    pub fn preorder(&self) -> &[usize] {
        &self.preorder
    }

    /// The nodes that `node` dominates, itself first.
    pub fn dominated_by(&self, node: usize) -> &[usize] {
        &self.preorder[self.spans[node].0..self.spans[node].1]
    }
}

/// A depth-first search, which numbers the reachable nodes as it meets them.
struct Search {
    /// By number: the node, and the number of its parent in the search.
    nodes: Vec<usize>,
    parents: Vec<usize>,
    /// By node.
    numbers: Vec<usize>,
}

impl Search {
    fn new(graph: &Graph) -> Self {
        let count = graph.nodes();
        let (mut nodes, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut numbers = vec![NONE; count];
        let mut stack = Vec::from_iter((count > 0).then_some((0, 0)));
        while let Some((node, parent)) = stack.pop() {
            if numbers[node] == NONE {
                numbers[node] = nodes.len();
                stack.extend(
                    graph
                        .successors(node)
                        .iter()
                        .map(|&next| (next, nodes.len())),
                );
                nodes.push(node);
                parents.push(parent);
            }
        }
        Self {
            nodes,
            parents,
            numbers,
        }
    }

    /// For each number, the number of its immediate dominator.
    fn immediate_dominators(&self, graph: &Graph) -> Vec<usize> {
        let count = self.nodes.len();
        let mut forest = Forest {
            semi: (0..count).collect(),
            ancestor: vec![NONE; count],
            best: (0..count).collect(),
            path: Vec::new(),
        };
        let mut dominator = vec![0; count];
        // Linked lists of the numbers that have each semidominator.
        let (mut first, mut next) = (vec![NONE; count], vec![NONE; count]);
        for number in (1..count).rev() {
            for &predecessor in graph.predecessors(self.nodes[number]) {
                if self.numbers[predecessor] != NONE {
                    let lowest = forest.lowest(self.numbers[predecessor]);
                    forest.semi[number] = forest.semi[number].min(forest.semi[lowest]);
                }
            }
            next[number] = std::mem::replace(&mut first[forest.semi[number]], number);
            let parent = self.parents[number];
            forest.ancestor[number] = parent;
            let mut waiting = std::mem::replace(&mut first[parent], NONE);
            while waiting != NONE {
                let lowest = forest.lowest(waiting);
                dominator[waiting] = if forest.semi[lowest] < forest.semi[waiting] {
                    lowest
                } else {
                    parent
                };
                waiting = next[waiting];
            }
        }
        for number in 1..count {
            if dominator[number] != forest.semi[number] {
                dominator[number] = dominator[dominator[number]];
            }
        }
        dominator
    }
}

/// The part of the search tree that has been processed.
struct Forest {
    semi: Vec<usize>,
    ancestor: Vec<usize>,
    best: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The number with the lowest semidominator on the way up from `number`, the root left out.
    fn lowest(&mut self, number: usize) -> usize {
        let mut top = number;
        while self.ancestor[top] != NONE && self.ancestor[self.ancestor[top]] != NONE {
            self.path.push(top);
            top = self.ancestor[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestor[below];
            if self.semi[self.best[above]] < self.semi[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.best[number]
    }
}
