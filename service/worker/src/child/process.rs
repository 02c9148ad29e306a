//! The parent's hold on one child process: starting it, watching it, and reading its journal.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::Signal;
use serde::Serialize;
use serde::de::DeserializeOwned;
use spvtrip_oracle::{Ending, Stage};
use spvtrip_protocol::MAX_LOG_BYTES;
use tempfile::TempDir;

use super::TOOLS_LIMIT;
use super::message::{Event, GIVING_UP, JOURNAL, Request, Setup};
use crate::stop::Stop;
use crate::workspace::{self, Watched, janitor};

/// How often the parent looks at a busy child. Time is counted in these, and not read from a clock,
/// so that a suspended job or a sleeping laptop is no hang.
const TICK: Duration = Duration::from_millis(50);

pub(super) struct Process {
    child: std::process::Child,
    socket: UnixStream,
    journal: File,
    /// The child's stdout and stderr.
    log: File,
    /// The child's `TMPDIR`, so that what it leaves when it is killed is removed too.
    scratch: TempDir,
    _watched: Watched,
}

/// The answers to a request. They are incomplete after a death or a stop.
pub(super) struct Exchange<T> {
    pub answers: Vec<T>,
    pub death: Option<Death>,
}

pub(super) struct Death {
    /// Where the oracle was, if it had the module yet.
    pub stage: Option<Stage>,
    pub ending: Ending,
    pub log: String,
}

impl Process {
    pub(super) fn start(setup: &Setup) -> Result<Self> {
        let scratch = workspace::scratch()?;
        let create = |name| {
            File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(scratch.path().join(name))
        };
        let (journal, log) = (create(JOURNAL)?, create("log")?);
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(TICK))?;
        let mut command = workspace::own_program();
        command
            .arg0("spvtrip")
            .arg(super::COMMAND)
            .env("TMPDIR", scratch.path())
            .env("POCL_CACHE_DIR", scratch.path())
            .envs(super::devices::NO_CACHES)
            .stdin(OwnedFd::from(theirs))
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?);
        // SAFETY: this is one system call. Ctrl-C goes to the terminal's whole process group, and would look
        // like a crash. The session also holds every step that the child starts.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let watched = workspace::watch(&mut command)?;
        let child = command.spawn().context("cannot start a child process")?;
        // The command holds the child's end of the socket, whose closing is how its death shows.
        drop(command);
        let mut process = Self {
            child,
            socket,
            journal,
            log,
            scratch,
            _watched: watched,
        };
        process.send(setup)?;
        Ok(process)
    }

    /// Many machines empty their temporary folder now and then.
    pub(super) fn has_scratch(&self) -> bool {
        self.scratch.path().exists()
    }

    /// Sends a request and waits for its end. No step of a subject may outlast `step_limit`.
    pub(super) fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        step_limit: Duration,
        stop: &Stop,
    ) -> Result<Exchange<T>> {
        self.journal.set_len(0)?;
        self.send(request)?;
        let mut progress = Progress {
            read: 0,
            stage: None,
            answers: Vec::new(),
        };
        let mut quiet = Duration::ZERO;
        let ending = loop {
            let mut byte = [0];
            let heard = self.socket.read(&mut byte).map_err(|error| error.kind());
            if byte == [GIVING_UP] {
                let mut cause = String::new();
                let _ = self.socket.read_to_string(&mut cause);
                bail!("the process that runs the subjects cannot go on: {cause}");
            }
            let ended = match heard {
                Ok(0) | Err(ErrorKind::ConnectionReset) => Some(self.child.wait()?),
                Ok(_) | Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => None,
                Err(other) => return Err(io::Error::from(other).into()),
            };
            let advanced = progress.catch_up(&self.journal)?;
            quiet = if advanced {
                Duration::ZERO
            } else {
                quiet + TICK
            };
            let in_subject = matches!(
                progress.stage,
                Some(Stage::Subject(_) | Stage::SecondTrip(_))
            );
            let limit = if in_subject { step_limit } else { TOOLS_LIMIT };
            if stop.is_raised() || heard == Ok(1) {
                break None;
            } else if let Some(status) = ended {
                break Some(Ending::from(status));
            } else if quiet > limit {
                break Some(Ending::Timeout(limit));
            }
        };
        let death = match ending {
            Some(ending) => Some(Death {
                stage: progress.stage,
                ending,
                log: tail(&self.log)?,
            }),
            None => None,
        };
        Ok(Exchange {
            answers: progress.answers,
            death,
        })
    }

    fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let body = postcard::to_stdvec(message)?;
        let frame = [&body.len().to_ne_bytes()[..], &body].concat();
        match self
            .socket
            .write_all(&frame)
            .map_err(|error| (error.kind(), error))
        {
            // The child is dead, as the read that follows finds out.
            Ok(()) | Err((ErrorKind::BrokenPipe | ErrorKind::ConnectionReset, _)) => Ok(()),
            Err((_, error)) => Err(error.into()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Killing and waiting fail only for a child that has ended already.
        let _ = self.child.kill();
        janitor::end_session(self.child.id());
        let _ = self.child.wait();
    }
}

/// What the journal has said so far.
struct Progress<T> {
    read: u64,
    stage: Option<Stage>,
    answers: Vec<T>,
}

impl<T: DeserializeOwned> Progress<T> {
    /// Reads the events that are new and whole, and says whether there were any.
    fn catch_up(&mut self, journal: &File) -> io::Result<bool> {
        let bytes = read_from(journal, self.read)?;
        let mut rest = &bytes[..];
        while let Ok((event, after)) = postcard::take_from_bytes(rest) {
            rest = after;
            match event {
                Event::Entered(stage) => self.stage = Some(stage),
                Event::Answered(answer) => {
                    self.stage = None;
                    self.answers.push(answer);
                }
            }
        }
        self.read += (bytes.len() - rest.len()) as u64;
        Ok(rest.len() < bytes.len())
    }
}

impl Death {
    pub(super) fn came_from_outside(&self) -> bool {
        [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP]
            .iter()
            .any(|signal| self.ending == Ending::Signal(signal.as_raw()))
    }
}

impl fmt::Display for Death {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ending {
            Ending::Exit(status) => write!(f, "exited with status {status}")?,
            Ending::Signal(signal) => write!(f, "died of signal {signal}")?,
            _ => write!(f, "took too long")?,
        }
        match self.log.trim() {
            "" => Ok(()),
            log => write!(f, " ({log})"),
        }
    }
}

/// Has the kernel kill this process when the thread that started it ends, so that a hung subject
/// does not outlive a parent that was killed.
pub(super) fn end_with_parent() -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

fn tail(log: &File) -> io::Result<String> {
    let start = log.metadata()?.len().saturating_sub(MAX_LOG_BYTES as u64);
    Ok(String::from_utf8_lossy(&read_from(log, start)?).into_owned())
}

fn read_from(file: &File, start: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; file.metadata()?.len().saturating_sub(start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(bytes)
}
