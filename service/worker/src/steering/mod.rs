//! Steering: learns what a subject wastes its time on, and picks the next modules' features.
//!
//! A module is wasted if the subject declines it or hits a known bug. Each feature, opcode and
//! enumerant has a risk of causing that, independently of the others, and the blame for a wasted
//! module is shared among its own in proportion to their risks. A module is a base of safe features
//! and one or two others. Those may be risky while there is credit: every module earns a little and
//! a wasted one costs a lot, so the share of waste stays near [`ALLOWANCE`] even where the risks are wrong.

mod evidence;
mod forms;
mod pairs;
mod pipelines;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use fastrand::Rng;
use spvtrip_llvm::Forms;
use spvtrip_smith::{Config, Feature, Features, Profile, Term, Terms};

use self::evidence::{Evidence, SAFE};
use self::forms::FormRecords;
use self::pairs::Pairs;
pub(crate) use self::pipelines::{PassSteering, Target};
use self::terms::{TermMenu, TermRecords};

/// The share of modules that may be wasted.
const ALLOWANCE: f32 = 0.12;
/// The most credit that can be saved up, once the learning time is over.
const SAVINGS: f32 = 5.0;
/// A feature is unknown until it has been in this many modules.
const ACQUAINTED: f32 = 3.0;
/// The share of modules that are asked to have two features and not one.
const PAIRED: f32 = 0.7;
/// The keys of the saved form that are not features.
const TERMS: &str = "term records";
const FORMS: &str = "form records";
const PAIRS: &str = "feature pairs";

/// What became of a module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Feedback {
    /// It passed, or found something new.
    Useful,
    /// It was declined or hit a known bug, and took the time of this many modules.
    Wasted(f32),
}

pub(crate) struct Steering {
    allowed: Features,
    /// By the feature's number.
    features: Vec<Evidence>,
    terms: TermRecords,
    forms: FormRecords,
    pairs: Pairs,
    /// The waste that no feature explains.
    base: BTreeMap<Profile, Evidence>,
    credit: f32,
    savings: f32,
}

impl Steering {
    /// Starts from what an earlier run [`saved`](Self::save), with enough credit to try each
    /// feature that is still unknown.
    pub(crate) fn new(allowed: Features, forms: Forms, saved: Option<serde_json::Value>) -> Self {
        let saved = saved.unwrap_or_default();
        let recall = |it: &Feature| Evidence::recall(&saved[it.name()]).unwrap_or_default();
        let features: Vec<_> = Feature::ALL.iter().map(recall).collect();
        let unknown = allowed
            .iter()
            .filter(|&it| features[it as usize].modules < ACQUAINTED);
        let forms = FormRecords::recall(forms, &saved[FORMS]);
        let credit = SAVINGS + (unknown.count() + forms.unknown()) as f32;
        Self {
            allowed: allowed.supported(),
            features,
            forms,
            terms: TermRecords::recall(&saved[TERMS]),
            pairs: Pairs::recall(&saved[PAIRS]),
            base: BTreeMap::new(),
            credit,
            savings: credit,
        }
    }

    pub(crate) fn save(&self) -> serde_json::Value {
        let evidence = |feature: Feature| (feature.name(), self.features[feature as usize]);
        let mut saved = serde_json::json!(BTreeMap::from_iter(self.allowed.iter().map(evidence)));
        saved[TERMS] = self.terms.save();
        saved[FORMS] = self.forms.save();
        saved[PAIRS] = self.pairs.save();
        saved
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

    /// Counts a module that used these features and forms, and had these terms by choice.
    pub(crate) fn learn(
        &mut self,
        config: &Config,
        (used, forms): (Features, Forms),
        chosen: &Terms,
        feedback: Feedback,
    ) {
        self.pay(feedback);
        self.pairs.add(used, feedback == Feedback::Useful);
        // A term that a required feature forced on the module is that feature's fault.
        let is_free = |&term: &Term| feedback == Feedback::Useful || !config.avoided.contains(term);
        let (profile, chosen) = (config.profile, &chosen.iter().filter(is_free).collect());
        let mut survival = 1.0;
        self.for_each_cause(profile, (used, forms), chosen, |it| {
            survival *= 1.0 - it.risk()
        });
        let (weight, odds) = match feedback {
            Feedback::Useful => (1.0, None),
            Feedback::Wasted(cost) => (cost, Some((1.0 - survival).max(f32::EPSILON))),
        };
        self.for_each_cause(profile, (used, forms), chosen, |it| it.add(weight, odds));
        if feedback == Feedback::Useful {
            chosen.iter().for_each(|term| self.terms.clear(term));
        }
    }

    fn for_each_cause(
        &mut self,
        profile: Profile,
        (used, forms): (Features, Forms),
        chosen: &Terms,
        mut visit: impl FnMut(&mut Evidence),
    ) {
        // A profile's base is meant to suit every tool, so it starts with a good record.
        visit(self.base.entry(profile).or_insert(Evidence::GOOD));
        used.iter()
            .for_each(|it| visit(&mut self.features[it as usize]));
        chosen.iter().for_each(|it| visit(self.terms.of(it)));
        self.forms.of(forms).for_each(visit);
    }

    /// The menus of those of these profiles whose base is allowed. The first gets a third of the
    /// modules or more, and each of the others a share that falls with the waste of its base.
    pub(crate) fn runnable_menus(&self, profiles: impl Iterator<Item = Profile>) -> Menus<'_> {
        let possible = profiles.filter(|it| self.allowed.contains_all(it.base()));
        let weighted = possible.enumerate().map(|(index, profile)| {
            let features = profile
                .base()
                .iter()
                .map(|it| self.features[it as usize].risk());
            let risks = features.chain(self.base.get(&profile).map(|it| it.risk()));
            let survival: f32 = risks.map(|risk| 1.0 - risk).product();
            (
                self.menu(profile),
                if index == 0 {
                    2.5
                } else {
                    survival.powi(2) + 0.02
                },
            )
        });
        Menus(weighted.collect())
    }

    /// The choices for `profile` as things stand, from which many modules can be drawn.
    pub(crate) fn menu(&self, profile: Profile) -> Menu<'_> {
        let risk = |feature: Feature| self.features[feature as usize].risk();
        let items = profile.features_among(self.allowed).iter().map(|feature| {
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
            terms: self.terms.menu(self.has_credit()),
            pairs: &self.pairs,
            forms: &self.forms,
            bold: self.has_credit(),
        }
    }
}

/// Menus, each with its weight.
pub(crate) struct Menus<'a>(Vec<(Menu<'a>, f32)>);

impl<'a> Menus<'a> {
    pub(crate) fn draw(&self, rng: &mut Rng) -> Option<&Menu<'a>> {
        weighted(
            &Vec::from_iter(self.0.iter().map(|(menu, weight)| (menu, *weight))),
            rng,
        )
    }
}

pub(crate) struct Menu<'a> {
    profile: Profile,
    items: Vec<Item>,
    terms: TermMenu,
    pairs: &'a Pairs,
    forms: &'a FormRecords,
    bold: bool,
}

struct Item {
    feature: Feature,
    risk: f32,
    safe: bool,
    appeal: f32,
}

impl Menu<'_> {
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
        let mut candidates = Vec::from_iter(candidates.map(|item| (item.feature, item.appeal)));
        if let Some(first) = weighted(&candidates, rng) {
            config.required |= first;
            candidates.retain(|&(feature, _)| feature != first);
            for (feature, appeal) in &mut candidates {
                *appeal *= self.pairs.novelty(first, *feature);
            }
            let second = weighted(&candidates, rng).filter(|_| rng.f32() < PAIRED);
            config.required |= Features::from_iter(second);
        }
        config.avoided = self.terms.draw(rng);
        config
    }
}

fn weighted<T: Copy>(choices: &[(T, f32)], rng: &mut Rng) -> Option<T> {
    let mut left = rng.f32() * choices.iter().map(|(_, weight)| weight).sum::<f32>();
    let reached = |(_, weight): &&(T, f32)| {
        left -= weight;
        left <= 0.0
    };
    Some(choices.iter().find(reached).or(choices.last())?.0)
}
