//! Tests of the `spvtrip` program, through its command line and over HTTP.

mod answers;
mod bug_life;
mod causes;
mod check;
mod delivery;
mod deploy;
mod drivers;
mod fail_on;
mod farm;
mod fork_server;
mod fuzz_targets;
mod gate;
mod kills;
mod leftovers;
mod llvm_ir;
mod manual;
mod module_forms;
mod module_input;
mod network;
mod nights;
mod operation;
mod pipelines;
mod placing;
mod planted;
mod program;
mod proxy;
mod reduce;
mod released;
mod run;
mod service;
mod sources;
mod trouble;
mod uploads;

#[path = "../shared/generated.rs"]
mod generated;
#[expect(dead_code, reason = "other crates' tests use the rest")]
#[path = "../shared/http.rs"]
mod http;
#[expect(dead_code, reason = "other crates' tests use the rest")]
#[path = "../shared/messages.rs"]
mod messages;
#[path = "../shared/waiting.rs"]
mod waiting;
