//! What the code under one entry point uses, and what it cannot do without.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{Class, Decoration, Kind, MemoryAccess, Op, StorageClass};
use spvtrip_codec::{Constant, Flow, Id, Instruction, Operand, Type};

use crate::compare::index::Index;
use crate::compare::report::{Report, Topic};

#[derive(Default)]
pub(super) struct Usage {
    used: FxHashSet<Id>,
    needed: FxHashSet<Id>,
    /// How often each opcode occurs. Loads and stores count only if others can see the memory.
    counts: BTreeMap<Op, usize>,
    /// The instructions that are `NoContraction` or `Volatile`, counted by that mark and opcode.
    marks: BTreeMap<(&'static str, Op), usize>,
}

/// Whether memory of this class outlives an invocation or is shared with others.
fn is_visible(index: &Index<'_>, pointer: Option<Id>) -> bool {
    let storage = pointer.and_then(|pointer| match index.type_of(pointer)? {
        Type::Pointer { storage, .. } | Type::UntypedPointer { storage } => Some(*storage),
        _ => None,
    });
    use StorageClass as S;
    matches!(
        storage,
        Some(S::Uniform | S::StorageBuffer | S::PhysicalStorageBuffer | S::CrossWorkgroup)
    )
}

impl Usage {
    pub(super) fn new(index: &Index<'_>, entry: Id) -> Self {
        let mut usage = Self::default();
        let mut waiting = vec![entry];
        while let Some(id) = waiting.pop() {
            if !usage.used.insert(id) {
                continue;
            }
            let Some(function) = index.function(id) else {
                waiting.extend(
                    index
                        .definition(id)
                        .into_iter()
                        .flat_map(|definition| definition.view().uses()),
                );
                continue;
            };
            for &block in Dominators::new(Cfg::new(function).branches()).preorder() {
                let block = &function.blocks[block];
                for instruction in block
                    .body
                    .iter()
                    .filter(|instruction| !index.is_remark(instruction))
                {
                    waiting.extend(instruction.view().uses());
                    usage.count(index, instruction);
                }
                block
                    .terminator
                    .clone()
                    .visit_values(|value| waiting.push(*value));
                if block
                    .terminator
                    .merge
                    .as_ref()
                    .is_some_and(|merge| merge.continue_target().is_some())
                {
                    *usage.counts.entry(Op::LoopMerge).or_default() += 1;
                }
            }
        }
        usage.find_needed(index, entry);
        usage
    }

    /// Whether reachable code mentions `id`, however indirectly.
    pub(super) fn uses(&self, id: Id) -> bool {
        self.used.contains(&id)
    }

    /// Whether no optimizer may remove `id`: it is a variable that is written on every run, or a
    /// constant that is so written.
    pub(super) fn needs(&self, id: Id) -> bool {
        self.needed.contains(&id)
    }

    fn count(&mut self, index: &Index<'_>, instruction: &Instruction) {
        let op = instruction.op;
        let mark = if matches!(op, Op::Load | Op::Store) {
            if !is_visible(index, instruction.id_at(0)) {
                return;
            }
            let is_volatile = |operand: &Operand| matches!(*operand, Operand::Enum(Kind::MemoryAccess, bits) if MemoryAccess(bits).contains(MemoryAccess::Volatile));
            instruction
                .operands
                .iter()
                .any(is_volatile)
                .then_some("Volatile")
        } else {
            let is_float = |id| match index.type_of(id) {
                Some(&Type::Vector { component, .. }) => index.op(component) == Op::TypeFloat,
                other => matches!(other, Some(Type::Float { .. } | Type::Matrix { .. })),
            };
            instruction
                .id
                .filter(|&id| is_float(id) && index.has(id, Decoration::NoContraction))
                .map(|_| "NoContraction")
        };
        if mark.is_some()
            || op == Op::FunctionCall
            || matches!(op, Op::Load | Op::Store)
            || op
                .info()
                .is_some_and(|info| info.class == Class::Arithmetic)
        {
            *self.counts.entry(op).or_default() += 1;
        }
        if let Some(mark) = mark {
            *self.marks.entry((mark, op)).or_default() += 1;
        }
    }

    /// Reports marks that were lost. They may go with their instructions, so this holds only where
    /// the output has no fewer of any counted opcode: nothing was folded, inlined or unrolled.
    pub(super) fn compare_marks(&self, after: &Self, entry: &Topic, report: &mut Report) {
        if self
            .counts
            .iter()
            .any(|(op, count)| after.counts.get(op).unwrap_or(&0) < count)
        {
            return;
        }
        for (key @ (mark, op), count) in &self.marks {
            let is_plain = op
                .info()
                .is_some_and(|info| matches!(info.class, Class::Arithmetic | Class::Memory));
            if is_plain && after.marks.get(key).unwrap_or(&0) < count {
                report.lost(
                    &Topic::new("instruction", format!("an {op} under {}", entry.phrase)),
                    mark,
                    mark,
                );
            }
        }
    }

    /// Follows the entry function for as long as it has no choice, and notes the stores of values
    /// that are certainly defined. A store of an undefined value may be dropped, and so may one that
    /// perhaps puts back what the resource held.
    fn find_needed(&mut self, index: &Index<'_>, entry: Id) {
        let Some(function) = index.function(entry) else {
            return;
        };
        let cfg = Cfg::new(function);
        let mut roots = FxHashMap::<Id, Id>::default();
        let mut defined = FxHashSet::<Id>::default();
        let mut stored = FxHashMap::<Id, Option<Id>>::default();
        // The bindings whose contents a value or a variable may come from.
        let mut sources = FxHashMap::<Id, BTreeSet<Option<u32>>>::default();
        let mut restored = FxHashSet::<Id>::default();
        let mut next = Some(0);
        for _ in &function.blocks {
            let Some(block) = next.map(|next| &function.blocks[next]) else {
                break;
            };
            for instruction in &block.body {
                // An untyped chain names a type before its base.
                let is_untyped = matches!(
                    instruction.op,
                    Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR
                );
                let root = instruction
                    .id_at(usize::from(is_untyped))
                    .and_then(|id| index.variable(*roots.get(&id).unwrap_or(&id)));
                let uses = || {
                    instruction
                        .view()
                        .uses()
                        .map(|id| *roots.get(&id).unwrap_or(&id))
                };
                let mut from: BTreeSet<_> = uses()
                    .filter_map(|id| sources.get(&id))
                    .flatten()
                    .copied()
                    .collect();
                let binding = |id| index.word(id, Decoration::Binding);
                match instruction.id {
                    Some(id) => {
                        from.extend(
                            uses()
                                .filter(|&id| is_visible(index, Some(id)))
                                .map(binding),
                        );
                        sources.insert(id, from);
                    }
                    None => {
                        let target = uses().next();
                        if let Some(id) = target.filter(|&id| {
                            is_visible(index, Some(id)) && from.contains(&binding(id))
                        }) {
                            restored.insert(id);
                            self.needed.remove(&id);
                        }
                        sources.extend(target.map(|id| (id, from)));
                    }
                }
                let is_defined = |id: Id| {
                    defined.contains(&id)
                        || matches!(
                            index.constant(id),
                            Some(
                                Constant::Bool(_)
                                    | Constant::Number(_)
                                    | Constant::SpecNumber(_)
                                    | Constant::Null
                            )
                        )
                };
                match (instruction.op, instruction.id, root) {
                    (Op::AccessChain | Op::InBoundsAccessChain, Some(id), Some(root)) => {
                        _ = roots.insert(id, root.id)
                    }
                    (_, Some(id), Some(root)) if is_untyped => _ = roots.insert(id, root.id),
                    (Op::Load, Some(id), Some(root))
                        if root.storage == StorageClass::Input
                            || is_visible(index, Some(root.id)) =>
                    {
                        _ = defined.insert(id)
                    }
                    (Op::Store, _, Some(root))
                        if root.storage == StorageClass::Output
                            || is_visible(index, Some(root.id)) =>
                    {
                        let value = instruction.id_at(1).filter(|&value| is_defined(value));
                        self.needed
                            .extend(value.map(|_| root.id).filter(|id| !restored.contains(id)));
                        // A later store may overwrite this one.
                        stored.insert(root.id, value);
                    }
                    (
                        Op::IAdd
                        | Op::ISub
                        | Op::IMul
                        | Op::FAdd
                        | Op::FSub
                        | Op::FMul
                        | Op::Bitcast
                        | Op::CompositeConstruct
                        | Op::CompositeExtract,
                        Some(id),
                        _,
                    ) if instruction
                        .operands
                        .iter()
                        .filter_map(|operand| operand.id())
                        .all(is_defined) =>
                    {
                        _ = defined.insert(id)
                    }
                    (Op::FunctionCall | Op::DemoteToHelperInvocation, ..) => return,
                    _ => {}
                }
            }
            next = match block.terminator.flow {
                Flow::Branch(target) => cfg.block(target),
                Flow::Return => return self.needed.extend(stored.into_values().flatten()),
                _ => None,
            };
        }
    }
}
