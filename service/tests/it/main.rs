//! Tests of the `spvtrip` program, through its command line and over HTTP.

mod access;
mod browser;
mod deduplication;
mod life;
mod malformed;
mod messages;
mod operation;
mod pages;
mod queue;
mod service;
mod triage;
mod webdriver;
