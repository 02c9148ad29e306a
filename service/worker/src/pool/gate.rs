//! The end of a run that is a gate. It cannot say "no bugs" while findings wait to be placed or a
//! build waits to be replayed, so it does those tasks first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::{Offer, ServiceError, Sighting, TaskResult};

use super::WorkerPool;
use crate::backoff::retry;
use crate::{Gate, Watcher};

use crate::stop::Stop;

/// The least time that the tasks get. They otherwise get as long as shrinking one finding may take.
const LEAST_TIME: Duration = Duration::from_secs(90);
/// How long further findings are placed once there is a regression to show.
const PLACING_TIME: Duration = Duration::from_secs(10);
/// How long the service may be away.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(500);

impl WorkerPool<'_> {
    /// Says whether a bug fails the gate, or nothing that waits could make one do so.
    pub(super) fn await_decision(&self, watcher: &mut dyn Watcher) -> Result<bool> {
        let Some((gate, link)) = self
            .plan
            .gate
            .zip(self.link)
            .filter(|_| !self.signal.is_raised())
        else {
            return Ok(false);
        };
        let _ = self.outbox.collect(None);
        if link.uploader.deliver_all(self.signal)?.is_some() {
            return Ok(false);
        }
        let (runner, service) = (&link.runner, link.runner.service);
        let offer = || Offer {
            only_deciding: matches!(gate, Gate::AnyBug(_)),
            ..runner.offer()
        };
        // The service learns from an offer which builds this worker has, and a short run may have made none.
        match retry(PATIENCE, || service.lease(&offer())) {
            Ok(Some(lease)) => _ = service.finish(lease.id, &TaskResult::Released(None)),
            Ok(None) => {}
            Err(_) => return Ok(false),
        }
        let start = Instant::now();
        let is_decided = || -> Result<bool, ServiceError> {
            let sightings = retry(PATIENCE, || service.sightings(&self.plan.worker))?;
            // Until it is diagnosed, a refusal may be a gap.
            let is_certain = |it: &&Sighting| {
                it.bug.verdict != VerdictKind::RejectsValid || it.bug.instructions.is_some()
            };
            Ok(match gate {
                Gate::AnyBug(fails) => {
                    sightings.undecided == 0 || sightings.bugs.iter().filter(is_certain).any(fails)
                }
                Gate::Reduced => {
                    let is_reduced = |it: &Sighting| it.bug.instructions.is_some();
                    let has_enough = start.elapsed() > PLACING_TIME
                        && sightings
                            .bugs
                            .iter()
                            .any(|it| it.new && it.bug.flaky.is_none())
                        && sightings.bugs.iter().all(is_reduced);
                    has_enough || sightings.undecided == 0 && sightings.unfinished_tasks == 0
                }
            })
        };

        let decided = AtomicBool::new(false);
        let job = |_, stop: &Stop| {
            let mut child = self.plan.local.child(stop);
            while !stop.is_raised() {
                let answer = is_decided();
                if !matches!(answer, Ok(false)) {
                    decided.fetch_or(answer.is_ok(), Ordering::Relaxed);
                    stop.raise();
                } else if let Some(lease) = runner.lease_for(&offer()) {
                    self.work_on(lease, &mut child, stop);
                } else {
                    stop.wait(POLL);
                    self.plan.local.recheck_if_due(&mut child, stop);
                }
            }
            Ok(())
        };
        let time = self.plan.shrink_time.max(LEAST_TIME);
        self.run_jobs(watcher, &job, &|| start.elapsed() > time)?;
        Ok(decided.into_inner())
    }
}
