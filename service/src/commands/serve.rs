//! `spvtrip serve`.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Result;
use spvtrip_protocol::Service;
use spvtrip_worker::child::Child;
use spvtrip_worker::delivery::deliver;
use spvtrip_worker::spool::{self, Spool};
use spvtrip_worker::stop::Stop;
use spvtrip_worker::{LocalSubjects, Program};

use crate::options::ShrinkOption;
use crate::terminal::{self, LogFormat};
use crate::{Answer, Global, toolbox};

/// How often the configuration, and the subjects that do not work, are looked at again.
const LOOK_EVERY: Duration = Duration::from_secs(3);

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
    toolbox::programs(global)?;
    let server = toolbox::start_server(&args.server, global)?;
    let service = &*server.service();
    if let Err(error) = take_spool(&super::run::spool_of(&args.server.database.db), service) {
        tracing::warn!("{error:#}");
    }
    // An upload for all subjects should find them all, so they are tried before the address is told.
    let mut tools = (args.jobs > 0)
        .then(|| Tools::load(global, &stop))
        .transpose()?;
    writeln!(io::stdout(), "listening on {}", server.url())?;
    while let Some(current) = tools.take() {
        let outdated = Stop::default();
        thread::scope(|scope| {
            let (jobs, time) = (args.jobs, args.shrink.shrink_time);
            let (local, outdated) = (&current.local, &outdated);
            scope.spawn(move || spvtrip_worker::do_tasks(service, local, jobs, time, outdated));
            tools = current.await_change(global, &stop);
            outdated.raise();
        });
    }
    while !stop.wait(Duration::from_secs(3600)) {}
    server.stop();
    Ok(Answer::Yes)
}

/// Counts what a `run` that was killed has left beside the database.
fn take_spool(folder: &Path, service: &dyn Service) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let spool = Spool::open(folder)?;
    for file in spool.waiting()? {
        let take = || {
            spool::read(&file)?
                .map(|batch| deliver(service, &batch))
                .transpose()?;
            spool.remove(&file)
        };
        if let Err(error) = take() {
            tracing::warn!("{}: {error:#}", file.display());
        }
    }
    Ok(())
}

/// The subjects with which the service does tasks.
struct Tools {
    local: LocalSubjects,
    /// The configuration's text and the programs' names, from which they were loaded.
    source: (Vec<u8>, Vec<String>),
}

fn source(global: &Global) -> Result<(Vec<u8>, Vec<String>)> {
    let text = global
        .config()
        .map(fs::read)
        .transpose()?
        .unwrap_or_default();
    Ok((
        text,
        toolbox::programs(global)?
            .iter()
            .map(Program::name)
            .collect(),
    ))
}

impl Tools {
    fn load(global: &Global, stop: &Stop) -> Result<Self> {
        let (source, setup) = (source(global)?, global.setup()?);
        let (mut local, mut child) = (LocalSubjects::new(&setup), Child::new(&setup, stop));
        // An upload must not reach this machine's GPU. A worker tests a driver if it is told to.
        let is_device =
            |it: &Program| matches!(it, Program::Subject(subject) if subject.is_device());
        for program in toolbox::programs(global)?
            .into_iter()
            .filter(|it| !is_device(it))
        {
            let is_preset =
                matches!(&program, Program::Subject(subject) if subject.install_hint().is_some());
            match local.add(&program, &mut child, stop) {
                Err(error) if !is_preset && !stop.is_raised() => tracing::warn!("{error:#}"),
                _ => {}
            }
        }
        tracing::info!(subjects = local.names().join(", "), "doing tasks");
        Ok(Self { local, source })
    }

    /// The tools once the configuration has changed or a program is repaired, unless `stop` comes first.
    fn await_change(&self, global: &Global, stop: &Stop) -> Option<Self> {
        let (mut child, mut pause) = (self.local.child(stop), LOOK_EVERY);
        while !stop.wait(pause) {
            let start = Instant::now();
            let has_changed =
                |now| now != self.source || self.local.is_any_repaired(&mut child, stop);
            if source(global).is_ok_and(has_changed)
                && let Ok(tools) = Self::load(global, stop)
            {
                return Some(tools);
            }
            // A program that hangs must not take a core for good.
            pause = LOOK_EVERY.max(start.elapsed() * 10);
        }
        None
    }
}
