//! Tries a subject on modules that any working build takes, and says which build it is.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::process::Scratch;
use crate::subject::{Answer, Driver, Failure};
use crate::{Build, Case, LoaderTrace, Settings, SetupError, Subject, Validity, assemble};

/// The capabilities, models and entry point of each known-good module. A subject need take only one.
const KNOWN_GOOD: [&str; 3] = [
    r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
       OpExecutionMode %main LocalSize 1 1 1"#,
    r#"OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %main "main""#,
    r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Fragment %main "main"
       OpExecutionMode %main OriginUpperLeft"#,
];
const EMPTY_MAIN: &str = r#"OpName %main "main" %void = OpTypeVoid %type = OpTypeFunction %void
    %main = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd"#;

/// What a subject showed of itself on a known-good module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Working {
    /// What it calls its version, on one line; empty if it does not say.
    pub version: String,
    /// The programs that it started and the libraries that those loaded.
    pub loaded: Vec<PathBuf>,
}

/// How one step of a command is started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepStart {
    /// The step's name.
    pub step: String,
    /// Why it does not go through a fork server, if it does not.
    pub plain_because: Option<String>,
}

/// Tries a subject's fork servers on a known-good module, and says how each step starts.
pub fn starts(subject: &Subject) -> Result<Vec<StepStart>, SetupError> {
    let settings = Settings {
        fork_server: true,
        ..Settings::default()
    };
    // Each trip may find one more step that fails when it is forked.
    let mut obstacles = Vec::new();
    while subject.is_command() {
        take_one(subject, |case| subject.trip(case, &settings, &mut |_| {}))?;
        if std::mem::replace(&mut obstacles, subject.fork_obstacles()) == obstacles {
            break;
        }
    }
    let start = |(step, obstacle): (u8, Option<&str>)| StepStart {
        step: subject.step_name(step).to_owned(),
        plain_because: obstacle.map(str::to_owned),
    };
    Ok(subject.steps().zip(obstacles).map(start).collect())
}

/// Tries a subject on a known-good module, and says which build it is.
pub fn probe(subject: &Subject, settings: &Settings) -> Result<Build, SetupError> {
    Build::of(subject, &try_out(subject, settings)?)
}

/// Tries a subject on a known-good module.
///
/// A wrong flag ends a program just as a refusal does, so without this a mistake in the set-up
/// would pass for a bug, or for a night of refusals.
pub fn try_out(subject: &Subject, settings: &Settings) -> Result<Working, SetupError> {
    let context = |error: SetupError| {
        let hint = subject
            .install_hint()
            .map(|hint| format!("\nTo get it: {hint}"))
            .unwrap_or_default();
        SetupError::new(format!(
            "the subject {} does not work here: {error}{hint}",
            subject.alone().name()
        ))
    };
    if let Validity::Invalid(message) | Validity::TooNew(message) =
        settings.validator.validate(&known_good(KNOWN_GOOD[0]))?
    {
        return Err(SetupError::new(format!(
            "the validator rejects a known-good module: {message}"
        )));
    }
    let scratch = Scratch::new()?;
    let trace = LoaderTrace(scratch.path());
    take_one(subject, |case| subject.traced_trip(case, &trace)).map_err(context)?;
    Ok(Working {
        loaded: match subject.driver() {
            Driver::Device(device) => Vec::from_iter(device.library()),
            _ => (trace.names().iter())
                .filter_map(|name| subject.locate(name))
                .collect(),
        },
        version: subject.version().map_err(context)?,
    })
}

fn known_good(head: &str) -> Case {
    let text = format!("; Version: 1.0\n{head} {EMPTY_MAIN}");
    Case::new(assemble(text.as_bytes(), None).expect("the known-good modules assemble"))
}

/// The first known-good module that gets through `trip`.
pub(crate) fn take_one(
    subject: &Subject,
    trip: impl Fn(&Case) -> Result<Result<Answer, Failure>, SetupError>,
) -> Result<Case, SetupError> {
    let mut failures = Vec::new();
    for case in KNOWN_GOOD.map(known_good) {
        match trip(&case)? {
            Ok(_) => return Ok(case),
            Err(failure) if failure.log.notes().unspelled => {}
            Err(failure) => failures.push(failure),
        }
    }
    let log: Vec<&str> = failures[0].log.text().lines().take(20).collect();
    let step = subject.step_name(failures[0].step);
    Err(SetupError::new(format!(
        "it fails on a known-good module, in {step}:\n{}",
        log.join("\n")
    )))
}
