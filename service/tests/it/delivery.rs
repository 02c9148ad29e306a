//! Only the service's receipt ends a batch's life, and one bad part takes nothing else with it.

use std::fs;

use serde_json::{Value, json};

use crate::messages::{base64, batch, build, finding};
use crate::program::{Folder, Ran};
use crate::proxy;

fn work(folder: &Folder, url: &str, options: &str) -> Ran {
    folder.run(&format!(
        "worker --server {url} --subject tool --corpus corpus --only names --time 1s -j 1 {options}"
    ))
}

fn write_batch(folder: &Folder, name: &str, findings: &[Value]) {
    let batch = batch(
        name,
        0,
        json!({ "build": build(1), "verdicts": { "pass": 7 }, "findings": findings }),
    );
    folder.write(&format!("spvtrip-spool/{name}"), batch.to_string());
}

#[test]
fn no_answer_of_a_proxy_s_loses_a_finding_or_passes_the_gate() {
    let replies = [
        (404, r#"{"error": "no route"}"#),
        (308, ""),
        (413, "too large"),
        (403, "no"),
        (200, "<html>"),
    ];
    std::thread::scope(|scope| {
        for (status, body) in replies {
            scope.spawn(move || {
                let folder = Folder::with_boom();
                let url = proxy::start(move |_| Some((status, body.into())));
                work(&folder, &url, "--fail-on any")
                    .exits(2)
                    .warns(&status.to_string())
                    .prints("spvtrip submit");
                let service = folder.listen("serve --jobs 0");
                folder
                    .run(&format!("submit spvtrip-spool --server {}", service.url))
                    .exits(0);
                assert_eq!(service.sum("bugs", "count"), 1, "{status}");
            });
        }
    });
}

#[test]
fn a_worker_whose_service_is_away_at_the_end_exits_2() {
    let folder = Folder::with_boom();
    work(&folder, &proxy::start(|_| None), "")
        .exits(2)
        .prints("spvtrip submit spvtrip-spool");
}

#[test]
fn a_batch_that_is_too_large_for_a_proxy_goes_in_parts_and_counts_once() {
    let folder = Folder::new();
    let findings: Vec<_> = (0..20)
        .map(|index| finding(&index.to_string(), 20_000))
        .collect();
    write_batch(&folder, "w.batch.json", &findings);
    let service = folder.listen("serve --jobs 0");
    for url in [
        proxy::with_limit(&service.url, 1 << 20),
        service.url.clone(),
    ] {
        folder
            .run(&format!("submit spvtrip-spool --server {url}"))
            .exits(0);
        assert_eq!(
            [
                service.sum("bugs", "count"),
                service.sum("workers", "executions")
            ],
            [20, 7]
        );
    }
}

#[test]
fn a_finding_that_cannot_be_delivered_stays_and_the_others_arrive() {
    let folder = Folder::with_boom();
    let findings = [
        finding("a", 20),
        finding(" ", 20),
        finding("b", 300_000),
        finding("c", 20),
    ];
    write_batch(&folder, "0.batch.json", &findings);
    folder.write("spvtrip-spool/00.batch.json", "{\"worker\":");
    let service = folder.listen("serve --jobs 0");
    work(&folder, &proxy::with_limit(&service.url, 1 << 20), "")
        .exits(2)
        .warns("0.batch.json");
    assert_eq!(service.sum("bugs", "count"), 3);
    assert_eq!(
        fs::read_dir(folder.path("spvtrip-spool")).unwrap().count(),
        2
    );
    // Without the proxy the large one arrives too, and none counts twice.
    folder
        .run(&format!("submit spvtrip-spool --server {}", service.url))
        .exits(2)
        .warns("needs a signature");
    assert_eq!(service.sum("bugs", "count"), 4);
}

#[test]
fn the_batches_that_release_0_1_0_set_aside_are_delivered() {
    let folder = Folder::new();
    let mut huge = finding("a", 20);
    huge["outcome"]["output"] = base64(&vec![0; 14 << 20]).into();
    let tally = |minor, findings| json!({ "build": build(minor), "findings": findings });
    let mut batch = batch("w", 0, json!(null));
    batch["tallies"] = json!([
        tally(1, [huge]),
        tally(2, [finding("b", 20)]),
        tally(1, [finding("c", 20)])
    ]);
    batch["worker"]["run"] = "n".repeat(201).into();
    folder.write("bundle/w-00000000.batch.json.refused", batch.to_string());
    let service = folder.listen("serve --jobs 0");
    folder
        .run(&format!("submit bundle --server {}", service.url))
        .exits(0);
    assert_eq!(service.sum("bugs", "count"), 3);
}

#[test]
fn a_subject_s_huge_output_does_not_cost_the_finding() {
    let folder = Folder::with_boom();
    folder.subjects(&[(
        "tool",
        r#"grep -q boom "$1" && { cp "$1" "$2"; truncate -s 14M "$2"; exit; }"#,
    )]);
    let service = folder.listen("serve --jobs 0");
    work(
        &folder,
        &proxy::with_limit(&service.url, 1 << 20),
        "--fail-on any",
    )
    .exits(1)
    .prints("invalid-output");
}

#[test]
fn what_the_service_would_refuse_is_refused_before_the_work() {
    let folder = Folder::with_boom();
    let long = "n".repeat(201);
    folder
        .run(&format!("worker --subject codec --time 1s --run {long}"))
        .exits(2)
        .warns("200 bytes");
    folder.subjects(&[(&long, ":")]);
    folder
        .run(&format!("worker --subject {long} --time 1s"))
        .exits(2)
        .warns("200 bytes");
    folder.write(
        "large/module.spv",
        crate::messages::module_named("main", 4 << 20),
    );
    folder
        .run("worker --subject codec --time 1s --corpus large")
        .exits(2)
        .warns("module.spv has");
    assert!(!folder.path("spvtrip-spool").exists());
}

#[test]
fn the_service_takes_what_a_killed_run_left_beside_its_database() {
    let folder = Folder::with_boom();
    folder.run("worker --subject tool --corpus corpus --only names --time 1s -j 1 --spool spvtrip.db.spool").exits(0);
    assert_eq!(folder.listen("serve --jobs 0").sum("bugs", "count"), 1);
    assert!(!folder.path("spvtrip.db.spool").exists());
}
