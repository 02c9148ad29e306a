//! Builds come and go, and bugs are fixed, declined and regress with them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::messages::{column, crash, ends_in, fails, finding, input, shrunk};
use crate::service::Service;

fn replayed(original: Value, reduced: Value) -> Value {
    json!({ "replayed": { "original": original, "reduced": reduced } })
}

fn passes() -> Value {
    replayed(ends_in("pass"), ends_in("pass"))
}

fn with_bug() -> Service {
    let service = Service::start();
    service.reduced_bug("a");
    service
}

#[test]
fn a_bug_is_opened_fixed_and_regressed_by_its_builds() {
    let service = with_bug();
    let replay = service.work(2, "replay", passes());
    assert_eq!(
        replay["original"]["module"]["spv"],
        input(50)["module"]["spv"]
    );
    assert_eq!(
        replay["reduced"]["module"]["spv"],
        input(20)["module"]["spv"]
    );
    assert_eq!(service.bugs("state"), json!(["fixed"]));

    service.work(3, "replay", replayed(fails("a"), fails("a")));
    let bug = service.bug(1);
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
    let service = with_bug();
    service.work(0, "replay", passes());
    assert_eq!(service.bugs("state"), json!(["open"]));

    service.work(5, "replay", passes());
    assert_eq!(service.report(1, &[finding("a", 30)])["news"], json!([]));
    service.work(4, "replay", replayed(fails("a"), fails("a")));
    assert_eq!(
        (service.bugs("state"), service.bugs("count")),
        (json!(["fixed"]), json!([2]))
    );
}

#[test]
fn a_new_finding_on_the_fixed_build_reopens_the_bug_and_is_shrunk() {
    let service = with_bug();
    service.work(2, "replay", passes());
    assert_eq!(
        service.report(2, &[finding("a", 70)])["news"][0]["bug"]["state"],
        "regressed"
    );
    let shrink = service.work(2, "shrink", shrunk("a", 25, &[]));
    assert_eq!(shrink["input"]["module"]["spv"], input(70)["module"]["spv"]);
    assert_eq!(service.bugs("instructions"), json!([25]));
}

#[test]
fn a_bug_whose_original_still_fails_stays_open_and_is_shrunk_again() {
    let service = with_bug();
    service.work(2, "replay", replayed(fails("a"), ends_in("pass")));
    assert_eq!(service.bugs("state"), json!(["open"]));
    assert!(
        service.lease(1).is_null(),
        "only the new build can shrink it"
    );
    service.work(2, "shrink", shrunk("a", 30, &[]));
    assert_eq!(service.bugs("instructions"), json!([30]));
}

#[test]
fn another_failure_of_the_original_is_filed_on_its_own() {
    let service = with_bug();
    let other = json!({ "runs": 3, "failures": 0, "outcome": crash("b") });
    service.work(2, "replay", replayed(other, ends_in("pass")));
    assert_eq!(service.bugs("state"), json!(["fixed", "open"]));
    assert_eq!(service.bug(2)["original"]["origin"], "replay of bug 1");
}

#[test]
fn a_clean_refusal_shows_as_now_declined() {
    let service = with_bug();
    service.work(
        2,
        "replay",
        replayed(ends_in("unsupported"), ends_in("unsupported")),
    );
    assert_eq!(service.bugs("state"), json!(["declined"]));
    assert!(service.fetch("/bugs/1").text().contains("now declined"));
    service.work(3, "replay", passes());
    assert_eq!(service.bugs("state"), json!(["fixed"]));
}

#[test]
fn a_set_up_error_or_an_unjudged_input_changes_nothing() {
    let service = with_bug();
    let history = service.bug(1)["history"].clone();
    service.work(2, "replay", json!({ "failed": "tool: not found" }));
    service.work(
        3,
        "replay",
        replayed(ends_in("unjudged"), ends_in("unjudged")),
    );
    assert_eq!(
        (service.bugs("state"), &service.bug(1)["history"]),
        (json!(["open"]), &history)
    );
}

#[test]
fn an_ignored_bug_stays_ignored() {
    let service = with_bug();
    service.post("/bugs/1/state", json!({ "state": "ignored" }));
    service.work(2, "replay", passes());
    assert_eq!(service.report(3, &[finding("a", 30)])["news"], json!([]));
    assert_eq!(service.bugs("state"), json!(["ignored"]));
}

#[test]
fn a_bug_marked_fixed_by_hand_is_reopened_by_newer_builds_only() {
    let service = with_bug();
    service.post("/bugs/1/state", json!({ "state": "fixed" }));
    service.report(1, &[finding("a", 30)]);
    assert_eq!(service.bugs("state"), json!(["fixed"]));
    service.report(2, &[finding("a", 30)]);
    assert_eq!(service.bugs("state"), json!(["regressed"]));
}

#[test]
fn a_merged_bug_is_fixed_only_when_all_its_signatures_are() {
    let service = with_bug();
    service.reduced_bug("b");
    service.post("/bugs/2/merge", json!({ "into": 1 }));
    service.work(2, "replay", passes());
    assert_eq!(service.bugs("state"), json!(["open"]));
    service.work(2, "replay", passes());
    assert_eq!(service.bugs("state"), json!(["fixed"]));
}

#[test]
fn a_flaky_bug_shows_k_of_n_and_is_replayed_more_often() {
    let service = Service::start();
    service.report(1, &[finding("a", 50)]);
    let mut result = shrunk("a", 20, &[]);
    result["shrunk"]["trial"] = json!({ "runs": 10, "failures": 4, "outcome": crash("a") });
    service.work(1, "shrink", result);
    assert!(
        service
            .fetch("/bugs/1")
            .text()
            .contains("flaky: 4 of 10 runs")
    );
    assert_eq!(service.lease(2)["task"]["replay"]["runs"], 20);
}

#[test]
fn failing_to_reproduce_on_another_build_is_not_flakiness() {
    let service = Service::start();
    service.report(1, &[finding("a", 50)]);
    service.work(2, "shrink", json!({ "not-reproduced": ends_in("pass") }));
    assert_eq!(service.bugs("flaky"), json!([null]));
    service.work(1, "shrink", json!({ "not-reproduced": ends_in("pass") }));
    assert_eq!(service.bugs("flaky"), json!([{ "failures": 0, "runs": 3 }]));
}

/// Takes one request, answers it with `status`, and gives its body.
fn receive(hook: &TcpListener, status: u16) -> Value {
    let mut stream = BufReader::new(hook.accept().unwrap().0);
    let head: Vec<String> = stream
        .by_ref()
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap()];
    stream.read_exact(&mut body).unwrap();
    write!(
        stream.get_mut(),
        "HTTP/1.1 {status} X\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
    )
    .unwrap();
    serde_json::from_slice(&body).unwrap()
}

#[test]
fn the_webhook_hears_of_new_and_regressed_bugs_even_if_it_was_down() {
    let hook = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/hook", hook.local_addr().unwrap());
    let service = Service::with(&[
        "--webhook",
        &address,
        "--public-url",
        "https://bugs.example.org",
    ]);
    service.report(1, &[finding("<!channel>", 50)]);
    let refused = receive(&hook, 500);
    let new = receive(&hook, 200);
    assert_eq!((&refused["id"], &new["event"]), (&new["id"], &json!("new")));
    assert_eq!(
        new["text"],
        "New bug #1 in tool (crash): it died of &lt;!channel&gt; https://bugs.example.org/bugs/1"
    );

    service.work(1, "shrink", shrunk("<!channel>", 20, &[]));
    service.work(2, "replay", passes());
    service.report(3, &[finding("<!channel>", 30)]);
    assert_eq!(receive(&hook, 200)["event"], "regressed");
}
