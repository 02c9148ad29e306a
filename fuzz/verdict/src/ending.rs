//! How a process came to its end.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

/// How a process came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ending {
    /// It exited with this status.
    Exit(i32),
    /// This signal ended it.
    Signal(i32),
    /// It was stopped after this long.
    Timeout(Duration),
    /// It was stopped for using more than this many MiB of memory.
    MemoryLimit(u64),
    /// It was stopped for writing a file of more than this many MiB.
    OutputLimit(u64),
    /// It exited with status 0, and had not written its output.
    NoOutput,
}

/// The signals that a program brings on itself.
const FAULTS: [(Signal, &str); 7] = [
    (Signal::SEGV, "SIGSEGV"),
    (Signal::ABORT, "SIGABRT"),
    (Signal::BUS, "SIGBUS"),
    (Signal::FPE, "SIGFPE"),
    (Signal::ILL, "SIGILL"),
    (Signal::TRAP, "SIGTRAP"),
    (Signal::SYS, "SIGSYS"),
];

impl Ending {
    /// The name of the fault that ended the process.
    pub fn fault(self) -> Option<&'static str> {
        let fault = FAULTS.iter().find(|(signal, _)| self.is(*signal));
        fault.map(|&(_, name)| name)
    }

    /// Whether a person or a scheduler asked the process to stop.
    pub fn is_interruption(self) -> bool {
        [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT]
            .into_iter()
            .any(|signal| self.is(signal))
    }

    /// Whether this signal ended the process. A wrapper script's shell reports its command's signal
    /// as an exit status of 128 more.
    pub fn is(self, signal: Signal) -> bool {
        self == Self::Signal(signal.as_raw()) || self == Self::Exit(128 + signal.as_raw())
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status
            .signal()
            .map_or_else(|| Self::Exit(status.code().unwrap_or(-1)), Self::Signal)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (*self, self.fault()) {
            (_, Some(name)) => f.write_str(name),
            (Self::Exit(status), _) => write!(f, "exit status {status}"),
            (Self::Signal(number), _) => write!(f, "signal {number}"),
            (Self::Timeout(limit), _) => write!(f, "still running after {limit:.1?}"),
            (Self::MemoryLimit(mib), _) => write!(f, "used more than {mib} MiB of memory"),
            (Self::OutputLimit(mib), _) => write!(f, "wrote more than {mib} MiB"),
            (Self::NoOutput, _) => f.write_str("exit status 0 and no output file"),
        }
    }
}
