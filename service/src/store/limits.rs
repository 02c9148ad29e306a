//! What the store refuses, and what it cuts short.

use std::borrow::Cow;

use super::{Error, Result};
use crate::protocol::{
    Finding, Input, MAX_BATCH_ENTRIES, MAX_LINE_BYTES, MAX_LOG_BYTES, MAX_NAME_BYTES, Trial,
};

pub(super) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Invalid(problem()))
    }
}

pub(super) fn name(what: &str, name: &str) -> Result<()> {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    require(fits, || {
        format!("{what} must be 1 to {MAX_NAME_BYTES} bytes on one line")
    })
}

pub(super) fn entries(what: &str, count: usize) -> Result<()> {
    if count <= MAX_BATCH_ENTRIES {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "{count} {what} are more than the limit of {MAX_BATCH_ENTRIES}"
    )))
}

pub(super) fn signature(text: &str) -> Result<()> {
    require(!text.trim().is_empty(), || {
        "a finding needs a signature".into()
    })
}

pub(super) fn finding(finding: &Finding) -> Result<()> {
    let outcome = &finding.outcome;
    require(outcome.verdict.is_finding(), || {
        format!("the verdict {} is not a finding", outcome.verdict)
    })?;
    signature(&outcome.signature)
}

pub(super) fn trial(trial: &Trial) -> Result<()> {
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
pub(super) fn same_kind(input: &Input, is_module: bool) -> Result<()> {
    require(matches!(input, Input::Module(_)) == is_module, || {
        "the input is not of the kind that the task gave".into()
    })
}

pub(super) fn line(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_LINE_BYTES)]
}

/// A tool states its cause at the start or at the end, so the middle is what goes.
pub(super) fn log(text: &str) -> Cow<'_, str> {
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
