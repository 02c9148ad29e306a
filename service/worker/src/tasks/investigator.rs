//! What tasks do with a finding, for a command that has no service to lease them from.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::Verdict;
use spvtrip_protocol::{Build, Input, Shrink, Shrunk, SignatureId, Suspect, TaskResult};

use super::TaskContext;
use super::budget::Turn;
use super::shrink::{self, Placement};
use crate::LocalSubjects;
use crate::child::{Child, fitted};
use crate::confirm::first_exception;
use crate::patience::BRIEF;
use crate::reduction::Failure;
use crate::stop::{Stop, Stopped};
use crate::subjects::Tested;

/// Looks into the findings of one subject.
pub struct Investigator<'a> {
    tested: &'a Tested,
    child: &'a mut Child,
    stop: &'a Stop,
}

/// What a finding turns out to be.
pub enum Cause {
    /// The one with the trigger at this index.
    Known(usize),
    New(Box<Shrunk>),
    /// It did not fail again.
    Gone,
}

impl<'a> Investigator<'a> {
    pub fn new(
        local: &'a LocalSubjects,
        subject: &str,
        child: &'a mut Child,
        stop: &'a Stop,
    ) -> Result<Self> {
        let tested = local.get(subject)?;
        Ok(Self {
            tested,
            child,
            stop,
        })
    }

    /// Judges an input that is known to have given `signature`. Only another finding is confirmed.
    pub fn replay(&mut self, input: &Input, signature: &str) -> Result<(Build, Input, Verdict)> {
        let Self { tested, stop, .. } = *self;
        let input = match tested.subject() {
            Some(subject) => fitted(subject, input.clone()),
            None => input.clone(),
        };
        let run =
            |child: &mut Child| tested.run_on_build(child, &input, tested.timeout(&input), stop);
        let (build, first) = self.child.forking(run)?;
        let first = first.fitted_to(signature);
        if first.signature == signature || first.excused.is_some() {
            return Ok((build, input, first));
        }
        let (build, confirmed) = tested.judge(self.child, &input, stop)?;
        Ok((build, input, confirmed.verdict.fitted_to(signature)))
    }

    /// Judges an input once, with no shortcut.
    pub fn judge(&mut self, input: &Input) -> Result<Verdict> {
        (self.tested).run(self.child, input, self.tested.timeout(input), self.stop)
    }

    /// Which of the bugs with these triggers, which all have its signature, a finding is.
    pub fn identify(
        &mut self,
        input: &Input,
        signature: &str,
        triggers: &[&[String]],
    ) -> Result<Option<usize>> {
        let Self { tested, stop, .. } = *self;
        let task = self.task(input, signature, triggers);
        let passes = tested.passes(BRIEF, self.child, stop)?;
        self.child.forking(|child| {
            let run = &mut |input: &Input, timeout| {
                Ok(tested
                    .run(child, input, timeout, stop)?
                    .fitted_to(signature))
            };
            let timeout = tested.timeout(input);
            let Ok(failure) = Failure::reproduce(input, Some(signature), timeout, run)? else {
                return Ok(None);
            };
            Ok(
                match shrink::place(&task.input, &task.suspects, &passes, &failure, run)? {
                    Placement::With(suspect) => Some(suspect.id.0 as usize),
                    Placement::New(_) => None,
                },
            )
        })
    }

    /// As [`Self::identify`], and reduces and diagnoses a finding that is none of them.
    pub fn find_cause(
        &mut self,
        input: &Input,
        signature: &str,
        triggers: &[&[String]],
        time: Duration,
    ) -> Result<Cause> {
        let task = self.task(input, signature, triggers);
        let mut context = TaskContext {
            child: self.child,
            stop: self.stop,
            ended: self.stop,
            best: &Mutex::default(),
        };
        Ok(
            match shrink::shrink(&task, self.tested, Turn::only(time), &mut context)? {
                TaskResult::Placed(id) => Cause::Known(id.0 as usize),
                TaskResult::Shrunk(mut shrunk) => {
                    shrunk.trigger.sort();
                    shrunk.trigger.dedup();
                    let twin = triggers.iter().position(|it| **it == shrunk.trigger);
                    twin.map_or(Cause::New(shrunk.into()), Cause::Known)
                }
                TaskResult::NotReproduced(_) => Cause::Gone,
                _ => return Err(Stopped.into()),
            },
        )
    }

    /// Whether an input fails every time, in fresh processes. For a subject with a base, that is also
    /// whether the base does better every time.
    pub fn is_steady(&mut self, input: &Input) -> Result<bool> {
        let run = &mut || {
            self.child.restart();
            self.judge(input)
        };
        Ok(first_exception(run)?.is_none())
    }

    fn task(&self, input: &Input, signature: &str, triggers: &[&[String]]) -> Shrink {
        let suspect = |(index, trigger): (i64, &&[String])| Suspect {
            id: SignatureId(index),
            trigger: trigger.to_vec(),
        };
        Shrink {
            build: self.tested.build(),
            bug: None,
            signature: signature.to_owned(),
            input: input.clone(),
            suspects: (0..).zip(triggers).map(suspect).collect(),
        }
    }
}
