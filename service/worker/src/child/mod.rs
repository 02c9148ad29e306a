//! The long-lived child process in which subjects and SPIRV-Tools run, since either may abort or
//! never return. It starts when it is first needed, and again after it died or lost its folder.

mod devices;
mod message;
mod process;
mod serve;
pub(crate) mod support;

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use spvtrip_oracle::{
    AssembleError, Assembled, Build, Case, PassList, Rules, SetupError, Source, StatedRules,
    StepStart, Subject, TargetEnv, Validator, Validity, Verdict, VerdictKind, Working,
    held_against, needs_base, post_mortem,
};

use spvtrip_protocol::Input;
use spvtrip_smith::Config;

pub use devices::DeviceLost;
pub use message::{Execution, Setup};
pub use serve::serve;

use crate::recipe::{ModuleRecipe, Recipe};
use crate::stop::{Stop, Stopped};
use message::{Request, Shortcuts};
use process::{Death, Exchange, Process};

/// The hidden subcommand that makes this binary a child.
pub const COMMAND: &str = "child-process";

/// How long the assembler, the validator or the comparison may take over one module.
const TOOLS_LIMIT: Duration = Duration::from_secs(120);

/// How long trying all of a subject's passes may take.
const LISTING_LIMIT: Duration = Duration::from_secs(600);

/// One thread's child. Its methods fail with [`Stopped`] once the [`Stop`] is raised.
pub struct Child {
    setup: Setup,
    stop: Stop,
    process: Option<Process>,
    shortcuts: Shortcuts,
}

impl Child {
    pub fn new(setup: &Setup, stop: &Stop) -> Self {
        Self {
            setup: setup.clone(),
            stop: stop.clone(),
            process: None,
            shortcuts: Shortcuts::default(),
        }
    }

    /// Whether [`Self::shrinking`] may give a subject's finding that is not there without it.
    pub(crate) fn has_shortcuts(&self, subject: &Subject) -> bool {
        subject.has_commands() || matches!(self.setup.settings.validator, Validator::Both(_))
    }

    /// Does `work` with commands started through fork servers.
    pub fn forking<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.taking(work, |it| it.fork_server = true)
    }

    /// As [`Self::forking`], and a newer validator is asked only where the linked one does not accept.
    pub(crate) fn screening<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.taking(work, |it| (it.fork_server, it.screen) = (true, true))
    }

    /// Does `work`, which shrinks this finding, with every shortcut. A pipeline's culprit depends on
    /// other faults too, so that is always judged to its end.
    pub(crate) fn shrinking<T>(
        &mut self,
        subject: Option<&Subject>,
        (input, finding): (&Input, &Verdict),
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let subject = subject.filter(|it| !it.has_passes() && input.case().is_some());
        let last_step = subject.and_then(|it| it.step_of(finding));
        self.screening(|child| child.taking(work, |it| it.last_step = last_step))
    }

    fn taking<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
        choose: impl FnOnce(&mut Shortcuts),
    ) -> T {
        let before = self.shortcuts;
        choose(&mut self.shortcuts);
        let result = work(self);
        self.shortcuts = before;
        result
    }

    /// Ends the process, so that the next request meets nothing that earlier ones left in it.
    pub fn restart(&mut self) {
        self.process = None;
    }

    /// The module of a `.spvasm` file.
    pub fn assemble(&mut self, text: Vec<u8>, env: Option<TargetEnv>) -> Result<Assembled> {
        let request = Request::Assemble(text, env);
        match self.ask::<Result<Assembled, AssembleError>>(&request, TOOLS_LIMIT)? {
            Ok(module) => Ok(module?),
            Err(death) => bail!("the assembler {death}"),
        }
    }

    /// What the validator says of a case. One that it dies on is not valid.
    pub fn validate(&mut self, case: &Case) -> Result<Validity> {
        let request = Request::Validate(case.clone());
        match self.ask::<Result<Validity, SetupError>>(&request, TOOLS_LIMIT)? {
            Ok(validity) => Ok(validity?),
            Err(death) => Ok(Validity::Invalid(format!("the validator {death}"))),
        }
    }

    /// The case of a user's module. One that the validator dies on gets no client API.
    pub fn settle(&mut self, rules: &StatedRules, words: Vec<u32>) -> Result<Case> {
        let mut case = rules.case(words);
        if rules.env.is_none() {
            let request = Request::Settle(rules.clone(), case.words.clone());
            if let Ok(rules) = self.ask::<Result<Rules, SetupError>>(&request, TOOLS_LIMIT)? {
                case.rules = rules?;
            }
        }
        Ok(case)
    }

    /// Tries a subject on a known-good module, and says which build it is.
    pub fn probe(&mut self, subject: &Subject) -> Result<(Build, Working)> {
        let working = self.try_out(subject)?;
        Ok((Build::of(subject, &working)?, working))
    }

    /// Tries a subject on a known-good module, and its base too.
    pub fn try_out(&mut self, subject: &Subject) -> Result<Working> {
        let mut working = self.try_alone(subject)?;
        if let Some(base) = subject.base() {
            let theirs = self.try_alone(base).context("the base does not start")?;
            if !working.version.is_empty() && !theirs.version.is_empty() {
                working.version += &format!(", against {}", theirs.version);
            }
            working.loaded.extend(theirs.loaded);
        }
        Ok(working)
    }

    fn try_alone(&mut self, subject: &Subject) -> Result<Working> {
        devices::ensure_usable(subject)?;
        let request = Request::TryOut(subject.name().to_owned());
        match self.ask::<Result<Working, SetupError>>(&request, TOOLS_LIMIT)? {
            Ok(working) => Ok(working?),
            Err(death) => bail!("{} {death}, on a known-good module", subject.name()),
        }
    }

    /// How each of a command's steps is started.
    pub fn starts(&mut self, subject: &Subject) -> Result<Vec<StepStart>> {
        let request = Request::Starts(subject.name().to_owned());
        match self.ask::<Result<_, SetupError>>(&request, TOOLS_LIMIT)? {
            Ok(starts) => Ok(starts?),
            Err(death) => bail!("{} {death}, on a known-good module", subject.name()),
        }
    }

    /// What to generate for a subject. A driver is asked what it supports.
    pub fn supported(&mut self, subject: &Subject) -> Result<Config> {
        if !subject.is_device() {
            return Ok(subject.generator());
        }
        match self.ask::<Result<Config, SetupError>>(
            &Request::Supported(subject.name().to_owned()),
            TOOLS_LIMIT,
        )? {
            Ok(config) => Ok(config?),
            Err(death) => bail!(
                "{} {death}, when it was asked what it supports",
                subject.name()
            ),
        }
    }

    /// The passes that a subject's present build has.
    pub fn passes(&mut self, subject: &Subject) -> Result<PassList> {
        if !subject.has_passes() {
            return Ok(PassList::default());
        }
        let request = Request::ListPasses(subject.name().to_owned());
        match self.ask::<Result<PassList, SetupError>>(&request, LISTING_LIMIT)? {
            Ok(list) => Ok(list?),
            Err(death) => bail!("{} {death}, while its passes were tried", subject.name()),
        }
    }

    /// Judges a module or a source file, giving each of the subject's steps `timeout`.
    pub fn judge(
        &mut self,
        subject: &Subject,
        input: &Input,
        timeout: Duration,
    ) -> Result<Verdict> {
        let own = self.judge_alone(subject, input, timeout)?;
        self.ask_base(subject, input, timeout, own)
    }

    /// What a subject's own verdict comes to once its base, if it has one, has had the same input.
    fn ask_base(
        &mut self,
        subject: &Subject,
        input: &Input,
        timeout: Duration,
        own: Verdict,
    ) -> Result<Verdict> {
        let Some(base) = subject.base().filter(|_| needs_base(subject, &own)) else {
            return Ok(own);
        };
        // Two builds that are both near the time limit differ only by chance.
        let timeout = timeout / if own.kind == VerdictKind::Hang { 2 } else { 1 };
        let judge =
            |child: &mut Self| child.judge_alone(base, &fitted(base, input.clone()), timeout);
        let theirs = self.taking(judge, |it| it.last_step = None)?;
        Ok(held_against(subject, &case_of(input), own, &theirs))
    }

    fn judge_alone(
        &mut self,
        subject: &Subject,
        input: &Input,
        timeout: Duration,
    ) -> Result<Verdict> {
        devices::ensure_usable(subject)?;
        let (name, shortcuts) = (subject.name().to_owned(), self.shortcuts);
        let request = match input.clone() {
            Input::Module(case) => Request::Judge {
                subject: name,
                case,
                timeout,
                shortcuts,
            },
            Input::Source(source) => Request::JudgeSource {
                subject: name,
                source,
                timeout,
                shortcuts,
            },
            Input::Bytes(_) => bail!("{name} takes no input of the format {}", input.format()),
        };
        match self.ask::<Result<Verdict, SetupError>>(&request, step_limit(subject, timeout))? {
            Ok(verdict) => Ok(verdict.inspect(|it| devices::note_loss(subject, it))?),
            Err(death) => verdict_on(subject, &case_of(input), &death),
        }
    }

    /// Makes and judges a module for each recipe. There are fewer results than recipes if one of
    /// the modules killed the child or its device, and then it is the last, or if the work was stopped.
    pub fn fuzz(&mut self, subject: &Subject, recipes: &[Recipe]) -> Result<Vec<Execution>> {
        devices::ensure_usable(subject)?;
        let request = Request::Fuzz(subject.name().to_owned(), recipes.to_vec());
        let given = recipes.iter().filter_map(|recipe| match &recipe.module {
            ModuleRecipe::Given { case, .. } => Some(subject.timeout_for(case)),
            ModuleRecipe::Generated { .. } => None,
        });
        let limit = step_limit(subject, given.fold(subject.timeout(), Duration::max));
        let Exchange { answers, death } =
            self.exchange::<Result<_, SetupError>>(&request, limit)?;
        let mut executions: Vec<Execution> = answers.into_iter().collect::<Result<_, _>>()?;
        (executions.last().iter()).for_each(|it| devices::note_loss(subject, &it.verdict));
        if let (Some(death), Some(recipe)) = (death, recipes.get(executions.len())) {
            executions.push(match death.stage {
                // A recipe always gives the same module, so the one in flight is made again here.
                Some(_) => {
                    let made = recipe.make();
                    let verdict = verdict_on(subject, &made.case, &death)?;
                    Execution::new(subject, made, verdict)
                }
                None => Execution::unmade(subject, format!("the generator {death}")),
            });
        }
        for execution in executions.iter_mut().filter(|_| subject.base().is_some()) {
            if let Some(input) = execution.case.clone().map(Input::Module) {
                let (timeout, own) = (timeout_of(subject, &input), execution.verdict.clone());
                execution.verdict =
                    self.screening(|it| it.ask_base(subject, &input, timeout, own))?;
            }
        }
        Ok(executions)
    }

    /// The one answer to a request, or the death that came in its place.
    fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        step_limit: Duration,
    ) -> Result<Result<T, Death>> {
        let Exchange { mut answers, death } = self.exchange(request, step_limit)?;
        match (answers.pop(), death) {
            (Some(answer), _) => Ok(Ok(answer)),
            (None, Some(death)) => Ok(Err(death)),
            (None, None) => Err(Stopped.into()),
        }
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        step_limit: Duration,
    ) -> Result<Exchange<T>> {
        // A signal from outside is not the subject's doing, unless it comes again on the same input:
        // that is how the kernel ends a process that takes all memory.
        let first = self.exchange_once(request, step_limit)?;
        match &first.death {
            Some(death) if death.came_from_outside() => self.exchange_once(request, step_limit),
            _ => Ok(first),
        }
    }

    fn exchange_once<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        step_limit: Duration,
    ) -> Result<Exchange<T>> {
        let mut process = match self.process.take().filter(Process::has_scratch) {
            Some(process) => process,
            None => Process::start(&self.setup)?,
        };
        let exchange = process.exchange(request, step_limit, &self.stop)?;
        if exchange.death.is_none() && !self.stop.is_raised() {
            self.process = Some(process);
        }
        Ok(exchange)
    }
}

/// A module's case, or for a source file one that has only its rules.
fn case_of(input: &Input) -> Cow<'_, Case> {
    let rules_only = || input.source().map(Source::empty_case).map(Cow::Owned);
    (input.case().map(Cow::Borrowed).or_else(rules_only)).expect("no subject takes bytes")
}

/// How long one of a subject's steps may take on an input.
pub fn timeout_of(subject: &Subject, input: &Input) -> Duration {
    match input {
        Input::Module(case) => subject.timeout_for(case),
        Input::Source(source) => subject.timeout_for_source(source),
        Input::Bytes(_) => subject.timeout(),
    }
}

/// The input as a subject takes it: see [`Subject::fit`].
pub fn fitted(subject: &Subject, mut input: Input) -> Input {
    input
        .rules_mut()
        .into_iter()
        .for_each(|rules| subject.fit(rules));
    input
}

/// The oracle ends a command that overruns, so for those this limit is only a backstop.
fn step_limit(subject: &Subject, timeout: Duration) -> Duration {
    if subject.is_command() {
        timeout + TOOLS_LIMIT
    } else {
        timeout
    }
}

fn verdict_on(subject: &Subject, case: &Case, death: &Death) -> Result<Verdict> {
    let Some(stage) = death.stage else {
        bail!(
            "the process that runs {} {death}, before it got to the module",
            subject.name()
        );
    };

    Ok(post_mortem(subject, case, stage, death.ending, &death.log))
}
