//! What the store refuses, and what it cuts short.

use spvtrip_protocol::{
    Diagnosis, Finding, Format, Input, MAX_BATCH_ENTRIES, MAX_LINE_BYTES, MAX_TITLE_CHARS, Trial,
    check_name,
};
use spvtrip_verdict::Notes;

use super::{Error, Result};

pub(crate) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Invalid(problem()))
    }
}

pub(crate) fn name(what: &str, name: &str) -> Result<()> {
    check_name(what, name).map_err(Error::Invalid)
}

pub(crate) fn entries(what: &str, count: usize) -> Result<()> {
    if count <= MAX_BATCH_ENTRIES {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "{count} {what} are more than the limit of {MAX_BATCH_ENTRIES}"
    )))
}

pub(crate) fn signature(text: &str) -> Result<()> {
    require(!text.trim().is_empty(), || {
        "a finding needs a signature".into()
    })
}

pub(crate) fn finding(finding: &Finding) -> Result<()> {
    let outcome = &finding.outcome;
    require(outcome.verdict.is_finding(), || {
        format!("the verdict {} is not a finding", outcome.verdict)
    })?;
    let resemblance = finding.resembles.as_ref();
    require(resemblance.is_none_or(|it| it.percent <= 100), || {
        "a likeness is at most 100 percent".into()
    })?;
    resemblance.map(|it| trigger(&it.trigger)).transpose()?;
    signature(&outcome.signature)
}

pub(crate) fn trigger(features: &[String]) -> Result<()> {
    entries("features", features.len())?;
    features
        .iter()
        .try_for_each(|it| name("a feature's name", it))
}

pub(crate) fn diagnosis(diagnosis: &Diagnosis) -> Result<()> {
    require(
        (1..=MAX_TITLE_CHARS).contains(&diagnosis.title.chars().count()),
        || format!("a title is 1 to {MAX_TITLE_CHARS} characters"),
    )?;
    entries("cures", diagnosis.cures.len())?;
    let of_cures = diagnosis
        .cures
        .iter()
        .flat_map(|it| [&it.name, &it.construct, &it.remedy]);
    let remedy = diagnosis.nearest.iter().map(|it| &it.remedy);
    (of_cures.chain(remedy).chain(&diagnosis.pass))
        .try_for_each(|it| name("each text of a diagnosis", it))?;
    trigger(&diagnosis.features)?;
    trigger(&diagnosis.always_refused)?;
    trigger(&diagnosis.refused)
}

pub(crate) fn trial(trial: &Trial) -> Result<()> {
    require(trial.runs > 0 && trial.failures <= trial.runs, || {
        format!(
            "a trial cannot have {} failures in {} runs",
            trial.failures, trial.runs
        )
    })?;
    if trial.outcome.verdict.is_finding() {
        signature(&trial.outcome.signature)
    } else {
        Ok(())
    }
}

/// Shrinking keeps a module a module, and bytes bytes.
pub(crate) fn same_format(input: &Input, format: Format) -> Result<()> {
    require(input.format() == format, || {
        "the input is not of the kind that the task gave".into()
    })
}

pub(crate) fn line(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_LINE_BYTES)]
}

pub(crate) fn notes(mut notes: Notes) -> Notes {
    notes.cause = notes.cause.map(|cause| line(&cause).into());
    notes.masked = notes.masked.map(|cause| line(&cause).into());
    notes.guilty_step = notes.guilty_step.map(|step| line(&step).into());
    for text in [&mut notes.mlir, &mut notes.llvm_ir] {
        text.take_if(|it| it.len() > Notes::MAX_TEXT_BYTES);
    }
    notes
}
