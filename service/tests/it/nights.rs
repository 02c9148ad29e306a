//! What workers tell the service of a bad night. The web crate's tests have the pages.

use rustix::process::Signal;
use serde_json::json;

use crate::messages::column;
use crate::program::Folder;

#[test]
fn a_worker_that_cannot_start_its_subject_shows_with_its_error() {
    let folder = Folder::new();
    folder.subjects(&[("tool", "echo 'libtool.so is missing' >&2; exit 1")]);
    let service = folder.listen("serve --jobs 0");
    let work = |options| {
        folder.run(&format!(
            "worker --server {} --run night --time 1s -j 1 {options}",
            service.url
        ))
    };
    work("--subject tool --shard 0").exits(2);
    work("--subject codec --shard 1").exits(0);
    let overview = service.get("overview");
    assert_eq!(overview["latest_run"]["health"], "failed");
    assert!(
        overview["troubled"][0]["failure"]
            .as_str()
            .unwrap()
            .contains("libtool.so"),
        "{overview:#}"
    );

    service.stop(Signal::TERM);
    folder
        .run("run --subject tool --listen 127.0.0.1:0")
        .exits(2);
    assert_eq!(
        folder.listen("serve --jobs 0").get("overview")["troubled_count"],
        2
    );
}

#[test]
fn a_worker_that_is_stopped_long_before_its_time_has_not_finished() {
    let folder = Folder::new();
    folder.subjects(&[(
        "tool",
        "echo >> count; [ $(wc -l < count) -gt 20 ] && touch busy",
    )]);
    let service = folder.listen("serve --jobs 0");
    for (shard, time) in [(0, "--time 8h"), (1, "")] {
        let worker = folder.spawn(&format!(
            "worker --server {} --subject tool --shard {shard} -j 1 {time}",
            service.url
        ));
        folder.await_file("busy");
        worker.stop(Signal::TERM).exits(0);
        for name in ["busy", "count"] {
            std::fs::remove_file(folder.path(name)).unwrap();
        }
    }
    assert_eq!(
        column(&service.get("runs")["runs"], "health"),
        json!(["finished", "stopped"])
    );
}

#[test]
fn a_name_that_is_used_again_is_a_new_run_to_which_old_bugs_are_not_new() {
    let folder = Folder::with_boom();
    let service = folder.listen("serve --jobs 0");
    let night = format!(
        "worker --server {} --run tonight --subject tool --corpus corpus --only names --time 1s -j 1 --fail-on new",
        service.url
    );
    folder.run(&night).exits(1);
    folder.run(&night).exits(0).prints("1 bug, which was known");
    assert_eq!(
        column(&service.get("runs")["runs"], "new_bugs"),
        json!([0, 1])
    );
}
