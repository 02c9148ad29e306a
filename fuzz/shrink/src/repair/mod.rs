//! Turns an edited draft back into a consistent module, so that an edit only has to say what it
//! wants gone.

mod fillers;
mod flow;
mod sweep;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::Op;
use spvtrip_codec::{DebugInfo, Declaration, Function, Id, Instruction, Module, Operand, Type};

use crate::draft::{DELETED, Draft, Sweep};
use crate::survey::imports_and_strings;

impl Draft<'_> {
    pub(crate) fn finish(mut self) -> Module {
        self.drop_removed();
        if !self.replaced.is_empty() {
            let ids = self.replaced.keys().map(|&old| (old, self.resolve(old)));
            let ids: FxHashMap<_, _> = ids.collect();
            self.module
                .renumber(|id| ids.get(&id).copied().unwrap_or(id));
        }
        self.mend_flow();
        while self.mend_values() {
            self.drop_removed();
        }
        self.retype_functions();
        drop_loose_ends(&mut self.module);
        if self.sweep > Sweep::Nothing {
            self.drop_newly_unused();
            self.drop_removed();
            drop_loose_ends(&mut self.module);
        }
        self.module
    }

    /// Takes out the definitions of removed ids, with their names and decorations.
    fn drop_removed(&mut self) {
        let (module, removed) = (&mut self.module, &self.removed);
        let stays = |id: Option<Id>| !id.is_some_and(|id| removed.contains(&id));
        module.imports.retain(|import| stays(Some(import.id)));
        module
            .debug
            .retain(|debug| !matches!(debug, DebugInfo::String { id, .. } if removed.contains(id)));
        module.names.retain(|target, _| stays(Some(target.id)));
        module
            .decorations
            .retain(|target, _| stays(Some(target.id)));
        module
            .entry_points
            .iter_mut()
            .for_each(|entry| entry.interface.retain(|&id| stays(Some(id))));
        module.globals.retain(|global| match global.declaration {
            Declaration::ForwardPointer { pointer, .. } => stays(Some(pointer)),
            ref declaration => stays(declaration.id()),
        });
        module.functions.retain(|function| stays(Some(function.id)));

        // For each function or block that loses parameters: which of its arguments stay.
        let mut kept = FxHashMap::default();
        for function in &mut module.functions {
            function.blocks.retain(|block| stays(Some(block.label)));
            function.interleaved.retain(|&before, _| stays(before));
            let blocks = function
                .blocks
                .iter_mut()
                .map(|block| (block.label, &mut block.params));
            for (owner, params) in blocks.chain([(function.id, &mut function.params)]) {
                if params.iter().any(|param| removed.contains(&param.id)) {
                    kept.insert(
                        owner,
                        Vec::from_iter(params.iter().map(|p| stays(Some(p.id)))),
                    );
                    params.retain(|param| stays(Some(param.id)));
                }
            }
            lists(function).for_each(|list| list.retain(|i| i.op != DELETED && stays(i.id)));
        }
        if kept.is_empty() {
            return;
        }
        for block in module
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.blocks)
        {
            block.terminator.args.retain(|target, args| {
                let mut kept = kept.get(target).into_iter().flatten();
                args.retain(|_| kept.next() != Some(&false));
                !args.is_empty()
            });
            for call in block.body.iter_mut().filter(|i| i.op == Op::FunctionCall) {
                let arguments = call.id_at(0).and_then(|callee| kept.get(&callee));
                let mut kept = [&true].into_iter().chain(arguments.into_iter().flatten());
                call.operands.retain(|_| kept.next() != Some(&false));
            }
        }
    }

    /// Gives each function the type that its result and parameters now call for.
    fn retype_functions(&mut self) {
        let declared = self
            .module
            .globals
            .iter()
            .filter_map(|global| match &global.declaration {
                Declaration::Type {
                    id,
                    ty: ty @ Type::Function { .. },
                } => Some((*id, ty.clone())),
                _ => None,
            });
        let declared: FxHashMap<_, _> = declared.collect();
        for at in 0..self.module.functions.len() {
            let function = &self.module.functions[at];
            let params = function.params.iter().map(|param| param.ty).collect();
            let wanted = Type::Function {
                result: function.result,
                params,
            };
            if declared.get(&function.ty) != Some(&wanted) {
                self.module.functions[at].ty = self.ty(wanted);
            }
        }
    }
}

/// Every list of ordinary instructions that belongs to `function`.
fn lists(function: &mut Function) -> impl Iterator<Item = &mut Vec<Instruction>> {
    let bodies = function.blocks.iter_mut().map(|block| &mut block.body);
    bodies
        .chain(function.interleaved.values_mut())
        .chain([&mut function.trailing])
}

/// The ids that `module` defines. It may be too broken to serialize.
fn defined(module: &Module) -> FxHashSet<Id> {
    let mut ids = FxHashSet::with_capacity_and_hasher(module.size_hint(), Default::default());
    ids.extend(imports_and_strings(module));
    ids.extend(
        module
            .globals
            .iter()
            .filter_map(|global| global.declaration.id()),
    );
    ids.extend(
        module
            .graphs
            .iter()
            .filter_map(|instruction| instruction.id),
    );
    for function in &module.functions {
        ids.insert(function.id);
        ids.extend(function.params.iter().map(|param| param.id));
        let outside = function
            .interleaved
            .values()
            .flatten()
            .chain(&function.trailing);
        ids.extend(outside.filter_map(|instruction| instruction.id));
        for block in &function.blocks {
            ids.insert(block.label);
            ids.extend(block.params.iter().map(|param| param.id));
            ids.extend(block.body.iter().filter_map(|instruction| instruction.id));
        }
    }
    ids
}

/// Removes what only describes something that is gone.
fn drop_loose_ends(module: &mut Module) {
    let defined = defined(module);
    let whole = |operands: &[Operand]| {
        operands
            .iter()
            .filter_map(|o| o.id())
            .all(|id| defined.contains(&id))
    };
    module
        .names
        .retain(|target, _| defined.contains(&target.id));
    module
        .decorations
        .retain(|target, decoration| defined.contains(&target.id) && whole(&decoration.operands));
    module.entry_points.retain_mut(|entry| {
        entry.interface.retain(|id| defined.contains(id));
        defined.contains(&entry.function)
    });
    let entries: FxHashSet<_> = module
        .entry_points
        .iter()
        .map(|entry| entry.function)
        .collect();
    module
        .modes
        .retain(|mode| entries.contains(&mode.function) && whole(&mode.operands));
    for function in &mut module.functions {
        function.interleaved.retain(|before, list| {
            !list.is_empty() && before.is_none_or(|id| defined.contains(&id))
        });
    }
}
