//! Rewrites that keep a module's meaning, and take away what sets off a fault of the driver.

use spvtrip_codec::spec::Op;
use spvtrip_codec::stream::{HEADER_WORDS, RawInstruction, instructions};

type Rewrite = fn(&[u32]) -> Vec<u32>;

pub(super) const REWRITES: [(&str, Rewrite); 4] = [
    ("with copies made part by part", with_copies_by_parts),
    ("without equal branch targets", without_equal_targets),
    ("with inverted vectors", with_inverted_vectors),
    (
        "with integers widened while inverted",
        with_inverted_widening,
    ),
];

/// Copies a module, with some instructions replaced.
struct Copier<'a> {
    input: &'a [u32],
    output: Vec<u32>,
}

impl<'a> Copier<'a> {
    /// `replace` gives `None`, and writes nothing, for an instruction that stays.
    fn run(
        input: &'a [u32],
        mut replace: impl FnMut(&mut Self, RawInstruction<'a>) -> Option<()>,
    ) -> Vec<u32> {
        let output = input[..HEADER_WORDS].to_vec();
        let mut copier = Self { input, output };
        for instruction in instructions(input) {
            if replace(&mut copier, instruction).is_none() {
                copier.output.extend(instruction.words);
            }
        }
        copier.output
    }

    /// The operands of the first instruction with this opcode whose operands pass the test.
    fn find(&self, op: Op, test: impl Fn(&[u32]) -> bool) -> Option<&'a [u32]> {
        let found = instructions(self.input).find(|it| it.op() == op && test(&it.words[1..]));
        Some(&found?.words[1..])
    }

    fn type_of(&self, value: u32) -> u32 {
        let is_type = |id| {
            [Op::TypeInt, Op::TypeVector, Op::TypeStruct, Op::TypeArray]
                .iter()
                .any(|&op| self.find(op, |it| it[0] == id).is_some())
        };
        // Annotations and types have no result type, though their second word may be a type.
        let is_value = |op: Op| {
            !["Name", "Decorate", "OpType"]
                .iter()
                .any(|it| op.to_string().contains(it))
        };
        let defines = |it: &RawInstruction| {
            it.words.get(2) == Some(&value) && is_value(it.op()) && is_type(it.words[1])
        };
        instructions(self.input).find(defines).unwrap().words[1]
    }

    fn emit(&mut self, op: Op, operands: &[u32]) {
        self.output
            .push((operands.len() as u32 + 1) << 16 | u32::from(op.0));
        self.output.extend(operands);
    }

    /// Emits an instruction with a new result, and gives that.
    fn value(&mut self, op: Op, result_type: u32, operands: &[u32]) -> u32 {
        let result = self.output[3];
        self.output[3] += 1;
        self.emit(op, &[&[result_type, result], operands].concat());
        result
    }

    /// The types of a struct's members or an array's elements.
    fn parts(&self, id: u32) -> Vec<u32> {
        if let Some(&[_, element, length]) = self.find(Op::TypeArray, |it| it[0] == id) {
            let length = self.find(Op::Constant, |it| it[1] == length);
            return vec![element; length.map_or(0, |it| it[2] as usize)];
        }
        self.find(Op::TypeStruct, |it| it[0] == id).unwrap()[1..].to_vec()
    }

    fn copy_by_parts(&mut self, value: u32, from: u32, to: u32) -> u32 {
        if from == to {
            return value;
        }
        let pairs = self.parts(from).into_iter().zip(self.parts(to));
        let copy = |(index, (from, to))| {
            let part = self.value(Op::CompositeExtract, from, &[value, index]);
            self.copy_by_parts(part, from, to)
        };
        let parts: Vec<u32> = (0..).zip(pairs).map(copy).collect();
        self.value(Op::CompositeConstruct, to, &parts)
    }
}

fn with_copies_by_parts(words: &[u32]) -> Vec<u32> {
    Copier::run(words, |copier, instruction| {
        let (Op::CopyLogical, &[_, to, result, value]) = (instruction.op(), instruction.words)
        else {
            return None;
        };
        let copy = copier.copy_by_parts(value, copier.type_of(value), to);
        copier.emit(Op::CopyObject, &[to, result, copy]);
        Some(())
    })
}

/// Such a branch becomes unconditional or, where it heads a selection, a switch with no case.
fn without_equal_targets(words: &[u32]) -> Vec<u32> {
    let mut previous = Op::Nop;
    Copier::run(words, |copier, instruction| {
        let before = std::mem::replace(&mut previous, instruction.op());
        match (instruction.op(), instruction.words) {
            (Op::BranchConditional, &[_, _, target, other, ..]) if target == other => {
                let is_int = |id| copier.find(Op::TypeInt, |it| it[0] == id).is_some();
                let selector = copier.find(Op::Constant, |it| is_int(it[0]))?[1];
                match before {
                    Op::SelectionMerge => copier.emit(Op::Switch, &[selector, target]),
                    _ => copier.emit(Op::Branch, &[target]),
                }
                Some(())
            }
            _ => None,
        }
    })
}

/// A component is extracted from the vector's inverted bits, and inverted again.
fn with_inverted_vectors(words: &[u32]) -> Vec<u32> {
    Copier::run(&with_vectors_of_words(words), |copier, instruction| {
        let (op @ Op::VectorExtractDynamic, &[_, scalar, result, vector, index]) =
            (instruction.op(), instruction.words)
        else {
            return None;
        };
        let has_32_bits = |op, id| copier.find(op, |it| it[..2] == [id, 32]).is_some();
        let is_word = has_32_bits(Op::TypeInt, scalar) || has_32_bits(Op::TypeFloat, scalar);
        let vector_type = copier.type_of(vector);
        let length = copier.find(Op::TypeVector, |it| it[0] == vector_type)?[2];
        let ints = copier.find(Op::TypeVector, |it| {
            is_word && it[2] == length && has_32_bits(Op::TypeInt, it[1])
        })?;
        let bits = copier.value(Op::Bitcast, ints[0], &[vector]);
        let inverted = copier.value(Op::Not, ints[0], &[bits]);
        let component = copier.value(op, ints[1], &[inverted, index]);
        let restored = copier.value(Op::Not, ints[1], &[component]);
        copier.emit(Op::Bitcast, &[scalar, result, restored]);
        Some(())
    })
}

/// A word is inverted, extended by its sign, and inverted again.
fn with_inverted_widening(words: &[u32]) -> Vec<u32> {
    Copier::run(words, |copier, instruction| {
        let (op @ Op::SConvert, &[_, wide, result, value]) = (instruction.op(), instruction.words)
        else {
            return None;
        };
        let narrow = copier.type_of(value);
        for (ty, width) in [(narrow, 32), (wide, 64)] {
            let vector = copier.find(Op::TypeVector, |it| it[0] == ty);
            let scalar = vector.map_or(ty, |it| it[1]);
            copier.find(Op::TypeInt, |it| it[..2] == [scalar, width])?;
        }
        let inverted = copier.value(Op::Not, narrow, &[value]);
        let widened = copier.value(op, wide, &[inverted]);
        copier.emit(Op::Not, &[wide, result, widened]);
        Some(())
    })
}

/// Declares vectors of each length for the types of 32-bit integers.
fn with_vectors_of_words(words: &[u32]) -> Vec<u32> {
    Copier::run(words, |copier, instruction| {
        let (Op::TypeInt, &[_, int, 32, _]) = (instruction.op(), instruction.words) else {
            return None;
        };
        copier.output.extend(instruction.words);
        for length in 2..=4 {
            if copier
                .find(Op::TypeVector, |it| it[1..] == [int, length])
                .is_none()
            {
                copier.output[3] += 1;
                copier.emit(Op::TypeVector, &[copier.output[3] - 1, int, length]);
            }
        }
        Some(())
    })
}
