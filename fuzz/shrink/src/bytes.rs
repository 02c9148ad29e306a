//! Shrinks a sequence with no known structure: a fuzz target's bytes, or words that do not split
//! into instructions.

use std::hash::Hash;

use crate::search::{Chunks, Search, Stopped, fingerprint};

/// Deletes what it can, and then sets to zero what it can, which generators read as "simplest".
/// The first `keep` items are left alone.
pub(crate) fn improve<T>(search: &mut Search<'_, T>, keep: usize) -> Result<bool, Stopped>
where
    T: Copy + Hash + PartialEq + Default,
{
    let mut improved = false;
    // Halving reaches aligned ranges only. A record of a few items can start anywhere.
    for (width, chunks) in [
        (1, Chunks::Halving),
        (2, Chunks::Single),
        (4, Chunks::Single),
    ] {
        improved |= search.complete(|search| {
            let items = search.best().to_vec();
            let starts = keep..(items.len() + 1).saturating_sub(width);
            let key = |start: usize| fingerprint((start, &items[start..start + width]));
            let keys: Vec<_> = starts.map(key).collect();
            search.apply("deleting", chunks, &keys, (), |chosen, ()| {
                let mut stays = vec![true; items.len()];
                chosen
                    .iter()
                    .for_each(|index| stays[keep + index..][..width].fill(false));
                let kept = items
                    .iter()
                    .zip(stays)
                    .filter_map(|(&item, stays)| stays.then_some(item));
                Some((kept.collect(), ()))
            })
        })?;
    }
    improved |= search.complete(|search| {
        let items = search.best().to_vec();
        let set: Vec<_> = (keep..items.len())
            .filter(|&at| items[at] != T::default())
            .collect();
        let keys: Vec<_> = set
            .iter()
            .map(|&at| fingerprint(("zero", at, items[at])))
            .collect();
        search.apply("zeroing", Chunks::Halving, &keys, (), |chosen, ()| {
            let mut zeroed = items.clone();
            chosen
                .iter()
                .for_each(|&index| zeroed[set[index]] = T::default());
            Some((zeroed, ()))
        })
    })?;
    Ok(improved)
}
