//! Where a signature belongs once shrinking, or a new version of spvtrip, has derived it again. So
//! two bugs behind one signal come apart, and one bug with two signatures comes together.

use spvtrip_protocol::{BugId, SignatureId, cure_of_trigger};

use super::signature::{Key, Signature, Variant};

/// Behind a provisional text, equal triggers mean one bug. Any other text is one bug, but for findings
/// that have been shown to have `another_cause`: those go by their cure.
pub(crate) fn key_of_reduced<'a>(
    text: &'a str,
    provisional: bool,
    trigger: &[String],
    another_cause: bool,
) -> Key<'a> {
    let variant = match (provisional, another_cause) {
        (true, _) => Variant::Trigger(trigger.into()),
        (false, true) => Variant::Cured(cure_of_trigger(trigger).map(str::to_owned)),
        (false, false) => Variant::Plain,
    };
    Key::new(text, variant, provisional)
}

/// The signature that a bug's reduced input belongs to.
#[derive(Debug, PartialEq)]
pub(crate) enum Home {
    /// The one that was shrunk.
    Same,
    /// The one that was shrunk, which takes the new key.
    Renamed,
    /// One of this bug's, which is therefore the same bug.
    InBug(SignatureId, BugId),
    /// One that has no bug yet, and joins that of the one that was shrunk.
    Added,
}

/// `holder` is the signature that has the reduced input's key already.
pub(crate) fn home(shrunk: &Signature, key: &Key<'_>, holder: Option<&Signature>) -> Home {
    let same_text = key.text == shrunk.text;
    let goes_by_trigger = key.provisional
        && shrunk.provisional
        && !matches!(shrunk.variant, Variant::SplitOff(_) | Variant::Earlier(_));
    match holder.map(|holder| (holder.id, holder.bug)) {
        _ if same_text && !goes_by_trigger => Home::Same,
        None if same_text => Home::Renamed,
        Some((id, Some(bug))) => Home::InBug(id, bug),
        _ => Home::Added,
    }
}

/// The key of a signature whose text has changed. What a person split off stays apart, and so do
/// the bugs behind a provisional text.
pub(crate) fn recomputed_key<'a>(
    old: &Signature,
    bug: BugId,
    text: &'a str,
    provisional: bool,
) -> Key<'a> {
    let variant = match (&old.variant, provisional) {
        (Variant::Plain, true) => Variant::Recomputed(bug, None),
        (Variant::SplitOff(_) | Variant::Cured(_), _) | (_, true) => old.variant.clone(),
        (_, false) => Variant::Plain,
    };
    Key::new(text, variant, provisional)
}

/// Whether undoing a merge can give these signatures back: the bug that took them must still have
/// one of them, and one other.
pub(crate) fn can_give_back(moved: &[SignatureId], held: &[SignatureId]) -> bool {
    let returning = held.iter().filter(|id| moved.contains(id)).count();
    (1..held.len()).contains(&returning)
}
