//! A bug's page: the evidence on the left, and its triage and history on the right.

use std::fmt::Display;

use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use spvtrip_protocol::{Bug, BugId, Progress, TaskKind};
use spvtrip_store::{BugDetail, BugQuery, ReplayResult};

use super::evidence::{download, evidence};
use super::layout::{self, Section};
use super::widgets::{self, ago, command, counted, number};
use crate::access::Visit;
use crate::downloads::input_file;
use crate::failure::Result;

pub(super) async fn page(visit: Visit, Path(id): Path<BugId>) -> Result<Response> {
    let detail = visit.store.bug(id).await?;
    let bug = &detail.bug;
    if bug.id != id {
        return Ok(Redirect::to(&format!("/bugs/{}", bug.id)).into_response());
    }
    let content = html! {
        (heading(&detail))
        div.with-sidebar {
            div.stack {
                div #evidence.stack data-live {
                    @match &detail.reduced {
                        Some(reduced) => (evidence(&visit, reduced, if reduced.instructions.is_some() { "Reduced module" } else { "Reduced input" })),
                        None => (evidence(&visit, &detail.original, "Input as it was found")),
                    }
                }
                (signatures(&detail))
            }
            aside.stack {
                (triage(bug))
                div #record.stack data-live { (builds(&detail)) (similar(&detail)) (history(&detail)) }
                (export(&detail))
            }
        }
    };
    let title = format!("#{id} {}", bug.title);
    Ok(layout::page(&visit, Section::Bugs, &title, content).into_response())
}

fn heading(detail: &BugDetail) -> Markup {
    let bug = &detail.bug;
    let shrinking = detail
        .tasks
        .iter()
        .find(|task| task.kind == TaskKind::Shrink)
        .map(|task| task.progress);
    html! {
        header #title.title data-live {
            p.faint { a href="/bugs" { "Bugs" } " / #" (bug.id) " in " strong { (bug.subject) } }
            h1.sentence { (bug.title) }
            p.facts {
                span #state { (widgets::state(bug.state)) (widgets::caveats(bug)) }
                (widgets::verdict(bug.verdict))
                @if let Some(culprit) = &bug.culprit {
                    @let alike = BugQuery { subject: Some(bug.subject.clone()), culprit: Some(culprit.clone()), ..BugQuery::default() };
                    span #culprit { "culprit " a href={ "/bugs?" (alike.encode()) } { code { (culprit) } } }
                }
                span { (counted(bug.count, "finding")) }
                span { "first seen " (ago(bug.first_seen)) }
                @if bug.count > 1 { span { "last seen " (ago(bug.last_seen)) } }
                @if let Some(link) = &bug.link { a href=(link) rel="noreferrer" { (link) } }
                @match shrinking {
                    Some(Progress::Running) => span.badge.busy { "shrinking" },
                    Some(Progress::Parked) => a.badge.warn href="/tasks" { "shrinking keeps failing" },
                    Some(_) => a.badge href="/tasks" { "waits to be shrunk" },
                    None => {},
                }
            }
        }
    }
}

fn triage(bug: &Bug) -> Markup {
    use spvtrip_protocol::State::{Fixed, Ignored, Open, Reported};

    let action = |name: &str| format!("/bugs/{}/{name}", bug.id);
    html! {
        section #triage.card {
            header { h2 { "Triage" } }
            form.body method="post" action=(action("state")) {
                label { "Upstream report" input type="url" name="link" value=[&bug.link] placeholder="https://…"; }
                label { "Note" input name="note" maxlength="1000" placeholder="Goes into the history"; }
                div.buttons {
                    button.primary name="state" value=(Reported) { "Reported" }
                    @for (state, label) in [(Ignored, "Ignore"), (Fixed, "Fixed"), (Open, "Reopen")] {
                        @if state != bug.state { button name="state" value=(state) { (label) } }
                    }
                }
            }
            form.body.inline method="post" action=(action("merge")) {
                label { "Same as bug" input type="number" name="into" min="1" required placeholder="Number"; }
                button { "Merge" }
            }
        }
    }
}

fn builds(detail: &BugDetail) -> Markup {
    html! {
        section #builds.card {
            header {
                h2 { "Builds" }
                form method="post" action={ "/bugs/" (detail.bug.id) "/replay" } { button.quiet { "Replay" } }
            }
            ul.rows { @for row in &detail.builds {
                @let tone = match row.result {
                    ReplayResult::Fails | ReplayResult::OriginalFails => "bad",
                    ReplayResult::Passes => "good",
                    ReplayResult::FailsOtherwise | ReplayResult::Declined => "warn",
                    ReplayResult::Unjudged | ReplayResult::Waiting => "",
                };
                li {
                    div {
                        (row.build.version)
                        small {
                            code { (row.build.fingerprint.chars().take(8).collect::<String>()) }
                            // A library that is linked in has no time of its own.
                            @if row.build.built.as_second() > 0 { ", built " (row.build.built.strftime("%Y-%m-%d")) }
                            @if row.findings > 0 { ", " (counted(row.findings, "finding")) }
                        }
                    }
                    span class={ "badge " (tone) } {
                        (row.result) @if let Some(flaky) = row.flaky { " " (flaky.failures) " of " (flaky.runs) " runs" }
                    }
                }
            } }
        }
    }
}

fn similar(detail: &BugDetail) -> Markup {
    html! {
        section #similar.card {
            header { h2 { "Similar bugs" } }
            @if detail.similar.is_empty() { p.note { "No other bug has a cause like this one." } }
            ul.rows { @for other in &detail.similar {
                li {
                    div {
                        a.clamp href={ "/bugs/" (other.id) } { (other.title) }
                        small { "#" (other.id) " in " (other.subject) ", " (widgets::state_name(other.state)) }
                    }
                    @if other.subject == detail.bug.subject {
                        form method="post" action={ "/bugs/" (detail.bug.id) "/merge" } {
                            button.quiet name="into" value=(other.id) aria-label={ "Merge into #" (other.id) } { "Merge" }
                        }
                    }
                }
            } }
        }
    }
}

fn history(detail: &BugDetail) -> Markup {
    html! {
        section #history.card {
            header { h2 { "History" } }
            ul.rows { @for event in &detail.history {
                li {
                    div { (event.text) small { (ago(event.at)) @if let Some(person) = &event.person { ", by " (person) } } }
                    @if event.undoable {
                        form method="post" action={ "/events/" (event.id) "/undo" } {
                            button.quiet aria-label={ "Undo: " (event.text) } { "Undo" }
                        }
                    }
                }
            } }
        }
    }
}

fn export(detail: &BugDetail) -> Markup {
    let id = detail.bug.id;
    html! {
        section.card {
            header { h2 { "Report it" } }
            div.body {
                p { "A report, a script and a regression test:" }
                (command(&format!("spvtrip export {id} -o bug-{id}")))
                div.links {
                    a href={ "/api/v1/bugs/" (id) "/report.md" } { "report.md" }
                    (download(&detail.original, &input_file(&detail.original), "Original input"))
                    a href={ "/api/v1/bugs/" (id) } { "JSON" }
                }
            }
        }
    }
}

fn signatures(detail: &BugDetail) -> Markup {
    let split = |what: &str, id: &dyn Display| {
        html! {
            form method="post" action={ "/bugs/" (detail.bug.id) "/split" } {
                button.quiet name=(what) value=(id) aria-label={ "Split off " (what) " " (id) } { "Split off" }
            }
        }
    };
    html! {
        section #signatures.card data-live {
            header { h2 { "Signatures and kept findings" } }
            @for signature in &detail.signatures {
                ul.rows { li {
                    div {
                        code.sentence { (signature.text) }
                        small {
                            (counted(signature.count, "finding"))
                            @if !signature.variant.is_empty() && signature.trigger.is_empty() { ", " (signature.variant) }
                            @if signature.alike > 0 {
                                    ", " (number(signature.alike)) " of them counted here only because they are most like it"
                                }
                                @if signature.unplaced > 0 {
                                    ". " (number(signature.unplaced)) " more with this signature wait to be placed, or did not fail again."
                                }
                        }
                        @if !signature.trigger.is_empty() {
                            small { "Trigger: " @for feature in &signature.trigger { span.badge { (feature) } " " } }
                        }
                    }
                    @if detail.signatures.len() > 1 { (split("signature", &signature.id)) }
                } }
                div.scroll { table { tbody {
                    @for sample in detail.samples.iter().filter(|sample| sample.signature == signature.id) {
                        tr {
                            td.name { a.row href={ "/findings/" (sample.id) } { "Finding " (sample.id) } }
                            td.cause.faint { span.clamp title=(sample.origin) { (sample.origin) } }
                            td.number {
                                (sample.instructions.map_or_else(|| counted(sample.bytes, "byte"), |count| counted(count, "instruction")))
                            }
                            td.number { @if sample.original { span.badge { "original" } } @else { (split("finding", &sample.id)) } }
                        }
                    }
                } } }
            }
        }
    }
}
