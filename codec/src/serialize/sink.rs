//! What receives the instructions of a module as they are written.

use crate::spec::Op;
use crate::stream::HEADER_WORDS;
use crate::{Id, InstructionRef, Operand};

/// Takes each instruction piece by piece: its operands and then its opcode. It is first told of the
/// result type and the result id, if there are any.
pub(crate) trait Sink {
    /// Whether it wants `OpName` and `OpMemberName`.
    #[inline]
    fn takes_names(&self) -> bool {
        true
    }

    /// Starts an instruction that may have a result type and a result id.
    fn results(&mut self, ty: Option<Id>, id: Option<Id>);

    /// Adds one operand.
    fn operand(&mut self, operand: Operand);

    /// Adds several operands.
    fn operands(&mut self, operands: impl Iterator<Item = Operand>);

    /// Ends the instruction.
    fn end(&mut self, op: Op);

    /// Takes a whole instruction.
    #[inline(always)]
    fn instruction(&mut self, instruction: InstructionRef<'_>) {
        self.results(instruction.ty, instruction.id);
        self.operands(instruction.operands.iter().copied());
        self.end(instruction.op);
    }
}

/// Writes the binary form.
pub(super) struct Words {
    words: Vec<u32>,
    /// Where the open instruction starts. That word is filled in at its end.
    start: usize,
    largest_id: u32,
}

impl Words {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        let mut words = Vec::with_capacity(capacity);
        words.resize(HEADER_WORDS + 1, 0);
        Self {
            words,
            start: HEADER_WORDS,
            largest_id: 0,
        }
    }

    /// The words, which start with room for a header, and the number of the largest id among them.
    pub(super) fn finish(mut self) -> (Vec<u32>, u32) {
        self.words.truncate(self.start);
        (self.words, self.largest_id)
    }
}

#[inline(always)]
fn number(id: Option<Id>) -> u32 {
    id.map_or(0, Id::get)
}

impl Sink for Words {
    #[inline(always)]
    fn results(&mut self, ty: Option<Id>, id: Option<Id>) {
        // Two words are always written, and those that are not wanted are taken back: whether an
        // instruction has a type or a result is too hard to predict for a branch.
        let length = self.words.len() + usize::from(ty.is_some()) + usize::from(id.is_some());
        self.words.extend([number(ty.or(id)), number(id)]);
        self.words.truncate(length);
        self.largest_id = self.largest_id.max(number(ty).max(number(id)));
    }

    #[inline(always)]
    fn operand(&mut self, operand: Operand) {
        self.largest_id = self.largest_id.max(number(operand.id()));
        self.words.push(operand.word());
    }

    #[inline(always)]
    fn operands(&mut self, operands: impl Iterator<Item = Operand>) {
        let mut largest_id = self.largest_id;
        self.words.extend(operands.map(|operand| {
            largest_id = largest_id.max(number(operand.id()));
            operand.word()
        }));
        self.largest_id = largest_id;
    }

    #[inline(always)]
    fn end(&mut self, op: Op) {
        let end = self.words.len();
        self.words[self.start] = op.first_word(end - self.start);
        self.start = end;
        self.words.push(0);
    }
}

/// Calls a function with each instruction.
pub(super) struct Visitor<F> {
    visit: F,
    results: (Option<Id>, Option<Id>),
    operands: Vec<Operand>,
}

impl<F> Visitor<F> {
    pub(super) fn new(visit: F) -> Self {
        Self {
            visit,
            results: (None, None),
            operands: Vec::with_capacity(64),
        }
    }
}

impl<F: FnMut(InstructionRef<'_>)> Sink for Visitor<F> {
    #[inline]
    fn results(&mut self, ty: Option<Id>, id: Option<Id>) {
        self.results = (ty, id);
    }

    #[inline]
    fn operand(&mut self, operand: Operand) {
        self.operands.push(operand);
    }

    #[inline]
    fn operands(&mut self, operands: impl Iterator<Item = Operand>) {
        self.operands.extend(operands);
    }

    fn end(&mut self, op: Op) {
        let (ty, id) = std::mem::take(&mut self.results);
        (self.visit)(InstructionRef {
            op,
            ty,
            id,
            operands: &self.operands,
        });
        self.operands.clear();
    }

    #[inline]
    fn instruction(&mut self, instruction: InstructionRef<'_>) {
        (self.visit)(instruction);
    }
}
