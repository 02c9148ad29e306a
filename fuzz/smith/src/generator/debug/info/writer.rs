//! Writes one debug instruction in the form of its set, and makes up names and positions.

use spvtrip_codec::spec::{Op, ShaderDebugInfoOp as D, Shape};
use spvtrip_codec::{Constant, Declaration, Id, Instruction, Operand, Operands};

use super::Describer;
use super::style::Compiler;
use crate::Term;
use crate::generator::debug::{COLUMNS, LINES};

/// A string or a debug instruction that is written once, when it is first needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shared {
    Word(&'static str),
    Name(char, u32),
    Number(u32),
    /// The only instruction of its kind, such as the compilation unit.
    Only(D),
    Header,
    Namespace,
    /// A type that the module does not declare, by its name.
    Type(&'static str),
    /// The stand-in for a struct that is referred to from within itself.
    Incomplete(Id),
    /// The variable that holds a runtime array's length.
    Length,
    /// A row of the table of expressions.
    Expression(usize),
}

/// Where something is declared: three operands of most instructions.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) source: Id,
    pub(super) line: u32,
    pub(super) column: u32,
}

impl Describer<'_, '_> {
    /// Whether to write `op`, which the description can do without, one time in `odds`.
    pub(super) fn adds(&mut self, op: D, odds: u32) -> bool {
        self.g.choices.one_in(odds) && self.g.choices.takes(Term::Extended(self.style.set, op.0))
    }

    /// Literals and enumerants among `operands` become constants where the set's grammar has ids.
    fn encode(&mut self, op: D, operands: &[Operand]) -> Operands {
        let info = self.style.set.instruction(op.0);
        let grammar = info.expect("the set has the instruction").operands;
        let mut encoded = Operands::with_capacity(2 + operands.len());
        encoded.push(self.import.into());
        encoded.push(op.into());
        for (at, &operand) in operands.iter().enumerate() {
            encoded.push(match (operand, grammar[at.min(grammar.len() - 1)].shape) {
                (Operand::Id(_), _) => operand,
                (_, Shape::Literal) => Operand::Literal(operand.word()),
                (_, Shape::Enum(kind)) => Operand::Enum(kind, operand.word()),
                _ => self.number(operand.word()).into(),
            });
        }
        encoded
    }

    /// An instruction for a function's body.
    pub(super) fn instruction(&mut self, op: D, operands: &[Operand]) -> Instruction {
        Instruction {
            op: Op::ExtInst,
            ty: Some(self.void),
            id: Some(self.g.builder.id()),
            operands: self.encode(op, operands),
            line: None,
        }
    }

    /// Writes an instruction at module scope.
    pub(super) fn declare(&mut self, op: D, operands: &[Operand]) -> Id {
        let id = self.g.builder.id();
        self.declare_as(id, op, operands)
    }

    pub(super) fn declare_as(&mut self, id: Id, op: D, operands: &[Operand]) -> Id {
        let is_ahead = |&announced: &Id| operands.contains(&announced.into());
        let looks_ahead = self.announced.iter().any(is_ahead)
            && self.g.choices.takes(Op::ExtInstWithForwardRefsKHR);
        let declaration = Declaration::Other {
            op: match looks_ahead {
                true => Op::ExtInstWithForwardRefsKHR,
                false => Op::ExtInst,
            },
            ty: Some(self.void),
            id: Some(id),
            operands: self.encode(op, operands),
        };
        match self.style.compiler {
            Compiler::Glslang => self.g.builder.module.globals.push(declaration.into()),
            Compiler::Dxc | Compiler::Clang => self.declarations.push(declaration.into()),
        }
        id
    }

    pub(super) fn once(&mut self, key: Shared, write: impl FnOnce(&mut Self) -> Id) -> Id {
        if let Some(&id) = self.shared.get(&key) {
            return id;
        }
        let id = write(self);
        self.shared.insert(key, id);
        id
    }

    pub(super) fn number(&mut self, number: u32) -> Id {
        self.once(Shared::Number(number), |d| d.g.uint_constant(number).id)
    }

    pub(super) fn truth(&mut self) -> Id {
        let bool = self.g.bool();
        self.g.declare_constant(bool, Constant::Bool(true)).id
    }

    /// `DebugInfoNone`.
    pub(super) fn none(&mut self) -> Id {
        let op = D::DebugInfoNone;
        self.once(Shared::Only(op), |d| d.declare(op, &[]))
    }

    pub(super) fn word(&mut self, text: &'static str) -> Id {
        self.once(Shared::Word(text), |d| d.g.string(text))
    }

    /// A name such as `m2`.
    pub(super) fn numbered(&mut self, letter: char, number: u32) -> Id {
        self.once(Shared::Name(letter, number), |d| {
            d.g.string(&format!("{letter}{number}"))
        })
    }

    /// A name that nothing else has.
    pub(super) fn fresh_name(&mut self, letter: char) -> Id {
        self.serial += 1;
        self.g.string(&format!("{letter}{}", self.serial))
    }

    /// The same line as before or a later one, and round again, so that few constants serve all.
    pub(super) fn position(&mut self) -> Position {
        let roll = u32::from(self.g.choices.byte());
        self.line = (self.line - 1 + roll % 3) % LINES + 1;
        Position {
            source: match roll {
                240.. => self.header_source(),
                _ => self.source(),
            },
            line: self.line,
            column: roll % COLUMNS,
        }
    }

    /// The operands that most declarations start with: `name`, `second`, a position and `parent`.
    pub(super) fn head(&mut self, name: Id, second: impl Into<Operand>, parent: Id) -> Head {
        let at = self.position();
        let mut head = Head::new();
        head.extend([name.into(), second.into(), at.source.into()]);
        head.extend([at.line.into(), at.column.into(), parent.into()]);
        head
    }
}

/// Room for the operands of any debug instruction without a list.
pub(super) type Head = smallvec::SmallVec<[Operand; 12]>;
