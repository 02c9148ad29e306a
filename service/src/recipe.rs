//! Recipes: a few bytes from which a child makes a module, and from which its parent can make the
//! same module again.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use arbitrary::Unstructured;
use serde::{Deserialize, Serialize};
use spvtrip_codec::{deserialize, serialize, stream};
use spvtrip_oracle::Case;
use spvtrip_smith::{Config, Features, break_any, mutate};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Recipe {
    /// A module of the generator's.
    Generated {
        #[serde(with = "config_fields")]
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

pub(crate) struct Made {
    pub case: Case,
    /// The generator's features that the module uses, if it is the generator's.
    pub features: Features,
}

impl Recipe {
    pub(crate) fn make(&self) -> Made {
        match self {
            Self::Generated {
                config,
                seed,
                broken,
            } => {
                let generated = config.from_seed(*seed);
                let mut case = Case::from(&generated);
                if *broken {
                    let fault = break_any(&generated.module, &mut Unstructured::new(&noise(*seed)));
                    case.words = fault.words;
                    case.broken = Some(fault.rule.to_string());
                }
                Made {
                    case,
                    features: generated.features(),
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
    pub(crate) fn opcodes(&self) -> impl Iterator<Item = u16> {
        stream::instructions(&self.case.words).map(|instruction| instruction.op().0)
    }
}

/// A finding's provenance.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Generated { config, seed, .. } => {
                write!(f, "seed {seed}, profile {}", config.profile)?;
                if !config.required.is_empty() {
                    write!(f, " with {}", config.required)?;
                }
                write!(f, ", smith {}", env!("CARGO_PKG_VERSION"))
            }
            Self::Given {
                name,
                mutation: None,
                ..
            } => f.write_str(name),
            Self::Given {
                name,
                mutation: Some(seed),
                ..
            } => write!(f, "{name}, mutated with seed {seed}"),
        }
    }
}

/// The seeds of one shard's modules. Each shard counts through a range of its own, so no two of a
/// run share a seed.
pub(crate) struct Seeds(AtomicU64);

impl Seeds {
    /// Leaves each shard 2^44 seeds, which last fifty years at 10,000 modules a second.
    pub(crate) const SHARDS: u32 = 1 << 20;

    pub(crate) fn new(seed: u64, shard: u32) -> Self {
        // Scrambled, or the run with the next seed would repeat all but one of these modules.
        let first = fastrand::Rng::with_seed(seed).u64(..);
        let range = u64::MAX / u64::from(Self::SHARDS) + 1;
        Self(AtomicU64::new(first.wrapping_add(range * u64::from(shard))))
    }

    pub(crate) fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }
}

/// A set of features by their numbers. Those change between releases, which is no matter between a
/// process and its own child.
pub(crate) mod feature_numbers {
    use serde::{Deserialize, Deserializer, Serializer};
    use spvtrip_smith::{Feature, Features};

    pub(crate) fn serialize<S: Serializer>(features: &Features, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(
            &features
                .iter()
                .map(|feature| feature as u8)
                .collect::<Vec<_>>(),
        )
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Features, D::Error> {
        let numbers = <&[u8]>::deserialize(from)?;
        Ok(numbers
            .iter()
            .map(|&number| Feature::ALL[usize::from(number)])
            .collect())
    }
}

/// The generator's configuration, which has no serialized form of its own.
mod config_fields {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
    use spvtrip_smith::{Config, Features};

    #[derive(Serialize, Deserialize)]
    struct Fields<'a> {
        profile: &'a str,
        #[serde(with = "super::feature_numbers")]
        allowed: Features,
        #[serde(with = "super::feature_numbers")]
        required: Features,
        size: u32,
    }

    pub(super) fn serialize<S: Serializer>(config: &Config, to: S) -> Result<S::Ok, S::Error> {
        let Config {
            profile,
            allowed,
            required,
            size,
            ..
        } = *config;
        Fields {
            profile: profile.name(),
            allowed,
            required,
            size,
        }
        .serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Config, D::Error> {
        let fields = Fields::deserialize(from)?;
        let mut config = Config::new(fields.profile.parse().map_err(D::Error::custom)?);
        (config.allowed, config.required, config.size) =
            (fields.allowed, fields.required, fields.size);
        Ok(config)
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
