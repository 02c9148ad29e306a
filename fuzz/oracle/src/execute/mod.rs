//! Runs a module, and compares the results with those of what a subject made of it on the same
//! contents, or with those of a subject that runs it.
//!
//! The contents never change, so that a finding can be replayed from its module alone. A runtime
//! array starts with at least 1,024 bytes, and grows when an index lies past it. A module whose
//! interface changed is not run, unless it only lost a hint.
//!
//! An output that divides by zero or loads out of bounds passes if no result shows it. Real shaders
//! rely on a few things that no API promises: several invocations store one value in one place, meet
//! at a barrier by different paths, or read a texel outside the image. Such a run is compared between
//! modules, but a race in its output is not reported, and no device is given it.

mod contents;
mod difference;
mod launch;
mod launches;
mod value;

use spvtrip_codec::spec::ExecutionModel;
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_driver::{Device, Job};
use spvtrip_interp::{Interface, Stop, run};

pub use spvtrip_driver::Buffers;
pub use spvtrip_interp::{Inputs, Slot};

use crate::Executed;
use contents::Contents;
use difference::SIDES;
use launch::Launch;
use launches::ENOUGH_STEPS;
pub(crate) use launches::Launches;

/// How much longer a workgroup may run on spare contents.
const SPARE_FUEL_FACTOR: u64 = 5;

/// What a subject left after each launch of one entry point.
pub(crate) struct Results {
    /// The position of the entry point.
    pub(crate) entry: usize,
    pub(crate) launches: Launches,
    pub(crate) left: Vec<Buffers>,
}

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

/// Runs each entry point of `input`, and the one of `output` that has its model and name.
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
        executed += match output.entry_points.iter().find(is_twin) {
            _ if !is_runnable(before) => {
                let why = format!("a {} entry point cannot be run", before.model);
                Executed::skipped("not-compute", why)
            }
            None => Executed::skipped("not-compute", "the output lacks the entry point"),
            Some(after) => {
                let launch = |interface: &Interface, contents: &Contents| {
                    compare_on(
                        (interface, contents),
                        (input, before),
                        (output, after),
                        semantics,
                    )
                };
                match Launches::gather((input, before), ENOUGH_STEPS, launch) {
                    Ok(launches) => launches.extent(),
                    Err(report) => return Execution::Differs(report),
                }
            }
        };
    }
    if input.entry_points.is_empty() {
        executed = Executed::skipped("not-compute", "there is no entry point to run");
    }
    Execution::Agrees(executed)
}

/// The inputs on which `device` runs a job.
pub fn inputs_for(device: &dyn Device, job: &Job<'_>) -> Vec<Inputs> {
    let launches = Launches::on(device, job).all.into_iter();
    launches.map(|it| it.inputs).collect()
}

fn is_runnable(entry: &EntryPoint) -> bool {
    use ExecutionModel as M;
    [M::GLCompute, M::Kernel, M::Vertex, M::Fragment].contains(&entry.model)
}

/// The run, and the report of a difference if there is one.
fn compare_on(
    (interface, contents): (&Interface, &Contents),
    (input, before): (&Module, &EntryPoint),
    (output, after): (&Module, &EntryPoint),
    semantics: Semantics,
) -> Result<(Launch, Option<String>), Stop> {
    let mut inputs = contents.inputs([input, output], interface, None);
    (inputs.no_client_api, inputs.poison) = (semantics.no_client_api, semantics.poison);
    if contents.is_spare && interface.workgroup_size != [1; 3] {
        inputs.fuel *= SPARE_FUEL_FACTOR;
    }
    let mut launch = Launch::new(input, before, interface, contents, inputs)?;
    // The output is SPIR-V again, and need only be defined as that.
    launch.inputs.poison = false;
    // No rewrite makes a program this much slower.
    launch.inputs.fuel += 100 * launch.expected.longest;
    let cause = match run(output, after, &launch.inputs) {
        Ok(actual) => {
            let cause = launch.first_difference(input, &actual, SIDES);
            let cause = cause.or_else(|| launch.lost_precision(input, &actual, output, after));
            launch.exclude_inexact(&actual);
            cause
        }
        Err(Stop::Undefined(_) | Stop::Race(_) | Stop::OutOfFuel)
            if launch.extent().compared == 0 =>
        {
            None
        }
        Err(Stop::Race(what)) if launch.expected.doubt.is_none() => Some(format!(
            "the output has a data race where the input has none: {what}"
        )),
        Err(Stop::Undefined(what)) => Some(format!(
            "the output has undefined behaviour where the input has none: {what}"
        )),
        Err(Stop::OutOfFuel) => Some("the output does not end where the input does".to_owned()),
        Err(stop) => return Err(stop),
    };
    let report = cause.map(|cause| launch.report(input, &cause));
    Ok((launch, report))
}
