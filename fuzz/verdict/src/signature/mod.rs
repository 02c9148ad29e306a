//! From a raw log to the cause that it shows: a key that says which bug it is, and a sentence.
//!
//! Everything here is a function of the log, so stored findings can be signed again.

mod crash;
mod frames;
mod mask;
pub(crate) mod varying;

use std::sync::LazyLock;

use regex::Regex;

pub(crate) use self::crash::fuzzer_failure;
pub use self::crash::{
    SANITIZER_REPORT, crash_message, is_bare_crash, ran_out_of_memory, shows_crash,
    shows_sanitizer_report,
};
use self::mask::mask;
use crate::{Ending, Log, VerdictKind, without_escapes};

const MAX_KEY_CHARS: usize = 200;
const MAX_SUMMARY_CHARS: usize = 300;

/// Compiles a pattern once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).unwrap());
        &*PATTERN
    }};
}
use pattern;

pub(crate) struct Cause {
    /// Free of ids, numbers, names and paths.
    pub(crate) key: String,
    pub(crate) summary: String,
    /// The key says too little to tell two bugs apart.
    pub(crate) provisional: bool,
}

impl Cause {
    fn stated(message: &str) -> Self {
        Self {
            key: mask(message),
            summary: message.to_owned(),
            provisional: false,
        }
    }

    fn vague(key: &str, summary: &str) -> Self {
        Self {
            key: key.to_owned(),
            summary: summary.to_owned(),
            provisional: true,
        }
    }
}

pub(crate) fn cause(kind: VerdictKind, log: &Log) -> Cause {
    let (said, notes) = (log.said(), log.notes());
    let first = said
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .unwrap_or_default();
    let ending = notes.ending.map(|ending| ending.to_string());
    let ending = ending.as_deref();

    let mut cause = match kind {
        VerdictKind::Crash => crash::cause(said, ending),
        VerdictKind::Hang => Cause::vague("no end", ending.unwrap_or("it does not end")),
        VerdictKind::OutOfMemory => match notes.ending.zip(ending) {
            Some((Ending::OutputLimit(_), words)) => Cause::vague("endless output", words),
            Some((Ending::MemoryLimit(_), words)) => Cause::vague("memory", words),
            _ => Cause::vague("memory", "it runs out of memory"),
        },
        VerdictKind::WrongResult => Cause::vague("other values", first),
        VerdictKind::Unsupported | VerdictKind::RejectsValid => refusal(said, ending),
        VerdictKind::InvalidOutput
        | VerdictKind::Changed
        | VerdictKind::AcceptsInvalid
        | VerdictKind::Unjudged
        | VerdictKind::Pass => Cause::stated(first),
    };
    if let Some(key) = &notes.cause {
        cause = Cause {
            key: key.to_owned(),
            summary: first.to_owned(),
            provisional: false,
        };
    }
    if let Some(masked) = &notes.masked {
        // Frames that differ from run to run are corrupted memory, and tell no bug from another.
        let are_frames = kind == VerdictKind::Crash && crash::stated(said).is_none();
        cause.provisional |= are_frames || !varying::says_something(masked);
        cause.key.clone_from(masked);
    }
    if notes.second_trip {
        cause.summary = format!("on its own output: {}", cause.summary);
    }
    Cause {
        key: match notes.masked {
            Some(_) => cause.key,
            None => one_line(&cause.key, MAX_KEY_CHARS),
        },
        summary: one_line(&without_escapes(&cause.summary), MAX_SUMMARY_CHARS),
        ..cause
    }
}

/// The first error among what a program said, without the place that it puts in front.
fn refusal(said: &str, ending: Option<&str>) -> Cause {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^(?:\S*: ?)*?error: (?:line \d+: |\S*\d: )?(.+)").unwrap()
    });
    if let Some(cause) = crash::stated(said) {
        return cause;
    }
    let mut lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
    let message = if said.contains("Traceback (most recent call last)") {
        lines.next_back()
    } else if let Some(error) = ERROR.captures(said).and_then(|found| found.get(1)) {
        Some(error.as_str())
    } else {
        lines
            .clone()
            .find(|line| !pattern!(r"(?i)\b(warning|note|info|debug)\b[:\]]").is_match(line))
            .or(lines.next())
    };
    match message {
        // What a colon leads up to may quote the module, so it stays out of the key.
        Some(message) if message.ends_with(':') => {
            let rest = said.split_once(message).map_or("", |it| it.1.trim_start());
            Cause {
                summary: format!("{message} {}", rest.lines().next().unwrap_or_default()),
                ..Cause::stated(message)
            }
        }
        Some(message) => Cause::stated(message),
        None => {
            let silence = format!("{} and no message", ending.unwrap_or("an error"));
            Cause::vague(&silence, &silence)
        }
    }
}

fn one_line(text: &str, max_chars: usize) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
