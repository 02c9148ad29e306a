//! Between the bytes of a file and the words of a module.

use crate::stream::{Header, native_order};
use crate::{Error, Rule};

/// The size of the largest module that is read: 64 MiB.
pub const MAX_MODULE_BYTES: usize = 64 << 20;

pub(crate) fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_MODULE_BYTES {
        let message = format!(
            "the module is larger than the limit of {} MiB",
            MAX_MODULE_BYTES >> 20
        );
        return Err(Error::new(Rule::Limit, MAX_MODULE_BYTES / 4, message));
    }
    Ok(())
}

/// The words, in native order, of a binary module in either byte order. Only its size and its
/// header are checked.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    check_size(bytes.len())?;
    let (whole, rest) = bytes.as_chunks::<4>();
    let words: Vec<u32> = whole.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    let words = native_order(words).into_owned();
    let cut = || {
        let message = format!(
            "the module is cut short: {} bytes are not whole words",
            bytes.len()
        );
        Error::new(Rule::Header, words.len(), message)
    };
    // The header comes first, so that a foreign file is called that whatever its length.
    match Header::read(&words) {
        Err(error) if !words.is_empty() || rest.is_empty() => Err(error),
        _ if !rest.is_empty() => Err(cut()),
        _ => Ok(words),
    }
}

/// The bytes of `words`, as this machine orders them.
pub fn words_to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}
