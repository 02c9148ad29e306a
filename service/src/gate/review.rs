//! What a run or a check found, by cause, and what each cause means for the gate.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;
use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::BugId;
use spvtrip_web::markdown::{code_block, escape};

use crate::terminal::{self, counted, printable};

/// How many of a cause's files Markdown names.
const MOST_FILES: usize = 10;

/// The order is that of a listing, in which what matters most comes last, next to the prompt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Standing {
    /// The base fails too.
    Shared,
    Known,
    /// The base seemed to do better, but not in every run.
    Flaky,
    /// The base does not take the input.
    #[strum(serialize = "new ground")]
    NewGround,
    New,
    Regression,
}

/// One cause.
pub(crate) struct Entry {
    pub standing: Standing,
    pub fails: bool,
    pub subject: String,
    pub verdict: VerdictKind,
    pub title: String,
    pub bug: Option<BugId>,
    /// Those of the user's files that show it.
    pub files: Vec<String>,
    pub case: Option<WrittenCase>,
}

/// A cause's folder.
pub(crate) struct WrittenCase {
    pub folder: PathBuf,
    /// Such as `14 instructions`.
    pub size: String,
    /// Each reproduces it.
    pub commands: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Review {
    pub entries: Vec<Entry>,
    /// The base's name, if there is one.
    pub base: Option<String>,
    /// How many findings the base has too, and how many signatures those have.
    pub shared: (u64, usize),
    /// What became of the known bugs.
    pub notes: Vec<String>,
}

impl Entry {
    /// All but its standing, on one line.
    pub(crate) fn headline(&self) -> String {
        format!("{}, {}: {}", self.subject, self.verdict, self.title)
    }

    /// The lines under the headline that say how to reproduce it.
    pub(crate) fn reproduction(&self) -> Vec<String> {
        let lines = |case: &WrittenCase| {
            let place = format!("# {}, in {}", case.size, printable(case.folder.display()));
            [vec![place], case.commands.clone()].concat()
        };
        self.case.iter().flat_map(lines).collect()
    }

    pub(crate) fn write_heading(&self, out: &mut impl Write, label: &str) -> io::Result<()> {
        let (subject, title) = (printable(&self.subject), printable(&self.title));
        let verdict = terminal::verdict(self.verdict);
        writeln!(
            out,
            "\n{}: {subject}, {verdict}: {title}",
            console::style(label).bold()
        )?;
        (self.reproduction().iter()).try_for_each(|line| writeln!(out, "  {}", printable(line)))
    }
}

impl Review {
    pub(crate) fn fails(&self) -> bool {
        self.entries.iter().any(|it| it.fails)
    }

    pub(crate) fn count(&self, standing: Standing) -> u64 {
        self.entries
            .iter()
            .filter(|it| it.standing == standing)
            .count() as u64
    }

    /// Such as `2 regressions against main`.
    pub(crate) fn regressions(&self) -> Option<String> {
        let found = match self.count(Standing::Regression) {
            0 => "no regression".to_owned(),
            number => counted(number, "regression"),
        };
        self.base
            .as_ref()
            .map(|base| format!("{found} against {base}"))
    }

    pub(crate) fn note_lines(&self) -> Vec<String> {
        let (findings, signatures) = self.shared;
        let shared = (findings > 0).then(|| {
            let (findings, signatures) = (
                counted(findings, "finding"),
                counted(signatures as u64, "signature"),
            );
            format!("The base fails too, so these do not count: {findings} with {signatures}.")
        });
        self.notes.iter().cloned().chain(shared).collect()
    }

    /// The entries that are `shown`, the gravest first, and the notes.
    pub(crate) fn write_markdown(
        &self,
        out: &mut impl Write,
        shown: impl Fn(&Entry) -> bool,
    ) -> io::Result<()> {
        for entry in self.entries.iter().rev().filter(|it| shown(it)) {
            writeln!(
                out,
                "**{}:** {}\n",
                entry.standing,
                escape(&entry.headline())
            )?;
            for file in entry.files.iter().take(MOST_FILES) {
                writeln!(out, "- {}", escape(file))?;
            }
            if let more @ 1.. = entry.files.len().saturating_sub(MOST_FILES) {
                writeln!(out, "- and {more} more")?;
            }
            if entry.case.is_some() {
                write!(
                    out,
                    "\n{}",
                    code_block("sh", &entry.reproduction().join("\n"))
                )?;
            }
            writeln!(out)?;
        }
        (self.note_lines().iter()).try_for_each(|note| writeln!(out, "{}\n", escape(note)))
    }
}
