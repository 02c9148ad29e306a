//! Options that several commands have.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use spvtrip_oracle::{Language, NewerValidator, Settings, Subject, Subjects, Validator};
use spvtrip_smith::{Config, Features};
use spvtrip_worker::child::{Child, Setup};
use spvtrip_worker::client::Client;
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::stop::Stop;

use crate::terminal::printable;

const DEFAULT_CONFIG: &str = "spvtrip.toml";

/// The options that go with any command.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The file that defines subjects and fuzz targets [default: spvtrip.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The spirv-val to use, or `linked` [default: the linked one, and a newer one on PATH if there is one]
    #[arg(long, global = true, value_name = "PATH")]
    validator: Option<PathBuf>,
}

impl Global {
    pub(crate) fn config(&self) -> Option<&Path> {
        self.config
            .as_deref()
            .or(Some(Path::new(DEFAULT_CONFIG)).filter(|default| default.exists()))
    }

    pub(crate) fn subjects(&self) -> Result<Subjects> {
        let loaded = self.config().map(Subjects::load).transpose()?;
        Ok(loaded.unwrap_or_default())
    }

    /// The subjects with these names, each once, or the built-in ones if there are no names.
    pub(crate) fn subjects_named(&self, names: &[String]) -> Result<Vec<Subject>> {
        let subjects = self.subjects()?;
        if names.is_empty() {
            return Ok(subjects.extended(Subjects::built_in()));
        }
        let first_mentions = names
            .iter()
            .enumerate()
            .filter(|(index, name)| !names[..*index].contains(name));
        first_mentions
            .map(|(_, name)| Ok(subjects.get(name)?))
            .collect()
    }

    /// As [`Self::subjects_named`], with each held against a base if there is one.
    pub(crate) fn subjects_against(
        &self,
        names: &[String],
        base: Option<&str>,
    ) -> Result<Vec<Subject>> {
        let subjects = self.subjects_named(names)?;
        let Some(base) = base else {
            return Ok(subjects);
        };
        let base = self.subjects()?.get(base).context("--base")?;
        Ok(subjects.iter().map(|it| it.against(&base)).collect())
    }

    /// These options, as another command needs them to find the same subjects.
    pub(crate) fn as_arguments(&self) -> Vec<String> {
        let given = [("--config", &self.config), ("--validator", &self.validator)];
        let words = |(name, value): (&str, &Option<PathBuf>)| {
            Some([name.to_owned(), value.as_ref()?.display().to_string()])
        };
        given.into_iter().filter_map(words).flatten().collect()
    }

    /// Fails for a source file that none of these subjects reads, and names those that do.
    pub(crate) fn check_readers(&self, file: &Path, subjects: &[Subject]) -> Result<()> {
        let is_unread = |language: &Language| !subjects.iter().any(|it| it.reads(*language));
        let Some((language, first)) = Language::of(file).filter(is_unread).zip(subjects.first())
        else {
            return Ok(());
        };
        let why = self.subjects()?.why_unread(first, language);
        anyhow::bail!("{}: {}", file.display(), why.unwrap_or_default())
    }

    pub(crate) fn targets(&self) -> Result<Vec<Target>> {
        self.config().map_or(Ok(Vec::new()), Target::load)
    }

    /// What a child needs. A mistake in the configuration is reported here, and not by the child.
    pub(crate) fn setup(&self) -> Result<Setup> {
        let setup = self.quiet_setup()?;
        if let (Validator::Both(_), Some(newer)) = (&setup.settings.validator, newer_validator()) {
            static SAID: Once = Once::new();
            SAID.call_once(|| match tracing::enabled!(tracing::Level::INFO) {
                true => tracing::info!("also validating with {newer}"),
                false => eprintln!("note: also validating with {}", printable(newer)),
            });
        }
        Ok(setup)
    }

    fn quiet_setup(&self) -> Result<Setup> {
        let subjects = self.subjects()?;
        let mut settings = Settings::default();
        settings.validator = match self.validator.as_deref().or(subjects.validator()) {
            Some(name) if name == "linked" => Validator::Linked,
            Some(name) => {
                let program = which::which(name);
                Validator::Installed(
                    program
                        .with_context(|| format!("cannot run the validator {}", name.display()))?,
                )
            }
            None => newer_validator()
                .map_or(Validator::Linked, |it| Validator::Both(it.program.clone())),
        };
        Ok(Setup {
            config: self.config().map(Path::to_owned),
            settings,
        })
    }

    /// A child for a command that only assembles.
    pub(crate) fn child(&self) -> Result<Child> {
        Ok(Child::new(&self.quiet_setup()?, &Stop::default()))
    }
}

fn newer_validator() -> Option<&'static NewerValidator> {
    static FOUND: OnceLock<Option<NewerValidator>> = OnceLock::new();
    FOUND.get_or_init(NewerValidator::find).as_ref()
}

/// The generator's switches.
#[derive(clap::Args)]
#[command(next_help_heading = "Generator")]
pub(crate) struct FeatureOptions {
    /// Put these features, with commas between them, into every module; `gen --list-features` names all
    #[arg(long, value_name = "FEATURES")]
    enable: Vec<Features>,
    /// Never use these features
    #[arg(long, value_name = "FEATURES")]
    disable: Vec<Features>,
    /// Use no features but these and what they need
    #[arg(long, value_name = "FEATURES")]
    only: Vec<Features>,
    /// The most instructions to aim for in a module [default: 400]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Config::MAX_SIZE)))]
    pub size: Option<u32>,
}

impl FeatureOptions {
    /// The features that modules may have, and those that they must.
    pub(crate) fn allowed_and_required(&self) -> Result<(Features, Features)> {
        let union = |sets: &[Features]| sets.iter().fold(Features::NONE, |all, &set| all | set);
        let (required, disabled) = (union(&self.enable), union(&self.disable));
        let both = required.with_needs() & disabled;
        anyhow::ensure!(
            both.is_empty(),
            "--enable {required} needs {both}, which --disable takes away"
        );
        let allowed = if self.only.is_empty() {
            Features::ALL
        } else {
            union(&self.only).with_needs()
        };
        Ok(((allowed | required.with_needs()) - disabled, required))
    }
}

/// The token for a service on another machine.
#[derive(clap::Args)]
pub(crate) struct TokenOption {
    /// From `spvtrip token create`; other users of this machine can see the option, but not the variable
    #[arg(long, env = "SPVTRIP_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl TokenOption {
    pub(crate) fn client(&self, server: &str, signal: &Stop) -> Result<Client> {
        Client::new(server, self.token.as_deref(), signal)
    }
}

/// The time that shrinking one finding may take.
#[derive(clap::Args)]
pub(crate) struct ShrinkOption {
    /// The most time to spend on shrinking one finding
    #[arg(long, value_name = "TIME", default_value = "3m", value_parser = duration)]
    pub shrink_time: Duration,
}

/// A time such as `90s` or `1h30m`, or a number of seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(text))
}

pub(crate) fn all_cores() -> NonZero<usize> {
    std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN)
}
