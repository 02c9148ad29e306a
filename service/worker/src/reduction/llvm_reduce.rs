//! Runs `llvm-reduce` with a test that this process answers, so that no candidate has to start spvtrip.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::{CWD, Mode, mkfifoat};
use spvtrip_oracle::{Order, supervise};

use crate::workspace;

const TICK: Duration = Duration::from_millis(2);

/// It hands over a whole candidate, and waits for the exit status.
const SCRIPT: &str = r#"#!/bin/sh
cp "$1" next && mv next candidate.ll && read -r status < answers && exit "$status"
exit 1
"#;

/// Offers `test` each of its candidates. How the program ends does not matter: it may crash on a
/// module that it has made, and what was interesting until then still is.
pub(super) fn run(
    program: &Path,
    text: &str,
    is_late: &dyn Fn() -> bool,
    test: &mut dyn FnMut(String) -> Result<bool>,
) -> Result<()> {
    let scratch = workspace::scratch()?;
    let path = |name| scratch.path().join(name);
    fs::write(path("input.ll"), text)?;
    fs::write(path("test"), SCRIPT)?;
    fs::set_permissions(path("test"), fs::Permissions::from_mode(0o700))?;
    mkfifoat(CWD, path("answers"), Mode::RUSR | Mode::WUSR)?;
    // Open for reading too, it never waits for the script.
    let mut answers = File::options()
        .read(true)
        .write(true)
        .open(path("answers"))?;

    let mut command = Command::new(std::path::absolute(program)?);
    command
        .args(["--test=./test", "input.ll"])
        .current_dir(scratch.path());
    command
        .env("TMPDIR", scratch.path())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let _watched = workspace::watch(&mut command)?;
    let mut answer = || -> Result<()> {
        if let Ok(bytes) = fs::read(path("candidate.ll")) {
            fs::remove_file(path("candidate.ll"))?;
            let is_interesting = String::from_utf8(bytes).map_or(Ok(false), &mut *test)?;
            answers.write_all(if is_interesting { b"0\n" } else { b"1\n" })?;
        }
        Ok(())
    };
    let mut outcome = Ok(());
    let watch = |_| {
        outcome = answer();
        if outcome.is_err() || is_late() {
            Order::Kill
        } else {
            Order::Wait
        }
    };
    supervise(command, TICK, watch)
        .with_context(|| format!("cannot start {}", program.display()))?;
    outcome
}
