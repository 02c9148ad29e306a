//! The inputs and outputs of a stage. Each is a variable of the invocation's own, which is filled from
//! its slots before the run, or read into them after it.

use std::collections::BTreeMap;

use spvtrip_codec::spec::{BuiltIn, Decoration};
use spvtrip_codec::{Id, Target};

use crate::machine::Machine;
use crate::real::Real;
use crate::types::{Kind, Pointee};
use crate::value::{Cell, Cells, Class, Scalar, Stored, Trust};
use crate::{Layout, Number, Slot, Stop, Varying};

/// The size of a location, and of each of its four components.
const LOCATION_BYTES: usize = 16;
const COMPONENT_BYTES: usize = 4;

/// Where the next scalar of a variable goes.
#[derive(Clone, Copy)]
enum Cursor {
    Nowhere,
    Location { location: u32, component: u32 },
    BuiltIn(BuiltIn, usize),
}

/// A location or a built-in, and the offset and the type of a scalar in it.
type Spot = (Result<u32, BuiltIn>, usize, Scalar, Number);

impl Machine<'_> {
    /// Moves the cursor to where the decorations of a variable or a member put it.
    fn seek(&self, target: Target, cursor: &mut Cursor) {
        let word = |decoration| self.module.decorations.word(target, decoration);
        let component = word(Decoration::Component).unwrap_or(0).min(3);
        *cursor = match (
            word(Decoration::BuiltIn),
            word(Decoration::Location),
            *cursor,
        ) {
            (Some(built_in), ..) => Cursor::BuiltIn(BuiltIn(built_in), 0),
            (_, Some(location), _) | (_, _, Cursor::Location { location, .. }) => {
                Cursor::Location {
                    location,
                    component,
                }
            }
            (_, _, other) => other,
        };
    }

    /// Appends the place of each scalar of a `ty`. Each scalar or vector starts a new location.
    fn spots(&self, ty: Id, cursor: &mut Cursor, spots: &mut Vec<Spot>) -> Result<(), Stop> {
        let mut pending = vec![(ty, None)];
        while let Some((ty, member)) = pending.pop() {
            member
                .into_iter()
                .for_each(|member| self.seek(member, cursor));
            let shape = self.types.get(ty)?;
            let (count, component) = match shape.kind {
                Kind::Struct(ref members) => {
                    let numbered = members.iter().enumerate().rev();
                    pending.extend(
                        numbered.map(|(index, it)| (it.ty, Some(Target::member(ty, index as u32)))),
                    );
                    continue;
                }
                Kind::Array { part, .. } | Kind::Matrix { part, .. } => {
                    pending.extend((0..shape.count().unwrap_or(0)).map(|_| (part, None)));
                    continue;
                }
                Kind::Vector { part, count } => (count as usize, part),
                Kind::Scalar => (1, ty),
                Kind::Pointer { .. } => {
                    return Err(Stop::unsupported("a pointer as an input or an output"));
                }
            };
            let (scalar, number) = self.types.number(component)?;
            let stride = number.bytes.max(COMPONENT_BYTES);
            match cursor {
                Cursor::Nowhere => {
                    return Err(Stop::unsupported(
                        "an input or an output without a location",
                    ));
                }
                Cursor::BuiltIn(built_in, next) => {
                    spots.extend(
                        (*next..*next + count)
                            .map(|it| (Err(*built_in), it * stride, scalar, number)),
                    );
                    *next += count;
                }
                Cursor::Location {
                    location,
                    component,
                } => {
                    let first = *component as usize * COMPONENT_BYTES;
                    let after =
                        |bytes: usize| location.saturating_add((bytes / LOCATION_BYTES) as u32);
                    let offsets = (0..count).map(|it| (first + it * stride) / stride * stride);
                    spots.extend(
                        offsets.map(|at| (Ok(after(at)), at % LOCATION_BYTES, scalar, number)),
                    );
                    *location = after((first + count * stride).next_multiple_of(LOCATION_BYTES));
                }
            }
        }
        Ok(())
    }

    fn spots_of(&self, variable: Id, ty: Id) -> Result<Vec<Spot>, Stop> {
        let (mut cursor, mut spots) = (Cursor::Nowhere, Vec::new());
        self.seek(variable.into(), &mut cursor);
        self.spots(ty, &mut cursor, &mut spots)?;
        Ok(spots)
    }

    pub(crate) fn input(&mut self, variable: Id, ty: Id) -> Result<Pointee, Stop> {
        if self
            .module
            .decorations
            .has(variable, Decoration::PerVertexKHR)
        {
            return Err(Stop::unsupported("an input for each vertex"));
        }
        let (mut cells, mut scalars) = (Cells::new(), Vec::new());
        for (spot, at, scalar, number) in self.spots_of(variable, ty)? {
            let slot = match spot {
                Ok(location) => Slot::Input(location),
                Err(built_in) => {
                    cells.push(self.built_in(
                        built_in,
                        at / number.bytes.max(COMPONENT_BYTES),
                        scalar,
                    ));
                    continue;
                }
            };
            let start = self.bind(slot, true, |machine| {
                let mut layout = machine
                    .interface
                    .slots
                    .get(&slot)
                    .cloned()
                    .unwrap_or_default();
                layout.fixed.push((at, number));
                Ok(Layout {
                    size: LOCATION_BYTES,
                    ..layout
                })
            })?;
            let bytes = self
                .memory
                .read(start.advanced(1, at as u64), scalar.bytes());
            cells.push(bytes.map_or(scalar.blank(Trust::Undefined), |it| scalar.join(it)));
            scalars.push((slot, at, number));
        }
        if !scalars.is_empty() {
            self.interface.varyings.push(Varying { variable, scalars });
        }
        let place = self.allocate(ty, None)?;
        self.store(ty, place, &cells)?;
        Ok(place)
    }

    pub(crate) fn output(
        &mut self,
        variable: Id,
        ty: Id,
        initializer: Option<Id>,
    ) -> Result<Pointee, Stop> {
        let index = self
            .module
            .decorations
            .word(variable, Decoration::Index)
            .unwrap_or(0);
        let slot = |spot: Result<_, _>| {
            spot.map_or_else(Slot::BuiltIn, |location| Slot::Output { location, index })
        };
        let spots = self.spots_of(variable, ty)?.into_iter();
        let scalars = spots
            .map(|(spot, at, _, number)| (slot(spot), at, number))
            .collect();
        self.interface.varyings.push(Varying { variable, scalars });
        self.allocate(ty, initializer)
    }

    /// The bytes of each output, once the invocation has ended.
    pub(crate) fn outputs(&mut self) -> Result<BTreeMap<Slot, Vec<Stored>>, Stop> {
        let mut outputs = BTreeMap::<_, Vec<_>>::new();
        for Varying { variable, scalars } in std::mem::take(&mut self.interface.varyings) {
            let is_output = scalars.first().is_some_and(|it| it.0.is_output());
            let Some(pointer) = self
                .own
                .values
                .get(&variable)
                .filter(|_| is_output && !self.is_discarded)
            else {
                continue;
            };
            let (ty, place) = (
                self.types.pointee(pointer.ty)?,
                self.memory.place(pointer.scalar()?)?,
            );
            for ((slot, at, number), cell) in scalars.into_iter().zip(self.load(ty, place)?) {
                let bytes = outputs.entry(slot).or_default();
                let size = (at + number.bytes)
                    .next_multiple_of(LOCATION_BYTES)
                    .max(bytes.len());
                bytes.resize(size, Stored::new(0, Trust::Undefined));
                (bytes[at..]
                    .iter_mut()
                    .zip(self.memory.encode(through_hardware(cell))))
                .for_each(|(old, new)| *old = new);
            }
        }
        Ok(outputs)
    }
}

/// A scalar after fixed-function hardware, which need not keep a denormal, an infinity or a NaN.
pub(crate) fn through_hardware(cell: Cell) -> Cell {
    match cell.scalar.class == Class::Float
        && cell.trust == Trust::Known
        && Real::of(cell).exact().is_none()
    {
        true => cell.scalar.blank(Trust::Inexact),
        false => cell,
    }
}
