//! Shrinks a case's pipeline and forms together with its module, and keeps its culprit.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use spvtrip_oracle::{Case, PassList, Subject, Verdict, VerdictKind};
use spvtrip_protocol::Input;
use spvtrip_shrink::{Budget, oddities};

use super::{Failure, Reduced, Run, reduce};
use crate::child::{Child, timeout_of};
use crate::culprit::{self, Culprit, RunCase, leads_to, passes_of, without_last};
use crate::stop::Stopped;

/// A smaller module may need fewer passes, and the module from between two passes is large again.
const MOST_ROUNDS: usize = 4;

/// Makes a failure's input small.
pub struct Reducer<'a> {
    pub failure: &'a Failure,
    pub passes: &'a PassList,
    /// The result must fail with the input's own pipeline.
    pub keeps_pipeline: bool,
    /// For a source file in LLVM IR: see [`spvtrip_oracle::Subject::llvm_reduce`].
    pub llvm_reduce: Option<PathBuf>,
    pub time: Option<Duration>,
    pub give_up: &'a dyn Fn() -> bool,
}

/// A pipeline that ends with the pass in which a failure shows.
pub(super) struct Ending {
    passes: Vec<String>,
    /// The module is faulty before that pass too, in another way.
    is_faulty_before: bool,
}

impl Reducer<'_> {
    /// The smallest input with the same failure. When the work is stopped or `give_up` says so, that is
    /// the smallest so far. `progress` hears of each better input, and of the edit that found it.
    ///
    /// It shrinks with the child's shortcuts. If the result does not fail without them, it starts again.
    pub fn reduce(
        &self,
        input: &Input,
        subject: Option<&Subject>,
        child: &mut Child,
        judge: &dyn Fn(&mut Child, &Input, Duration) -> Result<Verdict>,
        progress: &mut dyn FnMut(&Input, &str),
    ) -> Result<Reduced> {
        let mut reduce = |child: &mut Child| {
            let run = &mut |input: &Input, timeout| judge(child, input, timeout);
            self.reduce_once(input, run, progress)
        };
        let reduced = child.shrinking(subject, (input, &self.failure.verdict), &mut reduce)?;
        let Some(subject) = subject.filter(|it| child.has_shortcuts(it)) else {
            return Ok(reduced);
        };
        match judge(child, &reduced.input, timeout_of(subject, &reduced.input)) {
            Ok(plain) if reduced.rests_on_shortcuts(&plain) => reduce(child),
            Err(error) if !error.is::<Stopped>() => Err(error),
            _ => Ok(reduced),
        }
    }

    fn reduce_once(
        &self,
        input: &Input,
        run: &mut Run<'_>,
        progress: &mut dyn FnMut(&Input, &str),
    ) -> Result<Reduced> {
        let deadline = self.time.and_then(|time| Instant::now().checked_add(time));
        let mut best = Reduced {
            input: input.clone(),
            verdict: self.failure.verdict.clone(),
            tests: 0,
            finished: false,
            flaky: self.failure.attempts > 1,
            culprit: None,
        };
        let improved = match input {
            Input::Module(_) => self.improve(&mut best, deadline, run, progress),
            Input::Source(_) => self.improve_source(&mut best, deadline, run, progress),
            Input::Bytes(_) => self.reduce_input(&mut best, None, deadline, run, progress),
        };
        match improved {
            Err(error) if !error.is::<Stopped>() => Err(error),
            _ => Ok(best),
        }
    }

    fn improve(
        &self,
        best: &mut Reduced,
        deadline: Option<Instant>,
        run: &mut Run<'_>,
        progress: &mut dyn FnMut(&Input, &str),
    ) -> Result<()> {
        let module = |input: &Input| input.case().expect("a module stays a module").clone();
        let is_late = || (self.give_up)() || deadline.is_some_and(|it| Instant::now() > it);
        for round in 0..MOST_ROUNDS {
            let case = module(&best.input);
            self.drop_forms(best, &mut self.failure.patiently(run))?;
            let ending = match self.passes.is_empty() {
                true => None,
                false => self.reduce_pipeline(
                    best,
                    &module(&best.input),
                    &is_late,
                    &mut self.failure.patiently(run),
                )?,
            };
            if module(&best.input) != case {
                progress(&best.input, "passes");
            } else if round > 0 {
                break;
            }
            self.reduce_input(best, ending.as_ref(), deadline, run, progress)?;
            let has_more = !self.passes.is_empty() && !self.keeps_pipeline
                || !module(&best.input).forms().is_empty();
            if !best.finished || !has_more {
                break;
            }
        }
        ensure!(!(self.give_up)(), Stopped);
        self.make_ordinary(best, run)?;
        best.culprit = culprit::find(
            self.passes,
            &module(&best.input),
            &best.verdict,
            &mut self.failure.patiently(run),
        )?;
        Ok(())
    }

    /// Writes a kernel's LLVM IR in as few forms as still fail.
    fn drop_forms(&self, best: &mut Reduced, run: &mut RunCase<'_>) -> Result<()> {
        let Some(case) = best.input.case().cloned() else {
            return Ok(());
        };
        let mut holds = |fewer: &[String]| {
            let candidate = case.with_forms(fewer);
            let verdict = run(&candidate)?;
            let is_it = self.is_it(&verdict);
            if is_it {
                (best.input, best.verdict) = (Input::Module(candidate), verdict);
            }
            Ok(is_it)
        };
        culprit::drop_passes(case.forms(), 0, &mut holds).map(drop)
    }

    /// Undoes the oddities of a reduced module that the failure can do without, though that adds to it.
    fn make_ordinary(&self, best: &mut Reduced, run: &mut Run<'_>) -> Result<()> {
        let (mut tried, run) = (Vec::new(), &mut self.failure.patiently(run));
        while let Some(case) = best
            .input
            .case()
            .filter(|it| it.rules.broken.is_none() && !(self.give_up)())
            && let Some(cure) = oddities(&case.words)
                .into_iter()
                .find(|it| !tried.contains(&it.name))
        {
            let candidate = case.with_words(cure.words.clone());
            let verdict = run(&candidate)?;
            // The short limit makes a hang of what is only slow.
            if self.is_it(&verdict) && verdict.kind != VerdictKind::Hang {
                (best.input, best.verdict) = (Input::Module(candidate), verdict);
            } else if cure.is_spelling() {
                break;
            }
            tried.push(cure.name);
        }
        Ok(())
    }

    /// Also gives what a smaller module must keep, if the failure comes from a pass.
    fn reduce_pipeline(
        &self,
        best: &mut Reduced,
        case: &Case,
        is_late: &dyn Fn() -> bool,
        run: &mut RunCase<'_>,
    ) -> Result<Option<Ending>> {
        let Some(mut cut) =
            culprit::cut(self.passes, case, &best.verdict, &|it| self.is_it(it), run)?
        else {
            return Ok(None);
        };
        if !self.keeps_pipeline {
            cut = self.shorten(cut, is_late, run)?;
            (best.input, best.verdict) = (Input::Module(cut.0.clone()), cut.1);
        }
        if best.verdict.notes.passes.is_none() {
            return Ok(None);
        }
        let ending = self.ending(&cut.0, run)?;
        best.culprit = (!ending.is_faulty_before).then(|| Culprit::last_of(&ending.passes));
        Ok(Some(ending))
    }

    pub(super) fn reduce_input(
        &self,
        best: &mut Reduced,
        ending: Option<&Ending>,
        deadline: Option<Instant>,
        run: &mut Run<'_>,
        progress: &mut dyn FnMut(&Input, &str),
    ) -> Result<()> {
        let mut guarded = |candidate: &Input, timeout| {
            let verdict = run(candidate, timeout)?;
            if let (Some(case), Some(ending), true) =
                (candidate.case(), ending, self.is_it(&verdict))
                && !self.ends_alike(case, ending, &mut self.failure.patiently(run))?
            {
                return Ok(Verdict::pass("another pass is guilty"));
            }
            Ok(verdict)
        };
        let failure = Failure {
            verdict: best.verdict.clone(),
            ..*self.failure
        };
        let reduced = reduce(
            &best.input,
            &failure,
            budget(deadline),
            &mut guarded,
            self.give_up,
            progress,
        )?;
        *best = Reduced {
            tests: best.tests + reduced.tests,
            flaky: best.flaky || reduced.flaky,
            culprit: best.culprit.take(),
            ..reduced
        };
        Ok(())
    }

    pub(super) fn is_it(&self, verdict: &Verdict) -> bool {
        verdict.signature == self.failure.verdict.signature
    }

    fn ending(&self, cut: &Case, run: &mut RunCase<'_>) -> Result<Ending> {
        let passes = passes_of(cut).to_vec();
        let before = without_last(self.passes, &passes).map(|it| run(&cut.with_passes(it)));
        let is_faulty_before = before
            .transpose()?
            .is_some_and(|it| leads_to(&it, &self.failure.verdict));
        Ok(Ending {
            passes,
            is_faulty_before,
        })
    }

    /// Whether a case that has the failure gets it from the ending's last pass.
    fn ends_alike(&self, case: &Case, ending: &Ending, run: &mut RunCase<'_>) -> Result<bool> {
        let is_cut = case.rules.passes.as_ref() == Some(&ending.passes);
        if !is_cut && !self.is_it(&run(&case.with_passes(&ending.passes))?) {
            return Ok(false);
        }
        let Some(earlier) = without_last(self.passes, &ending.passes) else {
            return Ok(true);
        };
        let before = run(&case.with_passes(earlier))?;
        Ok(!self.is_it(&before)
            && (ending.is_faulty_before || !leads_to(&before, &self.failure.verdict)))
    }

    /// Drops the passes that are not needed, and then starts from the module that the first ones make.
    fn shorten(
        &self,
        mut best: (Case, Verdict),
        is_late: &dyn Fn() -> bool,
        run: &mut RunCase<'_>,
    ) -> Result<(Case, Verdict)> {
        let keeps_last = best.1.notes.passes.is_some();
        let kept = usize::from(keeps_last);
        if passes_of(&best.0).len() <= kept {
            return Ok(best);
        }
        let is_faulty_before = keeps_last && self.ending(&best.0, run)?.is_faulty_before;
        let attempt = |candidate: Case, run: &mut RunCase<'_>| -> Result<_> {
            let (verdict, passes) = (run(&candidate)?, passes_of(&candidate).to_vec());
            let ending = Ending {
                passes,
                is_faulty_before,
            };
            let holds = self.is_it(&verdict)
                && (!keeps_last || self.ends_alike(&candidate, &ending, run)?);
            Ok(holds.then_some((candidate, verdict)))
        };

        let case = best.0.clone();
        let passes = culprit::drop_passes(passes_of(&case), kept, &mut |fewer| {
            let shorter = match is_late() {
                true => None,
                false => attempt(case.with_passes(fewer), run)?,
            };
            Ok(shorter.map(|shorter| best = shorter).is_some())
        })?;
        for done in (1..passes.len()).rev().take_while(|_| !is_late()) {
            let before = run(&best.0.with_passes(&passes[..done]))?;
            if let Some(words) = before.output
                && let Some(shorter) =
                    attempt(best.0.with_words(words).with_passes(&passes[done..]), run)?
            {
                return Ok(shorter);
            }
        }
        Ok(best)
    }
}

fn budget(deadline: Option<Instant>) -> Budget {
    let left = deadline.map(|it| it.saturating_duration_since(Instant::now()));
    left.map_or_else(Budget::default, |left| Budget::default().time(left))
}
