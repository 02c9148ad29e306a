//! Modules as users have them: binaries in either byte order, assembly, lists of numbers, and folders
//! of those.

mod form;
mod numbers;
mod source;

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, bail, ensure};
use spvtrip_codec::stream::{self, MAGIC};
use spvtrip_codec::{MAX_MODULE_BYTES, words_from_bytes, words_to_bytes};
use spvtrip_oracle::{Language, StatedRules, TargetEnv};
use spvtrip_protocol::Input;
use walkdir::WalkDir;

use self::form::Form;
use crate::child::Child;

/// Compiles a pattern once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::bytes::Regex> =
            std::sync::LazyLock::new(|| regex::bytes::Regex::new($source).unwrap());
        &*PATTERN
    }};
}
use pattern;

/// `x.rules.json` has the rules of `x.spv` and `x.spvasm`, which a module has no place for.
pub const RULES_EXTENSION: &str = "rules.json";

/// The modules that `paths` stand for, in order. What cannot be listed is an error in its place.
pub fn list(paths: &[PathBuf]) -> Vec<Result<PathBuf>> {
    list_inputs(paths, &|_| false)
}

/// As [`list`], with the source files under a folder whose language `is_read`.
pub fn list_inputs(paths: &[PathBuf], is_read: &dyn Fn(Language) -> bool) -> Vec<Result<PathBuf>> {
    let others = RefCell::new(Vec::new());
    let wanted = |file: &Path| {
        let is_it = Language::of(file).map_or_else(|| is_module(file), is_read);
        if !is_it && !file_name(file).ends_with(RULES_EXTENSION) {
            others.borrow_mut().push(file.to_owned());
        }
        is_it
    };
    let files = list_where(paths, wanted, "no modules");
    match &others.into_inner()[..] {
        [] => {}
        [only] => eprintln!("note: passed over {only:?}, which holds no module"),
        all @ [first, ..] => {
            eprintln!(
                "note: passed over {} files that hold no module, such as {first:?}",
                all.len()
            )
        }
    }
    files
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

/// Whether a file holds a module, or is named as if it did and so deserves an error.
pub fn is_module(file: &Path) -> bool {
    let holds_one = || -> Result<bool> {
        // Most files of a build folder are large, and neither a binary module nor text.
        let mut start = Vec::new();
        File::open(file)?.take(64).read_to_end(&mut start)?;
        let is_utf16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
        Ok(form::starts_with_magic(&start)
            || (is_utf16 || !start.contains(&0))
                && !matches!(Form::of(read_bytes(file)?)?, Form::Other(_)))
    };
    has_module_name(file) || holds_one().unwrap_or(false)
}

pub fn has_module_name(file: &Path) -> bool {
    ["spv", "spirv", "spvasm"]
        .iter()
        .any(|it| has_extension(file, it))
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Reads a module or a source file, with the rules that judge it. An error starts with the file's name.
pub fn read_input(file: &Path, given: &StatedRules, child: &mut Child) -> Result<Input> {
    let rules = rules_of(file, given)?;
    let input = read_bytes(file).and_then(|bytes| input(file, bytes, &rules, child));
    input.with_context(|| file.display().to_string())
}

/// The source file that `name` says it is, or else the module in `bytes`.
pub fn input(name: &Path, bytes: Vec<u8>, rules: &StatedRules, child: &mut Child) -> Result<Input> {
    if let Some(language) = Language::of(name) {
        return source::read(language, &bytes, rules).map(Input::Source);
    }
    let words = parse(name, bytes, rules.env, child)?;
    child.settle(rules, words).map(Input::Module)
}

/// Reads one module. An error starts with the file's name.
pub fn read_words(file: &Path, env: Option<TargetEnv>, child: &mut Child) -> Result<Vec<u32>> {
    let words = read_bytes(file).and_then(|bytes| parse(file, bytes, env, child));
    words.with_context(|| file.display().to_string())
}

/// The rules that are given, and for what they leave open those that are saved beside the module.
pub fn rules_of(module: &Path, given: &StatedRules) -> Result<StatedRules> {
    let (file, mut rules) = (module.with_extension(RULES_EXTENSION), given.clone());
    if file.is_file() {
        let read =
            || Ok::<StatedRules, anyhow::Error>(serde_json::from_slice(&read_bytes(&file)?)?);
        let saved = read().with_context(|| file.display().to_string())?;
        rules.env = rules.env.or(saved.env);
        rules.options = rules.options.or(saved.options);
        rules.broken = rules.broken.or(saved.broken);
        rules.passes = rules.passes.or(saved.passes);
        rules.forms = rules.forms.or(saved.forms);
    }
    Ok(rules)
}

/// The contents of a file, or for `-` of the standard input.
pub fn read_bytes(file: &Path) -> Result<Vec<u8>> {
    ensure!(!file.is_dir(), "this is a folder, and one module is needed");
    let (source, length): (Box<dyn Read>, _) = match file.to_str() {
        Some("-") => (Box::new(io::stdin()), 0),
        _ => (Box::new(File::open(file)?), file.metadata()?.len()),
    };
    let within_limit = |length: u64| {
        ensure!(
            length <= MAX_MODULE_BYTES as u64,
            "it is larger than the limit of {} MiB",
            MAX_MODULE_BYTES >> 20
        );
        Ok(length as usize)
    };
    // A pipe has no length to check beforehand.
    let mut bytes = Vec::with_capacity(within_limit(length)?);
    within_limit(
        source
            .take(MAX_MODULE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)? as u64,
    )?;
    Ok(bytes)
}

/// The module in a file's contents. Its name only decides which error a file gets that holds none.
pub fn parse(
    name: &Path,
    bytes: Vec<u8>,
    env: Option<TargetEnv>,
    child: &mut Child,
) -> Result<Vec<u32>> {
    let text = match Form::of(bytes)? {
        Form::Binary(bytes) => return binary(&bytes?),
        Form::Assembly(text) => text,
        Form::Other(text) if let Some(what) = form::lookalike(&text) => {
            bail!("not SPIR-V: this is {what}")
        }
        Form::Other(text) if has_extension(name, "spvasm") || form::has_assembly(&text) => text,
        Form::Other(bytes) => return binary(&bytes),
    };
    let assembled = child.assemble(text, env)?;
    if let Some(helper) = assembled.helper {
        static SAID: Once = Once::new();
        SAID.call_once(|| {
            eprintln!("note: {helper:?} assembles what the linked assembler cannot read")
        });
    }
    Ok(assembled.words)
}

fn binary(bytes: &[u8]) -> Result<Vec<u32>> {
    let (whole, rest) = bytes.split_at(bytes.len() / 4 * 4);
    // A script or an editor adds a line end, and a fixed-size buffer zeros.
    let is_filler = |byte: &u8| byte.is_ascii_whitespace() || *byte == 0;
    if !rest.is_empty() && rest.iter().all(is_filler) && binary(whole).is_ok() {
        let count = ["one byte follows", "two bytes follow", "three bytes follow"][rest.len() - 1];
        bail!(
            "{count} a whole module: \"{}\"; the module is the first {} bytes",
            rest.escape_ascii(),
            whole.len()
        );
    }
    let words = words_from_bytes(bytes)?;
    for instruction in stream::instructions(&words) {
        let (at, rest) = (instruction.offset, &words[instruction.offset..]);
        ensure!(
            rest[0] != MAGIC || rest.get(1).is_none_or(|version| version >> 16 != 1),
            "word {at}: a second module starts here; give each a file of its own"
        );
        ensure!(
            rest.iter().any(|&word| word != 0),
            "word {at}: an instruction has a word count of 0, and only zeros follow; the module may be the first {} bytes",
            4 * at
        );
    }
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
    Ok(words)
}

/// Writes a module in native byte order, or as assembly if the name asks for that.
pub fn write(file: &Path, words: &[u32]) -> Result<()> {
    let bytes = if has_extension(file, "spvasm") {
        spvtrip_codec::disassemble(words).into_bytes()
    } else {
        words_to_bytes(words)
    };
    fs::write(file, bytes).with_context(|| format!("cannot write {}", file.display()))
}
