//! Compares everything that entry points and exports reach, by walking both modules in step.
//!
//! Where an instruction of the input uses an id, the same operand in the output says which id must
//! be its counterpart, and that pair is compared in its turn. Types and constants may pair many to
//! many, since merging equal ones is harmless; variables and functions pair one to one.

mod decorations;
mod function;
mod normal_form;
mod operands;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{Decoration, Op, StorageClass};
use spvtrip_codec::{EntryPoint, Id, Operand, Target, Type};

use super::entry_points::{self, pair_by_key};
use super::index::Index;
use super::report::{Report, Topic};

pub(super) fn compare(a: &Index<'_>, b: &Index<'_>, report: &mut Report) {
    let module = Topic::new("module", "the module");
    report.compare(
        &module,
        "addressing model",
        a.module.addressing,
        b.module.addressing,
    );
    report.compare(
        &module,
        "memory model",
        a.module.memory_model,
        b.module.memory_model,
    );
    let entries = entry_points::pair(a, b, report);
    let mut roots = entry_points::pair_exports(a, b, report);
    for &(before, after) in &entries {
        entry_points::compare_modes((a, before), (b, after), |_| false, report);
        roots.push((before.function, after.function));
        roots.extend(computed_settings(a, before).zip(computed_settings(b, after)));
    }

    let mut matcher = Matcher {
        a,
        b,
        report,
        queue: VecDeque::new(),
        queued: FxHashSet::default(),
        forward: FxHashMap::default(),
        backward: FxHashMap::default(),
        cut_short: false,
    };
    roots.into_iter().for_each(|(x, y)| matcher.pair(x, y));
    matcher.drain();
    // Where code could not be compared, the variables that it uses would all look unused.
    if !matcher.cut_short {
        entries
            .into_iter()
            .for_each(|(before, after)| matcher.unused_interface(before, after));
    }
}

/// The specialization-constant operations that an entry point's modes depend on, whose values the
/// comparison of modes cannot tell.
fn computed_settings(index: &Index<'_>, entry: &EntryPoint) -> impl Iterator<Item = Id> {
    let mut modes: Vec<_> = entry_points::modes(index, entry).collect();
    modes.sort_by_key(|mode| mode.mode);
    let size = entry_points::workgroup_size_constant(index, entry);
    let parts = size
        .and_then(|size| index.definition(size))
        .map(|size| &size.operands);
    let operands = modes
        .into_iter()
        .map(|mode| &mode.operands)
        .chain(parts)
        .flatten();
    operands
        .filter_map(|operand| operand.id())
        .chain(size)
        .filter(|&id| index.op(id) == Op::SpecConstantOp)
}

struct Matcher<'a, 'm> {
    a: &'a Index<'m>,
    b: &'a Index<'m>,
    report: &'a mut Report,
    queue: VecDeque<(Id, Id)>,
    queued: FxHashSet<(Id, Id)>,
    /// The counterparts of variables and functions, from the input and from the output.
    forward: FxHashMap<Id, Id>,
    backward: FxHashMap<Id, Id>,
    /// Whether some function's code differed too much to pair its operands.
    cut_short: bool,
}

impl Matcher<'_, '_> {
    /// Notes that the declaration `y` stands in the output where `x` stood in the input.
    fn pair(&mut self, x: Id, y: Id) {
        if self.queued.insert((x, y)) {
            self.queue.push_back((x, y));
        }
    }

    fn drain(&mut self) {
        while let Some((x, y)) = self.queue.pop_front() {
            self.declaration(x, y);
        }
    }

    fn declaration(&mut self, x: Id, y: Id) {
        let (a, b) = (self.a, self.b);
        let (Some(before), Some(after)) = (a.definition(x), b.definition(y)) else {
            self.report.add(
                "an id is undefined",
                format!("{x} or its counterpart {y} has no definition"),
            );
            return;
        };
        let has_identity = |op| matches!(op, Op::Function | Op::Variable | Op::UntypedVariableKHR);
        if has_identity(before.op) && before.op == after.op && !self.pair_one_to_one(x, y) {
            return;
        }
        if let (Some(before), Some(after)) = (a.function(x), b.function(y)) {
            self.function(before, after);
        } else if self.are_equal_integers(x, y) {
            // Tools write lengths, scopes and indices with the signedness that they prefer.
        } else if a.is_zero(x) && b.is_zero(y) {
            before
                .ty
                .into_iter()
                .zip(after.ty)
                .for_each(|(x, y)| self.pair(x, y));
        } else if let (
            Some(&Type::Array { element, length }),
            Some(&Type::Array {
                element: new_element,
                length: new_length,
            }),
        ) = (a.ty(x), b.ty(y))
            && let (Some(length), Some(new_length)) = (a.number(length), b.number(new_length))
        {
            self.report
                .compare(&a.place(x), "length", length, new_length);
            self.pair(element, new_element);
        } else if let Some(ids) = self.instruction(before.view(), after.view(), || a.place(x)) {
            ids.into_iter().for_each(|(x, y)| self.pair(x, y));
        } else {
            return;
        }
        self.decorations(x, y);
    }

    fn are_equal_integers(&self, x: Id, y: Id) -> bool {
        let integer = |index: &Index<'_>, id| match *index.type_of(id)? {
            Type::Int {
                width: width @ 1..=64,
                ..
            } => Some((width, index.number(id)? << (64 - width))),
            _ => None,
        };
        integer(self.a, x).is_some_and(|before| Some(before) == integer(self.b, y))
    }

    /// Makes `x` and `y` each other's only counterpart, or reports that one has another.
    fn pair_one_to_one(&mut self, x: Id, y: Id) -> bool {
        let place = || self.a.place(x);
        if let Some(&other) = self.backward.get(&y) {
            let (place, other) = (place(), self.a.place(other).phrase);
            self.report.add(
                format!("one {} stands for another", place.noun),
                format!("a use of {} became a use of {other}", place.phrase),
            );
        } else if *self.forward.entry(x).or_insert(y) != y {
            let place = place();
            self.report.add(
                format!("one {} became two", place.noun),
                format!("{} became two", place.phrase),
            );
        } else {
            self.backward.insert(y, x);
            return true;
        }
        false
    }

    /// Pairs the inputs and outputs that an entry point lists but that no code uses. They still take
    /// part in the match with the neighbouring stages.
    fn unused_interface(&mut self, before: &EntryPoint, after: &EntryPoint) {
        let unpaired = |index: &Index<'_>, entry: &EntryPoint, paired: &FxHashMap<Id, Id>| {
            let mut seen = FxHashSet::default();
            let ids = entry
                .interface
                .iter()
                .filter(|&id| !paired.contains_key(id) && seen.insert(*id));
            let variables = ids.filter_map(|&id| index.variable(id));
            let staged = variables.filter(|variable| {
                matches!(variable.storage, StorageClass::Input | StorageClass::Output)
            });
            staged
                .map(|&variable| {
                    let targets = [
                        variable.id.into(),
                        Target::member(index.element(variable.ty).0, 0),
                    ];
                    let slot = [
                        Decoration::BuiltIn,
                        Decoration::Location,
                        Decoration::Component,
                        Decoration::Index,
                    ];
                    let slot =
                        targets.map(|target| slot.map(|decoration| index.word(target, decoration)));
                    ((variable.storage, slot), variable)
                })
                .collect::<Vec<_>>()
        };
        let by_slot = pair_by_key(
            unpaired(self.a, before, &self.forward),
            unpaired(self.b, after, &self.backward),
        );
        let rest = |variables: Vec<super::index::Variable>| {
            variables
                .into_iter()
                .map(|variable| (variable.storage, variable))
        };
        let by_storage = pair_by_key(rest(by_slot.lost), rest(by_slot.gained));
        for (x, y) in by_slot.both.into_iter().chain(by_storage.both) {
            self.pair(x.id, y.id);
        }
        self.drain();
        // An input that nothing reads is an unused declaration like any other.
        for variable in by_storage
            .lost
            .into_iter()
            .filter(|variable| variable.storage == StorageClass::Output)
        {
            self.report.missing(&self.a.place(variable.id));
        }
        by_storage
            .gained
            .into_iter()
            .for_each(|variable| self.report.extra(&self.b.place(variable.id)));
    }
}

/// The pairs of ids that stand in the same places of two lists of operands.
fn id_pairs<'a>(
    before: &'a [Operand],
    after: &'a [Operand],
) -> impl Iterator<Item = (Id, Id)> + 'a {
    before
        .iter()
        .zip(after)
        .filter_map(|(x, y)| x.id().zip(y.id()))
}

/// Whether two lists of operands are equal but for which ids they hold.
fn equal_but_for_ids(before: &[Operand], after: &[Operand]) -> bool {
    before.len() == after.len()
        && before
            .iter()
            .zip(after)
            .all(|(x, y)| x == y || x.id().and(y.id()).is_some())
}
