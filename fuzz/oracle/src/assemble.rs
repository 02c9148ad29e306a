//! Reads `.spvasm` text as people save it, and works out which SPIR-V version it means.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use spvtrip_codec::stream::HEADER_WORDS;

use crate::process::{Limits, Scratch};
use crate::{Case, TargetEnv, Validator, spirv_tools};

const LATEST_MINOR: u8 = 6;

/// Text that is not SPIR-V assembly.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("line {line}: {message}")]
pub struct AssembleError {
    line: usize,
    message: String,
}

/// Assembles the text of a `.spvasm` file, keeping numeric ids.
///
/// An `env` such as `spv1.3` sets the version. Otherwise the `; Version:` comment does, as far as
/// a client API's `env` allows. With neither, it is the earliest in which the module is valid.
///
/// This calls SPIRV-Tools, which can abort the process.
pub fn assemble(text: &[u8], env: Option<TargetEnv>) -> Result<Vec<u32>, AssembleError> {
    assemble_with(text, env, linked)
}

/// A module from its assembly.
#[derive(Debug, Serialize, Deserialize)]
pub struct Assembled {
    /// The module.
    pub words: Vec<u32>,
    /// The `spirv-as` that read what the linked assembler could not.
    pub helper: Option<PathBuf>,
}

impl Validator {
    /// As [`assemble`]. Text that is newer than the linked assembler goes to the `spirv-as` beside
    /// an installed validator.
    pub fn assemble(
        &self,
        text: &[u8],
        env: Option<TargetEnv>,
    ) -> Result<Assembled, AssembleError> {
        let mut helper = None;
        let words = assemble_with(text, env, |text| {
            linked(text).or_else(|error| {
                helper = self.program().map(|it| it.with_file_name("spirv-as"));
                helper
                    .as_ref()
                    .and_then(|it| installed(it, text))
                    .unwrap_or(Err(error))
            })
        })?;
        Ok(Assembled { words, helper })
    }
}

fn linked(text: &[u8]) -> Result<Vec<u32>, AssembleError> {
    spirv_tools::assemble(text, TargetEnv::Spv1_6).map_err(|found| AssembleError {
        line: found.line,
        message: found.message,
    })
}

/// `None` if it does not answer as `spirv-as` does. Its error is the better one, since it got further.
fn installed(assembler: &Path, text: &[u8]) -> Option<Result<Vec<u32>, AssembleError>> {
    static ERROR: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"(?m)^error: (\d+): \d+: (.+)").unwrap());
    let scratch = Scratch::new().ok()?;
    let [source, binary] = ["module.spvasm", "module.spv"].map(|name| scratch.path().join(name));
    fs::write(&source, text).ok()?;
    let mut command = Command::new(assembler);
    command
        .args(["--preserve-numeric-ids", "--target-env", "spv1.6", "-o"])
        .args([&binary, &source]);
    let run = scratch.run(command, Limits::default()).ok()?;
    if let Some(found) = ERROR.captures(&run.log) {
        let (line, message) = (found[1].parse().ok()?, found[2].to_owned());
        return Some(Err(AssembleError { line, message }));
    }
    spvtrip_codec::words_from_bytes(&fs::read(binary).ok()?)
        .ok()
        .map(Ok)
}

fn assemble_with(
    text: &[u8],
    env: Option<TargetEnv>,
    assembler: impl FnOnce(&[u8]) -> Result<Vec<u32>, AssembleError>,
) -> Result<Vec<u32>, AssembleError> {
    /// The colours of `spirv-dis --color`, and the first half of a Windows line end.
    static NOISE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m|\r(\n)").unwrap());
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let text = NOISE.replace_all(text, b"$1");
    // The assembler would take a zero byte for the end of the text.
    if let Some(at) = text.iter().position(|&byte| byte == 0) {
        return Err(error_at(
            &text,
            at,
            "a zero byte; this is not assembly text in UTF-8".to_owned(),
        ));
    }

    let stated = stated_minor(&text)?;
    let words = assembler(&text)?;
    if words.len() <= HEADER_WORDS {
        let message = match text.contains(&b'\r') {
            true => "there are no instructions: a carriage return alone does not end a comment",
            false => "there are no instructions",
        };
        return Err(error_at(&text, 0, message.to_owned()));
    }
    let minor = match (stated, env) {
        (Some(stated), Some(env)) if env.has_client() => stated.min(env.minor_version()),
        (_, Some(env)) => env.minor_version(),
        (Some(stated), None) => stated,
        (None, None) => earliest_minor(&words),
    };
    Ok(with_minor(words, minor))
}

fn stated_minor(text: &[u8]) -> Result<Option<u8>, AssembleError> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^[ \t]*;[ \t]*Version:[ \t]*(\d+\.\d+)[ \t]*$").unwrap()
    });
    let Some(version) = COMMENT.captures(text).and_then(|comment| comment.get(1)) else {
        return Ok(None);
    };
    match *version.as_bytes() {
        [b'1', b'.', digit] if digit - b'0' <= LATEST_MINOR => Ok(Some(digit - b'0')),
        ref other => {
            let message = format!(
                "SPIR-V {} is not one of 1.0 to 1.{LATEST_MINOR}",
                other.escape_ascii()
            );
            Err(error_at(text, version.start(), message))
        }
    }
}

/// The earliest version in which the module is valid, or else that in which it breaks fewest rules.
fn earliest_minor(words: &[u32]) -> u8 {
    let at = |minor| with_minor(words.to_vec(), minor);
    (0..=LATEST_MINOR)
        .find(|&minor| spirv_tools::validate(&Case::new(at(minor))).is_ok())
        .or_else(|| {
            (0..=LATEST_MINOR).min_by_key(|&minor| spvtrip_codec::verify_words(&at(minor)).len())
        })
        .unwrap_or(LATEST_MINOR)
}

fn with_minor(mut words: Vec<u32>, minor: u8) -> Vec<u32> {
    words[1] = u32::from_be_bytes([0, 1, minor, 0]);
    words
}

fn error_at(text: &[u8], offset: usize, message: String) -> AssembleError {
    AssembleError {
        line: text[..offset].split(|&byte| byte == b'\n').count(),
        message,
    }
}
