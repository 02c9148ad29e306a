//! Shrinks a source file whose language is unknown, by its lines and its brackets.

use std::ops::Range;

use crate::search::{Chunks, Search, Stopped, fingerprint};

/// The pieces of a text that go together.
type Cut = Vec<Range<usize>>;

type Finder = fn(&[u8]) -> Vec<Cut>;

pub(crate) fn improve(search: &mut Search<'_, u8>) -> Result<bool, Stopped> {
    let passes: [(&str, Finder); 6] = [
        ("blocks", |text| singly(blocks(text))),
        ("lines", |text| singly(lines(text))),
        ("brackets", |text| singly(insides(text))),
        ("ends of blocks", block_ends),
        ("items", |text| singly(items(text))),
        ("pairs of lines", |text| singly(line_pairs(text))),
    ];
    let mut improved = false;
    for (name, find) in passes {
        improved |= search.complete(|search| {
            let text = search.best().to_vec();
            let cuts = find(&text);
            let around = |it: &Range<usize>| &text[it.start.saturating_sub(16)..it.end];
            let keys = Vec::from_iter(cuts.iter().map(|it| fingerprint(around(&it[0]))));
            search.apply(
                name,
                Chunks::Halving,
                &keys,
                text.len(),
                |chosen, &length| {
                    let mut stays = vec![true; text.len()];
                    for piece in chosen.iter().flat_map(|&it| &cuts[it]) {
                        stays[piece.clone()].fill(false);
                    }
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

fn singly(pieces: Vec<Range<usize>>) -> Vec<Cut> {
    let pieces = pieces.into_iter().filter(|it| !it.is_empty());
    pieces.map(|it| vec![it]).collect()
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

/// The numbers of the lines on which each pair of brackets opens and closes, where those differ.
fn spans(text: &[u8], lines: &[Range<usize>]) -> Vec<(usize, usize)> {
    let line_of = |at: usize| lines.partition_point(|line| line.end <= at);
    let pairs = insides(text).into_iter();
    let spans = pairs.map(|it| (line_of(it.start - 1), line_of(it.end)));
    spans.filter(|(first, last)| first < last).collect()
}

/// The lines from an opening bracket to the one that closes it, and those with the line before, which
/// may be an attribute.
fn blocks(text: &[u8]) -> Vec<Range<usize>> {
    let lines = lines(text);
    let whole = |(first, last): (usize, usize)| {
        [first.saturating_sub(1), first].map(|it| lines[it].start..lines[last].end)
    };
    spans(text, &lines).into_iter().flat_map(whole).collect()
}

/// The first and the last line of each block. Without them, the body of an `if` always runs.
fn block_ends(text: &[u8]) -> Vec<Cut> {
    let lines = lines(text);
    let ends = |(first, last): (usize, usize)| vec![lines[first].clone(), lines[last].clone()];
    spans(text, &lines).into_iter().map(ends).collect()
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
