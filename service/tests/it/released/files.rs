//! The other files that users keep: a worker's bundle, a cargo-fuzz artifact and a configuration.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::fixtures::{RELEASES, Release, TIMELESS, files_in, run};
use super::recorded::{assert_answers, assert_kept, assert_leases, elements, entries, strings};
use crate::program::Ran;
use crate::service::{Service, spvtrip};

fn submit(service: &Service, path: &Path, options: &[&str]) -> Ran {
    let mut command = spvtrip(service.folder.path());
    command.arg("submit").arg(path).args(options);
    Ran::of(command.args(["--server", &service.url])).exits(0)
}

#[test]
fn the_bundle_imports_and_counts_once() {
    for release in RELEASES {
        let service = Service::with(&TIMELESS);
        for _ in 0..2 {
            submit(&service, &release.path("bundle"), &[]);
            let mut answers = release.json("answers/bundle.json");
            // Nothing of the release is stored here, and a new database may count its changes otherwise.
            answers["/signatures"]
                .as_object_mut()
                .unwrap()
                .remove("cursor");
            assert_answers(&service, &answers);
        }
    }
}

/// libFuzzer's file, whose name starts those of the other two.
fn artifact_in(folder: &Path) -> PathBuf {
    files_in(folder).remove(0)
}

fn rules_beside(artifact: &Path) -> Value {
    serde_json::from_slice(&fs::read(artifact.with_extension("json")).unwrap()).unwrap()
}

/// A copy of the artifact, with these values in its `.json` file.
fn artifact_with(release: Release, values: &Value) -> (TempDir, PathBuf) {
    let folder = release.copy("artifacts/naga");
    let artifact = artifact_in(folder.path());
    let mut rules = rules_beside(&artifact);
    for (key, value) in entries(values) {
        *rules.get_mut(key).expect(key) = value.clone();
    }
    fs::write(artifact.with_extension("json"), rules.to_string()).unwrap();
    (folder, artifact)
}

#[test]
fn the_artifact_reaches_a_worker_with_all_that_is_beside_it() {
    for release in RELEASES {
        let (service, mut leases) = (
            Service::with(&TIMELESS),
            release.json("answers/artifact.json"),
        );
        submit(&service, &release.path("artifacts"), &["--wait", "0"]);
        assert_leases(&service, &leases);

        // The artifact has the defaults for these keys, so it would not show that they are ignored.
        let rules = json!({ "broken": "dominance", "options": {
            "relax_block_layout": true, "uniform_buffer_standard_layout": true,
            "scalar_block_layout": true, "skip_block_layout": true,
        } });
        let (_folder, artifact) = artifact_with(release, &rules);
        submit(&service, &artifact, &["--wait", "0", "--target", "naga"]);
        leases["tasks"][0]["artifact"]["rules"] = rules;
        assert_leases(&service, &leases);
    }
}

/// naga may fix this bug, so the verdict to expect is that of `check` on the saved module.
#[test]
fn the_artifact_is_judged_as_its_module_is() {
    for release in RELEASES {
        let service = Service::with(&["--jobs", "1"]);
        submit(&service, &release.path("artifacts"), &["--wait", "10m"]);

        let folder = release.copy("artifacts/naga");
        let artifact = artifact_in(folder.path());
        let (module, env) = (
            artifact.with_extension("spv"),
            &rules_beside(&artifact)["env"],
        );
        let check = format!("check {module:?} --json --subject naga --target-env {env}");
        let line = &run(&folder, &check).json_lines()[0];
        let result =
            json!({ "subject": "naga", "verdict": line["verdict"], "summary": line["summary"] });
        let status = json!({ "progress": "done", "results": [result] });
        assert_kept("the upload", &status, &service.get("/artifacts/1"));
    }
}

#[test]
fn the_saved_module_is_judged_when_the_bytes_mean_another() {
    for release in RELEASES {
        let values = json!({ "subject": "tool", "options": { "scalar_block_layout": true } });
        let (_folder, artifact) = artifact_with(release, &values);
        fs::write(&artifact, "").unwrap();
        let service = Service::in_folder(release.copy("config"), &["--jobs", "1"]);
        submit(&service, &artifact, &["--wait", "10m", "--target", "naga"]);

        let spv = BASE64_STANDARD.encode(fs::read(artifact.with_extension("spv")).unwrap());
        let module = json!({ "spv": spv, "env": rules_beside(&artifact)["env"], "options": values["options"] });
        let bug = json!({ "subject": "tool", "original": { "input": { "module": module } } });
        assert_kept("the bug", &bug, &service.bug(1));
    }
}

#[test]
fn an_artifact_that_the_release_has_replayed_counts_once() {
    for release in RELEASES {
        let service = release.serve(&[]);
        submit(&service, &release.path("artifacts"), &["--wait", "0"]);
        let uploads = &release.json("answers/routes.json")["/artifacts"];
        assert_kept("uploads", uploads, &service.get("/artifacts"));
    }
}

#[test]
fn the_configuration_loads_with_every_documented_key() {
    for release in RELEASES {
        let folder = release.copy("config");
        let text = fs::read_to_string(folder.path().join("spvtrip.toml")).unwrap();
        for (table, keys) in entries(&release.json("interface/names.json")["configuration"]) {
            let heading = format!("[{table}]");
            let table = text.split("\n\n").find(|it| it.starts_with(&heading));
            for key in strings(keys) {
                let line = format!("\n{key} = ");
                assert!(table.unwrap().contains(&line), "{heading} lacks {key}");
            }
        }

        let listed = run(&folder, "subjects --json")
            .exits(0)
            .prints("ask its authors");
        let now: Value = serde_json::from_str(&listed.stdout).unwrap();
        for recorded in elements(&release.json("answers/commands.json")["subjects --json"]) {
            let row = elements(&now)
                .iter()
                .find(|row| row["name"] == recorded["name"]);
            assert_kept("a subject", recorded, row.unwrap_or(&Value::Null));
        }
    }
}

#[test]
fn the_configured_subjects_give_their_recorded_verdicts() {
    for release in RELEASES {
        let folder = release.copy("config");
        for (arguments, recorded) in entries(&release.json("answers/commands.json")["check --json"])
        {
            let ran = run(&folder, &format!("check --json {arguments}"));
            eprint!("{}", ran.stderr);
            let now = json!({ "status": ran.status, "lines": ran.json_lines() });
            assert_kept(arguments, recorded, &now);
        }
    }
}
