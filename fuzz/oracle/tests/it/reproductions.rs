//! The exported script and tests fail while a bug is there, and pass once it is gone.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use spvtrip_codec::words_to_bytes;
use spvtrip_oracle::{Case, Reproduction, Subject, VerdictKind};

use crate::cases::{case, named, script, verdict};
use crate::toolchains::rows;

fn export(subject: &Subject, case: &Case, folder: &Path) -> Reproduction {
    let verdict = verdict(subject, case);
    assert!(verdict.is_finding(), "{verdict:?}");
    let files = subject.reproduction(case, &verdict, 1);
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("reduced.spv"), words_to_bytes(&case.words)).unwrap();
    fs::write(folder.join("repro.sh"), &files.script).unwrap();
    fs::write(folder.join(&files.test_name), &files.test).unwrap();
    files
}

/// The exit status, and all that was printed.
fn run(command: &mut Command) -> (Option<i32>, String) {
    let run = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    (
        run.status.code(),
        String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned(),
    )
}

fn repro(folder: &Path) -> (Option<i32>, String) {
    run(Command::new("sh")
        .arg(folder.join("repro.sh"))
        .env("LLVM_DISABLE_SYMBOLIZATION", "1"))
}

#[test]
fn a_script_fails_until_the_subject_is_fixed_whatever_its_message_says() {
    let fixed = r#"cp "$1" "$2""#;
    let says_shell = r#"printf 'a\r$(touch ran) `touch ran`\n' >&2; exit 1"#;
    for bug in ["kill -SEGV $$", says_shell, "sleep 600"] {
        let (subject, tool) = script(
            bug,
            if bug.starts_with("sleep") {
                r#"timeout = "2s""#
            } else {
                ""
            },
        );
        let folder = tool.path().join("it's $exported");
        export(&subject, &case("valid/single-block-loop"), &folder);
        assert_eq!(repro(&folder).0, Some(1), "{bug}");
        fs::write(tool.path().join("tool.sh"), fixed).unwrap();
        assert_eq!(
            repro(&folder),
            (Some(0), "The bug is gone.\n".to_owned()),
            "{bug}"
        );
        assert!(!tool.path().join("ran").exists());
    }
}

#[test]
#[ignore = "needs MLIR 13 and 22, llvm-spirv 15, SPIRV-Tools, lit, FileCheck 15 and shellcheck"]
fn the_script_and_the_lit_test_of_each_known_fault_fail() {
    let suite = tempfile::tempdir().unwrap();
    let config = "import lit.formats\nconfig.name = 'exported'\nconfig.test_format = lit.formats.ShTest()\n\
                  config.suffixes = ['.spvasm']\nconfig.environment['LLVM_DISABLE_SYMBOLIZATION'] = '1'\n";
    fs::write(suite.path().join("lit.cfg"), config).unwrap();
    // A test has the names that the tools have in LLVM's own tree.
    let lit = |folder: &Path, subject: &str| {
        let (release, tools) = (
            subject.rsplit('-').next().unwrap(),
            tempfile::tempdir().unwrap(),
        );
        for (name, release) in [
            ("mlir-translate", release),
            ("llvm-spirv", release),
            ("FileCheck", "15"),
        ] {
            symlink(
                format!("/usr/bin/{name}-{release}"),
                tools.path().join(name),
            )
            .unwrap();
        }
        let path = format!("{}:{}", tools.path().display(), env::var("PATH").unwrap());
        run(Command::new("lit").arg("-v").arg(folder).env("PATH", path))
    };

    let rows = rows()
        .into_iter()
        .filter(|(_, subject, kind)| subject != "naga" && kind != "unsupported" && kind != "hang");
    for (module, subject, _) in rows {
        let folder = suite.path().join(format!("{subject}-{module}"));
        let files = export(
            &named(&subject),
            &case(&format!("faults/{module}")),
            &folder,
        );
        let (status, log) = repro(&folder);
        assert_eq!(status, Some(1), "{module} on {subject}: {log}");
        let (status, log) = lit(&folder, &subject);
        assert!(
            status == Some(1) && log.contains("FAIL: ") && !log.contains("command not found"),
            "{log}"
        );
        assert!(
            files.test.contains("| FileCheck %s") && !files.test.contains("sha256sum"),
            "{}",
            files.test
        );
        let (status, log) = run(Command::new("shellcheck").arg(folder.join("repro.sh")));
        assert_eq!(status, Some(0), "{log}");

        if module == "header-value-used-after-merge" {
            // MLIR 22 has this one fixed.
            let fixed = files.test.replace(
                "translate --serialize",
                "translate --no-implicit-module --serialize",
            );
            fs::write(folder.join(&files.test_name), fixed).unwrap();
            let (status, log) = lit(&folder, "mlir-22");
            assert_eq!(status, Some(0), "{log}");
        }
    }
}

#[test]
#[ignore = "builds naga once more, and needs SPIRV-Tools"]
fn the_rust_test_of_each_known_fault_of_naga_builds_and_fails() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reproductions");
    for (module, _, kind) in rows()
        .into_iter()
        .filter(|(_, subject, _)| subject == "naga")
    {
        let folder = tempfile::tempdir().unwrap();
        export(
            &named("naga"),
            &case(&format!("faults/{module}")),
            folder.path(),
        );
        let (status, log) = run(Command::new("sh")
            .arg(folder.path().join("repro.sh"))
            .env("CARGO_TARGET_DIR", &target));
        let cause = if kind == VerdictKind::RejectsValid.to_string() {
            "unwrap()"
        } else {
            " is "
        };
        assert!(
            status == Some(1) && log.contains("1 failed") && log.contains(cause),
            "{module}: {log}"
        );
    }
}

#[test]
#[ignore = "needs GoogleTest, and the folder of SPIRV-Tools 2026.4 or later in SPVTRIP_CURRENT_TOOLS"]
fn a_googletest_case_fails_while_spirv_opt_has_the_bug_and_passes_once_it_is_fixed() {
    let prefix = Path::new(&env::var("SPVTRIP_CURRENT_TOOLS").unwrap()).join("..");
    // The linked release has all three. The last is fixed in 2026.3.
    for (report, is_fixed) in [(1, false), (9, false), (4, true)] {
        let folder = tempfile::tempdir().unwrap();
        let case = case(&format!("found/spirv-opt/{report}"));
        let test = export(&named("spirv-opt"), &case, folder.path())
            .gtest
            .unwrap();
        fs::write(folder.path().join("regression.cpp"), &test).unwrap();
        let flags = "-std=c++17 -Wall -Werror regression.cpp -lSPIRV-Tools-opt -lSPIRV-Tools -lgtest -lgtest_main -pthread -Wl,--allow-shlib-undefined";
        let mut compiler = Command::new("c++");
        compiler
            .current_dir(&folder)
            .args(flags.split(' '))
            .arg("-I")
            .arg(prefix.join("include"));
        let libraries = prefix.join("lib").display().to_string();
        let (status, log) =
            run(compiler.args([format!("-L{libraries}"), format!("-Wl,-rpath,{libraries}")]));
        assert_eq!(status, Some(0), "{log}");
        let (status, log) = run(&mut Command::new(folder.path().join("a.out")));
        assert_eq!(status, Some(i32::from(!is_fixed)), "{test}{log}");
    }
}
