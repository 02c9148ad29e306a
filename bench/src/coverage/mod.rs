//! The lines of naga's SPIR-V reader and of SPIRV-Tools' optimizer that a folder of modules reaches.
//!
//! This program builds itself again with counters, and that build runs the modules.

mod counters;
mod report;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use spvtrip_codec::words_from_bytes;
use spvtrip_oracle::{Case, Subjects, optimize, output_of};

use self::counters::{Counted, Lines};
use crate::{isolated, passes};

/// Every module goes through naga, which is quick. One in this many also goes through the optimizer.
const OPTIMIZED: usize = 10;
/// That is one recipe, and this many single passes in rotation, every other time after their preparation.
const SINGLES: usize = 20;
const JOBS: usize = OPTIMIZED + 1 + SINGLES;

/// Measures each folder, and holds the last against the first.
pub(crate) fn run(folders: &[PathBuf], unreached: Option<&Path>) -> Result<()> {
    anyhow::ensure!(!folders.is_empty(), "coverage needs --folder");
    if let Some(jobs) = isolated::own_jobs() {
        return serve(&modules_in(&folders[0])?, jobs);
    }
    let counted = Counted::build()?;
    let measure = |folder: &PathBuf| -> Result<Lines> {
        let jobs = 0..modules_in(folder)?.len() / OPTIMIZED * JOBS;
        counted.lines(|child: &mut Command| {
            child.args(["coverage", "--folder"]).arg(folder);
            isolated::run(child, jobs, true).map(drop)
        })
    };
    let lines: Vec<_> = folders.iter().map(measure).collect::<Result<_>>()?;
    report::print(&lines[0], &lines[lines.len() - 1], unreached)
}

fn modules_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths: Vec<_> = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "spv"));
    paths.sort();
    Ok(paths)
}

fn serve(modules: &[PathBuf], jobs: Range<usize>) -> Result<()> {
    let naga = Subjects::default().get("naga")?;
    let (recipes, singles) = passes::drawn()?;
    let read = |index: usize| anyhow::Ok(Case::new(words_from_bytes(&fs::read(&modules[index])?)?));
    isolated::serve(jobs, |number| {
        let (round, job) = (number / JOBS, number % JOBS);
        let pipeline = match job {
            ..OPTIMIZED => {
                output_of(&naga, &read(round * OPTIMIZED + job)?, &Default::default())?;
                return Ok(String::new());
            }
            OPTIMIZED => vec![recipes[round % recipes.len()].name.clone()],
            _ => {
                let turn = round * SINGLES + job - OPTIMIZED - 1;
                let pass = &singles[turn % singles.len()];
                let is_prepared = turn / singles.len() % 2 == 1;
                let preparation = pass.after.iter().filter(|_| is_prepared);
                preparation.chain([&pass.name]).cloned().collect()
            }
        };
        let mut case = read(round * OPTIMIZED)?;
        // A file does not say which layout rules it follows.
        case.rules.options.skip_block_layout = true;
        drop(optimize(&case, &pipeline));
        Ok(String::new())
    })
}
