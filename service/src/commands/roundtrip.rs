//! `spvtrip roundtrip`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use spvtrip_codec::{deserialize, serialize};
use spvtrip_worker::modules;

use crate::rule_options::VersionOption;
use crate::{Answer, Global, terminal};

/// Read a module into the IR, and write it out again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip roundtrip shader.spvasm -o shader.spv")]
pub(crate) struct Args {
    /// The module
    file: PathBuf,
    /// Where to write it; a name that ends in .spvasm gets assembly
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Write the binary in the other byte order than this machine's
    #[arg(long)]
    swap_bytes: bool,
    #[command(flatten)]
    version: VersionOption,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let input = modules::read_words(&args.file, args.version.target_env, &mut global.child()?)?;
    let mut words = match deserialize(&input).with_context(|| args.file.display().to_string()) {
        Ok(module) => serialize(&module),
        Err(invalid) => {
            terminal::error(&invalid);
            return Ok(Answer::No);
        }
    };
    if args.swap_bytes {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    modules::write(&args.output, &words)?;
    Ok(Answer::Yes)
}
