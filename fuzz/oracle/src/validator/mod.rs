//! The reference that says whether a module is valid: SPIRV-Tools, linked or installed.

mod installed;
mod knowledge;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use spvtrip_codec::spec::Capability;
use strum::VariantArray;

pub use self::installed::NewerValidator;
pub(crate) use self::knowledge::has_garbage_capability;
use crate::{Case, SetupError, StatedRules, TargetEnv, spirv_tools};

/// Says whether a module is valid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Validator {
    /// The SPIRV-Tools that this crate links.
    #[default]
    Linked,
    /// The `spirv-val` at this path.
    Installed(PathBuf),
    /// The linked one, and a newer `spirv-val` at this path that has the last word.
    Both(PathBuf),
}

/// What a [`Validator`] says of a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Validity {
    /// It is valid.
    Valid,
    /// It breaks a rule; the validator's message.
    Invalid(String),
    /// It uses something that the validator has not heard of, or cannot cope with; its message.
    TooNew(String),
}

impl Validator {
    /// Validates a case. The linked validator can abort the process.
    pub fn validate(&self, case: &Case) -> Result<Validity, SetupError> {
        match self {
            Self::Linked => ask(None, case),
            Self::Installed(program) => ask(Some(program), case),
            Self::Both(program) => Ok(match ask(Some(program), case)? {
                // Signatures are made of the message, and must not depend on what a machine has installed.
                theirs @ Validity::Invalid(_) => match ask(None, case)? {
                    ours @ Validity::Invalid(_) => ours,
                    _ => theirs,
                },
                validity => validity,
            }),
        }
    }

    /// As [`Self::validate`], but saves the newer validator's process where the linked one accepts.
    pub(crate) fn screen(&self, case: &Case) -> Result<Validity, SetupError> {
        match self {
            // Our own verifier vouches for a rule that was broken on purpose.
            Self::Both(_) if case.rules.broken.is_some() => ask(None, case),
            Self::Both(_) if ask(None, case)? == Validity::Valid => Ok(Validity::Valid),
            _ => self.validate(case),
        }
    }

    /// The case of a user's module. Unless the rules name an environment, a shader gets the first
    /// Vulkan version for which it is valid, and any other module no client API.
    pub fn settle(&self, rules: &StatedRules, words: Vec<u32>) -> Result<Case, SetupError> {
        let mut case = rules.case(words);
        let is_shader = !knowledge::capabilities(&case.words).any(|it| it == Capability::Kernel);
        if rules.env.is_some() || rules.broken.is_some() || !is_shader {
            return Ok(case);
        }
        let (plain, first) = (case.rules.env, TargetEnv::vulkan_of(&case.words));
        let later = TargetEnv::VARIANTS.iter().skip_while(|&&env| env != first);
        let mut is_valid_in = |env| {
            case.rules.env = env;
            Ok::<_, SetupError>(self.screen(&case)? == Validity::Valid)
        };
        let mut found = None;
        for &env in later.take_while(|env| env.is_vulkan()) {
            if is_valid_in(env)? {
                found = Some(env);
                break;
            }
            // A later version only lifts rules, so the latest says whether there is any.
            if env == first && !is_valid_in(TargetEnv::Vulkan1_4)? {
                break;
            }
        }
        case.rules.env = found.unwrap_or(plain);
        // A rule of Vulkan's that only the newer validator knows must not leave the module unjudged.
        if found.is_some()
            && matches!(self, Self::Both(_))
            && self.validate(&case)? != Validity::Valid
        {
            case.rules.env = plain;
        }
        Ok(case)
    }

    /// The installed `spirv-val`, if there is one.
    pub fn program(&self) -> Option<&Path> {
        match self {
            Self::Linked => None,
            Self::Installed(program) | Self::Both(program) => Some(program),
        }
    }
}

/// What one validator, installed or linked, can vouch for.
fn ask(program: Option<&Path>, case: &Case) -> Result<Validity, SetupError> {
    let answer = |case: &Case| match program {
        Some(program) => installed::validate(program, case),
        None => Ok(spirv_tools::validate(case).map_or_else(
            |found| Validity::Invalid(found.message),
            |()| Validity::Valid,
        )),
    };
    if let Some(import) = knowledge::unknown_import(program, &case.words, answer)? {
        let name = program.map_or_else(spirv_tools::version, |it| it.display().to_string());
        return Ok(Validity::TooNew(format!("{name} does not know {import}")));
    }
    Ok(match answer(case)? {
        Validity::Invalid(message) if knowledge::is_ignorance(&message, case) => {
            Validity::TooNew(message)
        }
        validity => validity,
    })
}
