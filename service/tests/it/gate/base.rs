//! `--base` fails on what the base does better, and on nothing else.

use quick_xml::Reader;
use quick_xml::events::Event;

use super::{FEATURES, define, folders, lines_starting, with_builds, write_shader, write_shaders};
use crate::program::{Folder, Ran};
use crate::service::PROGRAM;

const GATE: &str = "--subject head --base main";

fn run(folder: &Folder, options: &str) -> Ran {
    folder.run(&format!(
        "run {GATE} --seed 1 --listen 127.0.0.1:0 --only {FEATURES} {options}"
    ))
}

/// Runs the indented commands of a listing, and gives their exit statuses.
fn statuses_of_commands(folder: &Folder, listing: &str) -> Vec<Option<i32>> {
    let commands = listing.lines().filter_map(|it| it.strip_prefix("  "));
    let run = |line: &str| {
        let line = line.replacen("spvtrip ", &format!("{PROGRAM} "), 1);
        Ran::of(folder.program("sh").args(["-c", &line])).status
    };
    commands
        .filter(|it| it.starts_with("spvtrip"))
        .map(run)
        .collect()
}

/// The names of the elements of an XML file, which must be well-formed.
fn elements(xml: &str) -> Vec<String> {
    let (mut reader, mut names) = (Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(it) | Event::Empty(it) => names.push(it.name().as_ref().to_owned()),
            Event::Eof => return names,
            _ => {}
        }
    }
}

#[test]
#[ignore = "takes about a minute"]
fn each_planted_regression_is_found_among_old_bugs_and_is_the_only_one_listed() {
    for fault in [
        "crash",
        "wrong-result",
        "invalid-output",
        "changed",
        "rejects-valid",
    ] {
        let folder = with_builds(fault, "");
        let ran = run(&folder, "--time 8s")
            .exits(1)
            .prints("1 regression against main")
            .prints("The base fails too");
        let listed = lines_starting(&ran, "regression: ");
        assert!(
            listed.len() == 1 && listed[0].contains(&format!(", {fault}: ")),
            "{}",
            ran.stdout
        );
        assert_eq!(folders(&folder, "spvtrip-regressions").len(), 1);
        assert_eq!(folder.bugs().len(), 1);
        assert!(
            folder.bugs()[0]["instructions"].as_u64() < Some(30),
            "{}",
            ran.stdout
        );
        assert_eq!(
            statuses_of_commands(&folder, &ran.stdout),
            [Some(1); 2],
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn an_exchanged_opcode_is_one_regression_wherever_it_stands() {
    let folder = with_builds("wrong-result", "");
    write_shader(&folder, "plain", "%y = OpISub %t %x %z");
    let counter = "OpBranch %head %head = OpLabel %y = OpPhi %t %z %entry %less %next
        %more = OpUGreaterThanEqual %bool %y %z OpLoopMerge %end %next None OpBranchConditional %more %next %end
        %next = OpLabel %less = OpISub %t %y %z OpBranch %head %end = OpLabel";
    write_shader(&folder, "counter", counter);
    let ran = folder.run(&format!("check shaders {GATE}")).exits(1);
    let listed = lines_starting(&ran, "regression");
    assert!(
        listed.len() == 1 && listed[0].contains("in 2 files"),
        "{}",
        ran.stdout
    );
    assert!(listed[0].ends_with("OpISub becomes OpIAdd"), "{listed:?}");
}

#[test]
fn old_bugs_are_counted_in_one_line_and_never_filed() {
    let folder = with_builds("", "");
    write_shaders(&folder);
    let ran = run(&folder, "--time 2s --corpus shaders")
        .exits(0)
        .prints("no regression against main");
    assert_eq!(lines_starting(&ran, "The base fails too").len(), 1);
    assert!(folder.bugs().is_empty() && !folder.path("spvtrip-regressions").exists());
}

#[test]
fn a_regression_fails_every_run_on_one_database_until_the_base_has_it_too() {
    let folder = with_builds("crash", "");
    write_shaders(&folder);
    for _ in 0..2 {
        run(&folder, "--time 2s --corpus shaders")
            .exits(1)
            .prints("hits shaders/select.spvasm");
    }
    define(&folder, "crash", "crash");
    run(&folder, "--time 2s --corpus shaders").exits(0);
    assert_eq!(folder.bugs()[0]["state"], "fixed");
}

#[test]
fn a_flaky_finding_never_fails_it() {
    for main in ["", "flaky"] {
        let folder = with_builds("flaky", main);
        write_shaders(&folder);
        folder.run(&format!("check shaders {GATE}")).exits(0);
    }
    let folder = with_builds("flaky", "flaky");
    run(&folder, "--time 3s --enable division").exits(0);
}

#[test]
fn a_fault_on_what_the_base_declines_is_shown_apart() {
    let folder = with_builds("new-switches", "rejects-valid");
    write_shaders(&folder);
    let check = folder
        .run(&format!("check shaders {GATE}"))
        .prints("shaders/switch.spvasm");
    for ran in [check, run(&folder, "--time 2s --corpus shaders")] {
        let ran = ran.exits(0).prints("no regression");
        assert!(
            lines_starting(&ran, "new ground")
                .iter()
                .any(|it| it.contains("cases.empty()")),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn a_base_that_does_not_start_is_exit_2() {
    let folder = with_builds("", "");
    write_shaders(&folder);
    folder.write(
        "spvtrip.toml",
        folder.text("spvtrip.toml")
            + "[subjects.gone]\nextends = 'main'\nprograms = { './tool' = './none' }",
    );
    for command in ["run --time 1s --listen 127.0.0.1:0", "check shaders"] {
        let ran = folder.run(&format!(
            "{command} --subject head --base gone --junit junit.xml"
        ));
        ran.exits(2).warns("the base does not start");
        assert!(elements(&folder.text("junit.xml")).contains(&"error".to_owned()));
        folder
            .run(&format!("{command} --subject head --base typo"))
            .exits(2)
            .warns("no subject \"typo\"");
    }
}

#[test]
fn check_reduces_each_regression_and_tells_ci_systems() {
    let folder = with_builds("crash rejects-valid mended", "");
    write_shaders(&folder);
    folder.write(
        "shaders/a<&\"\x1b.spvasm",
        folder.text("shaders/select.spvasm"),
    );
    let mut command = folder.command(&format!("check shaders {GATE} --junit junit.xml"));
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", "summary.md");
    let ran = Ran::of(&mut command)
        .exits(1)
        .prints("regression, in 2 files: main..head, crash: ")
        .prints("regression, in 1 file: main..head, rejects-valid: ")
        .prints("do not count: 2 findings with 1 signature")
        .prints("9 files: 4 pass, 5 findings; 2 regressions against main.")
        .warns("::error file=shaders/switch.spvasm,title=");
    assert_eq!(
        statuses_of_commands(&folder, &ran.stdout),
        [Some(1); 4],
        "{}",
        ran.stdout
    );
    assert_eq!(
        folder.text("summary.md").matches("**regression:**").count(),
        2
    );
    let elements = elements(&folder.text("junit.xml"));
    let count = |name| elements.iter().filter(|it| *it == name).count();
    assert_eq!(["testcase", "failure", "skipped"].map(count), [9, 3, 2]);

    let lines = folder
        .run(&format!("check shaders {GATE} --json"))
        .exits(1)
        .json_lines();
    let count = |standing| lines.iter().filter(|it| it["standing"] == standing).count();
    assert_eq!(
        (lines.len(), count("regression"), count("shared")),
        (9, 3, 2)
    );
}

#[test]
#[ignore = "needs the current SPIRV-Tools"]
fn a_real_tool_passes_against_itself() {
    let (folder, current) = (
        Folder::new(),
        std::env::var("SPVTRIP_CURRENT_TOOLS").unwrap(),
    );
    folder.write(
        "spvtrip.toml",
        format!("[subjects.current]\nextends = 'installed-spirv-opt'\nprograms = {{ spirv-opt = '{current}/spirv-opt' }}"),
    );
    let ran = folder.run("run --subject current --base current --time 10s --listen 127.0.0.1:0");
    ran.exits(0).prints("The base fails too");
}
