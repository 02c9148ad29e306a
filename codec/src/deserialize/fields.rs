//! Takes the operands of a decoded instruction one after the other.

use crate::{Id, InstructionRef, Operand, Operands, Text};

const CHECKED: &str = "the decoder checked the operands against the grammar";

/// Asking for an operand that the grammar does not promise is a bug here, not in the input.
pub(super) struct Fields<'a>(InstructionRef<'a>);

impl<'a> Fields<'a> {
    pub(super) fn new(instruction: InstructionRef<'a>) -> Self {
        Self(instruction)
    }

    pub(super) fn result(&self) -> Id {
        self.0.id.expect(CHECKED)
    }

    pub(super) fn ty(&self) -> Id {
        self.0.ty.expect(CHECKED)
    }

    fn next(&mut self) -> Operand {
        *self.0.operands.split_off_first().expect(CHECKED)
    }

    pub(super) fn word(&mut self) -> u32 {
        self.next().word()
    }

    pub(super) fn id(&mut self) -> Id {
        self.next().id().expect(CHECKED)
    }

    pub(super) fn text(&mut self) -> Text {
        let text;
        (text, self.0.operands) = Text::split(self.0.operands);
        text
    }

    /// What `take` takes, unless the instruction has ended.
    pub(super) fn optional<T>(&mut self, take: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (!self.0.operands.is_empty()).then(|| take(self))
    }

    /// What `take` takes, again and again until the instruction ends.
    pub(super) fn repeated<T>(mut self, take: impl Fn(&mut Self) -> T) -> impl Iterator<Item = T> {
        std::iter::from_fn(move || self.optional(&take))
    }

    /// The literals up to the next id or the end.
    pub(super) fn literals<T: FromIterator<u32>>(&mut self) -> T {
        let count = self
            .0
            .operands
            .iter()
            .map_while(|operand| operand.literal())
            .count();
        (0..count).map(|_| self.word()).collect()
    }

    pub(super) fn ids(self) -> Vec<Id> {
        self.0
            .operands
            .iter()
            .map(|operand| operand.id().expect(CHECKED))
            .collect()
    }

    #[inline(always)]
    pub(super) fn rest(self) -> Operands {
        self.0.owned_operands()
    }
}
