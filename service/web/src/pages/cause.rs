//! The top of a bug's page: what goes wrong, and which edit makes that go away.

use maud::{Markup, html};
use spvtrip_store::BugDetail;

use super::assembly;
use crate::marks::Marks;

pub(super) fn card(detail: &BugDetail, marks: &Marks) -> Markup {
    let (outcome, diagnosis) = (
        &detail.smallest().finding.outcome,
        detail.diagnosis.as_ref(),
    );
    let lacks = detail
        .signatures
        .first()
        .filter(|_| detail.bug.gap)
        .map(|it| it.lacks.join(", "));
    html! {
        section #cause.card {
            header { h2 { "What happens" } }
            div.body {
                p.sentence { (outcome.summary) }
                @if let Some(lacks) = lacks {
                    p { "This is a " a href="/gaps" { "gap" } ": " (detail.bug.subject) " has never accepted " (lacks) "." }
                }
                @for cure in diagnosis.iter().flat_map(|it| &it.cures) {
                    p.cure {
                        "It needs " strong { (cure.construct) }
                        @if cure.oddity { ", which a compiler would hardly write" }
                        ", and goes away if you " (cure.remedy) "."
                    }
                }
            }
            // Another form of LLVM IR changes no line of the module.
            @if let Some(nearest) = diagnosis.and_then(|it| it.nearest.as_ref()).filter(|_| !marks.at_fault.is_empty() || !marks.instead.is_empty()) {
                p.note { "The nearest module that passes: " (nearest.remedy) "." }
                (assembly::edit(marks))
            }
        }
    }
}
