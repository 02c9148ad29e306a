//! What `run` and `worker` share: their options, the set-up, the summary and the gate.

use std::fs::File;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use spvtrip_oracle::Subject;
use spvtrip_protocol::{
    Blob, Input, MAX_INPUT_BYTES, Service, Sighting, Sightings, State, Worker, fitting_name,
    is_cut_short,
};
use spvtrip_smith::Profile;
use spvtrip_worker::backoff::retry;
use spvtrip_worker::child::Child;
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::patience::{BRIEF, persist};
use spvtrip_worker::recipe::Seeds;
use spvtrip_worker::spool::Spool;
use spvtrip_worker::stop::{Stop, Stopped};
use spvtrip_worker::{FuzzPlan, Gate, InputOptions, LocalSubjects, Pace, Program, Report, modules};

use crate::gate::SummaryOption;
use crate::gate::review::Review;
use crate::options::{FeatureOptions, ShrinkOption, all_cores, duration};
use crate::progress::Progress;
use crate::rule_options::RuleOptions;
use crate::summary::Summary;
use crate::{Answer, Global, terminal};

/// How long a service that took the last batch has to say what the run found.
const PATIENCE: Duration = Duration::from_secs(10);

/// How long a run against a base takes, unless it is told.
const GATE_TIME: Duration = Duration::from_mins(5);

#[derive(clap::Args)]
pub(crate) struct FuzzOptions {
    /// A subject to fuzz; may be repeated [default: every built-in one, unless there is a --target]
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    /// A libFuzzer binary that cargo-fuzz built, by its name or path; may be repeated
    #[arg(long = "target", value_name = "NAME")]
    targets: Vec<String>,
    /// How long to fuzz, such as 90s or 8h [default: until Ctrl-C, and 5m against a base]
    #[arg(long, value_name = "TIME", value_parser = duration, overrides_with = "time")]
    time: Option<Duration>,
    /// How many modules to try at once
    #[arg(long, short, value_name = "N", default_value_t = all_cores())]
    jobs: NonZero<usize>,
    /// Where the modules' seeds start [default: a random number]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also send the modules under this folder, and mutations of them; may be repeated
    #[arg(long, value_name = "DIR")]
    corpus: Vec<PathBuf>,
    /// Which bugs make the exit status 1 [default: never]
    #[arg(long, value_name = "BUGS")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    summary: SummaryOption,
    /// The subject that the others are held against. Only `run` has an option for it.
    #[arg(skip)]
    base: Option<String>,
    #[command(flatten)]
    shrink: ShrinkOption,
    /// The kind of module, as for `gen` [default: what suits each subject]
    #[arg(long, value_name = "NAME", help_heading = "Generator")]
    profile: Option<Profile>,
    #[command(flatten)]
    features: FeatureOptions,
    #[command(flatten)]
    rules: RuleOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    /// None
    Never,
    /// Those that this run opened or reopened
    New,
    /// All that this run hit, except ignored ones and gaps
    Any,
}

impl FailOn {
    fn gate(self) -> Option<Gate> {
        let fails: fn(&Sighting) -> bool = match self {
            Self::Never => return None,
            Self::New => |it| it.new && it.bug.state != State::Ignored && !it.bug.gap,
            Self::Any => |it| it.bug.state != State::Ignored && !it.bug.gap,
        };
        Some(Gate::AnyBug(fails))
    }
}

/// Why a worker could not start.
pub(crate) struct StartFailure {
    worker: Option<Box<Worker>>,
    error: anyhow::Error,
}

impl StartFailure {
    /// Has the service show the worker as failed, since its run would otherwise look well.
    pub(crate) fn report(
        self,
        assignment: &Assignment<'_>,
        service: Option<&dyn Service>,
        stop: &Stop,
    ) -> anyhow::Error {
        if let Some((worker, service)) = self.worker.zip(service) {
            let report =
                |spool| spvtrip_worker::report_failure(&worker, &self.error, &spool, service, stop);
            if let Err(error) = report(Spool::at(assignment.spool)) {
                tracing::warn!("cannot tell the service of the failure: {error:#}");
            }
        }
        self.error
    }
}

/// A worker's run and shard, and where its results wait.
pub(crate) struct Assignment<'a> {
    pub run: Option<String>,
    pub shard: u32,
    pub spool: &'a Path,
    pub pace: Pace,
}

/// Work that is set up, with every subject tried, and has yet to start.
pub(crate) struct Prepared {
    pub plan: FuzzPlan,
    summary: Option<File>,
}

/// Work that has ended.
pub(crate) struct Fuzzed {
    pub report: Report,
    /// Unknown when the service could not be asked.
    pub sightings: Option<Sightings>,
}

impl FuzzOptions {
    /// Makes the run a gate against this subject, if there is one.
    pub(crate) fn hold_against(&mut self, base: Option<String>) -> Result<()> {
        if base.is_some() {
            ensure!(
                self.targets.is_empty(),
                "--base goes with subjects, and not with --target"
            );
            ensure!(
                self.fail_on != Some(FailOn::Never),
                "--base exits 1 for a regression, so it does not go with --fail-on never"
            );
            self.time.get_or_insert(GATE_TIME);
        }
        self.base = base;
        Ok(())
    }

    pub(crate) fn prepare(
        self,
        assignment: &Assignment<'_>,
        global: &Global,
        stop: &Stop,
    ) -> Result<Prepared, StartFailure> {
        let worker = self.worker(assignment).map_err(|error| StartFailure {
            worker: None,
            error,
        })?;
        let prepared = self.set_up(worker.clone(), assignment, global, stop);
        prepared.map_err(|error| StartFailure {
            worker: Some(worker.into()),
            error,
        })
    }

    fn worker(&self, assignment: &Assignment<'_>) -> Result<Worker> {
        let (id, started) = (format!("{:016x}", getrandom::u64()?), Timestamp::now());
        let host = fitting_name(&rustix::system::uname().nodename().to_string_lossy());
        let own_name = || format!("{} {host} {}", started.strftime("%F %R"), &id[..4]);
        Ok(Worker {
            run: assignment.run.clone().unwrap_or_else(own_name),
            shard: assignment.shard,
            jobs: self.jobs.get().try_into()?,
            seed: self.seed.unwrap_or(getrandom::u32()?.into()),
            seconds: self.time.and_then(|time| time.as_secs().try_into().ok()),
            id,
            host,
            started,
        })
    }

    fn set_up(
        self,
        worker: Worker,
        assignment: &Assignment<'_>,
        global: &Global,
        stop: &Stop,
    ) -> Result<Prepared> {
        ensure!(
            assignment.shard < Seeds::SHARDS,
            "--shard must be below {}",
            Seeds::SHARDS
        );
        let (allowed, required) = self.features.allowed_and_required()?;
        let setup = global.setup()?;
        let (mut local, mut child) = (LocalSubjects::new(&setup), Child::new(&setup, stop));

        let only_targets = self.subjects.is_empty() && !self.targets.is_empty();
        let subjects = if only_targets {
            Vec::new()
        } else {
            global.subjects_against(&self.subjects, self.base.as_deref())?
        };
        let configured = global.targets()?;
        let find = |name: &String| Target::find(name, &configured);
        let targets: Vec<_> = self.targets.iter().map(find).collect::<Result<_>>()?;
        let behind_targets = targets.iter().filter_map(|it| Some(it.own?.subject()));
        let programs = subjects
            .iter()
            .chain(behind_targets)
            .cloned()
            .map(Program::Subject);
        for program in programs.chain(targets.iter().cloned().map(Program::Target)) {
            persist(BRIEF, stop, || local.add(&program, &mut child, stop))?;
        }
        if self.rules.rules().passes.is_some() {
            let lists: Result<Vec<_>> = subjects.iter().map(|it| child.passes(it)).collect();
            self.rules.check_passes(subjects.iter().zip(&lists?))?;
        }
        self.rules.check_forms(&subjects)?;
        let (mut corpus, mut sources) = (Vec::new(), Vec::new());
        for (name, input) in self.read_corpus(&subjects, global, &mut child)? {
            match input {
                Input::Module(case) => corpus.push((name, case)),
                other => sources.extend(other.source().map(|it| (name, it.clone()))),
            }
        }
        let mut target_seeds = Vec::new();
        for file in modules::list_where(&self.corpus, |_| true, "no files")
            .into_iter()
            .filter(|_| !targets.is_empty())
        {
            let file = file?;
            // A target may take text, so only a name says that a file is meant as a module.
            let module = modules::has_module_name(&file)
                .then(|| modules::read_words(&file, self.rules.rules().env, &mut child).ok());
            let seed = match module.flatten() {
                Some(words) => Blob::from_words(&words),
                None => {
                    Blob(modules::read_bytes(&file).with_context(|| file.display().to_string())?)
                }
            };
            check_size(&file, seed.0.len())?;
            target_seeds.push(seed);
        }

        let summary = self.summary.open()?;
        let plan = FuzzPlan {
            worker,
            local,
            subjects: subjects
                .iter()
                .map(|subject| subject.name().to_owned())
                .collect(),
            targets: targets.into_iter().map(|target| target.name).collect(),
            inputs: InputOptions {
                profile: self.profile,
                allowed,
                required,
                size: self.features.size,
                corpus,
                sources,
                forms: self.rules.rules().forms,
                passes: self.rules.rules().passes,
            },
            target_seeds,
            time: self.time,
            shrink_time: self.shrink.shrink_time,
            gate: match self.base {
                Some(_) => Some(Gate::Reduced),
                None => self.fail_on.and_then(FailOn::gate),
            },
            found: Vec::new(),
            spool: Spool::open(assignment.spool)?,
            pace: assignment.pace,
        };
        Ok(Prepared { plan, summary })
    }

    /// The corpus's modules, and the source files that one of the subjects reads. Any other file is
    /// reported and passed over.
    fn read_corpus(
        &self,
        subjects: &[Subject],
        global: &Global,
        child: &mut Child,
    ) -> Result<Vec<(String, Input)>> {
        let (rules, mut corpus) = (self.rules.rules(), Vec::new());
        if subjects.is_empty() {
            return Ok(corpus);
        }
        let is_read = |language| subjects.iter().any(|it| it.reads(language));
        for file in modules::list_inputs(&self.corpus, &is_read) {
            let read = |file: PathBuf| {
                global.check_readers(&file, subjects)?;
                Ok((modules::read_input(&file, &rules, child)?, file))
            };
            match file.and_then(read) {
                Ok((input, file)) => {
                    check_size(&file, input.to_blob().0.len())?;
                    corpus.push((file.display().to_string(), input));
                }
                Err(error) if error.is::<Stopped>() => return Err(error),
                Err(error) => terminal::error(&error),
            }
        }
        ensure!(
            self.corpus.is_empty() || !corpus.is_empty(),
            "--corpus gives no module that can be read"
        );
        Ok(corpus)
    }
}

/// A failure on a larger input could never be filed.
fn check_size(file: &Path, bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_INPUT_BYTES,
        "{} has {bytes} bytes, and a bug's input may have {MAX_INPUT_BYTES}; take it out of the corpus, and give it to `spvtrip check`",
        file.display()
    );
    Ok(())
}

impl Prepared {
    pub(crate) fn fuzz(&self, service: Option<&dyn Service>, stop: &Stop) -> Result<Fuzzed> {
        let progress = &mut Progress::start(matches!(self.plan.gate, Some(Gate::Reduced)));
        let report = spvtrip_worker::fuzz(&self.plan, service, stop, progress)?;
        let ask =
            |service: &dyn Service| retry(PATIENCE, || service.sightings(&self.plan.worker)).ok();
        let sightings = service.filter(|_| report.delivered).and_then(ask);
        Ok(Fuzzed { report, sightings })
    }

    /// Prints the summary, and answers as `--fail-on` or `--base` asks.
    pub(crate) fn conclude(
        &mut self,
        Fuzzed { report, sightings }: Fuzzed,
        review: &Review,
        dashboard: Option<&str>,
    ) -> Result<Answer> {
        let summary = Summary {
            plan: &self.plan,
            report: &report,
            sightings: sightings.as_ref(),
            review,
            dashboard,
        };
        if let Some(file) = &mut self.summary {
            summary
                .write_markdown(file)
                .context("cannot write the summary")?;
        }
        summary.write_text(&mut io::stdout().lock())?;
        if !report.delivered {
            let bundle = self.plan.spool.folder().display();
            println!(
                "What no service has taken is in the bundle {bundle}. To upload it:\n  spvtrip submit {bundle} --server URL"
            );
        }

        if let Some(failure) = report.failure {
            return Err(failure);
        }
        let option = match self.plan.gate {
            None => return Ok(Answer::Yes),
            Some(Gate::AnyBug(_)) => "--fail-on",
            Some(Gate::Reduced) => "--base",
        };
        let sightings = sightings.with_context(|| {
            format!("{option} needs the service to say which bugs were found, and it did not")
        })?;
        let fails = |it| matches!(self.plan.gate, Some(Gate::AnyBug(fails)) if fails(it));
        if review.fails() || sightings.bugs.iter().any(fails) {
            return Ok(Answer::No);
        }
        if (self.plan.time).is_some_and(|time| is_cut_short(report.took, time)) {
            bail!("{option} cannot tell, since the run was stopped well before its time");
        }
        ensure!(
            report.is_decided || sightings.undecided == 0,
            "{option} cannot tell, since {} findings or replays have yet to be judged; a longer --shrink-time waits for them",
            sightings.undecided
        );
        Ok(Answer::Yes)
    }
}
