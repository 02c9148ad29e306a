//! `check` and `subjects`: verdicts, exit statuses and set-up errors.

use crate::program::{Folder, PANICS_ON_BOOM, module_naming};

/// `boom.spvasm` crashes `old`, is declined by `middle`, and passes `new`.
fn three_builds() -> Folder {
    let folder = Folder::new();
    let declines = r#"grep -q boom "$1" && { echo "names are not supported" >&2; exit 1; }"#;
    folder.subjects(&[
        ("old", PANICS_ON_BOOM),
        ("middle", declines),
        ("new", ":"),
        ("broken", "echo 'unknown flag' >&2; exit 1"),
    ]);
    folder.write("boom.spvasm", module_naming("boom"));
    folder
}

#[test]
fn json_has_a_line_for_each_module_and_subject_in_order() {
    let folder = three_builds();
    folder.write("calm.spvasm", module_naming("calm"));
    let lines = folder
        .run("check boom.spvasm calm.spvasm --subject old --subject middle --json")
        .exits(1)
        .json_lines();
    let rows: Vec<_> = lines
        .iter()
        .map(|line| ["file", "subject", "verdict"].map(|field| line[field].as_str().unwrap()))
        .collect();
    let expected = [
        ["boom.spvasm", "old", "crash"],
        ["boom.spvasm", "middle", "unsupported"],
        ["calm.spvasm", "old", "pass"],
        ["calm.spvasm", "middle", "pass"],
    ];
    assert_eq!(rows, expected);
    for field in ["signature", "summary"] {
        assert!(
            lines[0][field]
                .as_str()
                .unwrap()
                .contains("no room for a name"),
            "{}",
            lines[0]
        );
    }
    folder.assert_no_scratch_files();
}

#[test]
fn several_subjects_give_a_matrix_without_colour_off_a_terminal() {
    let ran = three_builds()
        .run("check boom.spvasm --subject old --subject middle --subject new --validator linked")
        .exits(1);
    let matrix = "module       old    middle       new\nboom.spvasm  crash  unsupported  pass\n";
    assert!(
        ran.stdout.starts_with(matrix) && ran.stderr.is_empty(),
        "{ran:?}"
    );
}

#[test]
fn bisect_exits_as_git_expects() {
    let folder = three_builds();
    for (subject, plain, bisect) in [
        ("old", 1, 1),
        ("middle", 0, 125),
        ("new", 0, 0),
        ("broken", 2, 125),
        ("mistyped", 2, 128),
    ] {
        folder
            .run(&format!("check boom.spvasm --subject {subject}"))
            .exits(plain);
        folder
            .run(&format!("check boom.spvasm --subject {subject} --bisect"))
            .exits(bisect);
    }
}

#[test]
fn an_invalid_module_is_unjudged_and_exits_2_unless_there_is_a_finding() {
    let folder = three_builds();
    let invalid = "cases/invalid/phi-missing-predecessor.spvasm";
    folder
        .run(&format!("check {invalid} --subject old"))
        .exits(2)
        .prints("unjudged: the input is invalid");
    folder
        .run(&format!("check {invalid} boom.spvasm --subject old"))
        .exits(1);
}

#[test]
fn a_subject_that_does_not_work_is_a_set_up_error_and_never_a_bug() {
    let folder = three_builds();
    folder
        .run("run --subject broken --time 1s --listen 127.0.0.1:0")
        .exits(2)
        .warns("unknown flag");
    assert!(!folder.path("spvtrip.db").exists());
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(&folder.run("subjects --json").exits(0).stdout).unwrap();
    let works = |name| {
        rows.iter().find(|row| row["name"] == name).unwrap()["works"]
            .as_bool()
            .unwrap()
    };
    assert_eq!(
        [works("naga"), works("new"), works("broken")],
        [true, true, false]
    );
}

#[test]
fn a_mistake_in_the_configuration_is_reported_with_its_line() {
    let folder = Folder::new();
    folder.write(
        "mine.toml",
        "[subjects.a]\nsteps = [[\"cp\", \"{in}\", \"{out}\"]]\nkeeps = \"everything\"\n",
    );
    folder
        .run("--config mine.toml subjects")
        .exits(2)
        .warns("mine.toml, line 3");
    folder.write(
        "mine.toml",
        "[targets.a]\nbinary = \"a\"\ntimeot = \"1s\"\n",
    );
    folder
        .run("subjects --config mine.toml")
        .exits(2)
        .warns("line 3");
}

#[test]
fn layout_options_and_another_validator_decide_what_is_valid() {
    let folder = Folder::new();
    let block = "OpDecorate %block Block\nOpMemberDecorate %block 0 Offset 0\nOpMemberDecorate %block 1 Offset 4\n\
                 OpDecorate %buffer DescriptorSet 0\nOpDecorate %buffer Binding 0\n%void =";
    let types = "%vector = OpTypeVector %int 4\n%block = OpTypeStruct %int %vector\n\
                 %pointer = OpTypePointer StorageBuffer %block\n%buffer = OpVariable %pointer StorageBuffer\n%one =";
    folder.write(
        "tight.spvasm",
        module_naming("a")
            .replace("%void =", block)
            .replace("%one =", types),
    );
    let check = "check tight.spvasm --subject codec --target-env vulkan1.1";
    folder.run(check).exits(2).prints("unjudged");
    folder
        .run(&format!("{check} --scalar-block-layout"))
        .exits(0);
    folder.script("lenient", "exit 0");
    folder
        .run(&format!("{check} --validator ./lenient"))
        .exits(0);
    folder
        .run(&format!("{check} --validator ./absent"))
        .exits(2)
        .warns("absent");
}
