//! A bug's page: the evidence on the left, and its triage and history on the right.

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use spvtrip_protocol::{Bug, BugId, Progress, TaskKind};
use spvtrip_store::{BugDetail, BugQuery};

use super::actions::{self, Told};
use super::evidence::{download, evidence};
use super::layout::{self, Section};
use super::widgets::{self, ago, command, counted};
use super::{cause, variants};
use crate::access::Visit;
use crate::downloads::input_file;
use crate::failure::Result;
use crate::marks::Marks;
use crate::{Reproducer, State, export, tracker};

pub(super) async fn page(
    app: State,
    visit: Visit,
    Path(id): Path<BugId>,
    Query(told): Query<Told>,
) -> Result<Response> {
    let (detail, reproducer) = export::with_reproducer(&app, id).await?;
    let bug = &detail.bug;
    if bug.id != id {
        return Ok(Redirect::to(&format!("/bugs/{}", bug.id)).into_response());
    }
    let (marks, banner) = (Marks::of(&detail), told.banner(&visit, None).await?);
    let moment = &actions::moment(detail.history.first().map_or(0, |event| event.id.0));
    let content = html! {
        (banner)
        (heading(&detail))
        div.with-sidebar {
            div.stack {
                div #evidence.stack data-live {
                    (cause::card(&detail, &marks))
                    @match &detail.reduced {
                        Some(reduced) => (evidence(&visit, reduced, if reduced.instructions.is_some() { "Reduced module" } else { "Reduced input" }, &marks)),
                        None => (evidence(&visit, &detail.original, "Input as it was found", &marks)),
                    }
                }
                (variants::card(&detail, moment))
            }
            aside.stack {
                (triage(bug, moment))
                div #record.stack data-live {
                    (export(&detail, &reproducer))
                    (builds(&detail))
                    (similar(&detail, moment))
                    (history(&detail, moment))
                }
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
                @for it in &detail.links { span { "#" (it.bug) ": " a href=(it.link) rel="noreferrer" { (it.link) } } }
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

fn triage(bug: &Bug, moment: &Markup) -> Markup {
    use spvtrip_protocol::State::{Fixed, Ignored, Open, Reported};

    let action = |name: &str| format!("/bugs/{}/{name}", bug.id);
    html! {
        section #triage.card {
            header { h2 { "Triage" } }
            form.body method="post" action=(action("state")) {
                (moment)
                input type="hidden" name="seen_link" value=(bug.link.as_deref().unwrap_or_default());
                label { "Upstream report" input type="url" name="link" value=[&bug.link] placeholder="https://…"; }
                label { "Note" input name="note" maxlength="1000" placeholder="Goes into the history"; }
                div.buttons {
                    // Enter in a field presses the first button.
                    button { "Save" }
                    button.primary name="state" value=(Reported) { "Reported" }
                    @for (state, label) in [(Ignored, "Ignore"), (Fixed, "Fixed"), (Open, "Reopen")] {
                        @if state != bug.state { button name="state" value=(state) { (label) } }
                    }
                }
            }
            form.body.inline method="post" action=(action("merge")) {
                (moment)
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
                                            (widgets::replay_result(row))
                    }
                }
            }
        }
    }
}

fn similar(detail: &BugDetail, moment: &Markup) -> Markup {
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
                                (moment)
                            button.quiet name="into" value=(other.id) aria-label={ "Merge into #" (other.id) } { "Merge" }
                        }
                    }
                }
            } }
        }
    }
}

fn history(detail: &BugDetail, moment: &Markup) -> Markup {
    html! {
        section #history.card {
            header { h2 { "History" } }
            ul.rows { @for event in &detail.history {
                li {
                    div { (event.text) small { (ago(event.at)) @if let Some(person) = &event.person { ", by " (person) } @if event.bug != detail.bug.id { ", on #" (event.bug) } } }
                    @if event.undoable {
                        form method="post" action={ "/events/" (event.id) "/undo" } {
                                (moment)
                            button.quiet aria-label={ "Undo: " (event.text) } { "Undo" }
                        }
                    }
                }
            } }
        }
    }
}

fn export(detail: &BugDetail, reproducer: &Reproducer) -> Markup {
    let id = detail.bug.id;
    let links = reproducer
        .tracker
        .as_ref()
        .map(|it| tracker::links(it, detail, &reproducer.commands));
    html! {
        section.card {
            header { h2 { "Report it" } }
            div.body {
                @if let Some(links) = links {
                    div #tracker.buttons {
                        a.button href=(links.search) rel="noreferrer" { "Search the tracker" }
                        a.button href=(links.new) rel="noreferrer" { "Open a report" }
                    }
                }
                p { a #archive href={ "/api/v1/bugs/" (id) "/export.zip" } download { "bug-" (id) ".zip" } " has the report, its modules, a script and a regression test. This command writes the same files:" }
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
