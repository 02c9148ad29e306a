//! Stands between fuzzing and the results: a finding passes only once its signature has repeated.

use std::fmt::Display;
use std::time::Duration;

use anyhow::Result;
use spvtrip_oracle::{Verdict, VerdictKind};
use spvtrip_protocol::{Build, Input};

use super::{LocalSubjects, Tested};
use crate::child::DeviceLost;
use crate::confirm::Confirmed;
use crate::pending::PendingResults;
use crate::stop::{Stop, Stopped};

#[derive(Clone, Copy)]
pub(crate) struct Confirmer<'a> {
    pub local: &'a LocalSubjects,
    pub pending: &'a PendingResults,
    /// Only a request to end the process cuts this short, and not the end of a run's time: a subject
    /// that hangs would otherwise look well in a short run.
    pub signal: &'a Stop,
}

impl Confirmer<'_> {
    /// The verdict to count in place of a finding, and the build that gave it.
    pub(crate) fn settle(
        self,
        tested: &Tested,
        (build, first): (&Build, Verdict),
        input: &Input,
        origin: &dyn Display,
        patience: Duration,
    ) -> Result<(Build, Verdict)> {
        if !first.is_finding() || tested.has_confirmed(build, &first.signature) {
            return Ok((build.clone(), first));
        }
        let child = &mut self.local.child(self.signal);
        let (ran, confirmed) =
            match tested.confirm(first.clone(), input, patience, child, self.signal) {
                Err(error) if error.is::<Stopped>() || error.is::<DeviceLost>() => {
                    let log = "the work was stopped before a failure could be confirmed".to_owned();
                    let verdict =
                        Verdict::from_log(&build.subject, VerdictKind::Unjudged, "input", log);
                    let unconfirmed = Some(first);
                    (
                        build.clone(),
                        Confirmed {
                            verdict,
                            unconfirmed,
                        },
                    )
                }
                confirmed => confirmed?,
            };
        if let Some(once) = confirmed.unconfirmed {
            self.pending
                .open(build)
                .add_unconfirmed(once, input.clone(), origin);
        }
        Ok((ran, confirmed.verdict))
    }
}
