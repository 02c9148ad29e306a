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
    Blob, Input, MAX_INPUT_BYTES, Service, Sighting, State, Worker, fitting_name, is_cut_short,
};
use spvtrip_smith::Profile;
use spvtrip_worker::backoff::retry;
use spvtrip_worker::child::Child;
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::patience::{BRIEF, persist};
use spvtrip_worker::recipe::Seeds;
use spvtrip_worker::spool::Spool;
use spvtrip_worker::stop::{Stop, Stopped};
use spvtrip_worker::{FuzzPlan, InputOptions, LocalSubjects, Pace, Program, modules};

use crate::options::{FeatureOptions, ShrinkOption, all_cores, duration};
use crate::progress::Progress;
use crate::rule_options::RuleOptions;
use crate::summary::Summary;
use crate::{Answer, Global, terminal};

/// How long a service that took the last batch has to say what the run found.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct FuzzOptions {
    /// A subject to fuzz; may be repeated [default: every built-in one, unless there is a --target]
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    /// A libFuzzer binary that cargo-fuzz built, by its name or path; may be repeated
    #[arg(long = "target", value_name = "NAME")]
    targets: Vec<String>,
    /// How long to fuzz, such as 90s or 8h [default: until Ctrl-C]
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
    /// Which bugs make the exit status 1
    #[arg(long, value_name = "BUGS", default_value = "never")]
    fail_on: FailOn,
    /// Add a summary in Markdown to this file
    #[arg(long, value_name = "FILE", env = "GITHUB_STEP_SUMMARY")]
    summary: Option<PathBuf>,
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
    /// Says of a bug whether it makes the exit status 1, unless none does.
    fn gate(self) -> Option<fn(&Sighting) -> bool> {
        match self {
            Self::Never => None,
            Self::New => Some(|it| it.new && it.bug.state != State::Ignored && !it.bug.gap),
            Self::Any => Some(|it| it.bug.state != State::Ignored && !it.bug.gap),
        }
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
    plan: FuzzPlan,
    summary: Option<File>,
}

impl FuzzOptions {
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
            global.subjects_named(&self.subjects)?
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

        let open = |file: PathBuf| {
            File::options()
                .create(true)
                .append(true)
                .open(&file)
                .with_context(|| format!("cannot write {}", file.display()))
        };
        let summary = self.summary.map(open).transpose()?;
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
            gate: self.fail_on.gate(),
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
    /// Fuzzes, prints the summary, and answers as `--fail-on` asks.
    pub(crate) fn fuzz(
        mut self,
        service: Option<&dyn Service>,
        dashboard: Option<&str>,
        stop: &Stop,
    ) -> Result<Answer> {
        let FuzzPlan { worker, spool, .. } = &self.plan;
        let report = spvtrip_worker::fuzz(&self.plan, service, stop, &mut Progress::start())?;
        let service = service.filter(|_| report.delivered);
        let sightings =
            service.and_then(|service| retry(PATIENCE, || service.sightings(worker)).ok());
        let summary = Summary {
            plan: &self.plan,
            report: &report,
            sightings: sightings.as_ref(),
            dashboard,
        };
        if let Some(file) = &mut self.summary {
            summary
                .write_markdown(file)
                .context("cannot write the summary")?;
        }
        summary.write_text(&mut io::stdout().lock())?;
        if !report.delivered {
            let bundle = spool.folder().display();
            println!(
                "What no service has taken is in the bundle {bundle}. To upload it:\n  spvtrip submit {bundle} --server URL"
            );
        }

        if let Some(failure) = report.failure {
            return Err(failure);
        }
        let Some(fails) = self.plan.gate else {
            return Ok(Answer::Yes);
        };
        let sightings = sightings
            .context("--fail-on needs the service to say which bugs were found, and it did not")?;
        if sightings.bugs.iter().any(fails) {
            return Ok(Answer::No);
        }
        if self
            .plan
            .time
            .is_some_and(|time| is_cut_short(report.took, time))
        {
            bail!("--fail-on cannot tell, since the run was stopped well before its time");
        }
        ensure!(
            report.is_decided || sightings.undecided == 0,
            "--fail-on cannot tell, since {} findings or replays have yet to be judged; a longer --shrink-time waits for them",
            sightings.undecided
        );
        Ok(Answer::Yes)
    }
}
