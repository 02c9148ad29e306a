//! What makes `run` and `check` a gate: a base, known bugs, and a review that CI systems can read.

mod annotations;
pub(crate) mod cases;
pub(crate) mod junit;
pub(crate) mod of_run;
pub(crate) mod replay;
pub(crate) mod review;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) use self::annotations::annotate;

const REGRESSIONS: &str = "spvtrip-regressions";

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
pub(crate) struct GateOptions {
    /// Count only what this subject does better, and exit 1 if there is any
    #[arg(long, value_name = "SUBJECT", requires = "subjects")]
    pub base: Option<String>,
    /// A folder of bugs that are not new, as `export --all` writes it; may be repeated
    #[arg(long, value_name = "DIR")]
    pub known: Vec<PathBuf>,
    /// Write a folder here for each new bug [default: with --base, spvtrip-regressions]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl GateOptions {
    /// Where the reduced cases go, if anywhere.
    pub(crate) fn output(&self) -> Option<&Path> {
        (self.output.as_deref()).or(self.base.as_ref().map(|_| Path::new(REGRESSIONS)))
    }

    /// Opened before the work, so that a mistyped path costs no run, and no older result stays.
    pub(crate) fn open_junit(&self) -> Result<Option<File>> {
        let create = |file: &Path| {
            File::create(file).with_context(|| format!("cannot write {}", file.display()))
        };
        self.junit.as_deref().map(create).transpose()
    }
}

/// The file to which a summary in Markdown is added.
#[derive(clap::Args)]
pub(crate) struct SummaryOption {
    /// Add a summary in Markdown to this file
    #[arg(long, value_name = "FILE", env = "GITHUB_STEP_SUMMARY")]
    summary: Option<PathBuf>,
}

impl SummaryOption {
    pub(crate) fn open(&self) -> Result<Option<File>> {
        let open = |file: &Path| {
            let opened = File::options().create(true).append(true).open(file);
            opened.with_context(|| format!("cannot write {}", file.display()))
        };
        self.summary.as_deref().map(open).transpose()
    }
}
