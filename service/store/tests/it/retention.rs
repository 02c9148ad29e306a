//! What is deleted when it has grown old.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use spvtrip_store::{Paging, Policy, Store};

use crate::database::{Database, Refusal, execute};
use crate::messages::{base64, batch, build, column, ends_in, finding};

#[test]
fn retention_drops_old_runs_but_no_bug_and_counts_no_batch_twice() {
    let mut db = Database::new();
    let mut old = batch(
        "w",
        0,
        json!({ "build": build(1), "verdicts": { "pass": 5 }, "findings": [finding("a", 30)] }),
    );
    (old["at"], old["worker"]["run"]) = (
        json!(Timestamp::now() - Duration::from_hours(72)),
        json!("old"),
    );
    db.send(&old).unwrap();
    db.report(1, &[]);

    let keep = Duration::from_hours(48);
    db.reopen(Policy {
        keep,
        ..Policy::default()
    });
    db.get(Store::prune);
    let runs = db.get(async |store| store.runs(Paging::default()).await);
    assert_eq!(column(&runs["runs"], "name"), json!(["night"]));
    assert_eq!(
        db.overview(json!({ "range": "30d" }))["subjects"][0]["verdicts"],
        json!({ "pass": 100 })
    );
    db.send(&old).refuses("oldest data");
    assert_eq!(db.bugs("count"), json!([1]));
}

#[test]
fn retention_drops_the_replays_of_a_build_that_was_replaced() {
    let db = Database::new();
    db.reduced_bug("a");
    db.report(2, &[]);
    db.report(3, &[]);
    let queued = |db: &Database| column(&db.tasks()["queued"], "kind");
    assert_eq!(queued(&db), json!(["replay", "replay"]));

    execute(
        &db.path(),
        "UPDATE builds SET last_seen = 0 WHERE version = '1.2'",
    );
    db.get(Store::prune);
    assert_eq!(queued(&db), json!(["replay"]));
    assert_eq!(db.lease(3)["task"]["replay"]["build"], build(3));
}

#[test]
fn retention_drops_the_oldest_inputs_of_a_corpus_that_nobody_prunes() {
    let db = Database::new();
    db.change_corpus(json!({ "target": "spirt", "add": [base64(b"old")] }));
    execute(
        &db.path(),
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100002)
         INSERT INTO corpus (target, digest, bytes) SELECT 'naga', n, CAST(n AS BLOB) FROM numbers",
    );
    db.get(Store::prune);
    let oldest = |target| db.corpus(target, &json!(0))["inputs"][0].clone();
    assert_eq!(oldest("naga"), base64(b"3"));
    assert_eq!(oldest("spirt"), base64(b"old"));
}

#[test]
fn of_builds_that_are_long_gone_the_matrix_keeps_those_at_which_a_result_changed() {
    let db = Database::new();
    db.reduced_bug("a");
    for minor in [10, 2, 9, 3] {
        let passes = json!({ "original": ends_in("pass"), "reduced": ends_in("pass") });
        db.work(minor, "replay", json!({ "replayed": passes }));
    }
    execute(&db.path(), "UPDATE builds SET last_seen = 0");
    db.get(Store::prune);
    assert_eq!(
        column(&column(&db.bug(1)["builds"], "build"), "version"),
        json!(["1.10", "1.2", "1.1"])
    );
}
