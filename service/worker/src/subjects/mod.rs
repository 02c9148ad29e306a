//! The subjects and fuzz targets that are set up on this machine.

mod confirmer;
mod tested;

use std::mem::discriminant;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use spvtrip_oracle::{FuzzTarget, Keeps, Subject, Subjects};
use spvtrip_protocol::{Build, Offer, abilities, check_name};
use strum::VariantArray;

pub(crate) use self::confirmer::Confirmer;
pub use self::tested::Program;
pub(crate) use self::tested::Tested;
use crate::child::{Child, Setup};
use crate::stop::Stop;

/// How often the programs' files are looked at, since they can be rebuilt at any time.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct LocalSubjects {
    setup: Setup,
    tested: Vec<Tested>,
    /// The programs that have never worked, and why.
    broken: Vec<(Program, String)>,
    looked: Mutex<Instant>,
}

impl LocalSubjects {
    pub fn new(setup: &Setup) -> Self {
        Self {
            setup: setup.clone(),
            tested: Vec::new(),
            broken: Vec::new(),
            looked: Mutex::new(Instant::now()),
        }
    }

    /// Adds a program, which must work on a known-good input.
    pub fn add(&mut self, program: &Program, child: &mut Child, stop: &Stop) -> Result<()> {
        let name = program.name();
        check_name("the name of a subject or fuzz target", &name).map_err(anyhow::Error::msg)?;
        if let Ok(namesake) = self.get(&name) {
            ensure!(
                discriminant(&namesake.program) == discriminant(program),
                "a subject and a fuzz target are both called {name}; give the target another name in [targets]"
            );
            return Ok(());
        }
        self.broken.retain(|(other, _)| other.name() != name);
        let tested = Tested::new(program.clone(), child, stop)
            .inspect_err(|error| self.broken.push((program.clone(), format!("{error:#}"))))?;
        self.tested.push(tested);
        Ok(())
    }

    pub fn child(&self, stop: &Stop) -> Child {
        Child::new(&self.setup, stop)
    }

    /// Whether a program that could not be added works now.
    pub fn is_any_repaired(&self, child: &mut Child, stop: &Stop) -> bool {
        self.broken.iter().any(|(program, _)| {
            program.probe(child, stop).is_ok() && program.check_declared_passes(child).is_ok()
        })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Tested> {
        self.tested.iter()
    }

    pub fn names(&self) -> Vec<String> {
        self.all().map(|tested| tested.program.name()).collect()
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The build of a program that was last seen to work.
    pub fn build(&self, name: &str) -> Result<Build> {
        Ok(self.get(name)?.build())
    }

    /// What a subject's output is compared for. A fuzz target has no such thing.
    pub fn keeps(&self, name: &str) -> Option<Keeps> {
        Some(self.get(name).ok()?.subject()?.keeps())
    }

    /// Whether the subject of this name can be given a source file in a language.
    pub fn reads(&self, name: &str, language: spvtrip_oracle::Language) -> bool {
        let subject = self.get(name).ok().and_then(Tested::subject);
        subject.is_some_and(|it| it.reads(language))
    }

    pub(crate) fn get(&self, name: &str) -> Result<&Tested> {
        let found = self.all().find(|tested| tested.program.name() == name);
        found.with_context(|| format!("{name:?} is not among the subjects here"))
    }

    pub(crate) fn target(&self, name: &str) -> Option<&Tested> {
        self.all().find(
            |tested| matches!(&tested.program, Program::Target(target) if target.name == name),
        )
    }

    /// Offers what works now.
    pub(crate) fn offer(&self, worker: &str) -> Offer {
        let working: Vec<_> = self
            .all()
            .filter(|tested| tested.problem().is_none())
            .collect();
        let own = FuzzTarget::VARIANTS
            .iter()
            .filter(|target| self.get(target.subject().name()).is_ok());
        let binaries = working.iter().filter_map(|tested| match &tested.program {
            Program::Target(target) => Some(target.name.clone()),
            Program::Subject(_) => None,
        });
        let listed = working
            .iter()
            .filter_map(|tested| tested.subject())
            .filter(|it| is_listed(it));
        let stopped = self
            .all()
            .filter_map(|tested| Some((tested.program.name(), tested.problem()?)));
        let never = self
            .broken
            .iter()
            .map(|(program, problem)| (program.name(), problem.clone()));
        Offer {
            worker: worker.to_owned(),
            builds: working.iter().map(|tested| tested.build()).collect(),
            targets: own.map(FuzzTarget::to_string).chain(binaries).collect(),
            abilities: abilities(),
            id: None,
            subjects: Some(listed.map(|subject| subject.name().to_owned()).collect()),
            broken: stopped.chain(never).collect(),
            no_placing: Vec::new(),
            no_shrinking: false,
            only_deciding: false,
        }
    }

    /// Notices new builds and repairs, if it is time to look. One job does that for all.
    pub(crate) fn recheck_if_due(&self, child: &mut Child, stop: &Stop) {
        let Some(mut looked) = self
            .looked
            .try_lock()
            .ok()
            .filter(|it| it.elapsed() > LOOK_EVERY)
        else {
            return;
        };
        for tested in self.all().filter(|tested| tested.is_due()) {
            let worked = tested.problem().is_none();
            if let Err(error) = tested.recheck(child, stop)
                && worked
                && !stop.is_raised()
            {
                tracing::warn!("{error:#}");
            }
        }
        *looked = Instant::now();
    }
}

/// Some linked subjects exist only for a fuzz target.
fn is_listed(subject: &Subject) -> bool {
    static BUILT_IN: LazyLock<Vec<Subject>> = LazyLock::new(Subjects::built_in);
    !subject.is_linked()
        || BUILT_IN
            .iter()
            .any(|listed| listed.name() == subject.name())
}
