//! Uploading modules and libFuzzer's artifacts, and seeing what became of them.

use std::collections::{BTreeMap, HashSet};

use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, Query};
use axum::response::Redirect;
use maud::{Markup, html};
use spvtrip_protocol::{Artifact, ArtifactStatus, Blob, MAX_BODY_BYTES};
use spvtrip_store::{Error, Paging};

use super::farm::{cancel, pager, progress};
use super::layout::{self, Section};
use super::widgets::{ago, empty, verdict};
use crate::access::Visit;
use crate::failure::{Failure, Result};
use crate::{State, uploads};

pub(super) async fn page(visit: Visit, Query(paging): Query<Paging>) -> Result<Markup> {
    let artifacts = visit.store.artifacts(paging).await?;
    let content = html! {
        h1 { "Uploads" }
        div.stack {
            form.card method="post" action="/uploads" enctype="multipart/form-data" {
                div.body.inline {
                    label { "Files" input type="file" name="file" multiple required; }
                    label { "Fuzz target, for artifacts" input name="target" placeholder="such as naga"; }
                    label { "Subject, for modules and sources" input name="subject" placeholder="all"; }
                    label { "Passes, for modules" input name="passes" placeholder="the subject's default"; }
                    button.primary { "Replay" }
                }
                p.note {
                    "Modules (" code { ".spv" } ", " code { ".spvasm" } "), source files (" code { ".ll" } ", " code { ".mlir" } ", "
                    code { ".wgsl" } "), or all the files in " code { "fuzz/artifacts/TARGET" }
                    ". Up to " (MAX_BODY_BYTES >> 20) " MiB at a time."
                }
            }
            section #uploads.card data-live {
                @if artifacts.is_empty() {
                    (empty("No uploads yet", html! {
                        p { "Each file is replayed, and a failure is filed under its bug. " code { "spvtrip submit" } " does the same from a shell." }
                    }))
                } @else {
                    div.scroll { table {
                        thead { tr { th { "File" } th { "State" } th { "Result" } } }
                        tbody { @for artifact in &artifacts { (row(artifact)) } }
                    } }
                }
                (pager(paging, artifacts.len()))
            }
        }
    };
    Ok(layout::page(&visit, Section::Uploads, "Uploads", content))
}

fn row(artifact: &ArtifactStatus) -> Markup {
    html! {
        tr {
            td.name { (artifact.name) @if let Some(target) = &artifact.target { small { "fuzz target " (target) } } }
            td { (progress(artifact.progress)) }
            td.cause {
                @for result in &artifact.results {
                    div.result {
                        div {
                            div.clamp {
                                (verdict(result.verdict)) " in " (result.subject)
                                @if let Some(bug) = result.bug {
                                    ": " a.row href={ "/bugs/" (bug) } { "#" (bug) " " (result.summary) }
                                } @else {
                                    span.faint { ": " (result.summary) }
                                }
                            }
                            @if let (Some(build), Some(at)) = (&result.build, result.at) {
                                small { (build.version) " " code { (build.fingerprint.chars().take(8).collect::<String>()) } ", " (ago(at)) }
                            }
                        }
                    }
                }
                @for pending in &artifact.pending {
                    div.result {
                        div {
                            (progress(pending.progress)) " " (pending.needs.as_deref().unwrap_or("all subjects"))
                            @if let Some(what) = &pending.waits_for { small.sentence { "Waits for " (what) } }
                            @if let Some(error) = &pending.error { small.sentence { (error) } }
                        }
                        (cancel(pending.task, true))
                    }
                }
            }
        }
    }
}

impl From<MultipartError> for Failure {
    fn from(error: MultipartError) -> Self {
        Self(
            error.status(),
            format!("cannot read the form: {}", error.body_text()),
        )
    }
}

pub(super) async fn upload(app: State, mut form: Multipart) -> Result<Redirect> {
    let (mut target, mut subject, mut passes, mut files) = (None, None, None, Vec::new());
    let given = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    while let Some(field) = form.next_field().await? {
        match (field.name(), field.file_name().map(str::to_owned)) {
            (Some("target"), _) => target = given(field.text().await?),
            (Some("subject"), _) => subject = given(field.text().await?),
            (Some("passes"), _) => passes = given(field.text().await?),
            (Some("file"), Some(name)) if !name.is_empty() => {
                files.push((name, Blob(field.bytes().await?.into())))
            }
            _ => {}
        }
    }
    if files.is_empty() {
        return Err(Error::Invalid("choose a file to upload".into()).into());
    }

    // A fuzz target saves `crash-1f….spv` and `crash-1f….json` beside `crash-1f…`.
    let names: HashSet<String> = files.iter().map(|(name, _)| name.clone()).collect();
    let is_beside = |name: &str| matches!(name.rsplit_once('.'), Some((artifact, "spv" | "json")) if names.contains(artifact));
    let mut saved: BTreeMap<String, Blob> =
        files.extract_if(.., |(name, _)| is_beside(name)).collect();
    let mut artifacts = Vec::new();
    for (name, bytes) in files {
        let is_module = [".spv", ".spvasm"]
            .iter()
            .any(|ending| name.to_lowercase().ends_with(ending));
        let target = target.clone().filter(|_| !is_module);
        let mut artifact = Artifact {
            module: saved.remove(&format!("{name}.spv")),
            subject: subject.clone().filter(|_| target.is_none()),
            target,
            name: name.clone(),
            bytes,
            ..Artifact::default()
        };
        let pipeline = passes.as_ref().filter(|_| artifact.target.is_none());
        artifact.rules.passes =
            pipeline.map(|it| it.split_whitespace().map(str::to_owned).collect());
        if let Some(json) = saved.remove(&format!("{name}.json")) {
            let unreadable = |error| Error::Invalid(format!("cannot read {name}.json: {error}"));
            artifact.read_side_file(&json.0).map_err(unreadable)?;
        }
        artifacts.push(artifact);
    }
    uploads::submit(&app, artifacts).await?;
    Ok(Redirect::to("/uploads"))
}
