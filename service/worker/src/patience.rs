//! Waits out a moment's trouble on this machine, such as a program that is being linked.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::child::DeviceLost;
use crate::stop::{Stop, Stopped};

/// For work that a person or a lease waits for.
pub const BRIEF: Duration = Duration::from_secs(3);
/// For a run, which has all night. Linking a large program takes a minute or so.
pub(crate) const LONG: Duration = Duration::from_secs(120);

/// Repeats `attempt` until it succeeds, or has failed for `patience`. If the work is stopped
/// meanwhile, trouble that has lasted is still the error.
pub fn persist<T>(
    patience: Duration,
    stop: &Stop,
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<T> {
    let mut trouble: Option<(Instant, anyhow::Error)> = None;
    loop {
        let error = match attempt() {
            Ok(result) => return Ok(result),
            Err(error) if error.is::<DeviceLost>() => return Err(error),
            Err(error) => error,
        };
        if stop.is_raised() {
            let lasting = trouble.filter(|(since, _)| since.elapsed() > BRIEF / 2);
            return Err(lasting.map_or_else(|| Stopped.into(), |(_, error)| error));
        }
        if trouble.is_none() && patience > BRIEF {
            tracing::warn!("{error:#}; trying again");
        }
        let since = trouble.map_or_else(Instant::now, |(since, _)| since);
        if since.elapsed() >= patience {
            return Err(error);
        }
        trouble = Some((since, error));
        stop.wait((since.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(2)));
    }
}
