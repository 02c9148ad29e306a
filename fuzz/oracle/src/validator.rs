//! The reference that says whether a module is valid: SPIRV-Tools, linked or installed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::process::{Limits, Scratch};
use crate::{Case, Ending, SetupError, spirv_tools};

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
    /// It uses something that the validator has not heard of, or cannot cope with; its message.
    TooNew(String),
}

impl Validator {
    /// Validates a case. The linked validator can abort the process.
    pub fn validate(&self, case: &Case) -> Result<Validity, SetupError> {
        match self {
            Self::Installed(program) => installed(program, case),
            Self::Linked => Ok(match spirv_tools::validate(case) {
                Ok(()) => Validity::Valid,
                Err(found) => rejection(case, found.message),
            }),
        }
    }
}

fn installed(program: &Path, case: &Case) -> Result<Validity, SetupError> {
    static DIAGNOSTIC: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^error: (?:line )?\d+: ").unwrap());
    let scratch = Scratch::new()?;
    let mut command = Command::new(program);
    command
        .arg("--target-env")
        .arg(case.rules.env.to_string())
        .args(case.rules.options.flags());
    command.arg(scratch.write_module("module.spv", &case.words)?);
    let run = scratch.run(
        command,
        Limits {
            time: Duration::from_secs(120),
            ..Limits::default()
        },
    )?;
    match (run.ending, DIAGNOSTIC.find(&run.log)) {
        (Ending::Exit(0), _) => Ok(Validity::Valid),
        (Ending::Exit(1), Some(prefix)) => Ok(rejection(
            case,
            run.log[prefix.end()..].trim_end().to_owned(),
        )),
        (Ending::Exit(_), _) => Err(SetupError::new(format!(
            "{} does not answer as spirv-val does: {}\n{}",
            program.display(),
            run.ending,
            run.log.trim_end()
        ))),
        (ending, _) => Ok(Validity::TooNew(format!(
            "{}: {ending}\n{}",
            program.display(),
            run.log
        ))),
    }
}

/// An unknown number is either garbage or newer than the validator. Our own grammar tells which,
/// except for a capability, which is how anything newer than both announces itself.
fn rejection(case: &Case, message: String) -> Validity {
    static UNKNOWN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(spirv_tools::UNKNOWN_TO_IT).unwrap());
    let newer = message.starts_with("Invalid capability operand")
        || UNKNOWN.is_match(&message) && spvtrip_codec::verify_words(&case.words).is_empty();
    if newer {
        Validity::TooNew(message)
    } else {
        Validity::Invalid(message)
    }
}
