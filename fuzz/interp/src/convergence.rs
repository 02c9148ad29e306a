//! Whether two invocations are certain to execute an instruction together.
//!
//! Invocations that have branched apart need meet again only at the merge block of a construct that
//! the whole workgroup entered together (specification 2.2.5).

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use spvtrip_codec::{Block, Id};

/// The turns that an invocation has taken, as hashes.
#[derive(Clone, Default)]
pub(crate) struct Path {
    /// Without the turns inside constructs that it has left through their merge blocks.
    pub(crate) merged: u64,
    /// All turns since the whole workgroup was last together.
    pub(crate) whole: u64,
    constructs: Vec<Construct>,
    /// For each call, how many constructs are its callers'.
    calls: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Construct {
    merge: Id,
    /// [`Path::merged`] at its header.
    entered: u64,
}

impl Path {
    fn turn(&mut self, to: Id) {
        for hash in [&mut self.merged, &mut self.whole] {
            *hash = FxBuildHasher.hash_one((*hash, to));
        }
    }

    /// The position of the running function's open construct that has this merge block.
    fn open(&self, merge: Id) -> Option<usize> {
        let first = self.calls.last().copied().unwrap_or(0);
        let found = self.constructs[first..]
            .iter()
            .rposition(|it| it.merge == merge);
        Some(first + found?)
    }

    pub(crate) fn branch(&mut self, from: &Block, to: Id) {
        if let Some(merge) = from.terminator.merge.as_ref().map(|it| it.block()) {
            match self.open(merge) {
                // The next round of a loop, whose last round may have left constructs by continuing.
                Some(position) => self.constructs.truncate(position + 1),
                None => self.constructs.push(Construct {
                    merge,
                    entered: self.merged,
                }),
            }
        }
        if let Some(position) = self.open(to) {
            self.merged = self.constructs[position].entered;
            self.constructs.truncate(position);
        }
        self.turn(to);
    }

    pub(crate) fn call(&mut self, result: Id) {
        self.calls.push(self.constructs.len());
        self.turn(result);
    }

    pub(crate) fn end_call(&mut self) {
        self.constructs.truncate(self.calls.pop().unwrap_or(0));
    }

    /// How many constructs it is in.
    pub(crate) fn depth(&self) -> usize {
        self.constructs.len()
    }
}
