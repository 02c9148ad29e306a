//! The summary that ends `run` and `worker`, for a terminal and in Markdown.

use std::io::{self, Write};

use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::{Sighting, Sightings, State, Worker};
use spvtrip_web::markdown::escape;
use spvtrip_worker::{Report, Totals};

use crate::terminal::{self, count, printable};

const SUBJECTS: [&str; 6] = [
    "subject",
    "modules",
    "pass",
    "unsupported",
    "unjudged",
    "findings",
];
const BUGS: [&str; 7] = [
    "bug",
    "state",
    "subject",
    "verdict",
    "findings",
    "instructions",
    "cause",
];
/// How much of a bug's title goes into a terminal's table.
const CAUSE_WIDTH: usize = 90;

pub(crate) struct Summary<'a> {
    pub worker: &'a Worker,
    pub report: &'a Report,
    /// Unknown when the service could not be asked.
    pub sightings: Option<&'a Sightings>,
    /// Where the bugs' pages will still be, once this process has ended.
    pub dashboard: Option<&'a str>,
}

impl Summary<'_> {
    pub(crate) fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        terminal::table(out, &SUBJECTS, &self.subject_rows(&|text| printable(text)))?;
        self.execution_notes()
            .try_for_each(|note| writeln!(out, "{}", printable(note)))?;
        if !self.bugs().is_empty() {
            let row = |sighting| {
                let mut row = bug_row(sighting, &|text| {
                    console::truncate_str(&printable(text), CAUSE_WIDTH, "...").into_owned()
                });
                row[3] = terminal::verdict(sighting.bug.verdict);
                row
            };
            writeln!(out)?;
            terminal::table(out, &BUGS, &self.bugs().iter().map(row).collect::<Vec<_>>())?;
        }
        writeln!(out, "\n{}", self.headline())
    }

    pub(crate) fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "## spvtrip\n\n{}\n", self.headline())?;
        if let Some(failure) = &self.report.failure {
            writeln!(
                out,
                "**The run failed:** {}\n",
                escape(&format!("{failure:#}"))
            )?;
        }
        if !self.bugs().is_empty() {
            let row = |sighting| {
                let mut row = bug_row(sighting, &escape);
                if let Some(dashboard) = self.dashboard {
                    row[0] = format!(
                        "[{0}]({1}/bugs/{0})",
                        sighting.bug.id,
                        dashboard.trim_end_matches('/')
                    );
                }
                row
            };
            markdown_table(out, &BUGS, &self.bugs().iter().map(row).collect::<Vec<_>>())?;
        }
        markdown_table(out, &SUBJECTS, &self.subject_rows(&escape))?;
        self.execution_notes()
            .try_for_each(|note| writeln!(out, "{}\n", escape(&note)))
    }

    fn bugs(&self) -> &[Sighting] {
        self.sightings.map_or(&[], |sightings| &sightings.bugs)
    }

    fn headline(&self) -> String {
        let totals = self.report.totals.values();
        let modules = totals.map(|totals| totals.count(|_| true)).sum();
        let time =
            humantime::format_duration(std::time::Duration::from_secs(self.report.took.as_secs()));
        let work = format!(
            "{} modules in {time}, from seed {}",
            count(modules),
            self.worker.seed
        );
        let Some(sightings) = self.sightings else {
            return format!("{work}.");
        };
        let (bugs, unfinished_tasks) = (
            &sightings.bugs,
            sightings.unfinished_tasks.max(sightings.undecided),
        );
        let new = bugs.iter().filter(|sighting| sighting.new).count();
        let found = match bugs.len() {
            0 if sightings.undecided > 0 && !self.report.is_decided => "no bugs so far".to_owned(),
            0 => "no bugs".to_owned(),
            1 if new == 1 => "1 bug, which is new".to_owned(),
            1 => "1 bug, which was known".to_owned(),
            all => format!("{all} bugs, {new} of them new"),
        };
        match unfinished_tasks {
            0 => format!("{work}: {found}."),
            _ => {
                format!("{work}: {found}. Tasks left to do, such as shrinking: {unfinished_tasks}.")
            }
        }
    }

    fn subject_rows(&self, text: &dyn Fn(&str) -> String) -> Vec<Vec<String>> {
        let row = |(subject, totals): (&String, &Totals)| {
            let of = |wanted| totals.count(|kind| kind == wanted);
            let numbers = [
                totals.count(|_| true),
                of(VerdictKind::Pass),
                of(VerdictKind::Unsupported),
                of(VerdictKind::Unjudged),
                totals.count(VerdictKind::is_finding),
            ];
            [text(subject)]
                .into_iter()
                .chain(numbers.map(count))
                .collect()
        };
        self.report
            .totals
            .iter()
            .filter(|(_, totals)| !totals.verdicts.is_empty())
            .map(row)
            .collect()
    }

    /// How many modules the interpreter ran before and after each subject, and why not the others.
    fn execution_notes(&self) -> impl Iterator<Item = String> {
        self.report
            .totals
            .iter()
            .filter(|(_, totals)| totals.executed > 0 || !totals.not_executed.is_empty())
            .map(|(subject, totals)| {
                let reasons = totals
                    .not_executed
                    .iter()
                    .map(|(reason, modules)| format!("; not {} ({reason})", count(*modules)));
                format!(
                    "{subject}: executed {}{}",
                    count(totals.executed),
                    reasons.collect::<String>()
                )
            })
    }
}

fn bug_row(sighting: &Sighting, text: &dyn Fn(&str) -> String) -> Vec<String> {
    let bug = &sighting.bug;
    vec![
        bug.id.to_string(),
        if sighting.new && bug.state == State::Open {
            "new".to_owned()
        } else {
            bug.state.to_string()
        },
        text(&bug.subject),
        bug.verdict.to_string(),
        count(sighting.count.unsigned_abs()),
        bug.instructions
            .map_or("-".to_owned(), |instructions| instructions.to_string()),
        text(&bug.title),
    ]
}

fn markdown_table(out: &mut impl Write, heading: &[&str], rows: &[Vec<String>]) -> io::Result<()> {
    writeln!(
        out,
        "| {} |\n|{}",
        heading.join(" | "),
        " --- |".repeat(heading.len())
    )?;
    rows.iter()
        .try_for_each(|row| writeln!(out, "| {} |", row.join(" | ")))?;
    writeln!(out)
}
