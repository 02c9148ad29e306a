//! The `spvtrip` program: command line, worker, store, HTTP API and dashboard.
//!
//! Its interfaces are the command line and the HTTP API. The libraries to build on are
//! `spvtrip-codec`, `spvtrip-smith`, `spvtrip-shrink`, `spvtrip-interp` and `spvtrip-oracle`.

mod child;
mod cli;
mod interestingness;
mod modules;
mod protocol;
mod reduction;
mod server;
mod stop;
mod store;

pub use cli::main;
