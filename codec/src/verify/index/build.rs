//! Lays a module out as an [`Index`].

use std::cell::OnceCell;
use std::num::NonZeroU32;

use super::{Entry, Index};
use crate::serialize::Sink;
use crate::spec::{ExtSet, Op};
use crate::verify::declared::Declared;
use crate::verify::facts::Facts;
use crate::verify::plan::{PLANS, Plans};
use crate::{Id, IdMap, InstructionRef, Module, Operand, Target, Text};

impl<'m> Index<'m> {
    /// Names are many, and no check of another instruction looks at them. So they are listed only
    /// if one of them may be at fault.
    pub(in crate::verify) fn new(module: &'m Module) -> Self {
        let index = Self::list(module, false);
        let mut names = module.names.entries().iter();
        match names.all(|(target, name)| index.is_plain_name(*target, name)) {
            true => index,
            false => Self::list(module, true),
        }
    }

    /// Whether a name fits in an instruction, and what it names exists.
    fn is_plain_name(&self, Target { id, member }: Target, name: &Text) -> bool {
        let named = self.find(id);
        let has_member = |member| named.op == Op::TypeStruct && (member as usize) < named.len();
        named.exists()
            && member.is_none_or(has_member)
            && name.as_bytes().len() < InstructionRef::MAX_WORDS
    }

    fn list(module: &'m Module, takes_names: bool) -> Self {
        let ids = module.size_hint();
        let names = if takes_names {
            module.names.entries().len()
        } else {
            0
        };
        let size = ids + ids / 4 + names + module.decorations.entries().len() + 16;
        let mut index = Self {
            module,
            declared: Declared::new(module),
            entries: Vec::with_capacity(size),
            operands: Vec::with_capacity(3 * size),
            targets: Vec::new(),
            definitions: IdMap::new(4 * ids).with_room(size),
            facts: Vec::with_capacity(module.globals.len() + 1),
            functions: Vec::with_capacity(module.functions.len()),
            blocks: Vec::with_capacity(module.functions.iter().map(|it| it.blocks.len()).sum()),
            graphs: 0,
            is_irregular: false,
            has_storage_only_type: false,
            logical_classes: OnceCell::new(),
        };
        index.entries.push(Entry::bare(Op::Nop, &PLANS));
        index.facts.push(Facts::default());
        module.write_to(Lister {
            index: &mut index,
            plans: &PLANS,
            takes_names,
            results: (None, None),
            start: 0,
            function: 0,
            block: 0,
            blocks: 0,
            label: 0,
        });
        index.graphs = index.len().saturating_sub(module.graphs.len() as u32);
        index.resolve_operands();
        index.describe_types();
        index
    }

    fn resolve_operands(&mut self) {
        let mut has_undefined = false;
        let targets = self.operands.iter().map(|operand| {
            // Looking up 0, which nothing defines, is cheaper than a branch on the operand's kind.
            let number = operand.id().map_or(0, Id::get);
            let position = self.definitions.get_by_number(number).copied();
            let position = position.map_or(0, NonZeroU32::get);
            has_undefined |= (number != 0) & (position == 0);
            position
        });
        self.targets = targets.collect();
        self.is_irregular |= has_undefined;
    }

    fn describe_types(&mut self) {
        for at in 1..self.functions_start() {
            if self.site(at).is_type() {
                let facts = Facts::of(self.site(at));
                self.entries[at as usize].facts = self.facts.len() as u32;
                self.facts.push(facts);
                self.has_storage_only_type |= self.site(at).is_storage_only();
            }
        }
    }
}

impl Entry {
    #[inline]
    fn bare(op: Op, plans: &'static Plans) -> Self {
        let plan = plans.of(op);
        Self {
            at: 0,
            op,
            plan,
            role: plan.role,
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

/// Adds an entry for each instruction.
struct Lister<'i, 'm> {
    index: &'i mut Index<'m>,
    plans: &'static Plans,
    takes_names: bool,
    /// The result type and the result id of the open instruction, and where its operands start.
    results: (Option<Id>, Option<Id>),
    start: u32,
    /// As in [`Entry`].
    function: u32,
    block: u32,
    /// How many blocks the open function has so far.
    blocks: u32,
    /// The position of the last label.
    label: u32,
}

impl Sink for Lister<'_, '_> {
    fn takes_names(&self) -> bool {
        self.takes_names
    }

    #[inline(always)]
    fn results(&mut self, ty: Option<Id>, id: Option<Id>) {
        self.results = (ty, id);
    }

    #[inline(always)]
    fn operand(&mut self, operand: Operand) {
        self.index.operands.push(operand);
    }

    #[inline(always)]
    fn operands(&mut self, operands: impl Iterator<Item = Operand>) {
        self.index.operands.extend(operands);
    }

    #[inline(never)]
    fn end(&mut self, op: Op) {
        let (ty, id) = std::mem::take(&mut self.results);
        self.add(op, ty, id);
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: InstructionRef<'_>) {
        self.operands(instruction.operands.iter().copied());
        self.add(instruction.op, instruction.ty, instruction.id);
    }
}

impl Lister<'_, '_> {
    /// Adds the entry of an instruction whose operands are the last in the index.
    #[inline(always)]
    fn add(&mut self, op: Op, ty: Option<Id>, id: Option<Id>) {
        let index = &mut *self.index;
        let (at, end) = (index.len(), index.operands.len() as u32);
        if op == Op::Label {
            self.blocks += 1;
            (self.block, self.label) = (self.blocks, at);
        }
        let result = ty.map(|ty| index.find(ty)).filter(|ty| ty.is_type());
        let result = result.map_or(0, |ty| ty.at);
        let redefines = id.is_some_and(|id| index.definitions.contains(id));
        if let (Some(id), Some(at), false) = (id, NonZeroU32::new(at), redefines) {
            index.definitions.insert(id, at);
        }
        let bare = Entry::bare(op, self.plans);
        let plan = bare.plan;
        index.is_irregular |= (ty.is_some() != plan.has_type) | ty.is_some() & (result == 0);
        index.entries.push(Entry {
            at,
            redefines,
            ty,
            id,
            function: self.function,
            block: self.block,
            result,
            operands: self.start..end,
            ..bare
        });
        self.start = end;
        match op {
            Op::Function => (self.function, self.blocks) = (at, 0),
            Op::FunctionEnd => {
                index.functions.push(self.function..at + 1);
                self.function = 0;
            }
            _ if (op == Op::ExtInstImport || op.is_extended()) && id.is_some() => {
                note_set(index, at)
            }
            _ if plan.is_terminator => {
                index.blocks.push(self.label..at + 1);
                self.block = 0;
            }
            _ => {}
        }
    }
}

/// Notes the set that the instruction at `at` imports or comes from.
fn note_set(index: &mut Index<'_>, at: u32) {
    let site = index.site(at);
    let (set, non_semantic) = if site.op == Op::ExtInstImport {
        let name = Text::split(site.operands()).0;
        let is_non_semantic = name.as_bytes().starts_with(ExtSet::NON_SEMANTIC_PREFIX);
        (ExtSet::from_import_name(name.as_bytes()), is_non_semantic)
    } else if let Some(&Operand::Id(set)) = site.operands().first()
        && let import = index.find(set)
        && import.op == Op::ExtInstImport
    {
        (import.set, import.non_semantic)
    } else {
        return;
    };
    let entry = &mut index.entries[at as usize];
    (entry.set, entry.non_semantic) = (set, non_semantic);
}
