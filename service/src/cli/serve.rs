//! `spvtrip serve`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;

use super::options::ShrinkOption;
use super::terminal::{self, LogFormat};
use super::{Answer, Global};
use crate::server::{self, Server};
use crate::stop::Stop;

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

    let server = Server::start(&args.server)?;
    writeln!(io::stdout(), "listening on {}", server.url())?;
    while !stop.wait(Duration::from_secs(3600)) {}
    server.stop();
    Ok(Answer::Yes)
}
