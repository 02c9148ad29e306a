//! Plots, as inline SVG that takes its colours from the style sheet.

use std::collections::BTreeMap;

use jiff::Timestamp;
use maud::{Markup, html};
use spvtrip_protocol::Time;
use spvtrip_verdict::VerdictKind;

use super::widgets::{number, short_number};

const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 170.0;
const LEFT: f64 = 42.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = 22.0;
/// The style sheet's colours for subjects, `.c0` and on.
pub(super) const COLOURS: usize = 10;

/// One subject's values, one for each step. A line leaves out the steps that have none.
pub(super) struct Line<'a> {
    pub name: &'a str,
    pub values: Vec<Option<i64>>,
}

/// The round number at the top of an axis, whose half is whole too.
fn ceiling(highest: i64) -> i64 {
    let power = 10_i64.pow(highest.max(1).ilog10());
    let tops = [10, 12, 16, 20, 30, 40, 50, 60, 80, 100].map(|tenths| tenths * power / 10);
    tops.into_iter()
        .find(|&top| top >= highest.max(2) && top % 2 == 0)
        .unwrap_or(highest)
}

/// `step` is in seconds.
pub(super) fn lines(title: &str, start: Time, step: i64, lines: &[Line]) -> Markup {
    let steps = lines.first().map_or(0, |line| line.values.len()).max(2) - 1;
    let values = lines.iter().flat_map(|line| &line.values).flatten();
    let top = ceiling(values.copied().max().unwrap_or(0));
    let x = |index: usize| (LEFT + (WIDTH - LEFT - 6.0) * index as f64 / steps as f64).round();
    let y = |value: i64| {
        ((HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * value as f64 / top as f64) * 10.0).round()
            / 10.0
    };
    let format = match step {
        ..60 => "%H:%M:%S",
        60..3600 => "%H:%M",
        _ => "%b %-d",
    };
    // A point shows the state at the end of its step.
    let time = |index: usize| {
        Timestamp::from(Time(start.0 + (index as i64 + 1) * step * 1000))
            .strftime(format)
            .to_string()
    };
    let path = |line: &Line| {
        let points = line
            .values
            .iter()
            .enumerate()
            .filter_map(|(index, value)| Some(format!("{},{}", x(index), y((*value)?))));
        // The last segment has no length, and makes a dot of a line with one point.
        format!("M{}h0", points.collect::<Vec<_>>().join("L"))
    };
    html! {
        svg.plot viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(title) {
            @for value in [0, top / 2, top] {
                line.grid x1=(LEFT) x2=(WIDTH) y1=(y(value)) y2=(y(value)) {}
                text x=(LEFT - 7.0) y=(y(value) + 4.0) text-anchor="end" { (short_number(value)) }
            }
            text x=(x(0)) y=(HEIGHT - 4.0) { (time(0)) }
            @if steps > 8 { text x=(x(steps / 2)) y=(HEIGHT - 4.0) text-anchor="middle" { (time(steps / 2)) } }
            text x=(WIDTH) y=(HEIGHT - 4.0) text-anchor="end" { (time(steps)) " UTC" }
            @for (index, line) in lines.iter().enumerate() {
                @if let Some(&last) = line.values.iter().flatten().next_back() {
                    path class={ "line c" (index % COLOURS) } d=(path(line)) { title { (line.name) ": " (number(last)) } }
                }
            }
        }
    }
}

/// A bar of each verdict's share. A rare verdict is drawn wide enough to be seen.
pub(super) fn shares(verdicts: &BTreeMap<VerdictKind, i64>) -> Markup {
    let total = verdicts.values().sum::<i64>().max(1) as f64;
    let width = |count: i64| (count as f64 / total).max(0.012);
    let scale = 100.0 / verdicts.values().map(|&count| width(count)).sum::<f64>();
    let describe = |(kind, &count): (&VerdictKind, &i64)| {
        format!(
            "{kind}: {} ({:.1}%)",
            number(count),
            100.0 * count as f64 / total
        )
    };
    let bars = verdicts.iter().scan(0.0, |end, entry| {
        let start = *end;
        *end += width(*entry.1) * scale;
        Some((entry, start, *end - start))
    });
    html! {
        svg.shares role="img" aria-label=(verdicts.iter().map(describe).collect::<Vec<_>>().join(", ")) {
            @for (entry, x, width) in bars {
                rect class={ "v-" (entry.0) } x=(format!("{x:.2}%")) width=(format!("{width:.2}%")) height="100%" {
                    title { (describe(entry)) }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ceiling;

    #[test]
    fn an_axis_ends_at_a_round_even_number() {
        assert_eq!(
            [0, 1, 3, 9, 10, 21, 650, 81_000].map(ceiling),
            [2, 2, 4, 10, 10, 30, 800, 100_000]
        );
    }
}
