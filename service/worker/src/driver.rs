//! The built-in driver: gives each subject an equal share of the time, and chooses its modules.

use std::sync::{Mutex, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fastrand::Rng;
use spvtrip_oracle::{Case, PassList, Subject, VerdictKind};
use spvtrip_protocol::Service;
use spvtrip_smith::{Features, Profile};

use crate::child::Child;
use crate::likeness::{Likeness, likeness, narrow};

use crate::pending::{Novelty, PendingResults};
use crate::recipe::{ModuleRecipe, Recipe, Seeds};
use crate::steering::{Feedback, PassSteering, Steering, Target};
use crate::stop::Stop;
use crate::subjects::{Confirmer, Tested};

/// How long one request to a child should take: long enough for the request to cost nothing, and
/// short enough for steering and waiting tasks.
const TURN: Duration = Duration::from_millis(100);
const MOST_PER_TURN: usize = 1000;
/// For this long, steering may waste modules to get to know the features.
const LEARNING_TIME: Duration = Duration::from_secs(50);
/// The share of runnable modules for a subject that keeps behaviour.
const RUNNABLE_SHARE: f32 = 0.4;
/// The share of modules with a broken rule for a subject that validates.
const BROKEN_SHARE: f32 = 0.5;
/// The share of modules that come from a corpus, where there is one.
const CORPUS_SHARE: f32 = 0.3;
/// A hang wastes the time of many modules.
const HANG_COST: f32 = 20.0;
/// This many unjudged modules in a row mean that something is wrong with the set-up.
const UNJUDGED_LIMIT: u32 = 1000;
/// How many modules from coverage-guided fuzzing are held for command subjects.
const COVERED_LIMIT: usize = 5000;

/// Where the saved steering has what was learned of passes. Its other keys are features.
const PASSES: &str = "pass records";

/// A module that the generator did not make just now, with the name of where it came from.
pub(crate) type Given = (String, Case);

/// What the user has said about the modules.
pub struct InputOptions {
    /// Replaces each subject's own profiles.
    pub profile: Option<Profile>,
    pub allowed: Features,
    pub required: Features,
    pub size: Option<u32>,
    pub corpus: Vec<Given>,
    /// Replaces the pipelines that would be drawn.
    pub passes: Option<Vec<String>>,
}

pub(crate) struct Driver<'a> {
    lanes: Vec<Lane<'a>>,
    inputs: &'a InputOptions,
    seeds: &'a Seeds,
    confirmer: Confirmer<'a>,
    covered: RwLock<Vec<Given>>,
    started: Instant,
}

/// One subject, and how it has fared.
struct Lane<'a> {
    subject: &'a Subject,
    tested: &'a Tested,
    record: Mutex<Record>,
}

struct Record {
    steering: Steering,
    pass_steering: PassSteering,
    spent: Duration,
    per_turn: usize,
    /// How many of the corpus's modules have been sent.
    sent: usize,
    /// Those that passed, which are worth mutating.
    passed: Vec<usize>,
    unjudged_in_a_row: u32,
}

/// Where a module came from, which decides what there is to learn from it.
enum Source {
    Steered(Option<Target>),
    Corpus(usize),
    Other,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(
        subjects: impl Iterator<Item = &'a Tested>,
        inputs: &'a InputOptions,
        seeds: &'a Seeds,
        confirmer: Confirmer<'a>,
        mut service: Option<&dyn Service>,
    ) -> Self {
        let lane = |tested: &'a Tested| {
            let subject = tested.subject()?;
            let saved = service
                .map(|service| service.steering(&tested.build()))
                .transpose();
            if saved.is_err() {
                // One wait for a service that is away is enough.
                service = None;
            }
            let allowed = subject.generator().allowed & inputs.allowed;
            let saved = saved.ok().flatten().flatten().unwrap_or_default();
            let record = Record {
                pass_steering: PassSteering::new(&saved[PASSES]),
                steering: Steering::new(allowed, Some(saved)),
                spent: Duration::ZERO,
                per_turn: 1,
                sent: 0,
                passed: Vec::new(),
                unjudged_in_a_row: 0,
            };
            Some(Lane {
                subject,
                tested,
                record: Mutex::new(record),
            })
        };
        let lanes = subjects.filter_map(lane).collect();
        Self {
            lanes,
            inputs,
            seeds,
            confirmer,
            covered: RwLock::default(),
            started: Instant::now(),
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.lanes.is_empty()
    }

    /// Commands give no coverage of their own, so they get what coverage found in the libraries.
    pub(crate) fn wants_covered(&self) -> bool {
        self.lanes.iter().any(|lane| lane.subject.is_command())
    }

    pub(crate) fn add_covered(&self, module: Given) {
        let mut covered = self.covered.write().unwrap();
        if covered.len() == COVERED_LIMIT {
            covered.swap_remove(fastrand::usize(..COVERED_LIMIT));
        }
        covered.push(module);
    }

    /// Puts what steering has learned into the next batch.
    pub(crate) fn save_steering(&self, pending: &PendingResults) {
        for lane in &self.lanes {
            let record = lane.record.lock().unwrap();
            let mut saved = record.steering.save();
            if lane.subject.has_passes() {
                saved[PASSES] = record.pass_steering.save();
            }
            drop(record);
            pending.set_steering(&lane.tested.build(), saved);
        }
    }

    /// Fuzzes, for a moment, the subject that has had the least time. If that cannot be run, this
    /// waits for up to `patience`.
    pub(crate) fn turn(
        &self,
        patience: Duration,
        child: &mut Child,
        pending: &PendingResults,
        stop: &Stop,
    ) -> Result<()> {
        let spent = |lane: &&Lane<'_>| lane.record.lock().unwrap().spent;
        let Some(lane) = self.lanes.iter().min_by_key(spent) else {
            return Ok(());
        };
        let passes = lane.tested.passes(patience, child, stop)?;
        let (sources, recipes): (Vec<_>, Vec<_>) = self.plan(lane, &passes).into_iter().unzip();
        let start = Instant::now();
        let attempt = |child: &mut Child| child.fuzz(lane.subject, &recipes);
        let (build, mut executions) = lane.tested.steadily(patience, child, stop, attempt)?;
        let mut failures = Vec::new();
        for ((execution, recipe), source) in executions.iter_mut().zip(&recipes).zip(&sources) {
            let Some(case) = execution.case.take() else {
                failures.push(None);
                continue;
            };
            let tested = lane.tested;
            let (input, first) = narrow(
                tested,
                &passes,
                case,
                execution.verdict.clone(),
                child,
                stop,
            );
            let first = (&build, first);
            let (ran, verdict) = self
                .confirmer
                .settle(tested, first, &input, recipe, patience)?;
            let likeness = match source {
                Source::Corpus(_) => Likeness::NotNeeded,
                _ => likeness(tested, &input, &verdict, pending, child, stop),
            };
            failures.push(verdict.is_finding().then_some((ran, (input, likeness))));
            execution.verdict = verdict;
        }
        let (took, done) = (start.elapsed(), executions.len());
        let mut record = lane.record.lock().unwrap();
        record.spent += took;
        let fitting = done as f32 * TURN.div_duration_f32(took);
        record.per_turn = (fitting as usize)
            .min(2 * record.per_turn)
            .clamp(1, MOST_PER_TURN);
        if let Some(Source::Corpus(lost)) = sources.get(done) {
            record.sent = record.sent.min(*lost);
        }
        pending.open(&build).add_fuzzing_time(took);
        for (((execution, failed), recipe), source) in executions
            .into_iter()
            .zip(failures)
            .zip(&recipes)
            .zip(sources)
        {
            let verdict = execution.verdict;
            let (kind, is_unreached) = (verdict.kind, verdict.notes.unreached);
            record.unjudged_in_a_row = match kind {
                VerdictKind::Unjudged => record.unjudged_in_a_row + 1,
                _ => 0,
            };
            if record.unjudged_in_a_row > UNJUDGED_LIMIT && matches!(source, Source::Steered(_)) {
                bail!(
                    "no module for {} can be judged: {}",
                    build.subject,
                    verdict.summary
                );
            }
            let (ran, failed) = failed.unzip();
            let mut results = pending.open(ran.as_ref().unwrap_or(&build));
            results.add_opcodes(execution.new_opcodes);
            if let Source::Corpus(_) = source {
                results.count_corpus_module();
            }
            let novelty = results.add(verdict, failed, recipe);
            let feedback = match (kind, novelty) {
                _ if is_unreached => Feedback::Wasted(1.0),
                (VerdictKind::Unjudged, _) => continue,
                (VerdictKind::Hang, Novelty::Known) => Feedback::Wasted(HANG_COST),
                (VerdictKind::Unsupported | VerdictKind::RejectsValid, _) | (_, Novelty::Known) => {
                    Feedback::Wasted(1.0)
                }
                _ => Feedback::Useful,
            };
            match (source, &recipe.module) {
                (Source::Steered(target), ModuleRecipe::Generated { config, .. }) => {
                    let used = execution.features | config.required;
                    record.steering.learn(config.profile, used, feedback);
                    if let Some(target) = target.filter(|_| !is_unreached) {
                        let is_wasted = feedback != Feedback::Useful;
                        let idle = (is_wasted && recipe.measures_last_pass).then_some(false);
                        let worked = execution.last_pass_worked.or(idle);
                        record.pass_steering.learn(target, used, is_wasted, worked);
                    }
                }
                (Source::Corpus(index), _) if kind == VerdictKind::Pass => {
                    record.passed.push(index)
                }
                (Source::Corpus(_), _) => {}
                _ => record.steering.pay(feedback),
            }
        }
        Ok(())
    }

    fn plan(&self, lane: &Lane<'_>, list: &PassList) -> Vec<(Source, Recipe)> {
        let Self { inputs, seeds, .. } = self;
        let subject = lane.subject;
        let mut record = lane.record.lock().unwrap();
        let given = |(name, case): &Given, mutation| ModuleRecipe::Given {
            name: name.clone(),
            case: subject.fitted(case.clone()),
            mutation,
        };
        let chosen = inputs.passes.clone().filter(|_| subject.has_passes());

        // The user's own modules go first, each once as it is.
        let unsent = record.sent..inputs.corpus.len().min(record.sent + record.per_turn);
        if !unsent.is_empty() {
            record.sent = unsent.end;
            let as_it_is = |index: usize| Recipe {
                module: given(&inputs.corpus[index], None),
                passes: chosen.clone(),
                measures_last_pass: false,
            };
            return unsent
                .map(|it| (Source::Corpus(it), as_it_is(it)))
                .collect();
        }

        if self.started.elapsed() > LEARNING_TIME {
            record.steering.end_learning_time();
        }
        let own = subject.generator();
        let menu = record.steering.menu(inputs.profile.unwrap_or(own.profile));
        let runs = inputs.profile.is_none() && subject.keeps().has_values();
        let runnable = runs.then(|| record.steering.menu(own.profile.runnable()));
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
                return (Source::Other, given(&inputs.corpus[index], mutation));
            }
            if rng.f32() < CORPUS_SHARE
                && let Some(module) = rng.choice(covered)
            {
                return (Source::Other, given(module, None));
            }
            let menu = runnable
                .as_ref()
                .filter(|_| rng.f32() < RUNNABLE_SHARE)
                .unwrap_or(&menu);
            let mut config = menu.draw(rng);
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
            )
        };
        let recipe = |_| {
            let seed = seeds.next();
            // The generator starts from the seed too, and must not see the same numbers.
            let rng = &mut Rng::with_seed(seed.rotate_left(32));
            let drawn = (chosen.is_none() && !list.is_empty())
                .then(|| pipelines.draw(rng))
                .flatten();
            let (source, module) =
                module(seed, drawn.as_ref().and_then(|it| it.target.clone()), rng);
            let recipe = Recipe {
                module,
                measures_last_pass: matches!(source, Source::Steered(_))
                    && drawn.as_ref().is_some_and(|it| it.measures),
                passes: drawn.map(|it| it.passes).or(chosen.clone()),
            };
            (source, recipe)
        };
        (0..record.per_turn).map(recipe).collect()
    }
}
