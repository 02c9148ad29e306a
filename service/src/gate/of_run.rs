//! The end of `run`: confirms its regressions, and says which bugs hit which of the user's files.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use spvtrip_protocol::{BugId, Finding, Sighting, State};
use spvtrip_store::{self as store, Access, Store};
use spvtrip_worker::child::Child;
use spvtrip_worker::{FuzzPlan, Gate, Hit, Hits, Investigator};

use super::GateOptions;
use super::cases::Cases;
use super::junit::{Problem, ProblemKind, Test};
use super::replay::Replayed;
use super::review::{Entry, Review, Standing};
use crate::Global;
use crate::bug_folder::StoredBug;
use crate::parallel::Jobs;

pub(crate) struct Reviewer<'a> {
    pub options: &'a GateOptions,
    pub replayed: &'a Replayed,
    pub plan: &'a FuzzPlan,
    pub db: &'a Path,
    pub jobs: Jobs<'a>,
    pub global: &'a Global,
}

impl Reviewer<'_> {
    pub(crate) fn review(&self, sightings: &[Sighting], hits: &Hits) -> Result<Review> {
        let read = async |store: &Store| {
            let (mut bugs, mut known) = (Vec::new(), BTreeSet::new());
            for sighting in sightings {
                bugs.push(StoredBug::read(store, sighting.bug.id).await?);
            }
            // It may have been merged since.
            for id in BTreeSet::from_iter(&self.replayed.bugs) {
                known.insert(store.bug(*id).await?.bug.id);
            }
            Ok((bugs, known))
        };
        let (bugs, known) = store::block_on(self.db, Access::Read, read)?;
        let mut review = Review {
            entries: Vec::new(),
            base: self.options.base.clone(),
            shared: (hits.shared.values().sum(), hits.shared.len()),
            notes: self.replayed.notes.clone(),
        };
        let homes = self.homes(&hits.corpus, &bugs)?;
        let files_of =
            |id: Option<BugId>| hits.corpus.iter().zip(&homes).filter(move |it| *it.1 == id);
        let work = Vec::from_iter(sightings.iter().zip(&bugs));
        let standings = self.jobs.map_with_children_if(
            work,
            self.options.base.is_some(),
            |(sighting, bug), child| self.standing(sighting, bug, &known, child),
        )?;

        let mut cases = Cases::new(self.options.output(), self.global);
        for ((sighting, bug), standing) in sightings.iter().zip(bugs).zip(standings) {
            let own = bug.detail.bug.clone();
            let fails = match self.plan.gate {
                Some(Gate::AnyBug(fails)) => fails(sighting),
                Some(Gate::Reduced) => standing == Standing::Regression,
                None => false,
            };
            let is_wanted = standing >= Standing::New && !own.gap;
            review.entries.push(Entry {
                standing,
                fails,
                files: files_of(Some(own.id))
                    .map(|it| it.0.origin.clone())
                    .collect(),
                case: if is_wanted { cases.add(bug)? } else { None },
                subject: own.subject,
                verdict: own.verdict,
                title: own.title,
                bug: Some(own.id),
            });
        }
        for (
            Hit {
                origin,
                subject,
                verdict,
                ..
            },
            _,
        ) in files_of(None)
        {
            let (kind, summary) = (verdict.kind, &verdict.summary);
            (review.notes).push(format!(
                "{origin}: {subject}: in no bug yet: {kind}: {summary}"
            ));
        }
        for hit in self.confirmed(hits.new_ground.values().collect())? {
            review
                .entries
                .push(new_ground(hit, &self.plan.local, &mut cases)?);
        }
        review
            .entries
            .sort_by_key(|it| (it.standing, std::cmp::Reverse(it.verdict)));
        Ok(review)
    }

    fn standing(
        &self,
        sighting: &Sighting,
        bug: &StoredBug,
        known: &BTreeSet<BugId>,
        child: Option<&mut Child>,
    ) -> Result<Standing> {
        let own = &bug.detail.bug;
        if known.contains(&own.id) || own.state == State::Ignored {
            return Ok(Standing::Known);
        }
        let Some(child) = child else {
            return Ok(if sighting.new {
                Standing::New
            } else {
                Standing::Known
            });
        };
        let mut investigator =
            Investigator::new(&self.plan.local, &own.subject, child, self.jobs.stop)?;
        for variant in &bug.known.variants {
            if investigator.is_steady(&variant.input)? {
                return Ok(Standing::Regression);
            }
        }
        Ok(Standing::Flaky)
    }

    /// The bug of each finding on one of the user's files.
    fn homes(&self, hits: &[Hit], bugs: &[StoredBug]) -> Result<Vec<Option<BugId>>> {
        let home = |hit: &Hit, child: Option<&mut Child>| {
            let signature = &hit.verdict.signature;
            let of_subject = bugs.iter().filter(|it| it.known.subject == hit.subject);
            let variants =
                of_subject.flat_map(|bug| bug.known.variants.iter().map(move |it| (bug, it)));
            let alike =
                Vec::from_iter(variants.filter(|it| it.1.signature(&hit.subject) == *signature));
            let id = |index: usize| alike.get(index).map(|it| it.0.detail.bug.id);
            let kept = alike.iter().position(|(bug, _)| {
                let is_it = |id| {
                    (bug.detail.signatures.iter()).any(|it| it.id == id && it.text == *signature)
                };
                (bug.detail.samples.iter()).any(|it| it.origin == hit.origin && is_it(it.signature))
            });
            let first = id(0).filter(|_| !hit.verdict.provisional);
            let is_plain =
                alike.is_empty() || first.is_some() && (1..alike.len()).all(|it| id(it) == first);
            let Some(child) = child.filter(|_| kept.is_none() && !is_plain) else {
                return Ok(kept.and_then(id).or(first));
            };
            let triggers = Vec::from_iter(
                alike
                    .iter()
                    .map(|it| it.1.trigger.as_deref().unwrap_or_default()),
            );
            let mut investigator =
                Investigator::new(&self.plan.local, &hit.subject, child, self.jobs.stop)?;
            Ok(investigator
                .identify(&hit.input, signature, &triggers)?
                .and_then(id)
                .or(first))
        };
        self.jobs
            .map_with_children_if(hits.iter().collect(), !self.jobs.stop.is_raised(), home)
    }

    /// Those that show again in a fresh process.
    fn confirmed<'a>(&self, hits: Vec<&'a Hit>) -> Result<Vec<&'a Hit>> {
        let confirmed = self.jobs.map(hits, |hit, child| {
            let again = Investigator::new(&self.plan.local, &hit.subject, child, self.jobs.stop)?
                .judge(&hit.input)?;
            let is_same = again
                .excused
                .is_some_and(|it| it.finding.kind == hit.verdict.kind);
            Ok(is_same.then_some(hit))
        });
        Ok(confirmed?.into_iter().flatten().collect())
    }
}

/// The entry of a fault on an input that the base does not take.
pub(crate) fn new_ground(
    hit: &Hit,
    local: &spvtrip_worker::LocalSubjects,
    cases: &mut Cases<'_>,
) -> Result<Entry> {
    let finding = Finding::new(
        hit.input.clone(),
        hit.verdict.clone().into(),
        hit.origin.clone(),
    );
    Ok(Entry {
        standing: Standing::NewGround,
        fails: false,
        subject: hit.subject.clone(),
        verdict: hit.verdict.kind,
        title: hit.verdict.summary.clone(),
        bug: None,
        files: Vec::new(),
        case: cases.add_unfiled(&local.build(&hit.subject)?, &[(finding, None)])?,
    })
}

/// One test for each bug, and one that passes for each subject, so that a good run is not an empty one.
pub(crate) fn tests(review: &Review, subjects: Vec<String>) -> Vec<Test> {
    let of_entry = |entry: &Entry| Test {
        subject: entry.subject.clone(),
        name: format!("{}: {}", entry.verdict, entry.title),
        problem: Some(Problem {
            kind: if entry.fails {
                ProblemKind::Failure
            } else {
                ProblemKind::Skipped
            },
            message: format!("{}: {}", entry.standing, entry.headline()),
            details: [entry.reproduction(), entry.files.clone()].concat(),
        }),
    };
    let of_subject = |subject| Test {
        subject,
        name: "is fuzzed".to_owned(),
        problem: None,
    };
    (review.entries.iter().rev().map(of_entry))
        .chain(subjects.into_iter().map(of_subject))
        .collect()
}
