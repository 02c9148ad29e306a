//! One program under test, and which build of it is there now.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use spvtrip_oracle::{Subject, Verdict};
use spvtrip_protocol::{Build, Input};

use crate::child::Child;
use crate::libfuzzer::Target;
use crate::patience::{BRIEF, persist};
use crate::stop::Stop;

/// How often a command whose files have not changed is tried again, since its version may have.
const RECHECK: Duration = Duration::from_secs(60);
/// How long a program's files must stay as they are before they count as a build.
const SETTLE: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub enum Program {
    /// It takes modules.
    Subject(Subject),
    /// It takes bytes.
    Target(Target),
}

/// Changes when one of a program's files is written, replaced or removed.
#[derive(Clone, PartialEq)]
struct Stamp(Vec<(u64, u64, i64, i64)>);

impl Program {
    /// The name that its findings are filed under.
    pub fn name(&self) -> String {
        match self {
            Self::Subject(subject) => subject.name().to_owned(),
            Self::Target(target) => target.subject_name(),
        }
    }

    fn stamp(&self) -> Stamp {
        let files = match self {
            Self::Subject(subject) => subject.files(),
            Self::Target(target) => vec![target.binary.clone()],
        };
        let found = files.iter().flat_map(fs::metadata);
        Stamp(
            found
                .map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec()))
                .collect(),
        )
    }

    pub(super) fn probe(&self, child: &mut Child, stop: &Stop) -> Result<Build> {
        match self {
            Self::Target(target) => target.probe(stop),
            Self::Subject(subject) => {
                let build = child.probe(subject)?;
                let built = build
                    .modified
                    .and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
                Ok(Build {
                    subject: subject.name().to_owned(),
                    version: build.version,
                    fingerprint: build.id,
                    built: built.unwrap_or(Timestamp::UNIX_EPOCH),
                })
            }
        }
    }
}

/// A program that findings are filed against.
pub(crate) struct Tested {
    pub(crate) program: Program,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    /// The last one that worked.
    build: Build,
    stamp: Stamp,
    /// Why it did not work when it was last tried.
    problem: Option<String>,
    checked: Instant,
}

impl State {
    fn probe(program: &Program, child: &mut Child, stop: &Stop) -> Result<Self> {
        let stamp = program.stamp();
        Ok(Self {
            build: program.probe(child, stop)?,
            stamp,
            problem: None,
            checked: Instant::now(),
        })
    }
}

impl Tested {
    pub(super) fn new(program: Program, child: &mut Child, stop: &Stop) -> Result<Self> {
        let state = Mutex::new(State::probe(&program, child, stop)?);
        Ok(Self { program, state })
    }

    fn state(&self) -> State {
        self.state.lock().unwrap().clone()
    }

    pub(crate) fn build(&self) -> Build {
        self.state().build
    }

    pub(crate) fn problem(&self) -> Option<String> {
        self.state().problem
    }

    pub(crate) fn subject(&self) -> Option<&Subject> {
        match &self.program {
            Program::Subject(subject) => Some(subject),
            Program::Target(_) => None,
        }
    }

    pub(crate) fn timeout(&self, input: &Input) -> Duration {
        match (&self.program, input.case()) {
            (Program::Subject(subject), Some(case)) => subject.timeout_for(case),
            (Program::Subject(subject), None) => subject.timeout(),
            (Program::Target(target), _) => target.timeout,
        }
    }

    pub(super) fn is_due(&self) -> bool {
        let state = self.state();
        let pause = if state.problem.is_some() {
            BRIEF
        } else {
            RECHECK
        };
        state.checked.elapsed() > pause
            || state.problem.is_none() && state.stamp != self.program.stamp()
    }

    /// Tries the program again, unless it is part of this binary, and gives its build.
    pub(crate) fn recheck(&self, child: &mut Child, stop: &Stop) -> Result<Build> {
        if self.subject().is_some_and(|subject| !subject.is_command()) {
            return Ok(self.build());
        }
        let stamp = self.program.stamp();
        if stamp != self.state().stamp {
            stop.wait(SETTLE);
        }
        let probed = State::probe(&self.program, child, stop).and_then(|state| {
            ensure!(
                state.stamp == stamp,
                "{} keeps changing",
                self.program.name()
            );
            Ok(state)
        });
        let mut state = self.state.lock().unwrap();
        match probed {
            Ok(probed) => *state = probed,
            Err(error) if stop.is_raised() => return Err(error),
            Err(error) => {
                (state.problem, state.checked) = (Some(format!("{error:#}")), Instant::now());
                return Err(error);
            }
        }
        Ok(state.build.clone())
    }

    /// The build that would run now.
    pub(crate) fn current(&self, child: &mut Child, stop: &Stop) -> Result<Build> {
        match self.state() {
            state if state.problem.is_none() && state.stamp == self.program.stamp() => {
                Ok(state.build)
            }
            _ => self.recheck(child, stop),
        }
    }

    /// Does `work` with the program, and gives the build that did it. The work is done again if the
    /// program could not be run, for up to `patience`, or if its files changed meanwhile, since a
    /// missing script or half a binary fails like a bug.
    pub(crate) fn steadily<T>(
        &self,
        patience: Duration,
        child: &mut Child,
        stop: &Stop,
        mut work: impl FnMut(&mut Child) -> Result<T>,
    ) -> Result<(Build, T)> {
        // A step may touch its own script each time, and must not be repeated for ever.
        let mut repeats = 0;
        persist(patience, stop, || {
            loop {
                let (stamp, build) = (self.program.stamp(), self.current(child, stop)?);
                let result = work(child)?;
                if self.program.stamp() == stamp || repeats == 3 {
                    return Ok((build, result));
                }
                repeats += 1;
            }
        })
    }

    pub(crate) fn run(
        &self,
        child: &mut Child,
        input: &Input,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Verdict> {
        let run = |child: &mut Child| match (&self.program, input) {
            (Program::Subject(subject), Input::Module(case)) => child.judge(subject, case, timeout),
            (Program::Target(target), Input::Bytes(bytes)) => {
                target.replay(&bytes.0, timeout, stop)
            }
            _ => bail!(
                "{} takes no input of the format {}",
                self.program.name(),
                input.format()
            ),
        };
        Ok(self.steadily(BRIEF, child, stop, run)?.1)
    }
}
