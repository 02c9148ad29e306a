//! Which validator judges a module, and for which environment.

use std::path::PathBuf;
use std::{env, fs};

use spvtrip_codec::{words_from_bytes, words_to_bytes};

use super::{ANSWERS, GATE, integer_shader};
use crate::program::{Folder, Ran, Running, root};

const BEHAVIOUR: &str = r#"keeps = "behaviour""#;
const STRUCTURE: &str = r#"keeps = "structure""#;

/// A `tool` whose output has what only a later version of the debug information allows.
fn with_later_debug_info() -> Folder {
    let output = fs::read_to_string(root().join("cases/answers/later-debug-info.spvasm")).unwrap();
    Folder::with_answer(&output.replace("%none", "; %none"), &output, BEHAVIOUR)
}

/// A `spirv-val` that refuses a module without an entry point, and whatever `also` finds.
fn install_validator(folder: &Folder, path: &str, release: &str, also: &str) {
    let script = format!(
        r#"[ $1 = --version ] && exec echo SPIRV-Tools v{release}
        for module; do :; done
        grep -q main "$module" && ! {also} && exit
        echo "error: line 1: it breaks a new rule" >&2; exit 1"#
    );
    folder.script(path, &script);
}

#[test]
fn a_validator_that_does_not_know_the_module_accuses_nobody() {
    let folder = with_later_debug_info();
    let ran = Ran::of(
        folder
            .command("check corpus --subject codec --subject spirv-opt")
            .env("PATH", ""),
    );
    ran.exits(2)
        .prints("unjudged")
        .prints("does not know NonSemantic.Shader.DebugInfo.102");
    folder
        .run("check corpus --subject tool --validator linked")
        .exits(2)
        .prints("unjudged");

    // A newer release need not know it either.
    folder.script("bin/spirv-val", "echo SPIRV-Tools v2099.1");
    folder
        .run_with_bin("check corpus --subject tool")
        .exits(2)
        .prints("bin/spirv-val does not know");
}

#[test]
fn a_newer_validator_is_used_unasked_or_as_the_configuration_names_it() {
    let folder = with_later_debug_info();
    install_validator(&folder, "bin/spirv-val", "2099.1", "false");
    let ran = folder.run_with_bin("check corpus --subject tool").exits(0);
    ran.prints("tool: pass")
        .warns("bin/spirv-val (2099.1), which is newer than the linked");
    folder.run_with_bin(GATE).exits(0).prints("no bugs");

    install_validator(&folder, "bin/spirv-val", "2020.1", "false");
    assert!(
        !folder
            .run_with_bin("check corpus --subject tool")
            .stderr
            .contains("2020.1")
    );
    folder.write(
        "spvtrip.toml",
        format!(
            "validator = \"bin/spirv-val\"\n{}",
            folder.text("spvtrip.toml")
        ),
    );
    folder
        .run("check corpus --subject tool")
        .exits(0)
        .prints("tool: pass");
    fs::remove_file(folder.path("bin/spirv-val")).unwrap();
    folder
        .run("check corpus --subject tool")
        .exits(2)
        .warns("cannot run the validator");
}

#[test]
fn refusing_a_generated_module_that_the_newer_validator_refuses_is_no_bug() {
    let folder = Folder::new();
    let is_long = r#"[ $(wc -c < "$module") -gt 400 ]"#;
    install_validator(&folder, "bin/spirv-val", "2099.1", is_long);
    folder.subjects(&[(
        "tool",
        &format!("module=$1; {is_long} && {{ echo a new rule >&2; exit 1; }}"),
    )]);
    let gate = "run --subject tool -j 1 --time 2s --fail-on any --listen 127.0.0.1:0";
    folder
        .run_with_bin(gate)
        .prints("no bugs")
        .prints("the first unjudged module: the input is invalid");
}

#[test]
fn text_that_the_linked_assembler_cannot_read_goes_to_the_newer_one() {
    let folder = with_later_debug_info();
    install_validator(&folder, "bin/spirv-val", "2099.1", "false");
    let answer = folder.path("answer.spv");
    folder.script("bin/spirv-as", &format!("cp {answer:?} \"$5\""));
    let text = folder.text("cases/answers/later-debug-info.spvasm");
    folder.write(
        "named.spvasm",
        text.replace("%debug 24", "%debug DebugNoScope"),
    );
    folder
        .run_with_bin("diff named.spvasm answer.spv --keeps words")
        .exits(0)
        .warns("bin/spirv-as");

    // What spvtrip writes itself needs no such help.
    folder.run("roundtrip answer.spv -o own.spvasm").exits(0);
    folder
        .run("diff own.spvasm answer.spv --keeps words --validator linked")
        .exits(0);
}

#[test]
fn a_garbage_capability_is_invalid_output_and_one_with_a_new_extension_is_unjudged() {
    let input = integer_shader("OpIAdd");
    for (extension, status, verdict) in [
        ("", 1, "invalid-output: Invalid capability operand"),
        (
            r#"OpExtension "SPV_KHR_16bit_storage""#,
            1,
            "invalid-output",
        ),
        (r#"OpExtension "SPV_KHR_of_next_year""#, 2, "unjudged"),
    ] {
        let output = input.replace(
            "OpMemoryModel",
            &format!("OpCapability Int64 {extension} OpMemoryModel"),
        );
        let folder = Folder::with_answer(&input, &output, STRUCTURE);
        let mut words = words_from_bytes(&folder.read("answer.spv")).unwrap();
        words[8] = 7777;
        folder.write("answer.spv", words_to_bytes(&words));
        folder
            .run("check corpus --subject tool")
            .exits(status)
            .prints(verdict);
    }
}

/// An output that is valid SPIR-V, but has a capability that Vulkan lacks.
fn with_linkage(input: &str) -> String {
    input.replace("OpMemoryModel", "OpCapability Linkage OpMemoryModel")
}

#[test]
fn what_is_valid_for_vulkan_going_in_must_be_so_coming_out() {
    let input = integer_shader("OpIAdd");
    let folder = Folder::with_answer(&input, &with_linkage(&input), BEHAVIOUR);
    let check = "check corpus --subject tool";
    folder
        .run(check)
        .exits(1)
        .prints("invalid-output")
        .prints("Vulkan");
    folder.run(GATE).exits(1).prints("invalid-output");
    folder.run(&format!("{check} --target-env spv1.3")).exits(0);

    folder.tool(ANSWERS, &format!("{BEHAVIOUR}\nkeeps_vulkan = false"));
    folder.run(check).exits(0).prints("valid for spv1.3");

    let other = with_linkage(&input);
    Folder::with_answer(&other, &other.replace("boom", "calm"), BEHAVIOUR)
        .run(check)
        .exits(0);
}

#[test]
fn a_misspelled_rule_is_refused() {
    Folder::new()
        .run("check cases/invalid/phi-missing-predecessor.spvasm --broken phi-predecesors")
        .exits(2)
        .warns("\"phi-predecesors\" is not a rule");
}

#[test]
fn an_exported_module_gives_its_bug_s_verdict_with_no_flag() {
    let refuses = r#"grep -q boom "$1" && [ "$3 $4" = "vulkan1.2 --scalar-block-layout" ] && exit 1; cp "$1" "$2""#;
    let folder = Folder::with_boom();
    folder.tool(refuses, STRUCTURE);
    let config = folder
        .text("spvtrip.toml")
        .replace(r#""{out}""#, r#""{out}", "{env}", "{options}""#);
    folder.write("spvtrip.toml", config);
    folder
        .run(&format!(
            "{GATE} --target-env vulkan1.2 --scalar-block-layout"
        ))
        .exits(1);
    folder.run("export 1 -o bug").exits(0);
    for file in ["reduced.spv", "reduced.spvasm", "original.spv"] {
        folder
            .run(&format!("check bug/{file} --subject tool"))
            .exits(1)
            .prints("rejects-valid");
    }
    folder
        .run("check bug/reduced.spv --subject tool --target-env vulkan1.1")
        .exits(0);
}

/// A folder whose `bin` has SPIRV-Tools 2026.4 and glslang, and whose `my-opt` is that `spirv-opt -O`.
fn with_current_tools() -> Folder {
    let folder = Folder::new();
    let tools =
        env::var_os("SPVTRIP_CURRENT_TOOLS").expect("SPVTRIP_CURRENT_TOOLS names their folder");
    std::os::unix::fs::symlink(tools, folder.path("bin")).unwrap();
    let steps = r#"steps = [["spirv-opt", "-O", "--target-env={env}", "{in}", "-o", "{out}"]]"#;
    folder.write(
        "spvtrip.toml",
        format!("[subjects.my-opt]\n{steps}\n{BEHAVIOUR}"),
    );
    folder
}

#[test]
#[ignore = "needs SPIRV-Tools 2026.4 and a glslang as recent"]
fn ordinary_shaders_with_debug_information_raise_no_alarm() {
    let folder = with_current_tools();
    fs::create_dir(folder.path("built")).unwrap();
    let sources = fs::read_dir(root().join("cases/shaders"))
        .unwrap()
        .flatten();
    let sources: Vec<_> = sources.filter(|it| it.file_name() != "README.md").collect();
    for (source, flag) in sources
        .iter()
        .flat_map(|it| ["-g", "-gV", "-gVS"].map(|flag| (it, flag)))
    {
        let output = format!("built/{}{flag}.spv", source.file_name().display());
        let mut glslang = folder.program(folder.path("bin/glslang"));
        Ran::of(
            glslang
                .args(["--target-env", "vulkan1.1", flag, "-o", &output])
                .arg(source.path()),
        )
        .exits(0);
    }
    let ran = folder.run_with_bin("check built --subject my-opt").exits(0);
    assert_eq!(
        (sources.len(), ran.stdout.matches("my-opt: pass").count()),
        (24, 72)
    );

    // The linked spirv-opt crashes on this one.
    let input = "built/debuginfo.frag-gV.spv";
    folder
        .run_with_bin(&format!(
            "reduce {input} --subject spirv-opt -o small.spvasm"
        ))
        .exits(0);
    Ran::of(
        folder
            .program(folder.path("bin/spirv-dis"))
            .args([input, "-o", "whole.spvasm"]),
    )
    .exits(0);
    folder
        .run_with_bin("check small.spvasm whole.spvasm --subject codec --subject my-opt")
        .exits(0);
}

#[test]
#[ignore = "needs SPIRV-Tools 2026.4, and the corpus"]
fn each_finding_of_a_current_spirv_opt_on_a_corpus_file_is_true() {
    let folder = with_current_tools();
    let corpus =
        PathBuf::from(env::var_os("SPVTRIP_CORPUS").expect("SPVTRIP_CORPUS names the corpus"));
    let tool = |name: &str| folder.program(folder.path(&format!("bin/{name}")));
    fs::create_dir(folder.path("built")).unwrap();
    let manifest = fs::read_to_string(corpus.join("MANIFEST.tsv")).unwrap();
    for (index, row) in manifest.lines().skip(1).enumerate() {
        let [file, env, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let output = format!("built/{index}.spv");
        Ran::of(
            tool("spirv-as")
                .args(["--target-env", env, "-o", &output])
                .arg(corpus.join(file)),
        )
        .exits(0);
    }
    let lines = folder
        .run_with_bin("check built --subject my-opt --json")
        .json_lines();
    assert_eq!(lines.len(), manifest.lines().count() - 1);
    for line in lines.iter().filter(|line| line["verdict"] != "pass") {
        println!("{line}");
        let file = line["file"].as_str().unwrap();
        let is_valid = Ran::of(tool("spirv-val").arg(file)).status == Some(0);
        let dies = Ran::of(tool("spirv-opt").args(["-O", file, "-o", "out.spv"]))
            .status
            .is_none();
        assert!(
            line["verdict"] == "crash" && is_valid && dies
                || line["verdict"] == "unjudged" && !is_valid,
            "{line}"
        );
    }
}

#[test]
fn a_reduced_module_is_valid_for_the_newer_validator_too() {
    let folder = Folder::with_boom();
    install_validator(&folder, "bin/spirv-val", "2099.1", NAMES_BOOM_AND_NO_SUM);
    let reduced = reduced_by_a_service(&folder);
    assert_eq!(reduced.matches("OpIAdd").count(), 1, "{reduced}");
}

const NAMES_BOOM_AND_NO_SUM: &str =
    r#"{ grep -q boom "$module" && ! od -An -v -tx4 "$module" | grep -q 00050080; }"#;

#[test]
fn an_output_that_only_the_newer_validator_rejects_is_a_bug_and_is_reduced() {
    let folder = Folder::with_boom();
    install_validator(
        &folder,
        "bin/spirv-val",
        "2099.1",
        r#"grep -q bang "$module""#,
    );
    folder.tool(r#"LC_ALL=C sed s/boom/bang/ "$1" > "$2""#, STRUCTURE);
    assert!(reduced_by_a_service(&folder).matches("OpIAdd").count() <= 1);
    assert_eq!(folder.bugs()[0]["verdict"], "invalid-output");
}

/// The reduced module of the corpus's one bug.
fn reduced_by_a_service(folder: &Folder) -> String {
    let service = Running::start(&mut folder.with_bin("serve --listen 127.0.0.1:0")).listening();
    folder
        .run(&format!(
            "submit corpus --subject tool --wait 10m --server {}",
            service.url
        ))
        .exits(0);
    service.finish_tasks();
    folder.run("export 1 -o bug").exits(0);
    folder.text("bug/reduced.spvasm")
}
