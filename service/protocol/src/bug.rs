//! A bug in short, as workers and lists see it.

use serde::{Deserialize, Serialize};
use spvtrip_verdict::VerdictKind;
use utoipa::ToSchema;

use crate::{BugId, Time};

/// A bug, as lists show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bug {
    /// Its number, which never changes.
    pub id: BugId,
    /// The subject that has it.
    pub subject: String,
    /// How the subject fails.
    #[schema(value_type = String)]
    pub verdict: VerdictKind,
    /// What goes wrong with which construct, in at most 120 characters.
    pub title: String,
    /// The guilty pass or step, once shrinking has found it.
    #[serde(default)]
    pub culprit: Option<String>,
    /// It is no bug, but a clean refusal of something that the subject never accepts.
    #[serde(default)]
    pub gap: bool,
    /// What it needs that no compiler writes.
    #[serde(default)]
    pub oddity: Option<String>,
    /// Where it is in its life.
    pub state: State,
    /// Its findings, all of them.
    pub count: i64,
    /// The size of the reduced module, once there is one.
    pub instructions: Option<i64>,
    /// Only a hint is lost.
    pub minor: bool,
    /// The upstream report.
    pub link: Option<String>,
    /// Set if the reduced input does not fail every time.
    pub flaky: Option<Flaky>,
    /// The time of its first finding.
    pub first_seen: Time,
    /// The time of its latest finding.
    pub last_seen: Time,
}

/// An input failed in `failures` of `runs` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Flaky {
    /// How often it failed.
    pub failures: u32,
    /// How often it was run.
    pub runs: u32,
}

/// Where a bug is in its life.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    /// Nobody has dealt with it.
    Open,
    /// It is in the subject's own tracker.
    Reported,
    /// Somebody decided that it does not matter.
    Ignored,
    /// A newer build passes.
    Fixed,
    /// A newer build says that it does not support the module.
    Declined,
    /// It was fixed or declined, and is back.
    Regressed,
}

impl State {
    /// Whether the bug is still there, and somebody cares.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Open | Self::Reported | Self::Regressed)
    }
}
