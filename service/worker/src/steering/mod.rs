//! Steering: learns which features a subject wastes its time on, and picks the next modules' features.
//!
//! A module is wasted if the subject declines it or hits a known bug. Each feature has a risk of
//! causing that, independently of the others, and the blame for a wasted module is shared among its
//! features in proportion to their risks. A module is a base of safe features and one or two others.
//! Those may be risky while there is credit: every module earns a little and a wasted one costs a
//! lot, so the share of waste stays near [`ALLOWANCE`] even where the risks are wrong.

mod pipelines;

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use spvtrip_smith::{Config, Feature, Features, Profile};

pub(crate) use self::pipelines::{PassSteering, Target};

/// The share of modules that may be wasted.
const ALLOWANCE: f32 = 0.12;
/// The most credit that can be saved up, once the learning time is over.
const SAVINGS: f32 = 5.0;
/// A feature is unknown until it has been in this many modules.
const ACQUAINTED: f32 = 3.0;
/// Evidence is halved when it reaches this many modules, so that old evidence fades.
const MEMORY: f32 = 2000.0;
/// The risk under which a feature is safe.
const SAFE: f32 = 0.1;

/// What became of a module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Feedback {
    /// It passed, or found something new.
    Useful,
    /// It was declined or hit a known bug, and took the time of this many modules.
    Wasted(f32),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Evidence {
    modules: f32,
    blame: f32,
}

impl Evidence {
    /// Most features are either harmless or nearly always declined, so the doubt falls fast with
    /// each module that went well.
    fn risk(self) -> f32 {
        let doubt = 0.5 / (1.0 + self.modules - self.blame);
        (self.blame + doubt) / (self.modules + 1.0)
    }

    fn add(&mut self, modules: f32, blame: f32) {
        let fade = if self.modules > MEMORY { 0.5 } else { 1.0 };
        self.modules = self.modules * fade + modules;
        self.blame = self.blame * fade + blame;
    }
}

pub(crate) struct Steering {
    allowed: Features,
    /// By the feature's number.
    features: Vec<Evidence>,
    /// The waste that no feature explains.
    base: BTreeMap<Profile, Evidence>,
    credit: f32,
    savings: f32,
}

impl Steering {
    /// Starts from what an earlier run [`saved`](Self::save), with enough credit to try each
    /// feature that is still unknown.
    pub(crate) fn new(allowed: Features, saved: Option<serde_json::Value>) -> Self {
        let saved = saved.unwrap_or_default();
        let recall = |feature: &Feature| {
            let evidence = Evidence::deserialize(&saved[feature.name()]).ok();
            evidence
                .filter(|it| (0.0..=it.modules).contains(&it.blame))
                .unwrap_or_default()
        };
        let features: Vec<_> = Feature::ALL.iter().map(recall).collect();
        let unknown = allowed
            .iter()
            .filter(|&it| features[it as usize].modules < ACQUAINTED);
        let credit = SAVINGS + unknown.count() as f32;
        Self {
            allowed: allowed.supported(),
            features,
            base: BTreeMap::new(),
            credit,
            savings: credit,
        }
    }

    pub(crate) fn save(&self) -> serde_json::Value {
        let evidence = |feature: Feature| (feature.name(), self.features[feature as usize]);
        serde_json::json!(
            self.allowed
                .iter()
                .map(evidence)
                .collect::<BTreeMap<_, _>>()
        )
    }

    /// Takes away what is left of the starting credit.
    pub(crate) fn end_learning_time(&mut self) {
        self.savings = SAVINGS;
        self.credit = self.credit.min(SAVINGS);
    }

    pub(crate) fn has_credit(&self) -> bool {
        self.credit > 0.0
    }

    /// Counts a module whose features are not known.
    pub(crate) fn pay(&mut self, feedback: Feedback) {
        let cost = match feedback {
            Feedback::Useful => 0.0,
            Feedback::Wasted(cost) => cost,
        };
        self.credit = (self.credit + ALLOWANCE - cost).clamp(-4.0 * SAVINGS, self.savings);
    }

    pub(crate) fn learn(&mut self, profile: Profile, used: Features, feedback: Feedback) {
        self.pay(feedback);
        // A profile's base is meant to suit every tool, so it starts with a good record.
        let base = self.base.entry(profile).or_insert(Evidence {
            modules: 3.0,
            blame: 0.0,
        });
        let (weight, odds) = match feedback {
            Feedback::Useful => (1.0, f32::INFINITY),
            Feedback::Wasted(cost) => {
                let risks = used
                    .iter()
                    .map(|feature| self.features[feature as usize].risk());
                let survival: f32 = risks.chain([base.risk()]).map(|risk| 1.0 - risk).product();
                (cost, (1.0 - survival).max(f32::EPSILON))
            }
        };
        let blame = |evidence: &mut Evidence| {
            evidence.add(weight, weight * (evidence.risk() / odds).min(1.0))
        };
        blame(base);
        used.iter()
            .for_each(|feature| blame(&mut self.features[feature as usize]));
    }

    /// The choices for `profile` as things stand, from which many modules can be drawn.
    pub(crate) fn menu(&self, profile: Profile) -> Menu {
        let risk = |feature: Feature| self.features[feature as usize].risk();
        let items = (self.allowed & profile.features()).iter().map(|feature| {
            let with_needs = Features::from(feature)
                .with_needs()
                .iter()
                .map(risk)
                .fold(0.0, f32::max);
            let unknown = self.features[feature as usize].modules < ACQUAINTED;
            // Even a feature that is always declined keeps a little appeal: a refusal can be a crash.
            let appeal = (1.0 - with_needs).powi(2) * if unknown { 40.0 } else { 1.0 } + 0.03;
            Item {
                feature,
                risk: risk(feature),
                safe: with_needs < SAFE,
                appeal,
            }
        });
        Menu {
            profile,
            items: items.collect(),
            bold: self.has_credit(),
        }
    }
}

pub(crate) struct Menu {
    profile: Profile,
    items: Vec<Item>,
    bold: bool,
}

struct Item {
    feature: Feature,
    risk: f32,
    safe: bool,
    appeal: f32,
}

impl Menu {
    /// The features that can be asked for without waste.
    pub(crate) fn safe(&self) -> Features {
        let safe = self.items.iter().filter(|item| item.safe);
        safe.map(|item| item.feature).collect()
    }

    pub(crate) fn draw(&self, rng: &mut Rng) -> Config {
        let mut config = Config::exactly(self.profile, Features::NONE);
        // Starting at a random place gives each safe feature its turn at the budget.
        let mut budget = if self.bold { 0.15 } else { 0.03 };
        let (last, first) = self.items.split_at(rng.usize(..=self.items.len()));
        for item in first.iter().chain(last).filter(|item| item.safe) {
            if item.risk <= budget {
                budget -= item.risk;
                config.allowed |= item.feature;
            }
        }
        let risky = rng.f32() < if self.bold { 0.8 } else { 0.02 };
        let candidates = self.items.iter().filter(|item| risky || item.safe);
        let total: f32 = candidates.clone().map(|item| item.appeal).sum();
        for _ in 0..rng.u8(1..=2) {
            let mut left = rng.f32() * total;
            let picked = candidates.clone().find(|item| {
                left -= item.appeal;
                left <= 0.0
            });
            config.required |= picked
                .map(|item| item.feature)
                .into_iter()
                .collect::<Features>();
        }
        config
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends modules to a subject that declines every third feature, and counts what it got.
    fn drive(steering: &mut Steering, modules: usize, rng: &mut Rng) -> (usize, Features) {
        let (mut refused, mut seen) = (0, Features::NONE);
        for _ in 0..modules {
            let config = steering.menu(Profile::Any).draw(rng);
            let drawn: Features = config.allowed.iter().filter(|_| rng.bool()).collect();
            let used = drawn.supported() | config.required.with_needs();
            let declined = used.iter().any(|feature| feature as usize % 3 == 2);
            steering.learn(
                Profile::Any,
                used,
                if declined {
                    Feedback::Wasted(1.0)
                } else {
                    Feedback::Useful
                },
            );
            refused += usize::from(declined);
            seen |= used;
        }
        (refused, seen)
    }

    #[test]
    fn few_modules_are_refused_after_the_learning_time_yet_every_feature_is_still_tried() {
        let mut rng = Rng::with_seed(1);
        let mut steering = Steering::new(Features::ALL, None);
        let (at_first, _) = drive(&mut steering, 200, &mut rng);
        assert!(
            at_first > 60,
            "only {at_first} of 200 were refused, so there was nothing to learn"
        );
        steering.end_learning_time();
        let (refused, _) = drive(&mut steering, 1000, &mut rng);
        assert!(refused <= 150, "{refused} of 1000 were refused");
        let (_, seen) = drive(&mut steering, 30_000, &mut rng);
        assert_eq!(Features::ALL - seen, Features::NONE);
    }

    #[test]
    fn what_was_saved_need_not_be_learned_again() {
        let mut rng = Rng::with_seed(2);
        let mut first = Steering::new(Features::ALL, None);
        drive(&mut first, 5000, &mut rng);
        let (refused, _) = drive(
            &mut Steering::new(Features::ALL, Some(first.save())),
            200,
            &mut rng,
        );
        assert!(refused <= 40, "{refused} of 200 were refused");
    }

    #[test]
    fn a_feature_that_is_switched_off_is_never_picked() {
        let mut steering = Steering::new(Features::ALL - Feature::Floats, None);
        let (_, seen) = drive(&mut steering, 3000, &mut Rng::with_seed(3));
        assert!(
            !seen.contains(Feature::Floats) && seen.contains(Feature::Switches),
            "{seen:?}"
        );
    }
}
