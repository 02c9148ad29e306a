//! Which of a signature's new findings are kept, and what they do to its bug.
//!
//! Equal signatures are one bug. A provisional signature says too little for that: its first
//! finding opens a bug, and later ones wait at the plain variant until a task places them. None
//! of them reopens a bug: only a replay of the bug's own inputs shows that it is back.

use spvtrip_protocol::{RunId, Time, WorkerId};

use super::order::StoredBuild;
use super::signature::Signature;

/// How many findings a signature keeps, besides its reduced input.
pub(crate) const SAMPLES: usize = 5;
/// How many generated findings of one provisional signature may wait to be placed.
const WAITING: usize = 64;

/// Where findings come from.
pub(crate) struct Source {
    pub build: StoredBuild,
    pub run: Option<RunId>,
    pub worker: Option<WorkerId>,
    pub at: Time,
    /// Somebody uploaded the input, and expects to find it again.
    pub by_hand: bool,
}

impl Source {
    /// A task that has just been done on this build.
    pub(crate) fn task(build: StoredBuild) -> Self {
        Self {
            build,
            run: None,
            worker: None,
            at: Time::now(),
            by_hand: false,
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Filing {
    /// The signature's bug is closed, and comes back.
    pub reopens: bool,
    /// The first finding that is kept becomes the original, and is shrunk. If the signature has no
    /// bug, it opens one.
    pub wants_original: bool,
    /// The findings to keep, by their indexes.
    pub keep: Vec<usize>,
}

/// What to do with findings whose inputs have these sizes. For most findings of a known bug that is
/// nothing.
pub(crate) fn file(signature: &Signature, source: &Source, sizes: &[usize]) -> Filing {
    let closed = signature.reopened_by;
    let reopens = signature.is_gone_from(&source.build);
    // The inputs of a bug that was closed have passed once, and may not show it as it is now.
    let wants_original =
        signature.original.is_none() || reopens || signature.outdated && closed.is_none();
    let (mut smallest, mut keep) = (signature.smallest.unwrap_or(usize::MAX), Vec::new());
    for (index, &size) in sizes.iter().enumerate() {
        let has_room = signature.samples + keep.len() < SAMPLES;
        if size < smallest || has_room || source.by_hand || wants_original && index == 0 {
            smallest = smallest.min(size);
            keep.push(index);
        }
    }
    Filing {
        reopens,
        wants_original,
        keep,
    }
}

/// What becomes of a generated finding that comes to be placed.
#[derive(Debug, PartialEq)]
pub(crate) enum Admission {
    Waits,
    /// It waits in place of the one that is most like a known bug, which is only counted.
    Displaces,
    OnlyCounted,
}

/// `likest` is the highest likeness among the `waiting` findings that no worker has taken.
pub(crate) fn admit(likeness: u8, waiting: usize, likest: Option<u8>) -> Admission {
    if waiting < WAITING {
        Admission::Waits
    } else if Some(likeness) < likest {
        Admission::Displaces
    } else {
        Admission::OnlyCounted
    }
}
