//! Values as flat lists of scalars, each of which knows how far it can be trusted.

use smallvec::SmallVec;
use spvtrip_codec::Id;

use crate::Stop;

/// How far a scalar or a byte can be trusted. What is computed from several gets the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trust {
    Known,
    /// A float that is zero, of either sign.
    EitherZero,
    /// A byte of a pointer in memory.
    Address,
    Inexact,
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Bool,
    Int,
    Float,
    /// Its bits number a place in the memory's table, and 0 is null.
    Pointer,
    /// The same, for a pointer to `PhysicalStorageBuffer` memory.
    DevicePointer,
}

impl Class {
    pub(crate) fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer | Self::DevicePointer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub(crate) class: Class,
    /// In bits: 8, 16, 32 or 64.
    pub(crate) width: u32,
}

impl Scalar {
    pub(crate) const BOOL: Self = Self {
        class: Class::Bool,
        width: 8,
    };

    pub(crate) const DEVICE_POINTER: Self = Self {
        class: Class::DevicePointer,
        width: 64,
    };

    /// What a buffer holds in place of a [`Self::DEVICE_POINTER`].
    pub(crate) const ADDRESS: Self = Self {
        class: Class::Int,
        width: 64,
    };

    pub(crate) fn bytes(self) -> u64 {
        u64::from(self.width / 8)
    }

    /// A known scalar, from the low bits of a number.
    pub(crate) fn known(self, number: i128) -> Cell {
        let bits = number as u64 & (u64::MAX >> (64 - self.width));
        Cell {
            bits,
            scalar: self,
            trust: Trust::Known,
        }
    }

    /// A scalar whose bits are 0, for what they are worth.
    pub(crate) fn blank(self, trust: Trust) -> Cell {
        Cell {
            bits: 0,
            scalar: self,
            trust,
        }
    }

    /// A scalar from its bytes, low first.
    pub(crate) fn join(self, bytes: &[(u8, Trust)]) -> Cell {
        let bits = bytes
            .iter()
            .rfold(0, |bits, &(byte, _)| bits << 8 | u64::from(byte));
        let all = |wanted| bytes.iter().all(|&(_, trust)| trust == wanted);
        let worst = bytes
            .iter()
            .map(|&(_, trust)| trust)
            .max()
            .unwrap_or(Trust::Known);
        let trust = match (self.class, worst) {
            (class, Trust::Address) if class.is_pointer() && all(Trust::Address) => Trust::Known,
            (class, Trust::Known) if class.is_pointer() && bits != 0 => Trust::Inexact,
            (Class::Float, Trust::EitherZero) if bits == 0 && bytes[bytes.len() - 1].1 == worst => {
                worst
            }
            (_, Trust::EitherZero | Trust::Address) => Trust::Inexact,
            _ => worst,
        };
        Cell {
            bits,
            scalar: self,
            trust,
        }
    }
}

/// One scalar of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub(crate) bits: u64,
    pub(crate) scalar: Scalar,
    pub(crate) trust: Trust,
}

impl Cell {
    pub(crate) fn unsigned(self) -> i128 {
        self.bits.into()
    }

    pub(crate) fn signed(self) -> i128 {
        let unused = 64 - self.scalar.width;
        ((self.bits << unused) as i64 >> unused).into()
    }

    /// The cell, which decides `what`, if it is known.
    pub(crate) fn decides(self, what: impl std::fmt::Display) -> Result<Self, Stop> {
        match self.trust {
            Trust::Known => Ok(self),
            Trust::Undefined => Err(Stop::Undefined(format!(
                "{what} depends on an undefined value"
            ))),
            _ => Err(Stop::Inexact(format!("{what} depends on an inexact value"))),
        }
    }

    /// Its bytes, low first.
    pub(crate) fn split(self) -> impl Iterator<Item = (u8, Trust)> {
        let count = self.scalar.bytes() as usize;
        self.bits
            .to_le_bytes()
            .into_iter()
            .take(count)
            .enumerate()
            .map(move |(at, byte)| {
                let trust = match self.trust {
                    Trust::Known if self.scalar.class.is_pointer() && self.bits != 0 => {
                        Trust::Address
                    }
                    Trust::EitherZero if at + 1 < count => Trust::Known,
                    trust => trust,
                };
                (byte, trust)
            })
    }
}

pub(crate) type Cells = SmallVec<[Cell; 4]>;

/// A value of any type: its scalars in the order of their indices, so a matrix column by column.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub(crate) ty: Id,
    pub(crate) cells: Cells,
}

impl Value {
    pub(crate) fn scalar(&self) -> Result<Cell, Stop> {
        match self.cells[..] {
            [cell] => Ok(cell),
            _ => Err(Stop::malformed()),
        }
    }
}
