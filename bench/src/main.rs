//! Measures each part of spvtrip beside a peer, in the same run, and prints a Markdown table.
//!
//! ```text
//! cargo build --release && cargo run --release -p spvtrip-bench -- --corpus DIR
//! ```

mod bug_list;
mod codec;
mod coverage;
mod devices;
mod discovery;
mod driver;
mod generator;
mod isolated;
mod measure;
mod passes;
mod program;
mod scaling;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The stream, deserialize and serialize, and verify.
    Codec,
    /// How time and memory grow with each dimension of a module.
    Scaling,
    /// The generator, and the whole loop on the `codec` subject.
    Generator,
    /// `run` and `check` on command subjects, and `run` on two cores.
    Driver,
    /// `check` and `run` on the first Vulkan device.
    Devices,
    /// How often each pass of the linked optimizer changes a generated module.
    Passes,
    /// The lines of naga's reader and of the linked optimizer that modules reach. Only if it is named.
    Coverage,
    /// Distinct bugs over twenty minutes, beside the release that `--earlier` names. Only if it is named.
    Discovery,
    /// Fuzzes the newest releases on PATH, and writes `docs/bugs.md`. Only if it is named.
    Bugs,
}

#[derive(Parser)]
struct Options {
    /// The parts to measure; all of them if none is named.
    parts: Vec<Part>,
    /// A folder of modules, binary or assembly. Assembly needs a current spirv-as on PATH.
    #[arg(long, env = "SPVTRIP_CORPUS")]
    corpus: Option<PathBuf>,
    /// One large module. Debian's libclc-15 installs the default.
    #[arg(long, default_value = "/usr/lib/clc/spirv64-mesa3d-.spv")]
    large: PathBuf,
    /// The spvtrip binary; by default the one beside this program.
    #[arg(long)]
    spvtrip: Option<PathBuf>,
    /// For `discovery`: the spvtrip binary of an earlier release.
    #[arg(long, value_name = "FILE")]
    earlier: Option<PathBuf>,
    /// For `bugs`: the folder to fuzz in. If that has a database, only the page is written again.
    #[arg(long, value_name = "DIR", default_value = "target/bugs")]
    work: PathBuf,
    /// How many modules: of each profile for `passes`, and in all for `devices`.
    #[arg(long, default_value_t = 1000)]
    modules: usize,
    /// For `passes`: only those whose name has this text.
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// For `coverage`: a folder of .spv files. Give two to hold the second against the first.
    #[arg(long = "folder", value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// For `coverage`: where to write the sources, with `#` before each line that was not reached.
    #[arg(long, value_name = "DIR")]
    unreached: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    measure::keep_freed_memory();
    let spvtrip = match &options.spvtrip {
        Some(path) => path.clone(),
        None => std::env::current_exe()?.with_file_name("spvtrip"),
    };
    let wanted = |part: &&Part| {
        options.parts.contains(part)
            || options.parts.is_empty()
                && ![Part::Coverage, Part::Discovery, Part::Bugs].contains(part)
    };
    for part in Part::value_variants().iter().filter(wanted) {
        match part {
            Part::Codec => codec::run(options.corpus.as_deref(), &options.large)?,
            Part::Scaling => scaling::run(),
            Part::Generator => generator::run(),
            Part::Driver => driver::run(&spvtrip)?,
            Part::Devices => devices::run(&spvtrip, options.modules)?,
            Part::Passes => passes::run(options.modules, options.only.as_deref())?,
            Part::Discovery => discovery::run(&spvtrip, options.earlier.as_deref())?,
            Part::Bugs => bug_list::run(&spvtrip, &options.work)?,
            Part::Coverage => coverage::run(&options.folders, options.unreached.as_deref())?,
        }
        if isolated::own_jobs().is_none() {
            println!();
        }
    }
    Ok(())
}
