//! A user's own source file, for a compiler that writes SPIR-V.

use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::{Case, Rules, StatedRules, TargetEnv};

/// What a source file is written in. `Display` gives its usual name.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    /// A `.ll` file.
    #[strum(to_string = "LLVM IR")]
    LlvmIr,
    /// A `.mlir` file.
    #[strum(to_string = "MLIR")]
    Mlir,
    /// A `.wgsl` file.
    #[strum(to_string = "WGSL")]
    Wgsl,
}

impl Language {
    /// That of a file with this name.
    pub fn of(file: impl AsRef<Path>) -> Option<Self> {
        let extension = file.as_ref().extension()?;
        let mut all = Self::VARIANTS.iter().copied();
        all.find(|it| extension.eq_ignore_ascii_case(it.extension()))
    }

    /// How its files' names end, after the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::LlvmIr => "ll",
            Self::Mlir => "mlir",
            Self::Wgsl => "wgsl",
        }
    }

    /// What starts a comment that ends with its line.
    pub fn comment(self) -> &'static str {
        match self {
            Self::LlvmIr => ";",
            Self::Mlir | Self::Wgsl => "//",
        }
    }
}

/// A source file with all that it takes to judge it again. Only its subject understands the text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// What it is written in.
    pub language: Language,
    /// The file's contents.
    pub text: String,
    /// The pipeline, and the rules that the output must follow at its own version.
    pub rules: Rules,
}

impl Source {
    /// Without an environment, WGSL's output must be valid for Vulkan, and any other for no client API.
    pub fn new(language: Language, text: String, rules: &StatedRules) -> Self {
        let mut rules = rules.clone();
        rules.env.get_or_insert(match language {
            Language::Wgsl => TargetEnv::Vulkan1_1,
            Language::LlvmIr | Language::Mlir => TargetEnv::of(&[]),
        });
        (rules.broken, rules.forms) = (None, None);
        Self {
            language,
            text,
            rules: rules.case(Vec::new()).rules,
        }
    }

    /// Another text under the same rules, such as a shrinker's candidate.
    pub fn with_text(&self, text: String) -> Self {
        Self {
            language: self.language,
            text,
            rules: self.rules.clone(),
        }
    }

    /// Its rules as a case with no words, from which that of its output is made.
    pub fn empty_case(&self) -> Case {
        Case {
            words: Vec::new(),
            rules: self.rules.clone(),
        }
    }
}
