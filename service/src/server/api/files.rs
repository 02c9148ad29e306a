//! The routes that give findings and reports as files.

use axum::Json;
use axum::extract::Path;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use serde::Deserialize;
use spvtrip_codec::{disassemble, words_to_bytes};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::protocol::{Blob, Input};
use crate::report;
use crate::server::failure::Result;
use crate::server::{State, pages};
use crate::store::{Error, StoredFinding};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(finding))
        .routes(routes!(file))
        .routes(routes!(report_file))
}

/// Get a finding that is kept
#[utoipa::path(get, path = "/findings/{id}", tag = "bugs", responses((status = OK, body = StoredFinding)))]
async fn finding(app: State, Path(id): Path<i64>) -> Result<Json<StoredFinding>> {
    Ok(Json(app.store.finding(id).await?))
}

#[derive(Clone, Copy, Deserialize, ToSchema, strum::Display)]
enum File {
    #[serde(rename = "input.spv")]
    #[strum(to_string = "input.spv")]
    Input,
    #[serde(rename = "input.spvasm")]
    #[strum(to_string = "input.spvasm")]
    InputAssembly,
    /// The input of a user's own fuzz target.
    #[serde(rename = "input.bin")]
    #[strum(to_string = "input.bin")]
    Bytes,
    #[serde(rename = "output.spv")]
    #[strum(to_string = "output.spv")]
    Output,
    #[serde(rename = "output.spvasm")]
    #[strum(to_string = "output.spvasm")]
    OutputAssembly,
    #[serde(rename = "log.txt")]
    #[strum(to_string = "log.txt")]
    Log,
    /// The picture of the input's control flow.
    #[serde(rename = "flow.svg")]
    #[strum(to_string = "flow.svg")]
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
async fn file(app: State, Path((id, file)): Path<(i64, File)>) -> Result<impl IntoResponse> {
    let stored = app.store.finding(id).await?;
    let (input, outcome) = (&stored.finding.input, &stored.finding.outcome);
    let binary = |bytes| ("application/octet-stream", bytes);
    let text = |text: String| ("text/plain; charset=utf-8", text.into_bytes());
    let content = match (file, input) {
        (File::Input, Input::Module(case)) => Some(binary(words_to_bytes(&case.words))),
        (File::InputAssembly, Input::Module(case)) => Some(text(disassemble(&case.words))),
        (File::Flow, Input::Module(case)) => {
            pages::flow(&case.words).map(|svg| ("image/svg+xml", svg.0.into_bytes()))
        }
        (File::Bytes, Input::Bytes(Blob(bytes))) => Some(binary(bytes.clone())),
        (File::Output, _) => outcome
            .output
            .as_ref()
            .map(|output| binary(words_to_bytes(&output.words()))),
        (File::OutputAssembly, _) => outcome
            .output
            .as_ref()
            .map(|output| text(disassemble(&output.words()))),
        (File::Log, _) => Some(text(outcome.log.clone())),
        (File::Input | File::InputAssembly | File::Flow | File::Bytes, _) => None,
    };
    let (kind, bytes) =
        content.ok_or_else(|| Error::NotFound(format!("{file} of finding {id}")))?;
    let disposition = format!(
        "attachment; filename=\"{}\"",
        stored.file_name(&file.to_string())
    );
    Ok((
        [
            (CONTENT_TYPE, kind.to_owned()),
            (CONTENT_DISPOSITION, disposition),
        ],
        bytes,
    ))
}

/// Get a bug's report, ready for the subject's tracker
#[utoipa::path(get, path = "/bugs/{id}/report.md", tag = "bugs", responses((status = OK, content_type = "text/plain")))]
async fn report_file(app: State, Path(id): Path<i64>) -> Result<String> {
    let detail = app.store.bug(id).await?;
    let smallest = detail.reduced.as_ref().unwrap_or(&detail.original);
    let command = smallest.command(&smallest.input_file().replace("input", "reduced"));
    Ok(report::markdown(&detail.into(), &[command]))
}
