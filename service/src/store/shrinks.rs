//! What the end of shrinking means for a bug. Signatures are recomputed here, so that two bugs
//! behind one signal come apart, and one bug with two faces comes together.

use sqlx::types::Json;

use super::filing::{self, Source};
use super::life::{Event, EventKind};
use super::signatures::{self, PLAIN, SPLIT_OFF, Signature, variant_for};
use super::tasks::{self, StoredTask, TaskKind, part};
use super::{Db, Error, Result, Time, bugs, builds, findings, grouping, limits};
use crate::protocol::{Build, Finding, Flaky, Input, Shrink, Shrunk, Suspect, Trial};

pub(super) async fn describe(db: &mut Db, task: StoredTask, build: Build) -> Result<Shrink> {
    let signature = signatures::get(db, part(task.signature)?).await?;
    let input = match task.best {
        Some(Json(best)) => best,
        None => findings::get(db, part(task.finding)?).await?.finding.input,
    };
    let suspects: Vec<(i64, Json<Vec<String>>)> = all!(
        db,
        "SELECT id, features FROM signatures
         WHERE subject = ? AND text = ? AND features IS NOT NULL AND ? ORDER BY count DESC, id",
        &signature.subject,
        &signature.text,
        task.kind == TaskKind::Place
    )?;
    let suspects = suspects
        .into_iter()
        .map(|(id, Json(trigger))| Suspect { id, trigger })
        .collect();
    Ok(Shrink {
        build,
        bug: signature.bug,
        signature: signature.text,
        input,
        suspects,
    })
}

pub(super) async fn save_progress(db: &mut Db, task: &StoredTask, best: &Input) -> Result<()> {
    let finding = task
        .finding
        .ok_or_else(|| Error::Invalid("only shrinking has a best input".into()))?;
    let (is_module, size): (bool, i64) = one!(
        db,
        "SELECT rules IS NOT NULL, size FROM findings WHERE id = ?",
        finding
    )?;
    limits::same_kind(best, is_module)?;
    if best.size()
        < task
            .best
            .as_ref()
            .map_or(size as usize, |so_far| so_far.size())
    {
        execute!(
            db,
            "UPDATE tasks SET best = ?, losses = 0 WHERE id = ?",
            Json(best),
            task.id
        )?;
    }
    Ok(())
}

/// A worker's result as a finding, with where it came from and how reliably it fails.
struct Reduction {
    finding: Finding,
    source: Source,
    flaky: Option<Flaky>,
}

impl Reduction {
    async fn new(db: &mut Db, task: &StoredTask, shrunk: &Shrunk) -> Result<Self> {
        let Trial {
            runs,
            failures,
            outcome,
        } = shrunk.trial.clone();
        limits::trial(&shrunk.trial)?;
        limits::entries("features", shrunk.trigger.len())?;
        shrunk
            .trigger
            .iter()
            .try_for_each(|feature| limits::name("a feature's name", feature))?;
        let original = findings::get(db, part(task.finding)?).await?;
        limits::same_kind(&shrunk.input, original.instructions.is_some())?;

        let fails = outcome.verdict.is_finding();
        let same = !fails || limits::line(&outcome.signature) == original.finding.outcome.signature;
        let finding = Finding {
            input: shrunk.input.clone(),
            // A flaky subject may pass every one of the last runs.
            outcome: if fails {
                outcome
            } else {
                original.finding.outcome
            },
            origin: format!("reduced from finding {}", original.id),
        };
        let build = builds::get(db, part(task.leased_build)?).await?;
        let source = Source {
            build,
            run: None,
            at: Time::now(),
            by_hand: false,
        };
        Ok(Self {
            finding,
            source,
            flaky: (same && failures < runs).then_some(Flaky { failures, runs }),
        })
    }

    /// Makes this a signature's reduced input. Says whether the bug changed.
    async fn keep(&self, db: &mut Db, signature: i64, only_if_smaller: bool) -> Result<bool> {
        let signature = signatures::get(db, signature).await?;
        let size: Option<(i64,)> = first!(
            db,
            "SELECT size FROM findings WHERE id = ?",
            signature.reduced
        )?;
        if only_if_smaller && size.is_some_and(|(size,)| size as usize <= self.finding.input.size())
        {
            return Ok(false);
        }
        let id = findings::add(db, signature.id, &self.source, &self.finding, true).await?;
        execute!(
            db,
            "UPDATE signatures SET reduced = ?, failures = ?, runs = ? WHERE id = ?",
            id,
            self.flaky.map(|flaky| flaky.failures),
            self.flaky.map(|flaky| flaky.runs),
            signature.id
        )?;
        execute!(db, "DELETE FROM findings WHERE id = ?", signature.reduced)?;
        bugs::refresh(db, part(signature.bug)?).await?;
        Ok(true)
    }
}

/// Shows what an unfinished lease reached, and leaves the rest to the next one.
pub(super) async fn pause(db: &mut Db, task: &StoredTask, shrunk: &Shrunk) -> Result<()> {
    let reduction = Reduction::new(db, task, shrunk).await?;
    let signature = signatures::get(db, part(task.signature)?).await?;
    if limits::line(&reduction.finding.outcome.signature) == signature.text {
        save_progress(db, task, &shrunk.input).await?;
        if task.kind == TaskKind::Shrink {
            reduction.keep(db, signature.id, true).await?;
        }
    }
    tasks::hand_back(db, task).await
}

pub(super) async fn finish(db: &mut Db, task: &StoredTask, shrunk: &Shrunk) -> Result<()> {
    let reduction = Reduction::new(db, task, shrunk).await?;
    tasks::done(db, task).await?;
    let from = signatures::get(db, part(task.signature)?).await?;
    let mut trigger = shrunk.trigger.clone();
    trigger.sort();
    trigger.dedup();

    let home = settle(db, task, &from, &reduction, &trigger).await?;
    // Another bug's input may be as small already. A signature's own new input is always more
    // current than its old one.
    if !reduction.keep(db, home, home != from.id).await? {
        return Ok(());
    }
    execute!(
        db,
        "UPDATE signatures SET features = ? WHERE id = ?",
        Json(&trigger),
        home
    )?;
    let home = signatures::get(db, home).await?;
    let bug = part(home.bug)?;
    bugs::refresh(db, bug).await?;
    tasks::replay_signature(db, home.id, false).await?;

    let (text,): (String,) = one!(
        db,
        "SELECT iif(r.instructions IS NULL,
             format('Reduced from %d to %d bytes', o.size, r.size),
             format('Reduced from %d to %d instructions', o.instructions, r.instructions))
         FROM findings r, findings o WHERE r.id = ? AND o.id = ?",
        home.reduced,
        home.original
    )?;
    Event::new(EventKind::Reduced, text).record(db, bug).await?;
    match reduction.flaky {
        Some(flaky) => note_flaky(db, bug, flaky).await,
        None => Ok(()),
    }
}

/// Finds the signature that a reduced input belongs to, and joins bugs where that shows them to be
/// one.
async fn settle(
    db: &mut Db,
    task: &StoredTask,
    from: &Signature,
    reduction: &Reduction,
    trigger: &[String],
) -> Result<i64> {
    let outcome = &reduction.finding.outcome;
    let text = limits::line(&outcome.signature);
    let variant = if outcome.provisional {
        variant_for(trigger)
    } else {
        PLAIN.to_owned()
    };

    if task.kind == TaskKind::Place {
        let to =
            signatures::find_or_add(db, &reduction.source, text, &variant, outcome.provisional)
                .await?;
        note_placing(db, from, to.bug.is_none()).await?;
        let original = to.original;
        let to = filing::refile(db, part(task.finding)?, from, to).await?;
        if to.original != original {
            // It became the original, and has just been shrunk.
            execute!(
                db,
                "DELETE FROM tasks WHERE signature = ? AND kind = ?",
                to.id,
                TaskKind::Shrink
            )?;
        }
        return Ok(to.id);
    }

    let bug = part(from.bug)?;
    let same_text = text == from.text;
    if same_text
        && (!outcome.provisional || !from.provisional || from.variant.starts_with(SPLIT_OFF))
    {
        return Ok(from.id);
    }
    if same_text
        && signatures::find(db, &from.subject, text, &variant)
            .await?
            .is_none()
    {
        execute!(
            db,
            "UPDATE signatures SET variant = ? WHERE id = ?",
            variant,
            from.id
        )?;
        return Ok(from.id);
    }
    let to =
        signatures::find_or_add(db, &reduction.source, text, &variant, outcome.provisional).await?;
    match to.bug {
        Some(other) => grouping::unite(db, bug, other, ", since one reduces to the other").await?,
        None => {
            let original =
                findings::add(db, to.id, &reduction.source, &reduction.finding, false).await?;
            execute!(
                db,
                "UPDATE signatures SET bug = ?, original = ? WHERE id = ?",
                bug,
                original,
                to.id
            )?;
            findings::trim(db, to.id).await?;
        }
    }
    Ok(to.id)
}

pub(super) async fn place(db: &mut Db, task: &StoredTask, suspect: i64) -> Result<()> {
    let from = signatures::get(db, part(task.signature)?).await?;
    let known: Option<(i64,)> = first!(
        db,
        "SELECT id FROM signatures WHERE id = ? AND subject = ? AND text = ? AND features IS NOT NULL",
        suspect,
        &from.subject,
        &from.text
    )?;
    limits::require(known.is_some(), || {
        format!("{suspect} is not one of the task's suspects")
    })?;
    tasks::done(db, task).await?;
    note_placing(db, &from, false).await?;
    let to = signatures::get(db, suspect).await?;
    filing::refile(db, part(task.finding)?, &from, to).await?;
    Ok(())
}

async fn note_placing(db: &mut Db, unplaced: &Signature, new_bug: bool) -> Result<()> {
    execute!(
        db,
        "UPDATE signatures SET placed = iif(?, 0, placed + 1) WHERE id = ?",
        new_bug,
        unplaced.id
    )?;
    Ok(())
}

/// The input did not fail. That says something only on the build that it was found on.
pub(super) async fn give_up(db: &mut Db, task: &StoredTask, trial: &Trial) -> Result<()> {
    limits::trial(trial)?;
    let finding = part(task.finding)?;
    let found_on = findings::source(db, finding).await?.build.id;
    if task.build.is_none() && task.leased_build != Some(found_on) {
        execute!(
            db,
            "UPDATE tasks SET build = ?, best = NULL WHERE id = ?",
            found_on,
            task.id
        )?;
        return tasks::hand_back(db, task).await;
    }
    if task.best.is_some() {
        // An earlier lease was misled by a flaky run. The finding itself may still do.
        execute!(db, "UPDATE tasks SET best = NULL WHERE id = ?", task.id)?;
        return tasks::hand_back(db, task).await;
    }
    tasks::done(db, task).await?;

    let signature = signatures::get(db, part(task.signature)?).await?;
    let Some(bug) = signature.bug else {
        note_placing(db, &signature, false).await?;
        execute!(db, "DELETE FROM findings WHERE id = ?", finding)?;
        findings::trim(db, signature.id).await?;
        return Ok(());
    };
    execute!(
        db,
        "UPDATE signatures SET outdated = TRUE, failures = 0, runs = ? WHERE id = ?",
        trial.runs,
        signature.id
    )?;
    bugs::refresh(db, bug).await?;
    if signature.runs.is_none() {
        note_flaky(
            db,
            bug,
            Flaky {
                failures: 0,
                runs: trial.runs,
            },
        )
        .await?;
    }
    Ok(())
}

pub(super) async fn note_flaky(
    db: &mut Db,
    bug: i64,
    Flaky { failures, runs }: Flaky,
) -> Result<()> {
    Event::new(
        EventKind::Flaky,
        format!("Flaky: failed in {failures} of {runs} runs"),
    )
    .record(db, bug)
    .await
}
