//! Who may ask for what: tokens, sessions, and keeping other sites' pages out.

use std::sync::Arc;

use axum::extract::{OriginalUri, Request};
use axum::http::header::{self, AsHeaderName, HeaderMap, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode, Uri, Version};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use spvtrip_store::{Holder, Role, SESSION_LIFE};

use crate::admission::discard;
use crate::failure::{Failure, Result};
use crate::{App, State, pages};

const COOKIE: &str = "spvtrip_session";

/// Who is asking, and the service that they ask. Only a route behind a guard can extract it.
#[derive(Clone)]
pub(crate) struct Caller {
    pub app: Arc<App>,
    /// Goes into bugs' histories.
    pub name: String,
    pub signed_in: bool,
}

/// How a handler gets its [`Caller`].
pub(crate) type Visit = axum::Extension<Caller>;

impl std::ops::Deref for Caller {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

/// Whether a request needs a token. One that a proxy has passed on comes from anywhere, though its
/// connection and its `Host` may be loopback's.
fn needs_token(app: &App, request: &Request) -> bool {
    let is_mark = |name: &str| {
        ["forwarded", "via", "x-real-ip"].contains(&name)
            || name.starts_with("x-forwarded-")
            || name.ends_with("-client-ip")
            || name.ends_with("-connecting-ip")
    };
    // This is how nginx passes a request on unless it is told otherwise, and it adds no header.
    let is_from_nginx = request.version() == Version::HTTP_10
        && text(request.headers(), header::CONNECTION) == Some("close");
    app.needs_token || is_from_nginx || request.headers().keys().any(|name| is_mark(name.as_str()))
}

/// Refuses what a page from another origin makes a browser send.
pub(crate) async fn same_origin(app: State, request: Request, next: Next) -> Result<Response> {
    let headers = request.headers();
    let forbidden = |cause| Err(Failure(StatusCode::FORBIDDEN, cause));
    let host = text(headers, header::HOST).unwrap_or_default();

    // Another site can point its own name at 127.0.0.1, and is then of the same origin. Where there
    // are tokens it gains nothing by that, since the browser has no session for that name.
    if !needs_token(&app, &request) && !is_loopback(host) {
        return forbidden(format!(
            "without tokens the service answers only to localhost, and not to the host `{host}`; \
             behind a proxy, start it with --public-url"
        ));
    }
    if let Some(origin) = text(headers, header::ORIGIN)
        && origin != app.url
        && origin
            .split_once("://")
            .is_none_or(|(_, authority)| authority != host)
    {
        return forbidden(format!(
            "a page from another origin ({origin}) may not use this service; behind a proxy, give its address with --public-url"
        ));
    }
    // Following a link is fine: the linking page sees nothing of the answer.
    let follows_link =
        request.method() == Method::GET && text(headers, "sec-fetch-dest") == Some("document");
    if matches!(
        text(headers, "sec-fetch-site"),
        Some("cross-site" | "same-site")
    ) && !follows_link
    {
        return forbidden("a page from another origin may not use this service".into());
    }
    Ok(next.run(request).await)
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>()
        .is_ok_and(|authority| spvtrip_outbound::is_loopback(authority.host()))
}

/// Tells browsers to load nothing from other hosts, and to lend nothing to them.
pub(crate) async fn harden(mut response: Response) -> Response {
    let policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                  form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        ("content-security-policy", policy),
        ("cross-origin-resource-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(crate) async fn any_token(app: State, request: Request, next: Next) -> Result<Response> {
    authorize(app.0, Role::Worker, request, next).await
}

pub(crate) async fn person(app: State, request: Request, next: Next) -> Result<Response> {
    authorize(app.0, Role::Person, request, next).await
}

async fn authorize(
    app: Arc<App>,
    needed: Role,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let bearer = text(request.headers(), header::AUTHORIZATION)
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    let holder = match (bearer, session(request.headers())) {
        (Some(token), _) => app.store.token_holder(token).await?,
        (None, Some(session)) => app.store.session_holder(session).await?,
        (None, None) => None,
    };
    let has_bearer = bearer.is_some();
    let (name, signed_in) = match holder {
        Some(Holder { name, role }) if role == Role::Person || role == needed => {
            (name, !has_bearer)
        }
        _ if !needs_token(&app, &request) => ("local user".into(), false),
        _ => {
            let refusal = refusal(&request, holder.is_some(), has_bearer);
            discard(request.into_body()).await;
            return Ok(refusal);
        }
    };
    request.extensions_mut().insert(Caller {
        app,
        name,
        signed_in,
    });
    Ok(next.run(request).await)
}

fn refusal(request: &Request, is_worker: bool, has_bearer: bool) -> Response {
    if is_worker {
        return Failure(
            StatusCode::FORBIDDEN,
            "this needs a person's token, and that one is a worker's".into(),
        )
        .into_response();
    }
    // Within a nested router, the request's own address lacks the prefix.
    let uri = request
        .extensions()
        .get()
        .map_or(request.uri(), |OriginalUri(uri)| uri);
    let path = uri.path();
    let is_person = !has_bearer && !path.starts_with("/api/") && path != "/metrics";
    if is_person && request.method() == Method::GET {
        let query = serde_urlencoded::to_string([("next", uri.to_string())]).unwrap_or_default();
        return Redirect::to(&format!("/sign-in?{query}")).into_response();
    }
    if is_person {
        let page =
            text(request.headers(), header::REFERER).and_then(|page| page.parse::<Uri>().ok());
        let page = page.as_ref().and_then(Uri::path_and_query);
        return pages::session_ended(page.map_or("/", |page| page.as_str()));
    }
    let cause = if has_bearer {
        "the token is unknown, or has been revoked"
    } else {
        "this service needs a token: sign in, or send `Authorization: Bearer TOKEN`"
    };
    (
        [(header::WWW_AUTHENTICATE, "Bearer")],
        Failure(StatusCode::UNAUTHORIZED, cause.into()),
    )
        .into_response()
}

pub(crate) fn session(headers: &HeaderMap) -> Option<&str> {
    let cookies = Cookie::split_parse(text(headers, header::COOKIE)?);
    cookies
        .flatten()
        .find(|it| it.name() == COOKIE)?
        .value_raw()
}

/// The header that starts a session or, with `None`, ends it.
pub(crate) fn session_cookie(
    app: &App,
    session: Option<&str>,
) -> [(header::HeaderName, String); 1] {
    let life = session.map_or(0, |_| SESSION_LIFE.as_secs() as i64);
    let cookie = Cookie::build((COOKIE, session.unwrap_or_default()))
        .path("/")
        .max_age(cookie::time::Duration::seconds(life))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(app.url.starts_with("https:"));
    [(header::SET_COOKIE, cookie.to_string())]
}
