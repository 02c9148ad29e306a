//! The small pieces that several pages show.

use jiff::Timestamp;
use maud::{Markup, html};
use spvtrip_protocol::{Bug, State, Time};
use spvtrip_store::{BuildResult, ReplayResult};
use spvtrip_verdict::VerdictKind;

/// `12,345`.
pub(super) fn number(value: i64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// `12.3k`.
pub(super) fn short_number(value: i64) -> String {
    let unit = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|&(size, _)| value as f64 >= size * 0.9995);
    let Some((size, suffix)) = unit else {
        return value.to_string();
    };
    let scaled = value as f64 / size;
    let precision = if scaled < 100.0 { 10.0 } else { 1.0 };
    format!("{}{suffix}", (scaled * precision).round() / precision)
}

/// `1 bug`, `2 bugs`.
pub(super) fn counted(count: i64, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", number(count))
}

/// `3 min`.
pub(super) fn span(milliseconds: i64) -> String {
    match milliseconds.max(0) / 1000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub(super) fn ago(time: impl Into<Timestamp>) -> Markup {
    let time = time.into();
    let elapsed = Time::now().0 - time.as_millisecond();
    html! {
        time datetime=(time) title=(time.strftime("%Y-%m-%d %H:%M:%S UTC")) {
            @if elapsed < 120_000 { "just now" } @else { (span(elapsed)) " ago" }
        }
    }
}

pub(super) fn verdict(kind: VerdictKind) -> Markup {
    html! { span class={ "verdict v-" (kind) } { (kind) } }
}

pub(super) fn state_name(state: State) -> &'static str {
    if state == State::Declined {
        "now declined"
    } else {
        state.into()
    }
}

pub(super) fn state(state: State) -> Markup {
    html! { span class={ "badge s-" (state) } { (state_name(state)) } }
}

pub(super) fn replay_result(row: &BuildResult) -> Markup {
    let tone = match row.result {
        ReplayResult::Fails | ReplayResult::OriginalFails => "bad",
        ReplayResult::Passes => "good",
        ReplayResult::FailsOtherwise | ReplayResult::Declined => "warn",
        ReplayResult::Unjudged | ReplayResult::Waiting => "",
    };
    html! {
        span class={ "badge " (tone) } {
            (row.result)
            @if let Some(flaky) = row.flaky { " " (flaky.failures) " of " (flaky.runs) " runs" }
        }
    }
}

/// What qualifies a bug's verdict.
pub(super) fn caveats(bug: &Bug) -> Markup {
    html! {
        @if bug.minor { " " span.badge title="Only a hint is lost" { "minor" } }
        @if bug.gap { " " span.badge title="The subject never accepts this" { "gap" } }
        @if let Some(oddity) = &bug.oddity { " " span.badge title={ "It needs " (oddity) } { "odd input" } }
        @if let Some(flaky) = bug.flaky {
            " " span.badge.warn { "flaky: " (flaky.failures) " of " (flaky.runs) " runs" }
        }
    }
}

/// The cells that every table of bugs starts with: number, cause, subject, verdict and state.
pub(super) fn bug_cells(bug: &Bug) -> Markup {
    html! {
        td.id { "#" (bug.id) }
        td.cause { a.row href={ "/bugs/" (bug.id) } title=(bug.title) { (bug.title) } (caveats(bug)) }
        td.name { (bug.subject) }
        td { (verdict(bug.verdict)) }
        td { (state(bug.state)) }
    }
}

pub(super) fn bug_headings() -> Markup {
    html! { th { "Bug" } th { "Cause" } th { "Subject" } th { "Verdict" } th { "State" } }
}

pub(super) fn size(bug: &Bug) -> Markup {
    html! {
        @match bug.instructions {
            Some(instructions) => (number(instructions)),
            None => span.faint title="No reduced module" { "–" },
        }
    }
}

/// Links to the pages on either side.
pub(super) fn pager(page: u32, more: bool, link: impl Fn(u32) -> String) -> Markup {
    html! {
        @if page > 1 || more {
            nav.pager aria-label="Pages" {
                @if page > 1 { a.button rel="prev" href=(link(page - 1)) { "← Previous" } }
                span { "Page " (page) }
                @if more { a.button rel="next" href=(link(page.saturating_add(1))) { "Next →" } }
            }
        }
    }
}

/// Says why there is nothing to show, and what would change that.
pub(super) fn empty(title: &str, advice: Markup) -> Markup {
    html! { div.empty { h3 { (title) } (advice) } }
}

pub(super) fn command(text: &str) -> Markup {
    html! { div.command { pre { code { (text) } } button.quiet.copy type="button" { "Copy" } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_or_rounded() {
        assert_eq!(
            [0, 999, 1000, 1_234_567].map(number),
            ["0", "999", "1,000", "1,234,567"]
        );
        assert_eq!(
            [999, 1000, 12_345, 999_999, 250_400_000].map(short_number),
            ["999", "1k", "12.3k", "1M", "250M"]
        );
    }
}
