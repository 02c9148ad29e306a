//! A server in this process, on a database of its own. It does no tasks, so a test can play the worker.

use std::path::{Path, PathBuf};

use std::sync::Arc;

use clap::Parser;
use spvtrip_protocol::Artifact;
use spvtrip_store::{Access, Error, Store, block_on};
use spvtrip_web::{Options, Server, Toolbox};
use tempfile::TempDir;

use crate::http::Http;

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

/// Starts a server on the database in `folder`, with flags as for `spvtrip serve`.
pub(crate) fn start_in(folder: &Path, flags: &[&str]) -> anyhow::Result<Server> {
    let mut options = Arguments::parse_from(["serve"].iter().chain(flags)).options;
    options.database.db = folder.join("spvtrip.db");
    if !flags.contains(&"--listen") {
        options.listen = "127.0.0.1:0".into();
    }
    // The environment's webhook must not hear of a test's bugs.
    options.webhook.take_if(|_| !flags.contains(&"--webhook"));
    Server::start(&options, Arc::new(NoTools))
}

/// A machine that has no subject, and the definition of only one.
struct NoTools;

impl Toolbox for NoTools {
    fn fuzz_target_of<'a>(&self, subject: &'a str) -> &'a str {
        subject
    }

    fn reproducer(&self, bug: &spvtrip_store::BugDetail) -> Option<spvtrip_web::Reproducer> {
        (bug.bug.subject == "tracked").then(|| spvtrip_web::Reproducer {
            files: vec![("repro.sh".into(), "#!/bin/sh\n".into())],
            commands: vec!["tracked reduced.spv".into()],
            tracker: Some("https://example.org/tool/issues".into()),
        })
    }

    fn subjects(&self) -> Vec<String> {
        Vec::new()
    }

    fn targets(&self) -> Vec<String> {
        Vec::new()
    }

    fn check_module(&self, upload: &Artifact) -> Result<(), String> {
        match &upload.bytes.0[..] {
            b"text" => Err("this is not a module".to_owned()),
            _ => Ok(()),
        }
    }
}

/// Does a job on the database in `folder`, as a command beside the server would.
pub(crate) fn in_store<T>(folder: &Path, job: impl AsyncFnOnce(&Store) -> Result<T, Error>) -> T {
    block_on(&folder.join("spvtrip.db"), Access::Create, job).unwrap()
}

pub(crate) struct Service {
    http: Http,
    pub server: Option<Server>,
    pub folder: TempDir,
}

impl Service {
    pub(crate) fn start() -> Self {
        Self::with(&[])
    }

    pub(crate) fn with(flags: &[&str]) -> Self {
        Self::in_folder(TempDir::new().unwrap(), flags)
    }

    pub(crate) fn in_folder(folder: TempDir, flags: &[&str]) -> Self {
        let server = start_in(folder.path(), flags).unwrap();
        Self {
            http: Http::new(server.url()),
            server: Some(server),
            folder,
        }
    }

    pub(crate) fn stop(&mut self) {
        self.server.take().into_iter().for_each(Server::stop);
    }

    pub(crate) fn restart(&mut self, flags: &[&str]) {
        self.stop();
        let server = start_in(self.folder.path(), flags).unwrap();
        (self.http, self.server) = (Http::new(server.url()), Some(server));
    }

    pub(crate) fn db(&self) -> PathBuf {
        self.folder.path().join("spvtrip.db")
    }
}

impl std::ops::Deref for Service {
    type Target = Http;

    fn deref(&self) -> &Http {
        &self.http
    }
}
