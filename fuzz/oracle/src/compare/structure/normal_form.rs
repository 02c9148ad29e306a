//! A function's code with the harmless rewrites of control flow undone: no dead blocks, no phis
//! that have one input, no blocks that only forward, and no split between blocks that always run
//! one after the other.

use rustc_hash::FxHashMap;
use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::Op;
use spvtrip_codec::{Block, Flow, Function, Id, Instruction, Merge};

use crate::compare::index::Index;

/// A way from the end of a run to the start of another, past any forwarding blocks.
#[derive(Clone, Copy)]
pub(super) struct Edge<'m> {
    /// The block that it arrives at.
    pub(super) block: usize,
    pub(super) args: &'m [Id],
}

/// Blocks that always run one after the other.
pub(super) struct Run<'m> {
    pub(super) instructions: Vec<&'m Instruction>,
    /// The merge declarations of those of its blocks that are headers.
    pub(super) merges: Vec<&'m Merge>,
    pub(super) last: &'m Block,
    /// For a switch: the default, then the cases by ascending value.
    pub(super) edges: Vec<Edge<'m>>,
}

/// A place in the code: the first block of a run, and how many of its instructions come before.
pub(super) type Position = (usize, usize);

/// Where a value that belongs to the function comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Local {
    Param(usize),
    Instruction(Position),
    /// A block, and which of its parameters.
    Phi(usize, usize),
}

pub(super) struct NormalForm<'m> {
    /// By the index of their first block.
    pub(super) runs: FxHashMap<usize, Run<'m>>,
    pub(super) locals: FxHashMap<Id, Local>,
    aliases: Aliases,
    cfg: Cfg,
    forwards: Vec<Option<Edge<'m>>>,
    positions: FxHashMap<usize, Position>,
}

/// The value that each phi with one input stands for.
#[derive(Default)]
struct Aliases(FxHashMap<Id, Id>);

impl Aliases {
    fn resolve(&self, mut id: Id) -> Id {
        while let Some(&other) = self.0.get(&id) {
            id = other;
        }
        id
    }

    fn find(function: &Function, cfg: &Cfg, live: &Dominators) -> Self {
        let mut aliases = Self::default();
        let mut found = usize::MAX;
        // Removing one such phi can leave another with one input.
        while std::mem::replace(&mut found, aliases.0.len()) != aliases.0.len() {
            for &index in live.preorder() {
                let block = &function.blocks[index];
                let sources = cfg
                    .branches()
                    .predecessors(index)
                    .iter()
                    .filter(|&&from| live.is_reachable(from));
                for (position, param) in block.params.iter().enumerate() {
                    let args = sources.clone().filter_map(|&from| {
                        function.blocks[from]
                            .terminator
                            .args_for(block.label)
                            .get(position)
                    });
                    let mut others = args
                        .map(|&arg| aliases.resolve(arg))
                        .filter(|&arg| arg != param.id);
                    if let Some(only) = others.next()
                        && others.all(|other| other == only)
                        && !aliases.0.contains_key(&param.id)
                    {
                        aliases.0.insert(param.id, only);
                    }
                }
            }
        }
        aliases
    }
}

/// The instructions whose order counts. Variables and undefined values are declarations.
fn code<'m>(index: &Index<'_>, block: &'m Block) -> impl Iterator<Item = &'m Instruction> {
    let is_declaration = |op| matches!(op, Op::Variable | Op::UntypedVariableKHR | Op::Undef);
    block
        .body
        .iter()
        .filter(move |each| !is_declaration(each.op) && !index.is_remark(each))
}

impl<'m> NormalForm<'m> {
    pub(super) fn new(index: &Index<'_>, function: &'m Function) -> Self {
        let cfg = Cfg::new(function);
        let live = Dominators::new(cfg.branches());
        let mut form = Self {
            runs: FxHashMap::default(),
            locals: function
                .params
                .iter()
                .zip(0..)
                .map(|(param, n)| (param.id, Local::Param(n)))
                .collect(),
            aliases: Aliases::find(function, &cfg, &live),
            forwards: vec![None; function.blocks.len()],
            positions: FxHashMap::default(),
            cfg,
        };
        form.find_forwards(index, function, &live);

        let kept = || {
            live.preorder()
                .iter()
                .copied()
                .filter(|&block| form.forwards[block].is_none())
        };
        let mut arrivals = vec![0; function.blocks.len()];
        for edge in kept().flat_map(|block| form.edges(&function.blocks[block])) {
            arrivals[edge.block] += 1;
        }
        // A block comes after its dominator here, so after the run that takes it in.
        for first in kept().collect::<Vec<_>>() {
            if !form.positions.contains_key(&first) {
                form.add_run(index, function, first, &arrivals);
            }
        }
        form
    }

    /// Finds for each block that does nothing but branch where that finally leads.
    fn find_forwards(&mut self, index: &Index<'_>, function: &'m Function, live: &Dominators) {
        let step = |number: usize| {
            let block = &function.blocks[number];
            let Flow::Branch(target) = block.terminator.flow else {
                return None;
            };
            let is_empty = code(index, block).next().is_none()
                && block
                    .params
                    .iter()
                    .all(|param| self.aliases.0.contains_key(&param.id));
            let edge = Edge {
                block: self.cfg.block(target)?,
                args: block.terminator.args_for(target),
            };
            (number != 0 && is_empty && block.terminator.merge.is_none()).then_some(edge)
        };
        let mut visited = vec![false; function.blocks.len()];
        for &start in live.preorder() {
            let (mut path, mut block) = (Vec::new(), start);
            while !std::mem::replace(&mut visited[block], true)
                && let Some(edge) = step(block)
            {
                path.push((block, edge));
                block = edge.block;
            }
            // A cycle of empty blocks keeps the one at which the path closed.
            let end = block;
            for (block, edge) in path.into_iter().rev().filter(|&(block, _)| block != end) {
                self.forwards[block] = Some(self.forwards[edge.block].unwrap_or(edge));
            }
        }
    }

    fn edges(&self, block: &'m Block) -> Vec<Edge<'m>> {
        let terminator = &block.terminator;
        let mut targets: Vec<_> = terminator.flow.targets().collect();
        if let Flow::Switch { cases, .. } = &terminator.flow {
            let mut cases: Vec<_> = cases.iter().collect();
            cases.sort_by_key(|case| &case.value);
            targets.splice(1.., cases.into_iter().map(|case| case.target));
        }
        let edge = |label| {
            let block = self.cfg.block(label)?;
            Some(self.forwards[block].unwrap_or(Edge {
                block,
                args: terminator.args_for(label),
            }))
        };
        targets.into_iter().filter_map(edge).collect()
    }

    fn add_run(
        &mut self,
        index: &Index<'_>,
        function: &'m Function,
        first: usize,
        arrivals: &[usize],
    ) {
        for (position, param) in function.blocks[first].params.iter().enumerate() {
            self.locals.insert(param.id, Local::Phi(first, position));
        }
        let (mut instructions, mut merges, mut number) = (Vec::new(), Vec::new(), first);
        loop {
            let last = &function.blocks[number];
            self.positions.insert(number, (first, instructions.len()));
            for instruction in code(index, last) {
                self.locals.extend(
                    instruction
                        .id
                        .map(|id| (id, Local::Instruction((first, instructions.len())))),
                );
                instructions.push(instruction);
            }
            merges.extend(&last.terminator.merge);
            let edges = self.edges(last);
            match (&last.terminator.flow, &edges[..]) {
                (Flow::Branch(_), &[next])
                    if arrivals[next.block] == 1 && !self.positions.contains_key(&next.block) =>
                {
                    number = next.block
                }
                _ => {
                    self.runs.insert(
                        first,
                        Run {
                            instructions,
                            merges,
                            last,
                            edges,
                        },
                    );
                    return;
                }
            }
        }
    }

    /// The value that `id` is another name for, or else `id`.
    pub(super) fn resolve(&self, id: Id) -> Id {
        self.aliases.resolve(id)
    }

    /// Where the block `label` starts, unless it is dead.
    pub(super) fn position(&self, label: Id) -> Option<Position> {
        let block = self.cfg.block(label)?;
        self.positions
            .get(&self.forwards[block].map_or(block, |edge| edge.block))
            .copied()
    }
}
