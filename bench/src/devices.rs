//! `spvtrip` on a Vulkan device, beside a bare loop that builds and runs the same pipelines. These
//! are wall-clock figures, so they need an idle machine.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Error, Result, ensure};
use spvtrip_codec::words_to_bytes;
use spvtrip_driver::{Api, Job};
use spvtrip_oracle::Subjects;
use spvtrip_oracle::execute::inputs_for;
use spvtrip_smith::{Generated, Profile};

use crate::driver::rate;
use crate::isolated;
use crate::measure::{heading, row};

/// Makes modules of each runnable profile in turn, with what the device supports.
fn generator() -> Result<impl Fn(usize) -> Generated> {
    let supported = Subjects::default().get("vulkan")?.supported()?;
    let configs = Vec::from_iter(Profile::Vulkan.runnable().map(|profile| {
        let mut config = supported;
        config.profile = profile;
        config
    }));
    Ok(move |number: usize| configs[number % configs.len()].from_seed(number as u64))
}

pub(crate) fn run(spvtrip: &Path, modules: usize) -> Result<()> {
    if let Some(jobs) = isolated::own_jobs() {
        return bare_loop(jobs);
    }
    let mut child = Command::new(std::env::current_exe()?);
    child.envs([
        ("MESA_SHADER_CACHE_DISABLE", "true"),
        ("__GL_SHADER_DISK_CACHE", "0"),
    ]);
    let answers = isolated::run(child.arg("devices"), 0..modules, false)?;

    // `check` gets the modules that the bare loop came through.
    let (folder, generate) = (tempfile::tempdir()?, generator()?);
    let (mut count, mut seconds) = (0.0, 0.0);
    for (number, answer) in answers.iter().enumerate() {
        if let Some(Ok(taken)) = answer.as_deref().map(str::parse::<f64>) {
            let bytes = words_to_bytes(&generate(number).words());
            fs::write(folder.path().join(format!("{number}.spv")), bytes)?;
            (count, seconds) = (count + 1.0, seconds + taken);
        }
    }
    let options = ["--subject", "vulkan", "--jobs", "1"];
    let (mut check, start) = (Command::new(spvtrip), Instant::now());
    check.arg("check").args(options).arg(folder.path());
    let status = check.stdout(Stdio::null()).status()?;
    ensure!(matches!(status.code(), Some(0 | 1)), "{check:?} failed");
    let checked = count / start.elapsed().as_secs_f64();

    heading();
    let rows = [
        (format!("`check` of {count} modules"), checked),
        ("`run`".to_owned(), rate(spvtrip, &options)?),
    ];
    for (work, ours) in rows {
        row(
            &format!("{work} on `vulkan`"),
            "a bare loop",
            (ours, count / seconds),
            "modules/s",
            "0.7",
        );
    }
    Ok(())
}

/// Answers with the seconds that the driver took for each module.
fn bare_loop(jobs: Range<usize>) -> Result<()> {
    let (generate, mut device) = (generator()?, Api::Vulkan.open(None).map_err(Error::msg)?);
    isolated::serve(jobs, |number| {
        let generated = generate(number);
        let (words, module) = (generated.words(), &generated.module);
        let job = Job::new(&words, module, &module.entry_points[0])?;
        if let Err(lacking) = device.check(&job) {
            return Ok(lacking);
        }
        let (inputs, start) = (inputs_for(device.as_ref(), &job), Instant::now());
        Ok(
            match device.run(&job, &Vec::from_iter(&inputs), &mut |_| {}) {
                Ok(_) => start.elapsed().as_secs_f64().to_string(),
                Err(spvtrip_driver::Failure::Refused(why)) => why,
                Err(lost) => return Err(lost.into()),
            },
        )
    })
}
