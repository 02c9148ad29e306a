//! `spvtrip export`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use spvtrip_codec::{disassemble, words_to_bytes};
use spvtrip_protocol::{BugId, Input};
use spvtrip_store::{self as store, Access};
use spvtrip_web::{Database, report};
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::modules::RULES_EXTENSION;

use crate::{Answer, Global};

/// Write a bug's modules, report, reproducer and regression test to a folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip export 3 -o bug-3 && bug-3/repro.sh")]
pub(crate) struct Args {
    /// The bug's number
    id: BugId,
    #[command(flatten)]
    database: Database,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let read = async |store: &store::Store| store.bug(args.id).await;
    let detail = store::block_on(&args.database.db, Access::Read, read)?;
    let (name, smallest) = (&detail.bug.subject, &detail.smallest().finding);
    let file = |stem, input: &Input| (input.format().file_name(stem), input.to_blob().0);
    let mut files = vec![
        file("original", &detail.original.finding.input),
        file("reduced", &smallest.input),
    ];
    if let Some(output) = &smallest.outcome.output {
        files.push(("output.spv".into(), words_to_bytes(&output.words())));
    }

    // A bug that shows in one run of ten is then missed once in 200 times.
    let runs = detail.bug.flaky.map_or(1, |_| 50);
    // Commands come from the configuration, never from the database.
    let commands = match smallest.input.case() {
        Some(case) => {
            files.push(("reduced.spvasm".into(), disassemble(&case.words).into()));
            let rules = serde_json::to_vec_pretty(&case.rules)?;
            files.push((format!("reduced.{RULES_EXTENSION}"), rules));
            let rules = serde_json::to_vec_pretty(&detail.original.finding.input.rules())?;
            files.push((format!("original.{RULES_EXTENSION}"), rules));
            global
                .subjects()?
                .get(name)
                .map_err(anyhow::Error::from)
                .map(|subject| {
                    let mut verdict = smallest
                        .derive_verdict(name)
                        .expect("a module has a verdict");
                    verdict.summary.clone_from(&smallest.outcome.summary);
                    let reproduction = subject.reproduction(case, &verdict, runs);
                    files.push(("repro.sh".into(), reproduction.script.into()));
                    files.push((reproduction.test_name, reproduction.test.into()));
                    reproduction.commands
                })
        }
        None => Target::filed_as(name, &global.targets()?).map(|target| {
            let command = target.shell_line("reduced.bin");
            let script = script_of_fuzz_target(&command, runs);
            files.push(("repro.sh".into(), script.into()));
            vec![command]
        }),
    };
    files.push((
        "report.md".into(),
        report::markdown(&detail, commands.as_deref().unwrap_or_default()).into(),
    ));

    fs::create_dir_all(&args.output)
        .with_context(|| format!("cannot make {}", args.output.display()))?;
    for (name, contents) in &files {
        let path = args.output.join(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        if name.ends_with(".sh") {
            fs::set_permissions(&path, Permissions::from_mode(0o755))?;
        }
    }
    files
        .iter()
        .try_for_each(|(name, _)| writeln!(io::stdout(), "{}", args.output.join(name).display()))?;
    if detail.reduced.is_none() {
        eprintln!(
            "note: bug {} has not been shrunk yet, so its reduced input is the original",
            detail.bug.id
        );
    }
    commands.context("repro.sh and the regression test need the subject's definition; give its file with --config")?;
    Ok(Answer::Yes)
}

/// libFuzzer exits 72 when it is interrupted.
fn script_of_fuzz_target(command: &str, runs: u32) -> String {
    format!(
        r#"#!/bin/sh
# Exits 1 while the bug is there, 0 once it is gone, and 2 if it cannot tell.

cannot_tell() {{ echo "Cannot tell whether the bug is there: $1." >&2; exit 2; }}

cd "$(dirname "$0")" && [ -f reduced.bin ] || cannot_tell 'reduced.bin is not beside this script'
# With this set, a target skips its body.
unset RUST_LIBFUZZER_DEBUG_PATH
runs={runs}
while [ $((runs -= 1)) -ge 0 ]; do
  {command}
  case $? in
    0) ;;
    126 | 127) cannot_tell 'the fuzz target does not start' ;;
    72 | 129 | 130 | 131 | 143) cannot_tell 'the fuzz target was interrupted' ;;
    *) echo "The bug is there." >&2; exit 1 ;;
  esac
done
echo "The bug is gone."
"#
    )
}
