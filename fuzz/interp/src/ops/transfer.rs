//! Loads, stores and copies.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Id, InstructionRef};

use super::access::alignments;
use crate::Stop;
use crate::machine::Machine;
use crate::memory::DEVICE;
use crate::types::Pointee;
use crate::value::{Cell, Cells, Scalar, Trust};

impl Machine<'_> {
    pub(super) fn memory_statement(&mut self, instruction: InstructionRef<'_>) -> Result<(), Stop> {
        let op = instruction.op;
        if !matches!(
            op,
            Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::LifetimeStart | Op::LifetimeStop
        ) {
            return Err(Stop::unsupported(op));
        }
        let (ty, place) = self.access(instruction, 0)?;
        let place = place.ok_or_else(through_nothing)?;
        let cells = match op {
            Op::Store => self.operand(instruction, 1)?.cells.clone(),
            Op::CopyMemory => {
                let (source_type, source) = self.target(instruction, 1)?;
                if let Some(source) = source {
                    if source.object == DEVICE || self.inputs.poison {
                        self.check_alignment(
                            instruction,
                            source_type,
                            source,
                            alignments(instruction).last(),
                        );
                    }
                    self.promise_copy(place, source, self.types.get(ty)?.size);
                }
                self.load(source_type, source)?
            }
            Op::CopyMemorySized => {
                let size = self
                    .operand(instruction, 2)?
                    .scalar()?
                    .decides("the size of a copy")?
                    .bits;
                return self.copy_bytes(place, self.target(instruction, 1)?.1, size);
            }
            Op::LifetimeStart => {
                self.start_lifetime(place, self.types.get(ty)?.size);
                self.blank(ty, Trust::Undefined)?
            }
            _ => self.blank(ty, Trust::Undefined)?,
        };
        self.store(ty, place, &cells)?;
        if op == Op::LifetimeStop {
            self.stop_lifetime(place);
        }
        Ok(())
    }

    fn copy_bytes(
        &mut self,
        target: Pointee,
        source: Option<Pointee>,
        size: u64,
    ) -> Result<(), Stop> {
        if target.object == DEVICE || source.is_some_and(|source| source.object == DEVICE) {
            return Err(Stop::unsupported("a sized copy through a buffer address"));
        }
        let (source, bytes) = source
            .and_then(|source| Some((source, self.memory.read(source, size)?.to_vec())))
            .ok_or_else(|| Stop::Undefined("a copy reads out of bounds".into()))?;
        if self.inputs.poison && !target.is_writable {
            self.lapse("a copy goes to read-only memory");
        }
        self.promise_copy(target, source, size);
        self.promise_access(source, false);
        self.promise_access(target, true);
        self.memory.write(target, size)?.copy_from_slice(&bytes);
        self.spend(size / 4)
    }

    pub(crate) fn load(&mut self, ty: Id, place: Option<Pointee>) -> Result<Cells, Stop> {
        self.spend(self.types.get(ty)?.effort())?;
        if let Some(place) = place {
            self.promise_access(place, false);
            let leaves = self.types.leaves(ty, place)?.into_iter();
            let cells = leaves.map(|(scalar, place)| self.load_scalar(scalar, place));
            if let Some(cells) = cells.collect::<Result<_, _>>()? {
                return Ok(cells);
            }
        }
        self.lapse("a load is out of bounds");
        self.blank(ty, Trust::Undefined)
    }

    /// The scalar at `place`, unless it is out of bounds.
    fn load_scalar(&mut self, scalar: Scalar, place: Pointee) -> Result<Option<Cell>, Stop> {
        let is_address = scalar == Scalar::DEVICE_POINTER && place.is_explicit;
        let stored = if is_address { Scalar::ADDRESS } else { scalar };
        let cell = match place.object {
            DEVICE => self
                .access_device(stored, place, None)?
                .map(|bytes| stored.join(&bytes)),
            _ => self
                .memory
                .read(place, stored.bytes())
                .map(|bytes| stored.join(bytes)),
        };
        Ok(cell.map(|cell| match is_address {
            true => self.pointer_at(cell),
            false => {
                let cell = self.held_by(cell, place);
                self.relax(cell, place.is_relaxed)
            }
        }))
    }

    pub(crate) fn store(&mut self, ty: Id, place: Pointee, cells: &[Cell]) -> Result<(), Stop> {
        let shape = self.types.get(ty)?;
        let (effort, size) = (shape.effort(), shape.size);
        self.spend(effort)?;
        self.promise_access(place, true);
        if !place.is_explicit {
            // A store may be a copy of all bytes, the padding too.
            self.memory.write(place, size)?.fill((0, Trust::Inexact));
        }
        for ((scalar, place), cell) in self.types.leaves(ty, place)?.into_iter().zip(cells) {
            if !place.is_writable {
                self.lapse("a store goes to read-only memory");
            }
            let cell = match place.is_explicit {
                true => self.as_address(*cell)?,
                false => *cell,
            };
            let cell = self.relax(cell, place.is_relaxed);
            if place.object == DEVICE {
                self.access_device(scalar, place, Some(cell))?
                    .ok_or_else(through_nothing)?;
                continue;
            }
            self.memory
                .write(place, scalar.bytes())?
                .iter_mut()
                .zip(cell.split())
                .for_each(|(old, new)| *old = new);
        }
        Ok(())
    }
}

pub(super) fn through_nothing() -> Stop {
    Stop::Undefined("a store goes through a null or undefined pointer".into())
}
