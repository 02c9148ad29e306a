//! Cuts pending results into batches, and puts them in the spool. While the spool cannot be written
//! they stay in memory.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::Mutex;

use anyhow::Result;
use jiff::Timestamp;
use spvtrip_protocol::{
    Batch, Build, Ending, GATHERED_BYTES, MAX_BATCH_ENTRIES, Outcome, Tally, Worker,
};

use crate::pending::PendingResults;
use crate::spool::Spool;
use crate::tallies::tally_of;

pub(crate) struct Outbox<'a> {
    pub pending: &'a PendingResults,
    pub spool: &'a Spool,
    pub worker: &'a Worker,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sequence: u32,
    unspooled: VecDeque<Batch>,
    has_warned: bool,
}

impl<'a> Outbox<'a> {
    pub(crate) fn new(pending: &'a PendingResults, spool: &'a Spool, worker: &'a Worker) -> Self {
        Self {
            pending,
            spool,
            worker,
            state: Mutex::default(),
        }
    }

    /// Moves the pending results to the spool. If that fails, nothing is lost, and the log says so.
    pub(crate) fn collect(&self, mut ending: Option<Ending>) -> Result<()> {
        let state = &mut *self.state.lock().unwrap();
        // Results that stay pending are added up, and so take less room than batches do.
        if ending.is_none() {
            self.write(state)?;
        }
        let mut batches = cut(self.pending.take()).into_iter().peekable();
        while let Some(tallies) = batches.next() {
            let ending = ending.take_if(|_| batches.peek().is_none());
            let (worker, sequence, at) = (self.worker.clone(), state.sequence, Timestamp::now());
            state.unspooled.push_back(Batch {
                worker,
                sequence,
                at,
                tallies,
                ending,
            });
            state.sequence += 1;
        }
        self.write(state)
    }

    /// Tries again to spool what is in memory.
    pub(crate) fn flush(&self) -> Result<()> {
        self.write(&mut self.state.lock().unwrap())
    }

    fn write(&self, state: &mut State) -> Result<()> {
        while let Some(batch) = state.unspooled.front() {
            if let Err(error) = self.spool.put(batch) {
                if !std::mem::replace(&mut state.has_warned, true) {
                    tracing::warn!("{error:#}; results stay in memory meanwhile");
                }
                return Err(error);
            }
            state.unspooled.pop_front();
            state.has_warned = false;
        }
        Ok(())
    }

    /// How many batches there have been.
    pub(crate) fn made(&self) -> u32 {
        self.state.lock().unwrap().sequence
    }

    /// The batches that the spool has not taken.
    pub(crate) fn unspooled(&self) -> Vec<Batch> {
        self.state.lock().unwrap().unspooled.clone().into()
    }

    /// Drops a batch from memory, since the service has it.
    pub(crate) fn forget(&self, sequence: u32) {
        self.state
            .lock()
            .unwrap()
            .unspooled
            .retain(|batch| batch.sequence != sequence);
    }
}

/// The tallies of one batch or more, each within the limits.
fn cut(tallies: Vec<Tally>) -> Vec<Vec<Tally>> {
    let mut batches = Batches::default();
    for mut tally in tallies {
        let (findings, repeats) = (take(&mut tally.findings), take(&mut tally.repeats));
        let build = tally.build.clone();
        batches.current.push(tally);
        for finding in findings {
            let Outcome { output, log, .. } = &finding.outcome;
            let bytes =
                finding.input.size() + output.as_ref().map_or(0, |it| it.0.len()) + log.len();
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
        if self.entries == MAX_BATCH_ENTRIES
            || self.entries > 0 && self.bytes + bytes > GATHERED_BYTES
        {
            self.full.push(take(&mut self.current));
            (self.entries, self.bytes) = (0, 0);
        }
        self.entries += 1;
        self.bytes += bytes;
        tally_of(&mut self.current, build)
    }
}

#[cfg(test)]
mod tests {
    use spvtrip_oracle::Verdict;
    use spvtrip_protocol::{Blob, Finding, Input};

    use super::*;

    #[test]
    fn too_much_for_one_batch_goes_into_several() {
        let (subject, version, fingerprint) = ("tool".into(), "1".into(), "a".into());
        let build = Build {
            subject,
            version,
            fingerprint,
            built: Timestamp::UNIX_EPOCH,
            configured: None,
        };
        for (findings, size) in [(2500, 4), (12, 200_000)] {
            let finding = Finding::new(
                Input::Bytes(Blob(vec![0; size])),
                Verdict::pass("").into(),
                String::new(),
            );
            let mut tallies = Vec::new();
            tally_of(&mut tallies, &build).findings = vec![finding; findings];
            let batches = cut(tallies);
            let counts: Vec<_> = batches
                .iter()
                .map(|batch| batch[0].findings.len())
                .collect();
            assert_eq!(counts.iter().sum::<usize>(), findings);
            assert!(
                counts.iter().all(|&count| count <= MAX_BATCH_ENTRIES),
                "{counts:?}"
            );
            assert!(
                batches
                    .iter()
                    .all(|batch| serde_json::to_vec(batch).unwrap().len() < 1 << 20)
            );
        }
    }
}
