//! The service as a worker on another machine reaches it: JSON over HTTP.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use spvtrip_protocol::{
    Artifact, ArtifactId, ArtifactStatus, Batch, Build, CorpusChange, CorpusPage, KnownPage, Lease,
    LeaseId, MAX_BODY_BYTES, Offer, Problem, Receipt, Renewal, Service, ServiceError, Sightings,
    TaskResult,
};
use ureq::http::{Response, Uri, header};
use ureq::{Agent, Body, RequestBuilder};

/// An answer may carry two inputs, each as large as a request.
const MAX_ANSWER_BYTES: u64 = 4 * MAX_BODY_BYTES as u64;

pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
}

impl Client {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let scheme = url
            .parse::<Uri>()
            .ok()
            .and_then(|uri| uri.scheme_str().map(str::to_owned));
        ensure!(
            matches!(scheme.as_deref(), Some("http" | "https")),
            "{url:?} is not the address of a service, such as http://127.0.0.1:7878"
        );
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_per_read(Some(Duration::from_secs(15)))
            .timeout_per_write(Some(Duration::from_secs(15)))
            .user_agent(concat!("spvtrip/", env!("CARGO_PKG_VERSION")))
            .build()
            .into();
        Ok(Self {
            agent,
            url: url.trim_end_matches('/').to_owned(),
            // A secret that is not set is an empty string in most CI systems.
            token: token
                .map(str::trim)
                .filter(|token| !token.is_empty())
                .map(str::to_owned),
        })
    }

    fn get<T: DeserializeOwned>(
        &self,
        route: &str,
        query: &[(&str, &str)],
    ) -> Result<T, ServiceError> {
        let request = self.agent.get(format!("{}/api/v1/{route}", self.url));
        self.read(self.sign(request).query_pairs(query.iter().copied()).call())
    }

    fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &impl Serialize,
    ) -> Result<T, ServiceError> {
        let body =
            serde_json::to_vec(body).map_err(|error| ServiceError::Refused(error.to_string()))?;
        // The service would hang up in mid-request, which looks like a failure worth retrying.
        if body.len() > MAX_BODY_BYTES {
            return Err(ServiceError::TooLarge(format!(
                "the request has {} bytes, and the service takes at most {MAX_BODY_BYTES}",
                body.len()
            )));
        }
        let request = self.agent.post(format!("{}/api/v1/{route}", self.url));
        self.read(
            self.sign(request)
                .content_type("application/json")
                .send(&body),
        )
    }

    fn sign<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header(header::AUTHORIZATION, format!("Bearer {token}")),
            None => request,
        }
    }

    fn read<T: DeserializeOwned>(
        &self,
        response: Result<Response<Body>, ureq::Error>,
    ) -> Result<T, ServiceError> {
        let broken = |error| ServiceError::Unavailable {
            cause: format!("no answer from {}: {error}", self.url),
            retry_after: None,
        };
        let (head, mut body) = response.map_err(broken)?.into_parts();
        let body = body.with_config().limit(MAX_ANSWER_BYTES);
        if head.status.is_success() {
            return body.read_json().map_err(broken);
        }
        let cause = match body.read_json::<Problem>() {
            Ok(problem) => format!("{} says: {}", self.url, problem.error),
            Err(_) => format!("{} answers {}", self.url, head.status),
        };
        let header = head.headers.get(header::RETRY_AFTER);
        let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = seconds.map(Duration::from_secs);
        Err(ServiceError::of_status(
            head.status.as_u16(),
            cause,
            retry_after,
        ))
    }
}

impl Service for Client {
    fn report(&self, batch: &Batch) -> Result<Receipt, ServiceError> {
        self.post("batches", batch)
    }

    fn known(&self, since: i64) -> Result<KnownPage, ServiceError> {
        self.get("signatures", &[("since", &since.to_string())])
    }

    fn sightings(&self, run: &str) -> Result<Sightings, ServiceError> {
        self.get("sightings", &[("run", run)])
    }

    fn steering(&self, build: &Build) -> Result<Option<serde_json::Value>, ServiceError> {
        self.get(
            "steering",
            &[
                ("subject", &build.subject),
                ("fingerprint", &build.fingerprint),
            ],
        )
    }

    fn lease(&self, offer: &Offer) -> Result<Option<Lease>, ServiceError> {
        self.post("leases", offer)
    }

    fn renew(&self, lease: LeaseId, renewal: &Renewal) -> Result<(), ServiceError> {
        self.post(&format!("leases/{lease}/renewal"), renewal)
    }

    fn finish(&self, lease: LeaseId, result: &TaskResult) -> Result<(), ServiceError> {
        self.post(&format!("leases/{lease}/result"), result)
    }

    fn submit(&self, artifact: &Artifact) -> Result<ArtifactStatus, ServiceError> {
        self.post("artifacts", artifact)
    }

    fn artifact(&self, id: ArtifactId) -> Result<ArtifactStatus, ServiceError> {
        self.get(&format!("artifacts/{id}"), &[])
    }

    fn corpus(&self, target: &str, since: i64) -> Result<CorpusPage, ServiceError> {
        self.get(
            "corpus",
            &[("target", target), ("since", &since.to_string())],
        )
    }

    fn change_corpus(&self, change: &CorpusChange) -> Result<(), ServiceError> {
        self.post("corpus", change)
    }
}
