//! The codec as its users see it.

mod bad_input;
mod control_flow;
mod grammar;
mod printing;
mod reading_back;
mod released;
mod samples;
mod verifying;

#[path = "../../../service/tests/shared/generated.rs"]
mod generated;
