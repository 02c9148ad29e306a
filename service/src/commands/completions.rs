//! `spvtrip completions`.

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Answer, Cli, Global};

/// Print the script that completes spvtrip's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(spvtrip completions bash)")]
pub(crate) struct Args {
    /// The shell to write for
    shell: Shell,
}

pub(crate) fn main(args: Args, _: &Global) -> Result<Answer> {
    // clap_complete panics when a write fails, so it gets a buffer and not the pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "spvtrip", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Answer::Yes)
}
