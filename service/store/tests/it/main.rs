//! Tests of the store, with messages spelled as a worker sends them.

mod bulk;
mod causes;
mod database;
mod deduplication;
mod file;
mod gaps;
mod life;
mod parts;
mod placing;
mod queue;
mod retention;
mod reverts;
mod runs;
mod triage;

#[path = "../../../tests/shared/messages.rs"]
mod messages;
#[path = "../../../tests/shared/waiting.rs"]
mod waiting;
