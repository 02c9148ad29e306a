//! Bounds the memory that requests' bodies take. A body arrives in a file, and only a whole one waits
//! for its turn in memory, so a client that stalls holds up nobody else.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;
use spvtrip_protocol::MAX_BODY_BYTES;
use tempfile::SpooledTempFile;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::failure::{Failure, Result};
use crate::{Options, State};

/// The bytes of bodies that are in memory at once. Parsed, they take about twice as much again.
const MEMORY: usize = 2 * MAX_BODY_BYTES;
/// Small requests count as this much, which keeps the queue for the database's writer short.
const LEAST: usize = MEMORY / 64;
/// The bytes of bodies that are in files at once.
const DISK: usize = 1 << 30;
/// A body up to this size needs no file.
const SMALL: usize = 16 << 10;
const READ_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Admission {
    memory: Semaphore,
    disk: Semaphore,
    /// How long a body waits for memory.
    queue_time: Duration,
    /// The database's folder, which is the one that the service is sure to be able to write.
    folder: PathBuf,
}

/// A whole body, and its share of the disk.
struct Received<'a> {
    file: SpooledTempFile,
    length: usize,
    _room: Option<SemaphorePermit<'a>>,
}

impl Admission {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            memory: Semaphore::new(MEMORY),
            disk: Semaphore::new(DISK),
            queue_time: options.queue_time,
            folder: options.database.db.with_file_name("."),
        }
    }

    async fn receive(&self, body: &mut Body) -> Result<Received<'_>> {
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let mut file = tempfile::spooled_tempfile_in(SMALL, &self.folder);
        let (mut length, mut room) = (0, None::<SemaphorePermit<'_>>);
        while let Some(frame) = body.frame().await {
            let unread = |error| {
                Failure(
                    StatusCode::BAD_REQUEST,
                    format!("cannot read the body: {error}"),
                )
            };
            let bytes = frame.map_err(unread)?.into_data().unwrap_or_default();
            length += bytes.len();
            if length > MAX_BODY_BYTES {
                return Err(too_large());
            }
            if length > SMALL {
                let more = self
                    .disk
                    .try_acquire_many(bytes.len() as u32)
                    .map_err(|_| overloaded())?;
                match &mut room {
                    Some(room) => room.merge(more),
                    None => room = Some(more),
                }
            }
            file.write_all(&bytes).map_err(unstored)?;
        }
        Ok(Received {
            file,
            length,
            _room: room,
        })
    }
}

impl Received<'_> {
    fn into_bytes(mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.length);
        self.file.rewind()?;
        self.file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn too_large() -> Failure {
    let cause = format!(
        "the body is larger than the limit of {} MiB",
        MAX_BODY_BYTES >> 20
    );
    Failure(StatusCode::PAYLOAD_TOO_LARGE, cause)
}

fn overloaded() -> Failure {
    let cause = "the service is overloaded; try again later";
    Failure(StatusCode::TOO_MANY_REQUESTS, cause.into())
}

fn late() -> Failure {
    Failure(
        StatusCode::REQUEST_TIMEOUT,
        "the body did not arrive in time".into(),
    )
}

fn unstored(error: io::Error) -> Failure {
    let cause =
        format!("the body cannot be written, most likely because the disk is full ({error})");
    Failure(StatusCode::INSUFFICIENT_STORAGE, cause)
}

/// How long the client says that it will wait, in `Prefer: wait=SECONDS` (RFC 7240, section 4.3).
fn preferred_wait(headers: &HeaderMap) -> Option<Duration> {
    let mut preferences = headers.get("prefer")?.to_str().ok()?.split(',');
    let seconds = preferences.find_map(|it| it.trim().strip_prefix("wait="))?;
    seconds.parse().ok().map(Duration::from_secs)
}

pub(crate) async fn admit(app: State, request: Request, next: Next) -> Result<Response> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let (admission, (head, mut body)) = (&app.admission, request.into_parts());
    let received = timeout(READ_TIME, admission.receive(&mut body)).await;
    let received = match received.map_err(|_| late())? {
        Ok(received) => received,
        Err(failure) => {
            discard(body).await;
            return Err(failure);
        }
    };
    let wait = preferred_wait(&head.headers)
        .unwrap_or(Duration::MAX)
        .min(admission.queue_time);
    let turn = admission
        .memory
        .acquire_many(received.length.max(LEAST) as u32);
    let _turn = timeout(wait, turn).await.map_err(|_| overloaded())?;
    let body = received.into_bytes().map_err(unstored)?;
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

/// For a route that reads its small body itself.
pub(crate) async fn in_time(request: Request, next: Next) -> Result<Response> {
    timeout(READ_TIME, next.run(request))
        .await
        .map_err(|_| late())
}

/// Most clients send their whole body before they read the answer, and would see only a broken
/// connection if it were closed on them.
pub(crate) async fn discard(mut body: Body) {
    let frames = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = timeout(Duration::from_secs(2), frames).await;
}
