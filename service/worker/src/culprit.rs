//! Finds the guilty pass of a pipeline by running its beginnings.
//!
//! Each beginning runs in one process from the input, as the whole pipeline did, so a fault that needs
//! what an earlier pass left in memory shows too.

use anyhow::Result;
use spvtrip_oracle::{Case, MAX_PASSES, PassList, Subject, Verdict, VerdictKind};
use spvtrip_protocol::pass_in_trigger;

/// Runs the subject on a case.
pub type RunCase<'a> = dyn FnMut(&Case) -> Result<Verdict> + 'a;

/// What in a pipeline a fault comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Culprit {
    Pass(String),
    /// It shows with no pass at all.
    NoPass,
}

impl Culprit {
    /// The culprit of a pipeline that has been [`cut`].
    pub(crate) fn last_of(passes: &[String]) -> Self {
        passes.last().cloned().map_or(Self::NoPass, Self::Pass)
    }

    pub(crate) fn pass(&self) -> Option<&str> {
        match self {
            Self::Pass(name) => Some(name),
            Self::NoPass => None,
        }
    }

    pub(crate) fn in_trigger(&self) -> String {
        pass_in_trigger(self.pass())
    }

    /// A bug's `culprit`: the guilty pass, or else the guilty step.
    pub fn name(pass: Option<&Self>, subject: &Subject, verdict: &Verdict) -> Option<String> {
        let name = pass.and_then(Self::pass).or(subject.guilty_step(verdict));
        name.map(str::to_owned)
    }
}

/// The guilty pass of a finding, unless that does not come from a pipeline.
pub fn find(
    list: &PassList,
    case: &Case,
    finding: &Verdict,
    run: &mut RunCase<'_>,
) -> Result<Option<Culprit>> {
    if finding.notes.passes.is_none() {
        return Ok(None);
    }
    let is_same = |other: &Verdict| other.signature == finding.signature;
    let Some((case, _)) = cut(list, case, finding, &is_same, run)? else {
        return Ok(None);
    };
    let passes = passes_of(&case);
    let mut verdict_after = |passes: &[String]| run(&case.with_passes(passes));
    match without_last(list, passes) {
        Some(earlier) if leads_to(&verdict_after(earlier)?, finding) => {}
        _ => return Ok(Some(Culprit::last_of(passes))),
    }
    // A pass that is handed a faulty module is not to blame, unless it also fails without that fault.
    let needed = drop_passes(passes, 1, &mut |it| Ok(is_same(&verdict_after(it)?)))?;
    let mut passes = &needed[..];
    while let Some(earlier) = without_last(list, passes)
        && leads_to(&verdict_after(earlier)?, finding)
    {
        passes = earlier;
    }
    Ok(Some(Culprit::last_of(passes)))
}

/// Drops passes, but for the last `kept`, in runs of halving length while the rest `holds`.
pub(crate) fn drop_passes(
    passes: &[String],
    kept: usize,
    holds: &mut dyn FnMut(&[String]) -> Result<bool>,
) -> Result<Vec<String>> {
    let mut passes = passes.to_vec();
    let mut length = passes.len().saturating_sub(kept);
    while length > 0 {
        let mut start = 0;
        while start + kept < passes.len() {
            let end = (start + length).min(passes.len() - kept);
            let fewer = [&passes[..start], &passes[end..]].concat();
            match holds(&fewer)? {
                true => passes = fewer,
                false => start = end,
            }
        }
        length /= 2;
    }
    Ok(passes)
}

/// Whether the fault after some passes explains the finding after more of them.
pub(crate) fn leads_to(earlier: &Verdict, finding: &Verdict) -> bool {
    earlier.signature == finding.signature || earlier.kind == VerdictKind::InvalidOutput
}

pub(crate) fn passes_of(case: &Case) -> &[String] {
    case.rules.passes.as_deref().unwrap_or_default()
}

/// The pipeline less its last pass, if the subject can run that.
pub(crate) fn without_last<'a>(list: &PassList, passes: &'a [String]) -> Option<&'a [String]> {
    let (_, earlier) = passes.split_last()?;
    Some(earlier).filter(|earlier| list.runs_bare || !earlier.is_empty())
}

/// The case with its pipeline spelled out and ended at a pass after which it `fails` and before which it
/// does not, and its verdict. `None` if the pipeline no longer fails once it is spelled out.
pub(crate) fn cut(
    list: &PassList,
    case: &Case,
    finding: &Verdict,
    fails: &dyn Fn(&Verdict) -> bool,
    run: &mut RunCase<'_>,
) -> Result<Option<(Case, Verdict)>> {
    let Some((case, mut verdict)) = spelled_out(list, case, finding, fails, run)? else {
        return Ok(None);
    };
    let passes = passes_of(&case);
    let (mut shortest, mut failing) = (usize::from(!list.runs_bare), passes.len());
    // Most pipelines have been cut before, or are short.
    let mut next = failing.saturating_sub(1);
    while shortest < failing {
        match run(&case.with_passes(&passes[..next]))? {
            earlier if fails(&earlier) => (failing, verdict) = (next, earlier),
            _ => shortest = next + 1,
        }
        next = shortest.midpoint(failing);
    }
    // One pass may hide a fault that needs none, and a later one bring it back.
    if list.runs_bare
        && failing > 1
        && let bare = run(&case.with_passes(&[]))?
        && fails(&bare)
    {
        (failing, verdict) = (0, bare);
    }
    Ok(Some((case.with_passes(&passes[..failing]), verdict)))
}

/// The case with the passes of each recipe in its place, or failing that with the recipes themselves.
fn spelled_out(
    list: &PassList,
    case: &Case,
    finding: &Verdict,
    fails: &dyn Fn(&Verdict) -> bool,
    run: &mut RunCase<'_>,
) -> Result<Option<(Case, Verdict)>> {
    let once = case.rules.passes.as_ref().unwrap_or(&list.default);
    let stated = vec![once.clone(); 1 + usize::from(finding.notes.second_trip)].concat();
    for passes in [list.expand(&stated), stated] {
        if case.rules.passes.as_ref() == Some(&passes) {
            return Ok(Some((case.clone(), finding.clone())));
        }
        let spelled = case.with_passes(&passes);
        if passes.len() <= MAX_PASSES
            && let verdict = run(&spelled)?
            && fails(&verdict)
        {
            return Ok(Some((spelled, verdict)));
        }
    }
    Ok(None)
}
