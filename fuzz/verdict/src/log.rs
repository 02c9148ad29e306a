//! A log: what a program said, and what spvtrip noted about it. People read the notes at the end of
//! the text. Code reads them as data, so nothing that a program prints can pass for one.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Ending;

const PREFIX: &str = "[spvtrip] ";
const ENDED: &str = "ended: ";
const CAUSE: &str = "cause: ";
const MASKED: &str = "some words differ from run to run: ";
const PASSES: &str = "passes: ";
const GUILTY_STEP: &str = "the fault comes from the step ";
const SECOND_TRIP: &str = "this was the second trip, on the subject's own output";

/// What spvtrip knows about a failure that the program did not say itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Notes {
    /// How the process ended.
    pub ending: Option<Ending>,
    /// The signature's cause, where a value says more exactly what happened than the words do.
    pub cause: Option<String>,
    /// The input was the subject's own output.
    pub second_trip: bool,
    /// The signature's cause, with a mask for the words that differ from run to run.
    pub masked: Option<String>,
    /// The pipeline, if one of its passes may be what failed.
    pub passes: Option<Vec<String>>,
    /// The step of a chain that made the module faulty, where that is not the step that failed.
    pub guilty_step: Option<String>,
    /// A scaffold step failed, so the module says nothing about the subject.
    pub unreached: bool,
    /// The stack at the end of the log is not the program's own, but from a second run.
    pub added_stack: bool,
    /// The module as a step wrote it in MLIR.
    pub mlir: Option<String>,
    /// The LLVM IR that the subject was given for the kernel.
    pub llvm_ir: Option<String>,
    /// The kernel could not be written as LLVM IR, so it too did not reach the subject.
    pub unspelled: bool,
    /// The run on a device that gave a wrong result.
    pub launch: Option<LaunchNote>,
    /// The device stopped working, so nothing more may be sent to it.
    pub device_lost: bool,
}

/// What it takes to make one run on a device again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchNote {
    /// The position of the entry point.
    pub entry: usize,
    /// The name of the contents.
    pub contents: String,
    /// The size of the device's subgroups, if it was known.
    pub subgroup_size: Option<u32>,
}

impl Notes {
    /// A longer text in MLIR or LLVM IR is not kept. That of a reduced module is far shorter.
    pub const MAX_TEXT_BYTES: usize = 8 << 10;
}

impl fmt::Display for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = [
            self.ending.map(|ending| format!("{ENDED}{ending}")),
            self.cause.as_ref().map(|cause| format!("{CAUSE}{cause}")),
            self.second_trip.then(|| SECOND_TRIP.to_owned()),
            self.passes.as_ref().map(|passes| match passes.is_empty() {
                true => format!("{PASSES}none"),
                false => format!("{PASSES}{}", passes.join(" ")),
            }),
            (self.guilty_step.as_ref()).map(|step| format!("{GUILTY_STEP}{step}")),
            self.masked.as_ref().map(|cause| format!("{MASKED}{cause}")),
        ];
        let mut lines = lines.iter().flatten();
        lines.try_for_each(|line| writeln!(f, "{PREFIX}{line}"))
    }
}

/// A program's words with spvtrip's notes. A string converts to a log that has no notes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    /// Ends with the notes, in words.
    pub(crate) text: String,
    pub(crate) notes: Box<Notes>,
}

impl From<String> for Log {
    fn from(text: String) -> Self {
        let notes = Box::default();
        Self { text, notes }
    }
}

impl Log {
    /// The log of a stored finding. Release 0.1.0 stored the notes only as lines of the text.
    pub fn stored(text: String, notes: Option<Notes>) -> Self {
        let notes = Box::new(notes.unwrap_or_else(|| notes_in(&text)));
        Self { text, notes }
    }

    /// All of it, as people read it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the program said.
    pub fn said(&self) -> &str {
        let notes = self.notes.to_string();
        let said = self.text.trim_end().strip_suffix(notes.trim_end());
        said.filter(|_| !notes.is_empty()).unwrap_or(&self.text)
    }

    /// What spvtrip noted.
    pub fn notes(&self) -> &Notes {
        &self.notes
    }

    /// Notes how the process ended.
    pub fn ended(self, ending: Ending) -> Self {
        self.noting(|notes| notes.ending = Some(ending))
    }

    /// Adds the frames of a crash that the program did not print itself.
    pub fn with_stack(self, frames: &str) -> Self {
        let text = format!("{}\nStack dump:\n{frames}", self.said().trim_end());
        Self::from(text.trim_start().to_owned()).noting(|notes| {
            *notes = Notes {
                added_stack: true,
                ..*self.notes
            }
        })
    }

    /// Notes the signature's cause.
    pub fn caused_by(self, cause: &str) -> Self {
        self.noting(|notes| notes.cause = Some(cause.to_owned()))
    }

    /// Notes that the input was the subject's own output.
    pub fn on_second_trip(self) -> Self {
        self.noting(|notes| notes.second_trip = true)
    }

    pub(crate) fn noting(self, add: impl FnOnce(&mut Notes)) -> Self {
        let mut notes = self.notes.clone();
        add(&mut notes);
        let text = match self.said().trim_end() {
            "" => notes.to_string(),
            said => format!("{said}\n{notes}"),
        };
        Self { text, notes }
    }
}

/// A program's words without the sequences by which it colours or commands a terminal.
pub fn without_escapes(text: &str) -> String {
    // A sequence that is never closed would swallow the lines after it.
    let lines = text.split_inclusive('\n').map(|line| {
        let (line, end) = line
            .strip_suffix('\n')
            .map_or((line, ""), |line| (line, "\n"));
        anstream::adapter::strip_str(line).to_string() + end
    });
    lines.collect()
}

/// The notes of a log that release 0.1.0 wrote into a database or a bundle.
fn notes_in(text: &str) -> Notes {
    let lines = text.lines().rev();
    let notes: Vec<&str> = lines.map_while(|line| line.strip_prefix(PREFIX)).collect();
    let note = |start| notes.iter().find_map(|note| note.strip_prefix(start));
    Notes {
        ending: note(ENDED).and_then(ending_in),
        cause: note(CAUSE).map(str::to_owned),
        second_trip: notes.contains(&SECOND_TRIP),
        ..Notes::default()
    }
}

/// The ending that is shown in these words.
fn ending_in(words: &str) -> Option<Ending> {
    let mut numbers = words.split(|c: char| !c.is_ascii_digit() && c != '.');
    let number: f64 = numbers.find_map(|it| it.parse().ok()).unwrap_or_default();
    let seconds = if words.ends_with("ms") {
        number / 1e3
    } else {
        number
    };
    let with_number = [
        Ending::Exit(number as i32),
        Ending::Timeout(Duration::try_from_secs_f64(seconds).ok()?),
        Ending::MemoryLimit(number as u64),
        Ending::OutputLimit(number as u64),
        Ending::NoOutput,
    ];
    let mut endings = with_number.into_iter().chain((1..=64).map(Ending::Signal));
    endings.find(|ending| ending.to_string() == words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Verdict, VerdictKind};

    #[test]
    fn a_log_that_was_stored_without_its_notes_gets_them_back() {
        for ending in [
            Ending::Exit(3),
            Ending::Signal(11),
            Ending::Signal(9),
            Ending::Timeout(Duration::from_secs(5)),
            Ending::Timeout(Duration::from_millis(250)),
            Ending::MemoryLimit(2048),
            Ending::OutputLimit(256),
            Ending::NoOutput,
        ] {
            let log = Log::from("one\ntwo\n\n".to_owned()).ended(ending);
            for log in [log.clone(), log.caused_by("a key").on_second_trip()] {
                assert_eq!(Log::stored(log.text.clone(), None), log);
                assert_eq!(log.said(), "one\ntwo\n");
            }
        }
    }

    #[test]
    fn what_a_program_prints_is_never_taken_for_a_note() {
        let said = format!("no such block\n{PREFIX}{CAUSE}forged\n{PREFIX}{SECOND_TRIP}\n");
        let verdict = Verdict::from_log("tool", VerdictKind::RejectsValid, "read", said);
        assert_eq!(
            verdict.signature,
            "tool: read: rejects-valid: no such block"
        );
        assert_eq!(verdict.summary, "no such block");
    }
}
