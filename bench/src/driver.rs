//! `spvtrip run` as a user starts it: beside a bare loop of the same commands, and on two cores.
//! These are wall-clock figures, so they need an idle machine.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use spvtrip_codec::words_to_bytes;
use spvtrip_smith::{Config, Features, Profile};

use crate::measure::{heading, row};

const TIME: Duration = Duration::from_secs(30);

pub(crate) fn run(spvtrip: &Path) -> Result<()> {
    heading();
    // With no features, MLIR takes every module, so neither side spends its time on crashes.
    let plain = [
        "--subject",
        "mlir-22",
        "--jobs",
        "1",
        "--profile",
        "vulkan",
        "--only",
        "",
    ];
    row(
        "`run` on `mlir-22`",
        "a bare loop",
        (rate(spvtrip, &plain)?, bare_loop()?),
        "modules/s",
        "0.85",
    );
    let on_cores = |jobs| rate(spvtrip, &["--subject", "codec", "--jobs", jobs]);
    row(
        "`run --jobs 2` on `codec`",
        "`--jobs 1`",
        (on_cores("2")?, on_cores("1")?),
        "modules/s",
        "1.8",
    );
    Ok(())
}

/// Modules a second, with the time to start and to stop counted in.
pub(crate) fn rate(spvtrip: &Path, options: &[&str]) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(spvtrip);
    command.args([
        "run",
        "--seed",
        "1",
        "--listen",
        "127.0.0.1:0",
        "--time",
        &TIME.as_secs().to_string(),
    ]);
    let start = Instant::now();
    let output = command
        .args(options)
        .current_dir(&folder)
        .output()
        .with_context(|| spvtrip.display().to_string())?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let summary = String::from_utf8(output.stdout)?;
    let count = summary
        .split_once(" modules in ")
        .and_then(|(before, _)| before.split_whitespace().next_back());
    Ok(count
        .with_context(|| format!("no count in\n{summary}"))?
        .replace(',', "")
        .parse::<f64>()?
        / seconds)
}

fn bare_loop() -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let config = Config::exactly(Profile::Vulkan, Features::NONE);
    let modules: Vec<_> = (0..1000)
        .map(|seed| words_to_bytes(&config.from_seed(seed).words()))
        .collect();
    let (start, mut done) = (Instant::now(), 0.0);
    for module in modules
        .iter()
        .cycle()
        .take_while(|_| start.elapsed() < TIME)
    {
        fs::write(folder.path().join("in.spv"), module)?;
        // `run` also has the subject read what it wrote.
        trip(folder.path(), "in.spv", "out.spv")?;
        trip(folder.path(), "out.spv", "again.spv")?;
        done += 1.0;
    }
    Ok(done / start.elapsed().as_secs_f64())
}

/// The steps of the `mlir-22` preset.
fn trip(folder: &Path, input: &str, output: &str) -> Result<()> {
    let read: &[&str] = &["--deserialize-spirv", input, "-o", "module.mlir"];
    let write = &[
        "--no-implicit-module",
        "--serialize-spirv",
        "module.mlir",
        "-o",
        output,
    ];
    for step in [read, write] {
        let mut command = Command::new("mlir-translate-22");
        let status = command.args(step).current_dir(folder).status();
        ensure!(
            status.context("mlir-translate-22")?.success(),
            "{command:?} failed"
        );
    }
    Ok(())
}
