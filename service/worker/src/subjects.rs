//! The subjects and fuzz targets that work on this machine, each with its present build.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use spvtrip_oracle::{FuzzTarget, Subject, Verdict};
use spvtrip_protocol::{Build, Input, Offer, abilities};
use strum::VariantArray;

use crate::child::{Child, Setup};
use crate::libfuzzer::Target;
use crate::stop::Stop;

/// How often commands are looked at again, since they can be rebuilt at any time.
const RECHECK: Duration = Duration::from_secs(60);

pub struct LocalSubjects {
    pub(crate) setup: Setup,
    tested: Vec<Tested>,
    checked: Mutex<Instant>,
}

/// A program that findings are filed against.
pub(crate) struct Tested {
    pub(crate) program: Program,
    build: Mutex<Build>,
}

pub enum Program {
    /// It takes modules.
    Subject(Subject),
    /// It takes bytes.
    Target(Target),
}

impl Program {
    fn probe(&self, child: &mut Child, stop: &Stop) -> Result<Build> {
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

impl Tested {
    pub(crate) fn build(&self) -> Build {
        self.build.lock().unwrap().clone()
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

    /// Looks at the program again, unless it is part of this binary, and gives its build.
    pub(crate) fn recheck(&self, child: &mut Child, stop: &Stop) -> Result<Build> {
        if self.subject().is_none_or(Subject::is_command) {
            let build = self.program.probe(child, stop)?;
            *self.build.lock().unwrap() = build;
        }
        Ok(self.build())
    }

    pub(crate) fn run(
        &self,
        child: &mut Child,
        input: &Input,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Verdict> {
        match (&self.program, input) {
            (Program::Subject(subject), Input::Module(case)) => child.judge(subject, case, timeout),
            (Program::Target(target), Input::Bytes(bytes)) => {
                target.replay(&bytes.0, timeout, stop)
            }
            _ => bail!(
                "{} takes no input of the format {}",
                self.build().subject,
                input.format()
            ),
        }
    }
}

impl LocalSubjects {
    pub fn new(setup: &Setup) -> Self {
        Self {
            setup: setup.clone(),
            tested: Vec::new(),
            checked: Mutex::new(Instant::now()),
        }
    }

    /// Adds a program, if it works on a known-good input.
    pub fn add(&mut self, program: Program, child: &mut Child, stop: &Stop) -> Result<()> {
        let name = match &program {
            Program::Subject(subject) => subject.name().to_owned(),
            Program::Target(target) => target.subject_name(),
        };
        if self.get(&name).is_err() {
            let build = Mutex::new(program.probe(child, stop)?);
            self.tested.push(Tested { program, build });
        }
        Ok(())
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Tested> {
        self.tested.iter()
    }

    pub fn names(&self) -> Vec<String> {
        self.all().map(|tested| tested.build().subject).collect()
    }

    pub(crate) fn get(&self, name: &str) -> Result<&Tested> {
        let named = |tested: &&Tested| tested.build.lock().unwrap().subject == name;
        self.all()
            .find(named)
            .with_context(|| format!("{name:?} is not among the subjects here"))
    }

    pub(crate) fn target(&self, name: &str) -> Option<&Tested> {
        self.all().find(
            |tested| matches!(&tested.program, Program::Target(target) if target.name == name),
        )
    }

    pub(crate) fn offer(&self, worker: &str) -> Offer {
        let own = FuzzTarget::VARIANTS
            .iter()
            .filter(|target| self.get(target.subject().name()).is_ok());
        let binaries = self.all().filter_map(|tested| match &tested.program {
            Program::Target(target) => Some(target.name.clone()),
            Program::Subject(_) => None,
        });
        Offer {
            worker: worker.to_owned(),
            builds: self.all().map(Tested::build).collect(),
            targets: own.map(FuzzTarget::to_string).chain(binaries).collect(),
            abilities: abilities(),
        }
    }

    /// Notices new builds, if it is time to look. One job does that for all.
    pub(crate) fn recheck_if_due(&self, child: &mut Child, stop: &Stop) {
        {
            let mut checked = self.checked.lock().unwrap();
            if checked.elapsed() < RECHECK {
                return;
            }
            *checked = Instant::now();
        }
        for tested in self.all() {
            if let Err(error) = tested.recheck(child, stop)
                && !stop.is_raised()
            {
                tracing::warn!("{error:#}");
            }
        }
    }
}
