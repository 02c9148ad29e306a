//! `spvtrip run`: a service and a worker in one process.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use spvtrip_worker::Pace;

use spvtrip_worker::stop::Stop;

use crate::fuzzing::{Assignment, FuzzOptions};
use crate::terminal::{self, LogFormat};
use crate::{Answer, Global, toolbox};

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

/// Where the results for a database wait.
pub(super) fn spool_of(db: &Path) -> PathBuf {
    db.with_added_extension("spool")
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(LogFormat::Text, "warn");
    let stop = Stop::on_signal()?;
    let db = &args.server.database.db;
    let assignment = Assignment {
        run: None,
        shard: 0,
        spool: &spool_of(db),
        pace: Pace::LOCAL,
    };
    let prepared = match args.fuzz.prepare(&assignment, global, &stop) {
        Ok(prepared) => prepared,
        // A database that has seen good nights should show this one too, but a slip makes no new file.
        Err(failure) => {
            let server = db
                .exists()
                .then(|| toolbox::start_server(&args.server, global).ok())
                .flatten();
            let error = failure.report(
                &assignment,
                server.as_ref().map(|it| it.service()).as_deref(),
                &stop,
            );
            server.into_iter().for_each(spvtrip_web::Server::stop);
            return Err(error);
        }
    };
    let server = toolbox::start_server(&args.server, global)?;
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
