//! Bounds the memory that requests' bodies take, by making them wait for their turn before they are read.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::State;
use super::failure::{Failure, Result};
use crate::protocol::MAX_BODY_BYTES;

/// The bytes of bodies that are in memory at once. Parsed, they take about twice as much again.
const BUDGET: usize = 2 * MAX_BODY_BYTES;
/// Small requests count as this much, which keeps the queue for the database's writer short.
const LEAST: usize = BUDGET / 64;
/// A client that stalls gives up its turn.
const READ_TIME: Duration = Duration::from_secs(60);

pub(super) struct Admission {
    bytes: Semaphore,
    queue_time: Duration,
}

impl Admission {
    pub(super) fn new(queue_time: Duration) -> Self {
        Self {
            bytes: Semaphore::new(BUDGET),
            queue_time,
        }
    }
}

pub(super) async fn admit(app: State, request: Request, next: Next) -> Result<Response> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let too_large = || {
        Failure(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!(
                "the body is larger than the limit of {} MiB",
                MAX_BODY_BYTES >> 20
            ),
        )
    };
    let (head, body) = request.into_parts();
    let length = body.size_hint().exact().unwrap_or(MAX_BODY_BYTES as u64);
    if length > MAX_BODY_BYTES as u64 {
        discard(body).await;
        return Err(too_large());
    }

    let Admission { bytes, queue_time } = &app.admission;
    let Ok(_turn) = timeout(
        *queue_time,
        bytes.acquire_many((length as u32).max(LEAST as u32)),
    )
    .await
    else {
        discard(body).await;
        return Err(Failure(
            StatusCode::TOO_MANY_REQUESTS,
            "the service is overloaded; try again later".into(),
        ));
    };
    let body = match timeout(READ_TIME, axum::body::to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(body)) => body,
        Ok(Err(error)) if error.to_string().contains("length limit") => return Err(too_large()),
        Ok(Err(error)) => {
            return Err(Failure(
                StatusCode::BAD_REQUEST,
                format!("cannot read the body: {error}"),
            ));
        }
        Err(_) => {
            return Err(Failure(
                StatusCode::REQUEST_TIMEOUT,
                "the body did not arrive in time".into(),
            ));
        }
    };
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

/// Most clients send their whole body before they read the answer, and would see only a broken
/// connection if it were closed on them.
pub(super) async fn discard(mut body: Body) {
    let frames = async {
        while let Some(Ok(_)) =
            std::future::poll_fn(|context| std::pin::Pin::new(&mut body).poll_frame(context)).await
        {
        }
    };
    let _ = timeout(Duration::from_secs(2), frames).await;
}
