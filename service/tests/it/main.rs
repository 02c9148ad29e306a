//! Tests of the `spvtrip` program, through its command line and over HTTP.

mod bug_life;
mod check;
mod deploy;
mod farm;
mod fuzz_targets;
mod module_input;
mod operation;
mod planted;
mod program;
mod reduce;
mod released;
mod run;
mod service;

#[expect(dead_code, reason = "other crates' tests use the rest")]
#[path = "../shared/http.rs"]
mod http;
#[expect(dead_code, reason = "other crates' tests use the rest")]
#[path = "../shared/messages.rs"]
mod messages;
#[path = "../shared/waiting.rs"]
mod waiting;
