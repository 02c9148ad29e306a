//! What people do to bugs, and undoing it.

use serde_json::{Value, json};
use spvtrip_store::{Error, Store};

use crate::database::{Database, Refusal, execute};
use crate::messages::{column, finding, shrunk};

/// Bugs 1, 2 and 3, with that many findings.
fn three_bugs() -> Database {
    let db = Database::new();
    db.report(
        1,
        &["a", "b", "b", "c", "c", "c"].map(|signature| finding(signature, 30)),
    );
    db
}

fn latest_event(db: &Database, bug: i64) -> i64 {
    db.bug(bug)["history"][0]["id"].as_i64().unwrap()
}

#[test]
fn a_report_needs_a_link_to_the_web_and_can_be_undone() {
    let db = three_bugs();
    db.mark(1, json!({ "state": "reported" }))
        .refuses("needs the link");
    db.mark(
        1,
        json!({ "state": "reported", "link": "javascript:alert(1)" }),
    )
    .refuses("https://");
    db.mark(
        1,
        json!({ "state": "reported", "link": "https://example.org/1", "note": "sent" }),
    )
    .unwrap();
    assert_eq!(
        db.bug(1)["history"][0]["text"],
        "Marked as reported at https://example.org/1: sent"
    );

    let undo = latest_event(&db, 1);
    let bug = db.undo(undo).unwrap();
    assert_eq!(
        (&bug["state"], &bug["link"]),
        (&json!("open"), &Value::Null)
    );
    db.undo(undo).refuses("cannot be undone");
}

#[test]
fn only_the_latest_change_of_state_can_be_undone() {
    let db = three_bugs();
    db.mark(1, json!({ "state": "ignored" })).unwrap();
    let earlier = latest_event(&db, 1);
    db.mark(1, json!({ "state": "fixed" })).unwrap();
    db.undo(earlier).refuses("cannot be undone");
    db.report(2, &[finding("a", 30)]);
    assert_eq!(
        column(&db.bug(1)["history"], "undoable"),
        json!([false, false, false, false])
    );
}

#[test]
fn a_merge_takes_later_findings_too_and_undoing_it_gives_them_back() {
    let db = three_bugs();
    db.merge(2, json!({ "into": 1 })).unwrap();
    db.report(1, &[finding("b", 30)]);
    assert_eq!(
        (db.bugs("id"), db.bugs("count")),
        (json!([1, 3]), json!([4, 3]))
    );
    assert_eq!(db.bug(2)["id"], 1);
    assert_eq!(column(&db.get(Store::bug_counts), "bugs"), json!([2]));

    db.undo(latest_event(&db, 1)).unwrap();
    assert_eq!(db.bugs("count"), json!([1, 3, 3]));
    assert_eq!(column(&db.get(Store::bug_counts), "bugs"), json!([3]));
}

#[test]
fn a_chain_of_merges_is_undone_in_any_order_and_cannot_close_into_a_ring() {
    let db = three_bugs();
    db.merge(3, json!({ "into": 2 })).unwrap();
    let first = latest_event(&db, 2);
    db.merge(2, json!({ "into": 1 })).unwrap();
    let second = latest_event(&db, 1);
    db.merge(1, json!({ "into": 3 })).refuses("one bug already");
    db.undo(first).unwrap();
    assert_eq!(
        (db.bugs("id"), db.bugs("count")),
        (json!([1, 3]), json!([3, 3]))
    );
    db.undo(second).unwrap();
    assert_eq!(db.bugs("count"), json!([1, 2, 3]));
}

#[test]
fn a_signature_splits_off_with_its_findings() {
    let db = three_bugs();
    db.merge(3, json!({ "into": 1 })).unwrap();
    let signatures = column(&db.bug(1)["signatures"], "id");
    let new = db.split(1, json!({ "signature": signatures[1] })).unwrap();
    assert_eq!(
        (&new["id"], db.bugs("count")),
        (&json!(3), json!([1, 2, 3]))
    );
    db.split(1, json!({ "signature": signatures[0] }))
        .refuses("the only one");
    db.undo(latest_event(&db, 1)).unwrap();
    assert_eq!(db.bugs("count"), json!([4, 2]));
}

#[test]
fn a_finding_splits_off_and_is_shrunk_on_its_own() {
    let db = three_bugs();
    let samples = column(&db.bug(3)["samples"], "id");
    db.split(3, json!({ "finding": samples[0] }))
        .refuses("split off the others");
    db.split(3, json!({ "finding": samples[1] })).unwrap();
    assert_eq!(db.bugs("count"), json!([1, 2, 2, 1]));
    assert_eq!(column(&db.bug(4)["tasks"], "kind"), json!(["shrink"]));
}

#[test]
fn any_sequence_of_triage_keeps_every_finding_in_exactly_one_bug() {
    let db = three_bugs();
    let mut random = fastrand::Rng::with_seed(3);
    let mut done = Vec::new();
    for _ in 0..150 {
        let (bug, other) = (random.i64(1..7), random.i64(1..7));
        let (action, event) = (random.u32(..5), random.i64(1..5 + 2 * done.len() as i64));
        let answer = match action {
            0 => db.merge(bug, json!({ "into": other })),
            1 => db.split(bug, json!({ "signature": other })),
            2 => db.split(bug, json!({ "finding": other })),
            _ => db.undo(event),
        };
        let step = (action, bug, other, event);
        assert!(
            !matches!(answer, Err(Error::Database(_))),
            "{done:?}, then {step:?}: {answer:?}"
        );
        if answer.is_ok() {
            done.push(step);
            let sum = |numbers: Value| {
                numbers
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter_map(Value::as_i64)
                    .sum::<i64>()
            };
            assert_eq!(sum(db.bugs("count")), 6, "{done:?}");
            assert_eq!(
                sum(column(&db.get(Store::bug_counts), "bugs")),
                db.bugs("id").as_array().unwrap().len() as i64
            );
        }
    }
    assert!(done.len() > 20, "{done:?}");
}

#[test]
fn merges_and_splits_stay_on_record_with_who_made_and_who_undid_them() {
    let db = three_bugs();
    db.merge(3, json!({ "into": 1 })).unwrap();
    db.split(1, json!({ "signature": 3 })).unwrap();
    db.work(1, "shrink", shrunk("b", 20, &[]));
    let history = db.bug(1)["history"].take();
    let mut events = history.as_array().unwrap().iter();
    let merge = events.find(|event| event["undoable"] == true).unwrap();
    db.undo(merge["id"].as_i64().unwrap()).unwrap();
    let sql = "SELECT concat_ws(' ', coalesce(person, 'spvtrip'), kind, signature, from_bug, to_bug, undone_by)
        FROM moves ORDER BY event";
    assert_eq!(
        execute(&db.path(), sql),
        [
            "ada merged 3 3 1",
            "ada split 3 1 3",
            "spvtrip merged 2 2 1 ada"
        ]
    );
}

#[test]
fn a_merge_keeps_the_link_the_notes_and_the_graver_verdict() {
    let (db, mut refusal) = (Database::new(), finding("a", 30));
    refusal["outcome"]["verdict"] = json!("rejects-valid");
    db.report(1, &[refusal, finding("b", 30)]);
    db.mark(
        2,
        json!({ "state": "reported", "link": "https://example.org/2", "note": "sent" }),
    )
    .unwrap();
    let bug = db.merge(2, json!({ "into": 1 })).unwrap();
    assert_eq!(
        [&bug["verdict"], &bug["state"], &bug["link"]],
        ["crash", "reported", "https://example.org/2"]
    );
    assert!(db.bug(1)["history"].to_string().contains("sent"));
}

#[test]
fn both_links_of_a_merge_are_shown() {
    let db = three_bugs();
    for bug in [1, 2] {
        db.mark(
            bug,
            json!({ "state": "reported", "link": format!("https://example.org/{bug}") }),
        )
        .unwrap();
    }
    db.merge(2, json!({ "into": 1 })).unwrap();
    assert_eq!(
        db.bug(1)["links"],
        json!([{ "bug": 2, "link": "https://example.org/2" }])
    );
}

#[test]
fn an_open_bug_does_not_vanish_into_a_closed_one() {
    for state in ["fixed", "ignored"] {
        let db = three_bugs();
        db.mark(1, json!({ "state": state })).unwrap();
        assert_eq!(db.merge(2, json!({ "into": 1 })).unwrap()["state"], "open");
    }
}

#[test]
fn a_signature_that_is_split_off_again_gets_its_number_link_and_state_back() {
    let db = three_bugs();
    db.mark(
        3,
        json!({ "state": "reported", "link": "https://example.org/3" }),
    )
    .unwrap();
    db.merge(3, json!({ "into": 2 })).unwrap();
    db.split(2, json!({ "signature": 3 })).unwrap();
    let bug = db.bug(3);
    assert_eq!(
        json!([bug["id"], bug["state"], bug["link"]]),
        json!([3, "reported", "https://example.org/3"])
    );
}

#[test]
fn undoing_a_split_leaves_out_the_bugs_that_were_merged_into_the_new_one() {
    let db = three_bugs();
    let samples = column(&db.bug(3)["samples"], "id");
    db.split(3, json!({ "finding": samples[1] })).unwrap();
    let split = latest_event(&db, 3);
    db.merge(2, json!({ "into": 4 })).unwrap();
    db.undo(split).unwrap();
    assert_eq!(
        (db.bugs("id"), db.bugs("count")),
        (json!([1, 2, 3]), json!([1, 2, 3]))
    );
}

#[test]
fn a_link_is_replaced_only_by_someone_who_has_seen_it_and_can_be_removed() {
    let db = three_bugs();
    db.mark(
        1,
        json!({ "state": "reported", "link": "https://example.org/new" }),
    )
    .unwrap();
    db.mark(
        1,
        json!({ "link": "https://example.org/old", "seen_link": "" }),
    )
    .refuses("https://example.org/new since");
    let bug = db.mark(1, json!({ "remove_link": true })).unwrap();
    assert_eq!(json!([bug["state"], bug["link"]]), json!(["open", null]));
}
