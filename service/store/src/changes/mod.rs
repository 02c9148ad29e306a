//! What batches, finished tasks and people do to bugs. Each change reads facts from `tables`, has
//! `grouping` decide, and writes the decision.

mod adoption;
mod arrivals;
pub(crate) mod batches;
pub(crate) mod causes;
mod filing;
mod merging;
pub(crate) mod offers;
mod placing;
mod recompute;
pub(crate) mod replays;
pub(crate) mod shrinks;
pub(crate) mod triage;
mod undoing;
pub(crate) mod uploads;
