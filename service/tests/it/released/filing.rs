//! New findings join the bugs of a released database, and open none beside them.

use serde_json::{Value, json};

use super::fixtures::{RELEASES, Release};
use super::recorded::elements;
use super::worker::{build, finish, hit, lease_for, now, shrunk};
use crate::service::Service;

#[track_caller]
fn assert_joined(release: Release, service: &Service, bug: &Value) {
    assert_eq!(
        now(service, bug)["count"],
        bug["count"].as_u64().unwrap() + 1
    );
    assert_eq!(
        elements(&service.get("/bugs")).len(),
        elements(&release.json("answers/routes.json")["/bugs"]).len(),
        "a new bug was opened"
    );
}

#[test]
fn a_new_finding_joins_the_old_bug() {
    for release in RELEASES {
        let service = release.serve(&[]);
        // The finding's signature is that of the first bug, and it must count in the second.
        for (like, home) in [
            ("real", "real"),
            ("bytes", "bytes"),
            ("ignored", "ignored"),
            ("unmerged", "unmerged"),
            ("split signature", "split signature"),
            ("split finding", "finding split"),
        ] {
            let like = release.detail(like);
            hit(&service, &like, like["original"]["build"].clone());
            assert_joined(release, &service, &release.detail(home));
        }
    }
}

#[test]
fn a_new_finding_of_a_merged_bug_joins_the_bug_that_it_went_into() {
    for release in RELEASES {
        let service = release.serve(&[]);
        for (merged, home) in [
            ("merged", "merge target"),
            ("chain start", "chain end"),
            ("merged automatically", "reduced into"),
        ] {
            let mut bug = release.detail(home);
            let mut texts = elements(&bug["signatures"]).iter().map(|it| &it["text"]);
            let text = texts.find(|text| text.as_str().unwrap().ends_with(merged));
            bug["original"]["outcome"]["signature"] = text.unwrap().clone();
            hit(&service, &bug, build(2));
            assert_joined(release, &service, &bug);
        }
    }
}

#[test]
fn a_provisional_finding_that_shrinks_to_an_old_trigger_joins_the_old_bug() {
    for release in RELEASES {
        let service = release.serve(&[]);
        for bug in ["one feature", "two features", "no feature"].map(|name| release.detail(name)) {
            hit(&service, &bug, build(2));
            let lease = lease_for(&service, "shrink", &bug, build(2));
            let trigger = &bug["signatures"][0]["trigger"];
            finish(&service, &lease, shrunk(&bug, trigger));
            assert_joined(release, &service, &bug);
        }
    }
}

#[test]
fn a_finding_that_waited_is_placed_in_its_suspect() {
    for release in RELEASES {
        let (service, bug) = (release.serve(&[]), release.detail("hang"));
        let lease = lease_for(&service, "shrink", &bug, build(2));
        let suspect = &lease["task"]["shrink"]["suspects"][0]["id"];
        finish(&service, &lease, json!({ "placed": suspect }));
        assert_joined(release, &service, &bug);
    }
}

#[test]
fn a_recomputed_signature_is_a_suspect_for_new_findings() {
    for release in RELEASES {
        let (service, bug) = (release.serve(&[]), release.detail("recomputed"));
        hit(&service, &bug, build(2));
        let lease = lease_for(&service, "shrink", &bug, build(2));
        let suspect = &lease["task"]["shrink"]["suspects"][0]["id"];
        finish(&service, &lease, json!({ "placed": suspect }));
        assert_joined(release, &service, &bug);
    }
}

#[test]
fn a_bug_that_was_not_reduced_yet_gets_its_trigger_and_is_joined_by_it() {
    for release in RELEASES {
        let (service, bug) = (release.serve(&[]), release.detail("not reduced yet"));
        hit(&service, &bug, build(2));
        for _ in ["the old finding", "the new one"] {
            let lease = lease_for(&service, "shrink", &bug, build(2));
            finish(&service, &lease, shrunk(&bug, &json!(["int8"])));
        }
        assert_joined(release, &service, &bug);
        assert_eq!(elements(&now(&service, &bug)["signatures"]).len(), 1);
    }
}
