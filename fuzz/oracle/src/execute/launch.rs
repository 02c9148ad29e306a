//! A defined run of the input, and the report of a difference from it.

use std::collections::BTreeSet;
use std::fmt::Write;

use spvtrip_codec::spec::ExecutionModel;
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_interp::{Byte, Inputs, Interface, Outcome, Slot, Stop, has_subgroups, run};

use super::Buffers;
use super::contents::Contents;
use crate::Executed;

/// How often a buffer is made larger for a module that indexes past it.
const MOST_GROWTHS: usize = 8;
/// The most bytes that it grows to for an index, except in spare contents.
const MODEST_BYTES: usize = 1 << 19;

/// One run of an entry point whose results every implementation must give.
pub(crate) struct Launch {
    pub(crate) entry: String,
    model: ExecutionModel,
    pub(super) interface: Interface,
    pub(crate) inputs: Inputs,
    pub(crate) contents: &'static str,
    pub(crate) expected: Outcome,
}

impl Launch {
    /// Runs `entry` on inputs that were made of `contents`, and fails unless the run is defined.
    pub(super) fn new(
        module: &Module,
        entry: &EntryPoint,
        interface: &Interface,
        contents: &Contents,
        mut inputs: Inputs,
    ) -> Result<Self, Stop> {
        let mut growths = 0;
        let expected = loop {
            inputs.asks_for_room = growths < MOST_GROWTHS;
            match run(module, entry, &inputs) {
                Err(Stop::Short { bytes, .. }) if bytes > MODEST_BYTES && !contents.is_spare => {
                    growths = MOST_GROWTHS
                }
                Err(Stop::Short { slot, bytes }) => {
                    let size = (2 * bytes)
                        .next_power_of_two()
                        .max(interface.slots[&slot].size);
                    contents.fill(&mut inputs, slot, interface, size);
                }
                outcome => break outcome?,
            }
            growths += 1;
        };
        inputs.asks_for_room = false;
        if let Some(lapse) = expected.lapse {
            return Err(Stop::Undefined(lapse));
        }
        // An output need not be written.
        let mut memory = expected
            .buffers
            .iter()
            .filter(|(slot, _)| !slot.is_output());
        if let Some((slot, _)) = memory.find(|(_, bytes)| bytes.contains(&Byte::Undefined)) {
            return Err(Stop::Undefined(format!(
                "an undefined value is stored in {slot}"
            )));
        }
        if let Some((address, _)) = expected
            .device
            .iter()
            .find(|(_, byte)| **byte == Byte::Undefined)
        {
            return Err(Stop::Undefined(format!(
                "an undefined value is stored at address {address:#x}"
            )));
        }
        Ok(Self {
            entry: entry.name.to_string(),
            model: entry.model,
            interface: interface.clone(),
            inputs,
            contents: contents.name,
            expected,
        })
    }

    /// How many of the words that the run changed can be compared, and how many cannot. A discard counts as one.
    pub(super) fn extent(&self) -> Executed {
        let expected = &self.expected;
        let mut executed = Executed {
            compared: expected.is_discarded.into(),
            ..Executed::default()
        };
        let mut count = |slot, start: u64, words: &mut dyn Iterator<Item = (Option<u8>, Byte)>| {
            let (mut is_inexact, mut is_changed) = (false, false);
            for (before, after) in words {
                is_inexact |= after == Byte::Inexact;
                is_changed |= matches!(after, Byte::Known(after) if before != Some(after));
            }
            let mut floats = expected
                .bounds
                .range((slot, start.saturating_sub(4))..(slot, start.saturating_add(4)));
            match is_inexact && !floats.any(|(&(_, at), it)| at + it.bytes as u64 > start) {
                true => executed.inexact += 1,
                false => executed.compared += u32::from(is_changed || is_inexact),
            }
        };
        for (&slot, after) in &expected.buffers {
            let before = self
                .inputs
                .buffers
                .get(&slot)
                .map_or(&[][..], Vec::as_slice);
            let pair = |at: usize| (before.get(at).copied(), after[at]);
            for start in (0..after.len()).step_by(4) {
                let word = start..after.len().min(start + 4);
                if word
                    .clone()
                    .map(pair)
                    .any(|(before, after)| before.map(Byte::Known) != Some(after))
                {
                    count(slot, start as u64, &mut word.map(pair));
                }
            }
        }
        for start in written_words(expected) {
            let pair = |at| {
                Some((
                    self.inputs.device_byte(start + at),
                    *expected.device.get(&(start + at))?,
                ))
            };
            count(Slot::Addressed, start, &mut (0..4).filter_map(pair));
        }
        executed
    }

    /// Marks what only `actual` leaves inexact and without bounds, since that has not been compared either.
    pub(super) fn exclude_inexact(&mut self, actual: &Outcome) {
        let Outcome {
            buffers,
            bounds,
            device,
            ..
        } = &mut self.expected;
        let mut is_open = |slot, at: u64, byte: Byte| {
            let mut floats = actual
                .bounds
                .range((slot, at.saturating_sub(7))..=(slot, at));
            let is_open = byte == Byte::Inexact
                && !floats.any(|(&(_, start), it)| start + it.bytes as u64 > at);
            if is_open {
                bounds.remove(&(slot, at));
            }
            is_open
        };
        for (&slot, old) in buffers {
            for (at, (old, &new)) in (0..).zip(
                old.iter_mut()
                    .zip(actual.buffers.get(&slot).into_iter().flatten()),
            ) {
                if new == Byte::Inexact && is_open(slot, at, new) {
                    *old = new;
                }
            }
        }
        device.extend(
            actual
                .device
                .iter()
                .filter(|&(&at, &new)| is_open(Slot::Addressed, at, new)),
        );
    }

    /// The report of a difference in what a subject left, if there is one. A subject shows no built-in
    /// outputs, and leaves the others at zero for a fragment that it discards.
    pub(crate) fn check(&self, module: &Module, left: &Buffers) -> Option<String> {
        let mut actual = self.expected.clone();
        actual
            .bounds
            .retain(|(slot, _), _| matches!(slot, Slot::BuiltIn(_)));
        for (slot, bytes) in
            (actual.buffers.iter_mut()).filter(|(slot, _)| !matches!(slot, Slot::BuiltIn(_)))
        {
            *bytes = left
                .get(slot)
                .into_iter()
                .flatten()
                .copied()
                .map(Byte::Known)
                .collect();
        }
        let addressed = left.get(&Slot::Addressed).into_iter().flatten().copied();
        actual.device = (self.inputs.device_base..)
            .zip(addressed.map(Byte::Known))
            .collect();
        (actual.device)
            .retain(|&at, byte| self.inputs.device_byte(at).map(Byte::Known) != Some(*byte));
        actual.is_discarded &= (left.iter().filter(|(slot, _)| slot.is_output()))
            .all(|(_, it)| it.iter().all(|&it| it == 0));
        let cause =
            self.first_difference(module, &actual, ["by the specification", "in the subject"]);
        cause.map(|cause| self.report(module, &cause))
    }

    /// What was run, in words.
    fn invocations(&self, module: &Module) -> String {
        let Inputs {
            workgroup,
            workgroups,
            subgroup_size,
            ..
        } = &self.inputs;
        let ([x, y, z], entry) = (workgroup, &self.entry);
        match self.model {
            ExecutionModel::Vertex => format!("vertex {x} of instance {y} of {entry:?}"),
            ExecutionModel::Fragment => format!(
                "a fragment of {entry:?} at ({x}, {y}), facing the {}",
                if *z == 0 { "front" } else { "back" }
            ),
            _ => {
                let subgroups = subgroup_size.filter(|_| has_subgroups(module));
                let subgroups = subgroups
                    .map(|it| format!(" in subgroups of {it}"))
                    .unwrap_or_default();
                let size = self.interface.workgroup_size;
                format!(
                    "workgroup {workgroup:?} of {workgroups:?} of {entry:?}, with {size:?} invocations{subgroups}"
                )
            }
        }
    }

    pub(super) fn report(&self, module: &Module, cause: &str) -> String {
        /// All that a generated program reads of an open-ended buffer.
        const SHOWN_WORDS: usize = 64;
        let (sentence, details) = cause.split_once('\n').unwrap_or((cause, ""));
        let mut report = format!("on {}, {sentence}\n", self.contents);
        details
            .lines()
            .for_each(|line| _ = writeln!(report, "{line}"));
        _ = writeln!(report, "\nrun as {}", self.invocations(module));
        (self.expected.doubt.iter())
            .for_each(|doubt| _ = writeln!(report, "in the input, {doubt}"));
        let specialization = &self.inputs.specialization;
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

/// The addresses of the words of device memory of which a byte was written.
pub(super) fn written_words(outcome: &Outcome) -> BTreeSet<u64> {
    outcome
        .device
        .keys()
        .map(|address| address / 4 * 4)
        .collect()
}

/// A little-endian number, with `??` for each byte on which implementations differ.
pub(super) fn hex(bytes: &[Byte]) -> String {
    let digits = bytes.iter().rev().map(|byte| match byte {
        Byte::Known(byte) => Some(format!("{byte:02x}")),
        Byte::Inexact => Some("??".to_owned()),
        Byte::Undefined => None,
    });
    digits
        .collect::<Option<String>>()
        .map_or("undefined".to_owned(), |digits| format!("0x{digits}"))
}
