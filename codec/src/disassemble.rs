//! Prints instructions in the assembly language of SPIRV-Tools.

use std::fmt::{self, Write};

use crate::spec::{ExtSet, Op};
use crate::stream::{self, Decoder, HEADER_WORDS, Header};
use crate::{Annotation, IdMap, InstructionRef, Number, Operand, Text};

/// The assembly of any words, valid or not, with numeric ids and one instruction on each line.
///
/// For a valid module, `spirv-as --preserve-numeric-ids` gives the same instructions back. What
/// text cannot carry exactly, such as a NaN or a control character, is written as raw `!` words.
pub fn disassemble(words: &[u32]) -> String {
    let words = &stream::native_order(words);
    let listing = fmt::from_fn(|f| {
        match Header::read(words) {
            Ok(header) => writeln!(f, "; Version: {}", header.version)?,
            Err(error) => writeln!(f, "; {error}")?,
        }
        let mut decoder = Decoder::new(words);
        let mut notation = Notation::new(words.len().saturating_sub(HEADER_WORDS) / 2);
        for raw in stream::instructions(words) {
            match decoder.decode(raw) {
                Ok(instruction) => {
                    notation.learn(instruction);
                    writeln!(f, "{}", notation.display(instruction))?;
                }
                Err(error) => {
                    raw.words
                        .iter()
                        .try_for_each(|word| write!(f, "!{word:#010x} "))?;
                    writeln!(f, "; {error}")?;
                }
            }
        }
        Ok(())
    });
    listing.to_string()
}

#[derive(Clone, Copy)]
enum Scalar {
    Int {
        width: u32,
        signed: bool,
    },
    Float {
        width: u32,
    },
    /// A float with an encoding of its own.
    Opaque,
}

/// What must be known of earlier instructions to print numbers and extended instructions.
pub(crate) struct Notation {
    /// For each scalar type, and each value of one.
    scalars: IdMap<Scalar>,
    /// For each import, its set, and whether that is a version whose names older assemblers lack.
    sets: IdMap<(ExtSet, bool)>,
}

impl Notation {
    pub(crate) fn new(instructions: usize) -> Self {
        Self {
            scalars: IdMap::new(instructions),
            sets: IdMap::new(0),
        }
    }

    pub(crate) fn learn(&mut self, instruction: InstructionRef<'_>) {
        let Some(id) = instruction.id else { return };
        let scalar = match (instruction.op, instruction.operands) {
            (Op::TypeInt, [width, sign]) => Some(Scalar::Int {
                width: width.word(),
                signed: sign.word() != 0,
            }),
            (Op::TypeFloat, [width]) => Some(Scalar::Float {
                width: width.word(),
            }),
            (Op::TypeFloat, _) => Some(Scalar::Opaque),
            (Op::ExtInstImport, name) => {
                // spirv-as takes numbers for every non-semantic set, but names only for some.
                let is_named =
                    |set: &ExtSet| !matches!(set, ExtSet::DebugPrintf | ExtSet::DebugBreak);
                let name = Text::split(name).0;
                let set = ExtSet::from_import_name(name.as_bytes());
                let is_later =
                    set == Some(ExtSet::ShaderDebugInfo) && !name.as_bytes().ends_with(b".100");
                set.filter(is_named)
                    .and_then(|set| self.sets.insert(id, (set, is_later)));
                None
            }
            _ => instruction.ty.and_then(|ty| self.scalars.get(ty).copied()),
        };
        scalar.and_then(|scalar| self.scalars.insert(id, scalar));
    }

    pub(crate) fn display(&self, instruction: InstructionRef<'_>) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            instruction
                .id
                .iter()
                .try_for_each(|id| write!(f, "{id} = "))?;
            write!(f, "{}", instruction.op)?;
            instruction
                .ty
                .iter()
                .try_for_each(|ty| write!(f, " {ty}"))?;
            self.operands(f, instruction)
        })
    }

    /// A switch's literal for the selector `selector`.
    pub(crate) fn case(&self, selector: crate::Id, value: &Number) -> String {
        let text = self
            .scalars
            .get(selector)
            .and_then(|scalar| scalar.text(value));
        text.unwrap_or_else(|| value.bits().to_string())
    }

    fn operands(&self, f: &mut fmt::Formatter<'_>, instruction: InstructionRef<'_>) -> fmt::Result {
        let InstructionRef {
            op, ty, operands, ..
        } = instruction;
        let first_id = operands.first().and_then(|operand| operand.id());
        let scalar = match op {
            Op::Constant | Op::SpecConstant => ty.and_then(|ty| self.scalars.get(ty)),
            Op::Switch => first_id.and_then(|selector| self.scalars.get(selector)),
            _ => None,
        };
        let (mut rest, mut comment) = (operands, None);
        while let Some(&operand) = rest.first() {
            let (position, mut after) = (operands.len() - rest.len(), &rest[1..]);
            let text = match operand {
                Operand::Id(id) => Some(id.to_string()),
                Operand::Enum(kind, word) => {
                    let is_known = kind.enumerants_in(word).all(|part| part.is_ok())
                        && (word != 0 || kind.enumerant(0).is_some());
                    is_known.then(|| kind.display(word).to_string())
                }
                Operand::Text(_) => {
                    let text;
                    (text, after) = Text::split(rest);
                    quoted(&text).filter(|_| {
                        text.operands()
                            .eq(rest[..rest.len() - after.len()].iter().copied())
                    })
                }
                Operand::Literal(_) if let Some(scalar) = scalar => {
                    let number: Number =
                        rest.iter().map_while(|operand| operand.literal()).collect();
                    after = &rest[number.words().len()..];
                    scalar.text(&number)
                }
                Operand::Literal(word) => {
                    let name = match position {
                        0 if op == Op::SpecConstantOp => {
                            Op(word as u16).info().map(|info| &info.name["Op".len()..])
                        }
                        1 if op.is_extended() => {
                            let set = first_id.and_then(|set| self.sets.get(set));
                            let name = set
                                .and_then(|(set, _)| set.instruction(word))
                                .map(|info| info.name);
                            let is_later = set.is_some_and(|&(_, is_later)| is_later);
                            comment = name.filter(|_| is_later);
                            name.filter(|_| !is_later)
                        }
                        _ => None,
                    };
                    Some(name.map_or_else(|| word.to_string(), str::to_owned))
                }
            };
            let Some(text) = text else { break };
            write!(f, " {text}")?;
            rest = after;
        }
        // After one raw word, spirv-as no longer knows enumerants' names.
        rest.iter().try_for_each(|operand| match operand.id() {
            Some(id) => write!(f, " {id}"),
            None => write!(f, " !{:#010x}", operand.word()),
        })?;
        comment.map_or(Ok(()), |name| write!(f, " ; {name}"))
    }
}

impl Scalar {
    /// The number in decimal, if that reads back as the same words.
    fn text(self, number: &Number) -> Option<String> {
        let bits = number.bits();
        match self {
            Self::Int {
                width: width @ 1..=64,
                signed,
            } if Number::new(bits, width, signed) == *number => Some(match (signed, width) {
                (false, _) => bits.to_string(),
                (true, ..=32) => (bits as i32).to_string(),
                (true, _) => (bits as i64).to_string(),
            }),
            Self::Float { width } if Number::new(bits, width, false) == *number => {
                let (value, text) = match width {
                    16 => {
                        half(bits as u16).map(|value| (f64::from(value), format!("{value:?}")))?
                    }
                    32 => Some(f32::from_bits(bits as u32))
                        .filter(|value| !value.is_subnormal())
                        .map(|value| (f64::from(value), format!("{value:?}")))?,
                    64 => Some(f64::from_bits(bits)).map(|value| (value, format!("{value:?}")))?,
                    _ => return None,
                };
                (value.is_normal() || value == 0.0).then_some(text)
            }
            _ => None,
        }
    }
}

/// A 16-bit float that is zero or normal, widened.
fn half(bits: u16) -> Option<f32> {
    let (sign, magnitude) = (u32::from(bits >> 15) << 31, u32::from(bits & 0x7FFF));
    match magnitude {
        0 => Some(f32::from_bits(sign)),
        0x0400..0x7C00 => Some(f32::from_bits(
            sign | ((magnitude << 13) + ((127 - 15) << 23)),
        )),
        _ => None,
    }
}

/// The string in quotes, if it is UTF-8 and fits on a line.
fn quoted(text: &Text) -> Option<String> {
    let mut out = String::from('"');
    for character in str::from_utf8(text.as_bytes()).ok()?.chars() {
        match character {
            '"' | '\\' => write!(out, "\\{character}").ok()?,
            _ if character.is_control() => return None,
            _ => out.push(character),
        }
    }
    Some(out + "\"")
}

impl fmt::Display for InstructionRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Notation::new(0).display(*self).fmt(f)
    }
}

impl fmt::Display for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.decoration)?;
        let operands = &self.operands;
        Notation::new(0).operands(
            f,
            InstructionRef {
                op: Op::Decorate,
                ty: None,
                id: None,
                operands,
            },
        )
    }
}
