//! A regression test for LLVM's `lit`, as MLIR and llvm-spirv keep them: assembly with `RUN:` lines.

use spvtrip_codec::disassemble;

use super::{Dialect, Regression, quote};
use crate::TargetEnv;
use crate::subject::{Piece, Steps};

/// `None` if a command does not fit on one line.
pub(super) fn test(regression: &Regression, steps: &Steps) -> Option<String> {
    let escape = |text: &str| text.replace('%', "%%");
    let dialect = Dialect {
        input: "%t/in.spv",
        scratch: "%t",
        not: "not",
        escape,
    };
    let version = TargetEnv::of(&regression.case.words);
    let mut lines = vec![
        "rm -rf %t && mkdir %t".to_owned(),
        format!("spirv-as --preserve-numeric-ids --target-env {version} %s -o %t/in.spv"),
    ];
    lines.extend(
        steps
            .directory
            .map(|directory| format!("cd {}", escape(&quote(&directory.to_string_lossy())))),
    );
    // lit's own shell looks for a program on PATH, even if its name has a slash.
    let mut steps = steps.clone();
    for line in &mut steps.lines {
        if let (Some(directory), [Piece::Text(program)]) = (steps.directory, &mut line[0][..])
            && program.contains('/')
        {
            *program = directory.join(&*program).display().to_string();
        }
    }
    lines.extend(regression.lines(&steps, &dialect));
    if lines.iter().any(|line| line.contains(['\n', '\r'])) {
        return None;
    }

    let runs: String = lines
        .iter()
        .map(|line| format!("; RUN: {line}\n"))
        .collect();
    let remarks: String = regression
        .remarks()
        .iter()
        .map(|remark| format!("; {remark}\n"))
        .collect();
    // lit reads no further than END., so nothing in the message or the module can be a command.
    Some(format!(
        "{runs}; END.\n\n{remarks}\n{}",
        disassemble(&regression.case.words)
    ))
}
