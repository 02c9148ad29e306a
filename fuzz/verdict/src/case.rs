//! What is judged: a module, the rules under which it is valid, and the passes that it goes through.

use serde::{Deserialize, Serialize};

use crate::{TargetEnv, ValidatorOptions};

/// A module with all that it takes to judge it again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Case {
    /// The module, in native byte order.
    pub words: Vec<u32>,
    /// Everything else.
    pub rules: Rules,
}

/// All of a case but its words. The API, the database, bundles and the file beside a cargo-fuzz
/// artifact carry this type whole, so a field that is added here reaches them all.
///
/// A new field needs a default that is null, false or empty, which is how stored cases are read.
/// An unknown field is an error, since dropping it would judge another case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules<Env = TargetEnv> {
    /// The environment that the module is meant for.
    pub env: Env,
    /// The validator's options, such as the layout rules that it follows.
    #[serde(default)]
    pub options: ValidatorOptions,
    /// The name of the verifier's rule that was broken on purpose, if any. A subject that is a
    /// validator must then refuse the module.
    #[serde(default)]
    pub broken: Option<String>,
    /// The pipeline, for a subject that has passes. Without one, the subject runs its default
    /// pipeline. An empty one runs no pass.
    #[serde(default)]
    pub passes: Option<Vec<String>>,
    /// The forms in which the module is written, for a subject that is given LLVM IR.
    #[serde(default)]
    pub forms: Option<Vec<String>>,
}

/// Rules as a user states them, before the module is read.
pub type StatedRules = Rules<Option<TargetEnv>>;

impl StatedRules {
    /// The case of a module under these rules. Without an environment, that is the module's own
    /// version with no client API.
    pub fn case(&self, words: Vec<u32>) -> Case {
        let Self {
            env,
            options,
            broken,
            passes,
            forms,
        } = self.clone();
        let rules = Rules {
            env: env.unwrap_or_else(|| TargetEnv::of(&words)),
            options,
            broken,
            passes,
            forms,
        };
        Case { words, rules }
    }
}

impl Case {
    /// A module to be judged at its own version, with no client API.
    pub fn new(words: Vec<u32>) -> Self {
        StatedRules::default().case(words)
    }

    /// A module to be judged in `env`.
    pub fn in_env(words: Vec<u32>, env: TargetEnv) -> Self {
        let mut case = Self::new(words);
        case.rules.env = env;
        case
    }

    /// Another module under the same rules, such as a shrinker's candidate.
    pub fn with_words(&self, words: Vec<u32>) -> Self {
        Self {
            words,
            rules: self.rules.clone(),
        }
    }

    /// The same module with another pipeline.
    pub fn with_passes(&self, passes: &[String]) -> Self {
        let mut case = self.clone();
        case.rules.passes = Some(passes.to_vec());
        case
    }

    /// The forms of its LLVM IR.
    pub fn forms(&self) -> &[String] {
        self.rules.forms.as_deref().unwrap_or_default()
    }

    /// The same module in other forms.
    pub fn with_forms(&self, forms: &[String]) -> Self {
        let mut case = self.clone();
        case.rules.forms = (!forms.is_empty()).then(|| forms.to_vec());
        case
    }

    /// The flags with which `spvtrip check` judges the module under these rules.
    pub fn flags(&self) -> Vec<String> {
        self.rules.flags()
    }
}

impl Rules {
    /// The flags that give `spvtrip check` these rules.
    pub fn flags(&self) -> Vec<String> {
        let Rules {
            env,
            options,
            broken,
            passes,
            forms,
        } = self;
        let mut flags = vec!["--target-env".to_owned(), env.to_string()];
        if let Some(rule) = broken {
            flags.extend(["--broken".to_owned(), rule.clone()]);
        }
        flags.extend(options.flags());
        flags.extend(passes.iter().map(|it| format!("--passes={}", it.join(" "))));
        flags.extend(forms.iter().map(|it| format!("--forms={}", it.join(","))));
        flags
    }
}
