//! Which findings of a provisional signature wait to be placed, and in what order.

use serde_json::{Value, json};

use crate::database::Database;
use crate::messages::{batch, build, ends_in, finding, input, shrunk};

fn generated(percent: u8, instructions: usize) -> Value {
    let mut finding = finding("SIGSEGV", instructions);
    finding["resembles"] = json!({ "trigger": ["switch"], "percent": percent });
    finding
}

fn with_bug() -> Database {
    let db = Database::new();
    db.reduced_bug("SIGSEGV");
    db
}

/// Places every finding that waits in the first bug, and gives their modules.
fn place_all(db: &Database) -> Vec<Value> {
    let leases = std::iter::repeat_with(|| db.lease(1)).take_while(Value::is_object);
    let place = |mut lease: Value| {
        db.finish(
            &lease,
            json!({ "placed": lease["task"]["shrink"]["suspects"][0]["id"] }),
        )
        .unwrap();
        lease["task"]["shrink"]["input"]["module"]["spv"].take()
    };
    leases.map(place).collect()
}

#[test]
fn a_flood_queues_few_tasks_hides_no_unlike_finding_and_is_all_counted() {
    let db = with_bug();
    db.report(1, &vec![generated(100, 50); 200]);
    db.report(
        1,
        &[generated(60, 41), generated(0, 40), finding("SIGSEGV", 39)],
    );
    let placed = place_all(&db);
    assert_eq!(
        placed[..3],
        [39, 40, 41].map(|size| input(size)["module"]["spv"].take())
    );
    assert_eq!(placed.len(), 65);
    let signature = &db.bug(1)["signatures"][0];
    assert_eq!(
        [
            &signature["count"],
            &signature["alike"],
            &signature["unplaced"]
        ],
        [204, 138, 0]
    );
}

#[test]
fn no_finding_of_a_user_s_own_is_passed_over() {
    let db = with_bug();
    db.report(1, &vec![finding("SIGSEGV", 50); 100]);
    assert_eq!(place_all(&db).len(), 100);
}

#[test]
fn a_cure_shows_that_a_build_has_the_bug_and_a_likeness_does_not() {
    for (cured, state) in [(true, "open"), (false, "fixed")] {
        let db = with_bug();
        let repeat =
            json!({ "signature": "SIGSEGV", "count": 9, "trigger": ["switch"], "cured": cured });
        db.send(&batch(
            "w",
            0,
            json!({ "build": build(2), "repeats": [repeat] }),
        ))
        .unwrap();
        db.work(
            2,
            "replay",
            json!({ "replayed": { "original": ends_in("pass"), "reduced": ends_in("pass") } }),
        );
        assert_eq!(
            (db.bugs("count"), db.bugs("state")),
            (json!([10]), json!([state]))
        );
        // What looks like a closed bug may be its return, so workers must not just count it.
        assert_eq!(
            db.get(async |store| store.known(0).await)["signatures"][0]["suspect"],
            cured
        );
    }
}

#[test]
fn a_worker_that_has_placed_enough_still_takes_the_user_s_own() {
    let db = with_bug();
    db.report(1, &[generated(0, 40), finding("SIGSEGV", 39)]);
    let offer = || {
        db.offer(json!({ "worker": "w", "builds": [build(1)], "no_placing": ["tool"] }))
            .unwrap()
    };
    db.finish(&offer(), shrunk("SIGSEGV", 20, &["images"]))
        .unwrap();
    assert!(offer().is_null() && db.lease(1).is_object());
}
