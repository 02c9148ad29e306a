//! What the store refuses, and what it cuts short.

use std::borrow::Cow;

use spvtrip_protocol::{
    Finding, Format, Input, MAX_BATCH_ENTRIES, MAX_LINE_BYTES, MAX_LOG_BYTES, MAX_NAME_BYTES, Trial,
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
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    require(fits, || {
        format!("{what} must be 1 to {MAX_NAME_BYTES} bytes on one line")
    })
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
    signature(&outcome.signature)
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
    notes
}

/// A tool states its cause at the start or at the end, so the middle is what goes.
pub(crate) fn log(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_LOG_BYTES {
        return text.into();
    }
    let head = text.floor_char_boundary(MAX_LOG_BYTES / 2);
    let tail = text.ceil_char_boundary(text.len() - MAX_LOG_BYTES / 2);
    format!(
        "{}\n[{} bytes left out]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
    .into()
}
