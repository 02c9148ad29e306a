//! Signing in with a person's token, and out again.

use axum::Form;
use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::layout;
use super::widgets::command;
use crate::failure::Result;
use crate::{State, access};

#[derive(Deserialize)]
pub(super) struct Destination {
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    token: String,
    #[serde(default)]
    next: String,
}

fn form(next: &str, problem: Option<&str>) -> Markup {
    let content = html! {
        form.card.narrow method="post" action="/sign-in" {
            div.body {
                h1 { "Sign in" }
                @if let Some(problem) = problem { p.alarm role="alert" { (problem) } }
                input type="hidden" name="next" value=(next);
                label { "Your token" input type="password" name="token" required autofocus autocomplete="current-password"; }
                button.primary { "Sign in" }
                p.faint { "Whoever runs this service can make you one:" }
                (command("spvtrip token create NAME --role person"))
            }
        }
    };
    layout::frame("Sign in", html! {}, content)
}

/// The answer to a button on a page whose session has ended. Signing in leads back to `page`.
pub(crate) fn session_ended(page: &str) -> Response {
    let problem =
        "Your session has ended, so nothing was changed. The service needs a token again.";
    (StatusCode::UNAUTHORIZED, form(page, Some(problem))).into_response()
}

pub(super) async fn page(Query(destination): Query<Destination>) -> Markup {
    form(&destination.next, None)
}

pub(super) async fn sign_in(
    app: State,
    Form(Credentials { token, next }): Form<Credentials>,
) -> Result<Response> {
    let Some(session) = app.store.sign_in(token.trim()).await? else {
        let problem = "That token is unknown, revoked, or a worker's.";
        return Ok((StatusCode::UNAUTHORIZED, form(&next, Some(problem))).into_response());
    };
    // Browsers read `//host` and `/\host` as another site.
    let is_ours = next.starts_with('/')
        && !next.starts_with("//")
        && next
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    Ok((
        access::session_cookie(&app, Some(&session)),
        Redirect::to(if is_ours { &next } else { "/" }),
    )
        .into_response())
}

pub(super) async fn sign_out(app: State, headers: HeaderMap) -> Result<impl IntoResponse> {
    if let Some(session) = access::session(&headers) {
        app.store.sign_out(session).await?;
    }
    Ok((access::session_cookie(&app, None), Redirect::to("/")))
}
