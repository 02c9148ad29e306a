//! One program that waits before `main`. `server.cpp` is its side, and describes the messages.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::Key;
use crate::process::{Limits, Streams, Watch, confine};
use crate::supervise::{family, kill_family};
use crate::{Ending, FileStamp, Order, Preload, SECRET_VARIABLES};

static LIBRARY: Preload = Preload::new(include_bytes!(concat!(env!("OUT_DIR"), "/fork_server.so")));

/// A server is replaced after this long, since a new library earlier on the search path changes no
/// file that it has loaded.
const LIFE: Duration = Duration::from_secs(30);

/// How long it may take to start or to fork, whatever the limit of the step.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Server {
    process: Child,
    socket: UnixStream,
    started: Instant,
    /// The program and its libraries, as they were.
    files: Vec<(PathBuf, Option<FileStamp>)>,
    /// What its constructors wrote to the standard output and to the standard error.
    printed: [Vec<u8>; 2],
    _scratch: TempDir,
}

/// Why a request has no ending.
pub(super) enum Unanswered {
    /// The server had ended, as an idle one does, and nothing was run.
    Gone,
    /// It ended while the step ran.
    Lost,
}

fn stamp(file: &Path) -> Option<FileStamp> {
    fs::metadata(file).ok().map(|it| (&it).into())
}

impl Server {
    /// Starts a program, and gives its server or the reason why it cannot have one.
    pub(super) fn start(key: &Key, limits: Limits) -> io::Result<Result<Self, &'static str>> {
        let scratch = tempfile::Builder::new().prefix("spvtrip-").tempdir()?;
        let (program, directory) = (&key.program, key.directory.clone());
        let directory = directory.unwrap_or_else(|| scratch.path().to_owned());
        let ((socket, theirs), streams) = (UnixStream::pair()?, Streams::new(scratch.path())?);
        let mut command = Command::new(program);
        command
            .arg0(&key.name)
            .envs(key.environment.clone())
            .env("TMPDIR", scratch.path())
            .env("SPVTRIP_FORK_SERVER_OF", process::id().to_string())
            .current_dir(&directory)
            .stdin(OwnedFd::from(theirs))
            .process_group(0);
        (SECRET_VARIABLES.iter()).for_each(|name| _ = command.env_remove(name));
        streams.attach(&mut command)?;
        LIBRARY.add_to(&mut command)?;
        // SAFETY: `confine` only makes system calls, so it is safe between fork and exec.
        unsafe { command.pre_exec(move || confine(limits)) };
        let mut server = Self {
            files: vec![(program.to_owned(), stamp(program))],
            process: command.spawn()?,
            socket,
            started: Instant::now(),
            printed: Default::default(),
            _scratch: scratch,
        };
        // The command holds the other end of the socket, whose closing is how the server's end shows.
        drop(command);

        server.socket.set_read_timeout(Some(PATIENCE))?;
        let Ok(libraries) = server.receive() else {
            return Ok(Err(
                "it does not get to main with a preloaded library, as with some sanitizers",
            ));
        };
        let names = libraries.split(|&byte| byte == 0);
        let paths = (names.filter(|it| it.contains(&b'/')))
            .map(|name| directory.join(OsStr::from_bytes(name)));
        server
            .files
            .extend(paths.map(|it| (it.clone(), stamp(&it))));
        for (bytes, mut file) in server.printed.iter_mut().zip(streams.files()) {
            file.rewind()?;
            file.read_to_end(bytes)?;
        }
        Ok(server.unforkable_state()?.map_or(Ok(server), Err))
    }

    /// What the constructors have made that a forked process would lack, or share with the next one.
    fn unforkable_state(&self) -> io::Result<Option<&'static str>> {
        let id = self.process.id();
        if fs::read_dir(format!("/proc/{id}/task"))?.count() > 1 {
            return Ok(Some("it starts threads before main"));
        }
        if family(id).len() > 1 {
            return Ok(Some("it starts a process before main"));
        }
        for entry in fs::read_dir(format!("/proc/{id}/fd"))? {
            let (name, path) = entry.map(|it| (it.file_name(), it.path()))?;
            let own = Path::new("/proc/self/fd").join(&name);
            let is_inherited = fs::read_link(path).ok() == fs::read_link(own).ok();
            if !is_inherited && !["0", "1", "2"].iter().any(|it| name == *it) {
                return Ok(Some("it opens files before main"));
            }
        }
        Ok(None)
    }

    pub(super) fn is_old(&self) -> bool {
        self.started.elapsed() > LIFE
    }

    /// Whether the program or one of its libraries has been built again.
    pub(super) fn is_outdated(&self) -> bool {
        self.files.iter().any(|(file, then)| stamp(file) != *then)
    }

    /// Runs a step in a fork of the server, until it ends or passes a limit.
    pub(super) fn run(
        &mut self,
        step: &Command,
        scratch: &Path,
        streams: &Streams,
        limits: Limits,
    ) -> io::Result<Result<Ending, Unanswered>> {
        for (bytes, mut file) in self.printed.iter().zip(streams.files()) {
            file.write_all(bytes)?;
        }
        let path = |file: &File| format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd());
        let [output, errors] = streams.files().map(path);
        let directory = step.get_current_dir().unwrap_or(scratch);
        let mut variable = OsString::from("TMPDIR=");
        variable.push(scratch);
        let head: [&OsStr; 5] = [
            output.as_ref(),
            errors.as_ref(),
            directory.as_ref(),
            &variable,
            step.get_program(),
        ];
        let strings = head.into_iter().chain(step.get_args());
        let request = Vec::from_iter(strings.flat_map(|it| [it.as_bytes(), b"\0"].concat()));

        self.socket.set_read_timeout(Some(PATIENCE))?;
        let Ok(id) = self.send(&request).and_then(|()| self.number()) else {
            return Ok(Err(Unanswered::Gone));
        };
        let mut watch = Watch::new(limits);
        self.socket.set_read_timeout(Some(watch.interval()))?;
        loop {
            match self.number() {
                Ok(status) => return Ok(Ok(watch.ending(ExitStatus::from_raw(status)))),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if watch.order(id as u32) == Order::Kill {
                        kill_family(id as u32);
                    }
                }
                Err(_) => {
                    // The step dies with the server, but what it has started does not.
                    let _ = Pid::from_raw(id).map(|it| kill_process_group(it, Signal::KILL));
                    return Ok(Err(Unanswered::Lost));
                }
            }
        }
    }

    /// This raises no SIGPIPE, which the standard library sees to for a socket.
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        (self.socket).write_all(&[&length.to_ne_bytes(), bytes].concat())
    }

    fn receive(&mut self) -> io::Result<Vec<u8>> {
        let (length, mut bytes) = (self.number()? as u32, Vec::new());
        (&self.socket).take(length.into()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn number(&mut self) -> io::Result<i32> {
        let mut bytes = [0; 4];
        self.socket.read_exact(&mut bytes)?;
        Ok(i32::from_ne_bytes(bytes))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        kill_family(self.process.id());
        let _ = self.process.wait();
    }
}
