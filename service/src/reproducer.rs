//! What shows a stored bug without spvtrip, from its subject's definition on this machine.

use anyhow::Result;
use spvtrip_protocol::Input;
use spvtrip_store::BugDetail;
use spvtrip_web::Reproducer;
use spvtrip_worker::libfuzzer::Target;

use crate::Global;

pub(crate) fn of_bug(detail: &BugDetail, global: &Global) -> Result<Reproducer> {
    let (name, smallest) = (&detail.bug.subject, &detail.smallest().finding);
    // A bug that shows in one run of ten is then missed once in 200 times.
    let runs = detail.bug.flaky.map_or(1, |_| 50);
    if let Input::Bytes(_) = smallest.input {
        let command = Target::filed_as(name, &global.targets()?)?.shell_line("reduced.bin");
        let files = vec![("repro.sh".into(), script_of_fuzz_target(&command, runs))];
        return Ok(Reproducer {
            files,
            commands: vec![command],
            tracker: None,
        });
    }
    let subject = global.subjects()?.get(name)?;
    let mut verdict = smallest
        .derive_verdict(name)
        .expect("only bytes may have no verdict");
    verdict.summary.clone_from(&smallest.outcome.summary);
    let title = detail.diagnosis.as_ref().map(|it| &*it.title);
    let it = match &smallest.input {
        Input::Module(case) => subject.titled_reproduction(case, &verdict, runs, title),
        Input::Source(source) => subject.source_reproduction(source, &verdict, runs),
        Input::Bytes(_) => unreachable!("bytes go to a fuzz target"),
    };
    let mut files = vec![("repro.sh".into(), it.script), (it.test_name, it.test)];
    files.extend(it.llvm_ir.map(|text| ("reduced.ll".into(), text)));
    files.extend(it.gtest.map(|text| ("regression.cpp".into(), text)));
    Ok(Reproducer {
        files,
        commands: it.commands,
        tracker: subject.tracker().map(str::to_owned),
    })
}

/// libFuzzer exits 72 when it is interrupted.
fn script_of_fuzz_target(command: &str, runs: u32) -> String {
    format!(
        r#"#!/bin/sh
# Exits 1 while the bug is there, 0 once it is gone, and 2 if it cannot tell.

cannot_tell() {{ echo "Cannot tell whether the bug is there: $1." >&2; exit 2; }}

cd "$(dirname "$0")" && [ -f reduced.bin ] || cannot_tell 'reduced.bin is not beside this script'
# With this set, a target skips its body.
unset RUST_LIBFUZZER_DEBUG_PATH
runs={runs}
while [ $((runs -= 1)) -ge 0 ]; do
  {command}
  case $? in
    0) ;;
    126 | 127) cannot_tell 'the fuzz target does not start' ;;
    72 | 129 | 130 | 131 | 143) cannot_tell 'the fuzz target was interrupted' ;;
    *) echo "The bug is there." >&2; exit 1 ;;
  esac
done
echo "The bug is gone."
"#
    )
}
