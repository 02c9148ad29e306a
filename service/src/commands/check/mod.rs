//! `spvtrip check`.

mod causes;
mod printing;
mod review;

use std::collections::BTreeSet;
use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use spvtrip_oracle::{Case, Language, PassList, StatedRules, Subject, Verdict, VerdictKind};
use spvtrip_protocol::Input;
use spvtrip_worker::child::{Child, DeviceLost, fitted};
use spvtrip_worker::confirm::{Confirmed, judge_twice};
use spvtrip_worker::culprit::{self, Culprit};
use spvtrip_worker::patience::{BRIEF, persist};
use spvtrip_worker::stop::{Stop, Stopped};
use spvtrip_worker::{LocalSubjects, Program, modules};

use self::causes::{Grouper, Patience};
use self::printing::Printer;
use self::review::Reviewed;
use crate::gate::cases::Cases;
use crate::gate::junit::{self, Test};
use crate::gate::{GateOptions, SummaryOption, annotate};
use crate::options::{all_cores, duration};
use crate::parallel::Jobs;
use crate::rule_options::RuleOptions;
use crate::terminal::{self, printable};
use crate::{Answer, Global, known};

/// The defaults of `--shrink-time`.
const TIME_FOR_EACH: Duration = Duration::from_mins(3);
const TIME_FOR_ALL: Duration = Duration::from_secs(10);

/// Send modules through subjects, and judge what comes back
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvtrip check shader.spv --subject naga
  spvtrip check shader.spv --subject spirv-opt --passes=\"--ssa-rewrite --loop-unroll\"
  spvtrip check kernel.ll --subject llvm-spirv-writer-15 --subject llc-22
  spvtrip check bug.spvasm --subject mlir-13 --subject mlir-19 --subject mlir-22
  spvtrip check shaders --subject naga --known known-bugs
  git bisect run sh -c 'make || exit 125; spvtrip check --bisect bug.spv --subject my-tool'")]
pub(crate) struct Args {
    /// Modules, source files (.ll, .mlir, .wgsl), folders that stand for those under them, or - for the standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A subject; may be repeated, which gives a matrix [default: every built-in one, and for a source file the installed ones that read it]
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    /// Print a line of JSON for each module and subject
    #[arg(long)]
    json: bool,
    /// Also print what the subject or the validator said
    #[arg(long, short, conflicts_with = "json")]
    verbose: bool,
    /// Exit as `git bisect run` expects: 125 if the subject declines a module or does not start
    #[arg(long)]
    bisect: bool,
    /// How many modules to judge at once
    #[arg(long, short, value_name = "N", default_value_t = all_cores())]
    jobs: NonZero<usize>,
    /// The most time for reducing a finding, which names its cause [default: 3m for each with --base, --known or --output, and else 10s for all]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    shrink_time: Option<Duration>,
    #[command(flatten)]
    summary: SummaryOption,
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten)]
    rules: RuleOptions,
}

/// A module, and each subject's verdict on it.
struct Row {
    file: PathBuf,
    cells: Vec<Cell>,
}

impl Row {
    fn name(&self) -> String {
        self.file.display().to_string()
    }
}

struct Cell {
    verdict: Verdict,
    /// The guilty pass or step of a finding.
    culprit: Option<String>,
    /// What the subject was given, if it failed.
    input: Option<Input>,
}

/// Marks the error of a subject that does not work, as opposed to a module that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct DoesNotStart(anyhow::Error);

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let (file, mut tests) = (args.gate.open_junit()?, Vec::new());
    let answer = check(&args, global, &mut tests);
    match junit::finish(file, tests, answer) {
        Err(error) if args.bisect => {
            terminal::error(&error);
            // git takes 2 for "bad", and would blame a commit for a mistyped name.
            Ok(if error.is::<DoesNotStart>() {
                Answer::Skip
            } else {
                Answer::Abort
            })
        }
        answer => answer,
    }
}

fn check(args: &Args, global: &Global, tests: &mut Vec<Test>) -> Result<Answer> {
    let mut subjects = global.subjects_against(&args.subjects, args.gate.base.as_deref())?;
    if args.subjects.is_empty() {
        subjects = default_subjects(subjects, &args.paths, global)?;
    }
    args.rules.check_forms(&subjects)?;
    if args.subjects.is_empty() && args.rules.rules().passes.is_some() {
        subjects.retain(Subject::has_passes);
    }
    let (setup, stop) = (global.setup()?, Stop::on_signal()?);
    let mut child = Child::new(&setup, &stop);
    let mut passes = Vec::new();
    for subject in &subjects {
        let probed = child.try_out(subject).and_then(|_| child.passes(subject));
        ensure!(!stop.is_raised(), Stopped);
        passes.push(probed.map_err(DoesNotStart)?);
    }
    drop(child);
    args.rules.check_passes(subjects.iter().zip(&passes))?;

    let names = Vec::from_iter(subjects.iter().map(|it| it.name().to_owned()));
    let known = known::read_for(&args.gate.known, &names)?;

    let is_read = |language| subjects.iter().any(|it| it.reads(language));
    let readable = |file: Result<PathBuf>| {
        file.and_then(|it| global.check_readers(&it, &subjects).map(|()| it))
    };
    let files = Vec::from_iter(
        modules::list_inputs(&args.paths, &is_read)
            .into_iter()
            .map(readable),
    );
    let is_gate = args.gate.output().is_some() || !args.gate.known.is_empty();
    let printer = Printer {
        args,
        subjects: &subjects,
        is_gate,
        is_grouped: is_gate || files.len() > 1 && !args.json && !args.bisect,
    };
    let summary = printer
        .is_grouped
        .then(|| args.summary.open())
        .transpose()?;
    let judge = Judge {
        subjects: &subjects,
        passes: &passes,
        rules: args.rules.rules(),
        stop: &stop,
    };
    let jobs = Jobs {
        count: args.jobs.get(),
        setup: &setup,
        stop: &stop,
    };
    let (status, out) = (terminal::status_line(), &mut io::stdout());
    let (mut rows, mut unread) = (Vec::new(), 0);
    let take = |row: Result<Row>| {
        match row {
            Ok(row) => {
                if !printer.print_at_once(out, &row)? {
                    status.set_message(printable(row.name()));
                }
                rows.push(row);
            }
            Err(error) if error.is::<DoesNotStart>() => return Err(error),
            Err(error) => {
                status.suspend(|| terminal::error(&error));
                tests.push(Test::of_error(&error));
                unread += 1;
            }
        }
        Ok(())
    };
    jobs.each(files, |file, child| judge.row(file?, child), take)?;

    let mut reviewed = Reviewed::default();
    if printer.is_grouped {
        status.set_message("finding the causes");
        let (mut local, mut child) = (LocalSubjects::new(&setup), Child::new(&setup, &stop));
        for (column, subject) in subjects.iter().enumerate() {
            if rows.iter().any(|it| it.cells[column].input.is_some()) {
                local.add(&Program::Subject(subject.clone()), &mut child, &stop)?;
            }
        }
        let grouper = Grouper {
            local: &local,
            known: &known,
            patience: match is_gate {
                true => Patience::ForEach(args.shrink_time.unwrap_or(TIME_FOR_EACH)),
                false => Patience::Until(Instant::now() + args.shrink_time.unwrap_or(TIME_FOR_ALL)),
            },
            jobs,
        };
        let cases = &mut Cases::new(args.gate.output(), global);
        reviewed = Reviewed::new(&subjects, &rows, &grouper, cases)?;
    }
    drop(status);
    printer.print_rest(out, &rows, &reviewed, unread)?;
    if let Some(mut file) = summary.flatten() {
        (printer.write_markdown(&mut file, &rows, &reviewed, unread))
            .context("cannot write the summary")?;
    }
    annotate(&reviewed.review);
    tests.extend(printer.tests(&rows, &reviewed));

    let verdicts = rows.iter().flat_map(|it| &it.cells).map(|it| &it.verdict);
    let any = |wanted| {
        verdicts
            .clone()
            .any(|it| it.kind == wanted && it.excused.is_none())
    };
    let fails = match is_gate {
        true => reviewed.review.fails(),
        false => verdicts.clone().any(Verdict::is_finding),
    };
    Ok(match (unread > 0, args.bisect) {
        (true, true) => Answer::Abort,
        (true, false) => Answer::Incomplete,
        _ if fails => Answer::No,
        (_, true) if any(VerdictKind::Unsupported) || any(VerdictKind::Unjudged) => Answer::Skip,
        _ if any(VerdictKind::Unjudged) => Answer::Incomplete,
        _ => Answer::Yes,
    })
}

/// The built-in subjects if a path may be a module, and the readers of each source file that is named.
fn default_subjects(
    mut subjects: Vec<Subject>,
    paths: &[PathBuf],
    global: &Global,
) -> Result<Vec<Subject>> {
    let (languages, all) = (
        Vec::from_iter(paths.iter().map(Language::of)),
        global.subjects()?,
    );
    let readers = BTreeSet::from_iter(languages.iter().flatten())
        .into_iter()
        .flat_map(|it| all.readers_of(*it));
    let mut readers = Vec::from_iter(readers);
    if !languages.contains(&None) && !readers.is_empty() {
        subjects.clear();
    }
    readers.retain(|it| subjects.iter().all(|other| other.name() != it.name()));
    Ok([subjects, readers].concat())
}

struct Judge<'a> {
    subjects: &'a [Subject],
    passes: &'a [PassList],
    rules: StatedRules,
    stop: &'a Stop,
}

impl Judge<'_> {
    fn row(&self, file: PathBuf, child: &mut Child) -> Result<Row> {
        let input = modules::read_input(&file, &self.rules, child)?;
        let judge = |(it, passes): (&Subject, &PassList)| {
            let input = fitted(it, input.clone());
            let Confirmed {
                verdict,
                unconfirmed,
            } = judge_twice(it, &input, child, self.stop).map_err(|error| {
                match error.is::<DeviceLost>() {
                    true => error.context(format!("stopped at {}", file.display())),
                    false => error,
                }
            })?;
            if let Some(Verdict { kind, summary, .. }) = unconfirmed {
                let (file, name) = (file.display(), it.name());
                let why = match it.base() {
                    Some(_) => "flaky, so it does not count",
                    None => "unconfirmed, since it never happened again",
                };
                let note = format!("{file}: {name}: {why}: {kind}: {summary}");
                eprintln!("note: {}", printable(note));
            }
            let run = &mut |case: &Case| {
                let again = persist(BRIEF, self.stop, || {
                    child.forking(|child| {
                        child.judge(it, &Input::Module(case.clone()), it.timeout_for(case))
                    })
                })?;
                Ok(again.fitted_to(&verdict.signature))
            };
            let pass = input
                .case()
                .map_or(Ok(None), |case| culprit::find(passes, case, &verdict, run))?;
            let culprit =
                Culprit::name(pass.as_ref(), it, &verdict).filter(|_| verdict.is_finding());
            let input = verdict.is_finding_or_excused().then_some(input);
            Ok(Cell {
                verdict,
                culprit,
                input,
            })
        };
        let verdicts: Result<_> = self.subjects.iter().zip(self.passes).map(judge).collect();
        let verdicts = verdicts.with_context(|| file.display().to_string());
        let cells = verdicts.map_err(DoesNotStart)?;
        Ok(Row { file, cells })
    }
}
