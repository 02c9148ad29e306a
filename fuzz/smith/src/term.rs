//! Opcodes and enumerants: the smallest things that a tool can refuse, and that a module can go without.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spvtrip_codec::Operand;
use spvtrip_codec::spec::{Capability, ExtSet, GlslOp, Kind, Op, OpenClOp};

/// An opcode, an instruction of an extended set, or an enumerant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Term {
    /// An opcode.
    Core(Op),
    /// The instruction with this number in an extended set.
    Extended(ExtSet, u32),
    /// A value of an enum, or one bit of a mask.
    Enumerant(Kind, u32),
}

/// The sets and the kinds among whose members the generator chooses.
const SETS: &[ExtSet] = &[
    ExtSet::Glsl,
    ExtSet::OpenCl,
    ExtSet::OpenClDebugInfo,
    ExtSet::ShaderDebugInfo,
];
const KINDS: &[Kind] = &[
    Kind::BuiltIn,
    Kind::Decoration,
    Kind::Dim,
    Kind::ExecutionMode,
    Kind::ExecutionModel,
    Kind::GroupOperation,
    Kind::ImageFormat,
    Kind::ImageOperands,
    Kind::LoopControl,
    Kind::StorageClass,
];

/// What a [`Terms`] can hold, in the order of its bits.
static ALL: LazyLock<Vec<Term>> = LazyLock::new(|| {
    let core = Op::all().iter().map(|info| Term::Core(info.op));
    let extended = SETS.iter().flat_map(|&set| {
        let instructions = set.instructions().iter();
        instructions.map(move |info| Term::Extended(set, info.number))
    });
    let enumerants = KINDS.iter().flat_map(|&kind| {
        let enumerants = kind.enumerants().iter();
        enumerants.map(move |info| Term::Enumerant(kind, info.value))
    });
    core.chain(extended).chain(enumerants).collect()
});
static BITS: LazyLock<FxHashMap<Term, usize>> =
    LazyLock::new(|| ALL.iter().copied().zip(0..).collect());

impl Term {
    /// Every term that a [`Terms`] can hold.
    pub fn all() -> &'static [Self] {
        &ALL
    }

    /// The term of an enumerant, such as `Dim::Cube`.
    ///
    /// # Panics
    ///
    /// If it is an id or a literal.
    pub fn of(enumerant: impl Into<Operand>) -> Self {
        match enumerant.into() {
            Operand::Enum(kind, value) => Self::Enumerant(kind, value),
            other => panic!("{other:?} is no enumerant"),
        }
    }
}

impl Term {
    /// The capabilities of which a module that has it must declare one. `None` if it needs none.
    pub fn capabilities(self) -> Option<&'static [Capability]> {
        let capabilities = match self {
            Self::Core(op) => op.info()?.availability.capabilities,
            Self::Extended(set, number) => set.instruction(number)?.capabilities,
            Self::Enumerant(kind, value) => kind.enumerant(value)?.availability.capabilities,
        };
        Some(capabilities).filter(|it| !it.is_empty())
    }
}

impl From<Op> for Term {
    fn from(op: Op) -> Self {
        Self::Core(op)
    }
}

impl From<GlslOp> for Term {
    fn from(op: GlslOp) -> Self {
        Self::Extended(ExtSet::Glsl, op.0)
    }
}

impl From<OpenClOp> for Term {
    fn from(op: OpenClOp) -> Self {
        Self::Extended(ExtSet::OpenCl, op.0)
    }
}

/// Its name in the grammar, after that of its set or kind. This is the form to store.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Core(op) => op.fmt(f),
            Self::Extended(set, number) => match set.instruction(number) {
                Some(info) => write!(f, "{} {}", set.import_name(), info.name),
                None => write!(f, "{} {number}", set.import_name()),
            },
            Self::Enumerant(kind, value) => write!(f, "{} {}", kind.name(), kind.display(value)),
        }
    }
}

/// A set of terms. Its serialized form is compact, and changes between releases.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Terms([u64; 32]);

impl Terms {
    /// The empty set.
    pub const NONE: Self = Self([0; 32]);

    /// Adds `term`, if it is one of [`Term::all`].
    pub fn insert(&mut self, term: Term) {
        if let Some(bit) = BITS.get(&term) {
            self.0[bit / 64] |= 1 << (bit % 64);
        }
    }

    /// Takes `term` out.
    pub fn remove(&mut self, term: Term) {
        if let Some(bit) = BITS.get(&term) {
            self.0[bit / 64] &= !(1 << (bit % 64));
        }
    }

    /// Whether `term` is in the set.
    pub fn contains(&self, term: Term) -> bool {
        BITS.get(&term)
            .is_some_and(|bit| self.0[bit / 64] >> (bit % 64) & 1 == 1)
    }

    /// The terms, in the order of [`Term::all`].
    pub fn iter(&self) -> impl Iterator<Item = Term> + Clone {
        self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            let bits = rests.take_while(|&rest| rest != 0).map(u64::trailing_zeros);
            bits.filter_map(move |bit| ALL.get(64 * index + bit as usize).copied())
        })
    }
}

impl FromIterator<Term> for Terms {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Self {
        let mut set = Self::NONE;
        terms.into_iter().for_each(|term| set.insert(term));
        set
    }
}

impl fmt::Debug for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.iter().map(|term| term.to_string());
        f.debug_set().entries(names).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_has_room_for_every_term() {
        let all: Terms = Term::all().iter().copied().collect();
        assert!(all.iter().eq(Term::all().iter().copied()));
    }
}
