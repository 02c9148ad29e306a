//! Tasks: leases them from the service, keeps each lease alive while it is worked on, and hands in
//! the result.

pub(super) mod artifact;
mod replay;
mod shrink;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use spvtrip_protocol::{
    Build, Finding, Input, Judged, Lease, Renewal, Service, ServiceError, Task, TaskResult,
};

use self::artifact::Replayed;
use super::pending::PendingResults;
use super::subjects::{LocalSubjects, Tested};
use crate::backoff::{Backoff, retry};
use crate::child::Child;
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
    /// How long to wait after there was no task.
    pub pause: Duration,
    pub shrink_time: Duration,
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
        self.lease_now()
    }

    pub(super) fn lease_now(&self) -> Option<Lease> {
        let answer = self.service.lease(&self.local.offer(&self.worker));
        let (due, backoff) = &mut *self.next_call.lock().unwrap();
        match &answer {
            Ok(None) => *backoff = Backoff::default(),
            Ok(Some(_)) => (*due, *backoff) = Default::default(),
            Err(error) => {
                *due = Some(Instant::now() + backoff.after(error));
                if !matches!(
                    error,
                    ServiceError::Unavailable { .. } | ServiceError::Unauthorized(_)
                ) {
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
            if stop.is_raised() || error.is::<Stopped>() {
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
        match retry(patience, || self.service.finish(lease.id, &result)) {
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
            if let Err(ServiceError::Stale) = self.service.renew(lease.id, &renewal) {
                ended.raise();
            }
        }
    }

    fn perform(&self, task: &Task, context: &mut TaskContext<'_>) -> Result<TaskResult> {
        match task {
            Task::Artifact(file) => {
                let judged = |it: Replayed<'_>| Judged {
                    build: it.tested.build(),
                    finding: Finding {
                        input: it.input,
                        outcome: it.verdict.into(),
                        origin: file.name.clone(),
                    },
                };
                let replayed = artifact::replay(file, self.local, context.child, context.stop)?;
                Ok(TaskResult::Judged(
                    replayed.into_iter().map(judged).collect(),
                ))
            }
            Task::Replay(task) => {
                replay::replay(task, self.confirm(&task.build, context)?, context)
            }
            Task::Shrink(task) => {
                let start = Instant::now();
                let tested = self.confirm(&task.build, context)?;
                let result = shrink::shrink(task, tested, self.shrink_time, context);
                if task.bug.is_none() {
                    self.pending
                        .open(&task.build)
                        .add_placing_time(start.elapsed());
                }
                result
            }
        }
    }

    /// The program, if it still is the build that was offered. If not, the task goes back, and the
    /// next offer names the new build.
    fn confirm(&self, build: &Build, context: &mut TaskContext<'_>) -> Result<&'a Tested> {
        let tested = self.local.get(&build.subject)?;
        if tested.recheck(context.child, context.stop)?.fingerprint != build.fingerprint {
            return Err(Stopped.into());
        }
        Ok(tested)
    }
}
