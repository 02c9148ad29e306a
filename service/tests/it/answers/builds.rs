//! A build is all that runs, and a finding belongs to the build that ran.

use std::fs;

use serde_json::Value;

use super::GATE;
use crate::program::{Folder, PANICS_ON_BOOM, Ran, module_naming};
use crate::waiting::eventually;

fn states(folder: &Folder) -> Vec<Value> {
    folder
        .bugs()
        .iter()
        .map(|bug| bug["state"].clone())
        .collect()
}

fn compile(folder: &Folder, source: &str, arguments: &str) {
    folder.write("source.cpp", source);
    let mut compiler = folder.program("c++");
    Ran::of(compiler.arg("source.cpp").args(arguments.split(' '))).exits(0);
}

/// A program that copies a module, unless `refuses` says no to its text.
const COPIES: &str = r#"
    #include <cstdio>
    #include <cstring>
    extern "C" bool refuses(bool has_boom);
    int main(int, char **arguments) {
        static char module[1 << 20];
        size_t size = fread(module, 1, sizeof module, fopen(arguments[1], "rb"));
        if (refuses(memmem(module, size, "boom", 4))) return fputs("no room\n", stderr), 1;
        fwrite(module, 1, size, fopen(arguments[2], "wb"));
    }"#;

#[test]
fn a_rebuilt_library_is_a_new_build_also_behind_a_wrapper() {
    for step in [r#""./real""#, r#""sh", "wrapper.sh""#] {
        let folder = Folder::new();
        folder.write("corpus/boom.spvasm", module_naming("boom"));
        let library = |answer: &str| {
            let source =
                format!(r#"extern "C" bool refuses(bool has_boom) {{ return {answer}; }}"#);
            compile(&folder, &source, "-shared -fPIC -o libpart.so");
        };
        library("has_boom");
        compile(&folder, COPIES, "-o real -L. -lpart -Wl,-rpath,$ORIGIN");
        folder.write("wrapper.sh", r#"./real "$@""#);
        let table = format!("steps = [[{step}, \"{{in}}\", \"{{out}}\"]]\nkeeps = \"words\"");
        folder.write("spvtrip.toml", format!("[subjects.tool]\n{table}"));
        folder.run(GATE).exits(1);
        library("false");
        folder.run(GATE).exits(0);
        assert_eq!(states(&folder), ["fixed"], "{step}");
    }
}

#[test]
fn another_environment_is_a_new_build() {
    let folder = Folder::with_boom();
    folder.subjects(&[(
        "tool",
        &format!(r#"[ "$MODE" = fast ] && {PANICS_ON_BOOM}"#),
    )]);
    let config = folder.text("spvtrip.toml");
    for (mode, status, state) in [("fast", 1, "open"), ("safe", 0, "fixed")] {
        folder.write(
            "spvtrip.toml",
            format!("{config}environment.MODE = {mode:?}"),
        );
        folder.run(GATE).exits(status);
        assert_eq!(states(&folder), [state]);
    }
}

#[test]
fn a_finding_belongs_to_the_build_that_was_renamed_into_place() {
    // Only its version command shows what the wrapper has of `real`, which no step names.
    for step in ["./real", "./wrapper"] {
        for is_upload in [false, true] {
            let folder = Folder::new();
            folder.write("boom.spvasm", module_naming("boom"));
            let release = |version: &str, fault: &str| {
                let script =
                    format!("[ $1 = --version ] && exec echo {version}\n{fault}\ncp \"$1\" \"$2\"");
                folder.script("next", &script);
                fs::rename(folder.path("next"), folder.path("real")).unwrap();
            };
            release("1.0", "");
            folder.script("wrapper", r#"exec ./real "$@""#);
            let table = format!(
                "steps = [[{step:?}, \"{{in}}\", \"{{out}}\"]]\nkeeps = \"words\"\nversion = [{step:?}, \"--version\"]"
            );
            folder.write("spvtrip.toml", format!("[subjects.tool]\n{table}"));

            let service = folder.listen(if is_upload {
                "serve"
            } else {
                "run --subject tool -j 1"
            });
            release(
                "2.0",
                r#"[ $(wc -c < "$1") -gt 400 ] && { echo too long >&2; exit 1; }"#,
            );
            if is_upload {
                let submit = format!("submit boom.spvasm --subject tool --server {}", service.url);
                folder.run(&submit).exits(0);
            }
            eventually("the bug is open", || folder.bugs().pop());
            let bug = service.get("bugs/1");
            let builds = bug["builds"].as_array().unwrap().iter();
            let failing = builds
                .filter(|it| it["result"] == "fails")
                .map(|it| &it["build"]["version"]);
            assert_eq!(
                Vec::from_iter(failing),
                ["2.0"],
                "{step}, upload: {is_upload}"
            );
        }
    }
}
