//! Idioms: code in the shape that some optimization looks for.
//!
//! Code that is drawn an instruction at a time seldom has such a shape. So a run of statements may
//! get a policy, which is one of the features here, and then about half of its statements, and of
//! those nested in it, are idioms of that feature.
//!
//! An idiom uses only what the module's other features allow. Some code takes four or five features
//! at once, which seldom meet by chance, so one module in four has a theme: features that one kind of
//! program uses together.

mod composites;
mod constants;
mod dead;
mod diamonds;
mod flags;
mod functions;
mod identities;
mod loops;
mod precise;
mod repetition;

use spvtrip_codec::spec::{Decoration, Op};

use super::scope::Value;
use super::{Generator, families};
use crate::{Feature as F, Features, Term};

/// Each policy with its idioms.
const POLICIES: &[(F, &[Idiom])] = &[
    // Twice, since it serves several passes.
    (F::LoopIdioms, loops::IDIOMS),
    (F::LoopIdioms, loops::IDIOMS),
    (F::ArrayLoops, loops::ARRAY_IDIOMS),
    (F::ConstantOperands, constants::IDIOMS),
    (F::Identities, identities::IDIOMS),
    (F::PreciseMath, precise::IDIOMS),
    (F::SubgroupIdioms, loops::SUBGROUP_IDIOMS),
    (F::Repetition, repetition::IDIOMS),
    (F::Diamonds, diamonds::IDIOMS),
    (F::Flags, flags::IDIOMS),
    (F::CompositeIdioms, composites::IDIOMS),
    (F::SmallFunctions, functions::IDIOMS),
    (F::DeadCode, dead::IDIOMS),
];

pub(super) struct Idiom {
    emit: fn(&mut Generator<'_>),
    /// How often it comes up among its policy's.
    weight: usize,
    /// How deep the constructs go that it opens.
    levels: u32,
    /// The features that it needs besides its policy's.
    also: Features,
}

/// An idiom that opens no construct.
const fn idiom(emit: fn(&mut Generator<'_>)) -> Idiom {
    Idiom {
        emit,
        weight: 1,
        levels: 0,
        also: Features::NONE,
    }
}

impl Idiom {
    const fn levels(self, levels: u32) -> Self {
        Self { levels, ..self }
    }

    const fn times(self, weight: usize) -> Self {
        Self { weight, ..self }
    }

    const fn with(self, features: &[F]) -> Self {
        Self {
            also: Features::from_slice(features),
            ..self
        }
    }
}

/// A feature that has idioms, with those.
pub(super) type Policy = &'static (F, &'static [Idiom]);

impl Generator<'_> {
    /// The policy of a run of statements. Inside another run it is mostly that one's.
    pub(super) fn any_policy(&mut self) -> Option<Policy> {
        let features = self.plan.features;
        let enabled = POLICIES.iter().filter(|policy| features.contains(policy.0));
        enabled.clone().next()?;
        let required = enabled
            .clone()
            .filter(|it| self.plan.required.contains(it.0));
        let unused = required.clone().find(|it| !self.policies.contains(it.0));
        match self.choices.below(4) {
            _ if unused.is_some() => unused,
            ..=2 if self.body.policy.is_some() => self.body.policy,
            0 => None,
            1 if required.clone().next().is_some() => self.choices.among(required),
            _ => self.choices.among(enabled),
        }
    }

    /// Perhaps adds an idiom of the current policy.
    pub(super) fn maybe_idiom(&mut self) -> bool {
        let Some(&(feature, idioms)) = self.body.policy.filter(|_| !self.body.is_dead) else {
            return false;
        };
        if self.policies.contains(feature) && !self.choices.one_in(2) {
            return false;
        }
        let (room, features) = (self.room(), self.plan.features);
        let fits = |idiom: &&Idiom| idiom.levels <= room && features.contains_all(idiom.also);
        let weighted = idioms
            .iter()
            .filter(fits)
            .flat_map(|it| std::iter::repeat_n(it, it.weight));
        let Some(idiom) = self.choices.among(weighted) else {
            return false;
        };
        self.policies |= feature;
        (idiom.emit)(self);
        true
    }

    /// Whether the features allow an instruction, and steering does.
    fn allows(&self, term: impl Into<Term>) -> bool {
        let term = term.into();
        families::owner(term).is_none_or(|feature| self.has(feature)) && !self.choices.avoids(term)
    }

    /// One of these instructions that is allowed.
    fn any_allowed<T: Copy + Into<Term>>(&mut self, items: &[T]) -> Option<T> {
        let allowed = items.iter().copied().filter(|&item| self.allows(item));
        let allowed: smallvec::SmallVec<[T; 16]> = allowed.collect();
        self.choices.term_among(allowed.iter().copied(), Into::into)
    }

    /// Offers what an idiom has just computed to later instructions.
    ///
    /// A runnable program may instead relax it. Then nothing that is compared may depend on it, so
    /// it is only stored for a moment, which keeps it alive.
    fn conclude(&mut self, value: Value) {
        let is_relaxed =
            self.plan.runnable && self.can_relax(value.ty) && self.wants(F::RelaxedPrecision, 3);
        if !is_relaxed {
            self.keep(value);
            return;
        }
        self.mark(value, Decoration::RelaxedPrecision);
        let (uint, word) = (self.uint(), self.scratch_word());
        let saved = self.op(Op::Load, uint, operands![word]);
        for stored in self.digest(value).into_iter().chain([saved]) {
            self.effect(Op::Store, operands![word, stored]);
        }
    }

    /// A 32-bit word that is computed from `a` and `b` by an instruction of the base.
    fn combine(&mut self, a: Value, b: Value) -> Value {
        let ops = [Op::IAdd, Op::BitwiseXor, Op::ISub, Op::IMul, Op::BitwiseOr];
        let op = self.choices.term(&ops, Term::from);
        self.op(op, a.ty, operands![a, b])
    }

    /// A 32-bit word that depends on the input.
    fn any_word(&mut self) -> Value {
        let uint = self.uint();
        self.computed(uint)
    }
}

/// For the table of families, so that a runnable program can be relaxed without any policy.
pub(super) fn relaxable(g: &mut Generator<'_>) {
    let (a, b) = (g.any_word(), g.any_word());
    let value = g.combine(a, b);
    g.conclude(value);
}
