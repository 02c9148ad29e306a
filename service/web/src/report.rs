//! A bug as its subject's maintainers want it: a report for their tracker.

use std::collections::BTreeSet;
use std::fmt::Write;

use spvtrip_codec::{deserialize, disassemble, spec::Op, stream};
use spvtrip_protocol::{Finding, Flaky, Input};
use spvtrip_store::BugDetail;
use spvtrip_verdict::{Case, TargetEnv, VerdictKind, without_escapes};

use crate::markdown::{code_block, escape};
use crate::marks::Marks;

/// Trackers limit a report's length, and the whole of each is among the exported files.
const MOST_LINES: usize = 300;
const MOST_LOG_LINES: usize = 60;

/// `report.md`. `commands` show the bug on the reduced input; there may be none.
pub fn markdown(detail: &BugDetail, commands: &[String]) -> String {
    let mut report = String::new();
    write_markdown(&mut report, detail, commands).expect("writing to a string does not fail");
    report
}

fn write_markdown(out: &mut String, detail: &BugDetail, commands: &[String]) -> std::fmt::Result {
    let BugDetail {
        bug,
        builds,
        original,
        ..
    } = detail;
    let Finding { input, outcome, .. } = &detail.smallest().finding;
    let subject = escape(&bug.subject);
    writeln!(out, "# {subject}: {}\n", escape(&bug.title))?;
    let spelled = outcome.notes.as_ref().and_then(|it| it.llvm_ir.as_ref());
    let what = match input {
        Input::Module(_) if spelled.is_none() => what_happens(outcome.verdict),
        Input::Bytes(_) => "fails on the input below",
        _ => what_a_compiler_does(outcome.verdict),
    };
    write!(
        out,
        "{subject} ({}) {what}.",
        escape(&original.build.version)
    )?;
    if let Some(passes) = input.rules().and_then(|rules| rules.passes.as_ref()) {
        match passes.is_empty() {
            true => write!(out, " It takes no pass.")?,
            false => write!(out, " The pipeline is {}.", escape(&passes.join(" ")))?,
        }
    }
    if let Some(culprit) = &bug.culprit {
        write!(out, " The culprit is {}.", escape(culprit))?;
    }
    if let Some(Flaky { failures, runs }) = bug.flaky {
        write!(out, " It did so in {failures} of {runs} runs.")?;
    }
    writeln!(out, "\n")?;
    if matches!(
        outcome.verdict,
        VerdictKind::WrongResult | VerdictKind::Changed
    ) {
        writeln!(out, "What differs: {}.\n", escape(&outcome.summary))?;
    }
    if let Some(oddity) = &bug.oddity {
        writeln!(
            out,
            "It needs {}, which a compiler would hardly write.\n",
            escape(oddity)
        )?;
    }
    let marks = Marks::of(detail);

    let mut steps = Vec::new();
    match input {
        Input::Module(_) if let Some(text) = spelled => write_source(out, "reduced.ll", text)?,
        Input::Source(it) => write_source(out, &input.format().file_name("reduced"), &it.text)?,
        Input::Module(case) => {
            let size = stream::instruction_count(&case.words);
            writeln!(out, "## Module\n\n`reduced.spvasm`, {size} instructions:\n")?;
            let mark = |line: &str| {
                format!(
                    "{line}{}\n",
                    if marks.has(line) {
                        "  ; <-- at fault"
                    } else {
                        ""
                    }
                )
            };
            let assembly: String = disassemble(&case.words).lines().map(mark).collect();
            writeln!(out, "{}", excerpt(&assembly, MOST_LINES))?;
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
            let line = |bytes: &[u8]| format!("{}\n", bytes.escape_ascii());
            let text: String = bytes.0.chunks(32).map(line).collect();
            writeln!(out, "{}", excerpt(&text, MOST_LINES))?;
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
        excerpt(&without_escapes(log), MOST_LOG_LINES)
    )?;
    write_cures(out, detail, &marks)?;
    if let Some(text) = outcome.notes.as_ref().and_then(|it| it.mlir.as_ref()) {
        writeln!(
            out,
            "## The module in MLIR\n\n{}",
            code_block("mlir", text.trim_end())
        )?;
    }
    if let Some(output) = &outcome.output {
        let assembly = excerpt(&disassemble(&output.words()), MOST_LINES);
        writeln!(
            out,
            "## Output\n\n<details><summary>The module that it wrote</summary>\n\n{assembly}\n</details>\n"
        )?;
    }
    let titles = detail
        .signatures
        .iter()
        .map(|it| it.title.as_ref().unwrap_or(&it.text));
    let others = BTreeSet::from_iter(titles.skip(1).filter(|it| **it != detail.bug.title));
    if !others.is_empty() {
        writeln!(out, "## Other ways in which it shows\n")?;
        for title in others {
            writeln!(out, "- {}", escape(title))?;
        }
        writeln!(out)?;
    }
    if !builds.is_empty() {
        writeln!(
            out,
            "## Builds\n\n| subject | version | result |\n| --- | --- | --- |"
        )?;
        for row in builds {
            let [subject, version] = [&row.build.subject, &row.build.version].map(|it| escape(it));
            writeln!(out, "| {subject} | {version} | {} |", row.result)?;
        }
        writeln!(out)?;
    }
    let done = if detail.reduced.is_some() {
        "Found and reduced"
    } else {
        "Found"
    };
    write!(
        out,
        "{done} by spvtrip {}, under the signature \"{}\".",
        env!("CARGO_PKG_VERSION"),
        escape(&original.finding.outcome.signature)
    )?;
    if let Some(lead) = detail
        .signatures
        .first()
        .filter(|lead| !lead.trigger.is_empty())
    {
        write!(
            out,
            " What shrinking could not take away: {}.",
            escape(&lead.trigger.join(", "))
        )?;
    }
    writeln!(out)
}

fn write_source(out: &mut String, name: &str, text: &str) -> std::fmt::Result {
    writeln!(
        out,
        "## Input\n\n`{name}`, {} lines:\n",
        text.lines().count()
    )?;
    writeln!(out, "{}", excerpt(text, MOST_LINES))
}

fn write_cures(out: &mut String, detail: &BugDetail, marks: &Marks) -> std::fmt::Result {
    let Some(diagnosis) = detail
        .diagnosis
        .as_ref()
        .filter(|it| it.nearest.is_some() || !it.cures.is_empty())
    else {
        return Ok(());
    };
    writeln!(out, "## What makes it go away\n")?;
    if let Some(nearest) = &diagnosis.nearest {
        let signed = |sign, lines: &[String]| {
            Vec::from_iter(
                lines
                    .iter()
                    .take(MOST_LOG_LINES)
                    .map(|it| format!("{sign} {it}")),
            )
        };
        let diff = [signed('-', &marks.at_fault), signed('+', &marks.instead)].concat();
        writeln!(
            out,
            "The module passes after this edit: {}.\n",
            escape(&nearest.remedy)
        )?;
        // The lines are SPIR-V's, which a report on LLVM IR does not show.
        let notes = &detail.smallest().finding.outcome.notes;
        if !diff.is_empty() && notes.as_ref().is_none_or(|it| it.llvm_ir.is_none()) {
            writeln!(out, "{}", code_block("diff", &diff.join("\n")))?;
        }
    }
    let shown = diagnosis.nearest.as_ref().map(|it| &it.remedy);
    for cure in diagnosis
        .cures
        .iter()
        .filter(|it| Some(&it.remedy) != shown)
    {
        writeln!(
            out,
            "It needs {}, and goes away if you {}.\n",
            escape(&cure.construct),
            escape(&cure.remedy)
        )?;
    }
    Ok(())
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

fn what_a_compiler_does(verdict: VerdictKind) -> &'static str {
    match verdict {
        VerdictKind::WrongResult => {
            "compiles the code below to a module that computes something else"
        }
        VerdictKind::Crash => "crashes on the code below",
        VerdictKind::InvalidOutput => "compiles the code below to a module that spirv-val rejects",
        VerdictKind::Changed => "loses or alters part of the code below",
        VerdictKind::Hang => "does not finish on the code below",
        VerdictKind::OutOfMemory => "runs out of memory on the code below",
        _ => "fails on the code below",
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
        .rules
        .options
        .flags()
        .iter()
        .map(|flag| format!(" {flag}"))
        .collect();
    let is_valid = verdict != VerdictKind::AcceptsInvalid && case.rules.broken.is_none();
    is_valid.then(|| {
        format!(
            "spirv-val --target-env {}{flags} reduced.spv",
            case.rules.env
        )
    })
}

/// The start of a text, as a code block.
fn excerpt(text: &str, most: usize) -> String {
    let mut lines: Vec<_> = text.lines().take(most).map(str::to_owned).collect();
    if let left @ 1.. = text.lines().count() - lines.len() {
        lines.push(format!("[{left} more lines]"));
    }
    code_block("", &lines.join("\n"))
}
