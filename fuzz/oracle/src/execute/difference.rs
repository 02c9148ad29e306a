//! The first thing in which another outcome differs from a launch's.

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_interp::{Bounds, Byte, Number, NumberKind, Outcome, Slot, run};

use super::launch::{Launch, hex, written_words};
use super::value::{bits_of, float_of, in_words, scalar_at};

/// Where the two outcomes of a comparison of modules come from.
pub(super) const SIDES: [&str; 2] = ["after the input", "after the output"];

fn differ(old: Byte, new: Byte) -> bool {
    match (old, new) {
        (Byte::Known(a), Byte::Known(b)) => a != b,
        (Byte::Known(_), Byte::Undefined) => true,
        _ => false,
    }
}

impl Launch {
    /// The bytes of a slot from an offset on. What an outcome lacks is undefined.
    fn bytes(&self, outcome: &Outcome, slot: Slot, start: u64, count: usize) -> Vec<Byte> {
        let byte = |at: u64| match slot {
            Slot::Addressed => {
                (outcome.device.get(&at).copied()).or(self.inputs.device_byte(at).map(Byte::Known))
            }
            _ => outcome.buffers.get(&slot)?.get(at as usize).copied(),
        };
        (0..count as u64)
            .map(|it| byte(start.wrapping_add(it)).unwrap_or(Byte::Undefined))
            .collect()
    }

    /// Whether a float that has bounds in one outcome cannot be what the other has.
    fn are_apart(&self, actual: &Outcome, (slot, at): (Slot, u64), size: usize) -> bool {
        let range = |outcome: &Outcome| match outcome.bounds.get(&(slot, at)) {
            Some(&Bounds { low, high, bytes }) => (bytes == size).then_some((low, high)),
            None => bits_of(&self.bytes(outcome, slot, at, size))
                .map(|it| (float_of(it, size), float_of(it, size))),
        };
        match (range(&self.expected), range(actual)) {
            (Some((low, high)), Some((other_low, other_high))) => {
                low.is_finite() && !(low <= other_high && other_low <= high)
            }
            (Some(_), None) => self
                .bytes(actual, slot, at, size)
                .contains(&Byte::Undefined),
            _ => false,
        }
    }

    fn first_wrong_byte(&self, actual: &Outcome) -> Option<(Slot, u64)> {
        let in_slots = self.expected.buffers.iter().find_map(|(&slot, old)| {
            let new = actual
                .buffers
                .get(&slot)
                .into_iter()
                .flatten()
                .chain(std::iter::repeat(&Byte::Undefined));
            Some((
                slot,
                old.iter()
                    .zip(new)
                    .position(|(&old, &new)| differ(old, new))? as u64,
            ))
        });
        let in_device = || {
            let words = &written_words(&self.expected) | &written_words(actual);
            words.into_iter().find_map(|start| {
                let [old, new] =
                    [&self.expected, actual].map(|it| self.bytes(it, Slot::Addressed, start, 4));
                Some((
                    Slot::Addressed,
                    start + (0..4).position(|at| differ(old[at], new[at]))? as u64,
                ))
            })
        };
        let in_floats = || {
            let mut floats = self.expected.bounds.iter().chain(&actual.bounds);
            floats
                .find(|&(&place, it)| self.are_apart(actual, place, it.bytes))
                .map(|(&place, _)| place)
        };
        in_slots.or_else(in_device).or_else(in_floats)
    }

    /// A sentence on the number that has this byte.
    fn in_types(
        &self,
        module: &Module,
        actual: &Outcome,
        (slot, at): (Slot, u64),
    ) -> Option<String> {
        let (start, mut number, place) = match slot {
            Slot::Addressed => {
                let mut stored = [&self.expected, actual]
                    .into_iter()
                    .filter_map(|it| it.device_numbers.range(..=at).next_back());
                let (&start, &number) = stored.find(|&(start, it)| at - start < it.bytes as u64)?;
                (start, number, format!("address {start:#x}"))
            }
            _ => {
                let scalar = scalar_at(module, &self.entry, &self.interface, slot, at as usize)?;
                (
                    scalar.bytes.start as u64,
                    scalar.number,
                    format!("{} of {slot}", scalar.path),
                )
            }
        };
        let [old, new] = [&self.expected, actual].map(|it| it.bounds.get(&(slot, start)));
        // A float may be stored as an integer.
        if let Some(&Bounds { bytes, .. }) = old.or(new) {
            number = Number {
                kind: NumberKind::Float,
                bytes,
            };
        }
        let value = |outcome, bounds| {
            in_words(
                number,
                &self.bytes(outcome, slot, start, number.bytes),
                bounds,
            )
        };
        let (expected, found) = (value(&self.expected, old)?, value(actual, new)?);
        Some(format!(
            "the {number} at {place}: expected {expected}, found {found}\n"
        ))
    }

    /// What differs first between the expected outcome and `actual`. `sides` says where each is from.
    pub(super) fn first_difference(
        &self,
        module: &Module,
        actual: &Outcome,
        [there, here]: [&str; 2],
    ) -> Option<String> {
        if self.expected.is_discarded != actual.is_discarded {
            let [old, new] = [&self.expected, actual].map(|it| {
                if it.is_discarded {
                    "discarded"
                } else {
                    "drawn"
                }
            });
            return Some(format!("the fragment is {old} {there}, and {new} {here}"));
        }
        let (slot, at) = self.first_wrong_byte(actual)?;
        let (start, position) = (at / 4 * 4, (at % 4) as usize);
        let (byte, word) = match slot {
            Slot::Addressed => (
                format!("the byte at address {at:#x}"),
                format!("address {start:#x}"),
            ),
            _ => (format!("byte {at} of {slot}"), format!("byte {start}")),
        };
        let [old, new] = [&self.expected, actual].map(|it| self.bytes(it, slot, start, 4));
        let mut cause = self
            .in_types(module, actual, (slot, at))
            .unwrap_or_default();
        // A float that has bounds has no bytes to show.
        if cause.is_empty() || ![old[position], new[position]].contains(&Byte::Inexact) {
            let [old_byte, new_byte] = [&old, &new].map(|it| hex(&it[position..=position]));
            cause += &format!(
                "{byte} is {old_byte} {there}, and {new_byte} {here}\nthe word at {word}: {}, and {}",
                hex(&old),
                hex(&new)
            );
        }
        cause.truncate(cause.trim_end().len());
        cause.extend(
            actual
                .lapse
                .iter()
                .map(|lapse| format!("\nin the output, {lapse}")),
        );
        Some(cause)
    }

    /// The first byte that is exact in the input, and in `output` would be but for `RelaxedPrecision`.
    pub(super) fn lost_precision(
        &self,
        input: &Module,
        actual: &Outcome,
        output: &Module,
        entry: &EntryPoint,
    ) -> Option<String> {
        let is_lost = |pair| matches!(pair, (&Byte::Known(_), &Byte::Inexact));
        let lost = self.expected.buffers.iter().flat_map(|(slot, old)| {
            let pairs = old
                .iter()
                .zip(actual.buffers.get(slot).into_iter().flatten())
                .enumerate();
            pairs
                .filter(move |&(_, pair)| is_lost(pair))
                .map(move |(at, _)| (slot, at))
        });
        let mut lost = lost.peekable();
        lost.peek()?;
        // A byte is mostly lost to rounding, and then a second run would end as the first did.
        let mut decorations = output.decorations.entries().iter();
        decorations.find(|(_, it)| it.decoration == Decoration::RelaxedPrecision)?;
        let mut inputs = self.inputs.clone();
        inputs.full_precision = true;
        let full = run(output, entry, &inputs).ok()?;
        // Full precision is allowed too, so another value there is the graver fault.
        if let Some(cause) = self.first_difference(input, &full, SIDES) {
            return Some(cause);
        }
        let (slot, at) = lost.find(|&(slot, at)| {
            matches!(self.bytes(&full, *slot, at as u64, 1)[..], [Byte::Known(_)])
        })?;
        Some(format!(
            "byte {at} of {slot} is exact after the input, and depends on RelaxedPrecision after the output"
        ))
    }
}
