//! Modules that are spelled as numbers: an array in source code, words in a log, or a hex dump.

use anyhow::{Result, anyhow, bail, ensure};
use spvtrip_codec::spec::Op;
use spvtrip_codec::stream::HEADER_WORDS;

use super::form::starts_with_magic;
use super::pattern;

const FUNCTION_END: [u8; 4] = (1 << 16 | Op::FunctionEnd.0 as u32).to_le_bytes();

/// How a list spells its numbers, which its first one shows.
#[derive(Clone, Copy)]
enum Spelling {
    /// As in C or Rust, each with this many bytes.
    Literals(usize),
    /// Hex digits with no prefix, each group a word.
    HexWords,
    /// Hex digits with no prefix, each pair a byte, in the order of the file.
    HexBytes,
}

/// The bytes of the module that a text spells, or `None` if it has no module's first numbers.
pub(super) fn read(text: &[u8]) -> Option<Result<Vec<u8>>> {
    if let Some(dump) = hex_dump(text) {
        return Some(dump);
    }
    let start = pattern!(
        r"(?ix-u)
          \b(?<words> 0x0?723_?0203 | 0x0?302_?2307 | 119734787 )(?:_?[ui]32|[ul]*)\b
        | \b(?<hex_words> 0?7230203 )[\s,]
        | (?<bytes> (?:\b0|\\|\b)x0?[37] (?:u8|u)?[\s,]* (?:0|\\)?x(?:0?2|23) | \b[37][\s,]+(?:2[\s,]+35|35[\s,]+2)\b )
        | \b(?<hex_bytes> 03[\s,:-]*02[\s,:-]*23[\s,:-]*07 | 07[\s,:-]*23[\s,:-]*02[\s,:-]*03 )"
    );
    let (mut lists, mut at) = (Vec::new(), 0);
    while let Some(found) = start.captures_at(text, at) {
        let spellings = [
            ("words", Spelling::Literals(4)),
            ("hex_words", Spelling::HexWords),
            ("bytes", Spelling::Literals(1)),
            ("hex_bytes", Spelling::HexBytes),
        ];
        let (_, spelling) = spellings
            .into_iter()
            .find(|(name, _)| found.name(name).is_some())?;
        let first = found.get(0)?;
        let (bytes, end) = list(text, first.start(), spelling);
        // Source code that only mentions the magic number has no header after it.
        if starts_with_magic(&bytes) && bytes.len() >= 4 * HEADER_WORDS {
            lists.push((first.start(), bytes, end));
        }
        at = end.max(first.end());
    }

    let line = |at: usize| text[..at].split(|&byte| byte == b'\n').count();
    let mut lists = lists.into_iter();
    let (first, bytes, end) = lists.next()?;
    let rest = text[end..]
        .split(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default();
    let more_numbers = pattern!(r"(?i-u)\b(?:(?:0x)?[0-9a-f]+[ul]*[\s,]+){3}");
    Some(match (lists.next(), rest.first()) {
        (Some((second, ..)), _) => Err(anyhow!(
            "it holds several modules, from line {} and from line {}; give each a file of its own",
            line(first),
            line(second)
        )),
        (None, None | Some(b'}' | b']' | b')' | b';')) => Ok(bytes),
        (None, _)
            if let Some(length) = whole_module(&bytes)
                && !more_numbers.is_match(&text[end..]) =>
        {
            Ok(bytes[..length].into())
        }
        (None, Some(_)) => Err(anyhow!(
            "line {}: \"{}\" is not one of the module's numbers",
            line(end),
            rest[..rest.len().min(40)].escape_ascii()
        )),
    })
}

/// The length of a module after whose last function a log goes on, perhaps with the numbers of a date.
fn whole_module(bytes: &[u8]) -> Option<usize> {
    let mut last_words = bytes.chunks_exact(4).enumerate().rev().take(6);
    last_words.find_map(|(index, word)| (word == FUNCTION_END).then_some(4 * index + 4))
}

/// The bytes of the list that starts at `at`, and where it ends.
fn list(text: &[u8], mut at: usize, spelling: Spelling) -> (Vec<u8>, usize) {
    let gap = pattern!(r#"(?s-u)\A(?:[\s,"]|\\\r?\n|//[^\n]*|/\*.*?\*/)*"#);
    let token = pattern!(r"(?-u)\A[\\:-]?\w+");
    let mut bytes = Vec::new();
    loop {
        at += gap.find(&text[at..]).map_or(0, |found| found.end());
        let found = token
            .find(&text[at..])
            .and_then(|it| str::from_utf8(it.as_bytes()).ok());
        match found.and_then(|token| Some((token, spelling.bytes(token)?))) {
            Some((token, more)) => {
                bytes.extend(more);
                at += token.len();
            }
            None => return (bytes, at),
        }
    }
}

impl Spelling {
    fn bytes(self, token: &str) -> Option<Vec<u8>> {
        match self {
            Self::HexBytes => hex::decode(token.trim_start_matches([':', '-'])).ok(),
            Self::HexWords => Some(u32::from_str_radix(token, 16).ok()?.to_le_bytes().into()),
            Self::Literals(size) => {
                let token = token.to_ascii_lowercase().replace('_', "");
                let digits = token.split(['u', 'l', 'i']).next()?;
                let value = match digits.split_once('x') {
                    Some(("0" | "\\" | "", hex)) => i64::from_str_radix(hex, 16),
                    _ => digits.parse(),
                };
                // Java has only signed numbers.
                let range = -(1 << (8 * size - 1))..1 << (8 * size);
                let value = value.ok().filter(|value| range.contains(value))?;
                Some(value.to_le_bytes()[..size].into())
            }
        }
    }
}

/// What `xxd`, `hexdump` or `od -x` printed: an offset, groups of digits, and perhaps the characters.
fn hex_dump(text: &[u8]) -> Option<Result<Vec<u8>>> {
    let start =
        pattern!(r"(?i-u)\A\s*0{6,16}:? +(?:03 ?02 ?23 ?07|07 ?23 ?02 ?03|(?<swapped>0203 0723))");
    let is_swapped = start.captures(text)?.name("swapped").is_some();
    let read = || {
        let mut bytes = Vec::new();
        for (index, line) in String::from_utf8_lossy(text).trim().lines().enumerate() {
            let number = index + 1;
            ensure!(
                line.trim() != "*",
                "line {number}: the dump leaves out repeated lines; make it with -v"
            );
            let (offset, rest) = line.trim().split_once(' ').unwrap_or_default();
            let characters = if offset.ends_with(':') { "  " } else { "|" };
            let groups = rest
                .trim_start()
                .split(characters)
                .next()
                .unwrap_or_default();
            for group in groups.split_whitespace() {
                let Ok(mut more) = hex::decode(group) else {
                    bail!("line {number}: {group:?} is not among the digits of a hex dump");
                };
                if is_swapped {
                    more.reverse();
                }
                bytes.extend(more);
            }
        }
        Ok(bytes)
    };
    Some(read())
}
