//! The forms' targets. Each does what its twin in the API does, and goes back to a page.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use serde::Deserialize;
use spvtrip_protocol::{Bug, BugId, EventId, FindingId, SignatureId, TaskId};
use spvtrip_store::{Error, Merge, Split, StateChange};

use crate::State;
use crate::access::Visit;
use crate::failure::Result;

fn show(bug: Bug) -> Redirect {
    Redirect::to(&format!("/bugs/{}", bug.id))
}

pub(super) async fn set_state(
    visit: Visit,
    Path(id): Path<BugId>,
    Form(change): Form<StateChange>,
) -> Result<Redirect> {
    Ok(show(visit.store.set_state(id, &change, &visit.name).await?))
}

pub(super) async fn merge(
    visit: Visit,
    Path(id): Path<BugId>,
    Form(merge): Form<Merge>,
) -> Result<Redirect> {
    Ok(show(visit.store.merge(id, merge, &visit.name).await?))
}

/// A form cannot spell an enum.
#[derive(Deserialize)]
pub(super) struct SplitForm {
    signature: Option<SignatureId>,
    finding: Option<FindingId>,
}

pub(super) async fn split(
    visit: Visit,
    Path(id): Path<BugId>,
    Form(form): Form<SplitForm>,
) -> Result<Redirect> {
    let split = form
        .signature
        .map(Split::Signature)
        .xor(form.finding.map(Split::Finding));
    let split = split.ok_or_else(|| {
        Error::Invalid("name either a signature or a finding to split off".into())
    })?;
    Ok(show(visit.store.split(id, split, &visit.name).await?))
}

pub(super) async fn replay(app: State, Path(id): Path<BugId>) -> Result<Redirect> {
    Ok(show(app.store.replay(id).await?))
}

pub(super) async fn undo(visit: Visit, Path(id): Path<EventId>) -> Result<Redirect> {
    Ok(show(visit.store.undo(id, &visit.name).await?))
}

pub(super) async fn retry(app: State, Path(id): Path<TaskId>) -> Result<Redirect> {
    app.store.retry(id).await?;
    Ok(Redirect::to("/tasks"))
}

/// The button is on two pages.
#[derive(Deserialize)]
pub(super) struct CancelForm {
    #[serde(default)]
    upload: bool,
}

pub(super) async fn cancel(
    app: State,
    Path(id): Path<TaskId>,
    Form(form): Form<CancelForm>,
) -> Result<Redirect> {
    app.store.cancel(id).await?;
    Ok(Redirect::to(if form.upload {
        "/uploads"
    } else {
        "/tasks"
    }))
}
