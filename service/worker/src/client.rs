//! The service as a worker on another machine reaches it: JSON over HTTP.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use spvtrip_protocol::{
    Artifact, ArtifactId, ArtifactStatus, Batch, Build, CorpusChange, CorpusPage, KnownPage, Lease,
    LeaseId, MAX_BODY_BYTES, Offer, Part, Problem, Receipt, Renewal, Service, ServiceError,
    Sightings, TaskResult, Worker,
};
use ureq::http::response::Parts;
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::{Agent, Body, RequestBuilder};

use crate::stop::Stop;

/// An answer may carry two inputs, each as large as a request.
const MAX_ANSWER_BYTES: u64 = 4 * MAX_BODY_BYTES as u64;
/// The service is asked to answer, if only with 429, well before the client gives up.
const PREFERENCE: &str = "wait=25";
const SILENCE: Duration = Duration::from_secs(45);
/// How many seconds a call may take once the process has been asked to end.
const LAST_SECONDS: u32 = 5;

pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
    signal: Stop,
}

impl Client {
    /// Once `signal` is raised, no call waits for long.
    pub fn new(url: &str, token: Option<&str>, signal: &Stop) -> Result<Self> {
        let address = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let address = address.with_context(|| {
            format!("{url:?} is not the address of a service, such as http://127.0.0.1:7878")
        })?;
        let agent = spvtrip_outbound::settings(&address)
            .map_err(anyhow::Error::msg)?
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_per_read(Some(SILENCE))
            .timeout_per_write(Some(SILENCE))
            .build()
            .into();
        // A secret that is not set is an empty string in most CI systems.
        let token = token.map(str::trim).filter(|token| !token.is_empty());
        anyhow::ensure!(
            token.is_none_or(|token| token.bytes().all(|byte| byte.is_ascii_graphic())),
            "a token is one word of ASCII characters"
        );
        Ok(Self {
            agent,
            url: url.trim_end_matches('/').to_owned(),
            token: token.map(str::to_owned),
            signal: signal.clone(),
        })
    }

    fn get<T: DeserializeOwned>(
        &self,
        route: &str,
        query: &[(&str, &str)],
    ) -> Result<T, ServiceError> {
        let request = self.agent.get(format!("{}/api/v1/{route}", self.url));
        let request = self.sign(request).query_pairs(query.iter().copied());
        self.ask(|| request.call())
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
        let request = self
            .sign(request)
            .content_type("application/json")
            .header("prefer", PREFERENCE);
        self.ask(move || request.send(&body))
    }

    fn sign<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header(header::AUTHORIZATION, format!("Bearer {token}")),
            None => request,
        }
    }

    /// Makes a call on a thread of its own, which is left behind if the process has to end first.
    fn ask<T: DeserializeOwned>(
        &self,
        call: impl FnOnce() -> Result<Response<Body>, ureq::Error> + Send + 'static,
    ) -> Result<T, ServiceError> {
        let (sender, answer) = mpsc::channel();
        let whole = || {
            let (head, mut body) = call()?.into_parts();
            Ok::<_, ureq::Error>((
                head,
                body.with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?,
            ))
        };
        std::thread::spawn(move || _ = sender.send(whole()));
        let mut seconds_left = LAST_SECONDS;
        let cause = loop {
            match answer.recv_timeout(Duration::from_secs(1)) {
                Ok(Ok((head, body))) => return self.read(&head, &body),
                Ok(Err(error)) => break error.to_string(),
                Err(RecvTimeoutError::Timeout) if seconds_left > 1 => {
                    seconds_left -= u32::from(self.signal.is_raised())
                }
                Err(error) => break error.to_string(),
            }
        };
        Err(ServiceError::Unavailable {
            cause: format!("no answer from {}: {cause}", self.url),
            retry_after: None,
        })
    }

    /// Only an answer in the service's own words says anything about the request. A proxy's says
    /// that the service was not reached, and at most that the request is too large for the proxy.
    fn read<T: DeserializeOwned>(&self, head: &Parts, body: &[u8]) -> Result<T, ServiceError> {
        let (url, status) = (&self.url, head.status);
        if status == StatusCode::OK
            && let Ok(answer) = serde_json::from_slice(body)
        {
            return Ok(answer);
        }
        let text = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let retry_after = text(header::RETRY_AFTER)
            .and_then(|seconds| seconds.parse().ok())
            .map(Duration::from_secs);
        if let Ok(Problem { error, .. }) = serde_json::from_slice(body) {
            return Err(ServiceError::of_status(
                status.as_u16(),
                format!("{url} says: {error}"),
                retry_after,
            ));
        }
        if status == StatusCode::PAYLOAD_TOO_LARGE {
            let limit = MAX_BODY_BYTES >> 20;
            return Err(ServiceError::TooLarge(format!(
                "a proxy at {url} answers {status}; let it pass bodies of {limit} MiB"
            )));
        }
        let to = text(header::LOCATION)
            .map(|location| format!(" to {location}"))
            .unwrap_or_default();
        let cause = format!(
            "{url} answers {status}{to}, which comes from a proxy, another program or an older spvtrip"
        );
        Err(ServiceError::Unavailable { cause, retry_after })
    }
}

impl Service for Client {
    fn report(&self, batch: &Batch) -> Result<Receipt, ServiceError> {
        self.post("batches", batch)
    }

    fn report_part(&self, part: &Part) -> Result<Receipt, ServiceError> {
        self.post("batches/parts", part)
    }

    fn known(&self, since: i64) -> Result<KnownPage, ServiceError> {
        self.get("signatures", &[("since", &since.to_string())])
    }

    fn sightings(&self, worker: &Worker) -> Result<Sightings, ServiceError> {
        self.get("sightings", &[("run", &worker.run), ("worker", &worker.id)])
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
