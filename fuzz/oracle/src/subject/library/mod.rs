//! The subjects that run inside this process. Each is one file with a [`Library`] in it.

mod codec;
mod naga;
mod rspirv;
mod spirt;
mod spirv_asm;
mod spirv_opt;
mod spirv_val;

use std::path::PathBuf;

use regex::RegexSet;
use spvtrip_smith::{Config, Profile};

pub(crate) use self::codec::reads_back;
use super::{Answer, Driver, Failure, Input, Parts, Passes, Subject};
use crate::execute::{Buffers, Inputs, Launches, Results};
use crate::{Case, Keeps, Language, Log, Source, VerdictKind, panics};

const BUILT_IN: [&Library; 6] = [
    &codec::CODEC,
    &rspirv::RSPIRV,
    &spirt::SPIRT,
    &naga::NAGA,
    &spirv_opt::SPIRV_OPT,
    &spirv_asm::SPIRV_ASM,
];

/// These are listed, and run only when named. Each would find a built-in subject's bugs again.
const ON_REQUEST: [&Library; 1] = [&naga::NAGA_WGSL];

/// Subjects that are found by name, but take no part in a run unless asked for.
const FOR_FUZZ_TARGETS: [&Library; 2] = [&codec::DECODE, &spirv_val::SPIRV_VAL];

/// Why a library gave no module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Refusal {
    /// It does not support something in the module, which is no bug.
    Unsupported(String),
    /// Any other error. For a valid module that is a bug.
    Error(String),
    /// It saw for itself that it lost something; the first line of the text says what.
    Changed(String),
}

/// A [`Refusal`] whose log may have notes.
pub(crate) enum NoAnswer {
    Unsupported(Log),
    Error(Log),
    Changed(Log),
}

impl From<Refusal> for NoAnswer {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unsupported(text) => Self::Unsupported(text.into()),
            Refusal::Error(text) => Self::Error(text.into()),
            Refusal::Changed(text) => Self::Changed(text.into()),
        }
    }
}

/// Called with the name of each step before it starts.
type Step<'a> = &'a mut dyn FnMut(&str);
type Trip = dyn Fn(&Case, Step) -> Result<Answer, NoAnswer> + Send + Sync;
type Runner = dyn Fn(&[u32], &str, &Inputs) -> Result<Buffers, Refusal> + Send + Sync;

enum Function {
    Trip(Box<Trip>),
    Runner(Box<Runner>),
}

struct Library {
    name: &'static str,
    version: fn() -> String,
    keeps: Keeps,
    /// The modules that it is meant for.
    profile: Profile,
    steps: &'static [&'static str],
    trip: fn(&Case, Step) -> Result<Answer, NoAnswer>,
    /// For each of the first steps, the words in which an error, its noted cause or a panic says
    /// "I don't support this".
    unsupported: &'static [&'static [&'static str]],
    input: Input,
    /// The trip itself reads the output again and compares it, more strictly than `keeps` would.
    compares_itself: bool,
    standalone: Standalone,
    tracker: Option<&'static str>,
}

/// How a library compiles a source file. It refuses a faulty one in the step `parse` or `validate`.
pub(crate) struct Compiler {
    language: Language,
    compile: fn(&str, Step) -> Result<Answer, NoAnswer>,
    /// The dependency, and the source of the very `compile` function that runs here.
    pub(crate) standalone: (&'static str, &'static str),
}

/// How to make a library's trip without spvtrip.
#[derive(Clone, Copy)]
pub(crate) enum Standalone {
    /// A line of `[dependencies]`, and the source of the very `trip` function that runs here.
    Crate {
        dependency: &'static str,
        source: &'static str,
    },
    /// Command lines that do the same.
    Commands(&'static [&'static [&'static str]]),
    /// A command line that fails on the bug and has no output to check.
    Check(&'static [&'static str]),
    /// The caller's own function, which only they can call.
    Unknown,
}

/// A library as a subject's driver.
pub(crate) struct Linked {
    function: Function,
    pub(super) version: String,
    pub(super) compares_itself: bool,
    pub(crate) standalone: Standalone,
    pub(crate) compiler: Option<&'static Compiler>,
}

pub(super) fn built_in() -> Vec<Subject> {
    BUILT_IN.iter().map(|library| library.subject()).collect()
}

pub(super) fn listed() -> Vec<Subject> {
    let listed = BUILT_IN.into_iter().chain(ON_REQUEST);
    listed.map(Library::subject).collect()
}

pub(super) fn is_named(name: &str) -> bool {
    find(name).is_some()
}

pub(super) fn named(name: &str) -> Option<Subject> {
    find(name).map(Library::subject)
}

fn find(name: &str) -> Option<&'static Library> {
    let mut all = BUILT_IN
        .into_iter()
        .chain(ON_REQUEST)
        .chain(FOR_FUZZ_TARGETS);
    all.find(|library| library.name == name)
}

impl Library {
    fn subject(&self) -> Subject {
        let wordings =
            |&patterns| RegexSet::new(patterns).expect("the built-in patterns are valid");
        let (passes, unsupported) = match self.name == spirv_opt::SPIRV_OPT.name {
            true => spirv_opt::passes_and_wordings(),
            false => (
                Passes::default(),
                self.unsupported.iter().map(wordings).collect(),
            ),
        };
        let driver = Driver::Library(Linked {
            function: Function::Trip(Box::new(self.trip)),
            version: (self.version)(),
            compares_itself: self.compares_itself,
            standalone: self.standalone,
            compiler: [naga::NAGA.name, naga::NAGA_WGSL.name]
                .contains(&self.name)
                .then_some(&naga::FROM_WGSL),
        });
        Subject::new(Parts {
            step_names: self.steps.iter().map(|&step| step.to_owned()).collect(),
            passes,
            unsupported,
            input: self.input,
            generator: Config::new(self.profile),
            second_trip: !self.compares_itself,
            tracker: self.tracker.map(str::to_owned),
            ..Parts::in_process(self.name, self.keeps, driver)
        })
    }
}

impl Subject {
    /// A subject that is a function of yours, from a module's words to what it makes of them.
    pub fn from_fn(
        name: &str,
        keeps: Keeps,
        trip: impl Fn(&[u32]) -> Result<Vec<u32>, Refusal> + Send + Sync + 'static,
    ) -> Self {
        Self::of_function(
            name,
            keeps,
            Function::Trip(Box::new(move |case, step| {
                step("run");
                Ok(Answer::Module(trip(&case.words)?))
            })),
        )
    }

    /// A subject that runs modules. From a module's words, an entry point's name and what a run
    /// starts from, the function gives the buffers and outputs that one workgroup, vertex or fragment leaves.
    pub fn from_runner(
        name: &str,
        run: impl Fn(&[u32], &str, &Inputs) -> Result<Buffers, Refusal> + Send + Sync + 'static,
    ) -> Self {
        Self::of_function(name, Keeps::Behaviour, Function::Runner(Box::new(run)))
    }

    fn of_function(name: &str, keeps: Keeps, function: Function) -> Self {
        let driver = Driver::Library(Linked {
            function,
            version: String::new(),
            compares_itself: false,
            standalone: Standalone::Unknown,
            compiler: None,
        });
        Self::new(Parts::in_process(name, keeps, driver))
    }
}

impl Linked {
    pub(super) fn reads(&self, language: Language) -> bool {
        self.compiler.is_some_and(|it| it.language == language)
    }

    pub(super) fn trip(
        &self,
        subject: &Subject,
        case: &Case,
        source: Option<&Source>,
        enter: &mut dyn FnMut(u8),
    ) -> Result<Answer, Failure> {
        let mut step = 0;
        let mut start = |name: &str| {
            let index = subject.0.step_names.iter().position(|known| known == name);
            step = index.expect("a library lists its steps") as u8;
            enter(step);
        };
        let result = match &self.function {
            _ if let Some((compiler, source)) = self.compiler.zip(source) => {
                panics::catch(|| (compiler.compile)(&source.text, &mut start))
            }
            Function::Trip(trip) if subject.has_passes() => {
                let case = case.with_passes(subject.pipeline(case));
                panics::catch(|| trip(&case, &mut start))
            }
            Function::Trip(trip) => panics::catch(|| trip(case, &mut start)),
            Function::Runner(run) => {
                // The interpreter goes first, so that a fault of its own is not the subject's.
                let module = spvtrip_codec::deserialize(&case.words).ok();
                let entries = module
                    .iter()
                    .flat_map(|module| module.entry_points.iter().map(move |it| (module, it)));
                let launches = Vec::from_iter(entries.map(|(module, entry)| {
                    Launches::for_device(module, entry, Default::default())
                }));
                panics::catch(|| {
                    start("run");
                    let results = launches.into_iter().enumerate().map(|(entry, launches)| {
                        let left = launches
                            .all
                            .iter()
                            .map(|it| run(&case.words, &it.entry, &it.inputs));
                        Ok(Results {
                            entry,
                            left: left.collect::<Result<_, _>>()?,
                            launches,
                        })
                    });
                    results.collect::<Result<_, _>>().map(Answer::Buffers)
                })
            }
        };
        let (kind, log) = match result {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(NoAnswer::Unsupported(log))) => (VerdictKind::Unsupported, log),
            Ok(Err(NoAnswer::Error(log))) => {
                let mut cause = log.notes().cause.iter();
                match cause.any(|cause| subject.declines(step, cause)) {
                    true => (VerdictKind::Unsupported, log),
                    false => (subject.refusal_or_decline(step, log.said()), log),
                }
            }
            Ok(Err(NoAnswer::Changed(log))) => (VerdictKind::Changed, log),
            Err(panic) => (subject.crash_or_decline(step, &panic), panic.into()),
        };
        Err(Failure { kind, step, log })
    }

    /// Our own code changes without a new version, so its build is this executable.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let is_ours = self.compares_itself || matches!(self.standalone, Standalone::Unknown);
        std::env::current_exe()
            .into_iter()
            .filter(|_| is_ours)
            .collect()
    }
}

/// An error and each of its causes, on one line.
fn chain(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let mut messages: Vec<String> = causes.map(ToString::to_string).collect();
    messages.dedup();
    messages.join(": ")
}
