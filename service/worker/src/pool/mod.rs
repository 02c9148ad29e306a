//! A pool of jobs, one thread each. The calling thread spools their results, and one more thread
//! delivers them, so that a service that is slow to answer keeps nothing from the disk.

mod corpora;
mod gate;
mod job;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::{Ending, Service, Worker};

use crate::corpus::Corpus;
use crate::driver::Driver;
use crate::guided::Guided;
use crate::likeness::Likeness;
use crate::outbox::Outbox;
use crate::patience::{BRIEF, persist};
use crate::pending::{PendingResults, Urgency};
use crate::recipe::Seeds;
use crate::spool::Spool;
use crate::stop::{Stop, Stopped};
use crate::subjects::{Confirmer, Program};
use crate::tasks::TaskRunner;
use crate::tasks::budget::ShrinkBudget;
use crate::uploader::Uploader;
use crate::{FuzzPlan, Report, Watcher};

const TICK: Duration = Duration::from_millis(100);
/// After the time is up, tasks get this share of it again, to finish shrinking what was found last.
const GRACE_SHARE: u32 = 6;
const GRACE_LIMITS: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(30));
/// How long the start waits for the service's first answer.
const GREETING: Duration = Duration::from_secs(5);
/// How long the end waits for room in the spool.
const SPOOL_PATIENCE: Duration = Duration::from_secs(20);

struct WorkerPool<'a> {
    plan: &'a FuzzPlan,
    /// Raised when the process is asked to end.
    signal: &'a Stop,
    started: Instant,
    seeds: &'a Seeds,
    driver: Driver<'a>,
    guided: Vec<Guided<'a>>,
    outbox: &'a Outbox<'a>,
    link: Option<&'a Link<'a>>,
    at_tasks: AtomicUsize,
}

/// All that needs a service.
struct Link<'a> {
    runner: TaskRunner<'a>,
    uploader: Uploader<'a>,
    /// Why the service will have nothing to do with this worker.
    refusal: Mutex<Option<Error>>,
}

impl Link<'_> {
    /// Delivers until `done`. `greeted` is raised after the first round.
    fn keep_delivering(&self, plan: &FuzzPlan, greeted: &Stop, done: &Stop) {
        loop {
            if let Err(error) = self.uploader.deliver() {
                *self.refusal.lock().unwrap() = Some(error);
                done.raise();
            }
            if self.uploader.has_sent_inputs() {
                self.runner.expect_task();
            }
            greeted.raise();
            if self.uploader.has_contact() && self.uploader.news.is_due(plan.pace) {
                self.uploader.news.fetch(self.runner.service, &plan.worker);
            }
            if done.wait(TICK) {
                return;
            }
        }
    }

    fn check(&self) -> Result<()> {
        self.refusal.lock().unwrap().take().map_or(Ok(()), Err)
    }
}

/// Raises a flag when it is dropped, so that no error or panic leaves a thread waiting.
struct RaiseOnDrop<'a>(&'a Stop);

impl Drop for RaiseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.raise();
    }
}

/// Fuzzes until the time is up or `signal` is raised. Without a service, results stay in the spool.
pub fn fuzz(
    plan: &FuzzPlan,
    service: Option<&dyn Service>,
    signal: &Stop,
    watcher: &mut dyn Watcher,
) -> Result<Report> {
    let FuzzPlan { worker, local, .. } = plan;
    let (pending, seeds) = (
        &PendingResults::default(),
        &Seeds::new(worker.seed, worker.shard),
    );
    let outbox = &Outbox::new(pending, &plan.spool, worker);
    // An empty first batch shows the worker on the dashboard, and a wrong token or spool at once.
    local
        .all()
        .for_each(|tested| drop(pending.open(&tested.build())));
    for hit in &plan.found {
        let (build, failed) = (
            local.get(&hit.subject)?.build(),
            (hit.input.clone(), Likeness::NotNeeded),
        );
        (pending.open(&build)).add(hit.verdict.clone(), Some(failed), &hit.origin);
    }
    outbox
        .collect(None)
        .or_else(|_| persist(BRIEF, signal, || outbox.flush()))?;
    let link = service.map(|service| Link {
        runner: TaskRunner {
            service,
            local,
            pending,
            worker: format!("{}, shard {}", worker.host, worker.shard),
            id: Some(worker.id.clone()),
            pause: plan.pace.leases,
            budget: ShrinkBudget::new(plan.shrink_time, Some(worker.jobs)),
            next_call: Default::default(),
        },
        uploader: Uploader::new(service, outbox),
        refusal: Mutex::default(),
    });

    let (link, greeted, done) = (link.as_ref(), &Stop::default(), &Stop::default());
    thread::scope(|scope| {
        let _done = RaiseOnDrop(done);
        if let Some(link) = link {
            scope.spawn(|| link.keep_delivering(plan, greeted, done));
            greeted.wait(GREETING);
            link.check()?;
        }
        let pool = WorkerPool::new(plan, signal, seeds, outbox, link)?;
        let worked = pool
            .work(watcher)
            .and_then(|()| pool.await_decision(watcher));
        Ok(pool.finish(worked, done, watcher))
    })
}

/// Tells the service of a worker that could not start, or leaves that in the spool for the next one.
pub fn report_failure(
    worker: &Worker,
    error: &Error,
    spool: &Spool,
    service: &dyn Service,
    signal: &Stop,
) -> Result<()> {
    let pending = PendingResults::default();
    let outbox = Outbox::new(&pending, spool, worker);
    let spooled = outbox.collect(Some(Ending::Failed(format!("{error:#}"))));
    match Uploader::new(service, &outbox).deliver_all(signal)? {
        Some(_) => spooled,
        None => Ok(()),
    }
}

impl<'a> WorkerPool<'a> {
    fn new(
        plan: &'a FuzzPlan,
        signal: &'a Stop,
        seeds: &'a Seeds,
        outbox: &'a Outbox<'a>,
        link: Option<&'a Link<'a>>,
    ) -> Result<Self> {
        let (local, pending, mut guided) = (&plan.local, outbox.pending, Vec::new());
        let confirmer = Confirmer {
            local,
            pending,
            signal,
        };
        for tested in plan.targets.iter().filter_map(|name| local.target(name)) {
            if let Program::Target(target) = &tested.program {
                let corpus = Corpus::new(&target.name)?;
                plan.target_seeds
                    .iter()
                    .try_for_each(|seed| corpus.add(seed))?;
                guided.push(Guided {
                    local,
                    pending,
                    confirmer,
                    tested,
                    target,
                    corpus,
                    losses: Default::default(),
                });
            }
        }
        let subjects = plan.subjects.iter().filter_map(|name| local.get(name).ok());
        let reachable = link
            .filter(|link| link.uploader.has_contact())
            .map(|link| link.runner.service);
        let driver = Driver::new(subjects, &plan.inputs, seeds, confirmer, reachable);
        Ok(Self {
            plan,
            signal,
            started: Instant::now(),
            seeds,
            driver,
            guided,
            outbox,
            link,
            at_tasks: 0.into(),
        })
    }

    /// The link to the service, while that answers.
    fn contact(&self) -> Option<&'a Link<'a>> {
        self.link.filter(|link| link.uploader.has_contact())
    }

    fn work(&self, watcher: &mut dyn Watcher) -> Result<()> {
        let (least, most) = GRACE_LIMITS;
        let last_moment = self
            .plan
            .time
            .map(|time| time.saturating_add((time / GRACE_SHARE).clamp(least, most)));
        // A subject that is slower than the whole run still gets through its first module.
        let is_late = || {
            last_moment.is_some_and(|last| self.started.elapsed() > last)
                && self.executions(|_| true) > 0
        };
        let (mut cursors, done) = (corpora::Cursors::default(), &Stop::default());
        self.exchange_corpora(Some(&mut cursors));
        thread::scope(|scope| {
            let _done = RaiseOnDrop(done);
            scope.spawn(|| {
                while !done.wait(self.plan.pace.corpus) {
                    self.driver.save_steering(self.outbox.pending);
                    self.exchange_corpora(Some(&mut cursors));
                }
            });
            self.run_jobs(watcher, &|index, stop| self.job(index, stop), &is_late)
        })
    }

    /// Runs `job` on each thread, and spools the results, until all have ended. They are stopped when
    /// one fails, a signal comes, or it is late.
    fn run_jobs(
        &self,
        watcher: &mut dyn Watcher,
        job: &(dyn Fn(usize, &Stop) -> Result<()> + Sync),
        is_late: &dyn Fn() -> bool,
    ) -> Result<()> {
        let (stop, pace) = (&Stop::default(), self.plan.pace);
        thread::scope(|scope| {
            let _stop = RaiseOnDrop(stop);
            let start = |index| scope.spawn(move || job(index, stop).inspect_err(|_| stop.raise()));
            let jobs: Vec<_> = (0..self.plan.worker.jobs as usize).map(start).collect();
            let (mut collected, mut linked) = (Instant::now(), Ok(()));
            while !jobs.iter().all(|job| job.is_finished()) {
                thread::sleep(TICK);
                linked = linked.and_then(|()| self.link.map_or(Ok(()), Link::check));
                if self.signal.is_raised() || linked.is_err() || is_late() {
                    stop.raise();
                }
                // While the service is away, few batches make a small bundle.
                let urgent = if self.contact().is_some() {
                    Urgency::Inputs
                } else {
                    Urgency::First
                };
                let is_urgent = stop.is_raised() || self.outbox.pending.urgency() >= urgent;
                if collected.elapsed()
                    > if is_urgent {
                        pace.findings
                    } else {
                        pace.counts
                    }
                {
                    collected = Instant::now();
                    let _ = self.outbox.collect(None);
                }
                self.link
                    .iter()
                    .for_each(|link| link.uploader.news.tell(watcher));
                watcher.progress(
                    &self.outbox.pending.totals(),
                    self.at_tasks.load(Ordering::Relaxed),
                );
            }
            let panicked = |_| Err(anyhow!("a job panicked; this is a bug in spvtrip"));
            let ended = jobs
                .into_iter()
                .map(|job| job.join().unwrap_or_else(panicked));
            let failures: Vec<_> = ended.chain([linked]).filter_map(Result::err).collect();
            failures
                .into_iter()
                .find(|error| !error.is::<Stopped>())
                .map_or(Ok(()), Err)
        })
    }

    fn finish(&self, decided: Result<bool>, done: &Stop, watcher: &mut dyn Watcher) -> Report {
        let (took, totals) = (self.started.elapsed(), self.outbox.pending.totals());
        let is_decided = matches!(decided, Ok(true));
        let lost = self
            .guided
            .iter()
            .find_map(|guided| guided.losses.first.lock().unwrap().take());
        let is_idle = self.executions(|kind| kind != VerdictKind::Unjudged) == 0;
        let lost = lost.or_else(|| is_idle.then(|| "nothing was executed".into()));
        let mut failure = decided.err().or(lost.map(Error::msg));

        self.driver.save_steering(self.outbox.pending);
        let ending = failure.as_ref().map_or(Ending::Finished, |error| {
            Ending::Failed(format!("{error:#}"))
        });
        let _ = self.outbox.collect(Some(ending));
        done.raise();
        let mut delivered = false;
        if let Some(link) = self.link {
            match link.uploader.deliver_all(self.signal) {
                Ok(None) => delivered = true,
                Ok(Some(cause)) => {
                    _ = failure
                        .get_or_insert(anyhow!("the service has not taken all results: {cause}"))
                }
                Err(error) => _ = failure.get_or_insert(error),
            }
            if delivered {
                link.uploader
                    .news
                    .fetch(link.runner.service, &self.plan.worker);
            }
            link.uploader.news.tell(watcher);
        }
        if let Err(error) = persist(SPOOL_PATIENCE, &Stop::default(), || self.outbox.flush()) {
            failure = Some(error.context("the last results are lost"));
        }
        self.exchange_corpora(None);
        Report {
            totals,
            hits: self.outbox.pending.take_hits(),
            took,
            delivered,
            is_decided,
            failure,
        }
    }

    fn executions(&self, which: fn(VerdictKind) -> bool) -> u64 {
        let totals = self.outbox.pending.totals();
        totals.values().map(|totals| totals.count(which)).sum()
    }
}
