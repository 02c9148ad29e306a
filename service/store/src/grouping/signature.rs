//! A signature as it is stored. A bug is a set of these, and they own the findings.

use std::fmt;

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{
    BugId, FindingId, Flaky, SignatureId, cure_of_trigger, fitting_title, split_trigger,
};

use super::life::ReopenedBy;
use super::order::StoredBuild;

#[derive(Clone, Deserialize)]
pub(crate) struct Signature {
    pub id: SignatureId,
    pub subject: String,
    pub text: String,
    pub variant: Variant,
    /// The text says too little to tell bugs apart.
    pub provisional: bool,
    pub bug: Option<BugId>,
    pub original: Option<FindingId>,
    pub reduced: Option<FindingId>,
    /// The original no longer shows the bug, so the next finding replaces it.
    pub outdated: bool,
    /// How many findings are kept, and the size of the smallest.
    pub samples: usize,
    pub smallest: Option<usize>,
    pub flaky: Option<Flaky>,
    /// The trigger, once shrinking has ended.
    pub features: Option<Vec<String>>,

    /// Set while its bug is closed.
    pub reopened_by: Option<ReopenedBy>,
}

impl Signature {
    /// The cure by which its own findings can be told from others with its text.
    pub(crate) fn cure(&self) -> Option<&str> {
        cure_of_trigger(self.features.as_deref()?)
    }

    /// Whether its bug was closed by this build or an older one.
    pub(crate) fn is_gone_from(&self, build: &StoredBuild) -> bool {
        self.reopened_by
            .is_some_and(|it| it.include(build.version_order))
    }
}

/// What names a signature among its subject's, and whether its text is provisional.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Key<'a> {
    pub text: &'a str,
    pub variant: Variant,
    pub provisional: bool,
}

impl<'a> Key<'a> {
    pub(crate) fn new(text: &'a str, variant: Variant, provisional: bool) -> Self {
        Self {
            text,
            variant,
            provisional,
        }
    }
}

/// Tells apart the bugs behind one text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Variant {
    /// Findings arrive here. If the text is provisional, this variant has no bug, and holds the
    /// findings that are not placed.
    Plain,
    /// The first bug behind a provisional text, until its trigger is known.
    Unreduced,
    /// The provisional findings that reduce to these features, which are sorted.
    Trigger(Vec<String>),
    /// The findings that the plain variant's cure does not cure, and this one does, if any.
    Cured(Option<String>),
    /// Its bug was closed, and another bug with the same trigger came later.
    Earlier(SignatureId),
    /// A person split this finding off.
    SplitOff(FindingId),
    /// It got its text when it was recomputed, as part of this bug. If another signature had that
    /// text and variant already, its own id keeps the two apart.
    Recomputed(BugId, Option<SignatureId>),
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain => Ok(()),
            Self::Unreduced => write!(f, "not reduced yet"),
            Self::Trigger(features) if features.is_empty() => write!(f, "with no optional feature"),
            Self::Trigger(features) => write!(f, "with {}", features.join(", ")),
            Self::Cured(Some(cure)) => write!(f, "with another cause: {cure}"),
            Self::Cured(None) => write!(f, "with another cause"),
            Self::Earlier(id) => write!(f, "signature {id}, before a later bug with its trigger"),
            Self::SplitOff(finding) => write!(f, "split off as finding {finding}"),
            Self::Recomputed(bug, None) => write!(f, "as #{bug}"),
            Self::Recomputed(bug, Some(id)) => write!(f, "as #{bug}, signature {id}"),
        }
    }
}

/// The title of a bug that has no diagnosis. Those behind a provisional signature have much the same
/// summary, and differ in their culprits and triggers.
pub(crate) fn title(culprit: Option<&str>, summary: String, trigger: &[String]) -> String {
    let cause = match &split_trigger(trigger).1[..] {
        [] => summary,
        [one, two, three, _, ..] => format!("with {one}, {two}, {three} and more: {summary}"),
        features => format!("with {}: {summary}", features.join(", ")),
    };
    fitting_title(&culprit.map(|it| format!("{it}: {cause}")).unwrap_or(cause))
}
