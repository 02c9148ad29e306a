//! Builds come and go, and bugs are fixed, declined and regress with them.

use serde_json::{Value, json};

use crate::database::Database;
use crate::messages::{column, crash, ends_in, fails, finding, input, shrunk};

fn replayed(original: Value, reduced: Value) -> Value {
    json!({ "replayed": { "original": original, "reduced": reduced } })
}

fn passes() -> Value {
    replayed(ends_in("pass"), ends_in("pass"))
}

fn with_bug() -> Database {
    let db = Database::new();
    db.reduced_bug("a");
    db
}

#[test]
fn a_bug_is_opened_fixed_and_regressed_by_its_builds() {
    let db = with_bug();
    let replay = db.work(2, "replay", passes());
    assert_eq!(
        replay["original"]["module"]["spv"],
        input(50)["module"]["spv"]
    );
    assert_eq!(
        replay["reduced"]["module"]["spv"],
        input(20)["module"]["spv"]
    );
    assert_eq!(db.bugs("state"), json!(["fixed"]));

    db.work(3, "replay", replayed(fails("a"), fails("a")));
    let bug = db.bug(1);
    assert_eq!(bug["state"], "regressed");
    assert_eq!(
        column(&bug["history"], "kind"),
        json!(["regressed", "fixed", "reduced", "opened"])
    );
    assert_eq!(
        column(&bug["builds"], "result"),
        json!(["fails", "passes", "fails"])
    );
}

#[test]
fn an_older_build_neither_reopens_nor_closes_a_bug() {
    let db = with_bug();
    db.work(0, "replay", passes());
    assert_eq!(db.bugs("state"), json!(["open"]));

    db.work(5, "replay", passes());
    assert_eq!(db.report(1, &[finding("a", 30)])["news"], json!([]));
    db.work(4, "replay", replayed(fails("a"), fails("a")));
    assert_eq!(
        (db.bugs("state"), db.bugs("count")),
        (json!(["fixed"]), json!([2]))
    );
}

#[test]
fn a_new_finding_on_the_fixed_build_reopens_the_bug_and_is_shrunk() {
    let db = with_bug();
    db.work(2, "replay", passes());
    assert_eq!(
        db.report(2, &[finding("a", 70)])["news"][0]["bug"]["state"],
        "regressed"
    );
    let shrink = db.work(2, "shrink", shrunk("a", 25, &[]));
    assert_eq!(shrink["input"]["module"]["spv"], input(70)["module"]["spv"]);
    assert_eq!(db.bugs("instructions"), json!([25]));
}

#[test]
fn a_bug_whose_original_still_fails_stays_open_and_is_shrunk_again() {
    let db = with_bug();
    db.work(2, "replay", replayed(fails("a"), ends_in("pass")));
    assert_eq!(db.bugs("state"), json!(["open"]));
    assert!(db.lease(1).is_null(), "only the new build can shrink it");
    db.work(2, "shrink", shrunk("a", 30, &[]));
    assert_eq!(db.bugs("instructions"), json!([30]));
}

#[test]
fn another_failure_of_the_original_is_filed_on_its_own() {
    let db = with_bug();
    let other = json!({ "runs": 3, "failures": 0, "outcome": crash("b") });
    db.work(2, "replay", replayed(other, ends_in("pass")));
    assert_eq!(db.bugs("state"), json!(["fixed", "open"]));
    assert_eq!(db.bug(2)["original"]["origin"], "replay of bug 1");
}

#[test]
fn a_clean_refusal_shows_as_now_declined() {
    let db = with_bug();
    db.work(
        2,
        "replay",
        replayed(ends_in("unsupported"), ends_in("unsupported")),
    );
    assert_eq!(db.bugs("state"), json!(["declined"]));

    db.work(3, "replay", passes());
    assert_eq!(db.bugs("state"), json!(["fixed"]));
}

#[test]
fn a_set_up_error_or_an_unjudged_input_changes_nothing() {
    let db = with_bug();
    let history = db.bug(1)["history"].clone();
    db.work(2, "replay", json!({ "failed": "tool: not found" }));
    db.work(
        3,
        "replay",
        replayed(ends_in("unjudged"), ends_in("unjudged")),
    );
    assert_eq!(
        (db.bugs("state"), &db.bug(1)["history"]),
        (json!(["open"]), &history)
    );
}

#[test]
fn an_ignored_bug_stays_ignored() {
    let db = with_bug();
    db.mark(1, json!({ "state": "ignored" })).unwrap();
    db.work(2, "replay", passes());
    assert_eq!(db.report(3, &[finding("a", 30)])["news"], json!([]));
    assert_eq!(db.bugs("state"), json!(["ignored"]));
}

#[test]
fn a_bug_marked_fixed_by_hand_is_reopened_by_newer_builds_only() {
    let db = with_bug();
    db.mark(1, json!({ "state": "fixed" })).unwrap();
    db.report(1, &[finding("a", 30)]);
    assert_eq!(db.bugs("state"), json!(["fixed"]));
    db.report(2, &[finding("a", 30)]);
    assert_eq!(db.bugs("state"), json!(["regressed"]));
}

#[test]
fn a_merged_bug_is_fixed_only_when_all_its_signatures_are() {
    let db = with_bug();
    db.reduced_bug("b");
    db.merge(2, json!({ "into": 1 })).unwrap();
    db.work(2, "replay", passes());
    assert_eq!(db.bugs("state"), json!(["open"]));
    db.work(2, "replay", passes());
    assert_eq!(db.bugs("state"), json!(["fixed"]));
}

#[test]
fn a_flaky_bug_shows_k_of_n_and_is_replayed_more_often() {
    let db = Database::new();
    db.report(1, &[finding("a", 50)]);
    let mut result = shrunk("a", 20, &[]);
    result["shrunk"]["trial"] = json!({ "runs": 10, "failures": 4, "outcome": crash("a") });
    db.work(1, "shrink", result);
    assert_eq!(db.bugs("flaky"), json!([{ "failures": 4, "runs": 10 }]));
    assert_eq!(db.lease(2)["task"]["replay"]["runs"], 20);
}

#[test]
fn failing_to_reproduce_on_another_build_is_not_flakiness() {
    let db = Database::new();
    db.report(1, &[finding("a", 50)]);
    db.work(2, "shrink", json!({ "not-reproduced": ends_in("pass") }));
    assert_eq!(db.bugs("flaky"), json!([null]));
    db.work(1, "shrink", json!({ "not-reproduced": ends_in("pass") }));
    assert_eq!(db.bugs("flaky"), json!([{ "failures": 0, "runs": 3 }]));
}

#[test]
fn a_merged_bug_that_comes_back_under_both_signatures_at_once_regresses_once() {
    let db = with_bug();
    db.reduced_bug("b");
    db.merge(2, json!({ "into": 1 })).unwrap();
    db.mark(1, json!({ "state": "fixed" })).unwrap();
    let receipt = db.report(2, &[finding("a", 30), finding("b", 30)]);
    assert_eq!(column(&column(&receipt["news"], "bug"), "id"), json!([1]));
    assert_eq!(db.bug(1)["history"][1]["kind"], "triaged");
}

#[test]
fn a_bug_that_still_fails_reopens_the_fixed_one_that_it_is_merged_into() {
    let db = with_bug();
    db.work(2, "replay", passes());
    db.report(1, &[finding("old", 30)]);
    db.report(2, &[finding("new", 30)]);
    assert_eq!(db.merge(2, json!({ "into": 1 })).unwrap()["state"], "open");
    db.mark(1, json!({ "state": "fixed" })).unwrap();
    assert_eq!(
        db.merge(3, json!({ "into": 1 })).unwrap()["state"],
        "regressed"
    );
}
