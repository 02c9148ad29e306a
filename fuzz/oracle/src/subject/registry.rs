//! Finds subjects by name among the built-in ones, the presets and a configuration file.

use std::fs;
use std::ops::Range;
use std::path::{self, Path, PathBuf};

use super::definition::{File, Mistake};
use super::passes::Declaration;
use super::{Subject, device, library, presets};
use crate::Language;

/// The built-in subjects, the presets, and those of a configuration file.
#[derive(Clone, Debug, Default)]
pub struct Subjects {
    configured: Vec<Subject>,
    validator: Option<PathBuf>,
}

/// A configuration file that cannot be used, or a name that is no subject.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ConfigError(Problem);

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{0}")]
    File(String),
    /// Listing the others reads every preset and all of `PATH`, so that waits until someone reads this.
    #[error("there is no subject {name:?}; the known ones are {}", .among.names().join(", "))]
    Unknown { name: String, among: Subjects },
}

impl Subjects {
    /// Adds the `[subjects]` of a configuration file. One with a preset's name replaces the preset.
    pub fn load(config: &Path) -> Result<Self, ConfigError> {
        let unreadable = |error| {
            ConfigError(Problem::File(format!(
                "cannot read {}: {error}",
                config.display()
            )))
        };
        let text = fs::read_to_string(config).map_err(unreadable)?;
        let absolute = path::absolute(config).map_err(unreadable)?;
        let line_of = |span: Range<usize>| {
            let before = &text.as_bytes()[..span.start.min(text.len())];
            let line = before.split(|&byte| byte == b'\n').count();
            Declaration {
                place: format!("{}, line {line}", config.display()),
                source: text
                    .lines()
                    .nth(line - 1)
                    .unwrap_or_default()
                    .trim()
                    .to_owned(),
            }
        };
        let error =
            |Mistake { span, message }| ConfigError(Problem::File(line_of(span).error(&message)));
        let file = File::parse(&text).map_err(error)?;
        let subject = |name| {
            file.built_in(name).or_else(|| {
                let described = file.describe(name, &|span| Some(line_of(span)))?;
                Some(described.map(|it| it.subject(name, Some(&absolute))))
            })
        };
        let configured: Result<_, _> = file.names().filter_map(subject).collect();
        let locate = |name: String| match name.contains('/') {
            true => absolute.with_file_name(name),
            false => name.into(),
        };
        Ok(Self {
            configured: configured.map_err(error)?,
            validator: file.validator.map(locate),
        })
    }

    /// The `validator` of the configuration file: a path, or a bare name.
    pub fn validator(&self) -> Option<&Path> {
        self.validator.as_deref()
    }

    /// The subject of this name. `BASE..SUBJECT` names one that is held [against](Subject::against) a base.
    pub fn get(&self, name: &str) -> Result<Subject, ConfigError> {
        let configured = self
            .configured
            .iter()
            .find(|subject| subject.name() == name)
            .cloned();
        configured
            .or_else(|| library::named(name))
            .or_else(|| device::named(name))
            .or_else(|| preset(name))
            .or_else(|| {
                let (base, own) = Subject::split_name(name)?;
                Some(self.get(own).ok()?.against(&self.get(base).ok()?))
            })
            .ok_or_else(|| {
                ConfigError(Problem::Unknown {
                    name: name.to_owned(),
                    among: self.clone(),
                })
            })
    }

    fn names(&self) -> Vec<String> {
        self.all().iter().map(|it| it.name().to_owned()).collect()
    }

    /// Why `subject` cannot be given a source file in this language, and which can. `None` if it can.
    pub fn why_unread(&self, subject: &Subject, language: Language) -> Option<String> {
        if subject.reads(language) {
            return None;
        }
        let readers = Vec::from_iter(self.all().into_iter().filter(|it| it.reads(language)));
        let has_programs = |it: &&Subject| it.has_programs();
        let mut names = Vec::from_iter(readers.iter().filter(has_programs).map(Subject::name));
        if names.is_empty() {
            names.extend(readers.iter().map(Subject::name));
        }
        let (name, names) = (subject.name(), names.join(", "));
        Some(format!(
            "{name} does not read {language}; these subjects do: {names}"
        ))
    }

    /// The subjects that read a language and have their programs here. Of a preset's releases that is
    /// the last, and of the libraries the one that is built in.
    pub fn readers_of(&self, language: Language) -> Vec<Subject> {
        let mut readers = self.all();
        readers.retain(|it| it.reads(language) && it.has_programs());
        let built_in = Self::built_in();
        readers.retain(|it| it.is_command() || built_in.iter().any(|own| own.name() == it.name()));
        let family = |it: &Subject| {
            it.name()
                .trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
                .to_owned()
        };
        readers.reverse();
        readers.dedup_by_key(|it| family(it));
        readers.reverse();
        readers
    }

    /// The linked libraries that are tested when no subject is named.
    pub fn built_in() -> Vec<Subject> {
        library::built_in()
    }

    /// Built-in subjects, presets (each numbered one that is on `PATH`), drivers and configured ones.
    pub fn all(&self) -> Vec<Subject> {
        let mut all = self.extended(library::listed());
        let is_replaced = |name: &String| self.configured.iter().any(|own| own.name() == name);
        let names = presets::names().into_iter().filter(|it| !is_replaced(it));
        all.extend(names.filter_map(|name| preset(&name)));
        let devices = device::NAMES
            .into_iter()
            .filter(|&it| !is_replaced(&it.to_owned()));
        all.extend(devices.filter_map(device::named));
        let own = self.configured.iter().filter(|it| !it.is_linked());
        all.extend(own.cloned());
        all
    }

    /// Built-in subjects, with the wordings that the configuration file adds to them.
    pub fn extended(&self, built_in: Vec<Subject>) -> Vec<Subject> {
        let own = |it: &Subject| self.configured.iter().find(|own| own.name() == it.name());
        (built_in.iter().map(|it| own(it).unwrap_or(it).clone())).collect()
    }
}

fn preset(name: &str) -> Option<Subject> {
    Some(presets::described(name)?.subject(name, None))
}
