//! `spvtrip serve`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::FuzzTarget;
use strum::VariantArray;

use super::options::ShrinkOption;
use super::terminal::{self, LogFormat};
use super::{Answer, Global};
use crate::child::{Child, Setup};
use crate::server::{self, Server};
use crate::stop::Stop;
use crate::work::{self, Bench, Program};

/// Store, deduplicate and shrink what workers send, and serve the dashboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip serve --db spvtrip.db --listen 127.0.0.1:7878")]
pub(super) struct Args {
    #[command(flatten)]
    server: server::Options,
    /// How many tasks to do at once, for the subjects that work here; 0 leaves them all to workers
    #[arg(long, short, value_name = "N", default_value_t = 1)]
    jobs: usize,
    #[command(flatten)]
    shrink: ShrinkOption,
    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

pub(super) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(args.log_format, "info");
    let stop = Stop::on_signal()?;
    let setup = global.setup()?;
    let behind_targets = FuzzTarget::VARIANTS
        .iter()
        .map(|target| target.subject().clone());
    let subjects = global
        .subjects()?
        .all()
        .into_iter()
        .chain(behind_targets)
        .map(Program::Subject);
    let programs = subjects
        .chain(global.targets()?.into_iter().map(Program::Target))
        .collect();

    let server = Server::start(&args.server)?;
    writeln!(io::stdout(), "listening on {}", server.url())?;
    if args.jobs > 0 {
        let bench = bench_of_those_that_work(programs, &setup, &stop);
        work::do_tasks(
            &*server.service(),
            &bench,
            args.jobs,
            args.shrink.shrink_time,
            &stop,
        );
    }
    while !stop.wait(Duration::from_secs(3600)) {}
    server.stop();
    Ok(Answer::Yes)
}

fn bench_of_those_that_work(programs: Vec<Program>, setup: &Setup, stop: &Stop) -> Bench {
    let (mut bench, mut child) = (Bench::new(setup), Child::new(setup, stop));
    for program in programs {
        let is_preset =
            matches!(&program, Program::Subject(subject) if subject.install_hint().is_some());
        match bench.add(program, &mut child, stop) {
            Err(error) if !is_preset && !stop.is_raised() => tracing::warn!("{error:#}"),
            _ => {}
        }
    }
    tracing::info!(subjects = bench.names().join(", "), "doing tasks");
    bench
}
