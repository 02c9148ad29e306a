//! libFuzzer binaries under `run` and `worker`, and their artifacts under `submit`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::Signal;

use crate::program::{Folder, Ran, Running, root};
use crate::waiting::eventually;

/// A user's own target. Only coverage feedback gets past its four comparisons.
const PARSER: &str = r#"#![no_main]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let at = |index| std::hint::black_box(bytes.get(index).copied());
    if at(0) == Some(b'b') && at(1) == Some(b'u') && at(2) == Some(b'g') && at(3) == Some(b'!') {
        panic!("the parser met a bug");
    }
    if bytes.len() == 19 && bytes.iter().rev().eq(b"sehsarc taht dees a") {
        panic!("the parser met a seed");
    }
    if std::env::var_os("OVERFLOW").is_some_and(|place| place == "main") && at(0) == Some(b'(') {
        recurse(0);
    }
    if std::env::var_os("OVERFLOW").is_some_and(|place| place == "thread") && at(0) == Some(b'(') {
        std::thread::spawn(|| recurse(0)).join().unwrap();
    }
    if std::env::var_os("VANISH").is_some() && at(0) == Some(b'(') && at(1) == Some(b')') {
        unsafe extern "C" {
            safe fn _exit(status: i32) -> !;
        }
        _exit(3);
    }
});

fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { std::hint::black_box(recurse(std::hint::black_box(depth + 1))) + 1 }
}
"#;

fn build(project: &Path, target: &str) -> PathBuf {
    let mut command = std::process::Command::new("cargo");
    Ran::of(
        command
            .args(["fuzz", "build", "-s", "none", target])
            .current_dir(project)
            .env("CARGO_TARGET_DIR", root().join("target")),
    )
    .exits(0);
    let triples = fs::read_dir(root().join("target")).unwrap().flatten();
    triples
        .map(|triple| triple.path().join("release").join(target))
        .find(|binary| binary.exists())
        .unwrap()
}

/// The binary of [`PARSER`], built once for all tests.
static PARSER_BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Folder::new();
    let package =
        |name| format!("[package]\nname = \"{name}\"\nversion = \"0.0.0\"\nedition = \"2024\"\n");
    folder.write("Cargo.toml", package("mine"));
    folder.write("src/lib.rs", "");
    let fuzz = "[package.metadata]\ncargo-fuzz = true\n[dependencies]\nlibfuzzer-sys = \"0.4\"\n\
                [[bin]]\nname = \"parser\"\npath = \"parser.rs\"\n[workspace]\n";
    folder.write("fuzz/Cargo.toml", package("mine-fuzz") + fuzz);
    folder.write("fuzz/parser.rs", PARSER);
    build(&folder.path(""), "parser")
});

fn with_parser() -> Folder {
    let folder = Folder::new();
    std::os::unix::fs::symlink(&*PARSER_BINARY, folder.path("parser")).unwrap();
    folder.write("spvtrip.toml", "[targets.parser]\nbinary = \"parser\"\n");
    folder
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn a_user_s_own_target_is_fuzzed_and_its_artifacts_join_the_same_bug() {
    let folder = with_parser();
    let service = folder.listen("serve");
    // With this variable a target skips its body, unless the worker removes it.
    let mut command = folder.command(&format!(
        "worker --server {} --target parser --jobs 1 --seed 1",
        service.url
    ));
    let worker = Running::start(command.env("RUST_LIBFUZZER_DEBUG_PATH", "debug.txt"));
    eventually("it goes on past the crash", || {
        folder
            .bugs()
            .pop()
            .filter(|bug| bug["count"].as_i64() > Some(1))
    });
    worker
        .stop(Signal::TERM)
        .exits(0)
        .prints("the parser met a bug");

    folder.write("artifacts/parser/crash-0123", "bug! and a good deal more");
    folder
        .run(&format!(
            "submit artifacts --server {} --wait 10m",
            service.url
        ))
        .exits(0)
        .prints("parser: crash (bug 1)");
    service.finish_tasks();
    folder.run("export 1 -o bug").exits(0);
    assert_eq!(folder.text("bug/reduced.bin"), "bug!");
    Ran::of(folder.program("sh").arg("bug/repro.sh")).exits(1);
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn the_corpus_is_pruned_and_carries_over_to_the_next_night() {
    let folder = with_parser();
    (0..50).for_each(|index| folder.write(&format!("seeds/{index}"), format!("seed {index}")));
    let service = folder.listen("serve --jobs 0");
    let night = |options: &str| {
        folder
            .run(&format!(
                "worker --server {} --target parser --jobs 1 --time 4s {options}",
                service.url
            ))
            .exits(0);
        service.get("corpus?target=parser&since=0")["inputs"]
            .as_array()
            .unwrap()
            .len()
    };
    assert!(
        night("--corpus seeds --shard 1") > 50,
        "only shard 0 prunes"
    );
    // Pruning gives up after half of a run's time.
    let kept = eventually("it is pruned", || Some(night("")).filter(|&kept| kept < 30));
    assert!(kept > 1, "the coverage was lost");
    folder.assert_no_scratch_files();
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn our_own_target_s_failures_are_the_subject_s_bugs_and_its_corpus_feeds_commands() {
    let folder = Folder::new();
    let binary = build(root(), "naga");
    let run = folder.listen(&format!("run --target {binary:?} --jobs 1 --seed 1"));
    let reduced =
        |bug: &serde_json::Value| bug["subject"] == "naga" && !bug["instructions"].is_null();
    eventually("two bugs are reduced", || {
        run.list("bugs").into_iter().filter(reduced).nth(1)
    });
    run.stop(Signal::INT).exits(0).prints("fuzz-naga");

    // The generator is not allowed floats here, so a module that has them came from the corpus.
    let has_float =
        r#"od -An -v -tx4 "$1" | grep -q 00030016 && { echo "no floats" >&2; exit 1; }"#;
    folder.subjects(&[("tool", has_float)]);
    let run = folder.listen("run --subject tool --only phis --jobs 1");
    let bug = eventually("a float arrives", || run.list("bugs?subject=tool").pop());
    let origin = run.get(&format!("bugs/{}", bug["id"]))["samples"][0]["origin"].clone();
    assert_eq!(origin, "the corpus of the fuzz target naga");
}

const RUN: &str = "run --target parser --jobs 1 --seed 1";

#[test]
#[ignore = "needs cargo-fuzz"]
fn a_seed_that_crashes_is_filed_before_it_is_pruned() {
    let folder = with_parser();
    folder.write("seeds/crashing", "a seed that crashes");
    folder.write("seeds/harmless", "a seed");
    let run = format!("{RUN} --corpus seeds --time 2s --fail-on any --listen 127.0.0.1:0");
    folder.run(&run).exits(1).prints("the parser met a seed");
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn a_stack_overflow_without_a_sanitizer_is_a_bug_with_its_input() {
    for place in ["main", "thread"] {
        let folder = with_parser();
        let mut command = folder.command(&format!("{RUN} --listen 127.0.0.1:0"));
        let run = Running::start(command.env("OVERFLOW", place)).listening();
        let bug = eventually("it is filed", || run.list("bugs?q=SIGSEGV").pop());
        run.stop(Signal::TERM).exits(0);
        folder.run(&format!("export {} -o bug", bug["id"])).exits(0);
        assert!(folder.read("bug/original.bin").starts_with(b"("));
    }
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn a_death_that_leaves_no_input_fails_the_run_at_its_end() {
    let folder = with_parser();
    let mut command = folder.command(&format!("{RUN} --listen 127.0.0.1:0"));
    let run = Running::start(command.env("VANISH", "1")).listening();
    run.await_log("saved no input");
    run.stop(Signal::TERM).exits(2).warns("saved no input");
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn a_target_that_is_rebuilt_during_the_run_loses_no_batch() {
    let folder = with_parser();
    let run = folder.listen("run --target parser --jobs 2 --seed 1");
    let builds = || run.get("bugs/1")["builds"].as_array().unwrap().len();
    eventually("the bug is found", || run.list("bugs").pop());
    for build in 2..5 {
        folder.write(
            "next",
            [fs::read(&*PARSER_BINARY).unwrap(), vec![0; build]].concat(),
        );
        fs::set_permissions(
            folder.path("next"),
            PARSER_BINARY.metadata().unwrap().permissions(),
        )
        .unwrap();
        fs::rename(folder.path("next"), folder.path("parser")).unwrap();
        eventually("the build is noticed", || (builds() == build).then_some(()));
    }
    run.stop(Signal::TERM).exits(0);
    assert!(!folder.path("spvtrip.db.spool").exists());
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn another_project_s_target_with_the_name_of_one_of_ours_is_its_own_subject() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(&*PARSER_BINARY, folder.path("decode")).unwrap();
    let run = folder.listen("run --target ./decode --jobs 1 --seed 1");
    assert_eq!(
        eventually("the bug is found", || run.list("bugs").pop())["subject"],
        "decode"
    );
    folder.write("artifacts/decode/crash-00", "bug!");
    // The first finding can arrive before the worker has told the service which binaries it has.
    let submit = format!("submit artifacts --wait 10m --server {}", run.url);
    eventually("the worker has offered its target", || {
        Some(folder.run(&submit)).filter(|ran| !ran.stderr.contains("the only fuzz target"))
    })
    .exits(0)
    .prints("decode: crash (bug 1)");
}
