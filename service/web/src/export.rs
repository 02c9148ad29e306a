//! The files of a bug, as `spvtrip export` writes them and the dashboard offers them.

use std::io::{Cursor, Write};
use std::sync::Arc;

use spvtrip_codec::{disassemble, words_to_bytes};
use spvtrip_protocol::{BugId, Input};
use spvtrip_store::BugDetail;
use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;

use crate::downloads::check_command;
use crate::failure::Result;
use crate::{App, Reproducer, report};

/// One of a bug's files.
pub struct File {
    /// It has no folder.
    pub name: String,
    /// Its bytes.
    pub contents: Vec<u8>,
}

impl File {
    /// Its Unix permissions.
    pub fn mode(&self) -> u32 {
        if self.name.ends_with(".sh") {
            0o755
        } else {
            0o644
        }
    }
}

/// The modules, the reproducer and the report.
pub fn files(detail: &BugDetail, reproducer: &Reproducer) -> Vec<File> {
    let (original, smallest) = (&detail.original.finding, &detail.smallest().finding);
    let input = |stem, input: &Input| (input.format().file_name(stem), input.to_blob().0);
    let mut files = vec![
        input("original", &original.input),
        input("reduced", &smallest.input),
    ];
    files.extend(
        smallest
            .outcome
            .output
            .iter()
            .map(|it| ("output.spv".into(), words_to_bytes(&it.words()))),
    );
    if let Some(case) = smallest.input.case() {
        files.push(("reduced.spvasm".into(), disassemble(&case.words).into()));
    }
    for (stem, finding) in [("reduced", smallest), ("original", original)] {
        let json = finding.input.rules().map(serde_json::to_vec_pretty);
        files.extend(json.map(|it| {
            (
                format!("{stem}.rules.json"),
                it.expect("rules are plain data"),
            )
        }));
    }
    let nearest = detail.diagnosis.iter().flat_map(|it| &it.nearest);
    files.extend(nearest.map(|it| {
        (
            "passing.spvasm".into(),
            disassemble(&it.module.words()).into(),
        )
    }));
    let mlir = smallest.outcome.notes.iter().flat_map(|it| &it.mlir);
    files.extend(mlir.map(|text| ("reduced.mlir".into(), text.clone().into())));
    files.extend(
        reproducer
            .files
            .iter()
            .map(|(name, text)| (name.clone(), text.clone().into())),
    );
    files.push((
        "report.md".into(),
        report::markdown(detail, &reproducer.commands).into(),
    ));
    files
        .into_iter()
        .map(|(name, contents)| File { name, contents })
        .collect()
}

/// A bug with its reproducer. Where its subject is not defined, that is only spvtrip's own command.
pub(crate) async fn with_reproducer(app: &Arc<App>, id: BugId) -> Result<(BugDetail, Reproducer)> {
    let (detail, app) = (app.store.bug(id).await?, app.clone());
    let ask = move || {
        let reproducer = app.toolbox.reproducer(&detail).unwrap_or_else(|| {
            let file = detail
                .smallest()
                .finding
                .input
                .format()
                .file_name("reduced");
            Reproducer {
                commands: vec![check_command(&app, detail.smallest(), &file)],
                ..Reproducer::default()
            }
        });
        (detail, reproducer)
    };
    Ok(tokio::task::spawn_blocking(ask)
        .await
        .expect("the toolbox does not panic"))
}

pub(crate) fn archive(folder: &str, files: &[File]) -> ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        let options = SimpleFileOptions::default().unix_permissions(file.mode());
        archive.start_file(format!("{folder}/{}", file.name), options)?;
        archive.write_all(&file.contents)?;
    }
    Ok(archive.finish()?.into_inner())
}
