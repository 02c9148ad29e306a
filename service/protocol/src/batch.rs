//! The batches in which a worker reports its work, and what it learns in return.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use spvtrip_verdict::VerdictKind;
use utoipa::ToSchema;

use crate::{Bug, Build, Finding, fitting_name};

/// One worker process. It chooses its own id, so that it can start without a service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    /// Random, and never used by another process.
    pub id: String,
    /// Workers that give the same name make up one run, until the name is used again later.
    pub run: String,
    /// The machine's name.
    pub host: String,
    /// Its number among the run's workers.
    pub shard: u32,
    /// How many inputs it tries at once.
    pub jobs: u32,
    /// The seed that it started from.
    pub seed: u64,
    /// When it started.
    #[schema(value_type = String, format = DateTime)]
    pub started: Timestamp,
    /// How many seconds it is meant to fuzz, unless it goes on until it is stopped.
    #[serde(default)]
    pub seconds: Option<u32>,
}

/// What a worker did since its last batch. A batch stands alone, and is counted once however often
/// and in whatever order it arrives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Batch {
    /// Who did the work.
    pub worker: Worker,
    /// 0 for the worker's first batch, then 1, and so on.
    pub sequence: u32,
    /// When the batch was made.
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// The work, by subject.
    #[serde(default)]
    pub tallies: Vec<Tally>,
    /// Set in the worker's last batch.
    #[serde(default)]
    pub ending: Option<Ending>,
}

impl Batch {
    /// Cuts what the service would refuse, as release 0.1.0 did not before it wrote a bundle.
    pub fn fit(&mut self) {
        self.worker.run = fitting_name(&self.worker.run);
        self.worker.host = fitting_name(&self.worker.host);
        for tally in &mut self.tallies {
            tally.build.subject = fitting_name(&tally.build.subject);
            tally.findings.iter_mut().for_each(|it| it.outcome.fit());
        }
    }
}

/// Whether a worker that ended after `lasted` was stopped well before its time.
pub fn is_cut_short(lasted: Duration, planned: Duration) -> bool {
    lasted < planned - planned / 10
}

/// How a worker ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Its time was up, or it was asked to stop.
    Finished,
    /// It could not go on, for this reason.
    Failed(String),
}

/// A batch's work on one subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    /// The subject and its build.
    pub build: Build,
    /// Executions since the last batch, findings included.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, u64>)]
    pub verdicts: BTreeMap<VerdictKind, u64>,
    /// Coverage so far: libFuzzer's edges, or the opcodes that the subject has accepted.
    #[serde(default)]
    pub coverage: Option<u32>,
    /// Findings with their inputs. Each counts as one.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Further findings, whose inputs the service has no use for.
    #[serde(default)]
    pub repeats: Vec<Repeat>,
    /// For each construct, in how many modules the subject accepted it, and how many that it refused
    /// or declined had it. A worker counts a sample, and stops with a construct that is accepted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub support: BTreeMap<String, Support>,
    /// What steering has learned about the build. It replaces what the service had.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    pub steering: Option<serde_json::Value>,
}

/// How a subject has answered modules with one construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Support {
    /// It read them, and wrote its output if it has one.
    pub accepted: u32,
    /// It refused or declined them.
    pub refused: u32,
}

impl Support {
    /// A subject has shown that it works once it has accepted one construct this often.
    pub const ENOUGH: u32 = 20;
    /// A construct counts as lacking once it has been in this many refused modules and in no accepted one.
    pub const REFUSALS: u32 = 3;
}

/// Findings that are only counted. Their signature is [`Known`], or came with a finding in this
/// batch or another one of the same worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Repeat {
    /// As in [`Outcome`](super::Outcome).
    pub signature: String,
    /// How many there were.
    pub count: u32,
    /// The trigger of the known bug that they are most like, where several may have the signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Vec<String>>,
    /// Taking the trigger out stopped each of the failures, so they are that bug.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cured: bool,
}

/// The answer to a batch, which is on disk by now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// The batch had been counted before.
    pub duplicate: bool,
    /// The bugs that the batch opened or reopened.
    pub news: Vec<Sighting>,
}

/// A bug that a run has hit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sighting {
    /// The bug as it is now.
    pub bug: Bug,
    /// How often the run hit it.
    pub count: i64,
    /// The run opened or reopened it.
    pub new: bool,
}

/// What a run has found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sightings {
    /// Its bugs, ignored ones included, by number.
    pub bugs: Vec<Sighting>,
    /// Tasks for those bugs that wait or are being done.
    pub unfinished_tasks: i64,
    /// Tasks that may yet open or reopen a bug for the worker that asks: its findings that are
    /// unlike the known bugs and wait to be placed, replays on its builds, and its run's refusals that
    /// may be gaps.
    pub undecided: i64,
    /// The bugs of the worker's subjects that replays have closed since it started.
    #[serde(default)]
    pub closed: Vec<Bug>,
}

/// What the service knows of a signature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Known {
    /// The subject.
    pub subject: String,
    /// As in [`Outcome`](super::Outcome).
    pub signature: String,
    /// The features left in the reduced module. A provisional signature has one entry for each of
    /// its triggers.
    pub trigger: Vec<String>,
    /// Its bug is not closed, and has a trigger or a cure by which to tell whether a finding is that
    /// bug. A finding that is need only be counted.
    pub suspect: bool,
    /// The service has a use for inputs of any size: the signature is provisional, has few samples,
    /// or belongs to a closed bug. A few in each batch are enough.
    pub wants_inputs: bool,
    /// The smallest finding's input, in bytes. A smaller one is always worth sending.
    pub smallest: u64,
}

/// Signatures, in the order in which they last changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KnownPage {
    /// The signatures.
    pub signatures: Vec<Known>,
    /// The `since` of the next call.
    pub cursor: i64,
    /// Another page is ready now.
    pub more: bool,
}
