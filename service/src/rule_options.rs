//! The options that say under which rules a module is valid, and which passes it goes through.

use anyhow::{Error, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches};
use spvtrip_codec::Rule;
use spvtrip_llvm::{Forms, UnknownForm};
use spvtrip_oracle::{
    MAX_PASSES, OptionFlag, PassList, StatedRules, Subject, TargetEnv, ValidatorOptions,
};

/// The rules under which the modules on the command line are valid.
#[derive(clap::Args)]
#[command(next_help_heading = "Modules")]
pub(crate) struct RuleOptions {
    /// As for spirv-val, such as spv1.3 or vulkan1.2 [default: Vulkan for a shader that is valid there, else no client API]
    #[arg(long, value_name = "ENV")]
    target_env: Option<TargetEnv>,
    /// The modules break this rule of `verify` on purpose, so a subject that validates must refuse them
    #[arg(long, value_name = "RULE")]
    broken: Option<Rule>,
    /// The pipeline, such as "--ssa-rewrite --loop-unroll", for a subject that has passes [default: the subject's own, or for fuzzing one drawn for each module]
    #[arg(long, value_name = "PASSES", allow_hyphen_values = true, value_parser = pipeline)]
    passes: Option<Pipeline>,
    /// The forms to write a kernel in, with commas between them, for a subject that is given LLVM IR [default: none, or for fuzzing some drawn for each kernel]
    #[arg(long, value_name = "FORMS", value_parser = forms)]
    forms: Option<Forms>,
    #[command(flatten)]
    options: ValidatorFlags,
}

impl RuleOptions {
    pub(crate) fn rules(&self) -> StatedRules {
        let mut rules = StatedRules::default();
        (rules.env, rules.options) = (self.target_env, self.options.0);
        rules.broken = self.broken.map(|it| it.to_string());
        rules.passes = self.passes.clone().map(|it| it.0);
        rules.forms = self.forms.map(Forms::names);
        rules
    }

    pub(crate) fn check_forms(&self, subjects: &[Subject]) -> Result<()> {
        ensure!(
            self.forms.is_none() || subjects.iter().any(Subject::takes_llvm_ir),
            "--forms needs a subject that is given LLVM IR, such as llc"
        );
        Ok(())
    }

    /// Fails unless the pipeline, if there is one, suits each of these subjects that has passes.
    pub(crate) fn check_passes<'a>(
        &self,
        subjects: impl IntoIterator<Item = (&'a Subject, &'a PassList)>,
    ) -> Result<()> {
        let Some(Pipeline(passes)) = &self.passes else {
            return Ok(());
        };
        let mut with_passes = subjects
            .into_iter()
            .filter(|(it, _)| it.has_passes())
            .peekable();
        ensure!(
            with_passes.peek().is_some(),
            "--passes needs a subject that has passes, such as spirv-opt"
        );
        with_passes.try_for_each(|(subject, list)| list.check(subject, passes).map_err(Error::msg))
    }
}

#[derive(Clone)]
struct Pipeline(Vec<String>);

fn pipeline(text: &str) -> Result<Pipeline> {
    let passes: Vec<_> = text.split_whitespace().map(str::to_owned).collect();
    ensure!(
        passes.len() <= MAX_PASSES,
        "a pipeline has at most {MAX_PASSES} passes"
    );
    Ok(Pipeline(passes))
}

pub(crate) fn forms(text: &str) -> Result<Forms, UnknownForm> {
    let names = text.split(',').map(str::trim).filter(|it| !it.is_empty());
    names.map(str::parse).collect()
}

/// Every option of spirv-val.
struct ValidatorFlags(ValidatorOptions);

impl clap::Args for ValidatorFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let argument = |&flag: &OptionFlag| {
            let argument = Arg::new(flag.name()).long(flag.name()).help(flag.help);
            let check = move |value: &str| {
                ValidatorOptions::default()
                    .set(flag, value)
                    .map(|()| value.to_owned())
            };
            match flag.value {
                Some(name) => argument.value_name(name).value_parser(check),
                None => argument
                    .action(ArgAction::Set)
                    .num_args(0)
                    .default_missing_value(""),
            }
            .overrides_with(flag.name())
            .help_heading("Validator, as for spirv-val")
            .hide_short_help(true)
        };
        command.args(ValidatorOptions::FLAGS.iter().map(argument))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ValidatorFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(ValidatorOptions::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for &flag in ValidatorOptions::FLAGS {
            if let Some(value) = matches.get_one::<String>(&flag.name()) {
                self.0
                    .set(flag, value)
                    .expect("the value was checked when it was parsed");
            }
        }
        Ok(())
    }
}

/// For commands that do not call the validator, and need the environment only for its version.
#[derive(clap::Args)]
pub(crate) struct VersionOption {
    /// As for spirv-as: gives a .spvasm file its version [default: its `; Version:` comment]
    #[arg(long, value_name = "ENV")]
    pub target_env: Option<TargetEnv>,
}
