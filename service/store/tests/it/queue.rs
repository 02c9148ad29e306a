//! Leases, uploads and the shared corpus.

use serde_json::{Value, json};
use spvtrip_protocol::{Blob, TaskKind, abilities};
use spvtrip_store::Policy;
use strum::VariantArray;

use crate::database::{Database, Refusal, parse};
use crate::messages::{base64, batch, build, column, finding, input, shrunk};
use crate::waiting::eventually;

fn with_short_leases() -> Database {
    let lease = std::time::Duration::from_secs(1);
    Database::with(Policy {
        lease,
        ..Policy::default()
    })
}

fn next_lease(db: &Database) -> Value {
    eventually("the task is leased again", || {
        Some(db.lease(1)).filter(Value::is_object)
    })
}

#[test]
fn a_task_goes_to_one_worker_that_has_its_subject() {
    let db = Database::new();
    db.report(1, &[finding("a", 50)]);
    let mut other = build(1);
    other["subject"] = json!("another");
    assert!(
        db.offer(json!({ "worker": "w", "builds": [other] }))
            .unwrap()
            .is_null()
    );
    assert_eq!(db.lease(1)["task"]["shrink"]["bug"], 1);
    assert!(db.lease(1).is_null());
}

#[test]
fn the_gravest_bug_is_shrunk_first_and_none_by_a_worker_that_has_shrunk_enough() {
    let db = Database::new();
    let of_kind = |name: &str| {
        let (mut it, is_hint) = (finding(name, 50), name == "a hint");
        it["outcome"]["verdict"] = json!(if is_hint { "changed" } else { name });
        it["outcome"]["minor"] = json!(is_hint);
        it
    };
    let order = [
        "wrong-result",
        "crash",
        "changed",
        "rejects-valid",
        "a hint",
    ];
    for name in order.iter().rev() {
        db.report(1, &[of_kind(name)]);
    }
    let offer = json!({ "worker": "w", "builds": [build(1)], "no_shrinking": true });
    assert!(db.offer(offer).unwrap().is_null());
    assert_eq!(
        order.map(|_| db.lease(1)["task"]["shrink"]["signature"].clone()),
        order
    );
}

#[test]
fn a_lost_lease_is_taken_over_from_its_best_and_its_result_is_refused() {
    let db = with_short_leases();
    db.report(1, &[finding("a", 50)]);
    let lost = db.lease(1);
    db.renew(&lost, json!({ "best": input(33) })).unwrap();
    let next = next_lease(&db);
    assert_eq!(
        next["task"]["shrink"]["input"]["module"]["spv"],
        input(33)["module"]["spv"]
    );

    db.finish(&lost, shrunk("a", 30, &[]))
        .refuses("lease has ended");
    db.renew(&lost, json!({})).refuses("lease has ended");
    db.finish(&next, shrunk("a", 20, &[])).unwrap();
    assert_eq!(db.bugs("instructions"), json!([20]));
}

#[test]
fn a_task_that_is_handed_back_shows_its_progress_and_is_never_parked() {
    let db = Database::new();
    db.report(1, &[finding("a", 50)]);
    for size in (30..45).rev() {
        db.work(
            1,
            "shrink",
            json!({ "released": shrunk("a", size, &[])["shrunk"] }),
        );
    }
    assert_eq!(db.bugs("instructions"), json!([30]));
    assert_eq!(
        column(&db.tasks()["queued"], "progress"),
        json!(["waiting"])
    );
}

#[test]
fn a_task_that_keeps_failing_is_parked_where_people_see_it() {
    let db = with_short_leases();
    db.report(1, &[finding("a", 50)]);
    for _ in 0..3 {
        db.finish(&next_lease(&db), json!({ "failed": "tool: no such file" }))
            .unwrap();
    }
    assert!(db.lease(1).is_null());
    assert_eq!(db.overview(json!({}))["parked"], 1);
    let parked = &db.tasks()["parked"][0];
    assert_eq!(parked["error"], "tool: no such file");
    db.get(async |store| store.retry(parse(&parked["id"])).await);
    assert!(db.lease(1).is_object());
}

#[test]
fn a_task_with_which_ten_workers_vanish_is_parked() {
    let db = with_short_leases();
    db.report(1, &[finding("a", 50)]);
    let mut leases = 0;
    let parked = eventually("the task is parked", || {
        leases += usize::from(db.lease(1).is_object());
        db.tasks()["parked"].get(0).cloned()
    });
    assert_eq!(leases, 10);
    assert_eq!(
        parked["error"],
        "10 workers in a row stopped answering while they had it"
    );
}

#[test]
fn an_artifact_is_replayed_once_and_joins_the_bug_that_fuzzing_found() {
    let db = Database::new();
    db.reduced_bug("a");
    let artifact = json!({ "name": "crash-da39", "bytes": "", "target": "naga" });
    assert_eq!(db.submit(&artifact)["progress"], "waiting");
    assert!(
        db.offer(json!({ "worker": "w", "builds": [build(1)] }))
            .unwrap()
            .is_null()
    );
    db.work(
        1,
        "artifact",
        json!({ "judged": [{ "build": build(1), "finding": finding("a", 99) }] }),
    );

    let again = db.submit(&artifact);
    assert_eq!(
        (&again["progress"], column(&again["results"], "bug")),
        (&json!("done"), json!([1]))
    );
    assert!(db.lease(1).is_null());
    assert_eq!(
        column(&db.bug(1)["samples"], "instructions"),
        json!([50, 99])
    );
}

#[test]
fn a_corpus_comes_in_increments_without_duplicates_or_pruned_inputs() {
    let db = Database::new();
    db.change_corpus(json!({ "target": "naga", "add": [base64(b"one"), base64(b"two")] }));
    let first = db.corpus("naga", &json!(0));
    let digest = Blob(b"one".into()).digest();
    db.change_corpus(
        json!({ "target": "naga", "add": [base64(b"two"), base64(b"three")], "remove": [digest] }),
    );
    assert_eq!(
        db.corpus("naga", &first["cursor"])["inputs"],
        json!([base64(b"three")])
    );
    assert_eq!(
        db.corpus("naga", &json!(0))["inputs"],
        json!([base64(b"two"), base64(b"three")])
    );
    assert_eq!(db.corpus("spirt", &json!(0))["inputs"], json!([]));
}

#[test]
fn a_large_corpus_comes_in_pages() {
    let db = Database::new();
    let inputs: Vec<String> = (0..4).map(|byte| base64(&vec![byte; 900_000])).collect();
    db.change_corpus(json!({ "target": "naga", "add": inputs }));
    let first = db.corpus("naga", &json!(0));
    let second = db.corpus("naga", &first["cursor"]);
    assert!(first["more"] == true && first["inputs"] == json!(inputs[..3]));
    assert!(second["more"] == false && second["inputs"] == json!(inputs[3..]));
}

#[test]
fn steering_is_remembered_for_each_build() {
    let db = Database::new();
    db.send(&batch(
        "w",
        0,
        json!({ "build": build(1), "steering": { "loops": 3 } }),
    ))
    .unwrap();
    assert_eq!(
        db.get(async |store| store.steering("tool", "f1").await),
        json!({ "loops": 3 })
    );
    assert!(
        db.get(async |store| store.steering("tool", "f2").await)
            .is_null()
    );
}

/// The offer of a worker that understands all but one thing.
fn lacking(ability: &str, minor: u32) -> Value {
    let mut abilities = abilities();
    abilities.retain(|other| other != ability);
    json!({ "worker": "old", "builds": [build(minor)], "abilities": abilities })
}

#[test]
fn a_worker_gets_only_tasks_that_it_understands_and_is_then_told_to_upgrade() {
    let scalar = json!({ "scalar_block_layout": true });
    for (ability, field, value) in [
        ("broken", "broken", json!("a-rule")),
        ("scalar_block_layout", "options", scalar),
    ] {
        let db = Database::new();
        let mut special = finding("a", 50);
        special["input"]["module"][field] = value.clone();
        db.report(1, &[special, finding("b", 50)]);
        let lease = db.offer(lacking(ability, 1)).unwrap();
        assert_eq!(lease["task"]["shrink"]["signature"], "b");
        db.finish(&lease, shrunk("b", 20, &[])).unwrap();
        db.offer(lacking(ability, 1))
            .refuses(&format!("does not understand {ability}; upgrade it"));

        // Only the original has the field, and a replay without it would close the bug.
        db.work(1, "shrink", shrunk("a", 20, &[]));
        let lease = db.offer(lacking(ability, 2)).unwrap();
        assert_eq!(lease["task"]["replay"]["signature"], "b");
        db.offer(lacking(ability, 2)).refuses("upgrade");
        assert_eq!(db.lease(2)["task"]["replay"]["signature"], "a");
        assert!(db.offer(lacking(ability, 2)).unwrap().is_null());

        db.submit(&json!({ "name": "a.spvasm", "bytes": "", "rules": { field: value } }));
        db.offer(lacking(ability, 2)).refuses("upgrade");
    }
}

#[test]
fn a_kind_of_task_and_a_format_of_input_are_needed_too() {
    let db = Database::new();
    let mut raw = finding("a", 50);
    raw["input"] = json!({ "bytes": base64(b"raw") });
    db.report(1, &[raw]);
    db.offer(lacking("bytes", 1)).refuses("upgrade");
    db.offer(lacking("shrink", 1)).refuses("upgrade");
    assert!(db.offer(lacking("module", 1)).unwrap().is_object());
}

#[test]
fn every_kind_of_task_has_its_turn() {
    let db = Database::new();
    db.reduced_bug("a");
    db.get(spvtrip_store::Store::prune);
    assert!(db.offer(lacking("nothing", 1)).unwrap()["task"]["diagnose"].is_object());
    db.report(1, &[finding("SIGSEGV", 50), finding("SIGSEGV", 50)]);
    db.report(2, &[]);
    db.submit(&json!({ "name": "a.spvasm", "bytes": "" }));
    let mut kinds = column(&db.tasks()["queued"], "kind")
        .as_array()
        .unwrap()
        .clone();
    kinds.dedup();
    assert_eq!(kinds, ["artifact", "shrink", "replay", "place", "diagnose"]);
    assert_eq!(kinds.len(), TaskKind::VARIANTS.len());
}
