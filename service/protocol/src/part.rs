//! Parts of a batch, so that a batch which is too large for a proxy, or has one entry that the
//! service refuses, still delivers all that it can.
//!
//! Entry 0 is the batch's counts and its ending. Each finding and each repeat is one more, in order.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Batch;

/// Neighbouring entries of a batch. Each entry is counted once, in whichever parts it arrives, and
/// whether or not the whole batch arrives too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Part {
    /// The batch without its other entries.
    pub batch: Batch,
    /// The number of the first entry here. 0 is the counts and the ending, and each finding and
    /// repeat of each tally is one more.
    pub first: u32,
    /// How many entries the whole batch has.
    pub total: u32,
}

impl Batch {
    /// How many entries it has.
    pub fn entries(&self) -> u32 {
        let tallies = self.tallies.iter();
        1 + tallies
            .map(|it| it.findings.len() + it.repeats.len())
            .sum::<usize>() as u32
    }

    /// The part that has these entries.
    pub fn part(&self, entries: Range<u32>) -> Part {
        Part {
            batch: self.only(|entry| entries.contains(&entry)),
            first: entries.start,
            total: self.entries(),
        }
    }

    /// A copy with the `wanted` entries alone.
    pub fn only(&self, wanted: impl Fn(u32) -> bool) -> Self {
        let (mut batch, mut entry) = (self.clone(), 0);
        let mut next_is_wanted = || {
            entry += 1;
            wanted(entry)
        };
        for tally in &mut batch.tallies {
            tally.findings.retain(|_| next_is_wanted());
            tally.repeats.retain(|_| next_is_wanted());
        }
        if !wanted(0) {
            batch.ending = None;
            batch.tallies.retain_mut(|tally| {
                (tally.verdicts, tally.coverage, tally.steering) = Default::default();
                tally.support.clear();
                !(tally.findings.is_empty() && tally.repeats.is_empty())
            });
        }
        batch
    }
}

impl Part {
    /// The number in the whole batch of an entry of [`Self::batch`]. Only the first part has the
    /// counts.
    pub fn number_of(&self, entry: u32) -> Option<u32> {
        match self.first {
            0 => Some(entry),
            first => first.checked_add(entry.checked_sub(1)?),
        }
    }
}
