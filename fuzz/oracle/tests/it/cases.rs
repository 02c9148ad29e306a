//! The modules and subjects that the other tests start from.

use std::fs;
use std::path::{Path, PathBuf};

use spvtrip_oracle::{Case, Settings, Subject, Subjects, Validator, Verdict, assemble, judge};
use tempfile::TempDir;

pub(crate) fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../cases")
        .join(name)
}

/// Such as `valid/single-block-loop`.
pub(crate) fn case(name: &str) -> Case {
    load(&folder(&format!("{name}.spvasm")))
}

/// Every case in a folder, with its file's name.
pub(crate) fn all_in(name: &str) -> Vec<(String, Case)> {
    let paths = fs::read_dir(folder(name))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let modules = paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "spvasm")
    });
    let cases: Vec<_> = modules
        .map(|path| (path.display().to_string(), load(&path)))
        .collect();
    assert!(!cases.is_empty());
    cases
}

/// Every file that the manifest in `SPVTRIP_CORPUS` lists, assembled by the installed SPIRV-Tools.
pub(crate) fn corpus() -> Vec<(String, Case)> {
    let corpus =
        PathBuf::from(std::env::var_os("SPVTRIP_CORPUS").expect("SPVTRIP_CORPUS names the corpus"));
    let installed = Validator::Installed("spirv-val".into());
    let load = |row: &str| {
        let [file, env, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let env = env.parse().unwrap();
        let words = installed.assemble(&fs::read(corpus.join(file)).unwrap(), Some(env));
        let words = words
            .unwrap_or_else(|error| panic!("{file}: {error}"))
            .words;
        (file.to_owned(), Case::in_env(words, env))
    };
    let manifest = fs::read_to_string(corpus.join("MANIFEST.tsv")).unwrap();
    manifest.lines().skip(1).map(load).collect()
}

fn load(path: &Path) -> Case {
    Case::new(
        assemble(&fs::read(path).unwrap(), None)
            .unwrap_or_else(|error| panic!("{}: {error}", path.display())),
    )
}

pub(crate) fn named(name: &str) -> Subject {
    Subjects::default().get(name).unwrap()
}

pub(crate) fn verdict(subject: &Subject, case: &Case) -> Verdict {
    judge(subject, case, &Settings::default(), &mut |_| {}).unwrap()
}

/// A subject named `tool` that runs a shell script on `$1` and `$2`, and the folder that it runs in.
pub(crate) fn script(script: &str, settings: &str) -> (Subject, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("spvtrip.toml");
    fs::write(folder.path().join("tool.sh"), script).unwrap();
    let steps = r#"steps = [["sh", "tool.sh", "{in}", "{out}"]]"#;
    fs::write(
        &config,
        format!("[subjects.tool]\n{steps}\nkeeps = \"words\"\n{settings}"),
    )
    .unwrap();
    (
        Subjects::load(&config).unwrap().get("tool").unwrap(),
        folder,
    )
}

/// Whether it imports a version of debug information that the linked validator does not know.
pub(crate) fn is_too_new(case: &Case) -> bool {
    spvtrip_codec::disassemble(&case.words).contains("NonSemantic.Shader.DebugInfo.101")
}
