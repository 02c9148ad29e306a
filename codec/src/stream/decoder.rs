//! Tells the operands of an instruction apart by the grammar.

use super::RawInstruction;
use crate::spec::{ExtSet, Kind, Op, OperandInfo, Quantity, Shape};
use crate::{Error, Id, IdMap, Import, InstructionRef, Operand, Rule, Text};

/// Decodes the instructions of one module, which it must be given in order: the operands of
/// `OpSwitch` and `OpExtInst` depend on types and imports that came before.
#[derive(Debug)]
pub struct Decoder {
    operands: Vec<Operand>,
    context: Context,
    largest_id: u32,
}

#[derive(Debug)]
struct Context {
    /// The words in a literal of each integer type above 32 bits, and of each value of such a type.
    wide: IdMap<u32>,
    has_wide: bool,
    /// The imported sets whose operands are not all ids.
    sets: IdMap<ExtSet>,
}

#[derive(Clone, Copy)]
enum Fault {
    WordCount,
    Opcode,
    Missing(Shape),
    Parameter(Kind, u32),
    Unterminated,
    ZeroId,
    SpecOp(u32),
    Extra(usize),
}

impl Decoder {
    /// A decoder for the module `words`, of which it only takes the size.
    pub fn new(words: &[u32]) -> Self {
        Self {
            operands: Vec::with_capacity(64),
            context: Context {
                wide: IdMap::new(words.len() / 2),
                has_wide: false,
                sets: IdMap::new(0),
            },
            largest_id: 0,
        }
    }

    /// Decodes the next instruction. After an error it can go on with the one that follows.
    ///
    /// An unknown enumerant is no error. The words after it, which may be its parameters, are
    /// literals unless the grammar has a use for them.
    #[inline(always)]
    pub fn decode(&mut self, raw: RawInstruction<'_>) -> Result<InstructionRef<'_>, Error> {
        self.operands.clear();
        let mut cursor = Cursor {
            words: &raw.words[1..],
            out: &mut self.operands,
            context: &self.context,
            largest_id: self.largest_id,
            met_unknown: false,
        };
        let (ty, id) = cursor
            .instruction(raw)
            .map_err(|fault| fault.explain(raw))?;
        self.largest_id = cursor.largest_id;
        self.context.learn(raw, ty, id);
        Ok(InstructionRef {
            op: raw.op(),
            ty,
            id,
            operands: &self.operands,
        })
    }

    /// Passes over an instruction that fits the grammar, and has this result type and result id.
    #[inline(always)]
    pub(crate) fn skip(&mut self, raw: RawInstruction<'_>, ty: Option<Id>, id: Option<Id>) {
        if self.context.has_wide | matches!(raw.op(), Op::TypeInt | Op::ExtInstImport) {
            self.context.learn(raw, ty, id);
        }
    }

    /// How many words each literal of an `OpSwitch` on `selector` has.
    pub(crate) fn case_words(&self, selector: Id) -> usize {
        self.context.case_words(selector)
    }

    /// The number of the largest id that was decoded so far, or 0.
    pub(crate) fn largest_id(&self) -> u32 {
        self.largest_id
    }
}

impl Context {
    /// `raw` fits the grammar.
    #[inline(always)]
    fn learn(&mut self, raw: RawInstruction<'_>, ty: Option<Id>, id: Option<Id>) {
        if self.has_wide
            && let (Some(ty), Some(id)) = (ty, id)
            && let Some(&words) = self.wide.get(ty)
        {
            self.wide.insert(id, words);
        } else if raw.op() == Op::TypeInt
            && let (Some(id), width @ 33..) = (id, raw.words[2])
        {
            self.wide.insert(id, width.div_ceil(32));
            self.has_wide = true;
        } else if raw.op() == Op::ExtInstImport
            && let Some(id) = id
        {
            self.learn_import(id, &raw.words[2..]);
        }
    }

    fn learn_import(&mut self, id: Id, mut name: &[u32]) {
        let name = Text::take(&mut name).unwrap_or_default();
        let import = Import { id, name };
        // Non-semantic sets take nothing but ids, and grow without notice.
        if let Some(set) = import.set().filter(|_| !import.is_non_semantic()) {
            self.sets.insert(id, set);
        }
    }

    fn case_words(&self, selector: Id) -> usize {
        self.wide.get(selector).map_or(1, |&words| words as usize)
    }

    /// The operands of an extended instruction, unless they are just ids.
    fn extended(&self, set: Id, number: u32) -> Option<&'static [OperandInfo]> {
        Some(self.sets.get(set)?.instruction(number)?.operands)
    }
}

struct Cursor<'a> {
    words: &'a [u32],
    out: &'a mut Vec<Operand>,
    context: &'a Context,
    largest_id: u32,
    met_unknown: bool,
}

impl Cursor<'_> {
    #[inline(always)]
    fn instruction(&mut self, raw: RawInstruction<'_>) -> Result<(Option<Id>, Option<Id>), Fault> {
        if raw.word_count() != raw.words.len() {
            return Err(Fault::WordCount);
        }
        let info = raw.op().info().ok_or(Fault::Opcode)?;
        let ty = if info.has_type {
            Some(self.id()?)
        } else {
            None
        };
        let id = if info.has_result {
            Some(self.id()?)
        } else {
            None
        };
        self.list(info.operands)?;
        if !self.words.is_empty() {
            if !self.met_unknown {
                return Err(Fault::Extra(self.words.len()));
            }
            self.literals(self.words.len())?;
        }
        Ok((ty, id))
    }

    #[inline(always)]
    fn list(&mut self, operands: &[OperandInfo]) -> Result<(), Fault> {
        for operand in operands {
            if operand.quantity != Quantity::One && self.words.is_empty() {
                break;
            }
            loop {
                match operand.shape {
                    Shape::Id => self.push_id()?,
                    Shape::Literal => self.push_literal()?,
                    Shape::ExtInst => return self.extended(),
                    shape => self.uncommon(shape)?,
                }
                if operand.quantity != Quantity::Many || self.words.is_empty() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// [`Self::list`] for parameters. The grammar, not the input, bounds how deep this goes.
    #[inline(never)]
    fn nested(&mut self, operands: &[OperandInfo]) -> Result<(), Fault> {
        self.list(operands)
    }

    #[inline]
    fn uncommon(&mut self, shape: Shape) -> Result<(), Fault> {
        match shape {
            Shape::Enum(kind) => self.enumerant(kind),
            Shape::Text => self.text(),
            Shape::Number => self.literals(self.words.len().max(1)),
            Shape::SpecOp => self.spec_op(),
            Shape::Case => {
                let selector = self.out[0].id();
                self.literals(selector.map_or(1, |id| self.context.case_words(id)))?;
                self.push_id()
            }
            Shape::IdLiteral => self.push_id().and_then(|()| self.push_literal()),
            Shape::IdId => self.push_id().and_then(|()| self.push_id()),
            Shape::Id | Shape::Literal | Shape::ExtInst => unreachable!("`list` takes these"),
        }
    }

    #[inline(always)]
    fn word(&mut self, shape: Shape) -> Result<u32, Fault> {
        self.words
            .split_off_first()
            .copied()
            .ok_or(Fault::Missing(shape))
    }

    #[inline(always)]
    fn id(&mut self) -> Result<Id, Fault> {
        let word = self.word(Shape::Id)?;
        self.largest_id = self.largest_id.max(word);
        Id::new(word).ok_or(Fault::ZeroId)
    }

    #[inline(always)]
    fn push_id(&mut self) -> Result<(), Fault> {
        let id = self.id()?;
        self.out.push(Operand::Id(id));
        Ok(())
    }

    #[inline(always)]
    fn push_literal(&mut self) -> Result<(), Fault> {
        let word = self.word(Shape::Literal)?;
        self.out.push(Operand::Literal(word));
        Ok(())
    }

    fn literals(&mut self, count: usize) -> Result<(), Fault> {
        let words = self
            .words
            .split_off(..count)
            .ok_or(Fault::Missing(Shape::Literal))?;
        self.out
            .extend(words.iter().map(|&word| Operand::Literal(word)));
        Ok(())
    }

    fn text(&mut self) -> Result<(), Fault> {
        let last = self
            .words
            .iter()
            .position(|&word| Text::bytes_before_nul(word) < 4);
        let (words, rest) = self.words.split_at(last.ok_or(Fault::Unterminated)? + 1);
        self.out
            .extend(words.iter().map(|&word| Operand::Text(word)));
        self.words = rest;
        Ok(())
    }

    #[inline(always)]
    fn enumerant(&mut self, kind: Kind) -> Result<(), Fault> {
        let word = self.word(Shape::Enum(kind))?;
        self.out.push(Operand::Enum(kind, word));
        if kind.has_parameters() {
            self.parameters(kind, word)
        } else {
            Ok(())
        }
    }

    fn parameters(&mut self, kind: Kind, word: u32) -> Result<(), Fault> {
        for part in kind.enumerants_in(word) {
            match part {
                Ok(enumerant) if enumerant.parameters.is_empty() => {}
                Ok(enumerant) => {
                    self.nested(enumerant.parameters)
                        .map_err(|fault| match fault {
                            Fault::Missing(_) => Fault::Parameter(kind, enumerant.value),
                            other => other,
                        })?
                }
                Err(_) => self.met_unknown = true,
            }
        }
        Ok(())
    }

    fn extended(&mut self) -> Result<(), Fault> {
        let set = self.out[0].id();
        let number = self.word(Shape::Literal)?;
        self.out.push(Operand::Literal(number));
        let ids = [OperandInfo {
            shape: Shape::Id,
            quantity: Quantity::Many,
        }];
        self.nested(
            set.and_then(|set| self.context.extended(set, number))
                .unwrap_or(&ids),
        )
    }

    fn spec_op(&mut self) -> Result<(), Fault> {
        let word = self.word(Shape::Literal)?;
        self.out.push(Operand::Literal(word));
        let is_plain = |operand: &OperandInfo| {
            matches!(operand.shape, Shape::Id | Shape::Literal | Shape::Enum(_))
        };
        match u16::try_from(word)
            .ok()
            .and_then(|number| Op(number).info())
        {
            Some(info) if info.has_type && info.operands.iter().all(is_plain) => {
                self.nested(info.operands)
            }
            _ => Err(Fault::SpecOp(word)),
        }
    }
}

impl Fault {
    #[cold]
    fn explain(self, raw: RawInstruction<'_>) -> Error {
        let (op, claimed, left) = (raw.op(), raw.word_count(), raw.words.len());
        let (rule, message) = match self {
            Self::WordCount if claimed == 0 => {
                (Rule::WordCount, format!("{op} has a word count of 0"))
            }
            Self::WordCount => (
                Rule::WordCount,
                format!("the module is cut short: {op} has {left} of its {claimed} words"),
            ),
            Self::Opcode => (Rule::UnknownOpcode, format!("{op} is unknown")),
            Self::Missing(Shape::Id) => (Rule::Operands, format!("{op} ends where an id is due")),
            Self::Missing(Shape::Enum(kind)) => (
                Rule::Operands,
                format!("{op} ends where its {} is due", kind.name()),
            ),
            Self::Missing(_) => (Rule::Operands, format!("{op} ends where a literal is due")),
            Self::Parameter(kind, value) => (
                Rule::Operands,
                format!("{op} lacks a parameter of {}", kind.display(value)),
            ),
            Self::Unterminated => (
                Rule::Operands,
                format!("{op} lacks a string that ends with a NUL"),
            ),
            Self::ZeroId => (Rule::IdBound, format!("{op} has the id 0")),
            Self::SpecOp(number) => (
                Rule::Operands,
                format!("{op} cannot compute opcode {number}"),
            ),
            Self::Extra(1) => (
                Rule::Operands,
                format!("{op} has a word after its last operand"),
            ),
            Self::Extra(count) => (
                Rule::Operands,
                format!("{op} has {count} words after its last operand"),
            ),
        };
        Error::new(rule, raw.offset, message)
    }
}
