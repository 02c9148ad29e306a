//! Counts what the jobs did, and keeps the few inputs that the service has a use for
//! until they go into a batch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::mem::take;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use spvtrip_oracle::{Executed, Verdict, VerdictKind};
use spvtrip_protocol::{
    Build, Finding, Input, Known, MAX_BATCH_ENTRIES, MAX_BODY_BYTES, Outcome, Repeat, Tally,
};

/// How many inputs of a signature are sent as a matter of course.
const FIRST_SAMPLES: u64 = 3;
/// Telling provisional findings apart gets at most this share of a subject's fuzzing time.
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
    signatures: HashMap<String, Seen>,
    opcodes: HashSet<u16>,
    fuzzing: Duration,
    placing: Duration,
    /// What no batch has taken yet, for each build that there has been since the last one.
    unsent: Vec<Tally>,
}

/// All that this worker has done with a subject.
#[derive(Clone, Default)]
pub struct Totals {
    pub verdicts: BTreeMap<VerdictKind, u64>,
    /// Modules whose input and output were run and compared.
    pub executed: u64,
    /// Modules that could not be, by the reason.
    pub not_executed: BTreeMap<String, u64>,
}

struct Seen {
    /// This worker's findings.
    count: u64,
    smallest: usize,
    wants_inputs: bool,
    provisional: bool,
}

impl Default for Seen {
    fn default() -> Self {
        Self {
            count: 0,
            smallest: usize::MAX,
            wants_inputs: true,
            provisional: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Novelty {
    NoFinding,
    New,
    Known,
}

impl Totals {
    pub fn count(&self, which: impl Fn(VerdictKind) -> bool) -> u64 {
        self.verdicts
            .iter()
            .filter(|(kind, _)| which(**kind))
            .map(|(_, count)| count)
            .sum()
    }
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
        }
    }

    pub(crate) fn knows(&self, subject: &str, signature: &str) -> bool {
        let records = self.0.lock().unwrap();
        records
            .get(subject)
            .is_some_and(|record| record.signatures.contains_key(signature))
    }

    /// The signatures whose findings tell the service nothing new.
    pub(crate) fn exhausted_signatures(&self) -> Vec<String> {
        let records = self.0.lock().unwrap();
        let signatures = records.values().flat_map(|record| &record.signatures);
        signatures
            .filter(|(_, seen)| seen.count > 0 && !seen.provisional)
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

    pub(crate) fn has_findings(&self) -> bool {
        let records = self.0.lock().unwrap();
        records
            .values()
            .flat_map(|record| &record.unsent)
            .any(|tally| !tally.findings.is_empty())
    }

    /// Takes all that is unsent, as the tallies of one batch or more, each within the service's limits.
    pub(crate) fn cut(&self) -> Vec<Vec<Tally>> {
        let mut records = self.0.lock().unwrap();
        let mut batches = Batches::default();
        for mut tally in records
            .values_mut()
            .flat_map(|record| take(&mut record.unsent))
        {
            let (findings, repeats) = (take(&mut tally.findings), take(&mut tally.repeats));
            let build = tally.build.clone();
            batches.current.push(tally);
            for finding in findings {
                let Outcome { output, log, .. } = &finding.outcome;
                let output = output.as_ref().map_or(0, |output| output.0.len());
                let bytes = finding.input.size() + output + log.len();
                batches.with_room(&build, bytes).findings.push(finding);
            }
            for repeat in repeats {
                batches
                    .with_room(&build, repeat.signature.len())
                    .repeats
                    .push(repeat);
            }
        }
        batches.full.push(batches.current);
        batches.full
    }
}

#[derive(Default)]
struct Batches {
    full: Vec<Vec<Tally>>,
    current: Vec<Tally>,
    entries: usize,
    bytes: usize,
}

impl Batches {
    /// The tally in which there is room for one more entry.
    fn with_room(&mut self, build: &Build, bytes: usize) -> &mut Tally {
        // Base64 and JSON's escapes make the body larger than its contents.
        if self.entries == MAX_BATCH_ENTRIES
            || self.entries > 0 && self.bytes + bytes > MAX_BODY_BYTES / 8
        {
            self.full.push(take(&mut self.current));
            (self.entries, self.bytes) = (0, 0);
        }
        self.entries += 1;
        self.bytes += bytes;
        last_for(&mut self.current, build)
    }
}

fn last_for<'a>(tallies: &'a mut Vec<Tally>, build: &Build) -> &'a mut Tally {
    if tallies.last().is_none_or(|tally| {
        tally.build.fingerprint != build.fingerprint || tally.build.subject != build.subject
    }) {
        tallies.push(Tally {
            build: build.clone(),
            verdicts: BTreeMap::new(),
            coverage: None,
            findings: Vec::new(),
            repeats: Vec::new(),
            steering: None,
        });
    }
    tallies.last_mut().expect("one was just pushed")
}

impl LockedRecord<'_> {
    fn record(&mut self) -> &mut SubjectRecord {
        self.records
            .get_mut(&self.build.subject)
            .expect("opening it made the record")
    }

    fn tally(&mut self) -> &mut Tally {
        let build = self.build;
        last_for(&mut self.record().unsent, build)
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

    pub(crate) fn set_coverage(&mut self, covered: u32) {
        let tally = self.tally();
        tally.coverage = tally.coverage.max(Some(covered));
    }

    pub(crate) fn count(&mut self, kind: VerdictKind, executions: u64) {
        *self.record().totals.verdicts.entry(kind).or_default() += executions;
        *self.tally().verdicts.entry(kind).or_default() += executions;
    }

    /// Counts one execution. A finding comes with its input.
    pub(crate) fn add(
        &mut self,
        verdict: Verdict,
        input: Option<Input>,
        origin: &dyn Display,
    ) -> Novelty {
        self.count(verdict.kind, 1);
        let build = self.build;
        let record = self.record();
        match &verdict.executed {
            Some(Executed::Skipped(reason)) => {
                let skipped = &mut record.totals.not_executed;
                *skipped.entry(reason.clone()).or_default() += 1
            }
            Some(_) => record.totals.executed += 1,
            None => {}
        }
        let Some(input) = input else {
            return Novelty::NoFinding;
        };

        let tally = last_for(&mut record.unsent, build);
        let signature = verdict.signature.clone();
        let seen = record.signatures.entry(signature.clone()).or_default();
        let novelty = match seen.smallest {
            usize::MAX => Novelty::New,
            _ => Novelty::Known,
        };
        seen.count += 1;
        seen.provisional = verdict.provisional;
        let wanted = if verdict.provisional {
            // Any of these may be another bug, but finding out takes a task.
            let mut unsent = tally.findings.iter();
            let waiting = unsent.any(|finding| finding.outcome.signature == signature);
            let affordable = record.placing <= record.fuzzing.mul_f32(PLACING_SHARE);
            seen.count == 1 || affordable && !waiting
        } else {
            // The first always goes, so that a batch can be understood by whichever service gets it.
            let sample = seen.count <= FIRST_SAMPLES || seen.count.is_power_of_two();
            seen.count == 1 || input.size() < seen.smallest || seen.wants_inputs && sample
        };
        if wanted {
            seen.smallest = seen.smallest.min(input.size());
            tally.findings.push(Finding {
                input,
                outcome: verdict.into(),
                origin: origin.to_string(),
            });
        } else if let Some(repeat) = tally
            .repeats
            .iter_mut()
            .find(|it| it.signature == signature)
        {
            repeat.count += 1;
        } else {
            tally.repeats.push(Repeat {
                signature,
                count: 1,
            });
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
        }
    }

    fn add(pending: &PendingResults, signature: &str, size: usize) -> Novelty {
        let mut verdict =
            Verdict::from_log("tool", VerdictKind::RejectsValid, "read", "no".to_owned());
        (verdict.signature, verdict.provisional) = (signature.into(), false);
        pending
            .open(&build())
            .add(verdict, Some(Input::Bytes(Blob(vec![0; size]))), &"a test")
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
        let tally = &pending.cut()[0][0];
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
        assert_eq!(pending.cut(), [[]]);
    }

    #[test]
    fn too_much_for_one_batch_goes_into_several() {
        for (findings, size) in [(2500, 4), (12, MAX_BODY_BYTES / 10)] {
            let pending = PendingResults::default();
            (0..findings).for_each(|index| _ = add(&pending, &index.to_string(), size));
            let batches = pending.cut();
            let counts: Vec<usize> = batches
                .iter()
                .map(|batch| batch.iter().map(|tally| tally.findings.len()).sum())
                .collect();
            assert_eq!(counts.iter().sum::<usize>(), findings);
            assert!(
                counts
                    .iter()
                    .all(|&count| count <= MAX_BATCH_ENTRIES && count * size < MAX_BODY_BYTES / 2),
                "{counts:?}"
            );
        }
    }
}
