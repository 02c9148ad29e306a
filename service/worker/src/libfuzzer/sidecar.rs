//! Artifacts, and the files that spvtrip's own fuzz targets save beside them.

use std::fs;
use std::path::{self, Path};

use anyhow::{Context, Result};
use spvtrip_oracle::FuzzTarget;
use spvtrip_protocol::{Artifact, Blob};

use crate::modules::{file_name, read_bytes};

/// Whether a file is named as libFuzzer names an input that failed.
pub fn is_artifact(file: &Path) -> bool {
    let name = file_name(file);
    let (kind, hash) = name.rsplit_once('-').unwrap_or_default();
    let mut kinds = "crash timeout oom leak slow-unit minimized-from".split(' ');
    kinds.any(|known| known == kind) && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Whether an artifact is another project's, though its folder is named after one of spvtrip's targets.
///
/// Ours are in spvtrip's checkout, or have a module beside them or their neighbours. A timeout
/// or a lack of memory leaves none, and gets the benefit of the doubt.
pub fn is_foreign(file: &Path, target: &str) -> bool {
    let has_module = |file: &Path| is_artifact(file) && file.with_added_extension("spv").exists();
    if target.parse::<FuzzTarget>().is_err() || has_module(file) {
        return false;
    }
    let folder = path::absolute(file).unwrap_or_default().with_file_name("");
    if let Ok(manifest) = fs::read_to_string(folder.join("../../Cargo.toml")) {
        return !manifest.contains("\"spvtrip-fuzz\"");
    }
    let mut neighbours = fs::read_dir(folder).into_iter().flatten().flatten();
    let name = file_name(file);
    !["timeout-", "oom-", "slow-unit-"]
        .iter()
        .any(|kind| name.starts_with(kind))
        && !neighbours.any(|neighbour| has_module(&neighbour.path()))
}

/// Reads an artifact of `target`'s, with what was saved beside it.
pub fn read_artifact(file: &Path, target: &str) -> Result<Artifact> {
    let beside = |extension| {
        let path = file.with_added_extension(extension);
        path.exists().then(|| read_bytes(&path)).transpose()
    };
    let mut artifact = Artifact {
        name: file_name(file),
        bytes: Blob(read_bytes(file)?),
        target: Some(target.to_owned()),
        module: beside("spv")?.map(Blob),
        ..Artifact::default()
    };
    if let Some(json) = beside("json")? {
        artifact
            .read_side_file(&json)
            .context("cannot read the .json file beside it")?;
    }
    Ok(artifact)
}
