//! Findings are counted once each, and become one bug for each fault.

use serde_json::json;

use crate::messages::{batch, build, column, ends_in, finding, input, shrunk};
use crate::service::Service;

#[test]
fn equal_signatures_are_one_bug_and_only_the_first_is_news() {
    let service = Service::start();
    let first = service.report(1, &[finding("a", 30), finding("a", 40), finding("b", 30)]);
    assert_eq!(
        column(&column(&first["news"], "bug"), "title"),
        json!(["it died of a", "it died of b"])
    );
    assert_eq!(service.report(1, &[finding("a", 50)])["news"], json!([]));
    assert_eq!(service.bugs("count"), json!([3, 1]));
    assert_eq!(service.bugs("instructions"), json!([null, null]));
    assert_eq!(
        column(&service.get("/sightings?run=night")["bugs"], "count"),
        json!([3, 1])
    );
}

#[test]
fn batches_count_once_however_often_and_in_whatever_order_they_arrive() {
    let mut service = Service::start();
    let mut sequences: Vec<u32> = (0..20).chain(0..20).collect();
    fastrand::Rng::with_seed(7).shuffle(&mut sequences);
    let mut duplicates = 0;
    for (index, sequence) in sequences.into_iter().enumerate() {
        if index == 20 {
            service.restart(&[]);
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
            u32::from(service.post("/batches", batch("w", sequence, tally))["duplicate"] == true);
    }
    assert_eq!(duplicates, 20);
    assert_eq!(service.bugs("count"), json!([101]));
    assert_eq!(column(&service.get("/workers"), "executions"), json!([200]));
    assert_eq!(
        service.get("/overview")["subjects"][0]["verdicts"],
        json!({ "pass": 200 })
    );
}

#[test]
fn the_sample_is_bounded_and_keeps_the_original_and_the_smallest() {
    let service = Service::start();
    let sizes = [90].into_iter().chain((20..60).rev()).chain(60..80);
    service.report(1, &sizes.map(|size| finding("a", size)).collect::<Vec<_>>());
    let bug = service.bug(1);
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
    let service = Service::start();
    service.report(1, &[finding("a", 30)]);
    let first = service.get("/signatures");
    assert_eq!(column(&first["signatures"], "wants_inputs"), json!([true]));
    let since = format!("/signatures?since={}", first["cursor"]);
    assert_eq!(service.get(&since)["signatures"], json!([]));

    service.report(1, &vec![finding("a", 30); 4]);
    service.work(1, "shrink", shrunk("a", 20, &["switch", "loop"]));
    let known = &service.get(&since)["signatures"];
    assert_eq!(
        (column(known, "wants_inputs"), column(known, "trigger")),
        (json!([false]), json!([["loop", "switch"]]))
    );
}

#[test]
fn two_bugs_behind_one_signal_come_apart() {
    let service = Service::start();
    service.report(1, &vec![finding("SIGSEGV", 50); 5]);
    assert_eq!(service.bugs("count"), json!([1]));
    assert_eq!(service.bug(1)["signatures"][0]["unplaced"], 4);

    let first = service.lease(1);
    assert!(
        service.lease(1).is_null(),
        "placing must wait for the first bug's trigger"
    );
    service.post(
        &format!("/leases/{}/result", first["id"]),
        shrunk("SIGSEGV", 20, &["switch"]),
    );

    let second = service.work(1, "shrink", shrunk("SIGSEGV", 22, &["images"]));
    assert_eq!(column(&second["suspects"], "trigger"), json!([["switch"]]));
    service.work(
        1,
        "shrink",
        json!({ "placed": second["suspects"][0]["id"] }),
    );
    let fourth = service.work(1, "shrink", shrunk("SIGSEGV", 19, &["images"]));
    assert_eq!(
        column(&fourth["suspects"], "trigger"),
        json!([["switch"], ["images"]])
    );
    service.work(1, "shrink", json!({ "not-reproduced": ends_in("pass") }));

    assert!(service.lease(1).is_null());
    assert_eq!(
        (service.bugs("count"), service.bugs("instructions")),
        (json!([2, 2]), json!([20, 19]))
    );
    assert_eq!(service.bug(2)["title"], "with images: it died of SIGSEGV");
    assert_eq!(service.bug(2)["signatures"][0]["unplaced"], 1);
    let run = service.get("/sightings?run=night");
    assert_eq!(
        (column(&run["bugs"], "new"), column(&run["bugs"], "count")),
        (json!([true, true]), json!([2, 2]))
    );
}

#[test]
fn a_flood_of_provisional_findings_is_counted_but_queues_few_tasks() {
    let service = Service::start();
    service.report(1, &vec![finding("SIGSEGV", 50); 200]);
    assert_eq!(
        service.get("/tasks")["queued"].as_array().unwrap().len(),
        17
    );
    assert_eq!(service.bug(1)["signatures"][0]["unplaced"], 199);
}

#[test]
fn a_bug_that_reduces_to_another_joins_it() {
    let service = Service::start();
    service.reduced_bug("assertion");
    service.report(1, &[finding("SIGABRT", 60)]);
    service.work(1, "shrink", shrunk("assertion", 18, &[]));
    assert_eq!(
        (service.bugs("count"), service.bugs("instructions")),
        (json!([2]), json!([18]))
    );
    assert_eq!(service.bug(2)["id"], 1);
}

#[test]
fn a_signature_that_shrinking_reveals_belongs_to_the_same_bug() {
    let service = Service::start();
    service.report(1, &[finding("one face", 60)]);
    service.work(1, "shrink", shrunk("another face", 18, &[]));
    service.report(1, &[finding("another face", 30), finding("one face", 30)]);
    assert_eq!(
        (service.bugs("count"), service.bugs("title")),
        (json!([3]), json!(["it died of another face"]))
    );
}

#[test]
fn recomputing_signatures_keeps_numbers_and_joins_what_has_become_equal() {
    let service = Service::start();
    let with_log = |signature, line: u32| {
        let mut finding = finding(signature, 30);
        finding["outcome"]["step"] = json!("read");
        finding["outcome"]["log"] = json!(format!(
            "thread 'main' panicked at src/read.rs:{line}:5:\nno such block\n"
        ));
        finding
    };
    service.report(
        1,
        &[
            with_log("old 1", 10),
            with_log("old 2", 99),
            finding("old 3", 30),
        ],
    );
    assert_eq!(
        service.command(&["triage", "recompute"]).stdout,
        b"signatures changed: 3\n"
    );
    assert_eq!(
        (service.bugs("id"), service.bugs("count")),
        (json!([1, 3]), json!([2, 1]))
    );
    assert_eq!(
        service.command(&["triage", "recompute"]).stdout,
        b"signatures changed: 0\n"
    );

    let signature = service.bug(1)["signatures"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(signature.contains("no such block"), "{signature}");
    assert_eq!(
        service.report(1, &[finding(&signature, 30)])["news"],
        json!([])
    );
}
