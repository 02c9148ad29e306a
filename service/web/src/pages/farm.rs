//! The pages for runs, workers and tasks.

use axum::extract::{Path, Query};
use jiff::Timestamp;
use maud::{Markup, html};
use spvtrip_protocol::{Progress, RunId, TaskId};
use spvtrip_store::{Day, Health, Paging, RunRow, TaskRow, WorkerRow};

use super::layout::{self, Section};
use super::widgets::{self, ago, command, counted, empty, number, short_number, span};
use crate::access::Visit;
use crate::failure::Result;

pub(super) fn health(health: Health) -> Markup {
    let (tone, words) = match health {
        Health::Working => ("busy", "working"),
        Health::Finished => ("good", "finished"),
        Health::NoWork => ("bad", "did no work"),
        Health::Failed => ("bad", "failed"),
        Health::Lost => ("bad", "lost"),
        Health::Stopped => ("bad", "stopped early"),
        Health::Incomplete => ("bad", "incomplete"),
    };
    html! { span class={ "badge " (tone) } { (words) } }
}

pub(super) fn progress(progress: Progress) -> Markup {
    let tone = match progress {
        Progress::Waiting | Progress::Cancelled => "",
        Progress::Running => "busy",
        Progress::Parked => "bad",
        Progress::Done => "good",
    };
    html! { span class={ "badge " (tone) } { (progress) } }
}

/// What went wrong with a worker, to follow its name.
pub(super) fn trouble(worker: &WorkerRow) -> Option<String> {
    let lasted = span(worker.last_seen.0 - worker.started.0);
    Some(match worker.health {
        Health::Working | Health::Finished => return None,
        Health::NoWork => "did no work".into(),
        Health::Incomplete => "has left results in its spool".into(),
        Health::Failed => format!("failed: {}", worker.failure.as_deref().unwrap_or_default()),
        Health::Lost => format!("fell silent after {lasted}"),
        Health::Stopped => {
            let planned = span(i64::from(worker.seconds.unwrap_or_default()) * 1000);
            format!("was stopped after {lasted} of its {planned}")
        }
    })
}

/// A run that is still working is red as soon as one of its workers is.
pub(super) fn run_health(run: &RunRow) -> Markup {
    html! {
        @if run.health == Health::Working && run.troubled > 0 {
            span.badge.bad { "working, " (run.troubled) " in trouble" }
        } @else {
            (health(run.health))
        }
    }
}

pub(super) fn cancel(task: TaskId, is_on_uploads: bool) -> Markup {
    html! {
        form method="post" action={ "/tasks/" (task) "/cancel" } {
            button.quiet name="upload" value=(is_on_uploads) { "Cancel" }
        }
    }
}

/// For a page whose longest list has this many rows.
pub(super) fn pager(paging: Paging, rows: usize) -> Markup {
    widgets::pager(paging.number(), rows >= Paging::SIZE as usize, |page| {
        format!("?page={page}")
    })
}

fn start_a_worker(title: &str, url: &str) -> Markup {
    let advice = html! {
        p { code { "spvtrip run" } " is a run with one worker. To add workers from other processes or machines:" }
        (command(&format!("spvtrip worker --server {url}")))
    };
    empty(title, advice)
}

pub(super) async fn runs(visit: Visit, Query(paging): Query<Paging>) -> Result<Markup> {
    let runs = visit.store.runs(paging).await?;
    let content = html! {
        h1 { "Runs" }
        div #runs.stack data-live {
            @if !runs.days.is_empty() { (days(&runs.days)) }
            section.card {
                @if runs.runs.is_empty() { (start_a_worker("No runs yet", &visit.url)) } @else {
                    div.scroll { table {
                        thead { tr {
                            th { "Run" } th { "State" }
                            @for name in ["Workers", "Executions", "Findings", "New bugs", "Lasted", "Started"] { th.number { (name) } }
                        } }
                        tbody { @for run in &runs.runs {
                            tr.bad[run.troubled > 0] {
                                td.cause { a.row href={ "/runs/" (run.id) } { (run.name) } }
                                td { (run_health(run)) }
                                        td.number {
                                            @if run.troubled > 0 && run.health.is_bad() { span.badge.bad { (run.troubled) " in trouble" } " " }
                                    (number(run.workers))
                                }
                                td.number { (number(run.executions)) }
                                td.number { (number(run.findings)) }
                                td.number { (number(run.new_bugs)) }
                                td.number { (span(run.last_seen.0 - run.started.0)) }
                                td.number.faint { (ago(run.started)) }
                            }
                        } }
                    } }
                }
                (pager(paging, runs.runs.len()))
            }
        }
    };
    Ok(layout::page(&visit, Section::Runs, "Runs", content))
}

/// The last day is today, which still has time.
fn days(days: &[Day]) -> Markup {
    html! {
        section.card {
            header { h2 { "Executions each day" span.faint { " · UTC" } } }
            ol.days { @for (index, day) in days.iter().enumerate() {
                @let missed = day.executions == 0 && index + 1 < days.len();
                li.bad[missed].good[day.executions > 0] {
                    small { (Timestamp::from(day.start).strftime("%b %-d")) }
                    @if missed { "no work" } @else { (short_number(day.executions)) }
                }
            } }
        }
    }
}

pub(super) async fn run(
    visit: Visit,
    Path(id): Path<RunId>,
    Query(paging): Query<Paging>,
) -> Result<Markup> {
    let detail = visit.store.run(id, paging).await?;
    let run = &detail.run;
    let content = html! {
        div #run.stack data-live {
            header.title {
                p.faint { a href="/runs" { "Runs" } " /" }
                h1.sentence { (run.name) }
                p.facts {
                    (run_health(run))
                    span { "started " (ago(run.started)) ", lasted " (span(run.last_seen.0 - run.started.0)) }
                    span { (counted(run.executions, "execution")) }
                    span { (counted(run.findings, "finding")) }
                    span { (counted(run.new_bugs, "new bug")) }
                }
            }
            section.card {
                header { h2 { (counted(run.workers, "worker")) } }
                (worker_table(&detail.workers, false))
            }
            section.card {
                header { h2 { "Bugs that it hit" } }
                @if detail.bugs.is_empty() { p.note { "None." } } @else {
                    div.scroll { table {
                        thead { tr { (widgets::bug_headings()) th.number { "In this run" } } }
                        tbody { @for sighting in &detail.bugs {
                            tr {
                                (widgets::bug_cells(&sighting.bug))
                                td.number { @if sighting.new { span.badge.warn { "new" } " " } (number(sighting.count)) }
                            }
                        } }
                    } }
                }
                (widgets::pager(paging.number(), detail.more, |page| format!("?page={page}")))
            }
        }
    };
    Ok(layout::page(&visit, Section::Runs, &run.name, content))
}

pub(super) async fn workers(visit: Visit, Query(paging): Query<Paging>) -> Result<Markup> {
    let workers = visit.store.workers(paging).await?;
    let content = html! {
        h1 { "Workers" }
        section #workers.card data-live {
            @if workers.is_empty() { (start_a_worker("No workers yet", &visit.url)) } @else { (worker_table(&workers, true)) }
            (pager(paging, workers.len()))
        }
    };
    Ok(layout::page(&visit, Section::Workers, "Workers", content))
}

fn worker_table(workers: &[WorkerRow], with_run: bool) -> Markup {
    html! {
        div.scroll { table {
            thead { tr {
                th { "Host" } @if with_run { th { "Run" } } th { "State" }
                @for name in ["Shard", "Jobs", "Seed", "Executions", "Per second", "Findings", "Last heard"] { th.number { (name) } }
            } }
            tbody { @for worker in workers {
                tr.bad[worker.health.is_bad()] {
                    td.cause { (worker.host) @if let Some(trouble) = trouble(worker) { small.sentence { (trouble) } } }
                    @if with_run { td.name { a.row href={ "/runs/" (worker.run) } { (worker.run_name) } } }
                    td { (health(worker.health)) }
                    td.number { (worker.shard) }
                    td.number { (worker.jobs) }
                    td.number.faint { (worker.seed) }
                    td.number { (number(worker.executions)) }
                    td.number { (number(worker.executions / ((worker.last_seen.0 - worker.started.0) / 1000).max(1))) }
                    td.number { (number(worker.findings)) }
                    td.number.faint { (ago(worker.last_seen)) }
                }
            } }
        } }
    }
}

pub(super) async fn tasks(visit: Visit, Query(paging): Query<Paging>) -> Result<Markup> {
    let queue = visit.store.queue(paging).await?;
    let content = html! {
        h1 { "Tasks" }
        div #tasks.stack data-live {
            @if !queue.parked.is_empty() {
                section.card { header { h2 { "Parked" span.faint { " · they failed too often" } } } (task_table(&queue.parked)) }
            }
            section.card {
                @if queue.queued.is_empty() {
                    (empty("Nothing waits", html! {
                        p { "Shrinking, replays and uploads queue here until a worker that has their subject takes them." }
                    }))
                } @else {
                    header { h2 { "Queued" span.faint { " · the most urgent first" } } }
                    (task_table(&queue.queued))
                }
                (pager(paging, queue.parked.len().max(queue.queued.len())))
            }
        }
    };
    Ok(layout::page(&visit, Section::Tasks, "Tasks", content))
}

fn task_table(tasks: &[TaskRow]) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { th { "Task" } th { "Needs" } th { "State" } th { "Worker" } th.number { "Queued" } th { span.unseen { "Action" } } } }
            tbody { @for task in tasks {
                tr {
                    td.cause {
                        @match (task.bug, task.artifact) {
                            (Some(bug), _) => a.row href={ "/bugs/" (bug) } { (task.kind) " #" (bug) },
                            (_, Some(_)) => a.row href="/uploads" { "replay an upload" },
                            _ => "place a provisional finding",
                        }
                        @if let Some(what) = &task.waits_for { small.sentence { "Waits for " (what) } }
                                @if let Some(error) = &task.error { small.sentence { (error) } }
                    }
                    td.name { (task.needs.as_deref().unwrap_or("any subject")) " " span.faint { (task.version.as_deref().unwrap_or_default()) } }
                    td { (progress(task.progress)) }
                    td.name.faint { (task.worker.as_deref().unwrap_or_default()) }
                    td.number.faint { (ago(task.created)) }
                    td.number {
                                div.actions {
                                    @if task.progress == Progress::Parked {
                                        form method="post" action={ "/tasks/" (task.id) "/retry" } { button.quiet { "Try again" } }
                                    }
                                    (cancel(task.id, false))
                                }
                            }
                }
            } }
        } }
    }
}
