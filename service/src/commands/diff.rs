//! `spvtrip diff`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use spvtrip_codec::deserialize;
use spvtrip_oracle::Keeps;
use spvtrip_oracle::compare::compare;
use spvtrip_oracle::execute::{self, Execution};
use spvtrip_worker::modules;
use strum::VariantArray;

use crate::options::VersionOption;
use crate::terminal::printable;
use crate::{Answer, Global};

/// Say, in words, what the second module lost or altered of the first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvtrip diff before.spv after.spv
  spvtrip diff before.spv optimized.spv --keeps behaviour")]
pub(crate) struct Args {
    /// The module before
    a: PathBuf,
    /// The module after
    b: PathBuf,
    /// What to compare: every word; all that is reachable, up to harmless rewrites; or the interface and executed results
    #[arg(long, value_name = "LEVEL", default_value = "structure", value_parser = levels())]
    keeps: Keeps,
    #[command(flatten)]
    version: VersionOption,
}

fn levels() -> impl TypedValueParser<Value = Keeps> {
    PossibleValuesParser::new(Keeps::VARIANTS.iter().map(<&str>::from)).try_map(|name| name.parse())
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let mut child = global.child()?;
    let mut read = |file: &Path| -> Result<_> {
        let words = modules::read(file, &args.version.rules(), &mut child)?.words;
        let needs_ir = matches!(args.keeps, Keeps::Structure | Keeps::Behaviour);
        let module = needs_ir.then(|| deserialize(&words)).transpose();
        Ok((module.with_context(|| file.display().to_string())?, words))
    };
    let ((a, a_words), (b, b_words)) = (read(&args.a)?, read(&args.b)?);
    let differences = compare(&a_words, &b_words, args.keeps)?;
    let mut lines: Vec<_> = differences.iter().map(ToString::to_string).collect();
    if let (Keeps::Behaviour, Some(a), Some(b)) = (args.keeps, a, b) {
        match execute::compare(&a, &b) {
            Execution::Differs(report) => lines.extend(report.lines().map(str::to_owned)),
            Execution::Same => eprintln!("note: both were run, and compute the same"),
            Execution::Skipped(why) => eprintln!(
                "note: only the interfaces were compared: {}",
                printable(why)
            ),
            _ => eprintln!(
                "note: only the interfaces were compared: there is no compute entry point to run"
            ),
        }
    }
    lines
        .iter()
        .try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?;
    Ok(if lines.is_empty() {
        Answer::Yes
    } else {
        Answer::No
    })
}
