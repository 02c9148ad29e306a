//! Measures each part of spvtrip beside a peer, in the same run, and prints a Markdown table.
//!
//! ```text
//! cargo build --release && cargo run --release -p spvtrip-bench -- --corpus DIR
//! ```

mod codec;
mod driver;
mod generator;
mod measure;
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
    /// `spvtrip run`: on a command subject, and on two cores.
    Driver,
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
}

fn main() -> Result<()> {
    let options = Options::parse();
    let spvtrip = match &options.spvtrip {
        Some(path) => path.clone(),
        None => std::env::current_exe()?.with_file_name("spvtrip"),
    };
    let wanted = |part: &&Part| options.parts.is_empty() || options.parts.contains(part);
    for part in Part::value_variants().iter().filter(wanted) {
        match part {
            Part::Codec => codec::run(options.corpus.as_deref(), &options.large)?,
            Part::Scaling => scaling::run(),
            Part::Generator => generator::run(),
            Part::Driver => driver::run(&spvtrip)?,
        }
        println!();
    }
    Ok(())
}
