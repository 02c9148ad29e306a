//! The routes that show runs, workers, tasks and uploads.

use axum::Json;
use axum::extract::{Path, Query};
use spvtrip_protocol::{ArtifactStatus, RunId, TaskId};
use spvtrip_store::{Paging, Queue, RunDetail, Runs, WorkerRow};
use utoipa_axum::routes;

use super::Routes;
use crate::State;
use crate::failure::Result;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(runs))
        .routes(routes!(run))
        .routes(routes!(workers))
        .routes(routes!(tasks))
        .routes(routes!(retry))
        .routes(routes!(cancel))
        .routes(routes!(artifacts))
}

/// List runs, and each day's work
#[utoipa::path(get, path = "/runs", tag = "farm", params(Paging), responses((status = OK, body = Runs)))]
async fn runs(app: State, Query(paging): Query<Paging>) -> Result<Json<Runs>> {
    Ok(Json(app.store.runs(paging).await?))
}

/// Get a run, with its workers and bugs
#[utoipa::path(get, path = "/runs/{id}", tag = "farm", params(("id" = i64, Path), Paging), responses((status = OK, body = RunDetail)))]
async fn run(
    app: State,
    Path(id): Path<RunId>,
    Query(paging): Query<Paging>,
) -> Result<Json<RunDetail>> {
    Ok(Json(app.store.run(id, paging).await?))
}

/// List workers, the latest first
#[utoipa::path(get, path = "/workers", tag = "farm", params(Paging), responses((status = OK, body = Vec<WorkerRow>)))]
async fn workers(app: State, Query(paging): Query<Paging>) -> Result<Json<Vec<WorkerRow>>> {
    Ok(Json(app.store.workers(paging).await?))
}

/// List the tasks that are not done
#[utoipa::path(get, path = "/tasks", tag = "farm", params(Paging), responses((status = OK, body = Queue)))]
async fn tasks(app: State, Query(paging): Query<Paging>) -> Result<Json<Queue>> {
    Ok(Json(app.store.queue(paging).await?))
}

/// Put a parked task back in the queue
#[utoipa::path(post, path = "/tasks/{id}/retry", tag = "farm", params(("id" = i64, Path)), responses((status = OK)))]
async fn retry(app: State, Path(id): Path<TaskId>) -> Result<Json<()>> {
    Ok(Json(app.store.retry(id).await?))
}

/// Take a task out of the queue
#[utoipa::path(post, path = "/tasks/{id}/cancel", tag = "farm", params(("id" = i64, Path)), responses((status = OK)))]
async fn cancel(app: State, Path(id): Path<TaskId>) -> Result<Json<()>> {
    Ok(Json(app.store.cancel(id).await?))
}

/// List uploads, the latest first
#[utoipa::path(get, path = "/artifacts", tag = "farm", params(Paging), responses((status = OK, body = Vec<ArtifactStatus>)))]
async fn artifacts(app: State, Query(paging): Query<Paging>) -> Result<Json<Vec<ArtifactStatus>>> {
    Ok(Json(app.store.artifacts(paging).await?))
}
