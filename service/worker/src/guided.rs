//! Coverage-guided fuzzing: one libFuzzer process at a time for each job, started again after each
//! failure.

use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::process::Signal;
use spvtrip_oracle::{Ending, VerdictKind};
use spvtrip_protocol::{Artifact, Blob, Input, Service};

use crate::child::Child;
use crate::corpus::Corpus;
use crate::libfuzzer::{
    self, Finished, Status, Target, is_artifact, read_artifact, unfinished_inputs,
};
use crate::likeness::{Likeness, likeness};
use crate::modules::file_name;
use crate::outbox::Outbox;
use crate::patience::BRIEF;
use crate::pending::PendingResults;
use crate::stop::Stop;
use crate::subjects::{Confirmer, LocalSubjects, Tested};
use crate::tasks::artifact::{Confirming, Replayed, replay};
use crate::workspace;

/// The pause before a restart, for a target that fails as soon as it starts.
const RESTART_PAUSE: Duration = Duration::from_millis(50);
/// How long a process may take to its first input, however short the run.
const START_LIMIT: Duration = Duration::from_secs(30);

/// A target that is killed this often is running out of memory, and not being ended by somebody.
const KILLS_THAT_COUNT: u32 = 3;

pub(crate) struct Guided<'a> {
    pub local: &'a LocalSubjects,
    pub pending: &'a PendingResults,
    pub confirmer: Confirmer<'a>,
    pub tested: &'a Tested,
    pub target: &'a Target,
    pub corpus: Corpus,
    pub losses: Losses,
}

/// The deaths that left no input.
#[derive(Default)]
pub(crate) struct Losses {
    kills: AtomicU32,
    /// The first that shows a bug. It cannot be filed, so the run fails.
    pub first: Mutex<Option<String>>,
}

impl Guided<'_> {
    /// Runs one process until it fails, `time` is up or `enough` says so.
    pub(crate) fn round(
        &self,
        seed: u64,
        time: Duration,
        child: &mut Child,
        stop: &Stop,
        enough: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let Self {
            target, pending, ..
        } = *self;
        let scratch = workspace::scratch()?;
        let known = scratch.path().join("known.txt");
        fs::write(&known, pending.exhausted_signatures().join("\n"))?;
        let mut command = target.search_command(scratch.path())?;
        // libFuzzer's seed has 32 bits, of which 0 means the clock. Shards differ in the top ones.
        let seed = ((seed ^ seed >> 32) as u32).max(1);
        command
            .args([
                format!("-seed={seed}"),
                format!("-max_total_time={}", time.as_secs().max(1)),
            ])
            .arg("-print_final_stats=1")
            // The generator needs thousands of bytes, which libFuzzer would take hours to grow to.
            .args(target.own.map(|_| "-len_control=0"))
            .arg(self.corpus.folder())
            .env("SPVTRIP_KNOWN", known);

        let build = self.tested.current(child, stop)?;
        let mut counted = 0;
        let mut count = |status: Status, failed| {
            let passed = status
                .executions
                .saturating_sub(counted + u64::from(failed));
            if passed > 0 {
                let mut results = pending.open(&build);
                results.count(VerdictKind::Pass, passed);
                results.set_coverage(status.coverage);
                counted += passed;
            }
        };
        let start = Instant::now();
        let finished = libfuzzer::run(command, &mut |status| {
            count(status, false);
            let has_had_its_chance = status.executions > 0 || start.elapsed() > START_LIMIT;
            stop.is_raised() || has_had_its_chance && enough()
        })?;
        pending.open(&build).add_fuzzing_time(start.elapsed());

        // A slow input is saved too, and is not what ended the process.
        let files = fs::read_dir(&scratch)?.flatten().map(|entry| entry.path());
        let mut artifacts =
            files.filter(|file| is_artifact(file) && !file_name(file).starts_with("slow-unit-"));
        let failure = artifacts.next().zip(target.verdict(&finished));
        count(finished.status, failure.is_some());
        let Some((file, verdict)) = failure else {
            return self.note_end_without_input(&finished, stop);
        };
        let artifact = read_artifact(&file, &target.name)?;
        if !self.corpus.drop_input(&artifact.bytes, &artifact.name) && !finished.status.is_mutating
        {
            self.corpus.drop_starting_with(&artifact.bytes)?;
        }
        // As a module, the input may get a signature that says more than libFuzzer's words.
        let signal = self.confirmer.signal;
        let again = replay(&artifact, self.local, child, stop, Confirming::Later).or_else(|_| {
            replay(
                &artifact,
                self.local,
                &mut self.local.child(signal),
                signal,
                Confirming::Later,
            )
        });
        let origin = format!("{} of the fuzz target {}", artifact.name, target.name);
        let mut failed = match again.ok().filter(|again| again.verdict.is_finding()) {
            Some(again) => again,
            // The request to end may have been the cause of the crash.
            None if finished.interrupted && verdict.kind == VerdictKind::Crash => return Ok(()),
            None => Replayed {
                tested: self.tested,
                build,
                input: Input::Bytes(artifact.bytes.clone()),
                verdict,
                unconfirmed: None,
            },
        };
        let first = (&failed.build, failed.verdict);
        (failed.build, failed.verdict) =
            self.confirmer
                .settle(failed.tested, first, &failed.input, &origin, BRIEF)?;
        let likeness = match finished.status.is_mutating {
            true => likeness(
                failed.tested,
                &failed.input,
                &failed.verdict,
                pending,
                child,
                stop,
            ),
            false => Likeness::NotNeeded,
        };
        self.file(failed, likeness, &origin, start.elapsed());
        stop.wait(RESTART_PAUSE);
        Ok(())
    }

    fn file(&self, failed: Replayed<'_>, likeness: Likeness, origin: &str, took: Duration) {
        let mut results = self.pending.open(&failed.build);
        if !std::ptr::eq(failed.tested, self.tested) {
            results.add_fuzzing_time(took);
        }
        let input = failed
            .verdict
            .is_finding()
            .then_some((failed.input, likeness));
        results.add(failed.verdict, input, &origin);
    }

    fn note_end_without_input(&self, finished: &Finished, stop: &Stop) -> Result<()> {
        let (ending, name) = (Ending::from(finished.exit), &self.target.name);
        if finished.exit.success() || finished.interrupted || ending.is_interruption() {
            return Ok(());
        }
        if finished.exit.code().is_some() && finished.status.executions == 0 {
            bail!("the fuzz target {name} {finished}");
        }
        if !ending.is(Signal::KILL)
            || self.losses.kills.fetch_add(1, Ordering::Relaxed) + 1 >= KILLS_THAT_COUNT
        {
            self.losses.first.lock().unwrap().get_or_insert_with(|| {
                let loss =
                    format!("the fuzz target {name} saved no input to file when it {finished}");
                tracing::warn!("{loss}");
                loss
            });
        }
        stop.wait(20 * RESTART_PAUSE);
        Ok(())
    }

    /// Has libFuzzer go through the corpus, and files the inputs that fail. With a `service`, it then
    /// removes those, and the inputs that add no coverage to the others.
    pub(crate) fn sift(
        &self,
        service: Option<&dyn Service>,
        outbox: &Outbox<'_>,
        child: &mut Child,
        stop: &Stop,
        enough: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let mut candidates = self.corpus.shared_digests();
        let (scratch, kept) = (workspace::scratch()?, workspace::scratch()?);
        let control = scratch.path().join("control");
        let mut command = self.target.search_command(scratch.path())?;
        command.args([
            "-merge=1".into(),
            format!("-merge_control_file={}", control.display()),
        ]);
        command.arg(kept.path()).arg(self.corpus.folder());
        let finished = libfuzzer::run(command, &mut |_| enough())?;

        // The merge leaves out an input that fails as silently as one that adds nothing.
        for file in unfinished_inputs(&fs::read_to_string(control).unwrap_or_default()) {
            let name = file_name(&file);
            let Ok(bytes) = fs::read(&file).map(Blob) else {
                // Another job has filed it.
                candidates.remove(&name);
                continue;
            };
            let artifact = Artifact {
                name: name.clone(),
                bytes,
                target: Some(self.target.name.clone()),
                ..Artifact::default()
            };
            let again = replay(&artifact, self.local, child, stop, Confirming::Here)?;
            if again.verdict.is_finding() {
                self.corpus.drop_input(&artifact.bytes, &name);
                let origin = format!(
                    "the corpus's input {name} of the fuzz target {}",
                    self.target.name
                );
                self.file(again, Likeness::NotNeeded, &origin, Duration::ZERO);
            } else {
                // It does not always fail, and it stays.
                candidates.remove(&name);
                candidates.remove(&artifact.bytes.digest());
            }
        }
        if let Some(service) = service.filter(|_| finished.exit.success() && !finished.interrupted)
        {
            outbox.collect(None)?;
            self.corpus.prune(service, candidates, kept.path())?;
        }
        Ok(())
    }
}
