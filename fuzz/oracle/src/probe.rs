//! Tries a subject on modules that any working build takes, and says which build it is.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Case, Settings, SetupError, Subject, Validity, assemble};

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

/// One build of a subject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Build {
    /// What the subject calls its version, on one line.
    pub version: String,
    /// Differs whenever the version, the commands or the contents of the files that they name do.
    pub id: String,
    /// When the newest of those files was modified, in seconds since 1970.
    pub modified: Option<u64>,
}

/// Tries a subject on a known-good module, and says which build it is.
///
/// A wrong flag ends a program just as a refusal does, so without this a mistake in the set-up
/// would pass for a bug, or for a night of refusals.
pub fn probe(subject: &Subject, settings: &Settings) -> Result<Build, SetupError> {
    let context = |error: SetupError| {
        let hint = subject
            .install_hint()
            .map(|hint| format!("\nTo get it: {hint}"))
            .unwrap_or_default();
        SetupError::new(format!(
            "the subject {} does not work here: {error}{hint}",
            subject.name()
        ))
    };
    let cases = KNOWN_GOOD.map(|head| {
        let text = format!("; Version: 1.0\n{head} {EMPTY_MAIN}");
        Case::new(assemble(text.as_bytes(), None).expect("the known-good modules assemble"))
    });
    if let Validity::Invalid(message) | Validity::TooNew(message) =
        settings.validator.validate(&cases[0])?
    {
        return Err(SetupError::new(format!(
            "the validator rejects a known-good module: {message}"
        )));
    }
    try_out(subject, &cases)
        .and_then(|()| identify(subject))
        .map_err(context)
}

fn try_out(subject: &Subject, cases: &[Case]) -> Result<(), SetupError> {
    let mut first_failure = None;
    for case in cases {
        match subject.trip(case, None, &mut |_| {})? {
            Ok(_) => return Ok(()),
            Err(failure) => first_failure = first_failure.or(Some(failure)),
        }
    }
    first_failure.map_or(Ok(()), |failure| {
        let log: Vec<&str> = failure.log.text().lines().take(20).collect();
        let step = subject.step_name(failure.step);
        Err(SetupError::new(format!(
            "it fails on a known-good module, in {step}:\n{}",
            log.join("\n")
        )))
    })
}

fn identify(subject: &Subject) -> Result<Build, SetupError> {
    let (version, commands, files) = subject.identity()?;
    let mut hash = Sha256::new().chain_update(&version).chain_update(commands);
    let mut modified = None;
    for file in &files {
        absorb(&mut hash, file)
            .map_err(|error| SetupError::new(format!("cannot read {}: {error}", file.display())))?;
        let time = fs::metadata(file)
            .and_then(|metadata| metadata.modified())
            .ok();
        modified = modified.max(time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()));
    }
    let id: String = hash.finalize()[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    Ok(Build {
        version: if version.is_empty() {
            format!("build {id}")
        } else {
            version
        },
        id,
        modified: modified.map(|time| time.as_secs()),
    })
}

fn absorb(hash: &mut Sha256, path: &Path) -> io::Result<()> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(())
}
