//! The module as one list of instructions in which every id is resolved.
//!
//! Every question has an answer: an operand that is missing, or an id that is not defined, leads to
//! an empty `OpNop` at position 0. That is why no check can panic on an invalid module.

mod build;

use std::cell::OnceCell;
use std::fmt;
use std::num::NonZeroU32;
use std::ops::{Deref, Range};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::declared::Declared;
use super::facts::Facts;
use super::plan::{OpcodeFacts, PLANS, Role};
use crate::spec::{Capability, Decoration, ExtSet, Op, StorageClass};
use crate::{Id, IdMap, InstructionRef, Module, Operand, Version};

pub(super) struct Index<'m> {
    pub(super) module: &'m Module,
    pub(super) declared: Declared<'m>,
    entries: Vec<Entry>,
    operands: Vec<Operand>,
    /// For each of `operands`, the position of its definition.
    targets: Vec<u32>,
    /// The position of each id's first definition.
    definitions: IdMap<NonZeroU32>,
    facts: Vec<Facts>,
    /// The position of each function's `OpFunction`, to that after its `OpFunctionEnd`.
    pub(super) functions: Vec<Range<u32>>,
    /// The position of each block's label, to that after its terminator.
    blocks: Vec<Range<u32>>,
    /// The position at which the section of `SPV_ARM_graph` starts.
    pub(super) graphs: u32,
    /// Whether some operand is an id that nothing defines, or some result type is no type or is
    /// there against the grammar or missing.
    pub(super) is_irregular: bool,
    /// Whether some type is [one that may only be stored](Site::is_storage_only).
    pub(super) has_storage_only_type: bool,
    /// Which types match logically, worked out when `OpCopyLogical` first asks.
    pub(super) logical_classes: OnceCell<FxHashMap<u32, u32>>,
}

/// One instruction.
#[derive(Clone)]
pub(super) struct Entry {
    /// Its position.
    pub(super) at: u32,
    pub(super) op: Op,
    pub(super) plan: &'static OpcodeFacts,
    pub(super) role: Role,
    /// The set that it imports or comes from, if that is a known one.
    pub(super) set: Option<ExtSet>,
    /// Whether it imports or comes from a non-semantic set.
    pub(super) non_semantic: bool,
    /// Whether an instruction before it defines its id.
    pub(super) redefines: bool,
    pub(super) ty: Option<Id>,
    pub(super) id: Option<Id>,
    /// The position of the `OpFunction` that it follows, or 0 outside a function.
    pub(super) function: u32,
    /// Which block of that function it is in, counted from 1, or 0 outside a block.
    pub(super) block: u32,
    /// The position of its result type, or 0 unless that is a type declared before it.
    result: u32,
    facts: u32,
    operands: Range<u32>,
}

impl Index<'_> {
    #[inline]
    fn position(&self, id: Id) -> u32 {
        self.definitions.get(id).map_or(0, |at| at.get())
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    #[inline]
    pub(super) fn site(&self, at: u32) -> Site<'_> {
        Site {
            index: self,
            entry: &self.entries[at as usize],
        }
    }

    #[inline]
    pub(super) fn sites(&self, range: Range<u32>) -> impl Iterator<Item = Site<'_>> + Clone {
        let entries = &self.entries[range.start as usize..range.end as usize];
        entries.iter().map(|entry| Site { index: self, entry })
    }

    /// The positions of each block of the function at `function`.
    pub(super) fn blocks(&self, function: &Range<u32>) -> &[Range<u32>] {
        let before = |at| self.blocks.partition_point(|block| block.start < at);
        &self.blocks[before(function.start)..before(function.end)]
    }

    /// The position at which the declarations end.
    pub(super) fn functions_start(&self) -> u32 {
        self.functions
            .first()
            .map_or(self.graphs, |range| range.start)
    }

    /// For each operand of the instructions in `range`, the position of its definition.
    #[inline]
    pub(super) fn targets(&self, range: Range<u32>) -> &[u32] {
        let end_before = |at: u32| self.entries[at as usize - 1].operands.end as usize;
        &self.targets[end_before(range.start)..end_before(range.end)]
    }

    /// The definition of `id`.
    #[inline]
    pub(super) fn find(&self, id: Id) -> Site<'_> {
        self.site(self.position(id))
    }
}

/// An instruction, from which the rest of the module can be reached. It also stands for the type or
/// value that it defines, and `Display` prints that id.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) index: &'a Index<'a>,
    entry: &'a Entry,
}

impl Deref for Site<'_> {
    type Target = Entry;

    #[inline]
    fn deref(&self) -> &Entry {
        self.entry
    }
}

impl PartialEq for Site<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl fmt::Display for Site<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id {
            Some(id) => id.fmt(f),
            None => f.write_str("none"),
        }
    }
}

impl<'a> Site<'a> {
    #[inline]
    fn range(self) -> Range<usize> {
        self.entry.operands.start as usize..self.entry.operands.end as usize
    }

    pub(super) fn view(self) -> InstructionRef<'a> {
        InstructionRef {
            op: self.op,
            ty: self.ty,
            id: self.id,
            operands: self.operands(),
        }
    }

    /// Calls `visit` with the instruction that this `OpSpecConstantOp` stands for.
    pub(super) fn with_operation(self, visit: impl FnOnce(Site<'_>)) {
        let Range { start, end } = self.entry.operands;
        let op = Op(self.word(0) as u16);
        let entry = &Entry {
            op,
            plan: PLANS.of(op),
            role: PLANS.of(op).role,
            operands: end.min(start + 1)..end,
            ..self.entry.clone()
        };
        visit(Site { entry, ..self });
    }

    /// Whether it is an instruction, and not the answer to a question that has none.
    #[inline]
    pub(super) fn exists(self) -> bool {
        self.at != 0
    }

    #[inline]
    pub(super) fn operands(self) -> &'a [Operand] {
        &self.index.operands[self.range()]
    }

    /// How many operands it has.
    #[inline]
    pub(super) fn len(self) -> usize {
        self.range().len()
    }

    /// Operand `n` as a word, or 0 if there is none.
    #[inline]
    pub(super) fn word(self, n: usize) -> u32 {
        self.operands().get(n).map_or(0, |operand| operand.word())
    }

    /// The definition of operand `n`.
    #[inline]
    pub(super) fn def(self, n: usize) -> Self {
        let target = self.targets().get(n);
        self.index.site(target.copied().unwrap_or(0))
    }

    /// For each operand, the position of its definition.
    #[inline]
    pub(super) fn targets(self) -> &'a [u32] {
        &self.index.targets[self.range()]
    }

    /// The definitions of the operands from `first` on.
    #[inline]
    pub(super) fn defs(self, first: usize) -> impl ExactSizeIterator<Item = Self> + Clone {
        let targets = self.targets().get(first..).unwrap_or_default();
        targets.iter().map(move |&at| self.index.site(at))
    }

    /// Its result type.
    #[inline]
    pub(super) fn result(self) -> Self {
        self.index.site(self.entry.result)
    }

    /// The type of operand `n`.
    #[inline]
    pub(super) fn type_of(self, n: usize) -> Self {
        self.def(n).result()
    }

    #[inline]
    pub(super) fn facts(self) -> &'a Facts {
        &self.index.facts[self.entry.facts as usize]
    }

    #[inline]
    pub(super) fn is_type(self) -> bool {
        self.role == Role::Type
    }

    #[inline]
    pub(super) fn is_constant(self) -> bool {
        self.role == Role::Constant
    }

    #[inline]
    pub(super) fn is_variable(self) -> bool {
        matches!(self.op, Op::Variable | Op::UntypedVariableKHR)
    }

    /// Whether it is an instruction of a set that describes the source program.
    #[inline]
    pub(super) fn is_debug_info(self) -> bool {
        self.op.is_extended() && self.set.is_some_and(ExtSet::is_debug_info)
    }

    /// The storage class of a variable or a pointer type.
    #[inline]
    pub(super) fn storage(self) -> StorageClass {
        StorageClass(self.word(0))
    }

    /// The value of an integer constant that cannot be specialized. A signed one is not extended
    /// beyond its last word.
    #[inline]
    pub(super) fn integer(self) -> Option<u64> {
        let fixed = matches!(self.op, Op::Constant | Op::ConstantNull);
        let bits = || u64::from(self.word(0)) | u64::from(self.word(1)) << 32;
        (fixed && self.result().op == Op::TypeInt).then(bits)
    }

    /// Whether it is a constant of a signed integer type, and below zero.
    #[inline]
    pub(super) fn is_negative(self) -> bool {
        let last = self.word(self.len().saturating_sub(1));
        last >> 31 == 1 && self.integer().is_some() && self.result().word(1) == 1
    }

    pub(super) fn is_decorated(self, decoration: Decoration) -> bool {
        self.id
            .is_some_and(|id| self.module().decorations.has(id, decoration))
    }

    #[inline]
    pub(super) fn module(self) -> &'a Module {
        self.index.module
    }

    /// Whether the module declares `capability`, or one that implies it.
    #[inline]
    pub(super) fn has(self, capability: Capability) -> bool {
        self.index.declared.has(capability)
    }

    pub(super) fn has_any(self, capabilities: &[Capability]) -> bool {
        capabilities.iter().any(|&capability| self.has(capability))
    }

    pub(super) fn has_extension(self, name: &str) -> bool {
        self.index.declared.has_extension(name)
    }

    /// Whether the module's version is `version` or a later one.
    #[inline]
    pub(super) fn since(self, version: Version) -> bool {
        self.module().version >= version
    }
}

/// The sites whose key an earlier one has too.
pub(super) fn repeats<'a, K: Ord>(
    sites: &[Site<'a>],
    key: impl Fn(Site<'a>) -> K,
) -> Vec<Site<'a>> {
    let mut sorted: SmallVec<[Site<'a>; 16]> = SmallVec::from_slice(sites);
    sorted.sort_unstable_by_key(|&site| (key(site), site.at));
    let pairs = sorted
        .windows(2)
        .filter(|pair| key(pair[0]) == key(pair[1]));
    pairs.map(|pair| pair[1]).collect()
}
