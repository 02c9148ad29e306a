//! How libFuzzer gets from one input to the next.
//!
//! Left alone it grows inputs from nothing, and takes hours to reach the few kilobytes that a
//! module of ordinary size needs. So some inputs are replaced by whole new ones.

use arbitrary::Unstructured;
use spvtrip_codec::{deserialize, serialize, verify, words_from_bytes, words_to_bytes};
use spvtrip_oracle::FuzzTarget;

/// One mutation in this many starts afresh.
const FRESH_EVERY: u32 = 16;

/// Changes the input in `data[..size]`, and returns its new size.
pub fn mutate(
    target: FuzzTarget,
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
) -> usize {
    let is_fresh = seed.is_multiple_of(FRESH_EVERY);
    if !is_fresh && target != FuzzTarget::Mutate {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }

    let config = target.subject().generator();
    let mut choices = config.bytes_of_seed(seed.into());
    let generated = || words_to_bytes(&config.from_bytes(&choices).words());
    let bytes = match target {
        FuzzTarget::Mutate => edited(&data[..size], &choices).unwrap_or_else(generated),
        FuzzTarget::Decode => generated(),
        _ => {
            choices.truncate(max_size);
            choices
        }
    };
    if bytes.len() > max_size {
        return size.min(max_size);
    }
    data[..bytes.len()].copy_from_slice(&bytes);
    bytes.len()
}

/// The module in `bytes` with a few edits to its structure; `None` unless it is a valid one.
fn edited(bytes: &[u8], choices: &[u8]) -> Option<Vec<u8>> {
    let mut module = deserialize(&words_from_bytes(bytes).ok()?).ok()?;
    verify(&module).is_empty().then(|| {
        spvtrip_smith::mutate(&mut module, &mut Unstructured::new(choices));
        words_to_bytes(&serialize(&module))
    })
}
