//! A clean refusal is a gap while the subject has never accepted what it refuses.

use serde_json::{Value, json};
use spvtrip_store::Store;

use crate::database::Database;
use crate::messages::{batch, build, column, diagnosed, finding};

fn count(db: &Database, support: Value) {
    let tally = json!({ "build": build(1), "support": support });
    db.send(&batch(&fastrand::u64(..).to_string(), 0, tally))
        .unwrap();
}

fn announced(db: &Database) -> Value {
    db.get(async |store| Ok(store.next_announcement().await?.map(|it| it.bug.id)))
}

/// Bug 1 is a refusal of `OpKill`, in a subject that accepts `OpLoad`.
fn with_refusal(has_cure: bool) -> Database {
    let (db, mut found, mut result) = (Database::new(), finding("no", 50), diagnosed("no", "kill"));
    found["outcome"]["verdict"] = json!("rejects-valid");
    result["shrunk"]["trial"]["outcome"]["verdict"] = json!("rejects-valid");
    result["shrunk"]["diagnosis"]["refused"] = json!(["OpKill", "OpLoad"]);
    if !has_cure {
        (
            result["shrunk"]["trigger"],
            result["shrunk"]["diagnosis"]["cures"],
        ) = (json!([]), json!([]));
    }
    db.report(1, &[found]);
    assert_eq!(announced(&db), Value::Null);
    db.work(1, "shrink", result);
    count(
        &db,
        json!({ "OpLoad": { "accepted": 20, "refused": 9 }, "OpKill": { "accepted": 0, "refused": 2 } }),
    );
    db
}

#[test]
fn a_refusal_is_a_gap_on_enough_evidence_and_a_bug_once_the_construct_is_accepted() {
    let db = with_refusal(true);
    assert_eq!(db.bugs("gap"), json!([false]));

    count(&db, json!({ "OpKill": { "accepted": 0, "refused": 1 } }));
    assert_eq!(
        (db.bugs("gap"), announced(&db)),
        (json!([true]), Value::Null)
    );
    assert_eq!(db.list(json!({ "gap": false })), json!([[], 0]));
    let support = &db.get(Store::support)[0];
    assert_eq!(column(&support["gaps"], "construct"), json!(["OpKill"]));
    assert_eq!(support["accepted"], json!(["OpLoad"]));

    count(&db, json!({ "OpKill": { "accepted": 1, "refused": 0 } }));
    assert_eq!((db.bugs("gap"), announced(&db)), (json!([false]), json!(1)));
}

#[test]
fn a_gap_s_message_on_a_module_without_what_it_lacks_is_a_bug() {
    let db = with_refusal(false);
    count(&db, json!({ "OpKill": { "accepted": 0, "refused": 9 } }));
    let mut other = finding("no", 60);
    other["resembles"] = json!({ "trigger": [], "percent": 0 });
    db.report(1, &[other]);
    let task = db.work(1, "shrink", crate::messages::shrunk("no", 20, &[]));
    assert_eq!(
        task["suspects"][0]["trigger"],
        json!(["cure lacks: OpKill"])
    );
    assert_eq!(db.bugs("gap"), json!([true, false]));
}

#[test]
fn a_gap_that_shares_its_cause_with_a_crash_is_a_bug() {
    let db = with_refusal(true);
    count(&db, json!({ "OpKill": { "accepted": 0, "refused": 9 } }));
    db.report(1, &[finding("boom", 50)]);
    db.work(1, "shrink", diagnosed("boom", "kill"));
    assert_eq!(
        (db.bugs("verdict"), db.bugs("gap")),
        (json!(["crash"]), json!([false]))
    );
}
