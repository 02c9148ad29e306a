//! How a request fails. Handlers, guards and axum's extractors all give a status and a line of text,
//! which one layer turns into JSON for the API and into a page for people.

use axum::Json;
use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use spvtrip_protocol::{Problem, Sender};
use spvtrip_store::Error;

use crate::pages;

pub(crate) struct Failure(pub StatusCode, pub String);

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Stale | Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Busy => StatusCode::TOO_MANY_REQUESTS,
            Error::Full(_) => StatusCode::INSUFFICIENT_STORAGE,
            Error::Database(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.0, self.1).into_response();
        if self.0 == StatusCode::TOO_MANY_REQUESTS {
            response
                .headers_mut()
                .insert(RETRY_AFTER, HeaderValue::from_static("5"));
        }
        response
    }
}

pub(crate) async fn not_found(uri: Uri) -> Failure {
    Failure(
        StatusCode::NOT_FOUND,
        format!("there is nothing at {}", uri.path()),
    )
}

pub(crate) async fn explain(request: Request, next: Next) -> Response {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    // A task of its own finishes its transaction when the client goes away, and contains a panic.
    let response = tokio::spawn(next.run(request))
        .await
        .unwrap_or_else(|error| {
            Failure(
                StatusCode::INTERNAL_SERVER_ERROR,
                format!("the service has a bug: {error}"),
            )
            .into_response()
        });
    let status = response.status();
    let is_page = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    if is_page || !(status.is_client_error() || status.is_server_error()) {
        return response;
    }

    let (mut head, body) = response.into_parts();
    let error = if status == StatusCode::METHOD_NOT_ALLOWED {
        format!("{path} does not take {method}")
    } else {
        // A parser's message may quote any amount of the request.
        let text = axum::body::to_bytes(body, usize::MAX)
            .await
            .unwrap_or_default();
        String::from_utf8_lossy(&text).chars().take(1000).collect()
    };
    if status.is_server_error() {
        tracing::error!(%method, path, status = status.as_u16(), error, "failed");
    } else {
        tracing::info!(%method, path, status = status.as_u16(), error, "refused");
    }
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(CONTENT_LENGTH);
    if path.starts_with("/api/") || ["/health", "/metrics"].contains(&&*path) {
        (
            head,
            Json(Problem {
                error,
                service: Sender::Spvtrip,
            }),
        )
            .into_response()
    } else {
        (head, pages::failure(status, &error)).into_response()
    }
}
