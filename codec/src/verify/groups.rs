//! Checks how decoration groups are written, which is spelling, and so is not in the IR.

use rustc_hash::FxHashSet;

use super::Violation;
use super::decorations::may_repeat;
use crate::spec::{Decoration, Op};
use crate::stream::{self, Decoder};

/// `words` have been read without an error.
pub(super) fn check(words: &[u32], violations: &mut Vec<Violation>) {
    let leading =
        stream::instructions(words).take_while(|raw| raw.op().leading_section().is_some());
    let groups = leading
        .clone()
        .filter(|raw| raw.op() == Op::DecorationGroup);
    let groups: FxHashSet<u32> = groups.map(|raw| raw.words[1]).collect();
    if groups.is_empty() {
        return;
    }
    let (mut defined, mut decorations) = (FxHashSet::default(), FxHashSet::default());
    let mut decoder = Decoder::new(words);
    for raw in leading {
        let fault = match (raw.op(), raw.words) {
            (Op::DecorationGroup, &[_, group]) => {
                defined.insert(group);
                continue;
            }
            (Op::GroupDecorate | Op::GroupMemberDecorate, &[_, group, ..])
                if !defined.contains(&group) =>
            {
                fault!(ForwardReference, "%{group} is applied before it is defined")
            }
            (Op::Decorate, &[_, group, decoration, ..]) if groups.contains(&group) => {
                let decoration = Decoration(decoration);
                if decorations.insert((group, decoration)) || may_repeat(decoration) {
                    continue;
                }
                fault!(DecorationConflict, "%{group} has {decoration} twice")
            }
            _ => continue,
        };
        let instruction = decoder
            .decode(raw)
            .ok()
            .map(|instruction| instruction.to_instruction(None));
        violations.push(Violation {
            offset: Some(raw.offset),
            ..fault.place(instruction)
        });
    }
}
