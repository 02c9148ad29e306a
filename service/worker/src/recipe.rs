//! Recipes: a few bytes from which a child makes a case, and from which its parent can make the
//! same case again.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use arbitrary::Unstructured;
use serde::{Deserialize, Serialize};
use spvtrip_codec::{deserialize, serialize, stream};
use spvtrip_oracle::{Case, case_of};
use spvtrip_smith::{Config, Features, Terms, break_any, mutate};

#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub module: ModuleRecipe,
    /// Replaces the module's own pipeline.
    pub passes: Option<Vec<String>>,
    /// Replaces the forms of its LLVM IR. The case keeps those that apply to it.
    pub forms: Option<Vec<String>>,
    /// Also find out whether the last pass changes the module, which takes another run.
    pub measures_last_pass: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum ModuleRecipe {
    /// A module of the generator's.
    Generated {
        config: Config,
        seed: u64,
        /// Break one rule in it, for a subject that validates.
        broken: bool,
    },
    /// A module from elsewhere, as it is or after the edits that a seed picks.
    Given {
        name: String,
        case: Case,
        mutation: Option<u64>,
    },
}

pub struct Made {
    pub case: Case,
    /// The generator's features that the module uses, if it is the generator's.
    pub features: Features,
    /// The opcodes and enumerants that it could have gone without.
    pub chosen: Terms,
}

impl Recipe {
    pub fn make(&self) -> Made {
        let mut made = self.module.make();
        made.case.rules.passes = self.passes.clone().or(made.case.rules.passes);
        if let Some(forms) = &self.forms {
            let used = crate::forms::used(&made.case.with_forms(forms));
            made.case = made.case.with_forms(&used.names());
        }
        made
    }
}

impl ModuleRecipe {
    fn make(&self) -> Made {
        match self {
            Self::Generated {
                config,
                seed,
                broken,
            } => {
                let generated = config.from_seed(*seed);
                let mut case = case_of(&generated);
                if *broken {
                    let fault = break_any(&generated.module, &mut Unstructured::new(&noise(*seed)));
                    case.words = fault.words;
                    case.rules.broken = Some(fault.rule.to_string());
                }
                Made {
                    case,
                    features: generated.features(),
                    chosen: generated.chosen,
                }
            }
            Self::Given { case, mutation, .. } => {
                let mutant = mutation.and_then(|seed| {
                    let mut module = deserialize(&case.words).ok()?;
                    mutate(&mut module, &mut Unstructured::new(&noise(seed)));
                    Some(case.with_words(serialize(&module)))
                });
                Made {
                    case: mutant.unwrap_or_else(|| case.clone()),
                    features: Features::NONE,
                    chosen: Terms::NONE,
                }
            }
        }
    }
}

fn noise(seed: u64) -> [u8; 64] {
    let mut bytes = [0; 64];
    fastrand::Rng::with_seed(!seed).fill(&mut bytes);
    bytes
}

impl Made {
    pub fn opcodes(&self) -> impl Iterator<Item = u16> {
        stream::instructions(&self.case.words).map(|instruction| instruction.op().0)
    }
}

/// A finding's provenance.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.module {
            ModuleRecipe::Generated { config, seed, .. } => {
                write!(f, "seed {seed}, profile {}", config.profile)?;
                if !config.required.is_empty() {
                    write!(f, " with {}", config.required)?;
                }
                write!(f, ", smith {}", env!("CARGO_PKG_VERSION"))
            }
            ModuleRecipe::Given { name, mutation, .. } => match mutation {
                None => f.write_str(name),
                Some(seed) => write!(f, "{name}, mutated with seed {seed}"),
            },
        }
    }
}

/// The seeds of one shard's modules. Each shard counts through a range of its own, so no two of a
/// run share a seed.
pub struct Seeds(AtomicU64);

impl Seeds {
    /// Leaves each shard 2^44 seeds, which last fifty years at 10,000 modules a second.
    pub const SHARDS: u32 = 1 << 20;

    pub fn new(seed: u64, shard: u32) -> Self {
        // Scrambled, or the run with the next seed would repeat all but one of these modules.
        let first = fastrand::Rng::with_seed(seed).u64(..);
        let range = u64::MAX / u64::from(Self::SHARDS) + 1;
        Self(AtomicU64::new(first.wrapping_add(range * u64::from(shard))))
    }

    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn neighbouring_shards_and_runs_share_no_seed() {
        let mut seen = HashSet::new();
        for (seed, shard) in [(1, 0), (1, 1), (1, Seeds::SHARDS - 1), (2, 0), (2, 1)] {
            let seeds = Seeds::new(seed, shard);
            assert!(
                (0..10_000).all(|_| seen.insert(seeds.next())),
                "seed {seed}, shard {shard}"
            );
        }
    }
}
