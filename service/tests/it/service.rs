//! A real `spvtrip serve` on a database of its own, and requests to it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::http::Http;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_spvtrip");

/// The program, in a folder where it finds no configuration.
pub(crate) fn spvtrip(folder: &Path) -> Command {
    let mut command = Command::new(PROGRAM);
    command
        .current_dir(folder)
        .env_remove("SPVTRIP_DB")
        .env_remove("SPVTRIP_WEBHOOK")
        .env_remove("SPVTRIP_TOKEN");
    command
}

/// A service that does no tasks itself, so that a test can play the worker.
pub(crate) struct Service {
    http: Http,
    pub process: Child,
    pub folder: TempDir,
}

impl Service {
    pub(crate) fn start() -> Self {
        Self::with(&[])
    }

    pub(crate) fn with(options: &[&str]) -> Self {
        Self::in_folder(TempDir::new().unwrap(), options)
    }

    pub(crate) fn in_folder(folder: TempDir, options: &[&str]) -> Self {
        let command = spvtrip(folder.path());
        Self::from_command(command, folder, options)
    }

    /// `command` runs the program with the arguments that are added to it.
    pub(crate) fn from_command(command: Command, folder: TempDir, options: &[&str]) -> Self {
        let (process, url) = listen(command, folder.path(), options);
        Self {
            http: Http::new(url),
            process,
            folder,
        }
    }

    /// Ends the service with SIGTERM, which must succeed.
    pub(crate) fn stop(&mut self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
    }

    pub(crate) fn restart(&mut self, options: &[&str]) {
        self.stop();
        let (process, url) = listen(spvtrip(self.folder.path()), self.folder.path(), options);
        (self.process, self.http) = (process, Http::new(url));
    }

    pub(crate) fn db(&self) -> PathBuf {
        self.folder.path().join("spvtrip.db")
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// Runs another command beside the service.
    pub(crate) fn command(&self, arguments: &[&str]) -> Output {
        spvtrip(self.folder.path())
            .args(arguments)
            .output()
            .unwrap()
    }
}

impl std::ops::Deref for Service {
    type Target = Http;

    fn deref(&self) -> &Http {
        &self.http
    }
}

fn listen(mut command: Command, folder: &Path, options: &[&str]) -> (Child, String) {
    command
        .args(["serve", "--listen", "127.0.0.1:0"])
        .args(options);
    if !options.contains(&"--jobs") {
        command.args(["--jobs", "0"]);
    }
    let log = folder.join("log");
    let mut process = command
        .stdout(Stdio::piped())
        .stderr(File::create(&log).unwrap())
        .spawn()
        .unwrap();
    let line = BufReader::new(process.stdout.take().unwrap())
        .lines()
        .next();
    let line = line.unwrap_or_else(|| {
        panic!(
            "the service did not start: {}",
            fs::read_to_string(log).unwrap()
        )
    });
    let url = line.unwrap().trim_start_matches("listening on ").to_owned();
    (process, url)
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
