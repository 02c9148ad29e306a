//! Chooses the modules and pipelines of a subject's next turn.

use std::time::Duration;

use fastrand::Rng;
use spvtrip_llvm::Forms;
use spvtrip_oracle::PassList;

use super::{Driver, Given, Lane, Source};
use crate::recipe::{ModuleRecipe, Recipe};
use crate::steering::Target;

/// For this long, steering may waste modules to get to know the features.
const LEARNING_TIME: Duration = Duration::from_secs(50);
/// The share of runnable modules for a subject that keeps behaviour.
const RUNNABLE_SHARE: f32 = 0.4;
/// The same for a driver, which only compiles the others.
const DEVICE_SHARE: f32 = 0.85;
/// The share of modules with a broken rule for a subject that validates.
const BROKEN_SHARE: f32 = 0.5;
/// The share of modules that come from a corpus, where there is one.
const CORPUS_SHARE: f32 = 0.3;

impl Driver<'_> {
    pub(super) fn plan(&self, lane: &Lane<'_>, list: &PassList) -> Vec<(Source, Recipe)> {
        let Self { inputs, seeds, .. } = self;
        let subject = lane.subject;
        let mut record = lane.record.lock().unwrap();
        let given = |(name, case): &Given, mutation| ModuleRecipe::Given {
            name: name.clone(),
            case: subject.fitted(case.clone()),
            mutation,
        };
        let chosen = inputs.passes.clone().filter(|_| subject.has_passes());

        let chosen_forms = inputs.forms.clone().filter(|_| subject.takes_llvm_ir());
        // The user's own modules go first, each once as it is.
        let unsent = record.sent..inputs.corpus.len().min(record.sent + record.per_turn);
        if !unsent.is_empty() {
            record.sent = unsent.end;
            let as_it_is = |index: usize| Recipe {
                module: given(&inputs.corpus[index], None),
                passes: chosen.clone(),
                forms: chosen_forms.clone(),
                measures_last_pass: false,
            };
            return unsent
                .map(|it| (Source::Corpus(it), as_it_is(it)))
                .collect();
        }

        if self.started.elapsed() > LEARNING_TIME {
            record.steering.end_learning_time();
        }
        let own = lane.tested.generator;
        let menu = record.steering.menu(inputs.profile.unwrap_or(own.profile));
        let runs = inputs.profile.is_none() && subject.keeps().has_values();
        let runnable = record
            .steering
            .runnable_menus(own.profile.runnable().filter(|_| runs));
        let runnable_share = if subject.is_device() {
            DEVICE_SHARE
        } else {
            RUNNABLE_SHARE
        };
        let pipelines = record.pass_steering.menu(list);
        let covered = self.covered.read().unwrap();
        let covered = if subject.is_command() && record.steering.has_credit() {
            &covered[..]
        } else {
            &[]
        };
        let module = |seed, target: Option<Target>, rng: &mut Rng| {
            if rng.f32() < CORPUS_SHARE
                && let Some(&index) = rng.choice(&record.passed)
            {
                // With another pipeline, a module is worth sending as it is.
                let mutation = (list.is_empty() || chosen.is_some() || rng.bool()).then_some(seed);
                let forms = menu.draw_forms(&mut { own }, rng);
                return (Source::Other, given(&inputs.corpus[index], mutation), forms);
            }
            if rng.f32() < CORPUS_SHARE
                && let Some(module) = rng.choice(covered)
            {
                return (Source::Other, given(module, None), Forms::NONE);
            }
            let menu = runnable
                .draw(rng)
                .filter(|_| rng.f32() < runnable_share)
                .unwrap_or(&menu);
            let mut config = menu.draw(rng);
            own.avoided.iter().for_each(|it| config.avoided.insert(it));
            let forms = menu.draw_forms(&mut config, rng);
            config.required |= own.required | inputs.required;
            if let Some(feature) =
                (target.as_ref()).and_then(|it| pipelines.favoured(it, menu.safe(), rng))
            {
                config.required |= feature;
            }
            config.size = inputs.size.unwrap_or(own.size);
            let broken = subject.is_validator() && rng.f32() < BROKEN_SHARE;
            (
                Source::Steered(target),
                ModuleRecipe::Generated {
                    config,
                    seed,
                    broken,
                },
                forms,
            )
        };
        let recipe = |_| {
            let seed = seeds.next();
            // The generator starts from the seed too, and must not see the same numbers.
            let rng = &mut Rng::with_seed(seed.rotate_left(32));
            let drawn = (chosen.is_none() && !list.is_empty())
                .then(|| pipelines.draw(rng))
                .flatten();
            let (source, module, forms) =
                module(seed, drawn.as_ref().and_then(|it| it.target.clone()), rng);
            let recipe = Recipe {
                module,
                forms: chosen_forms
                    .clone()
                    .or(subject.takes_llvm_ir().then(|| forms.names())),
                measures_last_pass: matches!(source, Source::Steered(_))
                    && drawn.as_ref().is_some_and(|it| it.measures),
                passes: drawn.map(|it| it.passes).or(chosen.clone()),
            };
            (source, recipe)
        };
        (0..record.per_turn).map(recipe).collect()
    }
}
