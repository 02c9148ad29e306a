//! Triage of many bugs at once, and the search that selects them.

use serde_json::json;

use crate::database::{Database, Refusal};
use crate::messages::finding;

/// Bugs 1 to 12. The even ones have "even" in their titles.
fn twelve_bugs() -> Database {
    let db = Database::new();
    for number in 1..=12 {
        let word = if number % 2 == 0 { "even" } else { "odd" };
        db.report(1, &[finding(&format!("{word} {}", "x".repeat(number)), 30)]);
    }
    db
}

#[test]
fn all_that_match_are_marked_with_one_note_and_one_undo() {
    let db = twelve_bugs();
    let change = json!({ "state": "ignored", "note": "not ours" });
    let done = db.triage(json!({ "mark": { "select": { "matching": { "q": "even", "per_page": 2 } }, "change": change } })).unwrap();
    assert_eq!(done["text"], "Marked 6 bugs as ignored");
    assert_eq!(
        db.list(json!({ "q": "not ours", "state": "ignored" })),
        json!([[12, 10, 8, 6, 4, 2], 6])
    );

    db.mark(2, json!({ "state": "fixed" })).unwrap();
    let undone = db.triage(json!({ "undo-action": done["id"] })).unwrap();
    assert!(
        undone["text"]
            .as_str()
            .unwrap()
            .ends_with("but for the 1 that changed again since")
    );
    assert_eq!(db.list(json!({ "state": "open" }))[1], 11);
    db.triage(json!({ "undo-action": done["id"] }))
        .refuses("has been undone");
}

#[test]
fn many_are_merged_and_come_back_as_they_were() {
    let db = twelve_bugs();
    db.mark(3, json!({ "state": "ignored" })).unwrap();
    db.mark(
        7,
        json!({ "state": "reported", "link": "https://example.org/7" }),
    )
    .unwrap();
    let before = (db.bugs("id"), db.bugs("state"), db.bugs("link"));
    let done = db
        .triage(json!({ "merge": { "select": { "bugs": [7, 3, 5] } } }))
        .unwrap();
    assert_eq!(
        done["text"],
        "Merged 2 bugs into #3, which was ignored and is now reported"
    );
    db.triage(json!({ "undo-action": done["id"] })).unwrap();
    assert_eq!((db.bugs("id"), db.bugs("state"), db.bugs("link")), before);
}

#[test]
fn an_action_that_fails_for_one_bug_changes_none() {
    let db = twelve_bugs();
    db.mark(1, json!({ "link": "https://example.org/1" }))
        .unwrap();
    let reported =
        json!({ "mark": { "select": { "bugs": [1, 2] }, "change": { "state": "reported" } } });
    db.triage(reported).refuses("needs the link");
    assert_eq!(db.list(json!({ "state": "open" }))[1], 12);
}

#[test]
fn a_search_finds_numbers_links_and_notes_also_of_merged_bugs() {
    let db = twelve_bugs();
    db.mark(
        11,
        json!({ "link": "https://example.org/issues/4711", "note": "Ask the driver team" }),
    )
    .unwrap();
    db.merge(11, json!({ "into": 4 })).unwrap();
    for (search, found) in [
        ("#1", 1),
        ("#11", 4),
        ("issues/4711", 4),
        ("DRIVER team", 4),
    ] {
        assert_eq!(
            db.list(json!({ "q": search })),
            json!([[found], 1]),
            "{search}"
        );
    }
}
