//! What people do to bugs, and undoing it.

use serde_json::{Value, json};

use crate::messages::{column, finding};
use crate::service::Service;

/// Bugs 1, 2 and 3, with that many findings.
fn three_bugs() -> Service {
    let service = Service::start();
    service.report(
        1,
        &["a", "b", "b", "c", "c", "c"].map(|signature| finding(signature, 30)),
    );
    service
}

fn latest_event(service: &Service, bug: u32) -> String {
    format!("/events/{}/undo", service.bug(bug)["history"][0]["id"])
}

#[test]
fn a_report_needs_a_link_to_the_web_and_can_be_undone() {
    let service = three_bugs();
    service
        .send("/bugs/1/state", &json!({ "state": "reported" }))
        .refuses(422, "needs the link");
    service
        .send(
            "/bugs/1/state",
            &json!({ "state": "reported", "link": "javascript:alert(1)" }),
        )
        .refuses(422, "https://");
    service.post(
        "/bugs/1/state",
        json!({ "state": "reported", "link": "https://example.org/1", "note": "sent" }),
    );
    assert_eq!(
        service.bug(1)["history"][0]["text"],
        "Marked as reported at https://example.org/1: sent"
    );

    let undo = latest_event(&service, 1);
    let bug = service.post(&undo, Value::Null);
    assert_eq!(
        (&bug["state"], &bug["link"]),
        (&json!("open"), &Value::Null)
    );
    service
        .send(&undo, &Value::Null)
        .refuses(422, "cannot be undone");
}

#[test]
fn only_the_latest_change_of_state_can_be_undone() {
    let service = three_bugs();
    service.post("/bugs/1/state", json!({ "state": "ignored" }));
    let earlier = latest_event(&service, 1);
    service.post("/bugs/1/state", json!({ "state": "fixed" }));
    service
        .send(&earlier, &Value::Null)
        .refuses(422, "cannot be undone");
    service.report(2, &[finding("a", 30)]);
    assert_eq!(
        column(&service.bug(1)["history"], "undoable"),
        json!([false, false, false, false])
    );
}

#[test]
fn a_merge_takes_later_findings_too_and_undoing_it_gives_them_back() {
    let service = three_bugs();
    service.post("/bugs/2/merge", json!({ "into": 1 }));
    service.report(1, &[finding("b", 30)]);
    assert_eq!(
        (service.bugs("id"), service.bugs("count")),
        (json!([1, 3]), json!([4, 3]))
    );
    assert_eq!(service.fetch("/bugs/2").header("location"), "/bugs/1");
    assert_eq!(column(&service.get("/counts"), "bugs"), json!([2]));

    service.post(&latest_event(&service, 1), Value::Null);
    assert_eq!(service.bugs("count"), json!([1, 3, 3]));
    assert_eq!(column(&service.get("/counts"), "bugs"), json!([3]));
}

#[test]
fn a_chain_of_merges_is_undone_in_any_order_and_cannot_close_into_a_ring() {
    let service = three_bugs();
    service.post("/bugs/3/merge", json!({ "into": 2 }));
    let first = latest_event(&service, 2);
    service.post("/bugs/2/merge", json!({ "into": 1 }));
    let second = latest_event(&service, 1);
    service
        .send("/bugs/1/merge", &json!({ "into": 3 }))
        .refuses(422, "one bug already");
    service.post(&first, Value::Null);
    assert_eq!(
        (service.bugs("id"), service.bugs("count")),
        (json!([1, 3]), json!([3, 3]))
    );
    service.post(&second, Value::Null);
    assert_eq!(service.bugs("count"), json!([1, 2, 3]));
}

#[test]
fn a_signature_splits_off_with_its_findings() {
    let service = three_bugs();
    service.post("/bugs/3/merge", json!({ "into": 1 }));
    let signatures = column(&service.bug(1)["signatures"], "id");
    let new = service.post("/bugs/1/split", json!({ "signature": signatures[1] }));
    assert_eq!(
        (&new["id"], service.bugs("count")),
        (&json!(4), json!([1, 2, 3]))
    );
    service
        .send("/bugs/1/split", &json!({ "signature": signatures[0] }))
        .refuses(422, "the only one");
    service.post(&latest_event(&service, 1), Value::Null);
    assert_eq!(service.bugs("count"), json!([4, 2]));
}

#[test]
fn a_finding_splits_off_and_is_shrunk_on_its_own() {
    let service = three_bugs();
    let samples = column(&service.bug(3)["samples"], "id");
    service
        .send("/bugs/3/split", &json!({ "finding": samples[0] }))
        .refuses(422, "split off the others");
    service.post("/bugs/3/split", json!({ "finding": samples[1] }));
    assert_eq!(service.bugs("count"), json!([1, 2, 2, 1]));
    assert_eq!(column(&service.bug(4)["tasks"], "kind"), json!(["shrink"]));
}

#[test]
fn any_sequence_of_triage_keeps_every_finding_in_exactly_one_bug() {
    let service = three_bugs();
    let mut random = fastrand::Rng::with_seed(3);
    let mut done = Vec::new();
    for _ in 0..150 {
        let (bug, other) = (random.u32(1..7), random.u32(1..7));
        let (path, body) = match random.u32(..5) {
            0 => (format!("/bugs/{bug}/merge"), json!({ "into": other })),
            1 => (format!("/bugs/{bug}/split"), json!({ "signature": other })),
            2 => (format!("/bugs/{bug}/split"), json!({ "finding": other })),
            _ => (
                format!("/events/{}/undo", random.usize(1..5 + 2 * done.len())),
                Value::Null,
            ),
        };
        let answer = service.send(&path, &body);
        assert!(
            answer.status < 500,
            "{done:?}, then {path} {body}: {}",
            answer.text()
        );
        if answer.status == 200 {
            done.push(format!("{path} {body}"));
            let sum = |numbers: Value| {
                numbers
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter_map(Value::as_i64)
                    .sum::<i64>()
            };
            assert_eq!(sum(service.bugs("count")), 6, "{done:?}");
            assert_eq!(
                sum(column(&service.get("/counts"), "bugs")),
                service.bugs("id").as_array().unwrap().len() as i64
            );
        }
    }
    assert!(done.len() > 20, "{done:?}");
}

#[test]
fn the_command_line_lists_and_triages_beside_a_running_service() {
    let service = three_bugs();
    assert!(
        service
            .command(&["triage", "mark", "1", "ignored", "--by", "ada"])
            .status
            .success()
    );
    assert!(
        service
            .command(&["triage", "merge", "3", "2"])
            .status
            .success()
    );
    assert_eq!(service.bug(1)["history"][0]["person"], "ada");

    let listed: Value =
        serde_json::from_slice(&service.command(&["bugs", "--json"]).stdout).unwrap();
    assert_eq!(listed, service.get("/bugs?sort=newest&reverse=true"));
    assert_eq!(
        (column(&listed, "state"), column(&listed, "count")),
        (json!(["ignored", "open"]), json!([1, 5]))
    );
}
