//! Finds subjects by name among the built-in ones, the presets and a configuration file.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use super::{Driver, Subject, definition, library};

const PRESETS: &str = include_str!("presets.toml");
/// The presets that come in numbered releases, and the program that each is named for.
const NUMBERED: [(&str, &str); 2] = [("mlir", "mlir-translate"), ("llvm-spirv", "llvm-spirv")];
/// MLIR wraps what it parses in a module unless told not to, and can be told from this release on.
const NO_IMPLICIT_MODULE: (&str, u32) = ("--no-implicit-module", 16);

/// The built-in subjects, the presets, and those of a configuration file.
#[derive(Clone, Debug, Default)]
pub struct Subjects {
    configured: Vec<Subject>,
    validator: Option<PathBuf>,
}

/// A configuration file that cannot be used, or a name that is no subject.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl Subjects {
    /// Adds the `[subjects]` of a configuration file. One with a preset's name replaces the preset.
    pub fn load(config: &Path) -> Result<Self, ConfigError> {
        let unreadable = |error| ConfigError(format!("cannot read {}: {error}", config.display()));
        let text = fs::read_to_string(config).map_err(unreadable)?;
        let absolute = path::absolute(config).map_err(unreadable)?;
        let (configured, validator) =
            definition::parse(&text, Some(&absolute)).map_err(|mistake| {
                let line = text.as_bytes()[..mistake.span.start.min(text.len())]
                    .split(|&byte| byte == b'\n')
                    .count();
                let source = text.lines().nth(line - 1).unwrap_or_default().trim();
                ConfigError(format!(
                    "{}, line {line}: {}\n    {source}",
                    config.display(),
                    mistake.message
                ))
            })?;
        let locate = |name: String| match name.contains('/') {
            true => absolute.with_file_name(name),
            false => name.into(),
        };
        Ok(Self {
            configured,
            validator: validator.map(locate),
        })
    }

    /// The `validator` of the configuration file: a path, or a bare name.
    pub fn validator(&self) -> Option<&Path> {
        self.validator.as_deref()
    }

    /// The subject of this name.
    pub fn get(&self, name: &str) -> Result<Subject, ConfigError> {
        let configured = self
            .configured
            .iter()
            .find(|subject| subject.name() == name)
            .cloned();
        configured
            .or_else(|| library::named(name))
            .or_else(|| preset(name))
            .ok_or_else(|| {
                let all = self.all();
                let names: Vec<&str> = all.iter().map(Subject::name).collect();
                ConfigError(format!(
                    "there is no subject {name:?}; the known ones are {}",
                    names.join(", ")
                ))
            })
    }

    /// The libraries that this crate links.
    pub fn built_in() -> Vec<Subject> {
        library::built_in()
    }

    /// Built-in subjects, presets (each numbered one that is on `PATH`) and configured ones.
    pub fn all(&self) -> Vec<Subject> {
        let mut all = Self::built_in();
        for plain in presets(None) {
            let numbered = releases_on_path(plain.name()).into_iter();
            let numbered: Vec<_> = numbered
                .filter_map(|release| preset(&format!("{}-{release}", plain.name())))
                .collect();
            all.push(plain);
            all.extend(numbered);
        }
        all.retain(|subject| {
            self.configured
                .iter()
                .all(|own| own.name() != subject.name())
        });
        all.extend(self.configured.iter().cloned());
        all
    }
}

fn presets(release: Option<u32>) -> Vec<Subject> {
    let suffix = release
        .map(|release| format!("-{release}"))
        .unwrap_or_default();
    let (mut presets, _) = definition::parse(&PRESETS.replace("-RELEASE", &suffix), None)
        .unwrap_or_else(|mistake| panic!("presets.toml: {}", mistake.message));
    let (flag, since) = NO_IMPLICIT_MODULE;
    if release.is_some_and(|release| release < since) {
        for parts in presets
            .iter_mut()
            .filter_map(|preset| Arc::get_mut(&mut preset.0))
        {
            if let Driver::Commands(commands) = &mut parts.driver {
                commands
                    .templates
                    .iter_mut()
                    .for_each(|step| step.retain(|argument| argument != flag));
            }
        }
    }
    presets
}

fn preset(name: &str) -> Option<Subject> {
    let release = name
        .rsplit_once('-')
        .and_then(|(_, release)| release.parse().ok());
    presets(release)
        .into_iter()
        .find(|preset| preset.name() == name)
}

fn releases_on_path(preset: &str) -> BTreeSet<u32> {
    let Some((_, program)) = NUMBERED.iter().find(|(name, _)| *name == preset) else {
        return BTreeSet::new();
    };
    let path = env::var_os("PATH").unwrap_or_default();
    let files = env::split_paths(&path)
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    files
        .filter_map(|file| {
            file.file_name()
                .to_str()?
                .strip_prefix(program)?
                .strip_prefix('-')?
                .parse()
                .ok()
        })
        .collect()
}
