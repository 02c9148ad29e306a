//! Groups `check`'s findings by cause, as the service would, and holds them against the known bugs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use spvtrip_oracle::{Verdict, VerdictKind};
use spvtrip_protocol::{Diagnosis, Finding, Input, Shrunk};
use spvtrip_store::have_one_cause;
use spvtrip_worker::{Cause, Investigator, LocalSubjects};

use crate::known::KnownBug;
use crate::parallel::Jobs;

/// One subject's finding on one file.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    /// Its row in the table of results.
    pub row: usize,
    pub input: &'a Input,
    pub verdict: &'a Verdict,
    pub culprit: Option<&'a str>,
}

/// The findings with one signature and one cause.
pub(super) struct Variant<'a> {
    signature: String,
    pub verdict: VerdictKind,
    known: Option<(&'a KnownBug, &'a crate::known::Variant)>,
    shrunk: Option<Shrunk>,
    pub findings: Vec<Found<'a>>,
}

/// The variants of one cause. The first has findings.
pub(super) struct Group<'a>(pub Vec<Variant<'a>>);

#[derive(Clone, Copy)]
pub(super) enum Patience {
    /// The answer depends on the causes, so each finding gets this long.
    ForEach(Duration),
    /// The causes only make the listing clearer, and what is left then goes by its signature.
    Until(Instant),
}

pub(super) struct Grouper<'a> {
    pub local: &'a LocalSubjects,
    pub known: &'a [(PathBuf, KnownBug)],
    pub patience: Patience,
    pub jobs: Jobs<'a>,
}

impl<'a> Variant<'a> {
    fn trigger(&self) -> Option<&[String]> {
        let own = self.shrunk.as_ref().map(|it| &*it.trigger);
        own.or(self.known.and_then(|it| it.1.trigger.as_deref()))
    }

    fn facts(&self) -> Option<(&str, VerdictKind, &Diagnosis)> {
        let own = self.shrunk.as_ref().and_then(|it| it.diagnosis.as_ref());
        let diagnosis = own.or(self.known.and_then(|it| it.1.diagnosis.as_ref()))?;
        Some((&self.signature, self.verdict, diagnosis))
    }

    fn has_cause_of(&self, other: &Self) -> bool {
        (self.facts().zip(other.facts())).is_some_and(|(one, other)| have_one_cause([one, other]))
    }

    /// Its smallest input, unless it has no finding.
    pub(super) fn input(&self) -> Option<&Input> {
        (self.shrunk.as_ref().map(|it| &it.input)).or(self.findings.first().map(|it| it.input))
    }

    /// What to file for it.
    pub(super) fn filed(&self) -> Option<(Finding, Option<&Shrunk>)> {
        let first = self.findings.first()?;
        let finding = Finding::new(
            first.input.clone(),
            first.verdict.clone().into(),
            String::new(),
        );
        Some((finding, self.shrunk.as_ref()))
    }
}

impl Group<'_> {
    pub(super) fn is_known(&self) -> bool {
        self.0.iter().any(|it| it.known.is_some())
    }

    pub(super) fn title(&self) -> String {
        let (lead, first) = (&self.0[0], self.0[0].findings[0]);
        let known = self.0.iter().find_map(|it| Some(&it.known?.0.title));
        let diagnosed = known.or(lead.facts().map(|it| &it.2.title));
        diagnosed.unwrap_or(&first.verdict.summary).clone()
    }

    pub(super) fn rows(&self) -> Vec<usize> {
        let mut rows = Vec::from_iter(self.0.iter().flat_map(|it| &it.findings).map(|it| it.row));
        rows.sort_unstable();
        rows
    }
}

impl<'a> Grouper<'a> {
    pub(super) fn group(&self, subject: &str, findings: Vec<Found<'a>>) -> Result<Vec<Group<'a>>> {
        let mut families = BTreeMap::<String, (Vec<Variant<'_>>, Vec<Found<'_>>)>::new();
        let open =
            (self.known.iter().map(|it| &it.1)).filter(|it| it.is_of(subject) && !it.is_closed());
        for (bug, variant) in open.flat_map(|bug| bug.variants.iter().map(move |it| (bug, it))) {
            let signature = variant.signature(subject);
            families
                .entry(signature.clone())
                .or_default()
                .0
                .push(Variant {
                    signature,
                    verdict: variant.verdict,
                    known: Some((bug, variant)),
                    shrunk: None,
                    findings: Vec::new(),
                });
        }
        for found in findings {
            let fits = |it: &&String| found.verdict.clone().fitted_to(it).signature == **it;
            let signature = families
                .keys()
                .find(fits)
                .unwrap_or(&found.verdict.signature);
            families.entry(signature.clone()).or_default().1.push(found);
        }
        let mut families = Vec::from_iter(families);
        // Where time runs out, it should have gone to the signatures that most files have.
        families.sort_by_key(|(_, (_, findings))| std::cmp::Reverse(findings.len()));
        let sorted = self.jobs.map(
            families,
            |(signature, (mut variants, mut findings)), child| {
                let mut investigator =
                    Investigator::new(self.local, subject, child, self.jobs.stop)?;
                findings.sort_by_key(|it| it.input.size());
                for found in findings {
                    let index = self.place(found, &signature, &mut variants, &mut investigator)?;
                    variants[index].findings.push(found);
                }
                Ok(variants)
            },
        )?;

        let mut variants = Vec::from_iter(sorted.into_iter().flatten());
        variants.sort_by_key(|it| (it.findings.is_empty(), it.verdict));
        let mut groups: Vec<Group<'_>> = Vec::new();
        for variant in variants {
            let is_kin = |it: &Variant<'_>| {
                let bugs = it.known.zip(variant.known);
                bugs.map_or_else(
                    || it.has_cause_of(&variant),
                    |(a, b)| std::ptr::eq(a.0, b.0),
                )
            };
            match groups.iter_mut().find(|it| it.0.iter().any(is_kin)) {
                Some(group) => group.0.push(variant),
                None if variant.findings.is_empty() => {}
                None => groups.push(Group(vec![variant])),
            }
        }
        Ok(groups)
    }

    /// The index of a finding's variant among those with its signature, which may be a new one.
    fn place(
        &self,
        found: Found<'_>,
        signature: &str,
        variants: &mut Vec<Variant<'a>>,
        investigator: &mut Investigator<'_>,
    ) -> Result<usize> {
        // A known bug that was never shrunk cannot be told from any other with its signature.
        if let Some(index) = variants
            .iter()
            .position(|it| it.known.is_some() && it.trigger().is_none())
        {
            return Ok(index);
        }
        let (indexes, triggers): (Vec<_>, Vec<_>) = (variants.iter().enumerate())
            .filter_map(|(index, it)| Some((index, it.trigger()?)))
            .unzip();
        // A service does not test every finding of such a signature, so it may not have seen each cause.
        if !found.verdict.provisional && variants.first().is_some_and(|it| it.known.is_some()) {
            return Ok(match triggers.len() {
                1 => 0,
                _ => (investigator.identify(found.input, signature, &triggers)?)
                    .map_or(0, |it| indexes[it]),
            });
        }
        let time = match self.patience {
            Patience::ForEach(time) => time,
            Patience::Until(_) if found.verdict.kind == VerdictKind::Hang => Duration::ZERO,
            Patience::Until(end) => end.saturating_duration_since(Instant::now()),
        };
        let cause = match time.is_zero() {
            true => Cause::Gone,
            false => investigator.find_cause(found.input, signature, &triggers, time)?,
        };
        let is_alike =
            |it: &Variant<'_>| it.trigger().is_none() && it.findings[0].culprit == found.culprit;
        let shrunk = match cause {
            Cause::Known(index) => return Ok(indexes[index]),
            Cause::Gone if let Some(index) = variants.iter().position(is_alike) => {
                return Ok(index);
            }
            Cause::Gone => None,
            Cause::New(shrunk) => Some(*shrunk),
        };
        variants.push(Variant {
            signature: signature.to_owned(),
            verdict: found.verdict.kind,
            known: None,
            shrunk,
            findings: Vec::new(),
        });
        Ok(variants.len() - 1)
    }
}
