//! Coverage-guided fuzzing: one libFuzzer process at a time for each job, started again after each
//! failure.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::{Input, Service};
use tempfile::TempDir;

use crate::child::Child;
use crate::corpus::Corpus;
use crate::libfuzzer::{self, Status, Target, is_artifact, read_artifact};
use crate::pending::PendingResults;
use crate::stop::Stop;
use crate::subjects::{LocalSubjects, Tested};
use crate::tasks::artifact::{Replayed, replay};

/// The pause before a restart, for a target that fails as soon as it starts.
const RESTART_PAUSE: Duration = Duration::from_millis(50);
/// How long a process may take to its first input, however short the run.
const START_LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct Guided<'a> {
    pub local: &'a LocalSubjects,
    pub pending: &'a PendingResults,
    pub tested: &'a Tested,
    pub target: &'a Target,
    pub corpus: Corpus,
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
        let scratch = TempDir::with_prefix("spvtrip-")?;
        let known = scratch.path().join("known.txt");
        fs::write(&known, pending.exhausted_signatures().join("\n"))?;
        let mut command = target.command(scratch.path(), target.timeout);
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

        let build = self.tested.build();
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
        let verdict = target.verdict(&finished);
        count(finished.status, verdict.is_some());
        let Some(verdict) = verdict else {
            if !finished.exit.success() && !finished.interrupted {
                bail!("the fuzz target {} {finished}", target.name);
            }
            return Ok(());
        };

        // A slow input is saved too, and is not what ended the process.
        let files = fs::read_dir(&scratch)?.flatten().map(|entry| entry.path());
        let mut artifacts = files
            .filter(|file| is_artifact(file) && !file.to_string_lossy().contains("/slow-unit-"));
        let Some(file) = artifacts.next() else {
            tracing::warn!(
                "{} failed and saved no input, as after a stack overflow without a sanitizer: {}",
                target.name,
                verdict.summary
            );
            pending.open(&build).count(verdict.kind, 1);
            stop.wait(20 * RESTART_PAUSE);
            return Ok(());
        };
        let artifact = read_artifact(&file, &target.name)?;
        self.corpus.drop_input(&artifact.bytes, &artifact.name);
        // An input that does not fail again, or could not be tried, is filed as libFuzzer saw it.
        let again = replay(&artifact, self.local, child, stop).unwrap_or_default();
        let seen = || Replayed {
            tested: self.tested,
            input: Input::Bytes(artifact.bytes.clone()),
            verdict,
        };
        let failed = again.into_iter().find(|again| again.verdict.is_finding());
        let failed = failed.unwrap_or_else(seen);
        let build = failed.tested.build();
        let mut results = pending.open(&build);
        results.add_fuzzing_time(start.elapsed());
        let origin = format!("{} of the fuzz target {}", artifact.name, target.name);
        results.add(failed.verdict, Some(failed.input), &origin);
        drop(results);
        stop.wait(RESTART_PAUSE);
        Ok(())
    }

    /// Has libFuzzer pick inputs that cover all that the corpus does, and removes the others.
    pub(crate) fn prune(
        &self,
        service: &dyn Service,
        enough: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let candidates = self.corpus.shared_digests();
        if candidates.is_empty() {
            return Ok(());
        }
        let scratch = TempDir::with_prefix("spvtrip-")?;
        let kept = TempDir::with_prefix("spvtrip-")?;
        let mut command = self.target.command(scratch.path(), self.target.timeout);
        command
            .arg("-merge=1")
            .arg(kept.path())
            .arg(self.corpus.folder());
        let finished = libfuzzer::run(command, &mut |_| enough())?;
        if finished.exit.success() && !finished.interrupted {
            self.corpus.prune(service, candidates, kept.path())?;
        }
        Ok(())
    }
}
