//! What a run leaves behind, or why it has no end.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use crate::machine::Machine;
use crate::real::Real;
use crate::value::{Stored, Trust};
use crate::{Number, Slot};

/// A byte of a slot after a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    /// Every conforming implementation gives this.
    Known(u8),
    /// Implementations differ: it is part of a rounded float, an address, or padding.
    Inexact,
    /// It comes from an undefined value, or is part of an output that was not written.
    Undefined,
}

/// The least and the greatest value that an implementation may give for a float.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The least.
    pub low: f64,
    /// The greatest.
    pub high: f64,
    /// The size of the float.
    pub bytes: usize,
}

/// What a run left behind.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The contents of each slot of the inputs, and of each output.
    pub buffers: BTreeMap<Slot, Vec<Byte>>,
    /// The floats with inexact bytes that have bounds, by slot and offset.
    pub bounds: BTreeMap<(Slot, u64), Bounds>,
    /// The bytes that it wrote through buffer addresses, by address.
    pub device: BTreeMap<u64, Byte>,
    /// The type of the last number that was stored at each of those addresses.
    pub device_numbers: BTreeMap<u64, Number>,
    /// The first and the last address that it read or wrote.
    pub device_span: Option<RangeInclusive<u64>>,
    /// Whether the fragment was discarded. It then has no outputs.
    pub is_discarded: bool,
    /// The fuel that all invocations took.
    pub steps: u64,
    /// The most fuel that one of them took.
    pub longest: u64,
    /// The first undefined behaviour that the run could go on from, with an undefined value: a
    /// division by zero, say. If there is one, the specification promises nothing of `buffers`.
    pub lapse: Option<String>,
    /// The first thing that real shaders rely on and no API promises, such as two invocations that
    /// store one value in one place. A compiler must keep the results, but a device need not give them.
    pub doubt: Option<String>,
}

/// Why a run has no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// It did something undefined that has no next step, such as a store out of bounds.
    #[error("undefined behaviour: {0}")]
    Undefined(String),
    /// Two invocations access one place in no fixed order, and one of them writes.
    #[error("a data race: {0}")]
    Race(String),
    /// Its next step depends on a value on which implementations differ.
    #[error("implementations differ: {0}")]
    Inexact(String),
    /// It needs something that this interpreter lacks, or the module is not valid.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// An invocation did not end in time.
    #[error("out of fuel")]
    OutOfFuel,
    /// Each invocation so far ended in time, but together they took too much.
    #[error("the workgroup takes too many steps")]
    TooLong,
    /// A runtime array is too short for an index.
    #[error("{slot} needs {bytes} bytes")]
    Short {
        /// The buffer that holds it.
        slot: Slot,
        /// How large that would have to be.
        bytes: usize,
    },
}

impl Stop {
    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::Unsupported(what.to_string())
    }

    pub(crate) fn malformed() -> Self {
        Self::unsupported("operands of the wrong number or type")
    }
}

impl Machine<'_> {
    pub(crate) fn outcome(&mut self) -> Result<Outcome, Stop> {
        let mut outcome = Outcome {
            device_numbers: std::mem::take(&mut self.device.numbers),
            device_span: self.device.span(),
            is_discarded: self.is_discarded,
            steps: self.steps,
            longest: self.longest,
            ..Outcome::default()
        };
        let outputs = self.outputs()?;
        let bound = self.bound.iter();
        let bound = bound.map(|(slot, &object)| (slot, self.memory.object(object)));
        for (&slot, stored) in bound.chain(outputs.iter().map(|(slot, it)| (slot, &it[..]))) {
            let mut bytes: Vec<_> = stored.iter().map(|it| it.byte()).collect();
            for at in (0..stored.len()).filter(|&at| stored[at].note != 0) {
                if let Some(bounds) = self.bounds(&stored[at..]) {
                    bytes[at + bounds.bytes - 1] = Byte::Inexact;
                    outcome.bounds.insert((slot, at as u64), bounds);
                }
            }
            outcome.buffers.insert(slot, bytes);
        }
        let (addresses, stored): (Vec<_>, Vec<_>) = self.device.written().unzip();
        let bytes = stored.iter().map(|it| it.byte());
        outcome.device = addresses.iter().copied().zip(bytes).collect();
        for (at, &address) in addresses.iter().enumerate() {
            if let Some(bounds) = self.bounds(&stored[at..]) {
                (outcome.device).insert(address + bounds.bytes as u64 - 1, Byte::Inexact);
                outcome.bounds.insert((Slot::Addressed, address), bounds);
            }
        }
        (outcome.lapse, outcome.doubt) = (self.lapse.take(), self.doubt.take());
        Ok(outcome)
    }

    /// Those of the float with which `bytes` start. Vulkan may ignore the sign of any zero.
    fn bounds(&self, bytes: &[Stored]) -> Option<Bounds> {
        let cell = self.memory.noted(bytes)?;
        let (low, high) = Real::of(cell).bounds()?;
        let is_open = cell.trust == Trust::Bounded || !self.is_kernel && high == 0.0;
        let bytes = cell.scalar.bytes() as usize;
        is_open.then_some(Bounds { low, high, bytes })
    }
}
