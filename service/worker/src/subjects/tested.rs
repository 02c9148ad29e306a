//! One program under test, and which build of it is there now.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use spvtrip_oracle::{FileStamp, PassList, Subject, Verdict};
use spvtrip_protocol::{Build, Input};
use spvtrip_smith::Config;

use crate::child::{Child, timeout_of};
use crate::confirm::{Confirmed, confirm};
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
struct Stamp(Vec<FileStamp>);

impl Program {
    /// The name that its findings are filed under.
    pub fn name(&self) -> String {
        match self {
            Self::Subject(subject) => subject.name().to_owned(),
            Self::Target(target) => target.subject_name(),
        }
    }

    /// `loaded` is what its last probe saw it load.
    fn stamp(&self, loaded: &[PathBuf]) -> Stamp {
        let files = match self {
            // It runs as this process does, whatever becomes of the file.
            Self::Subject(subject) if subject.is_linked() => Vec::new(),
            Self::Subject(subject) => subject.files(),
            Self::Target(target) => vec![target.binary.clone()],
        };
        let found = files.iter().chain(loaded).flat_map(fs::metadata);
        Stamp(found.map(|file| (&file).into()).collect())
    }

    /// Its build, and the programs and libraries that it loads.
    pub fn probe(&self, child: &mut Child, stop: &Stop) -> Result<(Build, Vec<PathBuf>)> {
        let (build, loaded) = match self {
            Self::Target(target) => target.probe(stop)?,
            Self::Subject(subject) => {
                let (build, working) = child.probe(subject)?;
                (build, working.loaded)
            }
        };
        let built = build.modified.and_then(|time| time.try_into().ok());
        let configured = match self {
            Self::Subject(subject) => subject.configured().and_then(|time| time.try_into().ok()),
            Self::Target(_) => None,
        };
        let build = Build {
            subject: self.name(),
            version: build.version,
            fingerprint: build.id,
            built: built.unwrap_or(Timestamp::UNIX_EPOCH),
            configured,
        };
        Ok((build, loaded))
    }

    /// Fails if the user's configuration names a pass that it lacks.
    pub fn check_declared_passes(&self, child: &mut Child) -> Result<()> {
        match self {
            Self::Subject(subject) if subject.has_declared_passes() => {
                child.passes(subject).map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// A program that findings are filed against.
pub(crate) struct Tested {
    pub(crate) program: Program,
    /// What to generate for a subject.
    pub(crate) generator: Config,
    state: Mutex<State>,
    confirmations: Mutex<Confirmations>,
    /// The passes of the build with this fingerprint.
    passes: Mutex<Option<(String, Arc<PassList>)>>,
}

/// What running findings again has shown so far.
#[derive(Default)]
struct Confirmations {
    /// The signatures that have repeated, each with the fingerprint of the build.
    steady: HashSet<(String, String)>,
    /// The signatures in which words are masked.
    masks: Vec<String>,
}

#[derive(Clone)]
struct State {
    /// The last one that worked.
    build: Build,
    loaded: Vec<PathBuf>,
    stamp: Stamp,
    /// Why it did not work when it was last tried.
    problem: Option<String>,
    checked: Instant,
}

impl State {
    /// `loaded` is what the program was last seen to load.
    fn probe(
        program: &Program,
        loaded: &[PathBuf],
        child: &mut Child,
        stop: &Stop,
    ) -> Result<Self> {
        let before = program.stamp(loaded);
        let (build, now_loaded) = program.probe(child, stop)?;
        let stamp = match now_loaded == loaded {
            true => before,
            // Half of one build and half of another must not pass for a build.
            false if program.stamp(loaded) != before => Stamp(Vec::new()),
            false => program.stamp(&now_loaded),
        };
        Ok(Self {
            build,
            loaded: now_loaded,
            stamp,
            problem: None,
            checked: Instant::now(),
        })
    }

    fn is_current(&self, program: &Program) -> bool {
        self.stamp == program.stamp(&self.loaded)
    }
}

impl Tested {
    pub(super) fn new(program: Program, child: &mut Child, stop: &Stop) -> Result<Self> {
        let state = State::probe(&program, &[], child, stop)?;
        program.check_declared_passes(child)?;
        Ok(Self {
            generator: match &program {
                Program::Subject(subject) => child.supported(subject)?,
                Program::Target(_) => Config::default(),
            },
            state: Mutex::new(state),
            confirmations: Mutex::default(),
            passes: Mutex::default(),
            program,
        })
    }

    fn state(&self) -> State {
        self.state.lock().unwrap().clone()
    }

    pub(crate) fn build(&self) -> Build {
        self.state().build
    }

    /// The present build's passes. Trying them takes seconds for some, so that waits until they are needed.
    pub(crate) fn passes(
        &self,
        patience: Duration,
        child: &mut Child,
        stop: &Stop,
    ) -> Result<Arc<PassList>> {
        let Some(subject) = self.subject().filter(|it| it.has_passes()) else {
            return Ok(Arc::default());
        };
        let known = self.passes.lock().unwrap().clone();
        if let Some((_, list)) = known.filter(|(build, _)| *build == self.build().fingerprint) {
            return Ok(list);
        }
        let (build, list) = self.steadily(patience, child, stop, |child| child.passes(subject))?;
        let list = Arc::new(list);
        *self.passes.lock().unwrap() = Some((build.fingerprint, list.clone()));
        Ok(list)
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
        match &self.program {
            Program::Subject(subject) => timeout_of(subject, input),
            Program::Target(target) => target.timeout,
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
            || state.problem.is_none() && !state.is_current(&self.program)
    }

    /// Tries the program again, unless it is part of this binary, and gives its build.
    pub(crate) fn recheck(&self, child: &mut Child, stop: &Stop) -> Result<Build> {
        if self.subject().is_some_and(Subject::is_linked) {
            return Ok(self.build());
        }
        let last = self.state();
        let stamp = self.program.stamp(&last.loaded);
        let has_settled = stamp == last.stamp || {
            // It may have loaded the driver that was there before.
            child.restart();
            stop.wait(SETTLE);
            stamp == self.program.stamp(&last.loaded)
        };
        let probed = State::probe(&self.program, &last.loaded, child, stop).and_then(|state| {
            ensure!(has_settled, "{} keeps changing", self.program.name());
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
            state if state.problem.is_none() && state.is_current(&self.program) => Ok(state.build),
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
                self.current(child, stop)?;
                let state = self.state();
                let result = work(child)?;
                if state.is_current(&self.program) || repeats == 3 {
                    return Ok((state.build, result));
                }
                repeats += 1;
            }
        })
    }

    fn run_once(
        &self,
        child: &mut Child,
        input: &Input,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Verdict> {
        match (&self.program, input) {
            (Program::Subject(subject), _) => child.judge(subject, input, timeout),
            (Program::Target(target), Input::Bytes(bytes)) => {
                target.replay(&bytes.0, timeout, stop)
            }
            _ => bail!(
                "{} takes no input of the format {}",
                self.program.name(),
                input.format()
            ),
        }
    }

    pub(crate) fn run(
        &self,
        child: &mut Child,
        input: &Input,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Verdict> {
        Ok(self.run_on_build(child, input, timeout, stop)?.1)
    }

    /// As [`Self::run`], and gives the build that ran.
    pub(crate) fn run_on_build(
        &self,
        child: &mut Child,
        input: &Input,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<(Build, Verdict)> {
        self.steadily(BRIEF, child, stop, |child| {
            self.run_once(child, input, timeout, stop)
        })
    }

    /// Runs an input, and again if it fails. Also gives the build that ran.
    pub(crate) fn judge(
        &self,
        child: &mut Child,
        input: &Input,
        stop: &Stop,
    ) -> Result<(Build, Confirmed)> {
        match self.run_on_build(child, input, self.timeout(input), stop)? {
            (_, first) if first.is_finding() => self.confirm(first, input, BRIEF, child, stop),
            (build, verdict) => Ok((build, verdict.into())),
        }
    }

    /// Whether a finding with this signature has happened twice on the build. That says nothing of
    /// the next one on a device, which keeps state between modules and is shared with other processes.
    pub(crate) fn has_confirmed(&self, build: &Build, signature: &str) -> bool {
        if matches!(&self.program, Program::Subject(subject) if subject.is_device()) {
            return false;
        }
        let key = (build.fingerprint.clone(), signature.to_owned());
        self.confirmations.lock().unwrap().steady.contains(&key)
    }

    /// Runs a finding's input again in a new process, and gives the build that did. The program first
    /// has `patience` to get through a known-good input, since trouble that fails every input repeats too.
    pub(crate) fn confirm(
        &self,
        first: Verdict,
        input: &Input,
        patience: Duration,
        child: &mut Child,
        stop: &Stop,
    ) -> Result<(Build, Confirmed)> {
        child.restart();
        persist(patience, stop, || self.recheck(child, stop))?;
        let masks = self.confirmations.lock().unwrap().masks.clone();
        let (build, confirmed) = self.steadily(patience, child, stop, |child| {
            let run = &mut || self.run_once(child, input, self.timeout(input), stop);
            confirm(first.clone(), &masks, run)?.if_steady_against_base(self.subject(), run)
        })?;

        let (verdict, known) = (&confirmed.verdict, &mut *self.confirmations.lock().unwrap());
        if verdict.notes.masked.is_some() && !known.masks.contains(&verdict.signature) {
            known.masks.push(verdict.signature.clone());
        } else if verdict.is_finding() {
            known
                .steady
                .insert((build.fingerprint.clone(), verdict.signature.clone()));
        }
        Ok((build, confirmed))
    }
}
