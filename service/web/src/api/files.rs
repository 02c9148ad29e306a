//! The routes that give findings and reports as files.

use axum::Json;
use axum::extract::Path;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use spvtrip_codec::{disassemble, words_to_bytes};
use spvtrip_protocol::{BugId, Finding, FindingId};
use spvtrip_store::{Error, StoredFinding, Unconfirmed};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::downloads::{file_name, input_file};
use crate::failure::Result;
use crate::{State, export, pages, report};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(finding))
        .routes(routes!(file))
        .routes(routes!(report_file))
        .routes(routes!(export_file))
        .routes(routes!(unconfirmed))
        .routes(routes!(unconfirmed_finding))
        .routes(routes!(unconfirmed_input))
}

/// Get a finding that is kept
#[utoipa::path(get, path = "/findings/{id}", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = StoredFinding)))]
async fn finding(app: State, Path(id): Path<FindingId>) -> Result<Json<StoredFinding>> {
    Ok(Json(app.store.finding(id).await?))
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
enum File {
    #[serde(rename = "input.spv")]
    Input,
    #[serde(rename = "input.spvasm")]
    InputAssembly,
    /// The input of a user's own fuzz target.
    #[serde(rename = "input.bin")]
    Bytes,
    /// A source file in LLVM IR, or the text that a kernel was written as.
    #[serde(rename = "input.ll")]
    LlvmIr,
    #[serde(rename = "input.mlir")]
    Mlir,
    #[serde(rename = "input.wgsl")]
    Wgsl,
    #[serde(rename = "output.spv")]
    Output,
    #[serde(rename = "output.spvasm")]
    OutputAssembly,
    #[serde(rename = "log.txt")]
    Log,
    /// The picture of the input's control flow.
    #[serde(rename = "flow.svg")]
    Flow,
}

/// Download one of a finding's files
#[utoipa::path(
    get,
    path = "/findings/{id}/{file}",
    tag = "bugs",
    params(("id" = i64, Path), ("file" = inline(File), Path)),
    responses((status = OK, content(("application/octet-stream"), ("text/plain"), ("image/svg+xml"))))
)]
async fn file(app: State, Path((id, file)): Path<(FindingId, File)>) -> Result<impl IntoResponse> {
    let stored = app.store.finding(id).await?;
    let (input, outcome) = (&stored.finding.input, &stored.finding.outcome);
    let binary = |bytes| ("application/octet-stream", bytes);
    let text = |text: String| ("text/plain; charset=utf-8", text.into_bytes());
    let (case, output) = (input.case(), outcome.output.as_ref());
    let name = serde_json::json!(file);
    let name = name.as_str().unwrap_or_default();
    let content = match file {
        File::Input | File::Bytes => {
            (name == input_file(&stored)).then(|| binary(input.to_blob().0))
        }
        File::LlvmIr if case.is_some() => outcome
            .notes
            .as_ref()
            .and_then(|it| it.llvm_ir.clone())
            .map(text),
        File::LlvmIr | File::Mlir | File::Wgsl => {
            let source = input.source().filter(|_| name == input_file(&stored));
            source.map(|it| text(it.text.clone()))
        }
        File::InputAssembly => case.map(|case| text(disassemble(&case.words))),
        File::Flow => case
            .and_then(|case| pages::flow(&case.words))
            .map(|svg| ("image/svg+xml", svg.0.into_bytes())),
        File::Output => output.map(|output| binary(words_to_bytes(&output.words()))),
        File::OutputAssembly => output.map(|output| text(disassemble(&output.words()))),
        File::Log => Some(text(outcome.log.clone())),
    };
    let (kind, bytes) =
        content.ok_or_else(|| Error::NotFound(format!("{name} of finding {id}")))?;
    let disposition = format!("attachment; filename=\"{}\"", file_name(&stored, name));
    let headers = [
        (CONTENT_TYPE, kind.into()),
        (CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, bytes))
}

/// Get a bug's report, ready for the subject's tracker
#[utoipa::path(get, path = "/bugs/{id}/report.md", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, content_type = "text/plain")))]
async fn report_file(app: State, Path(id): Path<BugId>) -> Result<String> {
    let (detail, reproducer) = export::with_reproducer(&app, id).await?;
    Ok(report::markdown(&detail, &reproducer.commands))
}

/// Download all that `spvtrip export` writes for a bug
#[utoipa::path(get, path = "/bugs/{id}/export.zip", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, content_type = "application/zip")))]
async fn export_file(app: State, Path(id): Path<BugId>) -> Result<impl IntoResponse> {
    let (detail, reproducer) = export::with_reproducer(&app, id).await?;
    let name = format!("bug-{}", detail.bug.id);
    let archive = export::archive(&name, &export::files(&detail, &reproducer))
        .expect("writing to memory does not fail");
    let disposition = format!("attachment; filename=\"{name}.zip\"");
    Ok((
        [
            (CONTENT_TYPE, "application/zip".to_owned()),
            (CONTENT_DISPOSITION, disposition),
        ],
        archive,
    ))
}

/// List the latest failures that never happened again
#[utoipa::path(get, path = "/unconfirmed", tag = "bugs", responses((status = OK, body = Vec<Unconfirmed>)))]
async fn unconfirmed(app: State) -> Result<Json<Vec<Unconfirmed>>> {
    Ok(Json(app.store.unconfirmed().await?))
}

/// Get an unconfirmed failure, with its input and log
#[utoipa::path(get, path = "/unconfirmed/{id}", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = Finding)))]
async fn unconfirmed_finding(app: State, Path(id): Path<i64>) -> Result<Json<Finding>> {
    Ok(Json(app.store.unconfirmed_finding(id).await?))
}

/// Download the input of an unconfirmed failure
#[utoipa::path(get, path = "/unconfirmed/{id}/input", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, content_type = "application/octet-stream")))]
async fn unconfirmed_input(app: State, Path(id): Path<i64>) -> Result<impl IntoResponse> {
    let input = app.store.unconfirmed_finding(id).await?.input;
    let name = input.format().file_name(&format!("unconfirmed-{id}"));
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}\""),
        ),
    ];
    Ok((headers, input.to_blob().0))
}
