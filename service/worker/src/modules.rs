//! Modules as users give them: binaries in either byte order, assembly, and folders of both.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use spvtrip_codec::{MAX_MODULE_BYTES, stream, words_from_bytes, words_to_bytes};
use spvtrip_oracle::{Case, StatedRules};
use walkdir::WalkDir;

use crate::child::Child;

/// The modules that `paths` stand for, in order. What cannot be listed is an error in its place.
pub fn list(paths: &[PathBuf]) -> Vec<Result<PathBuf>> {
    list_where(paths, is_module, "no .spv or .spvasm files")
}

/// Each path that is not a folder, and the `wanted` files under each that is.
pub fn list_where(
    paths: &[PathBuf],
    wanted: impl Fn(&Path) -> bool,
    none: &str,
) -> Vec<Result<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(Ok(path.clone()));
            continue;
        }
        let before = files.len();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() && wanted(entry.path()) => {
                    files.push(Ok(entry.into_path()))
                }
                // A link back up the tree leads to nothing new, and a broken one to nothing at all.
                Err(error)
                    if error.loop_ancestor().is_none()
                        && error
                            .path()
                            .is_none_or(|path| path.is_dir() || wanted(path)) =>
                {
                    files.push(Err(anyhow!("{error}")));
                }
                _ => {}
            }
        }
        if files.len() == before {
            files.push(Err(anyhow!(
                "{}: there are {none} under it",
                path.display()
            )));
        }
    }
    files
}

/// The last part of a path, as text.
pub fn file_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().display().to_string()
}

pub fn is_module(file: &Path) -> bool {
    is_assembly(file)
        || file
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
}

fn is_assembly(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("spvasm"))
}

/// Reads one module. An error starts with the file's name.
pub fn read(file: &Path, rules: &StatedRules, child: &mut Child) -> Result<Case> {
    let case = read_bytes(file).and_then(|bytes| parse(file, bytes, rules, child));
    case.with_context(|| file.display().to_string())
}

pub fn read_bytes(file: &Path) -> Result<Vec<u8>> {
    ensure!(!file.is_dir(), "this is a folder, and one module is needed");
    let file = File::open(file)?;
    let within_limit = |length: u64| {
        ensure!(
            length <= MAX_MODULE_BYTES as u64,
            "it is larger than the limit of {} MiB",
            MAX_MODULE_BYTES >> 20
        );
        Ok(length as usize)
    };
    // A pipe has no length to check beforehand.
    let mut bytes = Vec::with_capacity(within_limit(file.metadata()?.len())?);
    within_limit(
        file.take(MAX_MODULE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)? as u64,
    )?;
    Ok(bytes)
}

/// The module in the contents of a file with this name.
pub fn parse(name: &Path, bytes: Vec<u8>, rules: &StatedRules, child: &mut Child) -> Result<Case> {
    if is_assembly(name) {
        return Ok(rules.case(child.assemble(bytes, rules.env)?));
    }
    let words = words_from_bytes(&bytes)?;
    stream::Header::read(&words)?;
    if let Some(last) = stream::instructions(&words).last() {
        let (offset, claimed, left) = (last.offset, last.word_count(), last.words.len());
        ensure!(
            claimed > 0,
            "word {offset}: an instruction has a word count of 0"
        );
        ensure!(
            claimed == left,
            "word {offset}: the file is cut short: {} needs {claimed} words, and has {left}",
            last.op()
        );
    }
    Ok(rules.case(words))
}

/// Writes a module in native byte order, or as assembly if the name asks for that.
pub fn write(file: &Path, words: &[u32]) -> Result<()> {
    let bytes = if is_assembly(file) {
        spvtrip_codec::disassemble(words).into_bytes()
    } else {
        words_to_bytes(words)
    };
    fs::write(file, bytes).with_context(|| format!("cannot write {}", file.display()))
}
