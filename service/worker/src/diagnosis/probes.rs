//! Asks whether a subject takes what it has refused when that stands in other modules.
//!
//! Fuzzing alone cannot tell, since it steers away from what is refused.

use std::collections::BTreeMap;

use anyhow::Result;
use spvtrip_codec::deserialize;
use spvtrip_oracle::{Case, Verdict, case_of};
use spvtrip_protocol::Support;
use spvtrip_smith::{Config, Features, Profile};

use crate::child::support::is_accepted;
use crate::culprit::RunCase;
use crate::forms::{self, construct_names};

const MOST_MODULES: u64 = 300;
const MOST_RUNS: usize = 16;
/// Few instructions give the subject few other reasons to refuse.
const SIZE: u32 = 40;

/// Those of the `suspects` that were in no accepted module, each with whether enough modules that
/// had it were refused like `case`.
pub(super) fn unaccepted(
    case: &Case,
    refusal: &Verdict,
    suspects: Vec<String>,
    run: &mut RunCase<'_>,
) -> Result<Vec<(String, bool)>> {
    let mut refusals = BTreeMap::from_iter(suspects.into_iter().map(|it| (it, 0)));
    let own = deserialize(&case.words).map_or(Features::NONE, |it| Features::of(&it));
    let features = forms::used(case)
        .iter()
        .map(forms::material)
        .fold(own, |all, it| all | it);
    let profile = if case.rules.env.is_vulkan() {
        Profile::Vulkan
    } else {
        Profile::Any
    };
    let (mut config, mut runs) = (Config::exactly(profile, features), 0);
    config.size = SIZE;
    for seed in 0..MOST_MODULES {
        if refusals.is_empty() || runs == MOST_RUNS {
            break;
        }
        let mut probe = case_of(&config.from_seed(seed)).with_forms(case.forms());
        let present = construct_names(&probe);
        if !present.iter().any(|it| refusals.contains_key(it)) {
            continue;
        }
        probe.rules.passes.clone_from(&case.rules.passes);
        let verdict = run(&probe)?;
        runs += 1;
        if is_accepted(&verdict) == Some(true) {
            refusals.retain(|it, _| !present.contains(it));
        } else if verdict.signature == refusal.signature {
            refusals
                .iter_mut()
                .filter(|it| present.contains(it.0))
                .for_each(|it| *it.1 += 1);
        }
    }
    Ok(refusals
        .into_iter()
        .map(|(name, count)| (name, count >= Support::REFUSALS))
        .collect())
}
