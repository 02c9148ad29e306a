//! `spvtrip show`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use spvtrip_codec::deserialize;
use spvtrip_llvm::{Forms, Pointers, spell};
use spvtrip_worker::modules;

use crate::rule_options::{VersionOption, forms};
use crate::{Answer, Global, terminal};

/// Print a module's IR, with selections and loops nested
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spvtrip show shader.spv\n  spvtrip show kernel.spv --llvm-ir 22 --forms memcpy,freeze"
)]
pub(crate) struct Args {
    /// The module
    file: PathBuf,
    /// Print a kernel as LLVM IR for this release of LLVM
    #[arg(long, value_name = "RELEASE")]
    llvm_ir: Option<u32>,
    /// The forms to write it in, with commas between them
    #[arg(long, value_name = "FORMS", value_parser = forms, requires = "llvm_ir")]
    forms: Option<Forms>,
    #[command(flatten)]
    version: VersionOption,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let words = modules::read_words(&args.file, args.version.target_env, &mut global.child()?)?;
    match deserialize(&words).with_context(|| args.file.display().to_string()) {
        Ok(module) => {
            let mut out = BufWriter::new(io::stdout().lock());
            match args.llvm_ir.map(Pointers::of_release) {
                Some(pointers) => {
                    let spelled = spell(&module, pointers, args.forms.unwrap_or_default());
                    write!(
                        out,
                        "{}",
                        spelled
                            .with_context(|| args.file.display().to_string())?
                            .text
                    )?;
                }
                None => write!(out, "{module}")?,
            }
            out.flush()?;
            Ok(Answer::Yes)
        }
        Err(invalid) => {
            terminal::error(&invalid);
            Ok(Answer::No)
        }
    }
}
