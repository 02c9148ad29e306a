//! Tests of the API and the pages, over HTTP to a server in this process.

mod access;
mod api;
mod browser;
mod browser_triage;
mod malformed;
mod nights;
mod operation;
mod pages;
mod reports;
mod service;
mod webdriver;

#[path = "../../../tests/shared/http.rs"]
mod http;
#[path = "../../../tests/shared/messages.rs"]
mod messages;
#[path = "../../../tests/shared/waiting.rs"]
mod waiting;
