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
use spvtrip_protocol::Batch;
use spvtrip_store::Totals;

use crate::State;
use crate::failure::{Failure, Result};

type Labels = [(&'static str, String); 2];

/// What is counted in memory since the service started. The rest is read from the database.
#[derive(Clone)]
pub(crate) struct Metrics {
    requests: Family<Labels, Counter>,
    seconds: Histogram,
    executions: Family<Labels, Counter>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        Self {
            requests: Family::default(),
            seconds: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            executions: Family::default(),
        }
    }

    pub(crate) fn count(&self, batch: &Batch) {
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

pub(crate) async fn observe(app: State, request: Request, next: Next) -> Response {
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

pub(crate) async fn health(app: State) -> Result<&'static str> {
    app.store
        .ping()
        .await
        .map_err(|error| Failure(StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?;
    Ok("ok\n")
}

pub(crate) async fn scrape(app: State) -> Result<impl IntoResponse> {
    let totals = app.store.totals().await?;
    let Metrics {
        requests,
        seconds,
        executions,
    } = app.metrics.clone();
    let mut registry = Registry::with_prefix("spvtrip");
    registry.register("http_requests", "Requests answered", requests);
    registry.register("http_request_seconds", "Time to answer a request", seconds);
    registry.register("executions", "Inputs that subjects were given", executions);
    let bugs = Family::<Labels, Gauge>::default();
    for (subject, state, count) in totals.bugs {
        bugs.get_or_create(&[("subject", subject), ("state", state.to_string())])
            .set(count);
    }
    registry.register("bugs", "Bugs in the database", bugs);
    let mut gauge = |name, help, value| registry.register(name, help, ConstGauge::new(value));
    let Totals {
        working,
        tasks,
        parked,
        ..
    } = totals;
    gauge("workers", "Workers that are reporting", working);
    gauge(
        "workers_in_trouble",
        "Workers that did not end well, as on the overview",
        totals.troubled as i64,
    );
    gauge("tasks_queued", "Tasks that wait or are being done", tasks);
    gauge("tasks_parked", "Tasks that failed too often", parked);
    gauge(
        "database_bytes",
        "Size of the database",
        totals.database_bytes,
    );
    let help = "When a run that did any work last reported";
    gauge(
        "last_work_timestamp_seconds",
        help,
        totals.last_work.map_or(0, |time| time.0 / 1000),
    );

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| Failure(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(CONTENT_TYPE, kind)], text))
}
