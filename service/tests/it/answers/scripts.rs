//! An exported script says that the bug is gone only when it has seen that.

use std::fs;
use std::path::Path;

use super::{GATE, integer_shader};
use crate::program::{Folder, Ran};
use crate::service::PROGRAM;

const COPY: &str = r#"cp "$1" "$2""#;

fn export(folder: &Folder) {
    folder.run(GATE).exits(1);
    folder.run("export 1 -o bug").exits(0);
}

fn repro(folder: &Folder) -> Ran {
    Ran::of(folder.program("bug/repro.sh").env("PATH", "/usr/bin:/bin"))
}

#[test]
fn a_bug_with_exit_status_0_is_there_until_it_is_fixed() {
    for fault in [
        "echo 'read.c:7:3: runtime error: signed integer overflow' >&2",
        "echo '==1==ERROR: AddressSanitizer: heap-buffer-overflow' >&2",
        "exit 0",
    ] {
        let folder = Folder::with_boom();
        folder.tool(
            &format!("grep -q boom \"$1\" && {fault}\n{COPY}"),
            r#"keeps = "words""#,
        );
        export(&folder);
        repro(&folder).exits(1).warns("The bug is there");
        folder.write("tool.sh", "exec no-such-program");
        repro(&folder).exits(2).warns("Cannot tell");
        folder.write("tool.sh", COPY);
        repro(&folder).exits(0).prints("The bug is gone");
    }
}

#[test]
fn a_wrong_result_with_other_bytes_is_not_gone() {
    let input = integer_shader("OpIAdd");
    let folder = Folder::with_answer(&input, &integer_shader("OpISub"), r#"keeps = "behaviour""#);
    export(&folder);
    repro(&folder).exits(1);

    let path = format!(
        "{}:/usr/bin:/bin",
        Path::new(PROGRAM).parent().unwrap().display()
    );
    let with_spvtrip = || Ran::of(folder.program("bug/repro.sh").env("PATH", &path));
    for (answer, status) in [
        (integer_shader("OpIMul"), 1),
        (input.replace("%x %three", "%three %x"), 0),
    ] {
        folder.assemble("answer.spv", &answer);
        repro(&folder)
            .exits(2)
            .warns("only spvtrip on PATH can judge it");
        with_spvtrip().exits(status);
    }
    folder.write("tool.sh", "exit 0");
    with_spvtrip().exits(2).warns("there is no output");
    folder.write("tool.sh", COPY);
    repro(&folder).exits(0);
}

#[test]
fn a_bug_that_shows_only_sometimes_is_not_gone() {
    let folder = Folder::with_boom();
    let every_third =
        r#"grep -q boom "$1" && echo >> runs && [ $(($(wc -l < runs) % 3)) = 1 ] && exit 1"#;
    folder.subjects(&[(
        "tool",
        &every_third.replace("exit 1", "{ echo no luck >&2; exit 1; }"),
    )]);
    let run = folder.listen("run --subject tool --corpus corpus --only names -j 1");
    run.await_log("new bug 1");
    run.finish_tasks();
    drop(run);
    folder.run("export 1 -o bug").exits(0);
    (0..3).for_each(|_| _ = repro(&folder).exits(1));
    folder.write("runs", "\n");
    repro(&folder).exits(1);
}

#[test]
fn endless_output_is_not_gone_for_want_of_its_limit() {
    let folder = Folder::with_boom();
    let floods =
        format!("grep -q boom \"$1\" && {{ head -c 3000000 /dev/zero > \"$2\" || exit; }}\n{COPY}");
    folder.tool(&floods, "keeps = \"words\"\noutput_mib = 1");
    export(&folder);
    repro(&folder).exits(1);
    folder.write("tool.sh", COPY);
    repro(&folder).exits(0);
}

#[test]
#[ignore = "needs lit, SPIRV-Tools and shellcheck"]
fn a_lit_test_passes_once_a_program_with_a_relative_path_is_fixed() {
    for fault in [
        "exit 1",
        "exit 0",
        "echo 'a.c:1:2: runtime error: overflow' >&2",
    ] {
        let folder = Folder::with_boom();
        folder.script(
            "build/tool",
            &format!("grep -q boom \"$1\" && {fault}\n{COPY}"),
        );
        let table = "steps = [[\"build/tool\", \"{in}\", \"{out}\"]]\nkeeps = \"words\"";
        folder.write("spvtrip.toml", format!("[subjects.tool]\n{table}"));
        export(&folder);
        Ran::of(folder.program("shellcheck").arg("bug/repro.sh")).exits(0);
        let suite = "import lit.formats\nconfig.test_format = lit.formats.ShTest()\nconfig.suffixes = ['.spvasm']";
        folder.write("suite/lit.cfg", suite);
        fs::copy(
            folder.path("bug/regression.spvasm"),
            folder.path("suite/bug.spvasm"),
        )
        .unwrap();
        let lit = || Ran::of(folder.program("lit").args(["-v", "suite"]));
        lit().exits(1).prints("FAIL: ");
        folder.script("build/tool", COPY);
        lit().exits(0);
    }
}
