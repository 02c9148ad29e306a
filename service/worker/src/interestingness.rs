//! A user's command that says whether a module is interesting, as for spirv-reduce.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use spvtrip_codec::words_to_bytes;
use spvtrip_oracle::{Order, supervise};
use tempfile::TempDir;

use crate::stop::{Stop, Stopped};
use crate::workspace;

const TICK: Duration = Duration::from_millis(50);

pub struct TestCommand<'a> {
    program: &'a OsString,
    arguments: &'a [OsString],
    timeout: Duration,
    scratch: TempDir,
    last_exit: Option<ExitStatus>,
}

impl<'a> TestCommand<'a> {
    pub fn new(command: &'a [OsString], timeout: Duration) -> Result<Self> {
        let (program, arguments) = command.split_first().context("the command is empty")?;
        Ok(Self {
            program,
            arguments,
            timeout,
            scratch: workspace::scratch()?,
            last_exit: None,
        })
    }

    pub fn is_interesting(&mut self, words: &[u32], stop: &Stop) -> Result<bool> {
        let candidate = self.scratch.path().join("candidate.spv");
        fs::write(&candidate, words_to_bytes(words))?;
        let log = File::create(self.scratch.path().join("log"))?;
        let mut command = Command::new(self.program);
        command.args(self.arguments).arg(candidate);
        command.stdout(log.try_clone()?).stderr(log);
        let _watched = workspace::watch(&mut command)?;
        let start = Instant::now();
        let watch = |_| match stop.is_raised() || start.elapsed() >= self.timeout {
            true => Order::Kill,
            false => Order::Wait,
        };
        let exit = supervise(command, TICK, watch)
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        ensure!(!stop.is_raised(), Stopped);
        self.last_exit =
            Some(exit).filter(|exit| exit.code().is_some() || start.elapsed() < self.timeout);
        Ok(exit.success())
    }

    /// How the last run ended and the last of what it printed, to follow "the command".
    pub fn last_run(&self) -> String {
        let log = fs::read(self.scratch.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log[log.len().saturating_sub(2000)..]);
        match self.last_exit {
            Some(exit) => format!("ended with {exit}\n{log}"),
            None => format!("ran past its --timeout\n{log}"),
        }
    }
}
