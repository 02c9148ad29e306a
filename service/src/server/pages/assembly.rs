//! Highlighted assembly, alone or beside another module's.

use std::time::{Duration, Instant};

use maud::{Markup, html};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use spvtrip_codec::{disassemble, stream};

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

pub(super) fn listing(words: &[u32]) -> Markup {
    let (lines, more) = lines(words);
    html! {
        div.scroll { table.assembly role="presentation" { @for line in &lines { tr { (cells(line, None)) } } } }
        (left_out(more))
    }
}

/// Lines are matched without their ids, which most subjects renumber.
pub(super) fn side_by_side(input: &[u32], output: &[u32]) -> Markup {
    fn keys(lines: &[String]) -> Vec<Vec<&str>> {
        let key = |line| {
            tokens(line)
                .map(|token| if token.starts_with('%') { "%" } else { token })
                .collect()
        };
        lines.iter().map(String::as_str).map(key).collect()
    }
    let ((left, more_left), (right, more_right)) = (lines(input), lines(output));
    let deadline = Instant::now() + Duration::from_millis(200);
    let runs = capture_diff_slices_deadline(
        Algorithm::Myers,
        &keys(&left),
        &keys(&right),
        Some(deadline),
    );
    let side = |line: Option<&String>, mark| match line {
        Some(line) => cells(line, mark),
        None => html! { td.result.gap {} td.instruction.gap {} },
    };
    html! {
        div.scroll { table.assembly.pair {
            thead { tr { th colspan="2" { "Input" } th colspan="2" { "Output" } } }
            tbody { @for (tag, old, new) in runs.iter().map(|run| run.as_tag_tuple()) {
                @let (old, new, differs) = (&left[old], &right[new], tag != DiffTag::Equal);
                @for row in 0..old.len().max(new.len()) {
                    tr { (side(old.get(row), differs.then_some("lost"))) (side(new.get(row), differs.then_some("added"))) }
                }
            } }
        } }
        (left_out(more_left.max(more_right)))
    }
}

/// The start of a fuzz target's input, in hexadecimal and as text.
pub(super) fn bytes(bytes: &[u8]) -> Markup {
    let row = |(index, row): (usize, &[u8])| {
        let hex: Vec<String> = row.iter().map(|byte| format!("{byte:02x}")).collect();
        let text: String = row
            .iter()
            .map(|&byte| {
                if byte.is_ascii_graphic() {
                    byte as char
                } else {
                    '.'
                }
            })
            .collect();
        format!("{:06x}  {:47}  {text}\n", index * 16, hex.join(" "))
    };
    html! {
        pre.log { @if bytes.is_empty() { "The input is empty." } @for line in bytes.chunks(16).take(64).enumerate().map(row) { (line) } }
        @if bytes.len() > 1024 { p.note { (bytes.len() - 1024) " more bytes are in the download." } }
    }
}

#[cfg(test)]
mod tests {
    use super::tokens;

    #[test]
    fn strings_and_comments_are_single_tokens() {
        let line = r#"OpName %1 "a \" b; c\\" 7 ; the "end""#;
        assert_eq!(
            tokens(line).collect::<Vec<_>>(),
            ["OpName", "%1", r#""a \" b; c\\""#, "7", r#"; the "end""#]
        );
    }
}
