//! `spvtrip serve`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::FuzzTarget;
use spvtrip_web::Server;
use spvtrip_worker::child::{Child, Setup};
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::stop::Stop;
use spvtrip_worker::{LocalSubjects, Program};
use strum::VariantArray;

use crate::options::ShrinkOption;
use crate::terminal::{self, LogFormat};
use crate::{Answer, Global};

/// Store, deduplicate and shrink what workers send, and serve the dashboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip serve --db spvtrip.db --listen 127.0.0.1:7878")]
pub(crate) struct Args {
    #[command(flatten)]
    server: spvtrip_web::Options,
    /// How many tasks to do at once, for the subjects that work here; 0 leaves them all to workers
    #[arg(long, short, value_name = "N", default_value_t = 1)]
    jobs: usize,
    #[command(flatten)]
    shrink: ShrinkOption,
    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(args.log_format, "info");
    let stop = Stop::on_signal()?;
    let setup = global.setup()?;
    let mut subjects = global.subjects()?.all();
    subjects.extend(FuzzTarget::VARIANTS.iter().map(|it| it.subject().clone()));
    let mut programs: Vec<_> = subjects.into_iter().map(Program::Subject).collect();
    programs.extend(global.targets()?.into_iter().map(Program::Target));
    let server = Server::start(&args.server, Target::name_of)?;
    writeln!(io::stdout(), "listening on {}", server.url())?;
    if args.jobs > 0 {
        let local = those_that_work(programs, &setup, &stop);
        spvtrip_worker::do_tasks(
            &*server.service(),
            &local,
            args.jobs,
            args.shrink.shrink_time,
            &stop,
        );
    }
    while !stop.wait(Duration::from_secs(3600)) {}
    server.stop();
    Ok(Answer::Yes)
}

fn those_that_work(programs: Vec<Program>, setup: &Setup, stop: &Stop) -> LocalSubjects {
    let (mut local, mut child) = (LocalSubjects::new(setup), Child::new(setup, stop));
    for program in programs {
        let is_preset =
            matches!(&program, Program::Subject(subject) if subject.install_hint().is_some());
        match local.add(program, &mut child, stop) {
            Err(error) if !is_preset && !stop.is_raised() => tracing::warn!("{error:#}"),
            _ => {}
        }
    }
    tracing::info!(subjects = local.names().join(", "), "doing tasks");
    local
}
