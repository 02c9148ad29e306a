//! `spvtrip worker`.

use std::path::PathBuf;

use anyhow::Result;
use spvtrip_protocol::{Service, check_name};
use spvtrip_worker::Pace;
use spvtrip_worker::stop::Stop;

use crate::fuzzing::{Assignment, FuzzOptions};
use crate::options::TokenOption;
use crate::terminal::{self, LogFormat};
use crate::{Answer, Global};

/// Fuzz for a service, and do its tasks
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spvtrip worker --server http://127.0.0.1:7878 --time 8h --seed 1 --shard 3\n  spvtrip worker --server http://127.0.0.1:7878 --target naga"
)]
pub(crate) struct Args {
    /// The service's address; without one, results stay in the spool as a bundle
    #[arg(long, value_name = "URL", env = "SPVTRIP_SERVER")]
    server: Option<String>,
    #[command(flatten)]
    token: TokenOption,
    /// This worker's number; workers with one seed and different numbers never share a module's seed
    #[arg(long, value_name = "I", default_value_t = 0)]
    shard: u32,
    /// Workers that give the same name make up one run, until a shard comes again after all have ended [default: a name of this worker's own]
    #[arg(long, value_name = "NAME", value_parser = run_name)]
    run: Option<String>,
    /// The folder in which results wait until the service has them
    #[arg(long, value_name = "DIR", default_value = "spvtrip-spool")]
    spool: PathBuf,
    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    fuzz: FuzzOptions,
}

fn run_name(name: &str) -> Result<String, String> {
    check_name("a run's name", name).map(|()| name.to_owned())
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(args.log_format, "info");
    let stop = Stop::on_signal()?;
    let client = args
        .server
        .as_deref()
        .map(|server| args.token.client(server, &stop))
        .transpose()?;
    let assignment = Assignment {
        run: args.run,
        shard: args.shard,
        spool: &args.spool,
        pace: Pace::REMOTE,
    };
    let service = client.as_ref().map(|client| client as &dyn Service);
    let mut prepared = (args.fuzz.prepare(&assignment, global, &stop))
        .map_err(|failure| failure.report(&assignment, service, &stop))?;
    let fuzzed = prepared.fuzz(service, &stop)?;
    prepared.conclude(fuzzed, &Default::default(), args.server.as_deref())
}
