//! The one loop that applies opportunities, and the bookkeeping around the caller's test: the
//! budget, the best so far, what was tried, and how reliable the test is.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Answer, Budget, Error, Progress, Shrunk};

/// How often an input is run before it counts as not interesting. A failure that shows on three
/// runs in ten is missed once in 1,250 times.
const PATIENCE: u32 = 20;

/// How often a result must pass in a row for the test to count as reliable.
const CONFIRMATIONS: u32 = 3;

/// Above this many words or bytes, building candidates costs more than finding opportunities anew.
const LARGE: usize = 20_000;

/// The budget is spent, or the test asked to stop.
pub(crate) struct Stopped;

/// How the opportunities of a pass are applied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chunks {
    /// All at once, then in halves. They must combine with each other.
    Halving,
    /// One at a time, and found anew after each success.
    Single,
}

/// An edit that a pass could make.
#[derive(Clone, Copy)]
pub(crate) struct Opportunity {
    /// Tells it from the pass's others.
    pub(crate) key: u64,
    /// It takes away all that the one before it does, so it is not tried once that has failed.
    pub(crate) includes_last: bool,
}

impl From<u64> for Opportunity {
    fn from(key: u64) -> Self {
        let includes_last = false;
        Self { key, includes_last }
    }
}

/// What came of applying a pass's opportunities.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Nothing,
    Improved,
    /// It improved, and the pass should look for opportunities again.
    Interrupted,
}

pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(crate) struct Search<'a, T> {
    test: &'a mut dyn FnMut(&[T]) -> Answer,
    progress: &'a mut dyn FnMut(Progress<'_, T>),
    budget: Budget,
    started: Instant,
    tests: u64,
    input: &'a [T],
    best: Vec<T>,
    /// How often a candidate is run before it counts as boring.
    attempts: u32,
    boring: FxHashSet<u64>,
    /// The round in which each opportunity last failed on its own.
    refused: FxHashMap<u64, u32>,
    round: u32,
}

impl<'a, T: Clone + Hash + PartialEq> Search<'a, T> {
    /// Starts from an input that the test finds interesting, at least now and then.
    pub(crate) fn start(
        input: &'a [T],
        budget: Budget,
        test: &'a mut dyn FnMut(&[T]) -> Answer,
        progress: &'a mut dyn FnMut(Progress<'_, T>),
    ) -> Result<Self, Error> {
        let mut search = Self {
            test,
            progress,
            budget,
            started: Instant::now(),
            tests: 0,
            input,
            best: input.to_vec(),
            attempts: 1,
            boring: FxHashSet::default(),
            refused: FxHashMap::default(),
            round: 0,
        };
        match search.run(input) {
            Ok(true) => Ok(search),
            Ok(false) => match search.calibrate() {
                Ok(true) => Ok(search),
                Ok(false) => Err(Error::NotInteresting),
                Err(Stopped) => Err(Error::Stopped),
            },
            Err(Stopped) => Err(Error::Stopped),
        }
    }

    pub(crate) fn best(&self) -> &[T] {
        &self.best
    }

    pub(crate) fn finish(self, ending: Result<(), Stopped>) -> Shrunk<T> {
        Shrunk {
            best: self.best,
            tests: self.tests,
            finished: ending.is_ok(),
            flaky: self.attempts > 1,
        }
    }

    /// Repeats `improve` until it finds nothing, even among the opportunities that failed earlier.
    pub(crate) fn exhaust(
        &mut self,
        mut improve: impl FnMut(&mut Self) -> Result<bool, Stopped>,
    ) -> Result<(), Stopped> {
        loop {
            self.round += 1;
            if self.attempts > 1 {
                // Even repeated runs miss now and then.
                self.boring.clear();
            }
            if improve(self)? {
                while improve(self)? {}
            } else if self.attempts > 1 || self.is_reliable()? {
                return Ok(());
            } else if !self.calibrate()? {
                // The result passed by accident. Start again, and from now on doubt the test.

                self.adopt(self.input.to_vec(), "starting again");
            }
        }
    }

    fn is_reliable(&mut self) -> Result<bool, Stopped> {
        let best = self.best.clone();
        for _ in 0..CONFIRMATIONS {
            if !self.run(&best)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Measures how often the best passes a test that has contradicted itself, and from then on
    /// repeats each candidate until a miss is unlikely. False if it never passes.
    fn calibrate(&mut self) -> Result<bool, Stopped> {
        let best = self.best.clone();
        let mut passes = 0;
        for _ in 0..PATIENCE {
            passes += u32::from(self.run(&best)?);
        }
        let miss = 1.0 - f64::from(passes) / f64::from(PATIENCE);
        self.attempts = match passes {
            0 => 2,
            _ => (0.02f64.log(miss).ceil() as u32).clamp(2, PATIENCE),
        };
        Ok(passes > 0)
    }

    fn check_time(&self) -> Result<(), Stopped> {
        match self.budget.time {
            Some(time) if self.started.elapsed() >= time => Err(Stopped),
            _ => Ok(()),
        }
    }

    fn run(&mut self, candidate: &[T]) -> Result<bool, Stopped> {
        self.check_time()?;
        if self.tests >= self.budget.tests {
            return Err(Stopped);
        }
        self.tests += 1;
        match (self.test)(candidate) {
            Answer::Interesting => Ok(true),
            Answer::Boring => Ok(false),
            Answer::Stop => Err(Stopped),
        }
    }

    /// Whether the test finds `candidate` interesting. It is asked only about new ones.
    pub(crate) fn holds(&mut self, candidate: &[T]) -> Result<bool, Stopped> {
        if candidate == self.best {
            return Ok(true);
        }
        let key = fingerprint(candidate);
        if self.boring.contains(&key) {
            return Ok(false);
        }
        for _ in 0..self.attempts {
            if self.run(candidate)? {
                return Ok(true);
            }
        }
        self.boring.insert(key);
        Ok(false)
    }

    /// Makes `candidate` the best if it is interesting, and says whether it was.
    pub(crate) fn offer(&mut self, candidate: Vec<T>, pass: &'static str) -> Result<bool, Stopped> {
        let holds = self.holds(&candidate)?;
        if holds && candidate != self.best {
            self.adopt(candidate, pass);
        }
        Ok(holds)
    }

    fn adopt(&mut self, candidate: Vec<T>, pass: &'static str) {
        self.best = candidate;
        (self.progress)(Progress {
            best: &self.best,
            pass,
            tests: self.tests,
        });
    }

    /// Applies as many as it can of the opportunities.
    ///
    /// `build` gets the indices of those to apply, all to what was best when they were found, and
    /// the cost to beat. It returns a candidate with its cost, or `None` if that is not worth a test.
    pub(crate) fn apply<C>(
        &mut self,
        pass: &'static str,
        chunks: Chunks,
        opportunities: &[impl Copy + Into<Opportunity>],
        mut cost: C,
        mut build: impl FnMut(&[usize], &C) -> Option<(Vec<T>, C)>,
    ) -> Result<Outcome, Stopped> {
        // What failed in an earlier round will most likely fail again, and would spoil any chunk.
        let (mut order, mut doubtful) = (Vec::new(), Vec::new());
        let opportunities: Vec<Opportunity> = opportunities.iter().map(|&it| it.into()).collect();
        let keys: Vec<_> = opportunities
            .iter()
            .map(|it| fingerprint((pass, it.key)))
            .collect();
        for (index, key) in keys.iter().enumerate() {
            match self.refused.get(key) {
                None if chunks == Chunks::Halving => order.push(index),
                Some(&round) if round == self.round => {}
                _ => doubtful.push(index),
            }
        }
        let together = 0..order.len();
        order.append(&mut doubtful);
        let mut pending: Vec<_> = (together.end..order.len())
            .rev()
            .map(|i| i..i + 1)
            .collect();
        pending.extend(Some(together).filter(|range| !range.is_empty()));

        let (size, mut accepted) = (self.best.len(), Vec::new());
        let mut is_hopeless = vec![false; keys.len()];
        while let Some(mut range) = pending.pop() {
            self.check_time()?;
            range.start += order[range.clone()]
                .iter()
                .take_while(|&&it| is_hopeless[it])
                .count();
            if range.is_empty() {
                continue;
            }
            let known = accepted.len();
            accepted.extend_from_slice(&order[range.clone()]);
            if let Some((candidate, lower)) = build(&accepted, &cost)
                && self.offer(candidate, pass)?
            {
                cost = lower;
                if chunks == Chunks::Single || (size > LARGE && self.best.len() < size / 2) {
                    return Ok(Outcome::Interrupted);
                }
                continue;
            }
            accepted.truncate(known);
            if range.len() == 1 {
                let failed = order[range.start];
                let larger =
                    (failed + 1..keys.len()).take_while(|&it| opportunities[it].includes_last);
                for index in [failed].into_iter().chain(larger) {
                    is_hopeless[index] = true;
                    self.refused.insert(keys[index], self.round);
                }
            } else {
                let middle = range.start + range.len() / 2;
                pending.extend([middle..range.end, range.start..middle]);
            }
        }
        Ok(if accepted.is_empty() {
            Outcome::Nothing
        } else {
            Outcome::Improved
        })
    }

    /// Runs `pass` until it is no longer interrupted, and says whether it improved anything.
    pub(crate) fn complete(
        &mut self,
        mut pass: impl FnMut(&mut Self) -> Result<Outcome, Stopped>,
    ) -> Result<bool, Stopped> {
        let mut improved = false;
        loop {
            let outcome = pass(self)?;
            improved |= outcome != Outcome::Nothing;
            if outcome != Outcome::Interrupted {
                return Ok(improved);
            }
        }
    }
}
