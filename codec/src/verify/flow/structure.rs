//! Checks structured control flow (specification 2.11), in time linear in the graph.
//!
//! The specification states its rules for every construct that a block is in. Once the constructs
//! are known to nest, an exit that the innermost one allows is allowed by those that it leaves too,
//! so each edge is held against one construct, which knows the exits of those around it.

use super::search::Search;
use super::{Blocks, Flags, switch};
use crate::cfg::Dominators;
use crate::spec::Op;
use crate::verify::violation::{Check, Report};

/// The universal limit of specification 2.17.
const MAX_DEPTH: u32 = 1023;

/// What a block knows of the constructs around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    /// The header of the innermost construct, and whether that is its continue construct.
    pub(super) innermost: Option<(usize, bool)>,
    /// The header of the innermost loop, unless the block is in that loop's continue construct.
    in_loop: Option<usize>,
    /// The header of the innermost switch within that loop.
    in_switch: Option<usize>,
    /// The header of the innermost loop whose continue construct holds the block.
    in_continue: Option<usize>,
    depth: u32,
}

pub(super) struct Structure<'a> {
    pub(super) blocks: &'a Blocks<'a>,
    pub(super) dominators: Dominators,
    /// The structurally reachable blocks in reverse postorder.
    pub(super) order: Vec<usize>,
    /// For each loop header, its back-edge block.
    latches: Vec<Option<usize>>,
    /// For each block, its context without and with the construct that it is the header of.
    pub(super) contexts: Vec<(Context, Context)>,
}

/// Each step relies on those before it, so the first that finds faults is the last.
pub(super) fn check(blocks: &Blocks<'_>, report: &mut Report) {
    let before = report.len();
    let Search { order, back_edges } = Search::new(blocks);
    let mut structure = Structure {
        blocks,
        dominators: Dominators::new(blocks.cfg.structural()),
        order,
        latches: vec![None; blocks.ends.len()],
        contexts: vec![Default::default(); blocks.ends.len()],
    };
    structure.selections(report);
    let unrelated = report.len() - before;
    let is_sound = |report: &Report| report.len() == before + unrelated;
    structure.loops(&back_edges, report);
    if is_sound(report) {
        structure.nest(report);
    }
    if is_sound(report) {
        for &block in &structure.order {
            report.note(blocks.terminator(block), structure.exits(block));
        }
    }
    if is_sound(report) {
        switch::check(&structure, report);
    }
}

impl Structure<'_> {
    /// A conditional branch needs no merge instruction if a target is already accounted for.
    fn selections(&self, report: &mut Report) {
        let blocks = self.blocks;
        let mut is_named = Flags::from_elem(false, blocks.ends.len());
        for &block in &self.order {
            let (merge, continue_target) = blocks.declared(block);
            merge
                .into_iter()
                .chain(continue_target)
                .for_each(|target| is_named[target] = true);
            let terminator = blocks.terminator(block);
            if terminator.op == Op::Branch {
                continue;
            }
            let targets = blocks.cfg.branches().successors(block).iter();
            let new = targets
                .filter(|&&target| !std::mem::replace(&mut is_named[target], true))
                .count();
            let is_selection = merge.is_some() && continue_target.is_none();
            if !is_selection && (new == 2 || terminator.op == Op::Switch) {
                report.add(
                    terminator,
                    fault!(
                        UnstructuredSelection,
                        "{} needs an OpSelectionMerge",
                        terminator.op
                    ),
                );
            }
        }
    }

    fn loops(&mut self, back_edges: &[(usize, usize)], report: &mut Report) {
        let blocks = self.blocks;
        for &(from, to) in back_edges {
            let (site, header) = (blocks.terminator(from), blocks.label(to));
            if blocks.declared(to).1.is_none() {
                report.add(
                    site,
                    fault!(
                        BackEdge,
                        "this branches back to {header}, which is not a loop header"
                    ),
                );
            } else if self.latches[to].replace(from).is_some() && self.dominators.is_reachable(to) {
                report.add(
                    site,
                    fault!(BackEdge, "the loop {header} has a second back edge"),
                );
            }
        }
        for block in 0..blocks.ends.len() {
            if let (Some(site), Some(target)) = (blocks.merge(block), blocks.declared(block).1) {
                let (header, is_live) = (blocks.label(block), self.dominators.is_reachable(block));
                if is_live && self.latches[block].is_none() {
                    report.add(site, fault!(BackEdge, "the loop {header} has no back edge"));
                } else if !is_live && self.dominators.is_reachable(target) {
                    report.add(
                        site,
                        fault!(
                            ConstructBoundary,
                            "the continue target is reached from outside the dead loop {header}"
                        ),
                    );
                }
            }
        }
    }

    /// Gives each block its context, from that of its immediate dominator.
    fn nest(&mut self, report: &mut Report) {
        let blocks = self.blocks;
        for &block in &self.order {
            let outer = self
                .dominators
                .parent(block)
                .map_or_else(Context::default, |parent| {
                    let (around, within) = self.contexts[parent];
                    match blocks.declared(parent) {
                        (Some(merge), _) if merge == block => around,
                        (_, Some(target)) if target == block => Context {
                            innermost: Some((parent, true)),
                            in_loop: None,
                            in_continue: Some(parent),
                            ..within
                        },
                        _ => within,
                    }
                });
            let mut inner = outer;
            if let Some(site) = blocks.merge(block) {
                inner.innermost = Some((block, false));
                inner.depth += 1;
                if site.op == Op::LoopMerge {
                    (inner.in_loop, inner.in_switch) = (Some(block), None);
                } else if blocks.terminator(block).op == Op::Switch {
                    inner.in_switch = Some(block);
                }
                report.note(site, self.header(block, inner.depth));
            }
            self.contexts[block] = (outer, inner);
        }
    }

    fn header(&self, block: usize, depth: u32) -> Check {
        let (blocks, header) = (self.blocks, self.blocks.label(block));
        let (merge, continue_target) = blocks.declared(block);
        for target in merge
            .into_iter()
            .chain(continue_target.filter(|&target| target != block))
        {
            ensure!(
                self.dominators.parent(target) == Some(block),
                ConstructBoundary,
                "{} is reached without passing its header {header}",
                blocks.label(target)
            );
        }
        if let (Some(target), Some(latch)) = (continue_target, self.latches[block]) {
            let (start, end) = (blocks.label(target), blocks.label(latch));
            ensure!(
                self.dominators.dominates(target, latch),
                ContinueConstruct,
                "the back-edge block {end} is reached without passing the continue target {start}"
            );
            ensure!(
                target != block || latch == block,
                ContinueConstruct,
                "{header} is its own continue target, so it must be its own back-edge block"
            );
        }
        ensure!(
            depth != MAX_DEPTH + 1,
            Limit,
            "constructs are nested deeper than the limit of {MAX_DEPTH}"
        );
        Ok(())
    }

    /// Checks the edges that leave `block`.
    fn exits(&self, block: usize) -> Check {
        let (blocks, context) = (self.blocks, self.contexts[block].1);
        let targets = blocks.cfg.branches().successors(block);
        let merge_of = |header: Option<usize>| header.and_then(|header| blocks.declared(header).0);
        if let (Some(header), []) = (context.in_continue, targets) {
            return Err(fault!(
                ContinueConstruct,
                "this ends a path within the continue construct of {}",
                blocks.label(header)
            ));
        }
        let Some((header, is_continue)) = context.innermost else {
            return targets
                .iter()
                .try_for_each(|&target| self.stays(block, target));
        };
        let is_latch = self.latches[header] == Some(block) && (is_continue || header == block);
        for &target in targets {
            let (label, exit) = (blocks.label(target), Some(target));
            if is_latch {
                let is_allowed = target == header || exit == merge_of(Some(header));
                ensure!(
                    is_allowed,
                    ConstructBoundary,
                    "a back-edge block can leave only for its loop's merge block, not for {label}"
                );
            } else if context.in_loop.is_none() && exit == merge_of(context.in_continue) {
                return Err(fault!(
                    ContinueConstruct,
                    "only the back-edge block can leave a continue construct for {label}"
                ));
            } else {
                let is_structured = exit == merge_of(Some(header))
                    || exit == merge_of(context.in_switch)
                    || exit == merge_of(context.in_loop)
                    || exit == context.in_loop.and_then(|header| blocks.declared(header).1);
                if !is_structured {
                    self.stays(block, target)?;
                }
            }
        }
        Ok(())
    }

    fn stays(&self, from: usize, to: usize) -> Check {
        let (left, entered) = (self.contexts[from].1, self.contexts[to].0);
        let label = self.blocks.label(to);
        ensure!(
            left.innermost == entered.innermost,
            ConstructBoundary,
            "the branch to {label} is no structured exit, and enters no construct by its header"
        );
        Ok(())
    }
}
