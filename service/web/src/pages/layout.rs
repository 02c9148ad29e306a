//! The frame around every page.

use std::sync::LazyLock;

use axum::http::StatusCode;
use maud::{DOCTYPE, Markup, html};
use spvtrip_protocol::Blob;

use crate::access::Caller;

pub(super) const STYLE: &str = concat!(
    include_str!("../../assets/style/base.css"),
    include_str!("../../assets/style/frame.css"),
    include_str!("../../assets/style/controls.css"),
    include_str!("../../assets/style/tables.css"),
    include_str!("../../assets/style/tones.css"),
    include_str!("../../assets/style/plots.css"),
    include_str!("../../assets/style/modules.css"),
    include_str!("../../assets/style/narrow.css"),
);
pub(super) const SCRIPT: &str = include_str!("../../assets/live.js");

/// Changes with the assets, so that browsers may cache them.
static ASSETS: LazyLock<String> =
    LazyLock::new(|| Blob([STYLE, SCRIPT].concat().into()).digest()[..12].to_owned());

/// An entry of the navigation bar.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub(super) enum Section {
    Overview,
    Bugs,
    Gaps,
    Runs,
    Workers,
    Tasks,
    Uploads,
}

impl Section {
    fn path(self) -> String {
        if self == Self::Overview {
            "/".into()
        } else {
            format!("/{self}").to_lowercase()
        }
    }
}

pub(super) fn page(caller: &Caller, section: Section, title: &str, content: Markup) -> Markup {
    let navigation = html! {
        nav aria-label="Sections" {
            @for &entry in <Section as strum::VariantArray>::VARIANTS {
                a href=(entry.path()) aria-current=[(entry == section).then_some("page")] { (entry) }
            }
        }
        form.search action="/bugs" role="search" {
            input type="hidden" name="state" value="all";
            input #find type="search" name="q" placeholder="Find a bug" aria-label="Find a bug";
        }
        @if caller.signed_in {
            form method="post" action="/sign-out" { button.quiet { "Sign out " (caller.name) } }
        }
    };
    frame(title, navigation, content)
}

pub(super) fn frame(title: &str, navigation: Markup, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · spvtrip" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href={ "/assets/style.css?" (*ASSETS) };
                script type="module" src={ "/assets/live.js?" (*ASSETS) } {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.top { div {
                    a.brand href="/" { img src="/assets/icon.svg" alt="" width="22" height="22"; "spvtrip" }
                    (navigation)
                } }
                main #content tabindex="-1" { (content) }
                footer {
                    span { "spvtrip " (env!("CARGO_PKG_VERSION")) }
                    a href="/api/v1/openapi.json" { "API" }
                    span.keys { kbd { "/" } " search " kbd { "j" } " " kbd { "k" } " next and previous row " kbd { "x" } " select" }
                    span #signed-out.notice hidden role="status" {
                        "Your session has ended, so this page is out of date. " a href="" { "Sign in again" }
                    }
                    span #offline.notice hidden role="status" { "The service does not answer. This page may be out of date." }
                }
            }
        }
    }
}

pub(crate) fn failure(status: StatusCode, cause: &str) -> Markup {
    let title = match status {
        StatusCode::UNPROCESSABLE_ENTITY => "That did not work",
        _ => status.canonical_reason().unwrap_or("Error"),
    };
    let content = html! {
        section.card.empty {
            h1 { (title) }
            p.sentence role="alert" { (cause) }
            p { "Nothing was changed. Go back, or to the " a href="/" { "overview" } "." }
        }
    };
    frame(title, html! {}, content)
}
