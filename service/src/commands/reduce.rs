//! `spvtrip reduce`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use spvtrip_codec::stream::instruction_count;
use spvtrip_oracle::{Case, Validity, Verdict};
use spvtrip_protocol::Input;
use spvtrip_shrink::{self as shrink, Budget};
use spvtrip_worker::child::Child;
use spvtrip_worker::confirm::judge_twice;
use spvtrip_worker::culprit::Culprit;
use spvtrip_worker::interestingness::TestCommand;
use spvtrip_worker::modules;
use spvtrip_worker::patience::{BRIEF, persist};
use spvtrip_worker::reduction::{Failure, Reducer};
use spvtrip_worker::stop::{Stop, Stopped};

use crate::options::duration;
use crate::rule_options::RuleOptions;
use crate::terminal::{self, printable};
use crate::{Answer, Global};

/// Shrink one module, while a subject fails on it in the same way or a command exits 0
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvtrip reduce shader.spv -o small.spv --subject naga
  spvtrip reduce shader.spv -o small.spv -- ./interesting.sh")]
#[command(group = clap::ArgGroup::new("test").args(["subject", "command"]).required(true))]
pub(crate) struct Args {
    /// The module
    file: PathBuf,
    /// Always holds the smallest module so far; a name that ends in .spvasm gets assembly
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Keep the signature that this subject gives the module
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// Stop after this long [default: when nothing more can be taken away]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time: Option<Duration>,
    /// A run of COMMAND that takes longer is ended, and is not interesting
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration, conflicts_with = "subject")]
    timeout: Duration,
    /// Gets each candidate's path as its last argument, and exits 0 while that is interesting
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    rules: RuleOptions,
}

struct Outcome {
    case: Case,
    culprit: Option<String>,
    tests: u64,
    finished: bool,
    flaky: bool,
}

/// Shows and saves each better module.
struct Saver<'a> {
    output: &'a Path,
    status: ProgressBar,
}

impl Saver<'_> {
    fn save(&self, case: &Case, pass: &str) {
        self.status.set_message(format!(
            "{} instructions ({pass})",
            instruction_count(&case.words)
        ));
        // The last write, of the result, reports a failure.
        let _ = write(self.output, case);
    }
}

/// A pipeline shrinks with its module, so it is saved beside that, where `check` finds it.
fn write(output: &Path, case: &Case) -> Result<()> {
    let file = output.with_extension(modules::RULES_EXTENSION);
    if case.rules.passes.is_some() || file.exists() {
        let rules = serde_json::to_vec_pretty(&case.rules)?;
        fs::write(&file, rules).with_context(|| format!("cannot write {}", file.display()))?;
    }
    modules::write(output, &case.words)
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let stop = Stop::on_signal()?;
    let mut child = Child::new(&global.setup()?, &stop);
    let case = modules::read(&args.file, &args.rules.rules(), &mut child)?;
    let saver = Saver {
        output: &args.output,
        status: terminal::status_line(),
    };
    if io::stderr().is_terminal() {
        saver.status.enable_steady_tick(Duration::from_millis(200));
    }
    let folder = args
        .output
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    if folder.is_some_and(|folder| !folder.is_dir()) || args.output.is_dir() {
        bail!(
            "cannot write {}: it must be a file in a folder that exists",
            args.output.display()
        );
    }

    let outcome = match &args.subject {
        Some(name) => by_subject(&args, name, &case, global, &stop, &mut child, &saver),
        None => by_command(&args, &case, &stop, &mut child, &saver),
    };
    drop(saver);
    let outcome = outcome?;
    let (words, tests) = (&outcome.case.words, outcome.tests);
    write(&args.output, &outcome.case)?;
    let (before, after) = (instruction_count(&case.words), instruction_count(words));
    writeln!(
        io::stdout(),
        "{}: {before} instructions reduced to {after}, in {tests} tests",
        args.output.display()
    )?;
    if let Some(passes) = &outcome.case.rules.passes {
        let flag = format!("--passes=\"{}\"", passes.join(" "));
        writeln!(io::stdout(), "pipeline: {}", printable(flag))?;
    }
    if let Some(culprit) = &outcome.culprit {
        writeln!(io::stdout(), "culprit: {}", printable(culprit))?;
    }
    if outcome.flaky {
        eprintln!("note: the failure does not happen in every run");
    }
    if !outcome.finished {
        eprintln!("note: shrinking ended early, so reducing the result again may take more away");
    }
    Ok(Answer::Yes)
}

fn by_subject(
    args: &Args,
    name: &str,
    case: &Case,
    global: &Global,
    stop: &Stop,
    child: &mut Child,
    saver: &Saver<'_>,
) -> Result<Outcome> {
    let subject = global.subjects()?.get(name)?;
    child.try_out(&subject)?;
    let (case, passes) = (&subject.fitted(case.clone()), child.passes(&subject)?);
    args.rules.check_passes([(&subject, &passes)])?;
    // A failure that is too rare to be confirmed may still be reduced.
    let first = judge_twice(&subject, case, child, stop)?.verdict;
    let signature = first.is_finding().then_some(&*first.signature);
    let input = Input::Module(case.clone());
    let mut run = |input: &Input, timeout| {
        let verdict = persist(BRIEF, stop, || {
            child.judge(&subject, module(input), timeout)
        })?;
        Ok(verdict.fitted_to(&first.signature))
    };
    let failure = match Failure::reproduce(&input, signature, subject.timeout_for(case), &mut run)?
    {
        Ok(failure) => failure,
        Err((_, Verdict { kind, summary, .. })) => {
            bail!("there is nothing to keep: the verdict of {name} is {kind}: {summary}")
        }
    };
    saver
        .status
        .suspend(|| eprintln!("keeping {}", printable(&failure.verdict.signature)));
    let mut save = |best: &Input, pass: &str| saver.save(module(best), pass);
    let reducer = Reducer {
        failure: &failure,
        passes: &passes,
        // Whoever names no pipeline will try the result with none.
        keeps_pipeline: case.rules.passes.is_none(),
        time: args.time,
        give_up: &|| false,
    };
    let reduced = reducer.reduce(&input, &mut run, &mut save)?;
    Ok(Outcome {
        case: module(&reduced.input).clone(),
        culprit: Culprit::name(reduced.culprit.as_ref(), &subject, &reduced.verdict),
        tests: reduced.tests,
        finished: reduced.finished,
        flaky: reduced.flaky,
    })
}

fn module(input: &Input) -> &Case {
    input
        .case()
        .expect("a module is only ever reduced to modules")
}

fn by_command(
    args: &Args,
    case: &Case,
    stop: &Stop,
    child: &mut Child,
    saver: &Saver<'_>,
) -> Result<Outcome> {
    args.rules.check_passes([])?;
    let budget = (args.time).map_or_else(Budget::default, |time| Budget::default().time(time));
    let mut command = TestCommand::new(&args.command, args.timeout)?;
    let is_valid = match child.validate(case)? {
        Validity::Valid => true,
        Validity::Invalid(why) | Validity::TooNew(why) => {
            let why = printable(why.lines().next().unwrap_or_default());
            saver.status.suspend(|| {
                eprintln!(
                    "note: the validator rejects the input, so candidates need not be valid: {why}"
                )
            });
            false
        }
    };
    let mut failure = None;
    let mut test = |words: &[u32]| -> Result<bool> {
        let allowed = !words.is_empty()
            && (!is_valid || child.validate(&case.with_words(words.to_vec()))? == Validity::Valid);
        Ok(allowed && command.is_interesting(words, stop)?)
    };
    let answer = |words: &[u32]| {
        test(words)
            .map(shrink::Answer::from)
            .unwrap_or_else(|error| {
                failure = Some(error);
                shrink::Answer::Stop
            })
    };
    let shrunk = shrink::shrink(&case.words, budget, answer, |now| {
        saver.save(&case.with_words(now.best.to_vec()), now.pass)
    });
    match (shrunk, failure) {
        (_, Some(error)) if !error.is::<Stopped>() => Err(error),
        (Ok(shrunk), _) => Ok(Outcome {
            case: case.with_words(shrunk.best),
            culprit: None,
            tests: shrunk.tests,
            finished: shrunk.finished,
            flaky: shrunk.flaky,
        }),
        (Err(shrink::Error::NotInteresting), _) => {
            bail!(
                "{} is not interesting: the command must exit 0 for it, and {}",
                args.file.display(),
                command.last_run()
            )
        }
        (Err(error), _) => Err(error.into()),
    }
}
