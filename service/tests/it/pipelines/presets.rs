//! The presets that have passes or a scaffold, on the real programs.

use super::add_and_multiply;
use crate::program::Folder;

/// A folder whose `bin` has `program` behind a script, in which `$real` is the program.
fn wrapping(program: &str, script: &str) -> Folder {
    let folder = Folder::new();
    let real = which::which(program).unwrap_or_else(|error| panic!("{program}: {error}"));
    let start = format!(
        "real={real:?}; for last; do :; done; case $1 in --version | --revision | --help) exec $real $1; esac"
    );
    folder.script(&format!("bin/{program}"), &format!("{start}\n{script}"));
    folder.assemble("in.spv", &add_and_multiply());
    folder
}

#[test]
#[ignore = "needs SPIRV-Tools, MLIR 22, llvm-spirv 15 and LLVM 15"]
fn a_fault_planted_in_one_pass_is_blamed_on_that_pass() {
    let kernel = "cases/answers/kernel-sum.spvasm";
    for (subject, program, input, passes, guilty, edit) in [
        (
            "installed-spirv-opt",
            "spirv-opt",
            "in.spv",
            "--ccp --vector-dce --merge-blocks",
            "--vector-dce",
            r#"spirv-dis "$last" | sed s/OpIAdd/OpISub/ > text && spirv-as --target-env spv1.3 text -o "$last""#,
        ),
        (
            "mlir-opt-22",
            "mlir-opt-22",
            "in.spv",
            "--inline --cse --sccp",
            "--cse",
            r#"sed -i s/IAdd/ISub/ "$last""#,
        ),
        (
            "llvm-opt-15",
            "opt-15",
            kernel,
            "sroa gvn adce",
            "gvn",
            r#"llvm-dis-15 < "$last" | sed 's/= add /= sub /' > text && llvm-as-15 text -o "$last""#,
        ),
    ] {
        let folder = wrapping(
            program,
            &format!("$real \"$@\" || exit\ncase $* in *{guilty}*) {edit}; esac"),
        );
        let blame = |passes: &str| {
            folder.blame(&format!("{input} --subject {subject} --passes='{passes}'"))
        };
        assert_eq!(blame(passes), format!("wrong-result {guilty}"));
        assert_eq!(blame(&passes.replace(guilty, "")), "pass", "{subject}");
    }
}

#[test]
#[ignore = "needs MLIR 22"]
fn a_fault_of_the_serializer_is_not_held_against_the_optimizer() {
    let plant = r#"[ $2 = --serialize-spirv ] && sed -i s/IAdd/ISub/ "$3"; exec $real "$@""#;
    let folder = wrapping("mlir-translate-22", plant);
    assert_eq!(folder.blame("in.spv --subject mlir-opt-22"), "unjudged");
}

#[test]
#[ignore = "needs llvm-spirv 15 and LLVM 15"]
fn instcombine_s_check_for_a_fixpoint_is_no_crash() {
    for (message, verdict) in [
        (
            "Instruction Combining on sum did not reach a fixpoint after 1 iterations",
            "unsupported",
        ),
        ("Broken module found, compilation aborted!", "crash"),
    ] {
        let abort = format!("echo 'LLVM ERROR: {message}' >&2 && kill -ABRT $$");
        let script =
            format!(r#"llvm-dis-15 < "$2" | grep -q '= add ' && {abort}; exec $real "$@""#);
        let check = "check cases/answers/kernel-sum.spvasm --subject llvm-opt-15";
        wrapping("opt-15", &script)
            .run_with_bin(&format!("{check} --passes=instcombine"))
            .prints(&format!("llvm-opt-15: {verdict}"));
    }
}

#[test]
#[ignore = "needs SPIRV-Cross and glslang"]
fn each_subject_that_goes_through_glsl_shows_the_version_of_its_own_program() {
    let folder = Folder::new();
    let real = which::which("spirv-cross").unwrap();
    let script = format!("[ $1 = --revision ] && echo 'Git commit: 1234' || exec {real:?} \"$@\"");
    folder.script("bin/spirv-cross", &script);
    folder
        .run_with_bin("subjects spirv-cross")
        .prints("Git commit: 1234");
    folder
        .run_with_bin("subjects glslang")
        .prints("Glslang Version");
}

#[test]
#[ignore = "needs SPIRV-Cross and glslang"]
fn a_wrong_result_through_glsl_is_a_bug_of_the_tool_that_made_it_alone() {
    let in_cross = wrapping(
        "spirv-cross",
        r#"$real "$@" && sed -i 's/ + / - /' "$last""#,
    );
    let in_glslang = wrapping(
        "glslangValidator",
        r#"sed -i 's/ + / - /' "$4"; exec $real "$@""#,
    );
    for offset in ["Offset 0", "Offset 12"] {
        for (folder, of_cross, of_glslang) in [
            (&in_cross, "wrong-result decompile", "unjudged"),
            (&in_glslang, "unjudged", "wrong-result compile"),
        ] {
            folder.assemble("in.spv", &add_and_multiply().replace("Offset 0", offset));
            assert_eq!(
                folder.blame("in.spv --subject spirv-cross"),
                of_cross,
                "{offset}"
            );
            assert_eq!(
                folder.blame("in.spv --subject glslang"),
                of_glslang,
                "{offset}"
            );
        }
    }
}

#[test]
#[ignore = "needs Debian 12's SPIRV-Tools and SPIRV-Cross, glslang, llvm-spirv 15 and LLVM 15"]
fn public_reports_get_their_verdicts() {
    let folder = Folder::new();
    let table = "[subjects.old]\nextends = \"installed-spirv-opt\"\nprograms.spirv-opt = \"/usr/bin/spirv-opt\"";
    folder.write("spvtrip.toml", table);
    for (case, flags, blame) in [
        ("answers/hoisted-load", "old", "pass"),
        (
            "answers/hoisted-load",
            "old --passes='--ccp --loop-invariant-code-motion'",
            "wrong-result --loop-invariant-code-motion",
        ),
        (
            "answers/cross-drops-code",
            "spirv-cross",
            "wrong-result decompile",
        ),
        ("answers/cross-drops-code", "glslang", "unjudged"),
        ("answers/cross-drops-fragment-code", "glslang", "unjudged"),
        (
            "answers/cross-drops-fragment-code",
            "spirv-cross",
            "wrong-result decompile",
        ),
        (
            "answers/cross-picks-scalar-layout",
            "glslang --uniform-buffer-standard-layout --target-env vulkan1.1",
            "unjudged",
        ),
        (
            "execution/signed-remainder-of-unsigned",
            "spirv-cross",
            "pass",
        ),
        (
            "execution/signed-remainder-of-unsigned",
            "spirv-cross --target-env spv1.3",
            "wrong-result decompile",
        ),
        (
            "execution/two-pointers-one-address",
            "spirv-cross",
            "wrong-result decompile",
        ),
        ("execution/oversized-shift", "llvm-opt-15", "pass"),
        (
            "answers/kernel-initializer",
            "llvm-opt-15 --passes=instsimplify",
            "invalid-output write",
        ),
    ] {
        assert_eq!(
            folder.blame(&format!("cases/{case}.spvasm --subject {flags}")),
            blame,
            "{case}, {flags}"
        );
    }
}
