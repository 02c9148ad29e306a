//! What the steps of a chain hand on to each other, and the way around those that are under test.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use spvtrip_codec::stream::MAGIC;
use spvtrip_codec::{words_from_bytes, words_to_bytes};

use super::Piece;
use super::steps::stage;
use crate::{Case, Notes, Source, fork_server};

const BITCODE_MAGIC: [u8; 4] = *b"BC\xC0\xDE";

/// Which of a chain's steps run, and what they hand on.
#[derive(Clone, Default)]
pub(crate) struct Route {
    /// Each step under test is replaced by [`pass_through`].
    pub(crate) scaffold_only: bool,
    /// What the subject gets in place of the module: a user's file, or the kernel once it is spelled.
    pub(crate) source: Option<Source>,
    /// Variables beyond the subject's own.
    pub(super) environment: Vec<(String, String)>,
    /// Filled with what each step but the last wrote, by the step's index.
    pub(crate) intermediates: Vec<(u8, Intermediate)>,
    /// The first text in MLIR that a step wrote, if it is short.
    pub(crate) mlir: Option<String>,
    /// Filled with the steps that ran through a fork server, and its key.
    pub(super) forked: Vec<(u8, fork_server::Key)>,
    /// The files behind the intermediates, as they were.
    seen: HashMap<PathBuf, Vec<u8>>,
}

/// A module that one step left for the next.
#[derive(Clone)]
pub(crate) enum Intermediate {
    SpirV(Vec<u32>),
    /// A shader, and its stage as the extension of its file gives that to glslang.
    Glsl(String, &'static str),
    LlvmBitcode,
}

impl Route {
    pub(crate) fn from_source(source: &Source) -> Self {
        Self {
            source: Some(source.clone()),
            ..Self::default()
        }
    }

    /// Notes the modules that `step` has written into the scratch directory.
    pub(super) fn collect(&mut self, folder: &Path, step: u8, case: &Case) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file())) {
            let is_short = entry
                .metadata()
                .is_ok_and(|it| it.len() <= Notes::MAX_TEXT_BYTES as u64);
            if self.mlir.is_none()
                && is_short
                && entry.path().extension().is_some_and(|it| it == "mlir")
            {
                self.mlir = fs::read_to_string(entry.path()).ok();
            }
            let module = self.new_module(entry.path(), case);
            self.intermediates.extend(module.map(|it| (step, it)));
        }
    }

    fn new_module(&mut self, file: PathBuf, case: &Case) -> Option<Intermediate> {
        let mut start = [0; 4];
        File::open(&file).ok()?.read_exact(&mut start).ok()?;
        let is_spirv = [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].contains(&start);
        let stage = stage(&case.words);
        if !is_spirv && start != BITCODE_MAGIC && file.extension()? != stage {
            return None;
        }
        let bytes = fs::read(&file).ok()?;
        let is_input = file.ends_with("in.spv") && bytes == words_to_bytes(&case.words);
        if is_input || self.seen.insert(file, bytes.clone()).as_ref() == Some(&bytes) {
            return None;
        }
        Some(match start {
            _ if is_spirv => Intermediate::SpirV(words_from_bytes(&bytes).ok()?),
            BITCODE_MAGIC => Intermediate::LlvmBitcode,
            _ => Intermediate::Glsl(String::from_utf8(bytes).ok()?, stage),
        })
    }
}

/// Stands in for a step that reads one file and writes one. For any other, the next step will fail.
pub(super) fn pass_through(line: &[Vec<Piece>], arguments: &[String]) {
    let is_path = |pieces: &[Piece]| !matches!(pieces, [Piece::Text(_), ..] | [Piece::Scratch]);
    let paths = line
        .iter()
        .zip(arguments)
        .filter(|(pieces, _)| is_path(pieces));
    let paths = paths.map(|(_, path)| Path::new(path));
    let (read, written): (Vec<_>, Vec<_>) = paths.partition(|path| path.exists());
    if let ([from], [to]) = (&read[..], &written[..]) {
        let _ = fs::copy(from, to);
    }
}
