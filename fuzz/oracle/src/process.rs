//! Runs one program in a scratch directory, within limits, and leaves nothing of it behind.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{self as os, Resource, Rlimit, Signal};
use tempfile::TempDir;

use crate::supervise::family;
use crate::{Ending, Order, SetupError, fork_server, supervise};

const MIB: u64 = 1 << 20;
/// A log keeps this many bytes from its start, and as many from its end.
const LOG_EDGE: u64 = 48 << 10;
/// A disk with fewer free bytes counts as full.
const LEAST_ROOM: u64 = 16 << 10;
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) time: Duration,
    pub(crate) memory_mib: u64,
    /// For each file that it writes, its standard streams included.
    pub(crate) output_mib: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(10),
            memory_mib: 2048,
            output_mib: 256,
        }
    }
}

pub(crate) struct Finished {
    pub(crate) ending: Ending,
    /// Standard error or, if that is empty, standard output.
    pub(crate) log: String,
    pub(crate) was_forked: bool,
}

/// A program's standard output and standard error. Files, unlike pipes, need no reader, and a
/// grandchild that keeps them open delays nobody.
pub(crate) struct Streams([File; 2]);

impl Streams {
    pub(crate) fn new(folder: &Path) -> io::Result<Self> {
        let file = || tempfile::tempfile_in(folder);
        Ok(Self([file()?, file()?]))
    }

    pub(crate) fn files(&self) -> [&File; 2] {
        self.0.each_ref()
    }

    pub(crate) fn attach(&self, command: &mut Command) -> io::Result<()> {
        let [output, errors] = self.files().map(File::try_clone);
        command.stdout(output?).stderr(errors?);
        Ok(())
    }

    pub(crate) fn clear(&self) -> io::Result<()> {
        (self.0.iter()).try_for_each(|mut file| file.set_len(0).and_then(|()| file.rewind()))
    }
}

/// A directory that is removed when dropped.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Result<Self, SetupError> {
        let directory = tempfile::Builder::new().prefix("spvtrip-").tempdir();
        directory
            .map(Self)
            .map_err(|error| SetupError::new(format!("cannot make a scratch directory: {error}")))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write_module(&self, name: &str, words: &[u32]) -> Result<PathBuf, SetupError> {
        self.write(name, &spvtrip_codec::words_to_bytes(words))
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, SetupError> {
        let path = self.path().join(name);
        match fs::write(&path, bytes) {
            Ok(()) => Ok(path),
            Err(error) => Err(SetupError::new(format!(
                "cannot write {}: {error}",
                path.display()
            ))),
        }
    }

    pub(crate) fn run(&self, command: Command, limits: Limits) -> Result<Finished, SetupError> {
        self.run_through(None, command, limits)
    }

    /// As [`Self::run`], through a fork server if that can hold the program.
    pub(crate) fn run_through(
        &self,
        server: Option<&fork_server::Key>,
        command: Command,
        limits: Limits,
    ) -> Result<Finished, SetupError> {
        let program = command.get_program().display().to_string();
        let finished = self
            .try_run(server, command, limits)
            .map_err(|error| SetupError::new(format!("cannot run {program}: {error}")))?;
        if finished.ending.is_interruption() {
            return Err(SetupError::new(format!(
                "{program} was interrupted by {}",
                finished.ending
            )));
        }
        self.check_not_swept()?;
        Ok(finished)
    }

    /// Whether a program that ended so may have lacked room. On a full disk it cannot even say that.
    pub(crate) fn is_full(&self, ending: Ending, log: &str) -> bool {
        let has_no_room = |disk: rustix::fs::StatVfs| {
            let no_bytes =
                disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_ROOM;
            no_bytes || disk.f_files > 0 && disk.f_ffree == 0
        };
        let has_flooded = matches!(ending, Ending::OutputLimit(_));
        log.contains("No space left on device")
            || log.contains("Disk quota exceeded")
            || !has_flooded && rustix::fs::statvfs(self.path()).is_ok_and(has_no_room)
    }

    /// Fails if the temporary folder has been emptied, after which any program would fail. A program
    /// may remove its own directory, so it is the one above that tells.
    pub(crate) fn check_not_swept(&self) -> Result<(), SetupError> {
        match self.path().parent().filter(|above| !above.exists()) {
            Some(above) => Err(SetupError::new(format!(
                "{} was removed while it was in use",
                above.display()
            ))),
            None => Ok(()),
        }
    }

    fn try_run(
        &self,
        server: Option<&fork_server::Key>,
        command: Command,
        limits: Limits,
    ) -> io::Result<Finished> {
        let streams = Streams::new(self.path())?;
        let forked = server.map(|it| it.run(&command, self.path(), &streams, limits));
        let forked = forked.transpose()?.flatten();
        let ending = forked.map_or_else(|| self.start_plainly(command, &streams, limits), Ok)?;
        let Streams([stdout, stderr]) = streams;
        let (printed, complained) = (stdout.metadata()?.len(), stderr.metadata()?.len());
        let flooded = ending.is(Signal::XFSZ)
            || printed.max(complained) >= limits.output_mib.saturating_mul(MIB);
        Ok(Finished {
            ending: if flooded {
                Ending::OutputLimit(limits.output_mib)
            } else {
                ending
            },
            log: edges(if complained > 0 { stderr } else { stdout })?,
            was_forked: forked.is_some(),
        })
    }

    fn start_plainly(
        &self,
        mut command: Command,
        streams: &Streams,
        limits: Limits,
    ) -> io::Result<Ending> {
        streams.attach(command.env("TMPDIR", self.path()))?;
        // SAFETY: `confine` only makes system calls, so it is safe between fork and exec.
        unsafe { command.pre_exec(move || confine(limits)) };
        let mut watch = Watch::new(limits);
        let status = supervise(command, watch.interval(), |process| watch.order(process))?;
        Ok(watch.ending(status))
    }
}

pub(crate) fn confine(limits: Limits) -> io::Result<()> {
    let set = |resource, wanted: Option<u64>| {
        let maximum = os::getrlimit(resource).maximum;
        os::setrlimit(
            resource,
            Rlimit {
                current: wanted.into_iter().chain(maximum).min(),
                maximum,
            },
        )
    };
    set(Resource::Core, Some(0))?;
    set(Resource::Fsize, Some(limits.output_mib.saturating_mul(MIB)))?;
    // A sanitizer reserves terabytes of addresses, so memory is limited by watching what is resident.
    set(Resource::As, None)?;
    #[cfg(target_os = "linux")]
    os::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// Holds a running program to its limits of time and memory.
pub(crate) struct Watch {
    limits: Limits,
    started: Instant,
    passed: Option<Ending>,
}

impl Watch {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            started: Instant::now(),
            passed: None,
        }
    }

    /// How often to ask for an [`Self::order`].
    pub(crate) fn interval(&self) -> Duration {
        MEMORY_CHECK_INTERVAL.min(self.limits.time)
    }

    pub(crate) fn order(&mut self, process: u32) -> Order {
        if self.started.elapsed() >= self.limits.time {
            self.passed = self.passed.or(Some(Ending::Timeout(self.limits.time)));
        } else if resident_bytes(process) / MIB > self.limits.memory_mib {
            self.passed = Some(Ending::MemoryLimit(self.limits.memory_mib));
        }
        self.passed.map_or(Order::Wait, |_| Order::Kill)
    }

    pub(crate) fn ending(self, status: ExitStatus) -> Ending {
        self.passed.unwrap_or(status.into())
    }
}

/// The memory of a process and its descendants, as `proc(5)` shows it. Zero where there is no `/proc`.
fn resident_bytes(root: u32) -> u64 {
    let kib = |pid| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let resident = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
        resident.trim().parse::<u64>().ok()
    };
    family(root).into_iter().filter_map(kib).sum::<u64>() << 10
}

/// The start and the end of a log, which is where its cause and its last words are.
fn edges(mut file: File) -> io::Result<String> {
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.rewind()?;
    if length > 2 * LOG_EDGE {
        (&file).take(LOG_EDGE).read_to_end(&mut bytes)?;
        bytes.extend(format!("\n[{} bytes left out]\n", length - 2 * LOG_EDGE).bytes());
        file.seek(SeekFrom::Start(length - LOG_EDGE))?;
    }
    file.take(2 * LOG_EDGE).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
