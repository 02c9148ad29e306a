//! The short operand lists that a grammar allows, in a form that takes no branch to apply.
//!
//! Following the grammar costs a mispredicted branch or two for each operand. Most instructions have
//! a few operands of one word each, whose kinds their positions alone decide.

use std::mem::discriminant;

use super::{Decoration, Kind, OperandInfo, Quantity, Shape};
use crate::{Id, Operand, Operands};

/// The most operands that a pattern describes: as many as [`Operands`] holds inline.
const LENGTH: usize = 4;

/// A list that matches the pattern fits the grammar. One that does not may fit it all the same.
#[derive(Clone, Copy)]
pub(crate) struct Pattern {
    /// An operand of the right kind for each position.
    kinds: [Operand; LENGTH],
    /// A bit for each position that holds an id.
    ids: u8,
    /// A bit for each number of operands at which the list may end.
    lengths: u8,
}

impl Pattern {
    /// Matches nothing.
    pub(super) const NONE: Self = Self {
        kinds: [Operand::Literal(0); LENGTH],
        ids: 0,
        lengths: 0,
    };

    pub(super) const fn of(mut grammar: &[OperandInfo]) -> Self {
        let (mut pattern, mut position) = (Self::NONE, 0);
        loop {
            if !has_required(grammar) {
                pattern.lengths |= 1 << position;
            }
            let ([next, rest @ ..], 0..LENGTH) = (grammar, position) else {
                return pattern;
            };
            pattern.kinds[position] = match next.shape {
                Shape::Id => Operand::Id(Id::FIRST),
                Shape::Literal => Operand::Literal(0),
                Shape::Enum(kind) if !kind.has_parameters() => Operand::Enum(kind, 0),
                _ => return pattern,
            };
            pattern.ids |= (matches!(next.shape, Shape::Id) as u8) << position;
            if !matches!(next.quantity, Quantity::Many) {
                grammar = rest;
            }
            position += 1;
        }
    }

    /// The pattern of the parameters of `decoration`.
    #[inline]
    pub(crate) fn of_decoration(decoration: Decoration) -> &'static Self {
        /// The core decorations, by value.
        static CORE: [Pattern; 64] = {
            let mut patterns = [Pattern::NONE; _];
            let mut rest = Kind::Decoration.enumerants();
            while let [next, others @ ..] = rest
                && (next.value as usize) < patterns.len()
            {
                patterns[next.value as usize] = Pattern::of(next.parameters);
                rest = others;
            }
            patterns
        };
        CORE.get(decoration.0 as usize).unwrap_or(&Self::NONE)
    }

    /// Whether `operands` match, and `accepts` holds for each enumerant or mask among them.
    #[inline(always)]
    pub(crate) fn matches(
        &self,
        operands: &[Operand],
        accepts: impl Fn(Kind, u32) -> bool,
    ) -> bool {
        if operands.len() > LENGTH || self.lengths >> operands.len() & 1 == 0 {
            return false;
        }
        for (given, wanted) in operands.iter().zip(&self.kinds) {
            let is_right = match (*given, *wanted) {
                (Operand::Enum(kind, word), Operand::Enum(wanted, _)) => {
                    kind == wanted && accepts(kind, word)
                }
                _ => discriminant(given) == discriminant(wanted),
            };
            if !is_right {
                return false;
            }
        }
        true
    }

    /// Puts the first `length` of `words` in `out`, and tells whether they match and every id is from
    /// 1 to `largest_id`. `words` may go on past them, and must if they are few.
    ///
    /// It writes in place since a copy of what was just written piece by piece stalls the processor.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        words: &[u32],
        length: usize,
        largest_id: u32,
        out: &mut Operands,
    ) -> bool {
        let (Some(words), ..=LENGTH) = (words.first_chunk::<LENGTH>(), length) else {
            return false;
        };
        *out = Operands::from_buf(self.kinds);
        let mut out_of_range = 0;
        for (position, (operand, &word)) in out.iter_mut().zip(words).enumerate() {
            out_of_range |= u8::from(word.wrapping_sub(1) >= largest_id) << position;
            match operand {
                Operand::Id(id) => *id = Id::new(word).unwrap_or(Id::FIRST),
                Operand::Literal(it) | Operand::Enum(_, it) | Operand::Text(it) => *it = word,
            }
        }
        out.truncate(length);
        let end = 1 << length;
        (self.lengths & end != 0) & (out_of_range & self.ids & (end - 1) == 0)
    }
}

const fn has_required(grammar: &[OperandInfo]) -> bool {
    match grammar {
        [] => false,
        [first, rest @ ..] => matches!(first.quantity, Quantity::One) || has_required(rest),
    }
}
