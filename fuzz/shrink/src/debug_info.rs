//! Reads the instructions of NonSemantic.Shader.DebugInfo and OpenCL.DebugInfo.100, which differ
//! in a few operands and in whether a number is a constant or a literal.

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{ExtSet, Kind, Quantity, ShaderDebugInfoOp as D};
use spvtrip_codec::{Declaration, Id, Instruction, Module, Operand, Operands};

/// The operands before an extended instruction's own: its set and its number.
pub(crate) const PREFIX: usize = 2;

/// What an operand must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    String,
    /// A literal, or in the shaders' set an unsigned 32-bit `OpConstant`.
    Number,
    /// A number that is a value of this enum.
    Enumerant(Kind),
    /// A line of the source that the operand before it names, and then a column.
    Line,
    /// An integer constant of any width.
    Integer,
    /// An integer constant, a debug variable or `DebugInfoNone`.
    Size,
    /// An index into the variable that the instruction describes.
    Index,
    /// A debug type.
    Type,
    /// A debug type, `OpTypeVoid` or `DebugInfoNone`.
    TypeOrNothing,
    Scope,
    /// One debug instruction in particular.
    Is(D),
    /// `OpVariable` or `OpFunctionParameter`.
    Storage,
    /// What a global variable describes.
    Global,
    Any,
}

/// One debug instruction.
#[derive(Clone, Copy)]
pub(crate) struct Note<'m> {
    pub(crate) id: Id,
    pub(crate) set: ExtSet,
    pub(crate) op: D,
    /// Those after [`PREFIX`].
    pub(crate) operands: &'m [Operand],
    /// The function and the block that it is in or before, by their positions.
    pub(crate) site: Option<(usize, usize)>,
}

impl<'m> Note<'m> {
    pub(crate) fn id_at(self, at: usize) -> Option<Id> {
        self.operands.get(at)?.id()
    }

    pub(crate) fn is_type(self) -> bool {
        (D::DebugTypeBasic..=D::DebugTypeTemplateTemplateParameter).contains(&self.op)
            || (D::DebugTypeMatrix..=D::DebugTypeCooperativeMatrixKHR).contains(&self.op)
    }

    pub(crate) fn is_scope(self) -> bool {
        matches!(
            self.op,
            D::DebugCompilationUnit
                | D::DebugFunction
                | D::DebugLexicalBlock
                | D::DebugTypeComposite
        )
    }

    /// How many operands it must have.
    pub(crate) fn required(self) -> usize {
        let grammar = self
            .set
            .instruction(self.op.0)
            .map_or(&[][..], |info| info.operands);
        let required = grammar
            .iter()
            .filter(|it| it.quantity == Quantity::One)
            .count();
        // The grammar lets these lists be empty, and the specification does not.
        required + usize::from(matches!(self.op, D::DebugTypeArray | D::DebugTypeTemplate))
    }

    /// Each operand's position and role.
    pub(crate) fn roles(self) -> impl Iterator<Item = (usize, Role)> + use<'m> {
        let (fixed, repeated) = signature(self.op, self.set == ExtSet::ShaderDebugInfo);
        let roles = fixed.iter().chain(repeated.iter().cycle()).copied();
        roles.take(self.operands.len()).enumerate()
    }
}

/// The roles of the first operands, and of those that repeat. Operands beyond them may be anything.
#[rustfmt::skip]
fn signature(op: D, is_shader_set: bool) -> (&'static [Role], &'static [Role]) {
    use Role::{Any, Enumerant, Global, Index, Integer, Is, Line, Number as N, Scope, Size, Storage, String as S, Type, TypeOrNothing};
    const FILE: Role = Is(D::DebugSource);
    const LOCAL: Role = Is(D::DebugLocalVariable);
    const EXPRESSION: Role = Is(D::DebugExpression);
    const SIGNATURE: Role = Is(D::DebugTypeFunction);
    const COMPOSITE: Role = Is(D::DebugTypeComposite);
    const INLINED: Role = Is(D::DebugInlinedAt);
    const DECLARATION: Role = Is(D::DebugFunctionDeclaration);
    const BASIC: Role = Is(D::DebugTypeBasic);
    match op {
        D::DebugCompilationUnit => (&[N, N, FILE, Enumerant(Kind::SourceLanguage)], &[]),
        D::DebugSource | D::DebugSourceContinued | D::DebugStoragePath => (&[S, S], &[]),
        D::DebugBuildIdentifier => (&[S, N], &[]),
        D::DebugEntryPoint => (&[Is(D::DebugFunction), Is(D::DebugCompilationUnit), S, S], &[]),
        D::DebugTypeBasic => (&[S, Integer, Enumerant(Kind::OpenClDebugInfoBaseTypeAttributeEncoding), N, N], &[]),
        D::DebugTypePointer => (&[TypeOrNothing, Enumerant(Kind::StorageClass), N], &[]),
        D::DebugTypeQualifier => (&[Type, Enumerant(Kind::OpenClDebugInfoTypeQualifier)], &[]),
        D::DebugTypeArray => (&[Type], &[Size]),
        D::DebugTypeVector => (&[BASIC, N], &[]),
        D::DebugTypeMatrix => (&[Is(D::DebugTypeVector), N], &[]),
        D::DebugTypeCooperativeMatrixKHR => (&[BASIC], &[]),
        D::DebugTypedef => (&[S, Type, FILE, Line, N, Scope], &[]),
        D::DebugTypeFunction => (&[N, TypeOrNothing], &[Type]),
        D::DebugTypeEnum => (&[S, TypeOrNothing, FILE, Line, N, Scope, Integer, N], &[Integer, S]),
        D::DebugTypeComposite => (&[S, Enumerant(Kind::OpenClDebugInfoCompositeType), FILE, Line, N, Scope, S, Size, N], &[Any]),
        D::DebugTypeMember if is_shader_set => (&[S, Type, FILE, Line, N, Integer, Integer, N], &[]),
        D::DebugTypeMember => (&[S, Type, FILE, Line, N, COMPOSITE, Integer, Integer, N], &[]),
        D::DebugTypePtrToMember => (&[Type, COMPOSITE], &[]),
        D::DebugTypeTemplate => (&[Scope], &[Any]),
        D::DebugTypeTemplateParameter => (&[S, Type, Size, FILE, Line, N], &[]),
        D::DebugTypeTemplateTemplateParameter => (&[S, S, FILE, Line, N], &[]),
        D::DebugTypeTemplateParameterPack => (&[S, FILE, Line, N], &[Is(D::DebugTypeTemplateParameter)]),
        D::DebugGlobalVariable => (&[S, Type, FILE, Line, N, Scope, S, Global, N, Is(D::DebugTypeMember)], &[]),
        D::DebugFunctionDeclaration => (&[S, SIGNATURE, FILE, Line, N, Scope, S, N], &[]),
        D::DebugFunction if is_shader_set => (&[S, SIGNATURE, FILE, Line, N, Scope, S, N, N, DECLARATION], &[]),
        D::DebugFunction => (&[S, SIGNATURE, FILE, Line, N, Scope, S, N, N, Any, DECLARATION], &[]),
        D::DebugFunctionDefinition => (&[Is(D::DebugFunction)], &[]),
        D::DebugLexicalBlock => (&[FILE, Line, N, Scope, S], &[]),
        D::DebugLexicalBlockDiscriminator => (&[FILE, N, Scope], &[]),
        D::DebugScope => (&[Scope, INLINED], &[]),
        D::DebugInlinedAt => (&[N, Scope, INLINED], &[]),
        D::DebugLine => (&[FILE, N, N, N, N], &[]),
        D::DebugLocalVariable => (&[S, Type, FILE, Line, N, Scope, N, N], &[]),
        D::DebugInlinedVariable => (&[LOCAL, INLINED], &[]),
        D::DebugDeclare => (&[LOCAL, Storage, EXPRESSION], &[Index]),
        D::DebugValue => (&[LOCAL, Any, EXPRESSION], &[Index]),
        D::DebugOperation => (&[Enumerant(Kind::OpenClDebugInfoOperation)], &[N]),
        D::DebugExpression => (&[], &[Is(D::DebugOperation)]),
        D::DebugMacroDef => (&[Any, N, S, S], &[]),
        D::DebugMacroUndef => (&[Any, N, Is(D::DebugMacroDef)], &[]),
        D::DebugImportedEntity => (&[S, Enumerant(Kind::OpenClDebugInfoImportedEntity), FILE, Any, Line, N, Scope], &[]),
        _ => (&[], &[]),
    }
}

/// The debug instructions of a module.
#[derive(Default)]
pub(crate) struct Notes<'m> {
    /// In the module's order, but for those outside blocks, which come first in their function.
    pub(crate) all: Vec<Note<'m>>,
    positions: FxHashMap<Id, usize>,
}

impl<'m> Notes<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        let mut notes = Self::default();
        let sets: Vec<_> = sets(module).collect();
        if sets.is_empty() {
            return notes;
        }
        let mut add = |id: Option<Id>, operands: &'m [Operand], site| {
            if let (Some(id), [Operand::Id(import), number, operands @ ..]) = (id, operands)
                && let Some(&(_, set)) = sets.iter().find(|(known, _)| known == import)
            {
                let op = D(number.word());
                notes.positions.insert(id, notes.all.len());
                notes.all.push(Note {
                    id,
                    set,
                    op,
                    operands,
                    site,
                });
            }
        };
        for global in &module.globals {
            if let Declaration::Other { id, operands, .. } = &global.declaration {
                add(*id, operands, None);
            }
        }
        for (at, function) in module.functions.iter().enumerate() {
            let outside = function.interleaved.values().map(|list| (0, list));
            let bodies = function.blocks.iter().map(|block| &block.body).enumerate();
            for (block, list) in outside.chain(bodies) {
                list.iter()
                    .for_each(|it| add(it.id, &it.operands, Some((at, block))));
            }
        }
        notes
    }

    pub(crate) fn get(&self, id: Id) -> Option<Note<'m>> {
        Some(self.all[*self.positions.get(&id)?])
    }

    /// The debug instruction that operand `at` of `note` names.
    pub(crate) fn operand(&self, note: Note<'_>, at: usize) -> Option<Note<'m>> {
        self.get(note.id_at(at)?)
    }

    pub(crate) fn of_kind(&self, op: D) -> impl Iterator<Item = Note<'m>> {
        self.all.iter().copied().filter(move |note| note.op == op)
    }
}

/// The imports of the two sets.
pub(crate) fn sets(module: &Module) -> impl Iterator<Item = (Id, ExtSet)> {
    let known = module
        .imports
        .iter()
        .filter_map(|it| Some((it.id, it.set()?)));
    known.filter(|(_, set)| matches!(set, ExtSet::ShaderDebugInfo | ExtSet::OpenClDebugInfo))
}

/// All the operands of the instruction `id`, to change.
pub(crate) fn operands_mut(module: &mut Module, id: Id) -> Option<&mut Operands> {
    let global = module
        .globals
        .iter_mut()
        .find_map(|global| match &mut global.declaration {
            Declaration::Other {
                id: own, operands, ..
            } if *own == Some(id) => Some(operands),
            _ => None,
        });
    let local = module.functions.iter_mut().flat_map(|function| {
        let bodies = function.blocks.iter_mut().map(|block| &mut block.body);
        bodies.chain(function.interleaved.values_mut()).flatten()
    });
    let mut local = local.filter(|it: &&mut Instruction| it.id == Some(id));
    global.or_else(|| Some(&mut local.next()?.operands))
}
