//! A subject's table in TOML, and the mistakes that can be made in one.

mod built_in;
mod llvm_input;
mod passes;

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::description::Description;
use super::passes::Declaration;
use super::steps::{PLACEHOLDER, PLACEHOLDERS};
use super::{Subject, device, library, presets};
use crate::Keeps;

const MAX_STEPS: usize = 64;
/// The longest chain of `extends`.
const MAX_DEPTH: usize = 32;

/// Something wrong with a file, and the bytes of it at fault.
pub(super) struct Mistake {
    pub(super) span: Range<usize>,
    pub(super) message: String,
}

fn mistake<T, U>(at: &Spanned<T>, message: impl Into<String>) -> Result<U, Mistake> {
    Err(Mistake {
        span: at.span(),
        message: message.into(),
    })
}

/// Gives the line of some bytes of a user's file, and nothing for the presets.
pub(super) type Locate<'a> = &'a dyn Fn(Range<usize>) -> Option<Declaration>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub(super) validator: Option<String>,
    #[serde(default)]
    subjects: BTreeMap<Spanned<String>, Definition>,
    /// Fuzz targets, which the service reads.
    #[serde(default, rename = "targets")]
    _targets: IgnoredAny,
}

type Texts = Vec<Spanned<String>>;
type CommandLine = Spanned<Texts>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    extends: Option<Spanned<String>>,
    steps: Option<Spanned<Vec<CommandLine>>>,
    #[serde(default)]
    programs: BTreeMap<Spanned<String>, String>,
    input: Option<Spanned<llvm_input::Input>>,
    pointers: Option<Spanned<llvm_input::Style>>,
    read_back: Option<CommandLine>,
    keeps: Option<Keeps>,
    step_names: Option<Spanned<Vec<String>>>,
    scaffold: Option<Spanned<Texts>>,
    passes: Option<Spanned<Vec<Spanned<toml::Value>>>>,
    default_passes: Option<Texts>,
    list_passes: Option<CommandLine>,
    not_passes: Option<Texts>,
    profile: Option<Spanned<String>>,
    #[serde(default)]
    without: Texts,
    #[serde(default)]
    unsupported: Texts,
    #[serde(default)]
    unsupported_in: BTreeMap<Spanned<String>, Texts>,
    keeps_vulkan: Option<bool>,
    poison: Option<bool>,
    timeout: Option<Spanned<humantime_serde::Serde<Duration>>>,
    memory_mib: Option<NonZeroU64>,
    output_mib: Option<NonZeroU64>,
    version: Option<CommandLine>,
    #[serde(default)]
    environment: BTreeMap<String, String>,
    validator: Option<bool>,
    second_trip: Option<bool>,
    install: Option<String>,
    tracker: Option<Spanned<String>>,
    /// The keys that the table has.
    #[serde(skip)]
    keys: Texts,
}

#[derive(Deserialize)]
struct Keys {
    #[serde(default)]
    subjects: BTreeMap<String, BTreeMap<Spanned<String>, IgnoredAny>>,
}

impl File {
    pub(super) fn parse(text: &str) -> Result<Self, Mistake> {
        let mistake = |error: toml::de::Error| Mistake {
            span: error.span().unwrap_or(0..0),
            message: error.message().to_owned(),
        };
        let mut file: Self = toml::from_str(text).map_err(mistake)?;
        let keys: Keys = toml::from_str(text).map_err(mistake)?;
        for (definition, keys) in file.subjects.values_mut().zip(keys.subjects.into_values()) {
            definition.keys = keys.into_keys().collect();
        }
        Ok(file)
    }

    /// The built-in subject of this name with what the file adds to it, if there are both.
    pub(super) fn built_in(&self, name: &str) -> Option<Result<Subject, Mistake>> {
        let (key, definition) = self.subjects.get_key_value(name)?;
        Some(built_in::extended(library::named(name)?, key, definition))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.subjects.keys().map(|name| name.get_ref().as_str())
    }

    /// The subject of this name, if the file has it.
    pub(super) fn describe(
        &self,
        name: &str,
        locate: Locate<'_>,
    ) -> Option<Result<Description, Mistake>> {
        let (name, definition) = self.subjects.get_key_value(name)?;
        Some(self.settle(name, definition, locate, &[]))
    }

    /// `heirs` are the subjects that lead here by `extends`.
    fn settle(
        &self,
        name: &Spanned<String>,
        definition: &Definition,
        locate: Locate<'_>,
        heirs: &[&str],
    ) -> Result<Description, Mistake> {
        let own = name.get_ref().as_str();
        if own.is_empty() || own.contains(char::is_control) {
            return mistake(name, "a subject's name must be one line of text");
        }
        let base = match (&definition.extends, &definition.steps, definition.keeps) {
            (Some(base), ..) => self.base(base, locate, &[heirs, &[own]].concat())?,
            (None, Some(_), Some(keeps)) => Description::new(keeps),
            (None, None, _)
                if built_in::other_key(&definition.keys).is_none()
                    && let Some(preset) = presets::described(own) =>
            {
                preset
            }
            (None, None, _) => return mistake(name, "missing field `steps`"),
            (None, _, None) => return mistake(name, "missing field `keeps`"),
        };
        definition.over(base, name, locate)
    }

    fn base(
        &self,
        name: &Spanned<String>,
        locate: Locate<'_>,
        heirs: &[&str],
    ) -> Result<Description, Mistake> {
        let wanted = name.get_ref().as_str();
        // A subject that replaces a preset may start from it.
        let is_itself = heirs.last() == Some(&wanted);
        let in_file = (self.subjects.get_key_value(wanted)).filter(|_| !library::is_named(wanted));
        if (is_itself || in_file.is_none())
            && let Some(preset) = presets::described(wanted)
        {
            return Ok(preset);
        }
        match in_file {
            _ if heirs.contains(&wanted) => mistake(
                name,
                format!("`extends` goes in a circle: {}, {wanted}", heirs.join(", ")),
            ),
            _ if heirs.len() > MAX_DEPTH => mistake(
                name,
                format!("`extends` may go through at most {MAX_DEPTH} subjects"),
            ),
            Some((name, definition)) => self.settle(name, definition, locate, heirs),
            None if wanted == "spirv-opt" => mistake(
                name,
                "spirv-opt is linked in, and has no commands to extend; installed-spirv-opt has",
            ),
            None if device::named(wanted).is_some() => mistake(
                name,
                format!(
                    "{wanted} is a driver, and has no commands to extend; vulkan@NAME and opencl@NAME choose a device"
                ),
            ),
            None if library::is_named(wanted) => mistake(
                name,
                format!("{wanted} is linked in, and has no commands to extend"),
            ),
            None => {
                let presets = presets::plain_names().join(", ");
                mistake(
                    name,
                    format!("there is no subject {wanted:?} to extend; the presets are {presets}"),
                )
            }
        }
    }
}

impl Definition {
    fn over(
        &self,
        mut subject: Description,
        name: &Spanned<String>,
        locate: Locate<'_>,
    ) -> Result<Description, Mistake> {
        subject.keeps = self.keeps.unwrap_or(subject.keeps);
        self.set_commands(&mut subject, name)?;
        self.set_step_names(&mut subject)?;
        llvm_input::set(self, &mut subject)?;
        self.set_wordings(&mut subject, name)?;
        passes::set(self, &mut subject, name, locate)?;

        if let Some(profile) = &self.profile {
            subject.generator.profile = named(profile)?;
        }
        for feature in &self.without {
            llvm_input::rule_out(feature, &mut subject)?;
        }
        match &self.tracker {
            Some(url)
                if !["https://", "http://"]
                    .iter()
                    .any(|it| url.get_ref().starts_with(it)) =>
            {
                return mistake(url, "the tracker must be an http:// or https:// address");
            }
            Some(url) => subject.tracker = Some(url.get_ref().clone()),
            None => {}
        }
        let limits = &mut subject.limits;
        match &self.timeout {
            Some(time) if time.get_ref().is_zero() => {
                return mistake(time, "the timeout must be above zero");
            }
            Some(time) => limits.time = **time.get_ref(),
            None => {}
        }
        limits.memory_mib = self.memory_mib.map_or(limits.memory_mib, Into::into);
        limits.output_mib = self.output_mib.map_or(limits.output_mib, Into::into);
        subject.environment.extend(self.environment.clone());
        Ok(Description {
            keeps_vulkan: self.keeps_vulkan.unwrap_or(subject.keeps_vulkan),
            poison: self.poison.unwrap_or(subject.poison),
            validator: self.validator.unwrap_or(subject.validator),
            second_trip: self.second_trip.unwrap_or(subject.second_trip),
            install: self.install.clone().or(subject.install),
            ..subject
        })
    }

    fn set_commands(
        &self,
        subject: &mut Description,
        name: &Spanned<String>,
    ) -> Result<(), Mistake> {
        if let Some(steps) = &self.steps {
            if !(1..=MAX_STEPS).contains(&steps.get_ref().len()) {
                return mistake(steps, format!("a subject has 1 to {MAX_STEPS} steps"));
            }
            let lines = steps.get_ref().iter().map(command_line);
            let names = self.step_names.as_ref().map(Spanned::get_ref);
            subject.replace_steps(lines.collect::<Result<_, _>>()?, names);
        }
        for (question, line) in [
            (&mut subject.version, &self.version),
            (&mut subject.list_passes, &self.list_passes),
            (&mut subject.read_back, &self.read_back),
        ] {
            *question = line
                .as_ref()
                .map(command_line)
                .transpose()?
                .or(question.take());
        }
        let programs: Vec<_> = subject.commands_mut().map(|it| it[0].clone()).collect();
        if let Some(unknown) = self
            .programs
            .keys()
            .find(|it| !programs.contains(it.get_ref()))
        {
            let known = Vec::from_iter(std::collections::BTreeSet::from_iter(programs)).join(", ");
            return mistake(
                unknown,
                format!("no command runs {unknown}; the programs are {known}"),
            );
        }
        for command in subject.commands_mut() {
            if let Some(own) = self.programs.get(command[0].as_str()) {
                command[0] = own.clone();
            }
        }
        subject.install.take_if(|_| !self.programs.is_empty());

        let at = &self.place_of_steps(name);
        let mentions = |placeholder| {
            subject
                .steps
                .iter()
                .flatten()
                .any(|it| it.contains(placeholder))
        };
        if !mentions("{in}") {
            return mistake(at, "no step reads {in}, the module");
        }
        if !mentions("{out}") && subject.keeps != Keeps::Nothing {
            return mistake(
                at,
                r#"no step writes {out}; a subject with no output has keeps = "nothing""#,
            );
        }
        Ok(())
    }

    /// The steps, or the subject's name if it has none of its own.
    fn place_of_steps(&self, name: &Spanned<String>) -> Spanned<()> {
        Spanned::new(self.steps.as_ref().map_or(name.span(), Spanned::span), ())
    }

    fn set_step_names(&self, subject: &mut Description) -> Result<(), Mistake> {
        let count = subject.steps.len();
        match &self.step_names {
            Some(names) if names.get_ref().len() == count => {
                subject.rename_steps(names.get_ref().clone())
            }
            Some(names) => {
                return mistake(names, format!("expected {count} names, one for each step"));
            }
            None => {}
        }
        let names = &subject.step_names;
        let scaffold = self.scaffold.iter().flat_map(Spanned::get_ref);
        let mut mentioned = scaffold.chain(self.unsupported_in.keys());
        if let Some(unknown) = mentioned.find(|it| !names.contains(it.get_ref())) {
            return mistake(
                unknown,
                format!(
                    "there is no step {:?}; the steps are {names:?}",
                    unknown.get_ref()
                ),
            );
        }
        if let Some(scaffold) = &self.scaffold {
            subject.scaffold = plain(scaffold.get_ref());
        }
        let place = self.scaffold.as_ref().map(Spanned::span);
        if let Some(place) = place.or(self.step_names.as_ref().map(Spanned::span))
            && names.iter().all(|name| subject.scaffold.contains(name))
        {
            let place = Spanned::new(place, ());
            return mistake(&place, "every step is scaffold, so nothing is under test");
        }
        Ok(())
    }

    fn set_wordings(
        &self,
        subject: &mut Description,
        name: &Spanned<String>,
    ) -> Result<(), Mistake> {
        subject.unsupported.extend(patterns(&self.unsupported)?);
        for (step, wordings) in &self.unsupported_in {
            let known = subject.unsupported_in.entry(step.get_ref().clone());
            known.or_default().extend(patterns(wordings)?);
        }
        let together = subject.wordings().map(drop);
        together.or_else(|error| mistake(name, error.to_string()))
    }
}

fn plain(texts: &Texts) -> Vec<String> {
    texts.iter().map(|text| text.get_ref().clone()).collect()
}

fn patterns(texts: &Texts) -> Result<Vec<String>, Mistake> {
    for text in texts {
        Regex::new(text.get_ref()).or_else(|error| mistake(text, error.to_string()))?;
    }
    Ok(plain(texts))
}

fn named<T: FromStr<Err: ToString>>(name: &Spanned<String>) -> Result<T, Mistake> {
    name.get_ref()
        .parse()
        .or_else(|error: T::Err| mistake(name, error.to_string()))
}

fn command_line(line: &CommandLine) -> Result<Vec<String>, Mistake> {
    match line.get_ref().as_slice() {
        [] => return mistake(line, "a command needs at least a program"),
        [program, ..] if ["{options}", "{passes}"].contains(&program.get_ref().as_str()) => {
            return mistake(program, format!("{program} is no program"));
        }
        _ => {}
    }
    for argument in line.get_ref() {
        let mut found = PLACEHOLDER
            .find_iter(argument.get_ref())
            .map(|found| found.as_str());
        if let Some(unknown) =
            found.find(|name| !name.starts_with('$') && !PLACEHOLDERS.contains(name))
        {
            let known = PLACEHOLDERS.join(", ");
            return mistake(
                argument,
                format!("unknown placeholder {unknown}; the known ones are {known}"),
            );
        }
    }
    Ok(plain(line.get_ref()))
}
