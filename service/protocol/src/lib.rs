//! What a worker and the service say to each other.
//!
//! A worker knows the service only as a [`Service`], which is the store in the same process for
//! `run` and `serve`, and JSON over HTTP for `worker` and `submit`. Each method names its route.
//! Every call may be repeated: a worker that got no answer sends the same request again.

mod artifact;
mod batch;
mod blob;
mod bug;
mod corpus;
mod diagnosis;
mod finding;
mod id;
mod input;
mod limits;
mod offer;
mod part;
mod schema;
mod task;
mod time;
mod trigger;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use artifact::*;
pub use batch::*;
pub use blob::*;
pub use bug::*;
pub use corpus::*;
pub use diagnosis::*;
pub use finding::*;
pub use id::*;
pub use input::*;
pub use limits::*;
pub use offer::*;
pub use part::*;
pub use task::*;
pub use time::*;
pub use trigger::*;

/// The service, as a worker sees it. Calls block, so they belong on ordinary threads.
///
/// Over HTTP a token goes in `Authorization: Bearer TOKEN`, success is 200 with the result as JSON
/// (`null` for `()` and `None`), and failure is a [`Problem`].
pub trait Service: Send + Sync {
    /// `POST /api/v1/batches`: counts a batch, unless it was counted before.
    fn report(&self, batch: &Batch) -> Result<Receipt, ServiceError>;

    /// `POST /api/v1/batches/parts`: counts those of a batch's entries that were not counted before.
    fn report_part(&self, part: &Part) -> Result<Receipt, ServiceError>;

    /// `GET /api/v1/signatures?since=CURSOR`: the signatures that changed after `since`, which
    /// starts at 0.
    fn known(&self, since: i64) -> Result<KnownPage, ServiceError>;

    /// `GET /api/v1/sightings?run=NAME&worker=ID`: the bugs that a worker's run has hit, and the
    /// work that it has left.
    fn sightings(&self, worker: &Worker) -> Result<Sightings, ServiceError>;

    /// `GET /api/v1/steering?subject=NAME&fingerprint=TEXT`: the latest [`Tally::steering`] for a
    /// build.
    fn steering(&self, build: &Build) -> Result<Option<serde_json::Value>, ServiceError>;

    /// `POST /api/v1/leases`: the most urgent task that the worker can do, if there is one. A
    /// build that the service has not seen before gets its subject's bugs replayed.
    fn lease(&self, offer: &Offer) -> Result<Option<Lease>, ServiceError>;

    /// `POST /api/v1/leases/{id}/renewal`: keeps a lease, and saves the smallest input so far.
    fn renew(&self, lease: LeaseId, renewal: &Renewal) -> Result<(), ServiceError>;

    /// `POST /api/v1/leases/{id}/result`: ends a lease.
    fn finish(&self, lease: LeaseId, result: &TaskResult) -> Result<(), ServiceError>;

    /// `POST /api/v1/artifacts`: queues a file to be replayed.
    fn submit(&self, artifact: &Artifact) -> Result<ArtifactStatus, ServiceError>;

    /// `GET /api/v1/artifacts/{id}`: what became of a file.
    fn artifact(&self, id: ArtifactId) -> Result<ArtifactStatus, ServiceError>;

    /// `GET /api/v1/corpus?target=NAME&since=CURSOR`: the inputs added after `since`, which starts
    /// at 0.
    fn corpus(&self, target: &str, since: i64) -> Result<CorpusPage, ServiceError>;

    /// `POST /api/v1/corpus`: adds inputs to a fuzz target's corpus, and removes others.
    fn change_corpus(&self, change: &CorpusChange) -> Result<(), ServiceError>;
}

/// Why a call to the service failed.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// No connection, 429, 5xx, or an answer from something other than the service. The same
    /// request may succeed later.
    #[error("{cause}")]
    Unavailable {
        /// What went wrong.
        cause: String,
        /// The `Retry-After` header.
        retry_after: Option<Duration>,
    },
    /// 401 or 403. The request may be fine, so what it carries is worth keeping.
    #[error("{0}")]
    Unauthorized(String),
    /// 409. The lease has passed to another worker, or the task is no longer needed.
    #[error("the lease has ended")]
    Stale,
    /// 413, from the service or a proxy. A smaller request may succeed.
    #[error("{0}")]
    TooLarge(String),
    /// Any other 4xx. The same request will never succeed.
    #[error("{0}")]
    Refused(String),
}

impl ServiceError {
    /// What a status of the service's other than success means to a worker.
    pub fn of_status(status: u16, cause: String, retry_after: Option<Duration>) -> Self {
        match status {
            401 | 403 => Self::Unauthorized(cause),
            409 => Self::Stale,
            413 => Self::TooLarge(cause),
            408 | 429 | 500..=599 => Self::Unavailable { cause, retry_after },
            _ => Self::Refused(cause),
        }
    }
}

/// The body of every failure that the API answers with.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// The cause, in a sentence.
    pub error: String,
    /// Always `spvtrip`, which tells this answer from a proxy's.
    pub service: Sender,
}

/// The one sender of a [`Problem`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sender {
    /// This service.
    Spvtrip,
}
