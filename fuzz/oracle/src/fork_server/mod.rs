//! Starts a step by forking its program just before `main`. That saves the dynamic loader and the
//! static constructors, which take most of the time of a tool that is built on LLVM.
//!
//! A constructor that looks at the arguments sees none, so a program is not trusted at first: until a
//! trip through its server has ended well, each one that fails is done again with plain starts.

mod program;
mod server;

use std::cell::RefCell;
use std::collections::HashMap;
use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::server::{Server, Unanswered};
use crate::process::{Limits, Streams};
use crate::{Ending, FileStamp};

/// With the value `off`, every step starts plainly.
const SWITCH: &str = "SPVTRIP_FORK_SERVER";

thread_local! {
    /// A server is killed when the thread that started it ends, so each thread has its own.
    static SERVED: RefCell<HashMap<Key, Served>> = RefCell::default();
}

/// All about a step that is fixed before `main`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    program: PathBuf,
    /// Its first argument.
    name: PathBuf,
    environment: Vec<(String, String)>,
    /// `None` for the scratch directory.
    directory: Option<PathBuf>,
    output_mib: u64,
}

/// What is known of one build of a program.
struct Served {
    stamp: FileStamp,
    server: Option<Server>,
    /// Why it starts plainly.
    obstacle: Option<&'static str>,
    is_trusted: bool,
}

impl Key {
    pub(crate) fn new(
        program: PathBuf,
        name: PathBuf,
        environment: &[(String, String)],
        directory: Option<&Path>,
        limits: Limits,
    ) -> Self {
        Self {
            program,
            name,
            environment: environment.to_vec(),
            directory: directory.map(Path::to_owned),
            output_mib: limits.output_mib,
        }
    }

    /// Runs a step through its program's server. `None` if it has to be started plainly.
    pub(crate) fn run(
        &self,
        step: &Command,
        scratch: &Path,
        streams: &Streams,
        limits: Limits,
    ) -> io::Result<Option<Ending>> {
        let run = |served: &mut Served| {
            for _ in 0..2 {
                let Some(server) = served.server(self, limits)? else {
                    break;
                };
                match server.run(step, scratch, streams, limits)? {
                    Ok(ending) => return Ok(Some(ending)),
                    Err(why) => {
                        served.server = None;
                        streams.clear()?;
                        if let Unanswered::Lost = why {
                            break;
                        }
                    }
                }
            }
            Ok(None)
        };
        self.with_served(run).unwrap_or(Ok(None))
    }

    /// Why the program is known to start plainly.
    pub(crate) fn obstacle(&self) -> Option<&'static str> {
        self.with_served(|it| it.obstacle).flatten()
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.with_served(|it| it.is_trusted).unwrap_or(false)
    }

    pub(crate) fn trust(&self) {
        self.with_served(|it| it.is_trusted = true);
    }

    /// Has the program start plainly, until it is built again.
    pub(crate) fn distrust(&self) {
        self.with_served(|it| {
            (it.server, it.obstacle) = (None, Some("it fails when it is forked before main"))
        });
    }

    /// `None` if the program's file is gone.
    fn with_served<T>(&self, work: impl FnOnce(&mut Served) -> T) -> Option<T> {
        let stamp = FileStamp::from(&self.program.metadata().ok()?);
        let fresh = || Served {
            stamp,
            server: None,
            obstacle: match env::var_os(SWITCH).is_some_and(|it| it == "off") {
                true => Some("SPVTRIP_FORK_SERVER is off"),
                false => program::obstacle(&self.program),
            },
            is_trusted: false,
        };
        SERVED.with_borrow_mut(|all| {
            let served = all.entry(self.clone()).or_insert_with(fresh);
            if served.stamp != stamp {
                *served = fresh();
            }
            Some(work(served))
        })
    }
}

impl Served {
    fn server(&mut self, key: &Key, limits: Limits) -> io::Result<Option<&mut Server>> {
        if self.server.take_if(|it| it.is_outdated()).is_some() {
            self.is_trusted = false;
        }
        self.server.take_if(|it| it.is_old());
        if self.server.is_none() && self.obstacle.is_none() {
            match Server::start(key, limits)? {
                Ok(server) => self.server = Some(server),
                Err(obstacle) => self.obstacle = Some(obstacle),
            }
        }
        Ok(self.server.as_mut())
    }
}
