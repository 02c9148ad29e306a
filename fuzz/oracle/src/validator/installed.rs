//! An installed `spirv-val`: finding one, and running it.

use std::io::{self, Read, Seek};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::process::{Limits, Scratch};
use crate::{Case, Ending, Order, SetupError, Validity, spirv_tools, supervise};

/// A `spirv-val` of a later release than the linked one. `Display` says so.
#[derive(Clone, Debug)]
pub struct NewerValidator {
    /// Where it is.
    pub program: PathBuf,
    release: (u32, u32),
}

impl NewerValidator {
    /// The latest on `PATH`, and the first of those.
    pub fn find() -> Option<Self> {
        let linked = release_in(&spirv_tools::version());
        let programs: Vec<_> = which::which_all("spirv-val").ok()?.collect();
        let with_release = |program: PathBuf| {
            Some(Self {
                release: release_in(&version_of(&program).ok()?)?,
                program: path::absolute(program).ok()?,
            })
        };
        let all = programs.into_iter().rev().filter_map(with_release);
        all.max_by_key(|it| it.release)
            .filter(|it| Some(it.release) > linked)
    }
}

impl std::fmt::Display for NewerValidator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ((year, number), program) = (self.release, self.program.display());
        let linked = spirv_tools::version();
        write!(
            f,
            "{program} ({year}.{number}), which is newer than the linked {linked}"
        )
    }
}

/// This makes no scratch directory, which a caller that is killed as it starts would leave behind.
fn version_of(program: &Path) -> io::Result<String> {
    let mut answer = tempfile::tempfile()?;
    let mut command = Command::new(program);
    command
        .arg("--version")
        .stdout(answer.try_clone()?)
        .stderr(Stdio::null());
    supervise(command, Limits::default().time, |_| Order::Kill)?;
    answer.rewind()?;
    io::read_to_string(answer.take(4096))
}

fn release_in(version: &str) -> Option<(u32, u32)> {
    static RELEASE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"SPIRV-Tools v?(\d{4})\.(\d+)").unwrap());
    let found = RELEASE.captures(version)?;
    Some((found[1].parse().ok()?, found[2].parse().ok()?))
}

pub(super) fn validate(program: &Path, case: &Case) -> Result<Validity, SetupError> {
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
    let program = program.display();
    match (run.ending, DIAGNOSTIC.find(&run.log)) {
        (Ending::Exit(0), _) => Ok(Validity::Valid),
        (Ending::Exit(1), Some(prefix)) => Ok(Validity::Invalid(
            run.log[prefix.end()..].trim_end().to_owned(),
        )),
        (ending @ Ending::Exit(_), _) if ending.fault().is_none() => Err(SetupError::new(format!(
            "{program} does not answer as spirv-val does: {ending}\n{}",
            run.log.trim_end()
        ))),
        (ending, _) => Ok(Validity::TooNew(format!(
            "{program}: {ending}\n{}",
            run.log
        ))),
    }
}
