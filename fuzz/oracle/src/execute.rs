//! Runs a module, and compares the results with those of what a subject made of it on the same
//! buffer contents, or with those of a subject that runs it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use spvtrip_codec::spec::{Decoration, ExecutionModel};
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_interp::{Byte, Outcome, Stop, run, slots};

pub use spvtrip_interp::{Inputs, Slot};

/// The contents of each slot.
pub type Buffers = BTreeMap<Slot, Vec<u8>>;

/// What came of running two modules.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Execution {
    /// The modules share no compute entry point.
    NotRunnable,
    /// No set of contents gave results that prove anything.
    Skipped(Skip),
    /// They gave the same results on every set of contents on which the input is defined.
    Same,
    /// They gave different results. The report's first line says it in a sentence.
    Differs(String),
}

/// Why a run proves nothing. `Display` gives the details.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip(Stop);

impl Skip {
    /// The reason in one word: `undefined`, `inexact`, `out-of-fuel` or `unsupported`.
    pub fn name(&self) -> &'static str {
        match self.0 {
            Stop::Undefined(_) => "undefined",
            Stop::Inexact(_) => "inexact",
            Stop::OutOfFuel => "out-of-fuel",
            _ => "unsupported",
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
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
    let mut execution = Execution::NotRunnable;
    for before in compute_entry_points(input) {
        let is_twin =
            |after: &&EntryPoint| (after.model, &after.name) == (before.model, &before.name);
        let Some(after) = output.entry_points.iter().find(is_twin) else {
            continue;
        };
        for contents in CONTENTS {
            match compare_on(contents, (input, before), (output, after)) {
                Ok(Some(report)) => return Execution::Differs(report),
                Ok(None) => execution = Execution::Same,
                Err(stop) => {
                    // Other contents would most likely end the same way, and as slowly.
                    let is_hopeless = matches!(stop, Stop::Unsupported(_) | Stop::OutOfFuel);
                    if execution == Execution::NotRunnable {
                        execution = Execution::Skipped(Skip(stop));
                    }
                    if is_hopeless {
                        break;
                    }
                }
            }
        }
    }
    execution
}

fn compute_entry_points(module: &Module) -> impl Iterator<Item = &EntryPoint> {
    let models = [ExecutionModel::GLCompute, ExecutionModel::Kernel];
    let entry_points = module.entry_points.iter();
    entry_points.filter(move |entry| models.contains(&entry.model))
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
    compute_entry_points(module).flat_map(of_entry).collect()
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

/// The report of a difference, if there is one.
fn compare_on(
    contents: &Contents,
    (input, before): (&Module, &EntryPoint),
    (output, after): (&Module, &EntryPoint),
) -> Result<Option<String>, Stop> {
    let mut launch = contents.launch(input, before, output)?;
    let Launch {
        inputs, expected, ..
    } = &mut launch;
    // No rewrite makes a program this much slower.
    inputs.fuel += 100 * expected.steps;
    let cause = match run(output, after, inputs) {
        Ok(actual) => first_difference(expected, &actual, ["after the input", "after the output"]),
        Err(Stop::Undefined(_) | Stop::OutOfFuel) if !has_written(inputs, expected) => None,
        Err(Stop::Undefined(what)) => Some(format!(
            "the output has undefined behaviour where the input has none: {what}"
        )),
        Err(Stop::OutOfFuel) => Some("the output does not end where the input does".to_owned()),
        Err(stop) => return Err(stop),
    };
    Ok(cause.map(|cause| launch.report(&cause)))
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
