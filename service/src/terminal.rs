//! Text for people: errors, tables, and colour where there is a terminal to show it.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use console::{Alignment, measure_text_width, pad_str, style};
use indicatif::{ProgressBar, ProgressStyle};
use spvtrip_oracle::VerdictKind;
use tracing_subscriber::EnvFilter;

pub(crate) fn error(error: &anyhow::Error) {
    let text = format!("{error:#}");
    let lines: Vec<_> = text.lines().map(printable).collect();
    // There is nowhere left to report a failure to.
    let _ = writeln!(
        io::stderr(),
        "{} {}",
        style("error:").red().bold().for_stderr(),
        lines.join("\n")
    );
}

/// One line from a module, a log or a file's name, with nothing in it that a terminal would obey.
pub(crate) fn printable(text: impl Display) -> String {
    let escape = |character: char| match character {
        '\t' => " ".to_owned(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    text.to_string().chars().map(escape).collect()
}

pub(crate) fn verdict(kind: VerdictKind) -> String {
    match kind {
        VerdictKind::Pass => style(kind).green(),
        _ if kind.is_finding() => style(kind).red(),
        _ => style(kind).yellow(),
    }
    .to_string()
}

/// A number with its thousands apart.
pub(crate) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Such as `1 bug` or `2 bugs`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(number),
        if number == 1 { "" } else { "s" }
    )
}

/// A line on stderr that is redrawn in place, and not drawn at all unless that is a terminal.
pub(crate) fn status_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}");
    let line = ProgressBar::new_spinner().with_style(style.expect("the template is well-formed"));
    line.with_finish(indicatif::ProgressFinish::AndClear)
}

/// Writes rows under a heading, each column as wide as it needs. A column of numbers is set right.
pub(crate) fn table(
    out: &mut impl Write,
    heading: &[&str],
    rows: &[Vec<String>],
) -> io::Result<()> {
    let is_number = |cell: &str| {
        cell.chars()
            .all(|character| character.is_ascii_digit() || ",.%-".contains(character))
    };
    let layout = |(column, title): (usize, &&str)| {
        let cells = rows.iter().map(|row| row[column].as_str());
        let alignment = if cells.clone().all(is_number) {
            Alignment::Right
        } else {
            Alignment::Left
        };
        (
            cells
                .chain([*title])
                .map(measure_text_width)
                .max()
                .unwrap_or(0),
            alignment,
        )
    };
    let columns: Vec<_> = heading.iter().enumerate().map(layout).collect();
    let heading = heading
        .iter()
        .map(|title| style(title).bold().to_string())
        .collect();
    for row in [&heading].into_iter().chain(rows) {
        let cells = row
            .iter()
            .zip(&columns)
            .map(|(cell, &(width, alignment))| pad_str(cell, width, alignment, None));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// How a log line is written.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// Sends the log to stderr. `RUST_LOG` replaces `level`.
pub(crate) fn start_log(format: LogFormat, level: &str) {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| EnvFilter::new(format!("warn,sqlx=error,spvtrip={level}")));
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr);
    match format {
        LogFormat::Text => log
            .with_target(false)
            .with_ansi(io::stderr().is_terminal() && console::colors_enabled_stderr())
            .init(),
        LogFormat::Json => log.json().init(),
    }
}
