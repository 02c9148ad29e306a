//! Variables and buffers as bytes, and the table of places that pointers number.

use std::ops::Range;

use crate::Stop;
use crate::races::Space;
use crate::types::Pointee;
use crate::value::{Cell, Class, Detail, Scalar, Stored, Trust};

/// The most bytes that may be live at once.
const MAX_BYTES: u64 = 1 << 24;

/// The object that buffer addresses point into. Its bytes are in the device memory, and not here.
pub(crate) const DEVICE: usize = usize::MAX;

#[derive(Default)]
pub(crate) struct Memory {
    /// A variable whose function has returned has no bytes left.
    objects: Vec<Vec<Stored>>,
    /// Of the first objects, which are made before any invocation starts.
    spaces: Vec<Option<Space>>,
    /// The floats that were stored and are more than their bits.
    notes: Vec<Cell>,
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
            .push(vec![Stored::new(0, Trust::Undefined); size as usize]);
        Ok(self.objects.len() - 1)
    }

    /// A new object that holds `bytes`.
    pub(crate) fn upload(&mut self, bytes: &[u8]) -> usize {
        self.objects.push(
            bytes
                .iter()
                .map(|&byte| Stored::new(byte, Trust::Known))
                .collect(),
        );
        self.objects.len() - 1
    }

    /// Lets all invocations reach an object.
    pub(crate) fn share(&mut self, object: usize, space: Space) {
        self.spaces.resize(self.spaces.len().max(object + 1), None);
        self.spaces[object] = Some(space);
    }

    /// `None` for an object that belongs to one invocation.
    pub(crate) fn space(&self, object: usize) -> Option<Space> {
        match object {
            DEVICE => Some(Space::Buffers),
            _ => *self.spaces.get(object)?,
        }
    }

    /// The bytes that stand for `cell`.
    pub(crate) fn encode(&mut self, cell: Cell) -> impl Iterator<Item = Stored> + use<> {
        let is_zero = cell.scalar.class == Class::Float
            && cell.trust == Trust::Known
            && cell.bits & cell.scalar.mask() >> 1 == 0;
        if !is_zero && !matches!(cell.detail, Detail::History(_)) {
            return cell.split(0);
        }
        self.notes.push(cell);
        cell.split(self.notes.len() as u32)
    }

    /// The float with which `bytes` start, if it was noted and is still whole.
    pub(crate) fn noted(&self, bytes: &[Stored]) -> Option<Cell> {
        let note = bytes.first()?.note;
        let cell = *self.notes.get((note as usize).checked_sub(1)?)?;
        let mut bytes = (0..).zip(bytes.get(..cell.scalar.bytes() as usize)?);
        (bytes.all(|(position, byte)| (byte.note, byte.position) == (note, position)))
            .then_some(cell)
    }

    /// The scalar that `bytes` stand for.
    pub(crate) fn decode(&self, scalar: Scalar, bytes: &[Stored]) -> Cell {
        (self.noted(bytes).and_then(|cell| cell.cast_float(scalar)))
            .unwrap_or_else(|| scalar.join(bytes))
    }

    pub(crate) fn free(&mut self, object: usize) {
        self.live_bytes -= std::mem::take(&mut self.objects[object]).len() as u64;
    }

    /// How many objects there have been, and so the number of the next.
    pub(crate) fn object_count(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn object(&self, object: usize) -> &[Stored] {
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
    pub(crate) fn read(&self, place: Pointee, size: u64) -> Option<&[Stored]> {
        Some(&self.objects[place.object][self.range(place, size)?])
    }

    /// The bytes at `place`, to change.
    pub(crate) fn write(&mut self, place: Pointee, size: u64) -> Result<&mut [Stored], Stop> {
        let range = self
            .range(place, size)
            .ok_or_else(|| Stop::Undefined("a store is out of bounds".into()))?;
        Ok(&mut self.objects[place.object][range])
    }
}
