//! Reads decisions from the input bytes.
//!
//! A decision takes a fixed number of bytes whatever it is between, so that a fuzzer's change to one
//! byte stays local. Zero, which is also what exhausted input gives, is always the simplest answer.

use arbitrary::Unstructured;

use crate::{Term, Terms};

pub(super) struct Choices<'a> {
    bytes: &'a [u8],
    /// `None` if nothing is avoided, which saves looking terms up.
    avoided: Option<Terms>,
    pub(super) chosen: Terms,
}

impl<'a> Choices<'a> {
    pub(super) fn new(bytes: Unstructured<'a>, avoided: Terms) -> Self {
        Self {
            bytes: bytes.take_rest(),
            avoided: (avoided != Terms::NONE).then_some(avoided),
            chosen: Terms::NONE,
        }
    }

    pub(super) fn into_rest(self) -> Unstructured<'a> {
        Unstructured::new(self.bytes)
    }

    #[inline]
    pub(super) fn byte(&mut self) -> u8 {
        self.bytes.split_off_first().copied().unwrap_or(0)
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

/// Choices of an opcode or an enumerant, which steering can narrow.
impl Choices<'_> {
    #[inline]
    pub(super) fn avoids(&self, term: impl Into<Term>) -> bool {
        (self.avoided.as_ref()).is_some_and(|avoided| avoided.contains(term.into()))
    }

    pub(super) fn avoids_any(&self) -> bool {
        self.avoided.is_some()
    }

    pub(super) fn allow(&mut self, term: Term) {
        self.avoided
            .iter_mut()
            .for_each(|avoided| avoided.remove(term));
    }

    /// Whether the module may have `term`, which it then counts as chosen.
    pub(super) fn takes(&mut self, term: impl Into<Term>) -> bool {
        let term = term.into();
        let is_taken = !self.avoids(term);
        if is_taken {
            self.chosen.insert(term);
        }
        is_taken
    }

    /// One of `items` whose term is not avoided, if there is one.
    pub(super) fn term_among<T: Copy>(
        &mut self,
        items: impl Iterator<Item = T> + Clone,
        term: impl Fn(T) -> Term,
    ) -> Option<T> {
        let roll = usize::from(self.byte());
        let mut open = items.filter(|&item| !self.avoids(term(item)));
        let item = open.nth(roll % open.clone().count().max(1))?;
        self.chosen.insert(term(item));
        Some(item)
    }

    /// One of `items`, which must not be empty. It is an avoided one only if all are.
    pub(super) fn term<T: Copy>(&mut self, items: &[T], term: impl Fn(T) -> Term) -> T {
        (self.term_among(items.iter().copied(), term)).unwrap_or(items[0])
    }
}
