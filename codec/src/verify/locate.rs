//! Finds the instruction at fault among the words that a module was read from.

use rustc_hash::FxHashMap;

use super::index::{Index, Site};
use crate::spec::Op;
use crate::stream;

/// The word offset of the instruction at each of `positions`, which ascend. A decoration that came
/// from a group has none.
///
/// Equal instructions keep their order through the IR, so the nth there is the nth in the words.
pub(super) fn offsets(index: &Index<'_>, words: &[u32], positions: &[u32]) -> Vec<Option<usize>> {
    let mut buffer = Vec::new();
    let mut places = FxHashMap::<Vec<u32>, (usize, Vec<usize>)>::default();
    for &at in positions {
        places
            .entry(key(index.site(at), &mut buffer).to_vec())
            .or_default();
    }
    for raw in stream::instructions(words) {
        if let Some((_, offsets)) = places.get_mut(unspelled(raw.words)) {
            offsets.push(raw.offset);
        }
    }

    let mut found = Vec::with_capacity(positions.len());
    for site in index.sites(0..positions.last().map_or(0, |last| last + 1)) {
        let offset = places
            .get_mut(key(site, &mut buffer))
            .and_then(|(seen, offsets)| {
                *seen += usize::from(site.exists());
                offsets
                    .get(seen.checked_sub(1)?)
                    .or(offsets.last())
                    .copied()
            });
        while positions.get(found.len()) == Some(&site.at) {
            found.push(offset);
        }
    }
    found
}

fn key<'b>(site: Site<'_>, buffer: &'b mut Vec<u32>) -> &'b [u32] {
    buffer.clear();
    site.view().write(buffer);
    unspelled(buffer)
}

/// The order of a phi's entries is spelling, so its type and result stand for it.
fn unspelled(words: &[u32]) -> &[u32] {
    match words {
        [first, _, _, ..] if Op(*first as u16) == Op::Phi => &words[..3],
        _ => words,
    }
}
