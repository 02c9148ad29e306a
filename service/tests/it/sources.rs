//! Users' own source files.

use crate::program::{Folder, Ran};

const WGSL: &str = "cases/sources/wide-bit-count.wgsl";

const MLIR: &str = "module {
  func @first(%a: i32, %b: i32) {
    %sum = add %a, %b
    return %sum
  }
  func @second() {
    %odd = call @first(1, boom, 3)
    return
  }
}
";

/// Its subject `tool` hands MLIR from one step to the next. That refuses brackets that are not
/// balanced, and crashes on the word `boom` in a module.
fn with_tool() -> Folder {
    let folder = Folder::new();
    folder.script(
        "write",
        r#"[ "$(tr -cd '({' < "$1" | wc -c)" = "$(tr -cd ')}' < "$1" | wc -c)" ] || { echo "error: expected a bracket" >&2; exit 1; }
grep -q ^module "$1" && grep -q boom "$1" && kill -SEGV $$
cp answer.spv "$2""#,
    );
    let table = r#"[subjects.tool]
steps = [["sh", "-c", "echo > $1", "{in}", "{tmp}/module.mlir"], ["./write", "{tmp}/module.mlir", "{out}"]]
keeps = "behaviour"
"#;
    folder.write("spvtrip.toml", table);
    folder.assemble(
        "answer.spv",
        &folder.text("cases/answers/kernel-sum.spvasm"),
    );
    folder.write("bug.mlir", MLIR);
    folder
}

#[test]
fn a_file_gets_one_verdict_however_it_was_saved() {
    let folder = with_tool();
    let utf16 = "\u{feff}".encode_utf16().chain(MLIR.encode_utf16());
    folder.write(
        "wide.MLIR",
        Vec::from_iter(utf16.flat_map(u16::to_le_bytes)),
    );
    folder.write(
        "marked.mlir",
        format!("\u{feff}{}", MLIR.replace('\n', "\r\n")),
    );
    for file in ["bug.mlir", "wide.MLIR", "marked.mlir"] {
        folder
            .run(&format!("check {file} --subject tool"))
            .exits(1)
            .prints("tool: crash");
    }
    folder.write("good.mlir", MLIR.replace("boom", "2"));
    folder
        .run("check good.mlir --subject tool")
        .exits(0)
        .prints("no module to compare it with");
    folder.write("answer.spv", &folder.read("answer.spv")[..28]);
    folder
        .run("check good.mlir --subject tool")
        .exits(1)
        .prints("invalid-output");
}

#[test]
fn a_file_that_cannot_be_read_is_the_users_error() {
    let folder = with_tool();
    folder.write("open.mlir", "module { boom");
    folder.write("binary.mlir", b"ML\xefR\0");
    folder.write("typo.wgsl", "fn main() { retrun; }");
    folder
        .run("check open.mlir --subject tool")
        .exits(2)
        .prints("expected a bracket");
    folder
        .run("reduce open.mlir -o small.mlir --subject tool")
        .exits(2)
        .warns("expected a bracket");
    folder
        .run("check binary.mlir --subject tool")
        .exits(2)
        .warns("no text");
    folder
        .run("check typo.wgsl")
        .exits(2)
        .prints("naga refuses the file")
        .prints(":1:");
    folder
        .run("check bug.mlir --subject naga")
        .exits(2)
        .warns("naga does not read MLIR")
        .warns("tool");
    folder
        .run("reduce bug.mlir -o small.spv --subject tool")
        .exits(2)
        .warns("small.mlir");

    let service = folder.listen("serve");
    let submit = |arguments| {
        folder.run(&format!(
            "submit --server {} --wait 10m {arguments}",
            service.url
        ))
    };
    submit("open.mlir --subject tool")
        .exits(2)
        .prints("expected a bracket");
    submit("bug.mlir --subject naga")
        .exits(2)
        .warns("naga does not read MLIR");
    assert!(folder.bugs().is_empty());
}

#[test]
fn a_file_is_reduced_by_lines_and_brackets_while_it_parses() {
    let folder = with_tool();
    folder
        .run("reduce bug.mlir -o small.mlir --subject tool")
        .exits(0)
        .prints("10 lines reduced to");
    let small = folder.text("small.mlir");
    assert!(
        small.lines().count() <= 3 && !small.contains(['1', '3']),
        "{small}"
    );
    folder.run("check small.mlir --subject tool").exits(1);
}

#[test]
fn a_file_in_a_corpus_becomes_a_bug_that_is_reduced_shown_and_exported() {
    let folder = with_tool();
    folder.write("corpus/bug.mlir", MLIR);
    folder.write("corpus/other.wgsl", "");
    let run = folder.listen("run --subject tool --corpus corpus --only names -j 1");
    let bug = crate::waiting::eventually("the file is reduced", || {
        let mut details = run
            .list("bugs")
            .into_iter()
            .map(|it| run.get(&format!("bugs/{}", it["id"])));
        details.find(|it| it["reduced"]["input"]["source"].is_object())
    });
    let reduced = run.download(&format!("findings/{}/input.mlir", bug["reduced"]["id"]));
    folder.run(&format!("export {} -o bug", bug["id"])).exits(0);
    assert_eq!(folder.read("bug/reduced.mlir"), reduced);
    assert_eq!(folder.text("bug/original.mlir"), MLIR);
    assert!(folder.text("bug/regression.mlir").starts_with("// RUN: "));
    Ran::of(&mut folder.program(folder.path("bug/repro.sh"))).exits(1);
}

#[test]
fn naga_compiles_wgsl_and_its_invalid_output_is_reduced() {
    let folder = Folder::new();
    folder
        .run(&format!("check {WGSL}"))
        .exits(1)
        .prints("naga: invalid-output");
    folder
        .run(&format!("reduce {WGSL} -o small.wgsl --subject naga"))
        .exits(0);
    let small = folder.text("small.wgsl");
    assert!(
        small.contains("countOneBits") && !small.contains("narrow"),
        "{small}"
    );
}

#[test]
#[ignore = "needs llvm-spirv 15, LLVM 15 and LLVM 22"]
fn installed_compilers_are_shown_side_by_side_and_llvm_reduce_is_used() {
    let (folder, file) = (Folder::new(), "cases/sources/annotated-member.ll");
    folder
        .run(&format!("check {file}"))
        .exits(1)
        .prints("llc-")
        .prints("llvm-spirv-writer-15: invalid-output");
    folder
        .run(&format!(
            "reduce {file} -o small.ll --subject llvm-spirv-writer-15"
        ))
        .exits(0);
    // No deletion of text makes a declaration of a definition.
    assert!(folder.text("small.ll").contains("@tag = external"));
}
