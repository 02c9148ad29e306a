//! Subjects that are given kernels as LLVM IR.

use serde_json::json;

use crate::program::{Folder, Ran};

const SUM: &str = "cases/answers/kernel-sum.spvasm";

/// A folder whose subject `tool` keeps what it is given as `given.ll`, runs `line`, and then writes
/// `answer.spv`, which is the kernel of [`SUM`] with `edit` made.
fn with_tool(line: &str, keys: &str, edit: (&str, &str)) -> Folder {
    let folder = Folder::new();
    folder.script(
        "tool",
        &format!("cp \"$1\" given.ll\n{line}\ncp answer.spv \"$2\""),
    );
    let table = r#"[subjects.tool]
input = "llvm-ir"
steps = [["./tool", "{in}", "{out}", "{triple}"]]
keeps = "behaviour"
"#;
    folder.write("spvtrip.toml", [table, keys].concat());
    folder.assemble("answer.spv", &folder.text(SUM).replace(edit.0, edit.1));
    folder
}

const SAME: (&str, &str) = ("; Version: 1.0", "; Version: 1.1");

fn verdict(folder: &Folder, arguments: &str) -> String {
    let lines = folder
        .run(&format!("check --json {arguments}"))
        .json_lines();
    format!("{}: {}", lines[0]["verdict"], lines[0]["summary"]).replace('"', "")
}

#[test]
fn the_subject_gets_the_text_in_its_forms_and_with_its_pointers() {
    let folder = with_tool("echo $3 > triple", "", SAME);
    folder
        .run(&format!("check {SUM} --subject tool --forms freeze"))
        .exits(0)
        .prints("compute the same");
    let text = folder.text("given.ll");
    assert!(
        text.contains("(ptr addrspace(1) %arg1)") && text.contains("freeze i32"),
        "{text}"
    );
    assert_eq!(folder.text("triple"), "spirv64-unknown-unknown\n");
    folder
        .run(&format!("show {SUM} --llvm-ir 22 --forms freeze"))
        .prints(&text);

    for key in [
        "pointers = 'typed'",
        "version = ['echo', 'LLVM version 15.0.6']",
    ] {
        let folder = with_tool("", key, SAME);
        folder.run(&format!("check {SUM} --subject tool")).exits(0);
        assert!(
            folder
                .text("given.ll")
                .contains("(i32 addrspace(1)* %arg1)"),
            "{key}"
        );
    }
}

#[test]
fn each_planted_fault_of_a_compiler_gets_its_verdict() {
    for (edit, keys, expected) in [
        (("OpIAdd", "OpISub"), "", "wrong-result"),
        (
            ("\"main\"", "\"other\""),
            "",
            "changed: the Kernel entry point",
        ),
        (
            ("CrossWorkgroup", "Workgroup"),
            "",
            "changed: the parameters",
        ),
        (("OpCapability Addresses", ""), "", "invalid-output"),
        (
            SAME,
            "read_back = ['sh', '-c', 'echo no such type >&2; false']",
            "rejects-valid: on its own output",
        ),
    ] {
        let found = verdict(&with_tool("", keys, edit), &format!("{SUM} --subject tool"));
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn a_members_annotation_must_arrive_on_that_member() {
    let (kernel, own) = (
        "cases/sources/annotated-member.spvasm",
        "OpMemberDecorate %pair 0",
    );
    for (now, expected) in [
        ("OpDecorate %member", "pass"),
        ("OpDecorate %variable", "is on the whole object"),
        ("OpMemberDecorate %pair 1", "is on member 1"),
        (";", "of member 0 is gone"),
    ] {
        let folder = with_tool("", "", SAME);
        folder.assemble("answer.spv", &folder.text(kernel).replace(own, now));
        let found = verdict(&folder, &format!("{kernel} --subject tool"));
        assert!(found.contains(expected), "{found}");
        let status = i32::from(expected != "pass");
        folder
            .run(&format!("diff --through-llvm-ir {kernel} answer.spv"))
            .exits(status);
    }
}

#[test]
fn what_cannot_be_spelled_is_declined_with_its_reason() {
    let folder = with_tool("", "", SAME);
    let shader = "cases/faults/centroid-input.spvasm";
    let found = verdict(&folder, &format!("{shader} --subject tool"));
    assert_eq!(
        found,
        "unsupported: LLVM IR has no spelling for a module that is no kernel"
    );
}

#[test]
fn a_mistake_in_the_table_or_in_a_form_is_named() {
    for (keys, message) in [
        (
            "profile = 'vulkan'",
            "only the profiles kernel and runnable-kernel",
        ),
        ("without = ['frieze']", "is not a form of LLVM IR"),
        ("pointers = 'wide'", "expected `typed` or `opaque`"),
    ] {
        let folder = with_tool("", keys, SAME);
        folder
            .run(&format!("check {SUM} --subject tool"))
            .exits(2)
            .warns("line 5")
            .warns(message);
    }
    let folder = Folder::new();
    folder
        .run(&format!("check {SUM} --subject codec --forms freeze"))
        .exits(2)
        .warns("given LLVM IR");
}

#[test]
fn a_bug_keeps_only_the_form_that_it_needs_and_is_exported_as_llvm_ir() {
    let crash = "grep -q freeze \"$1\" && kill -SEGV $$";
    let folder = with_tool(crash, "", SAME);
    let service = folder.listen("serve");
    let submit = format!("submit --server {} --wait 10m --subject tool", service.url);
    folder
        .run(&format!(
            "{submit} {SUM} --forms overflow,freeze,debug-locations"
        ))
        .prints("crash");
    service.finish_tasks();
    let title = &folder.bugs()[0]["title"];
    assert!(
        title.as_str().unwrap().starts_with("freeze crashes"),
        "{title}"
    );

    folder.run("export 1 -o bug").exits(0);
    let rules: serde_json::Value =
        serde_json::from_slice(&folder.read("bug/reduced.rules.json")).unwrap();
    assert_eq!(rules["forms"], json!(["freeze"]));
    let text = folder.text("bug/reduced.ll");
    assert!(
        folder.text("bug/report.md").contains(&text)
            && folder.text("bug/regression.ll").ends_with(&text)
    );
    folder
        .run("check bug/reduced.spv bug/reduced.ll --subject tool")
        .prints("spv: tool: crash")
        .prints("ll: tool: crash");
    let script = || Ran::of(&mut folder.program(folder.path("bug/repro.sh")));
    script().exits(1);
    folder.script("tool", "cp answer.spv \"$2\"");
    script().exits(0);
}

#[test]
fn a_title_has_llvms_name_for_an_instruction() {
    let folder = with_tool("grep -q ' add ' \"$1\" && kill -SEGV $$", "", SAME);
    let service = folder.listen("serve");
    let submit = format!("submit --server {} --wait 10m --subject tool", service.url);
    folder.run(&format!("{submit} {SUM}")).prints("crash");
    service.finish_tasks();
    let title = &folder.bugs()[0]["title"];
    assert!(
        title.as_str().unwrap().starts_with("add crashes"),
        "{title}"
    );
}

#[test]
#[ignore = "needs llvm-spirv 15, LLVM 15 and LLVM 22"]
fn the_presets_show_the_faults_of_release_15() {
    let folder = Folder::new();
    for (file, forms, subject, expected) in [
        (
            "annotated-member",
            "annotated-casts",
            "llvm-spirv-writer-15",
            "changed: the annotation",
        ),
        (
            "annotated-member",
            "",
            "llvm-spirv-writer-15",
            "invalid-output: Variables can not have a function",
        ),
        ("annotated-member", "", "llc-22 --passes=-O0", "pass"),
        (
            "sign-of-flag",
            "i1-to-float",
            "llvm-spirv-writer-15",
            "wrong-result",
        ),
        ("sign-of-flag", "", "llvm-spirv-writer-15", "pass"),
        ("sign-of-flag", "", "llc-22", "pass"),
    ] {
        let arguments = format!("cases/sources/{file}.spvasm --forms={forms} --subject {subject}");
        let found = verdict(&folder, &arguments);
        assert!(found.starts_with(expected), "{arguments}: {found}");
    }
}
