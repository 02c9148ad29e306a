//! A pass says what was compared, and what was not.

use serde_json::json;

use super::{GATE, integer_shader, shader};
use crate::program::Folder;

const BEHAVIOUR: &str = r#"keeps = "behaviour""#;

/// Its result is relaxed, and so inexact.
fn float_shader(op: &str) -> String {
    let text = shader("OpTypeFloat 32", &format!("%y = {op} %t %x %three"));
    text.replace(
        "OpDecorate %block",
        "OpDecorate %y RelaxedPrecision OpDecorate %block",
    )
}

#[test]
fn diff_does_not_say_that_inexact_results_are_the_same() {
    let folder = Folder::with_answer(&float_shader("OpFAdd"), &float_shader("OpFSub"), BEHAVIOUR);
    let ran = folder
        .run("diff corpus/in.spv answer.spv --keeps behaviour")
        .exits(0);
    assert!(!ran.stderr.contains("compute the same"), "{ran:?}");
    ran.warns("nothing that it writes could be compared");
    folder
        .run("diff corpus/in.spv answer.spv --values")
        .exits(2);

    folder.assemble("integer.spv", &integer_shader("OpIAdd"));
    let same = folder
        .run("diff integer.spv integer.spv --keeps behaviour")
        .exits(0);
    same.warns("compute the same in the 6 words compared");
    folder
        .run("diff integer.spv integer.spv")
        .exits(0)
        .warns("neither was run");
}

#[test]
fn check_and_a_run_say_why_a_pass_compared_no_values() {
    let tessellation = integer_shader("OpIAdd")
        .replace("GLCompute", "TessellationEvaluation")
        .replace("Capability Shader", "Capability Tessellation");
    for (input, reason, why) in [
        (
            float_shader("OpFAdd"),
            "inexact",
            "nothing that it writes could be compared",
        ),
        (
            shader("OpTypeInt 32 0", "%y = OpCopyObject %t %x"),
            "no-result",
            "it changes no buffer",
        ),
        (
            shader("OpTypeInt 32 0", "%y = OpUndef %t"),
            "undefined",
            "an undefined value is stored",
        ),
        (
            tessellation.replace("LocalSize 1 1 1", "Triangles"),
            "not-compute",
            "a TessellationEvaluation entry point cannot be run",
        ),
    ] {
        let folder = Folder::with_answer(&input, &input.replace("boom", "calm"), BEHAVIOUR);
        let checked = folder.run("check corpus --subject tool").exits(0);
        checked
            .prints("tool: pass: ")
            .prints("no values were compared")
            .prints(why);
        let line = folder
            .run("check corpus --subject tool --json")
            .json_lines()
            .remove(0);
        assert_eq!(
            (
                &line["values"]["compared"],
                &line["values"]["skip"]["reason"]
            ),
            (&json!(0), &json!(reason))
        );
        folder
            .run("check corpus --subject tool --subject codec")
            .prints("pass (no values)");
        folder
            .run(GATE)
            .exits(0)
            .prints("tool: executed 0 ")
            .prints(&format!("not 1 ({reason})"));
    }
}

#[test]
fn a_pass_that_compared_values_says_how_many() {
    let input = integer_shader("OpIAdd");
    let folder = Folder::with_answer(&input, &input.replace("%x %three", "%three %x"), BEHAVIOUR);
    let line = folder
        .run("check corpus --subject tool --json")
        .exits(0)
        .json_lines()
        .remove(0);
    assert_eq!(
        line["values"],
        json!({ "compared": 6, "inexact": 0, "skip": null })
    );
    folder
        .run(GATE)
        .exits(0)
        .prints("tool: executed 1 and compared their values");
}

#[test]
fn a_run_says_how_much_of_the_corpus_it_did_not_reach() {
    let folder = Folder::new();
    folder.subjects(&[("tool", "sleep 0.2")]);
    (0..30).for_each(|index| {
        folder.write(&format!("corpus/{index}.spvasm"), integer_shader("OpIAdd"))
    });
    folder
        .run(GATE)
        .exits(0)
        .prints("of the corpus's 30 modules");
}

#[test]
fn behavior_is_an_ordinary_spelling() {
    let (input, wrong) = (integer_shader("OpIAdd"), integer_shader("OpISub"));
    let folder = Folder::with_answer(&input, &wrong, r#"keeps = "behavior""#);
    folder
        .run("check corpus --subject tool")
        .exits(1)
        .prints("wrong-result");
    folder
        .run("diff corpus/in.spv answer.spv --keeps behavior")
        .exits(1)
        .prints("after the output");
}
