//! The first page: what is new since yesterday, and how the work is going.

use std::collections::BTreeSet;

use axum::extract::Query;
use maud::{Markup, html};
use spvtrip_store::{
    BugQuery, Overview, OverviewQuery, Range, Series, SubjectSummary, Unconfirmed,
};
use strum::VariantArray;

use super::farm;
use super::layout::{self, Section};
use super::plot::{self, COLOURS, Line};
use super::widgets::{self, ago, command, counted, empty, number, short_number};
use crate::access::Visit;
use crate::failure::Result;

const UNCONFIRMED_ROWS: usize = 5;

pub(super) async fn page(visit: Visit, Query(query): Query<OverviewQuery>) -> Result<Markup> {
    let overview = visit.store.overview(&query).await?;
    let content = html! {
        div #overview.stack data-live {
            @if overview.latest_run.is_none() && overview.active == 0 && overview.parked == 0 && overview.unconfirmed.is_empty() {
                (welcome(&visit.url))
            } @else {
                h1.unseen { "Overview" }
                (alarms(&overview))
                (figures(&overview))
                (news(&overview))
                @if !overview.unconfirmed.is_empty() { (unconfirmed(&overview.unconfirmed)) }
                @if !overview.subjects.is_empty() {
                    (plots(&overview))
                    (subjects(&overview.subjects))
                }
            }
        }
    };
    Ok(layout::page(&visit, Section::Overview, "Overview", content))
}

fn welcome(url: &str) -> Markup {
    html! {
        section.card.empty {
            h1 { "Nothing has been fuzzed yet" }
            p { "Bugs appear here as they are found, each once, and reduced to a few instructions. Start a worker:" }
            (command(&format!("spvtrip worker --server {url} --time 10m")))
            p { "Or " a href="/uploads" { "upload" } " modules, or what cargo fuzz has left." }
        }
    }
}

/// A count that stops at 500.
fn capped(count: i64) -> String {
    if count < 500 {
        count.to_string()
    } else {
        "500+".into()
    }
}

fn alarms(overview: &Overview) -> Markup {
    html! {
        @if overview.idle {
            p.alarm { strong { "No work in the last 24 hours. " } a href="/runs" { "See the runs" } }
        }
        @if overview.troubled_count > 0 {
            div.alarm {
                strong { (counted(overview.troubled_count as i64, "worker")) " did not end well." }
                @if overview.troubled_count > overview.troubled.len() { " " a href="/workers" { "See all workers" } }
                ul {
                    @for worker in &overview.troubled {
                        li.sentence {
                            a href={ "/runs/" (worker.run) } { (worker.run_name) }
                            ": shard " (worker.shard) " on " (worker.host) " " (farm::trouble(worker).unwrap_or_default())
                        }
                    }
                }
            }
        }
        @if overview.parked > 0 {
            p.alarm.mild { strong { "Tasks that keep failing: " (capped(overview.parked)) ". " } a href="/tasks" { "See why" } }
        }
    }
}

fn figures(overview: &Overview) -> Markup {
    html! {
        div.figures {
            a.card href="/bugs?sort=newest" { span { "New since yesterday" } strong { (capped(overview.news_count)) } }
            a.card href="/bugs" { span { "Active bugs" } strong { (number(overview.active)) } }
            a.card href="/bugs?state=regressed" {
                span { "Regressed" } strong.bad[overview.regressed > 0] { (number(overview.regressed)) }
            }
            @if let Some(run) = &overview.latest_run {
                a.card href={ "/runs/" (run.id) } {
                    span { "Latest run " (farm::run_health(run)) }
                    strong { (short_number(run.executions)) small { " executions, " (ago(run.last_seen)) } }
                }
            }
        }
    }
}

fn news(overview: &Overview) -> Markup {
    html! {
        section.card {
            header { h2 { "New since yesterday" span.faint { " · the gravest first" } } a href="/bugs?sort=newest" { "All bugs, the newest first →" } }
            @if overview.news.is_empty() {
                (empty("No new bugs", html! { p { "No active bug was found or came back in the last 24 hours." } }))
            } @else {
                div.scroll { table {
                    thead { tr { (widgets::bug_headings()) th.number { "Instructions" } th.number { "Findings" } } }
                    tbody { @for bug in &overview.news {
                        tr { (widgets::bug_cells(bug)) td.number { (widgets::size(bug)) } td.number { (number(bug.count)) } }
                    } }
                } }
            }
        }
    }
}

fn unconfirmed(all: &[Unconfirmed]) -> Markup {
    html! {
        section.card {
            header {
                h2 { "Unconfirmed" span.faint { " · failed once and never again, so no bug was opened" } }
                @if all.len() > UNCONFIRMED_ROWS { a href="/api/v1/unconfirmed" { "All " (all.len()) " as JSON →" } }
            }
            div.scroll { table {
                thead { tr { th { "Subject" } th { "Verdict" } th { "Cause" } th { "Input" } th { "When" } } }
                tbody { @for once in all.iter().take(UNCONFIRMED_ROWS) { tr {
                    td.name title=(once.version) { (once.subject) }
                    td { (widgets::verdict(once.verdict)) }
                    td.cause { (once.summary) }
                    td { a href={ "/api/v1/unconfirmed/" (once.id) "/input" } title=(once.origin) { "Download" } }
                    td { (ago(once.at)) }
                } } }
            } }
        }
    }
}

fn running_total(steps: &[i64]) -> Vec<Option<i64>> {
    let totals = steps.iter().scan(0, |total, step| {
        *total += step;
        Some(Some(*total))
    });
    totals.collect()
}

fn plots(overview: &Overview) -> Markup {
    let plot = |title: &str, note: &str, values: fn(&Series) -> Vec<Option<i64>>| {
        let lines: Vec<Line> = overview
            .subjects
            .iter()
            .map(|summary| Line {
                name: &summary.subject,
                values: values(&summary.series),
            })
            .collect();
        html! { figure { figcaption { (title) " " span.faint { (note) } } (plot::lines(title, overview.start, overview.step, &lines)) } }
    };
    html! {
        section.card {
            header {
                h2 { "Over time" }
                nav.tabs aria-label="Range" { @for &range in Range::VARIANTS {
                    a href={ "/?range=" (range) } aria-current=[(range == overview.range).then_some("true")] { (range) }
                } }
            }
            div.plots {
                (plot("Executions", "in total", |series| running_total(&series.executions)))
                (plot("Coverage", "opcodes accepted, or libFuzzer's edges", |series| {
                    series.coverage.iter().map(|&value| (value > 0).then_some(value)).collect()
                }))
                (plot("Bugs found", "in total", |series| running_total(&series.bugs)))
            }
            ul.legend { @for (index, summary) in overview.subjects.iter().enumerate() {
                li class={ "c" (index % COLOURS) } { (summary.subject) }
            } }
        }
    }
}

fn subjects(subjects: &[SubjectSummary]) -> Markup {
    let verdicts: BTreeSet<_> = subjects
        .iter()
        .flat_map(|summary| summary.verdicts.keys())
        .collect();
    html! {
        section.card {
            header { h2 { "Verdicts by subject" } }
            div.scroll { table {
                thead { tr {
                    th { "Subject" } th { "Share of executions" }
                    th.number { "Executions" } th.number { "Findings" } th.number { "Active bugs" }
                } }
                tbody { @for summary in subjects {
                    @let query = BugQuery { subject: Some(summary.subject.clone()), ..BugQuery::default() };
                    @let findings = summary.verdicts.iter().filter(|(kind, _)| kind.is_finding()).map(|(_, count)| count);
                    tr {
                        td.name { a.row href={ "/bugs?" (query.encode()) } { (summary.subject) } }
                        td.cause { (plot::shares(&summary.verdicts)) }
                        td.number { (number(summary.verdicts.values().sum())) }
                        td.number { (number(findings.sum())) }
                        td.number { (number(summary.active)) }
                    }
                } }
            } }
            ul.legend { @for kind in verdicts { li class={ "v-" (kind) } { (kind) } } }
        }
    }
}
