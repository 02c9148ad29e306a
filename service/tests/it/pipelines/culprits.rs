//! Which pass is guilty, and what `reduce` makes of a pipeline.

use serde_json::{Value, json};

use super::{PASSES, with_optimizer};
use crate::program::{Folder, root};

#[test]
fn the_culprit_is_the_pass_after_which_the_module_is_first_faulty() {
    let folder = with_optimizer(PASSES);
    for (passes, blame) in [
        ("--noop --lower", "pass"),
        ("--noop --bad-add --lower --noop", "wrong-result --bad-add"),
        ("-O", "wrong-result --bad-mul"),
        ("--lower --noop --trust --noop", "crash --trust"),
        ("--noop --spoil --lower", "invalid-output --spoil"),
        ("--spoil --noop --fragile", "crash --spoil"),
        // The crash does not need the earlier fault.
        ("--spoil --lower --trust", "crash --trust"),
    ] {
        let found = folder.blame(&format!("in.spv --subject tool --passes='{passes}'"));
        assert_eq!(found, blame, "{passes}");
    }
}

#[test]
fn a_pass_is_judged_only_on_what_it_promises() {
    for (name, keys, blame) in [
        ("--bad-add", "", "wrong-result --bad-add"),
        (
            "--bad-add",
            r#", may_change = ["."]"#,
            "wrong-result --bad-add",
        ),
        ("--bad-add", ", keeps_values = false", "pass"),
        (
            "--bad-add",
            r#", requires = ["Matrix"]"#,
            "wrong-result --bad-add",
        ),
        ("--bad-add", r#", requires = ["Kernel"]"#, "unsupported"),
        ("--bad-add", r#", excludes = ["OpIMul"]"#, "unsupported"),
        ("--resize", ", keeps_values = false", "changed --resize"),
        (
            "--resize",
            r#", keeps_values = false, may_change = ["workgroup size"]"#,
            "pass",
        ),
        (
            "--spoil",
            ", keeps_values = false",
            "invalid-output --spoil",
        ),
        (
            "--spoil",
            r#", may_break = ["before the memory model"]"#,
            "unsupported",
        ),
    ] {
        let folder = with_optimizer(&format!("passes = [{{ name = {name:?}{keys} }}]"));
        let found = folder.blame(&format!("in.spv --subject tool --passes={name}"));
        assert_eq!(found, blame, "{name}{keys}");
    }
}

#[test]
fn reducing_leaves_the_passes_that_are_needed_and_the_module_that_the_culprit_gets() {
    let folder = with_optimizer(PASSES);
    for (passes, left, culprit, kept) in [
        (
            "--noop --lower --noop --trust --noop",
            json!(["--trust"]),
            "--trust",
            "OpInBoundsAccessChain",
        ),
        (
            "--noop --lower --noop --remember",
            json!(["--lower", "--remember"]),
            "--remember",
            "OpMemoryModel",
        ),
        ("-O", json!(["--bad-mul"]), "--bad-mul", "OpIMul"),
        // Both give the one signature of wrong results, and the module shrinks further for the second.
        (
            "--bad-add --bad-mul",
            json!(["--bad-add"]),
            "--bad-add",
            "OpIAdd",
        ),
        (
            "--bad-mul --bad-add",
            json!(["--bad-mul"]),
            "--bad-mul",
            "OpIMul",
        ),
    ] {
        let reduce = format!("reduce in.spv -o out.spvasm --subject tool --passes='{passes}'");
        folder
            .run(&reduce)
            .exits(0)
            .prints(&format!("culprit: {culprit}\n"));
        let rules: Value = serde_json::from_slice(&folder.read("out.rules.json")).unwrap();
        assert_eq!(rules["passes"], left, "{passes}");
        let module = folder.text("out.spvasm");
        assert!(module.contains(kept), "{passes}:\n{module}");
        assert!(folder.blame("out.spvasm --subject tool").ends_with(culprit));
    }
}

#[test]
fn with_no_pipeline_named_the_reduced_module_fails_in_the_default_one_by_the_same_pass() {
    for (default, kept) in [
        (r#""--bad-add", "--bad-mul""#, "--bad-add"),
        (r#""--bad-mul", "--bad-add""#, "--bad-mul"),
    ] {
        let folder = with_optimizer(&format!("{PASSES}\ndefault_passes = [{default}]"));
        folder
            .run("reduce in.spv -o out.spv --subject tool")
            .exits(0);
        assert!(!folder.path("out.rules.json").exists());
        assert_eq!(
            folder.blame("out.spv --subject tool"),
            format!("wrong-result {kept}")
        );
    }
}

#[test]
fn each_found_bug_of_the_linked_optimizer_gets_its_pass_from_the_default_recipe() {
    let folder = Folder::new();
    for (number, env, culprit) in [
        (1, "spv1.3", "--ccp"),
        (4, "spv1.3", "--eliminate-dead-branches"),
        (5, "vulkan1.1spv1.4", "optimize"),
        (6, "vulkan1.1", "--merge-return"),
        (7, "vulkan1.1spv1.4", "--loop-unroll"),
        (8, "vulkan1.1", "--ssa-rewrite"),
        (9, "spv1.5", "--simplify-instructions"),
        (10, "vulkan1.1", "--merge-blocks"),
        (11, "spv1.3", "--eliminate-dead-branches"),
        (12, "spv1.3", "--eliminate-dead-branches"),
        (14, "spv1.3", "--eliminate-local-single-store"),
        (15, "spv1.3", "--loop-unroll"),
        (17, "spv1.3", "--eliminate-dead-functions"),
        (23, "vulkan1.1", "--merge-return"),
    ] {
        let file = root().join(format!("cases/found/spirv-opt/{number}.spvasm"));
        let blame = folder.blame(&format!(
            "{file:?} --subject spirv-opt --target-env {env} --validator linked"
        ));
        assert_eq!(
            blame.split_once(' ').map(|it| it.1),
            Some(culprit),
            "{number}: {blame}"
        );
    }
}

#[test]
fn a_pass_may_refuse_a_module_that_was_not_prepared_for_it() {
    let file = root().join("cases/found/spirv-opt/23.spvasm");
    let blame =
        |passes| Folder::new().blame(&format!("{file:?} --validator linked --passes='{passes}'"));
    assert_eq!(blame("--merge-return"), "unsupported");
    assert_eq!(
        blame("--eliminate-dead-branches --merge-return"),
        "rejects-valid --merge-return"
    );
}

#[test]
fn a_fault_that_needs_no_pass_is_not_blamed_on_one_that_brings_it_back() {
    let folder = with_optimizer("");
    folder.script(
        "tool",
        r#"case "$*" in *-O2) ;; *) cmp -s "$1" in.spv && kill -SEGV $$ ;; esac; cp "$1" "$2""#,
    );
    folder.write(
        "spvtrip.toml",
        r#"[subjects.tool]
        steps = [["./tool", "{in}", "{out}", "{passes}"]]
        keeps = "words"
        passes = ["-O0", "-O2"]"#,
    );
    let blamed = folder.blame("in.spv --subject tool --passes='-O2 -O0'");
    assert_eq!(blamed, "crash step 1");
}
