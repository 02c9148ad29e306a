//! A subject's table in TOML, and the mistakes that can be made in one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use regex::{Regex, RegexSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use spvtrip_smith::{Config, Feature};
use toml::Spanned;

use super::command::Commands;
use super::steps::{PLACEHOLDER, PLACEHOLDERS};
use super::{Driver, Input, Parts, Subject};
use crate::Keeps;
use crate::process::Limits;

const MAX_STEPS: usize = 64;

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    validator: Option<String>,
    #[serde(default)]
    subjects: BTreeMap<Spanned<String>, Definition>,
    /// Fuzz targets, which the service reads.
    #[serde(default, rename = "targets")]
    _targets: IgnoredAny,
}

type CommandLine = Spanned<Vec<Spanned<String>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    steps: Spanned<Vec<CommandLine>>,
    keeps: Keeps,
    step_names: Option<Spanned<Vec<String>>>,
    profile: Option<Spanned<String>>,
    #[serde(default)]
    without: Vec<Spanned<String>>,
    #[serde(default)]
    unsupported: Vec<Spanned<String>>,
    #[serde(default)]
    unsupported_in: BTreeMap<Spanned<String>, Vec<Spanned<String>>>,
    keeps_vulkan: Option<bool>,
    timeout: Option<Spanned<humantime_serde::Serde<Duration>>>,
    memory_mib: Option<std::num::NonZeroU64>,
    output_mib: Option<std::num::NonZeroU64>,
    version: Option<CommandLine>,
    #[serde(default)]
    environment: BTreeMap<String, String>,
    #[serde(default)]
    validator: bool,
    second_trip: Option<bool>,
    install: Option<String>,
}

/// The subjects of a file, whose steps run beside `config`, and the validator that it names.
pub(super) fn parse(
    text: &str,
    config: Option<&Path>,
) -> Result<(Vec<Subject>, Option<String>), Mistake> {
    let file: File = toml::from_str(text).map_err(|error| Mistake {
        span: error.span().unwrap_or(0..0),
        message: error.message().to_owned(),
    })?;
    let subjects = file.subjects.into_iter();
    let subjects = subjects.map(|(name, definition)| definition.subject(name, config));
    Ok((subjects.collect::<Result<_, _>>()?, file.validator))
}

impl Definition {
    fn subject(self, name: Spanned<String>, config: Option<&Path>) -> Result<Subject, Mistake> {
        if name.get_ref().is_empty() || name.get_ref().contains(char::is_control) {
            return mistake(&name, "a subject's name must be one line of text");
        }
        if super::library::named(name.get_ref()).is_some() {
            return mistake(
                &name,
                format!(
                    "{} is a built-in subject; choose another name",
                    name.get_ref()
                ),
            );
        }
        let commands = Commands {
            templates: self.steps()?,
            version: self.version.as_ref().map(command_line).transpose()?,
            environment: self.environment.clone().into_iter().collect(),
            directory: config.and_then(Path::parent).map(Path::to_owned),
            configured: config.and_then(|file| file.metadata().ok()?.modified().ok()),
        };
        Ok(Subject(Arc::new(Parts {
            name: name.into_inner(),
            keeps: self.keeps,
            step_names: self.step_names()?,
            unsupported: self.unsupported(&commands.templates)?,
            keeps_vulkan: self.keeps_vulkan.unwrap_or(true),
            limits: self.limits()?,
            input: if self.validator {
                Input::ValidOrBroken
            } else {
                Input::Valid
            },
            generator: self.generator()?,
            second_trip: self.second_trip.unwrap_or(true),
            install_hint: self.install,
            driver: Driver::Commands(commands),
        })))
    }

    fn steps(&self) -> Result<Vec<Vec<String>>, Mistake> {
        if !(1..=MAX_STEPS).contains(&self.steps.get_ref().len()) {
            return mistake(&self.steps, format!("a subject has 1 to {MAX_STEPS} steps"));
        }
        let steps = self
            .steps
            .get_ref()
            .iter()
            .map(command_line)
            .collect::<Result<Vec<_>, _>>()?;
        let mentions = |placeholder| {
            steps
                .iter()
                .flatten()
                .any(|argument| argument.contains(placeholder))
        };
        if !mentions("{in}") {
            return mistake(&self.steps, "no step reads {in}, the module");
        }
        if !mentions("{out}") && self.keeps != Keeps::Nothing {
            return mistake(
                &self.steps,
                r#"no step writes {out}; a subject with no output has keeps = "nothing""#,
            );
        }
        Ok(steps)
    }

    fn step_names(&self) -> Result<Vec<String>, Mistake> {
        let count = self.steps.get_ref().len();
        match &self.step_names {
            Some(names) if names.get_ref().len() == count => Ok(names.get_ref().clone()),
            Some(names) => mistake(names, format!("expected {count} names, one for each step")),
            None => Ok((1..=count).map(|number| format!("step {number}")).collect()),
        }
    }

    /// The wordings of each step. Only one that is given the module may decline it as a matter of
    /// course: a later one that fails cannot handle what an earlier one made.
    fn unsupported(&self, steps: &[Vec<String>]) -> Result<Vec<RegexSet>, Mistake> {
        let names = self.step_names()?;
        if let Some(unknown) = self
            .unsupported_in
            .keys()
            .find(|it| !names.contains(it.get_ref()))
        {
            let message = format!("there is no step of this name; the steps are {names:?}");
            return mistake(unknown, message);
        }
        let of_step = |(step, name): (&Vec<String>, &String)| {
            let reads_input = step.iter().any(|argument| argument.contains("{in}"));
            let general = self.unsupported.iter().filter(|_| reads_input);
            let own = self
                .unsupported_in
                .iter()
                .filter(|(step, _)| step.get_ref() == name);
            wordings(
                &general
                    .chain(own.flat_map(|(_, it)| it))
                    .collect::<Vec<_>>(),
            )
        };
        steps.iter().zip(&names).map(of_step).collect()
    }

    fn generator(&self) -> Result<Config, Mistake> {
        let mut config = Config::new(
            self.profile
                .as_ref()
                .map(named)
                .transpose()?
                .unwrap_or_default(),
        );
        for feature in &self.without {
            config.allowed = config.allowed - named::<Feature>(feature)?;
        }
        Ok(config)
    }

    fn limits(&self) -> Result<Limits, Mistake> {
        let default = Limits::default();
        Ok(Limits {
            time: match &self.timeout {
                Some(time) if time.get_ref().is_zero() => {
                    return mistake(time, "the timeout must be above zero");
                }
                Some(time) => **time.get_ref(),
                None => default.time,
            },
            memory_mib: self.memory_mib.map_or(default.memory_mib, Into::into),
            output_mib: self.output_mib.map_or(default.output_mib, Into::into),
        })
    }
}

fn wordings(patterns: &[&Spanned<String>]) -> Result<RegexSet, Mistake> {
    RegexSet::new(patterns.iter().map(|it| it.get_ref())).or_else(|error| {
        let wrong = patterns.iter().find(|it| Regex::new(it.get_ref()).is_err());
        mistake(wrong.unwrap_or(&patterns[0]), error.to_string())
    })
}

fn named<T: FromStr<Err: ToString>>(name: &Spanned<String>) -> Result<T, Mistake> {
    name.get_ref()
        .parse()
        .or_else(|error: T::Err| mistake(name, error.to_string()))
}

fn command_line(line: &CommandLine) -> Result<Vec<String>, Mistake> {
    match line.get_ref().as_slice() {
        [] => return mistake(line, "a command needs at least a program"),
        [program, ..] if program.get_ref() == "{options}" => {
            return mistake(program, "{options} is no program");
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
    Ok(line
        .get_ref()
        .iter()
        .map(|argument| argument.get_ref().clone())
        .collect())
}
