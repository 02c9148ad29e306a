//! Workers and the service as separate processes.

use rustix::process::Signal;

use crate::program::Folder;
use crate::waiting::eventually;

#[test]
fn a_worker_with_no_route_leaves_a_bundle_that_is_counted_once() {
    let folder = Folder::with_boom();
    folder
        .run("worker --subject tool --corpus corpus --time 1s --jobs 1")
        .exits(0)
        .prints("spvtrip submit spvtrip-spool");

    let service = folder.listen("serve");
    let submit = format!("submit spvtrip-spool --server {}", service.url);
    folder
        .run(&submit)
        .exits(0)
        .prints("the service had 0 already");
    folder.run(&submit).exits(0);
    let bug = eventually("the service has shrunk it", || {
        folder
            .bugs()
            .pop()
            .filter(|bug| !bug["instructions"].is_null())
    });
    assert_eq!(
        (&bug["subject"], &bug["count"]),
        (&"tool".into(), &1.into())
    );
}

#[test]
fn a_worker_needs_a_good_token_and_stops_cleanly_on_sigterm() {
    let folder = Folder::with_boom();
    let token = folder
        .run("token create night --role worker")
        .exits(0)
        .stdout;
    let service = folder.listen("serve --require-token --jobs 0");
    let arguments = format!(
        "worker --server {} --subject tool --corpus corpus --jobs 1",
        service.url
    );
    folder
        .run(&format!("{arguments} --token wrong"))
        .exits(2)
        .warns("token");

    let worker = folder.spawn(&format!("{arguments} --token {token}"));
    eventually("it has reported", || {
        worker.log().contains("new bug 1").then_some(())
    });
    worker
        .stop(Signal::TERM)
        .exits(0)
        .prints("1 bug, which is new");
    assert!(!folder.path("spvtrip-spool").exists());
    folder.assert_no_scratch_files();
}

#[test]
fn a_worker_that_executed_nothing_fails_and_the_service_hears_of_it() {
    let folder = Folder::new();
    let service = folder.listen("serve --jobs 0");
    folder
        .run(&format!(
            "worker --server {} --subject codec --time 0s",
            service.url
        ))
        .exits(2)
        .warns("nothing was executed");
    assert_eq!(service.list("workers")[0]["health"], "failed");
}
