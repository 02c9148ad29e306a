//! Each route reaches the part of the store that it is for. The store's own tests have the rules.

use serde_json::{Value, json};
use spvtrip_protocol::{LeaseId, Renewal, ServiceError};

use crate::messages::{base64, batch, build, column, fails, finding, input};
use crate::service::Service;

#[test]
fn a_person_triages_merges_splits_replays_and_undoes() {
    let service = Service::start();
    service.reduced_bug("a");
    service.reduced_bug("b");
    service
        .send("/bugs/1/state", &json!({ "state": "reported" }))
        .refuses(422, "needs the link");
    assert_eq!(
        service.post("/bugs/1/state", json!({ "state": "ignored" }))["state"],
        "ignored"
    );
    assert_eq!(
        service.post("/bugs/2/merge", json!({ "into": 1 }))["count"],
        2
    );
    assert_eq!(
        service.post("/bugs/1/split", json!({ "signature": 2 }))["id"],
        2
    );
    assert_eq!(column(&service.get("/counts"), "state"), json!(["open"]));
    let split = &service.bug(1)["history"][0];
    assert_eq!(split["person"], "local user");
    assert_eq!(
        service.post(&format!("/events/{}/undo", split["id"]), Value::Null)["count"],
        2
    );
    service.post("/bugs/1/replay", Value::Null);
    let replayed = json!({ "original": fails("a"), "reduced": fails("a") });
    assert_eq!(
        service.work(1, "replay", json!({ "replayed": replayed }))["bug"],
        1
    );
}

#[test]
fn a_worker_learns_signatures_steering_sightings_and_the_corpus() {
    let service = Service::start();
    let tally =
        json!({ "build": build(1), "steering": { "loops": 3 }, "findings": [finding("a", 50)] });
    service.post("/batches", batch("w", 0, tally));
    let known = service.get("/signatures");
    assert_eq!(column(&known["signatures"], "signature"), json!(["a"]));
    assert_eq!(
        service.get(&format!("/signatures?since={}", known["cursor"]))["signatures"],
        json!([])
    );
    assert_eq!(
        service.get("/steering?subject=tool&fingerprint=f1"),
        json!({ "loops": 3 })
    );
    assert_eq!(service.get("/sightings?run=night")["bugs"][0]["new"], true);
    assert_eq!(column(&service.get("/workers"), "id"), json!(["w"]));
    assert_eq!(service.get("/overview")["active"], 1);
    service.post(
        "/corpus",
        json!({ "target": "naga", "add": [base64(b"one")] }),
    );
    assert_eq!(
        service.get("/corpus?target=naga")["inputs"],
        json!([base64(b"one")])
    );
}

#[test]
fn a_lease_that_has_ended_is_stale_over_http_and_in_the_same_process() {
    let service = Service::start();
    service.report(1, &[finding("a", 50)]);
    let id = service.lease(1)["id"].as_i64().unwrap();
    let renewal = format!("/leases/{id}/renewal");
    service.post(&renewal, json!({ "best": input(33) }));
    service.post(&format!("/leases/{id}/result"), json!({ "released": null }));
    service
        .send(&renewal, &json!({}))
        .refuses(409, "lease has ended");
    let local = service.server.as_ref().unwrap().service();
    assert!(matches!(
        local.renew(LeaseId(id), &Renewal::default()),
        Err(ServiceError::Stale)
    ));
    assert_eq!(
        service.lease(1)["task"]["shrink"]["input"]["module"]["spv"],
        input(33)["module"]["spv"]
    );
}

#[test]
fn the_document_describes_every_field_of_a_case_and_of_its_rules() {
    let service = Service::start();
    service.report(1, &[finding("a", 50)]);
    service.post("/artifacts", json!({ "name": "a.spvasm", "bytes": "" }));
    let keys = |object: &Value| -> std::collections::BTreeSet<String> {
        object.as_object().unwrap().keys().cloned().collect()
    };
    let schemas = &service.get("/openapi.json")["components"]["schemas"];
    assert_eq!(
        keys(&schemas["Case"]["properties"]),
        keys(&service.bug(1)["original"]["input"]["module"])
    );
    assert_eq!(
        keys(&schemas["Rules"]["properties"]),
        keys(&service.lease(1)["task"]["artifact"]["rules"])
    );
}
