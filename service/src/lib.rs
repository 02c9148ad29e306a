//! The `spvtrip` program: command line, worker, store, HTTP API and dashboard.
//!
//! Its interfaces are the command line and the HTTP API. The libraries to build on are
//! `spvtrip-codec`, `spvtrip-smith`, `spvtrip-shrink`, `spvtrip-interp` and `spvtrip-oracle`.

mod cli;
mod protocol;
mod server;
mod store;

pub use cli::main;
