//! Compares `spvtrip reduce` with spirv-reduce on real failures of MLIR and llvm-spirv.
//!
//! Both get the same test command, which is this program: it exits 0 while the subject gives the
//! same signature, and logs each interesting candidate's size with the time.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use spvtrip_codec::stream::instruction_count;
use spvtrip_codec::{words_from_bytes, words_to_bytes};
use spvtrip_oracle::{Case, Settings, Subjects, Validator, Verdict, VerdictKind, judge};
use spvtrip_smith::{Config, Profile};

const SUBJECTS: [(&str, Profile); 3] = [
    ("mlir-13", Profile::Vulkan),
    ("mlir-22", Profile::Vulkan),
    ("llvm-spirv-15", Profile::Kernel),
];
const FAILURES: usize = 20;
const FAILURES_PER_BUG: usize = 2;
/// These two bound the time that spirv-reduce takes.
const MAX_INSTRUCTIONS: usize = 300;
const TIME_LIMIT: &str = "300";

struct Failure {
    origin: String,
    subject: &'static str,
    signature: String,
    words: Vec<u32>,
}

/// The time of each test since the start, with the size of its candidate if that was interesting.
struct Log(Vec<(Duration, Option<usize>)>);

impl Log {
    fn size(&self) -> usize {
        self.0
            .iter()
            .filter_map(|(_, size)| *size)
            .min()
            .unwrap_or(usize::MAX)
    }

    /// The seconds and the tests that it took to get down to `size`.
    fn effort(&self, size: usize) -> Option<(f64, usize)> {
        let index = self
            .0
            .iter()
            .position(|(_, found)| found.is_some_and(|found| found <= size))?;
        Some((self.0[index].0.as_secs_f64(), index + 1))
    }
}

fn main() -> Result<ExitCode> {
    match std::env::var("REDUCE_SIGNATURE") {
        Ok(signature) => test(&signature),
        Err(_) => compare().map(|()| ExitCode::SUCCESS),
    }
}

fn verdict(subject: &str, words: &[u32]) -> Result<Verdict> {
    let mut settings = Settings::default();
    settings.timeout = Some(Duration::from_secs(2));
    Ok(judge(
        &Subjects::default().get(subject)?,
        &Case::new(words.to_vec()),
        &settings,
        &mut |_| {},
    )?)
}

fn now() -> Result<Duration> {
    Ok(SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?)
}

fn test(signature: &str) -> Result<ExitCode> {
    let words = words_from_bytes(&fs::read(
        std::env::args().next_back().context("no module")?,
    )?)?;
    let is_interesting = verdict(&std::env::var("REDUCE_SUBJECT")?, &words)?.signature == signature;
    let size = if is_interesting {
        instruction_count(&words).to_string()
    } else {
        "-".to_owned()
    };
    let mut log = OpenOptions::new()
        .append(true)
        .open(std::env::var("REDUCE_LOG")?)?;
    writeln!(log, "{} {size}", now()?.as_micros())?;
    Ok(ExitCode::from(u8::from(!is_interesting)))
}

/// The first steady failures that corpus files and generated modules give, taken in turns.
fn failures() -> Result<Vec<Failure>> {
    let corpus = PathBuf::from(
        std::env::var("SPVTRIP_CORPUS").context("SPVTRIP_CORPUS must name the corpus")?,
    );
    let manifest = fs::read_to_string(corpus.join("MANIFEST.tsv"))?;
    let mut rows: Vec<_> = manifest.lines().skip(1).collect();
    rows.sort_unstable();
    fastrand::Rng::with_seed(0).shuffle(&mut rows);

    let (mut failures, mut counts) = (Vec::new(), BTreeMap::<String, usize>::new());
    for (seed, row) in (0..).zip(rows) {
        let mut columns = row.split('\t');
        let (file, env) = columns
            .next()
            .zip(columns.next())
            .context("a short row in the manifest")?;
        let assembled = Validator::Installed("spirv-val".into())
            .assemble(&fs::read(corpus.join(file))?, Some(env.parse()?))?;
        for (subject, profile) in SUBJECTS {
            let real = (file.to_owned(), assembled.words.clone());
            let generated = (
                format!("{profile} seed {seed}"),
                Config::new(profile).from_seed(seed).words(),
            );
            for (origin, words) in [real, generated] {
                if instruction_count(&words) > MAX_INSTRUCTIONS {
                    continue;
                }
                let Verdict {
                    kind, signature, ..
                } = verdict(subject, &words)?;
                let count = counts.entry(signature.clone()).or_default();
                if matches!(
                    kind,
                    VerdictKind::Crash | VerdictKind::InvalidOutput | VerdictKind::Changed
                ) && *count < FAILURES_PER_BUG
                    && (0..4).all(|_| {
                        verdict(subject, &words).is_ok_and(|again| again.signature == signature)
                    })
                {
                    *count += 1;
                    failures.push(Failure {
                        origin,
                        subject,
                        signature,
                        words,
                    });
                    if failures.len() == FAILURES {
                        return Ok(failures);
                    }
                }
            }
        }
    }
    Ok(failures)
}

fn reduce(mut reducer: Command, failure: &Failure, folder: &Path) -> Result<Log> {
    let log = folder.join("log");
    fs::write(&log, "")?;
    fs::write(folder.join("in.spv"), words_to_bytes(&failure.words))?;
    reducer
        .args(["in.spv", "-o", "out.spv", "--"])
        .arg(std::env::current_exe()?)
        .current_dir(folder);
    reducer
        .env("REDUCE_SIGNATURE", &failure.signature)
        .env("REDUCE_SUBJECT", failure.subject)
        .env("REDUCE_LOG", &log);
    let start = now()?;
    let status = reducer
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?;
    if !status.success() {
        println!("  {reducer:?} ended with {status}; its best so far counts");
    }
    let entry = |line: &str| {
        let (time, size) = line.split_once(' ')?;
        Some((
            Duration::from_micros(time.parse().ok()?).saturating_sub(start),
            size.parse().ok(),
        ))
    };
    Ok(Log(fs::read_to_string(log)?
        .lines()
        .filter_map(entry)
        .collect()))
}

fn compare() -> Result<()> {
    let (failures, folder) = (failures()?, tempfile::tempdir()?);
    let (mut size_logs, mut times) = (0.0, [0.0; 2]);
    let (mut larger, mut slower) = (0, 0);
    println!(
        "input | spirv-reduce: size, seconds, tests | spvtrip: size, and seconds and tests to the other's size"
    );
    for failure in &failures {
        let mut theirs = Command::new("timeout");
        theirs.args([TIME_LIMIT, "spirv-reduce", "--step-limit=1000000"]);
        let mut ours = Command::new(env!("CARGO_BIN_EXE_spvtrip"));
        ours.arg("reduce");
        let (theirs, ours) = (
            reduce(theirs, failure, folder.path())?,
            reduce(ours, failure, folder.path())?,
        );

        let (their_time, their_tests) = theirs
            .effort(theirs.size())
            .context("spirv-reduce did not start")?;
        let (our_time, our_tests) = ours.effort(theirs.size()).unwrap_or((f64::INFINITY, 0));
        println!("{}\n  from {}", failure.signature, failure.origin);
        println!(
            "  {:3} | {:3} {their_time:6.1} {their_tests:5} | {:3} {our_time:5.1} {our_tests:4} ({} tests in all)",
            instruction_count(&failure.words),
            theirs.size(),
            ours.size(),
            ours.0.len(),
        );
        size_logs += (ours.size() as f64 / theirs.size() as f64).ln();
        if our_time.is_finite() {
            times = [times[0] + their_time, times[1] + our_time];
            slower += usize::from(our_time > their_time);
        }
        larger += usize::from(ours.size() > theirs.size());
    }
    let bugs = failures
        .iter()
        .map(|failure| &failure.signature)
        .collect::<std::collections::BTreeSet<_>>()
        .len();
    let ratio = (size_logs / failures.len() as f64).exp();
    println!("{} failures, {bugs} signatures", failures.len());
    println!("size: {ratio:.2} of spirv-reduce's in the geometric mean, and larger on {larger}");
    println!(
        "time to spirv-reduce's size, where it is reached: {:.0} s against its {:.0} s, and slower on {slower}",
        times[1], times[0]
    );
    ensure!(failures.len() == FAILURES, "the subjects failed too seldom");
    Ok(())
}
