//! What `run` and `worker` share: their options, the set-up, the summary and the gate.

use std::fs::File;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use spvtrip_protocol::{Blob, Service, Sighting, State, Worker};
use spvtrip_smith::Profile;
use spvtrip_worker::backoff::retry;
use spvtrip_worker::child::Child;
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::recipe::Seeds;
use spvtrip_worker::spool::Spool;
use spvtrip_worker::stop::Stop;
use spvtrip_worker::{FuzzPlan, InputOptions, LocalSubjects, Pace, Program, modules};

use crate::options::{FeatureOptions, RuleOptions, ShrinkOption, all_cores, duration};
use crate::progress::Progress;
use crate::summary::Summary;
use crate::{Answer, Global, terminal};

/// How long a service that took the last batch has to say what the run found.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(crate) struct FuzzOptions {
    /// A subject to fuzz; may be repeated [default: every built-in one, unless there is a --target]
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    /// A libFuzzer binary that cargo-fuzz built, by its name or path; may be repeated
    #[arg(long = "target", value_name = "NAME")]
    targets: Vec<String>,
    /// How long to fuzz, such as 90s or 8h [default: until Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = duration)]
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
    /// All that this run hit, except ignored ones
    Any,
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
    fail_on: FailOn,
    summary: Option<File>,
}

impl FuzzOptions {
    pub(crate) fn prepare(
        self,
        assignment: Assignment<'_>,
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
        for subject in subjects.iter().chain(behind_targets) {
            local.add(Program::Subject(subject.clone()), &mut child, stop)?;
        }
        for target in &targets {
            local.add(Program::Target(target.clone()), &mut child, stop)?;
        }

        let corpus = if subjects.is_empty() {
            Vec::new()
        } else {
            self.read_corpus(&mut child)?
        };
        let mut target_seeds = Vec::new();
        for file in modules::list_where(&self.corpus, |_| true, "no files")
            .into_iter()
            .filter(|_| !targets.is_empty())
        {
            let file = file?;
            let module = modules::is_module(&file)
                .then(|| modules::read(&file, &self.rules.rules(), &mut child).ok());
            target_seeds.push(match module.flatten() {
                Some(case) => Blob::from_words(&case.words),
                None => {
                    Blob(modules::read_bytes(&file).with_context(|| file.display().to_string())?)
                }
            });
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
            worker: worker(assignment.run, assignment.shard, self.jobs.get(), self.seed)?,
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
            },
            target_seeds,
            time: self.time,
            shrink_time: self.shrink.shrink_time,
            spool: Spool::open(assignment.spool)?,
            pace: assignment.pace,
        };
        Ok(Prepared {
            plan,
            fail_on: self.fail_on,
            summary,
        })
    }

    /// The corpus's modules. A file that is none is reported and passed over.
    fn read_corpus(&self, child: &mut Child) -> Result<Vec<(String, spvtrip_oracle::Case)>> {
        let rules = self.rules.rules();
        let mut corpus = Vec::new();
        for file in modules::list(&self.corpus) {
            match file.and_then(|file| Ok((modules::read(&file, &rules, child)?, file))) {
                Ok((case, file)) => corpus.push((file.display().to_string(), case)),
                Err(error) if error.is::<spvtrip_worker::stop::Stopped>() => return Err(error),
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

fn worker(run: Option<String>, shard: u32, jobs: usize, seed: Option<u64>) -> Result<Worker> {
    let id = format!("{:016x}", getrandom::u64()?);
    let started = Timestamp::now();
    let host = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned();
    let run = run.unwrap_or_else(|| format!("{} {host} {}", started.strftime("%F %R"), &id[..4]));
    let seed = seed.unwrap_or(getrandom::u32()?.into());
    Ok(Worker {
        id,
        run,
        host,
        shard,
        jobs: jobs.try_into()?,
        seed,
        started,
    })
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
            service.and_then(|service| retry(PATIENCE, || service.sightings(&worker.run)).ok());
        let summary = Summary {
            worker,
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
        let counts = |Sighting { bug, new, .. }: &Sighting| {
            bug.state != State::Ignored && (*new || self.fail_on == FailOn::Any)
        };
        match (self.fail_on, sightings) {
            (FailOn::Never, _) => Ok(Answer::Yes),
            (_, Some(sightings)) if sightings.bugs.iter().any(counts) => Ok(Answer::No),
            (_, Some(_)) => Ok(Answer::Yes),
            (_, None) => {
                bail!("--fail-on needs the service to say which bugs were found, and it did not")
            }
        }
    }
}
