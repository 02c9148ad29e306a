//! The forms' targets. Each does what its twin in the API does, and goes back to a page.

use axum::extract::Path;
use axum::response::Redirect;
use axum::{Extension, Form};
use serde::Deserialize;

use crate::protocol::Bug;
use crate::server::State;
use crate::server::access::Caller;
use crate::server::failure::Result;
use crate::store::{Error, Merge, Split, StateChange};

fn show(bug: Bug) -> Redirect {
    Redirect::to(&format!("/bugs/{}", bug.id))
}

pub(super) async fn set_state(
    app: State,
    caller: Extension<Caller>,
    Path(id): Path<i64>,
    Form(change): Form<StateChange>,
) -> Result<Redirect> {
    Ok(show(app.store.set_state(id, &change, &caller.name).await?))
}

pub(super) async fn merge(
    app: State,
    caller: Extension<Caller>,
    Path(id): Path<i64>,
    Form(merge): Form<Merge>,
) -> Result<Redirect> {
    Ok(show(app.store.merge(id, merge, &caller.name).await?))
}

/// A form cannot spell an enum.
#[derive(Deserialize)]
pub(super) struct SplitForm {
    signature: Option<i64>,
    finding: Option<i64>,
}

pub(super) async fn split(
    app: State,
    caller: Extension<Caller>,
    Path(id): Path<i64>,
    Form(form): Form<SplitForm>,
) -> Result<Redirect> {
    let split = form
        .signature
        .map(Split::Signature)
        .xor(form.finding.map(Split::Finding));
    let split = split.ok_or_else(|| {
        Error::Invalid("name either a signature or a finding to split off".into())
    })?;
    Ok(show(app.store.split(id, split, &caller.name).await?))
}

pub(super) async fn replay(app: State, Path(id): Path<i64>) -> Result<Redirect> {
    Ok(show(app.store.replay(id).await?))
}

pub(super) async fn undo(
    app: State,
    caller: Extension<Caller>,
    Path(id): Path<i64>,
) -> Result<Redirect> {
    Ok(show(app.store.undo(id, &caller.name).await?))
}

pub(super) async fn retry(app: State, Path(id): Path<i64>) -> Result<Redirect> {
    app.store.retry(id).await?;
    Ok(Redirect::to("/tasks"))
}
