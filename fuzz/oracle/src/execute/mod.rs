//! Runs a module, and compares the results with those of what a subject made of it on the same
//! contents, or with those of a subject that runs it.

mod contents;
mod difference;
mod launch;
mod value;

use spvtrip_codec::spec::ExecutionModel;
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_driver::{Conditions, Device, Job};
use spvtrip_interp::{Interface, Stop, interface, run};

pub use spvtrip_driver::Buffers;
pub use spvtrip_interp::{Inputs, Slot};

use crate::Executed;
use contents::Contents;
use difference::SIDES;
pub(crate) use launch::Launch;

/// After this many steps of an entry point, no further contents are tried.
const ENOUGH_STEPS: u64 = 4_000_000;
/// The same for a subject that runs modules, beside which the interpreter should take little time.
const ENOUGH_STEPS_FOR_RUNNERS: u64 = 20_000;
/// Once spare contents have given this many words to compare, no further ones are tried.
const ENOUGH_WORDS: u32 = 16;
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

/// The defined runs of one entry point, and the first reason why another was none.
#[derive(Default)]
pub(crate) struct Launches {
    pub(crate) all: Vec<Launch>,
    stop: Option<Stop>,
}

impl Launches {
    /// Tries `launch` on each contents in turn, until it gives a report or the runs are enough.
    fn gather(
        (module, entry): (&Module, &EntryPoint),
        enough_steps: u64,
        mut launch: impl FnMut(&Interface, &Contents) -> Result<(Launch, Option<String>), Stop>,
    ) -> Result<Self, String> {
        let interface = match interface(module, entry) {
            Ok(interface) => interface,
            Err(stop) => {
                return Ok(Self {
                    stop: Some(stop),
                    all: Vec::new(),
                });
            }
        };
        let (mut launches, mut steps, mut work) = (Self::default(), 0, 0);
        let all = Vec::from_iter(Contents::all_for(module, &interface));
        for group in all.chunk_by(|a, b| a.is_spare == b.is_spare) {
            let (mut endless, has_worked) = (0, work > 0);
            for contents in group {
                if contents.is_spare && (has_worked || work >= ENOUGH_WORDS) {
                    break;
                }
                match launch(&interface, contents) {
                    Ok((_, Some(report))) => return Err(report),
                    Ok((launch, None)) => {
                        if contents.is_typed() && (work == 0 || contents.is_spare) {
                            work += launch.extent().compared;
                        }
                        steps += launch.expected.steps;
                        launches.all.push(launch);
                    }
                    Err(stop @ Stop::Unsupported(_)) => {
                        launches.stop.get_or_insert(stop);
                        return Ok(launches);
                    }
                    Err(stop) => {
                        endless += u32::from(matches!(stop, Stop::OutOfFuel | Stop::TooLong));
                        launches.stop.get_or_insert(stop);
                    }
                }
                // Other contents of the group would most likely end the same way, and as slowly.
                if endless == 2
                    || steps > enough_steps && launches.all.len() > 1 && !contents.is_spare
                {
                    break;
                }
            }
        }
        Ok(launches)
    }

    /// The runs that a device may be given: they end, stay in bounds, and rely on nothing that its
    /// API leaves open. The dispatch has one workgroup.
    pub(crate) fn for_device(module: &Module, entry: &EntryPoint, conditions: Conditions) -> Self {
        let launch = |interface: &Interface, contents: &Contents| {
            let mut inputs = contents.inputs(
                [module; 2],
                interface,
                conditions.addresses.map(|it| it.start),
            );
            (inputs.workgroups, inputs.workgroup, inputs.on_device) = ([1; 3], [0; 3], true);
            let width = interface.workgroup_size[0];
            inputs.subgroup_size = conditions
                .subgroup_size
                .filter(|&it| width.is_multiple_of(it));
            inputs.poison = entry.model == ExecutionModel::Kernel;
            if !conditions.specializes {
                inputs.specialization.clear();
            }
            let launch = Launch::new(module, entry, interface, contents, inputs)?;
            let is_inside = |it| {
                conditions
                    .addresses
                    .is_some_and(|memory| memory.contains(it))
            };
            match &launch.expected {
                outcome if let Some(doubt) = &outcome.doubt => Err(Stop::Undefined(doubt.clone())),
                outcome if !outcome.device_span.as_ref().is_none_or(is_inside) => {
                    Err(Stop::Unsupported(
                        "a buffer address outside the memory that the device is given".to_owned(),
                    ))
                }
                _ => Ok((launch, None)),
            }
        };
        Self::gather((module, entry), ENOUGH_STEPS_FOR_RUNNERS, launch).unwrap_or_default()
    }

    /// Those of [`Self::for_device`] to which this device has no obstacle.
    pub(crate) fn on(device: &dyn Device, job: &Job<'_>) -> Self {
        let mut launches = Self::for_device(job.module, job.entry, device.conditions());
        for launch in std::mem::take(&mut launches.all) {
            match device.obstacle(job, (&launch.inputs, &launch.expected), launches.all.len()) {
                Some(why) => launches.stop = Some(Stop::Unsupported(why)),
                None => launches.all.push(launch),
            }
        }
        launches
    }

    /// How much of the entry point they compare.
    pub(crate) fn extent(&self) -> Executed {
        let mut executed = Executed::default();
        self.all.iter().for_each(|it| executed += it.extent());
        let skip = match &self.stop {
            _ if executed.compared > 0 => return executed,
            _ if executed.inexact > 0 => Executed::skipped(
                "inexact",
                "nothing that it writes could be compared, since implementations may differ in all of it",
            ),
            Some(stop @ (Stop::Undefined(_) | Stop::Race(_))) => {
                Executed::skipped("undefined", stop)
            }
            Some(stop @ Stop::Inexact(_)) => Executed::skipped("inexact", stop),
            Some(Stop::OutOfFuel | Stop::TooLong) => Executed::skipped(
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
