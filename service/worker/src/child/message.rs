//! What parent and child say to each other.
//!
//! A request goes over a socket. The child appends [`Event`]s to a journal file, and sends one byte
//! when it is done. So the parent sleeps through a request of hundreds of modules, and still knows
//! how far the child got if it dies.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_oracle::{
    Case, Settings, Source, Stage, StatedRules, Subject, TargetEnv, Verdict, VerdictKind,
    needs_base,
};
use spvtrip_smith::{Features, Terms};

use crate::recipe::{Made, Recipe};

/// The journal's name in the child's scratch folder.
pub(super) const JOURNAL: &str = "journal";

/// The byte that says that a request is done.
pub(super) const DONE: u8 = 0;
/// The byte after which the child says why it cannot go on, such as a full disk. That is no death.
pub(super) const GIVING_UP: u8 = 1;

/// The first message: what a child needs to find subjects and judge as its parent would.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setup {
    pub config: Option<PathBuf>,
    pub settings: Settings,
}

/// The faster ways to judge, whose findings must be confirmed without them. See [`Settings`].
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Shortcuts {
    pub screen: bool,
    pub fork_server: bool,
    pub last_step: Option<u8>,
}

impl Shortcuts {
    pub(super) fn settings(self, usual: &Settings, timeout: Duration) -> Settings {
        let mut settings = usual.clone();
        (settings.screen, settings.fork_server) = (self.screen, self.fork_server);
        (settings.last_step, settings.timeout) = (self.last_step, Some(timeout));
        settings
    }
}

/// A subject goes by its name.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Assemble(Vec<u8>, Option<TargetEnv>),
    Validate(Case),
    Settle(StatedRules, Vec<u32>),
    TryOut(String),
    Supported(String),
    Starts(String),
    ListPasses(String),
    Judge {
        subject: String,
        case: Case,
        timeout: Duration,
        shortcuts: Shortcuts,
    },
    JudgeSource {
        subject: String,
        source: Source,
        timeout: Duration,
        shortcuts: Shortcuts,
    },
    Fuzz(String, Vec<Recipe>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Event<T> {
    Entered(Stage),
    Answered(T),
}

/// One module's trip through a subject.
#[derive(Serialize, Deserialize)]
pub struct Execution {
    pub verdict: Verdict,
    /// The generator's features that the module uses.
    pub features: Features,
    /// The opcodes and enumerants that it could have gone without.
    pub chosen: Terms,
    /// The forms of LLVM IR that it was written in.
    pub forms: Vec<String>,
    /// The module, if the verdict is a finding or depended on a base.
    pub case: Option<Case>,
    /// Opcodes of a module that passed, unless this child has named them for the subject before.
    pub new_opcodes: Vec<u16>,
    /// Those of its constructs that the subject may lack, if it is among the sample.
    pub constructs: Vec<String>,
    /// Whether the last pass changed the module, if the recipe asks and the module passed.
    pub last_pass_worked: Option<bool>,
}

impl Execution {
    pub(super) fn new(subject: &Subject, made: Made, verdict: Verdict) -> Self {
        let forms = made.case.forms().to_vec();
        let case = (verdict.is_finding() || needs_base(subject, &verdict)).then_some(made.case);
        Self {
            verdict,
            features: made.features,
            chosen: made.chosen,
            forms,
            case,
            new_opcodes: Vec::new(),
            constructs: Vec::new(),
            last_pass_worked: None,
        }
    }

    /// The child died before there was a module, which is no fault of the subject's.
    pub(super) fn unmade(subject: &Subject, cause: String) -> Self {
        let verdict = Verdict::from_log(subject.name(), VerdictKind::Unjudged, "input", cause);
        Self {
            verdict,
            features: Features::NONE,
            chosen: Terms::NONE,
            forms: Vec::new(),
            case: None,
            new_opcodes: Vec::new(),
            constructs: Vec::new(),
            last_pass_worked: None,
        }
    }
}
