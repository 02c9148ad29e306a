//! `--fail-on` exits 0 only when there is no such bug.

use rustix::process::Signal;

use crate::placing::{DIES_ON_SUMS_AND_BIT_COUNTS, bit_counting};
use crate::program::{Folder, PANICS_ON_BOOM, Ran, module_naming};
use crate::waiting::eventually;

const GATE: &str = "--subject tool --only names --jobs 1 --fail-on new";

fn gate(folder: &Folder, options: &str) -> Ran {
    folder.run(&format!(
        "run {GATE} --time 1s --listen 127.0.0.1:0 {options}"
    ))
}

/// Bug 1 is found in a first build and fixed in a second. Only a replay meets it from now on.
fn with_fixed_bug() -> Folder {
    let folder = Folder::with_boom();
    folder.install(PANICS_ON_BOOM, 1);
    gate(&folder, "--corpus corpus").exits(1);
    folder.install(":", 2);
    gate(&folder, "").exits(0);
    assert_eq!(folder.bugs()[0]["state"], "fixed");
    folder
}

#[test]
fn a_replay_that_reopens_a_bug_fails_it() {
    let folder = with_fixed_bug();
    folder.install(&format!("# again\n{PANICS_ON_BOOM}"), 3);
    gate(&folder, "").exits(1).prints("regressed");
    gate(&folder, "").exits(0);
}

#[test]
fn a_replay_that_meets_a_new_crash_fails_it() {
    let folder = with_fixed_bug();
    folder.install(&PANICS_ON_BOOM.replace("no room for", "cannot spell"), 3);
    gate(&folder, "").exits(1).prints("cannot spell");
}

#[test]
fn a_replay_that_the_service_did_first_fails_it_too() {
    let folder = with_fixed_bug();
    folder.install(&format!("# again\n{PANICS_ON_BOOM}"), 3);
    let service = folder.listen("serve");
    eventually("it is replayed", || {
        (service.get("bugs/1")["state"] == "regressed").then_some(())
    });
    folder
        .run(&format!("worker --server {} {GATE} --time 1s", service.url))
        .exits(1);
}

#[test]
fn a_revert_to_the_very_same_program_reopens_the_bug_and_the_fix_closes_it_again() {
    // The program is written anew, or put back with its old date.
    for days in [[3, 4], [1, 2]] {
        let folder = with_fixed_bug();
        folder.install(PANICS_ON_BOOM, days[0]);
        gate(&folder, "").exits(1).prints("regressed");
        folder.install(":", days[1]);
        gate(&folder, "").exits(0);
        assert_eq!(folder.bugs()[0]["state"], "fixed");
    }
}

#[test]
fn a_finding_that_waits_to_be_placed_when_the_time_is_up_is_seen() {
    let folder = Folder::new();
    folder.subjects(&[(
        "tool",
        &format!("[ -e slow ] && sleep 0.3\n{DIES_ON_SUMS_AND_BIT_COUNTS}"),
    )]);
    folder.write("known/sum.spvasm", module_naming("sum"));
    folder.write("rare/bits.spvasm", bit_counting());
    gate(&folder, "--corpus known").exits(1);
    folder.listen("serve").finish_tasks();
    folder.write("slow", "");
    gate(&folder, "--corpus rare").exits(1).prints("OpBitCount");
}

#[test]
fn one_that_is_stopped_long_before_its_time_does_not_pass() {
    let folder = Folder::with_boom();
    let run = folder.listen(&format!("run {GATE} --time 8h"));
    eventually("it has worked", || {
        (run.sum("workers", "executions") > 0).then_some(())
    });
    run.stop(Signal::TERM).exits(2).warns("before its time");
}
