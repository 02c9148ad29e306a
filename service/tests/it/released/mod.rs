//! Holds this version to the two promises in docs/contributing.md, with what each release made and
//! answered. These tests use only the program and HTTP, so that all behind those is free to change.

mod commands;
mod compatible;
mod database;
mod examples;
mod files;
mod filing;
mod fixtures;
mod interface;
mod life;
mod openapi;
mod recorded;
mod worker;
