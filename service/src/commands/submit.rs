//! `spvtrip submit`.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use spvtrip_oracle::{Language, VerdictKind};
use spvtrip_protocol::{
    Artifact, ArtifactStatus, Blob, PendingResult, Progress, Service, ServiceError,
};
use spvtrip_worker::backoff::retry;
use spvtrip_worker::child::Child;
use spvtrip_worker::client::Client;
use spvtrip_worker::delivery::deliver;
use spvtrip_worker::libfuzzer::{is_artifact, is_foreign, read_artifact};
use spvtrip_worker::stop::Stop;
use spvtrip_worker::{modules, spool};

use crate::options::{TokenOption, duration};
use crate::rule_options::RuleOptions;
use crate::terminal::{self, printable};
use crate::{Answer, Global};

/// How long each request is repeated while the service is away or busy.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(200);

/// Upload cargo-fuzz artifacts, modules, source files or a worker's bundle
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip submit fuzz/artifacts --server http://127.0.0.1:7878")]
pub(crate) struct Args {
    /// Files, and folders that stand for the artifacts, modules and batches under them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The service's address
    #[arg(long, value_name = "URL", env = "SPVTRIP_SERVER")]
    server: String,
    #[command(flatten)]
    token: TokenOption,
    /// The fuzz target that left the artifacts [default: the name of each one's folder]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The subject to give modules to [default: all that the service has]
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// How long to wait for the next verdict; the service goes on without a listener
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = duration)]
    wait: Duration,
    #[command(flatten)]
    rules: RuleOptions,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let client = args.token.client(&args.server, &Stop::default())?;
    let mut child = global.child()?;
    let wanted = |file: &Path| {
        spool::is_batch(file)
            || is_artifact(file)
            || args.subject.is_some() && args.target.is_none() && Language::of(file).is_some()
            || modules::is_module(file) && !is_beside_artifact(file)
    };
    let mut answer = Answer::Yes;
    let (mut batches, mut duplicates, mut queued) = (0, 0, Vec::new());
    for file in modules::list_where(&args.paths, wanted, "no artifacts, modules or batches") {
        let mut upload = |file: &Path| -> Result<()> {
            if spool::is_batch(file) {
                let batch = spool::read(file)?.context("there is no such file")?;
                duplicates += usize::from(retry(PATIENCE, || deliver(&client, &batch))?.duplicate);
                batches += 1;
            } else if !(is_beside_artifact(file) && args.paths.contains(&file.with_extension(""))) {
                let artifact = args.artifact(file, &mut child)?;
                let status = retry(PATIENCE, || client.submit(&artifact)).map_err(|error| match error {
    ServiceError::Refused(cause) if artifact.foreign => anyhow!("it does not look like an artifact of spvtrip's own fuzz target; if it is one, say so with --target. {cause}"),
    error => error.into(),
})?;
                queued.push((file.to_owned(), status));
            }
            Ok(())
        };
        match file.and_then(|file| upload(&file).with_context(|| file.display().to_string())) {
            Ok(()) => {}
            // No other file would fare better.
            Err(error) if is_hopeless(&error) => return Err(error),
            Err(error) => {
                terminal::error(&error);
                answer = Answer::Incomplete;
            }
        }
    }
    if batches > 0 {
        writeln!(
            io::stdout(),
            "uploaded {batches} batches, of which the service had {duplicates} already"
        )?;
    }
    let mut last_news = Instant::now();
    for (file, status) in queued {
        let status = await_replay(&client, status, &mut last_news, args.wait)?;
        if status
            .pending
            .iter()
            .any(|pending| is_stuck(&status, pending))
            || status.progress == Progress::Cancelled
            || is_unread(&status)
        {
            answer = Answer::Incomplete;
        }
        print_status(&file, &status)?;
    }
    Ok(answer)
}

impl Args {
    fn artifact(&self, file: &Path, child: &mut Child) -> Result<Artifact> {
        if is_artifact(file) || self.target.is_some() && !modules::has_module_name(file) {
            let folder = path::absolute(file)?.parent().map(modules::file_name);
            let target = self.target.clone().or(folder.filter(|it| !it.is_empty()));
            let target = target.context("name its fuzz target with --target")?;
            let foreign = self.target.is_none() && is_foreign(file, &target);
            return Ok(Artifact {
                foreign,
                ..read_artifact(file, &target)?
            });
        }
        // A file that is no module is refused here, where its sender sees why.
        let (bytes, rules) = (
            modules::read_bytes(file)?,
            modules::rules_of(file, &self.rules.rules())?,
        );
        modules::input(file, bytes.clone(), &rules, child)?;
        Ok(Artifact {
            name: modules::file_name(file),
            bytes: Blob(bytes),
            subject: self.subject.clone(),
            rules,
            ..Artifact::default()
        })
    }
}

fn is_hopeless(error: &anyhow::Error) -> bool {
    use ServiceError::{Unauthorized, Unavailable};
    matches!(
        error.downcast_ref(),
        Some(Unavailable { .. } | Unauthorized(_))
    )
}

/// Whether it is a source file that no subject could read, which is its sender's to mend.
fn is_unread(status: &ArtifactStatus) -> bool {
    let verdicts = || status.results.iter().map(|it| it.verdict);
    let is_source = status.target.is_none() && Language::of(&status.name).is_some();
    is_source
        && verdicts().any(|it| it == VerdictKind::Unjudged)
        && verdicts().all(|it| matches!(it, VerdictKind::Unjudged | VerdictKind::Unsupported))
}

/// Whether a file goes to the service as part of an artifact.
fn is_beside_artifact(file: &Path) -> bool {
    let artifact = file.with_extension("");
    artifact != file && is_artifact(&artifact) && artifact.exists()
}

/// Whether a verdict will not come without a person's help. A broken subject that was asked for by
/// name may be under repair, and is waited for.
fn is_stuck(status: &ArtifactStatus, pending: &PendingResult) -> bool {
    let is_one_of_many = status.pending.len() + status.results.len() > 1;
    pending.error.is_some()
        || pending.progress == Progress::Parked
        || pending.broken && is_one_of_many
}

fn await_replay(
    client: &Client,
    mut status: ArtifactStatus,
    last_news: &mut Instant,
    wait: Duration,
) -> Result<ArtifactStatus> {
    while !wait.is_zero() {
        let known = status.results.len();
        status = retry(PATIENCE, || client.artifact(status.id))?;
        let is_settled = status
            .pending
            .iter()
            .all(|pending| is_stuck(&status, pending));
        if is_settled || status.results.len() > known {
            *last_news = Instant::now();
        }
        if is_settled || last_news.elapsed() > wait {
            break;
        }
        std::thread::sleep(POLL);
    }
    Ok(status)
}

fn print_status(file: &Path, status: &ArtifactStatus) -> io::Result<()> {
    let (file, out) = (printable(file.display()), &mut io::stdout());
    for result in &status.results {
        let bug = result
            .bug
            .map(|bug| format!(" (bug {bug})"))
            .unwrap_or_default();
        let (subject, summary) = (printable(&result.subject), printable(&result.summary));
        writeln!(
            out,
            "{file}: {subject}: {}{bug}: {summary}",
            terminal::verdict(result.verdict)
        )?;
    }
    for pending in &status.pending {
        let needs = pending.needs.as_deref().unwrap_or("a subject");
        let state = match (&pending.error, &pending.waits_for) {
            (Some(error), _) => format!("uploaded, but its replay by {needs} failed: {error}"),
            (None, Some(what)) => format!("uploaded; waits to be replayed, for {what}"),
            (None, None) => format!("uploaded; is being replayed by {needs}"),
        };
        writeln!(out, "{file}: {}", printable(state))?;
    }
    if status.progress == Progress::Cancelled {
        writeln!(out, "{file}: its replay was cancelled")?;
    }
    Ok(())
}
