//! What monitoring sees: `/health`, Prometheus's `/metrics`, and a log line for each request.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::State;
use super::failure::{Failure, Result};
use crate::protocol::Batch;

type Labels = [(&'static str, String); 2];

/// What is counted in memory since the service started. The rest is read from the database.
pub(super) struct Metrics {
    requests: Family<Labels, Counter>,
    seconds: Histogram,
    executions: Family<Labels, Counter>,
}

impl Metrics {
    pub(super) fn new() -> Self {
        Self {
            requests: Family::default(),
            seconds: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            executions: Family::default(),
        }
    }

    pub(super) fn count(&self, batch: &Batch) {
        for tally in &batch.tallies {
            for (verdict, &count) in &tally.verdicts {
                let labels = [
                    ("subject", tally.build.subject.clone()),
                    ("verdict", verdict.to_string()),
                ];
                self.executions.get_or_create(&labels).inc_by(count);
            }
        }
    }
}

pub(super) async fn observe(app: State, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("none", MatchedPath::as_str)
        .to_owned();
    let method = request.method().clone();
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    tracing::debug!(%method, route, status, seconds, "answered");
    app.metrics.seconds.observe(seconds);
    app.metrics
        .requests
        .get_or_create(&[("route", route), ("status", status.to_string())])
        .inc();
    response
}

pub(super) async fn health(app: State) -> Result<&'static str> {
    app.store
        .ping()
        .await
        .map_err(|error| Failure(StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?;
    Ok("ok\n")
}

pub(super) async fn scrape(app: State) -> Result<impl IntoResponse> {
    let totals = app.store.totals().await?;
    let Metrics {
        requests,
        seconds,
        executions,
    } = &app.metrics;
    let mut registry = Registry::with_prefix("spvtrip");
    registry.register("http_requests", "Requests answered", requests.clone());
    registry.register(
        "http_request_seconds",
        "Time to answer a request",
        seconds.clone(),
    );
    registry.register(
        "executions",
        "Inputs that subjects were given",
        executions.clone(),
    );

    let bugs = Family::<Labels, Gauge>::default();
    for (subject, state, count) in totals.bugs {
        bugs.get_or_create(&[("subject", subject), ("state", state.to_string())])
            .set(count);
    }
    registry.register("bugs", "Bugs in the database", bugs);
    for (name, help, value) in [
        ("workers", "Workers that are reporting", totals.working),
        (
            "tasks_queued",
            "Tasks that wait or are being done",
            totals.tasks,
        ),
        ("tasks_parked", "Tasks that failed too often", totals.parked),
        (
            "database_bytes",
            "Size of the database",
            totals.database_bytes,
        ),
        (
            "last_work_timestamp_seconds",
            "When a run that did any work last reported",
            totals.last_work.map_or(0, |time| time.0 / 1000),
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| Failure(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok((
        [(
            CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    ))
}
