//! Joins the shrinker to a subject: a candidate is interesting while it gives the same signature.

mod llvm_reduce;
mod pipeline;
mod source;

use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use spvtrip_oracle::{Case, Verdict, VerdictKind};
use spvtrip_protocol::{Blob, Input};
use spvtrip_shrink::{Answer, Budget, shrink, shrink_bytes, shrink_text};

pub use self::pipeline::Reducer;
use crate::culprit::Culprit;
use crate::stop::Stopped;

/// How often an input is run before it counts as not failing.
const ATTEMPTS: u32 = 10;
/// How many of the latest interesting candidates are held, to fall back on.
const KEPT_HITS: usize = 32;
/// The least time that a candidate gets.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);

/// The limit for a variant of an input that hangs, since many of those hang too.
pub(crate) fn short_timeout_for_hangs(timeout: Duration) -> Duration {
    (timeout / 10).max(SHORTEST_TIMEOUT).min(timeout)
}

/// Runs the subject on an input, with a time limit.
pub type Run<'a> = dyn FnMut(&Input, Duration) -> Result<Verdict> + 'a;

/// A finding that has just been reproduced.
pub struct Failure {
    pub verdict: Verdict,
    /// Which run it came in.
    attempts: u32,
    /// The subject's own time limit.
    timeout: Duration,
    /// The shorter one for candidates, of which many may hang.
    pub(crate) hasty: Duration,
}

pub struct Reduced {
    pub input: Input,
    /// What the subject did with it.
    pub verdict: Verdict,
    pub tests: u64,
    /// No edit is left to try.
    pub finished: bool,
    pub flaky: bool,
    /// The guilty pass, if the failure comes from a pipeline.
    pub culprit: Option<Culprit>,
}

impl Reduced {
    /// Whether it must be reduced again without shortcuts, given its input's verdict without them.
    fn rests_on_shortcuts(&self, plain: &Verdict) -> bool {
        let may_be_chance =
            self.flaky && (plain.kind == VerdictKind::Pass || plain.excused.is_some());
        // With no test, the shortcuts hid the failure of the very input.
        self.tests == 0 || plain.signature != self.verdict.signature && !may_be_chance
    }
}

impl Failure {
    /// Runs an input until it gives `signature`, or any finding if there is none to look for.
    /// Failing that, gives the number of runs and the last verdict.
    pub fn reproduce(
        input: &Input,
        signature: Option<&str>,
        timeout: Duration,
        run: &mut Run<'_>,
    ) -> Result<Result<Self, (u32, Verdict)>> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let start = Instant::now();
            let verdict = run(input, timeout)?;
            let hang = verdict.kind == VerdictKind::Hang;
            if signature.map_or(verdict.is_finding(), |signature| {
                verdict.signature == signature
            }) {
                let hasty = if hang {
                    short_timeout_for_hangs(timeout)
                } else {
                    start.elapsed() * 10
                };
                return Ok(Ok(Self {
                    verdict,
                    attempts,
                    timeout,
                    hasty: hasty.max(SHORTEST_TIMEOUT).min(timeout),
                }));
            }
            if attempts == ATTEMPTS || hang || verdict.kind == VerdictKind::Unjudged {
                return Ok(Err((attempts, verdict)));
            }
        }
    }

    /// Runs a case, and several times if the failure does not always show.
    pub(crate) fn patiently<'a>(
        &'a self,
        run: &'a mut Run<'_>,
    ) -> impl FnMut(&Case) -> Result<Verdict> {
        move |case| {
            let input = Input::Module(case.clone());
            let mut verdict = run(&input, self.hasty)?;
            for _ in (1..ATTEMPTS).filter(|_| self.attempts > 1) {
                if verdict.signature != self.verdict.signature {
                    verdict = run(&input, self.hasty)?;
                }
            }
            Ok(verdict)
        }
    }

    /// The same failure, now known not to show in every run.
    pub(crate) fn flaky(self) -> Self {
        Self {
            attempts: self.attempts.max(2),
            ..self
        }
    }

    /// Whether the subject gets through a case without this failure. `None` if the case is invalid.
    pub(crate) fn is_gone_from(&self, case: &Case, run: &mut Run<'_>) -> Result<Option<bool>> {
        let verdict = self.patiently(run)(case)?;
        Ok((verdict.kind != VerdictKind::Unjudged)
            .then_some(verdict.signature != self.verdict.signature))
    }
}

/// The smallest input with the same failure. When the work is stopped or `give_up` says so, that is
/// the smallest so far. `progress` hears of each better input, and of the pass that found it.
fn reduce(
    input: &Input,
    failure: &Failure,
    budget: Budget,
    run: &mut Run<'_>,
    give_up: &dyn Fn() -> bool,
    progress: &mut dyn FnMut(&Input, &str),
) -> Result<Reduced> {
    let mut search = Search {
        failure,
        run,
        give_up,
        hits: vec![(input.clone(), failure.verdict.clone())],
        error: None,
    };
    let outcome = match input {
        Input::Module(case) => {
            let wrap = |words: &[u32]| Input::Module(case.with_words(words.to_vec()));
            shrink(
                &case.words,
                budget,
                |words| search.test(wrap(words)),
                |now| progress(&wrap(now.best), now.pass),
            )
            .map(|it| (wrap(&it.best), it.tests, it.finished, it.flaky))
        }
        Input::Source(source) => {
            let wrap =
                |text: &[u8]| Input::Source(source.with_text(String::from_utf8_lossy(text).into()));
            shrink_text(
                source.text.as_bytes(),
                budget,
                |text| search.test(wrap(text)),
                |now| progress(&wrap(now.best), now.pass),
            )
            .map(|it| (wrap(&it.best), it.tests, it.finished, it.flaky))
        }
        Input::Bytes(bytes) => {
            let wrap = |bytes: &[u8]| Input::Bytes(Blob(bytes.to_vec()));
            shrink_bytes(
                &bytes.0,
                budget,
                |bytes| search.test(wrap(bytes)),
                |now| progress(&wrap(now.best), now.pass),
            )
            .map(|it| (wrap(&it.best), it.tests, it.finished, it.flaky))
        }
    };
    let (mut hits, run) = (search.hits, search.run);
    if let Some(error) = search.error.filter(|error| !error.is::<Stopped>()) {
        return Err(error);
    }
    let (best, tests, mut finished, flaky) = match outcome {
        Ok(shrunk) => shrunk,
        Err(spvtrip_shrink::Error::NotInteresting) => (input.clone(), 0, false, true),
        Err(spvtrip_shrink::Error::Stopped) => return Err(Stopped.into()),
        Err(error) => return Err(error.into()),
    };
    hits.truncate(hits.iter().rposition(|(hit, _)| *hit == best).unwrap_or(0) + 1);

    // A candidate that outlasted the short limit may only be slow. Then an earlier one has to do.
    while failure.verdict.kind == VerdictKind::Hang && hits.len() > 1 {
        let (candidate, shown) = hits.last_mut().expect("there are several");
        let verdict = run(candidate, failure.timeout)?;
        if verdict.signature == failure.verdict.signature {
            *shown = verdict;
            break;
        }
        hits.truncate(hits.len() / 2);
        finished = false;
    }
    let (input, verdict) = hits.pop().expect("the input itself is never dropped");
    Ok(Reduced {
        input,
        verdict,
        tests,
        finished,
        flaky: flaky || failure.attempts > 1,
        culprit: None,
    })
}

struct Search<'a, 'run> {
    failure: &'a Failure,
    run: &'a mut Run<'run>,
    give_up: &'a dyn Fn() -> bool,
    /// The input and the latest candidates that failed like it, in order.
    hits: Vec<(Input, Verdict)>,
    error: Option<Error>,
}

impl Search<'_, '_> {
    fn test(&mut self, candidate: Input) -> Answer {
        if (self.give_up)() {
            return Answer::Stop;
        }
        match (self.run)(&candidate, self.failure.hasty) {
            Ok(verdict) if verdict.signature == self.failure.verdict.signature => {
                if self.hits.len() > KEPT_HITS {
                    self.hits.remove(1);
                }
                self.hits.push((candidate, verdict));
                Answer::Interesting
            }
            Ok(_) => Answer::Boring,
            Err(error) => {
                self.error = Some(error);
                Answer::Stop
            }
        }
    }
}
