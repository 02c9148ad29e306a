//! The rest of the public interface, whose bodies follow.
#![allow(unused_variables)]

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Case, Keeps, TargetEnv, Verdict};

/// Where [`judge`] is. A process that supervises it passes the last one to [`post_mortem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stage {
    /// The validator reads the input.
    Input,
    /// The subject runs the step with this index.
    Subject(u8),
    /// The validator, the comparison or the interpreter reads the output.
    Output,
    /// The subject runs the step with this index on its own output.
    SecondTrip(u8),
}

/// How a process came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Ending {
    /// It exited with this status.
    Exit(i32),
    /// This signal ended it.
    Signal(i32),
    /// It was stopped after this long.
    Timeout(Duration),
}

impl From<std::process::ExitStatus> for Ending {
    fn from(status: std::process::ExitStatus) -> Self {
        todo!()
    }
}

/// How to judge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// Says whether inputs and outputs are valid.
    pub validator: Validator,
    /// Replaces the time limit of a command subject's steps.
    pub timeout: Option<Duration>,
}

/// Sends a case through a subject and judges what comes back. `enter` hears of each stage first.
pub fn judge(
    subject: &Subject,
    case: &Case,
    settings: &Settings,
    enter: &mut dyn FnMut(Stage),
) -> Result<Verdict, SetupError> {
    todo!()
}

/// The verdict for a process that died or hung inside [`judge`].
pub fn post_mortem(subject: &Subject, stage: Stage, ending: Ending, stderr: &str) -> Verdict {
    todo!()
}

/// Tries a subject on a known-good module, and says which build it is.
pub fn probe(subject: &Subject, settings: &Settings) -> Result<Build, SetupError> {
    todo!()
}

/// One build of a subject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Build {
    /// What the subject calls its version, on one line.
    pub version: String,
    /// Differs whenever the version, the programs' contents or the commands do.
    pub id: String,
    /// When the newest of its programs was modified, in seconds since 1970.
    pub modified: Option<u64>,
}

/// A subject or the validator could not be run. This says nothing about bugs.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct SetupError(String);

/// Says whether a module is valid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Validator {
    /// The SPIRV-Tools that this crate links.
    #[default]
    Linked,
    /// The `spirv-val` at this path.
    Installed(PathBuf),
}

/// What a [`Validator`] says of a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Validity {
    /// It is valid.
    Valid,
    /// It breaks a rule; the validator's message.
    Invalid(String),
    /// It uses something that the validator has not heard of; the validator's message.
    TooNew(String),
}

impl Validator {
    /// Validates a case. The linked validator can abort the process.
    pub fn validate(&self, case: &Case) -> Result<Validity, SetupError> {
        todo!()
    }
}

/// Assembles the text of a `.spvasm` file, keeping numeric ids.
pub fn assemble(text: &[u8], env: Option<TargetEnv>) -> Result<Vec<u32>, AssembleError> {
    todo!()
}

/// Text that is not SPIR-V assembly.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("line {line}: {message}")]
pub struct AssembleError {
    line: usize,
    message: String,
}

/// The built-in subjects, the presets, and those of a configuration file.
#[derive(Clone, Debug, Default)]
pub struct Subjects {}

/// A configuration file that cannot be used, or a name that is no subject.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl Subjects {
    /// Adds the `[subjects]` of a configuration file. Its other tables are left to the caller.
    pub fn load(config: &Path) -> Result<Self, ConfigError> {
        todo!()
    }

    /// The subject of this name.
    pub fn get(&self, name: &str) -> Result<Subject, ConfigError> {
        todo!()
    }

    /// The libraries that this crate links.
    pub fn built_in() -> Vec<Subject> {
        todo!()
    }

    /// Built-in subjects, presets (each numbered one that is on `PATH`) and configured ones.
    pub fn all(&self) -> Vec<Subject> {
        todo!()
    }
}

/// A program under test. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Subject {}

impl Subject {
    /// Its name.
    pub fn name(&self) -> &str {
        todo!()
    }

    /// What its output is compared for.
    pub fn keeps(&self) -> Keeps {
        todo!()
    }

    /// How long one step may take. `judge` enforces this for commands, and cannot for libraries.
    pub fn timeout(&self) -> Duration {
        todo!()
    }

    /// Whether it runs as other processes, and not inside this one.
    pub fn is_command(&self) -> bool {
        todo!()
    }

    /// Whether it must refuse invalid modules, so that cases with a broken rule are worth sending.
    pub fn is_validator(&self) -> bool {
        todo!()
    }

    /// How to get it, for a preset.
    pub fn install_hint(&self) -> Option<&str> {
        todo!()
    }

    /// Files that show a finding without spvtrip, to be put beside `reduced.spv` and `reduced.spvasm`.
    pub fn reproduction(&self, case: &Case, verdict: &Verdict) -> Reproduction {
        todo!()
    }
}

/// Files that show a finding with the subject and SPIRV-Tools alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reproduction {
    /// The subject's commands, one shell line each, for a report.
    pub commands: Vec<String>,
    /// The text of `repro.sh`, which exits 1 while the bug is there.
    pub script: String,
    /// The file name of a regression test in the subject's own convention.
    pub test_name: String,
    /// That test, which fails while the bug is there.
    pub test: String,
}
