//! Turns the entries of a function's `OpPhi`s into the arguments of its terminators.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::fields::Fields;
use crate::{Block, Error, Id, Rule, Terminator};

/// The phis of the open function, which must wait until all its blocks are known.
#[derive(Default)]
pub(super) struct Phis {
    phis: Vec<Phi>,
    /// The value and the parent of every entry of every phi.
    entries: Vec<(Id, Id)>,
}

struct Phi {
    block: usize,
    /// Which of its block's parameters it is.
    position: usize,
    entries: Range<usize>,
    offset: usize,
}

impl Phis {
    pub(super) fn add(&mut self, block: usize, position: usize, f: &mut Fields<'_>) {
        let start = self.entries.len();
        self.entries.extend(f.repeated(|f| (f.id(), f.id())));
        let (entries, offset) = (start..self.entries.len(), f.offset());
        self.phis.push(Phi {
            block,
            position,
            entries,
            offset,
        });
    }

    pub(super) fn distribute(&mut self, blocks: &mut [Block]) -> Result<(), Error> {
        if self.phis.is_empty() {
            return Ok(());
        }
        let index: FxHashMap<Id, usize> = blocks.iter().map(|block| block.label).zip(0..).collect();
        let has_params: Vec<bool> = blocks
            .iter()
            .map(|block| !block.params.is_empty())
            .collect();
        let mut predecessors = vec![0; blocks.len()];
        for Block {
            terminator: Terminator { flow, args, .. },
            ..
        } in &mut *blocks
        {
            for target in flow.targets() {
                if let Some(&successor) = index.get(&target)
                    && has_params[successor]
                    && args.insert(target, Vec::new()).is_none()
                {
                    predecessors[successor] += 1;
                }
            }
        }

        for phi in self.phis.drain(..) {
            let (label, id) = (
                blocks[phi.block].label,
                blocks[phi.block].params[phi.position].id,
            );
            let fail = |cause: String| {
                Err(Error::new(
                    Rule::PhiPredecessors,
                    phi.offset,
                    format!("OpPhi {id} {cause}"),
                ))
            };
            let (have, want) = (phi.entries.len(), predecessors[phi.block]);
            for &(value, parent) in &self.entries[phi.entries] {
                let from = index
                    .get(&parent)
                    .map(|&parent| &mut blocks[parent].terminator);
                match from.and_then(|terminator| terminator.args.get_mut(&label)) {
                    Some(args) if args.len() == phi.position => args.push(value),
                    Some(_) => return fail(format!("has two entries for {parent}")),
                    None => {
                        return fail(format!(
                            "has an entry for {parent}, which does not branch to {label}"
                        ));
                    }
                }
            }
            if have != want {
                return fail(format!(
                    "has entries for {have} of the {want} predecessors of {label}"
                ));
            }
        }
        self.entries.clear();
        Ok(())
    }
}
