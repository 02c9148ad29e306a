//! What one finding shows: how to reproduce it, its modules, their control flow and the log.

use axum::extract::Path;
use maud::{Markup, html};
use spvtrip_protocol::FindingId;
use spvtrip_store::StoredFinding;
use spvtrip_verdict::without_escapes;

use super::layout::{self, Section};
use super::widgets::{self, ago, command, counted};
use super::{assembly, flow};
use crate::App;
use crate::access::Visit;
use crate::downloads::{check_command, file_name, input_file};
use crate::failure::Result;
use crate::marks::Marks;

pub(super) async fn page(visit: Visit, Path(id): Path<FindingId>) -> Result<Markup> {
    let stored = visit.store.finding(id).await?;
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
            (evidence(&visit, &stored, "Input", &Marks::default()))
        }
    };
    let title = format!("Finding {id}");
    Ok(layout::page(&visit, Section::Bugs, &title, content))
}

pub(super) fn download(stored: &StoredFinding, file: &str, label: &str) -> Markup {
    html! { a href={ "/api/v1/findings/" (stored.id) "/" (file) } download { (label) } }
}

/// The start of a file. The whole of it is a download.
fn source_text(text: &str) -> String {
    const MOST_BYTES: usize = 64 << 10;
    match text.len() {
        ..=MOST_BYTES => text.trim_end().to_owned(),
        _ => format!("{}…", &text[..text.floor_char_boundary(MOST_BYTES)]),
    }
}

pub(super) fn evidence(app: &App, stored: &StoredFinding, title: &str, marks: &Marks) -> Markup {
    let (input, outcome) = (&stored.finding.input, &stored.finding.outcome);
    let file = input_file(stored);
    let name = file_name(stored, &file);
    let (length, unit) = input.length();
    let output = outcome.output.as_ref().map(|output| output.words());
    html! {
        section #reproduce.card {
            header {
                h2 { "Reproduce" }
                span.links {
                    "Download "
                    (download(stored, &file, &name))
                }
            }
            div.body {
                @if let Some(passes) = input.rules().and_then(|rules| rules.passes.as_ref()) {
                    p #pipeline { "Pipeline: " @if passes.is_empty() { "no pass" } @for pass in passes { code { (pass) } " " } }
                }
                (command(&check_command(app, stored, &name)))
            }
        }
        @if !outcome.log.trim().is_empty() {
            section #log.card {
                header {
                    h2 { "Log" @if !outcome.step.is_empty() { span.faint { " · " (outcome.step) } } }
                    span.links { (download(stored, "log.txt", "log.txt")) }
                }
                pre.log tabindex="0" { (without_escapes(&outcome.log).trim_end()) }
            }
        }
        @if let Some(text) = outcome.notes.as_ref().and_then(|it| it.llvm_ir.as_ref()) {
            section #llvm-ir.card {
                header { h2 { "The LLVM IR that it was given" } span.links { (download(stored, "input.ll", "input.ll")) } }
                pre.log tabindex="0" { (text.trim_end()) }
            }
        }
        section #module.card {
            header {
                h2 {
                    (title) span.faint {
                        " · "
                        (counted(length as i64, unit))
                    }
                }
                span.links {
                    @if input.case().is_some() { (download(stored, "input.spvasm", "input.spvasm")) }
                    @if output.is_some() {
                        (download(stored, "output.spvasm", "output.spvasm"))
                        (download(stored, "output.spv", "output.spv"))
                    }
                }
            }
            @match (input.case(), &output) {
                (Some(case), Some(output)) => (assembly::side_by_side(&case.words, output, &outcome.log, marks)),
                (Some(case), None) => (assembly::listing(&case.words, &outcome.log, marks)),
                (None, _) => @match input.source() {
                    Some(source) => pre.log tabindex="0" { (source_text(&source.text)) },
                    None => (assembly::bytes(&input.to_blob().0)),
                },
            }
        }
        @if let Some(text) = outcome.notes.as_ref().and_then(|it| it.mlir.as_ref()) {
            section #mlir.card { header { h2 { "The module in MLIR" } } pre.log tabindex="0" { (text.trim_end()) } }
        }
        @if let Some(case) = input.case() {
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
