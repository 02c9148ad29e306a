//! Whether a finding is one of the known bugs that have its signature.

use anyhow::Result;
use spvtrip_codec::stream;
use spvtrip_oracle::{Case, Verdict};
use spvtrip_protocol::{cure_of_trigger, lack_of_cure, split_trigger};

use crate::culprit::Culprit;
use crate::forms::{construct_names, cured};

/// What a finding's guilty pass says of a bug with the same signature.
pub(crate) enum Kinship {
    OtherBug,
    /// It is that bug, unless [`by_cure`] shows otherwise.
    SameCause,
    /// It is that bug if it needs these features.
    DependsOn(Vec<String>),
}

pub(crate) fn kinship(culprit: Option<&Culprit>, finding: &Verdict, trigger: &[String]) -> Kinship {
    match split_trigger(trigger) {
        (pass @ Some(_), _) if pass != culprit.map(Culprit::in_trigger) => Kinship::OtherBug,
        (pass, _) if !finding.is_vague() && (pass.is_some() || !finding.provisional) => {
            Kinship::SameCause
        }
        (_, features) => Kinship::DependsOn(features),
    }
}

const SMALL: usize = 60;

/// What the cures of some bugs do to a finding.
pub(crate) enum Cured {
    /// It is the bug with this index.
    By(usize),
    /// It has a cause that none of them has, and this module has only that one.
    ByNone(Box<Case>),
}

/// Applies the cure of each of the bugs with these triggers, one on top of another, until the failure
/// `is_gone`. A bug that has no cure, or whose cure cannot be tried on a large module, takes what no other explains.
pub(crate) fn by_cure(
    case: &Case,
    triggers: &[&[String]],
    is_gone: &mut dyn FnMut(&Case) -> Result<Option<bool>>,
) -> Result<Cured> {
    let (mut case, mut untested) = (case.clone(), None);
    for (index, trigger) in triggers.iter().enumerate() {
        let cure = cure_of_trigger(trigger);
        if let Some(mut lacking) = cure.and_then(lack_of_cure) {
            let present = construct_names(&case);
            match lacking.any(|it| present.iter().any(|name| name == it)) {
                true => return Ok(Cured::By(index)),
                false => continue,
            }
        }
        let edited = cure.and_then(|cure| cured(&case, cure));
        let answer = match &edited {
            Some(edited) if *edited == case => Some(false),
            Some(edited) => is_gone(edited)?,
            None => None,
        };
        match answer.zip(edited) {
            Some((true, _)) => return Ok(Cured::By(index)),
            Some((false, edited)) => case = edited,
            // A small module is soon shrunk, and its own cures then say where it belongs.
            None if cure.is_some() && stream::instructions(&case.words).count() <= SMALL => {}
            None => untested = untested.or(Some(index)),
        }
    }
    Ok(untested.map_or(Cured::ByNone(case.into()), Cured::By))
}
