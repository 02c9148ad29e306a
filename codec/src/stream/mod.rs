//! The instruction stream: words cut into instructions, and each operand told from the others.
//!
//! ```
//! use spvtrip_codec::stream::{self, Decoder};
//! # use spvtrip_codec::{Builder, Version, serialize};
//! # let words = serialize(&Builder::shader(Version::V1_0).finish());
//!
//! let mut decoder = Decoder::new(&words);
//! let mut copy = words[..stream::HEADER_WORDS].to_vec();
//! for raw in stream::instructions(&words) {
//!     match decoder.decode(raw) {
//!         Ok(instruction) => instruction.write(&mut copy),
//!         Err(_) => copy.extend(raw.words),
//!     }
//! }
//! assert_eq!(copy, words);
//! ```

mod decoder;
mod header;

pub use decoder::Decoder;
pub use header::{HEADER_WORDS, Header, MAGIC, native_order};

use crate::spec::Op;

/// The words of one instruction, not yet checked against the grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawInstruction<'a> {
    /// Where it starts, in words from the start of the module.
    pub offset: usize,
    /// Its words, of which there is at least one. Where the word count is 0 or runs past the end,
    /// these are all the words that are left.
    pub words: &'a [u32],
}

impl RawInstruction<'_> {
    /// Its opcode, known or not.
    #[inline]
    pub fn op(self) -> Op {
        Op(self.words[0] as u16)
    }

    /// The number of words that it claims to have.
    #[inline]
    pub fn word_count(self) -> usize {
        (self.words[0] >> 16) as usize
    }
}

/// Cuts everything after the header into instructions. No word is left out, whatever the input.
/// `words` are in native byte order.
#[inline]
pub fn instructions(words: &[u32]) -> impl Iterator<Item = RawInstruction<'_>> + Clone {
    let mut offset = HEADER_WORDS;
    std::iter::from_fn(move || {
        let rest = words.get(offset..)?;
        let claimed = (rest.first()? >> 16) as usize;
        let words = rest
            .get(..claimed)
            .filter(|words| !words.is_empty())
            .unwrap_or(rest);
        let raw = RawInstruction { offset, words };
        offset += words.len();
        Some(raw)
    })
}

/// How many instructions a module has.
pub fn instruction_count(words: &[u32]) -> usize {
    instructions(words).count()
}
