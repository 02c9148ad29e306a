//! What one finding shows: how to reproduce it, its modules, their control flow and the log.

use axum::Extension;
use axum::extract::Path;
use maud::{Markup, html};

use super::layout::{self, Section};
use super::widgets::{self, ago, command, counted};
use super::{assembly, flow};
use crate::protocol::Input;
use crate::server::State;
use crate::server::access::Caller;
use crate::server::failure::Result;
use crate::store::StoredFinding;

pub(super) async fn page(
    app: State,
    caller: Extension<Caller>,
    Path(id): Path<i64>,
) -> Result<Markup> {
    let stored = app.store.finding(id).await?;
    let outcome = &stored.finding.outcome;
    let content = html! {
        div.stack {
            header.title {
                p.faint { "Finding " (id) @if let Some(bug) = stored.bug { " of " a href={ "/bugs/" (bug) } { "bug #" (bug) } } }
                h1.sentence { (outcome.summary) }
                p.facts {
                    (widgets::verdict(outcome.verdict))
                    span { (stored.build.subject) " " (stored.build.version) }
                    span { (ago(stored.at)) }
                    span { (stored.finding.origin) }
                }
            }
            (evidence(&stored, "Input"))
        }
    };
    Ok(layout::page(
        &caller,
        Section::Bugs,
        &format!("Finding {id}"),
        content,
    ))
}

pub(super) fn download(stored: &StoredFinding, file: &str, label: &str) -> Markup {
    html! { a href={ "/api/v1/findings/" (stored.id) "/" (file) } download { (label) } }
}

pub(super) fn evidence(stored: &StoredFinding, title: &str) -> Markup {
    let (input, outcome) = (&stored.finding.input, &stored.finding.outcome);
    let output = outcome.output.as_ref().map(|output| output.words());
    html! {
        section #reproduce.card {
            header {
                h2 { "Reproduce" }
                span.links {
                    "Download "
                    (download(stored, stored.input_file(), &stored.file_name(stored.input_file())))
                }
            }
            div.body { (command(&stored.command(&stored.file_name(stored.input_file())))) }
        }
        @if !outcome.log.trim().is_empty() {
            section #log.card {
                header {
                    h2 { "Log" @if !outcome.step.is_empty() { span.faint { " · " (outcome.step) } } }
                    span.links { (download(stored, "log.txt", "log.txt")) }
                }
                pre.log tabindex="0" { (outcome.log.trim_end()) }
            }
        }
        section #module.card {
            header {
                h2 {
                    (title) span.faint {
                        " · "
                        @match stored.instructions {
                            Some(instructions) => (counted(instructions, "instruction")),
                            None => (counted(input.size() as i64, "byte")),
                        }
                    }
                }
                span.links {
                    @if let Input::Module(_) = input { (download(stored, "input.spvasm", "input.spvasm")) }
                    @if output.is_some() {
                        (download(stored, "output.spvasm", "output.spvasm"))
                        (download(stored, "output.spv", "output.spv"))
                    }
                }
            }
            @match (input, &output) {
                (Input::Module(case), Some(output)) => (assembly::side_by_side(&case.words, output, &outcome.log)),
                (Input::Module(case), None) => (assembly::listing(&case.words, &outcome.log)),
                (Input::Bytes(bytes), _) => (assembly::bytes(&bytes.0)),
            }
        }
        @if let Input::Module(case) = input {
            @if let Some(before) = flow(&case.words) {
                @let after = output.as_deref().and_then(flow);
                section #flow.card {
                    header { h2 { "Control flow" } span.links { (download(stored, "flow.svg", "flow.svg")) } }
                    div.pictures {
                        figure { @if after.is_some() { figcaption { "Input" } } (before) }
                        @if let Some(after) = after { figure { figcaption { "Output" } (after) } }
                    }
                }
            }
        }
    }
}
