//! A subject that goes back to an earlier build, and a machine that only lags behind.

use serde_json::{Value, json};

use crate::database::Database;
use crate::messages::{batch, build, ends_in, fails};

/// A worker on `host` that does the replays of its build, which either has bug 1 or not.
fn work(db: &Database, id: &str, host: &str, build: &Value, has_bug: bool) {
    let mut hello = batch(id, 0, json!({ "build": build }));
    (hello["worker"]["host"], hello["worker"]["run"]) = (host.into(), id.into());
    db.send(&hello).unwrap();
    let offer = || {
        db.offer(json!({ "worker": id, "id": id, "builds": [build] }))
            .unwrap()
    };
    for lease in std::iter::repeat_with(offer).take_while(Value::is_object) {
        let trial = if has_bug { fails("a") } else { ends_in("pass") };
        db.finish(
            &lease,
            json!({ "replayed": { "original": trial, "reduced": trial } }),
        )
        .unwrap();
    }
}

fn end(db: &Database, id: &str) {
    let mut last = batch(id, 1, json!(null));
    (last["tallies"], last["ending"]) = (json!([]), "finished".into());
    db.send(&last).unwrap();
}

fn built(minor: u32, date: &str) -> Value {
    let mut build = build(minor);
    build["built"] = format!("{date}T00:00:00Z").into();
    build
}

/// Bug 1 is in 1.1, and is fixed in 1.5, which the worker `fixed` on the host `a` still has.
fn with_fix() -> Database {
    let db = Database::new();
    db.reduced_bug("a");
    work(&db, "fixed", "a", &built(5, "2026-02-01"), false);
    db
}

#[test]
fn an_old_copy_reopens_nothing_while_the_fix_is_in_use_or_if_it_never_changed() {
    let db = with_fix();
    work(&db, "copy", "b", &built(1, "2026-03-01"), true);
    end(&db, "fixed");
    work(&db, "lagging", "c", &build(1), true);
    assert_eq!(db.bugs("state"), json!(["fixed"]));
}

#[test]
fn a_revert_reopens_the_bug_for_its_run_and_a_fix_on_top_of_it_closes_it() {
    for (host, build) in [("a", build(1)), ("b", built(1, "2026-03-01"))] {
        let db = with_fix();
        end(&db, "fixed");
        work(&db, "reverted", host, &build, true);
        assert_eq!(db.bugs("state"), json!(["regressed"]));
        assert_eq!(
            db.get(async |store| store.sightings("reverted", None).await)["bugs"][0]["new"],
            true
        );
        work(&db, "patched", "d", &built(2, "2026-04-01"), false);
        assert_eq!(db.bugs("state"), json!(["fixed"]));
    }
}

#[test]
fn a_late_batch_from_the_old_build_is_no_revert() {
    let db = with_fix();
    db.send(&batch(
        "fixed",
        1,
        json!({ "build": build(1), "verdicts": { "pass": 1 } }),
    ))
    .unwrap();
    assert!(db.lease(5).is_null() && db.tasks()["queued"][0].is_null());
}
