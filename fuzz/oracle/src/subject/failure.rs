//! What it means when a step does not end well.

use rustix::process::Signal;

use super::Subject;
use crate::{Ending, Log, Notes, VerdictKind, signature};

/// A trip that did not end with an answer.
pub(crate) struct Failure {
    pub(crate) kind: VerdictKind,
    pub(crate) step: u8,
    pub(crate) log: Log,
}

impl Failure {
    /// A kernel that cannot be written as LLVM IR says nothing about the subject.
    pub(super) fn unspelled(reason: String) -> Self {
        let mut notes = Notes::default();
        (notes.unreached, notes.unspelled) = (true, true);
        Self {
            kind: VerdictKind::Unsupported,
            step: 0,
            log: Log::stored(reason, Some(notes)),
        }
    }

    pub(crate) fn is_refusal(&self) -> bool {
        matches!(
            self.kind,
            VerdictKind::Unsupported | VerdictKind::RejectsValid
        )
    }
}

impl Subject {
    /// Classifies the death of the process in which a library ran. Libraries refuse by returning,
    /// so even a plain exit is a crash.
    pub(crate) fn died(&self, step: u8, ending: Ending, stderr: &str) -> Failure {
        let mut failure = self.ended(step, ending, stderr);
        if failure.kind == VerdictKind::RejectsValid {
            failure.kind = VerdictKind::Crash;
        }
        failure
    }

    /// Classifies a step whose process did not end well.
    pub(super) fn ended(&self, step: u8, ending: Ending, stderr: &str) -> Failure {
        let log = Log::from(stderr.to_owned()).ended(ending);
        let kind = match ending {
            Ending::Timeout(_) => VerdictKind::Hang,
            Ending::MemoryLimit(_) | Ending::OutputLimit(_) => VerdictKind::OutOfMemory,
            // Only the kernel's out-of-memory killer sends SIGKILL again for the same module.
            _ if ending.is(Signal::KILL) || signature::ran_out_of_memory(stderr) => {
                VerdictKind::OutOfMemory
            }
            _ if matches!(ending, Ending::Signal(_))
                || ending.fault().is_some()
                || signature::shows_crash(stderr) =>
            {
                self.crash_or_decline(step, stderr)
            }
            _ => self.refusal_or_decline(step, stderr),
        };
        Failure { kind, step, log }
    }

    /// Some programs decline by an assertion. Only its own message counts: a segmentation fault
    /// after "unsupported" is still a crash.
    pub(super) fn crash_or_decline(&self, step: u8, log: &str) -> VerdictKind {
        match signature::crash_message(log) {
            Some(message) if self.declines(step, &message) => VerdictKind::Unsupported,
            _ => VerdictKind::Crash,
        }
    }

    pub(super) fn declines(&self, step: u8, words: &str) -> bool {
        let wordings = self.0.unsupported.get(usize::from(step));
        wordings.is_some_and(|it| it.is_match(words))
    }

    pub(super) fn refusal_or_decline(&self, step: u8, log: &str) -> VerdictKind {
        if self.declines(step, log) {
            VerdictKind::Unsupported
        } else {
            VerdictKind::RejectsValid
        }
    }
}
