//! The choices that a writer has, and that mean nothing to a reader.

use fastrand::Rng;

/// How to write a module. Every spelling reads back as the same IR; the default is the plainest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Spelling {
    /// Writes names and decorations in a random order, not sorted by target.
    pub shuffle_annotations: bool,
    /// Writes each phi's entries in a random order, not that of the blocks.
    pub shuffle_phis: bool,
    /// Writes some decorations through decoration groups, unless the groups' ids would be past the
    /// largest bound.
    pub groups: bool,
    /// Adds line markers that change nothing.
    pub repeat_lines: bool,
    /// Raises the id bound by this much, up to the largest bound.
    pub spare_ids: u32,
    /// Writes the other byte order than this machine's.
    pub swap_bytes: bool,
    /// Decides the random choices.
    pub seed: u64,
}

impl Spelling {
    /// A random spelling, in native byte order since many tools read no other.
    pub fn from_seed(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            shuffle_annotations: rng.bool(),
            shuffle_phis: rng.bool(),
            groups: rng.bool(),
            repeat_lines: rng.bool(),
            spare_ids: if rng.bool() { rng.u32(..1000) } else { 0 },
            swap_bytes: false,
            seed: rng.u64(..),
        }
    }
}
