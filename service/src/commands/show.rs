//! `spvtrip show`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use spvtrip_codec::deserialize;
use spvtrip_worker::modules;

use crate::rule_options::VersionOption;
use crate::{Answer, Global, terminal};

/// Print a module's IR, with selections and loops nested
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip show shader.spv")]
pub(crate) struct Args {
    /// The module
    file: PathBuf,
    #[command(flatten)]
    version: VersionOption,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let words = modules::read_words(&args.file, args.version.target_env, &mut global.child()?)?;
    match deserialize(&words).with_context(|| args.file.display().to_string()) {
        Ok(module) => {
            let mut out = BufWriter::new(io::stdout().lock());
            write!(out, "{module}")?;
            out.flush()?;
            Ok(Answer::Yes)
        }
        Err(invalid) => {
            terminal::error(&invalid);
            Ok(Answer::No)
        }
    }
}
