//! Generic instructions: an opcode and operands that say what they are.

use smallvec::SmallVec;

use crate::Id;
use crate::spec::{Kind, Op};

/// One word of an instruction after its result type and result id.
///
/// An [`Id`], a `u32` and every enum and mask of [`spec`](crate::spec) convert into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    /// A use of an id, scopes and memory semantics included.
    Id(Id),
    /// A number or one word of it. The number of an extended instruction and the opcode in
    /// `OpSpecConstantOp` are literals too.
    Literal(u32),
    /// An enumerant or a mask. Its parameters are the operands that follow, for a mask in
    /// ascending order of their bits.
    Enum(Kind, u32),
    /// Four bytes of a string: see [`Text`](super::Text).
    Text(u32),
}

/// The operands of one instruction. A few are stored inline.
pub type Operands = SmallVec<[Operand; 4]>;

impl Operand {
    /// The word that stands in the binary.
    #[inline]
    pub fn word(self) -> u32 {
        match self {
            Self::Id(id) => id.get(),
            Self::Literal(word) | Self::Enum(_, word) | Self::Text(word) => word,
        }
    }

    /// The id, if this is one.
    #[inline]
    pub fn id(self) -> Option<Id> {
        match self {
            Self::Id(id) => Some(id),
            _ => None,
        }
    }

    /// The number, if this is a literal.
    #[inline]
    pub fn literal(self) -> Option<u32> {
        match self {
            Self::Literal(word) => Some(word),
            _ => None,
        }
    }

    /// A copy of `operands`. A few are moved one by one, which beats a call to `memcpy`.
    #[inline(always)]
    pub(crate) fn copies(operands: &[Self]) -> Operands {
        const FILL: Operand = Operand::Literal(0);
        let inline = match *operands {
            [] => [FILL; 4],
            [a] => [a, FILL, FILL, FILL],
            [a, b] => [a, b, FILL, FILL],
            [a, b, c] => [a, b, c, FILL],
            [a, b, c, d] => [a, b, c, d],
            _ => return Operands::from_slice(operands),
        };
        Operands::from_buf_and_len(inline, operands.len())
    }
}

impl From<Id> for Operand {
    fn from(id: Id) -> Self {
        Self::Id(id)
    }
}

impl From<u32> for Operand {
    fn from(word: u32) -> Self {
        Self::Literal(word)
    }
}

/// The source position that an `OpLine` gives to the instructions after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// The `OpString` that names the file.
    pub file: Id,
    /// The line number.
    pub line: u32,
    /// The column number.
    pub column: u32,
}

/// An ordinary instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// The opcode.
    pub op: Op,
    /// The result type, if the opcode has one.
    pub ty: Option<Id>,
    /// The result id, if the opcode has one.
    pub id: Option<Id>,
    /// The words after those.
    pub operands: Operands,
    /// Its source position.
    pub line: Option<Line>,
}

impl Instruction {
    /// An instruction that defines the value `id` of type `ty`.
    pub fn value(op: Op, ty: Id, id: Id, operands: impl IntoIterator<Item: Into<Operand>>) -> Self {
        Self {
            ty: Some(ty),
            id: Some(id),
            ..Self::statement(op, operands)
        }
    }

    /// An instruction with no result.
    pub fn statement(op: Op, operands: impl IntoIterator<Item: Into<Operand>>) -> Self {
        Self {
            op,
            ty: None,
            id: None,
            operands: operands.into_iter().map(Into::into).collect(),
            line: None,
        }
    }

    /// The instruction, borrowed.
    #[inline]
    pub fn view(&self) -> InstructionRef<'_> {
        InstructionRef {
            op: self.op,
            ty: self.ty,
            id: self.id,
            operands: &self.operands,
        }
    }

    /// The operand at `index`, if there is one and it is an id.
    #[inline]
    pub fn id_at(&self, index: usize) -> Option<Id> {
        self.operands.get(index)?.id()
    }
}

/// Any instruction at all in generic form, as the stream decodes it or the serializer writes it.
/// `Display` prints it as one line of assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstructionRef<'a> {
    /// The opcode.
    pub op: Op,
    /// The result type, if the opcode has one.
    pub ty: Option<Id>,
    /// The result id, if the opcode has one.
    pub id: Option<Id>,
    /// The words after those.
    pub operands: &'a [Operand],
}

impl<'a> InstructionRef<'a> {
    /// The most words that an instruction can have (specification 2.3).
    pub const MAX_WORDS: usize = 0xFFFF;

    /// The ids that it uses: its result type, then those among its operands.
    #[inline]
    pub fn uses(self) -> impl Iterator<Item = Id> + 'a {
        let operands = self.operands.iter().filter_map(|operand| operand.id());
        self.ty.into_iter().chain(operands)
    }

    /// How many words it takes.
    #[inline]
    pub fn word_count(self) -> usize {
        1 + usize::from(self.ty.is_some()) + usize::from(self.id.is_some()) + self.operands.len()
    }

    /// Appends its words to `out`.
    ///
    /// # Panics
    ///
    /// If it has more than [`Self::MAX_WORDS`], which no decoded instruction has.
    #[inline]
    pub fn write(self, out: &mut Vec<u32>) {
        let count = self.word_count();
        let first = self.op.first_word(count);
        // Three words are always written, and those that are not wanted are taken back: whether an
        // instruction has a type or a result is too hard to predict for a branch.
        let length = out.len() + count - self.operands.len();
        let number = |id: Option<Id>| id.map_or(0, Id::get);
        out.extend([first, number(self.ty.or(self.id)), number(self.id)]);
        out.truncate(length);
        out.extend(self.operands.iter().map(|operand| operand.word()));
    }

    /// An owned copy at the source position `line`.
    #[inline(always)]
    pub fn to_instruction(self, line: Option<Line>) -> Instruction {
        Instruction {
            op: self.op,
            ty: self.ty,
            id: self.id,
            operands: Operand::copies(self.operands),
            line,
        }
    }
}
