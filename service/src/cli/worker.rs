//! `spvtrip worker`.

use std::path::PathBuf;

use anyhow::Result;

use super::fuzzing::{FuzzOptions, Post};
use super::options::TokenOption;
use super::terminal::{self, LogFormat};
use super::{Answer, Global};
use crate::protocol::Service;
use crate::stop::Stop;
use crate::work::Pace;

/// Fuzz for a service, and do its tasks
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spvtrip worker --server http://127.0.0.1:7878 --time 8h --seed 1 --shard 3\n  spvtrip worker --server http://127.0.0.1:7878 --target naga"
)]
pub(super) struct Args {
    /// The service's address; without one, results stay in the spool as a bundle
    #[arg(long, value_name = "URL", env = "SPVTRIP_SERVER")]
    server: Option<String>,
    #[command(flatten)]
    token: TokenOption,
    /// This worker's number; workers with one seed and different numbers never share a module's seed
    #[arg(long, value_name = "I", default_value_t = 0)]
    shard: u32,
    /// Workers that give the same name make up one run [default: a name of this worker's own]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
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

pub(super) fn main(args: Args, global: &Global) -> Result<Answer> {
    terminal::start_log(args.log_format, "info");
    let stop = Stop::on_signal()?;
    let client = args
        .server
        .as_deref()
        .map(|server| args.token.client(server))
        .transpose()?;
    let post = Post {
        run: args.run,
        shard: args.shard,
        spool: &args.spool,
        pace: Pace::REMOTE,
    };
    let service = client.as_ref().map(|client| client as &dyn Service);
    args.fuzz
        .prepare(post, global, &stop)?
        .fuzz(service, args.server.as_deref(), &stop)
}
