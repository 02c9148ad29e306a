//! `run`, from an empty database to an exported bug.

use rustix::process::Signal;

use crate::program::{Folder, Ran, Running};
use crate::waiting::eventually;

fn executions(service: &Running) -> u64 {
    service.sum("workers", "executions")
}

#[test]
fn a_real_library_s_bug_is_found_reduced_and_exported() {
    let folder = Folder::new();
    let run = folder.listen("run --subject naga --seed 1 --jobs 1");
    let bug = eventually("a bug is reduced", || {
        run.list("bugs")
            .into_iter()
            .find(|bug| !bug["instructions"].is_null())
    });
    folder.run(&format!("export {} -o bug", bug["id"])).exits(0);
    run.stop(Signal::INT)
        .exits(0)
        .prints("naga")
        .prints("from seed 1")
        .warns("new bug 1: naga");

    let report = folder.text("bug/report.md");
    let env = report
        .split("spirv-val --target-env ")
        .nth(1)
        .and_then(|rest| rest.split(' ').next())
        .unwrap();
    let check = format!(
        "check bug/original.spv bug/reduced.spv bug/reduced.spvasm --subject naga --json --target-env {env}"
    );
    let lines = folder.run(&check).exits(1).json_lines();
    assert!(
        lines
            .iter()
            .all(|line| line["verdict"] == bug["verdict"]
                && line["signature"] == lines[0]["signature"]),
        "{lines:#?}"
    );
    assert!(folder.read("bug/reduced.spv").len() < folder.read("bug/original.spv").len());
    assert!(
        report
            .replace("  ; <-- at fault", "")
            .contains(folder.text("bug/reduced.spvasm").trim()),
        "{report}"
    );
    assert!(!folder.path("spvtrip.db.spool").exists());
    folder.assert_no_scratch_files();
}

#[test]
fn fail_on_tells_new_bugs_from_known_ones_and_the_reproducer_fails_while_the_bug_is_there() {
    let folder = Folder::with_boom();
    // The corpus goes first, and a run always takes one turn.
    let run = |options: &str| {
        folder.run(&format!(
            "run --subject tool --corpus corpus --time 1s --jobs 1 --listen 127.0.0.1:0 {options}"
        ))
    };
    run("--fail-on new --summary summary.md")
        .exits(1)
        .prints("1 bug, which is new");
    assert!(
        folder
            .text("summary.md")
            .contains("| 1 | new | tool | crash |"),
        "{}",
        folder.text("summary.md")
    );
    run("--fail-on new")
        .exits(0)
        .prints("1 bug, which was known");
    run("--fail-on any").exits(1);

    folder
        .run("export 1 -o bug")
        .exits(0)
        .prints("bug/repro.sh")
        .prints("bug/regression");
    Ran::of(folder.program("sh").arg("bug/repro.sh")).exits(1);
    folder.subjects(&[("tool", ":")]);
    Ran::of(folder.program("sh").arg("bug/repro.sh")).exits(0);
    folder.run("export 2 -o bug").exits(2).warns("2");
}

#[cfg(target_os = "linux")]
mod child {
    use rustix::process::{Pid, kill_process};

    use super::*;

    fn children(parent: &Running) -> Vec<Pid> {
        let is_child = |stat: &str| {
            stat.rsplit(") ").next().unwrap().split(' ').nth(1) == Some(&parent.id().to_string())
        };
        let stats = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .flat_map(|entry| std::fs::read_to_string(entry.path().join("stat")));
        stats
            .filter(|stat| is_child(stat))
            .filter_map(|stat| Pid::from_raw(stat.split(' ').next()?.parse().ok()?))
            .collect()
    }

    #[test]
    fn one_that_is_killed_from_outside_is_replaced_and_is_no_bug() {
        let folder = Folder::new();
        let run = folder.listen("run --subject codec --seed 1 --jobs 1");
        let first = eventually("there is a child", || children(&run).pop());
        kill_process(first, Signal::KILL).unwrap();
        let second = eventually("there is another", || {
            children(&run).pop().filter(|&child| child != first)
        });
        let before = executions(&run);
        eventually("the work goes on", || {
            (executions(&run) > before).then_some(())
        });
        let ran = run.stop(Signal::TERM).exits(0);
        assert!(!ran.stdout.contains("crash"), "{ran:?}");
        assert!(
            rustix::process::test_kill_process(second).is_err(),
            "a child outlived the run"
        );
        folder.assert_no_scratch_files();
    }

    #[test]
    fn one_that_a_module_kills_is_a_crash_with_that_module() {
        let folder = Folder::new();
        let module = std::fs::read(crate::program::root().join("cases/found/spirv-opt/20.spvasm"));
        folder.write("corpus/dies.spvasm", module.unwrap());
        let run = folder.listen("run --subject spirv-opt --corpus corpus --only names --jobs 1");
        run.await_log("new bug 1: spirv-opt, crash");
        folder.run("export 1 -o bug").exits(0);
        folder
            .run("diff bug/original.spv corpus/dies.spvasm --keeps words")
            .exits(0);
    }

    #[test]
    fn a_fault_that_is_sent_to_it_from_outside_is_unconfirmed() {
        let folder = Folder::new();
        let run = folder.listen("run --subject spirv-opt --passes=-O --only names --jobs 1");
        // Some of these signals arrive between modules or in the validator, and are no failure at all.
        let once = eventually("a signal lands in the subject", || {
            let before = executions(&run);
            eventually("the work goes on", || {
                (executions(&run) > before).then_some(())
            });
            children(&run)
                .pop()
                .into_iter()
                .for_each(|child| _ = kill_process(child, Signal::ABORT));
            run.list("unconfirmed").pop()
        });
        assert_eq!(once["verdict"], "crash");
        assert!(run.list("bugs").is_empty());
    }
}
