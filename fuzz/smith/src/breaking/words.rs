//! Faults that the IR cannot hold, made on the instruction stream.

use std::ops::Range;

use arbitrary::Unstructured;
use spvtrip_codec::spec::{Op, Quantity, Section, Shape};
use spvtrip_codec::{Id, Rule, stream};

use crate::mutate::editor::below;

pub(super) type Edit = fn(&mut Vec<u32>, &mut Unstructured<'_>) -> Option<()>;

/// The header's words.
const MAGIC: usize = 0;
const VERSION: usize = 1;
const BOUND: usize = 3;

pub(super) const WAYS: &[(Rule, Edit)] = &[
    (Rule::Header, |words, choices| {
        words[MAGIC] ^= 1 << below(choices, 32)?;
        Some(())
    }),
    (Rule::Header, |words, _| {
        words[VERSION] |= 1;
        Some(())
    }),
    (Rule::Limit, |words, _| {
        words[BOUND] = Id::MAX_BOUND + 1;
        Some(())
    }),
    (Rule::IdBound, |words, _| {
        words[BOUND] -= 1;
        (words[BOUND] > 0).then_some(())
    }),
    (Rule::IdBound, |words, choices| {
        let start = pick(words, choices, |op| {
            op.info().is_some_and(|info| info.has_type)
        })?
        .start;
        words[start + 2] = 0;
        Some(())
    }),
    (Rule::WordCount, |words, choices| {
        let start = pick(words, choices, |_| true)?.start;
        words[start] &= 0xFFFF;
        Some(())
    }),
    (Rule::WordCount, |words, choices| {
        let range = pick(words, choices, |op| {
            op.info().is_some_and(|info| info.has_result)
        })?;
        words.truncate(range.end - 1);
        Some(())
    }),
    (Rule::UnknownOpcode, |words, choices| {
        let start = pick(words, choices, |_| true)?.start;
        words[start] |= 0xFF00;
        Some(())
    }),
    (Rule::Operands, |words, choices| {
        let range = pick(words, choices, has_fixed_length)?;
        words.insert(range.end, 1);
        words[range.start] += 1 << 16;
        Some(())
    }),
    (Rule::Operands, |words, choices| {
        let range = pick(words, choices, has_fixed_length).filter(|range| range.len() > 1)?;
        words.remove(range.end - 1);
        words[range.start] -= 1 << 16;
        Some(())
    }),
    (Rule::Layout, |words, choices| {
        remove(words, choices, |op| op == Op::MemoryModel)
    }),
    (Rule::Layout, |words, choices| {
        let range = pick(words, choices, |op| {
            matches!(op, Op::Capability | Op::MemoryModel)
        })?;
        let later = pick(words, choices, |op| op.is_type())?.start;
        let copy = words[range].to_vec();
        words.splice(later..later, copy);
        Some(())
    }),
    (Rule::FunctionLayout, |words, choices| {
        remove(words, choices, |op| op == Op::FunctionEnd)
    }),
    (Rule::FunctionLayout, |words, choices| {
        remove(words, choices, |op| {
            matches!(op, Op::Return | Op::ReturnValue)
        })
    }),
    (Rule::MergePlacement, |words, choices| {
        let end = pick(words, choices, |op| {
            matches!(op, Op::SelectionMerge | Op::LoopMerge)
        })?
        .end;
        words.insert(end, first_word(1, Op::NoLine));
        Some(())
    }),
    (Rule::DecorationGroup, |words, _| {
        let group = Some(words[BOUND]).filter(|&id| id < Id::MAX_BOUND)?;
        words[BOUND] += 1;
        let is_past = |op: Op| {
            op.leading_section()
                .is_none_or(|section| section == Section::Annotations)
        };
        let start = stream::instructions(words)
            .find(|raw| is_past(raw.op()))
            .map_or(words.len(), |raw| raw.offset);
        let applied_to_itself = [
            first_word(2, Op::DecorationGroup),
            group,
            first_word(3, Op::GroupDecorate),
            group,
            group,
        ];
        words.splice(start..start, applied_to_itself);
        Some(())
    }),
];

fn first_word(count: u32, op: Op) -> u32 {
    count << 16 | u32::from(op.0)
}

fn has_fixed_length(op: Op) -> bool {
    op.info().is_some_and(|info| {
        let mut operands = info.operands.iter();
        operands.all(|operand| {
            operand.quantity == Quantity::One && matches!(operand.shape, Shape::Id | Shape::Literal)
        })
    })
}

/// The words of some instruction whose opcode `is_wanted`.
fn pick(
    words: &[u32],
    choices: &mut Unstructured<'_>,
    is_wanted: impl Fn(Op) -> bool,
) -> Option<Range<usize>> {
    let wanted = || stream::instructions(words).filter(|raw| is_wanted(raw.op()));
    let raw = wanted().nth(below(choices, wanted().count())?)?;
    Some(raw.offset..raw.offset + raw.words.len())
}

fn remove(
    words: &mut Vec<u32>,
    choices: &mut Unstructured<'_>,
    is_wanted: impl Fn(Op) -> bool,
) -> Option<()> {
    words.drain(pick(words, choices, is_wanted)?);
    Some(())
}
