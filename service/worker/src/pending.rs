//! Counts what the jobs did, and keeps the few inputs that the service has a use for
//! until they go into a batch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::mem::take;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use spvtrip_oracle::{Excuse, Excused, Verdict, VerdictKind};
use spvtrip_protocol::{Build, Finding, Input, Known, Resemblance, Tally};

use crate::child::support::is_accepted;
use crate::likeness::Likeness;
use crate::tallies::{add_unexplained, repeat, tally_of};
use crate::totals::{Hit, Hits, Totals};

/// How many inputs of a signature are sent as a matter of course.
const FIRST_SAMPLES: u64 = 3;

/// How many findings of a signature are all held against its only cure, and one in how many after those.
const ALL_TESTED: u64 = 20;
const ONE_TESTED_IN: u64 = 8;
/// How many different unconfirmed findings of a subject the summary tells apart.
const UNCONFIRMED_KINDS: usize = 10;

/// Placing generated findings gets at most this share of a subject's fuzzing time.
const PLACING_SHARE: f32 = 0.3;

#[derive(Default)]
pub(crate) struct PendingResults(Mutex<BTreeMap<String, SubjectRecord>>);

/// One subject's record, while it is locked.
pub(crate) struct LockedRecord<'a> {
    records: MutexGuard<'a, BTreeMap<String, SubjectRecord>>,
    build: &'a Build,
}

#[derive(Default)]
struct SubjectRecord {
    totals: Totals,
    hits: Hits,
    signatures: HashMap<String, Seen>,
    opcodes: HashSet<u16>,
    fuzzing: Duration,
    placing: Duration,
    /// What no batch has taken yet, for each build that there has been since the last one.
    unsent: Vec<Tally>,
    /// One of those has this worker's first finding of a signature.
    has_first: bool,
}

struct Seen {
    /// This worker's findings.
    count: u64,
    smallest: usize,
    wants_inputs: bool,
    is_vague: bool,
    /// The triggers of its bugs that are not closed, the one that explained a finding last first.
    suspects: Vec<Vec<String>>,
}

impl Default for Seen {
    fn default() -> Self {
        Self {
            count: 0,
            smallest: usize::MAX,
            wants_inputs: true,
            is_vague: false,
            suspects: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Novelty {
    NoFinding,
    New,
    Known,
}

/// How soon what is unsent should be on disk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    /// It has counts, and generated findings of provisional signatures that were sent before.
    Low,
    Inputs,
    /// It has a signature that this worker never sent.
    First,
}

impl PendingResults {
    pub(crate) fn open<'a>(&'a self, build: &'a Build) -> LockedRecord<'a> {
        let mut records = self.0.lock().unwrap();
        records.entry(build.subject.clone()).or_default();
        LockedRecord { records, build }
    }

    pub(crate) fn set_steering(&self, build: &Build, steering: serde_json::Value) {
        self.open(build).tally().steering = Some(steering);
    }

    /// Notes what the service says of a signature.
    pub(crate) fn learn(&self, known: Known) {
        let mut records = self.0.lock().unwrap();
        if let Some(record) = records.get_mut(&known.subject) {
            let seen = record.signatures.entry(known.signature).or_default();
            seen.smallest = seen.smallest.min(known.smallest as usize);
            seen.wants_inputs = known.wants_inputs;
            seen.suspects.retain(|trigger| *trigger != known.trigger);
            seen.suspects.extend(known.suspect.then_some(known.trigger));
        }
    }

    pub(crate) fn suspects(&self, subject: &str, signature: &str) -> Vec<Vec<String>> {
        let records = self.0.lock().unwrap();
        let seen = records
            .get(subject)
            .and_then(|record| record.signatures.get(signature));
        seen.map(|seen| seen.suspects.clone()).unwrap_or_default()
    }

    /// Whether this worker has had so many findings of a signature that it holds only a few against the
    /// bug's cure, and the next is not among those.
    pub(crate) fn is_spared_its_test(&self, subject: &str, signature: &str) -> bool {
        let records = self.0.lock().unwrap();
        let seen = records
            .get(subject)
            .and_then(|record| record.signatures.get(signature));
        seen.is_some_and(|it| {
            it.suspects.len() == 1
                && it.count > ALL_TESTED
                && !it.count.is_multiple_of(ONE_TESTED_IN)
        })
    }

    /// The subjects for which placing has had its share of the time.
    pub(crate) fn done_with_placing(&self) -> Vec<String> {
        let records = self.0.lock().unwrap();
        let done = records
            .iter()
            .filter(|(_, it)| it.placing > it.fuzzing.mul_f32(PLACING_SHARE));
        done.map(|(subject, _)| subject.clone()).collect()
    }

    /// The signatures whose findings tell the service nothing new.
    pub(crate) fn exhausted_signatures(&self) -> Vec<String> {
        let records = self.0.lock().unwrap();
        let signatures = records.values().flat_map(|record| &record.signatures);
        signatures
            .filter(|(_, seen)| seen.count > 0 && !seen.is_vague)
            .map(|(signature, _)| signature.clone())
            .collect()
    }

    pub(crate) fn totals(&self) -> BTreeMap<String, Totals> {
        let records = self.0.lock().unwrap();
        records
            .iter()
            .map(|(subject, record)| (subject.clone(), record.totals.clone()))
            .collect()
    }

    pub(crate) fn take_hits(&self) -> Hits {
        let mut all = Hits::default();
        for record in self.0.lock().unwrap().values_mut() {
            let hits = take(&mut record.hits);
            all.corpus.extend(hits.corpus);
            all.shared.extend(hits.shared);
            all.new_ground.extend(hits.new_ground);
        }
        // The jobs finish them in any order.
        all.corpus
            .sort_by(|one, other| one.origin.cmp(&other.origin));
        all
    }

    pub(crate) fn urgency(&self) -> Urgency {
        let of_record = |record: &SubjectRecord| {
            let mut findings = record.unsent.iter().flat_map(|tally| &tally.findings);
            match (record.has_first, findings.any(|it| it.resembles.is_none())) {
                (true, _) => Urgency::First,
                (false, true) => Urgency::Inputs,
                (false, false) => Urgency::Low,
            }
        };
        self.0
            .lock()
            .unwrap()
            .values()
            .map(of_record)
            .max()
            .unwrap_or(Urgency::Low)
    }

    /// Takes all that is unsent.
    pub(crate) fn take(&self) -> Vec<Tally> {
        let mut records = self.0.lock().unwrap();
        records
            .values_mut()
            .for_each(|record| record.has_first = false);
        records
            .values_mut()
            .flat_map(|record| take(&mut record.unsent))
            .collect()
    }
}

impl LockedRecord<'_> {
    fn record(&mut self) -> &mut SubjectRecord {
        self.records
            .get_mut(&self.build.subject)
            .expect("opening it made the record")
    }

    fn tally(&mut self) -> &mut Tally {
        let build = self.build;
        tally_of(&mut self.record().unsent, build)
    }

    pub(crate) fn add_fuzzing_time(&mut self, time: Duration) {
        self.record().fuzzing += time;
    }

    pub(crate) fn add_placing_time(&mut self, time: Duration) {
        self.record().placing += time;
    }

    pub(crate) fn add_opcodes(&mut self, opcodes: Vec<u16>) {
        self.record().opcodes.extend(opcodes);
        let covered = self.record().opcodes.len() as u32;
        self.set_coverage(covered);
    }

    pub(crate) fn add_constructs(&mut self, constructs: Vec<String>, verdict: &Verdict) {
        for (construct, is_accepted) in constructs
            .into_iter()
            .zip(is_accepted(verdict).into_iter().cycle())
        {
            let support = self.tally().support.entry(construct).or_default();
            support.accepted += u32::from(is_accepted);
            support.refused += u32::from(!is_accepted);
        }
    }

    pub(crate) fn set_coverage(&mut self, covered: u32) {
        let tally = self.tally();
        tally.coverage = tally.coverage.max(Some(covered));
    }

    pub(crate) fn count(&mut self, kind: VerdictKind, executions: u64) {
        *self.record().totals.verdicts.entry(kind).or_default() += executions;
        *self.tally().verdicts.entry(kind).or_default() += executions;
    }

    /// Notes what became of one of the user's own files. The caller also [adds](Self::add) it.
    pub(crate) fn add_corpus_module(
        &mut self,
        file: &str,
        input: Option<&Input>,
        verdict: &Verdict,
    ) {
        let subject = self.build.subject.clone();
        let record = self.record();
        record.totals.corpus += 1;
        let hit = input.filter(|_| verdict.is_finding()).map(|input| Hit {
            subject,
            origin: file.to_owned(),
            input: input.clone(),
            verdict: verdict.clone(),
        });
        record.hits.corpus.extend(hit);
    }

    /// Counts a finding that is no regression. The service hears only of its kind.
    fn add_excused(&mut self, excused: Excused, input: Option<Input>, origin: &dyn Display) {
        let Excused { excuse, finding } = excused;
        self.count(finding.kind, 1);
        let subject = self.build.subject.clone();
        let record = self.record();
        record.totals.note(&finding);
        let signature = finding.signature.clone();
        match (excuse, input) {
            (Excuse::NewGround, Some(input)) => {
                let known = &mut record.hits.new_ground;
                if known
                    .get(&signature)
                    .is_none_or(|it| input.size() < it.input.size())
                {
                    let hit = Hit {
                        subject,
                        origin: origin.to_string(),
                        input,
                        verdict: finding,
                    };
                    known.insert(signature, hit);
                }
            }
            _ => *record.hits.shared.entry(signature).or_default() += 1,
        }
    }

    /// Keeps a finding in sight that never happened again. It is not an execution of its own.
    pub(crate) fn add_unconfirmed(&mut self, verdict: Verdict, input: Input, origin: &dyn Display) {
        let known = &mut self.record().totals.unconfirmed;
        let mut what = format!("{}: {}", verdict.kind, verdict.summary);
        if known.len() >= UNCONFIRMED_KINDS && !known.contains_key(&what) {
            what = "others".to_owned();
        }
        let count = known.entry(what).or_default();
        *count += 1;
        if *count <= FIRST_SAMPLES || count.is_power_of_two() {
            let finding = Finding::unconfirmed(input, verdict.into(), origin.to_string());
            self.tally().findings.push(finding);
        }
    }

    /// Counts one execution. A finding comes with its input.
    pub(crate) fn add(
        &mut self,
        verdict: Verdict,
        failed: Option<(Input, Likeness)>,
        origin: &dyn Display,
    ) -> Novelty {
        if let Some(excused) = verdict.excused {
            self.add_excused(*excused, failed.map(|it| it.0), origin);
            return Novelty::Known;
        }
        self.count(verdict.kind, 1);
        let build = self.build;
        let record = self.record();
        record.totals.note(&verdict);
        let Some((input, likeness)) = failed else {
            return Novelty::NoFinding;
        };

        let tally = tally_of(&mut record.unsent, build);
        let signature = verdict.signature.clone();
        let seen = record.signatures.entry(signature.clone()).or_default();
        let novelty = match seen.smallest {
            usize::MAX => Novelty::New,
            _ => Novelty::Known,
        };
        seen.count += 1;
        seen.is_vague = verdict.provisional && verdict.is_vague();
        // The first always goes, so that a batch can be understood by whichever service gets it.
        let is_first = seen.count == 1;
        record.has_first |= is_first;
        let resembles = match likeness {
            Likeness::NotNeeded => None,
            Likeness::Like(resemblance) => Some(resemblance),
            Likeness::Cured(trigger) if is_first => Some(Resemblance {
                trigger,
                percent: 100,
            }),
            Likeness::Cured(trigger) => {
                seen.suspects.sort_by_key(|suspect| *suspect != trigger);
                repeat(tally, signature, Some(trigger), true);
                return novelty;
            }
        };
        let is_sample = seen.count <= FIRST_SAMPLES || seen.count.is_power_of_two();
        if is_first
            || verdict.provisional
            || resembles.is_some()
            || input.size() < seen.smallest
            || seen.wants_inputs && is_sample
        {
            seen.smallest = seen.smallest.min(input.size());
            let finding = Finding::new(input, verdict.into(), origin.to_string());
            match resembles {
                None => tally.findings.push(finding),
                Some(_) => add_unexplained(
                    tally,
                    Finding {
                        resembles,
                        ..finding
                    },
                ),
            }
        } else {
            repeat(tally, signature, None, false);
        }
        novelty
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use spvtrip_protocol::Blob;

    fn build() -> Build {
        let (subject, version, fingerprint) = ("tool".into(), "1".into(), "a".into());
        Build {
            subject,
            version,
            fingerprint,
            built: jiff::Timestamp::UNIX_EPOCH,
            configured: None,
        }
    }

    fn add(pending: &PendingResults, signature: &str, size: usize) -> Novelty {
        let mut verdict =
            Verdict::from_log("tool", VerdictKind::RejectsValid, "read", "no".to_owned());
        (verdict.signature, verdict.provisional) = (signature.into(), false);
        pending.open(&build()).add(
            verdict,
            Some((Input::Bytes(Blob(vec![0; size])), Likeness::NotNeeded)),
            &"a test",
        )
    }

    #[test]
    fn every_finding_is_counted_and_the_smallest_is_among_the_few_that_are_sent() {
        let pending = PendingResults::default();
        assert_eq!(add(&pending, "a", 100), Novelty::New);
        for index in 1..1000 {
            assert_eq!(
                add(&pending, "a", if index == 700 { 8 } else { 100 }),
                Novelty::Known
            );
        }
        let tally = &pending.take()[0];
        assert_eq!(tally.findings.len() + tally.repeats[0].count as usize, 1000);
        assert!(
            tally.findings.len() < 20,
            "{} inputs were sent",
            tally.findings.len()
        );
        assert!(
            tally
                .findings
                .iter()
                .any(|finding| finding.input.size() == 8)
        );
        assert_eq!(pending.take(), []);
    }

    #[test]
    fn of_a_flood_the_findings_least_like_known_bugs_are_sent_and_the_others_counted() {
        let pending = PendingResults::default();
        let verdict = Verdict::from_log("tool", VerdictKind::Hang, "read", String::new());
        let like = |percent| {
            Likeness::Like(Resemblance {
                trigger: vec!["loop".into()],
                percent,
            })
        };
        let cured = vec![Likeness::Cured(vec!["OpUDiv".into()]); 50];
        for likeness in (1..=100)
            .rev()
            .map(like)
            .chain(cured)
            .chain(vec![Likeness::NotNeeded; 30])
        {
            let failed = Some((Input::Bytes(Blob::default()), likeness));
            pending
                .open(&build())
                .add(verdict.clone(), failed, &"a test");
        }
        let Tally {
            findings, repeats, ..
        } = pending.take().remove(0);
        let mut sent: Vec<_> = findings
            .iter()
            .map(|it| it.resembles.as_ref().map(|it| it.percent))
            .collect();
        sent.sort();
        assert_eq!(
            sent,
            [vec![None; 30], (1..=16).map(Some).collect()].concat()
        );
        assert_eq!(
            Vec::from_iter(repeats.iter().map(|it| (it.cured, it.count))),
            [(false, 84), (true, 50)]
        );
    }
}
