//! What to generate: a profile, features and a size.

use arbitrary::Unstructured;

use crate::{Features, Generated, Profile, Terms};

/// A name that is not a profile's or a feature's. The message lists those that are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name:?} is not a {kind}; the {kind}s are {known}")]
pub struct UnknownName {
    kind: &'static str,
    name: String,
    known: String,
}

impl UnknownName {
    pub(crate) fn find<T: Copy>(
        kind: &'static str,
        name: &str,
        all: &[T],
        name_of: fn(T) -> &'static str,
    ) -> Result<T, Self> {
        let all = all.iter().copied();
        all.clone()
            .find(|&item| name_of(item) == name)
            .ok_or_else(|| Self {
                kind,
                name: name.to_owned(),
                known: all.map(name_of).collect::<Vec<_>>().join(", "),
            })
    }
}

/// What to generate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Config {
    /// The kind of module.
    pub profile: Profile,
    /// Each module draws a random subset of these, and if none is required dwells on a few. A feature whose needs are not among them stays off.
    pub allowed: Features,
    /// These and what they need are on in every module that the profile lets have them, and are
    /// used at the first chance.
    pub required: Features,
    /// The most instructions to aim for, up to [`Self::MAX_SIZE`]. Each module draws a budget of
    /// up to this many, and overruns it by what it takes to finish what it has begun.
    pub size: u32,
    /// Wherever the generator has a choice, it takes none of these opcodes and enumerants. A required
    /// feature all of whose instructions are among them gets one of those.
    pub avoided: Terms,
}

impl Config {
    /// The largest [`Self::size`] that counts, which keeps modules within the limits of
    /// specification 2.17.
    pub const MAX_SIZE: u32 = 50_000;

    /// Modules of `profile`, each with a random subset of all features.
    pub const fn new(profile: Profile) -> Self {
        Self {
            profile,
            allowed: Features::ALL,
            required: Features::NONE,
            size: 400,
            avoided: Terms::NONE,
        }
    }

    /// Modules of `profile` with `features` and what those need, and no others.
    pub const fn exactly(profile: Profile, features: Features) -> Self {
        Self {
            allowed: Features::NONE,
            required: features,
            ..Self::new(profile)
        }
    }

    /// The module that the next bytes of `bytes` stand for. It cannot fail: when they run out,
    /// every choice is the simplest one.
    pub fn generate(&self, bytes: &mut Unstructured<'_>) -> Generated {
        crate::generator::generate(self, bytes)
    }

    /// The module that `bytes` stand for.
    pub fn from_bytes(&self, bytes: &[u8]) -> Generated {
        self.generate(&mut Unstructured::new(bytes))
    }

    /// The module of a seed: that of [`Self::bytes_of_seed`].
    pub fn from_seed(&self, seed: u64) -> Generated {
        self.from_bytes(&self.bytes_of_seed(seed))
    }

    /// Enough pseudo-random bytes for a module, for instance to start a fuzzer's corpus with.
    pub fn bytes_of_seed(&self, seed: u64) -> Vec<u8> {
        let mut bytes = vec![0; 512 + 10 * self.size.min(Self::MAX_SIZE) as usize];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        bytes
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new(Profile::Any)
    }
}
