//! Bugs are joined by their cures, and come apart by their builds.

use serde_json::{Value, json};
use spvtrip_protocol::abilities;
use spvtrip_store::Store;

use crate::database::Database;
use crate::messages::{build, column, diagnosed, ends_in, fails, finding};

fn add(db: &Database, signature: &str, cure: &str) {
    db.report(1, &[finding(signature, 50)]);
    db.work(1, "shrink", diagnosed(signature, cure));
}

/// Replays the signatures `a` and `b` on a build, which has only those that are `failing`.
fn replay(db: &Database, minor: u32, failing: &[&str]) {
    for _ in 0..2 {
        let lease = db.lease(minor);
        let signature = lease["task"]["replay"]["signature"].as_str().unwrap();
        let trial = if failing.contains(&signature) {
            fails(signature)
        } else {
            ends_in("pass")
        };
        db.finish(
            &lease,
            json!({ "replayed": { "original": trial, "reduced": trial } }),
        )
        .unwrap();
    }
}

fn latest(db: &Database, bug: i64) -> Value {
    db.bug(bug)["history"][0]["text"].take()
}

#[test]
fn signatures_with_one_cure_are_one_bug_that_says_why() {
    let db = Database::new();
    add(&db, "a", "wide selector");
    add(&db, "b", "wide selector");
    add(&db, "c", "dead block");
    assert_eq!(
        db.bugs("title"),
        json!(["a wide selector gives a", "a dead block gives c"])
    );
    let history = column(&db.bug(1)["history"], "text");
    let reason = "Merged #2 into this bug, since one edit cures both: drop the wide selector";
    assert!(
        history.as_array().unwrap().contains(&json!(reason)),
        "{history}"
    );
    let reduced = column(&db.bug(1)["signatures"], "reduced");
    assert!(reduced[0].is_number() && reduced[1].is_number() && reduced[0] != reduced[1]);
}

#[test]
fn a_bug_is_fixed_when_all_its_variants_are() {
    let db = Database::new();
    add(&db, "a", "phi");
    add(&db, "b", "phi");
    replay(&db, 2, &[]);
    assert_eq!(
        (db.bugs("id"), db.bugs("state")),
        (json!([1]), json!(["fixed"]))
    );
}

#[test]
fn variants_that_a_build_tells_apart_get_their_numbers_back() {
    for (failing, states) in [("a", ["open", "fixed"]), ("b", ["fixed", "open"])] {
        let db = Database::new();
        add(&db, "a", "phi");
        add(&db, "b", "phi");
        replay(&db, 2, &[failing]);
        assert_eq!(
            (db.bugs("id"), db.bugs("state")),
            (json!([1, 2]), json!(states))
        );
    }
}

#[test]
fn a_person_s_merge_outlasts_the_builds() {
    let db = Database::new();
    add(&db, "a", "phi");
    add(&db, "b", "loop");
    db.merge(2, json!({ "into": 1 })).unwrap();
    replay(&db, 2, &["b"]);
    assert_eq!(
        (db.bugs("id"), db.bugs("state")),
        (json!([1]), json!(["open"]))
    );
}

#[test]
fn a_person_s_split_outlasts_the_cures() {
    let db = Database::new();
    add(&db, "a", "phi");
    add(&db, "b", "phi");
    db.split(1, json!({ "signature": 2 })).unwrap();
    add(&db, "c", "phi");
    assert_eq!(
        (db.bugs("id"), db.bugs("count")),
        (json!([1, 2]), json!([2, 1]))
    );
    assert_eq!(column(&db.bug(1)["similar"], "id"), json!([2]));
}

#[test]
fn a_finding_that_the_cure_does_not_cure_is_a_new_bug() {
    let db = Database::new();
    add(&db, "a", "annotation");
    let mut uncured = finding("a", 60);
    uncured["resembles"] = json!({ "trigger": [], "percent": 0 });
    db.report(1, &[uncured]);
    let task = db.work(1, "shrink", diagnosed("a", "initializer"));
    assert_eq!(task["suspects"][0]["trigger"], json!(["cure annotation"]));
    assert_eq!(
        db.bugs("title"),
        json!(["a annotation gives a", "a initializer gives a"])
    );
    assert_eq!(db.bugs("count"), json!([1, 1]));
}

#[test]
fn older_bugs_are_diagnosed_later_and_a_marked_one_is_never_merged_away() {
    let db = Database::new();
    for signature in ["a", "b", "c"] {
        db.report(1, &[finding(signature, 50)]);
        db.work(1, "shrink", crate::messages::shrunk(signature, 20, &[]));
    }
    db.mark(
        2,
        json!({ "state": "reported", "link": "https://example.org/2" }),
    )
    .unwrap();
    db.mark(3, json!({ "note": "mine" })).unwrap();
    db.get(Store::prune);
    assert!(
        db.lease(1).is_null(),
        "a worker of the first release cannot diagnose"
    );
    let lease = || {
        db.offer(json!({ "worker": "w", "builds": [build(1)], "abilities": abilities() }))
            .unwrap()
    };
    for _ in 0..3 {
        let diagnosis = diagnosed("x", "phi")["shrunk"]["diagnosis"].take();
        db.finish(&lease(), json!({ "diagnosed": { "diagnosis": diagnosis } }))
            .unwrap();
    }
    assert_eq!(
        (db.bugs("id"), db.bugs("state")),
        (json!([2, 3]), json!(["reported", "open"]))
    );
    assert_eq!(db.bug(1)["id"], 2);
    assert_eq!(latest(&db, 3), "Note: mine");
    db.get(Store::prune);
    assert!(lease().is_null());
}

#[test]
fn a_bug_that_needs_an_oddity_comes_after_the_others() {
    let db = Database::new();
    add(&db, "a", "phi");
    db.report(1, &[finding("b", 50)]);
    let mut odd = diagnosed("b", "dead block");
    odd["shrunk"]["diagnosis"]["cures"][0]["oddity"] = json!(true);
    db.work(1, "shrink", odd);
    add(&db, "c", "loop");
    assert_eq!(db.list(json!({})), json!([[3, 1, 2], 3]));
    assert_eq!(db.bugs("oddity"), json!([null, "a dead block", null]));
}
