//! Tasks: leases them from the service, keeps each lease alive while it is worked on, and hands in
//! the result.

pub(super) mod artifact;
pub(super) mod budget;
mod diagnose;
pub(super) mod investigator;
mod replay;
mod shrink;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use spvtrip_protocol::{
    Blob, Build, Diagnose, Finding, Input, Judged, Lease, Offer, Renewal, Service, ServiceError,
    Shrink, Task, TaskResult,
};

use self::artifact::Confirming;
use self::budget::ShrinkBudget;
use super::pending::PendingResults;
use super::subjects::{LocalSubjects, Tested};
use crate::backoff::{Backoff, retry};
use crate::child::Child;
use crate::delivery::is_refusal;
use crate::patience::{BRIEF, persist};
use crate::stop::{Stop, Stopped};

/// How long a result is offered to a service that is away. After that the task is done again.
const PATIENCE: Duration = Duration::from_secs(20);

/// Leases tasks for a process's jobs, and runs them.
pub(crate) struct TaskRunner<'a> {
    pub service: &'a dyn Service,
    pub local: &'a LocalSubjects,
    pub pending: &'a PendingResults,
    /// Names this process to people.
    pub worker: String,
    /// The id in its batches, if it fuzzes.
    pub id: Option<String>,
    /// How long to wait after there was no task.
    pub pause: Duration,
    pub budget: ShrinkBudget,
    /// When to ask again, if not at once.
    pub next_call: Mutex<(Option<Instant>, Backoff)>,
}

/// The child process that a task needs, and what ties the task to its lease.
struct TaskContext<'a> {
    child: &'a mut Child,
    stop: &'a Stop,
    /// Raised when the lease is lost, and when the work is over.
    ended: &'a Stop,
    /// The smallest input so far, for the next renewal.
    best: &'a Mutex<Option<Input>>,
}

impl<'a> TaskRunner<'a> {
    /// Makes the next [`Self::lease`] ask, since there is reason to expect a task.
    pub(super) fn expect_task(&self) {
        self.next_call.lock().unwrap().0 = None;
    }

    /// A task, if it is time to ask and there is one.
    pub(super) fn lease(&self) -> Option<Lease> {
        {
            let (due, _) = &mut *self.next_call.lock().unwrap();
            if Some(Instant::now()) < *due {
                return None;
            }
            *due = Some(Instant::now() + self.pause);
        }
        // A process that does not fuzz has nothing better to do.
        let no_placing = self
            .id
            .as_ref()
            .map(|_| self.pending.done_with_placing())
            .unwrap_or_default();
        self.lease_for(&Offer {
            no_placing,
            no_shrinking: self.budget.is_spent(),
            ..self.offer()
        })
    }

    /// An offer to do any task.
    pub(super) fn offer(&self) -> Offer {
        Offer {
            id: self.id.clone(),
            ..self.local.offer(&self.worker)
        }
    }

    pub(super) fn lease_for(&self, offer: &Offer) -> Option<Lease> {
        let answer = self.service.lease(offer);
        let (due, backoff) = &mut *self.next_call.lock().unwrap();
        match &answer {
            Ok(None) => *backoff = Backoff::default(),
            Ok(Some(_)) => (*due, *backoff) = Default::default(),
            Err(error) => {
                *due = Some(Instant::now() + backoff.after(error));
                if is_refusal(error) {
                    tracing::warn!("cannot lease a task: {error}");
                }
            }
        }
        answer.ok().flatten()
    }

    pub(super) fn work_on(&self, lease: Lease, child: &mut Child, stop: &Stop) {
        let (ended, best) = (Stop::default(), Mutex::new(None));
        let result = std::thread::scope(|scope| {
            scope.spawn(|| self.keep_alive(&lease, &ended, &best));
            let mut context = TaskContext {
                child,
                stop,
                ended: &ended,
                best: &best,
            };
            // A panic in the shrinker costs this task, and not the service or the night's run.
            let result = catch_unwind(AssertUnwindSafe(|| self.perform(&lease.task, &mut context)));
            ended.raise();
            result.unwrap_or_else(|_| Err(anyhow!("the task panicked; this is a bug in spvtrip")))
        });
        let result = result.unwrap_or_else(|error| {
            // A subject that has stopped working is no longer offered, and the task waits for one that works.
            let is_broken = |tested: &Tested| tested.recheck(child, stop).is_err();
            if stop.is_raised()
                || error.is::<Stopped>()
                || self.program_of(&lease.task).is_some_and(is_broken)
            {
                return TaskResult::Released(None);
            }
            tracing::warn!("a task failed: {error:#}");
            TaskResult::Failed(format!("{error:#}"))
        });
        let patience = if stop.is_raised() {
            Duration::ZERO
        } else {
            PATIENCE
        };
        let finish =
            |result: &TaskResult| retry(patience, || self.service.finish(lease.id, result));
        let finished = match finish(&result) {
            // Left to run out, the lease would only go to another worker, whose result is refused too.
            Err(error @ (ServiceError::TooLarge(_) | ServiceError::Refused(_))) => finish(
                &TaskResult::Failed(format!("its result was refused: {error}")),
            ),
            finished => finished,
        };
        match finished {
            Ok(()) | Err(ServiceError::Stale) => {}
            Err(error) => tracing::warn!("a task's result was not taken: {error}"),
        }
        self.expect_task();
    }

    fn keep_alive(&self, lease: &Lease, ended: &Stop, best: &Mutex<Option<Input>>) {
        while !ended.wait(Duration::from_secs(lease.seconds.into()) / 4) {
            let renewal = Renewal {
                best: best.lock().unwrap().take(),
            };
            let renewed = match self.service.renew(lease.id, &renewal) {
                Err(ServiceError::TooLarge(_)) => self.service.renew(lease.id, &Renewal::default()),
                renewed => renewed,
            };
            if let Err(ServiceError::Stale) = renewed {
                ended.raise();
            }
        }
    }

    /// The program that a task needs, unless its fuzz target stands for a built-in subject.
    fn program_of(&self, task: &Task) -> Option<&'a Tested> {
        match task {
            Task::Shrink(Shrink { build, .. }) | Task::Diagnose(Diagnose { build, .. }) => {
                self.local.get(&build.subject).ok()
            }
            Task::Replay(replay) => self.local.get(&replay.build.subject).ok(),
            Task::Artifact(file) => match (file.needed_subject(), &file.target) {
                (Some(subject), _) => self.local.get(subject).ok(),
                (None, target) => self.local.target(target.as_deref()?),
            },
        }
    }

    fn perform(&self, task: &Task, context: &mut TaskContext<'_>) -> Result<TaskResult> {
        let (tested, stop) = (self.program_of(task), context.stop);
        if let Some(tested) = tested {
            // Placing is too frequent for more than a look at the program's files.
            let look = match task {
                Task::Shrink(Shrink { bug: None, .. }) => Tested::current,
                _ => Tested::recheck,
            };
            persist(BRIEF, stop, || look(tested, context.child, stop))?;
        }
        match task {
            Task::Artifact(file) => {
                let it = artifact::replay(file, self.local, context.child, stop, Confirming::Here)?;
                let once = it.unconfirmed.map(|once| {
                    Finding::unconfirmed(it.input.clone(), once.into(), file.name.clone())
                });
                // The service has no use for an input that did not fail.
                let input = if it.verdict.is_finding() {
                    it.input
                } else {
                    Input::Bytes(Blob::default())
                };
                let finding = Finding::new(input, it.verdict.into(), file.name.clone());
                let judged = once.into_iter().chain([finding]).map(|finding| Judged {
                    build: it.build.clone(),
                    finding,
                });
                Ok(TaskResult::Judged(judged.collect()))
            }
            Task::Replay(task) => {
                self.on_build(&task.build, |tested| replay::replay(task, tested, context))
            }
            Task::Diagnose(task) => {
                let (start, _spending) = (Instant::now(), self.budget.spend());
                let result =
                    self.on_build(&task.build, |tested| diagnose::run(task, tested, context));
                self.pending
                    .open(&task.build)
                    .add_placing_time(start.elapsed());
                result
            }
            Task::Shrink(task) => {
                let (start, _spending) = (Instant::now(), self.budget.spend());
                let turn = self.budget.turn(&task.input);
                let result = self.on_build(&task.build, |tested| {
                    shrink::shrink(task, tested, turn, context)
                });
                if let Ok(TaskResult::Released(Some(reached))) = &result {
                    let next = [&task.input, &reached.input]
                        .into_iter()
                        .min_by_key(|it| it.size());
                    self.budget.pause(turn, next.expect("there are two"));
                }
                if task.bug.is_none() {
                    self.pending
                        .open(&task.build)
                        .add_placing_time(start.elapsed());
                }
                result
            }
        }
    }

    /// Does a task if the program is the build that was offered, before and after. If not, the task
    /// goes back, and the next offer names the new build.
    fn on_build(
        &self,
        build: &Build,
        work: impl FnOnce(&Tested) -> Result<TaskResult>,
    ) -> Result<TaskResult> {
        let tested = self.local.get(&build.subject)?;
        let is_same = || tested.build().fingerprint == build.fingerprint;
        let result = is_same().then(|| work(tested)).filter(|_| is_same());
        result.unwrap_or(Ok(TaskResult::Released(None)))
    }
}
