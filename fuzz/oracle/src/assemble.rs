//! Reads `.spvasm` text as people save it, and works out which SPIR-V version it means.

use std::fs;
use std::path::Path;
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

impl Validator {
    /// As [`assemble`]. Text that is newer than the linked assembler goes to the `spirv-as` beside
    /// an installed validator.
    pub fn assemble(&self, text: &[u8], env: Option<TargetEnv>) -> Result<Vec<u32>, AssembleError> {
        assemble_with(text, env, |text| {
            linked(text).or_else(|error| match self {
                Self::Installed(validator) => {
                    installed(&validator.with_file_name("spirv-as"), text).ok_or(error)
                }
                Self::Linked => Err(error),
            })
        })
    }
}

fn linked(text: &[u8]) -> Result<Vec<u32>, AssembleError> {
    spirv_tools::assemble(text, TargetEnv::Spv1_6).map_err(|found| AssembleError {
        line: found.line,
        message: found.message,
    })
}

fn installed(assembler: &Path, text: &[u8]) -> Option<Vec<u32>> {
    let scratch = Scratch::new().ok()?;
    let [source, binary] = ["module.spvasm", "module.spv"].map(|name| scratch.path().join(name));
    fs::write(&source, text).ok()?;
    let mut command = Command::new(assembler);
    command
        .args(["--preserve-numeric-ids", "--target-env", "spv1.6", "-o"])
        .args([&binary, &source]);
    scratch.run(command, Limits::default()).ok()?;
    spvtrip_codec::words_from_bytes(&fs::read(binary).ok()?).ok()
}

fn assemble_with(
    text: &[u8],
    env: Option<TargetEnv>,
    assembler: impl Fn(&[u8]) -> Result<Vec<u32>, AssembleError>,
) -> Result<Vec<u32>, AssembleError> {
    static CRLF: LazyLock<Regex> = LazyLock::new(|| Regex::new("\r\n").unwrap());
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let text = CRLF.replace_all(text, b"\n");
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
