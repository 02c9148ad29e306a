//! Runs a module, and compares the results with those of what a subject made of it on the same
//! buffer contents, or with those of a subject that runs it.

mod contents;
mod launch;
mod value;

use std::collections::BTreeMap;

use spvtrip_codec::spec::ExecutionModel;
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_interp::{Byte, Stop, run};

pub use spvtrip_interp::{Inputs, Slot};

use crate::Executed;
use contents::Contents;
pub(crate) use launch::Launch;
use launch::{SIDES, is_changed};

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

/// What a subject may assume of its input, and do to it. The default is Vulkan's rules for a shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Semantics {
    /// No client API narrows the specification, so a shader's signed remainder has a value for
    /// negative operands too.
    pub no_client_api: bool,
    /// The subject uses LLVM's optimizer, so the input must also be defined under LLVM's rules: an
    /// undefined value spreads through every operation, as poison does.
    pub poison: bool,
    /// The subject keeps only the first entry point, and may give it any name, as GLSL does.
    pub renames_entry_point: bool,
}

/// Runs each compute entry point of `input`, and the one of `output` that has its model and name.
/// With [`Semantics::renames_entry_point`] it runs only the first, and the name does not matter.
pub fn compare(input: &Module, output: &Module, semantics: Semantics) -> Execution {
    let mut executed = Executed::default();
    let is_renamed = semantics.renames_entry_point;
    let kept = if is_renamed {
        1
    } else {
        input.entry_points.len()
    };
    for before in input.entry_points.iter().take(kept) {
        let is_twin = |after: &&EntryPoint| {
            after.model == before.model && (is_renamed || after.name == before.name)
        };
        let of_entry = match output.entry_points.iter().find(is_twin) {
            _ if !is_compute(before) => {
                let why = format!("a {} entry point cannot be run", before.model);
                Executed::skipped("not-compute", why)
            }
            None => Executed::skipped("not-compute", "the output lacks the entry point"),
            Some(after) => {
                match compare_entry_points((input, before), (output, after), semantics) {
                    Execution::Agrees(executed) => executed,
                    differs => return differs,
                }
            }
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
    semantics: Semantics,
) -> Execution {
    let (mut runs, mut first_stop) = (Vec::new(), None);
    for contents in Contents::all_for(input.0) {
        match compare_on(contents, input, output, semantics) {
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
    for launch in runs {
        launch.for_each_word(|before, after| {
            if after.contains(&Byte::Inexact) {
                executed.inexact += 1;
            } else if is_changed(before, after) {
                executed.compared += 1;
            }
        });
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
        None => Executed::skipped(Executed::NO_RESULT, "it changes no buffer"),
    };
    Executed {
        skip: skip.skip,
        ..executed
    }
}

fn is_compute(entry: &EntryPoint) -> bool {
    [ExecutionModel::GLCompute, ExecutionModel::Kernel].contains(&entry.model)
}

/// The runs of a module that prove something. They have no device memory, since the addresses in
/// their buffers would not be valid in a subject.
pub(crate) fn launches(words: &[u32]) -> Vec<Launch> {
    let Ok(module) = &spvtrip_codec::deserialize(words) else {
        return Vec::new();
    };
    let of_entry = |entry| {
        Contents::all_for(module).flat_map(move |it| {
            Launch::new(module, entry, it.name, it.inputs(module, entry, module)?)
        })
    };
    let entry_points = module.entry_points.iter().filter(|it| is_compute(it));
    entry_points.flat_map(of_entry).collect()
}

/// The run, and the report of a difference if there is one.
fn compare_on(
    contents: &Contents,
    (input, before): (&Module, &EntryPoint),
    (output, after): (&Module, &EntryPoint),
    semantics: Semantics,
) -> Result<(Launch, Option<String>), Stop> {
    let mut inputs = contents.inputs(input, before, output)?;
    inputs.device_words = contents.device_words(input);
    (inputs.no_client_api, inputs.poison) = (semantics.no_client_api, semantics.poison);
    let mut launch = Launch::new(input, before, contents.name, inputs)?;
    // The output is SPIR-V again, and need only be defined as that.
    launch.inputs.poison = false;
    // No rewrite makes a program this much slower.
    launch.inputs.fuel += 100 * launch.expected.steps;
    let cause = match run(output, after, &launch.inputs) {
        Ok(actual) => {
            let cause = launch.first_difference(input, &actual, SIDES);
            let cause = cause.or_else(|| launch.lost_precision(input, &actual, output, after));
            launch.exclude_inexact(&actual);
            cause
        }
        Err(Stop::Undefined(_) | Stop::OutOfFuel) if !launch.has_written() => None,
        Err(Stop::Undefined(what)) => Some(format!(
            "the output has undefined behaviour where the input has none: {what}"
        )),
        Err(Stop::OutOfFuel) => Some("the output does not end where the input does".to_owned()),
        Err(stop) => return Err(stop),
    };
    let report = cause.map(|cause| launch.report(&cause));
    Ok((launch, report))
}
