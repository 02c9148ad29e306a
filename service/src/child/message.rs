//! What parent and child say to each other.
//!
//! A request goes over a socket. The child appends [`Event`]s to a journal file, and sends one byte
//! when it is done. So the parent sleeps through a request of hundreds of modules, and still knows
//! how far the child got if it dies.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_oracle::{Case, Settings, Stage, Subject, TargetEnv, Verdict, VerdictKind};

/// The journal's name in the child's scratch folder.
pub(super) const JOURNAL: &str = "journal";

/// The first message: what a child needs to find subjects and judge as its parent would.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub config: Option<PathBuf>,
    pub settings: Settings,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Assemble {
        text: Vec<u8>,
        env: Option<TargetEnv>,
    },
    Validate(Case),
    Probe(String),
    Judge {
        subject: String,
        case: Case,
        timeout: Duration,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Event<T> {
    Entered(Stage),
    Answered(T),
}
