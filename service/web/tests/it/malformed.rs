//! Bad requests get a 4xx that names the cause, and store nothing.

use std::fs;

use serde_json::json;
use sqlx::{Connection, SqliteConnection};

use crate::messages::{base64, batch, build, ends_in, finding, shrunk};
use crate::service::{Service, in_store};

const JSON: (&str, &str) = ("content-type", "application/json");

/// An operation of the OpenAPI document.
pub(crate) struct Route {
    pub method: String,
    path: String,
    pub for_workers: bool,
    has_body: bool,
    /// Its query parameters, and whether each must be given.
    query: Vec<(String, bool)>,
}

impl Route {
    pub(crate) fn with_id(&self, id: &str) -> String {
        self.path.replace("{id}", id).replace("{file}", "log.txt")
    }
}

pub(crate) fn routes(service: &Service) -> Vec<Route> {
    let mut routes = Vec::new();
    for (path, item) in service.get("/openapi.json")["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            assert!(
                operation["responses"]["200"]["description"].is_string(),
                "{method} {path} is not valid OpenAPI"
            );
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let query = parameters.filter(|parameter| parameter["in"] == "query");
            routes.push(Route {
                method: method.to_uppercase(),
                path: path.clone(),
                for_workers: operation["tags"][0] == "workers",
                has_body: operation["requestBody"].is_object(),
                query: query
                    .map(|parameter| {
                        (
                            parameter["name"].as_str().unwrap().into(),
                            parameter["required"] == true,
                        )
                    })
                    .collect(),
            });
        }
    }
    assert!(routes.len() >= 28, "the document has lost routes");
    routes
}

/// Checks that `requests` leave the database byte for byte as it was.
fn stores_nothing(service: &Service, requests: impl FnOnce()) {
    let copy = |name| {
        let copy = service.folder.path().join(name);
        in_store(service.folder.path(), async |store| {
            store.back_up(&copy).await
        });
        fs::read(copy).unwrap()
    };
    let before = copy("before");
    requests();
    assert!(
        before == copy("after"),
        "a refused request changed the database"
    );
}

/// A service with a bug, whose own housekeeping is over.
fn settled() -> Service {
    let mut service = Service::start();
    service.report(1, &[finding("a", 30), finding("b", 30)]);
    service.restart(&[]);
    service
}

#[test]
fn every_route_of_the_api_refuses_what_is_malformed() {
    let service = settled();
    stores_nothing(&service, || {
        for route in routes(&service) {
            let (method, path) = (&*route.method, route.with_id("1"));
            let refuses = |path: &str, headers: &[(&str, &str)], body: &[u8], cause: &str| {
                let answer = service.request(method, path, headers, body);
                let error = answer.json()["error"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned();
                assert!(
                    (400..500).contains(&answer.status) && error.contains(cause),
                    "{method} {path}: {} {error}",
                    answer.status
                );
            };
            service
                .request("PUT", &path, &[], b"")
                .refuses(405, "does not take PUT");
            if route.path.contains("{id}") {
                refuses(&route.with_id("seven"), &[JSON], b"{}", "seven");
                refuses(
                    &route.with_id("99999999999999999999"),
                    &[JSON],
                    b"{}",
                    "9999",
                );
                refuses(&route.with_id("404"), &[JSON], b"{}", "");
            }
            for (name, required) in &route.query {
                refuses(&format!("{path}?{name}=1&{name}=2"), &[], b"", name);
                if *required {
                    refuses(&path, &[], b"", "missing field");
                } else if !["q", "subject", "culprit", "worker"].contains(&&**name) {
                    refuses(&format!("{path}?{name}=nonsense"), &[], b"", name);
                }
            }
            if route.has_body {
                refuses(&path, &[], b"{}", "Content-Type");
                refuses(&path, &[JSON], b"", "EOF");
                refuses(&path, &[JSON], b"{\"", "EOF");
                refuses(&path, &[JSON], b"\xff\xfe", "expected value");
                refuses(&path, &[JSON], b"7", "JSON");
                refuses(&path, &[JSON], &[b'['; 100_000], "JSON");
            }
        }
        service
            .fetch("/api/v1/nothing")
            .refuses(404, "nothing at /api/v1/nothing");
    });
}

#[test]
fn every_page_and_form_refuses_what_is_malformed() {
    let service = settled();
    stores_nothing(&service, || {
        for (path, status, cause) in [
            ("/?range=1y", 400, "1y"),
            ("/bugs?page=0", 400, "page"),
            ("/bugs?state=shut", 400, "shut"),
            ("/bugs?per_page=5000", 422, "at most 1000"),
            ("/bugs?q=%00", 422, "a search"),
            ("/bugs/x", 400, "Cannot parse"),
            ("/bugs/9", 404, "no bug 9"),
            ("/findings/9", 404, "no finding 9"),
            ("/runs/9", 404, "no run 9"),
            ("/runs?page=x", 400, "page"),
            ("/workers?page=x", 400, "page"),
            ("/tasks?page=x", 400, "page"),
            ("/uploads?page=x", 400, "page"),
            ("/sign-in?next=a&next=b", 400, "next"),
            ("/sign-out", 405, "does not take GET"),
        ] {
            service.fetch(path).refuses(status, cause);
        }
        let form = [("content-type", "application/x-www-form-urlencoded")];
        for (path, body, status, cause) in [
            ("/bugs/1/state", "state=shut", 422, "shut"),
            ("/bugs/1/state", "state=regressed", 422, "only a replay"),
            ("/bugs/1/merge", "into=", 422, "into"),
            ("/bugs/1/merge", "into=9", 404, "no bug 9"),
            ("/bugs/1/split", "", 422, "either a signature or a finding"),
            (
                "/bugs/1/split",
                "signature=2",
                404,
                "no signature 2 in bug 1",
            ),
            ("/bugs/9/replay", "", 404, "no bug 9"),
            ("/events/1/undo", "", 422, "cannot be undone"),
            ("/tasks/1/retry", "", 404, "no parked task 1"),
            ("/uploads", "", 400, "boundary"),
            ("/sign-in", "", 422, "token"),
        ] {
            service
                .request("POST", path, &form, body.as_bytes())
                .refuses(status, cause);
        }
        let multipart = [("content-type", "multipart/form-data; boundary=B")];
        service
            .request("POST", "/uploads", &multipart, b"--B--\r\n")
            .refuses(422, "choose a file");
        service
            .request("POST", "/uploads", &multipart, b"--B\r\nCont")
            .refuses(400, "cannot read the form");
    });
}

#[test]
fn a_request_with_one_bad_part_stores_none_of_it() {
    let service = settled();
    let result = format!("/leases/{}/result", service.lease(1)["id"]);
    stores_nothing(&service, || {
        let mut good = batch(
            "w",
            0,
            json!({ "build": build(1), "findings": [finding("new", 30)] }),
        );
        let second = json!({ "build": build(2), "verdicts": { "pass": 1 }, "findings": [finding("newer", 30)] });
        good["tallies"].as_array_mut().unwrap().push(second);
        for (pointer, value, cause) in [
            ("/worker/id", json!(""), "worker's id"),
            ("/worker/run", json!("a\nb"), "run's name"),
            ("/sequence", json!(-1), "sequence"),
            ("/at", json!("yesterday"), "at"),
            ("/at", json!("2001-01-01T00:00:00Z"), "oldest data"),
            (
                "/tallies/1/build/subject",
                json!("x".repeat(201)),
                "subject's name",
            ),
            ("/tallies/1/verdicts/pass", json!(u64::MAX), "executions"),
            (
                "/tallies/1/findings/0/outcome/verdict",
                json!("pass"),
                "not a finding",
            ),
            (
                "/tallies/1/findings/0/outcome/signature",
                json!(" "),
                "needs a signature",
            ),
            ("/tallies/1/findings/0/input/module/spv", json!("?"), "spv"),
            (
                "/tallies/1/findings/0/input/module/spv",
                json!(base64(b"12345")),
                "multiple of 4",
            ),
            (
                "/tallies/1/findings/0/input/module/env",
                json!("metal"),
                "metal",
            ),
        ] {
            let mut bad = good.clone();
            *bad.pointer_mut(pointer).unwrap() = value;
            service.send("/batches", &bad).refuses(422, cause);
        }

        let mut newer = good.clone();
        newer["tallies"][1]["findings"][0]["input"]["module"]["from_the_future"] = json!([1]);
        service
            .send("/batches", &newer)
            .refuses(422, "unknown field `from_the_future`");
        let mut impossible = shrunk("a", 20, &[]);
        impossible["shrunk"]["trial"]["failures"] = json!(4);
        service
            .send(&result, &impossible)
            .refuses(422, "4 failures in 3 runs");
        service
            .send(&result, &json!({ "placed": 1 }))
            .refuses(422, "does not answer");
        service
            .send(
                &result,
                &json!({ "replayed": { "original": ends_in("pass") } }),
            )
            .refuses(422, "does not answer");
        service
            .send(
                "/artifacts",
                &json!({ "name": "crash-1", "bytes": base64(b"text") }),
            )
            .refuses(422, "this is not a module");
    });
}

#[test]
fn too_much_at_once_gets_413() {
    let service = settled();
    stores_nothing(&service, || {
        let repeats = vec![json!({ "signature": "a", "count": 1 }); 1001];
        service
            .send(
                "/batches",
                &batch("w", 0, json!({ "build": build(1), "repeats": repeats })),
            )
            .refuses(413, "limit of 1000");
        service
            .send("/corpus", &json!({ "target": "t", "add": vec![""; 1001] }))
            .refuses(413, "limit of 1000");
        let huge = vec![b' '; (16 << 20) + 1];
        service
            .request("POST", "/api/v1/batches", &[JSON], &huge)
            .refuses(413, "16 MiB");
        service
            .request(
                "POST",
                "/api/v1/batches",
                &[JSON, ("transfer-encoding", "chunked")],
                &huge,
            )
            .refuses(413, "16 MiB");
    });
}

#[test]
fn an_overloaded_service_answers_429_and_still_shows_pages() {
    let service = Service::with(&["--queue-time", "100ms"]);
    service.report(1, &[]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut db = runtime
        .block_on(SqliteConnection::connect(service.db().to_str().unwrap()))
        .unwrap();
    runtime
        .block_on(sqlx::query("BEGIN IMMEDIATE").execute(&mut db))
        .unwrap();
    let ask = || service.send("/corpus", &json!({ "target": "naga" }));
    let (sender, answers) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        // There are turns for 64, which then wait for the database.
        (0..65).for_each(|_| _ = scope.spawn(|| sender.send(ask())));
        let refused = answers.recv().unwrap();
        refused.refuses(429, "overloaded");
        assert_eq!(refused.header("retry-after"), "5");
        service.fetch("/").ok();
        runtime.block_on(db.close()).unwrap();
    });
    ask().ok();
}
