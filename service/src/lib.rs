//! The `spvtrip` program: command line, worker, store, HTTP API and dashboard.
//!
//! Its interfaces are the command line and the HTTP API. The libraries to build on are
//! `spvtrip-codec`, `spvtrip-smith`, `spvtrip-shrink`, `spvtrip-interp` and `spvtrip-oracle`.

mod backoff;
mod child;
mod cli;
mod client;
mod interestingness;
mod libfuzzer;
mod markdown;
mod modules;
mod protocol;
mod recipe;
mod reduction;
mod report;
mod server;
mod spool;
mod stop;
mod store;
mod work;

pub use cli::main;
