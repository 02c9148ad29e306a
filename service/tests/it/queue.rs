//! Leases, uploads and the shared corpus.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::messages::{base64, batch, build, column, finding, input, module_named, shrunk};
use crate::service::{Service, eventually};

fn next_lease(service: &Service) -> Value {
    eventually("the task is leased again", || {
        Some(service.lease(1)).filter(Value::is_object)
    })
}

#[test]
fn a_task_goes_to_one_worker_that_has_its_subject() {
    let service = Service::start();
    service.report(1, &[finding("a", 50)]);
    let mut other = build(1);
    other["subject"] = json!("another");
    assert!(
        service
            .post("/leases", json!({ "worker": "w", "builds": [other] }))
            .is_null()
    );
    assert_eq!(service.lease(1)["task"]["shrink"]["bug"], 1);
    assert!(service.lease(1).is_null());
}

#[test]
fn a_lost_lease_is_taken_over_from_its_best_and_its_result_is_refused() {
    let service = Service::with(&["--lease", "1s"]);
    service.report(1, &[finding("a", 50)]);
    let lost = service.lease(1);
    service.post(
        &format!("/leases/{}/renewal", lost["id"]),
        json!({ "best": input(33) }),
    );
    let next = next_lease(&service);
    assert_eq!(
        next["task"]["shrink"]["input"]["module"]["spv"],
        input(33)["module"]["spv"]
    );

    service
        .send(
            &format!("/leases/{}/result", lost["id"]),
            &shrunk("a", 30, &[]),
        )
        .refuses(409, "lease has ended");
    service
        .send(&format!("/leases/{}/renewal", lost["id"]), &json!({}))
        .refuses(409, "lease has ended");
    service.post(
        &format!("/leases/{}/result", next["id"]),
        shrunk("a", 20, &[]),
    );
    assert_eq!(service.bugs("instructions"), json!([20]));
}

#[test]
fn a_task_that_is_handed_back_shows_its_progress_and_is_never_parked() {
    let service = Service::start();
    service.report(1, &[finding("a", 50)]);
    for size in (30..45).rev() {
        service.work(
            1,
            "shrink",
            json!({ "released": shrunk("a", size, &[])["shrunk"] }),
        );
    }
    assert_eq!(service.bugs("instructions"), json!([30]));
    assert_eq!(
        column(&service.get("/tasks")["queued"], "progress"),
        json!(["waiting"])
    );
}

#[test]
fn a_task_that_keeps_failing_is_parked_where_people_see_it() {
    let service = Service::with(&["--lease", "1s"]);
    service.report(1, &[finding("a", 50)]);
    for _ in 0..3 {
        service.post(
            &format!("/leases/{}/result", next_lease(&service)["id"]),
            json!({ "failed": "tool: no such file" }),
        );
    }
    assert!(service.lease(1).is_null());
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
fn a_task_with_which_ten_workers_vanish_is_parked() {
    let service = Service::with(&["--lease", "1s"]);
    service.report(1, &[finding("a", 50)]);
    let mut leases = 0;
    let parked = eventually("the task is parked", || {
        leases += usize::from(service.lease(1).is_object());
        service.get("/tasks")["parked"].get(0).cloned()
    });
    assert_eq!(leases, 10);
    assert_eq!(
        parked["error"],
        "10 workers in a row stopped answering while they had it"
    );
}

#[test]
fn an_artifact_is_replayed_once_and_joins_the_bug_that_fuzzing_found() {
    let service = Service::start();
    service.reduced_bug("a");
    let artifact = json!({ "name": "crash-da39", "bytes": "", "target": "naga" });
    assert_eq!(
        service.post("/artifacts", artifact.clone())["progress"],
        "waiting"
    );
    assert!(
        service
            .post("/leases", json!({ "worker": "w", "builds": [build(1)] }))
            .is_null()
    );
    service.work(
        1,
        "artifact",
        json!({ "judged": [{ "build": build(1), "finding": finding("a", 99) }] }),
    );

    let again = service.post("/artifacts", artifact);
    assert_eq!(
        (&again["progress"], column(&again["results"], "bug")),
        (&json!("done"), json!([1]))
    );
    assert!(service.lease(1).is_null());
    assert_eq!(
        column(&service.bug(1)["samples"], "instructions"),
        json!([50, 99])
    );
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

#[test]
fn a_corpus_comes_in_increments_without_duplicates_or_pruned_inputs() {
    let service = Service::start();
    service.post(
        "/corpus",
        json!({ "target": "naga", "add": [base64(b"one"), base64(b"two")] }),
    );
    let first = service.get("/corpus?target=naga");
    let digest: String = Sha256::digest(b"one")
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    service.post(
        "/corpus",
        json!({ "target": "naga", "add": [base64(b"two"), base64(b"three")], "remove": [digest] }),
    );
    assert_eq!(
        service.get(&format!("/corpus?target=naga&since={}", first["cursor"]))["inputs"],
        json!([base64(b"three")])
    );
    assert_eq!(
        service.get("/corpus?target=naga")["inputs"],
        json!([base64(b"two"), base64(b"three")])
    );
    assert_eq!(service.get("/corpus?target=spirt")["inputs"], json!([]));
}

#[test]
fn a_large_corpus_comes_in_pages() {
    let service = Service::start();
    let inputs: Vec<String> = (0..4).map(|byte| base64(&vec![byte; 900_000])).collect();
    service.post("/corpus", json!({ "target": "naga", "add": inputs }));
    let first = service.get("/corpus?target=naga");
    let second = service.get(&format!("/corpus?target=naga&since={}", first["cursor"]));
    assert!(first["more"] == true && first["inputs"] == json!(inputs[..3]));
    assert!(second["more"] == false && second["inputs"] == json!(inputs[3..]));
}

#[test]
fn steering_is_remembered_for_each_build() {
    let service = Service::start();
    service.post(
        "/batches",
        batch(
            "w",
            0,
            json!({ "build": build(1), "steering": { "loops": 3 } }),
        ),
    );
    assert_eq!(
        service.get("/steering?subject=tool&fingerprint=f1"),
        json!({ "loops": 3 })
    );
    assert!(
        service
            .get("/steering?subject=tool&fingerprint=f2")
            .is_null()
    );
}
