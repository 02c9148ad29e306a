//! Reads decisions from the input bytes.
//!
//! A decision takes a fixed number of bytes whatever it is between, so that a fuzzer's change to one
//! byte stays local. Zero, which is also what exhausted input gives, is always the simplest answer.

use arbitrary::Unstructured;

pub(super) struct Choices<'a>(Unstructured<'a>);

impl<'a> Choices<'a> {
    pub(super) fn new(bytes: Unstructured<'a>) -> Self {
        Self(bytes)
    }

    pub(super) fn into_rest(self) -> Unstructured<'a> {
        self.0
    }

    #[inline]
    pub(super) fn byte(&mut self) -> u8 {
        self.0.bytes(1).map_or(0, |bytes| bytes[0])
    }

    pub(super) fn short(&mut self) -> u32 {
        u16::from_le_bytes([self.byte(), self.byte()]).into()
    }

    pub(super) fn word(&mut self) -> u32 {
        self.short() | self.short() << 16
    }

    /// A number below `count`, and below 256.
    #[inline]
    pub(super) fn below(&mut self, count: u32) -> u32 {
        u32::from(self.byte()) % count
    }

    /// A number from `low` to `high`, both included.
    pub(super) fn between(&mut self, low: u32, high: u32) -> u32 {
        low + self.below(high - low + 1)
    }

    /// True about one time in `odds`, and never for a zero unless `odds` is 1.
    #[inline]
    pub(super) fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    /// One of `items`, which must not be empty.
    #[inline]
    pub(super) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize]
    }

    /// One of `items`, if there are any.
    pub(super) fn among<T>(&mut self, mut items: impl Iterator<Item = T> + Clone) -> Option<T> {
        let count = items.clone().count().max(1);
        items.nth(self.below(count as u32) as usize)
    }
}
