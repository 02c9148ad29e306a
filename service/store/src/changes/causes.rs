//! Stores diagnoses, joins the bugs that have one cause, and splits those that a build tells apart.

use std::collections::BTreeMap;

use spvtrip_protocol::{
    BugId, Diagnosis, SignatureId, Support, cure_in_trigger, cure_of_trigger, fitting_name,
    lack_in_trigger, lack_of_cure,
};

use super::merging;
use crate::error::present;
use crate::grouping::causes::{common_cause, joining, told_apart};
use crate::grouping::order::StoredBuild;
use crate::grouping::signature::Variant;
use crate::sql::Json;
use crate::tables::events::{self, EventKind};
use crate::tables::tasks::{self, StoredTask};
use crate::tables::{bugs, diagnoses, signatures};
use crate::{Db, Result, limits};

/// The end of a task that only diagnoses.
pub(crate) async fn finish(
    db: &mut Db,
    task: &StoredTask,
    diagnosis: &Diagnosis,
    culprit: Option<&str>,
) -> Result<()> {
    tasks::done(db, task).await?;
    let signature = signatures::get(db, present(task.signature)?).await?;
    let mut trigger = signature.features.clone().unwrap_or_default();
    if !signature.provisional && signature.cure().is_none() {
        trigger.extend(diagnosis.main_cure().map(|it| cure_in_trigger(&it.name)));
        trigger.sort();
    }
    let sql = "UPDATE signatures SET culprit = ?, features = ? WHERE id = ?";
    execute!(
        db,
        sql,
        culprit.map(fitting_name),
        Json(trigger),
        signature.id
    )?;
    store(db, signature.id, Some(diagnosis)).await
}

/// The reduced module did not fail. The next finding takes its place, and is diagnosed.
pub(crate) async fn give_up(db: &mut Db, task: &StoredTask) -> Result<()> {
    tasks::done(db, task).await?;
    signatures::set_outdated(db, present(task.signature)?, true).await
}

/// Stores the diagnosis of a signature's reduced input, and groups its bug accordingly.
pub(super) async fn store(
    db: &mut Db,
    id: SignatureId,
    diagnosis: Option<&Diagnosis>,
) -> Result<()> {
    diagnosis.map(limits::diagnosis).transpose()?;
    diagnoses::set(db, id, diagnosis).await?;
    let subject = signatures::get(db, id).await?.subject;
    update_gaps(db, &subject, Some(id)).await?;
    let signature = signatures::get(db, id).await?;
    let mut bug = present(signature.bug)?;
    bugs::refresh(db, bug).await?;
    // The findings that came before the cure was known may have other causes.
    let sql = "SELECT id FROM findings WHERE signature = ?1 AND NOT reduced AND id != ?2
         AND id NOT IN (SELECT finding FROM tasks WHERE signature = ?1 AND kind = 'place')";
    for finding in all!(db, sql, id, signature.original)? {
        if signature.variant == Variant::Plain && signature.cure().is_some() {
            tasks::place(db, id, finding, None, None).await?;
        }
    }

    let kin = diagnoses::with_kin(db, id).await?;
    let Some((own, others)) = kin.split_first() else {
        return Ok(());
    };
    for (other, reason) in others
        .iter()
        .filter_map(|it| Some((it.bug, common_cause(own, it)?)))
    {
        let other = bugs::get(db, other).await?.id;
        if other == bug {
            continue;
        }
        let (one, other) = (bugs::facts(db, bug).await?, bugs::facts(db, other).await?);
        if let Some([going, staying]) = joining(&one, &other) {
            merging::merge(db, going.id, staying.id, None, &format!(", since {reason}")).await?;
            bug = staying.id;
        }
    }
    Ok(())
}

/// Splits off the variants that `build` tells from a bug's own. Gives the bugs that they are now in.
pub(super) async fn split_by(db: &mut Db, bug: BugId, build: &StoredBuild) -> Result<Vec<BugId>> {
    let (facts, members) = (
        bugs::facts(db, bug).await?,
        events::memberships(db, bug).await?,
    );
    let mut parts = Vec::new();
    for signature in told_apart(&facts, &members, build.id) {
        let new = merging::move_out(db, bug, signature).await?;
        let reason = format!("since {} fails on only one of the two", build.label());
        let text = format!("Split signature {signature} off as #{new}, {reason}");
        let event = events::record(db, bug, None, EventKind::Split, &text).await?;
        events::record_move(db, event, &[signature], [bug, new]).await?;
        events::record(
            db,
            new,
            None,
            EventKind::Split,
            &format!("Split off from #{bug}, {reason}"),
        )
        .await?;
        parts.push(new);
    }
    Ok(parts)
}

/// Counts what a subject has accepted and refused, which makes bugs of gaps and gaps of bugs.
pub(super) async fn count_support(
    db: &mut Db,
    subject: &str,
    support: &BTreeMap<String, Support>,
) -> Result<()> {
    if diagnoses::count_support(db, subject, support).await? {
        update_gaps(db, subject, None).await?;
    }
    Ok(())
}

/// A gap takes only the findings that have what it lacks, since its message may also be a bug's.
async fn update_gaps(db: &mut Db, subject: &str, only: Option<SignatureId>) -> Result<()> {
    for (id, lacks) in diagnoses::update_lacks(db, subject, only).await? {
        let signature = signatures::get(db, id).await?;
        let mut trigger = signature.features.unwrap_or_default();
        trigger.retain(|it| {
            cure_of_trigger(std::slice::from_ref(it))
                .and_then(lack_of_cure)
                .is_none()
        });
        if !lacks.is_empty() && !signature.provisional && cure_of_trigger(&trigger).is_none() {
            trigger.push(lack_in_trigger(&lacks));
            trigger.sort();
        }
        execute!(
            db,
            "UPDATE signatures SET features = ? WHERE id = ?",
            Json(trigger),
            id
        )?;
        bugs::refresh(db, present(signature.bug)?).await?;
    }
    Ok(())
}
