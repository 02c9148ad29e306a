//! `run` and `check` as a user starts them: beside a bare loop of the same commands, and on two cores.
//! These are wall-clock figures, so they need an idle machine.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use spvtrip_codec::words_to_bytes;
use spvtrip_smith::{Config, Features, Profile};

use crate::measure::{heading, row};
use crate::program::Program;

const TIME: Duration = Duration::from_secs(30);
/// How many modules `check` gets.
const MODULES: u64 = 500;

/// A preset, with the steps that a bare loop runs in its place.
struct Toolchain {
    subject: &'static str,
    profile: Profile,
    program: &'static str,
    /// `IN` and `OUT` stand for the modules.
    steps: [&'static str; 2],
    goal: &'static str,
}

const TOOLCHAINS: [Toolchain; 2] = [
    Toolchain {
        subject: "mlir-22",
        profile: Profile::Vulkan,
        program: "mlir-translate-22",
        steps: [
            "--deserialize-spirv IN -o module.mlir",
            "--no-implicit-module --serialize-spirv module.mlir -o OUT",
        ],
        goal: "3.5",
    },
    Toolchain {
        subject: "llvm-spirv-15",
        profile: Profile::Kernel,
        program: "llvm-spirv-15",
        steps: ["-r IN -o module.bc", "module.bc -o OUT"],
        goal: "2.5",
    },
];

pub(crate) fn run(spvtrip: &Path) -> Result<()> {
    heading();
    TOOLCHAINS.iter().try_for_each(|it| it.measure(spvtrip))?;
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
    let (folder, start) = (folder.path(), Instant::now());
    let summary = Program {
        binary: spvtrip,
        folder,
    }
    .fuzz(TIME, options)?;
    let seconds = start.elapsed().as_secs_f64();
    let count = summary
        .split_once(" modules in ")
        .and_then(|(before, _)| before.split_whitespace().next_back());
    Ok(count
        .with_context(|| format!("no count in\n{summary}"))?
        .replace(',', "")
        .parse::<f64>()?
        / seconds)
}

impl Toolchain {
    /// With no features the tools take every module, so neither side spends its time on crashes.
    fn measure(&self, binary: &Path) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (folder, config) = (folder.path(), Config::exactly(self.profile, Features::NONE));
        fs::create_dir(folder.join("modules"))?;
        for seed in 0..MODULES {
            let module = words_to_bytes(&config.from_seed(seed).words());
            fs::write(folder.join(format!("modules/{seed}.spv")), module)?;
        }
        let options = ["--subject", self.subject, "--jobs", "1"];
        let plain = ["--profile", &self.profile.to_string(), "--only", ""];
        let run = rate(binary, &[options, plain].concat())?;
        let bare = self.bare_loop(folder)?;
        let start = Instant::now();
        Program { binary, folder }.output(&[&["check", "modules"], &options[..]].concat())?;
        let check = MODULES as f64 / start.elapsed().as_secs_f64();
        for (command, rate) in [("run", run), ("check", check)] {
            let work = format!("`{command}` on `{}`", self.subject);
            row(&work, "a bare loop", (rate, bare), "modules/s", self.goal);
        }
        Ok(())
    }

    fn bare_loop(&self, folder: &Path) -> Result<f64> {
        let (start, mut done) = (Instant::now(), 0.0);
        for seed in (0..MODULES).cycle().take_while(|_| start.elapsed() < TIME) {
            // spvtrip also has the subject read what it wrote.
            self.trip(folder, &format!("modules/{seed}.spv"), "out.spv")?;
            self.trip(folder, "out.spv", "again.spv")?;
            done += 1.0;
        }
        Ok(done / start.elapsed().as_secs_f64())
    }

    fn trip(&self, folder: &Path, input: &str, output: &str) -> Result<()> {
        for step in self.steps {
            let line = step.replace("IN", input).replace("OUT", output);
            let mut command = Command::new(self.program);
            let status = command.args(line.split(' ')).current_dir(folder).status();
            ensure!(
                status.context(self.program)?.success(),
                "{command:?} failed"
            );
        }
        Ok(())
    }
}
