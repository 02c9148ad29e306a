//! Instructions that make and compare pointers, and the alignment that an access needs.

use spvtrip_codec::spec::{Decoration, Kind as OperandKind, MemoryAccess, Op};
use spvtrip_codec::{Id, InstructionRef, Operand};

use super::ids;
use crate::Stop;
use crate::bind::MAX_SLOT_BYTES;
use crate::machine::Machine;
use crate::memory::DEVICE;
use crate::types::{Kind, Pointee};
use crate::value::{Cell, Cells, Scalar, Trust};

impl Machine<'_> {
    /// The result of an instruction, if it is one of those on pointers.
    pub(super) fn pointer_instruction(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
    ) -> Result<Option<Cells>, Stop> {
        let leaf = || self.types.get(ty)?.leaf.ok_or_else(Stop::malformed);
        let cell = match instruction.op {
            Op::Variable => {
                let mut place = self.allocate(self.types.pointee(ty)?, ids(instruction).next())?;
                place.origin = self.origin_of_variable(instruction.id.ok_or_else(Stop::malformed)?);
                self.own.objects.push(place.object);
                return self.pointer(ty, place).map(Some);
            }
            Op::Load => {
                let (_, place) = self.access(instruction, 0)?;
                return self.load(ty, place).map(Some);
            }
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => {
                return match self.chain(instruction)? {
                    Some(place) => self.pointer(ty, place).map(Some),
                    None => self.blank(ty, Trust::Undefined).map(Some),
                };
            }
            Op::ImageTexelPointer => return self.texel_pointer(instruction, ty).map(Some),
            Op::ArrayLength => {
                let (block, place) = self.target(instruction, 0)?;
                let (place, member) = place
                    .zip(instruction.operands.get(1))
                    .ok_or_else(Stop::malformed)?;
                let (array, start) = self.types.step(block, place, member.word().into())?;
                leaf()?.known(self.runtime_length(array, start)?.into())
            }
            Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                self.operand(instruction, 0)?.scalar()?
            }
            Op::ConvertPtrToU | Op::ConvertUToPtr => {
                self.convert(self.operand(instruction, 0)?.scalar()?, leaf()?)?
            }
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => self.compare(instruction, leaf()?)?,
            _ => return Ok(None),
        };
        Ok(Some(Cells::from_slice(&[cell])))
    }

    /// Converts between a pointer and an integer. Only a buffer address has known bits.
    fn convert(&mut self, cell: Cell, to: Scalar) -> Result<Cell, Stop> {
        Ok(if to == Scalar::DEVICE_POINTER {
            self.pointer_at(cell)
        } else if cell.scalar == Scalar::DEVICE_POINTER {
            let address = self.as_address(cell)?;
            match address.trust {
                Trust::Known => to.known(address.unsigned()),
                trust => to.blank(trust),
            }
        } else if self.inputs.poison && cell.trust == Trust::Undefined {
            to.blank(Trust::Undefined)
        } else {
            to.blank(Trust::Inexact)
        })
    }

    /// The type that the pointer at an operand points to, and its place unless it has none.
    pub(super) fn target(
        &self,
        instruction: InstructionRef<'_>,
        index: usize,
    ) -> Result<(Id, Option<Pointee>), Stop> {
        let pointer = self.operand(instruction, index)?;
        Ok((
            self.types.pointee(pointer.ty)?,
            self.memory.place(pointer.scalar()?)?,
        ))
    }

    /// [`Self::target`], for a pointer that is accessed and so must be aligned. Every object is
    /// taken to be aligned as well as anything asks.
    pub(super) fn access(
        &mut self,
        instruction: InstructionRef<'_>,
        index: usize,
    ) -> Result<(Id, Option<Pointee>), Stop> {
        let (ty, place) = self.target(instruction, index)?;
        if let Some(place) = place {
            self.check_alignment(instruction, ty, place, alignments(instruction).next());
        }
        Ok((ty, place))
    }

    pub(super) fn check_alignment(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
        place: Pointee,
        promised: Option<u64>,
    ) {
        let natural = if self.is_kernel {
            self.types.get(ty).map_or(1, |shape| shape.alignment)
        } else {
            1
        };
        if !place
            .offset
            .is_multiple_of(promised.unwrap_or(natural).max(1))
        {
            self.lapse(format_args!("`{instruction}` is not aligned"));
        }
    }

    fn chain(&mut self, instruction: InstructionRef<'_>) -> Result<Option<Pointee>, Stop> {
        let (mut ty, Some(mut place)) = self.target(instruction, 0)? else {
            return Ok(None);
        };
        let has_element = matches!(
            instruction.op,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain
        );
        let stays_in_bounds = matches!(
            instruction.op,
            Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain
        );
        if stays_in_bounds && self.is_poison_step(0, place) {
            return Ok(None);
        }
        for (position, id) in ids(instruction).enumerate().skip(1) {
            let index = self.value(id)?.scalar()?;
            if index.trust == Trust::Undefined {
                self.lapse(format_args!("`{instruction}` has an undefined index"));
                return Ok(None);
            }
            // Indices are signed (specification 3.3.8).
            let index = index.decides("an address")?.signed() as u64;
            let from = place;
            if place.descriptors > 0 {
                (ty, place) = (self.types.part(ty, 0)?.0, self.choose_buffer(place, index)?);
                self.check_descriptor_index(instruction, id);
            } else if has_element && position == 1 {
                place =
                    place.advanced(index, self.stride(self.operand(instruction, 0)?.ty, place)?);
            } else {
                // A kernel may index past an array, as long as it stays in the object.
                if !self.is_kernel && index >= self.length(ty, place)? {
                    self.ask_for_room(ty, place, index)?;
                    self.lapse(format_args!("`{instruction}` has an index out of range"));
                    place.is_in_bounds = false;
                }
                (ty, place) = self.types.step(ty, place, index)?;
                if self.types.is_handle(ty) {
                    self.check_descriptor_index(instruction, id);
                }
            }
            self.check_device_step(from, index, place);
            if stays_in_bounds && self.is_poison_step(index, place) {
                return Ok(None);
            }
        }
        Ok(Some(place))
    }

    fn choose_buffer(&self, buffers: Pointee, index: u64) -> Result<Pointee, Stop> {
        if index >= buffers.descriptors.into() {
            return Err(Stop::Undefined(
                "an index is past an array of buffers".into(),
            ));
        }
        Ok(Pointee {
            object: buffers.object + index as usize,
            descriptors: 0,
            ..buffers
        })
    }

    /// Invocations may choose different descriptors only where they say so.
    fn check_descriptor_index(&mut self, chain: InstructionRef<'_>, index: Id) {
        let is_marked = |id| self.module.decorations.has(id, Decoration::NonUniform);
        if self.races.are_possible()
            && !self.shared.contains_key(&index)
            && !chain.id.is_some_and(is_marked)
        {
            self.doubt(format_args!("`{chain}` may need NonUniform"));
        }
    }

    /// Stops if a larger buffer would have this index of the `array` at `place`.
    fn ask_for_room(&self, array: Id, place: Pointee, index: u64) -> Result<(), Stop> {
        if !self.inputs.asks_for_room
            || index >= MAX_SLOT_BYTES
            || self.types.get(array)?.count().is_some()
        {
            return Ok(());
        }
        let bytes = self.types.step(array, place, index + 1)?.1.offset;
        match self
            .bound
            .iter()
            .find(|(_, object)| **object == place.object)
        {
            Some((&slot, _)) if bytes <= MAX_SLOT_BYTES / 2 => Err(Stop::Short {
                slot,
                bytes: bytes as usize,
            }),
            _ => Ok(()),
        }
    }

    /// How many parts the `ty` at `place` has.
    fn length(&self, ty: Id, place: Pointee) -> Result<u64, Stop> {
        match self.types.get(ty)?.count() {
            Some(count) => Ok(count),
            // Behind a buffer address, a runtime array has an element for each index but a negative one.
            None if place.object == DEVICE => Ok(1 << 63),
            None => self.runtime_length(ty, place),
        }
    }

    /// How far apart the elements are that a pointer of type `pointer` steps over.
    fn stride(&self, pointer: Id, place: Pointee) -> Result<u64, Stop> {
        match self.types.get(pointer)?.kind {
            Kind::Pointer {
                stride: Some(stride),
                ..
            } if place.is_explicit => Ok(stride.into()),
            Kind::Pointer {
                pointee: Some(pointee),
                ..
            } if !place.is_explicit => Ok(self.types.get(pointee)?.size),
            _ => Err(Stop::unsupported(
                "a pointer into a buffer without ArrayStride",
            )),
        }
    }

    fn runtime_length(&self, array: Id, start: Pointee) -> Result<u64, Stop> {
        if start.object == DEVICE {
            return Err(Stop::unsupported(
                "the length of an array behind a buffer address",
            ));
        }
        let stride = self
            .types
            .step(array, start, 1)?
            .1
            .offset
            .wrapping_sub(start.offset);
        let room = (self.memory.object(start.object).len() as u64).saturating_sub(start.offset);
        room.checked_div(stride).ok_or_else(Stop::malformed)
    }

    fn compare(&self, instruction: InstructionRef<'_>, result: Scalar) -> Result<Cell, Stop> {
        let place = |index| {
            self.memory.place(
                self.operand(instruction, index)?
                    .scalar()?
                    .decides("a comparison of pointers")?,
            )
        };
        let is_equal = match (instruction.op, place(0)?, place(1)?) {
            // Where objects lie, and so whether one ends where another starts, is not known.
            (_, Some(a), Some(b)) if a.object != b.object => {
                return Ok(result.blank(Trust::Inexact));
            }
            (Op::PtrDiff, Some(a), Some(b)) => {
                let stride = self.stride(self.operand(instruction, 0)?.ty, a)?;
                let distance = i128::from(a.offset.wrapping_sub(b.offset) as i64);
                return Ok(result.known(
                    distance
                        .checked_div(stride.into())
                        .ok_or_else(Stop::malformed)?,
                ));
            }
            (Op::PtrDiff, ..) => return Ok(result.blank(Trust::Undefined)),
            (_, a, b) => a.map(|place| place.offset) == b.map(|place| place.offset),
        };
        Ok(result.known((is_equal == (instruction.op == Op::PtrEqual)).into()))
    }

    /// The value of a pointer of type `ty` to `place`.
    pub(crate) fn pointer(&mut self, ty: Id, place: Pointee) -> Result<Cells, Stop> {
        let address = self.memory.address(place);
        Ok(Cells::from_iter(
            self.types.get(ty)?.leaf.map(|scalar| scalar.known(address)),
        ))
    }

    pub(crate) fn allocate(&mut self, ty: Id, initializer: Option<Id>) -> Result<Pointee, Stop> {
        let size = self.types.get(ty)?.size;
        self.spend(size / 64)?;
        let place = Pointee::start_of(self.memory.allocate(size)?, false);
        if let Some(initializer) = initializer {
            self.store(ty, place, &self.value(initializer)?.cells.clone())?;
        }
        Ok(place)
    }
}

/// What an instruction's `Aligned` operands promise. A copy may have a second one, for its source.
pub(super) fn alignments(instruction: InstructionRef<'_>) -> impl Iterator<Item = u64> {
    instruction
        .operands
        .windows(2)
        .filter_map(|pair| match *pair {
            [
                Operand::Enum(OperandKind::MemoryAccess, bits),
                Operand::Literal(alignment),
            ] if MemoryAccess(bits).contains(MemoryAccess::Aligned) => Some(u64::from(alignment)),
            _ => None,
        })
}
