//! What a run has done to the bugs, told once each. A bug is opened by a batch, but also by a task
//! that any worker may do, so this asks the service.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Instant;

use spvtrip_protocol::{Bug, BugId, Service, State, Worker};

use crate::{Pace, Watcher};

#[derive(Default)]
pub(crate) struct News(Mutex<Told>);

#[derive(Default)]
struct Told {
    /// Each bug with the state that was announced.
    known: HashSet<(BugId, State)>,
    untold: Vec<Bug>,
    asked: Option<Instant>,
    /// A task has ended here since then.
    is_expected: bool,
}

impl News {
    /// Notes bugs that were opened, reopened or closed.
    pub(crate) fn add(&self, bugs: impl IntoIterator<Item = Bug>) {
        let told = &mut *self.0.lock().unwrap();
        for bug in bugs {
            let is_by_a_person = matches!(bug.state, State::Reported | State::Ignored);
            if !is_by_a_person && told.known.insert((bug.id, bug.state)) {
                told.untold.push(bug);
            }
        }
    }

    pub(crate) fn expect(&self) {
        self.0.lock().unwrap().is_expected = true;
    }

    pub(crate) fn is_due(&self, pace: Pace) -> bool {
        let told = &mut *self.0.lock().unwrap();
        let pause = if told.is_expected {
            pace.leases
        } else {
            pace.corpus
        };
        told.asked.get_or_insert_with(Instant::now).elapsed() > pause
    }

    /// If the service is away, the next call catches up.
    pub(crate) fn fetch(&self, service: &dyn Service, worker: &Worker) {
        let mut told = self.0.lock().unwrap();
        (told.asked, told.is_expected) = (Some(Instant::now()), false);
        drop(told);
        if let Ok(sightings) = service.sightings(worker) {
            let new = sightings
                .bugs
                .into_iter()
                .filter(|it| it.new && it.bug.state.is_active());
            self.add(new.map(|it| it.bug).chain(sightings.closed));
        }
    }

    pub(crate) fn tell(&self, watcher: &mut dyn Watcher) {
        let untold = std::mem::take(&mut self.0.lock().unwrap().untold);
        untold.iter().for_each(|bug| watcher.news(bug));
    }
}
