//! Plays a worker, in the JSON that the releases speak.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::service::Service;

/// Version `1.minor` of the subject `tool`. The database knows 1.1 and 1.2.
pub(super) fn build(minor: u32) -> Value {
    json!({ "subject": "tool", "version": format!("1.{minor}"), "fingerprint": format!("f{minor}"), "built": "2020-01-01T00:00:00Z" })
}

pub(super) fn send_batch(service: &Service, worker: &str, sequence: u32, tallies: Value) -> Value {
    let now = Timestamp::now();
    let worker = json!({ "id": worker, "run": "later", "host": "node", "shard": 0, "jobs": 1, "seed": 1, "started": now });
    let batch = json!({ "worker": worker, "sequence": sequence, "at": now, "tallies": tallies });
    service.post("/batches", batch)
}

/// Reports a bug's original finding once more.
pub(super) fn hit(service: &Service, bug: &Value, build: Value) {
    let original = &bug["original"];
    let finding = json!({ "input": original["input"], "outcome": original["outcome"] });
    let tallies = json!([{ "build": build, "findings": [finding] }]);
    send_batch(service, &fastrand::u64(..).to_string(), 0, tallies);
}

pub(super) fn now(service: &Service, bug: &Value) -> Value {
    service.get(&format!("/bugs/{}", bug["id"]))
}

/// Leases tasks until one of this kind has the bug's signature.
pub(super) fn lease_for(service: &Service, kind: &str, bug: &Value, build: Value) -> Value {
    let offer = json!({ "worker": "node", "builds": [build] });
    loop {
        let lease = service.post("/leases", offer.clone());
        assert!(!lease.is_null(), "no task to {kind} bug {}", bug["id"]);
        if lease["task"][kind]["signature"] == bug["signatures"][0]["text"] {
            return lease;
        }
    }
}

pub(super) fn finish(service: &Service, lease: &Value, result: Value) {
    service.post(&format!("/leases/{}/result", lease["id"]), result);
}

/// A result of shrinking with the bug's own signature.
pub(super) fn shrunk(bug: &Value, trigger: &Value) -> Value {
    let original = &bug["original"];
    let trial = json!({ "runs": 3, "failures": 3, "outcome": original["outcome"] });
    json!({ "shrunk": { "input": original["input"], "trial": trial, "trigger": trigger } })
}
