//! Compares the decorations of two ids that stand for each other.

use spvtrip_codec::spec::{BuiltIn, Decoration};
use spvtrip_codec::{Annotation, Id, Operand, Target};

use super::{Matcher, id_pairs};
use crate::compare::entry_points::pair_by_key;
use crate::compare::index::Index;

/// Decorations that allow or promise something, or only inform: without them a module means the same.
const HINTS: &[Decoration] = &[
    Decoration::RelaxedPrecision,
    Decoration::Restrict,
    Decoration::Constant,
    Decoration::Uniform,
    Decoration::UniformId,
    Decoration::FPFastMathMode,
    Decoration::Alignment,
    Decoration::AlignmentId,
    Decoration::MaxByteOffset,
    Decoration::MaxByteOffsetId,
    Decoration::NoSignedWrap,
    Decoration::NoUnsignedWrap,
    Decoration::CounterBuffer,
    Decoration::UserSemantic,
    Decoration::UserTypeGOOGLE,
];

type Entry = (Target, Annotation);

/// What a decoration says of which member, with its ids blanked and whichever opcode says it.
type Content = (Option<u32>, Decoration, Vec<Option<Operand>>);

fn by_content<'m>(index: &Index<'m>, id: Id) -> Vec<(Content, &'m Entry)> {
    // The workgroup size is compared as a mode, wherever it is stated.
    let is_size = |annotation: &Annotation| {
        index.constant(id).is_some() && annotation.operands[..] == [BuiltIn::WorkgroupSize.into()]
    };
    let entries = index
        .module
        .decorations
        .within(id)
        .iter()
        .filter(|(_, annotation)| !is_size(annotation));
    let mut keyed: Vec<_> = entries
        .map(|entry @ (target, annotation)| {
            let operands = annotation
                .operands
                .iter()
                .map(|&operand| operand.id().is_none().then_some(operand));
            (
                (target.member, annotation.decoration, operands.collect()),
                entry,
            )
        })
        .collect();
    keyed.dedup_by(|a, b| a.0 == b.0);
    keyed
}

fn parameters(annotation: &Annotation) -> String {
    let text = annotation.to_string();
    text.split_once(' ')
        .map_or("", |(_, parameters)| parameters)
        .to_owned()
}

impl Matcher<'_, '_> {
    pub(super) fn decorations(&mut self, x: Id, y: Id) {
        let same = pair_by_key(by_content(self.a, x), by_content(self.b, y));
        for ((_, before), (_, after)) in same.both {
            id_pairs(&before.operands, &after.operands).for_each(|(x, y)| self.pair(x, y));
        }

        fn by_name(
            entries: Vec<&Entry>,
        ) -> impl Iterator<Item = ((Option<u32>, Decoration), &Entry)> {
            entries
                .into_iter()
                .map(|entry| ((entry.0.member, entry.1.decoration), entry))
        }
        let different = pair_by_key(by_name(same.lost), by_name(same.gained));
        for ((target, before), (_, after)) in different.both {
            self.report.compare(
                &self.a.place(*target),
                before.decoration,
                parameters(before),
                parameters(after),
            );
        }
        for (target, annotation) in different.lost {
            let decoration = annotation.decoration;
            self.report
                .lost(&self.a.place(*target), decoration, annotation)
                .minor = HINTS.contains(&decoration);
        }
        for (target, annotation) in different.gained {
            self.report.gained(
                &self.a.place(Target { id: x, ..*target }),
                annotation.decoration,
                annotation,
            );
        }
    }
}
