//! The list of bugs. Its search, filters, order and page are all in the URL.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use axum::extract::Query;
use maud::{Markup, html};
use spvtrip_store::{BugCount, BugList, BugQuery, Sort, StateFilter};
use strum::VariantArray;

use super::layout::{self, Section};
use super::widgets::{self, ago, counted, empty, number, pager};
use crate::access::Visit;
use crate::failure::Result;

const PER_PAGE: NonZeroU32 = NonZeroU32::new(50).unwrap();

/// The page starts from active bugs, where the API starts from all.
fn with_defaults(query: &BugQuery) -> BugQuery {
    BugQuery {
        state: query.state.or(Some(StateFilter::Active)),
        per_page: query.per_page.or(Some(PER_PAGE)),
        ..query.clone()
    }
}

fn link(query: &BugQuery) -> String {
    format!("/bugs?{}", query.encode())
        .trim_end_matches('?')
        .to_owned()
}

pub(super) async fn page(visit: Visit, Query(query): Query<BugQuery>) -> Result<Markup> {
    let list = visit.store.bugs(&with_defaults(&query)).await?;
    let rest = BugQuery {
        q: None,
        ..query.on_page(1)
    };
    let kept: Vec<(String, String)> =
        serde_urlencoded::from_str(&rest.encode()).unwrap_or_default();
    let content = html! {
        div.heading {
            h1 { "Bugs" }
            form.search action="/bugs" role="search" {
                input #search type="search" name="q" value=[&query.q] maxlength="200"
                    placeholder="Search causes, signatures and features" aria-label="Search these bugs";
                @for (name, value) in kept { input type="hidden" name=(name) value=(value); }
                button { "Search" }
            }
        }
        div #list.with-facets data-live {
            (facets(&query, &list.counts))
            section.card { (table(&query, &list)) }
        }
    };
    Ok(layout::page(&visit, Section::Bugs, "Bugs", content))
}

fn facets(query: &BugQuery, counts: &[BugCount]) -> Markup {
    let current = query.on_page(1);
    let choice = |label: Markup, choice: BugQuery| {
        let filter = with_defaults(&choice);
        let bugs: i64 = counts
            .iter()
            .filter(|count| filter.admits(count))
            .map(|count| count.bugs)
            .sum();
        let chosen = filter.encode() == with_defaults(&current).encode();
        html! { li { a href=(link(&choice)) aria-current=[chosen.then_some("true")] { span { (label) } span.faint { (number(bugs)) } } } }
    };
    let subjects: BTreeSet<&String> = counts
        .iter()
        .map(|count| &count.subject)
        .chain(&query.subject)
        .collect();
    let verdicts: BTreeSet<_> = counts
        .iter()
        .map(|count| count.verdict)
        .chain(query.verdict)
        .collect();
    // Each subject has many, so only those are listed that the other filters leave.
    let others = with_defaults(&BugQuery {
        culprit: None,
        ..current.clone()
    });
    let left = counts.iter().filter(|count| others.admits(count));
    let culprits: BTreeSet<_> = left
        .flat_map(|it| &it.culprit)
        .chain(&query.culprit)
        .collect();
    html! {
        nav.facets aria-label="Filters" {
            h2 { "State" }
            ul {
                (choice(html! { "active" }, BugQuery { state: None, ..current.clone() }))
                @for &state in spvtrip_protocol::State::VARIANTS {
                    (choice(html! { (widgets::state_name(state)) }, BugQuery { state: Some(StateFilter::Only(state)), ..current.clone() }))
                }
                (choice(html! { "all" }, BugQuery { state: Some(StateFilter::All), ..current.clone() }))
            }
            h2 { "Subject" }
            ul {
                (choice(html! { "all" }, BugQuery { subject: None, ..current.clone() }))
                @for subject in subjects { (choice(html! { (subject) }, BugQuery { subject: Some(subject.clone()), ..current.clone() })) }
            }
            h2 { "Verdict" }
            ul {
                (choice(html! { "all" }, BugQuery { verdict: None, ..current.clone() }))
                @for kind in verdicts { (choice(widgets::verdict(kind), BugQuery { verdict: Some(kind), ..current.clone() })) }
            }
            @if !culprits.is_empty() {
                h2 { "Culprit" }
                ul #culprits {
                    (choice(html! { "all" }, BugQuery { culprit: None, ..current.clone() }))
                    @for culprit in culprits { (choice(html! { (culprit) }, BugQuery { culprit: Some(culprit.clone()), ..current.clone() })) }
                }
            }
        }
    }
}

fn table(query: &BugQuery, list: &BugList) -> Markup {
    if list.counts.is_empty() {
        return empty(
            "No bugs yet",
            html! { p { "They appear here as " code { "spvtrip run" } " or a worker finds them." } },
        );
    }
    if list.bugs.is_empty() {
        return empty(
            "No bug matches",
            html! { p { "Try fewer words or filters, or " a href="/bugs?state=all" { "see all bugs" } "." } },
        );
    }
    let heading = |name: &str, sort: Sort, is_number: bool| {
        let sorted = query.sort.unwrap_or_default() == sort;
        let reversed = sorted && query.reverse == Some(true);
        let ascends = matches!(sort, Sort::Subject | Sort::Size) != reversed;
        let choice = BugQuery {
            sort: Some(sort),
            reverse: (sorted && !reversed).then_some(true),
            ..query.on_page(1)
        };
        html! {
            th.number[is_number] aria-sort=[sorted.then_some(if ascends { "ascending" } else { "descending" })] {
                a href=(link(&choice)) { (name) }
            }
        }
    };
    html! {
        div.scroll { table #bugs {
            thead { tr {
                (heading("Bug", Sort::Newest, false))
                th { "Cause" @if let Some(total) = list.total { span.faint { " · " (counted(total, "bug")) } } }
                (heading("Subject", Sort::Subject, false))
                (heading("Verdict", Sort::Gravity, false))
                th { "State" }
                (heading("Size", Sort::Size, true))
                (heading("Findings", Sort::Count, true))
                (heading("Last seen", Sort::LastSeen, true))
            } }
            tbody { @for bug in &list.bugs {
                tr {
                    (widgets::bug_cells(bug))
                    td.number { (widgets::size(bug)) }
                    td.number { (number(bug.count)) }
                    td.number.faint { (ago(bug.last_seen)) }
                }
            } }
        } }
        (pager(query.page(), list.more, |page| link(&query.on_page(page))))
    }
}
