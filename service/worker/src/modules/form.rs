//! Tells by a file's contents in which form it holds a module.

use std::io::Read;

use anyhow::{Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs_io::DecodeReaderBytesBuilder;
use spvtrip_codec::stream::MAGIC;

use super::{numbers, pattern};

pub(super) enum Form {
    /// The bytes of a binary module, or why they cannot be had from this spelling of one.
    Binary(Result<Vec<u8>>),
    Assembly(Vec<u8>),
    /// It does not start as a module does. This is its text.
    Other(Vec<u8>),
}

/// What people take for a module: how it starts, and what it is.
const LOOKALIKES: [(&str, &str); 9] = [
    (
        r"\x1f\x8b|PK\x03\x04|\x28\xb5\x2f\xfd|\xfd7zXZ",
        "compressed; unpack it first",
    ),
    (r"BC\xc0\xde", "LLVM bitcode; `llvm-spirv` translates it"),
    (
        r"; ModuleID|(?s:.*?)\ntarget triple",
        "LLVM IR; `llvm-as` and `llvm-spirv` translate it",
    ),
    (r"DXBC", "DXIL or DXBC; compile with `dxc -spirv`"),
    (r"\x7fELF", "a program or an object file"),
    (r"LOMS", "SMOL-V; decode it first"),
    (
        r"version https://git-lfs",
        "a pointer of Git LFS; `git lfs pull` fetches the file",
    ),
    (
        r"(?s:.*?)// Module Version \d",
        "glslang's listing, which no assembler reads; use the file from its -o",
    ),
    (
        r"(?s:.*?\n)??\s*#version \d",
        "GLSL; `glslang -V` compiles it",
    ),
];

impl Form {
    pub(super) fn of(bytes: Vec<u8>) -> Result<Self> {
        if starts_with_magic(&bytes) {
            return Ok(Self::Binary(Ok(bytes)));
        }
        let mut text = decoded(&bytes)?;

        let assembly = pattern!(
            r"(?-u)\A(?:\s|\x1b\[[0-9;]*m|;[^\n]*\n)*(?:%\S+\s+=\s+(?:\x1b\[[0-9;]*m)*)?Op[A-Z]\w*(?:\s|\x1b|\z)"
        );
        Ok(if assembly.is_match(&text) {
            Self::Assembly(text)
        } else if pattern!(r"\A\s*119734787(?: +\d+){4}\s+\d+ [A-Z]").is_match(&text) {
            Self::Binary(Err(anyhow!(
                "this is llvm-spirv's text form of a module; `llvm-spirv -to-binary` makes a binary of it"
            )))
        } else if pattern!(r"\A\s*(?:AwIjB|ByMCA)").is_match(&text) {
            text.retain(|byte| !byte.is_ascii_whitespace());
            let bytes = BASE64_STANDARD.decode(text);
            Self::Binary(
                bytes.map_err(|error| anyhow!("it starts as a module in base64, but: {error}")),
            )
        } else {
            numbers::read(&text).map_or(Self::Other(text), Self::Binary)
        })
    }
}

/// A text without its byte order mark, and in UTF-8 if that said UTF-16.
pub(super) fn decoded(bytes: &[u8]) -> Result<Vec<u8>> {
    let (mut text, mut decoder) = (Vec::new(), DecodeReaderBytesBuilder::new());
    decoder.utf8_passthru(true).strip_bom(true);
    decoder.build(bytes).read_to_end(&mut text)?;
    Ok(text)
}

pub(super) fn starts_with_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

/// Whether a file that starts with something else has assembly further on.
pub(super) fn has_assembly(text: &[u8]) -> bool {
    pattern!(r"(?m-u)(?:^|\r)\s*Op(?:Capability|MemoryModel)\b").is_match(text)
}

/// What a file is instead of a module, in words that follow "this is".
pub(super) fn lookalike(bytes: &[u8]) -> Option<&'static str> {
    let patterns = LOOKALIKES.map(|(start, _)| format!(r"(?-u)\A(?:{start})"));
    let starts = regex::bytes::RegexSet::new(patterns).expect("the patterns are valid");
    let first = starts
        .matches(&bytes[..bytes.len().min(4096)])
        .into_iter()
        .next();
    first.map(|index| LOOKALIKES[index].1)
}
