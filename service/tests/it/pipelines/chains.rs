//! Which step of a chain is guilty, and that a scaffold's faults open no bug.

use super::{add_and_multiply, step};
use crate::program::Folder;

/// Steps that run these passes. In between, the module is in files that are readable or are not.
fn chain(passes: [&str; 3], scaffold: &str, is_opaque: bool) -> Folder {
    let folder = Folder::new();
    folder.assemble("corpus/in.spv", &add_and_multiply());
    // Runs the command that follows two files, on and to what is behind a first byte.
    folder.script(
        "opaque",
        r#"from=$1 to=$2; shift 2; cd "$TMPDIR"
        case $from in *.ir) tail -c +2 "$from" > read ;; *) cp "$from" read ;; esac
        "$@" || exit
        case $to in *.ir) { printf x; cat written; } > "$to" ;; *) cp written "$to" ;; esac
        rm read written"#,
    );
    let files = ["{in}", "{tmp}/a.ir", "{tmp}/b.ir", "{out}"];
    let line = |(passes, files): (&&str, &[&str])| match is_opaque {
        true => format!(
            "[\"./opaque\", {:?}, {:?}, {}",
            files[0],
            files[1],
            &step(passes, "read", "written")[1..]
        ),
        false => step(passes, files[0], files[1]),
    };
    let steps = Vec::from_iter(passes.iter().zip(files.windows(2)).map(line)).join(", ");
    folder.write(
        "spvtrip.toml",
        format!(
            "[subjects.tool]\nsteps = [{steps}]\nstep_names = [\"read\", \"work\", \"write\"]\n\
             scaffold = [{scaffold}]\nkeeps = \"behaviour\"\nsecond_trip = false"
        ),
    );
    folder
}

const ENDS: &str = r#""read", "write""#;
/// It fails on a module with an access chain, which the known-good ones lack.
const CRASH: &str = "--lower --trust";

#[test]
fn a_fault_belongs_to_the_step_that_made_it_and_is_no_finding_if_that_is_scaffold() {
    for (passes, scaffold, is_opaque, blame) in [
        (["--bad-add", "", ""], "", false, "wrong-result read"),
        (["--lower", "--bad-add", ""], "", false, "wrong-result work"),
        (
            ["", "--lower", "--bad-add"],
            "",
            false,
            "wrong-result write",
        ),
        (["", CRASH, ""], "", false, "crash work"),
        (["", "--bad-add", ""], "", true, "wrong-result"),
        ([CRASH, "", ""], ENDS, false, "unjudged"),
        (["", "", CRASH], ENDS, false, "unjudged"),
        (["--bad-add", "", ""], ENDS, false, "unjudged"),
        (["", "", "--bad-add"], ENDS, false, "unjudged"),
        (["--bad-add", "", ""], ENDS, true, "unjudged"),
        (["", "", "--bad-add"], ENDS, true, "unjudged"),
        (["", "--bad-add", ""], ENDS, false, "wrong-result work"),
        (["", "--bad-add", ""], ENDS, true, "wrong-result work"),
        (["", CRASH, ""], ENDS, true, "crash work"),
    ] {
        let found = chain(passes, scaffold, is_opaque).blame("corpus --subject tool");
        assert_eq!(
            found, blame,
            "{passes:?}, scaffold {scaffold}, opaque: {is_opaque}"
        );
    }
}

#[test]
fn a_run_counts_the_modules_that_did_not_reach_the_subject_and_opens_no_bug() {
    let folder = chain([CRASH, "", ""], ENDS, false);
    let run = "run --subject tool --corpus corpus --only names -j 1 --time 2s --listen 127.0.0.1:0";
    folder
        .run(run)
        .prints("modules did not reach it, since a scaffold step failed");
    assert_eq!(folder.bugs(), [] as [serde_json::Value; 0]);
}

#[test]
fn a_longer_chain_inherits_the_wordings_and_the_scaffold_of_the_steps_that_keep_their_names() {
    for (passes, verdict) in [([CRASH, ""], "unjudged"), (["", CRASH], "unsupported")] {
        let folder = chain(["", "", ""], r#""read""#, false);
        let steps = [
            step(passes[0], "{in}", "{tmp}/a"),
            step("", "{tmp}/a", "{tmp}/b"),
            step("", "{tmp}/b", "{tmp}/c"),
            step(passes[1], "{tmp}/c", "{out}"),
        ];
        let tables = format!(
            "{}\nunsupported_in.write = [\"in bounds\"]\n[subjects.longer]\nextends = \"tool\"\n\
             steps = [{}]\nstep_names = [\"read\", \"one\", \"two\", \"write\"]",
            folder.text("spvtrip.toml"),
            steps.join(", ")
        );
        folder.write("spvtrip.toml", tables);
        assert_eq!(folder.blame("corpus --subject longer"), verdict);
    }
}
