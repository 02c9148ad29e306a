//! The module as one list of instructions in which every id is resolved.
//!
//! Every question has an answer: an operand that is missing, or an id that is not defined, leads to
//! an empty `OpNop` at position 0. That is why no check can panic on an invalid module.

use std::cell::OnceCell;
use std::fmt;
use std::ops::{Deref, Range};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::declared::Declared;
use super::facts::Facts;
use super::plan::{OpcodeFacts, PLANS, Plans, Role};
use crate::spec::{Capability, Decoration, ExtSet, Op, StorageClass};
use crate::{Id, IdMap, InstructionRef, Module, Operand, Text, Version};

pub(super) struct Index<'m> {
    pub(super) module: &'m Module,
    pub(super) declared: Declared<'m>,
    entries: Vec<Entry>,
    operands: Vec<Operand>,
    /// For each of `operands`, the position of its definition.
    targets: Vec<u32>,
    /// The position of each id's first definition.
    definitions: IdMap<u32>,
    facts: Vec<Facts>,
    /// The position of each function's `OpFunction`, to that after its `OpFunctionEnd`.
    pub(super) functions: Vec<Range<u32>>,
    /// The position at which the section of `SPV_ARM_graph` starts.
    pub(super) graphs: u32,
    /// Which types match logically, worked out when `OpCopyLogical` first asks.
    pub(super) logical_classes: OnceCell<FxHashMap<u32, u32>>,
}

/// One instruction.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) op: Op,
    pub(super) plan: &'static OpcodeFacts,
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

impl Entry {
    #[inline]
    fn bare(op: Op, plans: &'static Plans) -> Self {
        Self {
            op,
            plan: plans.of(op),
            set: None,
            non_semantic: false,
            redefines: false,
            ty: None,
            id: None,
            function: 0,
            block: 0,
            result: 0,
            facts: 0,
            operands: 0..0,
        }
    }
}

impl<'m> Index<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        let ids = module.size_hint();
        let annotations = module.names.entries().len() + module.decorations.entries().len();
        let size = ids + ids / 4 + annotations + 16;
        let mut index = Self {
            module,
            declared: Declared::new(module),
            entries: Vec::with_capacity(size),
            operands: Vec::with_capacity(3 * size),
            targets: Vec::new(),
            definitions: IdMap::new(ids),
            facts: Vec::with_capacity(module.globals.len() + 1),
            functions: Vec::with_capacity(module.functions.len()),
            graphs: 0,
            logical_classes: OnceCell::new(),
        };
        index.entries.push(Entry::bare(Op::Nop, &PLANS));
        index.facts.push(Facts::default());
        index.flatten();
        index.graphs = index.len().saturating_sub(module.graphs.len() as u32);
        let position = |operand: &Operand| operand.id().map_or(0, |id| index.position(id));
        index.targets = index.operands.iter().map(position).collect();
        let declarations_end = index.functions_start();
        for at in 1..declarations_end {
            if index.site(at).is_type() {
                let facts = Facts::of(index.site(at));
                index.entries[at as usize].facts = index.facts.len() as u32;
                index.facts.push(facts);
            }
        }
        index
    }

    fn flatten(&mut self) {
        let (mut function, mut block, mut blocks) = (0, 0, 0);
        let (module, plans) = (self.module, &*PLANS);
        module.for_each_instruction(|instruction| {
            let (op, at) = (instruction.op, self.len());
            if op == Op::Label {
                blocks += 1;
                block = blocks;
            }
            let entry = Entry {
                function,
                block,
                ..Entry::bare(op, plans)
            };
            let is_terminator = entry.plan.is_terminator;
            self.push(instruction, entry);
            match op {
                Op::Function => (function, blocks) = (at, 0),
                Op::FunctionEnd => {
                    self.functions.push(function..at + 1);
                    function = 0;
                }
                _ if is_terminator => block = 0,
                _ => {}
            }
        });
    }

    #[inline]
    fn push(&mut self, instruction: InstructionRef<'_>, bare: Entry) {
        let InstructionRef {
            op,
            ty,
            id,
            operands,
        } = instruction;
        let start = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        let mut entry = Entry {
            ty,
            id,
            operands: start..self.operands.len() as u32,
            ..bare
        };
        if let Some(ty) = ty {
            let result = self.find(ty);
            entry.result = if result.is_type() { result.at } else { 0 };
        }
        if let Some(id) = id {
            if op == Op::ExtInstImport {
                let name = Text::split(operands).0;
                entry.set = ExtSet::from_import_name(name.as_bytes());
                entry.non_semantic = name.as_bytes().starts_with(ExtSet::NON_SEMANTIC_PREFIX);
            } else if let (true, Some(&Operand::Id(set))) = (op.is_extended(), operands.first()) {
                let import = self.find(set);
                if import.op == Op::ExtInstImport {
                    (entry.set, entry.non_semantic) = (import.set, import.non_semantic);
                }
            }
            entry.redefines = self.definitions.contains(id);
            if !entry.redefines {
                self.definitions.insert(id, self.len());
            }
        }
        self.entries.push(entry);
    }

    #[inline]
    fn position(&self, id: Id) -> u32 {
        self.definitions.get(id).copied().unwrap_or(0)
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
            at,
        }
    }

    pub(super) fn sites(&self, range: Range<u32>) -> impl Iterator<Item = Site<'_>> + Clone {
        range.map(|at| self.site(at))
    }

    /// The position at which the declarations end.
    pub(super) fn functions_start(&self) -> u32 {
        self.functions
            .first()
            .map_or(self.graphs, |range| range.start)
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
    pub(super) at: u32,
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
        let target = self.index.targets[self.range()].get(n);
        self.index.site(target.copied().unwrap_or(0))
    }

    /// The definitions of the operands from `first` on.
    #[inline]
    pub(super) fn defs(self, first: usize) -> impl ExactSizeIterator<Item = Self> + Clone {
        let targets = self.index.targets[self.range()]
            .get(first..)
            .unwrap_or_default();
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
        self.plan.role == Role::Type
    }

    #[inline]
    pub(super) fn is_constant(self) -> bool {
        self.plan.role == Role::Constant
    }

    #[inline]
    pub(super) fn is_variable(self) -> bool {
        matches!(self.op, Op::Variable | Op::UntypedVariableKHR)
    }

    /// Whether it is an instruction of a set that describes the source program.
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
    pub(super) fn integer(self) -> Option<u64> {
        let fixed = matches!(self.op, Op::Constant | Op::ConstantNull);
        let bits = || u64::from(self.word(0)) | u64::from(self.word(1)) << 32;
        (fixed && self.result().op == Op::TypeInt).then(bits)
    }

    /// Whether it is a constant of a signed integer type, and below zero.
    pub(super) fn is_negative(self) -> bool {
        let last = self.word(self.len().saturating_sub(1));
        self.integer().is_some() && self.result().word(1) == 1 && last >> 31 == 1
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
