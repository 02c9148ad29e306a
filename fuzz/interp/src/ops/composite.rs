//! Instructions that build, take apart, reinterpret or multiply whole values.

use std::ops::Range;

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Id, InstructionRef, Operand};

use super::{float, ids, worst};
use crate::Stop;
use crate::machine::Machine;
use crate::real::{Format, Real};
use crate::types::Kind;
use crate::value::{Cell, Cells, Class, Detail, Scalar, Trust, Value};

impl Machine<'_> {
    pub(super) fn composite_instruction(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
    ) -> Result<Cells, Stop> {
        let operand = |index| self.operand(instruction, index);
        let literals = |first: usize| instruction.operands.get(first..).unwrap_or_default();
        let leaf = || self.types.get(ty)?.leaf.ok_or_else(Stop::malformed);
        Ok(match instruction.op {
            Op::Undef => self.blank(ty, Trust::Undefined)?,
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => operand(0)?.cells.clone(),
            Op::CompositeConstruct => self.construct(ty, ids(instruction))?,
            Op::CompositeExtract => {
                Cells::from_slice(&operand(0)?.cells[self.span(operand(0)?, literals(1))?])
            }
            Op::CompositeInsert => {
                let mut cells = operand(1)?.cells.clone();
                let span = self.span(operand(1)?, literals(2))?;
                cells[span]
                    .iter_mut()
                    .zip(&operand(0)?.cells)
                    .for_each(|(old, new)| *old = *new);
                cells
            }
            Op::VectorShuffle => {
                let (both, undefined) = (
                    [&operand(0)?.cells[..], &operand(1)?.cells].concat(),
                    leaf()?.blank(Trust::Undefined),
                );
                literals(2)
                    .iter()
                    .map(|index| {
                        both.get(index.word() as usize)
                            .copied()
                            .unwrap_or(undefined)
                    })
                    .collect()
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                let is_insert = instruction.op == Op::VectorInsertDynamic;
                let (mut cells, index) = (
                    operand(0)?.cells.clone(),
                    operand(1 + usize::from(is_insert))?.scalar()?,
                );
                match cells
                    .get_mut(index.bits as usize)
                    .filter(|_| index.trust == Trust::Known)
                {
                    Some(cell) if is_insert => *cell = operand(1)?.scalar()?,
                    Some(cell) => cells = Cells::from_slice(&[*cell]),
                    None => {
                        self.lapse(format_args!(
                            "`{instruction}` may have an index out of range"
                        ));
                        cells = self.blank(
                            ty,
                            match index.trust {
                                Trust::Known => Trust::Undefined,
                                trust => trust,
                            },
                        )?;
                    }
                }
                cells
            }
            Op::Select => {
                let conditions = operand(0)?.cells.iter().cycle();
                let choices = operand(1)?
                    .cells
                    .iter()
                    .zip(&operand(2)?.cells)
                    .zip(conditions);
                let chosen = choices.map(|((&a, &b), condition)| match condition.trust {
                    Trust::Known if condition.bits == 0 => b,
                    Trust::Known => a,
                    _ if a == b && !self.inputs.poison => a,
                    trust => a.scalar.blank(trust.max(worst(&[a, b]))),
                });
                // Vulkan lets a selection ignore the sign of a zero, and Mesa does.
                let loosened = |cell: Cell| match cell.scalar.class {
                    Class::Float if !self.is_kernel && Real::of(cell).exact() == Some(0.0) => {
                        Real::of(cell).cell(cell.scalar)
                    }
                    _ => cell,
                };
                chosen.map(loosened).collect()
            }
            Op::Any | Op::All => {
                let (cells, decisive) = (
                    &operand(0)?.cells,
                    Scalar::BOOL.known((instruction.op == Op::Any).into()),
                );
                let otherwise = Cell {
                    bits: 1 - decisive.bits,
                    trust: worst(cells),
                    ..decisive
                };
                let may_be_poison = self.inputs.poison && otherwise.trust != Trust::Known;
                Cells::from_slice(&[if cells.contains(&decisive) && !may_be_poison {
                    decisive
                } else {
                    otherwise
                }])
            }
            Op::Bitcast => self.bitcast(operand(0)?.cells.clone(), leaf()?)?,
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.wide_instruction(instruction, ty)?
            }
            Op::Transpose => {
                let (matrix, rows) = (operand(0)?, self.rows(operand(0)?)?);
                (0..rows)
                    .flat_map(|row| matrix.cells.iter().skip(row).step_by(rows).copied())
                    .collect()
            }
            // A vector on the left is one row, except in an outer product.
            Op::Dot | Op::VectorTimesMatrix => product(leaf()?, operand(0)?, 1, operand(1)?),
            Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::OuterProduct => {
                product(leaf()?, operand(0)?, self.rows(operand(0)?)?, operand(1)?)
            }
            op => return Err(Stop::unsupported(op)),
        })
    }

    fn bitcast(&mut self, mut cells: Cells, to: Scalar) -> Result<Cells, Stop> {
        // A cast between buffer addresses keeps the origin. A matrix's layout would not fit the new type.
        if let [cell] = cells[..]
            && to == Scalar::DEVICE_POINTER
            && self
                .device_place(cell)
                .is_some_and(|place| place.matrix.is_none())
        {
            return Ok(cells);
        }
        for cell in &mut cells {
            *cell = self.as_address(*cell)?;
        }
        if to != Scalar::DEVICE_POINTER {
            let cells = reinterpret(&cells, to).into_iter();
            return Ok(cells
                .map(|it| if self.inputs.poison { it.whole() } else { it })
                .collect());
        }
        let addresses = reinterpret(&cells, Scalar::ADDRESS).into_iter();
        Ok(addresses.map(|address| self.pointer_at(address)).collect())
    }

    pub(crate) fn construct(&self, ty: Id, parts: impl Iterator<Item = Id>) -> Result<Cells, Stop> {
        let (mut cells, wanted) = (Cells::new(), self.types.get(ty)?.cells);
        for part in parts {
            cells.extend_from_slice(&self.value(part)?.cells);
            if cells.len() > wanted {
                return Err(Stop::malformed());
            }
        }
        Ok(cells)
    }

    /// Which scalars of `value` the literal `indices` select.
    fn span(&self, value: &Value, indices: &[Operand]) -> Result<Range<usize>, Stop> {
        let (mut ty, mut start) = (value.ty, 0);
        for index in indices {
            let (part, first) = self.types.part(ty, index.word())?;
            (ty, start) = (part, start + first);
        }
        Some(start..start + self.types.get(ty)?.cells)
            .filter(|span| span.end <= value.cells.len())
            .ok_or_else(Stop::malformed)
    }

    /// The height of a matrix, or of a vector as a column.
    fn rows(&self, value: &Value) -> Result<usize, Stop> {
        let rows = match self.types.get(value.ty)?.kind {
            Kind::Matrix { part, .. } => self.types.get(part)?.cells,
            _ => value.cells.len(),
        };
        Ok(rows.max(1))
    }
}

/// The matrix product, where `left` has `rows` rows.
fn product(scalar: Scalar, left: &Value, rows: usize, right: &Value) -> Cells {
    let columns = right.cells.chunks((left.cells.len() / rows).max(1));
    let entries = columns.flat_map(|column| {
        (0..rows).map(move |row| {
            let row = left.cells.iter().skip(row).step_by(rows);
            let operands: Cells = row.clone().chain(column).copied().collect();
            let sum = float::dot(row.zip(column).map(|(&a, &b)| (Real::of(a), Real::of(b))));
            sum.map_or(scalar.blank(Trust::Inexact), |sum| {
                float::computed(scalar, &operands, sum)
            })
        })
    });
    // No valid matrix is larger, and an invalid module must not cost the square of its size.
    entries.take(256).collect()
}

fn reinterpret(cells: &[Cell], to: Scalar) -> Cells {
    // Vulkan keeps a denormal through a bitcast, but may assume that there is no NaN or infinity.
    let tamed = |cell: Cell| match cell.scalar.class {
        Class::Float
            if cell.trust == Trust::Known
                && !Format::of(cell.scalar.width).is_finite(cell.bits) =>
        {
            cell.scalar.blank(Trust::Inexact)
        }
        _ => cell,
    };
    let bytes: smallvec::SmallVec<[_; 16]> = cells
        .iter()
        .flat_map(|&cell| tamed(cell).split(0))
        .collect();
    let mut cast: Cells = (bytes.chunks_exact(to.bytes() as usize))
        .map(|bytes| tamed(to.join(bytes)))
        .collect();
    for (new, old) in cast.iter_mut().zip(cells) {
        if matches!(old.detail, Detail::History(_)) {
            *new = old.cast_float(to).unwrap_or(*new);
        }
    }
    cast
}
