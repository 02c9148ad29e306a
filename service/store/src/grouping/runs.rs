//! Whether a worker joins the run that has its name, or starts another under that name.

use std::time::Duration;

use serde::Deserialize;
use spvtrip_protocol::{HEARTBEAT, RunId};

/// A worker that has sent nothing for this long is lost.
pub(crate) const SILENCE: Duration = HEARTBEAT.saturating_mul(4);
/// How long a scheduler may leave between one shard's end and the next one's start.
const LONGEST_GAP: Duration = Duration::from_hours(2);

/// The run of a worker's name that is nearest in time to the worker's start.
#[derive(Deserialize)]
pub(crate) struct Namesake {
    pub id: RunId,
    /// Milliseconds from the run's span to the worker's start.
    gap: u64,
    /// One of its workers was at work then, or later.
    under_way: bool,
    /// One of its workers had this worker's shard.
    has_shard: bool,
}

impl Namesake {
    /// A shard that comes again once all have ended begins the next night. Before that, it is a
    /// scheduler's second attempt.
    pub(crate) fn is_joined(&self) -> bool {
        Duration::from_millis(self.gap) <= LONGEST_GAP && (self.under_way || !self.has_shard)
    }
}
