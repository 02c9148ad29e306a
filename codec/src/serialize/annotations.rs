//! Writes names and decorations: sorted or shuffled, directly or through groups.

use std::collections::BTreeMap;

use super::{Sink, Writer};
use crate::spec::{Decoration, Op};
use crate::{Annotation, AnnotationForm, Id, Module, Target};

/// Keeps an `OpGroupMemberDecorate` far below the largest instruction.
const TARGETS_PER_INSTRUCTION: usize = 1024;

/// With at most this many decorations of at most this many operands each, a group never expands
/// past what the reader allows.
const GROUP_SIZE: usize = 2;

type Entry = (Target, Annotation);

struct Group<'a> {
    annotations: Vec<&'a Annotation>,
    targets: Vec<Target>,
}

impl<S: Sink> Writer<'_, S> {
    pub(super) fn names(&mut self, module: &Module) {
        self.in_spelled_order(module.names.entries().iter(), |writer, (target, name)| {
            let op = if target.member.is_some() {
                Op::MemberName
            } else {
                Op::Name
            };
            writer.target(*target).text(name).end(op);
        });
    }

    pub(super) fn decorations(&mut self, module: &Module) {
        let entries = module.decorations.entries();
        let write = |writer: &mut Self, (target, annotation): &Entry| {
            writer.decoration(*target, annotation)
        };
        if self.spelling.groups {
            let (direct, groups) = self.choose_groups(entries);
            let largest = module.largest_id();
            if (largest as usize).saturating_add(groups.len()) < Id::MAX_BOUND as usize {
                self.in_spelled_order(direct.into_iter(), write);
                let ids = (largest + 1..).filter_map(Id::new);
                return groups
                    .iter()
                    .zip(ids)
                    .for_each(|(group, id)| self.group(group, id));
            }
        }
        self.in_spelled_order(entries.iter(), write);
    }

    fn in_spelled_order<T>(
        &mut self,
        entries: impl Iterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        if !self.spelling.shuffle_annotations {
            return entries.for_each(|entry| write(self, entry));
        }
        let mut entries: Vec<T> = entries.collect();
        self.rng.shuffle(&mut entries);
        entries.into_iter().for_each(|entry| write(self, entry));
    }

    #[inline(always)]
    fn target(&mut self, target: Target) -> &mut Self {
        self.put(target.id).all(&target.member)
    }

    #[inline(always)]
    fn decoration(&mut self, target: Target, annotation: &Annotation) {
        let (whole, member) = match annotation.form {
            AnnotationForm::Plain => (Op::Decorate, Op::MemberDecorate),
            AnnotationForm::Id => (Op::DecorateId, Op::MemberDecorateIdEXT),
            AnnotationForm::String => (Op::DecorateString, Op::MemberDecorateString),
        };
        self.target(target)
            .put(annotation.decoration)
            .all(&annotation.operands);
        self.end(target.member.map_or(whole, |_| member));
    }

    /// Picks about half of the decorations, and groups those that have the same targets.
    fn choose_groups<'e>(&mut self, entries: &'e [Entry]) -> (Vec<&'e Entry>, Vec<Group<'e>>) {
        let (mut grouped, mut direct) = (Vec::new(), Vec::new());
        for repeats in entries.chunk_by(|a, b| a == b) {
            // What a group repeats is read as said once, so repeats are written directly.
            match repeats {
                [entry @ (_, annotation)]
                    if annotation.form == AnnotationForm::Plain
                        // spirv-val refuses a group with BuiltIn in a Vulkan environment.
                        && annotation.decoration != Decoration::BuiltIn
                        && annotation.operands.len() <= GROUP_SIZE
                        && self.rng.bool() =>
                {
                    grouped.push(entry)
                }
                _ => direct.extend(repeats),
            }
        }
        let mut by_annotation = BTreeMap::<_, Vec<_>>::new();
        for (target, annotation) in grouped {
            by_annotation
                .entry((annotation, target.member.is_some()))
                .or_default()
                .push(*target);
        }
        let mut by_targets = BTreeMap::<_, Vec<_>>::new();
        for ((annotation, _), targets) in by_annotation {
            by_targets.entry(targets).or_default().push(annotation);
        }
        let groups = by_targets.iter().flat_map(|(targets, annotations)| {
            annotations.chunks(GROUP_SIZE).map(|chunk| Group {
                annotations: chunk.to_vec(),
                targets: targets.clone(),
            })
        });
        (direct, groups.collect())
    }

    fn group(&mut self, group: &Group<'_>, id: Id) {
        for annotation in &group.annotations {
            self.decoration(id.into(), annotation);
        }
        self.define(None, id).end(Op::DecorationGroup);
        for targets in group.targets.chunks(TARGETS_PER_INSTRUCTION) {
            self.put(id);
            for &target in targets {
                self.target(target);
            }
            self.end(
                targets[0]
                    .member
                    .map_or(Op::GroupDecorate, |_| Op::GroupMemberDecorate),
            );
        }
    }
}
