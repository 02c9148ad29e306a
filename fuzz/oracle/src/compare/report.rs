//! Differences, and the few forms of sentence in which they are told.

use std::fmt::{self, Display};

use rustc_hash::FxHashSet;

/// One thing that the output lost or altered. `Display` gives the sentence, marked if it is minor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Difference {
    /// Such as "member 0 of the buffer at set 0, binding 1 lost Coherent". Ids are the input's.
    pub sentence: String,
    /// The kind of difference, free of ids, names and numbers, such as "member lost Coherent".
    pub key: String,
    /// Whether only a hint was lost, so that the module still means the same.
    pub minor: bool,
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.sentence,
            if self.minor { " (minor)" } else { "" }
        )
    }
}

/// What a sentence is about.
#[derive(Clone, Debug)]
pub(super) struct Topic {
    /// What sort of thing it is, for the key.
    pub(super) noun: &'static str,
    /// Which one it is, for the sentence.
    pub(super) phrase: String,
}

impl Topic {
    pub(super) fn new(noun: &'static str, phrase: impl Into<String>) -> Self {
        Self {
            noun,
            phrase: phrase.into(),
        }
    }
}

#[derive(Default)]
pub(super) struct Report(Vec<Difference>);

impl Report {
    pub(super) fn add(&mut self, key: impl Into<String>, sentence: String) -> &mut Difference {
        self.0.push_mut(Difference {
            sentence,
            key: key.into(),
            minor: false,
        })
    }

    /// `place` lost the property `name`, which with its parameters reads `full`.
    pub(super) fn lost(
        &mut self,
        place: &Topic,
        name: impl Display,
        full: impl Display,
    ) -> &mut Difference {
        self.add(
            format!("{} lost {name}", place.noun),
            format!("{} lost {full}", place.phrase),
        )
    }

    pub(super) fn gained(&mut self, place: &Topic, name: impl Display, full: impl Display) {
        self.add(
            format!("{} gained {name}", place.noun),
            format!("{} gained {full}", place.phrase),
        );
    }

    /// Reports the property `name` of `place`, if it differs.
    pub(super) fn compare<T: Display + PartialEq>(
        &mut self,
        place: &Topic,
        name: impl Display,
        before: T,
        after: T,
    ) {
        if before != after {
            let sentence = format!(
                "the {name} of {} changed from {before} to {after}",
                place.phrase
            );
            self.add(format!("{} changed {name}", place.noun), sentence);
        }
    }

    pub(super) fn missing(&mut self, place: &Topic) -> &mut Difference {
        self.add(
            format!("{} is gone", place.noun),
            format!("{} is gone", place.phrase),
        )
    }

    pub(super) fn extra(&mut self, place: &Topic) {
        self.add(
            format!("{} is new", place.noun),
            format!("{} is new", place.phrase),
        );
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(super) fn finish(mut self) -> Vec<Difference> {
        let mut said = FxHashSet::default();
        self.0
            .retain(|difference| said.insert(difference.sentence.clone()));
        self.0.sort_by_key(|difference| difference.minor);
        self.0
    }
}
