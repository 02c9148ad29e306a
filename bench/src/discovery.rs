//! How many distinct bugs `run` has found after some minutes, beside an earlier release.
//!
//! Both run at the same time, with one job each. This version then serves both databases, which
//! shrinks, diagnoses and groups the two by the same rules, and closes what it does not confirm.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::measure::{heading, row};
use crate::program::Program;

/// Those that release 0.1.0 has too.
const SUBJECTS: [&str; 7] = [
    "naga",
    "rspirv",
    "spirt",
    "spirv-opt",
    "spirv-asm",
    "mlir-22",
    "llvm-spirv-15",
];
const MINUTES: [u64; 3] = [1, 5, 20];
const GROUPING_TIME: Duration = Duration::from_mins(5);

pub(crate) fn run(spvtrip: &Path, earlier: Option<&Path>) -> Result<()> {
    let earlier = earlier.context("discovery needs --earlier")?;
    let [ours, theirs] = thread::scope(|scope| {
        let runs = [spvtrip, earlier].map(|it| scope.spawn(move || bugs_by_time(it, spvtrip)));
        runs.map(|it| it.join().expect("it does not panic"))
    });
    heading();
    for ((minutes, ours), theirs) in MINUTES.into_iter().zip(ours?).zip(theirs?) {
        let work = format!("distinct bugs after {minutes} min");
        row(&work, "the earlier release", (ours, theirs), "bugs", "");
    }
    Ok(())
}

/// Gaps count, since an earlier release's database does not have what tells them from bugs.
fn bugs_by_time(binary: &Path, grouper: &Path) -> Result<[f64; 3]> {
    let folder = tempfile::tempdir()?;
    let (folder, start) = (folder.path(), Timestamp::now());
    let subjects = SUBJECTS.iter().flat_map(|it| ["--subject", it]);
    let options = Vec::from_iter(subjects.chain(["--jobs", "1"]));
    Program { binary, folder }.fuzz(Duration::from_mins(MINUTES[2]), &options)?;
    let grouper = Program {
        binary: grouper,
        folder,
    };
    grouper.finish_tasks(GROUPING_TIME)?;
    let (bugs, mut ages) = (grouper.open_bugs()?, Vec::new());
    for bug in &bugs {
        let found: Timestamp = serde_json::from_value(bug["first_seen"].clone())?;
        ages.push(found.duration_since(start).as_secs_f64() / 60.0);
    }
    let of = |subject: &str| {
        format!(
            "{subject} {}",
            bugs.iter().filter(|it| it["subject"] == subject).count()
        )
    };
    eprintln!("{}: {}", binary.display(), SUBJECTS.map(of).join(", "));
    Ok(MINUTES.map(|minutes| ages.iter().filter(|&&it| it <= minutes as f64).count() as f64))
}
