//! The work itself: jobs that do the service's tasks first, and fuzz when there are none.
//!
//! `run`, `worker` and `serve` differ only in which [`Service`] they pass in, and in whether they
//! ask for fuzzing.

mod bench;
mod corpus;
mod courier;
mod crew;
mod driver;
mod guided;
mod ledger;
mod steering;
mod tasks;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use bench::{Bench, Program};
pub(crate) use crew::fuzz;
pub(crate) use driver::Diet;
pub(crate) use ledger::Totals;

use crate::child::Child;
use crate::protocol::{Blob, Service, Sighting, Worker};
use crate::spool::Spool;
use crate::stop::Stop;
use ledger::Ledger;
use tasks::Desk;

/// A stretch of fuzzing.
pub(crate) struct Plan {
    pub worker: Worker,
    pub bench: Bench,
    /// The subjects that the built-in driver fuzzes.
    pub subjects: Vec<String>,
    /// The libFuzzer binaries to run.
    pub targets: Vec<String>,
    pub diet: Diet,
    /// Inputs to start the fuzz targets' corpora with.
    pub target_seeds: Vec<Blob>,
    pub time: Option<Duration>,
    pub shrink_time: Duration,
    pub spool: Spool,
    pub pace: Pace,
}

/// How often to speak to the service.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// Between batches that have findings.
    findings: Duration,
    /// Between batches that only have counts.
    counts: Duration,
    /// Between asking for a task and asking again.
    leases: Duration,
    /// Between exchanges of the corpus.
    corpus: Duration,
}

impl Pace {
    /// For a service in this process.
    pub(crate) const LOCAL: Self = Self::in_milliseconds([250, 2_000, 500, 10_000]);
    /// For a service that has many workers.
    pub(crate) const REMOTE: Self = Self::in_milliseconds([1_000, 15_000, 5_000, 60_000]);

    const fn in_milliseconds([findings, counts, leases, corpus]: [u64; 4]) -> Self {
        Self {
            findings: Duration::from_millis(findings),
            counts: Duration::from_millis(counts),
            leases: Duration::from_millis(leases),
            corpus: Duration::from_millis(corpus),
        }
    }
}

/// Whoever shows the work to a person.
pub(crate) trait Watcher {
    /// Called several times a second, with the number of jobs that are doing tasks.
    fn progress(&mut self, totals: &BTreeMap<String, Totals>, at_tasks: usize);
    /// A bug was opened or reopened.
    fn news(&mut self, sighting: &Sighting);
}

/// How a stretch of fuzzing went.
pub(crate) struct Report {
    pub totals: BTreeMap<String, Totals>,
    pub took: Duration,
    /// The service has everything, and nothing is left in the spool.
    pub delivered: bool,
    /// Why the work ended early.
    pub failure: Option<anyhow::Error>,
}

/// Does the service's tasks, and nothing else, until `stop` is raised.
pub(crate) fn do_tasks(
    service: &dyn Service,
    bench: &Bench,
    jobs: usize,
    shrink_time: Duration,
    stop: &Stop,
) {
    let ledger = Ledger::default();
    let pause = Pace::LOCAL.leases;
    let desk = Desk::new(
        service,
        bench,
        &ledger,
        "the service".to_owned(),
        pause,
        shrink_time,
    );
    let job = || {
        let mut child = Child::new(&bench.setup, stop);
        while !stop.is_raised() {
            bench.recheck_if_due(&mut child, stop);
            match desk.lease() {
                Some(lease) => desk.work_on(lease, &mut child, stop),
                None => _ = stop.wait(pause / 4),
            }
        }
    };
    std::thread::scope(|scope| (0..jobs).for_each(|_| _ = scope.spawn(job)));
}
