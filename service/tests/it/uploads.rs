//! Each subject judges an upload with its present build, and what can never be judged is refused.

use std::fs;

use serde_json::{Value, json};

use crate::messages::{base64, column, module_named};
use crate::program::{Folder, PANICS_ON_BOOM, Ran, Running};
use crate::waiting::eventually;

fn submit(folder: &Folder, service: &Running, arguments: &str) -> Ran {
    folder.run(&format!(
        "submit --server {} --wait 10m {arguments}",
        service.url
    ))
}

fn await_results(service: &Running, count: usize) -> Value {
    eventually("the results are there", || {
        Some(service.get("artifacts/1")).filter(|it| it["results"].get(count - 1).is_some())
    })
}

#[test]
fn a_module_for_all_subjects_gets_a_result_from_each_whoever_has_it() {
    let folder = Folder::new();
    let service = folder.listen("serve --jobs 0");
    let work = |subject| {
        folder.spawn(&format!(
            "worker --server {} --subject {subject} --only names -j 1",
            service.url
        ))
    };
    let first = work("codec");
    submit(&folder, &service, "cases/faults/centroid-input.spvasm")
        .exits(0)
        .prints("codec: pass");
    drop(first);
    let _second = work("naga");
    let results = &await_results(&service, 2)["results"];
    assert_eq!(column(results, "verdict"), json!(["pass", "changed"]));
    assert!(
        results[1]["build"]["version"].is_string() && results[1]["at"].is_string(),
        "{results:#}"
    );
}

#[test]
fn a_subject_that_breaks_hides_no_other_verdict_and_gives_its_own_once_repaired() {
    let folder = Folder::new();
    folder.subjects(&[("tool", "[ -e gone ] && exec no-such-program")]);
    let service = folder.listen("serve");
    folder.write("gone", "");
    let ran = submit(&folder, &service, "cases/faults/centroid-input.spvasm");
    ran.exits(2)
        .prints("naga: changed")
        .prints("no-such-program");
    fs::remove_file(folder.path("gone")).unwrap();
    service.finish_tasks();
    assert!(
        column(&service.get("artifacts/1")["results"], "subject")
            .as_array()
            .unwrap()
            .contains(&json!("tool"))
    );
}

#[test]
fn a_subject_that_is_repaired_or_added_after_the_start_takes_its_uploads() {
    let folder = Folder::with_boom();
    let fails = "[ -e repaired ] || exit 1";
    folder.subjects(&[("tool", fails)]);
    let service = folder.listen("serve");
    eventually("it says why it waits", || {
        let ran = folder.run(&format!(
            "submit --server {} --wait 0 corpus --subject tool",
            service.url
        ));
        ran.exits(0)
            .stdout
            .contains("does not work here")
            .then_some(())
    });
    folder.write("repaired", "");
    await_results(&service, 1);
    folder.subjects(&[("tool", fails), ("added", PANICS_ON_BOOM)]);
    submit(&folder, &service, "corpus --subject added")
        .exits(0)
        .prints("added: crash");
}

#[test]
fn a_file_that_is_uploaded_again_is_judged_by_the_new_build_and_counts_once_there() {
    let folder = Folder::with_boom();
    folder.install(":", 0);
    let service = folder.listen("serve");
    submit(&folder, &service, "corpus --subject tool")
        .exits(0)
        .prints("tool: pass");
    folder.install(PANICS_ON_BOOM, 1);
    for _ in 0..2 {
        submit(&folder, &service, "corpus --subject tool")
            .exits(0)
            .prints("tool: crash (bug 1)");
    }
    assert_eq!(service.sum("bugs", "count"), 1);
}

#[test]
fn a_module_of_eight_mebibytes_gets_its_verdicts() {
    let folder = Folder::new();
    folder.subjects(&[(
        "tool",
        r#"[ $(wc -c < "$1") -gt 999999 ] && { cp "$1" "$2"; truncate -s -4 "$2"; exit; }"#,
    )]);
    let sources = format!("OpSourceExtension \"{}\"\n", "x".repeat(65_000)).repeat(129);
    folder.write(
        "large.spvasm",
        crate::program::module_naming("x").replace("OpName", &(sources + "OpName")),
    );
    folder.run("roundtrip large.spvasm -o large.spv").exits(0);
    let service = folder.listen("serve --jobs 0");
    let subjects = "--subject tool --subject codec --only names --size 1 --shrink-time 1s";
    let _worker = folder.spawn(&format!("worker --server {} {subjects} -j 1", service.url));
    submit(&folder, &service, "large.spv")
        .exits(0)
        .prints("tool: invalid-output (bug")
        .prints("codec: pass");
}

#[test]
fn an_artifact_is_judged_by_its_target_s_subject_whatever_else_is_named() {
    let folder = Folder::new();
    let service = folder.listen("serve");
    service.http().post(
        "/artifacts",
        json!({ "name": "crash-00", "bytes": "", "target": "naga", "subject": "codec" }),
    );
    assert_eq!(await_results(&service, 1)["results"][0]["subject"], "naga");
}

#[test]
fn another_project_s_artifact_is_not_taken_for_one_of_our_target_of_that_name() {
    let folder = Folder::new();
    let service = folder.listen("serve");
    folder.write("artifacts/decode/crash-00", "not ours");
    folder.write("theirs/Cargo.toml", "[package]\nname = \"png-fuzz\"");
    folder.write("theirs/artifacts/decode/timeout-00", "not ours");
    for path in ["artifacts", "theirs"] {
        submit(&folder, &service, path).exits(2).warns("--target");
    }
    assert_eq!(service.get("artifacts"), json!([]));
    submit(&folder, &service, "artifacts --target decode")
        .exits(0)
        .prints("pass");
}

#[test]
fn a_mistyped_name_and_a_syntax_error_are_refused_at_once() {
    let folder = Folder::with_boom();
    for jobs in [0, 1] {
        let service = folder.listen(&format!("serve --jobs {jobs}"));
        let ran = folder.run(&format!(
            "submit corpus --subject nagaa --wait 0 --server {}",
            service.url
        ));
        ran.exits(2)
            .warns("did you mean naga?")
            .warns("spirv-val, tool");
        let send = |upload| service.http().send("/artifacts", &upload);
        send(json!({ "name": "a.spvasm", "bytes": base64(b"OpCapability Shader\nOpWrong") }))
            .refuses(422, "line 2");
        send(json!({ "name": "a.spv", "bytes": base64(&module_named("main", 0)[..56]) }))
            .refuses(422, "cut short");
        send(json!({ "name": "crash-0", "bytes": "", "target": "nagga" }))
            .refuses(422, "did you mean naga?");
        assert_eq!(service.get("tasks")["queued"], json!([]));
    }
}
