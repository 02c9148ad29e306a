//! What batches, finished tasks and people do to bugs. Each change reads facts from `tables`, has
//! `grouping` decide, and writes the decision.

mod batches;
mod filing;
mod merging;
mod recompute;
pub(crate) mod replays;
pub(crate) mod shrinks;
pub(crate) mod triage;
pub(crate) mod uploads;
