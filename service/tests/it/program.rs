//! Runs the real binary in a folder of its own.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::http::Http;
use crate::service::PROGRAM;
use crate::waiting::eventually;

/// The repository's root.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A working folder, with `cases` linked into it and a `tmp` for scratch files.
pub(crate) struct Folder(TempDir);

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command that is still running. It is killed when this is dropped.
pub(crate) struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    stderr: tempfile::NamedTempFile,
    /// The dashboard's address, for a command that has one.
    pub url: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::create_dir(folder.path("tmp")).unwrap();
        std::os::unix::fs::symlink(root().join("cases"), folder.path("cases")).unwrap();
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub(crate) fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Defines subjects in `spvtrip.toml`. Each runs a line of shell, then copies `$1` to `$2`.
    pub(crate) fn subjects(&self, subjects: &[(&str, &str)]) {
        let mut config = String::new();
        for (name, line) in subjects {
            self.write(&format!("{name}.sh"), format!("{line}\ncp \"$1\" \"$2\"\n"));
            let script = self.path(&format!("{name}.sh"));
            config += &format!(
                "[subjects.{name}]\nsteps = [[\"sh\", {script:?}, \"{{in}}\", \"{{out}}\"]]\n\
                 keeps = \"structure\"\nunsupported = [\"not supported\"]\n"
            );
        }
        self.write("spvtrip.toml", config);
    }

    /// Installs a build of the subject `tool` that was made this many days from now.
    pub(crate) fn install(&self, line: &str, day: u64) {
        self.subjects(&[("tool", line)]);
        let made = SystemTime::now() + Duration::from_hours(24 * day);
        File::open(self.path("tool.sh"))
            .unwrap()
            .set_modified(made)
            .unwrap();
    }

    /// A folder whose subject `tool` panics on the one module of its `corpus`.
    pub(crate) fn with_boom() -> Self {
        let folder = Self::new();
        folder.subjects(&[("tool", PANICS_ON_BOOM)]);
        folder.write("corpus/boom.spvasm", module_naming("boom"));
        folder
    }

    #[track_caller]
    pub(crate) fn await_file(&self, name: &str) {
        eventually(&format!("{name} is there"), || {
            self.path(name).exists().then_some(())
        });
    }

    /// Another program, run here.
    pub(crate) fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.path(""))
            .env("TMPDIR", self.path("tmp"));
        for variable in [
            "SPVTRIP_SERVER",
            "SPVTRIP_TOKEN",
            "SPVTRIP_DB",
            "SPVTRIP_WEBHOOK",
            "GITHUB_ACTIONS",
            "GITHUB_STEP_SUMMARY",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(variable);
        }
        command
    }

    /// `spvtrip` with arguments that are split as a shell would.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub(crate) fn spawn(&self, arguments: &str) -> Running {
        Running::start(&mut self.command(arguments))
    }

    /// Starts `run` or `serve` on a free port, and waits until it listens.
    pub(crate) fn listen(&self, arguments: &str) -> Running {
        self.spawn(&format!("{arguments} --listen 127.0.0.1:0"))
            .listening()
    }

    pub(crate) fn bugs(&self) -> Vec<Value> {
        serde_json::from_str(&self.run("bugs --json").exits(0).stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_no_scratch_files(&self) {
        let left: Vec<_> = fs::read_dir(self.path("tmp"))
            .unwrap()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        assert_eq!(left, [] as [PathBuf; 0]);
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Checks that stdout has `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} on stdout:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Checks that stderr has `text`.
    #[track_caller]
    pub(crate) fn warns(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} on stderr:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::options().append(true).open(&stderr).unwrap());
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self {
            child,
            stdout,
            stderr,
            url: String::new(),
        }
    }

    /// Waits for the address that `run` or `serve` prints.
    pub(crate) fn listening(mut self) -> Self {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        let start = line
            .find("http://")
            .unwrap_or_else(|| panic!("no address:\n{line}{}", self.log()));
        self.url = line[start..].trim().to_owned();
        self
    }

    #[track_caller]
    pub(crate) fn await_log(&self, text: &str) {
        eventually(&format!("the log has {text:?}"), || {
            self.log().contains(text).then_some(())
        });
    }

    pub(crate) fn http(&self) -> Http {
        Http::new(self.url.clone())
    }

    /// The sum of a field over the elements of a list.
    pub(crate) fn sum(&self, route: &str, field: &str) -> u64 {
        self.list(route)
            .iter()
            .map(|row| row[field].as_u64().unwrap())
            .sum()
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub(crate) fn get(&self, route: &str) -> Value {
        serde_json::from_slice(&self.download(route)).unwrap()
    }

    pub(crate) fn download(&self, route: &str) -> Vec<u8> {
        let response = ureq::get(format!("{}/api/v1/{route}", self.url)).call();
        response
            .unwrap_or_else(|error| panic!("{route}: {error}\n{}", self.log()))
            .body_mut()
            .read_to_vec()
            .unwrap()
    }

    pub(crate) fn list(&self, route: &str) -> Vec<Value> {
        serde_json::from_slice(&self.download(route)).unwrap()
    }

    /// Waits until the service has no task left, none of which may have been parked.
    #[track_caller]
    pub(crate) fn finish_tasks(&self) {
        let queue = eventually("the tasks are done", || {
            Some(self.get("tasks")).filter(|queue| queue["queued"][0].is_null())
        });
        assert!(queue["parked"][0].is_null(), "{queue:#}\n{}", self.log());
    }

    /// Sends a signal, and waits for the end.
    pub(crate) fn stop(self, signal: Signal) -> Ran {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.wait()
    }

    pub(crate) fn wait(mut self) -> Ran {
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        Ran {
            status: self.child.wait().unwrap().code(),
            stdout,
            stderr: self.log(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A valid module of some thirty instructions, in which one value has this name.
pub(crate) fn module_naming(name: &str) -> String {
    let sums: String = (0..20)
        .map(|index| format!("%sum{index} = OpIAdd %int %one %one\n"))
        .collect();
    format!(
        "; Version: 1.3\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n\
         OpExecutionMode %main LocalSize 1 1 1\nOpName %sum7 \"{name}\"\n%void = OpTypeVoid\n%type = OpTypeFunction %void\n\
         %int = OpTypeInt 32 0\n%one = OpConstant %int 1\n%main = OpFunction %void None %type\n%entry = OpLabel\n\
         {sums}OpReturn\nOpFunctionEnd\n"
    )
}

/// A subject's line that panics, as a Rust program would, on a module that names something `boom`.
pub(crate) const PANICS_ON_BOOM: &str = r#"grep -q boom "$1" && { printf "thread 'main' panicked at src/read.rs:7:1:\nno room for a name\n" >&2; exit 101; }"#;
