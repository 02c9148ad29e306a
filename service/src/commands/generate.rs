//! `spvtrip gen`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use spvtrip_smith::{Config, Profile, Reach};
use spvtrip_worker::modules;
use spvtrip_worker::recipe::Seeds;

use crate::options::FeatureOptions;
use crate::{Answer, Global, terminal};

/// Write random valid modules
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvtrip gen --count 100 --profile vulkan -o modules
  spvtrip gen --count 10000 --stats")]
pub(crate) struct Args {
    /// How many modules
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    count: u64,
    /// The same seed and options give the same modules [default: a random number]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The kind of module: any, vulkan, kernel, runnable, or runnable- and one of kernel, workgroup, subgroup, graphics, resources and floats
    #[arg(long, value_name = "NAME", default_value_t)]
    profile: Profile,
    /// The folder for the .spv files
    #[arg(short, long, value_name = "DIR", required_unless_present_any = ["stats", "list_features"])]
    output: Option<PathBuf>,
    /// Show which opcodes, decorations and enumerants were reached, and which were not
    #[arg(long)]
    stats: bool,
    /// List the profile's features, and generate nothing
    #[arg(long)]
    list_features: bool,
    #[command(flatten)]
    features: FeatureOptions,
}

pub(crate) fn main(args: Args, _: &Global) -> Result<Answer> {
    let out = &mut io::stdout();
    if args.list_features {
        let features = args.profile.features().iter();
        let rows: Vec<_> = features
            .map(|feature| vec![feature.to_string(), feature.description().to_owned()])
            .collect();
        terminal::table(out, &["feature", "what a module may then have"], &rows)?;
        return Ok(Answer::Yes);
    }
    let mut config = Config::new(args.profile);
    (config.allowed, config.required) = args.features.allowed_and_required()?;
    config.size = args.features.size.unwrap_or(config.size);
    let foreign = config.required - args.profile.features();
    anyhow::ensure!(
        foreign.is_empty(),
        "the profile {} cannot have {foreign}",
        args.profile
    );
    if let Some(folder) = &args.output {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }

    let seed = args.seed.unwrap_or(getrandom::u32()?.into());
    let (seeds, status) = (Seeds::new(seed, 0), terminal::status_line());
    let mut reach = args.stats.then(Reach::default);
    for index in 0..args.count {
        let words = config.from_seed(seeds.next()).words();
        if let Some(folder) = &args.output {
            modules::write(&folder.join(format!("{index:06}.spv")), &words)?;
        }
        reach.iter_mut().for_each(|reach| reach.add(&words));
        if index % 256 == 0 {
            status.set_message(format!("{index} of {} modules", args.count));
        }
    }
    drop(status);
    eprintln!("generated {} modules from seed {seed}", args.count);
    reach.iter().try_for_each(|reach| write!(out, "{reach}"))?;
    Ok(Answer::Yes)
}
