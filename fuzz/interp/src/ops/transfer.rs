//! Loads, stores and copies.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Id, InstructionRef};

use super::access::alignments;
use crate::Stop;
use crate::machine::Machine;
use crate::memory::DEVICE;
use crate::races::Access;
use crate::types::Pointee;
use crate::value::{Cell, Cells, Scalar, Stored, Trust};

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
        self.visit(Access::Read, source, size, None)?;
        self.visit(Access::Write, target, size, None)?;
        self.promise_copy(target, source, size);
        self.promise_access(source, false);
        self.promise_access(target, true);
        self.memory.write(target, size)?.copy_from_slice(&bytes);
        self.spend(size / 4)
    }

    /// Notes an access, and stops if it races. `new` is the scalar that a store puts there.
    fn visit(
        &mut self,
        access: Access,
        place: Pointee,
        size: u64,
        new: Option<Cell>,
    ) -> Result<(), Stop> {
        let Some(space) = self
            .memory
            .space(place.object)
            .filter(|_| self.races.are_possible())
        else {
            return Ok(());
        };
        let own = self.own.index;
        let Some((other, rival)) = self.races.visit(own, access, (space, place, size)) else {
            return Ok(());
        };
        if let Some(new) = new.filter(|_| [access, rival] == [Access::Write; 2])
            && let Some(old) = self.read_scalar(new.scalar, place)?
            && (old.bits, old.trust) == (new.bits, new.trust)
        {
            self.doubt(format_args!(
                "invocations {other} and {own} store one value in one place of {}",
                space.name()
            ));
            return Ok(());
        }
        Err(Stop::Race(format!(
            "invocation {other} {} a place in {}, and with no barrier between them invocation {own} {} it",
            rival.verb(),
            space.name(),
            access.verb()
        )))
    }

    pub(crate) fn load(&mut self, ty: Id, place: Option<Pointee>) -> Result<Cells, Stop> {
        let shape = self.types.get(ty)?;
        let (effort, only) = (shape.effort(), shape.only_scalar());
        self.spend(effort)?;
        if let Some(place) = place {
            self.promise_access(place, false);
            let cells = match only {
                Some(scalar) => (self.load_scalar(Access::Read, scalar, place)?)
                    .map(|it| Cells::from_slice(&[it])),
                None => (self.types.leaves(ty, place)?.into_iter())
                    .map(|(scalar, place)| self.load_scalar(Access::Read, scalar, place))
                    .collect::<Result<_, _>>()?,
            };
            if let Some(cells) = cells {
                return Ok(cells);
            }
        }
        self.lapse("a load is out of bounds");
        self.blank(ty, Trust::Undefined)
    }

    fn read_scalar(&mut self, scalar: Scalar, place: Pointee) -> Result<Option<Cell>, Stop> {
        Ok(match place.object {
            DEVICE => (self.access_device(scalar, place, None)?)
                .map(|bytes| self.memory.decode(scalar, &bytes)),
            _ => (self.memory.read(place, scalar.bytes()))
                .map(|bytes| self.memory.decode(scalar, bytes)),
        })
    }

    /// The scalar at `place`, unless it is out of bounds.
    pub(super) fn load_scalar(
        &mut self,
        access: Access,
        scalar: Scalar,
        place: Pointee,
    ) -> Result<Option<Cell>, Stop> {
        let is_address = scalar == Scalar::DEVICE_POINTER && place.is_explicit;
        let Some(cell) =
            self.read_scalar(if is_address { Scalar::ADDRESS } else { scalar }, place)?
        else {
            return Ok(None);
        };
        self.visit(access, place, scalar.bytes(), None)?;
        if is_address {
            return Ok(Some(self.pointer_at(cell)));
        }
        let cell = self.held_by(
            if self.inputs.poison {
                cell.whole()
            } else {
                cell
            },
            place,
        );
        Ok(Some(self.relax(cell, place.is_relaxed)))
    }

    pub(crate) fn store(&mut self, ty: Id, place: Pointee, cells: &[Cell]) -> Result<(), Stop> {
        let shape = self.types.get(ty)?;
        let (effort, size, only) = (shape.effort(), shape.size, shape.only_scalar());
        self.spend(effort)?;
        self.promise_access(place, true);
        if let (Some(scalar), &[cell]) = (only, cells) {
            return self.store_scalar(Access::Write, scalar, place, cell);
        }
        let leaves = self.types.leaves(ty, place)?;
        if self.is_kernel && leaves.iter().map(|it| it.0.bytes()).sum::<u64>() < size {
            // A store may be a copy of all bytes, the padding too.
            self.memory
                .write(place, size)?
                .fill(Stored::new(0, Trust::Inexact));
        }
        (leaves.into_iter().zip(cells)).try_for_each(|((scalar, place), &cell)| {
            self.store_scalar(Access::Write, scalar, place, cell)
        })
    }

    pub(super) fn store_scalar(
        &mut self,
        access: Access,
        scalar: Scalar,
        place: Pointee,
        cell: Cell,
    ) -> Result<(), Stop> {
        if !place.is_writable {
            self.lapse("a store goes to read-only memory");
        }
        // A fragment that was demoted changes nothing that others see.
        if self.is_discarded && self.memory.space(place.object).is_some() {
            return Ok(());
        }
        let cell = if place.is_explicit {
            self.as_address(cell)?
        } else {
            cell
        };
        let cell = self.relax(cell, place.is_relaxed);
        self.visit(access, place, scalar.bytes(), Some(cell))?;
        if place.object == DEVICE {
            return (self.access_device(scalar, place, Some(cell))?)
                .map(drop)
                .ok_or_else(through_nothing);
        }
        let bytes = self.memory.encode(cell);
        (self
            .memory
            .write(place, scalar.bytes())?
            .iter_mut()
            .zip(bytes))
        .for_each(|(old, new)| *old = new);
        Ok(())
    }
}

pub(super) fn through_nothing() -> Stop {
    Stop::Undefined("a store goes through a null or undefined pointer".into())
}
