//! The memory that buffer addresses reach. Every address but 0 is valid, and only the bytes that a
//! run touches are stored.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use crate::value::{Stored, Trust};
use crate::{Inputs, Number, Stop};

/// The most bytes that a run may touch.
const MAX_BYTES: usize = 1 << 18;

/// Which pointers a pointer may alias: those with the same origin.
///
/// A consumer may assume that a variable or a parameter aliases no other unless it is decorated
/// `Aliased` or `AliasedPointer` (specification 2.18.2). So a pointer gets a new origin each time that
/// it passes through one that is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin(u64);

impl Origin {
    /// That of all pointers about which nothing was promised.
    pub(crate) const SHARED: Self = Self(0);

    /// The origin of a pointer with this one, after it has passed through `declaration`.
    pub(crate) fn through(self, declaration: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (self, declaration).hash(&mut hasher);
        Self(hasher.finish() | 1)
    }
}

struct Touched {
    written: Option<Stored>,
    /// Of the pointers that accessed it, or `None` if they have several.
    origin: Option<Origin>,
}

#[derive(Default)]
pub(crate) struct DeviceMemory {
    bytes: BTreeMap<u64, Touched>,
    /// The type of the last number that was stored at an address.
    pub(crate) numbers: BTreeMap<u64, Number>,
    /// Whether a byte that is written was accessed through pointers of two origins.
    pub(crate) has_forbidden_alias: bool,
    /// Whether a pointer that is made from an address may be covered by a promise not to alias.
    pub(crate) distrusts_addresses: bool,
}

impl DeviceMemory {
    /// Stores `new` if there is one, and gives the byte that is then at `address`.
    pub(crate) fn access(
        &mut self,
        inputs: &Inputs,
        address: u64,
        origin: Origin,
        new: Option<Stored>,
    ) -> Result<Stored, Stop> {
        let initial = inputs
            .device_byte(address)
            .ok_or_else(|| Stop::unsupported("no contents for buffer addresses"))?;
        let byte = self.bytes.entry(address).or_insert(Touched {
            written: None,
            origin: Some(origin),
        });
        byte.written = new.or(byte.written);
        byte.origin = byte.origin.filter(|&earlier| earlier == origin);
        self.has_forbidden_alias |= byte.written.is_some() && byte.origin.is_none();
        let current = byte.written.unwrap_or(Stored::new(initial, Trust::Known));
        if self.bytes.len() > MAX_BYTES {
            return Err(Stop::unsupported("more than 256 KiB of device memory"));
        }
        Ok(current)
    }

    /// Each byte that was written, with its address.
    pub(crate) fn written(&self) -> impl Iterator<Item = (u64, Stored)> {
        let bytes = self.bytes.iter();
        bytes.filter_map(|(&address, byte)| Some((address, byte.written?)))
    }

    /// The first and the last address that was touched.
    pub(crate) fn span(&self) -> Option<RangeInclusive<u64>> {
        Some(*self.bytes.first_key_value()?.0..=*self.bytes.last_key_value()?.0)
    }
}
