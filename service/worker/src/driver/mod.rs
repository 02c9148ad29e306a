//! The built-in driver: gives each subject an equal share of the time, and learns from its verdicts.

mod plan;

use std::sync::{Mutex, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use spvtrip_llvm::Forms;
use spvtrip_oracle::{Case, Ending, Subject, VerdictKind};
use spvtrip_protocol::{Input, Resemblance, Service};
use spvtrip_smith::{Features, Profile};

use crate::child::{Child, fitted};
use crate::confirm::Confirmed;
use crate::likeness::{Likeness, likeness, narrow};

use crate::pending::{Novelty, PendingResults};
use crate::recipe::{ModuleRecipe, Seeds};
use crate::steering::{Feedback, PassSteering, Steering, Target};
use crate::stop::Stop;
use crate::subjects::{Confirmer, Tested};

/// How long one request to a child should take: long enough for the request to cost nothing, and
/// short enough for steering and waiting tasks.
const TURN: Duration = Duration::from_millis(100);
const MOST_PER_TURN: usize = 1000;
/// A hang wastes the time of many modules.
const HANG_COST: f32 = 20.0;
/// This many unjudged modules in a row mean that something is wrong with the set-up.
const UNJUDGED_LIMIT: u32 = 1000;
/// How many modules from coverage-guided fuzzing are held for command subjects.
const COVERED_LIMIT: usize = 5000;

/// Where the saved steering has what was learned of passes.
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
    /// The source files of the corpus, each with its name.
    pub sources: Vec<(String, spvtrip_oracle::Source)>,
    /// Replaces the forms of LLVM IR that would be drawn.
    pub forms: Option<Vec<String>>,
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
    /// How many of its source files have had their turn.
    sent_sources: usize,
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
            let allowed = tested.generator.allowed & inputs.allowed;
            let saved = saved.ok().flatten().flatten().unwrap_or_default();
            let record = Record {
                pass_steering: PassSteering::new(&saved[PASSES]),
                steering: Steering::new(allowed, subject.forms(), Some(saved)),
                spent: Duration::ZERO,
                per_turn: 1,
                sent: 0,
                sent_sources: 0,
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

    /// Judges the next source file of the corpus that the subject reads, if there is one left.
    fn send_source(
        &self,
        lane: &Lane<'_>,
        child: &mut Child,
        pending: &PendingResults,
        stop: &Stop,
    ) -> Result<bool> {
        let mut record = lane.record.lock().unwrap();
        let mut readable = self
            .inputs
            .sources
            .iter()
            .filter(|it| lane.subject.reads(it.1.language));
        let Some((name, source)) = readable.nth(record.sent_sources) else {
            return Ok(false);
        };
        record.sent_sources += 1;
        drop(record);
        let input = fitted(lane.subject, Input::Source(source.clone()));
        let (build, Confirmed { mut verdict, .. }) = lane.tested.judge(child, &input, stop)?;
        if !verdict.is_finding() {
            verdict.summary = format!("{name}: {}", verdict.summary);
        }
        let mut results = pending.open(&build);
        results.add_corpus_module(name, Some(&input), &verdict);
        let is_kept = verdict.is_finding_or_excused();
        let failed = is_kept.then_some((input, Likeness::NotNeeded));
        results.add(verdict, failed, name);
        Ok(true)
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
        if self.send_source(lane, child, pending, stop)? {
            return Ok(());
        }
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
            if !execution.verdict.is_finding() {
                let excused = (build.clone(), (Input::Module(case), Likeness::NotNeeded));
                failures.push(execution.verdict.excused.as_ref().map(|_| excused));
                continue;
            }
            let tested = lane.tested;
            let is_own = matches!(source, Source::Corpus(_));
            let found = (case, execution.verdict.clone());
            // The user's own module is filed with the very failure that it has.
            let narrowed = (!is_own)
                .then(|| narrow(tested, &passes, &found, child, stop))
                .flatten();
            let is_narrowed = narrowed.is_some() || found.1.notes.passes.is_none();
            let (case, first) = narrowed.unwrap_or(found);
            let input = Input::Module(case);
            let (ran, verdict) =
                (self.confirmer).settle(tested, (&build, first), &input, recipe, patience)?;
            let likeness = match (is_own || !verdict.is_finding(), is_narrowed) {
                (true, _) => Likeness::NotNeeded,
                (false, true) => likeness(tested, &input, &verdict, pending, child, stop),
                (false, false) => Likeness::Like(Resemblance::default()),
            };
            let is_kept = verdict.is_finding_or_excused();
            failures.push(is_kept.then_some((ran, (input, likeness))));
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
            let own = verdict.without_base();
            let (kind, is_unreached) = (own.kind, own.notes.unreached);
            let has_hung = matches!(verdict.notes.ending, Some(Ending::Timeout(_)));
            let guilty =
                (own.notes.passes.as_ref()).and_then(|it| it.last().map(|it| Target::alone(it)));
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
            results.add_constructs(execution.constructs, &verdict);
            if let Source::Corpus(index) = source {
                let input = failed.as_ref().map(|it| &it.0);
                results.add_corpus_module(&self.inputs.corpus[index].0, input, &verdict);
            }
            let novelty = results.add(verdict, failed, recipe);
            let feedback = match (kind, novelty) {
                _ if is_unreached && has_hung => Feedback::Wasted(HANG_COST),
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
                    record.steering.learn(
                        config,
                        (used, Forms::named(&execution.forms)?),
                        &execution.chosen,
                        feedback,
                    );
                    if let Some(target) = target.or(guilty).filter(|_| !is_unreached) {
                        let waste = match (kind, feedback) {
                            (VerdictKind::Hang, _) => HANG_COST,
                            (_, Feedback::Wasted(cost)) => cost,
                            (_, Feedback::Useful) => 0.0,
                        };
                        // A module that was wasted gave the pass no useful work.
                        let idle = (waste > 0.0 && recipe.measures_last_pass).then_some(false);
                        let worked = execution.last_pass_worked.or(idle);
                        record.pass_steering.learn(target, used, waste, worked);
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
}
