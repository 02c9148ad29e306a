//! Takes the words of an instruction one after the other, as the operands that its reader expects.
//!
//! Taking cannot fail. A word that is missing, or an id that is out of range, gives a placeholder
//! and marks the instruction as malformed, which is asked once, at its end.

use crate::spec::{Op, Pattern, Summary};
use crate::stream::{Decoder, RawInstruction};
use crate::{Error, Id, Instruction, InstructionRef, Line, Number, Operand, Operands, Rule, Text};

pub(super) struct Fields<'a> {
    pub(super) op: Op,
    pub(super) summary: &'static Summary,
    pub(super) ty: Option<Id>,
    pub(super) id: Option<Id>,
    raw: RawInstruction<'a>,
    /// The words of `raw` that have not been taken.
    left: &'a [u32],
    is_malformed: bool,
    module: &'a [u32],
    largest_id: u32,
    /// For the operands that only the grammar can tell apart.
    decoder: Decoder,
}

impl<'a> Fields<'a> {
    /// For the instructions of `module`, whose ids must be below `bound`.
    pub(super) fn new(module: &'a [u32], bound: u32) -> Self {
        Self {
            op: Op::Nop,
            summary: Op::Nop.summary(),
            ty: None,
            id: None,
            raw: RawInstruction {
                offset: 0,
                words: &[],
            },
            left: &[],
            is_malformed: false,
            module,
            largest_id: bound.saturating_sub(1),
            decoder: Decoder::new(module),
        }
    }

    /// Moves on to the next instruction, and takes its result type and result id.
    #[inline(always)]
    pub(super) fn start(&mut self, raw: RawInstruction<'a>) {
        let (op, summary) = (raw.op(), raw.op().summary());
        let (has_type, has_result) = (summary.has_type, summary.has_result);
        let (ty_at, id_at) = (
            usize::from(has_type),
            usize::from(has_type) + usize::from(has_result),
        );
        // Both are read whether or not they are wanted, which needs no branch on the opcode.
        let (ty, id, left) = match raw.words.get(id_at) {
            Some(&id) => (raw.words[ty_at], id, &raw.words[id_at + 1..]),
            None => (0, 0, &[][..]),
        };
        self.is_malformed = (raw.word_count() != raw.words.len())
            | has_type & !self.is_id(ty)
            | has_result & !self.is_id(id);
        self.ty = Id::new(ty * u32::from(has_type));
        self.id = Id::new(id * u32::from(has_result));
        (self.op, self.summary, self.raw) = (op, summary, raw);
        self.left = left;
    }

    /// Tells whether the instruction had exactly the operands that were taken.
    #[inline(always)]
    pub(super) fn end(&mut self) -> bool {
        let is_sound = !self.is_malformed && self.left.is_empty();
        if is_sound {
            self.decoder.skip(self.raw, self.ty, self.id);
        }
        is_sound
    }

    /// Where the instruction starts, in words from the start of the module.
    pub(super) fn offset(&self) -> usize {
        self.raw.offset
    }

    /// An error whose message is the opcode followed by `predicate`.
    #[cold]
    pub(super) fn error(&self, rule: Rule, predicate: impl std::fmt::Display) -> Error {
        Error::new(rule, self.raw.offset, format!("{} {predicate}", self.op))
    }

    #[inline]
    pub(super) fn result(&self) -> Id {
        self.id.unwrap_or(Id::FIRST)
    }

    #[inline]
    pub(super) fn result_type(&self) -> Id {
        self.ty.unwrap_or(Id::FIRST)
    }

    #[inline(always)]
    fn is_id(&self, word: u32) -> bool {
        word.wrapping_sub(1) < self.largest_id
    }

    #[inline(always)]
    fn as_id(&mut self, word: u32) -> Id {
        self.is_malformed |= !self.is_id(word);
        Id::new(word).unwrap_or(Id::FIRST)
    }

    /// A literal, or an enumerant that has no parameters.
    #[inline(always)]
    pub(super) fn word(&mut self) -> u32 {
        self.left.split_off_first().copied().unwrap_or_else(|| {
            self.is_malformed = true;
            0
        })
    }

    #[inline(always)]
    pub(super) fn id(&mut self) -> Id {
        let word = self.word();
        self.as_id(word)
    }

    #[inline(always)]
    pub(super) fn text(&mut self) -> Text {
        Text::take(&mut self.left).unwrap_or_else(|| {
            self.is_malformed = true;
            Text::default()
        })
    }

    /// What `take` takes, unless the instruction has ended.
    #[inline(always)]
    pub(super) fn optional<T>(&mut self, take: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (!self.left.is_empty()).then(|| take(self))
    }

    /// What `take` takes, again and again until the instruction ends.
    pub(super) fn repeated<T>(&mut self, take: impl Fn(&mut Self) -> T) -> impl Iterator<Item = T> {
        std::iter::from_fn(move || self.optional(&take))
    }

    /// The words that are left, as literals.
    #[inline(always)]
    pub(super) fn words(&mut self) -> &'a [u32] {
        std::mem::take(&mut self.left)
    }

    /// The words that are left, as one number.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Number {
        self.is_malformed |= self.left.is_empty();
        Number::from_words(self.words())
    }

    /// A number as wide as the switch's `selector`.
    pub(super) fn case(&mut self, selector: Id) -> Number {
        let words = self.left.split_off(..self.decoder.case_words(selector));
        self.is_malformed |= words.is_none();
        Number::from_words(words.unwrap_or_else(|| self.words()))
    }

    /// The words that are left, as ids.
    #[inline]
    pub(super) fn ids(&mut self) -> Vec<Id> {
        self.words().iter().map(|&word| self.as_id(word)).collect()
    }

    /// The words that are left, as the operands that the grammar makes of them.
    #[inline(never)]
    pub(super) fn rest(&mut self) -> Operands {
        let count = self.words().len();
        let Ok(InstructionRef { operands, .. }) = self.decoder.decode(self.raw) else {
            self.is_malformed = true;
            return Operands::new();
        };
        let rest = Operand::copies(&operands[operands.len() - count..]);
        self.is_malformed |= self.decoder.largest_id() > self.largest_id;
        rest
    }

    /// Puts [`Self::rest`] in `out`, by a short cut if the words match `pattern`.
    #[inline(always)]
    pub(super) fn rest_into(&mut self, out: &mut Operands, pattern: &Pattern) {
        let count = self.left.len();
        let onward = &self.module[self.raw.offset + self.raw.words.len() - count..];
        match pattern.read(onward, count, self.largest_id, out) {
            true => self.left = &[],
            false => *out = self.rest(),
        }
    }

    /// Adds the whole instruction, of which no operand has been taken, to `list`.
    #[inline(always)]
    pub(super) fn add_to(&mut self, list: &mut Vec<Instruction>, line: Option<Line>) {
        // It is filled in place: see `Pattern::read`.
        let blank = Instruction {
            op: Op::Nop,
            ty: None,
            id: None,
            operands: Operands::new(),
            line: None,
        };
        let instruction = list.push_mut(blank);
        (instruction.op, instruction.ty) = (self.op, self.ty);
        (instruction.line, instruction.id) = (line, self.id);
        self.rest_into(&mut instruction.operands, &self.summary.operands);
    }
}
