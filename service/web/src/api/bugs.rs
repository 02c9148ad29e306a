//! The routes that read and triage bugs.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header::LINK;
use axum::response::IntoResponse;
use spvtrip_protocol::{Bug, BugId, EventId};
use spvtrip_store::{
    BugCount, BugDetail, BugQuery, Merge, Overview, OverviewQuery, Split, StateChange,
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
}

/// See what is new, and the plots' data
#[utoipa::path(get, path = "/overview", tag = "bugs", params(OverviewQuery), responses((status = OK, body = Overview)))]
async fn overview(app: State, Query(query): Query<OverviewQuery>) -> Result<Json<Overview>> {
    Ok(Json(app.store.overview(&query).await?))
}

/// List bugs
#[utoipa::path(get, path = "/bugs", tag = "bugs", params(BugQuery), responses((status = OK, body = Vec<Bug>, headers(
    ("Link" = String, description = "The next page, if there is one"),
    ("X-Total-Count" = i64, description = "How many bugs match. A search has it on its last page only"),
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
    let total = list
        .total
        .map(|total| [("x-total-count", total.to_string())]);
    Ok((next, total, Json(list.bugs)))
}

/// Count bugs by subject, verdict and state
#[utoipa::path(get, path = "/counts", tag = "bugs", responses((status = OK, body = Vec<BugCount>)))]
async fn counts(app: State) -> Result<Json<Vec<BugCount>>> {
    Ok(Json(app.store.bug_counts().await?))
}

/// Get a bug, or the one that it was merged into
#[utoipa::path(get, path = "/bugs/{id}", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = BugDetail)))]
async fn bug(app: State, Path(id): Path<BugId>) -> Result<Json<BugDetail>> {
    Ok(Json(app.store.bug(id).await?))
}

/// Set a bug's state
#[utoipa::path(post, path = "/bugs/{id}/state", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = Bug)))]
async fn set_state(
    visit: Visit,
    Path(id): Path<BugId>,
    Json(change): Json<StateChange>,
) -> Result<Json<Bug>> {
    Ok(Json(visit.store.set_state(id, &change, &visit.name).await?))
}

/// Merge a bug into another
#[utoipa::path(post, path = "/bugs/{id}/merge", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, description = "The bug that stays", body = Bug)))]
async fn merge(visit: Visit, Path(id): Path<BugId>, Json(merge): Json<Merge>) -> Result<Json<Bug>> {
    Ok(Json(visit.store.merge(id, merge, &visit.name).await?))
}

/// Split a signature or a finding off a bug
#[utoipa::path(post, path = "/bugs/{id}/split", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, description = "The new bug", body = Bug)))]
async fn split(visit: Visit, Path(id): Path<BugId>, Json(split): Json<Split>) -> Result<Json<Bug>> {
    Ok(Json(visit.store.split(id, split, &visit.name).await?))
}

/// Replay a bug on every build in use
#[utoipa::path(post, path = "/bugs/{id}/replay", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = Bug)))]
async fn replay(app: State, Path(id): Path<BugId>) -> Result<Json<Bug>> {
    Ok(Json(app.store.replay(id).await?))
}

/// Undo an event in a bug's history
#[utoipa::path(post, path = "/events/{id}/undo", tag = "bugs", params(("id" = i64, Path)), responses((status = OK, body = Bug)))]
async fn undo(visit: Visit, Path(id): Path<EventId>) -> Result<Json<Bug>> {
    Ok(Json(visit.store.undo(id, &visit.name).await?))
}
