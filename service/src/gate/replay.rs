//! The start of `run --known`: replays the known bugs, and files those that are still there.
//!
//! They are filed under no run, and with what shrinking gave before. So the run's findings are grouped
//! with them by the usual rules, cost no shrinking, and are not new.

use std::path::{Path, PathBuf};

use anyhow::Result;
use spvtrip_oracle::{Verdict, VerdictKind};
use spvtrip_protocol::{BugId, Build, Finding, Input, Shrunk, Trial};
use spvtrip_store::{self as store, Access, Store};
use spvtrip_worker::{Hit, Investigator, LocalSubjects};

use crate::known::{KnownBug, Variant};
use crate::parallel::Jobs;
use crate::terminal::counted;

/// How often the input of a flaky bug is run before it counts as passing.
const FLAKY_RUNS: usize = 20;

#[derive(Default)]
pub(crate) struct Replayed {
    /// The known bugs, as the database numbers them.
    pub bugs: Vec<BugId>,
    /// The inputs that fail although their bug was gone, or with another verdict than its.
    pub new: Vec<Hit>,
    pub notes: Vec<String>,
}

type Run = (Build, Input, Verdict);

pub(crate) fn replay(
    known: &[(PathBuf, KnownBug)],
    local: &LocalSubjects,
    db: &Path,
    jobs: Jobs<'_>,
) -> Result<Replayed> {
    let names = local.names();
    let pairs = known.iter().flat_map(|known| {
        let subjects = names.iter().filter(|it| known.1.is_of(it));
        subjects.map(move |subject| (known, subject))
    });
    let results = jobs.map(pairs.collect(), |(known, subject), child| {
        let mut investigator = Investigator::new(local, subject, child, jobs.stop)?;
        let mut run = |variant: &Variant| {
            let signature = variant.signature(subject);
            let mut last = investigator.replay(&variant.input, &signature)?;
            for _ in (1..FLAKY_RUNS).filter(|_| known.1.flaky) {
                if last.2.signature != signature {
                    last = investigator.replay(&variant.input, &signature)?;
                }
            }
            Ok(last)
        };
        Ok((
            known,
            known
                .1
                .variants
                .iter()
                .map(&mut run)
                .collect::<Result<Vec<Run>>>()?,
        ))
    })?;

    let (mut replayed, mut still_there, mut left) = (Replayed::default(), Vec::new(), 0);
    for ((folder, bug), runs) in results {
        let (origin, is_open) = (folder.display().to_string(), !bug.is_closed());
        let all = |kinds: &[VerdictKind]| runs.iter().all(|it| kinds.contains(&it.2.kind));
        let change = match () {
            _ if all(&[VerdictKind::Pass]) => Some("now passes"),
            _ if all(&[VerdictKind::Pass, VerdictKind::Unsupported]) => Some("is now declined"),
            _ => None,
        };
        let note = |change| format!("The known bug {origin} {change}: {}", bug.title);
        replayed.notes.extend(change.filter(|_| is_open).map(note));
        left += u64::from(is_open && change.is_none());
        for (variant, (build, input, verdict)) in bug.variants.iter().zip(runs) {
            if is_open && verdict.kind == variant.verdict {
                let is_same = verdict.signature == variant.signature(&build.subject);
                let finding = Finding::new(input, verdict.into(), origin.clone());
                let shrunk = shrunk(variant, &finding).filter(|_| is_same);
                still_there.push((build, finding, shrunk));
            } else if verdict.is_finding() {
                replayed.new.push(Hit {
                    subject: build.subject,
                    origin: origin.clone(),
                    input,
                    verdict,
                });
            }
        }
    }
    if !known.is_empty() {
        replayed
            .notes
            .push(format!("Still there: {}.", counted(left, "known bug")));
    }
    let file_all = async |store: &Store| {
        let mut bugs = Vec::new();
        for (build, finding, shrunk) in &still_there {
            bugs.extend(store.adopt(build, finding, shrunk.as_ref()).await?);
        }
        Ok(bugs)
    };
    if !still_there.is_empty() {
        replayed.bugs = store::block_on(db, Access::Serve, file_all)?;
    }
    Ok(replayed)
}

fn shrunk(variant: &Variant, finding: &Finding) -> Option<Shrunk> {
    Some(Shrunk {
        input: finding.input.clone(),
        trial: Trial {
            runs: 1,
            failures: 1,
            outcome: finding.outcome.clone(),
        },
        trigger: variant.trigger.clone()?,
        culprit: variant.culprit.clone(),
        diagnosis: variant.diagnosis.clone(),
    })
}
