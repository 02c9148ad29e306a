//! Values as flat lists of scalars, each of which knows how far it can be trusted.

use smallvec::SmallVec;
use spvtrip_codec::Id;

use crate::real::History;
use crate::{Byte, Stop};

/// How far a scalar or a byte can be trusted. What is computed from several gets the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trust {
    Known,
    /// A float that lies within bounds, or an integer that was cast from one. Its bits are those of
    /// the `f64` in the middle.
    Bounded,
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

    /// An image or a sampler. An image's bits number it in the machine's table.
    pub(crate) const HANDLE: Self = Self::ADDRESS;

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
        Cell {
            bits: number as u64 & self.mask(),
            scalar: self,
            trust: Trust::Known,
            detail: Detail::None,
        }
    }

    /// A scalar whose bits are 0, for what they are worth. It has no bounds.
    pub(crate) fn blank(self, trust: Trust) -> Cell {
        let trust = match trust {
            Trust::Bounded | Trust::Address => Trust::Inexact,
            _ => trust,
        };
        Cell {
            trust,
            ..self.known(0)
        }
    }

    /// An integer of which the bits in `mask` are known, and the others have this trust.
    pub(crate) fn partly_known(self, bits: u64, mask: u64, trust: Trust) -> Cell {
        match mask & self.mask() {
            0 => self.blank(trust),
            mask if mask == self.mask() => self.known(bits.into()),
            mask => Cell {
                bits: bits & mask,
                detail: Detail::KnownBits(mask.to_le_bytes()),
                ..self.blank(trust)
            },
        }
    }

    /// All of its bits.
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// A scalar from its bytes, low first. Their notes are for the memory to read.
    pub(crate) fn join(self, bytes: &[Stored]) -> Cell {
        let gather = |part: fn(&Stored) -> u8| {
            (bytes.iter()).rfold(0, |bits, byte| bits << 8 | u64::from(part(byte)))
        };
        let bits = gather(|byte| byte.bits);
        let worst = bytes.iter().map(|byte| byte.trust).max();
        match (self.class, worst.unwrap_or(Trust::Known)) {
            (class, Trust::Address)
                if class.is_pointer() && bytes.iter().all(|it| it.trust == Trust::Address) =>
            {
                self.known(bits.into())
            }
            (class, Trust::Known) if class.is_pointer() && bits != 0 => self.blank(Trust::Inexact),
            (_, Trust::Known) => self.known(bits.into()),
            (Class::Int, trust) => self.partly_known(bits, gather(|byte| byte.known_bits), trust),
            (_, trust) => self.blank(trust),
        }
    }
}

/// One byte of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stored {
    pub(crate) bits: u8,
    pub(crate) trust: Trust,
    /// Which of the bits are known.
    known_bits: u8,
    /// Its position in the scalar that was stored.
    pub(crate) position: u8,
    /// The number under which the memory keeps that scalar, if it is more than its bits. Else 0.
    pub(crate) note: u32,
}

impl Stored {
    pub(crate) const fn new(bits: u8, trust: Trust) -> Self {
        let known_bits = if matches!(trust, Trust::Known) {
            0xFF
        } else {
            0
        };
        Self {
            bits,
            trust,
            known_bits,
            position: 0,
            note: 0,
        }
    }

    pub(crate) fn byte(self) -> Byte {
        match self.trust {
            Trust::Known => Byte::Known(self.bits),
            Trust::Undefined => Byte::Undefined,
            _ => Byte::Inexact,
        }
    }
}

/// One scalar of a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cell {
    pub(crate) bits: u64,
    pub(crate) scalar: Scalar,
    pub(crate) trust: Trust,
    pub(crate) detail: Detail,
}

/// What is known of a scalar beyond its bits and their trust.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Detail {
    None,
    /// The mask, low byte first, of the bits that are known in an integer that is not.
    KnownBits([u8; 8]),
    /// How a float was computed.
    History(History),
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

    /// The mask of the bits that are known.
    pub(crate) fn known_bits(self) -> u64 {
        match (self.trust, self.detail) {
            (Trust::Known, _) => u64::MAX,
            (_, Detail::KnownBits(mask)) => u64::from_le_bytes(mask),
            // A zero of either sign.
            (_, Detail::History(history)) if history.is_exact => self.scalar.mask() >> 1,
            _ => 0,
        }
    }

    /// A float's history as another scalar of its width. Bounds pass through an integer, since
    /// compilers move floats through buffers of words.
    pub(crate) fn cast_float(self, to: Scalar) -> Option<Self> {
        let is_kept = match to.class {
            Class::Float => self.scalar.class == Class::Float || self.trust == Trust::Bounded,
            Class::Int => self.trust == Trust::Bounded,
            _ => false,
        };
        (is_kept && to.width == self.scalar.width).then_some(Self { scalar: to, ..self })
    }

    /// The same, with no bit known unless all are. That is how LLVM's poison spreads.
    pub(crate) fn whole(self) -> Self {
        match self.detail {
            Detail::KnownBits(_) => self.scalar.blank(self.trust),
            _ => self,
        }
    }

    /// Its bytes, low first.
    pub(crate) fn split(self, note: u32) -> impl Iterator<Item = Stored> {
        let (bits, known) = (self.bits & self.known_bits(), self.known_bits());
        let is_address = self.scalar.class.is_pointer() && bits != 0;
        (0..self.scalar.bytes() as u8).map(move |position| {
            let [bits, known] = [bits, known].map(|it| (it >> (8 * position)) as u8);
            let (trust, known_bits) = match known {
                _ if is_address => (Trust::Address, 0),
                0xFF => (Trust::Known, known),
                _ => (self.trust, known),
            };
            Stored {
                bits,
                trust,
                known_bits,
                position,
                note,
            }
        })
    }
}

/// With more of them inline, moving a value takes a call to `memcpy`.
pub(crate) type Cells = SmallVec<[Cell; 2]>;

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
