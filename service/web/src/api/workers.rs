//! The routes of [`Service`](spvtrip_protocol::Service), one for each method.

use axum::Json;
use axum::extract::{Path, Query};
use serde::Deserialize;
use spvtrip_protocol::{
    Artifact, ArtifactId, ArtifactStatus, Batch, CorpusChange, CorpusPage, KnownPage, Lease,
    LeaseId, Offer, Part, Receipt, Renewal, Sightings, TaskResult,
};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::failure::Result;
use crate::{State, uploads};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(report))
        .routes(routes!(report_part))
        .routes(routes!(known))
        .routes(routes!(sightings))
        .routes(routes!(steering))
        .routes(routes!(lease))
        .routes(routes!(renew))
        .routes(routes!(finish))
        .routes(routes!(submit))
        .routes(routes!(artifact))
        .routes(routes!(corpus, change_corpus))
}

/// Count a batch of work, unless it was counted before
#[utoipa::path(post, path = "/batches", tag = "workers", responses((status = OK, body = Receipt)))]
async fn report(app: State, Json(batch): Json<Batch>) -> Result<Json<Receipt>> {
    Ok(Json(app.report(&batch).await?))
}

/// Count those of a batch's entries that were not counted before
#[utoipa::path(post, path = "/batches/parts", tag = "workers", responses((status = OK, body = Receipt)))]
async fn report_part(app: State, Json(part): Json<Part>) -> Result<Json<Receipt>> {
    Ok(Json(app.report_part(&part).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct KnownQuery {
    /// The cursor of the previous page.
    #[serde(default)]
    since: i64,
}

/// List the signatures that have changed
#[utoipa::path(get, path = "/signatures", tag = "workers", params(KnownQuery), responses((status = OK, body = KnownPage)))]
async fn known(app: State, Query(query): Query<KnownQuery>) -> Result<Json<KnownPage>> {
    Ok(Json(app.store.known(query.since).await?))
}

#[derive(Deserialize, IntoParams)]
struct SightingsQuery {
    /// The run's name, which stands for the latest run that has it.
    run: String,
    /// The id of one of its workers, which tells the run from others of that name.
    worker: Option<String>,
}

/// List the bugs that a run has hit
#[utoipa::path(get, path = "/sightings", tag = "workers", params(SightingsQuery), responses((status = OK, body = Sightings)))]
async fn sightings(app: State, Query(query): Query<SightingsQuery>) -> Result<Json<Sightings>> {
    Ok(Json(
        app.store
            .sightings(&query.run, query.worker.as_deref())
            .await?,
    ))
}

#[derive(Deserialize, IntoParams)]
struct SteeringQuery {
    subject: String,
    fingerprint: String,
}

/// Get what steering has learned about a build
#[utoipa::path(get, path = "/steering", tag = "workers", params(SteeringQuery), responses((status = OK, body = serde_json::Value)))]
async fn steering(
    app: State,
    Query(query): Query<SteeringQuery>,
) -> Result<Json<Option<serde_json::Value>>> {
    Ok(Json(
        app.store
            .steering(&query.subject, &query.fingerprint)
            .await?,
    ))
}

/// Lease the most urgent task that a worker can do
#[utoipa::path(post, path = "/leases", tag = "workers", responses((status = OK, body = Option<Lease>)))]
async fn lease(app: State, Json(offer): Json<Offer>) -> Result<Json<Option<Lease>>> {
    Ok(Json(app.store.lease(&offer).await?))
}

/// Keep a lease
#[utoipa::path(post, path = "/leases/{id}/renewal", tag = "workers", params(("id" = i64, Path)), responses((status = OK)))]
async fn renew(
    app: State,
    Path(id): Path<LeaseId>,
    Json(renewal): Json<Renewal>,
) -> Result<Json<()>> {
    Ok(Json(app.store.renew(id, &renewal).await?))
}

/// End a lease
#[utoipa::path(post, path = "/leases/{id}/result", tag = "workers", params(("id" = i64, Path)), responses((status = OK)))]
async fn finish(
    app: State,
    Path(id): Path<LeaseId>,
    Json(result): Json<TaskResult>,
) -> Result<Json<()>> {
    Ok(Json(app.store.finish(id, &result).await?))
}

/// Upload a module or an artifact of libFuzzer, to be replayed
#[utoipa::path(post, path = "/artifacts", tag = "workers", responses((status = OK, body = ArtifactStatus)))]
async fn submit(app: State, Json(artifact): Json<Artifact>) -> Result<Json<ArtifactStatus>> {
    Ok(Json(uploads::submit(&app, vec![artifact]).await?.remove(0)))
}

/// See what became of an upload
#[utoipa::path(get, path = "/artifacts/{id}", tag = "workers", params(("id" = i64, Path)), responses((status = OK, body = ArtifactStatus)))]
async fn artifact(app: State, Path(id): Path<ArtifactId>) -> Result<Json<ArtifactStatus>> {
    Ok(Json(app.store.artifact(id).await?))
}

#[derive(Deserialize, IntoParams)]
struct CorpusQuery {
    /// The fuzz target.
    target: String,
    /// The cursor of the previous page.
    #[serde(default)]
    since: i64,
}

/// Get a page of a fuzz target's corpus
#[utoipa::path(get, path = "/corpus", tag = "workers", params(CorpusQuery), responses((status = OK, body = CorpusPage)))]
async fn corpus(app: State, Query(query): Query<CorpusQuery>) -> Result<Json<CorpusPage>> {
    Ok(Json(app.store.corpus(&query.target, query.since).await?))
}

/// Add inputs to a corpus, and remove others
#[utoipa::path(post, path = "/corpus", tag = "workers", responses((status = OK)))]
async fn change_corpus(app: State, Json(change): Json<CorpusChange>) -> Result<Json<()>> {
    Ok(Json(app.store.change_corpus(&change).await?))
}
