//! The contents on which an entry point's run is defined, and how much those runs compare.

use spvtrip_codec::spec::ExecutionModel;
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_driver::{Conditions, Device, Job};
use spvtrip_interp::{Interface, Stop, interface};

use super::contents::Contents;
use super::launch::Launch;
use crate::Executed;

/// After this many steps of an entry point, no further contents are tried.
pub(super) const ENOUGH_STEPS: u64 = 4_000_000;
/// The same for a subject that runs modules, beside which the interpreter should take little time.
const ENOUGH_STEPS_FOR_RUNNERS: u64 = 20_000;
/// Once spare contents have given this many words to compare, no further ones are tried.
const ENOUGH_WORDS: u32 = 16;

/// The defined runs of one entry point, and the first reason why another was none.
#[derive(Default)]
pub(crate) struct Launches {
    pub(crate) all: Vec<Launch>,
    stop: Option<Stop>,
}

impl Launches {
    /// Tries `launch` on each contents in turn, until it gives a report or the runs are enough.
    pub(super) fn gather(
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
            let mut endless = 0;
            for contents in group {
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
                let is_enough = match contents.is_spare {
                    true => work >= ENOUGH_WORDS,
                    false => steps > enough_steps && launches.all.len() > 1,
                };
                // After two endless runs, the rest of the group would most likely end the same way.
                if is_enough || endless == 2 {
                    break;
                }
            }
            // The spare contents come last.
            if work > 0 {
                break;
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
