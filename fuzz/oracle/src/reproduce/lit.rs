//! A regression test for LLVM's `lit`, as MLIR and llvm-spirv keep them: assembly with `RUN:` lines.

use spvtrip_codec::disassemble;

use super::{Dialect, Plan, Shell, quote};
use crate::TargetEnv;

/// `None` if a command does not fit on one line.
pub(super) fn test(plan: &Plan, shell: &Shell) -> Option<String> {
    let escape = |text: &str| text.replace('%', "%%");
    let dialect = Dialect {
        input: "%t/in.spv",
        scratch: "%t",
        not: "not",
        escape,
    };
    let version = TargetEnv::of(&plan.case.words);
    let mut lines = vec![
        "rm -rf %t && mkdir %t".to_owned(),
        format!("spirv-as --preserve-numeric-ids --target-env {version} %s -o %t/in.spv"),
    ];
    lines.extend(
        shell
            .directory
            .map(|directory| format!("cd {}", escape(&quote(&directory.to_string_lossy())))),
    );
    lines.extend(plan.lines(shell, &dialect));
    if lines.iter().any(|line| line.contains(['\n', '\r'])) {
        return None;
    }

    let runs: String = lines
        .iter()
        .map(|line| format!("; RUN: {line}\n"))
        .collect();
    let remarks: String = plan
        .remarks()
        .iter()
        .map(|remark| format!("; {remark}\n"))
        .collect();
    // lit reads no further than END., so nothing in the message or the module can be a command.
    Some(format!(
        "{runs}; END.\n\n{remarks}\n{}",
        disassemble(&plan.case.words)
    ))
}
