//! Law 2: two modules have the same instructions, spelling aside.
//!
//! This works on bare words and shares no code with the IR, so it also sees what reading loses.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::Op;
use spvtrip_codec::stream;

use crate::Log;

/// An instruction in its plainest spelling.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Plain<'a> {
    op: Op,
    operands: Cow<'a, [u32]>,
    /// The operands of the `OpLine` that applies.
    line: &'a [u32],
}

/// A report of the first instruction in which two valid modules differ.
pub(crate) fn first_difference(input: &[u32], output: &[u32]) -> Option<Log> {
    if input.get(..3) != output.get(..3) {
        let log = Log::from("the header's version or generator changed".to_owned());
        return Some(log.caused_by("header"));
    }
    let has_groups = stream::instructions(input).any(|raw| raw.op() == Op::DecorationGroup);
    let (before, after) = (plain(input, has_groups), plain(output, has_groups));
    let at = (0..before.len().max(after.len())).find(|&at| before.get(at) != after.get(at))?;
    let (what, instruction) = match (before.get(at), after.get(at)) {
        (Some(old), Some(new)) if old.op == new.op && old.operands == new.operands => {
            ("moved to another line", old)
        }
        (Some(old), _) if !after.contains(old) => ("lost or altered", old),
        (_, Some(new)) => ("added or moved", new),
        (old, None) => ("lost or altered", old?),
    };
    let Plain { op, operands, .. } = instruction;
    let log = Log::from(format!("{op} with the operands {operands:?} was {what}"));
    Some(log.caused_by(&format!("{op} {what}")))
}

/// Names and decorations, sorted and with groups expanded, and then the rest in order.
///
/// Groups may say a decoration again where `OpDecorate` may not, so with them repeats are spelling.
fn plain(words: &[u32], drop_repeats: bool) -> Vec<Plain<'_>> {
    let count = stream::instruction_count(words);
    let (mut annotations, mut rest) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let mut groups: FxHashMap<u32, Vec<Plain>> = FxHashMap::default();
    let mut applications = Vec::new();
    let mut line: &[u32] = &[];

    for raw in stream::instructions(words) {
        let (op, operands) = (raw.op(), &raw.words[1..]);
        // Specification 3.56.2: a line applies until the next marker or the end of its block.
        let mut instruction = Plain {
            op,
            operands: operands.into(),
            line,
        };
        match op {
            Op::Line | Op::NoLine => line = operands,
            Op::DecorationGroup => groups.extend(operands.first().map(|&id| (id, Vec::new()))),
            Op::GroupDecorate | Op::GroupMemberDecorate => applications.push((op, operands)),
            Op::Name
            | Op::MemberName
            | Op::Decorate
            | Op::DecorateId
            | Op::DecorateString
            | Op::MemberDecorate
            | Op::MemberDecorateString
            | Op::MemberDecorateIdEXT => annotations.push(instruction),
            _ => {
                match op {
                    Op::Phi => sort_pairs(instruction.operands.to_mut()),
                    Op::FunctionEnd => instruction.line = &[],
                    _ => {}
                }
                if op.is_terminator() {
                    line = &[];
                }
                rest.push(instruction);
            }
        }
    }

    let of_group = |annotation: &mut Plain| {
        annotation
            .operands
            .first()
            .is_some_and(|id| groups.contains_key(id))
    };
    for annotation in annotations.extract_if(.., of_group).collect::<Vec<_>>() {
        if annotation.op != Op::Name {
            groups
                .entry(annotation.operands[0])
                .or_default()
                .push(annotation);
        }
    }
    for (op, operands) in applications {
        let Some((group, targets)) = operands.split_first() else {
            continue;
        };
        let of_members = op == Op::GroupMemberDecorate;
        for target in targets.chunks(1 + usize::from(of_members)) {
            annotations.extend(
                groups
                    .get(group)
                    .into_iter()
                    .flatten()
                    .map(|decoration| Plain {
                        op: if of_members {
                            member_form(decoration.op)
                        } else {
                            decoration.op
                        },
                        operands: [target, &decoration.operands[1..]].concat().into(),
                        line: &[],
                    }),
            );
        }
    }
    annotations.sort_unstable();
    if drop_repeats {
        annotations.dedup();
    }
    annotations.extend(rest);
    annotations
}

/// Sorts the (value, predecessor) pairs that follow a phi's type and id.
fn sort_pairs(operands: &mut [u32]) {
    operands
        .get_mut(2..)
        .unwrap_or_default()
        .as_chunks_mut::<2>()
        .0
        .sort_unstable();
}

fn member_form(op: Op) -> Op {
    match op {
        Op::DecorateString => Op::MemberDecorateString,
        Op::DecorateId => Op::MemberDecorateIdEXT,
        _ => Op::MemberDecorate,
    }
}
