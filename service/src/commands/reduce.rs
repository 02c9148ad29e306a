//! `spvtrip reduce`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use spvtrip_oracle::{Case, Language, Validity, Verdict};
use spvtrip_protocol::Input;
use spvtrip_shrink::{self as shrink, Budget};
use spvtrip_worker::child::{Child, fitted, timeout_of};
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

/// Shrink one module or source file, while a subject fails on it in the same way or a command exits 0
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvtrip reduce shader.spv -o small.spv --subject naga
  spvtrip reduce kernel.ll -o small.ll --subject llc-22
  spvtrip reduce shader.spv -o small.spv -- ./interesting.sh")]
#[command(group = clap::ArgGroup::new("test").args(["subject", "command"]).required(true))]
pub(crate) struct Args {
    /// The module, or a source file (.ll, .mlir, .wgsl)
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
    input: Input,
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
    fn save(&self, input: &Input, pass: &str) {
        let (length, unit) = input.length();
        self.status
            .set_message(format!("{length} {unit}s ({pass})"));
        // The last write, of the result, reports a failure.
        let _ = write(self.output, input);
    }
}

/// A pipeline and forms shrink with their module, so they are saved beside that, where `check` finds them.
fn write(output: &Path, input: &Input) -> Result<()> {
    let file = output.with_extension(modules::RULES_EXTENSION);
    if input
        .rules()
        .is_some_and(|it| it.passes.is_some() || it.forms.is_some())
        || file.exists()
    {
        let rules = serde_json::to_vec_pretty(&input.rules())?;
        fs::write(&file, rules).with_context(|| format!("cannot write {}", file.display()))?;
    }
    match input.case() {
        Some(case) => modules::write(output, &case.words),
        None => fs::write(output, input.to_blob().0)
            .with_context(|| format!("cannot write {}", output.display())),
    }
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let stop = Stop::on_signal()?;
    let mut child = Child::new(&global.setup()?, &stop);
    let input = modules::read_input(&args.file, &args.rules.rules(), &mut child)?;
    if Language::of(&args.output) != Language::of(&args.file) {
        let name = input.format().file_name("small");
        bail!(
            "the result has the input's format, so name it like {name}, and not {}",
            args.output.display()
        );
    }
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

    let outcome = match (&args.subject, input.case()) {
        (Some(name), _) => by_subject(&args, name, &input, global, &stop, &mut child, &saver),
        (None, Some(case)) => by_command(&args, case, &stop, &mut child, &saver),
        (None, None) => bail!("a source file is reduced with --subject, and not with a command"),
    };
    drop(saver);
    let outcome = outcome?;
    write(&args.output, &outcome.input)?;
    let ((before, unit), (after, _), tests) =
        (input.length(), outcome.input.length(), outcome.tests);
    writeln!(
        io::stdout(),
        "{}: {before} {unit}s reduced to {after}, in {tests} tests",
        args.output.display()
    )?;
    if let Some(forms) = outcome.input.rules().and_then(|it| it.forms.as_ref()) {
        writeln!(
            io::stdout(),
            "forms: {}",
            printable(format!("--forms={}", forms.join(",")))
        )?;
    }
    if let Some(passes) = outcome.input.rules().and_then(|it| it.passes.as_ref()) {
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
    input: &Input,
    global: &Global,
    stop: &Stop,
    child: &mut Child,
    saver: &Saver<'_>,
) -> Result<Outcome> {
    let subject = global.subjects()?.get(name)?;
    global.check_readers(&args.file, std::slice::from_ref(&subject))?;
    args.rules.check_forms(std::slice::from_ref(&subject))?;
    child.try_out(&subject)?;
    let (input, passes) = (fitted(&subject, input.clone()), child.passes(&subject)?);
    args.rules.check_passes([(&subject, &passes)])?;
    // A failure that is too rare to be confirmed may still be reduced.
    let first = judge_twice(&subject, &input, child, stop)?.verdict;
    let signature = first.is_finding().then_some(&*first.signature);
    let judge = |child: &mut Child, input: &Input, timeout| {
        let verdict = persist(BRIEF, stop, || child.judge(&subject, input, timeout))?;
        Ok(verdict.fitted_to(&first.signature))
    };
    let mut run = |input: &Input, timeout| judge(child, input, timeout);
    let failure =
        match Failure::reproduce(&input, signature, timeout_of(&subject, &input), &mut run)? {
            Ok(failure) => failure,
            Err((_, Verdict { kind, summary, .. })) => {
                bail!("there is nothing to keep: the verdict of {name} is {kind}: {summary}")
            }
        };
    saver
        .status
        .suspend(|| eprintln!("keeping {}", printable(&failure.verdict.signature)));
    let mut save = |best: &Input, pass: &str| saver.save(best, pass);
    let reducer = Reducer {
        failure: &failure,
        passes: &passes,
        // Whoever names no pipeline will try the result with none.
        keeps_pipeline: input.rules().is_none_or(|it| it.passes.is_none()),
        llvm_reduce: subject.llvm_reduce(),
        time: args.time,
        give_up: &|| false,
    };
    let reduced = reducer.reduce(&input, Some(&subject), child, &judge, &mut save)?;
    Ok(Outcome {
        culprit: Culprit::name(reduced.culprit.as_ref(), &subject, &reduced.verdict),
        tests: reduced.tests,
        finished: reduced.finished,
        flaky: reduced.flaky,
        input: reduced.input,
    })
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
        saver.save(&Input::Module(case.with_words(now.best.to_vec())), now.pass)
    });
    match (shrunk, failure) {
        (_, Some(error)) if !error.is::<Stopped>() => Err(error),
        (Ok(shrunk), _) => Ok(Outcome {
            input: Input::Module(case.with_words(shrunk.best)),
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
