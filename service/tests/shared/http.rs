//! Requests to a service, as a person or a worker would send them.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::messages::{batch, build, column, finding, shrunk};

#[derive(Debug)]
pub(crate) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {}", self.text()))
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.text());
        self
    }

    #[track_caller]
    pub(crate) fn refuses(&self, status: u16, cause: &str) {
        let text = self.text();
        assert!(
            self.status == status && text.contains(cause),
            "wanted {status} with `{cause}`, got {}: {text}",
            self.status
        );
    }
}

pub(crate) struct Http {
    pub url: String,
    agent: Agent,
}

impl Http {
    pub(crate) fn new(url: String) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None);
        Self {
            url,
            agent: config.build().into(),
        }
    }

    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Answer {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, &(name, value)| {
            request.header(name, value)
        });
        let response = match method {
            "GET" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        };
        let (head, mut body) = response
            .unwrap_or_else(|error| panic!("{method} {path}: {error}"))
            .into_parts();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.read_to_vec().unwrap(),
        }
    }

    pub(crate) fn fetch(&self, path: &str) -> Answer {
        self.request("GET", path, &[], &[])
    }

    /// `path` is under `/api/v1`.
    pub(crate) fn send(&self, path: &str, body: &Value) -> Answer {
        let json = [("content-type", "application/json")];
        self.request(
            "POST",
            &format!("/api/v1{path}"),
            &json,
            &serde_json::to_vec(body).unwrap(),
        )
    }

    /// `path` is under `/api/v1`.
    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.fetch(&format!("/api/v1{path}")).ok().json()
    }

    /// `path` is under `/api/v1`.
    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: Value) -> Value {
        self.send(path, &body).ok().json()
    }

    /// Reports findings from a new worker, and gives the receipt.
    #[track_caller]
    pub(crate) fn report(&self, minor: u32, findings: &[Value]) -> Value {
        let tally = json!({ "build": build(minor), "verdicts": { "pass": 100, "crash": findings.len() }, "findings": findings });
        self.post("/batches", batch(&fastrand::u64(..).to_string(), 0, tally))
    }

    /// The next lease for a worker with one build, or null.
    #[track_caller]
    pub(crate) fn lease(&self, minor: u32) -> Value {
        self.post(
            "/leases",
            json!({ "worker": "node", "builds": [build(minor)], "targets": ["naga"] }),
        )
    }

    /// Does the next task, which must be of this kind, and gives it.
    #[track_caller]
    pub(crate) fn work(&self, minor: u32, kind: &str, result: Value) -> Value {
        let lease = self.lease(minor);
        assert!(
            lease["task"][kind].is_object(),
            "wanted a task to {kind}, got {lease}"
        );
        self.post(&format!("/leases/{}/result", lease["id"]), result);
        lease["task"][kind].clone()
    }

    /// Reports a finding on version 1.1 and shrinks it.
    #[track_caller]
    pub(crate) fn reduced_bug(&self, signature: &str) {
        self.report(1, &[finding(signature, 50)]);
        self.work(1, "shrink", shrunk(signature, 20, &["switch"]));
    }

    #[track_caller]
    pub(crate) fn bug(&self, id: u32) -> Value {
        self.get(&format!("/bugs/{id}"))
    }

    /// One field of every bug, the lowest number first.
    #[track_caller]
    pub(crate) fn bugs(&self, field: &str) -> Value {
        column(&self.get("/bugs?sort=newest&reverse=true"), field)
    }
}

/// The lines of a request's head, and its body, for a test that plays a server.
pub(crate) fn read_request(stream: &TcpStream) -> Option<(Vec<String>, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some((head, body))
}
