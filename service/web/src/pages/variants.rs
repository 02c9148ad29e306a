//! A bug's signatures, each with its own reduced input, results and kept findings.

use std::fmt::Display;

use maud::{Markup, html};
use spvtrip_store::BugDetail;

use super::widgets::{self, counted, number, replay_result};

pub(super) fn card(detail: &BugDetail, moment: &Markup) -> Markup {
    let split = |what: &str, id: &dyn Display| {
        html! {
            form method="post" action={ "/bugs/" (detail.bug.id) "/split" } {
                (moment)
                button.quiet name=(what) value=(id) aria-label={ "Split off " (what) " " (id) } { "Split off" }
            }
        }
    };
    html! {
        section #signatures.card data-live {
            header { h2 { "Variants and kept findings" } }
            @for signature in &detail.signatures {
                ul.rows { li {
                    div {
                        @if let Some((title, reduced)) = signature.title.as_ref().zip(signature.reduced).filter(|_| detail.signatures.len() > 1) {
                                p { a href={ "/findings/" (reduced) } { (title) } " " @if let Some(kind) = signature.verdict { (widgets::verdict(kind)) } }
                            }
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
                                                    @if detail.signatures.len() > 1 {
                                small { @for row in &signature.builds { (row.build.version) " " (replay_result(row)) " " } }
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
