//! Adds findings to the tallies of a batch that is being gathered.

use std::collections::BTreeMap;

use spvtrip_protocol::{Build, Finding, Repeat, Tally};

/// How many generated inputs of a provisional signature go into one batch.
const UNEXPLAINED_SAMPLES: usize = 16;

/// The tally for a build, which is added if there is none.
pub(crate) fn tally_of<'a>(tallies: &'a mut Vec<Tally>, build: &Build) -> &'a mut Tally {
    let is_of_build = |tally: &Tally| {
        (&tally.build.subject, &tally.build.fingerprint) == (&build.subject, &build.fingerprint)
    };
    let index = tallies.iter().position(is_of_build).unwrap_or_else(|| {
        tallies.push(Tally {
            build: build.clone(),
            verdicts: BTreeMap::new(),
            coverage: None,
            findings: Vec::new(),
            repeats: Vec::new(),
            support: BTreeMap::new(),
            steering: None,
        });
        tallies.len() - 1
    });
    &mut tallies[index]
}

/// Counts a finding without its input.
pub(crate) fn repeat(
    tally: &mut Tally,
    signature: String,
    trigger: Option<Vec<String>>,
    cured: bool,
) {
    let is_same =
        |it: &&mut Repeat| (&it.signature, &it.trigger, it.cured) == (&signature, &trigger, cured);
    match tally.repeats.iter_mut().find(is_same) {
        Some(repeat) => repeat.count += 1,
        None => tally.repeats.push(Repeat {
            signature,
            count: 1,
            trigger,
            cured,
        }),
    }
}

/// Adds a generated finding. If that makes too many, the one most like a known bug is only counted.
pub(crate) fn add_unexplained(tally: &mut Tally, finding: Finding) {
    let signature = finding.outcome.signature.clone();
    tally.findings.push(finding);
    let all = tally
        .findings
        .iter()
        .enumerate()
        .filter(|(_, it)| it.outcome.signature == signature);
    let ranks: Vec<_> = all
        .filter_map(|(index, it)| Some((it.resembles.as_ref()?.percent, index)))
        .collect();
    if let Some(&(_, likest)) = ranks
        .iter()
        .max()
        .filter(|_| ranks.len() > UNEXPLAINED_SAMPLES)
    {
        let resembles = tally.findings.remove(likest).resembles;
        repeat(tally, signature, resembles.map(|it| it.trigger), false);
    }
}
