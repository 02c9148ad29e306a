//! `spvtrip diff`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use spvtrip_codec::deserialize;
use spvtrip_oracle::Keeps;
use spvtrip_oracle::compare::{compare, compare_written};
use spvtrip_oracle::execute::{self, Execution, Semantics};
use spvtrip_worker::modules;
use strum::VariantArray;

use crate::rule_options::VersionOption;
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
    /// What to compare: every word; all that is reachable, up to harmless rewrites; the interface and executed results; or the results of the first entry points, whatever their names
    #[arg(long, value_name = "LEVEL", default_value = "structure", value_parser = levels())]
    keeps: Keeps,
    /// Compare only the values that the two compute, and exit 2 if none can be compared
    #[arg(long, conflicts_with = "keeps")]
    values: bool,
    /// Take the first module's undefined values for LLVM's poison, which spreads through every operation
    #[arg(long)]
    poison: bool,
    /// The second was compiled from the first one's LLVM IR: compare the interface and annotations that this holds, and executed results
    #[arg(long, conflicts_with_all = ["keeps", "values"])]
    through_llvm_ir: bool,
    /// Show only differences of this kind, as a signature words it, such as "member lost Coherent"
    #[arg(long, value_name = "KIND")]
    only: Option<String>,
    #[command(flatten)]
    version: VersionOption,
}

fn levels() -> impl TypedValueParser<Value = Keeps> {
    let value = |keeps: &Keeps| {
        PossibleValue::new(<&str>::from(keeps))
            .aliases((*keeps == Keeps::Behaviour).then_some("behavior"))
    };
    PossibleValuesParser::new(Keeps::VARIANTS.iter().map(value)).try_map(|name| name.parse())
}

pub(crate) fn main(mut args: Args, global: &Global) -> Result<Answer> {
    if args.through_llvm_ir {
        (args.keeps, args.poison) = (Keeps::Behaviour, true);
    }
    let mut child = global.child()?;
    let mut read = |file: &Path| -> Result<_> {
        let words = modules::read_words(file, args.version.target_env, &mut child)?;
        let needs_ir = args.keeps == Keeps::Structure || args.keeps.has_values();
        let module = needs_ir.then(|| deserialize(&words)).transpose();
        Ok((module.with_context(|| file.display().to_string())?, words))
    };
    let ((a, a_words), (b, b_words)) = (read(&args.a)?, read(&args.b)?);
    let mut differences = match args.values {
        true => Vec::new(),
        false if args.through_llvm_ir => compare_written(&a_words, &b_words)?,
        false => compare(&a_words, &b_words, args.keeps)?,
    };
    differences.retain(|it| args.only.as_ref().is_none_or(|kind| it.key == *kind));
    let mut lines: Vec<_> = differences.iter().map(ToString::to_string).collect();
    let runs = args.only.is_none() && (args.values || args.keeps.has_values());
    let semantics = Semantics {
        no_client_api: args.version.target_env.is_some_and(|env| !env.has_client()),
        poison: args.poison,
        renames_entry_point: args.keeps == Keeps::Values,
    };
    let executed = match a
        .zip(b)
        .filter(|_| runs)
        .map(|(a, b)| execute::compare(&a, &b, semantics))
    {
        Some(Execution::Differs(report)) => {
            lines.extend(report.lines().map(str::to_owned));
            None
        }
        Some(Execution::Agrees(executed)) => Some(executed),
        None => None,
    };
    match (executed, args.keeps) {
        (Some(executed), _) if executed.total_skip().is_some() => {
            ensure!(!args.values && args.keeps != Keeps::Values, "{executed}");
            eprintln!(
                "note: only the interfaces were compared, and {}",
                printable(executed)
            );
        }
        (Some(executed), _) => eprintln!("note: {}", printable(executed)),
        (None, _) if !lines.is_empty() => {}
        (None, _) if args.only.is_some() => eprintln!("note: there is no difference of that kind"),
        (None, Keeps::Nothing) => eprintln!("note: nothing was compared, as --keeps asks"),
        (None, Keeps::Words) => eprintln!("note: every word after the header is the same"),
        (None, _) => {
            eprintln!("note: the structure is the same, up to harmless rewrites; neither was run")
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
