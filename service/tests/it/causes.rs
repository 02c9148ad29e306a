//! From findings to one bug for each cause: cures, stacks and gaps, and triage of what is left.

use serde_json::{Value, json};

use crate::messages::column;
use crate::program::{Folder, Ran, Running, module_naming};
use crate::waiting::eventually;

/// A module with one more instruction, and these annotations.
fn with(annotations: &str, instruction: &str) -> String {
    let module = module_naming("a").replace("OpReturn", &format!("%x = {instruction}\nOpReturn"));
    module.replace("%void =", &format!("{annotations}\n%void ="))
}

/// Gives the modules to the subject `tool` one after another, and waits for all that follows.
fn submit(folder: &Folder, modules: &[String]) -> Running {
    let service = folder.listen("serve");
    for module in modules {
        folder.write("a.spvasm", module);
        folder.run(&format!(
            "submit a.spvasm --subject tool --server {}",
            service.url
        ));
        service.finish_tasks();
    }
    service
}

fn field(folder: &Folder, name: &str) -> Value {
    column(&json!(folder.bugs()), name)
}

#[test]
fn a_crash_and_a_refusal_with_one_cure_are_one_bug_that_is_ready_to_file() {
    let folder = Folder::new();
    // Without a signed type, it fails on OpSDiv in one way and on OpSRem in another.
    let line = r#"words=$(od -An -v -tx4 -w4 "$1" | tr -d '\n')
        case $words in *'00000020 00000001'*) ;; *00050087*) kill -SEGV $$;; *0005008a*) echo no remainder >&2; exit 1;; esac"#;
    folder.subjects(&[("tool", line)]);
    submit(
        &folder,
        &[
            with("", "OpSRem %int %one %one"),
            with("", "OpSDiv %int %one %one"),
        ],
    );
    assert_eq!(
        field(&folder, "title"),
        json!(["OpSDiv on unsigned operands crashes: SIGSEGV"])
    );

    folder.run("export 1 -o bug").exits(0);
    let report = folder.text("bug/report.md");
    let marked = report.lines().filter(|it| it.ends_with("<-- at fault"));
    assert!(
        matches!(Vec::from_iter(marked)[..], [line] if line.contains("OpSDiv")),
        "{report}"
    );
    assert!(
        report.contains("OpSRem on unsigned operands is refused: no remainder"),
        "{report}"
    );
    assert!(report.contains("OpEntryPoint GLCompute"), "{report}");
    folder
        .run("check bug/passing.spvasm --subject tool")
        .exits(0);
}

#[test]
fn one_message_with_two_cures_is_two_bugs() {
    let folder = Folder::new();
    // It refuses NoContraction and RelaxedPrecision in the same words.
    let line = r#"od -An -v -tx4 -w4 "$1" | tr -d '\n' | grep -Eq '00030047 [0-9a-f]{8} 000000(2a|00)' && { echo bad module >&2; exit 1; }"#;
    folder.subjects(&[("tool", line)]);
    let decorated = |(name, op)| {
        with(
            &format!("OpDecorate %x {name}"),
            &format!("{op} %int %one %one"),
        )
    };
    submit(
        &folder,
        &[
            ("NoContraction", "OpIMul"),
            ("RelaxedPrecision", "OpIMul"),
            ("NoContraction", "OpISub"),
            ("RelaxedPrecision", "OpISub"),
        ]
        .map(decorated),
    );
    let titles = ["NoContraction", "RelaxedPrecision"]
        .map(|it| format!("the decoration {it} is refused: bad module"));
    assert_eq!(
        (field(&folder, "title"), field(&folder, "count")),
        (json!(titles), json!([2, 2]))
    );
}

#[test]
fn a_program_without_a_handler_gets_the_stack_of_its_crash() {
    let folder = Folder::new();
    let source = r#"#include <cstdio>
        namespace reader {
        void count_bits() { *(volatile int*)0 = 1; }
        void negate() { *(volatile int*)0 = 2; }
        }
        int main(int, char** arguments) {
            FILE *in = fopen(arguments[1], "rb"), *out = fopen(arguments[2], "wb");
            for (unsigned word; fread(&word, 4, 1, in); fwrite(&word, 4, 1, out)) {
                if (word == 0x400cd) reader::count_bits();
                if (word == 0x400c8) reader::negate();
            }
        }"#;
    folder.write("tool.cpp", source);
    Ran::of(folder.program("c++").args(["tool.cpp", "-o", "tool"])).exits(0);
    folder.write(
        "spvtrip.toml",
        "[subjects.tool]\nsteps = [['./tool', '{in}', '{out}']]\nkeeps = 'words'\n",
    );
    submit(
        &folder,
        &[
            with("", "OpBitCount %int %one"),
            with("", "OpNot %int %one"),
        ],
    );
    let titles = [
        "OpBitCount crashes: SIGSEGV in reader::count_bits",
        "OpNot crashes: SIGSEGV in reader::negate",
    ];
    assert_eq!(field(&folder, "title"), json!(titles));
    folder.run("export 2 -o bug").exits(0);
    assert!(folder.text("bug/report.md").contains(" in main (tool+"));
}

#[test]
fn what_a_subject_never_accepts_is_a_gap_and_fails_no_gate() {
    let folder = Folder::new();
    folder.subjects(&[(
        "tool",
        r#"od -An -v -tx4 "$1" | grep -q 000400cd && { echo what is this >&2; exit 1; }"#,
    )]);
    for index in 0..4 {
        let module = module_naming(&format!("a{index}"))
            .replace("OpIAdd %int %one %one", "OpBitCount %int %one");
        folder.write(&format!("corpus/{index}.spvasm"), module);
    }
    let run = folder.listen("run --subject tool --corpus corpus --only names --fail-on any");
    eventually("there is a gap", || run.list("bugs?gap=true").pop());
    assert_eq!(run.get("support")[0]["gaps"][0]["construct"], "OpBitCount");
    run.stop(rustix::process::Signal::INT)
        .exits(0)
        .prints("gap 1, which is no bug: OpBitCount is refused");
}

#[test]
fn one_command_marks_all_that_match_and_another_takes_it_back() {
    let folder = Folder::new();
    folder.subjects(&[("tool", "")]);
    let service = folder.listen("serve");
    service.http().report(
        1,
        &["apple", "apple pie", "cherry"].map(|it| crate::messages::finding(it, 20)),
    );
    folder
        .run("triage mark matching ignored --search apple --note sour")
        .exits(0)
        .warns("`spvtrip triage undo 1`");
    assert_eq!(
        field(&folder, "state"),
        json!(["ignored", "ignored", "open"])
    );
    folder.run("triage undo 1").exits(0);
    folder.run("triage merge 2,3 1").exits(0);
    assert_eq!(field(&folder, "state"), json!(["open"]));
    folder
        .run("triage mark 1,x ignored")
        .exits(2)
        .warns("\"x\" is not a bug's number");
}
