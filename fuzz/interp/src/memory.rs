//! Variables and buffers as bytes, and the table of places that pointers number.

use std::ops::Range;

use crate::Stop;
use crate::types::Pointee;
use crate::value::{Cell, Trust};

/// The most bytes that may be live at once.
const MAX_BYTES: u64 = 1 << 24;

/// The object that buffer addresses point into. Its bytes are in the device memory, and not here.
pub(crate) const DEVICE: usize = usize::MAX;

pub(crate) type Bytes = Vec<(u8, Trust)>;

#[derive(Default)]
pub(crate) struct Memory {
    /// A variable whose function has returned has no bytes left.
    objects: Vec<Bytes>,
    live_bytes: u64,
    places: Vec<Pointee>,
}

impl Memory {
    /// A new object whose bytes are undefined.
    pub(crate) fn allocate(&mut self, size: u64) -> Result<usize, Stop> {
        self.live_bytes = self.live_bytes.saturating_add(size);
        if self.live_bytes > MAX_BYTES {
            return Err(Stop::unsupported("more than 16 MiB of memory"));
        }
        self.objects
            .push(vec![(0, Trust::Undefined); size as usize]);
        Ok(self.objects.len() - 1)
    }

    /// A new object that holds `bytes`.
    pub(crate) fn upload(&mut self, bytes: &[u8]) -> usize {
        self.objects
            .push(bytes.iter().map(|&byte| (byte, Trust::Known)).collect());
        self.objects.len() - 1
    }

    pub(crate) fn free(&mut self, object: usize) {
        self.live_bytes -= std::mem::take(&mut self.objects[object]).len() as u64;
    }

    /// How many objects there have been, and so the number of the next.
    pub(crate) fn object_count(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn object(&self, object: usize) -> &[(u8, Trust)] {
        self.objects.get(object).map_or(&[], Vec::as_slice)
    }

    /// The bits of a pointer to `place`.
    pub(crate) fn address(&mut self, place: Pointee) -> i128 {
        self.places.push(place);
        self.places.len() as i128
    }

    /// How many pointers have been made.
    pub(crate) fn place_count(&self) -> usize {
        self.places.len()
    }

    /// Where a pointer points, or `None` if it is null or undefined.
    pub(crate) fn place(&self, pointer: Cell) -> Result<Option<Pointee>, Stop> {
        match pointer.trust {
            Trust::Known => Ok((pointer.bits as usize)
                .checked_sub(1)
                .and_then(|at| self.places.get(at))
                .copied()),
            Trust::Undefined => Ok(None),
            _ => Err(Stop::unsupported("a pointer made from a number")),
        }
    }

    fn range(&self, place: Pointee, size: u64) -> Option<Range<usize>> {
        let end = place.offset.checked_add(size)?;
        (place.is_in_bounds && end <= self.objects.get(place.object)?.len() as u64)
            .then_some(place.offset as usize..end as usize)
    }

    /// The bytes at `place`, unless they are out of bounds.
    pub(crate) fn read(&self, place: Pointee, size: u64) -> Option<&[(u8, Trust)]> {
        Some(&self.objects[place.object][self.range(place, size)?])
    }

    /// The bytes at `place`, to change.
    pub(crate) fn write(&mut self, place: Pointee, size: u64) -> Result<&mut [(u8, Trust)], Stop> {
        let range = self
            .range(place, size)
            .ok_or_else(|| Stop::Undefined("a store is out of bounds".into()))?;
        Ok(&mut self.objects[place.object][range])
    }
}
