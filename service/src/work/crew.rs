//! A crew of jobs, one thread each, and the calling thread that carries their results to the service.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use spvtrip_oracle::{FuzzTarget, VerdictKind};

use super::bench::Program;
use super::corpus::{self, Corpus};
use super::courier::Courier;
use super::driver::Driver;
use super::guided::Guided;
use super::ledger::Ledger;
use super::tasks::Desk;
use super::{Plan, Report, Watcher};
use crate::child::Child;
use crate::protocol::{Ending, Lease, Service, ServiceError};
use crate::recipe::Seeds;
use crate::stop::{Stop, Stopped};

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

struct Crew<'a> {
    plan: &'a Plan,
    service: Option<&'a dyn Service>,
    stop: &'a Stop,
    started: Instant,
    ledger: &'a Ledger,
    seeds: &'a Seeds,
    driver: Driver<'a>,
    guided: Vec<Guided<'a>>,
    desk: Option<Desk<'a>>,
    courier: Mutex<Courier<'a>>,
    at_tasks: AtomicUsize,
}

/// Fuzzes until the time is up or `stop` is raised. Without a service, results stay in the spool.
pub(crate) fn fuzz(
    plan: &Plan,
    service: Option<&dyn Service>,
    stop: &Stop,
    watcher: &mut dyn Watcher,
) -> Result<Report> {
    let Plan { worker, bench, .. } = plan;
    let (ledger, seeds) = (&Ledger::default(), &Seeds::new(worker.seed, worker.shard));
    // An empty first batch shows the worker on the dashboard, and a wrong token at once.
    let mut courier = Courier::new(service, ledger, &plan.spool, worker);
    bench
        .all()
        .for_each(|tested| drop(ledger.open(&tested.build())));
    courier.collect(None)?;
    courier.deliver()?;

    let subjects = plan.subjects.iter().filter_map(|name| bench.get(name).ok());
    let mut guided = Vec::new();
    for tested in plan.targets.iter().filter_map(|name| bench.target(name)) {
        if let Program::Target(target) = &tested.program {
            let corpus = Corpus::new(&target.name)?;
            plan.target_seeds
                .iter()
                .try_for_each(|seed| corpus.add(seed))?;
            guided.push(Guided {
                bench,
                ledger,
                tested,
                target,
                corpus,
            });
        }
    }
    let name = format!("{}, shard {}", worker.host, worker.shard);
    let crew = Crew {
        plan,
        service,
        stop,
        started: Instant::now(),
        ledger,
        seeds,
        driver: Driver::new(
            subjects,
            &plan.diet,
            seeds,
            service.filter(|_| courier.has_contact()),
        ),
        guided,
        desk: service.map(|service| {
            Desk::new(
                service,
                bench,
                ledger,
                name,
                plan.pace.leases,
                plan.shrink_time,
            )
        }),
        courier: Mutex::new(courier),
        at_tasks: AtomicUsize::new(0),
    };
    let failure = crew.work(watcher).err();
    crew.finish(failure, watcher)
}

impl Crew<'_> {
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
        let last_moment = self
            .plan
            .time
            .map(|time| time.saturating_add((time / GRACE_SHARE).clamp(least, most)));
        // A subject that is slower than the whole run still gets through its first module.
        let is_too_late = || {
            last_moment.is_some_and(|last| self.started.elapsed() > last)
                && self.executions(|_| true) > 0
        };
        let (mut collected, mut exchanged) = (Instant::now(), Instant::now());
        while !self.stop.wait(TICK) && !done() && !is_too_late() {
            if exchanged.elapsed() > pace.corpus {
                exchanged = Instant::now();
                self.driver.save_steering(self.ledger);
                self.exchange_corpora(cursors);
            }
            let mut courier = self.courier.lock().unwrap();
            let urgent = courier.has_contact() && self.ledger.has_findings();
            let due = collected.elapsed() > if urgent { pace.findings } else { pace.counts };
            if due {
                collected = Instant::now();
                courier.collect(None)?;
            }
            if courier.deliver()?
                && due
                && urgent
                && let Some(desk) = &self.desk
            {
                desk.expect_task();
            }
            courier
                .take_news()
                .iter()
                .for_each(|sighting| watcher.news(sighting));
            drop(courier);
            watcher.progress(&self.ledger.totals(), self.at_tasks.load(Ordering::Relaxed));
        }
        Ok(())
    }

    fn finish(
        &self,
        mut failure: Option<anyhow::Error>,
        watcher: &mut dyn Watcher,
    ) -> Result<Report> {
        let (took, totals) = (self.started.elapsed(), self.ledger.totals());
        if self.executions(|kind| kind != VerdictKind::Unjudged) == 0 {
            failure.get_or_insert_with(|| anyhow!("nothing was executed"));
        }
        self.driver.save_steering(self.ledger);
        let mut courier = self.courier.lock().unwrap();
        courier.collect(Some(failure.as_ref().map_or(Ending::Finished, |error| {
            Ending::Failed(format!("{error:#}"))
        })))?;
        let delivered = courier.deliver_all(PATIENCE).unwrap_or_else(|error| {
            failure.get_or_insert(error);
            false
        });
        courier
            .take_news()
            .iter()
            .for_each(|sighting| watcher.news(sighting));
        drop(courier);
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
        let Some(service) = self
            .service
            .filter(|_| self.courier.lock().unwrap().has_contact())
        else {
            return;
        };
        let mut exchange = || -> Result<()> {
            self.guided
                .iter()
                .try_for_each(|guided| guided.corpus.exchange(service))?;
            for (target, cursor) in COVERING
                .iter()
                .zip(&mut *cursors)
                .filter(|_| self.driver.wants_covered())
            {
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
        self.ledger
            .totals()
            .values()
            .map(|totals| totals.count(which))
            .sum()
    }

    fn time_left(&self) -> Duration {
        self.plan
            .time
            .unwrap_or(Duration::MAX)
            .saturating_sub(self.started.elapsed())
    }

    fn is_over(&self) -> bool {
        self.stop.is_raised() || self.time_left().is_zero()
    }

    fn job(&self, index: usize) -> Result<()> {
        let Self { plan, stop, .. } = *self;
        let mut child = Child::new(&plan.bench.setup, stop);
        if index == 0
            && plan.worker.shard == 0
            && let Some(service) = self.service
        {
            // One job of a run prunes, and not for more than half of its time.
            let mut enough = || self.is_over() || self.time_left() < self.started.elapsed();
            if let Err(error) = self
                .guided
                .iter()
                .try_for_each(|guided| guided.prune(service, &mut enough))
            {
                tracing::warn!("cannot prune the corpus: {error:#}");
            }
        }
        // A backlog of tasks must not use up a short run before it has executed anything.
        let mut lease = None;
        let mut fuzzed = false;
        let must_start = plan.time != Some(Duration::ZERO);
        while !self.is_over() || must_start && !fuzzed && !stop.is_raised() {
            plan.bench.recheck_if_due(&mut child, stop);
            if fuzzed && let Some(lease) = lease.take().or_else(|| self.lease()) {
                self.work_on(lease, &mut child);
                continue;
            }
            match self.guided.get(self.station(index)) {
                None => self.driver.turn(&mut child, self.ledger)?,
                Some(guided) => {
                    let (station, start) = (self.station(index), Instant::now());
                    guided.round(
                        self.seeds.next(),
                        self.time_left().min(5 * ROUND),
                        &mut child,
                        stop,
                        &mut || {
                            // A start costs a pass over the corpus, so a process is not ended right after.
                            lease = (start.elapsed() > ROUND / 20)
                                .then(|| self.lease())
                                .flatten();
                            lease.is_some() || self.is_over() || self.station(index) != station
                        },
                    )?;
                }
            }
            fuzzed = true;
        }

        let mut courier = self.courier.lock().unwrap();
        let settled =
            !stop.is_raised() && courier.collect(None).and_then(|()| courier.deliver())?;
        drop(courier);
        let next = || {
            self.desk
                .as_ref()
                .filter(|_| settled && !stop.is_raised())?
                .lease_now()
        };
        while let Some(lease) = lease.take().or_else(next) {
            self.work_on(lease, &mut child);
        }
        Ok(())
    }

    /// Which fuzz target a job is on now. One past the last is the driver.
    fn station(&self, job: usize) -> usize {
        let stations = self.guided.len() + usize::from(!self.driver.is_idle());
        if (self.plan.worker.jobs as usize).is_multiple_of(stations) {
            return job % stations;
        }
        let round = ROUND.min(self.plan.time.unwrap_or(Duration::MAX) / stations as u32);
        (job + self.started.elapsed().div_duration_f64(round) as usize) % stations
    }

    fn lease(&self) -> Option<Lease> {
        self.desk.as_ref()?.lease()
    }

    fn work_on(&self, lease: Lease, child: &mut Child) {
        if let Some(desk) = &self.desk {
            self.at_tasks.fetch_add(1, Ordering::Relaxed);
            desk.work_on(lease, child, self.stop);
            self.at_tasks.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
