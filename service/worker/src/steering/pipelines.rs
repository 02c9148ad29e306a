//! Draws pipelines, and learns which passes change which modules.
//!
//! A pipeline is built for a target: one pass, alone or after those that prepare for it. A target gets
//! time as it has work and does not hit known bugs, and its modules get the features that give it work.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use spvtrip_oracle::{ListedPass, PassList};
use spvtrip_smith::{Feature, Features};

use super::weighted;

/// The shares of pipelines that are a recipe, and a random sequence. The others are one target.
const RECIPE_SHARE: f32 = 0.1;
const SEQUENCE_SHARE: f32 = 0.3;
const LONGEST_SEQUENCE: usize = 5;
/// A target that changes this share of its modules has work enough.
const BUSY: f32 = 0.25;
/// The weight of a target that never has work, or always hits a known bug, against 1.
const LEAST_WEIGHT: f32 = 0.05;
/// The share of a target's modules that get a feature which gives it work.
const FAVOURED_SHARE: f32 = 0.6;
/// A target is measured on each module at first, and then ever more seldom, down to this share.
const LEAST_MEASURED: f32 = 0.1;
const ALWAYS_MEASURED: f32 = 20.0;
/// Counts are halved at this many modules, so that old evidence fades.
const MEMORY: f32 = 1000.0;
/// How many of a target's features are saved.
const SAVED_FEATURES: usize = 6;

/// The last pass of a pipeline, and whether those before it prepare for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target(String, bool);

impl Target {
    pub(crate) fn alone(pass: &str) -> Self {
        Self(pass.to_owned(), false)
    }
}

pub(crate) struct Pipeline {
    pub passes: Vec<String>,
    /// None for a sequence.
    pub target: Option<Target>,
    /// Whether to find out if the target changes the module.
    pub measures: bool,
}

/// How often something happened, and in how many modules.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Rate(f32, f32);

impl Rate {
    /// Counts one module, in which it happened this many times.
    fn add(&mut self, times: f32) {
        let fade = if self.1 > MEMORY { 0.5 } else { 1.0 };
        *self = Self(self.0 * fade + times, self.1 * fade + 1.0);
    }

    /// The share, which starts at `prior` as if from a few modules.
    fn share(self, prior: f32) -> f32 {
        ((self.0 + 4.0 * prior) / (self.1 + 4.0)).clamp(0.0, 1.0)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    wasted: Rate,
    worked: Rate,
    /// `worked` among the modules with each feature, by its name.
    by_feature: BTreeMap<String, Rate>,
}

impl Record {
    fn weight(&self) -> f32 {
        let work = (self.worked.share(BUSY) / BUSY).min(1.0).sqrt();
        (work * (1.0 - self.wasted.share(0.0)).powi(4)).max(LEAST_WEIGHT)
    }

    /// How sure it is that the target has work more often with this feature. Most features have no
    /// effect, so the power is high enough for one that has to outweigh their chance gains.
    fn gain(&self, feature: &str) -> f32 {
        let usual = self.worked.share(0.0);
        let with = self.by_feature.get(feature).copied().unwrap_or_default();
        ((with.share(usual) - usual).max(0.0) * with.1.sqrt()).powi(4)
    }
}

#[derive(Default)]
pub(crate) struct PassSteering(BTreeMap<Target, Record>);

/// The choices as things stand, from which many pipelines can be drawn.
pub(crate) struct PassMenu<'a> {
    steering: &'a PassSteering,
    recipes: Vec<(&'a ListedPass, f32)>,
    /// Each pass alone, and then prepared where it can be.
    targets: Vec<((&'a ListedPass, bool), f32)>,
}

impl PassSteering {
    /// Starts from what an earlier run [saved](Self::save).
    pub(crate) fn new(saved: &serde_json::Value) -> Self {
        let saved = Vec::<(String, bool, Record)>::deserialize(saved).unwrap_or_default();
        let entry = |(pass, prepared, record)| (Target(pass, prepared), record);
        Self(saved.into_iter().map(entry).collect())
    }

    pub(crate) fn save(&self) -> serde_json::Value {
        let entry = |(Target(pass, prepared), record): (&Target, &Record)| {
            let mut features = Vec::from_iter(record.by_feature.clone());
            features.sort_by(|a, b| record.gain(&b.0).total_cmp(&record.gain(&a.0)));
            let by_feature = features.into_iter().take(SAVED_FEATURES).collect();
            serde_json::json!([
                pass,
                prepared,
                Record {
                    by_feature,
                    ..*record
                }
            ])
        };
        self.0.iter().map(entry).collect()
    }

    /// `waste` is the time that was lost, in modules. `worked` is known if the module was measured.
    pub(crate) fn learn(
        &mut self,
        target: Target,
        used: Features,
        waste: f32,
        worked: Option<bool>,
    ) {
        let record = self.0.entry(target).or_default();
        record.wasted.add(waste);
        if let Some(worked) = worked.map(f32::from) {
            record.worked.add(worked);
            for feature in used.iter() {
                (record
                    .by_feature
                    .entry(feature.name().to_owned())
                    .or_default())
                .add(worked);
            }
        }
    }

    pub(crate) fn menu<'a>(&'a self, list: &'a PassList) -> PassMenu<'a> {
        let weight = |pass: &ListedPass, prepared| {
            let record = self.0.get(&Target(pass.name.clone(), prepared));
            record.map_or(1.0, Record::weight)
        };
        let drawn = list.passes.iter().filter(|pass| pass.drawn);
        let (recipes, singles): (Vec<_>, Vec<_>) = drawn.partition(|it| !it.expands.is_empty());
        let alone = singles.iter().map(|&pass| (pass, false));
        let prepared = singles.iter().filter(|it| !it.after.is_empty());
        let targets = alone.chain(prepared.map(|&pass| (pass, true)));
        PassMenu {
            steering: self,
            recipes: recipes
                .into_iter()
                .map(|it| (it, weight(it, false)))
                .collect(),
            targets: targets.map(|it| (it, weight(it.0, it.1))).collect(),
        }
    }
}

impl PassMenu<'_> {
    /// `None` for a subject without passes.
    pub(crate) fn draw(&self, rng: &mut Rng) -> Option<Pipeline> {
        let kind = rng.f32();
        let recipe =
            weighted(&self.recipes, rng).filter(|_| kind < RECIPE_SHARE || self.targets.is_empty());
        let (pass, prepared) = match recipe {
            Some(recipe) => (recipe, false),
            None if kind > 1.0 - SEQUENCE_SHARE => return self.sequence(rng),
            None => weighted(&self.targets, rng)?,
        };
        let preparation = pass.after.iter().filter(|_| prepared);
        let target = Target(pass.name.clone(), prepared);
        let measured = self.steering.0.get(&target).map_or(0.0, |it| it.worked.1);
        Some(Pipeline {
            passes: preparation.chain([&pass.name]).cloned().collect(),
            measures: recipe.is_none()
                && rng.f32() < (ALWAYS_MEASURED / measured).max(LEAST_MEASURED),
            target: Some(target),
        })
    }

    fn sequence(&self, rng: &mut Rng) -> Option<Pipeline> {
        let length = rng.usize(2..=LONGEST_SEQUENCE);
        let pass = |_| Some(weighted(&self.targets, rng)?.0.name.clone());
        Some(Pipeline {
            passes: (0..length).map(pass).collect::<Option<_>>()?,
            target: None,
            measures: false,
        })
    }

    /// Often, one of `choices` that gives the target work.
    pub(crate) fn favoured(
        &self,
        target: &Target,
        choices: Features,
        rng: &mut Rng,
    ) -> Option<Feature> {
        let record = self
            .steering
            .0
            .get(target)
            .filter(|_| rng.f32() < FAVOURED_SHARE)?;
        let gains = choices.iter().map(|it| (it, record.gain(it.name())));
        weighted(&Vec::from_iter(gains.filter(|(_, gain)| *gain > 0.0)), rng)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list() -> PassList {
        let pass = |name, after: &[&str], expands: &[&str]| serde_json::json!({ "name": name, "drawn": true, "after": after, "expands": expands });
        let passes = [
            pass("busy", &[], &[]),
            pass("idle", &[], &[]),
            pass("broken", &[], &[]),
            pass("switches", &["busy"], &[]),
            pass("-O", &[], &["busy", "idle"]),
        ];
        let list = serde_json::json!({ "passes": passes, "default": [], "runs_bare": true });
        serde_json::from_value(list).unwrap()
    }

    /// Gives each pipeline that was drawn for a target, and whether its module had a switch.
    fn drive(steering: &mut PassSteering, modules: usize, rng: &mut Rng) -> Vec<(String, bool)> {
        let (list, mut drawn) = (list(), Vec::new());
        for _ in 0..modules {
            let menu = steering.menu(&list);
            let Pipeline {
                passes,
                target: Some(target),
                measures,
            } = menu.draw(rng).unwrap()
            else {
                continue;
            };
            let favoured = menu.favoured(&target, Features::ALL, rng);
            let used: Features = Features::ALL
                .iter()
                .filter(|_| rng.f32() < 0.1)
                .chain(favoured)
                .collect();
            let has_switch = used.contains(Feature::Switches);
            let worked = target.0 == "busy" || target.0 == "switches" && has_switch;
            let waste = f32::from(target.0 == "broken");
            steering.learn(target, used, waste, measures.then_some(worked));
            drawn.push((passes.join(" "), has_switch));
        }
        drawn
    }

    #[test]
    fn time_goes_to_the_passes_that_have_work_and_they_get_the_modules_that_give_it() {
        let (mut first, rng) = (PassSteering::default(), &mut Rng::with_seed(1));
        drive(&mut first, 5000, rng);
        let drawn = drive(&mut PassSteering::new(&first.save()), 1000, rng);
        let count = |passes: &str| drawn.iter().filter(|it| it.0 == passes).count();
        for seldom in ["idle", "broken"] {
            assert!(
                (1..count("busy") / 3).contains(&count(seldom)),
                "{seldom}: {}",
                count(seldom)
            );
        }
        assert!(count("-O") > 0 && count("busy switches") > 0);
        let with_switch = drawn.iter().filter(|it| it.0 == "switches" && it.1).count();
        assert!(
            with_switch * 3 > count("switches"),
            "{with_switch} of {}",
            count("switches")
        );
    }
}
