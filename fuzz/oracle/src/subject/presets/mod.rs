//! The presets. Each is written like any subject of `spvtrip.toml`, in the file of its toolchain.
//! `-RELEASE` there stands for nothing, or for a suffix such as `-19`: the preset `mlir-19` runs
//! `mlir-translate-19`.

use std::collections::BTreeSet;
use std::{env, fs};

use super::definition::File;
use super::description::Description;

const FILES: [&str; 4] = [
    include_str!("spirv_tools.toml"),
    include_str!("mlir.toml"),
    include_str!("llvm.toml"),
    include_str!("glsl.toml"),
];
/// The presets that come in numbered releases, and the program whose releases those are.
const NUMBERED: [(&str, &str); 6] = [
    ("mlir", "mlir-translate"),
    ("mlir-opt", "mlir-opt"),
    ("llvm-spirv", "llvm-spirv"),
    ("llvm-opt", "llvm-spirv"),
    ("llvm-spirv-writer", "llvm-spirv"),
    ("llc", "llc"),
];
/// MLIR wraps what it parses in a module unless told not to, and can be told from this release on.
const NO_IMPLICIT_MODULE: (&str, u32) = ("--no-implicit-module", 16);

/// The first release whose usual builds have the SPIR-V back end.
const FIRST_LLC: u32 = 20;

fn file(text: &str, release: Option<u32>) -> File {
    let suffix = release.map(|it| format!("-{it}")).unwrap_or_default();
    File::parse(&text.replace("-RELEASE", &suffix))
        .unwrap_or_else(|mistake| panic!("a preset: {}", mistake.message))
}

pub(super) fn described(name: &str) -> Option<Description> {
    let release = name.rsplit_once('-').and_then(|(_, it)| it.parse().ok());
    let mut files = FILES.iter().map(|text| file(text, release));
    let found = files.find_map(|file| file.describe(name, &|_| None))?;
    let mut preset = found.unwrap_or_else(|mistake| panic!("{name}: {}", mistake.message));
    let (flag, since) = NO_IMPLICIT_MODULE;
    if release.is_some_and(|release| release < since) {
        (preset.steps.iter_mut()).for_each(|step| step.retain(|argument| argument != flag));
    }
    Some(preset)
}

/// The presets' names with no release.
pub(super) fn plain_names() -> Vec<String> {
    let names = |text: &&str| Vec::from_iter(file(text, None).names().map(str::to_owned));
    FILES.iter().flat_map(names).collect()
}

/// Each plain name, followed by its numbered releases that are on `PATH`.
pub(super) fn names() -> Vec<String> {
    let with_releases = |plain: String| {
        let releases = releases_on_path(&plain).into_iter();
        let numbered: Vec<_> = releases.map(|it| format!("{plain}-{it}")).collect();
        [plain].into_iter().chain(numbered)
    };
    plain_names().into_iter().flat_map(with_releases).collect()
}

fn releases_on_path(preset: &str) -> BTreeSet<u32> {
    let Some((_, program)) = NUMBERED.iter().find(|(name, _)| *name == preset) else {
        return BTreeSet::new();
    };
    let path = env::var_os("PATH").unwrap_or_default();
    let files = env::split_paths(&path).flat_map(fs::read_dir).flatten();
    let release = |file: fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        name.strip_prefix(program)?.strip_prefix('-')?.parse().ok()
    };
    let first = if preset == "llc" { FIRST_LLC } else { 0 };
    files
        .flatten()
        .filter_map(release)
        .filter(|&it| it >= first)
        .collect()
}
