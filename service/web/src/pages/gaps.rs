//! What each subject supports, and what it cleanly lacks.

use maud::{Markup, html};

use super::layout::{self, Section};
use super::widgets::{counted, empty};
use crate::access::Visit;
use crate::failure::Result;

pub(super) async fn page(visit: Visit) -> Result<Markup> {
    let subjects = visit.store.support().await?;
    let names = |title: &str, names: &[String]| {
        html! {
            @if !names.is_empty() {
                details.body {
                    summary { (title) " · " (counted(names.len() as i64, "construct")) }
                    p { @for name in names { span.badge { (name) } " " } }
                }
            }
        }
    };
    let content = html! {
        div.heading { h1 { "Gaps" } }
        div.stack {
            p.faint { "A gap is a clean refusal of something that the subject has never accepted. It becomes a bug if the subject ever does." }
            @if subjects.is_empty() {
                section.card { (empty("Nothing is known yet", html! { p { "Fuzzing shows what each subject accepts." } })) }
            }
            @for it in &subjects {
                section.card {
                    header { h2 { (it.subject) span.faint { " · " (counted(it.gaps.len() as i64, "gap")) } } }
                    @if !it.gaps.is_empty() {
                        div.scroll { table.gaps {
                            thead { tr { th { "It lacks" } th { "It says" } th { "Example" } } }
                            tbody { @for gap in &it.gaps { tr {
                                td { (gap.construct) }
                                td.cause { span.clamp title=(gap.message) { (gap.message) } }
                                td.id { a.row href={ "/bugs/" (gap.bug) } { "#" (gap.bug) } }
                            } } }
                        } }
                    }
                    (names("Only ever declined or refused", &it.never_accepted))
                    (names("Accepted", &it.accepted))
                }
            }
        }
    };
    Ok(layout::page(&visit, Section::Gaps, "Gaps", content))
}
