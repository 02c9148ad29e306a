//! Stores what replaying a signature's inputs on a build showed.

use spvtrip_protocol::{Bug, BugId, Finding, State, Trial};

use super::{causes, filing};
use crate::error::present;
use crate::grouping::filing::Source;
use crate::grouping::life::Standing;
use crate::grouping::order::StoredBuild;
use crate::grouping::replay::{Then, decide};
use crate::sql::Json;
use crate::tables::events::{self, EventKind};
use crate::tables::tasks::{self, StoredTask};
use crate::tables::{bugs, builds, findings, holdings, news, signatures};
use crate::{Db, Result, Store, limits};

pub(crate) async fn finish(
    db: &mut Db,
    task: &StoredTask,
    original: &Trial,
    reduced: Option<&Trial>,
) -> Result<()> {
    limits::trial(original)?;
    reduced.map(limits::trial).transpose()?;
    let signature = signatures::get(db, present(task.signature)?).await?;
    let inputs = [signature.original, signature.reduced];
    if task.inputs != Some(inputs) {
        return tasks::hand_back(db, task).await;
    }
    limits::require(reduced.is_some() == signature.reduced.is_some(), || {
        "a replay needs one trial for each input of its task".into()
    })?;
    let (id, bug) = (signature.id, present(signature.bug)?);
    let build = builds::get(db, present(task.leased_build)?).await?;
    let trials @ [_, shown] = [original, reduced.unwrap_or(original)];
    let decision = decide(bugs::facts(db, bug).await?, id, &build, trials);

    tasks::done(db, task).await?;
    let sql =
        "INSERT INTO results (signature, build, result, failures, runs) VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT DO UPDATE SET result = ?3, failures = ?4, runs = ?5";
    let result = Json(decision.result);
    execute!(db, sql, id, build.id, result, shown.failures, shown.runs)?;
    let mut opened = Vec::new();
    if decision.reopens {
        opened.push(id);
        bugs::reopen(db, bug, &build).await?;
        signatures::set_outdated(db, id, false).await?;
    }
    match decision.then {
        Then::Nothing => {}
        Then::ShrinkAgain => tasks::shrink(db, id, Some(build.id)).await?,
        Then::SetFlaky(flaky) => {
            signatures::set_flaky(db, id, flaky).await?;
            bugs::refresh(db, bug).await?;
            if let (Some(flaky), None) = (flaky, signature.flaky) {
                bugs::note_flaky(db, bug, flaky).await?;
            }
        }
        Then::Close(standing) => close(db, bug, &standing, &build).await?,
    }
    let parts = causes::split_by(db, bug, &build).await?;
    for &part in parts.iter().chain([&bug]).filter(|_| !parts.is_empty()) {
        if let Some(standing) = bugs::facts(db, part).await?.closed_by(&build) {
            close(db, part, &standing, &build).await?;
        }
    }
    // An input that fails in another way is a finding of its own.
    let (worker, run) = holdings::latest(db, build.id).await?.unzip();
    let source = Source {
        worker,
        run,
        ..Source::task(build)
    };
    for (input, trial) in inputs.into_iter().flatten().zip(trials) {
        if trial.failures == 0 && trial.outcome.verdict.is_finding() {
            let (input, outcome) = (findings::input(db, input).await?, trial.outcome.clone());
            let finding = Finding::new(input, outcome, format!("replay of bug {bug}"));
            let filed = filing::file_one(db, &source, &finding).await?;
            opened.extend(filed.news.map(|_| filed.signature));
        }
    }
    // Whoever did the replay, it is news to a run that has the build.
    for signature in opened {
        news::leave_unclaimed(db, source.build.id, signature).await?;
    }
    if let Some(run) = run {
        news::claim(db, run, source.build.id).await?;
    }
    Ok(())
}

async fn close(db: &mut Db, bug: BugId, standing: &Standing, build: &StoredBuild) -> Result<()> {
    bugs::set_standing(db, bug, standing).await?;
    let (kind, words) = match standing.state {
        State::Declined => (EventKind::Declined, "Now declined by"),
        _ => (EventKind::Fixed, "Fixed in"),
    };
    events::record(db, bug, None, kind, &format!("{words} {}", build.label())).await?;
    Ok(())
}

impl Store {
    /// Has a bug replayed on every build in use.
    pub async fn replay(&self, bug: BugId) -> Result<Bug> {
        let mut db = self.write().await?;
        let bug = bugs::get(&mut db, bug).await?;
        for signature in bugs::facts(&mut db, bug.id).await?.signatures {
            tasks::replay_signature(&mut db, signature, true).await?;
        }
        db.commit().await?;
        Ok(bug)
    }
}
