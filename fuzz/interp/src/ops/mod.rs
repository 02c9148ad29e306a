//! What each instruction computes.

mod access;
pub(crate) mod address;
mod atomic;
mod bits;
mod composite;
mod extended;
mod float;
mod group;
pub(crate) mod image;
mod integer;
mod math;
mod transfer;

use smallvec::SmallVec;
use spvtrip_codec::spec::{Class, Op};
use spvtrip_codec::{Id, InstructionRef};

use crate::Stop;
use crate::machine::Machine;
use crate::value::{Cell, Cells, Scalar, Trust, Value};

/// One component of each operand, and the type of the result's.
#[derive(Clone, Copy)]
struct Lane {
    operands: [Cell; 4],
    result: Scalar,
}

impl Lane {
    fn pair(a: Cell, b: Cell) -> Self {
        Self {
            operands: [a, b, a.scalar.known(0), a.scalar.known(0)],
            result: a.scalar,
        }
    }

    fn u(&self, operand: usize) -> i128 {
        self.operands[operand].unsigned()
    }

    fn s(&self, operand: usize) -> i128 {
        self.operands[operand].signed()
    }

    /// That of the first operand.
    fn width(&self) -> u32 {
        self.operands[0].scalar.width
    }
}

impl Machine<'_> {
    /// Executes any instruction but a call and those that wait, and gives its result if it has one.
    pub(crate) fn execute(
        &mut self,
        instruction: InstructionRef<'_>,
    ) -> Result<Option<Cells>, Stop> {
        let op = instruction.op;
        if op.is_extended() {
            return self.extended(instruction);
        } else if let Some(rule) = atomic::rule(op) {
            return self.atomic(instruction, rule);
        }
        let Some(ty) = instruction.ty else {
            return self.statement(instruction).map(|()| None);
        };
        Ok(Some(if let Some(rule) = integer::rule(op) {
            self.integer_instruction(instruction, ty, rule)?
        } else if let Some(rule) = float::rule(op) {
            self.float_instruction(instruction, ty, rule)?
        } else if let Some(cells) = self.pointer_instruction(instruction, ty)? {
            cells
        } else {
            match op.info().map(|info| info.class) {
                Some(Class::Image) => self.image_instruction(instruction, ty)?,
                Some(Class::NonUniform | Class::Group) => {
                    self.lone_group_instruction(instruction, ty)?
                }
                Some(Class::Derivative) => self.blank(ty, Trust::Inexact)?,
                _ if matches!(op, Op::IsHelperInvocationEXT | Op::ReadClockKHR) => {
                    self.blank(ty, Trust::Inexact)?
                }
                _ => self.composite_instruction(instruction, ty)?,
            }
        }))
    }

    fn statement(&mut self, instruction: InstructionRef<'_>) -> Result<(), Stop> {
        match instruction.op {
            // A lone invocation has nobody to wait for.
            Op::Nop
            | Op::ControlBarrier
            | Op::BeginInvocationInterlockEXT
            | Op::EndInvocationInterlockEXT => Ok(()),
            Op::MemoryBarrier => self.fence(instruction, 0),
            Op::DemoteToHelperInvocation => {
                self.is_discarded = true;
                Ok(())
            }
            Op::ImageWrite => self.write_texel(instruction),
            Op::AssumeTrueKHR => {
                if self
                    .operand(instruction, 0)?
                    .scalar()?
                    .decides("an assumption")?
                    .bits
                    == 0
                {
                    self.lapse("an assumption is false");
                }
                Ok(())
            }
            _ => self.memory_statement(instruction),
        }
    }

    fn operand(&self, instruction: InstructionRef<'_>, index: usize) -> Result<&Value, Stop> {
        self.value(
            instruction
                .operands
                .get(index)
                .and_then(|operand| operand.id())
                .ok_or_else(Stop::malformed)?,
        )
    }

    /// An operand that must be a known scalar, such as a scope.
    fn word(&self, instruction: InstructionRef<'_>, index: usize) -> Result<u32, Stop> {
        let cell = self.operand(instruction, index)?.scalar()?;
        Ok(cell.decides(instruction.op)?.bits as u32)
    }

    /// The operands of each component of a `ty`. A scalar operand goes with every component.
    fn lanes(
        &self,
        ty: Id,
        operands: impl Iterator<Item = Id>,
    ) -> Result<SmallVec<[Lane; 2]>, Stop> {
        let shape = self.types.get(ty)?;
        let result = shape.leaf.ok_or_else(Stop::malformed)?;
        let empty = Lane {
            operands: [result.known(0); 4],
            result,
        };
        let mut lanes = SmallVec::<[_; 2]>::from_elem(empty, shape.cells);
        for (index, id) in operands.take(4).enumerate() {
            let cells = self.value(id)?.cells.iter().cycle();
            lanes
                .iter_mut()
                .zip(cells)
                .for_each(|(lane, cell)| lane.operands[index] = *cell);
        }
        Ok(lanes)
    }

    pub(crate) fn blank(&mut self, ty: Id, trust: Trust) -> Result<Cells, Stop> {
        self.spend(self.types.get(ty)?.effort())?;
        self.types.blank(ty, trust)
    }
}

/// The ids among an instruction's operands.
fn ids(instruction: InstructionRef<'_>) -> impl Iterator<Item = Id> {
    instruction
        .operands
        .iter()
        .filter_map(|operand| operand.id())
}

/// The trust of what is computed from the bits of `cells`.
fn worst(cells: &[Cell]) -> Trust {
    match cells.iter().map(|cell| cell.trust).max() {
        None | Some(Trust::Known) => Trust::Known,
        Some(Trust::Undefined) => Trust::Undefined,
        Some(_) => Trust::Inexact,
    }
}
