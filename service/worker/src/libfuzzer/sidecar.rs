//! Artifacts, and the files that spvtrip's own fuzz targets save beside them.

use std::path::Path;

use anyhow::{Context, Result};
use spvtrip_protocol::{Artifact, Blob};

use crate::modules::{file_name, read_bytes};

/// Whether a file is named as libFuzzer names an input that failed.
pub fn is_artifact(file: &Path) -> bool {
    let name = file_name(file);
    let (kind, hash) = name.rsplit_once('-').unwrap_or_default();
    let mut kinds = "crash timeout oom leak slow-unit minimized-from".split(' ');
    kinds.any(|known| known == kind) && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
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
