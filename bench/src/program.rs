//! The `spvtrip` binary, started as a user would in a folder of its own.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub(crate) const ANY_PORT: [&str; 2] = ["--listen", "127.0.0.1:0"];

#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub binary: &'a Path,
    pub folder: &'a Path,
}

impl Program<'_> {
    fn command(self, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(std::path::absolute(self.binary)?);
        command.args(arguments).current_dir(self.folder);
        Ok(command)
    }

    /// What a command prints that must exit 0.
    pub(crate) fn output(self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments)?.output();
        let output = output.with_context(|| self.binary.display().to_string())?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Fuzzes from seed 1, and gives the summary.
    pub(crate) fn fuzz(self, time: Duration, options: &[&str]) -> Result<String> {
        let seconds = time.as_secs().to_string();
        self.output(
            &[
                &["run", "--seed", "1", "--time", &seconds],
                &ANY_PORT[..],
                options,
            ]
            .concat(),
        )
    }

    /// Serves the folder's database until no task is left, but for no more than `limit`.
    pub(crate) fn finish_tasks(self, limit: Duration) -> Result<()> {
        let mut command = self.command(&[&["serve"], &ANY_PORT[..]].concat())?;
        let mut service = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut lines = BufReader::new(service.stdout.take().expect("it is piped")).lines();
        let mut wait = || -> Result<()> {
            let line = lines.next().context("the service does not start")??;
            let url = line.split_whitespace().next_back().unwrap_or_default();
            let (start, mut left) = (Instant::now(), 1);
            while left > 0 && start.elapsed() < limit {
                sleep(Duration::from_secs(10));
                let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
                let tasks: Value = agent
                    .get(format!("{url}/api/v1/tasks"))
                    .call()?
                    .body_mut()
                    .read_json()?;
                left = tasks["queued"]
                    .as_array()
                    .context("no list of tasks")?
                    .len();
            }
            if left > 0 {
                eprintln!(
                    "note: at least {left} tasks are left in {}",
                    self.folder.display()
                );
            }
            Ok(())
        };
        let waited = wait();
        kill_process(Pid::from_child(&service), Signal::TERM)?;
        service.wait()?;
        waited
    }

    /// The bugs that are neither closed nor ignored.
    pub(crate) fn open_bugs(self) -> Result<Vec<Value>> {
        let mut bugs: Vec<Value> = serde_json::from_str(&self.output(&["bugs", "--json"])?)?;
        bugs.retain(|it| {
            ["open", "reported", "regressed"]
                .iter()
                .any(|state| it["state"] == *state)
        });
        Ok(bugs)
    }
}
