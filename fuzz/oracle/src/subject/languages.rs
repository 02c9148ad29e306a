//! What a subject reads besides SPIR-V: kernels that are spelled as LLVM IR, and users' source files.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use spvtrip_codec::deserialize;
use spvtrip_llvm::{Forms, Pointers, spell};

use super::{Commands, Driver, Subject};
use crate::{Case, Language, Source};

/// The settings of a subject whose `{in}` is LLVM IR.
#[derive(Clone, Debug)]
pub(crate) struct LlvmInput {
    /// Where the definition leaves it open, it is found out once.
    pub(super) pointers: OnceLock<Pointers>,
    /// Those that fuzzing may draw.
    pub(super) forms: Forms,
}

impl Default for LlvmInput {
    fn default() -> Self {
        Self {
            pointers: OnceLock::new(),
            forms: Forms::ALL,
        }
    }
}

/// Where a source file enters a chain of commands.
pub(crate) struct Entrance {
    pub(crate) step: u8,
    /// The argument that the file takes the place of.
    pub(crate) argument: String,
}

impl Commands {
    /// A file that one step writes and a later one reads can be a user's own.
    fn handed_on(&self, language: Language) -> Option<Entrance> {
        let is_file = |it: &&String| it.starts_with("{tmp}/") && Language::of(it) == Some(language);
        let argument = self.templates.iter().flatten().find(is_file)?;
        let steps = (0..).zip(&self.templates);
        let (step, _) = steps.filter(|(_, line)| line.contains(argument)).nth(1)?;
        let argument = argument.clone();
        Some(Entrance { step, argument })
    }

    /// The release of LLVM: the number after the first program's name, or else that in the version.
    fn llvm_release(&self) -> Option<u32> {
        static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\d+)\.\d+").unwrap());
        let suffix = self.templates[0][0].rsplit_once('-');
        (suffix.and_then(|it| it.1.parse().ok()))
            .or_else(|| VERSION.captures(&self.version().ok()?)?[1].parse().ok())
    }
}

impl Subject {
    /// Whether it is given kernels as LLVM IR, and never as SPIR-V.
    pub fn takes_llvm_ir(&self) -> bool {
        self.0.llvm_input.is_some()
    }

    /// The forms that its kernels may be written in.
    pub fn forms(&self) -> Forms {
        self.0
            .llvm_input
            .as_ref()
            .map_or(Forms::NONE, |it| it.forms)
    }

    /// Whether it can be given a source file in this language.
    pub fn reads(&self, language: Language) -> bool {
        match self.driver() {
            Driver::Library(linked) => linked.reads(language),
            Driver::Commands(_) => self.entrance(language).is_some(),
            Driver::Device(_) => false,
        }
    }

    pub(crate) fn entrance(&self, language: Language) -> Option<Entrance> {
        match self.driver() {
            Driver::Library(_) | Driver::Device(_) => None,
            _ if language == Language::LlvmIr && self.takes_llvm_ir() => Some(Entrance {
                step: 0,
                argument: "{in}".to_owned(),
            }),
            Driver::Commands(commands) => commands.handed_on(language),
        }
    }

    /// Whether a refusal in this step is that of a source file's syntax or meaning.
    pub(crate) fn parses(&self, language: Language, step: u8) -> bool {
        match self.entrance(language) {
            Some(entrance) => step == entrance.step,
            None => ["parse", "validate"].contains(&self.step_name(step)),
        }
    }

    /// The source file that it gets for a kernel, or why there is none. `None` if it takes SPIR-V.
    pub fn spelling(&self, case: &Case) -> Option<Result<Source, String>> {
        let (input, Driver::Commands(commands)) = (self.0.llvm_input.as_ref()?, self.driver())
        else {
            return None;
        };
        let of_release = || {
            commands
                .llvm_release()
                .map_or(Pointers::Opaque, Pointers::of_release)
        };
        let text = || -> Result<_, Box<dyn std::error::Error>> {
            let (module, forms) = (deserialize(&case.words)?, Forms::named(case.forms())?);
            Ok(spell(&module, *input.pointers.get_or_init(of_release), forms)?.text)
        };
        Some(text().map_err(|it| it.to_string()).map(|text| Source {
            language: Language::LlvmIr,
            text,
            rules: case.rules.clone(),
        }))
    }

    /// The `llvm-reduce` beside its `llvm-as`. That of another release would write what it cannot read.
    pub fn llvm_reduce(&self) -> Option<PathBuf> {
        let Driver::Commands(commands) = self.driver() else {
            return None;
        };
        let parser = &commands.templates[usize::from(self.entrance(Language::LlvmIr)?.step)][0];
        let (before, after) = parser.rsplit_once("llvm-as")?;
        commands.locate(&format!("{before}llvm-reduce{after}"))
    }
}

/// The target of a module in LLVM IR, as LLVM's own back end names it.
pub(super) fn triple(text: &str) -> String {
    // The triple reaches a command line, so only a plain one is taken from the file.
    static TRIPLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m-u)^\s*target\s+triple\s*=\s*"(spir[\w.-]*)""#).unwrap());
    let own = TRIPLE.captures(text).map(|it| it[1].to_owned());
    match own.as_deref().map(|it| it.split('-').next().unwrap_or(it)) {
        Some("spir") => "spirv32-unknown-unknown".to_owned(),
        Some("spir64") | None => "spirv64-unknown-unknown".to_owned(),
        Some(_) => own.unwrap_or_default(),
    }
}
