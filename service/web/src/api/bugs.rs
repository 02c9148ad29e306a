//! The routes that read and triage bugs.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::http::header::LINK;
use axum::response::IntoResponse;
use spvtrip_protocol::{Bug, BugId, EventId};
use spvtrip_store::{
    BugCount, BugDetail, BugQuery, Done, Merge, Overview, OverviewQuery, Split, StateChange,
    SubjectSupport, Triage,
};
use utoipa_axum::routes;

use super::Routes;
use crate::State;
use crate::access::Visit;
use crate::failure::Result;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(overview))
        .routes(routes!(list))
        .routes(routes!(counts))
        .routes(routes!(bug))
        .routes(routes!(set_state))
        .routes(routes!(merge))
        .routes(routes!(split))
        .routes(routes!(replay))
        .routes(routes!(undo))
        .routes(routes!(triage))
        .routes(routes!(support))
}

/// See what is new, and the plots' data
#[utoipa::path(get, path = "/overview", tag = "bugs", params(OverviewQuery), responses((status = OK, body = Overview)))]
async fn overview(app: State, Query(query): Query<OverviewQuery>) -> Result<Json<Overview>> {
    Ok(Json(app.store.overview(&query).await?))
}

/// List bugs
#[utoipa::path(get, path = "/bugs", tag = "bugs", params(BugQuery), responses((status = OK, body = Vec<Bug>, headers(
    ("Link" = String, description = "The next page, if there is one"),
    ("X-Total-Count" = i64, description = "How many bugs match"),
))))]
async fn list(app: State, Query(query): Query<BugQuery>) -> Result<impl IntoResponse> {
    let list = app.store.bugs(&query).await?;
    let next = list.more.then(|| {
        [(
            LINK,
            format!(
                "</api/v1/bugs?{}>; rel=\"next\"",
                query.on_page(query.page() + 1).encode()
            ),
        )]
    });
    let total = [("x-total-count", list.total.to_string())];
    Ok((next, total, Json(list.bugs)))
}

/// Count bugs by subject, verdict and state, without gaps
#[utoipa::path(get, path = "/counts", tag = "bugs", responses((status = OK, body = Vec<BugCount>)))]
async fn counts(app: State) -> Result<Json<Vec<BugCount>>> {
    Ok(Json(app.store.bug_counts().await?))
}

/// Get a bug, or the one that it was merged into
#[utoipa::path(get, path = "/bugs/{id}", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = BugDetail)))]
async fn bug(app: State, Path(id): Path<BugId>) -> Result<Json<BugDetail>> {
    Ok(Json(app.store.bug(id).await?))
}

/// Set a bug's state or link, or add a note
#[utoipa::path(post, path = "/bugs/{id}/state", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = Bug)))]
async fn set_state(
    visit: Visit,
    Path(id): Path<BugId>,
    Json(change): Json<StateChange>,
) -> Result<Json<Bug>> {
    Ok(Json(
        visit
            .store
            .triage_one(&Triage::mark(id, change), &visit.name, None)
            .await?,
    ))
}

/// Merge a bug into another
#[utoipa::path(post, path = "/bugs/{id}/merge", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, description = "The bug that stays", body = Bug)))]
async fn merge(visit: Visit, Path(id): Path<BugId>, Json(merge): Json<Merge>) -> Result<Json<Bug>> {
    Ok(Json(
        visit
            .store
            .triage_one(&Triage::merge(id, merge.into), &visit.name, None)
            .await?,
    ))
}

/// Split a signature or a finding off a bug
#[utoipa::path(post, path = "/bugs/{id}/split", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, description = "The new bug", body = Bug)))]
async fn split(visit: Visit, Path(id): Path<BugId>, Json(split): Json<Split>) -> Result<Json<Bug>> {
    Ok(Json(
        visit
            .store
            .triage_one(
                &Triage::Split {
                    bug: id,
                    part: split,
                },
                &visit.name,
                None,
            )
            .await?,
    ))
}

/// Replay a bug on every build in use
#[utoipa::path(post, path = "/bugs/{id}/replay", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = Bug)))]
async fn replay(app: State, Path(id): Path<BugId>) -> Result<Json<Bug>> {
    Ok(Json(app.store.replay(id).await?))
}

/// Undo an event in a bug's history
#[utoipa::path(post, path = "/events/{id}/undo", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = Bug)))]
async fn undo(visit: Visit, Path(id): Path<EventId>) -> Result<Json<Bug>> {
    Ok(Json(
        visit
            .store
            .triage_one(&Triage::UndoEvent(id), &visit.name, None)
            .await?,
    ))
}

/// Mark or merge many bugs at once, or undo that
#[utoipa::path(post, path = "/triage", tag = "bugs",
    params(("Idempotency-Key" = Option<String>, Header, description = "A request with the key of an earlier one does nothing, and gets the same answer")),
    responses((status = OK, body = Done)))]
async fn triage(
    visit: Visit,
    headers: HeaderMap,
    Json(triage): Json<Triage>,
) -> Result<Json<Done>> {
    let key = headers
        .get("idempotency-key")
        .map(|it| String::from_utf8_lossy(it.as_bytes()));
    Ok(Json(
        visit
            .store
            .triage(&triage, &visit.name, key.as_deref())
            .await?,
    ))
}

/// List what each subject accepts, and its gaps
#[utoipa::path(get, path = "/support", tag = "bugs", responses((status = OK, body = Vec<SubjectSupport>)))]
async fn support(app: State) -> Result<Json<Vec<SubjectSupport>>> {
    Ok(Json(app.store.support().await?))
}
