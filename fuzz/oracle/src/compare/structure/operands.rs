//! Compares the opcodes, literals and masks of two instructions.

use spvtrip_codec::spec::{ImageOperands, Kind, MemoryAccess, Op};
use spvtrip_codec::{Id, InstructionRef, Operand};

use super::{Matcher, equal_but_for_ids, id_pairs};
use crate::compare::report::Topic;

/// Whether a module means the same without this bit of a mask.
fn is_hint(kind: Kind, bit: u32) -> bool {
    match kind {
        Kind::SelectionControl | Kind::LoopControl | Kind::FunctionControl => true,
        Kind::MemoryAccess => {
            [MemoryAccess::Aligned, MemoryAccess::Nontemporal].contains(&MemoryAccess(bit))
        }
        Kind::ImageOperands => bit == ImageOperands::Nontemporal.0,
        _ => false,
    }
}

/// Operands with each set bit of a mask, and its parameters, taken out into a list of its own.
#[derive(Default)]
struct Split<'a> {
    plain: Vec<Operand>,
    bits: Vec<Bit<'a>>,
}

struct Bit<'a> {
    /// Which mask of the instruction it is in, its kind, and its value.
    key: (usize, Kind, u32),
    parameters: &'a [Operand],
}

impl<'a> Split<'a> {
    /// An absent mask and an empty one come out the same.
    fn new(op: Op, mut operands: &'a [Operand]) -> Self {
        let (mut split, mut masks) = (Self::default(), 0);
        while let Some(&operand) = operands.split_off_first() {
            match operand {
                Operand::Enum(kind, word) if kind.is_mask() => {
                    for part in kind.enumerants_in(word) {
                        let (bit, count) = part.map_or_else(
                            |bit| (bit, 0),
                            |known| (known.value, known.parameters.len()),
                        );
                        let parameters = operands.split_off(..count).unwrap_or_default();
                        split.bits.push(Bit {
                            key: (masks, kind, bit),
                            parameters,
                        });
                    }
                    masks += 1;
                }
                _ => split.plain.push(operand),
            }
        }
        // A copy's only mask is that of its target and of its source.
        if masks == 1 && matches!(op, Op::CopyMemory | Op::CopyMemorySized) {
            let again: Vec<_> = split
                .bits
                .iter()
                .map(|bit| Bit {
                    key: (1, bit.key.1, bit.key.2),
                    ..*bit
                })
                .collect();
            split.bits.extend(again);
        }
        split
    }

    fn find(&self, key: (usize, Kind, u32)) -> Option<&Bit<'a>> {
        self.bits.iter().find(|bit| bit.key == key)
    }
}

fn words(operands: &[Operand]) -> String {
    let words: Vec<_> = operands
        .iter()
        .map(|operand| operand.word().to_string())
        .collect();
    words.join(" ")
}

impl Matcher<'_, '_> {
    /// Reports how `after` differs from `before`, apart from its ids. Returns those in pairs, the
    /// result types last, unless the two are too different for that.
    pub(super) fn instruction(
        &mut self,
        before: InstructionRef<'_>,
        after: InstructionRef<'_>,
        place: impl Fn() -> Topic,
    ) -> Option<Vec<(Id, Id)>> {
        let types = before.ty.zip(after.ty);
        if before.op == after.op && equal_but_for_ids(before.operands, after.operands) {
            return Some(
                id_pairs(before.operands, after.operands)
                    .chain(types)
                    .collect(),
            );
        }

        let place = place();
        let (old, new) = (
            Split::new(before.op, before.operands),
            Split::new(after.op, after.operands),
        );
        if before.op != after.op || !equal_but_for_ids(&old.plain, &new.plain) {
            let key = match before.op == after.op {
                true => format!("{} changed", before.op),
                false => format!("{} became {}", before.op, after.op),
            };
            self.report.add(
                key,
                format!("{} changed from `{before}` to `{after}`", place.phrase),
            );
            return None;
        }

        let mut ids: Vec<_> = id_pairs(&old.plain, &new.plain).collect();
        for &Bit {
            key: key @ (_, kind, bit),
            parameters,
        } in &old.bits
        {
            let name = kind.display(bit);
            match new.find(key) {
                None => self.report.lost(&place, &name, &name).minor = is_hint(kind, bit),
                Some(other) if equal_but_for_ids(parameters, other.parameters) => {
                    ids.extend(id_pairs(parameters, other.parameters))
                }
                Some(other) => {
                    self.report
                        .compare(&place, name, words(parameters), words(other.parameters))
                }
            }
        }
        for &Bit {
            key: (_, kind, bit),
            ..
        } in new.bits.iter().filter(|bit| old.find(bit.key).is_none())
        {
            self.report
                .gained(&place, kind.display(bit), kind.display(bit));
        }
        ids.extend(types);
        Some(ids)
    }
}
