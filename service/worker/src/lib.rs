//! A worker: jobs that do the service's tasks first, and fuzz when there are none.
//!
//! `run`, `worker` and `serve` differ only in which [`Service`] they pass in, and in whether they
//! ask for fuzzing.

#![expect(missing_docs, reason = "only spvtrip's own crates use this one")]

pub mod backoff;
pub mod child;
pub mod client;
pub mod confirm;
mod corpus;
pub mod culprit;
pub mod delivery;
mod diagnosis;
mod driver;
mod exchange;
mod forms;
mod guided;
pub mod interestingness;
mod kinship;
pub mod libfuzzer;
mod likeness;
pub mod modules;
mod news;
mod outbox;
pub mod patience;
mod pending;
mod pool;
pub mod recipe;
pub mod reduction;
pub mod spool;
mod steering;
pub mod stop;
mod subjects;
mod tallies;
mod tasks;
mod totals;
mod uploader;
pub mod workspace;

use std::collections::BTreeMap;
use std::time::Duration;

pub use driver::InputOptions;
pub use pool::{fuzz, report_failure};
pub use subjects::{LocalSubjects, Program};
pub use tasks::investigator::{Cause, Investigator};
pub use totals::{Hit, Hits, Totals};

use crate::spool::Spool;
use crate::stop::Stop;
use pending::PendingResults;
use spvtrip_protocol::{Blob, Bug, Service, Sighting, Worker};
use tasks::TaskRunner;
use tasks::budget::ShrinkBudget;

/// What to fuzz, with which modules, and for how long.
pub struct FuzzPlan {
    pub worker: Worker,
    pub local: LocalSubjects,
    /// The subjects that the built-in driver fuzzes.
    pub subjects: Vec<String>,
    /// The libFuzzer binaries to run.
    pub targets: Vec<String>,
    pub inputs: InputOptions,
    /// Inputs to start the fuzz targets' corpora with.
    pub target_seeds: Vec<Blob>,
    pub time: Option<Duration>,
    pub shrink_time: Duration,
    pub gate: Option<Gate>,
    /// Findings that were confirmed before the start, and count as this run's.
    pub found: Vec<Hit>,
    pub spool: Spool,
    pub pace: Pace,
}

/// What a run that must answer yes or no waits for, once its time is up.
#[derive(Clone, Copy)]
pub enum Gate {
    /// A bug for which this holds, or the end of all tasks that could give one.
    AnyBug(fn(&Sighting) -> bool),
    /// The end of shrinking, since each bug that it hit is then confirmed on its reduced input.
    Reduced,
}

/// How often to speak to the service.
#[derive(Clone, Copy)]
pub struct Pace {
    /// Between batches that have findings.
    findings: Duration,
    /// Between batches that only have counts.
    counts: Duration,
    /// Between asking for a task and asking again.
    leases: Duration,
    /// Between exchanges of the corpus, and asking what other workers' tasks have found.
    corpus: Duration,
}

impl Pace {
    /// For a service in this process.
    pub const LOCAL: Self = Self::in_milliseconds([250, 2_000, 500, 10_000]);
    /// For a service that has many workers.
    pub const REMOTE: Self = Self::in_milliseconds([1_000, 15_000, 5_000, 60_000]);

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
pub trait Watcher {
    /// Called several times a second, with the number of jobs that are doing tasks.
    fn progress(&mut self, totals: &BTreeMap<String, Totals>, at_tasks: usize);
    /// A bug was opened, reopened or closed.
    fn news(&mut self, bug: &Bug);
}

/// How a stretch of fuzzing went.
pub struct Report {
    pub totals: BTreeMap<String, Totals>,
    pub hits: Hits,
    pub took: Duration,
    /// The service has everything, and nothing is left in the spool.
    pub delivered: bool,
    /// No task was left that could change a gate's answer.
    pub is_decided: bool,
    /// Why the work ended early, or not all of its results are safe.
    pub failure: Option<anyhow::Error>,
}

/// Does the service's tasks, and nothing else, until `stop` is raised.
pub fn do_tasks(
    service: &dyn Service,
    local: &LocalSubjects,
    jobs: usize,
    shrink_time: Duration,
    stop: &Stop,
) {
    let runner = TaskRunner {
        service,
        local,
        pending: &PendingResults::default(),
        worker: "the service".to_owned(),
        id: None,
        pause: Pace::LOCAL.leases,
        budget: ShrinkBudget::new(shrink_time, None),
        next_call: Default::default(),
    };
    let job = || {
        let mut child = local.child(stop);
        while !stop.is_raised() {
            local.recheck_if_due(&mut child, stop);
            match runner.lease() {
                Some(lease) => runner.work_on(lease, &mut child, stop),
                None => _ = stop.wait(runner.pause / 4),
            }
        }
    };
    std::thread::scope(|scope| (0..jobs).for_each(|_| _ = scope.spawn(job)));
}
