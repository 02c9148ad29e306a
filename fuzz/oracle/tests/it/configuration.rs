//! `spvtrip.toml`, and the names of subjects.

use std::fs;
use std::time::Duration;

use spvtrip_oracle::{Keeps, Subjects};
use spvtrip_smith::{Feature, Profile};

use crate::cases::named;

const GOOD: &str = r#"[subjects.my-tool]
steps = [
  ["my-tool", "read", "{in}", "-o", "{tmp}/module.ir"],
  ["my-tool", "write", "{tmp}/module.ir", "-o", "{out}"],
]
keeps = "structure"
profile = "vulkan"
without = ["int8"]
unsupported = ["(?i)unhandled"]
timeout = "3s"
version = ["my-tool", "--version"]
"#;

fn load(text: &str) -> Result<Subjects, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Subjects::load(file.path()).map_err(|error| error.to_string())
}

#[test]
fn a_file_gives_the_same_subject_however_it_was_saved() {
    for text in [
        GOOD.to_owned(),
        format!("\u{feff}{}", GOOD.replace('\n', "\r\n")),
    ] {
        let subject = load(&text).unwrap().get("my-tool").unwrap();
        assert_eq!(
            (subject.keeps(), subject.timeout()),
            (Keeps::Structure, Duration::from_secs(3))
        );
        let generator = subject.generator();
        assert!(generator.profile == Profile::Vulkan && !generator.allowed.contains(Feature::Int8));
    }
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    for (right, wrong, line, cause) in [
        ("[subjects.my-tool]", "[subject.my-tool]", 1, "`subject`"),
        ("my-tool]", "naga]", 1, "built-in"),
        ("keeps = \"structure\"\n", "", 1, "`keeps`"),
        ("{in}", "in.spv", 2, "{in}"),
        ("{out}", "out.spv", 2, "{out}"),
        ("{in}", "{input}", 3, "{input}"),
        (r#""write","#, r#""write""#, 4, "comma"),
        ("\"structure\"", "\"structur\"", 6, "`structur`"),
        ("\"vulkan\"", "\"vulcan\"", 7, "\"vulcan\""),
        ("int8", "int7", 8, "\"int7\""),
        ("(?i)unhandled", "(unhandled", 9, "unclosed group"),
        ("\"3s\"", "\"soon\"", 10, "duration"),
        ("\"3s\"", "\"0s\"", 10, "above zero"),
        ("timeout", "timeuot", 10, "`timeuot`"),
        (r#"["my-tool", "--version"]"#, "[]", 11, "program"),
        (
            "timeout =",
            "passes = [\"-a\"]\ntimeout =",
            10,
            "no step has {passes}",
        ),
        (r#""read","#, r#""{passes}","#, 2, "lists no `passes`"),
        (
            "timeout =",
            "scaffold = [\"raed\"]\ntimeout =",
            10,
            "no step \"raed\"",
        ),
        (
            "timeout =",
            "scaffold = [\"step 1\", \"step 2\"]\ntimeout =",
            10,
            "nothing is under test",
        ),
        (
            "timeout =",
            "extends = \"mlir-x\"\ntimeout =",
            10,
            "no subject \"mlir-x\"",
        ),
        (
            "timeout =",
            "extends = \"my-tool\"\ntimeout =",
            10,
            "circle",
        ),
        (
            "timeout =",
            "extends = \"spirv-opt\"\ntimeout =",
            10,
            "installed-spirv-opt",
        ),
        (
            "timeout =",
            "extends = \"mlir-opt\"\ntimeout =",
            2,
            "no step has {passes}",
        ),
        (
            "timeout =",
            "programs.my-toll = \"a\"\ntimeout =",
            10,
            "no command runs my-toll",
        ),
    ] {
        let error = load(&GOOD.replace(right, wrong)).unwrap_err();
        let (_, report) = error.split_once(", line ").expect(&error);
        let message = report.rsplit_once('\n').expect(&error).0;
        assert!(
            message.starts_with(&format!("{line}: ")) && message.contains(cause),
            "{wrong}: {error}"
        );
    }
}

#[test]
fn presets_are_found_with_and_without_a_release() {
    for name in [
        "mlir",
        "mlir-13",
        "llvm-spirv",
        "llvm-spirv-15",
        "spirv-cross",
        "spirv-val",
        "installed-spirv-opt",
        "mlir-opt",
        "mlir-opt-13",
        "llvm-opt",
        "llvm-opt-15",
        "glslang",
    ] {
        assert!(named(name).name() == name && named(name).is_command());
    }
    let error = Subjects::default()
        .get("spirv-cross-3")
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("\"spirv-cross-3\"") && error.contains("rspirv"),
        "{error}"
    );
}

#[test]
fn a_configured_subject_replaces_the_preset_of_its_name() {
    let subjects = load(&GOOD.replace("my-tool]", "mlir]")).unwrap();
    assert_eq!(
        subjects.get("mlir").unwrap().timeout(),
        Duration::from_secs(3)
    );
    assert_eq!(
        subjects
            .all()
            .iter()
            .filter(|subject| subject.name() == "mlir")
            .count(),
        1
    );
}

#[test]
fn a_mistake_in_a_pass_is_reported_with_its_line() {
    for (entry, cause) in [
        (r#""--a""#, "listed twice"),
        (r#""--b --c""#, "one word"),
        ("3", "a name, or a table"),
        (r#"{ name = "--b", afetr = [] }"#, "`afetr`"),
        (r#"{ name = "--b", after = ["--c"] }"#, "--c is not among"),
        (
            r#"{ name = "--b", requires = ["Shaders"] }"#,
            "no opcode and no capability",
        ),
        (r#"{ name = "--b", may_change = ["("] }"#, "unclosed group"),
    ] {
        let table =
            format!("[subjects.mine]\nextends = \"mlir-opt\"\npasses = [\n\"--a\",\n{entry},\n]");
        let error = load(&table).unwrap_err();
        assert!(
            error.contains(", line 5: ") && error.contains(cause),
            "{entry}: {error}"
        );
    }
}

#[test]
fn a_subject_starts_from_what_it_extends_and_a_circle_is_named() {
    let text = "[subjects.a]\nextends = \"mlir-22\"\n[subjects.mlir-22]\nextends = \"mlir-22\"\ntimeout = \"7s\"";
    let subject = load(text).unwrap().get("a").unwrap();
    assert_eq!(
        (subject.keeps(), subject.timeout()),
        (Keeps::Structure, Duration::from_secs(7))
    );

    let error = load("[subjects.a]\nextends = \"b\"\n[subjects.b]\nextends = \"a\"").unwrap_err();
    assert!(
        error.contains("line 4: `extends` goes in a circle: a, b, a"),
        "{error}"
    );
}
