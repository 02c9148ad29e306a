//! What the dashboard's pages say, and that the API says the same.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::messages::{
    base64, batch, build, column, crash, ends_in, finding, module_named, shrunk,
};
use crate::service::Service;
use crate::waiting::eventually;

pub(crate) const MARKUP: &str = "<img src=x id=injected>\"'";

/// Reports a bug with markup in every text that a worker supplies.
pub(crate) fn report_markup(service: &Service) {
    let module = base64(&module_named(MARKUP, 0));
    let outcome = json!({ "verdict": "changed", "signature": MARKUP, "summary": MARKUP, "step": MARKUP, "log": MARKUP, "output": module });
    let finding = json!({ "input": { "module": { "spv": module, "env": "spv1.0" } }, "outcome": outcome, "origin": MARKUP });
    let build = json!({ "subject": MARKUP, "version": MARKUP, "fingerprint": MARKUP, "built": Timestamp::now() });
    let mut batch = batch(
        MARKUP,
        0,
        json!({ "build": build, "verdicts": { "changed": 1 }, "coverage": 3, "findings": [finding] }),
    );
    (
        batch["worker"]["run"],
        batch["worker"]["host"],
        batch["ending"],
    ) = (json!(MARKUP), json!(MARKUP), json!({ "failed": MARKUP }));
    service.post("/batches", batch);
    service.post(
        "/artifacts",
        json!({ "name": MARKUP, "bytes": "", "target": MARKUP }),
    );
}

pub(crate) const PAGES: [&str; 9] = [
    "/",
    "/bugs",
    "/bugs/1",
    "/findings/1",
    "/runs",
    "/runs/1",
    "/workers",
    "/tasks",
    "/uploads",
];

#[test]
fn markup_from_workers_is_escaped_on_every_page() {
    let service = Service::start();
    report_markup(&service);
    for path in PAGES {
        let page = service.fetch(path).ok().text();
        assert!(
            page.contains("&lt;img src=x") && !page.contains("<img src=x"),
            "{path}: {page}"
        );
    }
}

#[test]
fn empty_pages_explain_themselves() {
    let service = Service::start();
    for (path, words) in [
        ("/", "spvtrip worker --server"),
        ("/bugs", "No bugs yet"),
        ("/runs", "No runs yet"),
        ("/workers", "No workers yet"),
        ("/tasks", "Nothing waits"),
        ("/uploads", "No uploads yet"),
    ] {
        assert!(service.fetch(path).ok().text().contains(words), "{path}");
    }
}

#[test]
fn the_list_searches_filters_sorts_and_pages() {
    let service = Service::start();
    let mut findings: Vec<Value> = (0..250)
        .map(|n| finding(&format!("fault {n:03}"), 20))
        .collect();
    findings[0]["outcome"]["verdict"] = json!("rejects-valid");
    findings[1]["outcome"]["verdict"] = json!("wrong-result");
    findings[2]["outcome"]["summary"] = json!("100% of \"OpPhi\" in Größe");
    findings.push(finding("fault 007", 20));
    service.report(1, &findings);
    service.post("/bugs/5/state", json!({ "state": "ignored" }));

    for (query, ids) in [
        ("per_page=2", json!([2, 250])),
        ("per_page=1&reverse=true", json!([1])),
        ("per_page=1&sort=count", json!([8])),
        ("per_page=2&sort=newest&page=3", json!([246, 245])),
        ("state=ignored", json!([5])),
        ("state=active&sort=subject&per_page=2&page=3", json!([6, 7])),
        ("verdict=wrong-result&subject=tool", json!([2])),
        ("subject=too", json!([])),
        ("q=FAULT+123", json!([124, 123])),
        ("q=%23123", json!([123])),
        ("q=fault&per_page=1&sort=newest", json!([250])),
        ("q=%22opphi%22", json!([3])),
        ("q=%25", json!([3])),
        ("q=Gr%C3%B6%C3%9Fe", json!([3])),
        ("q=%27+OR+1%3D1+--", json!([])),
    ] {
        assert_eq!(
            column(&service.get(&format!("/bugs?{query}")), "id"),
            ids,
            "{query}"
        );
    }
    let page = service.fetch("/api/v1/bugs?state=active&per_page=100");
    assert_eq!(page.header("x-total-count"), "249");
    assert_eq!(
        page.header("link"),
        r#"</api/v1/bugs?state=active&page=2&per_page=100>; rel="next""#
    );
    assert!(
        service
            .fetch("/bugs?q=fault&sort=count")
            .text()
            .contains("/bugs?q=fault&amp;sort=count&amp;page=2")
    );
}

#[test]
fn similar_bugs_are_suggested_but_not_merged() {
    let service = Service::start();
    let signatures = [
        "index out of bounds in the reader",
        "index out of bounds in the writer",
        "a stack that overflowed on one deep type",
    ];
    service.report(1, &signatures.map(|signature| finding(signature, 20)));
    assert_eq!(column(&service.bug(2)["similar"], "id"), json!([3]));
    assert_eq!(service.bug(1)["similar"], json!([]));
}

#[test]
fn a_findings_files_can_be_downloaded() {
    let service = Service::start();
    service.reduced_bug("a");
    let file = |name: &str| {
        service.fetch(&format!(
            "/api/v1/findings/{}/{name}",
            service.bug(1)["reduced"]["id"]
        ))
    };
    assert_eq!(file("input.spv").body, module_named("main", 3));
    assert_eq!(
        file("input.spv").header("content-disposition"),
        r#"attachment; filename="bug-1.spv""#
    );
    assert!(
        service
            .fetch("/bugs/1")
            .text()
            .contains("spvtrip check bug-1.spv --subject tool")
    );
    assert!(
        file("input.spvasm")
            .text()
            .contains("OpSelectionMerge %8 None")
    );
    assert_eq!(file("log.txt").text(), "the log of a");
    assert!(file("flow.svg").text().contains("if, merge %8"));
    assert!(
        service
            .fetch("/api/v1/bugs/1/report.md")
            .text()
            .contains("spvtrip check reduced.spv --subject tool")
    );
    file("output.spv").refuses(404, "no output.spv");
}

#[test]
fn inputs_that_are_no_modules_still_get_a_page() {
    let service = Service::start();
    let module = module_named("main", 5000);
    let inputs = [
        &module[..0],
        &module[..8],
        &module[..28],
        &module[20..],
        &module,
    ]
    .map(|bytes| json!({ "module": { "spv": base64(bytes), "env": "spv1.0" } }));
    for (index, input) in inputs
        .into_iter()
        .chain([json!({ "bytes": "" }), json!({ "bytes": base64(&module) })])
        .enumerate()
    {
        let mut finding = finding(&index.to_string(), 20);
        (finding["input"], finding["outcome"]["output"]) =
            (input, json!(base64(&module[..index * 7])));
        finding["outcome"]["log"] = json!(format!("start{}end", "é".repeat(100_000)));
        service.report(1, &[finding]);
        let page = service.fetch(&format!("/bugs/{}", index + 1)).ok().text();
        assert!(
            page.contains("starté") && page.contains("bytes left out") && page.contains("éend")
        );
    }
}

#[test]
fn a_night_without_work_is_red() {
    let service = Service::start();
    let now = Timestamp::now();
    let night = |name: &str, days_ago: u64, executions: u32, ending: Value| {
        let mut batch = batch(
            name,
            0,
            json!({ "build": build(1), "verdicts": { "pass": executions } }),
        );
        (batch["at"], batch["ending"]) = (json!(now - Duration::from_hours(24 * days_ago)), ending);
        batch["worker"]["run"] = json!(name);
        service.post("/batches", batch);
    };
    night("good", 5, 10, json!("finished"));
    night("killed", 4, 10, Value::Null);
    night("empty", 2, 0, json!("finished"));
    let runs = service.get("/runs");
    assert_eq!(
        column(&runs["runs"], "health"),
        json!(["no-work", "lost", "finished"])
    );
    assert_eq!(
        column(&runs["days"], "executions").as_array().unwrap()[..5],
        [10, 10, 0, 0, 0]
    );
    assert_eq!(
        service
            .fetch("/runs")
            .text()
            .matches(r#"<tr class="bad">"#)
            .count(),
        2
    );
    assert!(
        service
            .fetch("/")
            .text()
            .contains("No work in the last 24 hours")
    );

    night("tonight", 0, 10, Value::Null);
    assert!(!service.fetch("/").text().contains("alarm"));
}

#[test]
fn the_openapi_document_resolves_and_names_each_operation_once() {
    let document = Service::start().get("/openapi.json");
    let text = document.to_string();
    for reference in text
        .split("\"$ref\":\"#")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    let mut names: Vec<&str> = text
        .split("\"operationId\":\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
        .collect();
    names.sort_unstable();
    assert!(
        names.len() > 20 && names.is_sorted_by(|one, other| one < other),
        "{names:?}"
    );
}

#[test]
fn a_bug_s_page_says_that_it_is_flaky_declined_or_merged() {
    let service = Service::start();
    service.report(1, &[finding("a", 50)]);
    let mut result = shrunk("a", 20, &[]);
    result["shrunk"]["trial"] = json!({ "runs": 10, "failures": 4, "outcome": crash("a") });
    service.work(1, "shrink", result);
    let page = || service.fetch("/bugs/1").text();
    assert!(page().contains("flaky: 4 of 10 runs"));
    let declined = json!({ "original": ends_in("unsupported"), "reduced": ends_in("unsupported") });
    service.work(2, "replay", json!({ "replayed": declined }));
    assert!(page().contains("now declined"));
    service.report(1, &[finding("b", 50)]);
    service.post("/bugs/2/merge", json!({ "into": 1 }));
    assert_eq!(service.fetch("/bugs/2").header("location"), "/bugs/1");
}

#[test]
fn a_parked_task_shows_on_the_overview_and_can_be_tried_again() {
    let service = Service::with(&["--lease", "1s"]);
    service.report(1, &[finding("a", 50)]);
    for _ in 0..3 {
        let lease = eventually("the task is leased", || {
            Some(service.lease(1)).filter(Value::is_object)
        });
        service.post(
            &format!("/leases/{}/result", lease["id"]),
            json!({ "failed": "tool: no such file" }),
        );
    }
    assert!(
        service
            .fetch("/")
            .text()
            .contains("Tasks that keep failing: 1")
    );
    assert!(
        service
            .fetch("/tasks")
            .text()
            .contains("tool: no such file")
    );
    service.post(
        &format!("/tasks/{}/retry", service.get("/tasks")["parked"][0]["id"]),
        Value::Null,
    );
    assert!(service.lease(1).is_object());
}

#[test]
fn the_upload_form_pairs_an_artifact_with_the_files_beside_it() {
    let service = Service::start();
    let module = module_named("main", 0);
    let mut body =
        b"--B\r\nContent-Disposition: form-data; name=\"target\"\r\n\r\nnaga\r\n".to_vec();
    for (name, bytes) in [
        ("crash-1.spv", &module[..]),
        ("crash-1", b"raw"),
        (
            "crash-1.json",
            br#"{"subject": "tool", "env": "vulkan1.1"}"#,
        ),
        ("own.spv", &module),
    ] {
        body.extend(
            format!(
                "--B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n"
            )
            .bytes(),
        );
        body.extend([bytes, b"\r\n"].concat());
    }
    body.extend(b"--B--\r\n");
    assert_eq!(
        service
            .request(
                "POST",
                "/uploads",
                &[("content-type", "multipart/form-data; boundary=B")],
                &body
            )
            .status,
        303
    );

    let first = service.work(1, "artifact", json!({ "judged": [] }));
    assert_eq!(
        [&first["target"], &first["bytes"], &first["module"]],
        ["naga", &base64(b"raw"), &base64(&module)]
    );
    assert_eq!(
        [&first["subject"], &first["rules"]["env"]],
        ["tool", "vulkan1.1"]
    );
    let second = service.work(1, "artifact", json!({ "judged": [] }));
    assert_eq!(
        (&second["name"], &second["target"]),
        (&json!("own.spv"), &Value::Null)
    );
}
