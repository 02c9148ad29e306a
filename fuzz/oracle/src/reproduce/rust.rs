//! A regression test for a crate: one Rust file that holds the module and the calls.

use spvtrip_codec::disassemble;
use spvtrip_codec::stream::HEADER_WORDS;

use super::{Expect, Regression, Reproduction, ascii, script};

const TEST_NAME: &str = "regression.rs";

const SAVE: &str = r#"
/// Writes the output to the file that REGRESSION_OUTPUT names, if any.
fn save(words: &[u32]) {
    if let Some(file) = std::env::var_os("REGRESSION_OUTPUT") {
        std::fs::write(file, Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()))).unwrap();
    }
}
"#;

const RUN_TOOL: &str = r#"
/// Whether a program of SPIRV-Tools accepts a module, and what it prints.
fn run(program: &str, arguments: &[&str], words: &[u32]) -> (bool, String) {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let mut command = Command::new(program);
    command.args(arguments).arg("-").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("SPIRV-Tools is on PATH");
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
}
"#;

/// `functions` are those by which the subject is driven: `trip`, and for a source file `compile` before it.
pub(super) fn of_crate(
    regression: &Regression,
    dependency: &str,
    functions: &[&str],
) -> Reproduction {
    let needed = &functions[..if regression.second_trip {
        functions.len()
    } else {
        1
    }];
    let source =
        Vec::from_iter(needed.iter().map(|it| it.trim_start_matches("pub(crate) "))).join("\n");
    Reproduction {
        commands: vec![format!(
            "cargo test --test regression    # with {TEST_NAME} in tests/, and {dependency}"
        )],
        script: script::of_crate(regression, dependency, TEST_NAME),
        test_name: TEST_NAME.to_owned(),
        gtest: None,
        test: test(regression, &source),
        llvm_ir: None,
    }
}

/// For a function that only its owner can name: the test includes it from `trip.rs`.
pub(super) fn of_unknown_function(regression: &Regression) -> Reproduction {
    let source = "// fn trip(words: &[u32], step: &mut dyn FnMut(&str)) -> Result<Vec<u32>, Box<dyn Error>>\n\
                  include!(\"trip.rs\");\n";
    of_crate(regression, "# your crate", &[source])
}

fn test(regression: &Regression, source: &str) -> String {
    let call = regression
        .source
        .map_or("trip(MODULE", |_| "compile(SOURCE");
    let mut body = vec![format!(
        r#"let output = {call}, &mut |step| eprintln!("{{step}}")).unwrap();"#
    )];
    body.push("save(&output);".to_owned());
    if regression.second_trip {
        body.push(r#"trip(&output, &mut |step| eprintln!("{step} again")).unwrap();"#.to_owned());
    }
    let mut items = SAVE.to_owned();
    body.push(match &regression.expect {
        Expect::Success | Expect::Passes | Expect::Refusal => "assert!(!output.is_empty());".to_owned(),
        Expect::SameWords => "assert_eq!(output[5..], MODULE[5..]);".to_owned(),
        Expect::Valid(env) => {
            items += RUN_TOOL;
            format!(r#"assert!(run("spirv-val", &{:?}, &output).0, "the output is invalid");"#, regression.validator_flags(*env))
        }
        Expect::Mentions(word) => {
            items += RUN_TOOL;
            format!(r#"assert!(run("spirv-dis", &["--raw-id"], &output).1.contains("{word}"), "{word} is lost");"#)
        }
        Expect::Agrees(flags) => match regression.wrong_output {
            Some(wrong) => {
                items += &format!("\n{}", constant("WRONG_INSTRUCTIONS", wrong, HEADER_WORDS));
                r#"assert!(output[5..] != *WRONG_INSTRUCTIONS, "the output is still the wrong one");"#.to_owned()
            }
            None => format!(r#"panic!("the wrong output was too large to keep; judge this one with `spvtrip diff {flags}`");"#),
        },
    });
    if let Some(time) = regression.timeout {
        let inner = std::mem::take(&mut body)
            .into_iter()
            .map(|line| format!("    {line}"));
        body.push("let (done, ended) = std::sync::mpsc::channel();".to_owned());
        body.push("std::thread::spawn(move || {".to_owned());
        body.extend(inner.chain(["    done.send(()).unwrap();".to_owned(), "});".to_owned()]));
        body.push(format!(
            "ended.recv_timeout(std::time::Duration::from_millis({})).unwrap();",
            time.as_millis()
        ));
    }

    let remarks: String = regression
        .remarks()
        .iter()
        .map(|remark| format!("// {remark}\n"))
        .collect();
    let body: String = body.iter().map(|line| format!("    {line}\n")).collect();
    let module = match regression.source {
        Some(source) => format!("const SOURCE: &str = {:?};\n", source.text),
        None => constant("MODULE", &regression.case.words, 0),
    };
    format!("{remarks}\n#[test]\nfn regression() {{\n{body}}}\n\n{source}\n{module}{items}")
}

/// A module's words from `start` on, under its assembly.
fn constant(name: &str, words: &[u32], start: usize) -> String {
    let assembly: String = disassemble(words)
        .lines()
        .map(|line| format!("// {}\n", ascii(line)))
        .collect();
    let row = |row: &[u32]| {
        row.iter()
            .map(|word| format!(" {word:#010x},"))
            .collect::<String>()
    };
    let rows: String = words[start..]
        .chunks(8)
        .map(|chunk| format!("   {}\n", row(chunk)))
        .collect();
    format!("{assembly}const {name}: &[u32] = &[\n{rows}];\n")
}
