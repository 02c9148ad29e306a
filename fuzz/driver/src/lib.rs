//! Builds a module on a Vulkan or OpenCL device, and runs it on the interpreter's inputs.
//!
//! Both APIs are loaded at run time. The module must be valid, and a launch must be one that the
//! interpreter has shown to end and to stay in bounds: a device does not survive everything.

mod job;
mod opencl;
mod vulkan;

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_void};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use spvtrip_codec::spec::Capability;
use spvtrip_interp::{Inputs, Outcome, Slot};

pub use job::Job;

/// The contents of each slot after a run. [`Slot::Addressed`] starts at [`Addresses::start`].
pub type Buffers = BTreeMap<Slot, Vec<u8>>;

/// A client API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    /// Vulkan 1.1 or later.
    Vulkan,
    /// OpenCL 2.1 or later, with SPIR-V.
    OpenCl,
}

impl Api {
    /// Opens the first device, or the one with this number, or the first with this text in its name.
    pub fn open(self, choice: Option<&str>) -> Result<Box<dyn Device>, String> {
        Ok(match self {
            Self::Vulkan => Box::new(vulkan::Gpu::open(choice)?),
            Self::OpenCl => Box::new(opencl::Context::open(choice)?),
        })
    }

    /// A program that builds the module without spvtrip, and checks a launch if it is given one: an
    /// Amber script, or a C file. `title` must be one line. An error says why there can be none.
    pub fn reproducer(
        self,
        job: &Job<'_>,
        launch: Option<(&Inputs, &Outcome)>,
        title: &str,
    ) -> Result<String, String> {
        match self {
            Self::Vulkan => vulkan::amber_script(job, launch, title),
            Self::OpenCl => Ok(opencl::c_program(job, launch, title)),
        }
    }
}

/// An open device.
pub trait Device: Send {
    /// Its name and its driver's version, on one line.
    fn version(&self) -> &str;

    /// The file of its driver.
    fn library(&self) -> Option<PathBuf>;

    /// What the interpreter must assume of it.
    fn conditions(&self) -> Conditions;

    /// Whether a module may declare this.
    fn has(&self, capability: Capability) -> bool;

    /// Says what the job needs and the device lacks, without a call to the driver.
    fn check(&self, job: &Job<'_>) -> Result<(), String>;

    /// Says why a defined launch cannot be run here, after `earlier` others.
    fn obstacle(
        &self,
        job: &Job<'_>,
        launch: (&Inputs, &Outcome),
        earlier: usize,
    ) -> Option<String>;

    /// Builds a job that has passed [`Self::check`], and runs it on each of `launches`. `enter` hears of
    /// each step first.
    fn run(
        &mut self,
        job: &Job<'_>,
        launches: &[&Inputs],
        enter: &mut dyn FnMut(Step),
    ) -> Result<Vec<Buffers>, Failure>;
}

/// What a driver is doing. Some put off most of their compiling until the first run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// It makes a pipeline or a program.
    Compile,
    /// It executes one.
    Run,
}

/// What the interpreter must assume of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conditions {
    /// The size of its subgroups, if it can promise that they are full.
    pub subgroup_size: Option<u32>,
    /// The memory that buffer addresses may point into.
    pub addresses: Option<Addresses>,
    /// Whether specialization constants can be given values.
    pub specializes: bool,
}

/// [`Addresses::BYTES`] of a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// The first address.
    pub start: u64,
}

impl Addresses {
    /// How many there are.
    pub const BYTES: u64 = 4096;

    /// Whether all of `span` is among them.
    pub fn contains(self, span: &RangeInclusive<u64>) -> bool {
        self.start <= *span.start() && *span.end() < self.start + Self::BYTES
    }
}

/// Why a job has no results.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The driver returned an error.
    #[error("{0}")]
    Refused(String),
    /// The device stopped working. It may be the one that draws the screen, so it must be left alone.
    #[error("{0}")]
    Lost(String),
}

/// The position of the chosen device among these names.
fn choose(names: &[String], choice: Option<&str>) -> Result<usize, String> {
    let found = match (choice, choice.map(str::parse::<usize>)) {
        (_, Some(Ok(number))) if number < names.len() => Some(number),
        (Some(text), _) => names
            .iter()
            .position(|it| it.to_lowercase().contains(&text.to_lowercase())),
        (None, _) => (!names.is_empty()).then_some(0),
    };
    found.ok_or_else(|| {
        let listed = Vec::from_iter(
            names
                .iter()
                .enumerate()
                .map(|(number, name)| format!("{number}: {name}")),
        );
        match choice.filter(|_| !names.is_empty()) {
            Some(text) => format!(
                "no device is called {text:?}; the devices are {}",
                listed.join(", ")
            ),
            None => "no driver offers a device".to_owned(),
        }
    })
}

/// The shared library in which some code lies.
fn library_of(code: *const c_void) -> Option<PathBuf> {
    // SAFETY: `dladdr` only looks the address up, and gives a C string that lasts as long as the library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(code, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn a_device_is_chosen_by_its_number_or_by_part_of_its_name() {
        let names = ["llvmpipe (LLVM 15)", "NVIDIA RTX 4090"].map(str::to_owned);
        for (choice, expected) in [
            (None, 0),
            (Some("1"), 1),
            (Some("nvidia"), 1),
            (Some("4090"), 1),
            (Some("pipe"), 0),
        ] {
            assert_eq!(choose(&names, choice), Ok(expected), "{choice:?}");
        }
        assert_eq!(
            choose(&names, Some("radeon")).unwrap_err(),
            "no device is called \"radeon\"; the devices are 0: llvmpipe (LLVM 15), 1: NVIDIA RTX 4090"
        );
        assert_eq!(choose(&[], None).unwrap_err(), "no driver offers a device");
    }
}
