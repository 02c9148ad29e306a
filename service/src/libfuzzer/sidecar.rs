//! Artifacts, and the files that spvtrip's own fuzz targets save beside them.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::protocol::{Artifact, Blob, Rules};

/// `crash-SHA1.json`: how the module in `crash-SHA1.spv` was judged.
#[derive(Default, Deserialize)]
pub(crate) struct Sidecar {
    pub subject: Option<String>,
    #[serde(flatten)]
    pub rules: Rules,
}

/// Whether a file is named as libFuzzer names an input that failed.
pub(crate) fn is_artifact(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-').is_some_and(|(kind, hash)| {
        [
            "crash",
            "timeout",
            "oom",
            "leak",
            "slow-unit",
            "minimized-from",
        ]
        .contains(&kind)
            && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Reads an artifact of `target`'s, with what was saved beside it.
pub(crate) fn read_artifact(file: &Path, target: &str) -> Result<Artifact> {
    let beside = |extension| {
        let path = file.with_added_extension(extension);
        path.exists()
            .then(|| crate::modules::read_bytes(&path))
            .transpose()
    };
    let sidecar = beside("json")?
        .map(|json| serde_json::from_slice(&json))
        .transpose();
    let Sidecar { subject, rules } = sidecar
        .context("cannot read the .json file beside it")?
        .unwrap_or_default();
    Ok(Artifact {
        name: file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        bytes: Blob(crate::modules::read_bytes(file)?),
        target: Some(target.to_owned()),
        module: beside("spv")?.map(Blob),
        subject,
        rules,
    })
}
