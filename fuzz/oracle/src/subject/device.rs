//! Drivers as subjects: `vulkan` and `opencl`, and `vulkan@TEXT` for the device with that in its name.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use spvtrip_codec::{Module, deserialize};
use spvtrip_driver::{Api, Device, Job, Step};
use spvtrip_smith::{Config, Feature, Features, Profile, Term};

use super::{Answer, BETWEEN_STEPS, Driver, Failure, Parts, Subject};
use crate::execute::{Launches, Results};
use crate::{Case, Keeps, Log, Notes, SetupError, VerdictKind, case_of, stack};

pub(super) const NAMES: [&str; 2] = ["vulkan", "opencl"];

/// How many modules with a feature tell whether a device supports it.
const SAMPLES: u64 = 8;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DeviceChoice {
    pub(crate) api: Api,
    /// A device's number, or a part of its name.
    pub(crate) choice: Option<String>,
}

/// A device, or how it was lost.
type Opened = Result<Box<dyn Device>, String>;

/// The devices that this process has opened.
static OPEN: Mutex<BTreeMap<DeviceChoice, Opened>> = Mutex::new(BTreeMap::new());

pub(super) fn named(name: &str) -> Option<Subject> {
    let (api, choice) = name
        .split_once('@')
        .map_or((name, None), |(api, choice)| (api, Some(choice)));
    let (api, profile, hint) = match api {
        _ if choice.is_some_and(|it| it.is_empty() || it.contains(char::is_control)) => {
            return None;
        }
        "vulkan" => (
            Api::Vulkan,
            Profile::Vulkan,
            "install the Vulkan loader and a driver, such as Debian's libvulkan1 and mesa-vulkan-drivers",
        ),
        "opencl" => (
            Api::OpenCl,
            Profile::RunnableKernel,
            "install an OpenCL loader and a driver that reads SPIR-V, such as Debian's ocl-icd-libopencl1 and conda-forge's pocl-cpu",
        ),
        _ => return None,
    };
    let choice = choice.map(str::to_owned);
    Some(Subject::new(Parts {
        step_names: ["compile", "run"].map(str::to_owned).into(),
        generator: Config::new(profile),
        second_trip: false,
        install_hint: Some(hint.to_owned()),
        ..Parts::in_process(
            name,
            Keeps::Values,
            Driver::Device(DeviceChoice { api, choice }),
        )
    }))
}

/// The job for the entry point at this position.
pub(crate) fn job_of<'a>(
    case: &'a Case,
    module: &'a Module,
    entry: usize,
) -> Result<Job<'a>, String> {
    let entry = module
        .entry_points
        .get(entry)
        .ok_or("it has no entry point")?;
    let mut job = Job::new(&case.words, module, entry).map_err(|stop| stop.to_string())?;
    job.needs_scalar_layout = case.rules.options.scalar_block_layout;
    job.needs_standard_layout = case.rules.options.uniform_buffer_standard_layout;
    Ok(job)
}

/// The jobs that the device can build, each with its entry point's position, or else why there are none.
fn jobs<'a>(
    device: &dyn Device,
    case: &'a Case,
    module: &'a Module,
) -> Result<Vec<(usize, Job<'a>)>, String> {
    if case.rules.options.lift_rules() || case.rules.options.skip_block_layout {
        return Err("it is valid only with an option that no device has".to_owned());
    }
    let checked = |entry| {
        job_of(case, module, entry).and_then(|job| device.check(&job).map(|()| (entry, job)))
    };
    let all = Vec::from_iter((0..module.entry_points.len().max(1)).map(checked));
    match all.iter().all(Result::is_err) {
        true => all.into_iter().collect(),
        false => Ok(all.into_iter().flatten().collect()),
    }
}

impl DeviceChoice {
    fn with<T>(&self, work: impl FnOnce(&mut dyn Device) -> T) -> Result<T, SetupError> {
        let mut open = OPEN.lock().unwrap_or_else(|it| it.into_inner());
        if !open.contains_key(self) {
            let device = self
                .api
                .open(self.choice.as_deref())
                .map_err(SetupError::new)?;
            open.insert(self.clone(), Ok(device));
        }
        match open.get_mut(self).expect("it was just opened") {
            Ok(device) => Ok(work(device.as_mut())),
            Err(lost) => Err(SetupError::new(format!("the device was lost: {lost}"))),
        }
    }

    pub(super) fn version(&self) -> Result<String, SetupError> {
        self.with(|device| device.version().to_owned())
    }

    pub(crate) fn library(&self) -> Option<PathBuf> {
        self.with(|device| device.library()).ok()?
    }

    /// The device is opened and the interpreter runs before the first step, so neither is held against the subject.
    pub(super) fn trip(
        &self,
        case: &Case,
        enter: &mut dyn FnMut(u8),
    ) -> Result<Result<Answer, Failure>, SetupError> {
        let unsupported = |why: String| Failure {
            kind: VerdictKind::Unsupported,
            step: 0,
            log: why.into(),
        };
        let answer = self.with(|device| {
            let module =
                deserialize(&case.words).map_err(|error| unsupported(error.to_string()))?;
            let mut all = Vec::new();
            for (entry, job) in jobs(device, case, &module).map_err(unsupported)? {
                enter(BETWEEN_STEPS);
                let launches = Launches::on(device, &job);
                let (inputs, mut step) =
                    (Vec::from_iter(launches.all.iter().map(|it| &it.inputs)), 0);
                let mut enter = |now| {
                    step = u8::from(now == Step::Run);
                    enter(step);
                };
                let left = stack::linked::on_driver_fault(|| device.run(&job, &inputs, &mut enter));
                all.push(Results {
                    entry,
                    left: left.map_err(|it| failure(it, step))?,
                    launches,
                });
            }
            Ok(Answer::Buffers(all))
        })?;
        if let Err(Failure { log, .. }) = &answer
            && log.notes().device_lost
        {
            OPEN.lock()
                .unwrap()
                .insert(self.clone(), Err(log.text().to_owned()));
        }
        Ok(answer)
    }

    /// `config` without the opcodes and enumerants whose capabilities the device lacks, and without
    /// the features whose modules it mostly cannot take even so.
    pub(super) fn narrow(&self, mut config: Config) -> Result<Config, SetupError> {
        self.with(|device| {
            let is_lacking = |term: &Term| {
                term.capabilities()
                    .is_some_and(|it| !it.iter().any(|&it| device.has(it)))
            };
            config.avoided = Term::all().iter().copied().filter(is_lacking).collect();
            let profile = if self.api == Api::Vulkan {
                Profile::Vulkan
            } else {
                Profile::Kernel
            };
            let is_supported = |required: Features| {
                let mut sample = Config::exactly(profile, required);
                (sample.avoided, sample.size) = (config.avoided, 100);
                let modules = (0..SAMPLES).map(|seed| sample.from_seed(seed));
                let taken = modules.filter(|it| jobs(device, &case_of(it), &it.module).is_ok());
                4 * taken.count() as u64 >= 3 * SAMPLES
            };
            if !is_supported(Features::NONE) {
                config.required |= Feature::OldVersions;
            }
            let features = profile.features().iter();
            config.allowed = features
                .filter(|&it| is_supported(config.required | it))
                .collect();
            config
        })
    }
}

fn failure(failure: spvtrip_driver::Failure, step: u8) -> Failure {
    let mut notes = Notes::default();
    notes.device_lost = matches!(failure, spvtrip_driver::Failure::Lost(_));
    let kind = if notes.device_lost {
        VerdictKind::Crash
    } else {
        VerdictKind::RejectsValid
    };
    notes.cause = notes.device_lost.then(|| "the device is lost".to_owned());
    Failure {
        kind,
        step,
        log: Log::stored(format!("{failure}\n{notes}"), Some(notes)),
    }
}
