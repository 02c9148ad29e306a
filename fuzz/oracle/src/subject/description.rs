//! A command subject with every key settled, whether by its table, by what that extends or by default.

use std::collections::BTreeMap;
use std::path::Path;

use regex::RegexSet;
use spvtrip_smith::Config;

use super::command::Commands;
use super::{Driver, Input, LlvmInput, Parts, Passes, Subject};
use crate::Keeps;
use crate::process::Limits;

/// The fields are the keys of `docs/reference/configuration.md`.
#[derive(Clone)]
pub(super) struct Description {
    pub(super) steps: Vec<Vec<String>>,
    pub(super) llvm_input: Option<LlvmInput>,
    pub(super) read_back: Option<Vec<String>>,
    pub(super) keeps: Keeps,
    pub(super) step_names: Vec<String>,
    pub(super) scaffold: Vec<String>,
    pub(super) passes: Passes,
    pub(super) list_passes: Option<Vec<String>>,
    pub(super) generator: Config,
    pub(super) unsupported: Vec<String>,
    pub(super) unsupported_in: BTreeMap<String, Vec<String>>,
    pub(super) keeps_vulkan: bool,
    pub(super) poison: bool,
    pub(super) limits: Limits,
    pub(super) version: Option<Vec<String>>,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) validator: bool,
    pub(super) second_trip: bool,
    pub(super) install: Option<String>,
    pub(super) tracker: Option<String>,
}

impl Description {
    /// What a table that extends nothing starts from.
    pub(super) fn new(keeps: Keeps) -> Self {
        Self {
            steps: Vec::new(),
            llvm_input: None,
            read_back: None,
            keeps,
            step_names: Vec::new(),
            scaffold: Vec::new(),
            passes: Passes::default(),
            list_passes: None,
            generator: Config::default(),
            unsupported: Vec::new(),
            unsupported_in: BTreeMap::new(),
            keeps_vulkan: true,
            poison: false,
            limits: Limits::default(),
            version: None,
            environment: BTreeMap::new(),
            validator: false,
            second_trip: true,
            install: None,
            tracker: None,
        }
    }

    /// The steps, and the commands that ask for the version and the passes or read the output back.
    pub(super) fn commands_mut(&mut self) -> impl Iterator<Item = &mut Vec<String>> {
        (self.steps.iter_mut())
            .chain(&mut self.version)
            .chain(&mut self.list_passes)
            .chain(&mut self.read_back)
    }

    /// Takes other steps, which may come with `names`. What belongs to the old ones is kept by position
    /// if they are as many, and else by name.
    pub(super) fn replace_steps(&mut self, steps: Vec<Vec<String>>, names: Option<&Vec<String>>) {
        for question in [
            &mut self.version,
            &mut self.list_passes,
            &mut self.read_back,
        ] {
            *question = question.take().and_then(|mut command| {
                command[0] = counterpart(&command[0], &steps)?.clone();
                Some(command)
            });
        }
        if steps.len() != self.steps.len() {
            let names = names.filter(|names| names.len() == steps.len());
            let stays = |step: &String| names.is_some_and(|names| names.contains(step));
            self.scaffold.retain(stays);
            self.unsupported_in.retain(|step, _| stays(step));
            let numbered = || (1..=steps.len()).map(|it| format!("step {it}")).collect();
            self.step_names = names.cloned().unwrap_or_else(numbered);
        }
        (self.steps, self.install) = (steps, None);
    }

    /// Takes as many names as there are steps.
    pub(super) fn rename_steps(&mut self, names: Vec<String>) {
        let old = std::mem::replace(&mut self.step_names, names);
        let renamed: BTreeMap<_, _> = old.iter().zip(&self.step_names).collect();
        self.scaffold
            .iter_mut()
            .for_each(|it| *it = renamed[it].clone());
        let wordings = std::mem::take(&mut self.unsupported_in).into_iter();
        self.unsupported_in = wordings
            .map(|(step, it)| (renamed[&step].clone(), it))
            .collect();
    }

    /// The wordings of each step. Only one that is given the module may decline it as a matter of
    /// course: a later one that fails cannot handle what an earlier one made.
    pub(super) fn wordings(&self) -> Result<Vec<RegexSet>, regex::Error> {
        let first_tested = self
            .step_names
            .iter()
            .find(|it| !self.scaffold.contains(it));
        let of_step = |(step, name): (&Vec<String>, &String)| {
            // LLVM IR is still the input once the scaffold has assembled it.
            let reads_input = step.iter().any(|argument| argument.contains("{in}"))
                || self.llvm_input.is_some() && first_tested == Some(name);
            let general = self.unsupported.iter().filter(|_| reads_input);
            RegexSet::new(general.chain(self.unsupported_in.get(name).into_iter().flatten()))
        };
        self.steps
            .iter()
            .zip(&self.step_names)
            .map(of_step)
            .collect()
    }

    /// The subject, whose steps run beside `config`.
    pub(super) fn subject(self, name: &str, config: Option<&Path>) -> Subject {
        Subject::new(Parts {
            name: name.to_owned(),
            keeps: self.keeps,
            unsupported: self.wordings().expect("the wordings were checked"),
            step_names: self.step_names,
            scaffold: self.scaffold,
            passes: self.passes,
            poison: self.poison,
            keeps_vulkan: self.keeps_vulkan,
            limits: self.limits,
            input: match self.validator {
                true => Input::ValidOrBroken,
                false => Input::Valid,
            },
            llvm_input: self.llvm_input,
            generator: self.generator,
            second_trip: self.second_trip,
            install_hint: self.install,
            tracker: self.tracker,
            driver: Driver::Commands(Commands {
                templates: self.steps,
                read_back: self.read_back,
                version: self.version,
                list_passes: self.list_passes,
                environment: self.environment.into_iter().collect(),
                directory: config.and_then(Path::parent).map(Path::to_owned),
                configured: config.and_then(|file| file.metadata().ok()?.modified().ok()),
            }),
        })
    }
}

/// The program among `steps` that is another build of `program`: `build/bin/opt` for `opt-22`.
fn counterpart<'a>(program: &str, steps: &'a [Vec<String>]) -> Option<&'a String> {
    fn tool(program: &str) -> &str {
        let file = program.rsplit('/').next().unwrap_or(program);
        file.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
    }
    let mut programs = steps.iter().map(|step| &step[0]);
    programs.find(|other| tool(other) == tool(program))
}
