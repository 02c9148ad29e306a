//! Selections, loops and switches, derived from structural dominance (specification 2.11.2).

use super::{Cfg, Dominators};
use crate::{Flow, Function, Merge};

/// What a region is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegionKind {
    /// A selection construct whose header ends with a conditional branch.
    Selection,
    /// A selection construct whose header ends with a switch.
    Switch,
    /// What one target of a selection's or a switch's header dominates: an arm or a case.
    Arm,
    /// A loop construct, with its continue construct inside.
    Loop,
    /// A continue construct. A loop whose header is its own continue target has none.
    Continue,
}

/// A part of a function with one way in. It owns no blocks; [`Regions`] tells which are in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// What it is.
    pub kind: RegionKind,
    /// Its first block: the header, the arm's target or the continue target.
    pub entry: usize,
    /// The merge block that its header declares, if it is a block of the function.
    pub merge: Option<usize>,
    /// The region that it is nested in.
    pub parent: Option<usize>,
}

/// The regions of a function, named by their index. Each comes before those nested in it.
#[derive(Clone, Debug)]
pub struct Regions {
    regions: Vec<Region>,
    innermost: Vec<Option<usize>>,
    dominators: Dominators,
}

impl Regions {
    /// Derives the regions of `function`, whose graphs are `cfg`.
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let dominators = Dominators::new(cfg.structural());
        let mut regions: Vec<Region> = Vec::new();
        let mut innermost: Vec<Option<usize>> = vec![None; function.blocks.len()];
        // A block that its dominator branches to may start an arm. Asking the block's few
        // predecessors, not a switch's many successors, keeps this linear.
        let follows =
            |block: usize, header: usize| cfg.branches().predecessors(block).contains(&header);
        for &block in dominators.preorder() {
            let mut parent = None;
            if let Some(dominator) = dominators.parent(block) {
                parent = innermost[dominator];
                if let Some(declared) = &function.blocks[dominator].terminator.merge {
                    let outer = regions[parent.expect("a header is in its own region")];
                    let part = match declared.continue_target() {
                        Some(target) => {
                            (cfg.block(target) == Some(block)).then_some(RegionKind::Continue)
                        }
                        None => follows(block, dominator).then_some(RegionKind::Arm),
                    };
                    if outer.merge == Some(block) {
                        parent = outer.parent;
                    } else if let Some(kind) = part {
                        regions.push(Region {
                            kind,
                            entry: block,
                            merge: outer.merge,
                            parent,
                        });
                        parent = Some(regions.len() - 1);
                    }
                }
            }
            let terminator = &function.blocks[block].terminator;
            if let Some(declared) = &terminator.merge {
                let kind = match (declared, &terminator.flow) {
                    (Merge::Loop { .. }, _) => RegionKind::Loop,
                    (_, Flow::Switch { .. }) => RegionKind::Switch,
                    _ => RegionKind::Selection,
                };
                regions.push(Region {
                    kind,
                    entry: block,
                    merge: cfg.block(declared.block()),
                    parent,
                });
                parent = Some(regions.len() - 1);
            }
            innermost[block] = parent;
        }
        Self {
            regions,
            innermost,
            dominators,
        }
    }

    /// Every region.
    pub fn all(&self) -> &[Region] {
        &self.regions
    }

    /// The smallest region that `block` is in, which for a header is the one that it starts.
    /// A block that is not structurally reachable is in none.
    pub fn innermost(&self, block: usize) -> Option<usize> {
        self.innermost[block]
    }

    /// Whether `block` is in `region`, or in one nested in it.
    pub fn contains(&self, region: usize, block: usize) -> bool {
        let Region { entry, merge, .. } = self.regions[region];
        let is_past = |merge| {
            self.dominators.parent(merge) == Some(entry) && self.dominators.dominates(merge, block)
        };
        self.dominators.dominates(entry, block) && !merge.is_some_and(is_past)
    }

    /// The blocks that `region` [contains](Self::contains), its entry first.
    pub fn blocks(&self, region: usize) -> impl Iterator<Item = usize> {
        let Region { entry, merge, .. } = self.regions[region];
        let inside = self
            .dominators
            .children(entry)
            .iter()
            .filter(move |&&child| Some(child) != merge);
        let below = inside.flat_map(|&child| self.dominators.dominated_by(child));
        [entry].into_iter().chain(below.copied())
    }

    /// Structural dominance, from which the regions come.
    pub fn dominators(&self) -> &Dominators {
        &self.dominators
    }
}
