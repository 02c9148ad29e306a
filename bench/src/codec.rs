//! The codec on real modules, beside rspirv and the linked validator.

use std::fs;
use std::hint::black_box;
use std::path::Path;

use anyhow::{Context, Result};
use rspirv::binary::{Assemble, Consumer, ParseAction};
use spvtrip_codec::stream::{self, Decoder};
use spvtrip_codec::{deserialize, serialize, verify, words_from_bytes};
use spvtrip_oracle::{Case, Validator, Validity};

use crate::measure::{heading, megabytes, peak_bytes, rates, row, seconds};

pub(crate) fn run(corpus: Option<&Path>, large: &Path) -> Result<()> {
    let corpus = read_folder(corpus.context("name a folder of modules with --corpus")?)?;
    let large = [read(large)?];
    heading();
    for (name, modules) in [("corpus", &corpus[..]), ("large module", &large)] {
        let loadable: Vec<_> = modules
            .iter()
            .filter(|words| rspirv::dr::load_words(words).is_ok())
            .collect();
        roundtrip(
            &format!("{name}, {} of {}", loadable.len(), modules.len()),
            &loadable,
        );
        decode(name, &loadable);
        check(name, modules);
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u32>> {
    let read = || -> Result<_> {
        let bytes = fs::read(path)?;
        Ok(
            match path
                .extension()
                .is_some_and(|extension| extension == "spvasm")
            {
                true => {
                    Validator::Installed("spirv-val".into())
                        .assemble(&bytes, None)?
                        .words
                }
                false => words_from_bytes(&bytes)?,
            },
        )
    };
    read().with_context(|| path.display().to_string())
}

fn read_folder(folder: &Path) -> Result<Vec<Vec<u32>>> {
    let mut modules = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path
            .extension()
            .is_some_and(|extension| extension == "spv" || extension == "spvasm")
        {
            modules.push(read(&path)?);
        }
    }
    Ok(modules)
}

/// One job, done for every module.
fn each<'a, T, R>(modules: &'a [T], job: impl Fn(&'a T) -> R) -> impl FnMut() {
    move || {
        modules
            .iter()
            .for_each(|module| drop(black_box(job(module))))
    }
}

fn roundtrip(name: &str, modules: &[&Vec<u32>]) {
    let ours = |words: &&Vec<u32>| serialize(&deserialize(words).expect("the module is valid"));
    let theirs = |words: &&Vec<u32>| {
        rspirv::dr::load_words(words)
            .expect("it loaded before")
            .assemble()
    };
    let speeds = rates(
        megabytes(modules.iter().copied()),
        seconds(each(modules, ours), each(modules, theirs)),
    );
    row(
        &format!("deserialize, serialize ({name})"),
        "rspirv",
        speeds,
        "MB/s",
        "3.5",
    );
    let memory = |job: &dyn Fn(&&Vec<u32>) -> Vec<u32>| {
        modules
            .iter()
            .map(|words| peak_bytes(|| job(words)) / 1e6)
            .sum()
    };
    row(
        "its peak memory, summed over the modules",
        "rspirv",
        (memory(&ours), memory(&theirs)),
        "MB",
        "1 or less",
    );
}

struct Ignore;

impl Consumer for Ignore {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: rspirv::dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, _: rspirv::dr::Instruction) -> ParseAction {
        ParseAction::Continue
    }
}

fn decode(name: &str, modules: &[&Vec<u32>]) {
    let ours = |words: &&Vec<u32>| {
        let mut decoder = Decoder::new(words);
        stream::instructions(words).for_each(|raw| {
            _ = black_box(decoder.decode(raw).expect("the module is valid").operands)
        });
    };
    let theirs = |words: &&Vec<u32>| rspirv::binary::parse_words(words, &mut Ignore);
    let speeds = rates(
        megabytes(modules.iter().copied()),
        seconds(each(modules, ours), each(modules, theirs)),
    );
    row(
        &format!("instruction stream ({name})"),
        "rspirv's parser",
        speeds,
        "MB/s",
        "4",
    );
}

fn check(name: &str, modules: &[Vec<u32>]) {
    let validate = |case: &Case| {
        Validator::Linked
            .validate(case)
            .is_ok_and(|validity| validity == Validity::Valid)
    };
    let cases: Vec<_> = modules
        .iter()
        .cloned()
        .map(Case::new)
        .filter(validate)
        .collect();
    let read: Vec<_> = cases
        .iter()
        .filter_map(|case| deserialize(&case.words).ok())
        .collect();
    let speeds = rates(
        megabytes(cases.iter().map(|case| &case.words)),
        seconds(each(&read, verify), each(&cases, validate)),
    );
    row(
        &format!("verify ({name})"),
        "linked spirv-val",
        speeds,
        "MB/s",
        "12",
    );
}
