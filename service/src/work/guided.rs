//! Coverage-guided fuzzing: one libFuzzer process at a time for each job, started again after each
//! failure.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use spvtrip_oracle::VerdictKind;
use tempfile::TempDir;

use super::bench::{Bench, Tested};
use super::corpus::Corpus;
use super::ledger::Ledger;
use super::tasks::artifact::{Replayed, replay};
use crate::child::Child;
use crate::libfuzzer::{self, Status, Target, is_artifact, read_artifact};
use crate::protocol::{Input, Service};
use crate::stop::Stop;

/// The pause before a restart, for a target that fails as soon as it starts.
const BREATHER: Duration = Duration::from_millis(50);
/// How long a process may take to its first input, however short the run.
const START_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Guided<'a> {
    pub bench: &'a Bench,
    pub ledger: &'a Ledger,
    pub tested: &'a Tested,
    pub target: &'a Target,
    pub corpus: Corpus,
}

impl Guided<'_> {
    /// Runs one process until it fails, `time` is up or `enough` says so.
    pub(super) fn round(
        &self,
        seed: u64,
        time: Duration,
        child: &mut Child,
        stop: &Stop,
        enough: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let Self { target, ledger, .. } = *self;
        let scratch = TempDir::with_prefix("spvtrip-")?;
        let known = scratch.path().join("known.txt");
        fs::write(&known, ledger.exhausted_signatures().join("\n"))?;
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
        let mut count = |Status {
                             executions,
                             coverage,
                         },
                         failed| {
            let passed = executions
                .saturating_sub(u64::from(failed))
                .saturating_sub(counted);
            if passed > 0 {
                let mut page = ledger.open(&build);
                page.count(VerdictKind::Pass, passed);
                page.set_coverage(coverage);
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
            ledger.open(&build).count(verdict.kind, 1);
            stop.wait(20 * BREATHER);
            return Ok(());
        };
        let artifact = read_artifact(&file, &target.name)?;
        self.corpus.drop_input(&artifact.bytes, &artifact.name);
        // An input that does not fail again, or could not be tried, is filed as libFuzzer saw it.
        let again = replay(&artifact, self.bench, child, stop).unwrap_or_default();
        let seen = || Replayed {
            tested: self.tested,
            input: Input::Bytes(artifact.bytes.clone()),
            verdict,
        };
        let Replayed {
            tested,
            input,
            verdict,
        } = again
            .into_iter()
            .find(|again| again.verdict.is_finding())
            .unwrap_or_else(seen);
        let build = tested.build();
        let mut page = ledger.open(&build);
        page.add_fuzzing_time(start.elapsed());
        page.add(
            verdict,
            Some(input),
            &format_args!("{} of the fuzz target {}", artifact.name, target.name),
        );
        drop(page);
        stop.wait(BREATHER);
        Ok(())
    }

    /// Has libFuzzer pick inputs that cover all that the corpus does, and removes the others.
    pub(super) fn prune(
        &self,
        service: &dyn Service,
        enough: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let candidates = self.corpus.shared_digests();
        if candidates.is_empty() {
            return Ok(());
        }
        let (scratch, kept) = (
            TempDir::with_prefix("spvtrip-")?,
            TempDir::with_prefix("spvtrip-")?,
        );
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
