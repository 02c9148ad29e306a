//! Shrinks a source file whose language is unknown, by its lines and its brackets.

use std::ops::Range;

use crate::search::{Chunks, Search, Stopped, fingerprint};

type Finder = fn(&[u8]) -> Vec<Range<usize>>;

pub(crate) fn improve(search: &mut Search<'_, u8>) -> Result<bool, Stopped> {
    let passes: [(&str, Finder); 5] = [
        ("blocks", blocks),
        ("lines", lines),
        ("brackets", insides),
        ("items", items),
        ("pairs of lines", line_pairs),
    ];
    let mut improved = false;
    for (name, find) in passes {
        improved |= search.complete(|search| {
            let text = search.best().to_vec();
            let mut ranges = find(&text);
            ranges.retain(|it| !it.is_empty());
            let around = |it: &Range<usize>| &text[it.start.saturating_sub(16)..it.end];
            let keys = Vec::from_iter(ranges.iter().map(|it| fingerprint(around(it))));
            search.apply(
                name,
                Chunks::Halving,
                &keys,
                text.len(),
                |chosen, &length| {
                    let mut stays = vec![true; text.len()];
                    (chosen.iter()).for_each(|&it| stays[ranges[it].clone()].fill(false));
                    let kept = text.iter().zip(stays).filter(|it| it.1).map(|it| *it.0);
                    let kept = Vec::from_iter(kept);
                    let shorter = kept.len();
                    (shorter < length).then_some((kept, shorter))
                },
            )
        })?;
    }
    Ok(improved)
}

/// Each with its line end.
fn lines(text: &[u8]) -> Vec<Range<usize>> {
    let mut end = 0;
    let range = |line: &[u8]| {
        end += line.len();
        end - line.len()..end
    };
    text.split_inclusive(|&it| it == b'\n').map(range).collect()
}

/// A definition often cannot go without the use after it.
fn line_pairs(text: &[u8]) -> Vec<Range<usize>> {
    lines(text)
        .windows(2)
        .map(|it| it[0].start..it[1].end)
        .collect()
}

/// What lies between each pair of brackets, in the order in which they open.
fn insides(text: &[u8]) -> Vec<Range<usize>> {
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for (at, byte) in text.iter().enumerate() {
        if let Some(kind) = b"({[".iter().position(|it| it == byte) {
            open.push((at + 1, b")}]"[kind]));
        } else if let Some((start, _)) = open.pop_if(|it| it.1 == *byte) {
            found.push(start..at);
        }
    }
    found.sort_by_key(|it| it.start);
    found
}

/// The lines from an opening bracket to the one that closes it, and those with the line before, which
/// may be an attribute.
fn blocks(text: &[u8]) -> Vec<Range<usize>> {
    let lines = lines(text);
    let line_of = |at: usize| lines.partition_point(|line| line.end <= at);
    let spans = insides(text)
        .into_iter()
        .map(|it| (line_of(it.start - 1), line_of(it.end)));
    let whole = |(first, last): (usize, usize)| {
        [first.saturating_sub(1), first].map(|it| lines[it].start..lines[last].end)
    };
    spans
        .filter(|(first, last)| first < last)
        .flat_map(whole)
        .collect()
}

/// Each item of a list but its last, with its comma, and the last with the comma before it.
fn items(text: &[u8]) -> Vec<Range<usize>> {
    let (mut starts, mut found) = (vec![0], Vec::new());
    for (at, byte) in text.iter().enumerate() {
        let start = starts.last().copied().unwrap_or(0);
        match byte {
            b'(' | b'{' | b'[' => starts.push(at + 1),
            b')' | b'}' | b']' | b',' | b'\n' => {
                starts.pop();
                if *byte == b',' {
                    found.push(start..at + 1);
                } else if start > 0 && text[start - 1] == b',' {
                    found.push(start - 1..at);
                }
                if matches!(byte, b',' | b'\n') {
                    starts.push(at + 1);
                }
            }
            _ => {}
        }
    }
    found
}
