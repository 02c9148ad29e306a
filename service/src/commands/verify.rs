//! `spvtrip verify`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use spvtrip_codec::verify_words;
use spvtrip_worker::modules;

use crate::rule_options::VersionOption;
use crate::terminal::{self, printable};
use crate::{Answer, Global};

/// Check modules with spvtrip's own verifier, and name each rule that is broken
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip verify shaders/")]
pub(crate) struct Args {
    /// Modules, and folders that stand for the modules under them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    version: VersionOption,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let (env, mut child) = (args.version.target_env, global.child()?);
    let mut out = BufWriter::new(io::stdout().lock());
    let (mut valid, mut invalid, mut unread) = (0, 0, 0);
    for file in modules::list(&args.paths) {
        let (words, file) =
            match file.and_then(|file| Ok((modules::read_words(&file, env, &mut child)?, file))) {
                Ok(read) => read,
                Err(error) => {
                    terminal::error(&error);
                    unread += 1;
                    continue;
                }
            };
        let violations = verify_words(&words);
        for violation in &violations {
            writeln!(
                out,
                "{}",
                printable(format_args!("{}: {violation}", file.display()))
            )?;
            if let Some(instruction) = &violation.instruction {
                writeln!(out, "    {}", printable(instruction.view()))?;
            }
        }
        out.flush()?;
        *if violations.is_empty() {
            &mut valid
        } else {
            &mut invalid
        } += 1;
    }
    let unreadable = if unread > 0 {
        format!(", {unread} unreadable")
    } else {
        String::new()
    };
    eprintln!("{valid} valid, {invalid} invalid{unreadable}");
    Ok(match (unread, invalid) {
        (0, 0) => Answer::Yes,
        (0, _) => Answer::No,
        _ => Answer::Incomplete,
    })
}
