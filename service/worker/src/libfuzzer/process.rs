//! Runs a libFuzzer binary, and follows its status lines.

use std::collections::VecDeque;
use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use spvtrip_oracle::{Order, supervise};
use spvtrip_protocol::MAX_LOG_BYTES;

use crate::workspace;

const TICK: Duration = Duration::from_millis(100);
/// How long the binary has to print its last figures after it was asked to end.
const LAST_WORDS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub executions: u64,
    /// Edges covered.
    pub coverage: u32,
    /// It has been through its corpus.
    pub is_mutating: bool,
}

pub struct Finished {
    pub exit: ExitStatus,
    /// It ended because it was asked to.
    pub interrupted: bool,
    pub status: Status,
    /// What it printed after its last status line.
    pub log: String,
}

/// Runs `command` until it ends, or until `enough`, which is asked often, says so.
pub fn run(mut command: Command, enough: &mut dyn FnMut(Status) -> bool) -> Result<Finished> {
    let program = command.get_program().to_owned();
    let _watched = workspace::watch(&mut command)?;
    let (printed, stderr) = std::io::pipe()?;
    command.stdout(Stdio::null()).stderr(stderr);
    let (status, mut asked) = (Mutex::new(Status::default()), None::<Instant>);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| follow(printed, &status));
        let exit = supervise(command, TICK, |_| {
            let now = *status.lock().unwrap();
            match asked {
                None if enough(now) => {
                    asked = Some(Instant::now());
                    Order::Interrupt
                }
                Some(when) if when.elapsed() > LAST_WORDS => Order::Kill,
                _ => Order::Wait,
            }
        });
        let log = reader.join().expect("reading a log does not panic");
        let interrupted = asked.is_some() || log.contains("libFuzzer: run interrupted");
        Ok(Finished {
            exit: exit.with_context(|| format!("cannot start {}", program.display()))?,
            interrupted,
            status: *status.lock().unwrap(),
            log,
        })
    })
}

fn follow(stderr: impl Read, status: &Mutex<Status>) -> String {
    let mut stderr = BufReader::new(stderr);
    let (mut log, mut line) = (VecDeque::new(), Vec::new());
    while let Ok(1..) = stderr
        .by_ref()
        .take(MAX_LOG_BYTES as u64)
        .read_until(b'\n', &mut line)
    {
        if status.lock().unwrap().read(&String::from_utf8_lossy(&line)) {
            log.clear();
            line.clear();
        }
        log.extend(line.drain(..));
        log.drain(..log.len().saturating_sub(MAX_LOG_BYTES));
    }
    String::from_utf8_lossy(log.make_contiguous()).into_owned()
}

impl Status {
    /// Takes the figures from a line, and says whether it is a status line such as
    /// `#512 NEW cov: 90 ft: 131 corp: 7/30b`. Those leave out fields that are zero.
    fn read(&mut self, line: &str) -> bool {
        if let Some(total) = line.strip_prefix("stat::number_of_executed_units:") {
            self.executions = total.trim().parse().unwrap_or(self.executions);
        }
        // A sanitizer's frames also start with `#` and a number, but no tab follows it.
        let Some((number, fields)) = line
            .strip_prefix('#')
            .and_then(|rest| rest.split_once('\t'))
        else {
            return false;
        };
        let Ok(executions) = number.parse() else {
            return false;
        };
        let coverage = fields
            .split_whitespace()
            .skip_while(|&word| word != "cov:")
            .nth(1);
        *self = Self {
            executions,
            is_mutating: self.is_mutating || fields.starts_with("INITED"),
            coverage: coverage
                .and_then(|edges| edges.parse().ok())
                .unwrap_or(self.coverage),
        };
        true
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ended with {}:\n{}", self.exit, self.log.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_starts_after_the_last_status_line_and_the_final_count_wins() {
        let printed = "INFO: Seed: 1\n#2\tINITED exec/s: 0 rss: 26Mb\n#512\tNEW    cov: 90 ft: 131 corp: 7/30b\n\
                       #1024\tpulse  exec/s: 512\npanicked\n    #0 0x55 in main\nstat::number_of_executed_units: 1100\n";
        let status = Mutex::default();
        let log = follow(printed.as_bytes(), &status);
        assert_eq!(
            status.into_inner().unwrap(),
            Status {
                executions: 1100,
                coverage: 90,
                is_mutating: true
            }
        );
        assert!(log.starts_with("panicked\n    #0 0x55"), "{log}");
    }
}
