//! A build of this program that counts the lines it runs, and the tools that read its counters.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

/// What the paths of the measured files contain.
pub(super) const NAGA: &str = "/src/front/spv/";
pub(super) const OPTIMIZER: &str = "spirv-tools/source/opt/";

/// For each line that has code, in each file, whether it ran.
pub(super) type Lines = BTreeMap<PathBuf, BTreeMap<usize, bool>>;

pub(super) struct Counted {
    target: PathBuf,
}

impl Counted {
    pub(super) fn build() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let target = root.join("target/coverage");
        // Without early inlining, each line keeps a counter of its own.
        let flags = format!("--coverage -fno-early-inlining -fprofile-filter-files={OPTIMIZER}");
        let status = Command::new(env!("CARGO"))
            .args(["build", "--package", env!("CARGO_PKG_NAME"), "--target-dir"])
            .arg(&target)
            .current_dir(root)
            .env("CXXFLAGS", flags)
            .env("RUSTFLAGS", "-Cinstrument-coverage -Clink-arg=--coverage")
            // Build scripts count too, and would leave their files in the crates' folders.
            .env("LLVM_PROFILE_FILE", target.join("build-%m.profraw"))
            .status()?;
        ensure!(status.success(), "the build with counters failed");
        Ok(Self { target })
    }

    fn program(&self) -> PathBuf {
        self.target.join("debug").join(env!("CARGO_PKG_NAME"))
    }

    /// The files of the C++ build that have this extension.
    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.target.join("debug/build")).into_iter();
        let paths = entries.flatten().map(|entry| entry.into_path());
        paths
            .filter(|path| path.extension().is_some_and(|it| it == extension))
            .collect()
    }

    /// The lines that ran while `work` had the program.
    pub(super) fn lines(&self, work: impl FnOnce(&mut Command) -> Result<()>) -> Result<Lines> {
        self.files("gcda").iter().try_for_each(fs::remove_file)?;
        let profiles = tempfile::tempdir()?;
        let pattern = profiles.path().join("%m.profraw");
        work(Command::new(self.program()).env("LLVM_PROFILE_FILE", pattern))?;
        let mut lines = self.rust_lines(profiles.path())?;
        self.add_cpp_lines(&mut lines)?;
        Ok(lines)
    }

    fn rust_lines(&self, profiles: &Path) -> Result<Lines> {
        let merged = profiles.join("merged");
        let mut merge = llvm_tool("llvm-profdata")?;
        output(merge.arg("merge").arg(profiles).arg("-o").arg(&merged))?;
        let mut export = llvm_tool("llvm-cov")?;
        export.args([
            "export",
            "--format=lcov",
            "--skip-functions",
            "--instr-profile",
        ]);
        let lcov = output(export.arg(merged).arg(self.program()))?;

        let (mut lines, mut file) = (Lines::new(), "");
        for row in lcov.lines() {
            file = row.strip_prefix("SF:").unwrap_or(file);
            if let Some((line, count)) = row.strip_prefix("DA:").and_then(|it| it.split_once(','))
                && file.contains(NAGA)
            {
                (lines.entry(file.into()).or_default()).insert(line.parse()?, count != "0");
            }
        }
        Ok(lines)
    }

    fn add_cpp_lines(&self, lines: &mut Lines) -> Result<()> {
        let mut gcov = Command::new("gcov");
        let objects = output(
            gcov.args(["--json-format", "--stdout"])
                .args(self.files("gcno")),
        )?;
        for object in objects.lines() {
            let object: Value = serde_json::from_str(object)?;
            let folder = Path::new(
                object["current_working_directory"]
                    .as_str()
                    .unwrap_or_default(),
            );
            for file in object["files"].as_array().into_iter().flatten() {
                let name = file["file"].as_str().context("gcov named no file")?;
                let rows = file["lines"]
                    .as_array()
                    .filter(|_| name.contains(OPTIMIZER));
                for row in rows.into_iter().flatten() {
                    let number = row["line_number"].as_u64().context("gcov gave no line")?;
                    let file = lines.entry(folder.join(name).components().collect());
                    *file.or_default().entry(number as usize).or_default() |= row["count"] != 0;
                }
            }
        }
        Ok(())
    }
}

/// The tool of the LLVM release that rustc has, under Debian's name for it.
fn llvm_tool(name: &str) -> Result<Command> {
    let about = output(Command::new("rustc").arg("-vV"))?;
    let version = about.split_once("LLVM version: ");
    let (major, _) = (version.and_then(|(_, rest)| rest.split_once('.')))
        .context("rustc does not give its LLVM version")?;
    Ok(Command::new(format!("{name}-{major}")))
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = (command.output()).with_context(|| format!("cannot run {program}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed: {said}");
    Ok(String::from_utf8(output.stdout)?)
}
