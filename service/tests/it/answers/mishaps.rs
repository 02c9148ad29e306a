//! What never happens again opens no bug, and what does is one bug whatever its words.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;

use super::GATE;
use crate::placing::{DIES_ON_SUMS_AND_BIT_COUNTS, bit_counting};
use crate::program::{Folder, Ran, Running, module_naming};
use crate::service::PROGRAM;
use crate::waiting::eventually;

/// A folder whose `tool` does `mishap` the first time that it gets the corpus's module.
fn with_mishap(mishap: &str) -> Folder {
    let folder = Folder::with_boom();
    let once = format!(r#"if grep -q boom "$1" && rm armed 2>/dev/null; then {mishap}; fi"#);
    folder.subjects(&[("tool", &once)]);
    folder.write("armed", "");
    folder
}

#[test]
fn a_failure_that_never_repeats_is_unconfirmed_and_fails_no_gate() {
    for (mishap, verdict) in [
        ("kill -KILL $$", "out-of-memory"),
        ("sh -c 'kill -KILL $$' 2>/dev/null; exit", "out-of-memory"),
        ("kill -SEGV $$", "crash"),
        (
            "echo the licence server is away >&2; exit 1",
            "rejects-valid",
        ),
    ] {
        let folder = with_mishap(mishap);
        let unconfirmed = format!("tool: 1 unconfirmed, which never happened again: {verdict}");
        folder
            .run(GATE)
            .exits(0)
            .prints("no bugs")
            .prints(&unconfirmed);
        assert!(folder.bugs().is_empty());
        folder.run("bugs").warns("unconfirmed").warns(verdict);

        let service = folder.listen("serve --jobs 0");
        assert_eq!(
            service.get("overview")["unconfirmed"][0]["verdict"],
            verdict
        );
        folder.write("kept.spv", service.download("unconfirmed/1/input"));
        folder
            .run("diff kept.spv corpus/boom.spvasm --keeps words")
            .exits(0);

        folder.write("armed", "");
        folder
            .run("check corpus --subject tool")
            .exits(0)
            .warns("unconfirmed");
    }
}

#[test]
fn an_upload_s_failure_that_never_repeats_opens_no_bug() {
    let folder = with_mishap("kill -KILL $$");
    let service = folder.listen("serve");
    let submit = format!(
        "submit corpus --subject tool --wait 10m --server {}",
        service.url
    );
    folder.run(&submit).exits(0).prints("tool: pass");
    assert_eq!(
        (folder.bugs().len(), service.list("unconfirmed").len()),
        (0, 1)
    );
}

#[test]
fn a_kill_during_a_replay_opens_no_bug() {
    let folder = Folder::with_boom();
    folder.run(GATE).exits(1);
    // The replay runs the original module three times, and the last run is the one that it shows.
    let third = r#"grep -q boom "$1" && echo >> runs && [ $(wc -l < runs) = 3 ] && kill -KILL $$"#;
    folder.install(third, 1);
    folder.run(&GATE.replace("--corpus corpus", "")).exits(0);
    assert_eq!(
        Vec::from_iter(folder.bugs().iter().map(|it| &it["state"])),
        ["fixed"]
    );
}

#[test]
fn sigterm_behind_a_wrapper_is_no_refusal() {
    // Three in a row would pass for confirmation.
    let folder = Folder::with_boom();
    let thrice = r#"grep -q boom "$1" && echo >> runs && [ $(wc -l < runs) -le 3 ] && { sh -c 'kill -TERM $$'; exit; }"#;
    folder.subjects(&[("tool", thrice)]);
    folder.run(GATE).exits(0).prints("no bugs");
}

#[test]
fn trouble_that_fails_every_module_for_a_while_opens_no_bug() {
    let folder = Folder::with_boom();
    let for_a_while = r#"grep -q boom "$1" && rm armed 2>/dev/null && seq 8 > left
        [ -s left ] && { sed -i 1d left; echo cannot reach the cache >&2; exit 1; }"#;
    folder.subjects(&[("tool", for_a_while)]);
    folder.write("armed", "");
    folder.run(GATE).exits(0).prints("no bugs");
    assert_eq!(folder.text("left"), "");
}

#[test]
#[ignore = "mounts a small file system, which needs unshare and user namespaces or root"]
fn a_scratch_disk_that_is_full_for_a_second_is_no_bug() {
    let folder = Folder::with_boom();
    let run = "run --subject codec --subject tool --only names -j 2 --listen 127.0.0.1:0";
    let mount = format!("mount -t tmpfs -o size=8m scratch tmp && exec {PROGRAM} {run}");
    let mut command = folder.program("unshare");
    let run = Running::start(command.args(["-rm", "sh", "-c", &mount])).listening();
    let filler = format!(
        "/proc/{}/root{}",
        run.id(),
        folder.path("tmp/filler").display()
    );
    for _ in 0..3 {
        let before = run.sum("workers", "executions");
        eventually("the work goes on", || {
            (run.sum("workers", "executions") > before).then_some(())
        });
        // The journals free a little room all the time, so one attempt does not keep it full.
        let fill = format!("for _ in $(seq 200); do cat /dev/zero >> {filler}; sleep 0.004; done");
        Ran::of(folder.program("sh").args(["-c", &fill]));
        fs::remove_file(&filler).unwrap();
    }
    let ran = run.stop(Signal::TERM).exits(0).prints("no bugs");
    assert!(ran.stderr.contains("trying again"), "{ran:?}");
}

/// Refuses a module that names `boom`, in words of which two are never the same.
const RANDOM_WORDS: &str = r#"word() { od -An -N6 -tx1 /dev/urandom | tr -d ' ' | tr 0-9 g-p; }
    grep -q boom "$1" && { echo "error: job $(word) has no room in pool $(word)" >&2; exit 1; }"#;

#[test]
fn a_random_word_in_a_message_is_masked() {
    let folder = Folder::new();
    folder.subjects(&[("tool", RANDOM_WORDS)]);
    for index in 0..6 {
        folder.write(
            &format!("corpus/{index}.spvasm"),
            module_naming(&format!("boom{index}")),
        );
    }
    let signature = "tool: step 1: rejects-valid: job <varies> has no room in pool <varies>";
    let checked = folder
        .run("check corpus/0.spvasm --subject tool --json")
        .exits(1);
    assert_eq!(checked.json_lines()[0]["signature"], signature);
    folder
        .run("reduce corpus/0.spvasm --subject tool -o small.spv")
        .exits(0)
        .warns(signature);
    assert!(folder.read("small.spv").len() < 300);

    let run = folder.listen("run --subject tool --corpus corpus --only names -j 1");
    eventually("all have been reported", || {
        (run.sum("workers", "findings") >= 6).then_some(())
    });
    run.finish_tasks();
    run.stop(Signal::TERM).exits(0);
    folder.run("triage recompute").exits(0);
    // A rebuild with the fault still has the bug, and no other.
    folder.install(&format!("# rebuilt\n{RANDOM_WORDS}"), 1);
    folder.run(GATE).exits(0);
    let bugs = folder.bugs();
    assert_eq!(
        (bugs.len(), &bugs[0]["state"]),
        (1, &"open".into()),
        "{bugs:#?}"
    );
    assert!(
        bugs[0]["flaky"].is_null() && bugs[0]["instructions"].as_i64() < Some(20),
        "{bugs:#?}"
    );
}

#[test]
fn an_unrelated_bare_signal_leaves_a_fixed_bug_fixed() {
    // The later fault needs what the earlier one did, and in the second round nothing else that shows.
    for needs in ["000400cd", "6f6f62"] {
        let folder = Folder::new();
        folder.write("a.spvasm", module_naming("first"));
        folder.write("c.spvasm", module_naming("third"));
        let both = module_naming("boom").replace(
            "%sum3 = OpIAdd %int %one %one",
            "%sum3 = OpBitCount %int %one",
        );
        folder.write("b.spvasm", both.replace("\"boom\"", "\"boo\""));
        let submit = |line: &str, day, file: &str| {
            folder.install(line, day);
            let service = folder.listen("serve");
            let submit = format!(
                "submit {file} --subject tool --wait 10m --server {}",
                service.url
            );
            folder.run(&submit).exits(0).prints("crash");
            // Replays on the earlier builds wait for ever.
            let version = service.get("artifacts")[0]["results"][0]["build"]["version"].clone();
            let is_due = |task: &Value| task["version"].is_null() || task["version"] == version;
            let is_done = || {
                !service.get("tasks")["queued"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(is_due)
            };
            eventually("the tasks are done", || is_done().then_some(()));
            folder.bugs()
        };
        let has = |word| format!(r#"od -An -v -tx4 "$1" | grep -q {word}"#);
        let first = submit(
            &format!("{} && kill -SEGV $$", has("00050080")),
            1,
            "a.spvasm",
        )
        .remove(0);
        let later = format!("{} && {} && kill -SEGV $$", has("00050080"), has(needs));
        let bugs = submit(&later, 2, "b.spvasm");
        assert_eq!(
            Vec::from_iter(bugs.iter().map(|it| &it["state"])),
            ["fixed", "open"]
        );
        assert_eq!(
            (&bugs[0]["title"], &bugs[0]["count"]),
            (&first["title"], &first["count"])
        );

        // The first fault itself still comes back as the first bug.
        let bugs = submit(
            &format!("# again\n{} && kill -SEGV $$", has("00050080")),
            3,
            "c.spvasm",
        );
        assert_eq!(
            (bugs.len(), &bugs[0]["state"]),
            (2, &"regressed".into()),
            "{bugs:#?}"
        );
    }
}

#[test]
fn the_terminal_announces_each_bug_that_is_placed_or_fixed() {
    let folder = Folder::new();
    folder.install(DIES_ON_SUMS_AND_BIT_COUNTS, 1);
    folder.write("corpus/a.spvasm", module_naming("common"));
    folder.write("corpus/b.spvasm", bit_counting());
    let command = "run --subject tool --corpus corpus --only names -j 1";
    for (news, summary) in [
        ("new bug", "2 of them new"),
        ("fixed bug", "bug 2 is now fixed"),
    ] {
        let run = folder.listen(command);
        (1..=2).for_each(|bug| run.await_log(&format!("{news} {bug}: tool, crash")));
        let ran = run.stop(Signal::TERM).exits(0).prints(summary);
        assert_eq!(
            ran.stderr.matches(&format!("{news} 1:")).count(),
            1,
            "{ran:?}"
        );
        folder.install(":", 2);
    }
}
