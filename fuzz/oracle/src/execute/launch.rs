//! A defined run of the input, and the report of how other results differ from it.

use std::collections::BTreeSet;
use std::fmt::Write;

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_interp::{Byte, Inputs, Outcome, Stop, run};

use super::Buffers;
use super::value::scalar_at;

/// Where the two outcomes of a comparison of modules come from.
pub(super) const SIDES: [&str; 2] = ["after the input", "after the output"];

/// One run of an entry point whose results every implementation must give.
pub(crate) struct Launch {
    pub(crate) entry: String,
    pub(crate) inputs: Inputs,
    contents: &'static str,
    pub(super) expected: Outcome,
}

impl Launch {
    /// Runs `entry`, and fails unless the run is defined. `contents` is the name of the inputs.
    pub(super) fn new(
        module: &Module,
        entry: &EntryPoint,
        contents: &'static str,
        inputs: Inputs,
    ) -> Result<Self, Stop> {
        let expected = run(module, entry, &inputs)?;
        if let Some(lapse) = expected.lapse {
            return Err(Stop::Undefined(lapse));
        }
        let is_undefined = |byte: &Byte| *byte == Byte::Undefined;
        if let Some((slot, _)) = expected
            .buffers
            .iter()
            .find(|(_, bytes)| bytes.iter().any(is_undefined))
        {
            return Err(Stop::Undefined(format!(
                "an undefined value is stored in {slot}"
            )));
        }
        if let Some((address, _)) = expected.device.iter().find(|(_, byte)| is_undefined(byte)) {
            return Err(Stop::Undefined(format!(
                "an undefined value is stored at address {address:#x}"
            )));
        }
        Ok(Self {
            entry: entry.name.to_string(),
            inputs,
            contents,
            expected,
        })
    }

    /// Calls `visit` with each word of the slots and each written word of device memory, as it was
    /// before the run and as it is after it.
    pub(super) fn for_each_word(&self, mut visit: impl FnMut(&[u8], &[Byte])) {
        for (slot, after) in &self.expected.buffers {
            for (before, after) in self.inputs.buffers[slot].chunks(4).zip(after.chunks(4)) {
                visit(before, after);
            }
        }
        for start in written_words(&self.expected) {
            visit(
                &initial_word(&self.inputs, start),
                &device_word(&self.inputs, &self.expected, start),
            );
        }
    }

    pub(super) fn has_written(&self) -> bool {
        let mut has_written = false;
        self.for_each_word(|before, after| has_written |= is_changed(before, after));
        has_written
    }

    /// Marks what only `actual` leaves inexact, since that has not been compared either.
    pub(super) fn exclude_inexact(&mut self, actual: &Outcome) {
        let old = self.expected.buffers.values_mut().flatten();
        old.zip(actual.buffers.values().flatten())
            .filter(|(_, new)| **new == Byte::Inexact)
            .for_each(|(old, new)| *old = *new);
        let inexact = actual
            .device
            .iter()
            .filter(|(_, new)| **new == Byte::Inexact);
        self.expected.device.extend(inexact);
    }

    /// What differs first between the expected outcome and `actual`. `sides` says where each is from.
    pub(super) fn first_difference(
        &self,
        module: &Module,
        actual: &Outcome,
        sides: [&str; 2],
    ) -> Option<String> {
        let in_slots = self.expected.buffers.iter().find_map(|(slot, old)| {
            let new = &actual.buffers[slot];
            let at = old.iter().zip(new).position(differ)?;
            let word = at / 4 * 4..old.len().min(at / 4 * 4 + 4);
            let places = [
                format!("byte {at} of {slot}"),
                format!("byte {}", word.start),
            ];
            let in_bytes = describe(places, [&old[word.clone()], &new[word]], at % 4, sides);
            let in_types = scalar_at(module, &self.entry, *slot, at).and_then(|it| {
                let (expected, found) = (it.value_in(old)?, it.value_in(new)?);
                Some(format!(
                    "the {} at {} of {slot}: expected {expected}, found {found}\n",
                    it.type_name(),
                    it.path
                ))
            });
            Some(in_types.unwrap_or_default() + &in_bytes)
        });
        let mut cause = in_slots.or_else(|| self.first_device_difference(actual, sides))?;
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
            let pairs = old.iter().zip(&actual.buffers[slot]).enumerate();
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
        let (slot, at) =
            lost.find(|&(slot, at)| matches!(full.buffers[slot][at], Byte::Known(_)))?;
        Some(format!(
            "byte {at} of {slot} is exact after the input, and depends on RelaxedPrecision after the output"
        ))
    }

    fn first_device_difference(&self, actual: &Outcome, sides: [&str; 2]) -> Option<String> {
        let written = &written_words(&self.expected) | &written_words(actual);
        written.into_iter().find_map(|start| {
            let [old, new] =
                [&self.expected, actual].map(|it| device_word(&self.inputs, it, start));
            let at = old.iter().zip(&new).position(differ)?;
            let places = [
                format!("the byte at address {:#x}", start + at as u64),
                format!("address {start:#x}"),
            ];
            Some(describe(places, [&old, &new], at, sides))
        })
    }

    /// The report of a difference in the buffers that a subject left, if there is one.
    pub(crate) fn check(&self, module: &Module, left: &Buffers) -> Option<String> {
        let mut actual = self.expected.clone();
        for (slot, bytes) in &mut actual.buffers {
            let known = left
                .get(slot)
                .into_iter()
                .flatten()
                .copied()
                .map(Byte::Known);
            let length = bytes.len();
            *bytes = known
                .chain(std::iter::repeat(Byte::Undefined))
                .take(length)
                .collect();
        }
        let cause =
            self.first_difference(module, &actual, ["by the specification", "in the subject"]);
        cause.map(|cause| self.report(&cause))
    }

    pub(super) fn report(&self, cause: &str) -> String {
        /// All that a generated program reads of an open-ended buffer.
        const SHOWN_WORDS: usize = 64;
        let (sentence, details) = cause.split_once('\n').unwrap_or((cause, ""));
        let mut report = format!("on {}, {sentence}\n", self.contents);
        details
            .lines()
            .for_each(|line| _ = writeln!(report, "{line}"));
        let Inputs {
            workgroup,
            workgroups,
            specialization,
            ..
        } = &self.inputs;
        _ = writeln!(
            report,
            "\nrun as the first invocation of {:?} in workgroup {workgroup:?} of {workgroups:?}",
            self.entry
        );
        if !specialization.is_empty() {
            _ = writeln!(
                report,
                "with these bits for each SpecId: {specialization:?}"
            );
        }
        for (slot, bytes) in &self.inputs.buffers {
            _ = writeln!(
                report,
                "with {} bytes in {slot}, which start as the words",
                bytes.len()
            );
            let known: Vec<_> = bytes
                .iter()
                .take(4 * SHOWN_WORDS)
                .map(|&byte| Byte::Known(byte))
                .collect();
            for row in known.chunks(32) {
                _ = writeln!(
                    report,
                    "  {}",
                    Vec::from_iter(row.chunks(4).map(hex)).join(" ")
                );
            }
        }
        if !self.inputs.device_words.is_empty() {
            _ = writeln!(
                report,
                "with words of the same kind at every buffer address"
            );
        }
        report
    }
}

pub(super) fn is_changed(before: &[u8], after: &[Byte]) -> bool {
    let mut pairs = before.iter().zip(after);
    pairs.any(|(&old, &new)| matches!(new, Byte::Known(new) if new != old))
}

/// The addresses of the words of device memory of which a byte was written.
fn written_words(outcome: &Outcome) -> BTreeSet<u64> {
    outcome
        .device
        .keys()
        .map(|address| address / 4 * 4)
        .collect()
}

fn initial_word(inputs: &Inputs, start: u64) -> [u8; 4] {
    [0, 1, 2, 3].map(|at| inputs.device_byte(start + at).unwrap_or_default())
}

/// A word of device memory after a run.
fn device_word(inputs: &Inputs, outcome: &Outcome, start: u64) -> [Byte; 4] {
    let initial = initial_word(inputs, start);
    std::array::from_fn(|at| {
        let written = outcome.device.get(&(start + at as u64));
        written.copied().unwrap_or(Byte::Known(initial[at]))
    })
}

fn differ(pair: (&Byte, &Byte)) -> bool {
    match pair {
        (Byte::Known(a), Byte::Known(b)) => a != b,
        (Byte::Known(_), Byte::Undefined) => true,
        _ => false,
    }
}

/// A sentence on byte `at` of two words, and a line with both words.
fn describe(
    [byte, word]: [String; 2],
    [old, new]: [&[Byte]; 2],
    at: usize,
    [there, here]: [&str; 2],
) -> String {
    format!(
        "{byte} is {} {there}, and {} {here}\nthe word at {word}: {}, and {}",
        hex(&old[at..=at]),
        hex(&new[at..=at]),
        hex(old),
        hex(new),
    )
}

/// A little-endian number, with `??` for each byte on which implementations differ.
fn hex(bytes: &[Byte]) -> String {
    let digits = bytes.iter().rev().map(|byte| match byte {
        Byte::Known(byte) => Some(format!("{byte:02x}")),
        Byte::Inexact => Some("??".to_owned()),
        Byte::Undefined => None,
    });
    digits
        .collect::<Option<String>>()
        .map_or("undefined".to_owned(), |digits| format!("0x{digits}"))
}
