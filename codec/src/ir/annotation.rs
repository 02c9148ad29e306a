//! Names and decorations, and what they are attached to.

use std::fmt;

use super::{Operand, Operands};
use crate::Id;
use crate::spec::Decoration;

/// What a name or a decoration is attached to: an id, or one member of a struct type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The id, which for a member is the struct type's.
    pub id: Id,
    /// The member's index. `Some(0)` is the first member, and `None` the whole.
    pub member: Option<u32>,
}

impl Target {
    /// Member `index` of the struct type `id`.
    pub fn member(id: Id, index: u32) -> Self {
        Self {
            id,
            member: Some(index),
        }
    }
}

impl From<Id> for Target {
    fn from(id: Id) -> Self {
        Self { id, member: None }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.member {
            Some(member) => write!(f, "member {member} of {}", self.id),
            None => self.id.fmt(f),
        }
    }
}

/// Which family of opcodes writes a decoration. The operands do not always tell: a string may be
/// written with `OpDecorate`, which unlike `OpDecorateString` needs no version or extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AnnotationForm {
    /// `OpDecorate` or `OpMemberDecorate`.
    Plain,
    /// `OpDecorateId` or `OpMemberDecorateIdEXT`.
    Id,
    /// `OpDecorateString` or `OpMemberDecorateString`.
    String,
}

/// A decoration with its parameters. `Display` prints them as assembly does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Annotation {
    /// Which decoration.
    pub decoration: Decoration,
    /// Its parameters.
    pub operands: Operands,
    /// How it is written.
    pub form: AnnotationForm,
}

impl Annotation {
    /// A decoration in the id form if a parameter is an id, and else in the plain one.
    pub fn new(decoration: Decoration, operands: impl IntoIterator<Item: Into<Operand>>) -> Self {
        let operands: Operands = operands.into_iter().map(Into::into).collect();
        let form = match operands.iter().any(|operand| operand.id().is_some()) {
            true => AnnotationForm::Id,
            false => AnnotationForm::Plain,
        };
        Self {
            decoration,
            operands,
            form,
        }
    }
}

impl From<Decoration> for Annotation {
    fn from(decoration: Decoration) -> Self {
        Self::new(decoration, Operands::new())
    }
}

/// Values attached to targets, in no order of their own: they are kept sorted, repeats included.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ByTarget<T>(Vec<(Target, T)>);

impl<T: Ord> ByTarget<T> {
    /// Attaches `value` to `target`. To attach very many out of order, collect them instead.
    pub fn add(&mut self, target: impl Into<Target>, value: impl Into<T>) {
        let entry = (target.into(), value.into());
        let position = self.0.partition_point(|other| *other <= entry);
        self.0.insert(position, entry);
    }

    /// What is attached to exactly `target`. An id does not stand for its members.
    pub fn of<A: Into<Target>>(&self, target: A) -> impl Iterator<Item = &T> + use<'_, T, A> {
        let target = target.into();
        let start = self.0.partition_point(|(other, _)| *other < target);
        let rest = self.0[start..].iter();
        rest.map_while(move |(other, value)| (*other == target).then_some(value))
    }

    /// What is attached to `id`, and then to each of its members.
    pub fn within(&self, id: Id) -> &[(Target, T)] {
        let rest = &self.0[self.0.partition_point(|(other, _)| other.id < id)..];
        &rest[..rest.partition_point(|(other, _)| other.id == id)]
    }

    /// Everything, sorted by target.
    pub fn entries(&self) -> &[(Target, T)] {
        &self.0
    }

    /// Removes the entries for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(Target, &T) -> bool) {
        self.0.retain(|(target, value)| keep(*target, value));
    }

    /// Changes the entries in any way, and sorts them again.
    pub fn edit<R>(&mut self, change: impl FnOnce(&mut Vec<(Target, T)>) -> R) -> R {
        let result = change(&mut self.0);
        sort(&mut self.0);
        result
    }
}

impl ByTarget<Annotation> {
    /// The first `decoration` of `target`.
    pub fn find(&self, target: impl Into<Target>, decoration: Decoration) -> Option<&Annotation> {
        let key = (target.into(), decoration);
        let key_of = |(target, annotation): &(Target, Annotation)| (*target, annotation.decoration);
        let entry = self
            .0
            .get(self.0.partition_point(|entry| key_of(entry) < key))?;
        (key_of(entry) == key).then_some(&entry.1)
    }

    /// Whether `target` has `decoration`.
    pub fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        self.find(target, decoration).is_some()
    }

    /// The first parameter of the `decoration` of `target`, such as its offset or its binding.
    pub fn word(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        Some(self.find(target, decoration)?.operands.first()?.word())
    }
}

/// Sorts as `Ord` does. Most comparisons are settled by one number, which takes fewer branches.
fn sort<T: Ord>(entries: &mut [(Target, T)]) {
    let number = |Target { id, member }: Target| {
        u64::from(id.get()) << 32 | u64::from(member.map_or(0, |member| member.saturating_add(1)))
    };
    entries.sort_unstable_by(|a, b| number(a.0).cmp(&number(b.0)).then_with(|| a.cmp(b)));
}

impl<T> Default for ByTarget<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Ord> From<Vec<(Target, T)>> for ByTarget<T> {
    fn from(mut entries: Vec<(Target, T)>) -> Self {
        sort(&mut entries);
        Self(entries)
    }
}

impl<T: Ord> FromIterator<(Target, T)> for ByTarget<T> {
    fn from_iter<I: IntoIterator<Item = (Target, T)>>(entries: I) -> Self {
        Vec::from_iter(entries).into()
    }
}
