//! `spvtrip run`: a service and a worker in one process.

use std::io::{self, Write};

use anyhow::Result;
use spvtrip_web::Server;
use spvtrip_worker::Pace;
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::stop::Stop;

use crate::fuzzing::{Assignment, FuzzOptions};
use crate::terminal::{self, LogFormat};
use crate::{Answer, Global};

/// Fuzz, shrink what is found, and serve the dashboard
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  spvtrip run --time 60s\n  spvtrip run --subject mlir-22 --time 10m --fail-on new"
)]
pub(crate) struct Args {
    #[command(flatten)]
    fuzz: FuzzOptions,
    #[command(flatten, next_help_heading = "Service")]
    server: spvtrip_web::Options,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(LogFormat::Text, "warn");
    let stop = Stop::on_signal()?;
    let db = &args.server.database.db;
    let assignment = Assignment {
        run: None,
        shard: 0,
        spool: &db.with_added_extension("spool"),
        pace: Pace::LOCAL,
    };
    let prepared = args.fuzz.prepare(assignment, global, &stop)?;
    let server = Server::start(&args.server, Target::name_of)?;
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
