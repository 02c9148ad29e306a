//! The names that a release's docs show are all still there. New ones are welcome.

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::fixtures::{RELEASES, Release, run};
use super::recorded::{assert_none, entries, strings};
use crate::program::root;
use crate::service::{Service, spvtrip};

fn names(release: Release, list: &str) -> Vec<String> {
    let names = release.json("interface/names.json");
    strings(&names[list]).into_iter().map(Into::into).collect()
}

/// The words of each option's entry in a command's help.
fn options_in(help: &str) -> Vec<Vec<&str>> {
    let mut options = Vec::new();
    for line in help.lines() {
        let text = line.trim_start();
        // A list of values starts with dashes too, but is indented further.
        let indent = line.len() - text.len();
        if text.starts_with('-') && indent <= 6 || indent == 0 && !text.is_empty() {
            options.push(Vec::new());
        }
        let words = text.split([' ', ',', '[', ']', '=', ':']);
        if let Some(option) = options.last_mut() {
            option.extend(words.filter(|word| !word.is_empty()));
        }
    }
    options
}

/// How many words a usage line requires, and how many it has beside `[OPTIONS]`.
fn arguments_in(usage: &str) -> (usize, usize) {
    let words = || usage.split_whitespace().filter(|&word| word != "[OPTIONS]");
    let required = words().filter(|word| !word.starts_with('['));
    (required.count(), words().count())
}

fn breaks_of_command(recorded: &Value, help: &str) -> Vec<String> {
    let Some(usage) = help.lines().find_map(|line| line.strip_prefix("Usage: ")) else {
        return vec!["it is gone".into()];
    };
    let mut breaks = Vec::new();
    let (before, now) = (
        arguments_in(recorded["usage"].as_str().unwrap()),
        arguments_in(usage),
    );
    if now.0 > before.0 || now.1 < before.1 {
        breaks.push(format!(
            "its usage was {}, and is {usage:?}",
            recorded["usage"]
        ));
    }
    let options = options_in(help);
    for (flag, recorded) in entries(&recorded["options"]) {
        let found = options.iter().find_map(|words| {
            let at = words.iter().take(2).position(|word| word == flag)?;
            Some((words, words.get(at + 1)))
        });
        let Some((words, next)) = found else {
            breaks.push(format!("{flag} is gone"));
            continue;
        };
        if next.is_some_and(|word| word.starts_with('<')) != (recorded["takes_value"] == true) {
            breaks.push(format!("{flag} has gained or lost its value"));
        }
        let values = recorded["values"].as_array().into_iter().flatten();
        let names = values.chain([&recorded["short"], &recorded["variable"]]);
        for name in names.filter_map(Value::as_str) {
            if !words.contains(&name) {
                breaks.push(format!("{flag} has lost {name}"));
            }
        }
    }
    breaks
}

#[test]
fn commands_keep_their_flags_values_and_variables() {
    let (folder, mut breaks) = (TempDir::new().unwrap(), Vec::new());
    for release in RELEASES {
        for (command, recorded) in entries(&release.json("interface/commands.json")) {
            let help = run(&folder, &format!("{command} --help")).stdout;
            let own = breaks_of_command(recorded, &help).into_iter();
            breaks.extend(own.map(|text| format!("spvtrip {command}: {text}")));
        }
    }
    assert_none(&breaks);
}

#[test]
fn subjects_profiles_features_and_shells_keep_their_names() {
    let folder = TempDir::new().unwrap();
    for release in RELEASES {
        // Whether or not a preset's programs are installed, only an unknown name stops a bisection.
        let module = release.path("config/valid.spvasm");
        for subject in names(release, "subjects") {
            let ran = run(
                &folder,
                &format!("check --bisect {module:?} --subject {subject}"),
            );
            assert!(matches!(ran.status, Some(0 | 1 | 125)), "{ran:?}");
        }
        for profile in names(release, "profiles") {
            run(&folder, &format!("gen --list-features --profile {profile}")).exits(0);
        }
        let features = names(release, "features").join(",");
        run(
            &folder,
            &format!("gen --count 1 -o modules --only {features}"),
        )
        .exits(0);
        for shell in names(release, "shells") {
            run(&folder, &format!("completions {shell}")).exits(0);
        }
    }
}

#[test]
fn fuzz_targets_keep_their_names() {
    let manifest = fs::read_to_string(root().join("fuzz/Cargo.toml")).unwrap();
    for release in RELEASES {
        for target in names(release, "fuzz targets") {
            let table = format!("[[bin]]\nname = \"{target}\"");
            assert!(manifest.contains(&table), "{target} is gone");
        }
    }
}

#[test]
fn pages_keep_their_addresses() {
    for release in RELEASES {
        let service = release.serve(&[]);
        for page in names(release, "pages") {
            let answer = service.fetch(&page);
            let is_html = answer.header("content-type").starts_with("text/html");
            assert!(answer.status == 200 && is_html, "{page}: {}", answer.status);
        }
        service.fetch("/health").ok();
    }
}

#[test]
fn metrics_keep_their_names_and_labels_and_verdicts_their_names() {
    for release in RELEASES {
        let (service, now) = (release.serve(&[]), Timestamp::now());
        let verdicts = names(release, "verdicts");
        let counts: Value = verdicts.iter().map(|verdict| (verdict, 1)).collect();
        let worker = json!({ "id": "new", "run": "new", "host": "node", "shard": 0, "jobs": 1, "seed": 1, "started": now });
        let tally =
            json!({ "build": release.detail("open")["original"]["build"], "verdicts": counts });
        let batch = json!({ "worker": worker, "sequence": 0, "at": now, "tallies": [tally] });
        service.post("/batches", batch);

        let text = service.fetch("/metrics").ok().text();
        let mut breaks = Vec::new();
        for metric in names(release, "metrics") {
            let mut words = metric
                .split(['{', ',', ' ', '}'])
                .filter(|it| !it.is_empty());
            let (name, labels) = (words.next().unwrap(), words.collect::<Vec<_>>());
            let is_sample = |line: &str| {
                let words: Vec<_> = line.split(['{', ',', '=', ' ']).collect();
                // A histogram has no sample under its own name.
                let is_named = words[0] == name || words[0] == format!("{name}_bucket");
                is_named && labels.iter().all(|label| words.contains(label))
            };
            if !text.lines().any(is_sample) {
                breaks.push(format!("{metric} is gone"));
            }
        }
        for verdict in verdicts {
            if !text.contains(&format!("verdict=\"{verdict}\"")) {
                breaks.push(format!("no executions are counted as {verdict}"));
            }
        }
        assert_none(&breaks);
    }
}

#[test]
fn the_documented_log_filter_still_shows_requests() {
    let folder = TempDir::new().unwrap();
    let mut command = spvtrip(folder.path());
    command.env("RUST_LOG", "spvtrip=debug");
    let mut service = Service::from_command(command, folder, &[]);
    service.get("/counts");
    service.stop();
    let log = service.log();
    assert!(log.contains("/api/v1/counts"), "{log}");
}

#[test]
fn a_migration_is_never_edited() {
    for release in RELEASES {
        for (name, recorded) in entries(&release.json("interface/names.json")["migrations"]) {
            let digest = Sha256::digest(fs::read(root().join("migrations").join(name)).unwrap());
            let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(*recorded, digest, "{name} is released; add a migration");
        }
    }
}
