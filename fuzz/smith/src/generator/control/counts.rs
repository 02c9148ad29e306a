//! How a loop counts its rounds: from where, by what step, and with which test.

use spvtrip_codec::spec::{Decoration, Op};

use crate::Feature;
use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::types::{Scalar, U32};

/// The most rounds of a loop that counts plainly.
pub(in crate::generator) const ROUNDS: u32 = 4;

/// The values that a counter takes. It never wraps, in the sense in which it is compared.
#[derive(Clone, Copy)]
pub(in crate::generator) struct Count {
    pub(in crate::generator) scalar: Scalar,
    pub(in crate::generator) first: i64,
    pub(in crate::generator) step: i64,
    /// At most so many.
    pub(in crate::generator) rounds: u32,
    pub(in crate::generator) is_signed: bool,
    /// Whether a step down is a subtraction, and not the addition of a negative number.
    pub(super) subtracts: bool,
    pub(super) limit: Value,
    /// What holds between the counter and the limit while the loop goes on.
    pub(super) relation: Relation,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::generator) enum Relation {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

impl Relation {
    pub(in crate::generator) const ALL: [Self; 6] = [
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
        Self::Equal,
        Self::NotEqual,
    ];

    pub(in crate::generator) fn op(self, is_signed: bool) -> Op {
        let [unsigned, signed] = match self {
            Self::Less => [Op::ULessThan, Op::SLessThan],
            Self::LessOrEqual => [Op::ULessThanEqual, Op::SLessThanEqual],
            Self::Greater => [Op::UGreaterThan, Op::SGreaterThan],
            Self::GreaterOrEqual => [Op::UGreaterThanEqual, Op::SGreaterThanEqual],
            Self::Equal => [Op::IEqual; 2],
            Self::NotEqual => [Op::INotEqual; 2],
        };
        if is_signed { signed } else { unsigned }
    }

    pub(super) fn negated(self) -> Self {
        match self {
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
        }
    }

    /// The same, with the operands in the other order.
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

impl Count {
    /// The counter's bits in a round, which counts from 0.
    pub(in crate::generator) fn at(&self, round: i64) -> i64 {
        self.first.wrapping_add(self.step.wrapping_mul(round))
    }

    /// The opcode and the operand of a step, and what may be promised of it.
    pub(super) fn advance(&self) -> (Op, i64, Option<Decoration>) {
        let promise = match self.is_signed {
            true => Some(Decoration::NoSignedWrap),
            false => (self.step > 0 || self.subtracts).then_some(Decoration::NoUnsignedWrap),
        };
        match self.subtracts {
            true => (Op::ISub, -self.step, promise),
            false => (Op::IAdd, self.step, promise),
        }
    }
}

impl Generator<'_> {
    /// From 0 up to `rounds`, by 1.
    pub(in crate::generator) fn count_to(&mut self, rounds: u32) -> Count {
        Count {
            scalar: U32,
            first: 0,
            step: 1,
            rounds,
            is_signed: false,
            subtracts: false,
            limit: self.uint_constant(rounds),
            relation: Relation::Less,
        }
    }

    /// From 0 up to a small constant, or to a small number that depends on the input.
    pub(in crate::generator) fn plain_count(&mut self) -> Count {
        if !self.choices.one_in(2) {
            let rounds = self.choices.between(1, ROUNDS);
            return self.count_to(rounds);
        }
        let uint = self.uint();
        let value = self.computed(uint);
        Count {
            limit: self.masked(value, (ROUNDS - 1).into()),
            ..self.count_to(ROUNDS)
        }
    }

    /// `count` with its limit `by` nearer, which is 0 or 1, if that leaves it a subset of its values.
    pub(in crate::generator) fn shortened(&mut self, count: Count, by: Value) -> Count {
        if count.relation != Relation::Less {
            return count;
        }
        let limit = self.op(Op::ISub, by.ty, operands![count.limit, by]);
        Count { limit, ..count }
    }

    /// A constant number of rounds, at most `most`: up or down, by any step, in any integer type,
    /// and now and then at the edge of that type.
    pub(in crate::generator) fn constant_count(&mut self, most: u32) -> Count {
        let has_signed_tests = self.has(Feature::SignedOps);
        let is_wide = self.choices.one_in(6);
        let scalar = self.any_scalar(|scalar| {
            scalar.is_int()
                && (is_wide || scalar.width() == 32)
                && (has_signed_tests || !scalar.is_signed())
        });
        let is_signed = scalar.is_signed() != (has_signed_tests && self.choices.one_in(5));
        let rounds = 1 + self.choices.below(most).max(self.choices.below(most));
        let size = self.choices.pick(&[1, 1, 1, 1, 1, 2, 3, 4]);
        let (span, half) = (size * i128::from(rounds), 1_i128 << (scalar.width() - 1));
        let least = if is_signed { -half } else { 0 };
        let low = match self.choices.below(16) {
            ..=8 => 0,
            9 | 10 => 1,
            11 | 12 if is_signed => -2,
            11 | 12 => 2,
            13 => least + 2 * half - 1 - span,
            14 => least,
            // Across the point at which the other kind of comparison would go wrong.
            _ => least + half - 2,
        };
        let (is_down, kind) = (self.choices.one_in(4), self.choices.below(24));
        let (first, end, sign) = if is_down {
            (low + span, low, -1)
        } else {
            (low, low + span, 1)
        };
        // Any limit will do that lies between the last value and the one after it.
        let slack = i128::from(self.choices.below(size as u32));
        let (relation, limit) = match kind {
            ..=16 => (Relation::Less, end - sign * slack),
            17..=22 => (Relation::LessOrEqual, end - sign * (slack + 1)),
            _ => (Relation::NotEqual, end),
        };
        let ty = self.number(scalar, 1);
        Count {
            scalar,
            first: first as i64,
            step: (sign * size) as i64,
            rounds,
            is_signed,
            subtracts: is_down && !self.choices.one_in(3),
            limit: self.splat(ty, limit as u64),
            relation: if is_down {
                relation.mirrored()
            } else {
                relation
            },
        }
    }
}
