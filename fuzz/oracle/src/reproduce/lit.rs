//! A regression test for LLVM's `lit`, as MLIR and llvm-spirv keep them: assembly with `RUN:` lines.

use spvtrip_codec::disassemble;

use super::expectation::Expectation;
use super::{Dialect, Expect, Regression, quote, tool_of};
use crate::TargetEnv;
use crate::subject::{Piece, Steps};

/// `None` if a command does not fit on one line.
pub(super) fn test(regression: &Regression, steps: &Steps) -> Option<String> {
    let escape = |text: &str| text.replace('%', "%%");
    let dialect = Dialect {
        input: regression.source.map_or("%t/in.spv", |_| "%s").to_owned(),
        kernel: "%S/reduced.spv",
        scratch: "%t",
        not: "not",
        escape,
    };
    let mut lines = vec!["rm -rf %t && mkdir %t".to_owned()];
    let (assembly, comment) = match regression.source {
        Some(source) => (source.text.clone(), source.language.comment()),
        None => {
            let version = TargetEnv::of(&regression.case.words);
            lines.push(format!(
                "spirv-as --preserve-numeric-ids --target-env {version} %s -o %t/in.spv"
            ));
            (disassemble(&regression.case.words), ";")
        }
    };
    let mut checks = String::new();
    match of_llvm(steps) {
        Some(steps) => {
            checks = with_filecheck(regression, &steps, &dialect, &assembly, &mut lines)
                .replace("\n; ", &format!("\n{comment} "))
        }
        None => {
            lines.extend(
                steps
                    .directory
                    .map(|it| format!("cd {}", escape(&quote(&it.to_string_lossy())))),
            );
            let second = regression.second_steps.map(with_whole_paths);
            lines.extend(
                regression
                    .with_second_steps(second.as_ref())
                    .lines(&with_whole_paths(steps), &dialect),
            );
        }
    }
    if lines.iter().any(|line| line.contains(['\n', '\r'])) {
        return None;
    }

    let runs: String = lines
        .iter()
        .map(|line| format!("{comment} RUN: {line}\n"))
        .collect();
    let remarks = match checks.is_empty() {
        true => regression.remarks(),
        false => vec![&*regression.title],
    };
    let remarks: String = remarks
        .iter()
        .map(|remark| format!("{comment} {remark}\n"))
        .collect();
    // lit reads no further than END., so nothing in the message or the module can be a command.
    Some(format!(
        "{runs}{comment} END.\n\n{remarks}{checks}\n{assembly}"
    ))
}

impl<'a> Regression<'a> {
    fn with_second_steps(&self, second_steps: Option<&'a Steps<'a>>) -> Self {
        Self {
            second_steps,
            title: self.title.clone(),
            expect: self.expect.clone(),
            limits: self.limits.clone(),
            ..*self
        }
    }
}

/// lit's own shell looks for a program on PATH, even if its name has a slash.
fn with_whole_paths<'a>(steps: &Steps<'a>) -> Steps<'a> {
    let mut steps = steps.clone();
    for line in &mut steps.lines {
        if let (Some(directory), [Piece::Text(program)]) = (steps.directory, &mut line[0][..])
            && program.contains('/')
        {
            *program = directory.join(&*program).display().to_string();
        }
    }
    steps
}

/// The steps as a test in LLVM's tree has them, if each is one of its tools.
fn of_llvm<'a>(steps: &Steps<'a>) -> Option<Steps<'a>> {
    const TOOLS: &[&str] = &[
        "mlir-translate",
        "mlir-opt",
        "llvm-spirv",
        "opt",
        "llc",
        "llvm-as",
        "llvm-dis",
    ];
    let mut lines = steps.lines.clone();
    for line in &mut lines {
        let tool = tool_of(line).filter(|it| TOOLS.contains(it))?.to_owned();
        line[0] = vec![Piece::Text(tool)];
    }
    Some(Steps {
        lines,
        environment: &[],
        directory: None,
        ..*steps
    })
}

/// Adds the commands to `lines`, and gives the directive for FileCheck.
fn with_filecheck(
    regression: &Regression,
    steps: &Steps,
    dialect: &Dialect,
    assembly: &str,
    lines: &mut Vec<String>,
) -> String {
    let expectation = regression.expectation();
    let is_judged_by_text = matches!(
        regression.expect,
        Expect::Mentions(_) | Expect::Agrees(_) | Expect::SameWords
    );
    let second = regression.second_steps.and_then(of_llvm);
    let checked = Regression {
        expect: match expectation {
            Some(_) => Expect::Success,
            None => regression.expect.clone(),
        },
        // Without the wrong output's digest, the last resort is `spvtrip diff`.
        wrong_output: None,
        title: String::new(),
        ..regression.with_second_steps(second.as_ref().or(regression.second_steps))
    };
    lines.extend(
        checked
            .lines(steps, dialect)
            .into_iter()
            .filter(|it| !it.starts_with("test -f")),
    );
    if !regression.has_output || is_judged_by_text && expectation.is_none() {
        return "\n".to_owned();
    }
    // FileCheck reads the whole file, so no text of the module's may have its prefix.
    let is_free =
        |prefix: &String| !assembly.contains(prefix) && !regression.title.contains(prefix);
    let mut prefixes = (0..).map(|it| format!("CHECK{}", "X".repeat(it)));
    let prefix = prefixes.find(is_free).expect("the text has an end");
    let flag = if prefix == "CHECK" {
        String::new()
    } else {
        format!(" --check-prefix={prefix}")
    };
    lines.push(format!(
        "spirv-dis --raw-id %t/out.spv | FileCheck %s{flag}"
    ));
    let (suffix, pattern) = match expectation.unwrap_or(Expectation::Has("OpMemoryModel".into())) {
        Expectation::Has(pattern) => ("", pattern),
        Expectation::Lacks(pattern) => ("-NOT", pattern),
    };
    format!(
        "\n; {prefix}{suffix}: {}\n",
        pattern.replace("%[^ ]+", "%{{[0-9]+}}")
    )
}
