//! The bugs of a released database go on with their lives: they are fixed and reopened, and what
//! people did to them can be undone.

use serde_json::{Value, json};

use super::fixtures::RELEASES;
use super::recorded::{assert_answers, assert_kept, elements, entries};
use super::worker::{build, finish, hit, lease_for, now};
use crate::service::Service;

#[test]
fn each_merge_split_and_change_of_state_is_undone_as_by_the_release() {
    for release in RELEASES {
        for (undo, changes) in entries(&release.json("answers/undo.json")) {
            println!("{undo}");
            let service = release.serve(&[]);
            service.post(undo, Value::Null);
            assert_answers(&service, changes);
            assert_eq!(service.send(undo, &Value::Null).status, 422, "undone twice");
        }
    }
}

#[test]
fn a_chain_of_merges_comes_apart_from_its_end() {
    for release in RELEASES {
        let service = release.serve(&[]);
        for holder in ["chain end", "chain middle"] {
            let bug = service.bug(release.bug(holder));
            let mut history = elements(&bug["history"]).iter();
            let merge = history
                .find(|event| event["undoable"] == true)
                .expect(holder);
            service.post(&format!("/events/{}/undo", merge["id"]), Value::Null);
        }
        for name in ["chain start", "chain middle", "chain end"] {
            let (id, title) = (release.bug(name), format!("panic in a.rs: {name}"));
            let apart = json!({ "id": id, "title": title, "count": 1, "signatures": [{}] });
            assert_kept(name, &apart, &service.bug(id));
        }
    }
}

/// The bug was last seen on 1.2, and then marked as fixed.
#[track_caller]
fn assert_only_a_newer_build_reopens(service: &Service, bug: &Value) {
    let rebuilt = |fingerprint: &str, built: &str| {
        let mut build = build(2);
        (build["fingerprint"], build["built"]) = (fingerprint.into(), built.into());
        build
    };
    for (build, state) in [
        (build(0), "fixed"),
        (build(1), "fixed"),
        (build(2), "fixed"),
        (rebuilt("earlier", "2019-12-31T23:59:59Z"), "fixed"),
        (rebuilt("copy", "2020-01-01T00:00:00Z"), "fixed"),
        (rebuilt("later", "2020-01-01T00:00:01Z"), "regressed"),
    ] {
        hit(service, bug, build.clone());
        assert_eq!(now(service, bug)["state"], state, "after {build}");
    }
}

#[test]
fn a_bug_fixed_by_hand_is_reopened_only_by_a_newer_build() {
    for release in RELEASES {
        assert_only_a_newer_build_reopens(&release.serve(&[]), &release.detail("fixed by hand"));
    }
}

#[test]
fn undoing_a_reopening_brings_back_the_build_that_it_was_fixed_after() {
    for release in RELEASES {
        let (service, bug) = (release.serve(&[]), release.detail("reopened by hand"));
        let undo = format!("/events/{}/undo", bug["history"][0]["id"]);
        service.post(&undo, Value::Null);
        assert_only_a_newer_build_reopens(&service, &bug);
    }
}

#[test]
fn a_bug_closed_by_a_replay_is_reopened_from_that_build_on() {
    for release in RELEASES {
        let service = release.serve(&[]);
        for bug in ["fixed by a replay", "declined"].map(|name| release.detail(name)) {
            hit(&service, &bug, build(1));
            assert_eq!(now(&service, &bug)["state"], bug["state"]);
            hit(&service, &bug, build(2));
            assert_eq!(now(&service, &bug)["state"], "regressed");
        }
    }
}

#[test]
fn a_newer_build_replays_an_old_bug_and_fixes_it() {
    for release in RELEASES {
        let (service, bug) = (release.serve(&[]), release.detail("reported"));
        let lease = lease_for(&service, "replay", &bug, build(10));
        let inputs =
            json!({ "original": bug["original"]["input"], "reduced": bug["reduced"]["input"] });
        assert_kept("the replay", &inputs, &lease["task"]["replay"]);
        let passes =
            json!({ "runs": 3, "failures": 0, "outcome": { "verdict": "pass", "summary": "" } });
        let result = json!({ "replayed": { "original": passes, "reduced": passes } });
        finish(&service, &lease, result);
        assert_eq!(now(&service, &bug)["state"], "fixed");
    }
}
