//! The commands that open a database. Each gets a copy that no service has migrated for it.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::fixtures::{RELEASES, Release, TIMELESS, run};
use super::recorded::{assert_answers, assert_kept, elements, entries, strings};
use crate::service::Service;

/// Compares a table with the recorded one. It may have gained columns.
#[track_caller]
fn assert_table(release: Release, command: &str) {
    let now = run(&release.copy("spvtrip.db"), command).exits(0).stdout;
    let answers = release.json("answers/commands.json");
    let recorded = answers[command].as_str().unwrap();
    assert_eq!(now.lines().count(), recorded.lines().count(), "{now}");
    for (recorded, now) in recorded.lines().zip(now.lines()) {
        let mut words = now.split_whitespace();
        let is_next = |word| words.any(|now| now == word);
        let is_kept = recorded.split_whitespace().all(is_next);
        assert!(
            is_kept,
            "`{command}` printed\n{recorded}\nand prints\n{now}"
        );
    }
}

#[test]
fn bugs_lists_them_all() {
    for release in RELEASES {
        assert_table(release, "bugs");
        let ran = run(&release.copy("spvtrip.db"), "bugs --json").exits(0);
        let recorded = &release.json("answers/commands.json")["bugs --json"];
        assert_kept(
            "bugs",
            recorded,
            &serde_json::from_str(&ran.stdout).unwrap(),
        );
    }
}

#[test]
fn token_lists_creates_and_revokes() {
    for release in RELEASES {
        assert_table(release, "token list");
        for (change, revoked) in [("create new --role worker", 1), ("revoke ada", 2)] {
            let folder = release.copy("spvtrip.db");
            run(&folder, &format!("token {change}")).exits(0);
            let list = run(&folder, "token list").prints("nightly").stdout;
            assert_eq!(list.matches("revoked").count(), revoked, "{list}");
        }
    }
}

#[test]
fn export_writes_the_stored_inputs() {
    for release in RELEASES {
        for (name, files) in entries(&release.json("answers/commands.json")["export"]) {
            let (folder, bug) = (release.copy("config"), release.detail(name));
            fs::copy(release.path("spvtrip.db"), folder.path().join("spvtrip.db")).unwrap();
            run(&folder, &format!("export {} -o bug", bug["id"])).exits(0);
            for file in strings(files) {
                let bytes = fs::read(folder.path().join("bug").join(file)).expect(file);
                let stored = match file.split_once('.').unwrap() {
                    ("output", "spv") => &bug["reduced"]["outcome"]["output"],
                    (finding, "spv") => &bug[finding]["input"]["module"]["spv"],
                    (finding, "bin") => &bug[finding]["input"]["bytes"],
                    _ => continue,
                };
                assert_eq!(*stored, BASE64_STANDARD.encode(bytes), "{file} of {name}");
            }
        }
    }
}

#[test]
fn backup_copies_it_whole() {
    for release in RELEASES {
        let folder = release.copy("spvtrip.db");
        run(&folder, "backup -o copy.db").exits(0);
        let service = Service::in_folder(folder, &[&TIMELESS[..], &["--db", "copy.db"]].concat());
        assert_answers(&service, &release.json("answers/routes.json"));
    }
}

fn after_triage(release: Release, arguments: &str) -> Service {
    let folder = release.copy("spvtrip.db");
    run(&folder, &format!("triage {arguments}")).exits(0);
    Service::in_folder(folder, &TIMELESS)
}

#[test]
fn triage_marks_and_merges() {
    for release in RELEASES {
        let (open, reported) = (release.bug("open"), release.bug("reported"));
        let service = after_triage(release, &format!("mark {reported} ignored"));
        let marked = json!({ "state": "ignored", "link": release.detail("reported")["link"] });
        assert_kept("the bug", &marked, &service.bug(reported));

        let service = after_triage(release, &format!("merge {open} {reported}"));
        let count = |name| release.detail(name)["count"].as_u64().unwrap();
        let merged = json!({ "id": reported, "count": count("open") + count("reported") });
        assert_kept("the bug", &merged, &service.bug(open));
    }
}

/// A later version may word signatures differently, but these bugs' logs show different causes, or
/// a person or a trigger has told them apart.
#[test]
fn triage_recompute_keeps_every_bug() {
    for release in RELEASES {
        let answers = release.json("answers/routes.json");
        let brief =
            |bug: &Value| json!({ "id": bug["id"], "state": bug["state"], "count": bug["count"] });
        let bugs = elements(&answers["/bugs"]).iter().map(brief).collect();
        assert_kept(
            "bugs",
            &bugs,
            &after_triage(release, "recompute").get("/bugs"),
        );
    }
}
