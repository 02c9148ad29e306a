//! Highlighted assembly, alone or beside another module's.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use maud::{Markup, html};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};
use spvtrip_codec::{disassemble, stream};

use crate::marks::Marks;

/// A page shows this many instructions of a module. The download has them all.
const MAX_LINES: usize = 1500;

/// The lines of a module's start, and how many instructions follow them.
fn lines(words: &[u32]) -> (Vec<String>, usize) {
    let end = stream::instructions(words)
        .nth(MAX_LINES)
        .map_or(words.len(), |first_left_out| first_left_out.offset);
    let lines = disassemble(&words[..end])
        .lines()
        .map(|line| line.trim_start().to_owned())
        .collect();
    (
        lines,
        stream::instruction_count(words).saturating_sub(MAX_LINES),
    )
}

/// Splits a line at its spaces, but not within a string or a comment.
fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        line = line.trim_start_matches(' ');
        let end = match line.chars().next()? {
            ';' => None,
            '"' => {
                let mut escaped = true;
                let closes = |c| {
                    let closes = c == '"' && !escaped;
                    escaped = c == '\\' && !escaped;
                    closes
                };
                line.find(closes).map(|quote| quote + 1)
            }
            _ => line.find(' '),
        };
        let token;
        (token, line) = line.split_at(end.unwrap_or(line.len()));
        Some(token)
    })
}

/// Two cells: the result id, and the rest, so that opcodes line up.
fn cells(line: &str, mark: Option<&str>) -> Markup {
    let (result, rest) = line
        .split_once(" = ")
        .filter(|_| line.starts_with('%'))
        .unwrap_or(("", line));
    let class = |index: usize, token: &str| match token.as_bytes()[0] {
        b';' => Some("comment"),
        b'"' => Some("string"),
        b'%' => Some("ref"),
        b'0'..=b'9' | b'-' | b'!' => Some("literal"),
        _ => (index == 0).then_some("op"),
    };
    let mark = mark.unwrap_or_default();
    html! {
        td class={ "result " (mark) } { @if !result.is_empty() { span.ref { (result) } " =" } }
        td class={ "instruction " (mark) } {
            @for (index, token) in tokens(rest).enumerate() {
                @if index > 0 { " " }
                @match class(index, token) {
                    Some(class) => span class=(class) { (token) },
                    None => (token),
                }
            }
        }
    }
}

fn left_out(count: usize) -> Markup {
    html! { @if count > 0 { p.note { (count) " more instructions are in the download." } } }
}

/// What makes the nearest passing module of the reduced one.
pub(super) fn edit(marks: &Marks) -> Markup {
    html! {
        div.scroll { table #edit.assembly role="presentation" {
            @for (lines, sign, mark) in [(&marks.at_fault, "−", "lost"), (&marks.instead, "+", "added")] {
                @for line in lines.iter().take(MAX_LINES) { tr { td class={ "sign " (mark) } { (sign) } (cells(line, Some(mark))) } }
            }
        } }
    }
}

fn key_of_faults(marks: &Marks) -> Markup {
    html! { @if !marks.at_fault.is_empty() { span.key.fault { "at fault" } " " } }
}

pub(super) fn listing(words: &[u32], log: &str, marks: &Marks) -> Markup {
    let (lines, more) = lines(words);
    let quoted = quoted_in(log);
    html! {
        div.scroll { table.assembly role="presentation" { @for line in &lines {
            tr { (cells(line, marks.has(line).then_some("fault").or(quoted(line).then_some("quoted")))) }
        } } }
        (left_out(more))
        @if !marks.at_fault.is_empty() { p.note { (key_of_faults(marks)) } }
    }
}

/// Tells the instructions that a log quotes, as the validator does the one at fault. Its operands
/// may have names there, so a result and an opcode are enough.
fn quoted_in(log: &str) -> impl Fn(&str) -> bool {
    fn key(line: &str) -> Vec<&str> {
        tokens(line)
            .take(if line.starts_with('%') { 3 } else { usize::MAX })
            .collect()
    }
    let quoted: HashSet<_> = log
        .lines()
        .map(str::trim)
        .filter(|line| line.contains('%'))
        .map(key)
        .collect();
    move |line| quoted.contains(&key(line))
}

/// Each line without its ids, which most subjects renumber.
fn shapes(lines: &[String]) -> Vec<Vec<&str>> {
    let shape = |line| {
        tokens(line)
            .map(|token| if token.starts_with('%') { "%" } else { token })
            .collect()
    };
    lines.iter().map(String::as_str).map(shape).collect()
}

/// Which lines differ. Before the functions, one that has only moved does not.
fn differences(
    own: &[Vec<&str>],
    other: &[Vec<&str>],
    matched: impl Iterator<Item = Range<usize>>,
) -> Vec<bool> {
    let mut spare = HashMap::<_, i32>::new();
    for shape in other {
        *spare.entry(shape).or_default() += 1;
    }
    let mut differs = vec![true; own.len()];
    let declarations = own
        .iter()
        .take_while(|shape| !shape.contains(&"OpFunction"))
        .count();
    for line in matched.flatten().chain(0..declarations) {
        if let (true, Some(left @ 1..)) = (differs[line], spare.get_mut(&own[line])) {
            *left -= 1;
            differs[line] = false;
        }
    }
    differs
}

pub(super) fn side_by_side(input: &[u32], output: &[u32], log: &str, marks: &Marks) -> Markup {
    let ((left, more_left), (right, more_right)) = (lines(input), lines(output));
    let (before, after) = (shapes(&left), shapes(&right));
    let deadline = Instant::now() + Duration::from_millis(200);
    let runs = capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(deadline));
    let equal = || runs.iter().filter(|run| run.tag() == DiffTag::Equal);
    let lost = differences(&before, &after, equal().map(DiffOp::old_range));
    let added = differences(&after, &before, equal().map(DiffOp::new_range));

    let quoted = quoted_in(log);
    let gap = || html! { td.result.gap {} td.instruction.gap {} };
    let old = |line: usize| {
        cells(
            &left[line],
            marks
                .has(&left[line])
                .then_some("fault")
                .or(lost[line].then_some("lost")),
        )
    };
    let new = |line: usize| {
        let mark = if quoted(&right[line]) {
            Some("quoted")
        } else {
            added[line].then_some("added")
        };
        cells(&right[line], mark)
    };
    html! {
        div.scroll { table.assembly.pair {
            thead { tr { th colspan="2" { "Input" } th colspan="2" { "Output" } } }
            tbody { @for (_, olds, news) in runs.iter().map(DiffOp::as_tag_tuple) {
                @for row in 0..olds.len().max(news.len()) {
                    tr { (olds.clone().nth(row).map_or_else(gap, old)) (news.clone().nth(row).map_or_else(gap, new)) }
                }
            } }
        } }
        (left_out(more_left.max(more_right)))
        p.note {
            (key_of_faults(marks)) "Ids aside: " span.key.lost { "only in the input" } " " span.key.added { "only in the output" }
            @if right.iter().any(|line| quoted(line)) { " " span.key.quoted { "quoted in the log" } }
            " Not every difference is the bug."
        }
    }
}

/// The start of a fuzz target's input, in hexadecimal and as text.
pub(super) fn bytes(bytes: &[u8]) -> Markup {
    let row = |(index, row): (usize, &[u8])| {
        let hex: Vec<String> = row.iter().map(|byte| format!("{byte:02x}")).collect();
        let shown = |&byte: &u8| {
            Some(byte as char)
                .filter(char::is_ascii_graphic)
                .unwrap_or('.')
        };
        let text: String = row.iter().map(shown).collect();
        format!("{:06x}  {:47}  {text}\n", index * 16, hex.join(" "))
    };
    html! {
        pre.log { @if bytes.is_empty() { "The input is empty." } @for line in bytes.chunks(16).take(64).enumerate().map(row) { (line) } }
        @if bytes.len() > 1024 { p.note { (bytes.len() - 1024) " more bytes are in the download." } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_comments_are_single_tokens() {
        let line = r#"OpName %1 "a \" b; c\\" 7 ; the "end""#;
        assert_eq!(
            tokens(line).collect::<Vec<_>>(),
            ["OpName", "%1", r#""a \" b; c\\""#, "7", r#"; the "end""#]
        );
    }

    #[test]
    fn a_declaration_that_moved_is_no_difference_but_an_instruction_that_moved_is() {
        let split = |text: &str| text.split(", ").map(str::to_owned).collect::<Vec<_>>();
        let input =
            split("%1 = OpTypeVoid, %2 = OpTypeBool, %3 = OpTypeBool, %4 = OpFunction, OpNop");
        let output = split("%7 = OpTypeBool, %8 = OpTypeVoid, OpNop, %9 = OpFunction");
        let differs = differences(&shapes(&input), &shapes(&output), std::iter::once(3..4));
        assert_eq!(differs, [false, false, true, false, true]);
    }
}
