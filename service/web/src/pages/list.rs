//! The list of bugs. Its search, filters, order and page are all in the URL.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use axum::extract::Query;
use axum::http::StatusCode;
use maud::{Markup, html};
use spvtrip_protocol::Time;
use spvtrip_store::{BugCount, BugList, BugQuery, Sort, StateFilter};
use strum::VariantArray;

use super::actions::{self, Told};
use super::layout::{self, Section};
use super::widgets::{self, ago, counted, empty, number, pager};
use crate::access::Visit;
use crate::failure::{Failure, Result};

const PER_PAGE: NonZeroU32 = NonZeroU32::new(50).unwrap();

/// The page starts from active bugs without gaps, where the API starts from all.
fn with_defaults(query: &BugQuery) -> BugQuery {
    let state = query.state.unwrap_or(StateFilter::Active);
    BugQuery {
        state: Some(state),
        gap: query.gap.or(matches!(
            state,
            StateFilter::Active | StateFilter::Only(spvtrip_protocol::State::Open)
        )
        .then_some(false)),
        per_page: query.per_page.or(Some(PER_PAGE)),
        ..query.clone()
    }
}

fn link(query: &BugQuery) -> String {
    format!("/bugs?{}", query.encode())
        .trim_end_matches('?')
        .to_owned()
}

pub(super) async fn page(
    visit: Visit,
    Query(told): Query<Told>,
    Query(mut pairs): Query<Vec<(String, String)>>,
) -> Result<Markup> {
    pairs.retain(|(name, _)| name != "done");
    let query: BugQuery = actions::parse(&serde_urlencoded::to_string(pairs).unwrap_or_default())
        .map_err(|error| Failure(StatusCode::BAD_REQUEST, error.to_string()))?;
    let banner = told.banner(&visit, Some(&query.encode())).await?;
    let list = visit.store.bugs(&with_defaults(&query)).await?;
    let rest = BugQuery {
        q: None,
        ..query.on_page(1)
    };
    let kept: Vec<(String, String)> =
        serde_urlencoded::from_str(&rest.encode()).unwrap_or_default();
    let content = html! {
        (banner)
        div.heading {
            h1 { "Bugs" }
            form.search action="/bugs" role="search" {
                input #search type="search" name="q" value=[&query.q] maxlength="200"
                    placeholder="Search titles, numbers, links and notes" aria-label="Search these bugs";
                @for (name, value) in kept { input type="hidden" name=(name) value=(value); }
                button { "Search" }
            }
        }
        div #list.with-facets data-live {
            (facets(&query, &list.counts))
            section.card { (table(&query, &list)) }
        }
        (toolbar(&query))
    };
    Ok(layout::page(&visit, Section::Bugs, "Bugs", content))
}

/// It is outside the live region, so that what is typed stays. The rows' boxes name it as their form.
fn toolbar(query: &BugQuery) -> Markup {
    use spvtrip_protocol::State::{Fixed, Ignored, Open, Reported};
    html! {
        form #selection.toolbar method="post" action="/triage" aria-label="The selected bugs" {
            (actions::moment(Time::now().0))
            input type="hidden" name="list" value=(query.on_page(1).encode());
            input type="hidden" name="filter" value=(with_defaults(query).encode());
            output #selected { "Selected:" }
            input #note name="note" maxlength="1000" placeholder="Note" aria-label="Note";
            input type="url" name="link" placeholder="Link, for Reported" aria-label="Upstream report";
            // Enter in a field presses the first button.
            button { "Save" }
            @for (state, label) in [(Ignored, "Ignore"), (Reported, "Reported"), (Fixed, "Fixed"), (Open, "Reopen")] {
                button name="state" value=(state) { (label) }
            }
            button name="merge" value="all" title="Into the one with the lowest number" { "Merge" }
        }
    }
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
                (choice(html! { "active" }, BugQuery { state: None, gap: None, ..current.clone() }))
                @for &state in spvtrip_protocol::State::VARIANTS {
                    (choice(html! { (widgets::state_name(state)) }, BugQuery { state: Some(StateFilter::Only(state)), gap: None, ..current.clone() }))
                }
                (choice(html! { "gaps" }, BugQuery { state: Some(StateFilter::All), gap: Some(true), ..current.clone() }))
                (choice(html! { "all" }, BugQuery { state: Some(StateFilter::All), gap: None, ..current.clone() }))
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
    if list.newest.is_none() {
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
                th.pick { input #page type="checkbox" aria-label="Select this page"; }
                (heading("Bug", Sort::Newest, false))
                th { "Cause" span.faint { " · " (counted(list.total, "bug")) }
                    label.matching { input #matching type="checkbox" form="selection" name="matching" value=[list.newest]; "select all that match" }
                }
                (heading("Subject", Sort::Subject, false))
                (heading("Verdict", Sort::Gravity, false))
                th { "State" }
                (heading("Size", Sort::Size, true))
                (heading("Findings", Sort::Count, true))
                (heading("Last seen", Sort::LastSeen, true))
            } }
            tbody { @for bug in &list.bugs {
                tr {
                    td.pick { input type="checkbox" form="selection" name="bug" value=(bug.id) aria-label={ "Select #" (bug.id) }; }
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
