//! Literals that can take several words: numbers as raw bits, and strings as bytes.

use std::fmt;

use smallvec::SmallVec;

use super::Operand;

/// The bits of a constant or a switch case, low word first, exactly as written.
///
/// Types of up to 32 bits take one word, in which a signed integer is sign-extended
/// (specification 2.2.1).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(SmallVec<[u32; 2]>);

impl Number {
    /// The low `width` bits of `bits`, extended as a literal of that width and signedness must be.
    /// Floats are not signed. `width` is from 1 to 64.
    #[inline]
    pub fn new(bits: u64, width: u32, signed: bool) -> Self {
        let unused = 64 - width.clamp(1, 64);
        let extended = match signed {
            true => ((bits << unused) as i64 >> unused) as u64,
            false => bits << unused >> unused,
        };
        match width {
            ..=32 => Self::from(extended as u32),
            _ => Self::from(extended),
        }
    }

    /// The number with these words, low first.
    #[inline(always)]
    pub(crate) fn from_words(words: &[u32]) -> Self {
        Self(match *words {
            [word] => SmallVec::from_buf_and_len([word, 0], 1),
            [low, high] => SmallVec::from_buf([low, high]),
            _ => SmallVec::from_slice(words),
        })
    }

    /// The words, low first.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.0
    }

    /// The first two words as one number. A single word is zero-extended.
    pub fn bits(&self) -> u64 {
        let word = |index| self.0.get(index).copied().map_or(0, u64::from);
        word(0) | word(1) << 32
    }
}

impl From<u32> for Number {
    #[inline]
    fn from(word: u32) -> Self {
        Self::from_words(&[word])
    }
}

impl From<u64> for Number {
    #[inline]
    fn from(bits: u64) -> Self {
        Self::from_words(&[bits as u32, (bits >> 32) as u32])
    }
}

impl FromIterator<u32> for Number {
    fn from_iter<I: IntoIterator<Item = u32>>(words: I) -> Self {
        Self(words.into_iter().collect())
    }
}

/// A literal string. It is bytes, since a UTF-8 character may be cut in two by
/// `OpSourceContinued`, and it ends before the first NUL.
///
/// `Display` gives the text, and `Debug` gives it quoted and escaped.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(SmallVec<[u8; INLINE_BYTES]>);

/// Most names fit in this, and need no allocation.
const INLINE_BYTES: usize = 24;

impl Text {
    /// The string that `bytes` start with: all of them, or those before a NUL.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let end = bytes.iter().position(|&byte| byte == 0);
        Self(SmallVec::from_slice(&bytes[..end.unwrap_or(bytes.len())]))
    }

    /// The string that `operands` start with, and the operands after it.
    #[inline]
    pub fn split(operands: &[Operand]) -> (Self, &[Operand]) {
        let (mut used, mut length) = (0, 0);
        while let Some(Operand::Text(word)) = operands.get(used) {
            let bytes = Self::bytes_before_nul(*word);
            (used, length) = (used + 1, length + bytes);
            if bytes < 4 {
                break;
            }
        }
        let (words, rest) = operands.split_at(used);
        let fill = |bytes: &mut [u8]| {
            for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
                *chunk = word.word().to_le_bytes();
            }
        };
        let bytes = if 4 * used <= INLINE_BYTES {
            let mut bytes = [0; INLINE_BYTES];
            fill(&mut bytes);
            SmallVec::from_buf_and_len(bytes, length)
        } else {
            let mut bytes = vec![0; 4 * used];
            fill(&mut bytes);
            bytes.truncate(length);
            SmallVec::from_vec(bytes)
        };
        (Self(bytes), rest)
    }

    /// Takes the string that `words` start with off them, unless it has no NUL.
    #[inline(always)]
    pub(crate) fn take(words: &mut &[u32]) -> Option<Self> {
        let mut inline = [[0; 4]; INLINE_BYTES / 4];
        for (n, (chunk, &word)) in inline.iter_mut().zip(*words).enumerate() {
            *chunk = word.to_le_bytes();
            if let last @ ..4 = Self::bytes_before_nul(word) {
                *words = &words[n + 1..];
                let bytes = *inline.as_flattened().first_chunk()?;
                return Some(Self(SmallVec::from_buf_and_len(bytes, 4 * n + last)));
            }
        }
        Self::take_long(words)
    }

    fn take_long(words: &mut &[u32]) -> Option<Self> {
        let last = (words.iter()).position(|&word| Self::bytes_before_nul(word) < 4)?;
        let own = words.split_off(..=last)?;
        let words: Vec<_> = own.iter().map(|word| word.to_le_bytes()).collect();
        let mut bytes = words.into_flattened();
        bytes.truncate(4 * last + Self::bytes_before_nul(own[last]));
        Some(Self(SmallVec::from_vec(bytes)))
    }

    /// How many of a word's bytes, from the lowest, come before a NUL: 4 if it has none.
    #[inline]
    pub(crate) fn bytes_before_nul(word: u32) -> usize {
        // The subtraction first borrows at the lowest zero byte, and sets that byte's top bit.
        let zeros = word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080;
        zeros.trailing_zeros() as usize / 8
    }

    /// The bytes, without a NUL.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The string as operands: four bytes to a word, ended and padded with NULs.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        let (whole, last) = self.words();
        whole.chain([last]).map(Operand::Text)
    }

    /// The words that the string fills, and the one that holds its NUL.
    #[inline]
    pub(crate) fn words(&self) -> (impl Iterator<Item = u32>, u32) {
        let (whole, rest) = self.0.as_chunks::<4>();
        let last = match self.0.last_chunk() {
            // A shift in place of a loop whose length is hard to predict.
            Some(&end) => (u64::from(u32::from_le_bytes(end)) << (8 * rest.len()) >> 32) as u32,
            None => rest.iter().rfold(0, |word, &b| word << 8 | u32::from(b)),
        };
        (whole.iter().map(|&chunk| u32::from_le_bytes(chunk)), last)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, text: &str) -> bool {
        self.as_bytes() == text.as_bytes()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match str::from_utf8(&self.0) {
            Ok(text) => write!(f, "{text:?}"),
            Err(_) => write!(f, "\"{}\"", self.0.escape_ascii()),
        }
    }
}
