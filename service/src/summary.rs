//! The summary that ends `run` and `worker`, for a terminal and in Markdown.

use std::io::{self, Write};

use spvtrip_oracle::{Keeps, Source, VerdictKind};
use spvtrip_protocol::{Sighting, Sightings, State};
use spvtrip_web::markdown::escape;
use spvtrip_worker::{FuzzPlan, InputOptions, Report, Totals};

use crate::gate::review::Review;
use crate::gate::review::{Entry, Standing};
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
const CAUSE_WIDTH: usize = spvtrip_protocol::MAX_TITLE_CHARS;

pub(crate) struct Summary<'a> {
    pub plan: &'a FuzzPlan,
    pub report: &'a Report,
    /// Unknown when the service could not be asked.
    pub sightings: Option<&'a Sightings>,
    pub review: &'a Review,
    /// Where the bugs' pages will still be, once this process has ended.
    pub dashboard: Option<&'a str>,
}

impl Summary<'_> {
    pub(crate) fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        terminal::table(out, &SUBJECTS, &self.subject_rows(&|text| printable(text)))?;
        self.notes()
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
            terminal::table(
                out,
                &BUGS,
                &self.bugs().into_iter().map(row).collect::<Vec<_>>(),
            )?;
        }
        for entry in self.review.entries.iter().filter(|it| self.is_detailed(it)) {
            let label = match entry.bug.filter(|_| self.review.base.is_none()) {
                Some(id) => format!("bug {id}"),
                None => entry.standing.to_string(),
            };
            entry.write_heading(out, &label)?;
            (entry.files.iter()).try_for_each(|it| writeln!(out, "  hits {}", printable(it)))?;
        }
        writeln!(out)?;
        (self.review.note_lines().iter()).try_for_each(|it| writeln!(out, "{}", printable(it)))?;
        writeln!(out, "{}", printable(self.headline()))
    }

    pub(crate) fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "## spvtrip\n\n{}\n", escape(&self.headline()))?;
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
            markdown_table(
                out,
                &BUGS,
                &self.bugs().into_iter().map(row).collect::<Vec<_>>(),
            )?;
        }
        self.review.write_markdown(out, |it| self.is_detailed(it))?;
        markdown_table(out, &SUBJECTS, &self.subject_rows(&escape))?;
        self.notes()
            .try_for_each(|note| writeln!(out, "{}\n", escape(&note)))
    }

    /// Whether there is more to say of a bug than the table does. Against a base there is no table.
    fn is_detailed(&self, entry: &Entry) -> bool {
        let is_unlisted = self.review.base.is_some() && entry.standing > Standing::Known;
        is_unlisted || entry.case.is_some() || !entry.files.is_empty()
    }

    fn bugs(&self) -> Vec<&Sighting> {
        self.sightings
            .iter()
            .filter(|_| self.review.base.is_none())
            .flat_map(|it| &it.bugs)
            .filter(|it| !it.bug.gap)
            .collect()
    }

    fn headline(&self) -> String {
        let totals = self.report.totals.values();
        let modules = totals.map(|totals| totals.count(|_| true)).sum();
        let time =
            humantime::format_duration(std::time::Duration::from_secs(self.report.took.as_secs()));
        let work = format!(
            "{} modules in {time}, from seed {}",
            count(modules),
            self.plan.worker.seed
        );
        let Some(sightings) = self.sightings else {
            return format!("{work}.");
        };
        if let Some(regressions) = self.review.regressions() {
            return format!("{work}: {regressions}.");
        }
        let (bugs, unfinished_tasks) = (
            self.bugs(),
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

    /// What the tables do not show: how far each subject was checked, and the bugs that were closed.
    fn notes(&self) -> impl Iterator<Item = String> {
        let subjects = self
            .report
            .totals
            .iter()
            .filter(|(_, totals)| !totals.verdicts.is_empty());
        let of_subjects = subjects.flat_map(|(subject, totals)| {
            let notes = self.notes_on(subject, totals).into_iter();
            notes.map(move |note| format!("{subject}: {note}"))
        });
        let closed = self.sightings.iter().flat_map(|it| &it.closed);
        of_subjects.chain(closed.map(|bug| {
            format!(
                "{}: bug {} is now {}: {}",
                bug.subject, bug.id, bug.state, bug.title
            )
        }))
    }

    fn notes_on(&self, subject: &str, totals: &Totals) -> Vec<String> {
        let keeps = self.plan.local.keeps(subject);
        let mut notes = Vec::from_iter(keeps.map(|keeps| match keeps {
            Keeps::Behaviour | Keeps::Values => comparison_of_values(totals),
            Keeps::Nothing => "nothing was compared, since it keeps nothing".to_owned(),
            _ => format!("compared for {keeps}; no module was run"),
        }));
        let sighted = self
            .sightings
            .iter()
            .flat_map(|it| &it.bugs)
            .map(|it| &it.bug);
        let gaps = sighted.filter(|it| it.gap && it.subject == subject);
        notes.extend(gaps.map(|it| format!("gap {}, which is no bug: {}", it.id, it.title)));
        if totals.unreached > 0 {
            let modules = count(totals.unreached);
            notes.push(format!(
                "{modules} modules did not reach it, since a scaffold step failed or declined"
            ));
        }
        let unspelled = totals.unspelled.iter();
        notes.extend(
            unspelled.map(|(why, &kernels)| format!("{} did not reach it: {why}", count(kernels))),
        );
        notes.extend(
            totals
                .first_unjudged
                .iter()
                .map(|why| format!("the first unjudged module: {why}")),
        );
        let InputOptions {
            corpus, sources, ..
        } = &self.plan.inputs;
        let is_read = |it: &&(_, Source)| self.plan.local.reads(subject, it.1.language);
        let corpus = corpus.len() + sources.iter().filter(is_read).count();
        if self.plan.subjects.iter().any(|it| it == subject) && totals.corpus < corpus {
            notes.push(format!(
                "the time ran out after {} of the corpus's {corpus} modules",
                totals.corpus
            ));
        }
        let why = match self.review.base {
            Some(_) => "flaky, which does not count",
            None => "unconfirmed, which never happened again",
        };
        let once = |(what, &times)| format!("{} {why}: {what}", count(times));
        notes.extend(totals.unconfirmed.iter().map(once));
        notes
    }
}

/// How many modules the interpreter ran before and after a subject, and why not the others.
fn comparison_of_values(totals: &Totals) -> String {
    let mut note = format!(
        "executed {} and compared their values",
        count(totals.executed)
    );
    if totals.partly_executed > 0 {
        note += &format!(", {} only in part", count(totals.partly_executed));
    }
    for (reason, modules) in &totals.not_executed {
        note += &format!("; not {} ({reason})", count(*modules));
    }
    note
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
