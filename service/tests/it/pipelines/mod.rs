//! Pipelines of passes and chains of tools, on an optimizer with planted faults.
//!
//! The optimizer is this test binary, started with the name of one test, which then acts as the tool.

mod chains;
mod culprits;
mod listing;
mod presets;
mod service;

use std::{env, fs, process};

use spvtrip_codec::spec::Op;
use spvtrip_codec::stream::{HEADER_WORDS, instructions};
use spvtrip_codec::{words_from_bytes, words_to_bytes};

use crate::answers::shader;
use crate::program::Folder;

const PASSES: &str = r#"passes = [
  "--noop", "--lower", "--trust", "--remember", "--bad-add", "--bad-mul", "--spoil", "--fragile",
  { name = "-O", expands = ["--noop", "--lower", "--noop", "--bad-mul", "--noop"] },
]"#;

/// Runs `passes` on a module.
fn optimize(passes: &str, mut words: Vec<u32>) -> Vec<u32> {
    let replace = |words: &[u32], old: Op, new: Option<Op>| {
        let mut output = words[..HEADER_WORDS].to_vec();
        for instruction in instructions(words) {
            let (start, is_it) = (output.len(), instruction.op() == old);
            output.extend(instruction.words.iter().filter(|_| !is_it || new.is_some()));
            if let Some(new) = new.filter(|_| is_it) {
                output[start] = output[start] & !0xffff | u32::from(new.0);
            }
        }
        output
    };
    let has = |words: &[u32], op| instructions(words).any(|it| it.op() == op);
    let mut has_lowered = false;
    for pass in passes.split_whitespace() {
        match pass {
            "--noop" => {}
            "--lower" => {
                words = replace(&words, Op::AccessChain, Some(Op::InBoundsAccessChain));
                has_lowered = true;
            }
            "--trust" => assert!(!has(&words, Op::InBoundsAccessChain), "in bounds"),
            "--remember" => assert!(!has_lowered, "stale analysis"),
            "--bad-add" => words = replace(&words, Op::IAdd, Some(Op::ISub)),
            "--bad-mul" => words = replace(&words, Op::IMul, Some(Op::ISub)),
            "--spoil" => words = replace(&words, Op::MemoryModel, None),
            "--fragile" => assert!(has(&words, Op::MemoryModel), "no memory model"),
            "--resize" => {
                let at = words
                    .iter()
                    .position(|&it| it == 6 << 16 | u32::from(Op::ExecutionMode.0));
                words[at.unwrap() + 3] = 2;
            }
            "-O" => words = optimize("--lower --bad-mul", words),
            unknown => {
                eprintln!("no such option: {unknown}");
                process::exit(1);
            }
        }
    }
    words
}

/// A step that runs the optimizer.
fn step(passes: &str, input: &str, output: &str) -> String {
    let program = env::current_exe().unwrap();
    format!(
        r#"["env", "RUST_BACKTRACE=0", "PLANTED_PASSES={passes}", "PLANTED_IN={input}", "PLANTED_OUT={output}", {program:?}, "--nocapture", "--exact", "pipelines::a_pipeline_is_run_as_it_is_given"]"#
    )
}

/// A folder whose subject `tool` is the optimizer, and whose `in.spv` adds and then multiplies.
fn with_optimizer(keys: &str) -> Folder {
    let folder = Folder::new();
    let step = step("{passes}", "{in}", "{out}");
    let table = format!("[subjects.tool]\nsteps = [{step}]\nkeeps = \"behaviour\"\n{keys}\n");
    folder.write("spvtrip.toml", table);
    folder.assemble("in.spv", &add_and_multiply());
    folder
}

fn add_and_multiply() -> String {
    let body = "%sum = OpIAdd %t %x %three %y = OpIMul %t %sum %three";
    shader("OpTypeInt 32 0", body)
}

impl Folder {
    /// The verdict and the culprit that `check` gives.
    #[track_caller]
    fn blame(&self, arguments: &str) -> String {
        let ran = self.run_with_bin(&format!("check --json {arguments}"));
        let lines = ran.json_lines();
        let line = lines.first().unwrap_or_else(|| panic!("{ran:?}"));
        let [verdict, culprit] = ["verdict", "culprit"].map(|it| line[it].as_str());
        Vec::from_iter(verdict.into_iter().chain(culprit)).join(" ")
    }
}

#[test]
fn a_pipeline_is_run_as_it_is_given() {
    if let Ok(passes) = env::var("PLANTED_PASSES") {
        let [input, output] = ["PLANTED_IN", "PLANTED_OUT"].map(|it| env::var(it).unwrap());
        let words = words_from_bytes(&fs::read(input).unwrap()).unwrap();
        return fs::write(output, words_to_bytes(&optimize(&passes, words))).unwrap();
    }

    let folder = Folder::new();
    folder.assemble("in.spv", &add_and_multiply());
    folder.script("tool", r#"printf '<%s>' "$@" > arguments; cp "$1" "$2""#);
    folder.write(
        "spvtrip.toml",
        r#"[subjects.tool]
        steps = [["./tool", "{in}", "{out}", "{passes}", "-p=a{,passes}", "{passes}."]]
        keeps = "words"
        default_passes = ["b"]
        passes = ["-a=1", { name = "b", argument = "f(b)" }, "$(c)"]"#,
    );
    for (flag, arguments) in [
        ("", "<f(b)><-p=a,f(b)><f(b).>"),
        ("--passes=", "out.spv><-p=a><.>"),
        (
            "--passes '-a=22  $(c) b'",
            "<-a=22><$(c)><f(b)><-p=a,-a=22,$(c),f(b)><-a=22 $(c) f(b).>",
        ),
    ] {
        folder
            .run(&format!("check in.spv --subject tool {flag}"))
            .exits(0);
        let given = folder.text("arguments");
        assert!(given.ends_with(arguments), "{flag}: {given}");
    }
    for wrong in ["-a=x", "-a", "B"] {
        let ran = folder.run(&format!("check in.spv --subject tool --passes='b {wrong}'"));
        ran.exits(2).warns(&format!(
            "tool has no pass \"{wrong}\"; its passes are -a=1 b"
        ));
    }
    let ran = folder.run("check in.spv --subject naga --passes=b");
    ran.exits(2).warns("needs a subject that has passes");
}
