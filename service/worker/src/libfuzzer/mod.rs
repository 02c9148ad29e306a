//! Fuzz targets: libFuzzer binaries that cargo-fuzz built, spvtrip's own or a user's.

mod merge;
mod process;
mod sidecar;
mod signal_stack;

use std::collections::BTreeMap;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use spvtrip_oracle::{Build, Ending, FuzzTarget, LoaderTrace, Log, Verdict, VerdictKind};

pub use merge::unfinished_inputs;
pub use process::{Finished, Status, run};
pub use sidecar::{is_artifact, is_foreign, read_artifact};

use crate::modules::file_name;
use crate::stop::{Stop, Stopped};
use crate::workspace;
use spvtrip_protocol::Blob;

/// libFuzzer's own default is twenty minutes.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Target {
    pub name: String,
    /// Which of spvtrip's own targets it is, if it is one.
    pub own: Option<FuzzTarget>,
    /// How long one input may take.
    pub timeout: Duration,
    pub(crate) binary: PathBuf,
    flags: Vec<String>,
    /// Whether the binary had a sanitizer when it was last probed.
    has_sanitizer: Arc<AtomicBool>,
}

/// The part of the configuration file that the oracle leaves alone.
#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    targets: BTreeMap<String, Definition>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    binary: PathBuf,
    #[serde(default, with = "humantime_serde")]
    timeout: Option<Duration>,
    #[serde(default)]
    flags: Vec<String>,
}

impl Target {
    /// The `[targets]` of a configuration file. Their paths start at its folder.
    pub fn load(config: &Path) -> Result<Vec<Self>> {
        let text = fs::read_to_string(config)
            .with_context(|| format!("cannot read {}", config.display()))?;
        let Config { targets } =
            toml::from_str(&text).with_context(|| config.display().to_string())?;
        let folder = path::absolute(config)?.with_file_name("");
        let target = |(name, defined): (String, Definition)| Self {
            name,
            own: None,
            timeout: defined.timeout.unwrap_or(TIMEOUT),
            binary: folder.join(defined.binary),
            flags: defined.flags,
            has_sanitizer: Arc::default(),
        };
        Ok(targets.into_iter().map(target).collect())
    }

    /// The target that `--target` names: a configured one, a path, or one that cargo-fuzz has built
    /// under the current folder.
    pub fn find(name: &str, configured: &[Self]) -> Result<Self> {
        if let Some(target) = configured.iter().find(|target| target.name == name) {
            return Ok(target.clone());
        }
        let binary = if name.contains('/') {
            PathBuf::from(name)
        } else {
            let roots = std::env::var_os("CARGO_TARGET_DIR")
                .into_iter()
                .chain(["target".into(), "fuzz/target".into()]);
            let triples = roots.flat_map(fs::read_dir).flatten().flatten();
            let binaries = triples.map(|triple| triple.path().join("release").join(name));
            let built = binaries
                .filter_map(|binary| Some((binary.metadata().ok()?.modified().ok()?, binary)));
            let Some((_, newest)) = built.max() else {
                bail!(
                    "there is no fuzz target {name:?} here; build it with `cargo fuzz build -s none {name}`, or give its path"
                );
            };
            newest
        };
        let name = file_name(&binary);
        // Other projects have targets such as `decode` too, but only ours read this variable.
        let is_ours = |_: &FuzzTarget| {
            fs::read(&binary).is_ok_and(|contents| mentions(&contents, "SPVTRIP_KNOWN"))
        };
        Ok(Self {
            own: name.parse().ok().filter(is_ours),
            name,
            timeout: TIMEOUT,
            binary: path::absolute(binary)?,
            flags: Vec::new(),
            has_sanitizer: Arc::default(),
        })
    }

    /// The name that its executions are counted under. Some of spvtrip's own share theirs with a subject.
    pub fn subject_name(&self) -> String {
        match self.own {
            Some(_) => format!("fuzz-{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The target whose findings are filed under `subject`.
    pub fn filed_as(subject: &str, configured: &[Self]) -> Result<Self> {
        // The name comes from a database, and must not pick a program by its path.
        ensure!(
            !subject.contains('/'),
            "there is no fuzz target {subject:?}"
        );
        Self::find(Self::name_of(subject), configured)
    }

    /// The reverse of [`Self::subject_name`].
    pub fn name_of(subject: &str) -> &str {
        let own = subject.strip_prefix("fuzz-");
        own.filter(|name| name.parse::<FuzzTarget>().is_ok())
            .unwrap_or(subject)
    }

    /// The shell command that runs one input.
    pub fn shell_line(&self, input: &str) -> String {
        let (binary, timeout) = (self.binary.to_string_lossy(), timeout_flag(self.timeout));
        let words = [&*binary]
            .into_iter()
            .chain(self.flags.iter().map(String::as_str))
            .chain([&*timeout, input]);
        shlex::Quoter::new()
            .allow_nul(true)
            .join(words)
            .expect("only a zero byte is ever refused")
    }

    /// Makes sure that the binary is libFuzzer's. Gives its build, and the libraries that it loads.
    pub(crate) fn probe(&self, stop: &Stop) -> Result<(Build, Vec<PathBuf>)> {
        let probe = || {
            let (contents, scratch) = (fs::read(&self.binary)?, workspace::scratch()?);
            let trace = LoaderTrace(scratch.path());
            let ask = |command: &mut Command| _ = command.arg("-help=1").envs(trace.environment());
            let help = self.run_briefly(ask, TIMEOUT, stop)?;
            ensure!(
                help.log.contains("artifact_prefix"),
                "it is not a libFuzzer binary: -help=1 does not list its flags"
            );
            let has_sanitizer = ["__asan_init", "__msan_init", "__tsan_init"]
                .iter()
                .any(|name| mentions(&contents, name));
            self.has_sanitizer.store(has_sanitizer, Ordering::Relaxed);
            let names = trace.names().into_iter().map(PathBuf::from);
            let loaded: Vec<_> = names
                .filter(|it| it.is_absolute() && it.is_file())
                .collect();
            // The binary names the build, and is all of it unless it loads more.
            let own = Blob(contents).digest()[..12].to_owned();
            let files = loaded.iter().chain([&self.binary]).cloned();
            let mut build = Build::of_files(&format!("build {own}"), "", files)?;
            if loaded.iter().all(|file| *file == self.binary) {
                build.id = own;
            }
            Ok((build, loaded))
        };
        probe().with_context(|| {
            format!(
                "the fuzz target {} ({}) does not work here",
                self.name,
                self.binary.display()
            )
        })
    }

    /// Runs one input.
    pub fn replay(&self, bytes: &[u8], timeout: Duration, stop: &Stop) -> Result<Verdict> {
        let scratch = workspace::scratch()?;
        let input = scratch.path().join("input");
        fs::write(&input, bytes)?;
        let finished = self.run_briefly(|command| _ = command.arg(&input), timeout, stop)?;
        match self.verdict(&finished) {
            Some(verdict) if !finished.interrupted => Ok(verdict),
            None if finished.exit.success() => Ok(Verdict::pass("the fuzz target ends well")),
            _ => bail!("{} {finished}", self.name),
        }
    }

    /// The failure that ended a process, if one did.
    pub fn verdict(&self, finished: &Finished) -> Option<Verdict> {
        let (subject, exit) = (self.subject_name(), finished.exit);
        if exit.success() || Ending::from(exit).is_interruption() {
            return None;
        }
        // A stack overflow kills the process before libFuzzer can say anything.
        let bare_signal = || {
            let log = Log::from(finished.log.clone()).ended(exit.into());
            Verdict::from_log(&subject, VerdictKind::Crash, "run", log)
        };
        Verdict::from_fuzzer_log(&subject, &finished.log)
            .or_else(|| (exit.code().is_none() && !finished.interrupted).then(bare_signal))
    }

    /// A command that goes through many inputs, and saves each one that fails in `scratch`.
    pub fn search_command(&self, scratch: &Path) -> Result<Command> {
        let mut command = self.command(scratch, self.timeout);
        // A sanitizer has a second stack of its own, and may insist on being loaded first.
        if !self.has_sanitizer.load(Ordering::Relaxed) {
            signal_stack::LIBRARY.add_to(&mut command)?;
        }
        Ok(command)
    }

    /// A command that keeps its artifacts and temporary files in `scratch`, and passes over no signature.
    fn command(&self, scratch: &Path, timeout: Duration) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .arg(format!("-artifact_prefix={}/", scratch.display()))
            .args(&self.flags)
            .arg(timeout_flag(timeout))
            .env("TMPDIR", scratch)
            .env("SPVTRIP_KNOWN", "/dev/null")
            // With this set, a target skips its body, and every bug would look fixed.
            .env_remove("RUST_LIBFUZZER_DEBUG_PATH");
        command
    }

    fn run_briefly(
        &self,
        complete: impl FnOnce(&mut Command),
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Finished> {
        let scratch = workspace::scratch()?;
        let mut command = self.command(scratch.path(), timeout);
        complete(&mut command);
        // libFuzzer reports a timeout itself, but only looks every half of it.
        let backstop = Instant::now() + 2 * timeout + TIMEOUT;
        let finished = run(command, &mut |_| {
            stop.is_raised() || Instant::now() > backstop
        })?;
        ensure!(!stop.is_raised(), Stopped);
        Ok(finished)
    }
}

fn mentions(binary: &[u8], text: &str) -> bool {
    memchr::memmem::find(binary, text.as_bytes()).is_some()
}

fn timeout_flag(timeout: Duration) -> String {
    format!("-timeout={}", timeout.as_secs_f64().ceil())
}
