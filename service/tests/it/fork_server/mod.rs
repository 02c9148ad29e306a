//! A step that is forked behaves as one that is started plainly, and one that cannot be is not.

mod presets;

use std::fs;

use rustix::process::Signal;
use serde_json::Value;
use spvtrip_oracle::{Case, Settings, Subjects, Verdict, VerdictKind, assemble, judge};

use crate::program::{Folder, Ran, module_naming};
use crate::waiting::eventually;

fn compile(folder: &Folder, flags: &str) {
    folder.write("probe.cpp", include_str!("probe.cpp"));
    let mut command = folder.program("c++");
    Ran::of(
        command
            .args(["probe.cpp", "-pthread", "-o", "probe"])
            .args(flags.split_whitespace()),
    )
    .exits(0);
}

/// A folder whose subject `tool` is `probe.cpp`, compiled with these flags.
fn with_probe(flags: &str) -> Folder {
    let folder = Folder::new();
    compile(&folder, flags);
    let config = format!(
        r#"[subjects.tool]
        steps = [["./probe", "{{in}}", "{{out}}", "", "two words", "{{env}}"]]
        keeps = "structure"
        timeout = "2s"
        memory_mib = 100
        output_mib = 2
        environment = {{ STARTS = {:?}, LD_PRELOAD = "libm.so.6" }}"#,
        folder.path("starts")
    );
    folder.write("spvtrip.toml", config);
    folder
}

fn verdict(folder: &Folder, name: &str, fork_server: bool) -> Verdict {
    let subject = Subjects::load(&folder.path("spvtrip.toml"))
        .unwrap()
        .get("tool")
        .unwrap();
    let case = Case::new(assemble(module_naming(name).as_bytes(), None).unwrap());
    let mut settings = Settings::default();
    settings.fork_server = fork_server;
    judge(&subject, &case, &settings, &mut |_| {}).unwrap()
}

fn starts(folder: &Folder) -> usize {
    folder.text("starts").lines().count()
}

#[test]
fn a_forked_step_sees_and_ends_as_a_plain_one() {
    let folder = with_probe("");
    for (name, kind) in [
        ("boom", VerdictKind::RejectsValid),
        ("flood", VerdictKind::OutOfMemory),
        ("greed", VerdictKind::OutOfMemory),
        ("sleep", VerdictKind::Hang),
        ("fault", VerdictKind::Crash),
    ] {
        let plain = verdict(&folder, name, false);
        assert_eq!(verdict(&folder, "sum", true).kind, VerdictKind::Pass);
        let before = starts(&folder);
        let forked = verdict(&folder, name, true);
        // A crash is run again for its stack.
        assert_eq!(
            starts(&folder) - before,
            usize::from(kind == VerdictKind::Crash),
            "{name}"
        );
        assert_eq!((forked.kind, &forked.signature), (kind, &plain.signature));
        // Each trip has a scratch directory of its own, and the order of variables is nobody's promise.
        let lines = |it: &Verdict| {
            let shown = |line: &str| {
                if line.starts_with("env TMPDIR=") {
                    "TMPDIR".to_owned()
                } else {
                    line.to_owned()
                }
            };
            std::collections::BTreeSet::from_iter(it.log.lines().map(shown))
        };
        assert_eq!(lines(&forked), lines(&plain), "{name}");
    }
}

#[test]
fn a_crash_that_has_no_stack_does_not_cost_the_next_one_its_own() {
    let folder = with_probe("");
    let signatures = ["fault", "shot", "fault"].map(|it| verdict(&folder, it, true).signature);
    assert!(
        signatures[0].contains("main") && !signatures[1].contains("main"),
        "{signatures:?}"
    );
    assert_eq!(signatures[0], signatures[2]);
}

#[test]
fn a_program_that_is_built_again_is_not_served_from_the_old_one() {
    let folder = with_probe("");
    assert_eq!(verdict(&folder, "sum", true).kind, VerdictKind::Pass);
    compile(&folder, "-DREFUSES_SUMS");
    assert_eq!(
        verdict(&folder, "sum", true).kind,
        VerdictKind::RejectsValid
    );
}

#[test]
fn what_cannot_be_forked_starts_plainly_and_subjects_says_why() {
    let why = |folder: &Folder| -> Value {
        let rows: Value =
            serde_json::from_str(&folder.run("subjects tool --json").exits(0).stdout).unwrap();
        rows[0]["starts"][0]["plain_because"].clone()
    };
    let works = |folder: &Folder| {
        (0..20).for_each(|it| folder.write(&format!("sums/{it}.spvasm"), module_naming("sum")));
        folder
            .run("check sums --subject tool -j 1")
            .exits(0)
            .prints("20 pass");
    };
    let folder = with_probe("");
    works(&folder);
    assert!(starts(&folder) < 5 && why(&folder).is_null());
    folder.run("subjects tool").prints("forked");
    for (flags, reason) in [
        ("-static", "statically"),
        ("-DSTARTS_A_THREAD", "threads"),
        ("-DKEEPS_A_FILE", "opens files"),
        ("-DREADS_ARGUMENTS_EARLY", "fails when it is forked"),
    ] {
        let folder = with_probe(flags);
        works(&folder);
        assert!(
            why(&folder).as_str().is_some_and(|it| it.contains(reason)),
            "{flags}: {}",
            why(&folder)
        );
    }
    folder.script("probe", r#"cp "$1" "$2""#);
    works(&folder);
    folder
        .run("subjects tool")
        .prints("tool: step 1 starts plainly, since it is a script");
}

#[test]
#[ignore = "needs the compiler's AddressSanitizer"]
fn a_sanitizer_that_objects_to_a_preloaded_library_is_started_plainly() {
    let folder = with_probe("-fsanitize=address");
    let config = folder.text("spvtrip.toml").replace(
        r#"LD_PRELOAD = "libm.so.6""#,
        r#"ASAN_OPTIONS = "detect_leaks=0""#,
    );
    folder.write("spvtrip.toml", config);
    folder.write("sum.spvasm", module_naming("sum"));
    folder.run("check sum.spvasm --subject tool").exits(0);
    folder.run("subjects tool").prints("sanitizers");
}

#[test]
fn a_killed_run_leaves_no_server_and_no_step() {
    for signal in [Signal::INT, Signal::KILL] {
        let folder = with_probe("");
        folder.write(
            "spvtrip.toml",
            folder.text("spvtrip.toml").replace("2s", "10m"),
        );
        folder.write("corpus/sleep.spvasm", module_naming("sleep"));
        let probes = || {
            let processes = fs::read_dir("/proc").unwrap().flatten();
            let programs = processes.filter_map(|it| fs::read_link(it.path().join("exe")).ok());
            programs.filter(|it| *it == folder.path("probe")).count()
        };
        let running = folder.spawn("run --subject tool --corpus corpus --listen 127.0.0.1:0 -j 1");
        folder.await_file("asleep");
        assert_eq!(probes(), 3, "the server, the step and the step's child");
        running.stop(signal);
        eventually("all have ended", || (probes() == 0).then_some(()));
    }
}

#[test]
fn a_relative_entry_of_path_means_the_working_folder() {
    let folder = Folder::new();
    folder.write("sum.spvasm", module_naming("sum"));
    folder.script(
        "bin/spirv-val",
        r#"grep -qs sum -- "$@" /dev/null && { echo "error: mine" >&2; exit 1; }; echo 1"#,
    );
    let mut command = folder.command("check sum.spvasm --subject spirv-val --validator linked");
    command.env("PATH", format!("bin:{}", std::env::var("PATH").unwrap()));
    Ran::of(&mut command).exits(1).prints("mine");
}
