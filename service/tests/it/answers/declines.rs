//! Which refusals only mean "I don't support this".

use super::integer_shader;
use crate::program::Folder;

#[test]
fn only_the_step_that_reads_the_module_may_decline_it_unless_the_definition_says_more() {
    let folder = Folder::with_boom();
    folder.script("step", r#"[ "$FAILS" = $1 ] && grep -q boom "$2" && { echo unhandled name >&2; exit 1; }; cp "$2" "$3""#);
    for (fails, more, verdict) in [
        ("read", "", "unsupported"),
        ("write", "", "rejects-valid"),
        ("write", r#"unsupported_in.write = ["name"]"#, "unsupported"),
        ("write", r#"unsupported_in.wirte = ["name"]"#, ""),
    ] {
        folder.write(
            "spvtrip.toml",
            format!(
                r#"[subjects.tool]
                steps = [["./step", "read", "{{in}}", "{{tmp}}/ir"], ["./step", "write", "{{tmp}}/ir", "{{out}}"]]
                step_names = ["read", "write"]
                keeps = "words"
                environment.FAILS = "{fails}"
                unsupported = ["unhandled"]
                {more}"#
            ),
        );
        match (folder.run("check corpus --subject tool"), verdict) {
            (ran, "") => ran.exits(2).warns("line 7: there is no step \"wirte\""),
            (ran, _) => ran.prints(&format!("tool: {verdict}: unhandled name")),
        };
    }
}

#[test]
fn naga_declines_an_array_whose_length_is_a_specialization_constant() {
    let array = "%length = OpSpecConstant %t 4 %array = OpTypeArray %t %length %block =";
    let folder = Folder::new();
    folder.write(
        "in.spvasm",
        integer_shader("OpIAdd")
            .replace("%block =", array)
            .replace("%void =", "OpDecorate %length SpecId 0 %void ="),
    );
    folder
        .run("check in.spvasm --subject naga")
        .exits(0)
        .prints("naga: unsupported");
}

#[test]
#[ignore = "needs MLIR 22, SPIRV-Cross and glslang"]
fn the_presets_hide_neither_a_failure_to_write_nor_an_internal_error() {
    for (case, subject) in [
        ("old-style-storage-buffer", "mlir-22"),
        ("cross-internal-error", "spirv-cross"),
    ] {
        let check = format!("check cases/answers/{case}.spvasm --subject {subject}");
        Folder::new().run(&check).exits(1).prints("rejects-valid");
    }
}
