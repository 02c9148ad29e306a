//! A real `spvtrip serve` on a database of its own, and requests to it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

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

/// Waits for something that another process is about to do.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(600);
    loop {
        if let Some(seen) = look() {
            return seen;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {}", self.text()))
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.text());
        self
    }

    #[track_caller]
    pub(crate) fn refuses(&self, status: u16, cause: &str) {
        let text = self.text();
        assert!(
            self.status == status && text.contains(cause),
            "wanted {status} with `{cause}`, got {}: {text}",
            self.status
        );
    }
}

/// A service that does no tasks itself, so that a test can play the worker.
pub(crate) struct Service {
    pub url: String,
    pub process: Child,
    pub folder: TempDir,
    agent: Agent,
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
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .build()
            .into();
        Self {
            url,
            process,
            folder,
            agent,
        }
    }

    /// Ends the service with SIGTERM, which must succeed.
    pub(crate) fn stop(&mut self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
    }

    pub(crate) fn restart(&mut self, options: &[&str]) {
        self.stop();
        (self.process, self.url) = listen(spvtrip(self.folder.path()), self.folder.path(), options);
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

    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Answer {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, &(name, value)| {
            request.header(name, value)
        });
        let response = match method {
            "GET" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        };
        let (head, mut body) = response
            .unwrap_or_else(|error| panic!("{method} {path}: {error}"))
            .into_parts();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.read_to_vec().unwrap(),
        }
    }

    pub(crate) fn fetch(&self, path: &str) -> Answer {
        self.request("GET", path, &[], &[])
    }

    /// `path` is under `/api/v1`.
    pub(crate) fn send(&self, path: &str, body: &Value) -> Answer {
        let json = [("content-type", "application/json")];
        self.request(
            "POST",
            &format!("/api/v1{path}"),
            &json,
            &serde_json::to_vec(body).unwrap(),
        )
    }

    /// `path` is under `/api/v1`.
    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.fetch(&format!("/api/v1{path}")).ok().json()
    }

    /// `path` is under `/api/v1`.
    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: Value) -> Value {
        self.send(path, &body).ok().json()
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
