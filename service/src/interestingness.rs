//! A user's command that says whether a module is interesting, as for spirv-reduce.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use spvtrip_codec::words_to_bytes;
use tempfile::TempDir;

use crate::stop::{Stop, Stopped};

const TICK: Duration = Duration::from_millis(50);

pub(crate) struct TestCommand<'a> {
    program: &'a OsString,
    arguments: &'a [OsString],
    timeout: Duration,
    scratch: TempDir,
    last_exit: Option<ExitStatus>,
}

impl<'a> TestCommand<'a> {
    pub(crate) fn new(command: &'a [OsString], timeout: Duration) -> Result<Self> {
        let (program, arguments) = command.split_first().context("the command is empty")?;
        Ok(Self {
            program,
            arguments,
            timeout,
            scratch: TempDir::with_prefix("spvtrip-")?,
            last_exit: None,
        })
    }

    pub(crate) fn is_interesting(&mut self, words: &[u32], stop: &Stop) -> Result<bool> {
        let candidate = self.scratch.path().join("candidate.spv");
        fs::write(&candidate, words_to_bytes(words))?;
        let log = File::create(self.scratch.path().join("log"))?;
        let mut child = Command::new(self.program)
            .args(self.arguments)
            .arg(candidate)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        let (group, start, ended) = (Pid::from_child(&child), Instant::now(), Stop::default());
        let exit = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !ended.wait(TICK) && !stop.is_raised() && start.elapsed() < self.timeout {}
                // This also ends what the command left running, and fails if there is nothing.
                let _ = kill_process_group(group, Signal::KILL);
            });
            let exit = child.wait();
            ended.raise();
            exit
        })?;
        ensure!(!stop.is_raised(), Stopped);
        self.last_exit =
            Some(exit).filter(|exit| exit.code().is_some() || start.elapsed() < self.timeout);
        Ok(exit.success())
    }

    /// How the last run ended and the last of what it printed, to follow "the command".
    pub(crate) fn last_run(&self) -> String {
        let log = fs::read(self.scratch.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log[log.len().saturating_sub(2000)..]);
        match self.last_exit {
            Some(exit) => format!("ended with {exit}\n{log}"),
            None => format!("ran past its --timeout\n{log}"),
        }
    }
}
