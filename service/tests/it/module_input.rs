//! The commands that read modules: what they take, and what they say of what they cannot.

use std::fs::File;

use crate::program::{Folder, module_naming, root};

#[test]
fn every_valid_case_survives_a_roundtrip() {
    let folder = Folder::new();
    folder.write("out/.keep", "");
    let cases = std::fs::read_dir(root().join("cases/valid"))
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    for case in cases.filter(|case| {
        case.extension()
            .is_some_and(|extension| extension == "spvasm")
    }) {
        let name = case.file_stem().unwrap().display();
        folder
            .run(&format!(
                "roundtrip cases/valid/{name}.spvasm -o out/{name}.spv"
            ))
            .exits(0);
        folder
            .run(&format!("diff cases/valid/{name}.spvasm out/{name}.spv"))
            .exits(0);
    }
    folder
        .run("verify out cases/valid")
        .exits(0)
        .warns(", 0 invalid");
}

#[test]
fn byte_order_line_endings_and_a_byte_order_mark_change_nothing() {
    let folder = Folder::new();
    folder.write("clean.spvasm", module_naming("a name"));
    folder.write(
        "windows.SPVASM",
        format!("\u{feff}{}", module_naming("a name").replace('\n', "\r\n")),
    );
    folder.run("roundtrip clean.spvasm -o clean.spv").exits(0);
    folder
        .run("roundtrip clean.spv -o swapped.spv --swap-bytes")
        .exits(0);
    assert_ne!(folder.read("swapped.spv"), folder.read("clean.spv"));
    for variant in ["windows.SPVASM", "swapped.spv"] {
        folder
            .run(&format!("roundtrip {variant} -o again.spv"))
            .exits(0);
        assert_eq!(
            folder.read("again.spv"),
            folder.read("clean.spv"),
            "{variant}"
        );
        folder
            .run(&format!("check {variant} --subject spirv-asm"))
            .exits(0);
    }
}

#[test]
fn the_version_comes_from_the_comment_or_the_target_environment() {
    let folder = Folder::new();
    folder.write("a.spvasm", module_naming("a"));
    for (option, minor) in [("", 3), ("--target-env spv1.5", 5)] {
        folder
            .run(&format!("roundtrip a.spvasm -o a.spv {option}"))
            .exits(0);
        let words = spvtrip_codec::words_from_bytes(&folder.read("a.spv")).unwrap();
        assert_eq!(words[1], 0x0001_0000 | minor << 8);
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_place_and_stops_no_other() {
    let folder = Folder::new();
    folder.write("in/z-good.spvasm", module_naming("a"));
    folder
        .run("roundtrip in/z-good.spvasm -o whole.spv")
        .exits(0);
    folder.write("in/cut.spv", &folder.read("whole.spv")[..4 * 8]);
    folder.write("in/empty.spv", "");
    folder.write("in/picture.spv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0");
    folder.write(
        "in/typo.spvasm",
        "OpCapability Shader\nOpMemoryModl Logical GLSL450\n",
    );
    File::create(folder.path("in/huge.spv"))
        .unwrap()
        .set_len((64 << 20) + 4)
        .unwrap();
    for command in [
        "verify in absent.spv",
        "check in absent.spv --subject codec",
    ] {
        let ran = folder
            .run(command)
            .exits(2)
            .warns("in/cut.spv: word 7: the file is cut short")
            .warns("in/empty.spv: word 0: the module is empty")
            .warns("in/picture.spv: word 0: this is not SPIR-V")
            .warns("in/typo.spvasm: line 2: ")
            .warns("in/huge.spv: it is larger than the limit of 64 MiB")
            .warns("absent.spv: No such file");
        assert!(
            ran.stderr.contains("1 valid") || ran.stdout.contains("z-good.spvasm: codec: pass"),
            "{ran:?}"
        );
    }
    folder.run("verify tmp").exits(2).warns("no modules");
}

#[test]
fn verify_names_the_rule_and_shows_the_instruction() {
    let ran = Folder::new().run("verify cases/invalid/global-with-function-storage.spvasm");
    ran.exits(1)
        .prints("global-with-function-storage.spvasm: word ")
        .prints("OpVariable");
}

#[test]
fn show_prints_the_ir() {
    let shown = Folder::new()
        .run("show cases/valid/phis-in-selection-merge.spvasm")
        .exits(0)
        .prints("selection");
    assert!(!shown.stdout.contains("OpPhi"), "{}", shown.stdout);
}

#[test]
fn diff_says_what_was_lost() {
    let folder = Folder::new();
    folder.write(
        "lost.spvasm",
        folder
            .text("cases/faults/centroid-input.spvasm")
            .replace("OpDecorate %in Centroid\n", ""),
    );
    folder
        .run("diff cases/faults/centroid-input.spvasm lost.spvasm")
        .exits(1)
        .prints("lost Centroid");
    folder
        .run("diff cases/faults/centroid-input.spvasm lost.spvasm --keeps nothing")
        .exits(0);
}

#[test]
fn gen_writes_the_same_valid_modules_for_the_same_seed() {
    let folder = Folder::new();
    for (seed, out) in [(7, "a"), (7, "b"), (8, "c")] {
        folder
            .run(&format!(
                "gen --count 20 --seed {seed} --profile vulkan -o {out}"
            ))
            .exits(0);
    }
    assert_eq!(folder.read("a/000019.spv"), folder.read("b/000019.spv"));
    assert_ne!(folder.read("a/000019.spv"), folder.read("c/000019.spv"));
    let lines = folder
        .run("check a --subject codec --target-env vulkan1.3 --json")
        .json_lines();
    // The linked validator cannot speak of that version of the debug information.
    let is_newer = |line: &serde_json::Value| {
        line["verdict"] == "unjudged" && line.to_string().contains("DebugInfo.101")
    };
    let valid = lines
        .iter()
        .filter(|line| line["verdict"] == "pass" || is_newer(line));
    assert_eq!(valid.count(), 20, "{lines:#?}");
}

#[test]
fn gen_obeys_its_feature_switches() {
    let folder = Folder::new();
    let switches = |options: &str| {
        folder
            .run(&format!("gen --count 30 --seed 1 -o out {options}"))
            .exits(0);
        let text = |index| {
            spvtrip_codec::disassemble(
                &spvtrip_codec::words_from_bytes(&folder.read(&format!("out/{index:06}.spv")))
                    .unwrap(),
            )
        };
        (0..30)
            .filter(|&index| text(index).contains("OpSwitch"))
            .count()
    };
    assert!(switches("--enable switches") > 20);
    assert_eq!(switches("--disable switches"), 0);
    folder
        .run("gen -o out --enable matrices --disable floats")
        .exits(2)
        .warns("needs floats");
    folder
        .run("gen -o out --enable swiches")
        .exits(2)
        .warns("\"swiches\" is not a feature");
    folder
        .run("gen --count 3 --only phis --stats")
        .exits(0)
        .prints("ImageRead");
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let folder = Folder::new();
    let help = folder.run("--help").exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.len() > 14, "{help}");
    let completions = folder.run("completions bash").exits(0).stdout;
    for command in commands.into_iter().filter(|&command| command != "help") {
        folder
            .run(&format!("{command} --help"))
            .exits(0)
            .prints("Example")
            .prints(&format!("spvtrip {command}"));
        assert!(
            completions.contains(&format!("spvtrip,{command})")),
            "{command}"
        );
    }
}
