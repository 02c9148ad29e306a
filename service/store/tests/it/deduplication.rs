//! Findings are counted once each, and become one bug for each fault.

use serde_json::json;
use spvtrip_store::{Paging, Policy, Store};
use spvtrip_verdict::VerdictKind;
use strum::VariantArray;

use crate::database::{Database, parse};
use crate::messages::{batch, build, column, ends_in, finding, input, shrunk};

#[test]
fn equal_signatures_are_one_bug_and_only_the_first_is_news() {
    let db = Database::new();
    let first = db.report(1, &[finding("a", 30), finding("a", 40), finding("b", 30)]);
    assert_eq!(
        column(&column(&first["news"], "bug"), "title"),
        json!(["it died of a", "it died of b"])
    );
    assert_eq!(db.report(1, &[finding("a", 50)])["news"], json!([]));
    assert_eq!(db.bugs("count"), json!([3, 1]));
    assert_eq!(db.bugs("instructions"), json!([null, null]));
    assert_eq!(column(&db.sightings()["bugs"], "count"), json!([3, 1]));
}

#[test]
fn batches_count_once_however_often_and_in_whatever_order_they_arrive() {
    let mut db = Database::new();
    let mut sequences: Vec<u32> = (0..20).chain(0..20).collect();
    fastrand::Rng::with_seed(7).shuffle(&mut sequences);
    let mut duplicates = 0;
    for (index, sequence) in sequences.into_iter().enumerate() {
        if index == 20 {
            db.reopen(Policy::default());
        }
        // Only batch 11 has the module, so repeats arrive before their bug exists.
        let findings = if sequence == 11 {
            vec![finding("a", 30)]
        } else {
            vec![]
        };
        let repeats = [json!({ "signature": "a", "count": 5 })];
        let tally = json!({ "build": build(1), "verdicts": { "pass": 10 }, "findings": findings, "repeats": repeats });
        duplicates +=
            u32::from(db.send(&batch("w", sequence, tally)).unwrap()["duplicate"] == true);
    }
    assert_eq!(duplicates, 20);
    assert_eq!(db.bugs("count"), json!([101]));
    assert_eq!(
        column(
            &db.get(async |store| store.workers(Paging::default()).await),
            "executions"
        ),
        json!([200])
    );
    assert_eq!(
        db.overview(json!({}))["subjects"][0]["verdicts"],
        json!({ "pass": 200 })
    );
}

#[test]
fn the_sample_is_bounded_and_keeps_the_original_and_the_smallest() {
    let db = Database::new();
    let sizes = [90].into_iter().chain((20..60).rev()).chain(60..80);
    db.report(1, &sizes.map(|size| finding("a", size)).collect::<Vec<_>>());
    let bug = db.bug(1);
    assert_eq!(bug["count"], 61);
    assert_eq!(
        column(&bug["samples"], "instructions"),
        json!([20, 21, 22, 23, 90])
    );
    assert_eq!(
        bug["original"]["input"]["module"]["spv"],
        input(90)["module"]["spv"]
    );
}

#[test]
fn workers_hear_of_each_change_to_a_signature_once() {
    let db = Database::new();
    db.report(1, &[finding("a", 30)]);
    let first = db.get(async |store| store.known(0).await);
    assert_eq!(column(&first["signatures"], "wants_inputs"), json!([true]));
    let since = async |store: &Store| store.known(parse(&first["cursor"])).await;
    assert_eq!(db.get(since)["signatures"], json!([]));

    db.report(1, &vec![finding("a", 30); 4]);
    db.work(1, "shrink", shrunk("a", 20, &["switch", "loop"]));
    let known = &db.get(since)["signatures"];
    assert_eq!(
        (column(known, "wants_inputs"), column(known, "trigger")),
        (json!([false]), json!([["loop", "switch"]]))
    );
}

#[test]
fn two_bugs_behind_one_signal_come_apart() {
    let db = Database::new();
    db.report(1, &vec![finding("SIGSEGV", 50); 5]);
    assert_eq!(db.bugs("count"), json!([1]));
    assert_eq!(db.bug(1)["signatures"][0]["unplaced"], 4);

    let first = db.lease(1);
    assert!(
        db.lease(1).is_null(),
        "placing must wait for the first bug's trigger"
    );
    db.finish(&first, shrunk("SIGSEGV", 20, &["switch"]))
        .unwrap();

    let second = db.work(1, "shrink", shrunk("SIGSEGV", 22, &["images"]));
    assert_eq!(column(&second["suspects"], "trigger"), json!([["switch"]]));
    db.work(
        1,
        "shrink",
        json!({ "placed": second["suspects"][0]["id"] }),
    );
    let fourth = db.work(1, "shrink", shrunk("SIGSEGV", 19, &["images"]));
    assert_eq!(
        column(&fourth["suspects"], "trigger"),
        json!([["switch"], ["images"]])
    );
    db.work(1, "shrink", json!({ "not-reproduced": ends_in("pass") }));

    assert!(db.lease(1).is_null());
    assert_eq!(
        (db.bugs("count"), db.bugs("instructions")),
        (json!([2, 2]), json!([20, 19]))
    );
    assert_eq!(db.bug(2)["title"], "with images: it died of SIGSEGV");
    assert_eq!(db.bug(2)["signatures"][0]["unplaced"], 1);
    let run = db.sightings();
    assert_eq!(
        (column(&run["bugs"], "new"), column(&run["bugs"], "count")),
        (json!([true, true]), json!([2, 2]))
    );
}

#[test]
fn a_bug_that_reduces_to_another_joins_it() {
    let db = Database::new();
    db.reduced_bug("assertion");
    db.report(1, &[finding("SIGABRT", 60)]);
    db.work(1, "shrink", shrunk("assertion", 18, &[]));
    assert_eq!(
        (db.bugs("count"), db.bugs("instructions")),
        (json!([2]), json!([18]))
    );
    assert_eq!(db.bug(2)["id"], 1);
}

#[test]
fn a_signature_that_shrinking_reveals_belongs_to_the_same_bug() {
    let db = Database::new();
    db.report(1, &[finding("one face", 60)]);
    db.work(1, "shrink", shrunk("another face", 18, &[]));
    db.report(1, &[finding("another face", 30), finding("one face", 30)]);
    assert_eq!(
        (db.bugs("count"), db.bugs("title")),
        (json!([3]), json!(["it died of another face"]))
    );
}

#[test]
fn recomputing_signatures_keeps_numbers_and_joins_what_has_become_equal() {
    let db = Database::new();
    let with_log = |signature, line: u32| {
        let mut finding = finding(signature, 30);
        finding["outcome"]["step"] = json!("read");
        finding["outcome"]["log"] = json!(format!(
            "thread 'main' panicked at src/read.rs:{line}:5:\nno such block\n"
        ));
        finding
    };
    db.report(
        1,
        &[
            with_log("old 1", 10),
            with_log("old 2", 99),
            finding("old 3", 30),
        ],
    );
    assert_eq!(db.get(Store::recompute), 3);
    assert_eq!(
        (db.bugs("id"), db.bugs("count")),
        (json!([1, 3]), json!([2, 1]))
    );
    assert_eq!(db.get(Store::recompute), 0);

    let signature = db.bug(1)["signatures"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(signature.contains("no such block"), "{signature}");
    assert_eq!(db.report(1, &[finding(&signature, 30)])["news"], json!([]));
}

#[test]
fn every_kind_of_finding_has_its_rank_and_a_lost_hint_comes_before_refusals_only() {
    let db = Database::new();
    let kinds = VerdictKind::VARIANTS
        .iter()
        .filter(|kind| kind.is_finding());
    let mut outcomes: Vec<_> = kinds.map(|kind| (kind.to_string(), false)).collect();
    outcomes.insert(outcomes.len() - 1, ("changed".into(), true));
    for (index, (verdict, minor)) in outcomes.iter().enumerate() {
        let mut finding = finding(&index.to_string(), 30);
        finding["outcome"]["verdict"] = json!(verdict);
        finding["outcome"]["minor"] = json!(minor);
        db.report(1, &[finding]);
    }
    let listed = db.get(async |store| Ok(store.bugs(&Default::default()).await?.bugs));
    assert_eq!(column(&listed, "id"), db.bugs("id"));
}

#[test]
fn recomputing_goes_by_the_notes_and_finds_them_in_the_log_only_where_there_are_none() {
    let db = Database::new();
    let noted = |signature, notes| {
        let mut finding = finding(signature, 30);
        finding["outcome"]["log"] = json!("[spvtrip] ended: SIGILL\n");
        finding["outcome"]["notes"] = notes;
        finding
    };
    let ending = json!({ "ending": { "signal": 11 } });
    db.report(
        1,
        &[
            noted("a", json!(null)),
            noted("b", ending),
            noted("c", json!({})),
        ],
    );
    db.get(Store::recompute);
    let texts = [1, 2, 3].map(|bug| db.bug(bug)["signatures"][0]["text"].take());
    assert_eq!(
        texts,
        ["SIGILL", "SIGSEGV", "deadly signal"].map(|cause| format!("tool: : crash: {cause}"))
    );
}
