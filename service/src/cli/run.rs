//! `spvtrip run`: a service and a worker in one process.

use std::io::{self, Write};

use anyhow::Result;

use super::fuzzing::{FuzzOptions, Post};
use super::terminal::{self, LogFormat};
use super::{Answer, Global};
use crate::server::{self, Server};
use crate::stop::Stop;
use crate::work::Pace;

/// Fuzz, shrink what is found, and serve the dashboard
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  spvtrip run --time 60s\n  spvtrip run --subject mlir-22 --time 10m --fail-on new"
)]
pub(super) struct Args {
    #[command(flatten)]
    fuzz: FuzzOptions,
    #[command(flatten, next_help_heading = "Service")]
    server: server::Options,
}

pub(super) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(LogFormat::Text, "warn");
    let stop = Stop::on_signal()?;
    let db = &args.server.database.db;
    let post = Post {
        run: None,
        shard: 0,
        spool: &db.with_added_extension("spool"),
        pace: Pace::LOCAL,
    };
    let prepared = args.fuzz.prepare(post, global, &stop)?;
    let server = Server::start(&args.server)?;
    let fuzz = || {
        writeln!(io::stdout(), "Dashboard: {}", server.url())?;
        prepared.fuzz(Some(&*server.service()), None, &stop)
    };
    let answer = fuzz();
    server.stop();
    let answer = answer?;
    let db = if db.as_os_str() == "spvtrip.db" {
        String::new()
    } else {
        format!(" --db {}", db.display())
    };
    eprintln!(
        "`spvtrip serve{db}` opens the dashboard again, and `spvtrip export BUG{db} -o DIR` writes a report."
    );
    Ok(answer)
}
