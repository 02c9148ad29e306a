//! Bounds the memory that requests' bodies take, by making them wait for their turn before they are read.

use std::error::Error;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::{BodyExt, LengthLimitError};
use spvtrip_protocol::MAX_BODY_BYTES;
use tokio::time::timeout;

use crate::State;
use crate::failure::{Failure, Result};

/// The bytes of bodies that are in memory at once. Parsed, they take about twice as much again.
pub(crate) const BUDGET: usize = 2 * MAX_BODY_BYTES;
/// Small requests count as this much, which keeps the queue for the database's writer short.
const LEAST: usize = BUDGET / 64;
/// A client that stalls gives up its turn.
const READ_TIME: Duration = Duration::from_secs(60);

pub(crate) async fn admit(app: State, request: Request, next: Next) -> Result<Response> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let too_large = format!(
        "the body is larger than the limit of {} MiB",
        MAX_BODY_BYTES >> 20
    );
    let too_large = Failure(StatusCode::PAYLOAD_TOO_LARGE, too_large);
    let (head, body) = request.into_parts();
    let length = body.size_hint().exact().unwrap_or(MAX_BODY_BYTES as u64);
    if length > MAX_BODY_BYTES as u64 {
        discard(body).await;
        return Err(too_large);
    }

    let turn = app
        .admission
        .acquire_many((length as u32).max(LEAST as u32));
    let Ok(_turn) = timeout(app.queue_time, turn).await else {
        discard(body).await;
        let cause = "the service is overloaded; try again later";
        return Err(Failure(StatusCode::TOO_MANY_REQUESTS, cause.into()));
    };
    let late = "the body did not arrive in time";
    let body = timeout(READ_TIME, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
    let body = body.map_err(|_| Failure(StatusCode::REQUEST_TIMEOUT, late.into()))?;
    let body = body.map_err(|error| match error.source() {
        Some(cause) if cause.is::<LengthLimitError>() => too_large,
        _ => Failure(
            StatusCode::BAD_REQUEST,
            format!("cannot read the body: {error}"),
        ),
    })?;
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

/// Most clients send their whole body before they read the answer, and would see only a broken
/// connection if it were closed on them.
pub(crate) async fn discard(mut body: Body) {
    let frames = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = timeout(Duration::from_secs(2), frames).await;
}
