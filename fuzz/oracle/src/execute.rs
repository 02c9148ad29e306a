//! Runs a module, and compares the results with those of what a subject made of it on the same
//! buffer contents, or with those of a subject that runs it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use spvtrip_codec::spec::{Decoration, ExecutionModel};
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_interp::{Byte, Outcome, Stop, run, slots};

pub use spvtrip_interp::{Inputs, Slot};

use crate::Executed;

/// The contents of each slot.
pub type Buffers = BTreeMap<Slot, Vec<u8>>;

/// What came of running two modules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Execution {
    /// They do not differ, as far as they could be compared.
    Agrees(Executed),
    /// They gave different results. The report's first line says it in a sentence.
    Differs(String),
}

/// One way to fill the slots, and to place the invocation.
struct Contents {
    name: &'static str,
    /// A word, from its index and from a hash of that and its slot.
    word: fn(u32, u32) -> u32,
    workgroup: [u32; 3],
    /// Whether the specialization constants that both modules have get values of their own.
    specializes: bool,
}

/// Small numbers come first: real programs use them as indices and as loop counts.
const CONTENTS: &[Contents] = &[
    Contents {
        name: "counting words",
        word: |index, _| index + 1,
        workgroup: [0; 3],
        specializes: false,
    },
    Contents {
        name: "zeros",
        word: |_, _| 0,
        workgroup: [0; 3],
        specializes: false,
    },
    Contents {
        name: "small numbers",
        word: |_, hash| hash % 8,
        workgroup: [1, 0, 0],
        specializes: true,
    },
    Contents {
        name: "small floats",
        word: |_, hash| ((hash % 33) as f32 - 16.0).to_bits(),
        workgroup: [0, 1, 0],
        specializes: false,
    },
    Contents {
        name: "extremes",
        word: |_, hash| [0, 1, 0x7FFF_FFFF, 0x8000_0000, u32::MAX][hash as usize % 5],
        workgroup: [2, 0, 1],
        specializes: false,
    },
    Contents {
        name: "random words",
        word: |_, hash| hash,
        workgroup: [3, 2, 1],
        specializes: false,
    },
];

const WORKGROUPS: [u32; 3] = [4, 3, 2];

/// Runs each compute entry point of `input`, and the one of `output` that has its name.
pub fn compare(input: &Module, output: &Module) -> Execution {
    let mut executed = Executed::default();
    for before in &input.entry_points {
        let is_twin =
            |after: &&EntryPoint| (after.model, &after.name) == (before.model, &before.name);
        let of_entry = match output.entry_points.iter().find(is_twin) {
            _ if !is_compute(before) => {
                let why = format!("a {} entry point cannot be run", before.model);
                Executed::skipped("not-compute", why)
            }
            None => Executed::skipped("not-compute", "the output lacks the entry point"),
            Some(after) => match compare_entry_points((input, before), (output, after)) {
                Execution::Agrees(executed) => executed,
                differs => return differs,
            },
        };
        executed.compared += of_entry.compared;
        executed.inexact += of_entry.inexact;
        executed.skip = executed.skip.or(of_entry.skip);
    }
    if input.entry_points.is_empty() {
        executed = Executed::skipped("not-compute", "there is no entry point to run");
    }
    Execution::Agrees(executed)
}

fn compare_entry_points(
    input: (&Module, &EntryPoint),
    output: (&Module, &EntryPoint),
) -> Execution {
    let (mut runs, mut first_stop) = (Vec::new(), None);
    for contents in CONTENTS {
        match compare_on(contents, input, output) {
            Ok((_, Some(report))) => return Execution::Differs(report),
            Ok((launch, None)) => runs.push(launch),
            Err(stop) => {
                // Other contents would most likely end the same way, and as slowly.
                let is_hopeless = matches!(stop, Stop::Unsupported(_) | Stop::OutOfFuel);
                first_stop.get_or_insert(stop);
                if is_hopeless {
                    break;
                }
            }
        }
    }
    Execution::Agrees(extent(&runs, first_stop))
}

/// How much of an entry point these runs compare. `stop` is why there are no more.
pub(crate) fn extent<'a>(
    runs: impl IntoIterator<Item = &'a Launch>,
    stop: Option<Stop>,
) -> Executed {
    let mut executed = Executed::default();
    for Launch {
        inputs, expected, ..
    } in runs
    {
        for (slot, after) in &expected.buffers {
            for (before, after) in inputs.buffers[slot].chunks(4).zip(after.chunks(4)) {
                let is_changed =
                    |(&old, &new): (&u8, &Byte)| matches!(new, Byte::Known(new) if new != old);
                if after.contains(&Byte::Inexact) {
                    executed.inexact += 1;
                } else if before.iter().zip(after).any(is_changed) {
                    executed.compared += 1;
                }
            }
        }
    }
    let skip = match stop {
        _ if executed.compared > 0 => return executed,
        _ if executed.inexact > 0 => Executed::skipped(
            "inexact",
            "nothing that it writes could be compared, since implementations may differ in all of it",
        ),
        Some(stop @ Stop::Undefined(_)) => Executed::skipped("undefined", stop),
        Some(stop @ Stop::Inexact(_)) => Executed::skipped("inexact", stop),
        Some(Stop::OutOfFuel) => Executed::skipped(
            "out-of-fuel",
            "it was not run to its end, which takes too many steps",
        ),
        Some(stop) => Executed::skipped("unsupported", format_args!("it was not run: {stop}")),
        None => Executed::skipped("no-result", "it changes no buffer"),
    };
    Executed {
        skip: skip.skip,
        ..executed
    }
}

fn is_compute(entry: &EntryPoint) -> bool {
    [ExecutionModel::GLCompute, ExecutionModel::Kernel].contains(&entry.model)
}

/// One run of an entry point whose results every implementation must give.
pub(crate) struct Launch {
    pub(crate) entry: String,
    pub(crate) inputs: Inputs,
    contents: &'static str,
    expected: Outcome,
}

/// The runs of a module that prove something.
pub(crate) fn launches(words: &[u32]) -> Vec<Launch> {
    let Ok(module) = &spvtrip_codec::deserialize(words) else {
        return Vec::new();
    };
    let of_entry = |entry| {
        CONTENTS
            .iter()
            .flat_map(move |it| it.launch(module, entry, module))
    };
    let entry_points = module.entry_points.iter().filter(|it| is_compute(it));
    entry_points.flat_map(of_entry).collect()
}

impl Launch {
    /// The report of a difference in the buffers that a subject left, if there is one.
    pub(crate) fn check(&self, left: &Buffers) -> Option<String> {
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
        let cause = first_difference(
            &self.expected,
            &actual,
            ["by the specification", "in the subject"],
        );
        cause.map(|cause| self.report(&cause))
    }

    fn report(&self, cause: &str) -> String {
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
        report
    }
}

impl Contents {
    fn launch(&self, input: &Module, entry: &EntryPoint, output: &Module) -> Result<Launch, Stop> {
        let inputs = self.inputs(input, entry, output)?;
        let expected = run(input, entry, &inputs)?;
        if let Some(lapse) = expected.lapse {
            return Err(Stop::Undefined(lapse));
        }
        if let Some((slot, _)) = expected
            .buffers
            .iter()
            .find(|(_, bytes)| bytes.contains(&Byte::Undefined))
        {
            return Err(Stop::Undefined(format!(
                "an undefined value is stored in {slot}"
            )));
        }
        Ok(Launch {
            entry: entry.name.to_string(),
            inputs,
            contents: self.name,
            expected,
        })
    }

    fn inputs(&self, input: &Module, entry: &EntryPoint, output: &Module) -> Result<Inputs, Stop> {
        let mut inputs = Inputs::default();
        (inputs.workgroups, inputs.workgroup) = (WORKGROUPS, self.workgroup);
        for (slot, size) in slots(input, entry)? {
            let salt = match slot {
                Slot::Buffer { set, binding } => set.rotate_left(8) ^ binding,
                Slot::Argument(index) => index,
                _ => u32::MAX,
            };
            let words =
                (0..).map(|index| (self.word)(index, scramble(salt.rotate_left(20) ^ index)));
            inputs
                .buffers
                .insert(slot, words.flat_map(u32::to_le_bytes).take(size).collect());
        }
        if self.specializes {
            // A subject may have to freeze them. Whether it did is for the interface to tell.
            let shared = &spec_ids(input) & &spec_ids(output);
            inputs.specialization = shared
                .into_iter()
                .map(|id| (id, (scramble(id) % 4).into()))
                .collect();
        }
        Ok(inputs)
    }
}

/// A fixed hash, so that a stored finding is replayed on the contents that showed it.
fn scramble(number: u32) -> u32 {
    let product = (u64::from(number) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((product ^ product >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

fn spec_ids(module: &Module) -> BTreeSet<u32> {
    let targets = module
        .decorations
        .entries()
        .iter()
        .map(|(target, _)| *target);
    targets
        .filter_map(|target| module.decorations.word(target, Decoration::SpecId))
        .collect()
}

/// The run, and the report of a difference if there is one.
fn compare_on(
    contents: &Contents,
    (input, before): (&Module, &EntryPoint),
    (output, after): (&Module, &EntryPoint),
) -> Result<(Launch, Option<String>), Stop> {
    let mut launch = contents.launch(input, before, output)?;
    let Launch {
        inputs, expected, ..
    } = &mut launch;
    // No rewrite makes a program this much slower.
    inputs.fuel += 100 * expected.steps;
    let cause = match run(output, after, inputs) {
        Ok(actual) => {
            let cause =
                first_difference(expected, &actual, ["after the input", "after the output"]);
            // What only the output leaves inexact has not been compared either.
            let pairs = expected
                .buffers
                .values_mut()
                .flatten()
                .zip(actual.buffers.values().flatten());
            pairs
                .filter(|(_, new)| **new == Byte::Inexact)
                .for_each(|(old, new)| *old = *new);
            cause
        }
        Err(Stop::Undefined(_) | Stop::OutOfFuel) if !has_written(inputs, expected) => None,
        Err(Stop::Undefined(what)) => Some(format!(
            "the output has undefined behaviour where the input has none: {what}"
        )),
        Err(Stop::OutOfFuel) => Some("the output does not end where the input does".to_owned()),
        Err(stop) => return Err(stop),
    };
    let report = cause.map(|cause| launch.report(&cause));
    Ok((launch, report))
}

fn has_written(inputs: &Inputs, outcome: &Outcome) -> bool {
    let changed = |(slot, bytes): (&Slot, &Vec<Byte>)| {
        inputs.buffers[slot]
            .iter()
            .zip(bytes)
            .any(|(&old, &new)| matches!(new, Byte::Known(new) if new != old))
    };
    outcome.buffers.iter().any(changed)
}

fn first_difference(
    expected: &Outcome,
    actual: &Outcome,
    [there, here]: [&str; 2],
) -> Option<String> {
    let differ = |pair: (&Byte, &Byte)| match pair {
        (Byte::Known(a), Byte::Known(b)) => a != b,
        (Byte::Known(_), Byte::Undefined) => true,
        _ => false,
    };
    expected.buffers.iter().find_map(|(slot, old)| {
        let new = &actual.buffers[slot];
        let at = old.iter().zip(new).position(differ)?;
        let word = at / 4 * 4..old.len().min(at / 4 * 4 + 4);
        let mut cause = format!(
            "byte {at} of {slot} is {} {there}, and {} {here}\nthe word at byte {}: {}, and {}",
            hex(&old[at..=at]),
            hex(&new[at..=at]),
            word.start,
            hex(&old[word.clone()]),
            hex(&new[word.clone()]),
        );
        cause.extend(
            actual
                .lapse
                .iter()
                .map(|lapse| format!("\nin the output, {lapse}")),
        );
        Some(cause)
    })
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
