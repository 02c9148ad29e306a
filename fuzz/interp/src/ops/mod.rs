//! What each instruction computes.

mod access;
pub(crate) mod address;
mod atomic;
mod composite;
mod extended;
mod float;
mod integer;
mod transfer;

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Id, InstructionRef};

use crate::Stop;
use crate::machine::Machine;
use crate::value::{Cell, Cells, Scalar, Trust, Value};

/// One component of each operand, and the type of the result's.
struct Lane {
    operands: [Cell; 4],
    result: Scalar,
}

impl Lane {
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
    /// Executes any instruction but a call, and gives its result if it has one.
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
            self.composite_instruction(instruction, ty)?
        }))
    }

    fn statement(&mut self, instruction: InstructionRef<'_>) -> Result<(), Stop> {
        match instruction.op {
            // One invocation has nobody to wait for.
            Op::Nop | Op::ControlBarrier | Op::MemoryBarrier => Ok(()),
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

    /// The operands of each component of a `ty`. A scalar operand goes with every component.
    fn lanes(&self, ty: Id, operands: impl Iterator<Item = Id>) -> Result<Vec<Lane>, Stop> {
        let shape = self.types.get(ty)?;
        let result = shape.leaf.ok_or_else(Stop::malformed)?;
        let empty = || Lane {
            operands: [result.known(0); 4],
            result,
        };
        let mut lanes: Vec<_> = std::iter::repeat_with(empty).take(shape.cells).collect();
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
