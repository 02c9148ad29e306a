//! Reads the reports that a dying program leaves: panics, assertions, sanitizers and stack dumps.

use super::{Cause, frames, mask, pattern};
use crate::VerdictKind;

/// A line of a sanitizer's report. `grep -E` and `awk` understand the pattern too.
pub const SANITIZER_REPORT: &str = "(ERROR|WARNING): [A-Za-z]+Sanitizer|:[0-9]+: runtime error: ";

/// Whether a log shows a crash, whatever the exit status.
pub fn shows_crash(log: &str) -> bool {
    shows_sanitizer_report(log) || stated(log).is_some() || log.contains("Stack dump:")
}

/// Whether the log of a crash says nothing of where it happened.
pub fn is_bare_crash(log: &str) -> bool {
    !shows_crash(log) && frames::top(log).names.is_empty()
}

/// A sanitizer may be told to carry on, and the program then exits 0.
pub fn shows_sanitizer_report(log: &str) -> bool {
    pattern!(SANITIZER_REPORT).is_match(log)
}

/// Whether a log shows that an allocation failed.
pub fn ran_out_of_memory(log: &str) -> bool {
    pattern!(
        r"memory allocation of \d+ bytes failed|std::bad_alloc|LLVM ERROR: out of memory|Sanitizer: (?:out[- ]of[- ]memory|requested allocation size)|libFuzzer: out-of-memory"
    )
    .is_match(log)
}

/// The words of a panic or a failed assertion.
pub fn crash_message(log: &str) -> Option<String> {
    statement(log).map(|statement| statement.message)
}

/// The failure in a libFuzzer binary's output, and the part of the output that tells of it.
pub(crate) fn fuzzer_failure(log: &str) -> Option<(VerdictKind, &str)> {
    let kind = if log.contains("ERROR: libFuzzer: timeout") {
        VerdictKind::Hang
    } else if ran_out_of_memory(log) {
        VerdictKind::OutOfMemory
    } else if log.contains("ERROR: libFuzzer")
        || log.contains("has overflowed its stack")
        || shows_crash(log)
    {
        VerdictKind::Crash
    } else {
        return None;
    };
    let progress = pattern!(r"(?m)^(?:#\d+\t|INFO: |Running: ).*\n");
    let failure = pattern!(r"panicked at|ERROR|runtime error|Assertion")
        .find(log)
        .map_or(log.len(), |found| found.start());
    Some((
        kind,
        &log[progress
            .find_iter(&log[..failure])
            .last()
            .map_or(0, |line| line.end())..],
    ))
}

pub(super) fn cause(log: &str, ending: Option<&str>) -> Cause {
    if let Some(cause) = stated(log) {
        return cause;
    }
    let sanitizer = pattern!(
        r"(?:ERROR|WARNING): (\w+Sanitizer: (?:attempting |detected |data )?[\w-]+(?: leaks)?)"
    );
    let what = if let Some(found) = sanitizer.captures(log) {
        found[1].to_owned()
    } else if log.contains("has overflowed its stack") {
        "stack overflow".to_owned()
    } else {
        ending.unwrap_or("deadly signal").to_owned()
    };
    let top = frames::top(log);
    let text = match top.names.as_slice() {
        [] => what,
        names if top.recursion => format!("endless recursion in {}", names.join(", ")),
        names => format!(
            "{what} {} {}",
            if top.exact { "in" } else { "under" },
            names.join(" < ")
        ),
    };
    Cause {
        key: text.clone(),
        summary: text,
        provisional: !top.exact,
    }
}

/// The cause of a crash in which the program said what was wrong.
pub(super) fn stated(log: &str) -> Option<Cause> {
    let Statement {
        what,
        file,
        message,
        is_source,
    } = statement(log)?;
    let message = unselected(&message).unwrap_or(message);
    let key = if is_source {
        message.clone()
    } else {
        mask(&message)
    };
    let place = file
        .map(|file| format!(" in {}", source_file(file)))
        .unwrap_or_default();
    Some(Cause {
        key: format!("{what}{place}: {key}"),
        summary: format!("{what}{place}: {message}"),
        provisional: false,
    })
}

/// LLVM's back end quotes an instruction that it cannot lower. Its registers, the types in an
/// intrinsic's name and its function belong to one module.
fn unselected(message: &str) -> Option<String> {
    let form = pattern!(
        r"^(cannot select|unable to \w+ instruction):.*?\b(G_[A-Z_\d]+|llvm\.(?:spv\.)?\w+)"
    );
    let found = form.captures(message)?;
    Some(format!("{}: {}", &found[1], &found[2]))
}

struct Statement<'a> {
    what: &'static str,
    file: Option<&'a str>,
    message: String,
    /// The message is source text, with nothing of the module in it.
    is_source: bool,
}

fn statement(log: &str) -> Option<Statement<'_>> {
    let forms = [
        (
            "panic",
            false,
            pattern!(r"panicked at (?<file>[^\s'][^\n]*?):\d+:\d+:\r?\n(?<message>.*)"),
        ),
        // Before Rust 1.73.
        (
            "panic",
            false,
            pattern!(r"panicked at '(?<message>[^\n]*?)(?:\n(?s:.*?))?', (?<file>\S+?):\d+:\d+"),
        ),
        // glibc, then the BSDs and macOS, then musl.
        (
            "assertion",
            true,
            pattern!(r"(?<file>[^\s:]+):\d+: .*Assertion [`'](?<message>.*)' failed"),
        ),
        (
            "assertion",
            true,
            pattern!(
                r"Assertion failed: \((?<message>.*)\), function .*, file (?<file>\S+), line \d+"
            ),
        ),
        (
            "assertion",
            true,
            pattern!(r"Assertion failed: (?<message>.*) \((?<file>[^\s:]+): .*: \d+\)"),
        ),
        (
            "unreachable code",
            false,
            pattern!(r"(?:(?<message>.*)\n)?UNREACHABLE executed(?: at (?<file>\S+?):\d+)?"),
        ),
        (
            "undefined behaviour",
            false,
            pattern!(r"(?<file>[^\s:]+):\d+(?::\d+)?: runtime error: (?<message>.*)"),
        ),
        (
            "fatal error",
            false,
            pattern!(r"(?m)^LLVM ERROR: (?<message>.*)"),
        ),
        (
            "uncaught exception",
            false,
            pattern!(r"terminate called after throwing .*\n\s*what\(\):\s*(?<message>.*)"),
        ),
        (
            "uncaught exception",
            true,
            pattern!(r"terminate called after throwing an instance of '(?<message>.*)'"),
        ),
    ];
    forms.into_iter().find_map(|(what, is_source, form)| {
        let found = form.captures(log)?;
        let message = found
            .name("message")
            .map_or("", |message| message.as_str())
            .trim()
            .to_owned();
        Some(Statement {
            what,
            file: found.name("file").map(|file| file.as_str()),
            message,
            is_source,
        })
    })
}

/// A file's path without what depends on where and in which version it was built. Rust's `mod.rs`
/// and `writer.rs` need their folders; C++ file names stand alone.
fn source_file(path: &str) -> &str {
    let in_crate = path.rsplit_once("src/").filter(|_| path.ends_with(".rs"));
    in_crate
        .or_else(|| path.rsplit_once(['/', '\\']))
        .map_or(path, |(_, file)| file)
}
