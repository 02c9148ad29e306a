//! One job: it does the service's tasks first, and fuzzes when there are none.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use spvtrip_protocol::Lease;

use super::WorkerPool;
use crate::child::Child;
use crate::guided::Guided;
use crate::patience::{BRIEF, LONG, persist};
use crate::stop::Stop;

/// How long a job stays with one fuzz target before it turns to the next, or starts it afresh.
const ROUND: Duration = Duration::from_secs(60);

impl WorkerPool<'_> {
    pub(super) fn job(&self, index: usize, stop: &Stop) -> Result<()> {
        let (plan, child) = (self.plan, &mut self.plan.local.child(stop));
        let is_over = || stop.is_raised() || self.time_left().is_zero();
        if index == 0 {
            self.sift_corpora(child, stop);
        }

        // A backlog of tasks must not use up a short run before it has executed anything.
        let (mut lease, mut fuzzed) = (None, false);
        let must_start = plan.time != Some(Duration::ZERO);
        while !is_over() || must_start && !fuzzed && !stop.is_raised() {
            plan.local.recheck_if_due(child, stop);
            if fuzzed && let Some(lease) = lease.take().or_else(|| self.lease()) {
                self.work_on(lease, child, stop);
                continue;
            }
            let (assignment, patience) =
                (self.assignment(index), LONG.min(self.time_left()) + BRIEF);
            match self.guided.get(assignment) {
                None => self
                    .driver
                    .turn(patience, child, self.outbox.pending, stop)?,
                Some(guided) => {
                    let start = Instant::now();
                    let mut enough = || {
                        // A start costs a pass over the corpus, so a process is not ended right after.
                        if lease.is_none() && start.elapsed() > ROUND / 20 {
                            lease = self.lease();
                        }
                        lease.is_some() || is_over() || self.assignment(index) != assignment
                    };
                    let time = self.time_left().min(5 * ROUND);
                    persist(patience, stop, || {
                        guided.round(self.seeds.next(), time, child, stop, &mut enough)
                    })?;
                }
            }
            fuzzed = true;
        }

        let _ = self.outbox.collect(None);
        let link = self
            .contact()
            .filter(|link| !stop.is_raised() && link.uploader.deliver().unwrap_or(false));
        let next = || {
            let runner = &link.filter(|_| !stop.is_raised())?.runner;
            runner.lease_for(&runner.offer())
        };
        while let Some(lease) = lease.take().or_else(next) {
            self.work_on(lease, child, stop);
        }
        Ok(())
    }

    /// One job of a run prunes the shared corpora, and any worker tries the user's own inputs, but
    /// not for more than half of its time.
    fn sift_corpora(&self, child: &mut Child, stop: &Stop) {
        let pruning = self
            .contact()
            .filter(|_| self.plan.worker.shard == 0)
            .map(|link| link.runner.service);
        let has_inputs = |guided: &&Guided<'_>| {
            !self.plan.target_seeds.is_empty()
                || pruning.is_some() && !guided.corpus.shared_digests().is_empty()
        };
        let mut enough = || stop.is_raised() || self.time_left() < self.started.elapsed();
        for guided in self.guided.iter().filter(has_inputs) {
            if let Err(error) = guided.sift(pruning, self.outbox, child, stop, &mut enough)
                && !stop.is_raised()
            {
                tracing::warn!("cannot prune the corpus: {error:#}");
            }
        }
    }

    fn time_left(&self) -> Duration {
        self.plan
            .time
            .unwrap_or(Duration::MAX)
            .saturating_sub(self.started.elapsed())
    }

    /// Which fuzz target a job is on now. One past the last is the driver.
    fn assignment(&self, job: usize) -> usize {
        let assignments = self.guided.len() + usize::from(!self.driver.is_idle());
        if (self.plan.worker.jobs as usize).is_multiple_of(assignments) {
            return job % assignments;
        }
        let round = ROUND.min(self.plan.time.unwrap_or(Duration::MAX) / assignments as u32);
        (job + self.started.elapsed().div_duration_f64(round) as usize) % assignments
    }

    fn lease(&self) -> Option<Lease> {
        self.contact()?.runner.lease()
    }

    pub(super) fn work_on(&self, lease: Lease, child: &mut Child, stop: &Stop) {
        if let Some(link) = self.link {
            self.at_tasks.fetch_add(1, Ordering::Relaxed);
            link.runner.work_on(lease, child, stop);
            link.uploader.news.expect();
            self.at_tasks.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
