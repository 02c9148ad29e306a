//! A moment's trouble does not end a run, and is no bug.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;

use crate::program::{Folder, PANICS_ON_BOOM, Running, module_naming};
use crate::waiting::eventually;

const RUN: &str = "run --subject tool --only names --jobs 1";

fn await_more_work(run: &Running) {
    // Two batches, since the first may have been made before.
    for _ in 0..2 {
        let before = run.sum("workers", "executions");
        eventually("the work goes on", || {
            (run.sum("workers", "executions") > before).then_some(())
        });
    }
}

#[test]
fn a_program_or_a_script_that_is_missing_for_a_moment_is_waited_for() {
    for steps in [r#""./tool.sh""#, r#""sh", "tool.sh""#] {
        let folder = Folder::new();
        folder.script("tool.sh", r#"cp "$1" "$2""#);
        folder.write(
            "spvtrip.toml",
            format!(
                "[subjects.tool]\nsteps = [[{steps}, \"{{in}}\", \"{{out}}\"]]\nkeeps = \"words\""
            ),
        );
        let run = folder.listen(RUN);
        await_more_work(&run);
        fs::rename(folder.path("tool.sh"), folder.path("away")).unwrap();
        std::thread::sleep(Duration::from_millis(200));
        fs::rename(folder.path("away"), folder.path("tool.sh")).unwrap();
        await_more_work(&run);
        run.stop(Signal::TERM).exits(0).prints("no bugs");
    }
}

#[test]
fn a_temporary_folder_that_is_emptied_is_filled_again() {
    let folder = Folder::with_boom();
    let run = folder.listen(RUN);
    await_more_work(&run);
    for root in fs::read_dir(folder.path("tmp")).unwrap().flatten() {
        fs::rename(root.path(), folder.path("swept")).unwrap();
    }
    await_more_work(&run);
    run.stop(Signal::TERM).exits(0).prints("no bugs");
}

#[test]
fn a_step_whose_files_are_swept_away_is_done_again() {
    // The step then fails for want of its input, or succeeds and has no output.
    for (before, after) in [("sweep", ""), ("", "sweep")] {
        let folder = Folder::with_boom();
        let sweep = r#"sweep() { if grep -q boom "$input" && rm armed 2>/dev/null; then rm -r tmp/*; fi; }"#;
        let script =
            format!("input=$1\n{sweep}\n{before}\ncp \"$1\" \"$2\" || exit 1\n{after}\nexit 0");
        folder.subjects(&[("tool", &script)]);
        for command in [
            format!("{RUN} --corpus corpus --time 1s --fail-on any --listen 127.0.0.1:0"),
            "check corpus --subject tool".into(),
        ] {
            folder.write("armed", "");
            folder.run(&command).exits(0);
            assert!(!folder.path("armed").exists());
        }
    }
}

#[test]
fn a_program_that_stays_missing_fails_the_run() {
    let folder = Folder::new();
    // Only the first execution, on the known-good module, works.
    folder.subjects(&[("tool", "[ -e gone ] && exec no-such-program; touch gone")]);
    folder
        .listen(&format!("{RUN} --time 2s"))
        .wait()
        .exits(2)
        .warns("no-such-program");
}

#[test]
fn an_execution_that_gets_sigterm_is_done_again() {
    let folder = Folder::with_boom();
    let once =
        format!(r#"grep -q boom "$1" && rm armed 2>/dev/null && kill -TERM $$; {PANICS_ON_BOOM}"#);
    folder.subjects(&[("tool", &once)]);
    for command in [
        format!("{RUN} --corpus corpus --time 1s --fail-on any --listen 127.0.0.1:0"),
        "check corpus --subject tool".into(),
    ] {
        folder.write("armed", "");
        folder.run(&command).exits(1).prints("no room for a name");
    }
}

#[test]
fn a_spool_that_cannot_be_written_for_a_while_loses_nothing() {
    let folder = Folder::new();
    let hold = r#"grep -q boom "$1" && while [ ! -e go ]; do touch held; sleep 0.05; done"#;
    folder.subjects(&[("tool", &format!("{hold}\n{PANICS_ON_BOOM}"))]);
    folder.write("corpus/boom.spvasm", module_naming("boom"));
    let worker =
        folder.spawn("worker --subject tool --corpus corpus --only names -j 1 --spool spool");
    folder.await_file("held");
    // A file in the folder's place fails every write, as a full disk does, also for root.
    fs::rename(folder.path("spool"), folder.path("aside")).unwrap();
    folder.write("spool", "");
    folder.write("go", "");
    worker.await_log("cannot write to the spool");
    fs::remove_file(folder.path("spool")).unwrap();
    fs::rename(folder.path("aside"), folder.path("spool")).unwrap();
    worker.stop(Signal::TERM).exits(0);
    let service = folder.listen("serve --jobs 0");
    folder
        .run(&format!("submit spool --server {}", service.url))
        .exits(0);
    assert_eq!(service.sum("bugs", "count"), 1);
}

#[test]
fn a_fifo_in_place_of_the_output_is_invalid_output() {
    let folder = Folder::with_boom();
    folder.subjects(&[("tool", r#"grep -q boom "$1" && exec mkfifo "$2""#)]);
    folder
        .run("check corpus --subject tool")
        .exits(1)
        .prints("invalid-output: the output is not a regular file");
}
