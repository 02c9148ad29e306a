//! What is judged: a module, and the rules under which it is valid.

use serde::{Deserialize, Serialize};

use crate::TargetEnv;

/// A module with all that it takes to judge it again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// The module, in native byte order.
    pub words: Vec<u32>,
    /// The environment that it is meant for.
    pub env: TargetEnv,
    /// The layout rules that it follows.
    pub options: ValidatorOptions,
    /// The name of the verifier's rule that was broken on purpose, if any. A subject that is a
    /// validator must then refuse the module.
    pub broken: Option<String>,
}

impl Case {
    /// A module to be judged at its own version, with no client API.
    pub fn new(words: Vec<u32>) -> Self {
        let env = TargetEnv::of(&words);
        Self::in_env(words, env)
    }

    /// A module to be judged in `env`.
    pub fn in_env(words: Vec<u32>, env: TargetEnv) -> Self {
        Self {
            words,
            env,
            options: ValidatorOptions::default(),
            broken: None,
        }
    }

    /// Another module under the same rules, such as a shrinker's candidate.
    pub fn with_words(&self, words: Vec<u32>) -> Self {
        Self {
            words,
            env: self.env,
            options: self.options,
            broken: self.broken.clone(),
        }
    }
}

/// The validator's layout options, each named after its `spirv-val` flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ValidatorOptions {
    /// The rules of `VK_KHR_relaxed_block_layout`, which Vulkan 1.1 and later have anyway.
    pub relax_block_layout: bool,
    /// The rules of `VK_KHR_uniform_buffer_standard_layout`.
    pub uniform_buffer_standard_layout: bool,
    /// The rules of `VK_EXT_scalar_block_layout`.
    pub scalar_block_layout: bool,
    /// No layout rules at all.
    pub skip_block_layout: bool,
}

impl ValidatorOptions {
    /// The flags that set these options, for `spirv-val` and for `spvtrip` alike.
    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        [
            (self.relax_block_layout, "--relax-block-layout"),
            (
                self.uniform_buffer_standard_layout,
                "--uniform-buffer-standard-layout",
            ),
            (self.scalar_block_layout, "--scalar-block-layout"),
            (self.skip_block_layout, "--skip-block-layout"),
        ]
        .into_iter()
        .filter_map(|(set, flag)| set.then_some(flag))
    }
}
