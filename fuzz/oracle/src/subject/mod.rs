//! The programs under test: libraries that this crate links, drivers that it loads, and commands that TOML describes.

mod command;
mod definition;
mod description;
mod device;
mod failure;
mod languages;
mod library;
mod passes;
mod presets;
mod registry;
mod route;
mod steps;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use regex::RegexSet;
use spvtrip_smith::Config;

pub(crate) use self::command::Commands;
pub(crate) use self::device::{DeviceChoice, job_of};
pub(crate) use self::failure::Failure;
use self::languages::LlvmInput;
pub use self::library::Refusal;
pub(crate) use self::library::{NoAnswer, Standalone, reads_back};
pub(crate) use self::passes::{Pass, Passes};
pub use self::registry::{ConfigError, Subjects};
pub(crate) use self::route::{Intermediate, Route};
pub(crate) use self::steps::{Paths, Piece, Steps};
use crate::execute::{Results, Semantics};
use crate::process::Limits;
use crate::{Case, Keeps, LoaderTrace, Settings, SetupError, Source, TargetEnv, Verdict};

/// A step gets its time limit once more for every so many words of the module (256 KiB).
const WORDS_PER_TIMEOUT: usize = 1 << 16;

/// The name of the step in which a subject that is given LLVM IR reads its own output.
const READ_BACK: &str = "read";

/// Stands for a step while spvtrip's own code runs in the middle of a trip.
pub(crate) const BETWEEN_STEPS: u8 = u8::MAX;

/// The address space that a process which runs linked subjects should have.
pub const LIBRARY_MEMORY_MIB: u64 = 4096;

/// A program under test. Cheap to clone.
#[derive(Clone)]
pub struct Subject(Arc<Parts>, Option<Arc<Comparison>>);

/// What makes a subject one that is held against a base.
struct Comparison {
    /// `BASE..SUBJECT`, which in git too is what the second has and the first has not.
    name: String,
    base: Subject,
}

struct Parts {
    name: String,
    keeps: Keeps,
    step_names: Vec<String>,
    /// The names of the steps that are not under test.
    scaffold: Vec<String>,
    passes: Passes,
    /// It goes through LLVM, whose poison is wider than SPIR-V's undefined values.
    poison: bool,
    /// For each step, the words in which it says "I don't support this".
    unsupported: Vec<RegexSet>,
    /// What is valid for Vulkan going in must be so coming out.
    keeps_vulkan: bool,
    limits: Limits,
    input: Input,
    llvm_input: Option<LlvmInput>,
    generator: Config,
    second_trip: bool,
    install_hint: Option<String>,
    tracker: Option<String>,
    driver: Driver,
}

impl Parts {
    /// Those of a subject that runs in this process, in one step.
    fn in_process(name: &str, keeps: Keeps, driver: Driver) -> Self {
        Self {
            name: name.to_owned(),
            keeps,
            step_names: vec!["run".to_owned()],
            scaffold: Vec::new(),
            passes: Passes::default(),
            poison: false,
            unsupported: Vec::new(),
            keeps_vulkan: true,
            limits: Limits::default(),
            input: Input::Valid,
            llvm_input: None,
            generator: Config::default(),
            second_trip: true,
            tracker: None,
            install_hint: None,
            driver,
        }
    }
}

/// The input on which a subject can be judged.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Valid,
    /// It is a validator, and must also refuse what breaks a rule.
    ValidOrBroken,
    /// It must end well whatever the words.
    Anything,
}

pub(crate) enum Driver {
    Library(library::Linked),
    Commands(Commands),
    Device(DeviceChoice),
}

/// What a subject gives back when it gets through a case.
pub(crate) enum Answer {
    Module(Vec<u32>),
    /// It ran these of the module's entry points.
    Buffers(Vec<Results>),
    /// Only that it ended well.
    Ended,
}

impl Subject {
    fn new(parts: Parts) -> Self {
        Self(Arc::new(parts), None)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.1.as_ref().map_or(&self.0.name, |it| &it.name)
    }

    /// This subject under the name `BASE..SUBJECT`. [`judge`](crate::judge) still runs it alone, since
    /// either may end the process: the caller judges the base too, for [`held_against`](crate::held_against).
    pub fn against(&self, base: &Self) -> Self {
        let (name, base) = (format!("{}..{}", base.0.name, self.0.name), base.alone());
        Self(self.0.clone(), Some(Arc::new(Comparison { name, base })))
    }

    /// The two halves of a name that [`Self::against`] has made: the base's and the subject's.
    pub fn split_name(name: &str) -> Option<(&str, &str)> {
        name.split_once("..").filter(|it| !it.1.contains(".."))
    }

    /// The subject that it is held against.
    pub fn base(&self) -> Option<&Self> {
        self.1.as_ref().map(|it| &it.base)
    }

    /// This subject without its base.
    pub fn alone(&self) -> Self {
        Self(self.0.clone(), None)
    }

    /// What its output is compared for.
    pub fn keeps(&self) -> Keeps {
        self.0.keeps
    }

    /// How long one step may take on a small module.
    pub fn timeout(&self) -> Duration {
        self.0.limits.time
    }

    /// How long one step may take on this case. [`judge`](crate::judge) enforces it for commands,
    /// and cannot for libraries.
    pub fn timeout_for(&self, case: &Case) -> Duration {
        self.timeout_for_words(case.words.len())
    }

    /// As [`Self::timeout_for`], for a source file.
    pub fn timeout_for_source(&self, source: &Source) -> Duration {
        self.timeout_for_words(source.text.len() / 4)
    }

    fn timeout_for_words(&self, words: usize) -> Duration {
        (self.timeout()).saturating_mul(1 + (words / WORDS_PER_TIMEOUT) as u32)
    }

    /// Whether it runs as other processes, and not inside this one.
    pub fn is_command(&self) -> bool {
        matches!(self.0.driver, Driver::Commands(_))
    }

    /// Whether it or its base [is a command](Self::is_command).
    pub fn has_commands(&self) -> bool {
        self.is_command() || self.base().is_some_and(Self::is_command)
    }

    /// Whether it is a driver, which runs inside this process and may be driving a screen.
    pub fn is_device(&self) -> bool {
        matches!(self.0.driver, Driver::Device(_))
    }

    /// Whether it is part of this binary, and so has one build only.
    pub fn is_linked(&self) -> bool {
        matches!(self.0.driver, Driver::Library(_)) && self.base().is_none_or(Self::is_linked)
    }

    /// [`Self::generator`], less what a device says that it lacks. This opens the device.
    pub fn supported(&self) -> Result<Config, SetupError> {
        match &self.0.driver {
            Driver::Device(device) => device.narrow(self.generator()),
            _ => Ok(self.generator()),
        }
    }

    /// Whether it must refuse invalid modules, so that cases with a broken rule are worth sending.
    pub fn is_validator(&self) -> bool {
        self.0.input == Input::ValidOrBroken
    }

    /// What to generate for it: its profile, less the features that its definition rules out.
    pub fn generator(&self) -> Config {
        self.0.generator
    }

    pub(crate) fn takes_anything(&self) -> bool {
        self.0.input == Input::Anything
    }

    /// How to get it, for a preset.
    pub fn install_hint(&self) -> Option<&str> {
        self.0.install_hint.as_deref()
    }

    /// The address of the list of issues in which its bugs are filed.
    pub fn tracker(&self) -> Option<&str> {
        self.0.tracker.as_deref()
    }

    pub(crate) fn driver(&self) -> &Driver {
        &self.0.driver
    }

    pub(crate) fn step_name(&self, step: u8) -> &str {
        let other = if self.takes_llvm_ir() {
            READ_BACK
        } else {
            "run"
        };
        let name = self.0.step_names.get(usize::from(step));
        name.map_or(other, String::as_str)
    }

    /// The environment in which what it made of a case must be valid.
    pub(crate) fn output_env(&self, case: &Case, output: &[u32]) -> TargetEnv {
        match case.rules.env {
            env if env.is_vulkan() && !self.0.keeps_vulkan => TargetEnv::of(output),
            env => env.at_version_of(output),
        }
    }

    /// Whether it is told the validator's options of a case.
    pub(crate) fn takes_options(&self) -> bool {
        let is_it = |word: &str| word.contains("{options}");
        match &self.0.driver {
            Driver::Commands(commands) => commands.templates.iter().flatten().any(|it| is_it(it)),
            Driver::Library(linked) => match linked.standalone {
                Standalone::Commands(lines) => lines.concat().into_iter().any(is_it),
                Standalone::Check(line) => line.iter().copied().any(is_it),
                Standalone::Crate { .. } | Standalone::Unknown => false,
            },
            Driver::Device(_) => true,
        }
    }

    /// The most memory that it may take.
    pub(crate) fn memory_limit_mib(&self) -> u64 {
        match self.is_command() {
            true => self.0.limits.memory_mib,
            false => LIBRARY_MEMORY_MIB,
        }
    }

    /// A second trip through a drawn pipeline would only be a longer pipeline.
    pub(crate) fn takes_second_trip(&self, case: &Case) -> bool {
        let can_read = match self.driver() {
            Driver::Commands(it) => !self.takes_llvm_ir() || it.read_back.is_some(),
            Driver::Library(_) | Driver::Device(_) => true,
        };
        can_read && self.0.second_trip && !(self.has_passes() && case.rules.passes.is_some())
    }

    /// The indexes of its steps.
    pub(crate) fn steps(&self) -> std::ops::Range<u8> {
        0..self.0.step_names.len() as u8
    }

    /// The index of the step in which a finding showed, or one past the last for a check of the output.
    /// `None` on the second trip.
    pub fn step_of(&self, finding: &Verdict) -> Option<u8> {
        let own = self.steps().rfind(|&it| self.step_name(it) == finding.step);
        (!finding.notes.second_trip).then(|| own.unwrap_or(self.steps().end))
    }

    pub(crate) fn is_scaffold(&self, step: u8) -> bool {
        self.0.scaffold.iter().any(|it| it == self.step_name(step))
    }

    /// The step that a finding comes from, where that is known and there are several steps or passes
    /// to choose among.
    pub fn guilty_step<'a>(&'a self, verdict: &'a Verdict) -> Option<&'a str> {
        let names = &self.0.step_names;
        let failed = verdict.step.trim_end_matches(" again");
        let is_own = |name: &&String| *name == failed || names.len() == 1;
        let own = names
            .iter()
            .find(is_own)
            .filter(|_| names.len() > 1 || self.has_passes());
        verdict
            .notes
            .guilty_step
            .as_ref()
            .or(own)
            .map(String::as_str)
    }

    /// How its input and output are run.
    pub(crate) fn semantics(&self, case: &Case) -> Semantics {
        Semantics {
            no_client_api: !case.rules.env.has_client(),
            poison: self.0.poison || self.takes_llvm_ir(),
            renames_entry_point: self.keeps() == Keeps::Values,
        }
    }

    /// The command lines that these templates give for a case.
    pub(crate) fn lines<Word: AsRef<str>>(
        &self,
        templates: &[impl AsRef<[Word]>],
        case: &Case,
    ) -> Steps<'static> {
        Steps::of(
            templates,
            case,
            &self.0.passes.arguments(self.pipeline(case)),
            "",
        )
    }

    /// Whether its trip ends with a stricter comparison than the one that its `keeps` asks for.
    pub(crate) fn compares_itself(&self) -> bool {
        matches!(&self.0.driver, Driver::Library(linked) if linked.compares_itself)
    }

    /// Runs every step on a case.
    pub(crate) fn trip(
        &self,
        case: &Case,
        settings: &Settings,
        enter: &mut dyn FnMut(u8),
    ) -> Result<Result<Answer, Failure>, SetupError> {
        self.routed_trip(case, settings, &mut Route::default(), enter)
    }

    /// As [`Self::trip`], along a route.
    pub(crate) fn routed_trip(
        &self,
        case: &Case,
        settings: &Settings,
        route: &mut Route,
        enter: &mut dyn FnMut(u8),
    ) -> Result<Result<Answer, Failure>, SetupError> {
        if route.source.is_none() {
            match self.spelling(case).transpose() {
                Ok(spelled) => route.source = spelled,
                Err(reason) => return Ok(Err(Failure::unspelled(reason))),
            }
        }
        match (&self.0.driver, &route.source) {
            (Driver::Library(linked), source) => {
                Ok(linked.trip(self, case, source.as_ref(), enter))
            }
            (Driver::Device(device), _) => device.trip(case, enter),
            (Driver::Commands(commands), source) => {
                let mut steps = commands.steps(self, case, source.as_ref());
                let environment = [steps.environment, &route.environment].concat();
                steps.environment = &environment;
                command::trip(self, &steps, case, settings, route, enter)
            }
        }
    }

    /// Has it read its own output.
    pub(crate) fn second_trip(
        &self,
        output: &Case,
        settings: &Settings,
        enter: &mut dyn FnMut(u8),
    ) -> Result<Result<Answer, Failure>, SetupError> {
        let Driver::Commands(commands) = &self.0.driver else {
            return self.trip(output, settings, enter);
        };
        let steps = commands.second_steps(self, output);
        command::trip(self, &steps, output, settings, &mut Route::default(), enter)
    }

    /// Why each of a command's steps starts plainly, as far as the trips so far have shown.
    pub(crate) fn fork_obstacles(&self) -> Vec<Option<&'static str>> {
        match &self.0.driver {
            Driver::Library(_) | Driver::Device(_) => Vec::new(),
            Driver::Commands(commands) => commands.obstacles(self.0.limits),
        }
    }

    fn limits(&self, case: &Case, timeout: Option<Duration>) -> Limits {
        Limits {
            time: timeout.unwrap_or_else(|| self.timeout_for(case)),
            ..self.0.limits
        }
    }

    /// As [`Self::trip`], and notes what a command loads.
    pub(crate) fn traced_trip(
        &self,
        case: &Case,
        trace: &LoaderTrace<'_>,
    ) -> Result<Result<Answer, Failure>, SetupError> {
        let mut route = Route::default();
        route.environment = trace.environment().to_vec();
        self.routed_trip(case, &Settings::default(), &mut route, &mut |_| {})
    }

    /// The file of a program or a library that one of its steps named, if that is still there.
    pub(crate) fn locate(&self, name: &str) -> Option<PathBuf> {
        match &self.0.driver {
            Driver::Library(_) | Driver::Device(_) => None,
            Driver::Commands(commands) => commands.locate(name),
        }
    }

    /// Whether the program of each of its steps is there.
    fn has_programs(&self) -> bool {
        match &self.0.driver {
            Driver::Library(_) | Driver::Device(_) => true,
            Driver::Commands(it) => it
                .templates
                .iter()
                .all(|step| it.locate(&step[0]).is_some()),
        }
    }

    /// The programs and scripts that its steps and its base's name, as far as they exist now.
    pub fn files(&self) -> Vec<PathBuf> {
        let own = match &self.0.driver {
            Driver::Library(linked) => linked.files(),
            Driver::Commands(commands) => commands.files(),
            Driver::Device(_) => Vec::new(),
        };
        [own, self.base().map(Self::files).unwrap_or_default()].concat()
    }

    pub(crate) fn version(&self) -> Result<String, SetupError> {
        match &self.0.driver {
            Driver::Library(linked) => Ok(linked.version.clone()),
            Driver::Commands(commands) => commands.version(),
            Driver::Device(device) => device.version(),
        }
    }

    /// When the file that defines it was modified.
    pub fn configured(&self) -> Option<SystemTime> {
        match &self.0.driver {
            Driver::Library(_) | Driver::Device(_) => None,
            Driver::Commands(commands) => commands.configured,
        }
    }

    /// Its commands and their environment, which are part of a build.
    pub(crate) fn settings_text(&self) -> String {
        let own = match &self.0.driver {
            Driver::Library(_) | Driver::Device(_) => String::new(),
            Driver::Commands(it) => format!("{:?} {:?}", it.templates, it.environment),
        };
        own + &self.base().map(Self::settings_text).unwrap_or_default()
    }
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Subject").field(&self.name()).finish()
    }
}
