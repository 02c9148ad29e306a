//! Stores what shrinking reached, and puts it with the signature that it belongs to.

use spvtrip_protocol::{
    Finding, Flaky, Format, Input, Shrunk, SignatureId, TaskKind, Trial, cure_of_trigger,
    fitting_name,
};

use super::{causes, filing, merging};
use crate::error::present;
use crate::grouping::filing::Source;
use crate::grouping::regrouping::{Home, home, key_of_reduced};
use crate::grouping::replay::flakiness;
use crate::grouping::signature::{Key, Signature, Variant};
use crate::sql::Json;
use crate::tables::events::{self, EventKind};
use crate::tables::tasks::{self, StoredTask};
use crate::tables::{bugs, builds, diagnoses, findings, signatures};
use crate::{Db, Error, Result, limits};

pub(crate) async fn save_progress(db: &mut Db, task: &StoredTask, best: &Input) -> Result<()> {
    let sql = "SELECT format, size FROM findings WHERE id = ?";
    let found: Option<(Format, usize)> = first!(db, sql, task.finding)?;
    let (format, size) =
        found.ok_or_else(|| Error::Invalid("only shrinking has a best input".into()))?;
    limits::same_format(best, format)?;
    if best.size() < task.best.as_ref().map_or(size, Input::size) {
        let sql = "UPDATE tasks SET best = ?, losses = 0 WHERE id = ?";
        execute!(db, sql, Json(best), task.id)?;
    }
    Ok(())
}

/// A worker's result as a finding, with where it came from and how reliably it fails.
struct Reduction {
    finding: Finding,
    source: Source,
    flaky: Option<Flaky>,
    culprit: Option<String>,
}

impl Reduction {
    async fn new(db: &mut Db, task: &StoredTask, shrunk: &Shrunk) -> Result<Self> {
        limits::trial(&shrunk.trial)?;
        limits::trigger(&shrunk.trigger)?;
        let id = present(task.finding)?;
        let original = findings::get(db, id).await?.finding;
        limits::same_format(&shrunk.input, original.input.format())?;
        // A flaky subject may pass every one of the last runs.
        let last = Some(&shrunk.trial.outcome).filter(|outcome| outcome.verdict.is_finding());
        let outcome = last.unwrap_or(&original.outcome).clone();
        let same = limits::line(&outcome.signature) == original.outcome.signature;
        Ok(Self {
            finding: Finding::new(
                shrunk.input.clone(),
                outcome,
                format!("reduced from finding {id}"),
            ),
            source: Source::task(builds::get(db, present(task.leased_build)?).await?),
            flaky: flakiness(&shrunk.trial).filter(|_| same),
            culprit: shrunk.culprit.as_deref().map(fitting_name),
        })
    }

    fn text(&self) -> &str {
        limits::line(&self.finding.outcome.signature)
    }

    async fn is_smallest(&self, db: &mut Db, signature: &Signature) -> Result<bool> {
        let sql = "SELECT size FROM findings WHERE id = ?";
        let size: Option<usize> = first!(db, sql, signature.reduced)?;
        Ok(size.is_none_or(|size| self.finding.input.size() < size))
    }

    /// Makes this a signature's reduced input. The caller refreshes the bug.
    async fn keep(&self, db: &mut Db, signature: &Signature) -> Result<()> {
        let id = findings::add(db, signature.id, &self.source, &self.finding, true).await?;
        let sql = "UPDATE signatures SET reduced = ?1, flaky = ?2, culprit = ?5 WHERE id = ?3;
            DELETE FROM findings WHERE id = ?4";
        let (flaky, old) = (self.flaky.map(Json), signature.reduced);
        execute!(db, sql, id, flaky, signature.id, old, &self.culprit)?;
        Ok(())
    }
}

/// Shows what an unfinished lease reached, and leaves the rest to the next one.
pub(crate) async fn pause(db: &mut Db, task: &StoredTask, shrunk: &Shrunk) -> Result<()> {
    let reduction = Reduction::new(db, task, shrunk).await?;
    let signature = signatures::get(db, present(task.signature)?).await?;
    if reduction.text() == signature.text {
        save_progress(db, task, &shrunk.input).await?;
        if task.kind == TaskKind::Shrink && reduction.is_smallest(db, &signature).await? {
            reduction.keep(db, &signature).await?;
            diagnoses::set(db, signature.id, None).await?;
            bugs::refresh(db, present(signature.bug)?).await?;
        }
    }
    tasks::hand_back(db, task).await
}

pub(crate) async fn finish(db: &mut Db, task: &StoredTask, shrunk: &Shrunk) -> Result<()> {
    let reduction = Reduction::new(db, task, shrunk).await?;
    let from = signatures::get(db, present(task.signature)?).await?;
    let mut trigger = shrunk.trigger.clone();
    trigger.sort();
    trigger.dedup();
    let provisional = reduction.finding.outcome.provisional;
    let another_cause = task.kind == TaskKind::Place
        && reduction.text() == from.text
        && cure_of_trigger(&trigger) != from.cure();
    let key = key_of_reduced(reduction.text(), provisional, &trigger, another_cause);

    tasks::done(db, task).await?;
    if let Some(holder) = signatures::find(db, &from.subject, &key).await?
        && provisional
        && holder.bug != from.bug
        && holder.is_gone_from(&findings::source(db, present(task.finding)?).await?.build)
    {
        let earlier = Key::new(&holder.text, Variant::Earlier(holder.id), true);
        signatures::set_key(db, holder.id, &earlier).await?;
    }
    let home = if task.kind == TaskKind::Place {
        let to = signatures::find_or_add(db, &reduction.source, &key).await?;

        if to.id == from.id {
            return findings::trim(db, from.id).await;
        }
        let filing = filing::refile(db, present(task.finding)?, &from, &to).await?;
        if filing.wants_original {
            // The finding became the original, and has just been shrunk.
            tasks::cancel_shrinking(db, to.id).await?;
        }
        to.id
    } else {
        regroup(db, &from, &key, &reduction).await?
    };
    let home = signatures::get(db, home).await?;
    // Another signature's input may be as small already. A signature's own new input is always more
    // current than its old one.
    if home.id != from.id && !reduction.is_smallest(db, &home).await? {
        return Ok(());
    }

    let bug = present(home.bug)?;
    reduction.keep(db, &home).await?;
    let sql = "UPDATE signatures SET features = ? WHERE id = ?";
    execute!(db, sql, Json(&trigger), home.id)?;
    tasks::replay_signature(db, home.id, false).await?;
    let original = findings::input(db, present(home.original)?).await?;
    let ((before, unit), (after, _)) = (original.length(), shrunk.input.length());
    let text = format!("Reduced from {before} to {after} {unit}s");
    events::record(db, bug, None, EventKind::Reduced, &text).await?;
    if let Some(flaky) = reduction.flaky {
        bugs::note_flaky(db, bug, flaky).await?;
    }
    causes::store(db, home.id, shrunk.diagnosis.as_ref()).await
}

/// Gives the signature that a bug's reduced input belongs to, and joins bugs where that shows them
/// to be one.
async fn regroup(
    db: &mut Db,
    from: &Signature,
    key: &Key<'_>,
    reduction: &Reduction,
) -> Result<SignatureId> {
    let bug = present(from.bug)?;
    let holder = signatures::find(db, &from.subject, key).await?;
    match home(from, key, holder.as_ref()) {
        Home::Same => Ok(from.id),
        Home::Renamed => {
            signatures::set_key(db, from.id, key).await?;
            Ok(from.id)
        }
        Home::InBug(id, other) => {
            merging::unite(db, bug, other, ", since one reduces to the other").await?;
            Ok(id)
        }
        Home::Added => {
            let source = &reduction.source;
            let id = signatures::find_or_add(db, source, key).await?.id;
            let original = findings::add(db, id, source, &reduction.finding, false).await?;
            signatures::set_original(db, id, original).await?;
            bugs::take(db, bug, &[id]).await?;
            findings::trim(db, id).await?;
            Ok(id)
        }
    }
}

/// Files a provisional finding with the suspect that a worker has shown it to be.
pub(crate) async fn place(db: &mut Db, task: &StoredTask, suspect: SignatureId) -> Result<()> {
    let from = signatures::get(db, present(task.signature)?).await?;
    let sql = "SELECT EXISTS (SELECT 1 FROM signatures WHERE (id, subject, text) = (?, ?, ?) AND features IS NOT NULL)";
    let is_suspect = one!(db, sql, suspect, from.subject, from.text)?;
    limits::require(is_suspect, || {
        format!("{suspect} is not one of the task's suspects")
    })?;
    let to = signatures::get(db, suspect).await?;
    if to.id == from.id {
        tasks::done(db, task).await?;
        return findings::trim(db, from.id).await;
    }
    if to.provisional && to.is_gone_from(&findings::source(db, present(task.finding)?).await?.build)
    {
        // It was closed during the lease, and the next one will not suspect it.
        return tasks::hand_back(db, task).await;
    }
    tasks::done(db, task).await?;

    filing::refile(db, present(task.finding)?, &from, &to).await?;
    Ok(())
}

/// The input did not fail. That says something only on the build that it was found on, and only of
/// the finding itself: an earlier lease may have been misled by a flaky run.
pub(crate) async fn give_up(db: &mut Db, task: &StoredTask, trial: &Trial) -> Result<()> {
    limits::trial(trial)?;
    let finding = present(task.finding)?;
    let found_on = findings::source(db, finding).await?.build.id;
    let elsewhere = task.build.is_none() && task.leased_build != Some(found_on);
    if elsewhere || task.best.is_some() {
        let build = if elsewhere {
            Some(found_on)
        } else {
            task.build
        };
        let sql = "UPDATE tasks SET build = ?, best = NULL WHERE id = ?";
        execute!(db, sql, build, task.id)?;
        return tasks::hand_back(db, task).await;
    }
    tasks::done(db, task).await?;
    let signature = signatures::get(db, present(task.signature)?).await?;
    let Some(bug) = signature.bug.filter(|_| task.kind == TaskKind::Shrink) else {
        return findings::drop_unplaced(db, signature.id, finding).await;
    };
    let never = Flaky {
        failures: 0,
        runs: trial.runs,
    };
    signatures::set_outdated(db, signature.id, true).await?;
    signatures::set_flaky(db, signature.id, Some(never)).await?;
    if signature.flaky.is_none() {
        bugs::note_flaky(db, bug, never).await?;
    }
    bugs::refresh(db, bug).await
}
