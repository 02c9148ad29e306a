//! Shrinks a SPIR-V module while a test still finds it interesting.
//!
//! ```
//! use spvtrip_codec::spec::{ExecutionMode, ExecutionModel, Op};
//! use spvtrip_codec::{Builder, Flow, Version, serialize, stream};
//! use spvtrip_shrink::{Budget, shrink};
//!
//! let mut b = Builder::shader(Version::V1_3);
//! let (void, uint, yes, two) = (b.void(), b.int(32, false), b.boolean(true), b.uint(2));
//! let main = b.begin_function(void, &[]).id;
//! let square = |b: &mut Builder| vec![b.value(Op::IMul, uint, [two, two])];
//! b.if_else(yes, &[uint], square, |_| vec![two]);
//! b.terminate(Flow::Return);
//! b.end_function();
//! b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
//! b.mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
//!
//! let has = |words: &[u32], op| stream::instructions(words).any(|raw| raw.op() == op);
//! let test = |words: &[u32]| has(words, Op::IMul).into();
//! let shrunk = shrink(&serialize(&b.finish()), Budget::default(), test, |_| ())?;
//! assert!(has(&shrunk.best, Op::IMul) && !has(&shrunk.best, Op::SelectionMerge));
//! # Ok::<(), spvtrip_shrink::Error>(())
//! ```
//!
//! No candidate breaks a rule of [`spvtrip_codec::verify`] that the input keeps. SPIR-V has more
//! rules than those, so a test that needs a valid result runs spirv-val too.

#![forbid(unsafe_code)]

mod blind_spot;
mod bytes;
mod construct;
mod cost;
mod cure;
mod debug_info;
mod draft;
mod graph;
mod passes;
mod repair;
mod schedule;
mod search;
mod stream;
mod survey;
mod text;
mod trigger;

use std::time::Duration;

pub use construct::{Construct, construct_names, constructs};
pub use cure::{Cure, Reach, cured, cures, oddities};
pub use trigger::{swapped_for_twin, trigger, trigger_of_wrong_result, without};

use schedule::Schedule;
use search::{Search, Stopped};

/// What a test says of a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It still shows the bug.
    Interesting,
    /// It does not.
    Boring,
    /// End the search, with the best so far.
    Stop,
}

impl From<bool> for Answer {
    fn from(is_interesting: bool) -> Self {
        if is_interesting {
            Self::Interesting
        } else {
            Self::Boring
        }
    }
}

/// When to settle for the best so far. The default sets no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// The most calls of the test.
    pub tests: u64,
    /// The time after which no test starts.
    pub time: Option<Duration>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            tests: u64::MAX,
            time: None,
        }
    }
}

impl Budget {
    /// The same budget, with at most this many calls of the test.
    #[must_use]
    pub fn tests(self, tests: u64) -> Self {
        Self { tests, ..self }
    }

    /// The same budget, with at most this much time.
    #[must_use]
    pub fn time(self, time: Duration) -> Self {
        Self {
            time: Some(time),
            ..self
        }
    }
}

/// News of an improvement.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a, T> {
    /// The best so far.
    pub best: &'a [T],
    /// The name of the pass that found it.
    pub pass: &'static str,
    /// How often the test has been called.
    pub tests: u64,
}

/// The result of shrinking.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shrunk<T> {
    /// The smallest candidate that the test found interesting.
    pub best: Vec<T>,
    /// How often the test was called.
    pub tests: u64,
    /// False if the budget ran out or the test asked to stop.
    pub finished: bool,
    /// Whether the test gave both answers for one candidate.
    pub flaky: bool,
}

/// Why there was nothing to shrink.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The test never found the input interesting, in many runs.
    #[error("the test does not find the input interesting")]
    NotInteresting,
    /// The test found no words at all interesting.
    #[error("the test finds even an empty file interesting, so it does not depend on the module")]
    AlwaysInteresting,
    /// The budget ran out, or the test asked to stop, before the input had passed it.
    #[error("stopped before the test had found the input interesting")]
    Stopped,
}

/// Shrinks a module, valid or not, whose `words` are in native byte order.
///
/// `test` should run the subject once: the search repeats it where it proves flaky. It is called
/// once with no words, to check that it can say no.
pub fn shrink(
    words: &[u32],
    budget: Budget,
    mut test: impl FnMut(&[u32]) -> Answer,
    mut progress: impl FnMut(Progress<'_, u32>),
) -> Result<Shrunk<u32>, Error> {
    let mut search = Search::start(words, budget, &mut test, &mut progress)?;
    if let Ok(true) = search.holds(&[]) {
        return Err(Error::AlwaysInteresting);
    }
    let mut schedule = Schedule::new(words);
    let ending = search.exhaust(|search| schedule.improve(search));
    let ending = ending.and_then(|()| schedule.tidy(&mut search));
    Ok(search.finish(ending))
}

/// Shrinks the input of a fuzz target, by deleting bytes and setting them to 0.
pub fn shrink_bytes(
    bytes: &[u8],
    budget: Budget,
    mut test: impl FnMut(&[u8]) -> Answer,
    mut progress: impl FnMut(Progress<'_, u8>),
) -> Result<Shrunk<u8>, Error> {
    let mut search = Search::start(bytes, budget, &mut test, &mut progress)?;
    let ending: Result<(), Stopped> = search.exhaust(|search| bytes::improve(search, 0));
    Ok(search.finish(ending))
}

/// Shrinks a source file, by deleting lines, blocks, what is between brackets, and items of lists.
/// It cuts only beside ASCII characters, so UTF-8 stays valid.
pub fn shrink_text(
    text: &[u8],
    budget: Budget,
    mut test: impl FnMut(&[u8]) -> Answer,
    mut progress: impl FnMut(Progress<'_, u8>),
) -> Result<Shrunk<u8>, Error> {
    let mut search = Search::start(text, budget, &mut test, &mut progress)?;
    let ending = search.exhaust(text::improve);
    Ok(search.finish(ending))
}
