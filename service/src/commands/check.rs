//! `spvtrip check`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::iter::once;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use spvtrip_oracle::{
    Case, Executed, Language, PassList, StatedRules, Subject, Verdict, VerdictKind,
};
use spvtrip_protocol::Input;
use spvtrip_worker::child::{Child, DeviceLost, Setup, fitted};
use spvtrip_worker::confirm::{Confirmed, judge_twice};
use spvtrip_worker::culprit::{self, Culprit};
use spvtrip_worker::modules;
use spvtrip_worker::patience::{BRIEF, persist};
use spvtrip_worker::stop::{Stop, Stopped};

use crate::options::all_cores;
use crate::rule_options::RuleOptions;
use crate::terminal::{self, printable};
use crate::{Answer, Global};

/// Send modules through subjects, and judge what comes back
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvtrip check shader.spv --subject naga
  spvtrip check shader.spv --subject spirv-opt --passes=\"--ssa-rewrite --loop-unroll\"
  spvtrip check kernel.ll --subject llvm-spirv-writer-15 --subject llc-22
  spvtrip check bug.spvasm --subject mlir-13 --subject mlir-19 --subject mlir-22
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
    #[command(flatten)]
    rules: RuleOptions,
}

/// A module, and each subject's verdict on it.
type Row = (PathBuf, Vec<Cell>);

struct Cell {
    verdict: Verdict,
    /// The guilty pass or step of a finding.
    culprit: Option<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    subject: &'a str,
    verdict: VerdictKind,
    signature: &'a str,
    summary: &'a str,
    minor: bool,
    culprit: Option<&'a str>,
    /// How far values were compared, for a subject that keeps behaviour.
    values: Option<&'a Executed>,
}

/// Marks the error of a subject that does not work, as opposed to a module that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct DoesNotStart(anyhow::Error);

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    match check(&args, global) {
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

fn check(args: &Args, global: &Global) -> Result<Answer> {
    let mut subjects = global.subjects_named(&args.subjects)?;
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

    let is_matrix = subjects.len() > 1 && !args.json;
    let (status, out) = (terminal::status_line(), &mut io::stdout());
    let (mut kinds, mut unread, mut matrix) = (Vec::new(), false, Vec::new());
    let judge = Judge {
        subjects: &subjects,
        passes: &passes,
        rules: args.rules.rules(),
        setup: &setup,
        stop: &stop,
    };
    let is_read = |language| subjects.iter().any(|it| it.reads(language));
    let readable = |file: Result<PathBuf>| {
        file.and_then(|it| global.check_readers(&it, &subjects).map(|()| it))
    };
    let files = modules::list_inputs(&args.paths, &is_read)
        .into_iter()
        .map(readable);
    judge.each(files.collect(), args.jobs.get(), &mut |row| {
        let row = match row {
            Ok(row) => row,
            Err(error) if error.is::<DoesNotStart>() => return Err(error),
            Err(error) => {
                status.suspend(|| terminal::error(&error));
                unread = true;
                return Ok(());
            }
        };
        kinds.extend(row.1.iter().map(|cell| cell.verdict.kind));
        if is_matrix {
            status.set_message(printable(row.0.display()));
            matrix.push(row);
        } else {
            subjects
                .iter()
                .zip(&row.1)
                .try_for_each(|(subject, cell)| args.print(out, &row.0, subject, cell))?;
        }
        Ok(())
    })?;
    drop(status);
    if !matrix.is_empty() {
        args.print_matrix(out, &subjects, &matrix)?;
    }

    let any = |wanted| kinds.contains(&wanted);
    Ok(match (unread, args.bisect) {
        (true, true) => Answer::Abort,
        (true, false) => Answer::Incomplete,
        _ if kinds.iter().any(|kind| kind.is_finding()) => Answer::No,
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
    setup: &'a Setup,
    stop: &'a Stop,
}

impl Judge<'_> {
    /// Judges files on several threads, and hands over the rows in the files' order.
    fn each(
        &self,
        files: Vec<Result<PathBuf>>,
        jobs: usize,
        take: &mut dyn FnMut(Result<Row>) -> Result<()>,
    ) -> Result<()> {
        let jobs = jobs.min(files.len());
        let queue = &Mutex::new(files.into_iter().enumerate());
        let (sender, rows) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; jobs] {
                scope.spawn(move || {
                    let mut child = Child::new(self.setup, self.stop);
                    let next = || queue.lock().unwrap().next();
                    let files = std::iter::from_fn(next);
                    files
                        .take_while(|_| !self.stop.is_raised())
                        .try_for_each(|(index, file)| {
                            let row = file.and_then(|file| self.row(file, &mut child));
                            sender.send((index, row)).ok()
                        })
                });
            }
            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (index, row) in rows {
                early.insert(index, row);
                while !self.stop.is_raised()
                    && let Some(row) = early.remove(&due)
                {
                    take(row).inspect_err(|_| self.stop.raise())?;
                    due += 1;
                }
            }
            ensure!(!self.stop.is_raised(), Stopped);
            Ok(())
        })
    }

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
                let note = format!(
                    "{file}: {name}: unconfirmed, since it never happened again: {kind}: {summary}"
                );
                eprintln!("note: {}", printable(note));
            }
            let run = &mut |case: &Case| {
                let again = persist(BRIEF, self.stop, || {
                    child.judge(it, &Input::Module(case.clone()), it.timeout_for(case))
                })?;
                Ok(again.fitted_to(&verdict.signature))
            };
            let pass = input
                .case()
                .map_or(Ok(None), |case| culprit::find(passes, case, &verdict, run))?;
            let culprit =
                Culprit::name(pass.as_ref(), it, &verdict).filter(|_| verdict.is_finding());
            Ok(Cell { verdict, culprit })
        };
        let verdicts: Result<_> = self.subjects.iter().zip(self.passes).map(judge).collect();
        let verdicts = verdicts.with_context(|| file.display().to_string());
        Ok((file, verdicts.map_err(DoesNotStart)?))
    }
}

/// Whether a subject that should keep behaviour passed with no value compared, and changed the module.
fn has_no_values(verdict: &Verdict) -> bool {
    let skip = verdict.executed.as_ref().and_then(Executed::total_skip);
    verdict.kind == VerdictKind::Pass && skip.is_some_and(|it| it.reason != Executed::UNCHANGED)
}

impl Args {
    fn print(
        &self,
        out: &mut impl Write,
        file: &Path,
        subject: &Subject,
        Cell { verdict, culprit }: &Cell,
    ) -> io::Result<()> {
        // Among steps, the signature says which.
        let blame = culprit
            .as_ref()
            .filter(|&it| subject.has_passes() || *it != verdict.step);
        let blame = blame
            .map(|it| format!(" (culprit: {it})"))
            .unwrap_or_default();
        let (kind, summary, minor) = (verdict.kind, &verdict.summary, verdict.minor);
        let (file, subject) = (&file.to_string_lossy(), subject.name());
        if self.json {
            let line = Line {
                file,
                subject,
                verdict: kind,
                signature: &verdict.signature,
                summary,
                minor,
                culprit: culprit.as_deref(),
                values: verdict.executed.as_ref(),
            };
            return writeln!(out, "{}", serde_json::to_string(&line)?);
        }
        let (name, kind_name) = (
            printable(format!("{file}: {subject}")),
            terminal::verdict(kind),
        );
        let minor = if minor { " (minor)" } else { "" };
        writeln!(
            out,
            "{name}: {kind_name}{minor}: {}",
            printable(format!("{summary}{blame}"))
        )?;
        verdict
            .log
            .lines()
            .filter(|_| self.verbose)
            .try_for_each(|line| writeln!(out, "    {}", printable(line)))
    }

    fn print_matrix(
        &self,
        out: &mut impl Write,
        subjects: &[Subject],
        rows: &[Row],
    ) -> io::Result<()> {
        let names = subjects.iter().map(Subject::name);
        let heading: Vec<_> = once("module").chain(names).collect();
        let cells = |(file, verdicts): &Row| {
            let kinds = verdicts
                .iter()
                .map(|Cell { verdict: it, .. }| match has_no_values(it) {
                    true => format!("{} (no values)", terminal::verdict(it.kind)),
                    false => terminal::verdict(it.kind),
                });
            once(printable(file.display())).chain(kinds).collect()
        };
        terminal::table(out, &heading, &rows.iter().map(cells).collect::<Vec<_>>())?;

        // A long matrix is explained only where something is wrong.
        let is_short = rows.len() == 1 || self.verbose;
        let worth_a_line = |verdict: &Verdict| match verdict.kind {
            VerdictKind::Pass => self.verbose || is_short && has_no_values(verdict),
            VerdictKind::Unsupported => is_short,
            _ => true,
        };
        let mut gap = "\n";
        for (file, verdicts) in rows {
            // An invalid module is invalid for every subject, and that is said once.
            let is_invalid = verdicts.iter().all(|Cell { verdict, .. }| {
                verdict.kind == VerdictKind::Unjudged
                    && verdict.summary == verdicts[0].verdict.summary
            });
            let cells = subjects
                .iter()
                .zip(verdicts)
                .take(if is_invalid { 1 } else { usize::MAX });
            for (subject, cell) in cells.filter(|(_, cell)| worth_a_line(&cell.verdict)) {
                write!(out, "{}", std::mem::take(&mut gap))?;
                self.print(out, file, subject, cell)?;
            }
        }
        Ok(())
    }
}
