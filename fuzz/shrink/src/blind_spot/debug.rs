//! The rules of debug information. The verifier knows none of them, and spirv-val knows more with
//! each release, and none for a version of a set that is newer than itself.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{ExtSet, Kind, Op, ShaderDebugInfoOp as D};
use spvtrip_codec::{Constant, DebugInfo, Declaration, Id, Operand, Text, Type};

use crate::debug_info::{Note, Notes, Role};
use crate::survey::Survey;

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Flaw {
    /// The operand at this position is not what the instruction takes there.
    Operand(D, usize),
    /// Too few operands, numbers that contradict each other, or the wrong place in the module.
    Instruction(D),
    /// A line or a column is outside the text of its source.
    Position,
    /// A basic type's size and encoding. What the input has is taken to be right.
    Basic(Option<u32>, Option<u32>),
    /// The indices of a value lead to no part of its variable.
    Indices,
    /// An expression describes a piece that is not within its variable, or that is all of it.
    Piece,
    /// A scalar is said to be the value of something that is none, or the reverse.
    ValueOfAnotherType,
    /// A build's identifier. What the input has is taken to be right.
    Build(Option<Text>),
}

struct Checker<'s, 'm> {
    survey: &'s Survey<'m>,
    notes: &'s Notes<'m>,
    strings: FxHashMap<Id, &'m Text>,
    /// Variables and parameters.
    storage: FxHashSet<Id>,
    /// The lengths of the lines of each source that has a text.
    lines: FxHashMap<Id, Vec<u32>>,
}

pub(super) fn flaws(survey: &Survey<'_>) -> Vec<Flaw> {
    let notes = &survey.notes;
    if notes.all.is_empty() {
        return Vec::new();
    }
    let checker = Checker::new(survey);
    let mut found = Vec::new();
    for &note in &notes.all {
        for (at, role) in note.roles() {
            found.extend((!checker.fits(note, at, role)).then_some(Flaw::Operand(note.op, at)));
            if role == Role::Line && !checker.is_in_source(note, at, at + 1) {
                found.push(Flaw::Position);
            }
        }
        let is_whole = note.operands.len() >= note.required() && checker.is_sound(note);
        found.extend((!is_whole).then_some(Flaw::Instruction(note.op)));
        found.extend(match note.op {
            D::DebugTypeBasic => Some(Flaw::Basic(
                checker.number(note, 1),
                checker.number(note, 2),
            )),
            D::DebugBuildIdentifier => Some(Flaw::Build(checker.string(note, 0).cloned())),
            D::DebugLine => {
                let is_inside =
                    checker.is_in_source(note, 1, 3) && checker.is_in_source(note, 2, 4);
                (!is_inside).then_some(Flaw::Position)
            }
            D::DebugDeclare | D::DebugValue => checker.mismatch(note),
            _ => None,
        });
    }
    found
}

impl<'s, 'm> Checker<'s, 'm> {
    fn new(survey: &'s Survey<'m>) -> Self {
        let module = survey.module;
        let strings = module.debug.iter().filter_map(|debug| match debug {
            DebugInfo::String { id, text } => Some((*id, text)),
            _ => None,
        });
        let globals = module
            .globals
            .iter()
            .filter_map(|global| match global.declaration {
                Declaration::Variable { id, .. } => Some(id),
                _ => None,
            });
        let locals = survey
            .instructions()
            .filter(|(_, it)| it.op == Op::Variable);
        let params = module
            .functions
            .iter()
            .flat_map(|function| &function.params);
        let mut checker = Self {
            survey,
            notes: &survey.notes,
            strings: strings.collect(),
            storage: (globals.chain(locals.filter_map(|(_, it)| it.id)))
                .chain(params.map(|param| param.id))
                .collect(),
            lines: FxHashMap::default(),
        };
        for pieces in survey
            .notes
            .all
            .chunk_by(|_, next| next.op == D::DebugSourceContinued)
        {
            if pieces[0].op == D::DebugSource
                && let Some(first) = checker.string(pieces[0], 1)
            {
                let rest = pieces[1..]
                    .iter()
                    .filter_map(|&piece| checker.string(piece, 0));
                let text: Vec<u8> = [first]
                    .into_iter()
                    .chain(rest)
                    .flat_map(Text::as_bytes)
                    .copied()
                    .collect();
                let text = text.strip_suffix(b"\n").unwrap_or(&text);
                let lengths = text
                    .split(|&byte| byte == b'\n')
                    .map(|line| line.len() as u32);
                checker.lines.insert(pieces[0].id, lengths.collect());
            }
        }
        checker
    }

    fn string(&self, note: Note<'_>, at: usize) -> Option<&'m Text> {
        self.strings.get(&note.id_at(at)?).copied()
    }

    fn number(&self, note: Note<'_>, at: usize) -> Option<u32> {
        match *note.operands.get(at)? {
            Operand::Id(id) => self.survey.number(id),
            literal => Some(literal.word()),
        }
    }

    fn fits(&self, note: Note<'_>, at: usize, role: Role) -> bool {
        let Some(id) = note.id_at(at) else {
            return true;
        };
        let (named, ty) = (self.notes.get(id), self.survey.type_of(id));
        let is = |op| named.is_some_and(|named| named.op == op);
        let is_constant = matches!(self.survey.constants.get(&id), Some(Constant::Number(_)));
        let is_integer = matches!(ty, Some(Type::Int { .. }));
        let is_word = is_constant
            && matches!(
                ty,
                Some(Type::Int {
                    width: 32,
                    signed: false
                })
            );
        let is_variable = is(D::DebugLocalVariable) || is(D::DebugGlobalVariable);
        match role {
            Role::String => self.strings.contains_key(&id),
            Role::Number | Role::Line => is_word,
            Role::Enumerant(kind) => {
                is_word
                    && self
                        .number(note, at)
                        .and_then(|it| kind.enumerant(it))
                        .is_some()
            }
            Role::Integer => is_constant && is_integer,
            Role::Size => is_constant && is_integer || is_variable || is(D::DebugInfoNone),
            Role::Index if note.op == D::DebugDeclare => is_integer,
            Role::Index => is_constant && is_integer || is_variable,
            Role::Type => named.is_some_and(Note::is_type),
            Role::TypeOrNothing => {
                named.is_some_and(Note::is_type)
                    || is(D::DebugInfoNone)
                    || self.survey.types.get(&id) == Some(&&Type::Void)
            }
            Role::Scope => named.is_some_and(Note::is_scope),
            Role::Is(op) => is(op),
            Role::Storage => self.storage.contains(&id),
            Role::Global => self.storage.contains(&id) || is_constant || is(D::DebugInfoNone),
            Role::Any => true,
        }
    }

    /// Whether these operands are a line and a column of the instruction's source. Line 0 is no line.
    fn is_in_source(&self, note: Note<'_>, line: usize, column: usize) -> bool {
        let mut ids = note.operands.iter().filter_map(|operand| operand.id());
        let lengths = ids.find_map(|id| self.lines.get(&id));
        match (lengths, self.number(note, line), self.number(note, column)) {
            (Some(lengths), Some(line @ 1..), Some(column)) => lengths
                .get(line as usize - 1)
                .is_some_and(|&length| column <= length),
            (Some(_), Some(0), _) => false,
            _ => true,
        }
    }

    /// The rules that are one instruction's own.
    fn is_sound(&self, note: Note<'_>) -> bool {
        let number = |at| self.number(note, at);
        let mut definitions = self.notes.of_kind(D::DebugFunctionDefinition);
        match note.op {
            D::DebugTypeVector | D::DebugTypeMatrix => matches!(number(1), Some(2..=4)),
            D::DebugTypeEnum => number(6) != Some(0) && note.operands.len().is_multiple_of(2),
            D::DebugTypeArray if note.set == ExtSet::OpenClDebugInfo => {
                (1..note.operands.len()).all(|at| number(at) != Some(0))
            }
            D::DebugLocalVariable => number(7) != Some(0),
            D::DebugLine => {
                number(1) != Some(0) && (number(1), number(3)) <= (number(2), number(4))
            }
            D::DebugOperation => number(0)
                .and_then(|operation| Kind::OpenClDebugInfoOperation.enumerant(operation))
                .is_some_and(|it| 1 + it.parameters.len() == note.operands.len()),
            D::DebugEntryPoint => definitions.any(|it| it.id_at(0) == note.id_at(0)),
            D::DebugFunctionDefinition => {
                let shares = |it: Note<'_>| (0..2).any(|at| it.id_at(at) == note.id_at(at));
                let functions = &self.survey.module.functions;
                matches!(note.site, Some((at, 0)) if note.id_at(1) == Some(functions[at].id))
                    && !definitions.any(|it| it.id != note.id && shares(it))
            }
            D::DebugSourceContinued => self.continues_a_text(note),
            _ => true,
        }
    }

    fn continues_a_text(&self, note: Note<'_>) -> bool {
        let mut pairs = self.survey.module.globals.windows(2);
        let pair = pairs.find(|pair| pair[1].declaration.id() == Some(note.id));
        let before = pair.and_then(|pair| self.notes.get(pair[0].declaration.id()?));
        before.is_some_and(|before| {
            before.op == D::DebugSourceContinued
                || before.op == D::DebugSource && before.operands.len() > 1
        })
    }

    /// The type that `ty` is another name or an instance of, or else `ty` itself.
    fn plain(&self, ty: Option<Note<'m>>) -> Option<Note<'m>> {
        let chain = std::iter::successors(ty, |&ty| match ty.op {
            D::DebugTypeQualifier | D::DebugTypeTemplate => self.notes.operand(ty, 0),
            D::DebugTypedef | D::DebugTypeMember => self.notes.operand(ty, 1),
            _ => None,
        });
        chain.take(self.notes.all.len()).last()
    }

    /// The debug type of the part of its variable that a `DebugDeclare` or a `DebugValue` is about.
    fn described_part(&self, note: Note<'m>) -> Option<Note<'m>> {
        let variable = self.notes.operand(note, 0)?;
        let (mut ty, mut dimension) = (self.plain(self.notes.operand(variable, 1))?, 1);
        for at in 3..note.operands.len() {
            let index = self.number(note, at).unwrap_or(0);
            let part = match ty.op {
                D::DebugTypeArray | D::DebugTypeVector | D::DebugTypeMatrix => {
                    if self
                        .number(ty, dimension)
                        .is_some_and(|length| index >= length)
                    {
                        return None;
                    }
                    dimension += 1;
                    if ty.op == D::DebugTypeArray && dimension < ty.operands.len() {
                        continue;
                    }
                    0
                }
                D::DebugTypeComposite => ty.required() + index as usize,
                _ => return None,
            };
            (ty, dimension) = (self.plain(self.notes.operand(ty, part))?, 1);
        }
        Some(ty)
    }

    /// The size of a debug type, if it says.
    fn bits(&self, mut ty: Note<'m>) -> Option<u32> {
        let mut count: u32 = 1;
        for _ in &self.notes.all {
            match ty.op {
                D::DebugTypeBasic => return count.checked_mul(self.number(ty, 1)?),
                D::DebugTypeComposite => return count.checked_mul(self.number(ty, 7)?),
                D::DebugTypeArray | D::DebugTypeVector | D::DebugTypeMatrix => {
                    for at in 1..ty.operands.len() {
                        count = count.checked_mul(self.number(ty, at).unwrap_or(1))?;
                    }
                    ty = self.plain(self.notes.operand(ty, 0))?;
                }
                _ => break,
            }
        }
        None
    }

    fn mismatch(&self, note: Note<'m>) -> Option<Flaw> {
        let Some(part) = self.described_part(note) else {
            return Some(Flaw::Indices);
        };
        // An expression may make anything of its value.
        let expression = self.notes.operand(note, 2)?;
        if let Some(last) = expression.operands.len().checked_sub(1) {
            let operation = self.notes.operand(expression, last)?;
            let (offset, size) = (self.number(operation, 1)?, self.number(operation, 2)?);
            let whole = self.bits(part)?;
            return (offset.saturating_add(size) > whole || size == whole).then_some(Flaw::Piece);
        }
        let mut ty = self.survey.type_of(note.id_at(1)?)?;
        if let (D::DebugDeclare, Type::Pointer { pointee, .. }) = (note.op, ty) {
            ty = self.survey.types.get(pointee)?;
        }
        let is_scalar = matches!(ty, Type::Bool | Type::Int { .. } | Type::Float { .. });
        (is_scalar != matches!(part.op, D::DebugTypeBasic | D::DebugTypeEnum))
            .then_some(Flaw::ValueOfAnotherType)
    }
}
