//! Vulkan. A compute shader runs as one workgroup. A vertex or fragment shader draws one point into
//! one pixel, with a companion shader that gives it its inputs or shows its outputs.

mod amber;
mod companion;
mod launch;
mod needs;
mod open;
mod pipeline;
mod plan;

use std::path::PathBuf;

use ash::vk;
use spvtrip_codec::spec::Capability;
use spvtrip_interp::{Inputs, Outcome};

pub(crate) use self::amber::amber_script;
pub(crate) use self::open::Gpu;
use self::plan::Plan;
use crate::{Buffers, Conditions, Device, Failure, Job, Step};

/// Names the call in an error of the driver's.
fn called<T>(function: &str, result: Result<T, vk::Result>) -> Result<T, Failure> {
    result.map_err(|error| match error {
        vk::Result::ERROR_DEVICE_LOST => Failure::Lost(format!("{function} returns VK_{error:?}")),
        _ => Failure::Refused(format!("{function} returns VK_{error:?}")),
    })
}

impl Device for Gpu {
    fn version(&self) -> &str {
        &self.version
    }

    fn library(&self) -> Option<PathBuf> {
        crate::library_of(self.device.fp_v1_0().create_compute_pipelines as *const _)
    }

    fn conditions(&self) -> Conditions {
        self.conditions
    }

    fn has(&self, capability: Capability) -> bool {
        needs::of_capability(capability)
            .is_some_and(|it| it.iter().all(|it| self.features.contains(it)))
    }

    fn check(&self, job: &Job<'_>) -> Result<(), String> {
        self.check_needs(job)?;
        self.check_limits(job, &Plan::of(job)?)
    }

    fn obstacle(
        &self,
        job: &Job<'_>,
        (inputs, expected): (&Inputs, &Outcome),
        _: usize,
    ) -> Option<String> {
        Plan::of(job)
            .and_then(|plan| plan.check_launch(job, inputs, expected))
            .err()
    }

    fn run(
        &mut self,
        job: &Job<'_>,
        launches: &[&Inputs],
        enter: &mut dyn FnMut(Step),
    ) -> Result<Vec<Buffers>, Failure> {
        let plan = Plan::of(job).map_err(Failure::Refused)?;
        enter(Step::Compile);
        let mut objects = self.prepare(job, &plan, !launches.is_empty())?;
        let plain = objects.pipeline(&Default::default())?;
        let launch = |inputs: &&Inputs| {
            let pipeline = match inputs.specialization.is_empty() {
                true => plain,
                false => {
                    enter(Step::Compile);
                    objects.pipeline(&inputs.specialization)?
                }
            };
            enter(Step::Run);
            objects.launch(pipeline, inputs)
        };
        let results = launches.iter().map(launch).collect();
        if let Err(Failure::Lost(_)) = results {
            // The device may still be using them.
            std::mem::forget(objects);
        }
        results
    }
}
