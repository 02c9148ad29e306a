//! `check`'s results as lines, as a matrix, by cause, and for CI systems.

use std::io::{self, Write};
use std::iter::once;
use std::path::Path;

use serde::Serialize;
use spvtrip_oracle::{Executed, Subject, Verdict, VerdictKind};
use spvtrip_web::markdown::escape;

use super::review::Reviewed;
use super::{Args, Cell, Row};
use crate::gate::junit::{Problem, ProblemKind, Test};
use crate::gate::review::{Entry, Standing};
use crate::terminal::{self, count, counted, printable};

pub(super) struct Printer<'a> {
    pub args: &'a Args,
    pub subjects: &'a [Subject],
    /// Whether a finding counts depends on its cause, so nothing is printed until all are known.
    pub is_gate: bool,
    /// Findings are listed under their causes, and totals follow.
    pub is_grouped: bool,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    standing: Option<Standing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a str>,
}

/// Each cell, after its row and its column.
fn cells(rows: &[Row]) -> impl Iterator<Item = (usize, usize, &Cell)> {
    let numbered = rows.iter().enumerate();
    numbered.flat_map(|(row, it)| {
        (it.cells.iter().enumerate()).map(move |(column, cell)| (row, column, cell))
    })
}

/// Whether a subject that should keep behaviour passed with no value compared, and changed the module.
fn has_no_values(verdict: &Verdict) -> bool {
    let skip = verdict.executed.as_ref().and_then(Executed::total_skip);
    verdict.kind == VerdictKind::Pass && skip.is_some_and(|it| it.reason != Executed::UNCHANGED)
}

impl Cell {
    fn standing(&self, entry: Option<&Entry>) -> Option<Standing> {
        let shared = self.verdict.excused.as_ref().map(|_| Standing::Shared);
        entry.map(|it| it.standing).or(shared)
    }
}

impl Printer<'_> {
    /// Prints a module's line, unless that has to wait for the others. Says whether lines are printed so.
    pub(super) fn print_at_once(&self, out: &mut impl Write, row: &Row) -> io::Result<bool> {
        let is_streamed = !self.is_gate && (self.args.json || self.subjects.len() == 1);
        for (subject, cell) in self.subjects.iter().zip(&row.cells).filter(|_| is_streamed) {
            if !(self.is_grouped && cell.verdict.is_finding()) {
                self.print(out, &row.file, subject, cell, None)?;
            }
        }
        Ok(is_streamed)
    }

    pub(super) fn print_rest(
        &self,
        out: &mut impl Write,
        rows: &[Row],
        reviewed: &Reviewed,
        unread: u64,
    ) -> io::Result<()> {
        if self.is_gate {
            for (row, column, cell) in cells(rows) {
                let is_unjudged = cell.verdict.without_base().kind == VerdictKind::Unjudged;
                if self.args.json || is_unjudged || self.args.verbose && cell.input.is_none() {
                    let entry = reviewed.entry(row, column);
                    self.print(out, &rows[row].file, &self.subjects[column], cell, entry)?;
                }
            }
        } else if self.subjects.len() > 1 && !self.args.json && !rows.is_empty() {
            self.print_matrix(out, rows)?;
        }
        if self.args.json || !self.is_grouped {
            return Ok(());
        }
        for (entry, (column, own)) in reviewed.review.entries.iter().zip(&reviewed.cells) {
            let files = counted(own.len() as u64, "file");
            let label = match self.is_gate {
                true => format!("{}, in {files}", entry.standing),
                false => format!("in {files}"),
            };
            if entry.standing > Standing::Known || self.args.verbose {
                entry.write_heading(out, &label)?;
                for Row { file, cells } in own.iter().map(|&row| &rows[row]) {
                    self.print(
                        out,
                        file,
                        &self.subjects[*column],
                        &cells[*column],
                        Some(entry),
                    )?;
                }
            }
        }
        writeln!(out)?;
        (reviewed.review.note_lines().iter()).try_for_each(|it| writeln!(out, "{it}"))?;
        writeln!(out, "{}", printable(self.totals(rows, reviewed, unread)))
    }

    /// Such as `300 files: 200 pass, 40 unsupported, 60 findings with 7 causes.`
    fn totals(&self, rows: &[Row], Reviewed { review, .. }: &Reviewed, unread: u64) -> String {
        let of = |is_it: &dyn Fn(VerdictKind) -> bool| {
            cells(rows)
                .filter(|it| is_it(it.2.verdict.without_base().kind))
                .count() as u64
        };
        let mut parts = vec![format!("{} pass", count(of(&|it| it == VerdictKind::Pass)))];
        for kind in [VerdictKind::Unsupported, VerdictKind::Unjudged] {
            let number = of(&|it| it == kind);
            parts.extend((number > 0).then(|| format!("{} {kind}", count(number))));
        }
        parts.extend((unread > 0).then(|| format!("{} unreadable", count(unread))));
        parts.push(counted(of(&VerdictKind::is_finding), "finding"));
        let causes = counted(review.entries.len() as u64, "cause");
        let ending = match review.regressions() {
            Some(regressions) => format!("; {regressions}"),
            None if review.entries.is_empty() => String::new(),
            None if self.is_gate => format!(
                " with {causes}, {} of them new",
                review.count(Standing::New)
            ),
            None => format!(" with {causes}"),
        };
        let mut work = counted(rows.len() as u64 + unread, "file");
        if self.subjects.len() > 1 {
            work += &format!(" on {} subjects", self.subjects.len());
        }
        format!("{work}: {}{ending}.", parts.join(", "))
    }

    pub(super) fn write_markdown(
        &self,
        out: &mut impl Write,
        rows: &[Row],
        reviewed: &Reviewed,
        unread: u64,
    ) -> io::Result<()> {
        writeln!(
            out,
            "## spvtrip check\n\n{}\n",
            escape(&self.totals(rows, reviewed, unread))
        )?;
        reviewed
            .review
            .write_markdown(out, |it| it.standing > Standing::Known)
    }

    /// One for each module and subject.
    pub(super) fn tests(&self, rows: &[Row], reviewed: &Reviewed) -> Vec<Test> {
        let test = |(row, column, cell): (usize, usize, &Cell)| {
            let (verdict, entry) = (cell.verdict.without_base(), reviewed.entry(row, column));
            let standing = cell.standing(entry).filter(|_| self.is_gate);
            let kind = match verdict.kind {
                VerdictKind::Pass => None,
                VerdictKind::Unjudged => Some(ProblemKind::Error),
                kind if kind.is_finding() && standing.is_none_or(|it| it >= Standing::New) => {
                    Some(ProblemKind::Failure)
                }
                _ => Some(ProblemKind::Skipped),
            };
            let problem = |kind| Problem {
                kind,
                message: standing
                    .iter()
                    .map(|it| format!("{it}: "))
                    .chain([format!("{}: {}", verdict.kind, verdict.summary)])
                    .collect(),
                details: (entry
                    .iter()
                    .flat_map(|it| [vec![it.title.clone()], it.reproduction()].concat()))
                .chain(verdict.log.lines().map(str::to_owned))
                .collect(),
            };
            Test {
                subject: self.subjects[column].name().to_owned(),
                name: rows[row].name(),
                problem: kind.map(problem),
            }
        };
        cells(rows).map(test).collect()
    }

    fn print(
        &self,
        out: &mut impl Write,
        file: &Path,
        subject: &Subject,
        cell: &Cell,
        entry: Option<&Entry>,
    ) -> io::Result<()> {
        let (verdict, culprit) = (cell.verdict.without_base(), &cell.culprit);
        // Among steps, the signature says which.
        let blame = culprit
            .as_ref()
            .filter(|&it| subject.has_passes() || *it != verdict.step);
        let blame = blame
            .map(|it| format!(" (culprit: {it})"))
            .unwrap_or_default();
        let (kind, summary, minor) = (verdict.kind, &verdict.summary, verdict.minor);
        let (file, subject) = (&file.to_string_lossy(), subject.name());
        if self.args.json {
            let line = Line {
                file,
                subject,
                verdict: kind,
                signature: &verdict.signature,
                summary,
                minor,
                culprit: culprit.as_deref(),
                values: verdict.executed.as_ref(),
                standing: cell.standing(entry),
                cause: entry.map(|it| &*it.title),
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
            .filter(|_| self.args.verbose)
            .try_for_each(|line| writeln!(out, "    {}", printable(line)))
    }

    fn print_matrix(&self, out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
        let subjects = self.subjects;
        let names = subjects.iter().map(Subject::name);
        let heading: Vec<_> = once("module").chain(names).collect();
        let cells = |Row {
                         file,
                         cells: verdicts,
                     }: &Row| {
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
        let is_short = rows.len() == 1 || self.args.verbose;
        let worth_a_line = |verdict: &Verdict| match verdict.kind {
            VerdictKind::Pass => self.args.verbose || is_short && has_no_values(verdict),
            VerdictKind::Unsupported => is_short,
            VerdictKind::Unjudged => true,
            _ => !self.is_grouped,
        };
        let mut gap = "\n";
        for Row {
            file,
            cells: verdicts,
        } in rows
        {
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
                self.print(out, file, subject, cell, None)?;
            }
        }
        Ok(())
    }
}
