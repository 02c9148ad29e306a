//! Ids, and a table keyed by them whose size does not depend on how large they are.

use std::fmt;
use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

/// The name of a type, value, block or function. It is never 0 (specification 2.3).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(NonZeroU32);

impl Id {
    /// The largest id bound that every consumer must accept (specification 2.17).
    pub const MAX_BOUND: u32 = 0x3F_FFFF;

    /// The id 1.
    pub(crate) const FIRST: Self = Self(NonZeroU32::MIN);

    /// The id with this number, or `None` for 0.
    #[inline]
    pub const fn new(number: u32) -> Option<Self> {
        match NonZeroU32::new(number) {
            Some(number) => Some(Self(number)),
            None => None,
        }
    }

    /// The id's number.
    #[inline]
    pub const fn get(self) -> u32 {
        self.0.get()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A map from ids: an array for the small ones, and a hash table for the rest.
///
/// Its memory follows the number of entries, so a sparse module with a huge bound costs nothing.
#[derive(Clone, Debug)]
pub struct IdMap<T> {
    dense: Vec<Option<T>>,
    dense_limit: usize,
    sparse: FxHashMap<Id, T>,
}

impl<T> IdMap<T> {
    /// An empty map for a module of about `instructions` instructions. It allocates nothing yet.
    pub fn new(instructions: usize) -> Self {
        Self {
            dense: Vec::new(),
            dense_limit: 2 * instructions + 64,
            sparse: FxHashMap::default(),
        }
    }

    /// Makes room at once for the ids below `bound`, as far as they belong in the array.
    pub(crate) fn with_room(mut self, bound: usize) -> Self {
        self.dense.resize_with(bound.min(self.dense_limit), || None);
        self
    }

    /// Sets the value of `id`, and returns the one that it had.
    #[inline]
    pub fn insert(&mut self, id: Id, value: T) -> Option<T> {
        match self.dense.get_mut(id.get() as usize) {
            Some(slot) => slot.replace(value),
            None => self.insert_past_the_array(id, value),
        }
    }

    #[inline(never)]
    fn insert_past_the_array(&mut self, id: Id, value: T) -> Option<T> {
        let index = id.get() as usize;
        if index >= self.dense_limit {
            return self.sparse.insert(id, value);
        }
        let length = (2 * index).clamp(64, self.dense_limit);
        self.dense.resize_with(length, || None);
        self.dense[index].replace(value)
    }

    /// The value of `id`.
    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        self.get_by_number(id.get())
    }

    /// The value of the id with this number. 0 has none.
    #[inline]
    pub(crate) fn get_by_number(&self, number: u32) -> Option<&T> {
        match self.dense.get(number as usize) {
            Some(slot) => slot.as_ref(),
            None => self.sparse.get(&Id::new(number)?),
        }
    }

    /// The value of `id`, to change.
    #[inline]
    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        match self.dense.get_mut(id.get() as usize) {
            Some(slot) => slot.as_mut(),
            None => self.sparse.get_mut(&id),
        }
    }

    /// Whether `id` has a value.
    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.get(id).is_some()
    }
}
