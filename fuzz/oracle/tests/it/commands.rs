//! Command subjects: how their endings are read, their limits, and the try-out.

use std::fs;
use std::path::Path;

use spvtrip_oracle::{Settings, Validator, Verdict, VerdictKind::*, judge, probe};

use crate::cases::{case, script, verdict};

fn run(text: &str, settings: &str) -> Verdict {
    let (subject, _folder) = script(text, settings);
    verdict(&subject, &case("valid/single-block-loop"))
}

#[test]
fn each_way_to_end_has_its_verdict() {
    let declines = r#"unsupported = ["(?i)unhandled|Not implemented"]"#;
    for (text, kind, cause) in [
        (r#"cp "$1" "$2""#, Pass, ""),
        (
            "echo 'error: Unhandled opcode 7' >&2; exit 1",
            Unsupported,
            "Unhandled opcode N",
        ),
        (
            r#"echo warning: w >&2; echo "$1:3: error: bad id %12" >&2; exit 1"#,
            RejectsValid,
            "bad id %_",
        ),
        ("echo on stdout; exit 2", RejectsValid, "on stdout"),
        ("exit 11", RejectsValid, "exit status 11 and no message"),
        ("true", RejectsValid, "exit status 0 and no output file"),
        ("kill -SEGV $$", Crash, "SIGSEGV"),
        ("sh -c 'kill -SEGV $$'; exit $?", Crash, "SIGSEGV"),
        ("echo unhandled >&2; kill -SEGV $$", Crash, "SIGSEGV"),
        (
            r#"echo "t: a.cpp:9: f: Assertion \`Not implemented' failed." >&2; kill -ABRT $$"#,
            Unsupported,
            "a.cpp",
        ),
        (
            r"printf 'panicked at src/a.rs:1:2:\nboom\n' >&2; exit 101",
            Crash,
            "panic in a.rs: boom",
        ),
        (
            r#"echo 'a.c:1:2: runtime error: overflow' >&2; cp "$1" "$2""#,
            Crash,
            "overflow",
        ),
        (
            r#"echo text > "$2""#,
            InvalidOutput,
            "the output is not a module",
        ),
        (r#"head -c 28 "$1" > "$2""#, InvalidOutput, "OpMemoryModel"),
    ] {
        let verdict = run(text, declines);
        assert!(
            verdict.kind == kind && verdict.signature.contains(cause),
            "{text}: {verdict:?}"
        );
    }
}

#[test]
fn a_timeout_ends_the_whole_process_group_and_removes_the_scratch_directory() {
    let text = r#"mkfifo held; sleep 600 1<>held & dirname "$1" > scratch; sleep 600"#;
    let (subject, folder) = script(text, r#"timeout = "2s""#);
    let verdict = verdict(&subject, &case("valid/single-block-loop"));
    assert!(verdict.kind == Hang && verdict.provisional, "{verdict:?}");

    // Reading a pipe ends only when no process has it open for writing.
    let writer = fs::File::options()
        .read(true)
        .write(true)
        .open(folder.path().join("held"))
        .unwrap();
    let reader = fs::File::open(folder.path().join("held")).unwrap();
    drop(writer);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "");
    assert!(
        !Path::new(
            fs::read_to_string(folder.path().join("scratch"))
                .unwrap()
                .trim()
        )
        .exists()
    );
}

#[test]
fn output_is_limited_and_the_log_stays_small() {
    for text in ["yes >&2", r#"yes > "$2"; kill -XFSZ $$"#] {
        let verdict = run(text, "output_mib = 1");
        assert_eq!(
            (verdict.kind, &*verdict.summary),
            (OutOfMemory, "wrote more than 1 MiB"),
            "{text}"
        );
        assert!(verdict.log.len() < 100_000);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_of_a_grandchild_is_limited() {
    let verdict = run(
        "(head -c 40000000 /dev/zero; sleep 600) | tail -n 1",
        "memory_mib = 20\ntimeout = \"10m\"",
    );
    assert_eq!(
        (verdict.kind, &*verdict.summary),
        (OutOfMemory, "used more than 20 MiB of memory")
    );
}

#[test]
fn a_subject_that_fails_on_a_known_good_module_is_a_set_up_error() {
    for (text, cause) in [
        (
            "echo 'unknown flag --oops' >&2; exit 1",
            "unknown flag --oops",
        ),
        ("echo 'unsupported' >&2; exit 1", "known-good"),
        ("no-such-program-anywhere", "cannot start"),
        ("true", "no output file"),
        (r#"echo text > "$2""#, "not a module"),
    ] {
        let (subject, _folder) = script(text, r#"unsupported = ["unsupported"]"#);
        let error = probe(&subject, &Settings::default())
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("the subject tool") && error.contains(cause),
            "{text}: {error}"
        );
    }
}

#[test]
fn a_missing_preset_says_how_to_get_it() {
    let error = probe(&crate::cases::named("mlir-999"), &Settings::default())
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("cannot run mlir-translate-999") && error.contains("To get it"),
        "{error}"
    );
}

#[test]
fn a_build_changes_with_its_script_and_not_otherwise() {
    let (subject, folder) = script(
        r#"cp "$1" "$2""#,
        r#"version = ["printf", "Tool\n  version 1.2\n"]"#,
    );
    let build = || probe(&subject, &Settings::default()).unwrap();
    let first = build();
    assert_eq!((&*first.version, &first), ("version 1.2", &build()));
    fs::write(folder.path().join("tool.sh"), r#"cat "$1" > "$2""#).unwrap();
    assert_ne!(build().id, first.id);
}

#[test]
fn a_validator_that_is_missing_or_no_validator_is_a_set_up_error() {
    for program in ["/no/such/spirv-val", "false"] {
        let mut settings = Settings::default();
        settings.validator = Validator::Installed(program.into());
        let judged = judge(
            &crate::cases::named("codec"),
            &case("valid/single-block-loop"),
            &settings,
            &mut |_| {},
        );
        assert!(judged.unwrap_err().to_string().contains(program));
    }
}
