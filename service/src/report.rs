//! A bug as its subject's maintainers want it: a report for their tracker, and files that show it.

use std::fmt::Write;

use spvtrip_codec::{deserialize, disassemble, spec::Op, stream};
use spvtrip_oracle::{Case, Reproduction, Subject, TargetEnv, Verdict, VerdictKind};

use crate::markdown::{code_block, escape};
use crate::protocol::{Finding, Input};
use crate::store::Dossier;

/// Trackers limit a report's length, and the whole of each is among the exported files.
const MOST_LINES: usize = 300;
const MOST_LOG_LINES: usize = 60;

/// The reduced finding, or the original until there is one.
pub(crate) fn smallest(dossier: &Dossier) -> &Finding {
    dossier.reduced.as_ref().unwrap_or(&dossier.original)
}

/// The script and the regression test for a bug whose input is a module.
pub(crate) fn reproduction(dossier: &Dossier, subject: &Subject) -> Option<Reproduction> {
    let Finding {
        input: Input::Module(case),
        outcome,
        ..
    } = smallest(dossier)
    else {
        return None;
    };
    let mut verdict = Verdict::from_log(
        subject.name(),
        outcome.verdict,
        &outcome.step,
        outcome.log.clone(),
    );
    verdict.summary.clone_from(&outcome.summary);
    verdict.output = outcome.output.as_ref().map(|output| output.words());
    Some(subject.reproduction(case, &verdict))
}

/// `report.md`. `commands` show the bug on `reduced.spv`, or `reduced.bin`; there may be none.
pub(crate) fn markdown(dossier: &Dossier, commands: &[String]) -> String {
    let mut report = String::new();
    write_markdown(&mut report, dossier, commands).expect("writing to a string does not fail");
    report
}

fn write_markdown(out: &mut String, dossier: &Dossier, commands: &[String]) -> std::fmt::Result {
    let Dossier {
        bug, build, builds, ..
    } = dossier;
    let Finding { input, outcome, .. } = smallest(dossier);
    let subject = escape(&bug.subject);
    writeln!(out, "# {subject}: {}\n", escape(&bug.title))?;
    let what = if matches!(input, Input::Module(_)) {
        what_happens(outcome.verdict)
    } else {
        "fails on the input below"
    };
    write!(out, "{subject} ({}) {what}.", escape(&build.version))?;
    if let Some(flaky) = bug.flaky {
        write!(
            out,
            " It did so in {} of {} runs.",
            flaky.failures, flaky.runs
        )?;
    }
    writeln!(out, "\n")?;

    let mut steps = Vec::new();
    match input {
        Input::Module(case) => {
            let size = stream::instruction_count(&case.words);
            writeln!(out, "## Module\n\n`reduced.spvasm`, {size} instructions:\n")?;
            writeln!(
                out,
                "{}",
                code_block("", &first_lines(&disassemble(&case.words), MOST_LINES))
            )?;
            if has_spare_ids(&case.words) {
                writeln!(
                    out,
                    "Its header's id bound is {}, which assembly does not keep, so use `reduced.spv` itself.\n",
                    case.words[3]
                )?;
            } else {
                let version = TargetEnv::of(&case.words);
                steps.push(format!("spirv-as --target-env {version} --preserve-numeric-ids reduced.spvasm -o reduced.spv"));
            }
            steps.extend(validation(case, outcome.verdict));
        }
        Input::Bytes(bytes) => {
            writeln!(out, "## Input\n\n`reduced.bin`, {} bytes:\n", bytes.0.len())?;
            let lines: Vec<_> = bytes
                .0
                .chunks(32)
                .map(|line| line.escape_ascii().to_string())
                .collect();
            writeln!(
                out,
                "{}",
                code_block("", &first_lines(&lines.join("\n"), MOST_LINES))
            )?;
        }
    }
    steps.extend_from_slice(commands);
    if !steps.is_empty() {
        writeln!(
            out,
            "## To reproduce\n\n{}",
            code_block("sh", &steps.join("\n"))
        )?;
    }
    let log = if outcome.log.trim().is_empty() {
        &outcome.summary
    } else {
        &outcome.log
    };
    writeln!(
        out,
        "## What happens\n\n{}",
        code_block("", &first_lines(log, MOST_LOG_LINES))
    )?;
    if let Some(output) = &outcome.output {
        let assembly = code_block("", &first_lines(&disassemble(&output.words()), MOST_LINES));
        writeln!(
            out,
            "<details><summary>The module that it wrote</summary>\n\n{assembly}\n</details>\n"
        )?;
    }
    if builds.len() > 1 {
        writeln!(
            out,
            "## Builds\n\n| subject | version | result |\n| --- | --- | --- |"
        )?;
        for row in builds {
            writeln!(
                out,
                "| {} | {} | {} |",
                escape(&row.build.subject),
                escape(&row.build.version),
                row.result
            )?;
        }
        writeln!(out)?;
    }
    let done = if dossier.reduced.is_some() {
        "Found and reduced"
    } else {
        "Found"
    };
    write!(
        out,
        "{done} by spvtrip {}, under the signature \"{}\".",
        env!("CARGO_PKG_VERSION"),
        escape(&dossier.signature)
    )?;
    if !dossier.trigger.is_empty() {
        write!(
            out,
            " What shrinking could not take away: {}.",
            escape(&dossier.trigger.join(", "))
        )?;
    }
    writeln!(out)
}

fn what_happens(verdict: VerdictKind) -> &'static str {
    match verdict {
        VerdictKind::WrongResult => {
            "turns the valid module below into one that computes something else"
        }
        VerdictKind::Crash => "crashes on the module below",
        VerdictKind::InvalidOutput => {
            "turns the valid module below into one that spirv-val rejects"
        }
        VerdictKind::Changed => "loses or alters part of the valid module below",
        VerdictKind::Hang => "does not finish on the module below",
        VerdictKind::OutOfMemory => "runs out of memory on the module below",
        VerdictKind::AcceptsInvalid => "accepts the invalid module below",
        VerdictKind::RejectsValid => "fails on the valid module below",
        _ => "fails on the module below",
    }
}

/// Whether the bound is higher than an assembler would make it. The shrinker lowers it unless the
/// bug needs it.
fn has_spare_ids(words: &[u32]) -> bool {
    let has_groups =
        stream::instructions(words).any(|instruction| instruction.op() == Op::DecorationGroup);
    !has_groups
        && deserialize(words).is_ok_and(|module| words[3] > module.largest_id().saturating_add(1))
}

/// The command that shows the module to be valid, unless it is not meant to be.
fn validation(case: &Case, verdict: VerdictKind) -> Option<String> {
    let flags: String = case
        .options
        .flags()
        .map(|flag| format!(" {flag}"))
        .collect();
    let is_valid = verdict != VerdictKind::AcceptsInvalid && case.broken.is_none();
    is_valid.then(|| format!("spirv-val --target-env {}{flags} reduced.spv", case.env))
}

fn first_lines(text: &str, most: usize) -> String {
    let mut lines: Vec<_> = text.lines().take(most).map(str::to_owned).collect();
    if let left @ 1.. = text.lines().count() - lines.len() {
        lines.push(format!("[{left} more lines]"));
    }
    lines.join("\n")
}
