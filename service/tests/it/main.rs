//! Tests of the `spvtrip` program, through its command line and over HTTP.

mod access;
mod browser;
mod bug_life;
mod check;
mod deduplication;
mod deploy;
mod farm;
mod fuzz_targets;
mod life;
mod malformed;
mod messages;
mod module_input;
mod operation;
mod pages;
mod planted;
mod program;
mod queue;
mod reduce;
mod released;
mod run;
mod service;
mod triage;
mod webdriver;
