//! A pool of jobs, one thread each. The calling thread uploads their results.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use spvtrip_oracle::{FuzzTarget, VerdictKind};
use spvtrip_protocol::{Ending, Lease, Service, ServiceError};

use crate::child::Child;
use crate::corpus::{self, Corpus};
use crate::driver::Driver;
use crate::guided::Guided;
use crate::pending::PendingResults;
use crate::recipe::Seeds;
use crate::stop::{Stop, Stopped};
use crate::subjects::Program;
use crate::tasks::TaskRunner;
use crate::uploader::Uploader;
use crate::{FuzzPlan, Report, Watcher};

const TICK: Duration = Duration::from_millis(100);
/// How long a job stays with one fuzz target before it turns to the next, or starts it afresh.
const ROUND: Duration = Duration::from_secs(60);
/// After the time is up, tasks get this share of it again, to finish shrinking what was found last.
const GRACE_SHARE: u32 = 6;
const GRACE_LIMITS: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(30));
/// How long the last batch is offered to a service that is away.
const PATIENCE: Duration = Duration::from_secs(5);

/// The fuzz targets whose corpora stand for valid modules.
const COVERING: [FuzzTarget; 6] = [
    FuzzTarget::Roundtrip,
    FuzzTarget::Validate,
    FuzzTarget::Rspirv,
    FuzzTarget::Spirt,
    FuzzTarget::Naga,
    FuzzTarget::SpirvOpt,
];

struct WorkerPool<'a> {
    plan: &'a FuzzPlan,
    service: Option<&'a dyn Service>,
    stop: &'a Stop,
    started: Instant,
    pending: &'a PendingResults,
    seeds: &'a Seeds,
    driver: Driver<'a>,
    guided: Vec<Guided<'a>>,
    runner: Option<TaskRunner<'a>>,
    uploader: Mutex<Uploader<'a>>,
    at_tasks: AtomicUsize,
}

/// Fuzzes until the time is up or `stop` is raised. Without a service, results stay in the spool.
pub fn fuzz(
    plan: &FuzzPlan,
    service: Option<&dyn Service>,
    stop: &Stop,
    watcher: &mut dyn Watcher,
) -> Result<Report> {
    let FuzzPlan { worker, local, .. } = plan;
    let (pending, seeds) = (
        &PendingResults::default(),
        &Seeds::new(worker.seed, worker.shard),
    );
    // An empty first batch shows the worker on the dashboard, and a wrong token at once.
    let mut uploader = Uploader::new(service, pending, &plan.spool, worker);
    local
        .all()
        .for_each(|tested| drop(pending.open(&tested.build())));
    uploader.collect(None)?;
    uploader.deliver()?;

    let subjects = plan.subjects.iter().filter_map(|name| local.get(name).ok());
    let mut guided = Vec::new();
    for tested in plan.targets.iter().filter_map(|name| local.target(name)) {
        if let Program::Target(target) = &tested.program {
            let corpus = Corpus::new(&target.name)?;
            plan.target_seeds
                .iter()
                .try_for_each(|seed| corpus.add(seed))?;
            guided.push(Guided {
                local,
                pending,
                tested,
                target,
                corpus,
            });
        }
    }
    let name = format!("{}, shard {}", worker.host, worker.shard);
    let reachable = service.filter(|_| uploader.has_contact());
    let pool = WorkerPool {
        plan,
        service,
        stop,
        started: Instant::now(),
        pending,
        seeds,
        driver: Driver::new(subjects, &plan.inputs, seeds, reachable),
        guided,
        runner: service.map(|service| TaskRunner {
            service,
            local,
            pending,
            worker: name,
            pause: plan.pace.leases,
            shrink_time: plan.shrink_time,
            next_call: Default::default(),
        }),
        uploader: Mutex::new(uploader),
        at_tasks: AtomicUsize::new(0),
    };
    let failure = pool.work(watcher).err();
    pool.finish(failure, watcher)
}

impl WorkerPool<'_> {
    fn work(&self, watcher: &mut dyn Watcher) -> Result<()> {
        let mut cursors = vec![0; COVERING.len()];
        self.exchange_corpora(&mut cursors);
        std::thread::scope(|scope| {
            let job = |index| move || self.job(index).inspect_err(|_| self.stop.raise());
            let jobs: Vec<_> = (0..self.plan.worker.jobs as usize)
                .map(|index| scope.spawn(job(index)))
                .collect();
            let supervised = self.supervise(watcher, &mut cursors, || {
                jobs.iter().all(|job| job.is_finished())
            });
            self.stop.raise();
            let ended = jobs.into_iter().map(|job| {
                job.join()
                    .unwrap_or_else(|_| Err(anyhow!("a job panicked; this is a bug in spvtrip")))
            });
            let failures = ended.chain([supervised]).filter_map(Result::err);
            let failures: Vec<_> = failures.filter(|error| !error.is::<Stopped>()).collect();
            failures.into_iter().next().map_or(Ok(()), Err)
        })
    }

    fn supervise(
        &self,
        watcher: &mut dyn Watcher,
        cursors: &mut [i64],
        done: impl Fn() -> bool,
    ) -> Result<()> {
        let pace = self.plan.pace;
        let (least, most) = GRACE_LIMITS;
        let with_grace =
            |time: Duration| time.saturating_add((time / GRACE_SHARE).clamp(least, most));
        let last_moment = self.plan.time.map(with_grace);
        // A subject that is slower than the whole run still gets through its first module.
        let is_too_late = || {
            last_moment.is_some_and(|last| self.started.elapsed() > last)
                && self.executions(|_| true) > 0
        };
        let (mut collected, mut exchanged) = (Instant::now(), Instant::now());
        while !self.stop.wait(TICK) && !done() && !is_too_late() {
            if exchanged.elapsed() > pace.corpus {
                exchanged = Instant::now();
                self.driver.save_steering(self.pending);
                self.exchange_corpora(cursors);
            }
            let mut uploader = self.uploader.lock().unwrap();
            let urgent = uploader.has_contact() && self.pending.has_findings();
            let due = collected.elapsed() > if urgent { pace.findings } else { pace.counts };
            if due {
                collected = Instant::now();
                uploader.collect(None)?;
            }
            if uploader.deliver()?
                && due
                && urgent
                && let Some(runner) = &self.runner
            {
                runner.expect_task();
            }
            uploader.tell_news(watcher);
            drop(uploader);
            watcher.progress(
                &self.pending.totals(),
                self.at_tasks.load(Ordering::Relaxed),
            );
        }
        Ok(())
    }

    fn finish(
        &self,
        mut failure: Option<anyhow::Error>,
        watcher: &mut dyn Watcher,
    ) -> Result<Report> {
        let (took, totals) = (self.started.elapsed(), self.pending.totals());
        if self.executions(|kind| kind != VerdictKind::Unjudged) == 0 {
            failure.get_or_insert_with(|| anyhow!("nothing was executed"));
        }
        self.driver.save_steering(self.pending);
        let mut uploader = self.uploader.lock().unwrap();
        uploader.collect(Some(failure.as_ref().map_or(Ending::Finished, |error| {
            Ending::Failed(format!("{error:#}"))
        })))?;
        let delivered = uploader.deliver_all(PATIENCE).unwrap_or_else(|error| {
            failure.get_or_insert(error);
            false
        });
        uploader.tell_news(watcher);
        drop(uploader);
        self.exchange_corpora(&mut []);
        Ok(Report {
            totals,
            took,
            delivered,
            failure,
        })
    }

    /// Brings each fuzz target's corpus in step, and fetches what coverage found for the driver, from
    /// `cursors` on. What fails now is made up for the next time.
    fn exchange_corpora(&self, cursors: &mut [i64]) {
        let has_contact = self.uploader.lock().unwrap().has_contact();
        let Some(service) = self.service.filter(|_| has_contact) else {
            return;
        };
        let mut exchange = || -> Result<()> {
            for guided in &self.guided {
                guided.corpus.exchange(service)?;
            }
            let covering = COVERING.iter().filter(|_| self.driver.wants_covered());
            for (target, cursor) in covering.zip(&mut *cursors) {
                corpus::pull(service, &target.to_string(), cursor, |input| {
                    if let Some(case) = target.case(&input.0) {
                        self.driver
                            .add_covered((format!("the corpus of the fuzz target {target}"), case));
                    }
                })?;
            }
            Ok(())
        };
        if let Err(error) = exchange()
            && !matches!(error.downcast_ref(), Some(ServiceError::Unavailable { .. }))
        {
            tracing::warn!("cannot share the corpus: {error:#}");
        }
    }

    fn executions(&self, which: fn(VerdictKind) -> bool) -> u64 {
        let totals = self.pending.totals();
        totals.values().map(|totals| totals.count(which)).sum()
    }

    fn time_left(&self) -> Duration {
        let time = self.plan.time.unwrap_or(Duration::MAX);
        time.saturating_sub(self.started.elapsed())
    }

    fn is_over(&self) -> bool {
        self.stop.is_raised() || self.time_left().is_zero()
    }

    fn job(&self, index: usize) -> Result<()> {
        let Self { plan, stop, .. } = *self;
        let mut child = Child::new(&plan.local.setup, stop);
        if index == 0
            && plan.worker.shard == 0
            && let Some(service) = self.service
        {
            // One job of a run prunes, and not for more than half of its time.
            let mut enough = || self.is_over() || self.time_left() < self.started.elapsed();
            let prune = |guided: &Guided<'_>| guided.prune(service, &mut enough);
            if let Err(error) = self.guided.iter().try_for_each(prune) {
                tracing::warn!("cannot prune the corpus: {error:#}");
            }
        }
        // A backlog of tasks must not use up a short run before it has executed anything.
        let mut lease = None;
        let mut fuzzed = false;
        let must_start = plan.time != Some(Duration::ZERO);
        while !self.is_over() || must_start && !fuzzed && !stop.is_raised() {
            plan.local.recheck_if_due(&mut child, stop);
            if fuzzed && let Some(lease) = lease.take().or_else(|| self.lease()) {
                self.work_on(lease, &mut child);
                continue;
            }
            match self.guided.get(self.assignment(index)) {
                None => self.driver.turn(&mut child, self.pending)?,
                Some(guided) => {
                    let (assignment, start) = (self.assignment(index), Instant::now());
                    let mut enough = || {
                        // A start costs a pass over the corpus, so a process is not ended right after.
                        lease = (start.elapsed() > ROUND / 20)
                            .then(|| self.lease())
                            .flatten();
                        lease.is_some() || self.is_over() || self.assignment(index) != assignment
                    };
                    let time = self.time_left().min(5 * ROUND);
                    guided.round(self.seeds.next(), time, &mut child, stop, &mut enough)?;
                }
            }
            fuzzed = true;
        }

        let mut uploader = self.uploader.lock().unwrap();
        let settled =
            !stop.is_raised() && uploader.collect(None).and_then(|()| uploader.deliver())?;
        drop(uploader);
        let runner = self.runner.as_ref().filter(|_| settled);
        let next = || runner.filter(|_| !stop.is_raised())?.lease_now();
        while let Some(lease) = lease.take().or_else(next) {
            self.work_on(lease, &mut child);
        }
        Ok(())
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
        self.runner.as_ref()?.lease()
    }

    fn work_on(&self, lease: Lease, child: &mut Child) {
        if let Some(runner) = &self.runner {
            self.at_tasks.fetch_add(1, Ordering::Relaxed);
            runner.work_on(lease, child, self.stop);
            self.at_tasks.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
