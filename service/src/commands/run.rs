//! `spvtrip run`: a service and a worker in one process.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use spvtrip_worker::Pace;

use spvtrip_worker::stop::Stop;

use crate::fuzzing::{Assignment, FuzzOptions};
use crate::gate::of_run::{self, Reviewer};
use crate::gate::replay::replay;
use crate::gate::{GateOptions, annotate, junit};
use crate::parallel::Jobs;
use crate::terminal::{self, LogFormat};
use crate::{Answer, Global, known, toolbox};

/// Fuzz, shrink what is found, and serve the dashboard
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  spvtrip run --time 60s\n  spvtrip run --subject mlir-22 --time 10m --fail-on new\n  spvtrip run --subject head --base main"
)]
pub(crate) struct Args {
    #[command(flatten)]
    fuzz: FuzzOptions,
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten, next_help_heading = "Service")]
    server: spvtrip_web::Options,
}

/// Where the results for a database wait.
pub(super) fn spool_of(db: &Path) -> PathBuf {
    db.with_added_extension("spool")
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(LogFormat::Text, "warn");
    let (file, mut tests) = (args.gate.open_junit()?, Vec::new());
    let answer = run(args, global, &mut tests);
    junit::finish(file, tests, answer)
}

fn run(mut args: Args, global: &Global, tests: &mut Vec<junit::Test>) -> Result<Answer> {
    args.fuzz.hold_against(args.gate.base.clone())?;
    let stop = Stop::on_signal()?;
    let db = &args.server.database.db;
    let assignment = Assignment {
        run: None,
        shard: 0,
        spool: &spool_of(db),
        pace: Pace::LOCAL,
    };
    let mut prepared = match args.fuzz.prepare(&assignment, global, &stop) {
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
    let (setup, names) = (
        prepared.plan.local.setup().clone(),
        prepared.plan.local.names(),
    );
    let jobs = Jobs {
        count: prepared.plan.worker.jobs as usize,
        setup: &setup,
        stop: &stop,
    };
    let known = known::read_for(&args.gate.known, &names)?;
    let mut replayed = replay(&known, &prepared.plan.local, db, jobs)?;
    prepared.plan.found = std::mem::take(&mut replayed.new);

    let server = toolbox::start_server(&args.server, global)?;
    let fuzz = || {
        writeln!(io::stdout(), "Dashboard: {}", server.url())?;
        prepared.fuzz(Some(&*server.service()), &stop)
    };
    let fuzzed = fuzz();
    server.stop();
    let fuzzed = fuzzed?;
    let reviewer = Reviewer {
        options: &args.gate,
        replayed: &replayed,
        plan: &prepared.plan,
        db,
        jobs,
        global,
    };
    let bugs = fuzzed.sightings.as_ref().map_or(&[][..], |it| &it.bugs);
    let review = match reviewer.review(bugs, &fuzzed.report.hits) {
        Ok(review) => review,
        Err(error) => {
            // The summary still shows what was found.
            prepared.conclude(fuzzed, &Default::default(), None)?;
            return Err(error.context("cannot review what the run found"));
        }
    };
    *tests = of_run::tests(&review, names);
    annotate(&review);
    let answer = prepared.conclude(fuzzed, &review, None)?;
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
