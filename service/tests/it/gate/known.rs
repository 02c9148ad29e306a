//! `export --all` and `--known`, and `check` on a folder of one's own shaders.

use std::collections::BTreeMap;
use std::fs;

use super::{SELECT, define, folders, lines_starting, with_builds, write_shader, write_shaders};
use crate::program::{Folder, Ran};

/// The generated modules reach no fault, so all findings are those of `shaders`.
fn run(folder: &Folder, db: &str, options: &str) -> Ran {
    folder.run(&format!(
        "run --subject head --only names --time 2s --listen 127.0.0.1:0 --fail-on new --db {db} {options}"
    ))
}

/// A folder whose `known` has the old bugs that `shaders` shows.
fn with_known_bugs() -> Folder {
    let folder = with_builds("", "");
    write_shaders(&folder);
    run(&folder, "first.db", "--corpus shaders").exits(1);
    folder.listen("serve --db first.db").finish_tasks();
    folder.run("export --all -o known --db first.db").exits(0);
    folder
}

fn contents(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder.path("known"))
        .into_iter()
        .map(Result::unwrap);
    let files = entries.filter(|it| it.file_type().is_file());
    files
        .map(|it| {
            (
                it.path().display().to_string(),
                fs::read(it.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn known_bugs_are_not_new_in_an_empty_database_and_exporting_again_changes_nothing() {
    let folder = with_known_bugs();
    let before = contents(&folder);
    assert_eq!(folders(&folder, "known").len(), 2);
    define(&folder, "another build", "");
    let ran = run(&folder, "second.db", "--corpus shaders --known known");
    ran.exits(0)
        .prints("2 bugs, 0 of them new")
        .prints("Still there: 2 known bugs");
    folder.run("export --all -o known --db second.db").exits(0);
    assert!(contents(&folder) == before);

    define(&folder, "crash mended", "");
    let ran = run(&folder, "third.db", "--corpus shaders --known known")
        .exits(1)
        .prints("1 of them new");
    let passing = lines_starting(&ran, "The known bug known/head-crash-");
    assert!(
        passing.len() == 1 && passing[0].contains("now passes"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_bug_that_was_exported_as_fixed_is_new_when_it_is_back() {
    let folder = with_known_bugs();
    define(&folder, "mended", "");
    run(&folder, "first.db", "").exits(0).prints("is now fixed");
    folder.run("export --all -o known --db first.db").exits(0);
    run(&folder, "second.db", "--known known").exits(0);
    define(&folder, "", "");
    run(&folder, "third.db", "--known known")
        .exits(1)
        .prints("has_popcount");
    folder
        .run("check shaders --subject head --known known")
        .exits(1);
}

#[test]
fn a_run_says_which_bugs_hit_which_files() {
    let folder = with_builds("wrong-result", "");
    write_shaders(&folder);
    let ran = run(&folder, "spvtrip.db", "--corpus shaders --time 5s");
    let bugs = ran
        .stdout
        .split("\n\n")
        .filter(|it| it.starts_with("bug ") && it.contains("hits"));
    let files = |bug: &str| {
        Vec::from_iter(
            bug.lines()
                .filter_map(|it| it.strip_prefix("  hits shaders/")),
        )
        .join(" ")
    };
    let mut files = Vec::from_iter(bugs.map(files));
    files.sort();
    let expected = [
        "count-sum.spvasm count.spvasm",
        "difference.spvasm",
        "shift-sum.spvasm shift.spvasm",
    ];
    assert_eq!(files, expected, "{}", ran.stdout);
}

#[test]
fn check_groups_by_cause_and_passes_with_what_it_or_a_run_wrote() {
    let folder = with_known_bugs();
    let check = |options: &str| folder.run(&format!("check shaders --subject head {options}"));
    let ran = check("--shrink-time 1m")
        .exits(1)
        .prints("8 files: 4 pass, 4 findings with 2 causes.");
    assert_eq!(lines_starting(&ran, "in 2 files: head, ").len(), 2);
    assert_eq!(lines_starting(&ran, "shaders/").len(), 8);
    check("-o own").exits(1);

    write_shader(
        &folder,
        "shift-twice",
        "%w = OpShiftLeftLogical %t %x %z %y = OpShiftLeftLogical %t %w %z",
    );
    write_shader(&folder, "select-again", SELECT);
    for known in ["known", "own"] {
        define(&folder, "", "");
        check(&format!("--known {known}"))
            .exits(0)
            .prints("5 findings with 2 causes, 0 of them new.");
        // The new wrong result has the signature of a known one.
        define(&folder, "crash wrong-result", "");
        let ran = check(&format!("--known {known}"))
            .exits(1)
            .prints("4 causes, 2 of them new.");
        assert_eq!(lines_starting(&ran, "shaders/").len(), 3, "{}", ran.stdout);
    }
}

#[test]
fn a_folder_that_is_not_of_known_bugs_is_refused_and_one_from_an_editor_is_read() {
    let folder = with_known_bugs();
    let check = |known: &str| folder.run(&format!("check shaders --subject head --known {known}"));
    check("none").exits(2).warns("no such folder");
    check("shaders").exits(2).warns("there is no bug.json");
    let file = format!("known/{}/bug.json", folders(&folder, "known")[0]);
    let text = folder.text(&file);
    folder.write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    check("known").exits(0);
    folder.write(&file, text.replace("\"version\": 1", "\"version\": 2"));
    check("known").exits(2).warns("newer spvtrip");
    folder.write(&file, format!("<<<<<<< HEAD\n{text}"));
    check("known")
        .exits(2)
        .warns("bug.json: expected value at line 1");
}

#[test]
fn a_built_in_subject_or_a_preset_takes_more_ways_to_decline() {
    let folder = Folder::new();
    let check = |options: &str| {
        folder.run(&format!(
            "check cases/faults/input-block-struct.spvasm {options}"
        ))
    };
    check("--subject naga").exits(1);
    for table in [
        "unsupported = ['missing decoration']",
        "unsupported_in.parse = ['missing decoration']",
    ] {
        folder.write("spvtrip.toml", format!("[subjects.naga]\n{table}"));
        check("--subject naga").exits(0).prints("naga: unsupported");
        check("").prints("naga: unsupported");
        folder
            .run("check cases/faults/descending-offsets.spvasm --subject naga")
            .exits(1);
    }
    for (table, problem) in [
        ("timeout = '1s'", "built-in"),
        ("unsupported_in.read = []", "no step"),
        ("unsupported = ['(']", "line 2"),
    ] {
        folder.write("spvtrip.toml", format!("[subjects.naga]\n{table}"));
        check("--subject naga").exits(2).warns(problem);
    }

    folder.write(
        "spvtrip.toml",
        "[subjects.spirv-val]\nunsupported = ['not yet']\n",
    );
    folder.script(
        "bin/spirv-val",
        r#"for last; do :; done; [ $(cat -- "$last" | wc -c) -lt 300 ] || { echo "not yet" >&2; exit 1; }"#,
    );
    let mut command = folder.command(
        "check cases/faults/input-block-struct.spvasm --subject spirv-val --validator linked",
    );
    command.env("PATH", format!("bin:{}", std::env::var("PATH").unwrap()));
    Ran::of(&mut command).exits(0).prints("unsupported");
}
