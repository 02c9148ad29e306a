//! Tests of the store, with messages spelled as a worker sends them.

mod database;
mod deduplication;
mod file;
mod life;
mod queue;
mod retention;
mod triage;

#[path = "../../../tests/shared/messages.rs"]
mod messages;
#[path = "../../../tests/shared/waiting.rs"]
mod waiting;
