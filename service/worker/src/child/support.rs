//! Tells which constructs a subject accepts, from a sample of the modules that it is fuzzed with.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use spvtrip_oracle::{Case, Verdict, VerdictKind};
use spvtrip_protocol::Support;
use spvtrip_shrink::{Construct, constructs};

/// Listing a module's constructs takes about as long as the fastest subjects take for it, so it gets
/// only this share of the time.
const SHARE: f32 = 0.03;

pub(super) struct SupportSampler {
    accepted: FxHashMap<Construct, u32>,
    accepted_forms: FxHashMap<String, u32>,
    judging: Duration,
    listing: Duration,
}

/// Whether a subject took the module. `None` if the verdict does not say.
pub(crate) fn is_accepted(verdict: &Verdict) -> Option<bool> {
    use VerdictKind as V;
    match verdict.kind {
        _ if verdict.notes.unreached => None,
        _ if verdict.notes.second_trip => Some(true),
        V::Pass | V::Changed | V::WrongResult | V::InvalidOutput => Some(true),
        V::RejectsValid | V::Unsupported => Some(false),
        _ => None,
    }
}

impl SupportSampler {
    pub(super) fn new() -> Self {
        Self {
            accepted: FxHashMap::default(),
            accepted_forms: FxHashMap::default(),
            judging: Duration::ZERO,
            listing: Duration::ZERO,
        }
    }

    /// The names of a module's constructs of which too little is known, if it is among the sample.
    pub(super) fn sample(&mut self, case: &Case, verdict: &Verdict, took: Duration) -> Vec<String> {
        self.judging += took;
        // Refusals are few, and each is evidence of a gap.
        let has_time = verdict.kind == VerdictKind::RejectsValid
            || self.listing <= self.judging.mul_f32(SHARE);
        let is_due = has_time && case.rules.broken.is_none();
        let Some(is_accepted) = is_accepted(verdict).filter(|_| is_due) else {
            return Vec::new();
        };
        let (start, mut found) = (Instant::now(), constructs(&case.words));
        let is_news = |count: &mut u32| {
            let is_news = *count < if is_accepted { Support::ENOUGH } else { 1 };
            *count += u32::from(is_accepted && is_news);
            is_news
        };
        found.retain(|&it| is_news(self.accepted.entry(it).or_default()));
        let mut forms = crate::forms::names(case);
        forms.retain(|it| is_news(self.accepted_forms.entry(it.clone()).or_default()));
        if verdict.kind != VerdictKind::RejectsValid {
            self.listing += start.elapsed();
        }
        found.iter().map(ToString::to_string).chain(forms).collect()
    }
}
